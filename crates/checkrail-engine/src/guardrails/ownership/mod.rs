//! Ownership: keeps the session's work log, from which [`History`] tells whose work a file is.

use std::collections::{BTreeSet, HashSet};
use std::io;

use checkrail_core::event::{self, Kind};
use checkrail_core::judge::{Survey, is_committed_area};
use checkrail_core::ownership::{Entry, History, Owner, Window};
use checkrail_core::{Action, Facts};
use checkrail_effects::repo::{Repo, Standing, Unsaved};
use checkrail_effects::{Disk, FileKind, path};

use super::{Context, Outcome, Output};
use crate::store::Pending;

const MILLISECOND: u64 = 1_000_000;
/// How long before its reported start a call may really have begun, and the same after a question.
const START_SLACK: u64 = 5000 * MILLISECOND;
const START_SLACK_IF_ASKED: u64 = 250 * MILLISECOND;
/// More untracked files than this are claimed by their folders, to keep the log quick to read.
const MAX_CLAIMED_FILES: usize = 5000;

pub fn observe(context: &Context, _: &Outcome) -> io::Result<Output> {
    let is_main_agent = context.subagent().is_none();
    match &context.event.kind {
        Kind::Result { outcome, .. } => finish_call(context, outcome)?,
        Kind::Start(_) if is_main_agent && !context.session.has_history() => begin(context)?,
        Kind::Prompt { .. } if is_main_agent && !context.workspace.history().has_begun() => {
            begin(context)?;
        }
        Kind::Prompt { .. } if is_main_agent => hand_over(context)?,
        _ => {}
    }
    Ok(Output::default())
}

/// Everything that is uncommitted now is the user's.
fn begin(context: &Context) -> io::Result<()> {
    let session = &context.session;
    let project = &context.places().project;
    session.set_project(project)?;
    let at = session.exact_now()?;
    let claimed = match unsaved(context) {
        Some(files) => claims(&files),
        None => vec![project.clone()],
    };
    session.append_work(&Entry::Claimed(claimed))?;
    session.append_work(&Entry::Began { at, project: project.clone() })
}

/// The project's unsaved files. `None` if git does not say which those are.
fn unsaved(context: &Context) -> Option<Vec<Unsaved>> {
    let files = Survey::new(context.workspace).unsaved(&context.places().project);
    let is_known = files.iter().all(|file| file.standing != Standing::Unknown);
    is_known.then_some(files)
}

/// At a prompt, the agent's work so far is handed over, and what the user did meanwhile is claimed.
fn hand_over(context: &Context) -> io::Result<()> {
    let session = &context.session;
    let history = context.workspace.history();
    let at = session.exact_now()?;
    let Some(unsaved) = unsaved(context) else {
        return session.append_work(&Entry::Claimed(vec![context.places().project.clone()]));
    };
    release_committed(context, history, &unsaved)?;
    let mut users = Vec::new();
    let mut agents = Vec::new();
    for file in unsaved {
        if history.is_claimed(&file.path) {
            continue;
        }
        let times = context.workspace.times(&file.path);
        if history.owner(&file.path, times, file.standing == Standing::Edited, true) == Owner::User
        {
            users.push(file);
        } else if !history.is_handed_over(&file.path) {
            agents.push(file.path);
        }
    }
    if !users.is_empty() {
        session.append_work(&Entry::Claimed(claims(&users)))?;
    }
    session.append_work(&Entry::Prompted { at, paths: agents })
}

/// A file that has been committed is clean again, so later edits to it are the agent's own.
fn release_committed(context: &Context, history: &History, unsaved: &[Unsaved]) -> io::Result<()> {
    let workspace = context.workspace;
    let project = &context.places().project;
    // Work that is only stashed will be back.
    if history.holds_stash() || workspace.work_tree(project).is_none() {
        return Ok(());
    }
    let unsaved: HashSet<&String> = unsaved.iter().map(|file| &file.path).collect();
    let mut released = Vec::new();
    for file in history.marked() {
        let is_clean = !unsaved.contains(file) && is_committed_area(project, file);
        if is_clean && workspace.kind(file).is_some_and(|kind| kind != FileKind::Directory) {
            released.push(file.clone());
        }
    }
    if released.is_empty() {
        return Ok(());
    }
    // If git does not answer, they stay the user's.
    let Ok(tracked) = workspace.tracked(project, &[]) else { return Ok(()) };
    let tracked: HashSet<String> = tracked.into_iter().collect();
    released.retain(|file| tracked.contains(file));
    context.session.append_work(&Entry::Released(released))
}

/// Notes what the call has shown about whose work is where, and that it is under way.
pub fn begin_call(context: &Context, earlier: &Outcome) -> io::Result<Output> {
    let (Some(call), Some(key)) = (&context.call, context.call_key()) else {
        return Ok(Output::default());
    };
    let judgement = call.judgement();
    let has_news = !judgement.footprint.is_empty() || !judgement.learned.is_empty();
    if earlier.is_refused() || !has_news && earlier.copy.is_none() {
        return Ok(Output::default());
    }
    let session = &context.session;
    let has_history = session.has_history();
    if has_history {
        for entry in &judgement.learned {
            session.append_work(entry)?;
        }
    }
    if earlier.copy.is_some() || has_history && !judgement.footprint.is_empty() {
        let pending = Pending {
            from: session.now()?,
            footprint: judgement.footprint.clone(),
            asked: earlier.verdict.action() == Action::Ask,
            save: earlier.copy.as_ref().map(crate::store::Save::name),
            is_late: false,
        };
        session.begin_call(&key, &pending)?;
    }
    Ok(Output::default())
}

/// Records when the call ran and what it could change.
fn finish_call(context: &Context, outcome: &event::Outcome) -> io::Result<()> {
    let session = &context.session;
    let Some(pending) = context.finished_call()? else { return Ok(()) };
    // What changed while a call was overdue may be the user's doing.
    if pending.is_late || !session.has_history() {
        return Ok(());
    }
    let until = session.exact_now()?;
    let mut from = pending.from;
    // While the client waited for permission, it was the user who could change files.
    if let Some(milliseconds) = outcome.milliseconds {
        let slack = if pending.asked { START_SLACK_IF_ASKED } else { START_SLACK };
        let longest = milliseconds.saturating_mul(MILLISECOND).saturating_add(slack);
        from = from.max(until.saturating_sub(longest));
    }
    let mut footprint = pending.footprint.clone();
    if !footprint.adopted.is_empty() {
        let paths = std::mem::take(&mut footprint.adopted);
        session.append_work(&Entry::Adopted { at: until, paths })?;
    }
    if !footprint.created.is_empty() {
        session.append_work(&Entry::Created(std::mem::take(&mut footprint.created)))?;
    }
    if footprint.stashes != 0 {
        session.append_work(&Entry::Stashed(footprint.stashes))?;
    }
    session.append_window(&Window { until, from, footprint })?;
    if pending.footprint.commits
        && context.workspace.history().marked().next().is_some()
        && let Some(unsaved) = unsaved(context)
    {
        release_committed(context, context.workspace.history(), &unsaved)?;
    }
    Ok(())
}

/// The paths to record as the user's: the files or, if there are too many, their folders.
fn claims(files: &[Unsaved]) -> Vec<String> {
    let by_folder = files.len() > MAX_CLAIMED_FILES;
    let mut claims = BTreeSet::new();
    for file in files {
        match path::parent(&file.path) {
            Some(folder) if by_folder && file.standing != Standing::Edited => claims.insert(folder),
            _ => claims.insert(file.path.as_str()),
        };
    }
    claims.into_iter().map(str::to_owned).collect()
}
