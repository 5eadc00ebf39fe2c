//! What the journal says over time: the protocol's three measures, stops, lessons, work and sessions.

mod advice;
mod outline;
mod page;

use std::collections::{BTreeMap, HashSet};

use checkrail_core::Facts;
use checkrail_core::lessons::report::Standing;
use checkrail_engine::store::{JournalFile, Store};
use checkrail_engine::world::Workspace;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde::{Serialize, Serializer};

use self::outline::{Outline, Stop};
pub use self::page::write_page;
use crate::curation::Curation;
use crate::guarded::Guarded;
use crate::tasks::history;

/// A rule is called a nag once it has been asked about this often, and approved every time.
const NAG: usize = 3;
/// The timelines of earlier sessions have their stops and failures only, to keep the page small.
const SESSIONS_IN_FULL: usize = 200;

#[derive(Debug, Default, Clone, Serialize)]
pub struct Measures {
    pub sessions: usize,
    pub calls: usize,
    pub errors: usize,
    /// Errors that had been seen before, in any session.
    pub repeated_errors: usize,
    pub rotations: usize,
    /// Times that the person was asked, by whether they had been asked the like before.
    pub known_interventions: usize,
    pub new_interventions: usize,
    /// Sessions, by their kind of work.
    pub categories: BTreeMap<String, usize>,
}

#[derive(Debug, Default, Serialize)]
pub struct RuleUse {
    pub rule: String,
    pub refused: usize,
    pub asked: usize,
    pub approved: usize,
    /// Lines for `checkrail.toml` that would stop it from asking, if it only nags.
    pub exception: Option<String>,
}

#[derive(Serialize)]
pub struct Report {
    /// `None` for every project.
    pub project: Option<String>,
    pub made: Timestamp,
    pub total: Measures,
    pub days: BTreeMap<Date, Measures>,
    pub rules: Vec<RuleUse>,
    pub lessons: Vec<Standing>,
    sessions: Sessions,
}

/// The latest first. Their timelines are read again one at a time as they are written out.
struct Sessions {
    store: Store,
    project: Option<String>,
    outlines: Vec<(Outline, JournalFile)>,
}

impl Sessions {
    fn iter(&self) -> impl Iterator<Item = &Outline> {
        self.outlines.iter().map(|(outline, _)| outline)
    }
}

impl Serialize for Sessions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.outlines.iter().enumerate().filter_map(|(at, (_, file))| {
            let records = self.store.records_in(file);
            Outline::of(&records, self.project.as_deref(), at < SESSIONS_IN_FULL)
        }))
    }
}

impl Report {
    pub fn new(workspace: &Workspace, all_projects: bool, since: Timestamp) -> Self {
        let (store, guarded) = (&workspace.store, Guarded::new(workspace));
        let project = Some(workspace.places().project.as_str()).filter(|_| !all_projects);
        let mut files = store.journal_files();
        files.sort_by_key(|file| std::cmp::Reverse(file.changed));
        let read = files.into_par_iter().filter_map(|file| {
            let mut outline = Outline::of(&store.records_in(&file), project, false)?;
            outline.timeline = Vec::new();
            outline.call_times.shrink_to_fit();
            Some((outline, file))
        });
        let mut outlines: Vec<_> = read.collect();
        outlines.sort_by_key(|(session, _)| std::cmp::Reverse(session.started));
        let library = guarded.library();
        let lessons = (!library.lessons.is_empty())
            .then(|| Curation { workspace, library }.report().standings);
        let mut report = Self {
            project: project.map(|_| workspace.show(&workspace.project())),
            made: Timestamp::now(),
            total: Measures::default(),
            days: BTreeMap::new(),
            rules: Vec::new(),
            lessons: lessons.unwrap_or_default(),
            sessions: Sessions {
                store: store.clone(),
                project: project.map(str::to_owned),
                outlines,
            },
        };
        report.measure(since);
        for turn in history(workspace, project, since, &guarded.settings.policy.next) {
            let started = Timestamp::from_second(turn.started).unwrap_or_default();
            count(&mut report.days, &mut report.total, (started, since), |it| {
                *it.categories.entry(turn.category.clone()).or_default() += 1
            });
        }
        report.sessions.outlines.retain(|(session, _)| session.ended >= since);
        // Saves that cannot be listed only leave calls unmarked; `undo` names the cause.
        let (saves, _) = store.saves(&workspace.places().project).unwrap_or_default();
        let undone = saves
            .into_iter()
            .filter(|it| it.recovered || it.files.iter().any(|file| file.restored))
            .map(|it| it.id)
            .collect();
        report.rules = rules(
            report.sessions.iter().flat_map(|it| &it.stops).filter(|it| it.time >= since),
            &undone,
            &guarded,
            workspace,
        );
        report
    }

