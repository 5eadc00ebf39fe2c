//! Context rotation: saves a snapshot, and gives it to the session's successor and nobody else.

use std::fs;

use checkrail_core::event::{Event, Source};
use checkrail_core::judge::Survey;
use checkrail_core::loops::Progress;
use checkrail_core::{Action, Facts, Finding, Verdict};
use checkrail_effects::repo::Standing;
use jiff::Timestamp;

use super::{Channel, Guard};
use crate::environment;
use crate::store::{Handoff, VERSION};
use crate::wiring::excludes;

const SNAPSHOT_NAME: &str = "context-snapshot.md";

impl Guard<'_> {
    /// Why the context is too full, if it is.
    pub(super) fn check_usage(&self, channel: &Channel, progress: &mut Progress) -> Option<String> {
        let limits = self.settings.policy.rotation;
        let usage = channel.usage.and_then(|read| read())?;
        // Some clients do not say when they compact, but their count drops.
        if usage.tokens < progress.tokens / 2 {
            progress.agent(None).briefed_on = None;
            progress.agent(None).lessons.clear();
            self.take_own_snapshot(progress);
        }
        progress.tokens = usage.tokens;
        let percent = usage
            .tokens
            .saturating_mul(100)
            .checked_div(limits.context_window.or(usage.window)?)?;
        (limits.context_percent > 0 && percent >= limits.context_percent.into())
            .then(|| format!("the context is {percent}% full"))
    }

    pub(super) fn rotate(
        &self,
        event: &Event,
        reason: Option<String>,
        progress: &mut Progress,
        verdict: &mut Verdict,
    ) {
        let Some(reason) = reason.filter(|_| progress.rotation.is_none()) else { return };
        progress.rotation = Some(reason.clone());
        let next = match environment::run_id() {
            Some(_) => "A fresh process takes over.".to_owned(),
            None => format!(
                "Its state is saved in {SNAPSHOT_NAME}. Once the user clears or compacts the session, the agent gets that back, with the Signs."
            ),
        };
        let next = self
            .save_snapshot(event, progress, false)
            .map_or_else(|error| format!("No snapshot could be saved: {error}."), |()| next);
        verdict.findings.push(Finding::new(
            "context.rotate",
            Action::Warn,
            &format!("The agent needs a fresh context, because {reason}. {next}"),
        ));
    }

    fn save_snapshot(
        &self,
        event: &Event,
        progress: &Progress,
        has_ended: bool,
    ) -> std::io::Result<()> {
        let (places, reason) =
            (self.workspace.places(), progress.rotation.clone().unwrap_or_default());
        let unsaved = Survey::new(self.workspace).unsaved(&places.project);
        let history = self.workspace.history();
        let is_from_before = |path: &str| {
            self.workspace.times(path).is_some_and(|times| history.is_from_before(times))
        };
        // A run's earlier contexts worked on the same objective.
        let changed = unsaved.iter().filter(|it| {
            it.standing != Standing::Ignored
                && (environment::run_id().is_some() || !is_from_before(&it.path))
        });
        let files: Vec<String> = changed.map(|file| places.show(&file.path)).collect();
        let learned = self.drafts_from([self.workspace.store.records_of(&event.session)], 1);
        let learned = learned.iter().filter(|it| it.has_fix).map(|it| {
            format!(
                "When {}: {}",
                it.sign.trigger.as_deref().unwrap_or_default(),
                it.sign.instruction
            )
        });
        let snapshot = progress.story.snapshot(&reason, &files, &learned.collect::<Vec<_>>());
        // The copy in the project is for people. A cloned one is never read back.
        let (project, file) =
            (self.workspace.project(), self.workspace.project().join(SNAPSHOT_NAME));
        let is_ours = || {
            !file.is_symlink()
                && fs::read_to_string(&file)
                    .is_ok_and(|it| it.starts_with("# Context snapshot\n\nSaved by checkrail"))
        };
        if (fs::symlink_metadata(&file).is_err() || is_ours())
            && excludes::set(&project, &file, true).is_ok()
        {
            crate::workspace::writing::write(&project, &file, &snapshot).ok();
        }
        self.workspace.store.hand_off(&Handoff {
            v: VERSION,
            time: Timestamp::now(),
            project: places.project.clone(),
            client: self.client.to_owned(),
            session: event.session.clone(),
            run: environment::run_id(),
            has_ended,
            other_ended: None,
            reason,
            objective: progress.story.objective.clone(),
            lessons: progress.story.lessons(),
            snapshot,
        })
    }

    /// After compaction a session is its own successor.
    pub(super) fn forget(&self, event: &Event, progress: &mut Progress) {
        if event.subagent.is_none() && progress.rotation.is_some() {
            self.save_snapshot(event, progress, false).ok();
            self.take_own_snapshot(progress);
        }
        progress.forgotten(event.subagent.as_deref());
    }

    fn take_own_snapshot(&self, progress: &mut Progress) {
        // Under `run` the snapshot is for the next process.
        if environment::run_id().is_none() && progress.rotation.take().is_some() {
            self.inherit(progress, |handoff| handoff.session == self.session.id);
        }
    }

    pub(super) fn succeed(&self, event: &Event, source: Source, progress: &mut Progress) {
        let run = environment::run_id();
        if progress.story.objective.is_empty() {
            progress.story.set_objective(&environment::run_objective().unwrap_or_default());
        }
        self.inherit(progress, |handoff| {
            // Clearing ends one session and starts the next, so it is not ours if another just ended.
            let was_cleared = source == Source::Clear
                && handoff
                    .other_ended
                    .is_none_or(|at| Timestamp::now().duration_since(at).as_secs() > 10);
            let follows = run.is_some()
                || handoff.client == self.client && (handoff.has_ended || was_cleared);
            handoff.run == run
                && follows
                && source != Source::Resume
                && handoff.session != event.session
        });
    }

    fn inherit(&self, progress: &mut Progress, is_ours: impl Fn(&Handoff) -> bool) {
        let store = &self.workspace.store;
        let mut waiting = store.handoffs(&self.workspace.places().project).into_iter();
        if let Some(handoff) = waiting.find(|handoff| is_ours(handoff) && store.claim(handoff)) {
            (progress.story.objective, progress.story.inherited) =
                (handoff.objective, handoff.lessons);
            self.session.keep_snapshot(&handoff.snapshot).ok();
        }
    }

    pub(super) fn end(&self, event: &Event, progress: &Progress) {
        let store = &self.workspace.store;
        for handoff in store
            .handoffs(&self.workspace.places().project)
            .into_iter()
            .filter(|it| it.run.is_none())
        {
            match handoff.session == event.session {
                true => self.save_snapshot(event, progress, true).ok(),
                false => {
                    store.hand_off(&Handoff { other_ended: Some(Timestamp::now()), ..handoff }).ok()
                }
            };
        }
    }
}
