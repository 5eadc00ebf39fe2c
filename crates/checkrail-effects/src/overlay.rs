//! The disk as the earlier part of a call leaves it.

use std::collections::BTreeMap;

use crate::data::Data;
use crate::disk::{Disk, FileKind};
use crate::path;
use crate::text::is_exact;

/// Links made by the call can point at each other, or at themselves, so following them has a limit.
const MAX_LINKS: usize = 8;

/// Something that the call has put on the disk.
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
        for folder in path::ancestors(path) {
            if let Some(Made::CopyOf(source)) = self.made.get(folder)
                && let Some(original) = path::rebase(path, folder, source)
            {
                return original;
            }
        }
        path.to_owned()
    }

    /// The path with symlinks followed, both real ones and those that the call made.
    pub fn resolve(&self, path: &str) -> String {
        let mut path = self.disk.resolve(path);
        for _ in 0..MAX_LINKS {
            let Some(followed) = self.follow_made_link(&path) else { break };
            path = self.disk.resolve(&followed);
        }
        path
    }

    fn follow_made_link(&self, path: &str) -> Option<String> {
        for link in path::ancestors(path) {
            if let Some(Made::Link(target)) = self.made.get(link)
                && let Some(followed) = path::rebase(path, link, target)
            {
                return Some(followed);
            }
        }
        None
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
        for (path, _) in self.made.range(start.clone()..) {
            let Some(name) = path.strip_prefix(&start) else { break };
            if name.contains('/') {
                continue;
            }
            if let Err(at) = entries.binary_search_by(|(listed, _)| listed.as_str().cmp(name)) {
                entries.insert(at, (name.to_owned(), self.kind(path).unwrap_or(FileKind::File)));
            }
        }
        Some(entries)
    }
}
