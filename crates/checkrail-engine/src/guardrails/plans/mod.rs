//! Plans: commands that a Sign allows only once the user has approved a plan that lists them.

use std::io;

use checkrail_core::loops::runs;
use checkrail_core::{Action, Finding};

use super::signs::sign_finding;
use super::{Context, Outcome, Output};
use crate::store::digest;

const HOW_TO_FILE: &str = "File one first, with a `--command` for each call exactly as it will run: \
    `checkrail sign plan --what TEXT --why TEXT --rollback TEXT --command COMMAND`.";

/// What a plan lists a command under. White space aside, it has to be exactly the same.
pub fn planned_key(command: &str) -> String {
    digest(command.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn check(context: &Context, earlier: &Outcome) -> io::Result<Output> {
    let is_run = |pattern: &str| context.effects().iter().any(|effect| runs(effect, pattern));
    let rule = context.policy().planned.iter().find(|rule| is_run(&rule.command));
    let (Some(rule), Some(call)) = (rule, context.event.kind.call()) else {
        return Ok(Output::default());
    };
    let project = &context.places().project;
    let key = planned_key(call.subject());
    // An approval is not spent on a call that is refused anyway.
    if earlier.is_refused() || context.store().take_planned(project, &key) {
        return Ok(Output::default());
    }
    let mut waiting = context.store().waiting().into_iter();
    let Some(plan) = waiting.rfind(|held| held.project == *project && held.commands.contains(&key))
    else {
        let message = format!("No plan lists this call. {}", rule.source);
        let finding = sign_finding(context.policy(), &rule.id, Action::Deny, &message);
        return Ok(Finding { safer: Some(HOW_TO_FILE.to_owned()), ..finding }.into());
    };
    let action = if context.door.can_ask { Action::Ask } else { Action::Deny };
    let message = format!("The plan for this call is not approved yet. {}", rule.source);
    let mut finding = sign_finding(context.policy(), &rule.id, action, &message);
    finding.safer =
        Some(format!("The user approves the whole plan with `checkrail approve {}`.", plan.code()));
    finding.body = Some(format!("{}\n{}\n", finding.message, plan.subject));
    Ok(finding.into())
}
