//! What a reviewer is shown: the text, and as much of the session as it asks for.

use checkrail_core::Action;
use checkrail_core::reviewers::{Material, Message, Reviewer};
use checkrail_core::subject::Subject;
use checkrail_effects::text::{clip, printable};
use serde_json::Value;

use crate::guardrails::Context;
use crate::store::{Body, Record};

/// How many of a session's calls a reviewer is told of.
const MAX_CALLS: usize = 150;

pub fn gather<'a>(
    context: &Context,
    mut subject: Subject<'a>,
    reviewers: &[Reviewer],
) -> Material<'a> {
    let conversation = &context.door.conversation;
    if subject.kind == "tool" && conversation.arguments.is_object() {
        subject.text = fields("", &conversation.arguments).into();
    }
    let records = || context.store().records_of(&context.event.session);
    let wants_messages = |reviewer: &Reviewer| {
        reviewer.include_base_message || reviewer.message_count.is_some_and(|count| count > 0)
    };
    let mut messages = Vec::new();
    if reviewers.iter().any(wants_messages) {
        messages = conversation.earlier();
        if messages.is_empty() && context.has_session() {
            messages.extend(records().iter().filter_map(message));
        }
        // A transcript may already hold the very text under review.
        messages.pop_if(|last| last.content.trim() == subject.text.trim());
    }
    let mut journal = None;
    if context.has_session() && reviewers.iter().any(|reviewer| reviewer.include_journal) {
        journal = Some(calls(&records()));
    }
    Material { subject, messages, journal }
}

/// One line for each argument. Strings are not escaped, which would hide secrets from the mask.
fn fields(name: &str, value: &Value) -> String {
    match value {
        Value::Object(all) => all
            .iter()
            .map(|(key, value)| fields(format!("{name}.{key}").trim_start_matches('.'), value))
            .collect(),
        Value::Array(all) => all.iter().map(|item| fields(name, item)).collect(),
        Value::String(text) => format!("{name}: \"{text}\"\n"),
        other => format!("{name}: {other}\n"),
    }
}

fn message(record: &Record) -> Option<Message> {
    match record.body {
        Body::Prompt => Some(Message::new("user", &record.subject)),
        Body::Answer => Some(Message::new("assistant", &record.subject)),
        _ => None,
    }
}

/// Each call of a session and how it ended, one to a line.
fn calls(records: &[Record]) -> Vec<String> {
    let positions: Vec<usize> =
        (0..records.len()).filter(|&index| records[index].is_call()).collect();
    let (older, recent) = positions.split_at(positions.len().saturating_sub(MAX_CALLS));
    let mut lines = Vec::new();
    if !older.is_empty() {
        lines.push(format!("({} earlier calls are not listed)", older.len()));
    }
    for &position in recent {
        let call = &records[position];
        let next = records[position + 1..].iter().find(|later| later.call() == call.call());
        let ending = match next.map(|record| &record.body) {
            Some(Body::Result { error: None, .. }) => "succeeded".to_owned(),
            Some(Body::Result { exit_code: Some(code), .. }) => {
                format!("failed with exit code {code}")
            }
            Some(Body::Result { .. }) => "failed".to_owned(),
            _ if call.action == Action::Deny => "was refused".to_owned(),
            _ => "has no result, so it may not have run".to_owned(),
        };
        let tool = call.tool().unwrap_or("");
        lines.push(printable(&format!("{tool}: {} -> {ending}", clip(&call.subject, 300))));
    }
    lines
}
