//! What one agent session needs to remember between hook calls.

use std::cell::Cell;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use checkrail_core::Finding;
use checkrail_core::loops::Progress;
use checkrail_core::ownership::{Entry, Footprint, History, Window};
use checkrail_effects::text::{from_os, to_path};
use serde::{Deserialize, Serialize};

use super::{
    Store, append_line, digest, file_name, load_json, load_lines, open_private, read_lines,
    try_entries, with_folders,
};
use crate::workspace::{changed_at, is_absence};

pub struct Session {
    pub id: String,
    folder: PathBuf,
    /// Why the counts could not be read or written, until that is reported.
    progress_failure: Cell<Option<io::Error>>,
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
    /// Its turn ended before it reported back.
    #[serde(skip)]
    pub is_late: bool,
}

/// The session's counts, locked until this is dropped, so that they are exact under parallel calls.
pub struct LockedProgress<'a> {
    value: Progress,
    stored: Vec<u8>,
    /// `None` if it could not be opened.
    file: Option<File>,
    failure: &'a Cell<Option<io::Error>>,
}

impl Deref for LockedProgress<'_> {
    type Target = Progress;

    fn deref(&self) -> &Progress {
        &self.value
    }
}

impl DerefMut for LockedProgress<'_> {
    fn deref_mut(&mut self) -> &mut Progress {
        &mut self.value
    }
}

impl LockedProgress<'_> {
    fn load(&mut self, path: &std::path::Path) -> io::Result<()> {
        let mut file = open_private(path, OpenOptions::new().read(true).write(true).create(true))?;
        if !super::lock(&file, false) {
            return Err(io::Error::other("another call keeps them locked"));
        }
        file.read_to_end(&mut self.stored)?;
        // From here on a damaged file is replaced.
        self.file = Some(file);
        // What a longer, earlier version left behind the value is ignored.
        if let Some(value) = serde_json::Deserializer::from_slice(&self.stored).into_iter().next() {
            self.value = value?;
        }
        Ok(())
    }

    fn write(&self) -> io::Result<()> {
        let bytes = serde_json::to_vec(&self.value)?;
        match &self.file {
            Some(file) if !self.stored.starts_with(&bytes) => file.write_all_at(&bytes, 0),
            _ => Ok(()),
        }
    }
}

impl Drop for LockedProgress<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.write() {
            self.failure.set(Some(error));
        }
    }
}

impl Store {
    pub fn session(&self, id: &str) -> Session {
        Session {
            id: id.to_owned(),
            folder: self.root.join("sessions").join(file_name(id)),
            progress_failure: Cell::new(None),
        }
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

    pub fn history(&self) -> io::Result<History> {
        let entries = load_lines(&self.folder.join("work.jsonl"))?;
        Ok(History::new(entries, super::windows::finder(self.folder.join("calls.jsonl"))))
    }

    pub fn learn(&self, entry: &Entry) -> io::Result<()> {
        append_line(&self.folder.join("work.jsonl"), entry)
    }

    pub fn acted(&self, window: &Window) -> io::Result<()> {
        append_line(&self.folder.join("calls.jsonl"), window)
    }

    pub fn progress(&self) -> LockedProgress<'_> {
        let mut progress = LockedProgress {
            value: Progress::default(),
            stored: Vec::new(),
            file: None,
            failure: &self.progress_failure,
        };
        if let Err(error) = progress.load(&self.folder.join("progress.json")) {
            self.progress_failure.set(Some(error));
        }
        progress
    }

    pub fn take_progress_failure(&self) -> Option<io::Error> {
        self.progress_failure.take()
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

    /// Where a pending call is kept once its turn is over.
    fn overdue_file(&self, call: &str) -> PathBuf {
        self.folder.join("overdue").join(file_name(call))
    }

    pub fn begin_call(&self, call: &str, pending: &Pending) -> io::Result<()> {
        let mut file = open_private(
            &self.pending_file(call),
            OpenOptions::new().write(true).create(true).truncate(true),
        )?;
        file.write_all(&serde_json::to_vec(pending)?)
    }

    pub fn end_call(&self, call: &str) -> io::Result<Option<Pending>> {
        for (file, is_late) in [(self.pending_file(call), false), (self.overdue_file(call), true)] {
            let Some(pending) = load_json::<Pending>(&file)? else { continue };
            match fs::remove_file(file) {
                Ok(()) => return Ok(Some(Pending { is_late, ..pending })),
                // Another hook has just moved or taken it.
                Err(error) if is_absence(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// The calls of this turn that have not reported back. They still may.
    pub fn end_turn(&self) -> io::Result<Vec<Pending>> {
        let mut overdue = Vec::new();
        for file in try_entries(&self.folder.join("pending"))? {
            let kept = self.folder.join("overdue").join(file.file_name().unwrap_or_default());
            match with_folders(&kept, || fs::rename(&file, &kept)) {
                Ok(()) => overdue.extend(load_json::<Pending>(&kept)?),
                Err(error) if is_absence(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(overdue)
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
