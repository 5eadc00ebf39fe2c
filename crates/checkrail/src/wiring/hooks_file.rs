//! Edits the hooks in a JSON settings file, leaving every other byte as it was.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstRootNode};
use serde_json::Value;

use super::is_ours;
use crate::clients::{Client, Moment};

pub struct Hooks {
    /// The top-level key that holds the events.
    pub section: &'static str,
    /// The file needs `"version": 1`.
    pub versioned: bool,
    /// Where the client does not, a comment makes it ignore the whole file, hook and all.
    pub allows_comments: bool,
    /// The entry for an event's list, given the event's name, its moment and the hook's command.
    pub entry: fn(&str, Moment, &str) -> Value,
}

pub(super) fn parse(text: &str, allows_comments: bool) -> Result<CstRootNode> {
    let text = text.trim_start_matches('\u{FEFF}');
    if !allows_comments && !text.trim().is_empty() {
        serde_json::from_str::<serde::de::IgnoredAny>(text)?;
    }
    let options = ParseOptions {
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    Ok(CstRootNode::parse(text, &options)?)
}

impl Hooks {
    pub fn new(entry: fn(&str, Moment, &str) -> Value) -> Self {
        Self { section: "hooks", versioned: false, allows_comments: false, entry }
    }

    /// The command registered for tool calls.
    pub(super) fn command(&self, text: &str, client: &dyn Client) -> Result<Option<String>> {
        let settings = parse(text, self.allows_comments)?.to_serde_value().unwrap_or_default();
        let entries = settings[self.section][client.call_event()].as_array().into_iter().flatten();
        let mut handlers = entries
            .flat_map(|entry| entry["hooks"].as_array().into_iter().flatten().chain([entry]));
        Ok(handlers.find_map(|handler| our_command(handler, client)).map(str::to_owned))
    }

    /// The file with our entries set to `command`, or removed. `None` if nothing else is in it.
    pub(super) fn rewrite(
        &self,
        current: Option<&str>,
        client: &dyn Client,
        command: Option<&str>,
    ) -> Result<Option<String>> {
        let text = current.unwrap_or_default();
        let root = parse(text, self.allows_comments)?;
        let before = root.to_serde_value();
        let top = root.object_value_or_create().context("it does not hold an object")?;
        if self.versioned && top.get("version").is_none() {
            top.append("version", CstInputValue::Number("1".to_owned()));
        }
        let events = top
            .object_value_or_create(self.section)
            .with_context(|| format!("`{}` is not an object", self.section))?;
        let mut removed = false;
        for (event, moment) in client.profile().events {
            let wanted = command.map(|command| (self.entry)(event, *moment, command));
            if wanted.is_none() && events.get(event).is_none() {
                continue;
            }
            let list = events
                .array_value_or_create(event)
                .with_context(|| format!("`{event}` is not a list"))?;
            // An entry that is already right stays where it is: Codex ties its trust to the position.
            let kept = list
                .elements()
                .iter()
                .position(|entry| wanted.is_some() && entry.to_serde_value() == wanted);
            let emptied = remove_ours(&list, client, kept) && list.elements().is_empty();
            removed |= emptied;
            match wanted {
                Some(entry) if kept.is_none() => drop(list.append(to_input(entry))),
                None if emptied => {
                    events
                        .get(event)
                        .into_iter()
                        .for_each(jsonc_parser::cst::CstObjectProp::remove);
                }
                _ => {}
            }
        }
        let had_section = before.as_ref().is_some_and(|it| it.get(self.section).is_some());
        if events.properties().is_empty() && (removed || !had_section) {
            top.get(self.section).into_iter().for_each(jsonc_parser::cst::CstObjectProp::remove);
        }
        let only_version = top.properties().len() == usize::from(self.versioned);
        let rewritten = root.to_string();
        Ok(match (command, removed) {
            (None, true)
                if only_version && !rewritten.contains("//") && !rewritten.contains("/*") =>
            {
                None
            }
            (None, false) if !text.contains("checkrail") => current.map(str::to_owned),
            _ => Some(format!(
                "{}{rewritten}",
                if text.starts_with('\u{FEFF}') { "\u{FEFF}" } else { "" }
            )),
        })
    }
}

fn our_command<'a>(handler: &'a Value, client: &dyn Client) -> Option<&'a str> {
    let command = handler["command"].as_str().or(handler["bash"].as_str())?;
    is_ours(command, client.profile().name).then_some(command)
}

/// Removes our handlers, and the groups that held nothing else. True if there were any.
fn remove_ours(list: &CstArray, client: &dyn Client, except: Option<usize>) -> bool {
    let is_ours =
        |node: &CstNode| node.to_serde_value().is_some_and(|it| our_command(&it, client).is_some());
    let mut removed = false;
    for (_, entry) in list.elements().into_iter().enumerate().filter(|(at, _)| Some(*at) != except)
    {
        let group = entry.as_object().and_then(|entry| entry.array_value("hooks"));
        let emptied = group.is_some_and(|group| {
            let had_ours = remove_ours(&group, client, None);
            removed |= had_ours;
            had_ours && group.elements().is_empty()
        });
        if emptied || is_ours(&entry) {
            entry.remove();
            removed = true;
        }
    }
    removed
}

fn to_input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(to_input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(key, it)| (key, to_input(it))).collect())
        }
    }
}
