//! Drafts Signs from the failures in the journal, and appends them where the user has asked for that.

use std::collections::HashMap;
use std::io;

use checkrail_core::config::Policy;
use checkrail_core::event::Kind;
use checkrail_core::signs::briefing;
use checkrail_core::signs::drafts::{Draft, Failures, JournalCall};
use checkrail_core::signs::teachable::is_teachable;
use checkrail_core::{Action, Facts, Finding};
use checkrail_effects::Input;

use crate::environment;
use crate::guardrails::{
    CallContext, Context, Outcome, Output, rotation, rules, sandbox, validators,
};
use crate::settings::sign_files;
use crate::store::{Body, Record};
use crate::world::Workspace;

/// How many of the latest sessions, in any project, are searched.
const SESSIONS_SEARCHED: usize = 200;

/// The Signs that this project's failures call for and that it does not have.
pub fn drafts(workspace: &Workspace, policy: &Policy) -> Vec<Draft> {
    let project = &workspace.places().project;
    let is_here =
        |records: &Vec<Record>| records.last().is_some_and(|last| last.project == *project);
    let sessions = workspace.store.latest_sessions(SESSIONS_SEARCHED).filter(is_here);
    drafts_from(workspace, policy, sessions, policy.signs.threshold())
}

/// `sessions` are oldest first, and a failure has to occur `threshold` times among them.
pub fn drafts_from(
    workspace: &Workspace,
    policy: &Policy,
    sessions: impl IntoIterator<Item = Vec<Record>>,
    threshold: usize,
) -> Vec<Draft> {
    let mut failures = Failures::default();
    for records in sessions {
        failures.add_session(&steps(&records));
        // `validate --all` finds the same old faults each time.
        for record in records.iter().filter(|record| record.tool() != Some("files")) {
            failures.add_findings(&record.findings);
        }
    }
    let known: Vec<_> = policy.documents.iter().flat_map(|document| &document.signs).collect();
    let may_teach = |command: &str| may_teach(workspace, policy, command);
    failures.into_drafts(threshold.max(1), &known, &environment::today(), may_teach)
}

/// A Sign must not recommend what checkrail itself would object to.
fn may_teach(workspace: &Workspace, policy: &Policy, command: &str) -> bool {
    let input = Input::Shell { command: command.to_owned() };
    let call = CallContext::new(&input, &workspace.cwd, policy, workspace);
    if !is_teachable(command, call.effects()) {
        return false;
    }
    let findings = [rules::judge(&call), sandbox::check(&call), validators::check_call(&call)];
    findings.iter().flatten().all(|finding| !finding.action.reaches_user())
}

/// For `[signs] auto_append`.
pub fn append_drafts(context: &Context, earlier: &Outcome) -> io::Result<Output> {
    let policy = context.policy();
    if policy.signs.auto_append != Some(true) || policy.signs.enabled == Some(false) {
        return Ok(Output::default());
    }
    let kind = &context.event.kind;
    let is_turn_over = matches!(kind, Kind::Answer { .. } | Kind::End)
        || earlier.verdict.findings.iter().any(|finding| finding.rule == rotation::ROTATE);
    let progress = context.session.progress();
    let may_have_news = is_turn_over && progress.story.has_failures()
        || matches!(kind, Kind::Result { .. }) && progress.is_near_failure();
    drop(progress);
    if !may_have_news {
        return Ok(Output::default());
    }
    context.session.save_progress()?;
    let mut findings = Vec::new();
    for draft in drafts(context.workspace, policy) {
        // A draft without a fix waits for the end of the turn, because the fix may still come.
        let is_ready = draft.has_fix || is_turn_over;
        // Each is added only once, so a Sign that the user has removed is not put back.
        let trigger = draft.sign.trigger.as_deref().unwrap_or("");
        if is_ready && context.store().is_first_in(&context.workspace.project(), trigger) {
            findings.push(append(context, &draft));
        }
    }
    Ok(findings.into())
}

fn append(context: &Context, draft: &Draft) -> Finding {
    let file = sign_files::destination(context.workspace, context.policy());
    let message = match file.and_then(|file| sign_files::add(&file, &draft.sign, &[])) {
        Ok(_) => format!("A Sign was added. {}", briefing::quote(&draft.sign)),
        Err(error) => format!("A drafted Sign could not be added: {error}."),
    };
    Finding::new("signs.learned", Action::Warn, &message)
}

/// Each result, with the call that it belongs to.
fn steps(records: &[Record]) -> Vec<JournalCall<'_>> {
    let mut calls = HashMap::new();
    let mut steps = Vec::new();
    for record in records {
        match record.body {
            Body::Call { .. } => {
                calls.insert(record.call(), record);
            }
            Body::Result { .. } => {
                let call = calls.remove(&record.call()).unwrap_or(record);
                steps.push(JournalCall {
                    command: &call.subject,
                    is_shell: call.is_shell(),
                    edits: call.edits(),
                    flagged: call.action.reaches_user(),
                    error: record.error(),
                });
            }
            _ => {}
        }
    }
    steps
}
