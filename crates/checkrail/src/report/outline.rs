//! One session's journal, cut down to what the report shows.

use std::collections::HashMap;

use checkrail_core::Action;
use checkrail_core::event::EventName;
use checkrail_core::lessons::sessions;
use checkrail_core::loops::signature::{hash, without_numbers};
use checkrail_core::signs::drafts::{program_of, telling_line};
use checkrail_effects::Input;
use checkrail_effects::text::{clip, printable};
use checkrail_engine::store::Record;
use jiff::Timestamp;
use serde::Serialize;

use crate::curation::{entries, given_grade};

const SHOWN_OF_TEXT: usize = 200;

#[derive(Serialize)]
pub struct Outline {
    pub id: String,
    pub client: String,
    pub category: Option<String>,
    pub started: Timestamp,
    pub ended: Timestamp,
    pub calls: usize,
    pub grade: Option<f64>,
    /// Whether the timeline has the calls that passed too.
    pub is_full: bool,
    pub timeline: Vec<Moment>,
    #[serde(skip)]
    pub call_times: Vec<Timestamp>,
    /// Each with a hash of what failed and how.
    #[serde(skip)]
    pub errors: Vec<(Timestamp, u32)>,
    #[serde(skip)]
    pub rotations: Vec<Timestamp>,
    #[serde(skip)]
    pub stops: Vec<Stop>,
}

/// Seconds since the session began, what kind of thing it was, its subject, and what was said of it.
#[derive(Serialize)]
pub struct Moment(i64, &'static str, String, Vec<String>);

pub struct Stop {
    pub time: Timestamp,
    pub rules: Vec<String>,
    /// The person had the choice.
    pub is_asked: bool,
    pub is_approved: bool,
    /// A hash of the rules and the program.
    pub situation: u32,
    pub project: String,
    pub input: Option<Input>,
    /// The paths or commands that the person was asked about.
    pub evidence: Vec<String>,
    /// The id of the copies that were made before it.
    pub saved: Option<String>,
}

fn shown(text: &str) -> String {
    printable(&clip(text, SHOWN_OF_TEXT))
}

impl Stop {
    fn of(record: &Record) -> Option<Self> {
        // A client that cannot ask refuses the call until it is approved.
        let own = record.findings.iter().filter(|it| {
            it.action.stops() && it.rule != "call.held" && it.rule != "context.rotate"
        });
        let is_asked = record.is_call() && own.clone().map(|it| it.action).max()? == Action::Ask;
        let mut rules: Vec<String> = own
            .filter(|it| is_asked || it.action == Action::Deny || !record.is_call())
            .map(|it| it.rule.clone())
            .collect();
        rules.sort();
        rules.dedup();
        let program =
            if record.is_shell() { program_of(&record.subject) } else { record.subject.clone() };
        let situation = hash(&format!(
            "{} {rules:?} {}",
            record.project,
            program.split(' ').next().unwrap_or_default()
        ));
        let input = record.input().filter(|_| is_asked);
        (!rules.is_empty()).then_some(Self {
            time: record.time,
            rules,
            is_asked,
            is_approved: false,
            situation,
            project: record.project.clone(),
            input,
            evidence: record.findings.iter().flat_map(|it| it.evidence.clone()).collect(),
            saved: record.saved().map(str::to_owned),
        })
    }
}

impl Outline {
    pub fn of(records: &[Record], project: Option<&str>, is_full: bool) -> Option<Self> {
        let is_shown = |it: &&Record| {
            project.is_none_or(|own| it.project == own)
                && (it.is_work() || it.event() == EventName::Validate)
        };
        let (first, last) = (records.iter().find(is_shown)?, records.iter().rfind(is_shown)?);
        let (timeline, call_times, errors, rotations, stops) = Default::default();
        let mut outline = Self {
            id: shown(&first.session),
            client: shown(&first.client),
            category: first.category.as_deref().map(shown),
            started: first.time,
            ended: last.time,
            calls: 0,
            grade: records.iter().any(Record::is_work).then(|| {
                given_grade(records).unwrap_or_else(|| sessions::grade(&entries(records)))
            }),
            is_full,
            timeline,
            call_times,
            errors,
            rotations,
            stops,
        };
        // The stops that wait for a yes, by the call's id or, for one that is held, its subject.
        let mut waiting: HashMap<&str, usize> = HashMap::new();
        for record in records.iter().filter(|it| is_shown(it) || it.event() == EventName::Approval)
        {
            let is_held = record.event() == EventName::Approval || record.is_held();
            let key = if is_held { &record.subject } else { record.call().unwrap_or_default() };
            if record.is_result() || record.event() == EventName::Approval {
                waiting.remove(key).into_iter().for_each(|at| outline.stops[at].is_approved = true);
            }
            if let Some(stop) = Stop::of(record).filter(|_| !(is_held && waiting.contains_key(key)))
            {
                waiting.extend(stop.is_asked.then_some((key, outline.stops.len())));
                outline.stops.push(stop);
            }
            outline.add(record);
        }
        outline.calls = outline.call_times.len();
        Some(outline)
    }

    fn add(&mut self, record: &Record) {
        self.call_times.extend((record.is_call()).then_some(record.time));
        let is_rotation = record
            .findings
            .iter()
            .any(|it| it.rule == "context.rotate" && it.action == Action::Warn);
        self.rotations.extend(is_rotation.then_some(record.time));
        // A search that finds nothing fails without a word, and is no error.
        let error = record.error().and_then(telling_line);
        let program = || {
            if record.is_shell() {
                program_of(&record.subject)
            } else {
                record.tool().unwrap_or("").to_owned()
            }
        };
        self.errors.extend(error.map(|line| {
            (
                record.time,
                hash(&without_numbers(&format!("{} {} {line}", record.project, program()))),
            )
        }));
        let kind = match (record.event(), record.action) {
            _ if is_rotation => "rotation",
            (_, Action::Deny) if !record.is_held() => "refused",
            (_, Action::Ask | Action::Deny) => "asked",
            (_, Action::Warn) => "warned",
            _ if error.is_some() => "failed",
            (EventName::Approval, _) => "approved",
            (EventName::Prompt, _) => "prompt",
            (EventName::Call, _) if self.is_full => "call",
            (EventName::Answer, _) if self.is_full => "answer",
            (EventName::Compaction, _) => "compaction",
            _ => return,
        };
        let findings =
            record.findings.iter().filter(|it| it.action >= Action::Warn && it.rule != "call.held");
        let remarks = findings
            .map(|it| shown(it.to_string().trim_start_matches("checkrail ")))
            .chain(error.map(shown));
        let tool = record.tool().filter(|_| !record.is_shell());
        let subject = shown(format!("{} {}", tool.map_or("", |it| it), record.subject).trim());
        self.timeline.push(Moment(
            record.time.as_second() - self.started.as_second(),
            kind,
            subject,
            remarks.collect(),
        ));
    }
}
