//! Checkpoints: the project's state around every call, and the steps from one state to the next.
//!
//! This is the model and its judgements. Looking at the disk and storing copies is the engine's job.
//! Paths here are from the top of the project.

pub mod attribution;
mod footprint;
pub mod history;
pub mod loss;
pub mod sqlite;

pub use footprint::Footprint;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What was at a path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Version {
    File { bytes: Bytes, size: u64, mode: u32 },
    Link { target: String },
    Folder { mode: u32 },
}

/// Where a file's content can be had.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bytes {
    /// In the store, under this name.
    Copy(String),
    /// In git, under this id.
    Blob(String),
    /// It was too large to hold, or could not be read.
    Nowhere,
}

impl Version {
    /// The name of its copy in the store, if it has one.
    pub fn copy(&self) -> Option<&str> {
        match self {
            Self::File { bytes: Bytes::Copy(name), .. } => Some(name),
            _ => None,
        }
    }

    /// Zero for a link or a folder.
    pub fn size(&self) -> u64 {
        match self {
            Self::File { size, .. } => *size,
            _ => 0,
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn is_in_git(&self) -> bool {
        matches!(self, Self::File { bytes: Bytes::Blob(_), .. })
    }

    pub fn can_be_restored(&self) -> bool {
        !matches!(self, Self::File { bytes: Bytes::Nowhere, .. })
    }
}

/// Whose work a file holds, or a commit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    #[default]
    User,
    /// `turn` counts the prompts of the session so far.
    Agent { session: String, turn: u32 },
}

/// How much it would matter to lose a version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Worth {
    /// It is committed, or there was nothing.
    Nothing,
    /// The agent's own work.
    Agents,
    /// The user's work, as an agent or a program has since changed it.
    Users,
    /// The user's work, as they left it.
    UsersOwn,
    /// One of git's own files.
    Records,
}

impl Worth {
    pub fn is_users(self) -> bool {
        matches!(self, Self::Users | Self::UsersOwn)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// Of what was there before.
    pub worth: Worth,
    /// That was deleted, emptied, reverted or replaced, and is nowhere else now.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_loss: bool,
}

/// A branch, tag or stash that held commits which nothing holds any more.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LostRef {
    /// The work tree of its repository.
    pub tree: String,
    /// Such as `refs/heads/main`, or [`STASH`].
    pub name: String,
    pub commit: String,
    /// False for a rebase, an amend or a stash that was applied: the work lives on.
    pub is_loss: bool,
}

/// The rule of the finding that reports a loss.
pub const LOSS: &str = "checkpoint.loss";

/// Stands for a `HEAD` that is on no branch.
pub const DETACHED: &str = "refs/heads/detached-HEAD";
pub const STASH: &str = "refs/stash";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    /// Whatever happened outside the agents' calls.
    User,
    /// `label` is the call, redacted.
    Call { session: String, turn: u32, label: String },
    /// It takes back the steps with these ids, or only their changes under `paths`. An undo that
    /// was killed names none.
    Undo { of: Vec<String>, paths: Vec<String> },
}

/// What one actor changed between two checkpoints.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// What `undo` and `diff` take. A call that spans several checkpoints has a step in each.
    pub id: String,
    pub time: Timestamp,
    pub actor: Actor,
    pub changes: Vec<Change>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refs: Vec<LostRef>,
    /// The work trees whose repositories were deleted or damaged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub broken: Vec<String>,
}

impl Step {
    pub fn session(&self) -> Option<&str> {
        match &self.actor {
            Actor::Call { session, .. } => Some(session),
            _ => None,
        }
    }

    pub fn has_loss(&self) -> bool {
        !self.broken.is_empty()
            || self.changes.iter().any(|change| change.is_loss)
            || self.refs.iter().any(|lost| lost.is_loss)
    }
}

/// Like [`checkrail_effects::path::contains`], where the top of the project is the empty path.
pub fn is_within(folder: &str, path: &str) -> bool {
    folder.is_empty() || checkrail_effects::path::contains(folder, path)
}

/// Whether `path` is, or is in, a `.git`.
pub fn is_record(path: &str) -> bool {
    path.split('/').any(|name| name == ".git")
}

/// Whether `path` is one of the files in `.git` that people write: the config, a hook, the excludes.
pub fn is_users_record(path: &str) -> bool {
    let Some((_, inside)) = path.rsplit_once(".git/").filter(|_| is_record(path)) else {
        return false;
    };
    matches!(inside, "config" | "info/exclude" | "info/attributes")
        || inside.starts_with("hooks/") && !inside.ends_with(".sample")
}

/// Whether `path` is one of the others, which nobody wants to see listed.
pub fn is_bookkeeping(path: &str) -> bool {
    is_record(path) && !is_users_record(path)
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// `None` for the top of the project.
pub fn parent(path: &str) -> Option<&str> {
    if path.is_empty() {
        None
    } else {
        Some(path.rsplit_once('/').map_or("", |(folder, _)| folder))
    }
}

/// `path`, then each folder above it up to the top of the project.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| parent(path))
}

/// A `SQLite` database and its write-ahead log only make sense together. This names the other one.
pub fn database_partner(path: &str) -> String {
    path.strip_suffix("-wal").map_or_else(|| format!("{path}-wal"), str::to_owned)
}
