//! Judges a call from the past, whose files and repository can no longer be looked at.

use checkrail_effects::text::is_exact;
use checkrail_effects::{Change, Effect, GitAction, Op, path};

use super::disposable;
use crate::config::Policy;
use crate::facts::Places;
use crate::finding::{Action, Finding};
use crate::rules::PathPatterns;

/// How many of the paths that a call creates are remembered.
const MAX_CREATED: usize = 100;

impl Finding {
    /// Whether it could have been otherwise, given what was on disk then.
    pub fn rests_on_disk(&self) -> bool {
        match self.rule.as_str() {
            "files.unknown-target"
            | "secret.file"
            | "files.untracked"
            | "files.uncommitted"
            | "git.drop-stash"
            | "git.lose-commits" => true,
            "git.force-push" => self.evidence == ["HEAD"],
            _ => false,
        }
    }
}

/// The findings that the effects get if what they destroy had no other copy.
pub fn possible_losses(effects: &[Effect], policy: &Policy, places: &Places) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut add = |rule: &str, message: &str, evidence: Vec<String>| {
        let action = policy.builtin.get(rule).map_or(Action::Pass, |rule| policy.action_of(rule));
        if action.stops() {
            findings.push(Finding { evidence, ..Finding::new(rule, action, message) });
        }
    };
    let history_folders = [places.project.clone(), path::join(&places.project, ".git")];
    let mut destroyed = Vec::new();
    let mut created: Vec<&str> = Vec::new();
    for effect in effects {
        match &effect.op {
            Op::Delete { target, recursive: true } if history_folders.contains(&target.path) => {
                let message = "This would destroy the project's git history.";
                add("files.repository", message, Vec::new());
            }
            Op::Delete { target, .. } | Op::Write { target, change: Change::Truncate, .. } => {
                let file = &target.path;
                let is_calls_own = created.iter().any(|made| path::contains(made, file));
                if !target.remote
                    && is_exact(file)
                    && !is_calls_own
                    && matters(file, policy, places)
                {
                    destroyed.push(places.show(file));
                }
            }
            Op::Write { target, change, .. } => {
                let makes_path =
                    matches!(change, Change::Create | Change::Replace | Change::MakeFolder);
                if makes_path && created.len() < MAX_CREATED {
                    created.push(&target.path);
                }
            }
            Op::Git(git) => {
                if let Some((rule, message)) = possible_git_loss(&git.action) {
                    add(rule, message, Vec::new());
                }
            }
            _ => {}
        }
    }
    if let Some((first, others)) = destroyed.split_first() {
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let message = format!("This deletes `{first}`{more}, which git may have had no copy of.");
        add("files.untracked", &message, destroyed);
    }
    findings.dedup();
    findings
}

/// Whether `file` is in the project, and is neither excepted nor build output.
fn matters(file: &str, policy: &Policy, places: &Places) -> bool {
    let Some(inside) = path::below(&places.project, file) else { return false };
    let mut overrides = policy.overrides_of("files.untracked");
    let is_excepted =
        overrides.any(|change| PathPatterns { globs: &change.except_paths, places }.covers(file));
    let is_output = disposable::is_inside_disposable(inside)
        || inside.split('/').any(disposable::is_conventional_output);
    !is_excepted && !is_output
}

/// The rule and the message.
fn possible_git_loss(action: &GitAction) -> Option<(&'static str, &'static str)> {
    match action {
        GitAction::Discard { .. } => {
            Some(("files.uncommitted", "This discards uncommitted edits, if there were any."))
        }
        GitAction::Clean { .. } => {
            Some(("files.untracked", "This deletes untracked files, if there were any."))
        }
        GitAction::DropStash { .. } => {
            Some(("git.drop-stash", "This drops a stash, which may have been the only copy."))
        }
        GitAction::DeleteBranches { .. } => Some((
            "git.lose-commits",
            "This deletes a branch, whose commits may have been nowhere else.",
        )),
        _ => None,
    }
}
