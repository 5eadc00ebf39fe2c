//! What one session says about the lessons: its grade, and what came of each match.

use checkrail_effects::text::wildcard;
use serde::{Deserialize, Serialize};

use super::{Lesson, Mistake};
use crate::event::EventName;
use crate::finding::Finding;
use crate::phrase::{keyword_stands_in, normalised};
use crate::rules::command_matches;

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
pub struct Entry<'a> {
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
fn counted<'a>(entry: &Entry<'a>) -> impl Iterator<Item = &'a Finding> {
    entry.findings.iter().filter(|finding| !finding.rule.starts_with("lesson"))
}

/// The grade in [0, 1] that the journal alone gives.
pub fn grade(entries: &[Entry]) -> f64 {
    let count = |is_one: &dyn Fn(&Entry) -> bool| {
        entries.iter().filter(|it| is_one(it)).map(|_| 1.0).sum::<f64>()
    };
    let has = |entry: &Entry, family: &str| counted(entry).any(|it| it.rule.starts_with(family));
    let failed =
        count(&|it| it.error.is_some()) / count(&|it| it.event == EventName::Result).max(1.0);
    let is_rejected = |it: &Finding| it.rule.starts_with("validate.") && it.action.stops();
    let setbacks = count(&|it| has(it, "loop.") || counted(it).any(is_rejected));
    let stops = count(&|it| {
        !has(it, "loop.") && !has(it, "validate.") && counted(it).any(|it| it.action.stops())
    });
    (1.0 - failed / 2.0) * 0.8_f64.powf(setbacks) * 0.9_f64.powf(stops)
}

impl Mistake {
    fn is_in(&self, entry: &Entry) -> bool {
        let runs = |command: &str| {
            let mut simple = command.split([';', '&', '|', '\n']).filter_map(shlex::split);
            simple.any(|words| {
                let words: Vec<String> =
                    words.into_iter().skip_while(|it| it.contains('=')).collect();
                words.split_first().is_some_and(|(program, args)| {
                    self.commands.iter().any(|pattern| command_matches(pattern, program, args))
                })
            })
        };
        let is_held = entry.findings.iter().any(|it| it.rule == HOLD);
        counted(entry).any(|finding| self.rules.iter().any(|rule| wildcard(rule, &finding.rule)))
            || entry.error.is_some_and(|error| {
                self.errors.iter().any(|it| keyword_stands_in(&normalised(error), it))
            })
            || !self.commands.is_empty()
                && entry.event == EventName::Call
                && !is_held
                && entry.command.is_some_and(runs)
    }

    /// The positions at which it was made, each call once.
    fn positions(&self, entries: &[Entry]) -> Vec<usize> {
        let mut found: Vec<usize> =
            (0..entries.len()).filter(|&at| self.is_named() && self.is_in(&entries[at])).collect();
        found.dedup_by(|a, b| {
            entries[*a].call.is_some()
                && entries[*a].call == entries[*b].call
                && entries[*a].event != entries[*b].event
        });
        found
    }
}

impl Lesson {
    /// The positions of the mistakes that showing it at `drawn` could have prevented.
    pub fn mistakes_after(&self, entries: &[Entry], drawn: usize) -> Vec<usize> {
        // Only a lesson that holds can prevent the very call that it matched.
        let own = entries[drawn].call.filter(|_| !self.extras.hold);
        let next_call = (drawn..entries.len()).find(|&at| {
            entries[at].event == EventName::Call && (own.is_none() || entries[at].call != own)
        });
        let mut found = self.extras.mistake.positions(entries);
        found.retain(|&at| next_call.is_some_and(|next| at >= next));
        found
    }
}

/// The rule of the finding that holds a call for a lesson.
pub const HOLD: &str = "lesson.hold";

/// `particular` are the lessons that hold a call or name their mistake.
pub fn matches(entries: &[Entry], particular: &[&Lesson]) -> Vec<Match> {
    let plain = Lesson::default();
    let draws = entries.iter().enumerate().filter_map(|(at, entry)| Some((at, entry.draw?)));
    let sequel = |(at, draw): (usize, &Draw)| {
        let lesson = particular.iter().find(|it| it.name == draw.name).map_or(&plain, |it| *it);
        let (mistake, own) = (&lesson.extras.mistake, entries[at].call);
        let mistakes = lesson.mistakes_after(entries, at).len();
        let was_solved = mistake.positions(&entries[..at]).last().is_some_and(|&made| {
            entries[made..at].iter().any(|it| {
                it.event == EventName::Result && it.error.is_none() && it.call != entries[made].call
            })
        });
        let is_last = own.is_some()
            && !lesson.extras.hold
            && !entries[at..].iter().any(|it| it.event == EventName::Call && it.call != own);
        Match(draw.clone(), Sequel { mistakes, late: is_last || was_solved && mistakes == 0 })
    };
    draws.map(sequel).collect()
}
