//! What a call would take that git cannot give back, and so has to be copied first.

use std::collections::BTreeMap;

use checkrail_effects::repo::{Staged, Standing, Unsaved};
use checkrail_effects::{GitAction, Op};
use serde::{Deserialize, Serialize};

use super::Judge;

#[derive(Debug, Clone, Default)]
pub struct Stakes {
    /// Files that would be deleted, emptied or replaced.
    pub destroyed: Vec<AtStake>,
    /// Files that an ordinary edit would change.
    pub edited: Vec<String>,
    /// What may go along with those and is copied while that is cheap, so that an undo is whole.
    pub companions: Vec<String>,
    /// Git commands that would bring dropped stashes and branches back.
    pub recoveries: Vec<String>,
    /// There is more than could be listed.
    pub incomplete: bool,
    /// The target is unknown, so these are only the files it is most likely to be.
    pub uncertain: bool,
}

impl Stakes {
    /// What is expected to become of each file that the call is sure to destroy.
    pub fn fates(&self) -> BTreeMap<String, Fate> {
        let destroyed = if self.uncertain { &[] } else { &self.destroyed[..] };
        destroyed.iter().map(|file| (file.path.clone(), file.fate)).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.destroyed.is_empty()
            && self.edited.is_empty()
            && self.companions.is_empty()
            && self.recoveries.is_empty()
    }
}

#[derive(Debug, Clone)]
pub struct AtStake {
    pub path: String,
    pub staged: Option<Staged>,
    pub fate: Fate,
    /// Git's index may vouch for the file by its timestamps.
    pub may_match_index: bool,
}

/// What a call is expected to do to a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Removed,
    /// Git puts its own version back.
    Reverted,
    #[default]
    Overwritten,
    Edited,
}

impl Judge<'_> {
    /// Has `files` copied, as the current effect destroys them.
    pub(super) fn put_at_stake(&mut self, files: Vec<Unsaved>) {
        let fate = match &self.effects[self.current].op {
            Op::Delete { .. } | Op::Move { .. } => Fate::Removed,
            Op::Git(git) => match git.action {
                GitAction::Clean { .. } | GitAction::Narrow { .. } => Fate::Removed,
                _ => Fate::Reverted,
            },
            _ => Fate::Overwritten,
        };
        let stakes = &mut self.judgement.stakes;
        stakes.incomplete |= self.survey.truncated && !files.is_empty();
        for Unsaved { path, staged, standing, fully_staged, .. } in files {
            let may_match_index =
                fully_staged || matches!(standing, Standing::Repository | Standing::Unknown);
            stakes.destroyed.push(AtStake { path, staged, fate, may_match_index });
        }
    }
}
