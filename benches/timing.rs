//! Timing of whole processes, for every benchmark.

#![allow(dead_code, reason = "each benchmark uses its own part of this")]

use std::ffi::CString;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, posix_spawnp};
use nix::sys::wait::{WaitStatus, waitpid};

use crate::support::{BINARY, HOOK, Sandbox, run};

/// The benchmark's arguments. Without one, every part of it runs.
pub fn arguments() -> Vec<String> {
    env::args().skip(1).filter(|arg| arg != "--bench").collect()
}

pub fn wants(part: &str) -> bool {
    arguments().first().is_none_or(|first| first == part)
}

/// Wall-clock milliseconds for a process that is given `payload` on standard input.
pub fn time(sandbox: &Sandbox, command: &mut Command, payload: &str) -> f64 {
    let file = sandbox.home.join("payload");
    fs::write(&file, payload).unwrap();
    env::set_current_dir(command.get_current_dir().unwrap()).unwrap();
    let text = |bytes: &[u8]| CString::new(bytes).unwrap();
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words: Vec<CString> = words.map(|word| text(word.as_bytes())).collect();
    let variables =
        command.get_envs().filter_map(|(name, value)| Some([name, value?].join("=".as_ref())));
    let variables: Vec<CString> = variables.map(|variable| text(variable.as_bytes())).collect();
    let mut actions = PosixSpawnFileActions::init().unwrap();
    let input = fs::File::open(file).unwrap();
    let nowhere = fs::File::create("/dev/null").unwrap();
    actions.add_dup2(input.as_raw_fd(), 0).unwrap();
    actions.add_dup2(nowhere.as_raw_fd(), 1).unwrap();
    let attributes = PosixSpawnAttr::init().unwrap();
    // Only the start and the wait are timed, so that the harness adds nothing.
    let started = Instant::now();
    let child = posix_spawnp(&words[0], &actions, &attributes, &words, &variables).unwrap();
    let status = waitpid(child, None).unwrap();
    let elapsed = started.elapsed();
    assert_eq!(status, WaitStatus::Exited(child, 0), "{command:?}");
    elapsed.as_secs_f64() * 1000.0
}

pub fn percentile(times: &mut [f64], percent: usize) -> f64 {
    times.sort_by(f64::total_cmp);
    times[(times.len() - 1) * percent / 100]
}

pub fn median(rounds: usize, measure: impl FnMut(usize) -> f64) -> f64 {
    percentile(&mut (0..rounds).map(measure).collect::<Vec<_>>(), 50)
}

pub struct Usage {
    pub seconds: f64,
    pub cores: f64,
    pub megabytes: f64,
    pub stdout: String,
}

/// One run of checkrail under GNU time.
pub fn usage(sandbox: &Sandbox, args: &[&str], stdin: &str) -> Usage {
    let program = if args[0] == "hook" { HOOK } else { BINARY };
    let result = run(
        sandbox.command("/usr/bin/time").args(["-f", "%e %U %S %M", program]).args(args),
        stdin.as_bytes(),
    );
    let figures: Vec<f64> =
        result.stderr.lines().last().unwrap().split(' ').map(|it| it.parse().unwrap()).collect();
    Usage {
        seconds: figures[0],
        cores: (figures[1] + figures[2]) / figures[0],
        megabytes: figures[3] / 1024.0,
        stdout: result.stdout,
    }
}

/// A Rust program that only reads standard input.
pub fn build_floor(sandbox: &Sandbox) -> std::path::PathBuf {
    let (source, program) = (sandbox.home.join("floor.rs"), sandbox.home.join("floor"));
    std::fs::write(&source, "fn main() { std::io::read_to_string(std::io::stdin()).unwrap(); }")
        .unwrap();
    assert!(
        Command::new("rustc")
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .arg("-O")
            .arg(source)
            .arg("-o")
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    program
}
