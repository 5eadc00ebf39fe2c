//! One piece of work in an unattended run: its claim, what it is validated against, and its end.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use checkrail_core::tasks::Task;
use checkrail_core::tasks::select::{Candidate, Selection};
use checkrail_core::validators::Baseline;
use checkrail_engine::files::{text, writing};
use checkrail_engine::store::digest;
use checkrail_engine::world::Workspace;
use serde::{Deserialize, Serialize};

use super::Desk;
use crate::validate::{Plan, Report, Scope, Stage};

/// Short, and renewed while the agent works, so that a run that is killed soon frees its task.
const LEASE_MINUTES: u32 = 10;

/// How things stood before the work. It is kept until the work is accepted, so that a second try is
/// not excused what the first left behind.
#[derive(Serialize, Deserialize)]
struct Start {
    commit: Option<String>,
    known: Baseline,
}

pub struct Assignment<'a> {
    workspace: &'a Workspace,
    plan: &'a Plan,
    work: String,
    pub claim: String,
    /// The task, its file and that file's text, as they were.
    task: Option<(Task, PathBuf, String)>,
    start: Start,
    /// The commits that the branches were at.
    tips: HashSet<String>,
    /// How often the validators have turned the work back.
    pub rejections: i32,
}

fn branch_tips(plan: &Plan) -> Result<HashSet<String>> {
    if !plan.git.is_repository() {
        return Ok(HashSet::new());
    }
    let listed = plan.git.ask(&["for-each-ref", "--format=%(objectname)", "refs/heads"])?;
    Ok(listed.lines().map(str::to_owned).collect())
}

fn start_name(work: &str) -> String {
    format!("start-{}", digest(work))
}

impl<'a> Assignment<'a> {
    pub fn take(
        mut desk: Desk<'a>,
        chosen: &Candidate,
        selection: &Selection,
        run: &str,
        plan: &'a Plan,
    ) -> Result<Self> {
        let workspace = desk.workspace;
        let work = chosen.id.clone();
        let claim = desk.claim(chosen, selection, Some(LEASE_MINUTES), Some(run))?.id;
        let task = match chosen.task.zip(desk.file_of(&work)) {
            Some((at, file)) => {
                let source = text::read(&file)?;
                Some((desk.board.tasks[at].clone(), file, source))
            }
            None => None,
        };
        // Other agents need not wait for the lock while the project is validated.
        drop(desk);
        let earlier: Option<Start> =
            workspace.store.cached(&workspace.project(), &start_name(&work));
        let is_gone = match earlier.as_ref().and_then(|start| start.commit.as_ref()) {
            Some(commit) => plan.git.commit_named(commit)?.is_none(),
            None => false,
        };
        let start = if let Some(earlier) = earlier
            && !is_gone
        {
            earlier
        } else {
            let commit = plan.git.commit_named("HEAD")?;
            Start {
                known: Baseline::of(plan.check(&Scope::Since(commit.clone()))?.remarks.iter()),
                commit,
            }
        };
        workspace.store.cache(&workspace.project(), &start_name(&work), &start);
        Ok(Self {
            workspace,
            plan,
            work,
            claim,
            task,
            start,
            tips: branch_tips(plan)?,
            rejections: 0,
        })
    }

    pub fn renew(&self) {
        // If this fails the lease lapses, which only lets another agent join in.
        Desk::open(self.workspace, None, true)
            .and_then(|mut desk| desk.renew(&self.work, Some(LEASE_MINUTES)))
            .ok();
    }

    /// All that has changed since the start, also on branches that the agent has left again.
    pub fn validate(&mut self) -> Result<Report> {
        let mut report = self.plan.check(&Scope::Since(self.start.commit.clone()))?;
        for tip in &branch_tips(self.plan)? - &self.tips {
            // A branch that this work tree has never been on is another agent's.
            if !self.plan.git.ask(&["reflog", "--format=%H", "-n", "1000"])?.contains(&tip) {
                continue;
            }
            let known = self.tips.iter().cloned().chain(["HEAD".to_owned()]).collect();
            report.absorb(self.plan.check(&Scope::Commits { tip, known, remotes: None })?);
        }
        self.start.known.subtract_from(&mut report.remarks);
        report.journal(self.workspace, Stage::Run);
        ensure!(
            report.unchecked.is_empty() || report.failures() > 0,
            "{}",
            report.unchecked.join("; ")
        );
        if report.failures() > 0 {
            self.rejections += 1;
        }
        Ok(report)
    }

    /// Ends the claim, and says whether the work is done. A task that the agent closed although its
    /// work was not accepted is opened again.
    pub fn settle(&self, is_accepted: bool) -> Result<bool> {
        let mut desk = Desk::open(self.workspace, None, true)?;
        let id = &self.work;
        let is_closed = match (&self.task, desk.board.find(id).map(|at| &desk.board.tasks[at])) {
            (Some((old, ..)), Some(new)) => {
                new.state.is_finished() || new.recurs.is_some() && new.wait > old.wait
            }
            (Some(_), None) => true,
            // Only `tasks done` ends the claim of an idea or a lane.
            (None, _) => desk.claim_of(id).is_none(),
        };
        if is_accepted {
            self.workspace.store.uncache(&self.workspace.project(), &start_name(id));
        } else if is_closed && let Some((old, file, source)) = &self.task {
            // Only the state is put back, so that the agent's notes stay. A task that recurs has a
            // new date too.
            let reopened = match text::read(file) {
                Ok(current) if old.recurs.is_none() => Task::with_state(&current, old.state),
                _ => None,
            };
            writing::write(&self.workspace.project(), file, reopened.as_ref().unwrap_or(source))?;
        }
        desk.mark_done(id, is_closed && is_accepted && desk.file_of(id).is_some())?;
        Ok(is_closed && is_accepted)
    }
}
