//! What one agent session needs to remember between hook calls.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use checkrail_core::Finding;
use checkrail_core::history::{Entry, Footprint, History, Window};
use checkrail_core::progress::Progress;
use checkrail_effects::text::{from_os, to_path};
use serde::{Deserialize, Serialize};

use super::{
    Store, append_line, digest, entries, file_name, open_private, read_json, read_lines,
    with_folders,
};
use crate::workspace::changed_at;

pub struct Session {
    pub id: String,
    folder: PathBuf,
}

/// A call that has been let through or asked about, and whose result has not come yet.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Pending {
    pub from: u64,
    pub footprint: Footprint,
    /// The user was asked, so some of the time until the result was theirs.
    pub asked: bool,
    /// The name of the save made before it.
    pub save: Option<String>,
}

pub struct LockedProgress {
    value: Progress,
    stored: Vec<u8>,
    /// `None` if the store cannot be written, which the journal reports.
    file: Option<File>,
}

impl Deref for LockedProgress {
    type Target = Progress;

    fn deref(&self) -> &Progress {
        &self.value
    }
}

impl DerefMut for LockedProgress {
    fn deref_mut(&mut self) -> &mut Progress {
        &mut self.value
    }
}

impl Drop for LockedProgress {
    fn drop(&mut self) {
        let bytes = serde_json::to_vec(&self.value).unwrap_or_default();
        if let Some(file) = self.file.as_ref().filter(|_| !self.stored.starts_with(&bytes)) {
            file.write_all_at(&bytes, 0).ok();
        }
    }
}

impl Store {
    pub fn session(&self, id: &str) -> Session {
        Session { id: id.to_owned(), folder: self.root.join("sessions").join(file_name(id)) }
    }
}

impl Session {
    /// The project that the session started in.
    pub fn project(&self) -> Option<String> {
        fs::read_link(self.folder.join("project")).ok().map(from_os)
    }

    pub fn set_project(&self, project: &str) -> io::Result<()> {
        let link = self.folder.join("project");
        match with_folders(&link, || std::os::unix::fs::symlink(to_path(project), &link)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            result => result,
        }
    }

    pub fn has_history(&self) -> bool {
        self.folder.join("work.jsonl").exists()
    }

    pub fn history(&self) -> History {
        History::new(
            read_lines(&self.folder.join("work.jsonl")),
            super::windows::finder(self.folder.join("calls.jsonl")),
        )
    }

    pub fn learn(&self, entry: &Entry) -> io::Result<()> {
        append_line(&self.folder.join("work.jsonl"), entry)
    }

    pub fn acted(&self, window: &Window) -> io::Result<()> {
        append_line(&self.folder.join("calls.jsonl"), window)
    }

    /// Locked until it is dropped, so that counts are exact under parallel calls.
    pub fn progress(&self) -> LockedProgress {
        let mut options = OpenOptions::new();
        let file = open_private(
            &self.folder.join("progress.json"),
            options.read(true).write(true).create(true),
        )
        .ok();
        let mut stored = Vec::new();
        if let Some(mut file) = file.as_ref() {
            super::lock(file, false);
            file.read_to_end(&mut stored).ok();
        }
        // What a longer, earlier version left behind the value is ignored.
        let value = serde_json::Deserializer::from_slice(&stored)
            .into_iter()
            .next()
            .and_then(Result::ok)
            .unwrap_or_default();
        LockedProgress { value, stored, file }
    }

    pub fn keep_snapshot(&self, text: &str) -> io::Result<()> {
        super::replace(&self.folder.join("snapshot"), text.as_bytes())
    }

    pub fn has_snapshot(&self) -> bool {
        self.folder.join("snapshot").exists()
    }

    pub fn take_snapshot(&self) -> Option<String> {
        let file = self.folder.join("snapshot");
        fs::read_to_string(&file).ok().filter(|_| fs::remove_file(&file).is_ok())
    }

