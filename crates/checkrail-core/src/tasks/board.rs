//! The tasks as a graph: what blocks each, and how much work waits for it.

use std::collections::HashMap;

use checkrail_effects::text::among;
use jiff::{Timestamp, ZonedDateTime};

use super::{Condition, Problem, State, Task, slug};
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
    let awaited = task.waiting_for.iter().filter_map(|it| match it {
        Condition::Task(id) => Some(id),
        _ => None,
    });
    task.requires.iter().chain(awaited).filter(|it| !is_url(it)).map(|it| bare_id(it))
}

impl Board {
    /// `archived` gives the state of a task that has been moved out of the folder.
    pub fn new(mut tasks: Vec<Task>, archived: &dyn Fn(&str) -> Option<State>) -> Self {
        tasks.sort_by(|left, right| left.id.cmp(&right.id));
        let mut by_id: HashMap<_, _> =
            tasks.iter().map(|it| it.id.to_lowercase()).zip(0..).collect();
        by_id.extend(tasks.iter().map(|it| it.id.clone()).zip(0..));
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

    /// " Did you mean …?", or nothing.
    pub fn suggestion(&self, id: &str) -> String {
        let near =
            self.tasks.iter().filter(|it| it.id.len().abs_diff(id.len()) <= 3 && id.len() < 256);
        let nearest = near.map(|it| (strsim::osa_distance(&it.id, id), &it.id)).min();
        let likely = nearest.filter(|(distance, _)| *distance <= id.len().div_ceil(4).min(3));
        likely.map(|(_, id)| format!("; did you mean `{id}`?")).unwrap_or_default()
    }

    fn link(&mut self, archived: &dyn Fn(&str) -> Option<State>) {
        let mut broken = Vec::new();
        for (at, task) in self.tasks.iter().enumerate().filter(|(_, it)| it.state.is_open()) {
            for id in references(task) {
                match self.find(id).ok_or_else(|| archived(id)) {
                    Ok(other) if self.tasks[other].state.is_finished() => {}
                    Ok(other) => {
                        self.needs[at].push(other);
                        self.needed_by[other].push(at);
                    }
                    Err(Some(state)) if state.is_finished() => {}
                    Err(Some(state)) => broken.push((
                        at,
                        format!("it requires `{id}`, which was archived as {}", state.name()),
                    )),
                    Err(None) => {
                        let hint = if broken.len() < MAX_SUGGESTIONS {
                            self.suggestion(id)
                        } else {
                            String::new()
                        };
                        broken.push((
                            at,
                            format!("it requires `{id}`, but there is no such task{hint}"),
                        ));
                    }
                }
            }
        }
        broken.into_iter().for_each(|(at, message)| self.block(at, message));
    }

    fn block(&mut self, at: usize, message: String) {
        let line = self.tasks[at].requires_line;
        self.tasks[at].problems.push(Problem { line, message, blocks: true, is_error: true });
    }

    /// Peels off every task that could be finished some day. From the rest, every walk ends in a cycle.
    fn name_cycles(&mut self) {
        let mut unmet: Vec<usize> = self.needs.iter().map(Vec::len).collect();
        let mut free: Vec<usize> = (0..unmet.len()).filter(|&at| unmet[at] == 0).collect();
        while let Some(at) = free.pop() {
            for &other in &self.needed_by[at] {
                unmet[other] -= 1;
                free.extend((unmet[other] == 0).then_some(other));
            }
        }
        let mut is_seen = vec![false; unmet.len()];
        for start in (0..unmet.len()).filter(|&at| unmet[at] > 0) {
            let (mut walk, mut at) = (Vec::new(), start);
            while !std::mem::replace(&mut is_seen[at], true) {
                walk.push(at);
                at = self.needs[at].iter().copied().find(|&it| unmet[it] > 0).unwrap_or(at);
            }
            let Some(first) = walk.iter().position(|&it| it == at) else { continue };
            let cycle = &walk[first..];
            let mut names: Vec<&str> =
                cycle.iter().take(NAMED_IN_CYCLE).map(|&it| &*self.tasks[it].id).collect();
            names.extend((cycle.len() > NAMED_IN_CYCLE).then_some("…"));
            let message =
                format!("it is in a dependency cycle: {} -> {}", names.join(" -> "), names[0]);
            cycle.iter().for_each(|&member| self.block(member, message.clone()));
        }
    }

    /// For each of `chosen`, how many unfinished tasks wait for it, directly or not.
    pub fn dependents(&self, chosen: &[usize]) -> Vec<usize> {
        let mut reached_from = vec![usize::MAX; self.tasks.len()];
        let mut known: HashMap<&[usize], usize> = HashMap::new();
        let mut count = |root: usize| {
            let (mut waiting, mut count) = (vec![root], 0);
            while let Some(at) = waiting.pop() {
                for &other in &self.needed_by[at] {
                    if std::mem::replace(&mut reached_from[other], root) != root {
                        count += 1;
                        waiting.push(other);
                    }
                }
            }
            count
        };
        chosen
            .iter()
            .map(|&at| *known.entry(&self.needed_by[at]).or_insert_with(|| count(at)))
            .collect()
    }

    /// Whether all that may still hold the task up is something that its probe can test.
    pub fn wants_probe(&self, at: usize) -> bool {
        let task = &self.tasks[at];
        (task.state.is_workable() || task.state == State::Waiting)
            && self.needs[at].is_empty()
            && (task.state == State::Waiting || outside(task).next().is_some())
    }

    /// Everything that keeps a task from being started, whatever its state.
    pub fn blockers(&self, at: usize, situation: &Situation) -> Vec<String> {
        let (task, now) = (&self.tasks[at], situation.now);
        let mut blockers: Vec<String> =
            task.problems.iter().filter(|it| it.blocks).map(|it| it.message.clone()).collect();
        let needed = self.needs[at].iter().map(|&other| &self.tasks[other]);
        blockers.extend(
            needed.map(|it| format!("it requires `{}`, which is {}", it.id, it.state.name())),
        );
        let times = task.waiting_for.iter().filter_map(|it| match it {
            Condition::Time(time) => Some(*time),
            _ => None,
        });
        let local =
            |time: Timestamp| dates::written(&time.to_zoned_datetime(now.time_zone().clone()));
        let until = times.chain(task.wait).max().filter(|time| *time > now.timestamp());
        blockers.extend(until.map(|time| format!("it waits until {}", local(time))));
        match situation.probes.get(&task.id) {
            Some(Ok(())) => {}
            probe => blockers.extend(outside(task).chain(probe.and_then(|it| it.clone().err()))),
        }
        let is_ours = |name: &String| {
            among(&slug(name), "agent both any anyone unassigned none")
                || situation.agent.is_some_and(|agent| slug(agent) == slug(name))
        };
        let assigned = task.list("assigned_to");
        if !assigned.is_empty() && !assigned.iter().any(is_ours) {
            let hint =
                if situation.agent.is_none() { " (say who you are with `--as NAME`)" } else { "" };
            blockers.push(format!("it is assigned to {}{hint}", assigned.join(", ")));
        }
        blockers.extend(task.is_frontier.then(|| "it is in the frontier pool".to_owned()));
        blockers.extend(situation.taken.get(&task.id).cloned());
        blockers
    }

    /// The same, with the state itself where that is what holds it back.
    pub fn obstacles(&self, at: usize, situation: &Situation) -> Vec<String> {
        let (task, mut blockers) = (&self.tasks[at], self.blockers(at, situation));
        let had_condition = !task.waiting_for.is_empty()
            || task.wait.is_some()
            || situation.probes.contains_key(&task.id);
        if task.state == State::Waiting && blockers.is_empty() && had_condition {
            blockers.push("what it waited for has come; set its `state` to todo".to_owned());
        } else if !task.state.is_workable() {
            blockers.insert(0, format!("its state is {}", task.state.name()));
        }
        blockers
    }
}

fn outside(task: &Task) -> impl Iterator<Item = String> {
    let awaited = task.waiting_for.iter().filter_map(|it| match it {
        Condition::Outside(what) => Some(format!("it waits for {what}")),
        _ => None,
    });
    let urls = task.requires.iter().filter(|it| is_url(it));
    awaited.chain(urls.map(|url| format!("it requires {url}, which only a `probe` can check")))
}
