//! Runs a child process so that neither it nor anything it started outlives us.

use std::io::{self, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions};

use crate::process::{POLL, interruption};

/// How long a child gets to end by itself once it has been told to.
const GRACE: Duration = Duration::from_secs(2);

pub struct Supervisor {
    interrupted: Arc<AtomicBool>,
}

impl Supervisor {
    pub fn new() -> io::Result<Self> {
        let interrupted = interruption()?;
        // Clients start their shells in sessions of their own. This makes the orphans ours.
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        Ok(Self { interrupted })
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    /// The child's status, or `None` if it was ended by a signal to us or because `must_end` said
    /// so.
    pub fn run(
        &self,
        command: &mut Command,
        stdin: &str,
        mut must_end: impl FnMut() -> bool,
    ) -> io::Result<Option<ExitStatus>> {
        let mut input = tempfile::tempfile()?;
        input.write_all(stdin.as_bytes())?;
        input.rewind()?;
        let mut child = command
            .stdin(if stdin.is_empty() { Stdio::null() } else { input.into() })
            .process_group(0)
            .spawn()?;
        let group = Pid::from_child(&child);
        let mut status = child.try_wait();
        while matches!(status, Ok(None)) && !self.is_interrupted() && !must_end() {
            std::thread::sleep(POLL);
            status = child.try_wait();
        }
        end_all(group);
        status
    }
}

fn end_all(group: Pid) {
    let started = Instant::now();
    let mut told = Vec::new();
    process::kill_process_group(group, Signal::TERM).ok();
    loop {
        // Collects those that have ended.
        while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {}
        let children = children();
        let is_over = children.is_empty() && process::test_kill_process_group(group).is_err();
        if is_over || started.elapsed() > GRACE * 3 {
            return;
        }
        let is_late = started.elapsed() > GRACE;
        if is_late {
            process::kill_process_group(group, Signal::KILL).ok();
        }
        for child in children {
            if is_late {
                process::kill_process(child, Signal::KILL).ok();
            } else if !told.contains(&child) {
                process::kill_process(child, Signal::TERM).ok();
                told.push(child);
            }
        }
        std::thread::sleep(POLL / 5);
    }
}

/// Our own children, adopted ones included. Without `/proc` there are none to find.
fn children() -> Vec<Pid> {
    let own = std::process::id().to_string();
    let child = |entry: std::fs::DirEntry| {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        // After the program's name in brackets come its state and its parent.
        let (_, fields) = status.rsplit_once(") ")?;
        let parent = fields.split(' ').nth(1)?;
        if parent == own { Some(id) } else { None }
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
