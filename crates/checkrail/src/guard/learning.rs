//! Drafts Signs from the journal, and appends them where the user has asked for that.

use std::collections::HashMap;

use checkrail_core::event::{Event, Kind};
use checkrail_core::signs::drafts::{Draft, Failures, Step};
use checkrail_core::signs::teachable::is_teachable;
use checkrail_core::{Action, Facts, Finding, Verdict};
use checkrail_effects::Input;

use super::Guard;
use crate::store::Record;
use crate::workspace::sign_files;

/// How many of the latest sessions, in any project, are searched.
const SESSIONS_SEARCHED: usize = 200;

impl Guard<'_> {
    /// The Signs that this project's failures call for and that it does not have.
    pub fn drafts(&self) -> Vec<Draft> {
        let in_project = |records: &Vec<Record>| {
            records.last().is_some_and(|it| it.project == self.workspace.places().project)
        };
        let sessions = self.workspace.store.latest_sessions(SESSIONS_SEARCHED).filter(in_project);
        self.drafts_from(sessions, self.settings.policy.signs.threshold())
    }

    /// `sessions` are oldest first.
    pub(super) fn drafts_from(
        &self,
        sessions: impl IntoIterator<Item = Vec<Record>>,
        threshold: usize,
    ) -> Vec<Draft> {
        let mut failures = Failures::default();
        for records in sessions {
            failures.add_session(&steps(&records));
            // A survey of every file finds the same old faults each time.
            for record in records.iter().filter(|it| it.tool.as_deref() != Some("files")) {
                failures.add_findings(&record.findings);
            }
        }
        let known: Vec<_> =
            self.settings.policy.documents.iter().flat_map(|document| &document.signs).collect();
        let today = crate::environment::today();
        failures.into_drafts(threshold.max(1), &known, &today, |command| self.may_teach(command))
    }

    fn may_teach(&self, command: &str) -> bool {
        let input = Input::Shell { command: command.to_owned() };
        is_teachable(command, &self.effects(&input))
            && self.assess(&input).1.findings.iter().all(|it| it.action <= Action::Note)
    }

    /// A draft without a fix waits for the end of the turn, because the fix may still come.
    pub(super) fn learn(&self, event: &Event, verdict: &mut Verdict) {
        let signs = &self.settings.policy.signs;
        if signs.auto_append != Some(true) || signs.enabled == Some(false) {
            return;
        }
        let is_over = matches!(event.kind, Kind::Answer { .. } | Kind::End)
            || verdict.findings.iter().any(|it| it.rule == "context.rotate");
        let follows_failure = || self.session.progress().is_near_failure();
        if !(is_over && self.session.progress().story.has_failures()
            || matches!(event.kind, Kind::Result { .. }) && follows_failure())
        {
            return;
        }
        for draft in self.drafts().into_iter().filter(|draft| draft.has_fix || is_over) {
            // A Sign that the user has removed is not put back.
            if !self.workspace.store.is_first_in(
                &self.workspace.project(),
                draft.sign.trigger.as_deref().unwrap_or_default(),
            ) {
                continue;
            }
            let added = sign_files::destination(self.workspace, &self.settings.policy)
                .and_then(|file| sign_files::add(&file, &draft.sign, &[]));
            let quote = checkrail_core::signs::briefing::quote(&draft.sign);
            let message = added.map_or_else(
                |error| format!("A drafted Sign could not be added: {error}."),
                |_| format!("A Sign was added. {quote}"),
            );
            verdict.findings.push(Finding::new("signs.learned", Action::Warn, &message));
        }
    }
}

/// Each result, with the call that it belongs to.
fn steps(records: &[Record]) -> Vec<Step<'_>> {
    let mut calls = HashMap::new();
    let mut steps = Vec::new();
    for record in records {
        if record.event == "call" {
            calls.insert(&record.call, record);
        } else if record.event == "result" {
            let call = calls.remove(&record.call).unwrap_or(record);
            let is_shell = call.kind.as_deref() == Some("shell");
            steps.push(Step {
                command: &call.subject,
                is_shell,
                edits: call.edits,
                flagged: call.action > Action::Note,
                error: record.error.as_deref(),
            });
        }
    }
    steps
}
