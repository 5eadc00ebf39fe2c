//! Runs git, and archive listers, for their answers: no locks, no network, no prompts, and not for ever.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, ExitStatus, Stdio};

use checkrail_effects::text::{from_bytes, to_os, to_path, unquote_c};
use checkrail_effects::{Disk, GitError};

use super::Workspace;

/// Listing a larger archive would take too long.
const MAX_ARCHIVE: u64 = 32 << 20;

/// Git that takes no lock, asks nothing, and starts no file monitor or signature check.
pub fn quiet_git() -> Command {
    let mut git = Command::new("git");
    git.args([
        "--no-optional-locks",
        "-c",
        "core.fsmonitor=false",
        "-c",
        "log.showSignature=false",
    ]);
    git.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
    git
}

impl Workspace {
    pub(crate) fn git_bytes(&self, folder: &str, args: &[&str]) -> Result<Vec<u8>, GitError> {
        let mut git = quiet_git();
        let settings =
            ["diff.autoRefreshIndex=false", "color.ui=false", "clean.requireForce=false"];
        git.args(settings.into_iter().flat_map(|it| ["-c", it]))
            .arg("-C")
            .arg(to_path(folder))
            .args(args.iter().map(|arg| to_os(arg)))
            .env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE")
            .env_remove("GIT_INDEX_FILE")
            .envs([("LC_ALL", "C"), ("GIT_NO_LAZY_FETCH", "1")]);
        match self.output_of(&mut git) {
            Ok((status, output)) if status.success() => Ok(output),
            Ok((status, _)) => Err(GitError::Refused(format!(
                "`git {}` ended with {status}",
                args.first().unwrap_or(&"")
            ))),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(GitError::Unavailable(
                format!("no answer in {} seconds", self.timeout.as_secs()),
            )),
            Err(error) => Err(GitError::Unavailable(error.to_string())),
        }
    }

    pub(super) fn archive_members(&self, archive: &str) -> Option<Vec<String>> {
        let file = to_path(archive);
        file.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_ARCHIVE)?;
        let (program, flag) =
            if self.read(archive, 2)? == "PK" { ("unzip", "-Z1") } else { ("tar", "-tf") };
        let (status, names) = self.output_of(Command::new(program).arg(flag).arg(file)).ok()?;
        // GNU tar writes odd bytes as escapes.
        let unescaped = |name: &str| unquote_c(&format!("\"{name}\""));
        status.success().then(|| from_bytes(&names).lines().map(unescaped).collect())
    }

    fn output_of(&self, command: &mut Command) -> io::Result<(ExitStatus, Vec<u8>)> {
        // Unlike a pipe, a socket can be read with a timeout.
        let (mut ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(self.timeout))?;
        let mut child = command
            .stdin(Stdio::null())
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .spawn()?;
        // Our copy of its end has to close, or the output would never end.
        command.stdout(Stdio::null());
        let mut output = Vec::new();
        let read = ours.read_to_end(&mut output);
        if read.is_err() {
            child.kill().ok();
        }
        let status = child.wait()?;
        read.map(|_| (status, output))
    }
}
