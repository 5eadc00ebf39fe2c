//! Copies the files that a scan has found changed, within the limits of `[undo]`.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Instant;

use checkrail_core::checkpoints::{Bytes, Version};

use super::scan::{Scan, mode_of};
use crate::store::{Batch, Entry, Stamp, copy_hashed};

/// How often a file that keeps changing is copied again.
const ATTEMPTS: usize = 3;
/// A larger file that was only touched is not worth hashing twice.
const MAX_COMPARED: u64 = 2 << 20;

/// Never follows a link, and never waits for a pipe that has just taken the file's place.
fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

pub struct Copied {
    pub version: Version,
    pub metadata: Metadata,
    /// It did not change while it was copied.
    pub is_whole: bool,
}

/// A file that changes while it is copied is copied again.
pub fn copy(batch: &mut Batch, path: &Path) -> io::Result<Copied> {
    let mut attempts_left = ATTEMPTS;
    loop {
        let mut file = open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is no longer a file"));
        }
        let name = batch.put_file(&mut file, metadata.len())?;
        let is_whole = Stamp::of(&file.metadata()?) == Stamp::of(&metadata);
        attempts_left -= 1;
        if is_whole || attempts_left == 0 {
            let version = Version::File {
                bytes: Bytes::Copy(name),
                size: metadata.len(),
                mode: mode_of(&metadata),
            };
            return Ok(Copied { version, metadata, is_whole });
        }
    }
}

impl Scan<'_> {
    /// For a file whose stamp has changed. If it was only touched, this notes the new stamp.
    pub fn has_same_content(&mut self, path: &str, old: &Entry, metadata: &Metadata) -> bool {
        let Version::File { bytes: Bytes::Copy(name), size, mode } = &old.version else {
            return false;
        };
        if !metadata.is_file()
            || metadata.len() != *size
            || mode_of(metadata) != *mode
            || *size > MAX_COMPARED
        {
            return false;
        }
        let now =
            open(&self.on_disk(path)).and_then(|mut file| copy_hashed(&mut file, &mut io::sink()));
        let is_same = now.is_ok_and(|now| now == *name);
        if is_same {
            let entry = self.entry_for(path, metadata, old.version.clone(), old.role);
            self.set(path, entry);
        }
        is_same
    }

    /// The smallest go first, so that one huge file costs no other its copy.
    pub fn copy_changed(&mut self, batch: &mut Batch) {
        let mut files = std::mem::take(&mut self.to_copy);
        files.retain(|path| self.state.entries.contains_key(path));
        if files.is_empty() {
            return;
        }
        files.sort_by_cached_key(|path| (self.state.entries[path].version.size(), path.clone()));
        files.dedup();
        let copies = self.state.entries.values().filter(|entry| entry.version.copy().is_some());
        let held: u64 = copies.map(|entry| entry.version.size()).sum();
        // The other half is for what calls have changed and destroyed.
        let megabytes = self.limits.total_megabytes.div_ceil(2);
        let mut room = (u64::from(megabytes) << 20).saturating_sub(held);
        for path in files {
            let mut entry = self.state.entries[&path].clone();
            let size = entry.version.size();
            if self.is_forgotten(&path) {
                continue;
            }
            if size > u64::from(self.limits.call_megabytes) << 20 {
                self.leave_unprotected(
                    &path,
                    format!("it is over {} MB", self.limits.call_megabytes),
                );
            } else if size > room {
                self.leave_unprotected(
                    &path,
                    format!("the unsaved files come to over {megabytes} MB"),
                );
            } else if Instant::now() > self.deadline {
                self.leave_unprotected(&path, "there has not been time to copy it yet".to_owned());
                entry.look_again = true;
                self.set(&path, entry);
            } else {
                room -= size;
                self.copy_one(batch, &path, &entry);
            }
        }
    }

    fn copy_one(&mut self, batch: &mut Batch, path: &str, entry: &Entry) {
        match copy(batch, &self.on_disk(path)) {
            Ok(Copied { version, metadata, is_whole }) => {
                let mut copied = self.entry_for(path, &metadata, version, entry.role);
                copied.look_again |= !is_whole;
                self.set(path, copied);
            }
            Err(error) => {
                // A file that has just gone was some program's temporary one.
                if !crate::files::is_absence(&error) {
                    self.leave_unprotected(path, format!("it cannot be copied: {error}"));
                }
                self.set(path, Entry { look_again: true, ..entry.clone() });
            }
        }
    }
}
