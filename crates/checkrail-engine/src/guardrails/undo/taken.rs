//! Tells, when `undo` runs, which of a call's saved files the call took.
//!
//! A call may go on in the background, or be interrupted before it reports, so no copy is dropped
//! when it ends. A file that merely differs may be someone's later edit; it can be restored by name.

use std::cell::OnceCell;
use std::collections::HashSet;

use checkrail_core::judge::Fate;
use checkrail_effects::repo::{Answer, Repo};
use checkrail_effects::text::to_path;
use checkrail_effects::{Disk, path};

use super::restore;
use crate::store::{Save, SavedFile};
use crate::world::Workspace;

#[derive(Default)]
pub struct Changes<'a> {
    pub taken: Vec<&'a SavedFile>,
    /// They differ from their copies, but probably not through this call.
    pub changed_since: Vec<&'a SavedFile>,
    /// The commands that bring back stashes and branches which are gone.
    pub recoveries: Vec<&'a String>,
}

impl Changes<'_> {
    pub fn has_loss(&self) -> bool {
        !self.taken.is_empty() || !self.recoveries.is_empty()
    }
}

/// What has not been put back yet.
pub fn changes<'a>(save: &'a Save, workspace: &Workspace) -> Changes<'a> {
    let mut changes = Changes::default();
    let in_git = OnceCell::new();
    let is_reverted = |file: &SavedFile| {
        match in_git.get_or_init(|| kept_by_git(save, workspace)) {
            Ok(reverted) => reverted.contains(&file.path),
            // Offering too much is better than hiding a loss.
            Err(_) => true,
        }
    };
    for file in save.files.iter().filter(|file| !file.restored && !file.is_unchanged()) {
        if !restore::differs(file) {
            continue;
        }
        if is_taken(save, file) || file.fate == Fate::Reverted && is_reverted(file) {
            changes.taken.push(file);
        } else {
            changes.changed_since.push(file);
        }
    }
    if !save.recovered {
        let is_lost = |command: &&String| save.settled || is_unreachable(save, command, workspace);
        changes.recoveries.extend(save.recoveries.iter().filter(is_lost));
    }
    changes
}

/// For a file that differs from its copy.
fn is_taken(save: &Save, file: &SavedFile) -> bool {
    if file.content.is_none() {
        // Only the index had it, so its absence from the disk says nothing.
        return save.settled;
    }
    let changed_during_call = save.settled && !file.was_spared;
    let is_gone_or_empty =
        to_path(&file.path).symlink_metadata().map_or(true, |now| now.len() == 0);
    if changed_during_call || is_gone_or_empty {
        return true;
    }
    let changed_within_turn = !save.settled && !file.was_spared;
    match file.fate {
        // A call that has reported back may have left a job behind.
        Fate::Overwritten => save.settled || changed_within_turn,
        Fate::Removed | Fate::Edited => changed_within_turn,
        Fate::Reverted => changed_within_turn && !save.asked,
    }
}

/// The files that git was to revert and that now hold a version which git had before the call.
fn kept_by_git(save: &Save, workspace: &Workspace) -> Answer<HashSet<String>> {
    let mut reverted = HashSet::new();
    let mut trees = HashSet::new();
    for file in save.files.iter().filter(|file| file.fate == Fate::Reverted) {
        trees.extend(workspace.work_tree(&file.path));
        reverted.insert(file.path.clone());
    }
    for tree in trees {
        for entry in workspace.status(&tree, &[], false)? {
            if !entry.fully_staged {
                reverted.remove(&entry.path);
            }
        }
        // An edit that was committed afterwards is clean too.
        let mut args = vec!["log", "--all", "--format=", "--name-only", "--no-renames", "-z"];
        let mut first_second = save.time.as_second();
        match &save.head {
            Some(head) if tree == save.project => args.extend(["--not", head]),
            // Without it, a commit of the same second could be from before the call.
            _ => first_second += 1,
        }
        let since = format!("--since=@{first_second}");
        args.push(&since);
        for name in workspace.git(&tree, &args)?.split('\0') {
            reverted.remove(&path::join(&tree, name));
        }
    }
    Ok(reverted)
}

/// Whether no branch, tag or stash holds the commit that a recovery names.
fn is_unreachable(save: &Save, recovery: &str, workspace: &Workspace) -> bool {
    let commit = recovery.rsplit(' ').next().unwrap_or(recovery);
    let is_stashed = workspace
        .stashes(&save.project)
        .is_ok_and(|stashes| stashes.iter().any(|stash| stash.id == commit));
    let holders =
        workspace.git(&save.project, &["for-each-ref", "--count=1", "--contains", commit]);
    !is_stashed && !holders.is_ok_and(|holders| !holders.is_empty())
}
