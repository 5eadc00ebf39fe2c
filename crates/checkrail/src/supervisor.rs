//! Runs a child process so that neither it nor anything it started outlives us.

use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

const POLL: Duration = Duration::from_millis(50);
/// How long a child gets to end by itself once it has been told to.
const GRACE: Duration = Duration::from_secs(2);

const MAX_OUTPUT: u64 = 4 << 20;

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

    /// The child's status, or `None` if it was ended by a signal to us or because `must_end` said so.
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

/// Runs a command for at most `limit`, and returns its status, unless it had to be ended, and the
/// end of its output. Several can run at once.
pub fn bounded(command: &mut Command, limit: Duration) -> io::Result<(Option<ExitStatus>, String)> {
    static SIGNALS: LazyLock<Option<Arc<AtomicBool>>> = LazyLock::new(|| interruption().ok());
    let is_interrupted = || SIGNALS.as_ref().is_some_and(|it| it.load(Ordering::SeqCst));
    let (mut log, started) = (tempfile::tempfile()?, Instant::now());
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?).process_group(0);
    let mut child = command.spawn()?;
    let mut status = child.try_wait()?;
    while status.is_none() && started.elapsed() < limit && !is_interrupted() {
        std::thread::sleep((started.elapsed() / 8).clamp(Duration::from_millis(1), POLL));
        status = child.try_wait()?;
    }
    if status.is_none() {
        process::kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
        child.wait()?;
    }
    if is_interrupted() {
        return Err(io::ErrorKind::Interrupted.into());
    }
    log.seek(io::SeekFrom::Start(log.metadata()?.len().saturating_sub(MAX_OUTPUT)))?;
    let mut bytes = Vec::new();
    log.take(MAX_OUTPUT).read_to_end(&mut bytes)?;
    Ok((status, checkrail_effects::text::from_bytes(&bytes)))
}

/// Set by a signal that would otherwise end us before our children.
fn interruption() -> io::Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    Ok(interrupted)
}

fn end_all(group: Pid) {
    let started = Instant::now();
    let mut told = Vec::new();
    process::kill_process_group(group, Signal::TERM).ok();
    loop {
        while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {}
        let children = children();
        if children.is_empty() && process::test_kill_process_group(group).is_err()
            || started.elapsed() > GRACE * 3
        {
            return;
        }
        let is_late = started.elapsed() > GRACE;
        if is_late {
            process::kill_process_group(group, Signal::KILL).ok();
        }
        for child in children
            .into_iter()
            .filter(|child| is_late || !told.contains(child))
            .collect::<Vec<_>>()
        {
            process::kill_process(child, if is_late { Signal::KILL } else { Signal::TERM }).ok();
            told.push(child);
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
        (status.rsplit_once(") ")?.1.split(' ').nth(1)? == own).then_some(id)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
