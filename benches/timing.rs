//! Timing of whole processes, for every benchmark.

#![allow(dead_code, reason = "each benchmark uses its own part of this")]

use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use crate::support::{BINARY, Sandbox, run};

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
    command.stdin(fs::File::open(file).unwrap()).stdout(Stdio::null());
    let started = Instant::now();
    assert!(command.status().unwrap().success(), "{command:?}");
    started.elapsed().as_secs_f64() * 1000.0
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
    let result = run(
        sandbox.command("/usr/bin/time").args(["-f", "%e %U %S %M", BINARY]).args(args),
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
