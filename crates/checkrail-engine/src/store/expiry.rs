//! Removes old copies and idle sessions. A project's limits apply to its own copies alone.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use checkrail_core::config::Undo;
use checkrail_effects::text::to_path;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Save, Store, age, load_json, read_lines, replace, try_entries, write_json};

const SWEEP_INTERVAL: Duration = Duration::from_hours(6);
const DAY: Duration = Duration::from_hours(24);
const IDLE_SESSION_DAYS: u32 = 30;

/// A project's limits, stored so that a sweep from another project can honour them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Limits {
    keep_days: u32,
    total_megabytes: u32,
}

impl Limits {
    /// For a project that has not stated its own: nothing expires by age.
    fn unknown() -> Self {
        Self { keep_days: u32::MAX, total_megabytes: Undo::default().total_megabytes }
    }

    fn bytes(self) -> u64 {
        u64::from(self.total_megabytes) << 20
    }

    fn lifetime(self) -> Duration {
        (DAY * self.keep_days).max(Duration::from_secs(1))
    }
}

/// The objects kept so far, newest first, within some room.
struct Shelf {
    objects: HashSet<String>,
    size: u64,
    room: u64,
    is_full: bool,
}

impl Shelf {
    fn new(room: u64) -> Self {
        Self { objects: HashSet::new(), size: 0, room, is_full: false }
    }

    /// The newest save always fits. Once one does not, no older one does.
    fn try_add(&mut self, save: &Save, store: &Store) -> bool {
        let new: HashSet<&String> =
            save.objects().filter(|object| !self.objects.contains(*object)).collect();
        let needed: u64 = new.iter().map(|object| store.object_size(object)).sum();
        if self.size + needed > self.room && !self.objects.is_empty() {
            self.is_full = true;
        }
        if !self.is_full {
            self.size += needed;
            self.objects.extend(new.into_iter().cloned());
        }
        !self.is_full
    }
}

impl Store {
    fn limits_file(&self, project: &str) -> PathBuf {
        self.file_for("saved/limits", &to_path(project))
    }

    /// Notes a project's limits, and sweeps if they may be passed or it has been a while.
    pub fn expire(&self, project: &str, undo: Undo) -> io::Result<()> {
        let limits = Limits { keep_days: undo.keep_days, total_megabytes: undo.total_megabytes };
        let limits_file = self.limits_file(project);
        if !matches!(load_json::<Limits>(&limits_file), Ok(Some(stored)) if stored == limits) {
            write_json(&limits_file, &limits)?;
        }
        let stamp = self.root.join("saved/swept");
        let is_recent = age(&stamp).is_some_and(|age| age < SWEEP_INTERVAL.min(limits.lifetime()));
        if is_recent && read_lines::<u64>(&self.usage_file()).iter().sum::<u64>() <= limits.bytes()
        {
            return Ok(());
        }
        // If copies are being made or restored just now, a later call sweeps.
        let lock = self.saves_lock()?;
        if lock.try_lock().is_ok() {
            self.sweep_copies()?;
            self.sweep_sessions()?;
            replace(&stamp, b"")?;
        }
        Ok(())
    }

    /// A list that cannot be read ends the sweep, since nothing tells which objects it needs.
    fn sweep_copies(&self) -> io::Result<()> {
        let mut saves = Vec::new();
        let mut projects: HashMap<String, (Limits, Shelf)> = HashMap::new();
        for list in self.lists()? {
            let Some(save) = load_json::<Save>(&list)? else { continue };
            if !projects.contains_key(&save.project) {
                let stored = load_json(&self.limits_file(&save.project))?;
                let limits = stored.unwrap_or_else(Limits::unknown);
                projects.insert(save.project.clone(), (limits, Shelf::new(limits.bytes())));
            }
            saves.push((list, save));
        }
        // Together they stay within the most generous limit.
        let room = projects.values().map(|(limits, _)| limits.bytes()).max();
        let mut all = Shelf::new(room.unwrap_or(0));
        for (list, save) in saves {
            let Some((limits, own)) = projects.get_mut(&save.project) else { continue };
            let is_old =
                Timestamp::now().duration_since(save.time).unsigned_abs() > limits.lifetime();
            if is_old || !own.try_add(&save, self) || !all.try_add(&save, self) {
                fs::remove_file(list)?;
            }
        }
        for object in try_entries(&self.objects())? {
            let name = object.file_name().and_then(|name| name.to_str());
            if !name.is_some_and(|name| all.objects.contains(name)) {
                fs::remove_file(object)?;
            }
        }
        replace(&self.usage_file(), format!("{}\n", all.size).as_bytes())
    }

    fn sweep_sessions(&self) -> io::Result<()> {
        let is_idle = |path: &Path| age(path).is_none_or(|age| age > DAY * IDLE_SESSION_DAYS);
        for session in try_entries(&self.root.join("sessions"))? {
            if is_idle(&session) && is_idle(&session.join("progress.json")) {
                fs::remove_dir_all(session)?;
            }
        }
        Ok(())
    }
}
