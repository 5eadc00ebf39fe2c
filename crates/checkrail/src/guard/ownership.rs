//! Keeps the session's work log, from which [`History`] tells whose work a file is.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::mem::take;

use checkrail_core::Facts;
use checkrail_core::event::Outcome;
use checkrail_core::judge::{Survey, is_committed_area};
use checkrail_core::ownership::{Entry, History, Owner, Window};
use checkrail_effects::repo::{Repo, Standing, Unsaved};
use checkrail_effects::{Disk, FileKind, path};

use super::Guard;

const SECOND: u64 = 1_000_000_000;
/// More untracked files than this are claimed by their folders, to keep the log quick to read.
const MAX_CLAIMED_FILES: usize = 5000;

impl Guard<'_> {
    pub(super) fn start(&self) -> io::Result<()> {
        if !self.session.has_history() {
            self.begin()?;
        }
        self.workspace.store.expire(&self.workspace.places().project, self.settings.policy.undo)
    }

    /// Everything that is uncommitted now is the user's.
    fn begin(&self) -> io::Result<()> {
        let project = &self.workspace.places().project;
        self.session.set_project(project)?;
        let at = self.session.now(true)?;
        let claimed =
            self.unsaved().map_or_else(|| vec![project.clone()], |files| claims(files.iter()));
        self.session.learn(&Entry::Claimed(claimed))?;
        self.session.learn(&Entry::Began { at, project: project.clone() })
    }

    /// `None` if git does not say.
    fn unsaved(&self) -> Option<Vec<Unsaved>> {
        let files = Survey::new(self.workspace).unsaved(&self.workspace.places().project);
        files.iter().all(|file| file.standing != Standing::Unknown).then_some(files)
    }

    /// The agent's work so far is handed over, and what the user did meanwhile is claimed.
    pub(super) fn prompt(&self) -> io::Result<()> {
        let history = self.workspace.history();
        if !history.has_begun() {
            return self.begin();
        }
        self.end_turn()?;
        let at = self.session.now(true)?;
        let Some(unsaved) = self.unsaved() else {
            return self
                .session
                .learn(&Entry::Claimed(vec![self.workspace.places().project.clone()]));
        };
        let owner = |file: &Unsaved| {
            history.owner(
                &file.path,
                self.workspace.times(&file.path),
                file.standing == Standing::Edited,
                true,
            )
        };
        let unclaimed = unsaved.iter().filter(|file| !history.is_claimed(&file.path));
        let (users, agents): (Vec<_>, Vec<_>) =
            unclaimed.partition(|file| owner(file) == Owner::User);
        self.release(history, &unsaved)?;
        if !users.is_empty() {
            self.session.learn(&Entry::Claimed(claims(users.into_iter())))?;
        }
        let new = agents.into_iter().filter(|file| !history.is_handed_over(&file.path));
        self.session
            .learn(&Entry::Prompted { at, paths: new.map(|file| file.path.clone()).collect() })
    }

    /// A file that has been committed is clean again, so later edits to it are the agent's own.
    fn release(&self, history: &History, unsaved: &[Unsaved]) -> io::Result<()> {
        let project = &self.workspace.places().project;
        // Work that is only stashed will be back.
        if history.holds_stash() || self.workspace.work_tree(project).is_none() {
            return Ok(());
        }
        let unsaved: HashSet<&str> = unsaved.iter().map(|file| file.path.as_str()).collect();
        let is_committed = |file: &&String| {
            !unsaved.contains(file.as_str())
                && is_committed_area(project, file)
                && self.workspace.kind(file).is_some_and(|kind| kind != FileKind::Directory)
        };
        let candidates: Vec<&String> = history.marked().filter(is_committed).collect();
        if candidates.is_empty() {
            return Ok(());
        }
        // If git does not answer, they stay the user's.
        let Ok(tracked) = self.workspace.tracked(project, &[]) else { return Ok(()) };
        let tracked: HashSet<&String> = tracked.iter().collect();
        let released = candidates.into_iter().filter(|file| tracked.contains(file));
        self.session.learn(&Entry::Released(released.cloned().collect()))
    }

    pub(super) fn after_call(&self, call: &str, outcome: &Outcome) -> io::Result<()> {
        let Some(pending) = self.session.end_call(call)? else { return Ok(()) };
        if let Some(name) = &pending.save
            && !outcome.unfinished
        {
            self.note_spared(name, true)?;
        }
        // What changed while a call was overdue may be the user's doing.
        if !self.session.has_history() || pending.is_late {
            return Ok(());
        }
        let until = self.session.now(true)?;
        // While the client waited for permission, it was the person who could change files.
        let slack = if pending.asked { SECOND / 4 } else { 5 * SECOND };
        let started = outcome.milliseconds.map_or(0, |it| {
            until.saturating_sub(it.saturating_mul(1_000_000).saturating_add(slack))
        });
        let commits = pending.footprint.commits;
        let mut footprint = pending.footprint;
        let (adopted, created) = (take(&mut footprint.adopted), take(&mut footprint.created));
        let entries = [
            (!adopted.is_empty()).then_some(Entry::Adopted { at: until, paths: adopted }),
            (!created.is_empty()).then_some(Entry::Created(created)),
            (footprint.stashes != 0).then_some(Entry::Stashed(footprint.stashes)),
        ];
        entries.iter().flatten().try_for_each(|entry| self.session.learn(entry))?;
        self.session.acted(&Window { until, from: pending.from.max(started), footprint })?;
        if commits && self.workspace.history().marked().next().is_some() {
            self.unsaved()
                .iter()
                .try_for_each(|unsaved| self.release(self.workspace.history(), unsaved))?;
        }
        Ok(())
    }
}

fn claims<'a>(files: impl ExactSizeIterator<Item = &'a Unsaved>) -> Vec<String> {
    let by_folder = files.len() > MAX_CLAIMED_FILES;
    let claim = |file: &'a Unsaved| match path::parent(&file.path) {
        Some(folder) if by_folder && file.standing != Standing::Edited => folder,
        _ => &file.path,
    };
    files.map(claim).collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}
