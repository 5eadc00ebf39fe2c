//! The copies made before a call destroys something.
//!
//! Contents are stored first and the list that names them last, each by rename, so a kill at any
//! point leaves at most unnamed objects, which the next sweep removes.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use checkrail_core::judge::Fate;
use checkrail_effects::path;
use checkrail_effects::text::{from_bytes, from_os, to_path};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::objects::copy_hashed;
use super::{Batch, Store, VERSION, load_json, new_id, open_private, replace_durably, try_entries};
use crate::files::{changed_at, is_absence};

const GIT_SYMLINK_MODE: u32 = 0o120_000;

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
    /// The call has reported its result.
    pub settled: bool,
    pub files: Vec<SavedFile>,
    /// The modes of the folders that the files were in.
    pub folders: BTreeMap<String, u32>,
    /// Git commands that bring back a dropped stash or branch. Each ends with a commit's id.
    pub recoveries: Vec<String>,
    /// An undo has shown those commands.
    pub recovered: bool,
    /// The last commit at that time, if the call has git revert files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    /// An undo has begun to restore these paths, and has not finished.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restoring: Vec<String>,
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
    #[serde(default)]
    pub fate: Fate,
    /// It had not changed when the call reported its result or, failing that, when the turn ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_spared: bool,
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

/// `None` only if it is certain that nothing is at `path`.
fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if is_absence(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

impl Content {
    /// What is at `path` now, without storing it.
    pub fn at(path: &Path) -> io::Result<Option<Self>> {
        let Some(metadata) = metadata(path)? else { return Ok(None) };
        Self::read(path, &metadata, |mut file| copy_hashed(&mut file, &mut io::sink()))
    }

    /// `name` gives the object name of a regular file.
    fn read(
        path: &Path,
        metadata: &Metadata,
        name: impl FnOnce(File) -> io::Result<String>,
    ) -> io::Result<Option<Self>> {
        let mode = metadata.mode() & 0o7777;
        if metadata.is_symlink() {
            Ok(Some(Self::Symlink { target: from_os(fs::read_link(path)?) }))
        } else if metadata.is_dir() {
            Ok(Some(Self::Folder { mode }))
        } else if metadata.is_file() {
            Ok(Some(Self::File { object: name(File::open(path)?)?, mode }))
        } else {
            Ok(None)
        }
    }
}

impl SavedFile {
    /// Whether the file is certain not to have been touched since it was saved.
    pub fn is_unchanged(&self) -> bool {
        match metadata(&to_path(&self.path)) {
            Ok(Some(metadata)) => changed_at(&metadata) == self.changed,
            Ok(None) | Err(_) => false,
        }
    }
}

impl Save {
    pub fn new(project: &str, session: &str, command: String) -> Self {
        Self {
            v: VERSION,
            id: new_id(),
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
            head: None,
            restoring: Vec::new(),
        }
    }

    /// Its file's name, which sorts by time.
    pub fn name(&self) -> String {
        format!("{:020}-{}.json", self.time.as_nanosecond(), self.id)
    }

    /// Whether the call was to do more than edit.
    pub fn destroys(&self) -> bool {
        !self.recoveries.is_empty() || self.files.iter().any(|file| file.fate != Fate::Edited)
    }

    /// Whether it holds what an undo replaced, rather than what an agent's call destroyed.
    pub fn is_of_undo(&self) -> bool {
        self.command.starts_with("checkrail undo ")
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &String> {
        let contents = self.files.iter().flat_map(|file| [&file.content, &file.staged]);
        contents.filter_map(|content| match content {
            Some(Content::File { object, .. }) => Some(object),
            _ => None,
        })
    }
}

/// Adds files to a save. While one exists, no sweep removes anything.
pub struct Saver<'a> {
    store: &'a Store,
    save: Save,
    batch: Batch<'a>,
}

impl Saver<'_> {
    /// `staged` is the index's version of the file, with its git mode.
    pub fn add(
        &mut self,
        path: &str,
        staged: Option<(Vec<u8>, u32)>,
        fate: Fate,
    ) -> io::Result<()> {
        let file = to_path(path);
        let mut content = None;
        let mut changed = 0;
        if let Some(metadata) = metadata(&file)? {
            changed = changed_at(&metadata);
            content = Content::read(&file, &metadata, |mut opened| {
                self.batch.put_file(&mut opened, metadata.len())
            })?;
        }
        let staged = match staged {
            Some((target, GIT_SYMLINK_MODE)) => {
                Some(Content::Symlink { target: from_bytes(&target) })
            }
            Some((bytes, mode)) => {
                Some(Content::File { object: self.batch.put(&bytes)?, mode: mode & 0o777 })
            }
            None => None,
        };
        if content.is_none() && staged.is_none() {
            return Ok(());
        }
        self.add_folders_above(path)?;
        self.save.files.push(SavedFile {
            path: path.to_owned(),
            content,
            staged,
            changed,
            fate,
            was_spared: false,
            restored: false,
        });
        Ok(())
    }

    fn add_folders_above(&mut self, file: &str) -> io::Result<()> {
        for folder in path::ancestors(file).skip(1) {
            if self.save.folders.contains_key(folder) {
                break;
            }
            if let Some(metadata) = metadata(&to_path(folder))? {
                self.save.folders.insert(folder.to_owned(), metadata.mode() & 0o7777);
            }
        }
        Ok(())
    }

    /// Makes the save visible. Sweeps stay out until the saver is dropped.
    pub fn finish(&mut self) -> io::Result<Save> {
        if !self.save.files.is_empty() || !self.save.recoveries.is_empty() {
            self.batch.commit()?;
            self.store.write_save(&self.save)?;
        }
        Ok(self.save.clone())
    }
}

