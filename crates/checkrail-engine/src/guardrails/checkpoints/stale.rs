//! The stat cache: finds the paths that may have changed since the last checkpoint.

use std::fs::File;
use std::thread;

use checkrail_effects::text::{to_os, to_path};
use rustix::fs::{AtFlags, statat};

use crate::store::{Entry, Stamp, State};

const MILLISECOND: u64 = 1_000_000;
const SECOND: u64 = 1000 * MILLISECOND;
/// Below this, starting a thread costs more than it saves.
const ENTRIES_PER_THREAD: usize = 4000;

/// Whether a file could change again without its stamp showing it, within one tick of its clock.
pub fn is_too_new(stamp: Stamp, now: u64) -> bool {
    let counts_whole_seconds = stamp.changed.is_multiple_of(SECOND);
    let tick = if counts_whole_seconds { 2 * SECOND } else { 20 * MILLISECOND };
    stamp.changed + tick > now
}

/// In order, so that a folder comes before what is in it.
pub fn paths(root: &str, state: &State) -> Vec<String> {
    let Ok(root) = File::open(to_path(root)) else {
        return state.entries.keys().cloned().collect();
    };
    let entries: Vec<(&String, &Entry)> = state.entries.iter().collect();
    let stale_among = |entries: &[(&String, &Entry)]| {
        let changed = entries
            .iter()
            .filter(|(path, entry)| entry.look_again || stamp(&root, path) != Some(entry.stamp));
        changed.map(|(path, _)| (*path).clone()).collect::<Vec<_>>()
    };
    if entries.len() < 2 * ENTRIES_PER_THREAD {
        return stale_among(&entries);
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let share = entries.len().div_ceil(cores).max(ENTRIES_PER_THREAD);
    thread::scope(|scope| {
        let parts: Vec<_> =
            entries.chunks(share).map(|part| scope.spawn(|| stale_among(part))).collect();
        parts
            .into_iter()
            .flat_map(|part| part.join().expect("looking at stamps does not panic"))
            .collect()
    })
}

/// `None` for any failure, which makes the caller look more closely.
fn stamp(root: &File, path: &str) -> Option<Stamp> {
    let stat = match path {
        "" => rustix::fs::fstat(root),
        _ if path.is_ascii() => statat(root, path, AtFlags::SYMLINK_NOFOLLOW),
        _ => statat(root, to_os(path), AtFlags::SYMLINK_NOFOLLOW),
    };
    Stamp::of_stat(&stat.ok()?)
}
