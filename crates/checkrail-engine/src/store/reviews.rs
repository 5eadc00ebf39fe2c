//! What reviewers keep between processes: verdicts, pauses that servers ask for, and the mode.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use checkrail_core::reviewers::Review;

use super::{Store, age, digest, entries, read_json, write_json};

const KEPT_FOR: Duration = Duration::from_hours(24);

impl Store {
    pub fn cached_review(&self, key: &str) -> Option<Review> {
        let file = self.root.join("reviews").join(key);
        if age(&file)? < KEPT_FOR { read_json(&file) } else { None }
    }

    /// `key` is a digest. A review that cannot be kept is only asked for again.
    pub fn cache_review(&self, key: &str, review: &Review) {
        let folder = self.root.join("reviews");
        write_json(&folder.join(key), review).ok();
        // One write in 256 clears out the old ones.
        if key.starts_with("00") {
            for file in entries(&folder) {
                if age(&file).is_some_and(|age| age > KEPT_FOR) {
                    fs::remove_file(file).ok();
                }
            }
        }
    }

    pub fn pause(&self, server: &str, length: Duration) {
        write_json(&self.pause_file(server), &(SystemTime::now() + length)).ok();
    }

    pub fn pause_left(&self, server: &str) -> Duration {
        let until: Option<SystemTime> = read_json(&self.pause_file(server));
        until.and_then(|until| until.duration_since(SystemTime::now()).ok()).unwrap_or_default()
    }

    fn pause_file(&self, server: &str) -> PathBuf {
        self.root.join("reviews").join(format!("pause-{}", digest(server)))
    }

    pub fn chosen_mode(&self, project: &Path) -> Option<String> {
        read_json(&self.file_for("modes", project))
    }

    pub fn choose_mode(&self, project: &Path, mode: &str) -> io::Result<()> {
        write_json(&self.file_for("modes", project), &mode)
    }
}
