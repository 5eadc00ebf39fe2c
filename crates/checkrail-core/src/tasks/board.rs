//! The tasks as a graph: what blocks each, and how much work waits for it.

use std::collections::HashMap;

use jiff::{Timestamp, ZonedDateTime};

use super::{Cause, Condition, Problem, State, Task, slug};
use crate::dates;

/// Looking for a likely id reads every id, so it is done for this many slips only.
const MAX_SUGGESTIONS: usize = 50;
const NAMED_IN_CYCLE: usize = 8;

pub struct Board {
    pub tasks: Vec<Task>,
    by_id: HashMap<String, usize>,
    /// For each task, the unfinished ones that it needs.
    needs: Vec<Vec<usize>>,
    needed_by: Vec<Vec<usize>>,
}

/// What is known beyond the files.
pub struct Situation<'a> {
    pub now: &'a ZonedDateTime,
    pub agent: Option<&'a str>,
    /// For each piece of work that somebody else has, why it is theirs.
    pub taken: &'a HashMap<String, String>,
    /// For each task whose probe was considered: it succeeded, or why it did not.
    pub probes: &'a HashMap<String, Result<(), String>>,
}

fn is_url(reference: &str) -> bool {
    reference.contains("://")
}

/// The id in `tasks/fix-login.md`.
pub fn bare_id(reference: &str) -> &str {
    let name = checkrail_effects::path::file_name(reference.trim());
    Task::id_of(name).unwrap_or(name)
}

fn references(task: &Task) -> impl Iterator<Item = &str> {
    let awaited = task.waiting_for.iter().filter_map(|condition| match condition {
        Condition::Task(id) => Some(id),
        _ => None,
    });
    task.requires
        .iter()
        .chain(awaited)
        .filter(|reference| !is_url(reference))
        .map(|reference| bare_id(reference))
}

impl Board {
    /// `archived` gives the state of a task that has been moved out of the folder.
    pub fn new(mut tasks: Vec<Task>, archived: &dyn Fn(&str) -> Option<State>) -> Self {
        tasks.sort_by(|left, right| left.id.cmp(&right.id));
        let mut by_id: HashMap<_, _> =
            tasks.iter().map(|task| task.id.to_lowercase()).zip(0..).collect();
        by_id.extend(tasks.iter().map(|task| task.id.clone()).zip(0..));
        let empty = vec![Vec::new(); tasks.len()];
        let mut board = Self { tasks, by_id, needs: empty.clone(), needed_by: empty };
        board.link(archived);
        board.name_cycles();
        board
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        let id = bare_id(id);
        self.by_id.get(id).or_else(|| self.by_id.get(&id.to_lowercase())).copied()
    }

    /// "; did you mean …?", or nothing.
    pub fn suggestion(&self, id: &str) -> String {
        let near = self
            .tasks
            .iter()
            .filter(|task| task.id.len().abs_diff(id.len()) <= 3 && id.len() < 256);
        let nearest = near.map(|task| (strsim::osa_distance(&task.id, id), &task.id)).min();
        let likely = nearest.filter(|(distance, _)| *distance <= id.len().div_ceil(4).min(3));
        likely.map(|(_, id)| format!("; did you mean `{id}`?")).unwrap_or_default()
    }

    fn link(&mut self, archived: &dyn Fn(&str) -> Option<State>) {
        let mut lost = Vec::new();
        for (index, task) in self.tasks.iter().enumerate().filter(|(_, task)| task.state.is_open())
        {
            for id in references(task) {
                if let Some(needed) = self.find(id) {
                    if !self.tasks[needed].state.is_finished() {
                        self.needs[index].push(needed);
                        self.needed_by[needed].push(index);
                    }
                    continue;
                }
                let message = match archived(id) {
                    Some(state) if state.is_finished() => continue,
                    Some(state) => {
                        format!("it requires `{id}`, which was archived as {}", state.name())
                    }
                    None => {
                        let hint = if lost.len() < MAX_SUGGESTIONS {
                            self.suggestion(id)
                        } else {
                            String::new()
                        };
                        format!("it requires `{id}`, but there is no such task{hint}")
                    }
                };
                lost.push((index, message, Cause::LostRequirement(id.to_owned())));
            }
        }
        for (index, message, cause) in lost {
            self.block(index, message, cause);
        }
    }

    fn block(&mut self, index: usize, message: String, cause: Cause) {
        let task = &mut self.tasks[index];
        task.problems.push(Problem { cause, ..Problem::blocking(task.requires_line, message) });
    }

