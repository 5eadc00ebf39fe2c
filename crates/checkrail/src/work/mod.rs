//! Chooses and claims work: the task files, the journal and the claims, put before the selector.

mod assignment;
mod feed;
mod files;
mod history;

use std::collections::HashMap;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
pub use assignment::Assignment;
use checkrail_core::work::balance::{Balance, Turn};
use checkrail_core::work::board::{Board, Situation};
use checkrail_core::work::select::{Candidate, Selection, Selector, tier_of};
use checkrail_core::work::{State, Task};
use checkrail_core::{Facts, dates};
use checkrail_effects::text::{from_os, to_path};
pub use files::{TaskFile, TaskFolder};
pub use history::history;
use jiff::{Timestamp, ZonedDateTime};
use rayon::prelude::*;

use crate::guard::Guard;
use crate::store::{Claim, Claims, LockedClaims, Record};
use crate::supervisor;
use crate::wiring::{read_settings, write_in_place};
use crate::workspace::{Workspace, text_files};

const DAYS_READ: u32 = 90;
const PROBE_TIME: Duration = Duration::from_secs(10);

/// The tasks as they were at one moment.
pub struct Desk<'a> {
    pub workspace: &'a Workspace,
    pub guard: Guard<'a>,
    pub folder: TaskFolder,
    pub board: Board,
    pub files: HashMap<String, TaskFile>,
    pub now: ZonedDateTime,
    agent: Option<String>,
    /// For each piece of work that is not free, why.
    pub taken: HashMap<String, String>,
    probes: HashMap<String, Result<(), String>>,
    lock: Option<LockedClaims>,
}

impl<'a> Desk<'a> {
    /// With `locks`, nobody else can claim or finish anything until it is dropped.
    pub fn open(workspace: &'a Workspace, agent: Option<&str>, locks: bool) -> Result<Self> {
        let (mut guard, folder) = (Guard::new("next", workspace), TaskFolder::find(workspace));
        let lock = locks.then(|| workspace.store.lock_claims(&folder.shared_name)).transpose();
        let lock = lock.context("the claims cannot be locked")?;
        let now = ZonedDateTime::now();
        let (board, files) = folder.read(workspace, &mut guard.settings.policy, now.time_zone())?;
        let in_gptme = || {
            Some(
                read_settings(&folder.root.join("gptme.toml"))["agent"]["name"]
                    .as_str()?
                    .to_owned(),
            )
        };
        let agent =
            agent.map(str::to_owned).or(guard.settings.policy.next.agent.clone()).or_else(in_gptme);
        let (taken, probes) = (folder.gptodo_locks(), HashMap::new());
        let mut desk =
            Self { workspace, guard, folder, board, files, now, agent, taken, probes, lock };
        desk.note_claims(&workspace.store.claims(&desk.folder.shared_name));
        Ok(desk)
    }

    fn note_claims(&mut self, claims: &Claims) {
        for (id, claim) in claims {
            let by =
                claim.holder.as_ref().map(|holder| format!(" by {holder}")).unwrap_or_default();
            let why = match &claim.done_in {
                Some(tree) if to_path(tree) == self.folder.root => continue,
                Some(tree) => format!("it has been done in {}", self.workspace.places().show(tree)),
                None => format!("it is claimed{by} until {}", self.local(claim.until)),
            };
            self.taken.insert(id.clone(), why);
        }
    }

    pub fn local(&self, time: Timestamp) -> String {
        dates::written(&time.to_zoned_datetime(self.now.time_zone().clone()))
    }

    /// Registers every probe as a setting that needs trust, and returns those that have it.
    pub fn admit_probes(&mut self) -> Vec<usize> {
        let trusted =
            std::cell::LazyCell::new(|| self.workspace.store.trusted(&self.workspace.project()));
        let open = self.board.tasks.iter().enumerate().filter(|(_, task)| task.state.is_open());
        let probes = open.filter_map(|(at, task)| {
            Some((at, format!("the probe of task {}: {}", task.id, task.probe()?)))
        });
        probes
            .filter_map(|(at, setting)| {
                self.guard.settings.policy.admit(setting, &trusted).then_some(at)
            })
            .collect()
    }

