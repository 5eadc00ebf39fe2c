//! Whose work a file is: the user's, or the agent's own.
//!
//! Nothing watches the disk. The session's log says when each call ran and what was uncommitted
//! at the start and at each prompt; a file's timestamps then say who last touched it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use std::rc::Rc;

use checkrail_effects::path;
use serde::{Deserialize, Serialize};

/// In order of how much a loss would matter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Agent,
    /// The agent's, but the person has prompted again since.
    HandedOver,
    User,
}

/// One line of a session's work log. Times are nanoseconds since 1970.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// The session started, and everything uncommitted under `project` has been claimed.
    Began { at: u64, project: String },
    /// These files, or folders, hold the user's work.
    Claimed(Vec<String>),
    /// The user's work was moved to these paths, which may be in a temp or build folder.
    Moved(Vec<String>),
    /// The user's file was copied.
    Copied { from: String, to: String },
    /// These files have been committed, so they are nobody's uncommitted work any more.
    Released(Vec<String>),
    /// The person prompted while the agent had uncommitted work in `paths`.
    Prompted { at: u64, paths: Vec<String> },
    /// A call moved files to these paths. They keep their old timestamps.
    Adopted { at: u64, paths: Vec<String> },
    /// A call created these paths inside a claimed folder.
    Created(Vec<String>),
    /// Stashes pushed by a call, less those popped or dropped.
    Stashed(i32),
}

/// When a call ran.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub until: u64,
    pub from: u64,
    pub footprint: Footprint,
}

/// Finds the calls that ended soonest after a time. There are too many to load them all.
pub type Windows = Box<dyn Fn(u64) -> Rc<[Window]>>;

/// What a call may change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Footprint {
    /// It runs a program that could write anywhere in the project.
    pub anywhere: bool,
    pub paths: Vec<String>,
    /// Those of the paths that are new, in a folder that is claimed as a whole.
    pub created: Vec<String>,
    /// Where it moves files to. They keep their old timestamps, but those not claimed are safe.
    pub adopted: Vec<String>,
    /// Stashes pushed, less stashes popped or dropped.
    pub stashes: i32,
    pub commits: bool,
    /// It brings back a stash that the agent did not make, so what it changes is not the agent's.
    pub foreign: bool,
}

impl Footprint {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Default)]
pub struct History {
    began: Option<(u64, String)>,
    prompted: u64,
    claimed: BTreeSet<String>,
    /// Claims that a commit has released. That commit still holds the user's work.
    released: HashSet<String>,
    moved: BTreeSet<String>,
    originals: BTreeMap<String, String>,
    handed_over: HashSet<String>,
    windows: Option<Windows>,
    adopted: Vec<(String, u64)>,
    created: HashSet<String>,
    stashes: i32,
}

impl History {
    pub fn new(entries: Vec<Entry>, windows: Windows) -> Self {
        let mut history = Self { windows: Some(windows), ..Self::default() };
        for entry in entries {
            history.record(entry);
        }
        history
    }

    fn windows_after(&self, at: u64) -> Rc<[Window]> {
        self.windows.as_ref().map(|find| find(at)).unwrap_or_default()
    }

    fn record(&mut self, entry: Entry) {
        match entry {
            Entry::Began { at, project } => {
                if self.began.is_none() {
                    self.began = Some((at, project));
                }
            }
            Entry::Claimed(paths) => self.claimed.extend(paths),
            Entry::Moved(paths) => {
                self.claimed.extend(paths.iter().cloned());
                self.moved.extend(paths);
            }
            Entry::Copied { from, to } => {
                self.originals.insert(to, from);
            }
            Entry::Released(paths) => {
                for file in &paths {
                    if self.claimed.remove(file) {
                        self.released.insert(file.clone());
                    }
                    self.moved.remove(file);
                    self.handed_over.remove(file);
                }
            }
            Entry::Prompted { at, paths } => {
                self.prompted = self.prompted.max(at);
                self.handed_over.extend(paths);
            }
            Entry::Adopted { at, paths } => {
                self.adopted.extend(paths.into_iter().map(|folder| (folder, at)));
            }
            Entry::Created(paths) => self.created.extend(paths),
            Entry::Stashed(count) => self.stashes = (self.stashes + count).max(0),
        }
    }

    pub fn has_begun(&self) -> bool {
        self.began.is_some()
    }

    /// The user's file that `file` is a copy of.
    pub fn original_of(&self, file: &str) -> Option<&str> {
        self.originals.get(file).map(String::as_str)
    }

