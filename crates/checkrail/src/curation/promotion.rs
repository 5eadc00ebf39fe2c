//! Proposes the enforced Sign that would have stopped what a lesson did not.

use std::path::Path;

use anyhow::Result;
use checkrail_core::Facts;
use checkrail_core::lessons::Lesson;
use checkrail_core::signs::{Order, Sign};
use checkrail_effects::text::is_exact;
use checkrail_effects::{Input, Op, path};
use checkrail_engine::environment;
use checkrail_engine::files::text;
use checkrail_engine::store::Record;

use super::entries;
use crate::guarded::Guarded;
use crate::signs;

pub const IGNORED_TOO_OFTEN: usize = 2;
const SESSIONS_SEARCHED: usize = 500;
/// Programs that come with many commands, and are not what any of them is about.
const INCIDENTAL: &[&str] = &["cd", "echo", "tail", "head", "grep", "cat"];

pub struct Proposal<'a> {
    pub lesson: &'a Lesson,
    file: &'a Path,
    /// How often its mistake was made although it was shown.
    pub ignored: usize,
    pub rule: String,
    pub order: Order,
}

/// For the lesson at `chosen` in the library or, without one, for all.
pub fn proposals<'a>(chosen: Option<usize>, guarded: &'a Guarded) -> Result<Vec<Proposal<'a>>> {
    let workspace = guarded.workspace;
    let library = guarded.library();
    let is_shown_here =
        |record: &Record| record.draw().is_some() && workspace.is_own_project(&record.project);
    let mut ignored: Vec<Vec<Input>> = vec![Vec::new(); library.lessons.len()];
    for records in workspace.store.sessions().take(SESSIONS_SEARCHED) {
        if records.iter().any(is_shown_here) {
            for (calls, lesson) in ignored.iter_mut().zip(&library.lessons) {
                calls.extend(ignored_in(&records, lesson));
            }
        }
    }
    let mut proposals = Vec::new();
    for (at, lesson) in library.lessons.iter().enumerate() {
        let calls = &ignored[at];
        if chosen.is_some_and(|chosen| chosen != at) || calls.len() < IGNORED_TOO_OFTEN {
            continue;
        }
        let Some(rule) = rule_against(calls, lesson, guarded) else { continue };
        let order = signs::order_of(&rule)?;
        if !guarded.settings.policy.documents.iter().any(|document| document.enforces(&order)) {
            let file = &library.origins[at].file;
            proposals.push(Proposal { lesson, file, ignored: calls.len(), rule, order });
        }
    }
    Ok(proposals)
}

impl Proposal<'_> {
    pub fn sign(&self) -> Result<Sign> {
        let lesson = self.lesson;
        let body = Lesson::body(&text::read(self.file)?);
        Ok(Sign {
            title: Some(lesson.title.clone()),
            instruction: first_paragraph(&body).unwrap_or_else(|| lesson.title.clone()),
            reason: Some(format!(
                "It happened {} times although {} was shown.",
                self.ignored, lesson.path
            )),
            provenance: Some(format!("Promoted from a lesson, {}", environment::today())),
            ..Sign::default()
        })
    }
}

/// On one line, and without headings.
fn first_paragraph(body: &str) -> Option<String> {
    for paragraph in body.split("\n\n") {
        let lines: Vec<&str> = paragraph.lines().filter(|line| !line.starts_with('#')).collect();
        let text = lines.join(" ");
        if !text.is_empty() {
            return Some(text);
        }
    }
    None
}

/// The calls that made the lesson's mistake after it had been shown.
fn ignored_in(records: &[Record], lesson: &Lesson) -> Vec<Input> {
    let mut calls = Vec::new();
    if !lesson.extras.mistake.is_named() {
        return calls;
    }
    let shows_it =
        |record: &Record| record.draw().is_some_and(|draw| draw.shown && draw.name == lesson.name);
    let Some(shown) = records.iter().position(shows_it) else { return calls };
    for at in lesson.mistakes_after(&entries(records), shown) {
        // A mistake can show in a call's result, which comes after the call.
        let key = records[at].call();
        let call = records[..=at].iter().rfind(|record| record.is_call() && record.call() == key);
        calls.extend(call.and_then(Record::input));
    }
    calls
}

/// The lesson's own command pattern, or else what all the calls have in common.
fn rule_against(calls: &[Input], lesson: &Lesson, guarded: &Guarded) -> Option<String> {
    let (first, others) = calls.split_first()?;
    if !lesson.extras.mistake.commands.is_empty() {
        return Some(format!("deny command `{}`", lesson.extras.mistake.commands.join("`, `")));
    }
    // A pattern that is inferred asks, and does not deny.
    if let Input::Edit { path: file, .. } = first {
        if others.iter().any(|other| other != first) {
            return None;
        }
        let file = path::below(&guarded.workspace.places().project, file).unwrap_or(file);
        return Some(format!("ask write `/{file}`"));
    }
    let others: Vec<_> = others.iter().map(|call| commands_in(call, guarded)).collect();
    let mut longest = Vec::new();
    for mut words in commands_in(first, guarded) {
        words.truncate(words.iter().take_while(|word| is_plain(word)).count());
        for commands in &others {
            let shared = commands.iter().map(|other| shared_words(&words, other)).max();
            words.truncate(shared.unwrap_or(0));
        }
        if words.len() >= longest.len() {
            longest = words;
        }
    }
    if longest.is_empty() { None } else { Some(format!("ask command `{}`", longest.join(" "))) }
}

/// The words of each command that a call runs.
fn commands_in(call: &Input, guarded: &Guarded) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for effect in guarded.effects(call) {
        if let Op::Run { program, args } = effect.op
            && !effect.from_file
            && !INCIDENTAL.contains(&program.as_str())
        {
            commands.push([vec![program], args].concat());
        }
    }
    commands
}

/// Whether a word means only itself in a pattern.
fn is_plain(word: &str) -> bool {
    !word.is_empty() && is_exact(word) && !word.contains([' ', '\n', '`', '|', '*'])
}

/// How many words two commands have in common at their start.
fn shared_words(left: &[String], right: &[String]) -> usize {
    left.iter().zip(right).take_while(|(left, right)| left == right).count()
}
