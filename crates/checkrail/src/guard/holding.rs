//! Asking where the client cannot: the call is refused until a person approves it by its code.

use checkrail_core::event::{Call, Event};
use checkrail_core::judge::Exception;
use checkrail_core::{Action, Facts, Finding, Verdict};

use super::{Guard, KEPT_OF_CALL, excerpt};
use crate::store::{Held, VERSION, digest};

impl Guard<'_> {
    pub(super) fn hold(
        &self,
        event: &Event,
        call: &Call,
        exceptions: Option<Vec<Exception>>,
        verdict: &mut Verdict,
    ) {
        let asked: Vec<Finding> =
            verdict.findings.iter().filter(|it| it.action == Action::Ask).cloned().collect();
        // If what is at stake changes, the same command needs a new approval.
        let stakes: Vec<_> =
            asked.iter().map(|finding| (&finding.rule, &finding.message)).collect();
        let key = digest(format!("{}\n{:?}\n{stakes:?}", self.workspace.cwd, call.input));
        let approved = |id: &String| format!("approved {id}");
        let is_inner =
            call.parent.as_ref().is_some_and(|parent| self.session.has_seen(&approved(parent)));
        if is_inner || self.workspace.store.take_approval(&key) {
            call.id.iter().for_each(|id| _ = self.session.is_first(&approved(id)));
            for finding in verdict.findings.iter_mut().filter(|it| it.action == Action::Ask) {
                finding.action = Action::Pass;
            }
            verdict.findings.push(Finding::new(
                "call.approved",
                Action::Pass,
                "The user approved this call.",
            ));
            return;
        }
        // No override lifts a limit or a loop.
        let exceptions = exceptions
            .filter(|all| asked.iter().all(|it| all.iter().any(|one| one.rule == it.rule)));
        let held = Held {
            v: VERSION,
            key,
            time: jiff::Timestamp::now(),
            client: self.client.to_owned(),
            session: event.session.clone(),
            project: self.workspace.places().project.clone(),
            subject: excerpt(call.subject(), KEPT_OF_CALL),
            findings: asked,
            exceptions,
            commands: Vec::new(),
        };
        verdict.undo = None;
        let message = match self.workspace.store.hold(&held) {
            Ok(()) => format!(
                "The call did not run. To allow it once, the user runs `checkrail approve {}` in their own terminal; then repeat the call exactly.",
                held.code()
            ),
            Err(error) => {
                format!("The call did not run, and cannot be held for approval: {error}.")
            }
        };
        verdict.findings.push(Finding::new("call.held", Action::Deny, &message));
    }
}