    /// Blocks the tasks that require each other. Every task that could be finished some day is set
    /// aside first. From any that is left, following the requirements leads into a cycle.
    fn name_cycles(&mut self) {
        let mut unmet: Vec<usize> = self.needs.iter().map(Vec::len).collect();
        let mut free: Vec<usize> = (0..unmet.len()).filter(|&index| unmet[index] == 0).collect();
        while let Some(index) = free.pop() {
            for &other in &self.needed_by[index] {
                unmet[other] -= 1;
                if unmet[other] == 0 {
                    free.push(other);
                }
            }
        }
        let mut is_seen = vec![false; unmet.len()];
        for start in (0..unmet.len()).filter(|&index| unmet[index] > 0) {
            let mut walk = Vec::new();
            let mut index = start;
            while !is_seen[index] {
                is_seen[index] = true;
                walk.push(index);
                index = self.needs[index]
                    .iter()
                    .copied()
                    .find(|&needed| unmet[needed] > 0)
                    .unwrap_or(index);
            }
            let Some(first) = walk.iter().position(|&visited| visited == index) else { continue };
            let cycle = &walk[first..];
            let mut names: Vec<&str> =
                cycle.iter().take(NAMED_IN_CYCLE).map(|&member| &*self.tasks[member].id).collect();
            if cycle.len() > NAMED_IN_CYCLE {
                names.push("…");
            }
            let message =
                format!("it is in a dependency cycle: {} -> {}", names.join(" -> "), names[0]);
            for &member in cycle {
                self.block(member, message.clone(), Cause::Other);
            }
        }
    }

    /// For each of `chosen`, how many unfinished tasks wait for it, directly or not.
    pub fn dependents(&self, chosen: &[usize]) -> Vec<usize> {
        let mut reached_from = vec![usize::MAX; self.tasks.len()];
        // Tasks with the same direct dependents have the same count.
        let mut known: HashMap<&[usize], usize> = HashMap::new();
        let mut count = |root: usize| {
            let mut waiting = vec![root];
            let mut count = 0;
            while let Some(index) = waiting.pop() {
                for &other in &self.needed_by[index] {
                    if reached_from[other] != root {
                        reached_from[other] = root;
                        count += 1;
                        waiting.push(other);
                    }
                }
            }
            count
        };
        chosen
            .iter()
            .map(|&index| *known.entry(&self.needed_by[index]).or_insert_with(|| count(index)))
            .collect()
    }

    /// Whether all that may still hold the task up is something that its probe can test.
    pub fn wants_probe(&self, index: usize) -> bool {
        let task = &self.tasks[index];
        (task.state.is_workable() || task.state == State::Waiting)
            && self.needs[index].is_empty()
            && (task.state == State::Waiting || outside(task).next().is_some())
    }

    /// Everything that keeps a task from being started, whatever its state.
    pub fn blockers(&self, index: usize, situation: &Situation) -> Vec<String> {
        let task = &self.tasks[index];
        let now = situation.now;
        let mut blockers: Vec<String> = task
            .problems
            .iter()
            .filter(|problem| problem.blocks)
            .map(|problem| problem.message.clone())
            .collect();
        let needed = self.needs[index].iter().map(|&other| &self.tasks[other]);
        blockers.extend(
            needed.map(|other| {
                format!("it requires `{}`, which is {}", other.id, other.state.name())
            }),
        );
        let times = task.waiting_for.iter().filter_map(|condition| match condition {
            Condition::Time(time) => Some(*time),
            _ => None,
        });
        let local =
            |time: Timestamp| dates::written(&time.to_zoned_datetime(now.time_zone().clone()));
        if let Some(until) = times.chain(task.wait).max()
            && until > now.timestamp()
        {
            blockers.push(format!("it waits until {}", local(until)));
        }
        match situation.probes.get(&task.id) {
            Some(Ok(())) => {}
            Some(Err(why)) => {
                blockers.extend(outside(task));
                blockers.push(why.clone());
            }
            None => blockers.extend(outside(task)),
        }
        let is_ours = |name: &String| {
            matches!(
                slug(name).as_str(),
                "agent" | "both" | "any" | "anyone" | "unassigned" | "none"
            ) || situation.agent.is_some_and(|agent| slug(agent) == slug(name))
        };
        let assigned = task.list("assigned_to");
        if !assigned.is_empty() && !assigned.iter().any(is_ours) {
            let hint =
                if situation.agent.is_none() { " (say who you are with `--as NAME`)" } else { "" };
            blockers.push(format!("it is assigned to {}{hint}", assigned.join(", ")));
        }
        if task.is_frontier {
            blockers.push("it is in the frontier pool".to_owned());
        }
        blockers.extend(situation.taken.get(&task.id).cloned());
        blockers
    }

    /// The same, with the state itself where that is what holds it back.
    pub fn obstacles(&self, index: usize, situation: &Situation) -> Vec<String> {
        let task = &self.tasks[index];
        let mut blockers = self.blockers(index, situation);
        let had_condition = !task.waiting_for.is_empty()
            || task.wait.is_some()
            || situation.probes.contains_key(&task.id);
        if task.state == State::Waiting && blockers.is_empty() && had_condition {
            blockers.push("what it waited for has come; set its `state` to todo".to_owned());
        } else if !task.state.is_workable() {
            blockers.insert(0, task.state.as_obstacle());
        }
        blockers
    }
}

/// What the task waits for that only a person or its probe can confirm.
fn outside(task: &Task) -> impl Iterator<Item = String> {
    let awaited = task.waiting_for.iter().filter_map(|condition| match condition {
        Condition::Outside(what) => Some(format!("it waits for {what}")),
        _ => None,
    });
    let urls = task.requires.iter().filter(|reference| is_url(reference));
    awaited.chain(urls.map(|url| format!("it requires {url}, which only a `probe` can check")))
}
