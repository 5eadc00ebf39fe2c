//! The disk as the earlier part of a call leaves it.

use std::collections::BTreeMap;

use crate::data::Data;
use crate::disk::{Disk, FileKind};
use crate::path;
use crate::text::is_exact;

#[derive(Debug, Clone)]
pub(crate) enum Made {
    File(Data),
    Folder,
    Link(String),
    /// Moved or copied from this path on the real disk.
    CopyOf(String),
}

pub(crate) struct Overlay<'a> {
    pub disk: &'a dyn Disk,
    made: BTreeMap<String, Made>,
}

impl<'a> Overlay<'a> {
    pub fn new(disk: &'a dyn Disk) -> Self {
        Self { disk, made: BTreeMap::new() }
    }

    pub fn make(&mut self, path: &str, made: Made) {
        self.made.insert(path.to_owned(), made);
    }

    pub fn made(&self, path: &str) -> Option<&Made> {
        self.made.get(path)
    }

    /// The place on the real disk that holds what `path` will hold.
    pub fn origin(&self, path: &str) -> String {
        let copied = path::ancestors(path).find_map(|folder| match self.made.get(folder)? {
            Made::CopyOf(source) => path::rebase(path, folder, source),
            _ => None,
        });
        copied.unwrap_or_else(|| path.to_owned())
    }

    pub fn resolve(&self, path: &str) -> String {
        let mut path = self.disk.resolve(path);
        // Links made by the call can point at each other, or at themselves.
        for _ in 0..8 {
            let followed = path::ancestors(&path).find_map(|link| match self.made.get(link)? {
                Made::Link(target) => path::rebase(&path, link, target),
                _ => None,
            });
            let Some(followed) = followed else { break };
            path = self.disk.resolve(&followed);
        }
        path
    }

    pub fn kind(&self, path: &str) -> Option<FileKind> {
        match self.made.get(path) {
            Some(Made::File(_)) => Some(FileKind::File),
            Some(Made::Folder) => Some(FileKind::Directory),
            Some(Made::Link(_)) => Some(FileKind::Symlink),
            _ if is_exact(path) => self.disk.kind(&self.origin(path)),
            _ => None,
        }
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.kind(&self.resolve(path)) == Some(FileKind::Directory)
    }

    /// `None` if the folder cannot be looked into.
    pub fn list(&self, folder: &str) -> Option<Vec<(String, FileKind)>> {
        let folder = self.resolve(folder);
        let mut entries = self.disk.list(&self.origin(&folder)).ok()?;
        let start = path::join(&folder, "");
        let inside = self
            .made
            .range(start.clone()..)
            .map_while(|(path, _)| Some((path.strip_prefix(&start)?, path)));
        for (name, path) in inside.filter(|(name, _)| !name.contains('/')) {
            if let Err(at) = entries.binary_search_by(|entry| entry.0.as_str().cmp(name)) {
                entries.insert(at, (name.to_owned(), self.kind(path).unwrap_or(FileKind::File)));
            }
        }
        Some(entries)
    }
}
