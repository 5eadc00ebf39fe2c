//! What checkpoints cannot tell of a session: its turns, and what it did outside the project.

use serde::{Deserialize, Serialize};

/// One line of a session's log. Times are in nanoseconds since 1970.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Began {
        at: u64,
    },
    Prompted,
    /// The user's work was moved to these paths, which may be in a temp or build folder.
    Moved(Vec<String>),
    Made(Made),
}

/// A file or folder that a call made where no checkpoint looks.
#[derive(Debug, Serialize, Deserialize)]
pub struct Made {
    pub path: String,
    pub turn: u32,
    /// When the call ended. What has changed since is somebody else's doing.
    pub until: u64,
}

#[derive(Debug, Default)]
pub struct WorkLog {
    pub began: Option<u64>,
    /// How many prompts there have been.
    pub turn: u32,
    pub moved: Vec<String>,
    pub made: Vec<Made>,
}

impl WorkLog {
    pub(super) fn of(lines: Vec<Work>) -> Self {
        let mut log = Self::default();
        for line in lines {
            match line {
                Work::Began { at } => log.began = log.began.or(Some(at)),
                Work::Prompted => log.turn += 1,
                Work::Moved(paths) => log.moved.extend(paths),
                Work::Made(made) => log.made.push(made),
            }
        }
        log
    }
}
