//! `CHECKRAIL_LOG=FILE` appends to that file why each thing happened. `-` is standard error.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use checkrail_core::secrets::presentable;
use log::{LevelFilter, Log, Metadata, Record};

use crate::environment;

const MAX_LINE: usize = 2000;

struct Logger(File);

/// Does nothing unless the variable is set.
pub fn start() {
    let Some(destination) = environment::log_file() else { return };
    match open(&destination) {
        Ok(file) => {
            if log::set_logger(Box::leak(Box::new(Logger(file)))).is_ok() {
                log::set_max_level(LevelFilter::Debug);
            }
        }
        Err(error) => {
            let name = destination.display();
            writeln!(io::stderr(), "checkrail: cannot write the log to {name}: {error}").ok();
        }
    }
}

fn open(destination: &Path) -> io::Result<File> {
    if destination == Path::new("-") {
        return Ok(io::stderr().as_fd().try_clone_to_owned()?.into());
    }
    // A hook runs in whatever folder the agent is in, and must leave no files there.
    if destination.is_relative() {
        return Err(io::Error::other("give an absolute path, or `-` for standard error"));
    }
    OpenOptions::new().append(true).create(true).mode(0o600).open(destination)
}

impl Log for Logger {
    /// A library's own log may show a request's headers.
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("checkrail")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let time = jiff::Timestamp::now();
            let text = presentable(&record.args().to_string(), MAX_LINE);
            // One write, so that the lines of parallel hooks do not mix.
            let line = format!("{time:.3} [{}] {text}\n", std::process::id());
            (&self.0).write_all(line.as_bytes()).ok();
        }
    }

    fn flush(&self) {}
}
