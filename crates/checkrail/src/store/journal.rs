//! The journal: one JSON Lines file for each agent session, only ever appended to.

use std::io;
use std::path::PathBuf;

use checkrail_core::{Action, Finding};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Store, VERSION, age, append_line, entries, file_name, read_lines};

/// One event and what came of it. Its text has been redacted.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub v: u32,
    /// A version 7 UUID: unique across machines, and in order of time.
    pub id: String,
    pub time: Timestamp,
    pub client: String,
    pub session: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    pub project: String,
    pub event: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Links a call to its result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// The command, path, prompt or answer.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subject: String,
    /// The end of a failed call's output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    pub action: Action,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// The id of the copies made before the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved: Option<String>,
}

impl Record {
    pub fn new(client: &str, session: &str, event: &str) -> Self {
        Self {
            v: VERSION,
            id: uuid::Uuid::now_v7().to_string(),
            time: Timestamp::now(),
            client: client.to_owned(),
            session: session.to_owned(),
            event: event.to_owned(),
            ..Self::default()
        }
    }
}

impl Store {
    fn journal_of(&self, session: &str) -> PathBuf {
        self.root.join("journal").join(file_name(session) + ".jsonl")
    }

    pub fn record(&self, record: &Record) -> io::Result<()> {
        append_line(&self.journal_of(&record.session), record)
    }

    pub fn records_of(&self, session: &str) -> Vec<Record> {
        read_lines(&self.journal_of(session))
    }

    /// Each session's records, starting with the session that was active last.
    pub fn sessions(&self) -> impl Iterator<Item = Vec<Record>> {
        let mut files = entries(&self.root.join("journal"));
        files.sort_by_cached_key(|file| age(file));
        files.into_iter().map(|file| read_lines(&file))
    }
}
