//! The copies made before a call destroys something, and their expiry.
//!
//! Contents are stored first and the list that names them last, each by rename, so a kill at any
//! point leaves at most unnamed objects, which the next sweep removes.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Cursor};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use checkrail_core::config::Undo;
use checkrail_effects::text::{from_os, to_path};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::objects::copy_hashed;
use super::{
    Store, VERSION, age, append_line, entries, lock, open_private, read_json, read_lines,
    write_json,
};
use crate::workspace::changed_at;

const SWEEP_INTERVAL: Duration = Duration::from_hours(6);
const DAY: Duration = Duration::from_hours(24);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Save {
    pub v: u32,
    pub id: String,
    pub time: Timestamp,
    pub project: String,
    pub session: String,
    /// The call, redacted.
    pub command: String,
    /// The user was asked, and may have said no.
    pub asked: bool,
    /// The call is over, and `files` holds only what it changed.
    pub settled: bool,
    pub files: Vec<SavedFile>,
    /// The modes of the folders that the files were in.
    pub folders: BTreeMap<String, u32>,
    /// Git commands that bring back a dropped stash or branch.
    pub recoveries: Vec<String>,
    /// An undo has shown those commands.
    pub recovered: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SavedFile {
    pub path: String,
    /// `None` if only the index had the file.
    pub content: Option<Content>,
    /// What was staged, if that differed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub staged: Option<Content>,
    /// When the file last changed before the call, in nanoseconds since 1970.
    pub changed: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub restored: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    File { object: String, mode: u32 },
    Symlink { target: String },
    Folder { mode: u32 },
}

impl Content {
    /// What is at `path` now, without storing it.
    pub fn at(path: &Path) -> io::Result<Option<Self>> {
        Self::read(path, |mut file| copy_hashed(&mut file, &mut io::sink()))
    }

    fn read(
        path: &Path,
        name: impl FnOnce(File) -> io::Result<String>,
    ) -> io::Result<Option<Self>> {
        let Ok(metadata) = fs::symlink_metadata(path) else { return Ok(None) };
        let mode = metadata.mode() & 0o7777;
        Ok(match metadata.file_type() {
            kind if kind.is_symlink() => {
                Some(Self::Symlink { target: from_os(fs::read_link(path)?) })
            }
            kind if kind.is_dir() => Some(Self::Folder { mode }),
            kind if kind.is_file() => Some(Self::File { object: name(File::open(path)?)?, mode }),
            _ => None,
        })
    }
}

impl Save {
    pub fn new(project: &str, session: &str, command: String) -> Self {
        let random = uuid::Uuid::now_v7().simple().to_string();
        Self {
            v: VERSION,
            id: random[24..].to_owned(),
            time: Timestamp::now(),
            project: project.to_owned(),
            session: session.to_owned(),
            command,
            asked: false,
            settled: false,
            files: Vec::new(),
            folders: BTreeMap::new(),
            recoveries: Vec::new(),
            recovered: false,
        }
    }

    /// Its file's name, which sorts by time.
    pub fn name(&self) -> String {
        format!("{:020}-{}.json", self.time.as_nanosecond(), self.id)
    }

    fn objects(&self) -> impl Iterator<Item = &String> {
        self.files.iter().flat_map(|file| [&file.content, &file.staged]).filter_map(|content| {
            match content {
                Some(Content::File { object, .. }) => Some(object),
                _ => None,
            }
        })
    }
}

/// Adds files to a save. While one exists, no sweep removes anything.
pub struct Saver<'a> {
    store: &'a Store,
    save: Save,
    new_bytes: u64,
    _lock: File,
}

impl Saver<'_> {
    /// `staged` is the index's version of the file, with its git mode.
    pub fn add(&mut self, path: &str, staged: Option<(Vec<u8>, u32)>) -> io::Result<()> {
        let file = to_path(path);
        let metadata = fs::symlink_metadata(&file).ok();
        let (store, mut new_bytes) = (self.store, 0);
        let content = Content::read(&file, |opened| {
            let (name, is_new) = store.put_object(opened)?;
            new_bytes += metadata.as_ref().filter(|_| is_new).map_or(0, fs::Metadata::len);
            Ok(name)
        })?;
        let staged = match staged {
            Some((target, 0o120_000)) => {
                Some(Content::Symlink { target: checkrail_effects::text::from_bytes(&target) })
            }
            Some((bytes, mode)) => {
                new_bytes += bytes.len() as u64;
                Some(Content::File {
                    object: store.put_object(Cursor::new(bytes))?.0,
                    mode: mode & 0o777,
                })
            }
            None => None,
        };
        self.new_bytes += new_bytes;
        for folder in checkrail_effects::path::ancestors(path).skip(1) {
            if self.save.folders.contains_key(folder) {
                break;
            }
            self.save.folders.extend(
                fs::metadata(to_path(folder)).map(|it| (folder.to_owned(), it.mode() & 0o7777)),
            );
        }
        let changed = metadata.as_ref().map_or(0, changed_at);
        if content.is_some() || staged.is_some() {
            self.save.files.push(SavedFile {
                path: path.to_owned(),
                content,
                staged,
                changed,
                restored: false,
            });
        }
        Ok(())
    }

    /// Makes the save visible. Sweeps stay out until the saver is dropped.
    pub fn finish(&self) -> io::Result<Save> {
        self.store.write_save(&self.save)?;
        append_line(&self.store.usage_file(), &self.new_bytes)?;
        Ok(self.save.clone())
    }
}

