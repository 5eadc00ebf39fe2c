//! Screens and reviewers: the guardrails that read an event's text.

use std::time::Duration;

use checkrail_core::event::Event;
use checkrail_core::reviewers::{FAILED, MAX_SECONDS, Material, Message, Reviewer};
use checkrail_core::screens::without_personal_data;
use checkrail_core::subject::Subject;
use checkrail_core::{Action, Finding, Verdict};
use checkrail_effects::text::{clip, printable};
use serde_json::Value;

use super::Guard;
use crate::last_resort;
use crate::review::Reviewing;
use crate::store::Record;

/// How many of a session's calls a reviewer is told of.
const MAX_CALLS: usize = 150;

impl Guard<'_> {
    /// Adds to `verdict` and never takes from it. True if what it adds stops the event.
    pub fn read_text(&self, event: &Event, verdict: &mut Verdict) -> bool {
        let policy = &self.settings.policy;
        if !policy.has_text_checks() {
            return false;
        }
        let Some(mut subject) = Subject::of(&event.kind) else { return false };
        let known = verdict.findings.len();
        let screened =
            policy.screens.iter().map(|it| it.check(&subject, self.conversation.can_mask));
        verdict.findings.extend(screened.flatten());
        if subject.kind == "tool" && self.conversation.arguments.is_object() {
            subject.text = fields("", &self.conversation.arguments).into();
        }
        // What is refused already need not cost a review, or leave the machine.
        if verdict.action() < Action::Deny {
            verdict.findings.extend(self.review(event, subject));
        }
        verdict.undo.take_if(|_| verdict.findings.iter().any(|it| it.action == Action::Deny));
        verdict.findings[known..].iter().any(|finding| finding.action.stops())
    }

    pub fn mode(&self) -> String {
        let (panel, store) = (&self.settings.policy.panel, &self.workspace.store);
        let chosen =
            (!panel.modes.is_empty()).then(|| store.chosen_mode(&self.workspace.project()));
        panel.mode(self.conversation.mode.as_deref(), chosen.flatten().as_deref()).to_owned()
    }

    fn review(&self, event: &Event, subject: Subject) -> Vec<Finding> {
        let mut reviewers = self.settings.policy.panel.active(&self.mode());
        reviewers.retain(|reviewer| subject.is_among(&reviewer.on));
        if reviewers.is_empty() {
            return Vec::new();
        }
        let mut reviewing = Reviewing::new(&self.settings.policy, &self.workspace.store);
        let material = self.material(event, subject, &reviewers);
        reviewing.time_left =
            Duration::from_secs(MAX_SECONDS.into()).saturating_sub(self.started.elapsed());
        last_resort::allow(u32::try_from(reviewing.time_left.as_secs()).unwrap_or(0) + 4);
        let reviews = reviewing.all(&reviewers, &material);
        let each = reviews.iter().zip(&reviewers);
        let mut findings: Vec<_> = each
            .flat_map(|(review, reviewer)| review.findings(reviewer, &material.subject))
            .collect();
        // A server that is down is mentioned once in a session, and journalled every time.
        for finding in findings.iter_mut().filter(|it| it.rule == FAILED && !it.action.stops()) {
            if !event.session.is_empty() && !self.session.is_first(&finding.message) {
                finding.action = Action::Pass;
            }
        }
        findings
    }

    fn material<'s>(
        &self,
        event: &Event,
        subject: Subject<'s>,
        reviewers: &[Reviewer],
    ) -> Material<'s> {
        let records =
            || (!event.session.is_empty()).then(|| self.workspace.store.records_of(&event.session));
        let mut messages = Vec::new();
        if reviewers.iter().any(|it| it.include_base_message || it.message_count > Some(0)) {
            messages = self.conversation.earlier();
            if messages.is_empty() {
                messages.extend(records().iter().flatten().filter_map(message));
            }
            // A transcript may already hold the very text under review.
            messages.pop_if(|last| last.content.trim() == subject.text.trim());
        }
        let journal = reviewers.iter().any(|it| it.include_journal).then(records).flatten();
        Material { subject, messages, journal: journal.as_deref().map(calls) }
    }

    /// Keeps the personal data that screens look for out of the journal.
    pub(super) fn anonymise(&self, record: &mut Record) {
        let screens = &self.settings.policy.screens;
        if !screens.is_empty() {
            let findings = record.findings.iter_mut();
            let of_findings =
                findings.flat_map(|it| it.evidence.iter_mut().chain([&mut it.message]));
            for text in of_findings.chain([&mut record.subject]).chain(&mut record.error) {
                *text = without_personal_data(screens, text).into_owned();
            }
        }
    }
}

/// One line for each argument. Strings are not escaped, which would hide secrets from the mask.
fn fields(name: &str, value: &Value) -> String {
    match value {
        Value::Object(all) => all
            .iter()
            .map(|(key, it)| fields(format!("{name}.{key}").trim_start_matches('.'), it))
            .collect(),
        Value::Array(all) => all.iter().map(|item| fields(name, item)).collect(),
        Value::String(text) => format!("{name}: \"{text}\"\n"),
        other => format!("{name}: {other}\n"),
    }
}

fn message(record: &Record) -> Option<Message> {
    match record.event.as_str() {
        "prompt" => Some(Message::new("user", &record.subject)),
        "answer" => Some(Message::new("assistant", &record.subject)),
        _ => None,
    }
}

/// Each call of a session and how it ended, one to a line.
fn calls(records: &[Record]) -> Vec<String> {
    let calls: Vec<_> = records.iter().enumerate().filter(|(_, it)| it.event == "call").collect();
    let (older, recent) = calls.split_at(calls.len().saturating_sub(MAX_CALLS));
    let line = |&(at, call): &(usize, &Record)| {
        let next = records[at + 1..].iter().find(|it| it.call == call.call);
        let ending = match next.filter(|it| it.event == "result") {
            None if call.action == Action::Deny => "was refused".to_owned(),
            None => "has no result, so it may not have run".to_owned(),
            Some(Record { error: None, .. }) => "succeeded".to_owned(),
            Some(Record { exit_code: Some(code), .. }) => format!("failed with exit code {code}"),
            Some(_) => "failed".to_owned(),
        };
        let tool = call.tool.as_deref().unwrap_or_default();
        printable(&format!("{tool}: {} -> {ending}", clip(&call.subject, 300)))
    };
    let gap =
        (!older.is_empty()).then(|| format!("({} earlier calls are not listed)", older.len()));
    gap.into_iter().chain(recent.iter().map(line)).collect()
}
