//! Commands that a Sign allows only under a plan which the person has approved.

use checkrail_core::event::Call;
use checkrail_core::loops::runs;
use checkrail_core::{Action, Facts, Finding, Verdict};
use checkrail_effects::Effect;

use super::Guard;
use crate::store::digest;

/// What a plan lists a command under. White space aside, it has to be exactly the same.
pub fn planned_key(command: &str) -> String {
    digest(command.split_whitespace().collect::<Vec<_>>().join(" "))
}

impl Guard<'_> {
    pub(super) fn check_plan(
        &self,
        call: &Call,
        effects: &[Effect],
        can_ask: bool,
        verdict: &mut Verdict,
    ) {
        let mut rules = self.settings.policy.planned.iter();
        let Some(rule) =
            rules.find(|rule| effects.iter().any(|effect| runs(effect, &rule.command)))
        else {
            return;
        };
        let (store, project, key) =
            (&self.workspace.store, &self.workspace.places().project, planned_key(call.subject()));
        // An approval is not spent on a call that is refused anyway.
        if verdict.action() == Action::Deny || store.take_planned(project, &key) {
            return;
        }
        let plan = store
            .waiting()
            .into_iter()
            .rfind(|held| held.project == *project && held.commands.contains(&key));
        let (action, message, safer) = match &plan {
            None => (
                Action::Deny,
                "No plan lists this call.".to_owned(),
                "File one first, with a `--command` for each call exactly as it will run: \
                 `checkrail sign plan --what TEXT --why TEXT --rollback TEXT --command COMMAND`."
                    .to_owned(),
            ),
            Some(plan) => (
                if can_ask { Action::Ask } else { Action::Deny },
                "The plan for this call is not approved yet.".to_owned(),
                format!(
                    "The user approves the whole plan with `checkrail approve {}`.",
                    plan.code()
                ),
            ),
        };
        let mut finding = Finding {
            safer: Some(safer),
            ..self.sign_finding(&rule.id, action, &format!("{message} {}", rule.source))
        };
        finding.body = plan.map(|plan| format!("{}\n{}\n", finding.message, plan.subject));
        verdict.findings.push(finding);
    }
}