impl Store {
    fn saves_folder(&self, project: &str) -> PathBuf {
        self.file_for("saved/calls", &to_path(project))
    }

    /// Lines that add up to the size of all objects. A sweep starts it afresh.
    fn usage_file(&self) -> PathBuf {
        self.root.join("saved/usage")
    }

    fn lock_file(&self) -> io::Result<File> {
        open_private(&self.root.join("saved/lock"), OpenOptions::new().append(true).create(true))
    }

    pub fn begin_save(&self, save: Save) -> io::Result<Saver<'_>> {
        let file = self.lock_file()?;
        if !lock(&file, true) {
            return Err(io::Error::other("the store of copies is busy"));
        }
        Ok(Saver { store: self, save, new_bytes: 0, _lock: file })
    }

    /// Stores a save's list, or removes it if nothing is left in it.
    pub fn write_save(&self, save: &Save) -> io::Result<()> {
        let file = self.saves_folder(&save.project).join(save.name());
        if save.files.is_empty() && save.recoveries.is_empty() {
            return fs::remove_file(file).or(Ok(()));
        }
        write_json(&file, save)
    }

    pub fn save_named(&self, project: &str, name: &str) -> Option<Save> {
        read_json(&self.saves_folder(project).join(name))
    }

    /// Every save's list, newest first.
    fn lists(&self) -> Vec<PathBuf> {
        let mut lists: Vec<PathBuf> =
            entries(&self.root.join("saved/calls")).iter().flat_map(|it| entries(it)).collect();
        lists.sort_by(|left, right| right.file_name().cmp(&left.file_name()));
        lists
    }

    /// The saves made in a project or of files in it, newest first.
    pub fn saves(&self, project: &str) -> impl Iterator<Item = Save> {
        let is_inside =
            move |file: &SavedFile| checkrail_effects::path::contains(project, &file.path);
        let all = self.lists().into_iter().filter_map(|file| read_json::<Save>(&file));
        all.filter(move |save| save.project == project || save.files.iter().any(is_inside))
    }

    /// Sweeps if the copies have outgrown their limit or have not been swept for a while.
    pub fn expire(&self, limits: Undo) -> io::Result<()> {
        let (stamp, room) =
            (self.root.join("saved/swept"), u64::from(limits.total_megabytes) << 20);
        let is_recent =
            age(&stamp).is_some_and(|age| age < SWEEP_INTERVAL.min(DAY * limits.keep_days));
        if is_recent && read_lines::<u64>(&self.usage_file()).iter().sum::<u64>() <= room {
            return Ok(());
        }
        let file = self.lock_file()?;
        if file.try_lock().is_ok() {
            self.sweep(DAY * limits.keep_days, room)?;
            super::replace(&stamp, b"")?;
        }
        Ok(())
    }

    fn sweep(&self, keep: Duration, room: u64) -> io::Result<()> {
        let (mut kept, mut size, mut is_full) = (HashSet::new(), 0, false);
        for list in self.lists() {
            let Some(save) = read_json::<Save>(&list) else {
                if list.extension().is_some() {
                    // A later version wrote it, and only that version knows which objects it needs.
                    return Ok(());
                }
                fs::remove_file(&list)?;
                continue;
            };
            let new: HashSet<&String> =
                save.objects().filter(|object| !kept.contains(*object)).collect();
            let needed: u64 = new.iter().map(|object| self.object_size(object)).sum();
            is_full |= size + needed > room && !kept.is_empty();
            if is_full
                || Timestamp::now().duration_since(save.time).unsigned_abs()
                    > keep.max(Duration::from_secs(1))
            {
                fs::remove_file(&list)?;
            } else {
                size += needed;
                kept.extend(new.into_iter().cloned());
            }
        }
        for object in entries(&self.objects()) {
            if !object
                .file_name()
                .and_then(|name| name.to_str())
                .is_some_and(|name| kept.contains(name))
            {
                fs::remove_file(object)?;
            }
        }
        let is_stale = |path: &PathBuf| {
            [path, &path.join("progress.json")]
                .iter()
                .all(|it| age(it).is_none_or(|age| age > keep.max(DAY * 30)))
        };
        entries(&self.root.join("sessions"))
            .into_iter()
            .filter(is_stale)
            .try_for_each(fs::remove_dir_all)?;
        super::replace(&self.usage_file(), format!("{size}\n").as_bytes())
    }
}