    pub fn is_handed_over(&self, file: &str) -> bool {
        self.handed_over.contains(file)
    }

    pub fn is_from_before(&self, times: Times) -> bool {
        self.began.as_ref().is_some_and(|(at, _)| times.changed < *at)
    }

    /// Whether the newest stash is one that the agent pushed.
    pub fn holds_stash(&self) -> bool {
        self.stashes > 0
    }

    /// The paths recorded as the user's or as handed over.
    pub fn marked(&self) -> impl Iterator<Item = &String> {
        self.claimed.iter().chain(&self.handed_over)
    }

    pub fn is_claimed(&self, file: &str) -> bool {
        // What the agent creates inside a claimed folder is still its own.
        let nearest = path::ancestors(file)
            .find(|above| self.claimed.contains(*above) || self.created.contains(*above));
        nearest.is_some_and(|above| self.claimed.contains(above))
    }

    /// The user's work that was moved into `folder`, or moved to a folder above it.
    pub fn moved_into(&self, folder: &str) -> Vec<String> {
        if path::ancestors(folder).any(|above| self.moved.contains(above)) {
            return vec![folder.to_owned()];
        }
        let inside = self.moved.range(path::join(folder, "")..);
        inside.take_while(|file| path::contains(folder, file)).cloned().collect()
    }

    /// Whether `file` was committed and unchanged when the session began, and still is.
    pub fn is_untouched(&self, file: &str, times: Times) -> bool {
        let Some((began_at, project)) = &self.began else { return false };
        times.changed < *began_at
            && path::contains(project, file)
            && !self.is_claimed(file)
            && self.adoption(file).is_none()
    }

    /// When a call last moved `file`, or a folder above it, to where it is.
    fn adoption(&self, file: &str) -> Option<u64> {
        let adopted = self.adopted.iter().rev().find(|(folder, _)| path::contains(folder, file));
        adopted.map(|(_, at)| *at)
    }

    /// Whether a call that could have changed `file` was running at that time.
    fn was_acting(&self, file: &str, at: u64, in_project: bool) -> bool {
        self.windows_after(at).iter().any(|Window { from, until, footprint }| {
            let reaches_file = (footprint.anywhere && in_project)
                || footprint.paths.iter().any(|written| path::contains(written, file));
            (*from..*until).contains(&at) && !footprint.foreign && reaches_file
        })
    }

    /// Whose uncommitted content `file` holds. `tracked` says that git has an older version.
    pub fn owner(
        &self,
        file: &str,
        times: Option<Times>,
        tracked: bool,
        in_project: bool,
    ) -> Owner {
        let Some(times) = times else { return Owner::User };
        if !self.has_begun() || self.is_claimed(file) {
            return Owner::User;
        }
        let adoption = self.adoption(file);
        let changed_by_agent = self.was_acting(file, times.changed, in_project)
            || adoption.is_some_and(|at| times.changed <= at);
        let made_by_agent = adoption.is_some() || self.was_acting(file, times.born, in_project);
        let last_touched = adoption.unwrap_or(0).max(times.changed);
        if !changed_by_agent || (!tracked && !made_by_agent) {
            Owner::User
        } else if self.handed_over.contains(file) || last_touched < self.prompted {
            Owner::HandedOver
        } else {
            Owner::Agent
        }
    }

    /// Whose work a commit or stash holds, from its time in seconds and the files it changes.
    pub fn owner_of_commit(&self, seconds: u64, files: &[String]) -> Owner {
        const NANOSECONDS_A_SECOND: u64 = 1_000_000_000;
        let holds_users_work =
            files.iter().any(|file| self.is_claimed(file) || self.released.contains(file));
        if !self.has_begun() || holds_users_work {
            return Owner::User;
        }
        let windows = self.windows_after(seconds.saturating_mul(NANOSECONDS_A_SECOND));
        let committing_call = windows.iter().rfind(|Window { from, until, footprint }| {
            let running = from / NANOSECONDS_A_SECOND..=until / NANOSECONDS_A_SECOND;
            (footprint.commits || footprint.anywhere) && running.contains(&seconds)
        });
        let Some(call) = committing_call else { return Owner::User };
        if call.until < self.prompted || files.iter().any(|file| self.handed_over.contains(file)) {
            Owner::HandedOver
        } else {
            Owner::Agent
        }
    }
}

/// A file's timestamps, in nanoseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Times {
    /// When it was created or, where the file system does not say, last written.
    pub born: u64,
    /// When its content, name or mode last changed. Programs cannot set this back.
    pub changed: u64,
}
