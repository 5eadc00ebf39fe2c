//! Starts git so that it only answers: no locks, no network, no prompts, and none of the programs
//! that a repository's own config names.

use std::process::{Command, Output, Stdio};

use checkrail_effects::repo::Answer;
use checkrail_effects::text::{from_bytes, to_os, to_path};
use checkrail_effects::{Disk, Obstacle, Unchecked, path};

use super::Workspace;
use crate::process;

const SETTINGS: &[&str] = &[
    "diff.autoRefreshIndex=false", "color.ui=false", "clean.requireForce=false",
    // A git folder can be committed, with a config of its own, as an ordinary folder.
    "safe.bareRepository=explicit",
];

/// Subcommands that hash files of the work tree, and so run clean filters.
const FILTERING: &[&str] = &["status", "diff", "diff-index", "hash-object", "ls-files"];

/// Holds nothing. `--config-env` takes a setting's value from it, whatever the setting's name.
const EMPTY_VARIABLE: &str = "CHECKRAIL_EMPTY";

/// Git that takes no lock, asks nothing, and starts no file monitor or signature check.
pub fn quiet_git() -> Command {
    let mut git = Command::new("git");
    git.arg("--no-optional-locks");
    git.args(["-c", "core.fsmonitor=false", "-c", "log.showSignature=false"]);
    git.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
    git
}

/// The same, and deaf to the environment of whoever runs checkrail.
pub(super) fn isolated_git() -> Command {
    let mut git = quiet_git();
    // The others point git at another repository or change what a pathspec means.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        let is_kept = text.starts_with("GIT_CONFIG_") || text == "GIT_EXEC_PATH";
        if text.starts_with("GIT_") && !is_kept && text != "GIT_TERMINAL_PROMPT" {
            git.env_remove(&name);
        }
    }
    git.envs([("LC_ALL", "C"), ("GIT_NO_LAZY_FETCH", "1"), (EMPTY_VARIABLE, "")]);
    for setting in SETTINGS {
        git.args(["-c", setting]);
    }
    git
}

impl Workspace {
    /// The output of a git command that changes nothing.
    pub fn git(&self, folder: &str, args: &[&str]) -> Answer<String> {
        self.git_bytes(folder, args).map(|bytes| from_bytes(&bytes))
    }

    pub fn git_bytes(&self, folder: &str, args: &[&str]) -> Answer<Vec<u8>> {
        Ok(self.git_output(folder, args)?.stdout)
    }

    pub(super) fn git_output(&self, folder: &str, args: &[&str]) -> Answer<Output> {
        let output = self.run_git(folder, args)?;
        if output.status.success() { Ok(output) } else { Err(self.git_refused(folder, &output)) }
    }

    /// For a command that exits with 1 to say that there is no such thing.
    pub(super) fn git_lookup(&self, folder: &str, args: &[&str]) -> Answer<Option<String>> {
        let output = self.run_git(folder, args)?;
        match output.status.code() {
            Some(0) => Ok(Some(from_bytes(&output.stdout).trim_end_matches('\n').to_owned())),
            Some(1) => Ok(None),
            _ => Err(self.git_refused(folder, &output)),
        }
    }

    fn run_git(&self, folder: &str, args: &[&str]) -> Answer<Output> {
        log::debug!("in {folder}: git {}", args.join(" "));
        let mut git = isolated_git();
        if args.first().is_some_and(|verb| FILTERING.contains(verb)) {
            for key in self.own_filter_settings(folder)? {
                git.arg(to_os(&format!("--config-env={key}={EMPTY_VARIABLE}")));
            }
        }
        // Git passes over a damaged `.git`, and would answer for a repository further up.
        if let Some(above) = self.work_tree(folder).as_deref().and_then(path::parent) {
            git.env("GIT_CEILING_DIRECTORIES", to_path(above));
        }
        git.arg("-C").arg(to_path(folder)).args(args.iter().map(|arg| to_os(arg)));
        process::output_within(&mut git, self.timeout)
            .map_err(|error| self.unanswered(Obstacle::Git, folder, error.to_string()))
    }

    /// The keys to blank so that no filter runs which the repository itself defines. The user's
    /// own, such as Git LFS, stay.
    fn own_filter_settings(&self, folder: &str) -> Answer<Vec<String>> {
        if let Some(known) = self.filter_settings.borrow().get(folder) {
            return Ok(known.clone());
        }
        let args =
            ["config", "-z", "--show-scope", "--get-regexp", r"^filter\..*\.(clean|process)$"];
        let listing = self.git_lookup(folder, &args)?.unwrap_or_default();
        let fields: Vec<&str> = listing.split('\0').collect();
        let mut users = Vec::new();
        let mut keys = Vec::new();
        for [scope, setting] in fields.as_chunks::<2>().0 {
            if matches!(*scope, "system" | "global") {
                users.push(setting);
            } else if !users.contains(&setting) {
                let key = setting.split_once('\n').map_or(*setting, |(key, _)| key);
                let filter = key.rsplit_once('.').map_or(key, |(filter, _)| filter);
                keys.extend(
                    ["clean", "process", "required"].map(|name| format!("{filter}.{name}")),
                );
            }
        }
        self.filter_settings.borrow_mut().insert(folder.to_owned(), keys.clone());
        Ok(keys)
    }

    fn git_refused(&self, folder: &str, output: &Output) -> Unchecked {
        let complaint = from_bytes(&output.stderr);
        let cause = match complaint.lines().find_map(|line| line.strip_prefix("fatal: ")) {
            Some(reason) => reason.to_owned(),
            None => format!("it ended with {}", output.status),
        };
        self.unanswered(Obstacle::Git, folder, cause)
    }
}