    pub fn run_probes(&mut self) {
        let trusted = self.admit_probes();
        let (board, root) = (&self.board, &self.folder.root);
        let probe = |(at, task): (usize, &Task)| {
            let command = task.probe().filter(|_| board.wants_probe(at))?;
            let outcome = match trusted.binary_search(&at) {
                Err(_) => Err("its probe is not run until `checkrail trust`".to_owned()),
                Ok(_) => match supervisor::bounded(
                    Command::new("sh").args(["-c", command]).current_dir(root),
                    PROBE_TIME,
                ) {
                    Ok((Some(status), _)) if status.success() => Ok(()),
                    Ok((Some(status), _)) => Err(format!("its probe ended with {status}")),
                    Ok((None, _)) => {
                        Err(format!("its probe took over {} seconds", PROBE_TIME.as_secs()))
                    }
                    Err(error) => Err(format!("its probe could not be run: {error}")),
                },
            };
            Some((task.id.clone(), outcome))
        };
        self.probes = board.tasks.par_iter().enumerate().filter_map(probe).collect();
    }

    pub fn situation(&self) -> Situation<'_> {
        Situation {
            now: &self.now,
            agent: self.agent.as_deref(),
            taken: &self.taken,
            probes: &self.probes,
        }
    }

    pub fn select(&self, states: Option<&[State]>) -> Selection {
        let settings = &self.guard.settings.policy.next;
        let back = Duration::from_hours(24) * settings.neglect_days.max(DAYS_READ);
        let since = self.now.timestamp().checked_sub(back).unwrap_or_default();
        let history =
            history(self.workspace, Some(&self.workspace.places().project), since, settings);
        let balance =
            Balance { settings, history: &history, now: self.now.timestamp().as_second() };
        let selector = Selector {
            board: &self.board,
            situation: &self.situation(),
            balance: &balance,
            states,
        };
        selector.select(&|| self.feed())
    }

    pub fn task_named(&self, id: &str) -> Result<usize> {
        let missing = || format!("there is no task `{id}`{}", self.board.suggestion(id));
        self.board.find(id).with_context(missing)
    }

    fn claims(&mut self) -> &mut LockedClaims {
        self.lock.as_mut().expect("whatever changes a claim opens the desk with its lock")
    }

    /// `lease` is in minutes. Without it, the task's own or the configured one holds.
    fn end_of_lease(&self, id: &str, lease: Option<u32>) -> Timestamp {
        let own = || {
            self.board.tasks[self.board.find(id)?].text("lock_timeout_hours")?.parse::<f64>().ok()
        };
        let hours = lease.map(|it| f64::from(it) / 60.0).or_else(own).filter(|it| *it > 0.0);
        let hours =
            hours.unwrap_or(f64::from(self.guard.settings.policy.next.lease_minutes) / 60.0);
        Timestamp::now() + Duration::from_secs_f64(hours.min(24.0 * 365.0) * 3600.0)
    }

    /// Takes the lease, and journals the choice as a session of its category.
    pub fn claim(
        &mut self,
        chosen: &Candidate,
        selection: &Selection,
        lease: Option<u32>,
        run: Option<&str>,
    ) -> Result<Claim> {
        let id = format!("claim-{}", uuid::Uuid::now_v7());
        let until = self.end_of_lease(&chosen.id, lease);
        let claim = Claim {
            id,
            holder: self.agent.clone(),
            run: run.map(str::to_owned),
            until,
            done_in: None,
        };
        self.claims().claims.insert(chosen.id.clone(), claim.clone());
        self.claims().save().context("the claim cannot be written")?;
        let is_active = |task: usize| tier_of(&self.board.tasks[task]) == Some(1);
        let turn = Turn {
            started: self.now.timestamp().as_second(),
            category: chosen.category.clone(),
            work: Some(chosen.id.clone()),
            fired: selection.fired.clone(),
            blocked: chosen.tier == 3
                && selection.fired.is_empty()
                && selection.blocked.iter().any(|it| is_active(it.task)),
            ..Turn::default()
        };
        self.workspace.store.record(&Record {
            project: self.workspace.places().project.clone(),
            subject: chosen.id.clone(),
            category: Some(chosen.category.clone()),
            run: run.map(str::to_owned),
            turn: Some(turn),
            ..Record::new("next", &claim.id, "claim")
        })?;
        Ok(claim)
    }

    /// `None` if nobody has it.
    pub fn renew(&mut self, id: &str, lease: Option<u32>) -> Result<Option<Claim>> {
        let until = self.end_of_lease(id, lease);
        let held = self.claims().claims.get_mut(id).filter(|claim| claim.done_in.is_none());
        let renewed = held.map(|claim| {
            claim.until = until;
            claim.clone()
        });
        self.claims().save()?;
        Ok(renewed)
    }

    pub fn claim_of(&mut self, id: &str) -> Option<&Claim> {
        self.claims().claims.get(id).filter(|claim| claim.done_in.is_none())
    }

    /// False if nobody had it.
    pub fn release(&mut self, id: &str) -> Result<bool> {
        let was_held = self.claims().claims.remove(id).is_some();
        self.claims().save()?;
        Ok(was_held)
    }

    /// Returns when it comes back, if it recurs.
    pub fn finish(&mut self, id: &str) -> Result<Option<String>> {
        let (file, mut due) = (self.file_of(id), None);
        if let Some(task) = self.board.find(id).map(|at| self.board.tasks[at].clone()) {
            let typo =
                task.problems.iter().find(|it| it.is_error && it.message.starts_with("`recur`"));
            typo.map_or(Ok(()), |problem| Err(anyhow::anyhow!("{}", problem.message)))?;
            // Saying it twice must not skip an occurrence.
            let was_done =
                self.claims().claims.get(id).is_some_and(|claim| claim.done_in.is_some());
            if was_done && task.recurs.is_some() && task.wait > Some(self.now.timestamp()) {
                return Ok(task.text("wait"));
            }
        }
        if let Some(file) = &file {
            let shown = self.workspace.show(file);
            let source = text_files::read(file).with_context(|| format!("cannot read {shown}"))?;
            let changed = if let Some(at) = self.board.find(id) {
                let unchanged = || {
                    format!(
                        "the front matter of {shown} is not valid YAML with one key to a line, so it was left as it is"
                    )
                };
                let (text, again) =
                    self.board.tasks[at].finished(&source, &self.now).with_context(unchanged)?;
                due = again;
                text
            } else {
                let backlog = checkrail_core::work::ideas::Backlog::parse(&source);
                let Some(idea) = backlog.ideas.iter().find(|it| it.id == id) else {
                    bail!("{shown} has no `{id}`")
                };
                if idea.is_open { idea.closed_in(&source) } else { source }
            };
            write_in_place(file, &changed).with_context(|| format!("cannot change {shown}"))?;
        }
        self.mark_done(id, file.is_some())?;
        Ok(due)
    }

    /// With `holds`, other work trees are kept off it for one more lease.
    pub fn mark_done(&mut self, id: &str, holds: bool) -> Result<()> {
        let (until, done_in) = (self.end_of_lease(id, None), Some(from_os(&self.folder.root)));
        let held = self.claims().claims.remove(id);
        let claim = Claim {
            id: held.map(|it| it.id).unwrap_or_default(),
            holder: None,
            run: None,
            until,
            done_in,
        };
        self.claims().claims.extend(holds.then(|| (id.to_owned(), claim)));
        Ok(self.claims().save()?)
    }

    /// The file that describes a task or an idea.
    pub fn file_of(&self, id: &str) -> Option<std::path::PathBuf> {
        match self.files.get(id) {
            Some(file) => Some(file.path.clone()),
            None => self.ideas_file().filter(|_| id.starts_with("idea:")),
        }
    }
}