impl Store {
    pub(super) fn saves_folder(&self, project: &str) -> PathBuf {
        self.file_for("saved/calls", &to_path(project))
    }

    /// Lines that add up to the size of all objects. A sweep starts it afresh.
    pub(super) fn usage_file(&self) -> PathBuf {
        self.root.join("saved/usage")
    }

    /// Savers share this lock, and a sweep needs it alone.
    pub(super) fn saves_lock(&self) -> io::Result<File> {
        open_private(&self.root.join("saved/lock"), OpenOptions::new().append(true).create(true))
    }

    pub fn begin_save(&self, save: Save) -> io::Result<Saver<'_>> {
        Ok(Saver { store: self, save, batch: self.begin_batch()? })
    }

    pub fn write_save(&self, save: &Save) -> io::Result<()> {
        replace_durably(
            &self.saves_folder(&save.project).join(save.name()),
            &serde_json::to_vec(save)?,
        )
    }

    /// For a call that was refused, and so is certain not to run.
    pub fn remove_save(&self, save: &Save) -> io::Result<()> {
        match fs::remove_file(self.saves_folder(&save.project).join(save.name())) {
            Err(error) if is_absence(&error) => Ok(()),
            result => result,
        }
    }

    /// `None` if it has expired.
    pub fn save_named(&self, project: &str, name: &str) -> io::Result<Option<Save>> {
        load_json(&self.saves_folder(project).join(name))
    }

    /// Every save's list, newest first.
    pub(super) fn lists(&self) -> io::Result<Vec<PathBuf>> {
        let mut lists = Vec::new();
        for project in try_entries(&self.root.join("saved/calls"))? {
            lists.extend(try_entries(&project)?);
        }
        // What has no extension is a list that is still being written.
        lists.retain(|list| list.extension().is_some());
        lists.sort_by(|left, right| right.file_name().cmp(&left.file_name()));
        Ok(lists)
    }

    /// The saves made in a project or of files in it, newest first, and why any of its own lists
    /// could not be read.
    pub fn saves(&self, project: &str) -> io::Result<(Vec<Save>, Vec<io::Error>)> {
        let own_folder = self.saves_folder(project);
        let paths = self.paths_of(&to_path(project));
        let mut saves = Vec::new();
        let mut unreadable = Vec::new();
        for list in self.lists()? {
            match load_json::<Save>(&list) {
                Ok(Some(save)) => {
                    let is_inside = |file: &SavedFile| path::contains(project, &file.path);
                    if paths.contains(&save.project) || save.files.iter().any(is_inside) {
                        saves.push(save);
                    }
                }
                Err(error) if list.starts_with(&own_folder) => unreadable.push(error),
                Ok(None) | Err(_) => {}
            }
        }
        Ok((saves, unreadable))
    }
}
