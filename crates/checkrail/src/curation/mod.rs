//! Reads the lessons' record from the journal, and acts on it.

pub mod authoring;
pub mod grading;
pub mod promotion;

use std::collections::HashMap;
use std::io;

use checkrail_core::event::EventName;
use checkrail_core::lessons::Lesson;
use checkrail_core::lessons::evidence::Belief;
use checkrail_core::lessons::report::{Graded, Report};
use checkrail_core::lessons::sessions::{self, Entry};
use checkrail_core::{Action, Facts, Finding};
use checkrail_engine::files::{text, writing};
use checkrail_engine::guardrails::lessons::{BELIEFS, belief_key};
use checkrail_engine::settings::Library;
use checkrail_engine::store::{Record, digest};
use checkrail_engine::world::Workspace;

use crate::summaries::{IDLE, Summaries};

pub struct Curation<'a> {
    pub workspace: &'a Workspace,
    pub library: &'a Library,
}

/// A lesson's position in the library, and why it has to go.
pub type Retirement = (usize, String);

pub fn entries(records: &[Record]) -> Vec<JournalEntry<'_>> {
    let entries = records.iter().map(|record| JournalEntry {
        event: record.event(),
        call: record.call(),
        command: (record.is_shell()).then_some(&record.subject),
        error: record.error(),
        findings: &record.findings,
        draw: record.draw(),
    });
    entries.collect()
}

/// The last grade that a person or a reviewer gave.
pub fn given_grade(records: &[Record]) -> Option<f64> {
    records.iter().rev().find_map(Record::grade)
}

impl Curation<'_> {
    /// Also leaves the hook what it needs for its next draws.
    pub fn report(&self) -> Scorecard {
        let (store, project, lessons) =
            (&self.workspace.store, self.workspace.project(), &self.library.lessons);
        let (files, now) =
            (store.journal_files(), jiff::Timestamp::now().as_second().unsigned_abs());
        let particular: Vec<&Lesson> =
            lessons.iter().filter(|it| it.extras.hold || it.extras.mistake.is_named()).collect();
        let particulars: Vec<_> =
            particular.iter().map(|it| (&it.name, it.extras.hold, &it.extras.mistake)).collect();
        let (basis, here) = (digest(format!("{particulars:?}")), &self.workspace.places().project);
        let summaries = Summaries { store, project: &project, name: "sessions", basis: &basis }.of(
            &files,
            |records| {
                let has_ended =
                    records.iter().any(|it| it.event() == EventName::End || it.grade().is_some());
                (has_ended, graded(records, here, &particular))
            },
        );
        let finished =
            summaries.iter().zip(&files).filter(|(it, file)| it.0 || file.changed + IDLE < now);
        let mut sessions: Vec<_> =
            finished.filter_map(|(it, file)| Some((it.1.as_ref()?, &file.name))).collect();
        sessions.sort_by_key(|(session, name)| (session.started, *name));
        let sessions: Vec<&Graded> = sessions.into_iter().map(|(session, _)| session).collect();
        let report = Scorecard::new(lessons, &sessions, &store.restored_lessons(&project));
        let tested = lessons.iter().zip(&report.standings).filter(|(_, it)| it.draws > 0);
        let beliefs: HashMap<String, Belief> =
            tested.map(|(lesson, it)| (belief_key(lesson), it.belief)).collect();
        store.cache(&project, BELIEFS, &beliefs);
        report
    }

    pub fn retirements(&self, report: &Scorecard) -> Vec<Retirement> {
        let standings = report.standings.iter().zip(&self.library.lessons).enumerate();
        standings
            .filter_map(|(at, (it, lesson))| Some((at, it.reason_to_archive(lesson)?)))
            .collect()
    }

    /// Archives the lessons that the report condemns, and tells the user of each.
    pub fn archive_harmful(&self, report: &Scorecard) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (position, reason) in self.retirements(report) {
            let Lesson { path, name, .. } = &self.library.lessons[position];
            let message = match self.set_status(position, "archived", Some(&reason)) {
                Ok(()) => format!(
                    "{path} was archived. {reason}. `checkrail lessons restore {name}` takes that back."
                ),
                Err(error) => format!("{path} could not be archived: {error}."),
            };
            findings.push(Finding::new("lesson.archived", Action::Warn, &message));
        }
        findings
    }

    pub fn set_status(&self, lesson: usize, status: &str, reason: Option<&str>) -> io::Result<()> {
        let file = &self.library.origins[lesson].file;
        let changed = Lesson::with_status(&text::read(file)?, status, reason);
        writing::write(
            &self.workspace.project(),
            file,
            &changed.ok_or_else(|| {
                io::Error::other("its front matter does not have one key to a line")
            })?,
        )
    }
}

fn graded(records: &[Record], project: &str, particular: &[&Lesson]) -> Option<Graded> {
    let first = records.iter().find(|it| it.project == project && it.is_agents())?;
    let entries = entries(records);
    records.iter().any(Record::is_work).then(|| Graded {
        started: first.time.as_second(),
        category: first.category.clone().unwrap_or_default(),
        grade: given_grade(records).unwrap_or_else(|| sessions::grade(&entries)),
        matches: sessions::matches(&entries, particular),
    })
}
