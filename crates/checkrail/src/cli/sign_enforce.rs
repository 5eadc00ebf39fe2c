//! `sign enforce`: tries a hard rule against the journal, then adds it to a Sign.

use std::collections::HashMap;

use anyhow::Result;
use checkrail_core::Facts;
use checkrail_core::config::Policy;
use checkrail_core::event::{Call, EventName, Outcome};
use checkrail_core::judge::judge;
use checkrail_core::loops::{Attempt, Progress, runs};
use checkrail_core::signs::Order;
use checkrail_effects::text::clip;
use serde_json::json;

use super::output::local_time;
use super::{Output, sign};
use crate::guarded::Guarded;
use checkrail_effects::text::count;
use checkrail_engine::settings::sign_files;
use checkrail_engine::store::Record;
use checkrail_engine::world::Workspace;

const ID: &str = "sign.proposed";
const SESSIONS_SEARCHED: usize = 200;
const CALLS_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// The Sign's number in `sign list`, or its title
    sign: String,
    /// The rule, such as: deny command `npm install`
    rule: String,
    /// Only show what it would have stopped
    #[arg(long)]
    dry_run: bool,
}

pub fn run(
    arguments: &Arguments,
    guarded: &Guarded,
    workspace: &Workspace,
    out: &mut Output,
) -> Result<()> {
    let (document, chosen) = sign::choose(&guarded.settings.policy.documents, &arguments.sign)?;
    let order = sign::order_of(&arguments.rule)?;
    let (calls, stopped) = try_on_journal(&order, guarded, workspace, out)?;
    let is_new = !document.enforces(&order);
    if is_new && !arguments.dry_run {
        sign_files::change(
            workspace,
            &guarded.settings.policy,
            document,
            chosen,
            |document, sign| document.with_enforcement(sign, &arguments.rule),
        )?;
        out.line(format!("Added to \"{}\" in {}: {order}", chosen.name(), document.name))?;
    } else if !is_new {
        out.line(format!("{} enforces this already.", document.name))?;
    }
    Ok(out.data(
        &json!({"calls": calls, "stopped": stopped, "added": is_new && !arguments.dry_run}),
    )?)
}

/// Shows what `order` would have stopped. Returns the number of calls, and those stopped.
pub(super) fn try_on_journal(
    order: &Order,
    guarded: &Guarded,
    workspace: &Workspace,
    out: &mut Output,
) -> Result<(usize, Vec<Record>)> {
    let mut policy = Policy::default();
    policy.loops.enabled = false;
    policy.add_order(order.clone(), ID, "");
    let (mut calls, mut stopped) = (0, Vec::new());
    for mut records in workspace.store.sessions().take(SESSIONS_SEARCHED) {
        records.retain(|record| record.project == workspace.places().project);
        calls += records.iter().filter(|record| record.is_call()).count();
        stopped.extend(replay(records, &policy, guarded, workspace));
    }
    stopped.sort_by_key(|record| record.time);
    out.line(format!(
        "It would have stopped {} of the {} in the journal.",
        stopped.len(),
        count(calls, "call")
    ))?;
    for record in &stopped[stopped.len().saturating_sub(CALLS_SHOWN)..] {
        out.line(format!(
            "  {}  {}  {}",
            local_time(record.time),
            record.tool().unwrap_or_default(),
            clip(&record.subject, 100)
        ))?;
    }
    if matches!(order, Order::Rule(rule) if !rule.content.is_empty()) {
        out.line(
            "The journal does not keep what file tools write, so only shell calls were checked.",
        )?;
    }
    Ok((calls, stopped))
}

/// The calls of one session that the policy's single order stops, judged on today's disk.
fn replay(
    records: Vec<Record>,
    policy: &Policy,
    guarded: &Guarded,
    workspace: &Workspace,
) -> Vec<Record> {
    let (places, mut progress, mut calls) =
        (workspace.places(), Progress::default(), HashMap::new());
    let mut stopped = Vec::new();
    for record in records {
        let key = record.call().unwrap_or("").to_owned();
        match (record.event(), record.input()) {
            (EventName::Prompt, _) => progress.prompted("", policy),
            (EventName::Call, Some(input)) => {
                let call = Call {
                    id: None,
                    parent: None,
                    tool: record.tool().unwrap_or("").to_owned(),
                    input,
                };
                let effects = guarded.effects(&call.input);
                let attempt = Attempt::new(&key, None, &call, &effects, policy, places);
                let stops = !policy.rules.is_empty()
                    && judge(&effects, policy, workspace).findings.iter().any(|it| it.rule == ID)
                    || !progress.unmet(policy, &effects, places, &|_| false).is_empty()
                    || policy
                        .planned
                        .iter()
                        .any(|rule| effects.iter().any(|effect| runs(effect, &rule.command)));
                let is_limited =
                    !progress.before(attempt, "", policy, false, false).findings.is_empty();
                calls.insert(key, call);
                stopped.extend((stops || is_limited).then_some(record));
            }
            (EventName::Result, _) => {
                if let (Some(attempt), Some(call)) =
                    (progress.take_attempt(&key), calls.remove(&key))
                {
                    progress.after(
                        attempt,
                        &call,
                        &Outcome { failed: record.error().is_some(), ..Outcome::default() },
                        policy,
                        &|| 0,
                    );
                }
            }
            _ => {}
        }
    }
    stopped
}
