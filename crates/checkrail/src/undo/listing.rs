//! One row for each call that can be taken back, whether a checkpoint or a save records it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use checkrail_core::Facts;
use checkrail_core::checkpoints::{Actor, Change, Step, Version, is_bookkeeping, join};
use checkrail_engine::guardrails::undo::taken;
use checkrail_engine::store::{Save, SavedFile};
use jiff::Timestamp;
use serde::Serialize;

use super::Records;

#[derive(Serialize)]
pub struct Row {
    pub id: String,
    pub time: Timestamp,
    pub command: String,
    pub session: Option<String>,
    /// What it lost comes first.
    pub files: Vec<String>,
    pub undone: bool,
    /// It destroyed the user's work, and that has not been restored.
    pub lost: bool,
    /// Git commands that bring back a branch or a stash of a repository outside the project.
    pub recoveries: Vec<String>,
}

impl Records<'_> {
    /// Newest first. `all` adds the user's own changes, and the saves of calls that took nothing.
    pub fn rows(&self, all: bool) -> Vec<Row> {
        let mut found: Vec<Row> =
            self.saves.iter().filter_map(|save| self.row_of_save(save, all)).collect();
        for tree in &self.trees {
            let history = tree.history();
            for step in tree.steps.iter().filter(|step| all || step.actor != Actor::User) {
                found.push(Row {
                    id: step.id.clone(),
                    time: step.time,
                    command: label(&step.actor),
                    session: step.session().map(str::to_owned),
                    files: names(step, |path| self.show(tree, path)),
                    undone: history.is_undone(step),
                    lost: step.has_loss() && !tree.open_losses(&history, step).is_empty(),
                    recoveries: Vec::new(),
                });
            }
        }
        let mut by_id: BTreeMap<String, Row> = BTreeMap::new();
        for row in found {
            if let Some(known) = by_id.get_mut(&row.id) {
                let named: HashSet<String> = known.files.iter().cloned().collect();
                known.files.extend(row.files.into_iter().filter(|file| !named.contains(file)));
                known.undone &= row.undone;
                known.lost |= row.lost;
            } else {
                by_id.insert(row.id.clone(), row);
            }
        }
        let mut rows: Vec<Row> = by_id.into_values().collect();
        rows.retain(|row| all || !row.files.is_empty() || !row.recoveries.is_empty());
        rows.sort_by_key(|row| Reverse(row.time));
        rows
    }

    /// The calls of which the user has taken back at least a part.
    pub fn undone_ids(&self) -> HashSet<String> {
        let is_undone =
            |save: &&Save| save.recovered || save.files.iter().any(|file| file.restored);
        let mut ids: HashSet<String> =
            self.saves.iter().filter(is_undone).map(|save| save.id.clone()).collect();
        for step in self.trees.iter().flat_map(|tree| &tree.steps) {
            if let Actor::Undo { of, .. } = &step.actor {
                ids.extend(of.iter().cloned());
            }
        }
        ids
    }

    fn row_of_save(&self, save: &Save, all: bool) -> Option<Row> {
        let changes = taken::changes(save, self.workspace);
        let taken: HashSet<&str> = changes.taken.iter().map(|file| file.path.as_str()).collect();
        let was_taken = |file: &SavedFile| {
            file.restored || save.settled && !file.was_spared || taken.contains(file.path.as_str())
        };
        let shown: Vec<&SavedFile> =
            save.files.iter().filter(|file| all || was_taken(file)).collect();
        let has_recoveries = !save.recoveries.is_empty() && (all || save.settled);
        if shown.is_empty() && !has_recoveries && !changes.has_loss() {
            return None;
        }
        Some(Row {
            id: save.id.clone(),
            time: save.time,
            command: save.command.clone(),
            session: Some(save.session.clone()),
            files: shown.iter().map(|file| self.workspace.places().show(&file.path)).collect(),
            undone: !shown.is_empty() && shown.iter().all(|file| file.restored),
            lost: changes.has_loss() && save.destroys() && !save.is_of_undo(),
            recoveries: save.recoveries.clone(),
        })
    }
}

fn label(actor: &Actor) -> String {
    match actor {
        Actor::User => "(changed outside any call)".to_owned(),
        Actor::Call { label, .. } => label.clone(),
        Actor::Undo { of, .. } => match &of[..] {
            [] => "(restored by checkrail)".to_owned(),
            [id] => format!("checkrail undo {id}"),
            several => format!("checkrail undo, of {} calls", several.len()),
        },
    }
}

/// The repositories, files and refs that a step changed.
fn names(step: &Step, show: impl Fn(&str) -> String) -> Vec<String> {
    let is_file = |version: &Version| !version.is_folder();
    let is_shown = |change: &&Change| {
        change.before != change.after
            && change.before.iter().chain(&change.after).any(is_file)
            && !is_bookkeeping(&change.path)
    };
    let mut changes: Vec<&Change> = step.changes.iter().filter(is_shown).collect();
    changes.sort_by_key(|change| !change.is_loss);
    let mut names: Vec<String> = step.broken.iter().map(|tree| show(&join(tree, ".git"))).collect();
    names.extend(changes.iter().map(|change| show(&change.path)));
    names.extend(step.refs.iter().filter(|_| step.broken.is_empty()).map(|lost| lost.name.clone()));
    names
}
