//! Runs git for its answers: no locks, no network, no prompts, and not for ever.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use checkrail_effects::GitError;
use checkrail_effects::text::{to_os, to_path};

use super::Workspace;

impl Workspace {
    pub(crate) fn git_bytes(&self, folder: &str, args: &[&str]) -> Result<Vec<u8>, GitError> {
        let unavailable = |error: io::Error| match error.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => GitError::Unavailable(format!(
                "no answer in {} seconds",
                self.git_timeout.as_secs()
            )),
            _ => GitError::Unavailable(error.to_string()),
        };
        // Unlike a pipe, a socket can be read with a timeout.
        let (mut ours, theirs) = UnixStream::pair().map_err(unavailable)?;
        ours.set_read_timeout(Some(self.git_timeout)).map_err(unavailable)?;
        let mut child = Command::new("git")
            .args([
                "--no-optional-locks",
                "-c",
                "core.fsmonitor=false",
                "-c",
                "diff.autoRefreshIndex=false",
            ])
            .args([
                "-c",
                "color.ui=false",
                "-c",
                "log.showSignature=false",
                "-c",
                "clean.requireForce=false",
                "-C",
            ])
            .arg(to_path(folder))
            .args(args.iter().map(|arg| to_os(arg)))
            .env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE")
            .env_remove("GIT_INDEX_FILE")
            .envs([("LC_ALL", "C"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_TERMINAL_PROMPT", "0")])
            .stdin(Stdio::null())
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .spawn()
            .map_err(unavailable)?;
        let mut output = Vec::new();
        let read = ours.read_to_end(&mut output);
        if read.is_err() {
            child.kill().ok();
        }
        let status = child.wait().map_err(unavailable)?;
        read.map_err(unavailable)?;
        if !status.success() {
            return Err(GitError::Refused(format!(
                "`git {}` ended with {status}",
                args.first().unwrap_or(&"")
            )));
        }
        Ok(output)
    }
}
