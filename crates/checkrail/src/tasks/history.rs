//! The project's past sessions as the guards see them: one turn for each claim or declared category.

use std::path::Path;

use checkrail_core::config::Next;
use checkrail_core::lessons::sessions;
use checkrail_core::tasks::balance::Turn;
use checkrail_core::tasks::category;
use checkrail_engine::store::Record;
use checkrail_engine::world::Workspace;
use serde::{Deserialize, Serialize};

use crate::curation::{entries, given_grade};

#[derive(Serialize, Deserialize)]
struct Outline {
    /// Its category is empty if the session declared none.
    turn: Turn,
    /// Settles the order of those that start in one second.
    time: jiff::Timestamp,
    ended: i64,
    run: Option<String>,
}

fn outline(records: &[Record], project: Option<&str>) -> Option<Outline> {
    let first = records.iter().find(|it| {
        project.is_none_or(|own| it.project == own) && (it.is_agents() || it.turn().is_some())
    })?;
    let turn = match first.turn().cloned() {
        Some(turn) => Turn { grade: given_grade(records), ..turn },
        None if records.iter().any(Record::is_work) => Turn {
            started: first.time.as_second(),
            category: first.category.as_deref().map(category).unwrap_or_default(),
            grade: given_grade(records).or_else(|| Some(sessions::grade(&entries(records)))),
            idle: !records.iter().any(Record::edits),
            ..Turn::default()
        },
        None => return None,
    };
    let ended = records.iter().rfind(|it| it.is_agents()).unwrap_or(first).time.as_second();
    Some(Outline { turn, time: first.time, ended, run: first.run.clone() })
}

/// A session that made a claim, or was started for one, is the same turn as that claim.
fn join(mut outlines: Vec<Outline>, lease: i64) -> Vec<Turn> {
    outlines.sort_by_key(|it| it.time);
    let (mut claims, sessions): (Vec<_>, Vec<_>) =
        outlines.into_iter().partition(|it| it.turn.work.is_some());
    let runs: std::collections::HashSet<String> =
        claims.iter().filter_map(|it| it.run.clone()).collect();
    let (mut turns, mut is_joined) =
        (Vec::new(), claims.iter().map(|it| it.run.is_some()).collect::<Vec<_>>());
    for session in
        sessions.into_iter().filter(|it| it.run.as_ref().is_none_or(|run| !runs.contains(run)))
    {
        let Outline { turn, ended, .. } = &session;
        let from = claims.partition_point(|it| it.turn.started < turn.started - lease);
        let mut near = (from..claims.len()).take_while(|&at| claims[at].turn.started <= *ended);
        let is_own = |&at: &usize| {
            let claim = &claims[at].turn;
            !is_joined[at]
                && (claim.category == turn.category
                    || turn.category.is_empty() && claim.started >= turn.started)
        };
        match near.find(is_own) {
            Some(at) => {
                let claim = &mut claims[at].turn;
                (is_joined[at], claim.grade, claim.idle) =
                    (true, claim.grade.or(turn.grade), turn.idle);
            }
            None if turn.category.is_empty() => {}
            None => turns.push(session),
        }
    }
    turns.extend(claims);
    turns.sort_by_key(|it| it.time);
    turns.into_iter().map(|it| it.turn).collect()
}

/// Oldest first. Without a `project`, those of every project.
pub fn history(
    workspace: &Workspace,
    project: Option<&str>,
    since: jiff::Timestamp,
    settings: &Next,
) -> Vec<Turn> {
    let mut files = workspace.store.journal_files();
    files.retain(|file| file.changed > since.as_second().max(0).unsigned_abs());
    let cache = crate::summaries::Summaries {
        store: &workspace.store,
        project: Path::new(project.unwrap_or("")),
        name: "turns",
        basis: "",
    };
    let outlines = cache.of(&files, |records| outline(records, project));
    join(outlines.into_iter().flatten().collect(), i64::from(settings.lease_minutes) * 60)
}
