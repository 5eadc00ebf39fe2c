//! Copies the files at stake into the store, within the limits of `[undo]`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{fs, io};

use checkrail_core::Facts;
use checkrail_core::config::Undo;
use checkrail_core::judge::{Fate, Stakes};
use checkrail_effects::repo::Staged;
use checkrail_effects::text::to_path;
use log::debug;

use crate::last_resort;
use crate::store::Save;
use crate::world::Workspace;

/// Committed files are copied along with the rest only while that is cheap.
const MAX_COMPANION_BYTES: u64 = 16 << 20;
/// Seconds that the hook's own deadline leaves beyond the copying's.
const SLACK_SECONDS: u32 = 2;

struct Wanted<'a> {
    staged: Option<&'a Staged>,
    fate: Fate,
}

const EDITED: Wanted = Wanted { staged: None, fate: Fate::Edited };

pub fn copy(
    workspace: &Workspace,
    limits: Undo,
    mut save: Save,
    stakes: &Stakes,
) -> io::Result<Save> {
    let files = files_to_copy(stakes, limits)?;
    if files.values().any(|wanted| wanted.fate == Fate::Reverted) {
        // It only sharpens what `undo` takes for a later commit, so the copy goes on without it.
        save.head = workspace.head(&save.project).ok().flatten();
    }
    debug!("copying {} files as {}", files.len(), save.id);
    last_resort::allow(limits.call_seconds + SLACK_SECONDS);
    let deadline = Instant::now() + Duration::from_secs(limits.call_seconds.into());
    let mut saver = workspace.store.begin_save(save)?;
    for (path, wanted) in files {
        if Instant::now() >= deadline {
            let message = format!("it takes more than {} seconds", limits.call_seconds);
            return Err(io::Error::other(message));
        }
        let staged = match wanted.staged {
            Some(staged) => {
                Some((workspace.staged_bytes(staged).map_err(io::Error::other)?, staged.mode))
            }
            None => None,
        };
        if let Err(error) = saver.add(path, staged, wanted.fate) {
            return Err(io::Error::other(format!("{}: {error}", workspace.places().show(path))));
        }
    }
    let save = saver.finish()?;
    drop(saver);
    // The copy is made. A sweep that fails is tried again by the next call.
    if let Err(error) = workspace.store.expire(&save.project, limits) {
        debug!("old copies were not cleared away: {error}");
    }
    Ok(save)
}

fn files_to_copy(stakes: &Stakes, limits: Undo) -> io::Result<BTreeMap<&str, Wanted<'_>>> {
    if stakes.incomplete {
        return Err(io::Error::other("there are too many files, or some cannot be listed"));
    }
    let mut files = BTreeMap::new();
    for file in &stakes.destroyed {
        let wanted =
            files.entry(file.path.as_str()).or_insert(Wanted { staged: None, fate: file.fate });
        wanted.staged = wanted.staged.or(file.staged.as_ref());
        // After two different changes, nothing is known of what will be there.
        if wanted.fate != file.fate {
            wanted.fate = Fate::Overwritten;
        }
    }
    for path in &stakes.edited {
        files.entry(path).or_insert(EDITED);
    }
    let megabytes = limits.call_megabytes.min(limits.total_megabytes);
    if total_size(files.keys().copied()) > u64::from(megabytes) << 20 {
        return Err(io::Error::other(format!("it is more than {megabytes} MB")));
    }
    if total_size(stakes.companions.iter().map(String::as_str)) <= MAX_COMPANION_BYTES {
        for path in &stakes.companions {
            files.entry(path).or_insert(EDITED);
        }
    }
    Ok(files)
}

/// A file that cannot be looked at fails later, when it is copied.
fn total_size<'a>(paths: impl Iterator<Item = &'a str>) -> u64 {
    paths.map(|path| fs::symlink_metadata(to_path(path)).map_or(0, |file| file.len())).sum()
}
