//! The content that is validated: the index, a commit, or the files on disk.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Result, ensure};
use checkrail_core::validators::{Change, Tree};
use checkrail_effects::text::{from_os, to_path};
use checkrail_engine::files::text::{decode, is_absent};

use super::git::{Git, Objects};

pub const MAX_TEXT: u64 = 64 << 20;
/// This much of a file says whether it is binary.
const SNIFFED: u64 = 8000;

#[derive(Clone, PartialEq)]
pub enum Side {
    Index,
    Commit(String),
    Disk,
}

pub struct Snapshot {
    pub git: Git,
    pub side: Side,
    /// The objects of the changed files, so that most runs need no listing.
    pub changed: HashMap<String, Option<String>>,
    /// The only folder whose entries have to be listed. Empty is the top one.
    folder: Option<String>,
    listing: OnceLock<(Vec<String>, HashMap<String, String>)>,
    objects: Mutex<Option<Objects>>,
    failures: Mutex<Vec<String>>,
}

/// `None` for a binary file.
fn text_of(content: &mut dyn Read, size: u64) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    content.take(SNIFFED).read_to_end(&mut bytes)?;
    // One stray zero must not take a document out of sight.
    let oddities = || decode(&bytes).matches(['\0', char::REPLACEMENT_CHARACTER]).count();
    if bytes.contains(&0) && oddities() > 1 + bytes.len() / 100 {
        return Ok(None);
    }
    ensure!(size <= MAX_TEXT, "it is text of over {} MB; list it under `exclude`", MAX_TEXT >> 20);
    content.take(MAX_TEXT).read_to_end(&mut bytes)?;
    Ok(Some(decode(&bytes)))
}

impl Snapshot {
    pub fn new(git: &Git, side: Side) -> Self {
        Self {
            git: git.clone(),
            side,
            changed: HashMap::new(),
            folder: None,
            listing: OnceLock::new(),
            objects: Mutex::new(None),
            failures: Mutex::default(),
        }
    }

    /// For reading the files directly in one folder, without listing a large repository.
    pub fn of_folder(git: &Git, side: Side, folder: &str) -> Self {
        Self { folder: Some(folder.to_owned()), ..Self::new(git, side) }
    }

    /// What could not be read, each with the cause.
    pub fn failures(&self) -> Vec<String> {
        let mut all = self.failures.lock().unwrap_or_else(PoisonError::into_inner).clone();
        all.sort();
        all.dedup();
        all
    }

    /// For a caller that cannot go on without all that it has asked for.
    pub fn ensure_read(&self) -> Result<()> {
        let failures = self.failures();
        ensure!(failures.is_empty(), "{}", failures.join("; "));
        Ok(())
    }

    fn noting<T: Default>(&self, what: &str, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.failures
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(format!("{what} was not checked: {error:#}"));
            T::default()
        })
    }

    pub fn object(&self, path: &str, id: &str) -> Option<String> {
        let mut objects = self.objects.lock().unwrap_or_else(PoisonError::into_inner);
        let mut read = || match &mut *objects {
            Some(objects) => objects.with(id, text_of),
            None => objects.insert(Objects::open(&self.git)?).with(id, text_of),
        };
        self.noting(path, read())
    }

    /// A symlink is not followed: it may lead to anything on the machine.
    fn file(&self, path: &str) -> Result<Option<String>> {
        let file = self.git.top.join(to_path(path));
        match fs::symlink_metadata(&file) {
            Ok(metadata) if metadata.is_file() => text_of(&mut File::open(file)?, metadata.len()),
            Err(error) if !is_absent(&error) => Err(error.into()),
            _ => Ok(None),
        }
    }

    fn list(&self) -> Result<(Vec<String>, HashMap<String, String>)> {
        let mut query = match &self.side {
            Side::Index => vec!["ls-files", "-z", "--stage"],
            Side::Commit(id) if self.folder.is_some() => vec!["ls-tree", "-z", "--full-tree", id],
            Side::Commit(id) => vec!["ls-tree", "-z", "-r", "--full-tree", id],
            Side::Disk => return Ok((self.on_disk()?, HashMap::new())),
        };
        let pathspec = match self.folder.as_deref() {
            Some("") if self.side == Side::Index => Some(":(glob)*".to_owned()),
            Some("") | None => None,
            Some(folder) => Some(format!(":(literal){folder}/")),
        };
        query.extend(pathspec.as_deref());
        let entries = self.git.list(&query)?;
        let mut paths = Vec::new();
        let mut ids = HashMap::new();
        for (about, path) in entries.iter().filter_map(|entry| entry.split_once('\t')) {
            // The mode comes first, and that of a regular file starts with 100.
            if about.starts_with("100")
                && let Some(id) = about.split(' ').find(|field| field.len() >= 40)
            {
                ids.insert(path.to_owned(), id.to_owned());
            }
            paths.push(path.to_owned());
        }
        Ok((paths, ids))
    }

    pub fn untracked(&self) -> Result<Vec<String>> {
        let (files, complaints) = self.git.untracked()?;
        for complaint in complaints {
            self.noting::<()>("A part of the work tree", Err(anyhow::anyhow!(complaint)));
        }
        Ok(files)
    }

    /// What git tracks or would track. Without a repository, everything.
    fn on_disk(&self) -> Result<Vec<String>> {
        let top = &self.git.top;
        if top.join(".git").exists() {
            let deleted = self.git.list(&["ls-files", "-z", "--deleted"])?;
            let mut paths = self.git.list(&["ls-files", "-z", "--cached"])?;
            paths.extend(self.untracked()?);
            paths.retain(|path| deleted.binary_search(path).is_err() && !path.ends_with('/'));
            return Ok(paths);
        }
        let walk = walkdir::WalkDir::new(top)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git");
        let mut files = Vec::new();
        for entry in walk {
            let entry = entry?;
            if !entry.file_type().is_dir() {
                files.push(from_os(entry.path().strip_prefix(top)?));
            }
        }
        Ok(files)
    }

    fn listing(&self) -> &(Vec<String>, HashMap<String, String>) {
        self.listing.get_or_init(|| {
            let (mut paths, ids) = self.noting("The list of files", self.list());
            paths.sort();
            paths.dedup();
            (paths, ids)
        })
    }
}

impl Tree for Snapshot {
    fn paths(&self) -> &[String] {
        &self.listing().0
    }

    fn read(&self, path: &str) -> Option<String> {
        if self.side == Side::Disk {
            return self.noting(path, self.file(path));
        }
        let id = self.changed.get(path).map_or_else(|| self.listing().1.get(path), Option::as_ref);
        self.object(path, id?)
    }

    fn before(&self, change: &Change) -> Option<String> {
        self.object(&change.path, change.old_id.as_ref()?)
    }
}
