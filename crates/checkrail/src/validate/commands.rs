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
pub struct Checkout {
    pub folder: PathBuf,
    _copy: Option<TempDir>,
}

impl Checkout {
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
        if passes_files {
            for file in batch {
                // A name that starts with a dash, or with `@`, would be read as an option.
                let prefix = if file.starts_with(['-', '@']) { "./" } else { "" };
                shell.arg(to_os(&format!("{prefix}{file}")));
            }
        }
        // A test that makes a repository of its own would otherwise change this one.
        for name in LOCAL_VARIABLES {
            shell.env_remove(name);
        }
        match process::bounded(&mut shell, timeout(validator))? {
            (Some(status), _) if status.success() => {}
            (Some(status), output) if status.code() == Some(NOT_FOUND) => {
                bail!(
                    "{}; install it, or list the validator under `skip`",
                    output.lines().last().unwrap_or("its program is missing")
                )
            }
            (Some(status), output) => {
                hits.extend(read_output(&output, &format!("It ended with {status}."), batch, tree));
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
    let hits: Vec<_> = (0..lines.len()).filter_map(|at| located_hit(&lines, at, tree)).collect();
    if !hits.is_empty() {
        return hits;
    }
    let quoted = lines[lines.len().saturating_sub(LINES_QUOTED)..].join(" | ");
    let mut named: Vec<&str> =
        files.iter().copied().filter(|file| files.len() == 1 || quoted.contains(file)).collect();
    if named.is_empty() {
        named.push("");
    }
    named
        .into_iter()
        .map(|file| (file.to_owned(), Hit::whole(format!("{ending} {quoted}").trim_end())))
        .collect()
}

/// The finding on the line `at`, if that starts with a file's name and a line's number.
fn located_hit(lines: &[&str], at: usize, tree: &dyn Tree) -> Option<(String, Hit)> {
    let pointer = lines[at].strip_prefix("--> ");
    let (file, rest) = pointer.unwrap_or(lines[at]).trim_start_matches("./").split_once(':')?;
    if !tree.has(file) {
        return None;
    }
    let (number, rest) = rest.split_once(':')?;
    let text = match rest.split_once(':') {
        _ if pointer.is_some() => lines[at.checked_sub(1)?],
        Some((column, text)) if column.parse::<u32>().is_ok() => text.trim(),
        _ => rest.trim(),
    };
    if text.is_empty() {
        return None;
    }
    Some((file.to_owned(), Hit::at(number.parse().ok()?, text)))
}
