//! Carries out a rewind's plan. It replaces or removes only what the latest checkpoint holds.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use checkrail_core::checkpoints::{Version, ancestors, join, parent};
use checkrail_effects::path;
use checkrail_effects::text::to_path;
use checkrail_engine::guardrails::checkpoints::{Contents, absolute};
use checkrail_engine::guardrails::undo::placing::{self, OWNER_ACCESS};
use checkrail_engine::store::{Stamp, State};
use serde::Serialize;

use super::plan::Remedy;

/// What was done with a file, or would be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Done {
    Restored,
    Merged,
    Removed,
    /// The old version is at this other path.
    PutBeside {
        at: String,
    },
    Kept {
        why: &'static str,
    },
    Failed {
        why: String,
    },
}

pub struct Writer<'a> {
    pub root: &'a str,
    pub state: &'a State,
    pub contents: &'a Contents<'a>,
    /// Folders whose names something else has taken, and where their files go instead.
    pub displaced: BTreeMap<String, String>,
}

impl Writer<'_> {
    /// Folders are left out of the result, unless they fail.
    pub fn carry_out(&mut self, plan: &BTreeMap<&str, Remedy>) -> BTreeMap<String, Done> {
        let mut results = BTreeMap::new();
        let mut note = |path: &str, result: io::Result<Option<Done>>| {
            let done = result.unwrap_or_else(|error| Some(Done::Failed { why: error.to_string() }));
            results.extend(done.map(|done| (path.to_owned(), done)));
        };
        // Backwards, so that a folder is emptied before its turn comes.
        for (path, _) in plan.iter().rev().filter(|(_, remedy)| matches!(remedy, Remedy::Remove)) {
            note(path, self.remove(path));
        }
        let remedies: Vec<_> = plan.iter().collect();
        for (position, (path, remedy)) in remedies.iter().enumerate() {
            if remedy.version().is_some_and(Version::is_in_git) {
                // If this fails, so does reading the one file, which reports it.
                self.contents
                    .prepare(remedies[position..].iter().filter_map(|(_, next)| next.version()))
                    .ok();
            }
            note(path, self.write(path, remedy));
        }
        // Read-only folders get their modes once they are filled.
        for (path, remedy) in plan.iter().rev() {
            if let Remedy::Restore(Version::Folder { mode }) = remedy
                && ancestors(path).all(|folder| self.is_folder(folder))
            {
                note(
                    path,
                    fs::set_permissions(self.on_disk(path), Permissions::from_mode(*mode))
                        .map(|()| None),
                );
            }
        }
        results
    }

    fn on_disk(&self, path: &str) -> PathBuf {
        to_path(&absolute(self.root, path))
    }

    fn is_folder(&self, path: &str) -> bool {
        self.on_disk(path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
    }

    fn is_free(&self, path: &str) -> bool {
        self.on_disk(path)
            .symlink_metadata()
            .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    /// Whether the file at `path` is the very one that the latest checkpoint has a copy of.
    fn is_held(&self, path: &str) -> bool {
        let Some(entry) = self.state.entries.get(path) else { return false };
        let is_unchanged =
            self.on_disk(path).symlink_metadata().is_ok_and(|now| Stamp::of(&now) == entry.stamp);
        is_unchanged && !entry.version.is_folder() && self.contents.has(&entry.version)
    }

    fn remove(&self, path: &str) -> io::Result<Option<Done>> {
        if self.is_folder(path) {
            // One that still holds something, such as a build's output, stays.
            fs::remove_dir(self.on_disk(path)).ok();
            return Ok(None);
        }
        if !self.is_held(path) {
            return Ok(Some(Done::Kept { why: "there is no copy of it as it is now" }));
        }
        fs::remove_file(self.on_disk(path))?;
        Ok(Some(Done::Removed))
    }

    fn write(&mut self, path: &str, remedy: &Remedy) -> io::Result<Option<Done>> {
        let (done, version) = match remedy {
            Remedy::Remove => return Ok(None),
            Remedy::Keep => return Ok(Some(Done::Kept { why: "it has changed since" })),
            Remedy::NoCopy => {
                return Err(io::Error::other("there is no copy of it, or that has expired"));
            }
            Remedy::Merge { .. } => (Done::Merged, None),
            Remedy::Restore(version) | Remedy::PutBeside(version) => {
                (Done::Restored, Some(version))
            }
        };
        if let Some(Version::Folder { mode }) = version {
            if matches!(remedy, Remedy::Restore(_)) && self.is_held(path) {
                fs::remove_file(self.on_disk(path))?;
            }
            return self.folder_for(path, *mode).map(|_| None);
        }
        let mut place = join(
            &self.folder_for(parent(path).unwrap_or(""), DEFAULT_FOLDER_MODE)?,
            path::file_name(path),
        );
        // A folder that the call made in the file's place has just been emptied.
        if matches!(remedy, Remedy::Restore(_)) && self.is_folder(&place) {
            fs::remove_dir(self.on_disk(&place)).ok();
        }
        if matches!(remedy, Remedy::PutBeside(_)) || !self.is_free(&place) && !self.is_held(&place)
        {
            place = self.name_beside(&place, version);
        }
        let file = self.on_disk(&place);
        match (remedy, version) {
            (Remedy::Merge { text, mode }, _) => {
                placing::file(&file, *mode, |sink| sink.write_all(text))?;
            }
            (_, Some(Version::Link { target })) => placing::link(&file, target)?,
            (_, Some(version @ Version::File { mode, .. })) => {
                placing::file(&file, *mode, |sink| self.contents.write(path, version, sink))?;
            }
            _ => {}
        }
        Ok(Some(if place == path { done } else { Done::PutBeside { at: place } }))
    }

    /// Makes `folder` and those above it, never through a link. Returns where it then is.
    fn folder_for(&mut self, folder: &str, mode: u32) -> io::Result<String> {
        if !self.is_folder("") {
            fs::create_dir_all(self.on_disk(""))?;
        }
        let mut place = String::new();
        let from_top: Vec<&str> = ancestors(folder).collect();
        for level in from_top.into_iter().rev().skip(1) {
            place = self
                .displaced
                .get(level)
                .cloned()
                .unwrap_or_else(|| join(&place, path::file_name(level)));
            if self.is_folder(&place) {
                continue;
            }
            if !self.is_free(&place) {
                place = self.name_beside(&place, None);
                self.displaced.insert(level.to_owned(), place.clone());
            }
            let mode = if level == folder { mode } else { DEFAULT_FOLDER_MODE };
            placing::folder(&self.on_disk(&place), mode | OWNER_ACCESS)?;
        }
        Ok(place)
    }

    /// `notes.restored.md` for `notes.md`, or the next such name that is free or has `version` already.
    fn name_beside(&self, path: &str, version: Option<&Version>) -> String {
        let name = path::file_name(path);
        let (stem, ending) = match name.rsplit_once('.') {
            Some((stem, extension)) if !stem.is_empty() => (stem, format!(".{extension}")),
            // A database's log has to stay at the end of the database's name.
            _ => name
                .strip_suffix("-wal")
                .map_or((name, String::new()), |stem| (stem, "-wal".to_owned())),
        };
        let folder = parent(path).unwrap_or("");
        let mut place = join(folder, &format!("{stem}.restored{ending}"));
        for number in 2.. {
            let there = self.state.entries.get(&place).map(|entry| &entry.version);
            if self.is_free(&place)
                || version.is_some()
                    && self.is_held(&place)
                    && self.contents.are_same(path, there, version)
            {
                break;
            }
            place = join(folder, &format!("{stem}.restored-{number}{ending}"));
        }
        place
    }
}

/// For a folder whose own mode is not on record.
const DEFAULT_FOLDER_MODE: u32 = 0o755;

impl Remedy {
    /// The stored version that it writes.
    pub fn version(&self) -> Option<&Version> {
        match self {
            Self::Restore(version) | Self::PutBeside(version) => Some(version),
            _ => None,
        }
    }
}
