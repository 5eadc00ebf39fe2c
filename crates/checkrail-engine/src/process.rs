//! Runs a program for its output, and never for longer than it is given.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Like [`Command::output`], but the program is killed if it has not finished in `limit`.
pub fn output_within(command: &mut Command, limit: Duration) -> io::Result<Output> {
    let child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    finish(child, limit)
}

/// The same for a program that reads all of `input` before it prints anything.
pub fn answer_within(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let written = child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(input));
    let output = finish(child, limit)?;
    written.map(|()| output)
}

fn finish(mut child: Child, limit: Duration) -> io::Result<Output> {
    match read_both(&mut child, limit) {
        Ok([stdout, stderr]) => Ok(Output { status: child.wait()?, stdout, stderr }),
        Err(error) => {
            child.kill()?;
            child.wait()?;
            Err(error)
        }
    }
}

/// Reads stdout and stderr to their ends without a thread, which would slow the hook.
fn read_both(child: &mut Child, limit: Duration) -> io::Result<[Vec<u8>; 2]> {
    let deadline = Instant::now() + limit;
    let mut pipes = [
        child.stdout.take().map(|pipe| io::PipeReader::from(std::os::fd::OwnedFd::from(pipe))),
        child.stderr.take().map(|pipe| io::PipeReader::from(std::os::fd::OwnedFd::from(pipe))),
    ];
    let mut outputs = [Vec::new(), Vec::new()];
    let mut buffer = vec![0; 1 << 16];
    while pipes.iter().any(Option::is_some) {
        let Some(index) = wait_for_any(&pipes, deadline)? else {
            let message = format!("no answer in {} seconds", limit.as_secs());
            return Err(io::Error::new(io::ErrorKind::TimedOut, message));
        };
        let Some(pipe) = &mut pipes[index] else { continue };
        match pipe.read(&mut buffer)? {
            0 => pipes[index] = None,
            count => outputs[index].extend_from_slice(&buffer[..count]),
        }
    }
    Ok(outputs)
}

/// The index of an open pipe that can be read, or `None` at the deadline.
fn wait_for_any(pipes: &[Option<io::PipeReader>], deadline: Instant) -> io::Result<Option<usize>> {
    let mut indices = Vec::new();
    let mut watched = Vec::new();
    for (index, pipe) in pipes.iter().enumerate() {
        if let Some(pipe) = pipe {
            indices.push(index);
            watched.push(PollFd::new(pipe, PollFlags::IN));
        }
    }
    let Some(left) = deadline.checked_duration_since(Instant::now()) else { return Ok(None) };
    let left = Timespec::try_from(left).map_err(io::Error::other)?;
    rustix::io::retry_on_intr(|| poll(&mut watched, Some(&left)))?;
    let ready = watched.iter().position(|pipe| !pipe.revents().is_empty());
    Ok(ready.map(|position| indices[position]))
}
