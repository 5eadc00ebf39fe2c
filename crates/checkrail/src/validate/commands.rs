//! Validators that are other programs. They see the content that is validated, not unstaged edits.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use checkrail_core::config::Validator;
use checkrail_core::validators::{Hit, Tree};
use checkrail_effects::text::{to_os, to_path};
use tempfile::TempDir;

use super::git::LOCAL_VARIABLES;
use super::snapshot::{Side, Snapshot};
use crate::process;

/// How many bytes of file names one run is given.
const ARGUMENT_BYTES: usize = 100_000;
const LINES_QUOTED: usize = 12;
const NOT_FOUND: i32 = 127;

pub fn timeout(validator: &Validator) -> Duration {
    Duration::from_secs(validator.timeout_seconds.unwrap_or(60).into())
}

/// A folder that holds the snapshot: the work tree itself if that is the same, or else a copy.
pub struct Stage {
    pub folder: PathBuf,
    _copy: Option<TempDir>,
}

impl Stage {
    pub fn of(snapshot: &Snapshot) -> Result<Self> {
        let git = &snapshot.git;
        let commit = if let Side::Commit(id) = &snapshot.side { Some(id.as_str()) } else { None };
        let compare: Vec<&str> = ["diff", "--quiet", "--no-ext-diff", "--ignore-submodules"]
            .into_iter()
            .chain(commit)
            .collect();
        if snapshot.side == Side::Disk || git.ask(&compare).is_ok() {
            return Ok(Self { folder: git.top.clone(), _copy: None });
        }
        let copy = tempfile::tempdir()?;
        let folder = copy.path().join(git.top.file_name().unwrap_or("project".as_ref()));
        git.copy_files(commit, &folder, copy.path())?;
        // Installed packages and build output are what the tools run on.
        for ignored in git.list(&[
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory",
        ])? {
            let name = to_path(ignored.trim_end_matches('/'));
            if !ignored.contains("__pycache__") {
                std::os::unix::fs::symlink(git.top.join(&name), folder.join(name)).ok();
            }
        }
        Ok(Self { folder, _copy: Some(copy) })
    }
}

/// An error means that nothing is known about the files.
pub fn run(
    validator: &Validator,
    files: &[&str],
    folder: &Path,
    tree: &dyn Tree,
) -> Result<Vec<(String, Hit)>> {
    let code = validator.command.as_deref().unwrap_or_default().trim();
    let passes_files = validator.pass_files != Some(false);
    let script = if passes_files && !code.contains("$@") {
        format!("{code} \"$@\"")
    } else {
        code.to_owned()
    };
    let longest = files.iter().map(|file| file.len() + 16).max().unwrap_or(1);
    let mut hits = Vec::new();
    for batch in files.chunks(if passes_files { ARGUMENT_BYTES / longest + 1 } else { usize::MAX })
    {
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, "sh"]).current_dir(folder).env("NO_COLOR", "1");
        // A name that starts with a dash, or with `@`, would be read as an option.
        let plain = |file: &&str| {
            to_os(&if file.starts_with(['-', '@']) {
                format!("./{file}")
            } else {
                (*file).to_owned()
            })
        };
        shell.args(batch.iter().filter(|_| passes_files).map(plain));
        // A test that makes a repository of its own would otherwise change this one.
        LOCAL_VARIABLES.iter().for_each(|name| _ = shell.env_remove(name));
        match process::bounded(&mut shell, timeout(validator))? {
            (Some(status), _) if status.success() => {}
            (Some(status), output) if status.code() == Some(NOT_FOUND) => {
                bail!(
                    "{}; install it, or list the validator under `skip`",
                    output.lines().last().unwrap_or("its program is missing")
                )
            }
            (Some(status), output) => {
                hits.extend(read_output(&output, &format!("It ended with {status}."), batch, tree))
            }
            (None, _) => hits.push((
                String::new(),
                Hit::whole(format!("It timed out after {} s.", timeout(validator).as_secs())),
            )),
        }
    }
    Ok(hits)
}

/// Each `file:line: text`, and each `--> file:line` below its text, is a finding. Other output is
/// one finding for each file that it names.
fn read_output(output: &str, ending: &str, files: &[&str], tree: &dyn Tree) -> Vec<(String, Hit)> {
    let lines: Vec<&str> = output.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let located = |(at, line): (usize, &&str)| {
        let pointer = line.strip_prefix("--> ");
        let (file, rest) = pointer
            .unwrap_or(line)
            .trim_start_matches("./")
            .split_once(':')
            .filter(|(file, _)| tree.has(file))?;
        let (number, text) = rest.split_once(':')?;
        let text = text
            .split_once(':')
            .filter(|(column, _)| column.parse::<u32>().is_ok())
            .map_or(text, |it| it.1);
        let text = if pointer.is_some() { lines[at.checked_sub(1)?] } else { text.trim() };
        Some((file.to_owned(), Hit::at(number.parse().ok()?, text))).filter(|_| !text.is_empty())
    };
    let hits: Vec<_> = lines.iter().enumerate().filter_map(located).collect();
    if !hits.is_empty() {
        return hits;
    }
    let quoted = lines[lines.len().saturating_sub(LINES_QUOTED)..].join(" | ");
    let mut named: Vec<&str> =
        files.iter().copied().filter(|file| files.len() == 1 || quoted.contains(file)).collect();
    named.extend(named.is_empty().then_some(""));
    named
        .into_iter()
        .map(|file| (file.to_owned(), Hit::whole(format!("{ending} {quoted}").trim_end())))
        .collect()
}
