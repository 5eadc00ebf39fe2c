//! A call from the past, whose files and repository can no longer be looked at.

use checkrail_effects::text::{among, is_exact};
use checkrail_effects::{Change, Effect, GitAction, Op, path};

use super::disposable;
use crate::config::Policy;
use crate::facts::Places;
use crate::finding::{Action, Finding};
use crate::rules::PathPatterns;

impl Finding {
    /// Whether it could have been otherwise, given what was on disk then.
    pub fn rests_on_disk(&self) -> bool {
        among(
            &self.rule,
            "files.unknown-target secret.file files.untracked files.uncommitted git.drop-stash git.lose-commits",
        ) || self.rule == "git.force-push" && self.evidence == ["HEAD"]
    }
}

/// The findings that the effects get if what they destroy had no other copy.
pub fn possible_losses(effects: &[Effect], policy: &Policy, places: &Places) -> Vec<Finding> {
    let (mut files, mut made, mut findings) = (Vec::new(), Vec::new(), Vec::new());
    let mut add = |id: &str, message: &str, evidence: Vec<String>| {
        let action = policy.builtin.get(id).map_or(Action::Pass, |rule| policy.action_of(rule));
        findings.extend(
            action.stops().then(|| Finding { evidence, ..Finding::new(id, action, message) }),
        );
    };
    let is_kept = |file: &str| {
        let excepted = policy
            .overrides_of("files.untracked")
            .any(|it| PathPatterns { globs: &it.except_paths, places }.covers(file));
        path::below(&places.project, file).is_some_and(|inside| {
            !excepted
                && !disposable::is_inside_disposable(inside)
                && !inside.split('/').any(disposable::is_conventional_output)
        })
    };
    for effect in effects {
        match &effect.op {
            Op::Delete { target, recursive: true }
                if [places.project.clone(), path::join(&places.project, ".git")]
                    .contains(&target.path) =>
            {
                add("files.repository", "This would destroy the project's git history.", Vec::new())
            }
            Op::Delete { target, .. } | Op::Write { target, change: Change::Truncate, .. }
                if !target.remote
                    && is_exact(&target.path)
                    && is_kept(&target.path)
                    && !made.iter().any(|it: &&String| path::contains(it, &target.path)) =>
            {
                files.push(places.show(&target.path))
            }
            Op::Write {
                target,
                change: Change::Create | Change::Replace | Change::MakeFolder,
                ..
            } if made.len() < 100 => made.push(&target.path),
            Op::Git(git) => match git.action {
                GitAction::Discard { .. } => add(
                    "files.uncommitted",
                    "This discards uncommitted edits, if there were any.",
                    Vec::new(),
                ),
                GitAction::Clean { .. } => add(
                    "files.untracked",
                    "This deletes untracked files, if there were any.",
                    Vec::new(),
                ),
                GitAction::DropStash { .. } => add(
                    "git.drop-stash",
                    "This drops a stash, which may have been the only copy.",
                    Vec::new(),
                ),
                GitAction::DeleteBranches { .. } => add(
                    "git.lose-commits",
                    "This deletes a branch, whose commits may have been nowhere else.",
                    Vec::new(),
                ),
                _ => {}
            },
            _ => {}
        }
    }
    if let Some(first) = files.first() {
        let more =
            if files.len() > 1 { format!(" and {} more", files.len() - 1) } else { String::new() };
        add(
            "files.untracked",
            &format!("This deletes `{first}`{more}, which git may have had no copy of."),
            files,
        );
    }
    findings.dedup();
    findings
}
