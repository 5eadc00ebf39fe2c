//! Which session's call is committing, so that `validate`, which git starts, can find it.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Store, age, read_json, write_json};

/// A call that was turned down never reports back.
const LONGEST_CALL: Duration = Duration::from_mins(10);

#[derive(Serialize, Deserialize)]
pub struct Committer {
    pub client: String,
    pub session: String,
    pub call: String,
}

impl Store {
    pub fn expect_commit(&self, project: &Path, committer: &Committer) -> std::io::Result<()> {
        write_json(&self.file_for("committing", project), committer)
    }

    pub fn committer(&self, project: &Path) -> Option<Committer> {
        let file = self.file_for("committing", project);
        if age(&file).is_some_and(|age| age >= LONGEST_CALL) {
            return None;
        }
        let committer: Committer = read_json(&file)?;
        let is_under_way =
            self.session(&committer.session).progress().is_under_way(&committer.call);
        if is_under_way { Some(committer) } else { None }
    }
}
