//! What is worked out from each journal, cached so that only those that have grown are read again.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Record, Store, read_json, read_lines, write_json};

/// A session that sends no end counts as finished after this many idle seconds.
pub const IDLE: u64 = 3600;

/// A journal's name and size, and its summary.
type Entry<T> = (String, u64, T);

/// One session's journal, before it is read.
pub struct JournalFile {
    pub name: String,
    pub size: u64,
    /// In seconds since 1970.
    pub changed: u64,
}

impl Store {
    fn cache_file(&self, project: &Path, name: &str) -> PathBuf {
        // Another version may read the same files differently.
        self.file_for("cache", project).join(format!("{name}-{}.json", env!("CARGO_PKG_VERSION")))
    }

    pub fn cached<T: DeserializeOwned>(&self, project: &Path, name: &str) -> Option<T> {
        read_json(&self.cache_file(project, name))
    }

    /// Without a cache things are only slower, and the journal reports a bad store.
    pub fn cache(&self, project: &Path, name: &str, value: &impl Serialize) {
        if !self.is_frozen {
            write_json(&self.cache_file(project, name), value).ok();
        }
    }

    pub fn uncache(&self, project: &Path, name: &str) {
        fs::remove_file(self.cache_file(project, name)).ok();
    }

    pub fn journal_files(&self) -> Vec<JournalFile> {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            let changed = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs();
            Some(JournalFile {
                name: entry.file_name().into_string().ok()?,
                size: metadata.len(),
                changed,
            })
        };
        let entries: Vec<_> =
            fs::read_dir(self.root.join("journal")).into_iter().flatten().flatten().collect();
        entries.into_par_iter().filter_map(describe).collect()
    }

    pub fn records_in(&self, file: &JournalFile) -> Vec<Record> {
        read_lines(&self.root.join("journal").join(&file.name))
    }

    /// One for each file. `basis` names whatever else `summarise` depends on.
    pub fn summaries<T: Serialize + DeserializeOwned + Send>(
        &self,
        (project, name, basis): (&Path, &str, &str),
        files: &[JournalFile],
        summarise: impl Fn(&[Record]) -> T + Sync,
    ) -> Vec<T> {
        let cached: Option<(String, Vec<Entry<T>>)> = self.cached(project, name);
        let cached = cached.filter(|(old, _)| old == basis).into_iter().flat_map(|(_, all)| all);
        let mut known: HashMap<String, (u64, T)> =
            cached.map(|(file, size, it)| (file, (size, it))).collect();
        let current = |file: &JournalFile| {
            known.remove(&file.name).filter(|it| it.0 == file.size).map(|it| it.1)
        };
        let current: Vec<Option<T>> = files.iter().map(current).collect();
        let is_stale = current.iter().any(Option::is_none);
        let pairs = current.into_par_iter().zip(files);
        let all: Vec<T> = pairs
            .map(|(it, file)| it.unwrap_or_else(|| summarise(&self.records_in(file))))
            .collect();
        if is_stale {
            let entries: Vec<_> =
                files.iter().zip(&all).map(|(file, it)| (&file.name, file.size, it)).collect();
            self.cache(project, name, &(basis, entries));
        }
        all
    }
}
