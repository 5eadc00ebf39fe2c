//! What the user saves while a question waits. No hook runs between their yes and the call, so the
//! files at stake are hard-linked when the question is put, and read from there afterwards.

use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::{fs, io};

use checkrail_core::checkpoints::attribution::OpenCall;
use checkrail_core::checkpoints::loss::is_replaced;
use checkrail_core::checkpoints::{Actor, Author, Change, Step, Version, Worth};
use checkrail_core::judge::Stakes;
use checkrail_effects::path;
use checkrail_effects::text::to_path;
use log::debug;

use super::copying;
use super::scan::Scan;
use super::steps::Cause;
use crate::store::{Batch, Role, Stamp, Store, Timeline, digest};

/// Nobody has more files than this open in an editor.
const MAX_LINKED: usize = 200;
const MAX_COMPARED: u64 = 8 << 20;

pub fn link(timeline: &Timeline, call: &OpenCall, stakes: &Stakes) -> io::Result<()> {
    let folder = timeline.links_folder(&call.id);
    // A new link changes a file's timestamp, and `git merge --abort` refuses a staged file that looks changed.
    let linkable =
        stakes.destroyed.iter().filter(|file| !file.may_match_index && !stakes.uncertain);
    let in_project =
        linkable.map(|file| &file.path).filter(|file| path::contains(&timeline.project.path, file));
    for file in in_project.filter(|file| !file.contains("/.git/")).take(MAX_LINKED) {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        // Across file systems there is only the checkpoint from before the question.
        if let Err(error) = fs::hard_link(to_path(file), folder.join(digest(file)))
            && error.kind() != io::ErrorKind::AlreadyExists
        {
            debug!("{file} cannot be linked: {error}");
            break;
        }
    }
    Ok(())
}

/// A step for the files that the user changed and a call then removed or replaced. The scan is told
/// that this, and not the last checkpoint's version, is what was there before.
pub fn saved_meanwhile(
    scan: &mut Scan,
    calls: &[OpenCall],
    batch: &mut Batch,
) -> io::Result<Vec<Step>> {
    let mut step = Cause::new(Actor::User).into_step();
    let store = &scan.workspace.store;
    for call in calls {
        let folder = scan.timeline.links_folder(&call.id);
        if call.stakes.is_empty() || !folder.exists() {
            continue;
        }
        for file in call.stakes.keys() {
            let Some(path) = path::below(scan.root(), file) else { continue };
            let Some(Some(old)) = scan.before.get_mut(path) else { continue };
            let is_still_there =
                scan.state.entries.get(path).is_some_and(|now| now.stamp.inode == old.stamp.inode);
            let link = folder.join(digest(file));
            let is_that_file =
                link.metadata().is_ok_and(|linked| Stamp::of(&linked).inode == old.stamp.inode);
            if is_still_there
                || !is_that_file
                || old.version.copy().is_none()
                || old.role == Role::Committed
            {
                continue;
            }
            let is_spoilt_by_call =
                || call.footprint.may_write_in_place && !is_edit_of(&old.version, &link, store);
            if is_spoilt_by_call() {
                continue;
            }
            // The link may be the only copy. A checkpoint that fails leaves it for the next one.
            let saved = copying::copy(batch, &link)?;
            if saved.version != old.version {
                let before = Some(std::mem::replace(&mut old.version, saved.version.clone()));
                old.author = Author::User;
                old.is_as_user_left_it = true;
                let after = Some(saved.version);
                step.changes.push(Change {
                    path: path.to_owned(),
                    before,
                    after,
                    worth: Worth::UsersOwn,
                    is_loss: false,
                });
            }
        }
    }
    Ok(if step.changes.is_empty() { Vec::new() } else { vec![step] })
}

/// Tells a person's edit from what a program such as `shred` leaves before it removes a file.
fn is_edit_of(old: &Version, link: &Path, store: &Store) -> bool {
    let mut before = Vec::new();
    let is_small = link.metadata().is_ok_and(|now| now.len().max(old.size()) <= MAX_COMPARED);
    if !is_small || old.copy().is_none_or(|name| store.copy_object(name, &mut before).is_err()) {
        return false;
    }
    let Ok(after) = fs::read(link) else { return false };
    let is_text = |bytes: &[u8]| {
        str::from_utf8(bytes).is_ok_and(|text| !text.is_empty() && !text.contains('\0'))
    };
    is_text(&before) && is_text(&after) && !is_replaced(&before, &after, &[])
}
