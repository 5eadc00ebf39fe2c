//! Signs: keeps `GUARDRAILS.md` in front of the agent, and holds it to what a Sign requires first.
//!
//! A Sign that forbids something has become a rule by now; see [`crate::settings`].

mod drafts;

use std::io;

use checkrail_core::config::{Policy, Requirement};
use checkrail_core::event::Kind;
use checkrail_core::judge::Survey;
use checkrail_core::loops::signature;
use checkrail_core::signs::{Sign, briefing, cues};
use checkrail_core::{Action, Finding};
use checkrail_effects::repo::Standing;
use checkrail_effects::text::clip;
pub use drafts::{append_drafts, drafts, drafts_from};

use super::{Context, Outcome, Output};

/// More Signs than this at one call would bury the one that matters.
const MAX_REMINDERS: usize = 3;
/// Bytes of the reply that a briefing leaves for the other findings of the same event.
const RESERVED_ROOM: usize = 1500;
/// How much of the end of a failure's output is searched for a Sign's cue.
const SEARCHED_OUTPUT: usize = 16 << 10;

/// A finding for an enforced Sign, whose action an override may change.
pub(super) fn sign_finding(policy: &Policy, id: &str, action: Action, message: &str) -> Finding {
    let overridden = policy.overrides_of(id).filter_map(|change| change.action).last();
    Finding::new(id, overridden.unwrap_or(action), message)
}

/// For Signs such as ``require `cargo test` before `git commit` ``.
pub fn check_requirements(context: &Context, _: &Outcome) -> io::Result<Output> {
    let policy = context.policy();
    let is_edited_since = |time| is_edited_since(context, time);
    let unmet = context.session.progress().unmet(
        policy,
        context.effects(),
        context.places(),
        &is_edited_since,
    );
    let findings: Vec<Finding> =
        unmet.into_iter().map(|unmet| unmet_finding(policy, unmet)).collect();
    Ok(findings.into())
}

fn unmet_finding(policy: &Policy, requirement: &Requirement) -> Finding {
    let since = if requirement.since_edit { "since the last edit" } else { "in this session" };
    let (missing, to_run) = match &requirement.first[..] {
        [only] => (format!("`{only}` has not"), format!("`{only}`")),
        all => (format!("None of `{}` has", all.join("`, `")), "one of them".to_owned()),
    };
    let message = format!("{missing} succeeded {since}. {}", requirement.source);
    let mut finding = sign_finding(policy, &requirement.id, requirement.action, message.trim());
    finding.safer =
        Some(format!("Run {to_run} first, with nothing after it that hides its exit code."));
    finding
}

/// Catches the edits that no effect shows: a formatter's, or the user's own.
fn is_edited_since(context: &Context, time: u64) -> bool {
    let unsaved = Survey::new(context.workspace).unsaved(&context.places().project);
    let mut sources = unsaved.iter().filter(|file| file.standing != Standing::Ignored);
    sources
        .any(|file| context.workspace.changed_at(&file.path).is_some_and(|changed| changed >= time))
}

/// Quotes the Signs that fit a call, or the error that it ended with.
pub fn remind(context: &Context, earlier: &Outcome) -> io::Result<Output> {
    if context.policy().documents.is_empty() {
        return Ok(Output::default());
    }
    let findings = match &context.event.kind {
        Kind::Call(_) if !earlier.is_refused() => reminders(context, earlier, |sign| {
            cues::fits_call(sign, context.effects(), context.places())
        }),
        Kind::Result { outcome, .. } if outcome.failed => {
            let output = &outcome.output;
            let start = output.ceil_char_boundary(output.len().saturating_sub(SEARCHED_OUTPUT));
            let error = output[start..].to_lowercase();
            reminders(context, earlier, |sign| cues::fits_error(sign, &error))
        }
        _ => Vec::new(),
    };
    Ok(findings.into())
}

fn reminders(context: &Context, earlier: &Outcome, fits: impl Fn(&Sign) -> bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    let signs = context.policy().documents.iter().flat_map(|document| &document.signs);
    for sign in signs.filter(|sign| fits(sign)) {
        let quote = briefing::quote(sign);
        let is_quoted = earlier.verdict.findings.iter().any(|found| found.message.contains(&quote));
        if !is_quoted && !context.session.progress().was_reminded(context.subagent(), &quote) {
            context.session.progress().record_reminder(context.subagent(), &quote);
            findings.push(Finding::new("signs.reminder", Action::Note, &quote));
        }
        if findings.len() == MAX_REMINDERS {
            break;
        }
    }
    findings
}

/// Gives the Signs, and the snapshot of an earlier context, to a context that has not had them.
pub fn brief(context: &Context, earlier: &Outcome) -> io::Result<Output> {
    let documents = &context.policy().documents;
    let is_main_agent = context.subagent().is_none();
    // A prompt or an answer that is turned back carries nothing else to the model.
    let is_turned_back = earlier.is_stopped() && !matches!(context.event.kind, Kind::Call(_));
    if is_turned_back || documents.is_empty() && !context.session.has_snapshot() {
        return Ok(Output::default());
    }
    let version = documents.iter().fold(0, |all, document| all ^ signature::hash(&document.source));
    let mut progress = context.session.progress();
    // The user may have changed the Signs since the last turn.
    if is_main_agent && matches!(context.event.kind, Kind::Prompt { .. }) {
        progress.agent(None).briefed_on.take_if(|briefed| *briefed != version);
    }
    let mut room = context.door.room.saturating_sub(RESERVED_ROOM);
    if room == 0 {
        return Ok(Output::default());
    }
    let mut snapshot = None;
    if is_main_agent && let Some(text) = context.session.take_snapshot() {
        let body = clip(&format!("Carry on from here.\n\n{text}"), room * 2 / 3);
        room = room.saturating_sub(body.len());
        snapshot = Some(note("context.snapshot", "The snapshot was given to the agent.", body));
    }
    let mut findings = Vec::new();
    if progress.agent(context.subagent()).briefed_on.is_none() {
        progress.agent(context.subagent()).briefed_on = Some(version);
        if let Some(body) = briefing::brief(documents, &progress.story.objective, room) {
            findings.push(note("signs.briefing", "The Signs were given to the agent.", body));
        }
    }
    findings.extend(snapshot);
    Ok(Output { goes_first: true, ..findings.into() })
}

fn note(rule: &str, message: &str, body: String) -> Finding {
    Finding { body: Some(body), ..Finding::new(rule, Action::Note, message) }
}
