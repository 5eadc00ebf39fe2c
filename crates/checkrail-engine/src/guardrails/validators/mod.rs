//! The validators that judge a call, and the link between a session and `checkrail validate`.

use std::io;

use checkrail_core::Finding;
use checkrail_core::validators::calls;
use checkrail_effects::{Effect, GitAction, Op};

use super::{CallContext, Context, Outcome, Output};
use crate::store::Committer;

pub fn check_call(call: &CallContext) -> Vec<Finding> {
    calls::check(&call.policy.call_validators, call.input, call.effects(), call.cwd, call.world)
}

/// Git starts `checkrail validate`, which then has to find the session whose commit it checks.
pub fn expect_commit(context: &Context, earlier: &Outcome) -> io::Result<Output> {
    if !earlier.is_refused()
        && context.effects().iter().any(may_validate)
        && let Some(call) = context.call_key()
    {
        let client = context.door.client.to_owned();
        let committer = Committer { client, session: context.event.session.clone(), call };
        context.store().expect_commit(&context.workspace.project(), &committer)?;
    }
    Ok(Output::default())
}

/// What `checkrail validate` found during the call. It is in the journal already.
pub fn pass_on_findings(context: &Context, _: &Outcome) -> io::Result<Output> {
    Ok(context.session.take_notices()?.into())
}

fn may_validate(effect: &Effect) -> bool {
    match &effect.op {
        Op::Git(git) => matches!(git.action, GitAction::Commit { .. } | GitAction::Push(_)),
        Op::Run { program, .. } => matches!(program.as_str(), "checkrail" | "prek" | "pre-commit"),
        _ => false,
    }
}
