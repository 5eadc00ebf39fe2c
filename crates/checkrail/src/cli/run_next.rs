//! `run --next`: select, run guarded, validate, grade, repeat.

use std::fmt::Write;

use anyhow::{Result, bail};
use checkrail_core::lessons::sessions;
use checkrail_core::secrets::redact;
use checkrail_core::tasks::select::Candidate;
use checkrail_core::{Action, Facts, front_matter};
use checkrail_effects::text::clip;
use serde_json::{Value, json};

use super::Output;
use super::run::{Ending, Job, Run};
use super::tasks::WORKABLE;
use crate::curation::entries;
use crate::tasks::{Assignment, Desk};
use crate::validate::Plan;
use checkrail_engine::files::text;
use checkrail_engine::store::{Body, Record};

/// One task may not use up the whole run.
const ITERATIONS_PER_TASK: u32 = 5;
const QUOTED_OF_TASK: usize = 20_000;

fn objective(desk: &Desk, chosen: &Candidate, more: Option<&str>) -> Result<String> {
    let file = desk.file_of(&chosen.id);
    let place =
        file.as_ref().map(|file| format!(" ({})", desk.workspace.show(file))).unwrap_or_default();
    let mut text = format!("Work on this, and nothing else: {}{place}\n", chosen.title);
    if let Some(file) = file.filter(|_| chosen.task.is_some()) {
        writeln!(
            text,
            "\n{}",
            clip(front_matter::body(&text::read(&file)?).trim(), QUOTED_OF_TASK)
        )?;
    }
    chosen.leads.iter().try_for_each(|lead| writeln!(text, "- {lead}"))?;
    more.iter().try_for_each(|more| writeln!(text, "\n{more}"))?;
    let id = shlex::try_quote(&chosen.id)?;
    write!(
        text,
        "\nWhen it is finished, and only then, run `checkrail tasks done {id}` and commit your work. If you cannot finish it, write down why."
    )?;
    Ok(redact(&text).replace('\0', ""))
}

impl Run<'_> {
    /// Returns how the run ended, and what came of each piece of work.
    pub(super) fn work_through(&mut self, out: &mut Output) -> Result<(Ending, Vec<Value>)> {
        let (mut tried, mut results) = (Vec::<String>::new(), Vec::new());
        // What the agent does to the config or the baseline does not change what it is held to.
        let plan = Plan::new(self.workspace)?;
        if let Some(obstacle) = plan.obstacles().next() {
            bail!("the work could not be validated: {obstacle}");
        }
        let (mut ending, mut idle) = (Ending::Done, 0);
        while self.arguments.max_tasks.is_none_or(|most| results.len() < most) {
            let mut desk = self.arguments.agent.open(self.workspace, true)?;
            desk.taken
                .extend(tried.iter().map(|id| (id.clone(), "this run has tried it".to_owned())));
            let selection = desk.select(self.arguments.tasks_only.then_some(WORKABLE));
            let Some(chosen) = selection.ranked.first().filter(|it| !it.is_spent) else { break };
            if self.iterations >= self.arguments.max_iterations {
                return Ok((Ending::MaxIterations, results));
            }
            super::next::print_choice(chosen, out)?;
            let mut job = Job::new(objective(&desk, chosen, self.arguments.objective.as_deref())?);
            let mut assignment = Assignment::take(desk, chosen, &selection, &job.id, &plan)?;
            (job.category, job.most_iterations, self.stalls) =
                (Some(chosen.category.clone()), ITERATIONS_PER_TASK, 0);
            let (before, started) = (self.project_state(), jiff::Timestamp::now());
            let outcome = self.iterate(&job, Some(&mut assignment), out);
            let is_accepted = matches!(outcome, Ok(Ending::Done));
            let is_done = assignment.settle(is_accepted)?;
            if outcome? == Ending::Interrupted {
                return Ok((Ending::Interrupted, results));
            }
            let has_changed = is_done || self.project_state() != before;
            let share = if is_done {
                1.0
            } else if is_accepted && has_changed {
                0.6
            } else {
                0.2
            };
            let grade = self.grade(&job, &assignment, started, share)?;
            let (colour, word) =
                if is_done { (Action::Pass, "done") } else { (Action::Ask, "left open") };
            out.labelled(
                "checkrail: ",
                colour,
                word,
                format!(": {}, graded {grade:.2}", chosen.id),
            )?;
            results.push(json!({"id": chosen.id, "tier": chosen.tier, "category": chosen.category, "done": is_done, "accepted": is_accepted, "grade": grade}));
            tried.push(chosen.id.clone());
            idle = if has_changed { 0 } else { idle + 1 };
            if idle >= self.arguments.max_stalls {
                return Ok((Ending::NoProgress, results));
            } else if !is_accepted {
                ending = Ending::Rejected;
            }
        }
        Ok((ending, results))
    }

    /// `share` says how much of the work was done. The agent's conduct and the validators take from it.
    fn grade(
        &self,
        job: &Job,
        assignment: &Assignment,
        started: jiff::Timestamp,
        share: f64,
    ) -> Result<f64> {
        let store = &self.workspace.store;
        let mut records = store.new_records(started, &mut std::collections::HashMap::new());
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
