//! When each of a project's lessons was last restored, in seconds since 1970.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use super::{Store, read_json, write_json};

impl Store {
    pub fn restored_lessons(&self, project: &Path) -> HashMap<String, i64> {
        read_json(&self.file_for("lessons", project).join("restored.json")).unwrap_or_default()
    }

    pub fn note_restored(&self, project: &Path, lesson: &str) -> io::Result<()> {
        let mut restored = self.restored_lessons(project);
        restored.insert(lesson.to_owned(), jiff::Timestamp::now().as_second());
        write_json(&self.file_for("lessons", project).join("restored.json"), &restored)
    }
}
