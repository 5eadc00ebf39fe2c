//! Which tasks the `tasks` commands show, and in what order.

use std::cmp::Reverse;

use anyhow::Result;
use checkrail_core::tasks::State;
use checkrail_core::tasks::lanes::Lane;

use super::Desk;
use crate::lint::LintStatus;

impl Desk<'_> {
    /// The id of a task, an idea or a lane.
    pub fn work_named(&self, name: &str) -> Result<String> {
        let is_idea = name.starts_with("idea:") && self.file_of(name).is_some();
        if is_idea || Lane::ALL.iter().any(|lane| lane.id() == name) {
            return Ok(name.to_owned());
        }
        Ok(self.board.tasks[self.task_named(name)?].id.clone())
    }

    /// The positions of the tasks in `states` that could be started, the most important first,
    /// and of those that are blocked.
    pub fn ready_and_blocked(&self, states: &[State]) -> (Vec<usize>, Vec<usize>) {
        let situation = self.situation();
        let mut ready = Vec::new();
        let mut blocked = Vec::new();
        for (at, task) in self.board.tasks.iter().enumerate() {
            if !states.contains(&task.state) {
                continue;
            }
            if self.board.blockers(at, &situation).is_empty() {
                ready.push(at);
            } else {
                blocked.push(at);
            }
        }
        self.sort_by_importance(&mut ready);
        (ready, blocked)
    }

    /// The positions of the open tasks, or of `all`: first the active ones, then the workable.
    pub fn listed(&self, all: bool) -> Vec<usize> {
        let tasks = &self.board.tasks;
        let mut listed: Vec<usize> =
            (0..tasks.len()).filter(|&at| all || tasks[at].state.is_open()).collect();
        self.sort_by_importance(&mut listed);
        listed
            .sort_by_key(|&at| (tasks[at].state != State::Active, !tasks[at].state.is_workable()));
        listed
    }

    fn sort_by_importance(&self, positions: &mut [usize]) {
        let tasks = &self.board.tasks;
        positions.sort_by_key(|&at| (Reverse(tasks[at].priority), tasks[at].created));
    }

    pub fn lint(&self) -> Vec<(LintStatus, String)> {
        let mut rows = Vec::new();
        for task in &self.board.tasks {
            let file = self.workspace.show(&self.files[&task.id].path);
            for problem in &task.problems {
                let status = if problem.is_error { LintStatus::Error } else { LintStatus::Warning };
                rows.push((status, format!("{file}:{}: {}", problem.line, problem.message)));
            }
        }
        rows
    }
}
