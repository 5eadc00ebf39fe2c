//! Checks the task files that a change touches, together with the tasks that depend on them.

use std::collections::{BTreeSet, HashMap};

use checkrail_effects::path;
use jiff::ZonedDateTime;

use super::{Change, Hit, Tree, sentence};
use crate::tasks::board::Board;
use crate::tasks::{Cause, Task};

/// The changed tasks' own faults, and those that a removed task leaves in others.
pub(super) fn tasks(
    changes: &[&Change],
    tree: &dyn Tree,
    now: &ZonedDateTime,
) -> Vec<(String, Hit)> {
    let touched: BTreeSet<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    let old_paths: Vec<&str> =
        changes.iter().filter_map(|change| change.old_path.as_deref()).collect();
    let removed: Vec<&str> =
        old_paths.iter().filter(|file| !tree.has(file)).filter_map(|file| task_id(file)).collect();
    let folders: BTreeSet<&str> =
        touched.iter().chain(&old_paths).filter_map(|file| path::parent(file)).collect();
    let read = |file: &str| {
        Some(Task::parse(task_id(file)?, &tree.read(file)?, now.timestamp(), now.time_zone()))
    };

    let mut hits = Vec::new();
    for folder in folders {
        let files =
            by_task_id(tree.below(folder).iter().filter(|file| path::parent(file) == Some(folder)));
        let archive = by_task_id(tree.below(&format!("{folder}/archive")).iter());
        let tasks = files.values().filter_map(|file| read(file)).collect();
        let board = Board::new(tasks, &|id| Some(read(archive.get(id)?)?.state));
        for task in &board.tasks {
            let file = files[task.id.as_str()];
            for problem in &task.problems {
                let misses_removed_task = match &problem.cause {
                    Cause::LostRequirement(id) => removed.contains(&id.as_str()),
                    _ => false,
                };
                if touched.contains(file) || misses_removed_task {
                    let hit = Hit::at(problem.line, sentence(&problem.message));
                    hits.push((file.to_owned(), hit.mild_if(!problem.is_error)));
                }
            }
        }
    }
    hits
}

fn task_id(file: &str) -> Option<&str> {
    Task::id_of(path::file_name(file))
}

fn by_task_id<'a>(files: impl Iterator<Item = &'a String>) -> HashMap<&'a str, &'a str> {
    files.filter_map(|file| Some((task_id(file)?, file.as_str()))).collect()
}
