//! The journal: one JSON Lines file for each agent session, only ever appended to.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::PathBuf;

use checkrail_core::lessons::sessions::Draw;
use checkrail_core::tasks::balance::Turn;
use checkrail_core::{Action, Finding};
use checkrail_effects::Input;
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
    /// The `checkrail run` that the session is part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The kind of work that the session was started for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
    pub project: String,
    pub event: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// `shell`, `code`, `read`, `write`, `delete`, `patch` or `other`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The call changes the project's files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub edits: bool,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lesson: Option<Draw>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grade: Option<f64>,
    /// How the work of a claim was chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<Turn>,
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
            run: crate::environment::run_id(),
            category: crate::environment::category(),
            ..Self::default()
        }
    }

    /// Whether it comes from an agent's hook, and not from a person or a command of ours.
    pub fn is_agents(&self) -> bool {
        !matches!(self.event.as_str(), "approval" | "grade" | "claim" | "validate")
    }

    /// A client that cannot ask has the call refused until the person approves it.
    pub fn is_held(&self) -> bool {
        self.findings.iter().any(|finding| finding.rule == "call.held")
    }

    /// A session that was opened and closed again has none of this.
    pub fn is_work(&self) -> bool {
        self.is_agents() && !matches!(self.event.as_str(), "start" | "end")
    }

    /// The call again, as far as the journal has it: without what a file tool wrote.
    pub fn input(&self) -> Option<Input> {
        let text = self.subject.clone();
        Some(match self.kind.as_deref()? {
            "shell" => Input::Shell { command: text },
            "read" => Input::Read { path: text },
            "write" => Input::Edit { path: text, replacements: Vec::new() },
            "delete" => Input::Delete { path: text },
            "patch" => Input::Patch { text },
            _ => Input::Other { name: self.tool.clone()?, text, sends: false },
        })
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

    /// The records added since the last call with the same `read`, in files changed since `start`.
    pub fn new_records(&self, start: Timestamp, read: &mut HashMap<PathBuf, u64>) -> Vec<Record> {
        let recent = Timestamp::now().duration_since(start).unsigned_abs()
            + std::time::Duration::from_secs(1);
        let mut records = Vec::new();
        for file in entries(&self.root.join("journal"))
            .into_iter()
            .filter(|it| age(it).is_some_and(|age| age < recent))
        {
            let (mut bytes, opened) = (Vec::new(), File::open(&file));
            let offset = read.entry(file).or_default();
            opened
                .and_then(|mut it| {
                    it.seek(io::SeekFrom::Start(*offset)).and_then(|_| it.read_to_end(&mut bytes))
                })
                .ok();
            for line in
                bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"))
            {
                *offset += line.len() as u64;
                records.extend(
                    serde_json::from_slice::<Record>(line)
                        .ok()
                        .filter(|record| record.time >= start),
                );
            }
        }
        records
    }

    /// Each session's records, starting with the session that was active last.
    pub fn sessions(&self) -> impl Iterator<Item = Vec<Record>> {
        self.journals().into_iter().map(|journal| read_lines(&journal.path))
    }

    /// The same for the last `count` sessions, but oldest first.
    pub fn latest_sessions(&self, count: usize) -> impl Iterator<Item = Vec<Record>> {
        let mut journals = self.journals();
        journals.truncate(count);
        journals.into_iter().rev().map(|journal| read_lines(&journal.path))
    }

    /// Starting with the session that was active last.
    pub fn journals(&self) -> Vec<Journal> {
        let mut files = entries(&self.root.join("journal"));
        files.sort_by_cached_key(|file| age(file));
        files.into_iter().filter(|path| path.is_file()).map(|path| Journal { path }).collect()
    }
}

/// One session's file, which is read a record at a time because it can be of any size.
pub struct Journal {
    path: PathBuf,
}

impl Journal {
    pub fn open(&self) -> io::Result<Reader> {
        match File::open(&self.path) {
            Ok(file) => Ok(Reader { file: BufReader::new(file), offset: 0, line: Vec::new() }),
            Err(error) => {
                let message = format!("cannot read {}: {error}", self.path.display());
                Err(io::Error::new(error.kind(), message))
            }
        }
    }
}

pub struct Reader {
    file: BufReader<File>,
    offset: u64,
    line: Vec<u8>,
}

impl Reader {
    /// The next record, and the offset at which it starts. A torn line is skipped.
    pub fn read(&mut self) -> io::Result<Option<(Record, u64)>> {
        loop {
            let start = self.offset;
            self.line.clear();
            self.offset += self.file.read_until(b'\n', &mut self.line)? as u64;
            if self.line.is_empty() {
                return Ok(None);
            }
            if let Ok(record) = serde_json::from_slice(&self.line) {
                return Ok(Some((record, start)));
            }
        }
    }

    /// The record at an offset that `read` has given.
    pub fn read_at(&mut self, offset: u64) -> io::Result<Record> {
        self.file.seek_relative(offset.cast_signed() - self.offset.cast_signed())?;
        self.offset = offset;
        match self.read()? {
            Some((record, _)) => Ok(record),
            None => Err(io::Error::other("the journal was cut short while it was being read")),
        }
    }
}
