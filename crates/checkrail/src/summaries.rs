//! What is worked out from each journal, cached so that only those that have grown are read again.

use std::collections::HashMap;
use std::path::Path;

use checkrail_engine::store::{JournalFile, Record, Store};
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A session that sends no end counts as finished after this many idle seconds.
pub const IDLE: u64 = 3600;

/// Where one kind of summary is cached.
pub struct Summaries<'a> {
    pub store: &'a Store,
    pub project: &'a Path,
    pub name: &'a str,
    /// Stands for whatever else the summaries depend on. When it changes, all are made again.
    pub basis: &'a str,
}

/// A journal's name and size, and its summary.
type Cached<T> = (String, u64, T);

impl Summaries<'_> {
    /// One for each file.
    pub fn of<T: Serialize + DeserializeOwned + Send>(
        &self,
        files: &[JournalFile],
        summarise: impl Fn(&[Record]) -> T + Sync,
    ) -> Vec<T> {
        let known = self.still_true(files);
        let is_stale = known.iter().any(Option::is_none);
        let summary = |(known, file): (Option<T>, &JournalFile)| {
            known.unwrap_or_else(|| summarise(&self.store.records_in(file)))
        };
        let all: Vec<T> = known.into_par_iter().zip(files).map(summary).collect();
        if is_stale {
            let entries: Vec<_> = files
                .iter()
                .zip(&all)
                .map(|(file, summary)| (&file.name, file.size, summary))
                .collect();
            self.store.cache(self.project, self.name, &(self.basis, entries));
        }
        all
    }

    /// For each file, its cached summary if the file has not grown since.
    fn still_true<T: DeserializeOwned>(&self, files: &[JournalFile]) -> Vec<Option<T>> {
        let mut by_file = HashMap::new();
        let cached: Option<(String, Vec<Cached<T>>)> = self.store.cached(self.project, self.name);
        if let Some((basis, entries)) = cached
            && basis == self.basis
        {
            by_file
                .extend(entries.into_iter().map(|(name, size, summary)| ((name, size), summary)));
        }
        files.iter().map(|file| by_file.remove(&(file.name.clone(), file.size))).collect()
    }
}
