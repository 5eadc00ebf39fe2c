//! Rotation: when a context is full or stuck, saves a snapshot and gives it to the next context.

mod snapshot;

use std::io;

use checkrail_core::event::{Kind, Source};
use checkrail_core::loops::Progress;
use checkrail_core::{Action, Finding};
use jiff::Timestamp;

use super::{Context, Outcome, Output};
use crate::environment;
use crate::store::Handoff;

pub const ROTATE: &str = "context.rotate";
/// A session that starts this soon after another one ended is taken to follow that one.
const CLEARING_SECONDS: i64 = 10;

/// Calls for a fresh context if the agent is stuck or its context is full.
pub fn rotate(context: &Context, earlier: &Outcome) -> io::Result<Output> {
    let mut progress = context.session.progress();
    let is_call = matches!(context.event.kind, Kind::Call(_));
    let mut reason = earlier.stuck.clone();
    if reason.is_none() && !is_call && context.subagent().is_none() {
        reason = check_usage(context, &mut progress)?;
    }
    let mut findings = Vec::new();
    if let Some(reason) = reason
        && progress.rotation.is_none()
    {
        progress.rotation = Some(reason.clone());
        let next = match snapshot::save(context, &progress, false) {
            Err(error) => format!("No snapshot could be saved: {error}."),
            Ok(()) if environment::run_id().is_some() => "A fresh process takes over.".to_owned(),
            Ok(()) => format!(
                "Its state is saved in {}. Once the user clears or compacts the session, the agent gets that back, with the Signs.",
                snapshot::FILE_NAME
            ),
        };
        let message = format!("The agent needs a fresh context, because {reason}. {next}");
        findings.push(Finding::new(ROTATE, Action::Warn, &message));
    }
    if is_call && progress.rotation.is_some() && environment::run_id().is_some() {
        findings.push(Finding::new(
            ROTATE,
            Action::Deny,
            "A fresh context is taking over. Stop here.",
        ));
    }
    Ok(findings.into())
}

/// Why the context is too full, if it is.
fn check_usage(context: &Context, progress: &mut Progress) -> io::Result<Option<String>> {
    let Some(usage) = context.door.usage.and_then(|read| read()) else { return Ok(None) };
    // Some clients do not say when they compact, but their count of tokens drops.
    let was_compacted = usage.tokens < progress.tokens / 2;
    progress.tokens = usage.tokens;
    if was_compacted {
        progress.agent(None).briefed_on = None;
        progress.agent(None).lessons.clear();
        take_own_snapshot(context, progress)?;
    }
    let limits = context.policy().rotation;
    let Some(window) = limits.context_window.or(usage.window) else { return Ok(None) };
    let Some(percent) = usage.tokens.saturating_mul(100).checked_div(window) else {
        return Ok(None);
    };
    let is_full = limits.context_percent > 0 && percent >= limits.context_percent.into();
    Ok(is_full.then(|| format!("the context is {percent}% full")))
}

/// Passes a snapshot on where one context ends and the next begins.
pub fn hand_over(context: &Context, _: &Outcome) -> io::Result<Output> {
    let mut progress = context.session.progress();
    let is_main_agent = context.subagent().is_none();
    match context.event.kind {
        Kind::Start(Source::Compaction) | Kind::Compaction => compact(context, &mut progress)?,
        Kind::Start(source) if is_main_agent => start(context, source, &mut progress)?,
        Kind::End if is_main_agent => end(context, &progress)?,
        _ => {}
    }
    Ok(Output::default())
}

/// On compaction, a snapshot that is due is saved and handed back to the same session.
fn compact(context: &Context, progress: &mut Progress) -> io::Result<()> {
    progress.forgotten(context.subagent());
    if context.subagent().is_none() && progress.rotation.is_some() {
        snapshot::save(context, progress, false)?;
        take_own_snapshot(context, progress)?;
    }
    Ok(())
}

fn take_own_snapshot(context: &Context, progress: &mut Progress) -> io::Result<()> {
    // Under `run` the snapshot is for the next process.
    if environment::run_id().is_some() || progress.rotation.is_none() {
        return Ok(());
    }
    progress.rotation = None;
    inherit(context, progress, |handoff| handoff.session == context.event.session)
}

fn start(context: &Context, source: Source, progress: &mut Progress) -> io::Result<()> {
    progress.agent(None).briefed_on = None;
    if progress.story.objective.is_empty()
        && let Some(objective) = environment::run_objective()
    {
        progress.story.set_objective(&objective);
    }
    if source == Source::Resume {
        return Ok(());
    }
    inherit(context, progress, |handoff| is_predecessor(handoff, context, source))
}

/// Whether the session that is starting carries on the work of the one that left `handoff`.
fn is_predecessor(handoff: &Handoff, context: &Context, source: Source) -> bool {
    let run = environment::run_id();
    if handoff.run != run || handoff.session == context.event.session {
        return false;
    }
    // Clearing ends one session and starts the next. If another has just ended, that was the one cleared.
    let has_other_just_ended = handoff
        .other_ended
        .is_some_and(|ended| Timestamp::now().duration_since(ended).as_secs() <= CLEARING_SECONDS);
    let was_cleared = source == Source::Clear && !has_other_just_ended;
    run.is_some() || handoff.client == context.door.client && (handoff.has_ended || was_cleared)
}

fn inherit(
    context: &Context,
    progress: &mut Progress,
    is_ours: impl Fn(&Handoff) -> bool,
) -> io::Result<()> {
    for handoff in context.store().handoffs(&context.places().project) {
        if is_ours(&handoff) && context.store().claim(&handoff) {
            progress.story.objective = handoff.objective;
            progress.story.inherited = handoff.lessons;
            return context.session.keep_snapshot(&handoff.snapshot);
        }
    }
    Ok(())
}

fn end(context: &Context, progress: &Progress) -> io::Result<()> {
    for handoff in context.store().handoffs(&context.places().project) {
        if handoff.run.is_some() {
            continue;
        }
        if handoff.session == context.event.session {
            snapshot::save(context, progress, true)?;
        } else {
            context
                .store()
                .hand_off(&Handoff { other_ended: Some(Timestamp::now()), ..handoff })?;
        }
    }
    Ok(())
}
