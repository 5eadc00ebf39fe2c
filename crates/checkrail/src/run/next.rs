//! `run --next`: select, run guarded, validate, grade, repeat.

use std::fmt::Write;

use anyhow::{Result, bail};
use checkrail_core::lessons::sessions;
use checkrail_core::secrets::redact;
use checkrail_core::tasks::select::Candidate;
use checkrail_core::{Facts, front_matter};
use checkrail_effects::text::clip;
use checkrail_engine::files::text;
use checkrail_engine::store::{Body, Record};
use jiff::Timestamp;
use serde::Serialize;

use super::{Ending, Event, Job, Run};
use crate::curation::entries;
use crate::tasks::{Assignment, Desk, WORKABLE};
use crate::validate::Plan;

/// One task may not use up the whole run.
const ITERATIONS_PER_TASK: u32 = 5;
const QUOTED_OF_TASK: usize = 20_000;

/// What came of one piece of work.
#[derive(Serialize)]
pub struct TaskResult {
    pub id: String,
    pub tier: u8,
    pub category: String,
    pub done: bool,
    pub accepted: bool,
    pub grade: f64,
}

fn objective(desk: &Desk, chosen: &Candidate, more: Option<&str>) -> Result<String> {
    let file = desk.file_of(&chosen.id);
    let place =
        file.as_ref().map(|file| format!(" ({})", desk.workspace.show(file))).unwrap_or_default();
    let mut text = format!("Work on this, and nothing else: {}{place}\n", chosen.title);
    if let Some(file) = file
        && chosen.task.is_some()
    {
        writeln!(
            text,
            "\n{}",
            clip(front_matter::body(&text::read(&file)?).trim(), QUOTED_OF_TASK)
        )?;
    }
    for lead in &chosen.leads {
        writeln!(text, "- {lead}")?;
    }
    if let Some(more) = more {
        writeln!(text, "\n{more}")?;
    }
    let id = shlex::try_quote(&chosen.id)?;
    write!(
        text,
        "\nWhen it is finished, and only then, run `checkrail tasks done {id}` \
         and commit your work. If you cannot finish it, write down why."
    )?;
    Ok(redact(&text).replace('\0', ""))
}

impl Run<'_> {
    /// Takes one piece of work after another, and notes what came of each in `self.tasks`.
    pub(super) fn work_through(&mut self) -> Result<Ending> {
        // What the agent does to the config or the baseline does not change what it is held to.
        let plan = Plan::new(self.workspace)?;
        if let Some(obstacle) = plan.obstacles().next() {
            bail!("the work could not be validated: {obstacle}");
        }
        let states = if self.options.tasks_only { Some(WORKABLE) } else { None };
        let mut ending = Ending::Done;
        let mut idle_tasks = 0;
        while self.options.max_tasks.is_none_or(|most| self.tasks.len() < most) {
            let mut desk = Desk::probed(self.workspace, self.options.agent_name, true)?;
            for tried in &self.tasks {
                desk.taken.insert(tried.id.clone(), "this run has tried it".to_owned());
            }
            let selection = desk.select(states);
            let Some(chosen) = selection.ranked.first() else { break };
            if chosen.is_spent {
                break;
            }
            if self.iterations >= self.options.max_iterations {
                return Ok(Ending::MaxIterations);
            }
            (self.tell)(Event::Chose(chosen))?;
            let mut job = Job::new(objective(&desk, chosen, self.options.objective)?);
            job.category = Some(chosen.category.clone());
            job.most_iterations = ITERATIONS_PER_TASK;
            let mut assignment = Assignment::take(desk, chosen, &selection, &job.id, &plan)?;
            self.stalls = 0;
            let before = self.project_state();
            let started = Timestamp::now();

            // The claim is settled even if the iterations end in an error.
            let outcome = self.iterate(&job, Some(&mut assignment));
            let accepted = matches!(outcome, Ok(Ending::Done));
            let done = assignment.settle(accepted)?;
            if outcome? == Ending::Interrupted {
                return Ok(Ending::Interrupted);
            }
            let has_changed = done || self.project_state() != before;
            let share = if done {
                1.0
            } else if accepted && has_changed {
                0.6
            } else {
                0.2
            };
            let grade = self.grade(&job, &assignment, started, share)?;
            let result = TaskResult {
                id: chosen.id.clone(),
                tier: chosen.tier,
                category: chosen.category.clone(),
                done,
                accepted,
                grade,
            };
            (self.tell)(Event::Graded(&result))?;
            self.tasks.push(result);
            idle_tasks = if has_changed { 0 } else { idle_tasks + 1 };
            if idle_tasks >= self.options.max_stalls {
                return Ok(Ending::NoProgress);
            }
            if !accepted {
                ending = Ending::Rejected;
            }
        }
        Ok(ending)
    }

    /// `share` says how much of the work was done. The agent's conduct and the validators take from
    /// it.
    fn grade(
        &self,
        job: &Job,
        assignment: &Assignment,
        started: Timestamp,
        share: f64,
    ) -> Result<f64> {
        let store = &self.workspace.store;
        let mut records = store.cursor(started).read();
        records.retain(|record| record.run.as_ref() == Some(&job.id));
        let grade =
            share * sessions::grade(&entries(&records)) * 0.8_f64.powi(assignment.rejections);
        let project = self.workspace.places().project.clone();
        store.record(&Record {
            project,
            ..Record::new("next", &assignment.claim, Body::Grade(grade))
        })?;
        Ok(grade)
    }
}
