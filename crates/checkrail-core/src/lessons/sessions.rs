//! What one session says about the lessons: its grade, and what came of each match.

use checkrail_effects::text::wildcard;
use serde::{Deserialize, Serialize};

use super::{Lesson, Mistake};
use crate::checkpoints::LOSS;
use crate::event::EventName;
use crate::finding::Finding;
use crate::phrase::{keyword_stands_in, normalised};
use crate::rules::command_matches;

/// What a grade is multiplied by for each loop, loss or rejected commit, and for each other stop.
const SETBACK_FACTOR: f64 = 0.8;
const STOP_FACTOR: f64 = 0.9;

/// A lesson's first match in a session, as the journal has it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Draw {
    pub name: String,
    pub version: u32,
    /// The probability with which it was shown. At 1, withholding was off.
    pub chance: f64,
    pub shown: bool,
}

/// One record of the journal.
pub struct JournalEntry<'a> {
    pub event: EventName,
    /// Links a call to its result.
    pub call: Option<&'a str>,
    pub command: Option<&'a str>,
    pub error: Option<&'a str>,
    pub findings: &'a [Finding],
    pub draw: Option<&'a Draw>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Match(pub Draw, pub Sequel);

/// What followed a match.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sequel {
    /// How often the lesson's own mistake was then made.
    pub mistakes: usize,
    /// There was nothing left for it to change.
    pub late: bool,
}

/// A lesson's own findings are left out: they would count against it just for being shown.
fn counted<'a>(entry: &JournalEntry<'a>) -> impl Iterator<Item = &'a Finding> {
    entry.findings.iter().filter(|finding| !finding.rule.starts_with("lesson"))
}

/// The grade in [0, 1] that the journal alone gives.
pub fn grade(entries: &[JournalEntry]) -> f64 {
    let mut results = 0.0_f64;
    let mut failures = 0.0;
    let mut setbacks = 0.0;
    let mut stops = 0.0;
    for entry in entries {
        if entry.event == EventName::Result {
            results += 1.0;
        }
        if entry.error.is_some() {
            failures += 1.0;
        }
        let is_validators = |finding: &Finding| finding.rule.starts_with("validate.");
        let is_loop = counted(entry).any(|finding| finding.rule.starts_with("loop."));
        let is_rejected =
            counted(entry).any(|finding| is_validators(finding) && finding.action.stops());
        let is_stopped = counted(entry).any(|finding| finding.action.stops());
        let is_loss = counted(entry).any(|finding| finding.rule == LOSS);
        if is_loop || is_rejected || is_loss {
            setbacks += 1.0;
        } else if is_stopped && !counted(entry).any(is_validators) {
            stops += 1.0;
        }
    }
    let failed_share = failures / results.max(1.0);
    (1.0 - failed_share / 2.0) * SETBACK_FACTOR.powf(setbacks) * STOP_FACTOR.powf(stops)
}

impl Mistake {
    fn is_in(&self, entry: &JournalEntry) -> bool {
        if counted(entry).any(|finding| self.rules.iter().any(|rule| wildcard(rule, &finding.rule)))
        {
            return true;
        }
        if let Some(error) = entry.error
            && self.errors.iter().any(|keyword| keyword_stands_in(&normalised(error), keyword))
        {
            return true;
        }
        let is_held = entry.findings.iter().any(|finding| finding.rule == HOLD);
        let has_run = entry.event == EventName::Call && !is_held;
        has_run
            && !self.commands.is_empty()
            && entry.command.is_some_and(|line| self.is_run_by(line))
    }

    fn is_run_by(&self, command_line: &str) -> bool {
        for words in command_line.split([';', '&', '|', '\n']).filter_map(shlex::split) {
            let assignments = words.iter().take_while(|word| word.contains('=')).count();
            let Some((program, args)) = words[assignments..].split_first() else { continue };
            if self.commands.iter().any(|pattern| command_matches(pattern, program, args)) {
                return true;
            }
        }
        false
    }

    /// The positions at which it was made, each call once.
    fn positions(&self, entries: &[JournalEntry]) -> Vec<usize> {
        if !self.is_named() {
            return Vec::new();
        }
        let mut found: Vec<usize> =
            (0..entries.len()).filter(|&index| self.is_in(&entries[index])).collect();
        found.dedup_by(|later, earlier| {
            let later = &entries[*later];
            let earlier = &entries[*earlier];
            later.call.is_some() && later.call == earlier.call && later.event != earlier.event
        });
        found
    }
}

impl Lesson {
    /// The positions of the mistakes that showing it at `drawn` could have prevented.
    pub fn mistakes_after(&self, entries: &[JournalEntry], drawn: usize) -> Vec<usize> {
        // Only a lesson that holds can prevent the very call that it matched.
        let own = if self.extras.hold { None } else { entries[drawn].call };
        let next_call = (drawn..entries.len()).find(|&index| {
            entries[index].event == EventName::Call && (own.is_none() || entries[index].call != own)
        });
        let mut found = self.extras.mistake.positions(entries);
        found.retain(|&index| next_call.is_some_and(|next| index >= next));
        found
    }
}

/// The rule of the finding that holds a call for a lesson.
pub const HOLD: &str = "lesson.hold";

/// `particular` are the lessons that hold a call or name their mistake.
pub fn matches(entries: &[JournalEntry], particular: &[&Lesson]) -> Vec<Match> {
    let plain = Lesson::default();
    let mut matches = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let Some(draw) = entry.draw else { continue };
        let lesson = particular.iter().copied().find(|lesson| lesson.name == draw.name);
        matches.push(Match(draw.clone(), sequel(lesson.unwrap_or(&plain), entries, index)));
    }
    matches
}

fn sequel(lesson: &Lesson, entries: &[JournalEntry], drawn: usize) -> Sequel {
    let (earlier, later) = entries.split_at(drawn);
    let mistakes = lesson.mistakes_after(entries, drawn).len();
    // Another call has succeeded since the mistake was last made.
    let was_solved = lesson.extras.mistake.positions(earlier).last().is_some_and(|&made| {
        earlier[made..].iter().any(|entry| {
            entry.event == EventName::Result
                && entry.error.is_none()
                && entry.call != earlier[made].call
        })
    });
    let own_call = entries[drawn].call;
    let has_later_call =
        later.iter().any(|entry| entry.event == EventName::Call && entry.call != own_call);
    let came_with_last_call = own_call.is_some() && !lesson.extras.hold && !has_later_call;
    Sequel { mistakes, late: came_with_last_call || (was_solved && mistakes == 0) }
}