    /// What came before `since` is not counted, but it does make what follows a repeat.
    fn measure(&mut self, since: Timestamp) {
        let mut count = |time, add: &dyn Fn(&mut Measures)| {
            count(&mut self.days, &mut self.total, (time, since), add)
        };
        let (mut errors, mut asked) = (Vec::new(), Vec::new());
        for session in self.sessions.iter() {
            count(session.started.max(since.min(session.ended)), &|it| {
                it.sessions += usize::from(session.calls > 0)
            });
            session.call_times.iter().for_each(|time| count(*time, &|it| it.calls += 1));
            session.rotations.iter().for_each(|time| count(*time, &|it| it.rotations += 1));
            errors.extend(&session.errors);
            asked.extend(
                session.stops.iter().filter(|it| it.is_asked).map(|it| (it.time, it.situation)),
            );
        }
        errors.sort_unstable_by_key(|(time, _): &(Timestamp, u32)| *time);
        let mut seen = HashSet::new();
        for (time, error) in errors {
            let is_repeat = !seen.insert(error);
            count(time, &|it| {
                (it.errors, it.repeated_errors) =
                    (it.errors + 1, it.repeated_errors + usize::from(is_repeat))
            });
        }
        asked.sort_unstable();
        let mut seen = HashSet::new();
        for (time, situation) in asked {
            let is_new = seen.insert(situation);
            count(time, &|it| {
                *if is_new { &mut it.new_interventions } else { &mut it.known_interventions } += 1
            });
        }
    }
}

fn count(
    days: &mut BTreeMap<Date, Measures>,
    total: &mut Measures,
    (time, since): (Timestamp, Timestamp),
    add: impl Fn(&mut Measures),
) {
    static ZONE: std::sync::LazyLock<TimeZone> = std::sync::LazyLock::new(TimeZone::system);
    if time >= since {
        add(days.entry(ZONE.to_datetime(time).date()).or_default());
        add(total);
    }
}

/// The most frequent first.
fn rules<'a>(
    stops: impl Iterator<Item = &'a Stop>,
    undone: &HashSet<String>,
    guarded: &Guarded,
    workspace: &Workspace,
) -> Vec<RuleUse> {
    let mut by_rule: BTreeMap<&str, Vec<&Stop>> = BTreeMap::new();
    stops.for_each(|stop| {
        stop.rules.iter().for_each(|rule| by_rule.entry(rule).or_default().push(stop))
    });
    let tally = |(rule, stops): (&str, Vec<&Stop>)| {
        let (asked, approved) = (
            stops.iter().filter(|it| it.is_asked).count(),
            stops.iter().filter(|it| it.is_approved).count(),
        );
        let was_undone =
            stops.iter().any(|it| it.saved.as_ref().is_some_and(|id| undone.contains(id)));
        let is_nag = asked >= NAG && approved == asked && !was_undone;
        let exception =
            if is_nag { advice::for_nag(rule, &stops, guarded, workspace) } else { None };
        RuleUse { rule: rule.to_owned(), refused: stops.len() - asked, asked, approved, exception }
    };
    let mut all: Vec<RuleUse> = by_rule.into_iter().map(tally).collect();
    all.sort_by_key(|it| std::cmp::Reverse(it.refused + it.asked));
    all
}
