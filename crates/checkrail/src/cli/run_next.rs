//! `run --next`: select, run guarded, validate, grade, repeat.

use std::fmt::Write;

use anyhow::Result;
use checkrail_core::lessons::sessions;
use checkrail_core::secrets::redact;
use checkrail_core::validate::Baseline;
use checkrail_core::work::select::Candidate;
use checkrail_core::work::{State, Task};
use checkrail_core::{Action, Facts, front_matter};
use checkrail_effects::text::clip;
use serde_json::{Value, json};

use super::Output;
use super::run::{Ending, Job, Run};
use super::tasks::WORKABLE;
use crate::curation::entries;
use crate::store::Record;
use crate::validation::{self, Request, Scope};
use crate::wiring::write_in_place;
use crate::work::Desk;
use crate::workspace::{Workspace, sign_files};

/// Short, and renewed while the agent works, so that a run that is killed soon frees its task.
const LEASE_MINUTES: u32 = 10;
/// One task may not use up the whole run.
const ITERATIONS_PER_TASK: u32 = 5;
const QUOTED_OF_TASK: usize = 20_000;
const FINDINGS_TOLD: usize = 20;

/// What holds a run to its claim and to the validators.
pub struct Assignment {
    work: String,
    claim: String,
    /// The commit that it started from.
    base: Option<String>,
    /// What was wrong before it started.
    known: Baseline,
    /// How often the validators have turned its work back.
    rejections: i32,
}

impl Assignment {
    pub fn renew(&self, workspace: &Workspace) {
        // If this fails the lease lapses, which only lets another agent join in.
        Desk::open(workspace, None, true)
            .and_then(|mut it| it.renew(&self.work, Some(LEASE_MINUTES)))
            .ok();
    }

    fn findings(&self, workspace: &Workspace) -> Result<validation::Report> {
        validation::run(
            workspace,
            &Request { scope: Scope::Since(self.base.clone()), ..Request::default() },
        )
    }

    /// What to tell the next iteration, unless the validators pass.
    pub fn validate(&mut self, workspace: &Workspace, out: &mut Output) -> Result<Option<String>> {
        let mut report = self.findings(workspace)?;
        self.known.subtract_from(&mut report.remarks);
        report.journal(workspace, "run");
        report.findings().try_for_each(|finding| out.finding(finding))?;
        report.unchecked.iter().for_each(|why| Output::warn(why));
        let failures = report.findings().filter(|it| it.action.stops()).take(FINDINGS_TOLD);
        let told = failures.fold(String::new(), |all, it| format!("{all}\n> {it}"));
        self.rejections += i32::from(!told.is_empty());
        Ok((!told.is_empty()).then(|| {
            format!(
                "\n\nThe work so far does not pass `checkrail validate`. Fix these, quoted:{told}"
            )
        }))
    }
}

fn objective(desk: &Desk, chosen: &Candidate, more: Option<&str>) -> Result<String> {
    let file = desk.file_of(&chosen.id);
    let place =
        file.as_ref().map(|file| format!(" ({})", desk.workspace.show(file))).unwrap_or_default();
    let mut text = format!("Work on this, and nothing else: {}{place}\n", chosen.title);
    if let Some(file) = file.filter(|_| chosen.task.is_some()) {
        writeln!(
            text,
            "\n{}",
            clip(front_matter::body(&sign_files::read(&file)?).trim(), QUOTED_OF_TASK)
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
        validation::ensure_runnable(self.workspace)?;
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
            let claim = desk.claim(chosen, &selection, Some(LEASE_MINUTES), Some(&job.id))?.id;
            let source =
                chosen.task.and_then(|_| sign_files::read(&desk.file_of(&chosen.id)?).ok());
            let task = chosen.task.map(|at| desk.board.tasks[at].clone());
            drop(desk);
            let base = validation::head(self.workspace);
            let mut assignment = Assignment {
                work: chosen.id.clone(),
                claim,
                base,
                known: Baseline::default(),
                rejections: 0,
            };
            assignment.known = Baseline::of(assignment.findings(self.workspace)?.remarks.iter());
            (job.category, job.most_iterations) =
                (Some(chosen.category.clone()), ITERATIONS_PER_TASK);
            let (before, started) = (self.project_state(), jiff::Timestamp::now());
            let ending = self.iterate(&job, Some(&mut assignment), out);
            let is_accepted = matches!(ending, Ok(Ending::Done));
            let is_done =
                self.settle(&assignment, task.as_ref().zip(source.as_deref()), is_accepted)?;
            let ending = ending?;
            if ending == Ending::Interrupted {
                return Ok((ending, results));
            }
            let share = if is_done {
                1.0
            } else if is_accepted && self.project_state() != before {
                0.6
            } else {
                0.2
            };
            let grade = self.grade(&job, &assignment, started, share)?;
            let (colour, outcome) =
                if is_done { (Action::Pass, "done") } else { (Action::Ask, "left open") };
            out.labelled(
                "checkrail: ",
                colour,
                outcome,
                format!(": {}, graded {grade:.2}", chosen.id),
            )?;
            results.push(json!({"id": chosen.id, "tier": chosen.tier, "category": chosen.category, "done": is_done, "accepted": is_accepted, "grade": grade}));
            tried.push(chosen.id.clone());
            if self.stalls >= self.arguments.max_stalls {
                return Ok((Ending::NoProgress, results));
            }
        }
        Ok((Ending::Done, results))
    }

    /// Ends the claim. A task that the agent closed although its work was not accepted is opened again.
    fn settle(
        &self,
        assignment: &Assignment,
        before: Option<(&Task, &str)>,
        is_accepted: bool,
    ) -> Result<bool> {
        let (mut desk, id) = (Desk::open(self.workspace, None, true)?, &assignment.work);
        let now = desk.board.find(id).map(|at| &desk.board.tasks[at]);
        let is_closed = match (before, now) {
            (Some((old, _)), Some(new)) => {
                new.state.is_finished() || new.recurs.is_some() && new.wait > old.wait
            }
            (Some(_), None) => true,
            // Only `tasks done` ends the claim of an idea or a lane.
            (None, _) => !desk.is_claimed(id),
        };
        if let Some(((old, source), file)) =
            before.zip(desk.file_of(id)).filter(|_| is_closed && !is_accepted)
        {
            let reopened = Task::with_state(
                &sign_files::read(&file)?,
                if old.state.is_open() { old.state } else { State::Todo },
            );
            write_in_place(
                &file,
                &reopened.filter(|_| old.recurs.is_none()).unwrap_or_else(|| source.to_owned()),
            )?;
        }
        desk.mark_done(id, is_closed && is_accepted && desk.file_of(id).is_some())?;
        Ok(is_closed && is_accepted)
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
            grade: Some(grade),
            ..Record::new("next", &assignment.claim, "grade")
        })?;
        Ok(grade)
    }
}
