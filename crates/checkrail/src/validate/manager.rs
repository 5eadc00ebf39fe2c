//! What prek or pre-commit is checking, as far as its file names and variables say.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use checkrail_core::front_matter;
use checkrail_core::validators::{Change, Status};
use checkrail_effects::text::from_os;
use checkrail_engine::clients::wiring::read_settings;
use checkrail_engine::environment::{self, ManagerRange};
use checkrail_engine::files::text;
use checkrail_engine::world::Workspace;
use serde_json::Value;

use super::git::Git;
use super::scope::inside;
use super::{Job, Scope, Stage};
use crate::setup::git_hooks;

/// `files` are those that the manager has named, after its own `files` and `exclude`.
pub fn job(workspace: &Workspace, files: &[PathBuf]) -> Result<Job> {
    let git = super::top_of(workspace);
    let mut job = job_for(workspace, &git, files)?;
    if files.is_empty() && !passes_file_names(&git) {
        job.left_out.clear();
    }
    Ok(job)
}

/// Whether the manager's config has our hook, and none of ours with `pass_filenames: false`. Only
/// then does a run without names mean that every file is excluded.
fn passes_file_names(git: &Git) -> bool {
    let yaml = text::read(&git.top.join(".pre-commit-config.yaml"));
    let yaml = yaml.ok().and_then(|source| front_matter::parse(&source).ok());
    let configs = [yaml.unwrap_or_default(), read_settings(&git.top.join("prek.toml"))];
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut ours = Vec::new();
    for repository in configs.iter().flat_map(|config| list(&config["repos"])) {
        for hook in list(&repository["hooks"]) {
            let entry = hook["entry"].as_str().unwrap_or_default();
            if hook["id"] == "checkrail" || entry.contains("checkrail") {
                ours.push(hook);
            }
        }
    }
    !ours.is_empty() && ours.iter().all(|hook| hook["pass_filenames"] != false)
}

fn job_for(workspace: &Workspace, git: &Git, files: &[PathBuf]) -> Result<Job> {
    let ManagerRange { from, to, branch, remote } = environment::manager_range();
    let mut named = HashSet::new();
    for file in files {
        // A commit that is being pushed may have files that the work tree lacks.
        named.insert(inside(git, file).unwrap_or_else(|_| from_os(file)));
    }
    if remote.is_none() && to.is_none() {
        return of_work_tree(git, files, &named);
    }
    let offered = match (&from, &to) {
        (Some(from), Some(to)) if git.have_common_history(from, to)? => {
            regular_files(git.diff(&[&format!("{from}...{to}")])?)
        }
        // For a first commit it names the files of the index, whichever branch is pushed.
        (None, None) if !named.is_empty() => {
            regular_files(git.diff(&["--cached", &git.empty_tree()?])?)
        }
        _ => HashSet::new(),
    };
    let left_out = &offered - &named;
    let tip = to.or(branch).unwrap_or_else(|| "HEAD".to_owned());
    let known = from.into_iter().collect();
    if remote.is_none() {
        let range = Scope::Commits { tip, known, remotes: None };
        return Ok(Job { left_out, ..Job::new(Stage::Range, vec![range]) });
    }
    let mut scopes = Vec::new();
    // The manager tells of the first branch of a push alone. Our own hook is told of them all.
    let (own_hooks, _) = git_hooks::examine(workspace);
    if !own_hooks.contains(&"pre-push") {
        scopes.push(Scope::Unpushed { beside: tip.clone() });
    }
    scopes.push(Scope::Commits { tip, known, remotes: Some("*".to_owned()) });
    Ok(Job { remote, left_out, ..Job::new(Stage::Push, scopes) })
}

/// A commit, or `run` with `--files` or `--all-files`. No variable tells which, but for a commit
/// the manager names only staged files, and puts their unstaged edits aside.
fn of_work_tree(git: &Git, files: &[PathBuf], named: &HashSet<String>) -> Result<Job> {
    let staged = regular_files(git.diff(&["--cached"])?);
    if !environment::is_in_git_hook() {
        let is_edited = git.diff(&[])?.iter().any(|change| named.contains(&change.path));
        if is_edited || !named.is_subset(&staged) {
            return Ok(Job::new(Stage::Files, vec![Scope::Files(files.to_vec())]));
        }
    }
    Ok(Job { left_out: &staged - named, ..Job::new(Stage::Commit, vec![Scope::Staged]) })
}

/// A manager never names a deleted file, a link or a submodule, so its silence says nothing of
/// them.
fn regular_files(changes: Vec<Change>) -> HashSet<String> {
    let is_regular = |change: &Change| {
        change.status != Status::Deleted && !change.is_submodule && change.id.is_some()
    };
    changes.into_iter().filter(is_regular).map(|change| change.path).collect()
}
