//! Reads the lessons' record from the journal, and acts on it.

use std::collections::HashMap;
use std::io;

use checkrail_core::Facts;
use checkrail_core::lessons::Lesson;
use checkrail_core::lessons::evidence::Belief;
use checkrail_core::lessons::report::{Graded, Report};
use checkrail_core::lessons::sessions::{self, Entry};
use serde::{Deserialize, Serialize};

use crate::store::{JournalFile, Record, digest};
use crate::wiring::write_in_place;
use crate::workspace::{Library, Workspace, sign_files};

/// A session that sends no end counts as finished after this many idle seconds.
const IDLE: u64 = 3600;

/// A journal's name and size, whether its session has ended, and what it says if it is this project's.
#[derive(Serialize, Deserialize)]
struct Summary(String, u64, bool, Option<Graded>);

pub struct Curation<'a> {
    pub workspace: &'a Workspace,
    pub library: &'a Library,
}

/// A lesson's position in the library, and why it has to go.
pub type Retirement = (usize, String);

pub fn entries(records: &[Record]) -> Vec<Entry<'_>> {
    let entries = records.iter().map(|record| Entry {
        event: &record.event,
        call: record.call.as_deref(),
        command: (record.kind.as_deref() == Some("shell")).then_some(&record.subject),
        error: record.error.as_deref(),
        findings: &record.findings,
        draw: record.lesson.as_ref(),
    });
    entries.collect()
}

/// The last grade that a person or a reviewer gave.
pub fn given_grade(records: &[Record]) -> Option<f64> {
    records.iter().rev().find_map(|record| record.grade)
}

pub fn belief_key(lesson: &Lesson) -> String {
    format!("{} {}", lesson.name, lesson.version)
}

impl Curation<'_> {
    /// Also leaves the hook what it needs for its next draws.
    pub fn report(&self) -> Report {
        let (store, project, lessons) =
            (&self.workspace.store, self.workspace.project(), &self.library.lessons);
        let (files, now) =
            (store.journal_files(), jiff::Timestamp::now().as_second().unsigned_abs());
        let summaries = self.summaries(&files);
        let finished =
            summaries.iter().zip(&files).filter(|(it, file)| it.2 || file.changed + IDLE < now);
        let mut sessions: Vec<_> =
            finished.filter_map(|(it, _)| Some((it.3.as_ref()?, &it.0))).collect();
        sessions.sort_by_key(|(session, name)| (session.started, *name));
        let sessions: Vec<&Graded> = sessions.into_iter().map(|(session, _)| session).collect();
        let report = Report::new(lessons, &sessions, &store.restored_lessons(&project));
        let tested = lessons.iter().zip(&report.standings).filter(|(_, it)| it.draws > 0);
        let beliefs: HashMap<String, Belief> =
            tested.map(|(lesson, it)| (belief_key(lesson), it.belief)).collect();
        store.keep_lesson_cache(&project, "beliefs", &beliefs);
        report
    }

    /// One for each file. Only the journals that have grown since the last time are read.
    fn summaries(&self, files: &[JournalFile]) -> Vec<Summary> {
        let (store, project, lessons) =
            (&self.workspace.store, self.workspace.project(), &self.library.lessons);
        let particular: Vec<&Lesson> =
            lessons.iter().filter(|it| it.extras.hold || it.extras.mistake.is_named()).collect();
        let particulars: Vec<_> =
            particular.iter().map(|it| (&it.name, it.extras.hold, &it.extras.mistake)).collect();
        let basis = digest(format!("{particulars:?}"));
        let cached: Option<(String, Vec<Summary>)> = store.lesson_cache(&project, "sessions");
        let cached = cached.filter(|(old, _)| *old == basis).into_iter().flat_map(|(_, all)| all);
        let mut known: HashMap<String, Summary> = cached.map(|it| (it.0.clone(), it)).collect();
        let mut summaries: Vec<Summary> = files
            .iter()
            .map(|file| {
                known
                    .remove(&file.name)
                    .unwrap_or_else(|| Summary(file.name.clone(), 0, false, None))
            })
            .collect();
        let mut stale: Vec<_> =
            summaries.iter_mut().zip(files).filter(|(it, file)| it.1 != file.size).collect();
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let (share, here) =
            (stale.len().div_ceil(threads), self.workspace.places().project.as_str());
        if share > 0 {
            let summarise = |(summary, file): &mut (&mut Summary, &JournalFile)| {
                let records = store.records_in(&file.name);
                let has_ended = records.iter().any(|it| it.event == "end" || it.grade.is_some());
                **summary = Summary(
                    file.name.clone(),
                    file.size,
                    has_ended,
                    graded(&records, here, &particular),
                );
            };
            std::thread::scope(|scope| {
                stale
                    .chunks_mut(share)
                    .for_each(|part| drop(scope.spawn(|| part.iter_mut().for_each(&summarise))));
            });
            store.keep_lesson_cache(&project, "sessions", &(basis, &summaries));
        }
        summaries
    }

    pub fn retirements(&self, report: &Report) -> Vec<Retirement> {
        let standings = report.standings.iter().zip(&self.library.lessons).enumerate();
        standings
            .filter_map(|(at, (it, lesson))| Some((at, it.reason_to_archive(lesson)?)))
            .collect()
    }

    pub fn set_status(&self, lesson: usize, status: &str, reason: Option<&str>) -> io::Result<()> {
        let file = &self.library.origins[lesson].file;
        let changed = Lesson::with_status(&sign_files::read(file)?, status, reason);
        write_in_place(
            file,
            &changed.ok_or_else(|| {
                io::Error::other("its front matter does not have one key to a line")
            })?,
        )
    }
}

fn graded(records: &[Record], project: &str, particular: &[&Lesson]) -> Option<Graded> {
    let first = records.iter().find(|it| it.project == project && it.event != "approval")?;
    let entries = entries(records);
    // A session that was opened and closed again says nothing.
    records.iter().any(|it| !matches!(it.event.as_str(), "start" | "end")).then(|| Graded {
        started: first.time.as_second(),
        category: first.category.clone().unwrap_or_default(),
        grade: given_grade(records).unwrap_or_else(|| sessions::grade(&entries)),
        matches: sessions::matches(&entries, particular),
    })
}
