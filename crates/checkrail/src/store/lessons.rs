//! What is kept about a project's lessons. All of it but the times of restoring can be rebuilt.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Record, Store, read_json, read_lines, write_json};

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
        self.file_for("lessons", project).join(format!("{name}-{}.json", env!("CARGO_PKG_VERSION")))
    }

    pub fn lesson_cache<T: DeserializeOwned>(&self, project: &Path, name: &str) -> Option<T> {
        read_json(&self.cache_file(project, name))
    }

    /// Without a cache things are only slower, and the journal reports a bad store.
    pub fn keep_lesson_cache(&self, project: &Path, name: &str, value: &impl Serialize) {
        write_json(&self.cache_file(project, name), value).ok();
    }

    /// When each lesson was last restored, in seconds since 1970.
    pub fn restored_lessons(&self, project: &Path) -> HashMap<String, i64> {
        read_json(&self.file_for("lessons", project).join("restored.json")).unwrap_or_default()
    }

    pub fn note_restored(&self, project: &Path, lesson: &str) -> io::Result<()> {
        let mut restored = self.restored_lessons(project);
        restored.insert(lesson.to_owned(), jiff::Timestamp::now().as_second());
        write_json(&self.file_for("lessons", project).join("restored.json"), &restored)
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
        fs::read_dir(self.root.join("journal"))
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(describe)
            .collect()
    }

    pub fn records_in(&self, name: &str) -> Vec<Record> {
        read_lines(&self.root.join("journal").join(name))
    }
}
