//! Calls that wait for `checkrail approve`, because their client cannot ask.

use std::path::PathBuf;
use std::{fs, io};

use checkrail_core::Finding;
use checkrail_core::judge::Exception;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Store, entries, read_json, write_json};

const WAITS_FOR: SignedDuration = SignedDuration::from_hours(24);
const APPROVED_FOR: SignedDuration = SignedDuration::from_mins(15);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Held {
    pub v: u32,
    /// A digest of the call, its folder and its findings. An approval covers nothing else.
    pub key: String,
    /// When it was held or, once approved, when that was.
    pub time: Timestamp,
    pub client: String,
    pub session: String,
    pub project: String,
    pub subject: String,
    pub findings: Vec<Finding>,
    pub exceptions: Option<Vec<Exception>>,
    /// For a plan: a digest of each command that it lists and that has not run yet.
    #[serde(default)]
    pub commands: Vec<String>,
}

impl Held {
    pub const APPROVED_MINUTES: i64 = APPROVED_FOR.as_mins();

    /// What the person types.
    pub fn code(&self) -> &str {
        self.key.get(..8).unwrap_or(&self.key)
    }

    fn is_younger_than(&self, limit: SignedDuration) -> bool {
        Timestamp::now().duration_since(self.time) < limit
    }
}

impl Store {
    fn held_file(&self, state: &str, key: &str) -> PathBuf {
        self.root.join("approvals").join(state).join(key)
    }

    pub fn hold(&self, held: &Held) -> io::Result<()> {
        write_json(&self.held_file("waiting", &held.key), held)
    }

    /// The calls that are waiting, oldest first.
    pub fn waiting(&self) -> Vec<Held> {
        let mut waiting = Vec::new();
        for file in entries(&self.root.join("approvals/waiting")) {
            match read_json::<Held>(&file) {
                Some(held) if held.is_younger_than(WAITS_FOR) => waiting.push(held),
                Some(_) => {
                    // It has expired, so it does no harm if it cannot be removed.
                    fs::remove_file(file).ok();
                }
                None => {}
            }
        }
        waiting.sort_by_key(|held| held.time);
        waiting
    }

    pub fn approve(&self, held: &Held) -> io::Result<()> {
        write_json(
            &self.held_file("approved", &held.key),
            &Held { time: Timestamp::now(), ..held.clone() },
        )?;
        self.dismiss(held)
    }

    pub fn dismiss(&self, held: &Held) -> io::Result<()> {
        fs::remove_file(self.held_file("waiting", &held.key))
    }

    /// Uses up one command of an approved plan.
    pub fn take_planned(&self, project: &str, command: &str) -> bool {
        let folder = self.root.join("approvals/approved");
        // Unlocked, two calls could both use the same command.
        let Ok(locked) = fs::File::open(&folder) else { return false };
        if !super::lock(&locked, false) {
            return false;
        }
        for file in entries(&folder) {
            let Some(mut plan) = read_json::<Held>(&file) else { continue };
            if plan.project != project || !plan.is_younger_than(APPROVED_FOR) {
                continue;
            }
            if let Some(position) = plan.commands.iter().position(|listed| listed == command) {
                plan.commands.remove(position);
                return write_json(&file, &plan).is_ok();
            }
        }
        false
    }

    /// Uses up the approval for `key`. Of several calls at once, only one can remove its file.
    pub fn take_approval(&self, key: &str) -> bool {
        let file = self.held_file("approved", key);
        let Some(held) = read_json::<Held>(&file) else { return false };
        fs::remove_file(file).is_ok() && held.is_younger_than(APPROVED_FOR)
    }
}