    /// The time by the clock that stamps files: later than every change so far, and no later than
    /// any to come. Kernels before Linux 6.13 advance that clock only every few milliseconds; there
    /// it is exact only if `waits`.
    pub fn now(&self, waits: bool) -> io::Result<u64> {
        let clock =
            open_private(&self.folder.join("clock"), OpenOptions::new().append(true).create(true))?;
        let touch = |clock: &File| {
            clock
                .set_modified(SystemTime::UNIX_EPOCH)
                .and_then(|()| clock.metadata())
                .map(|it| changed_at(&it))
        };
        let first = touch(&clock)?;
        for _ in 0..40 {
            let next = touch(&clock)?;
            if next > first || !waits {
                return Ok(next);
            }
            std::thread::sleep(Duration::from_micros(500));
        }
        Ok(first + 1)
    }

    fn pending_file(&self, call: &str) -> PathBuf {
        self.folder.join("pending").join(file_name(call))
    }

    pub fn begin_call(&self, call: &str, pending: &Pending) -> io::Result<()> {
        let mut file = open_private(
            &self.pending_file(call),
            OpenOptions::new().write(true).create(true).truncate(true),
        )?;
        file.write_all(&serde_json::to_vec(pending)?)
    }

    pub fn end_call(&self, call: &str) -> Option<Pending> {
        let file = self.pending_file(call);
        let pending = read_json(&file)?;
        fs::remove_file(file).ok()?;
        Some(pending)
    }

    /// Forgets the calls that never reported back, and returns them.
    pub fn abandon_calls(&self) -> Vec<Pending> {
        let names = entries(&self.folder.join("pending"));
        names.iter().filter_map(|file| self.end_call(file.file_name()?.to_str()?)).collect()
    }

    /// True the first time it is asked about `what` in this session.
    pub fn is_first(&self, what: &str) -> bool {
        let create = |marker: PathBuf| {
            open_private(&marker, OpenOptions::new().write(true).create_new(true))
        };
        let created = create(self.marker(what)).or_else(|error| {
            // When the store cannot be written, that very warning must not come on every call.
            let user = fs::metadata(crate::environment::home()).map_or(0, |home| home.uid());
            let name = format!(
                "checkrail-{user}-{}",
                digest(format!("{}\n{}\n{what}", self.folder.display(), self.id))
            );
            if error.kind() == ErrorKind::AlreadyExists {
                Err(error)
            } else {
                create(std::env::temp_dir().join(name))
            }
        });
        !created.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
    }

    pub fn has_seen(&self, what: &str) -> bool {
        self.marker(what).exists()
    }

    pub fn forget(&self, what: &str) {
        fs::remove_file(self.marker(what)).ok();
    }

    fn marker(&self, what: &str) -> PathBuf {
        self.folder.join("seen").join(digest(what))
    }

    /// Keeps text for the agent until an event that can carry it.
    pub fn defer(&self, text: &str) -> io::Result<()> {
        append_line(&self.folder.join("deferred.jsonl"), &text)
    }

    pub fn take_deferred(&self) -> Vec<String> {
        self.take_lines("deferred")
    }

    /// Keeps a finding for the user until the result of the call that is under way.
    pub fn leave_notice(&self, finding: &Finding) -> io::Result<()> {
        append_line(&self.folder.join("notices.jsonl"), finding)
    }

    pub fn take_notices(&self) -> Vec<Finding> {
        self.take_lines("notices")
    }

    fn take_lines<T: serde::de::DeserializeOwned>(&self, name: &str) -> Vec<T> {
        // Of several hooks at once, the one whose rename succeeds gets them.
        let taken = self.folder.join(format!("{name}-{}", std::process::id()));
        if fs::rename(self.folder.join(format!("{name}.jsonl")), &taken).is_err() {
            return Vec::new();
        }
        let lines = read_lines(&taken);
        fs::remove_file(taken).ok();
        lines
    }
}
