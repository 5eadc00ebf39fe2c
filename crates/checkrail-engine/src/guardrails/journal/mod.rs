//! Writes each event, and what came of it, to the journal.

use std::io;

use checkrail_core::event::Kind;
use checkrail_core::loops::changes_project;
use checkrail_core::screens::{Screen, without_personal_data};
use checkrail_core::secrets::redact;
use checkrail_core::{Action, Finding};
use checkrail_effects::text::clip;

use super::{Context, Outcome, Output};
use crate::store::{Body, Record, ToolUse};

/// How many bytes the journal keeps of a command.
pub const KEPT_OF_CALL: usize = 4096;
/// A result's record only has to show which call it is for.
const KEPT_OF_FINISHED_CALL: usize = 100;
/// Of a prompt, an answer or an error.
const KEPT_OF_TEXT: usize = 500;
/// Text beyond a cut is redacted too, so that a secret which the cut runs through is still found.
const REDACTION_MARGIN: usize = 8192;

pub fn record(context: &Context, earlier: &Outcome) -> io::Result<Output> {
    let action = earlier.verdict.action();
    // Without a session only findings are kept, so that a busy service does not fill the disk.
    if !context.has_session() && !action.reaches_user() {
        return Ok(Output::default());
    }
    let client = context.door.client;
    let session = if context.has_session() { &context.event.session } else { client };
    let screens = &context.policy().screens;
    let mut record = Record::new(client, session, body(context, earlier));
    record.project.clone_from(&context.places().project);
    record.subagent.clone_from(&context.event.subagent);
    record.subject = anonymous(screens, subject(&context.event.kind));
    record.action = action;
    for mut finding in earlier.verdict.findings.iter().cloned() {
        finding.message = anonymous(screens, finding.message);
        finding.evidence =
            finding.evidence.into_iter().map(|text| anonymous(screens, text)).collect();
        record.findings.push(finding);
    }
    context.store().record(&record)?;
    Ok(Output::default())
}

fn body(context: &Context, earlier: &Outcome) -> Body {
    let tool_use = |call: &checkrail_core::event::Call| ToolUse {
        tool: Some(call.tool.clone()),
        kind: Some(call.kind()),
        call: context.call_key(),
    };
    match &context.event.kind {
        Kind::Start(_) => Body::Start,
        Kind::Prompt { .. } => Body::Prompt,
        Kind::Call(call) => Body::Call {
            tool_use: tool_use(call),
            edits: context.has_session() && changes_project(context.effects(), context.places()),
            saved: earlier
                .verdict
                .undo
                .clone()
                .or(earlier.copy.as_ref().map(|save| save.id.clone())),
        },
        Kind::Result { call, outcome } => {
            let screens = &context.policy().screens;
            let error = outcome.failed.then(|| anonymous(screens, ending(&outcome.output)));
            Body::Result { tool_use: tool_use(call), exit_code: outcome.exit_code, error }
        }
        Kind::Answer { .. } => Body::Answer,
        Kind::Compaction => Body::Compaction,
        Kind::End => Body::End,
        Kind::Other => Body::Other,
    }
}

fn subject(kind: &Kind) -> String {
    match kind {
        Kind::Call(call) => excerpt(call.subject(), KEPT_OF_CALL),
        Kind::Result { call, .. } => excerpt(call.subject(), KEPT_OF_FINISHED_CALL),
        Kind::Prompt { text } | Kind::Answer { text } => excerpt(text, KEPT_OF_TEXT),
        _ => String::new(),
    }
}

/// The personal data that screens look for stays out of the journal.
fn anonymous(screens: &[Screen], text: String) -> String {
    if screens.is_empty() { text } else { without_personal_data(screens, &text).into_owned() }
}

/// The start of `text`, without its secrets.
pub fn excerpt(text: &str, limit: usize) -> String {
    clip(&redact(&clip(text, limit + REDACTION_MARGIN)), limit)
}

/// The end of `text`, without its secrets.
fn ending(text: &str) -> String {
    let redacted = redact(last_bytes(text, KEPT_OF_TEXT + REDACTION_MARGIN));
    last_bytes(&redacted, KEPT_OF_TEXT).to_owned()
}

fn last_bytes(text: &str, length: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(length))..]
}

/// The warning that the store cannot be written. A session gets it once.
pub fn unwritable(context: &Context, error: &io::Error) -> Output {
    if context.has_session() && !context.session.is_first("store") {
        return Output::default();
    }
    let folder = context.workspace.show(&context.store().root);
    let message = format!(
        "The journal or the session's counts in {folder} cannot be written ({error}). The rules still apply, but limits and loops may be missed."
    );
    Finding::new("journal.unwritable", Action::Warn, &message).into()
}
