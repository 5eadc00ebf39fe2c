//! Works out which calls `undo` or `diff` is about.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use checkrail_core::Facts;
use checkrail_core::checkpoints::{Actor, Step};
use checkrail_effects::path;
use checkrail_effects::text::to_path;
use checkrail_engine::guardrails::checkpoints::absolute;
use checkrail_engine::guardrails::undo::taken;
use checkrail_engine::store::Save;
use jiff::Timestamp;

use super::{Records, Tree};

pub enum Wanted {
    /// The latest loss that is not restored, or else the latest call.
    Latest,
    Id(String),
    Turn,
    /// The latest session, or the one whose id starts so.
    Session(Option<String>),
    Since(Timestamp),
    /// Every change after a call was proposed, whoever made it.
    After(Timestamp),
}

/// One call, of a session if it is an agent's, as a step or a save records it.
struct Trace<'a> {
    id: &'a str,
    time: Timestamp,
    session: Option<&'a str>,
    /// Saves do not know theirs.
    turn: Option<u32>,
    is_undone: bool,
    has_open_loss: bool,
}

impl Records<'_> {
    /// The ids of the wanted calls, oldest first. With `paths`, only calls that changed one count.
    pub fn choose(&self, wanted: &Wanted, paths: &[String]) -> Result<Vec<String>> {
        let traces = self.traces(paths);
        let calls = || traces.iter().filter(|trace| trace.session.is_some());
        let latest = calls().rfind(|trace| !trace.is_undone);
        let chosen: Vec<&Trace> = match wanted {
            Wanted::Latest => Vec::from_iter(calls().rfind(|trace| trace.has_open_loss).or(latest)),
            Wanted::Id(id) => {
                traces.iter().filter(|trace| trace.id.eq_ignore_ascii_case(id)).collect()
            }
            Wanted::Since(time) => calls().filter(|trace| trace.time >= *time).collect(),
            Wanted::After(time) => traces.iter().filter(|trace| trace.time >= *time).collect(),
            Wanted::Session(None) => {
                let session = calls().next_back().and_then(|trace| trace.session);
                calls().filter(|trace| trace.session == session).collect()
            }
            Wanted::Session(Some(start)) => {
                let session = session_starting(start, calls().filter_map(|trace| trace.session))?;
                calls().filter(|trace| trace.session == Some(session)).collect()
            }
            Wanted::Turn => {
                let Some(latest) = latest else { return Ok(Vec::new()) };
                let of_session = || calls().filter(|trace| trace.session == latest.session);
                let turn = of_session()
                    .filter(|trace| trace.time <= latest.time)
                    .filter_map(|trace| trace.turn)
                    .max();
                let in_turn =
                    || of_session().filter(|trace| trace.turn.is_some() && trace.turn == turn);
                let start = in_turn().next().map_or(latest.time, |first| first.time);
                let is_in_turn = |trace: &&Trace| {
                    in_turn().any(|step| step.id == trace.id)
                        || (start..=latest.time).contains(&trace.time)
                };
                of_session().filter(is_in_turn).collect()
            }
        };
        let mut seen = BTreeSet::new();
        Ok(chosen
            .into_iter()
            .filter(|trace| seen.insert(trace.id))
            .map(|trace| trace.id.to_owned())
            .collect())
    }

    /// For a call that nothing was put down to, such as one that never reported back: when it was
    /// proposed, and the files that it was to destroy.
    pub fn unobserved_call(&self, id: &str) -> Result<Option<(Timestamp, Vec<String>)>> {
        for tree in &self.trees {
            if let Some(call) = tree
                .timeline
                .open_calls()?
                .into_iter()
                .find(|call| call.id.eq_ignore_ascii_case(id))
            {
                return Ok(Some((
                    Timestamp::from_nanosecond(call.began.into())?,
                    call.stakes.into_keys().collect(),
                )));
            }
        }
        Ok(None)
    }

    pub fn has_id(&self, id: &str) -> bool {
        let in_steps = self.trees.iter().flat_map(|tree| &tree.steps).map(|step| &step.id);
        in_steps
            .chain(self.saves.iter().map(|save| &save.id))
            .any(|known| known.eq_ignore_ascii_case(id))
    }

    /// Oldest first.
    fn traces(&self, paths: &[String]) -> Vec<Trace<'_>> {
        let is_wanted = |file: &str| {
            paths.is_empty() || paths.iter().any(|wanted| path::contains(wanted, file))
        };
        let mut traces: Vec<Trace> =
            self.saves.iter().filter_map(|save| self.trace_of_save(save, &is_wanted)).collect();
        for (position, tree) in self.trees.iter().enumerate() {
            traces.extend(traces_of_tree(tree, paths, &is_wanted).into_iter().map(|trace| {
                // Sessions of another work tree are taken back only by id, unless that tree is gone.
                let is_ours = |session| {
                    self.workspace.store.session(session).project().as_ref()
                        == Some(&self.workspace.places().project)
                };
                let is_elsewhere = position > 0
                    && to_path(tree.root()).exists()
                    && !trace.session.is_some_and(is_ours);
                if is_elsewhere { Trace { session: None, ..trace } } else { trace }
            }));
        }
        traces.sort_by_key(|trace| trace.time);
        traces
    }

    fn trace_of_save<'s>(
        &self,
        save: &'s Save,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Option<Trace<'s>> {
        if !save.files.is_empty() && !save.files.iter().any(|file| is_wanted(&file.path)) {
            return None;
        }
        let changes = taken::changes(save, self.workspace);
        // An undo that was killed is finished by running it again.
        let is_open = changes.has_loss() || !save.restoring.is_empty();
        Some(Trace {
            id: &save.id,
            time: save.time,
            session: (!save.is_of_undo()).then_some(&save.session),
            turn: None,
            is_undone: !is_open,
            has_open_loss: is_open && save.destroys(),
        })
    }
}

fn traces_of_tree<'t>(
    tree: &'t Tree,
    paths: &[String],
    is_wanted: &dyn Fn(&str) -> bool,
) -> Vec<Trace<'t>> {
    let history = tree.history();
    let is_wanted_inside = |inside: &str| is_wanted(&absolute(tree.root(), inside));
    let mut traces = Vec::new();
    for step in &tree.steps {
        let is_about_paths =
            |step: &Step| step.changes.iter().any(|change| is_wanted_inside(&change.path));
        if !paths.is_empty() && !is_about_paths(step) {
            continue;
        }
        let is_undone_at_paths = !paths.is_empty()
            && !history.standing(step).any(|change| is_wanted_inside(&change.path));
        traces.push(Trace {
            id: &step.id,
            time: step.time,
            session: step.session(),
            turn: if let Actor::Call { turn, .. } = step.actor { Some(turn) } else { None },
            is_undone: history.is_undone(step) || is_undone_at_paths,
            has_open_loss: tree
                .open_losses(&history, step)
                .iter()
                .any(|lost| is_wanted_inside(lost)),
        });
    }
    traces
}

fn session_starting<'s>(start: &str, sessions: impl Iterator<Item = &'s str>) -> Result<&'s str> {
    let matching: BTreeSet<&str> = sessions.filter(|session| session.starts_with(start)).collect();
    match (matching.get(start), matching.first()) {
        (Some(exact), _) => Ok(exact),
        (None, Some(only)) if matching.len() == 1 => Ok(only),
        (None, Some(_)) => bail!("several sessions' ids start with `{start}`; give more of it"),
        (None, None) => bail!(
            "no call or session `{start}` has changed anything in this project, or it has expired"
        ),
    }
}
