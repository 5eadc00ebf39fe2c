//! Snapshots that wait for the successor of the session that they belong to.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::{fs, io};

use checkrail_effects::text::to_path;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Store, entries, file_name, read_json, write_json};

/// A session that starts later than this is a new piece of work, not a successor.
const WAITS_FOR: SignedDuration = SignedDuration::from_hours(2);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Handoff {
    pub v: u32,
    pub time: Timestamp,
    pub project: String,
    pub client: String,
    pub session: String,
    /// The `checkrail run` that the session is part of.
    pub run: Option<String>,
    pub has_ended: bool,
    /// When some other session of the project last ended.
    pub other_ended: Option<Timestamp>,
    pub reason: String,
    pub objective: String,
    pub lessons: Vec<String>,
    pub snapshot: String,
}

impl Store {
    fn handoff_file(&self, handoff: &Handoff) -> PathBuf {
        self.file_for("handoffs", &to_path(&handoff.project)).join(file_name(&handoff.session))
    }

    pub fn hand_off(&self, handoff: &Handoff) -> io::Result<()> {
        write_json(&self.handoff_file(handoff), handoff)
    }

    /// Newest first.
    pub fn handoffs(&self, project: &str) -> Vec<Handoff> {
        let files = entries(&self.file_for("handoffs", &to_path(project)));
        let mut all = Vec::new();
        for file in files {
            let Some(handoff) = read_json::<Handoff>(&file) else { continue };
            let has_expired = Timestamp::now().duration_since(handoff.time) >= WAITS_FOR;
            if has_expired && fs::remove_file(self.handoff_file(&handoff)).is_ok() {
                continue;
            }
            all.push(handoff);
        }
        all.sort_by_key(|handoff| Reverse(handoff.time));
        all
    }

    /// Of several sessions that start at once, only one gets true.
    pub fn claim(&self, handoff: &Handoff) -> bool {
        fs::remove_file(self.handoff_file(handoff)).is_ok()
    }
}
