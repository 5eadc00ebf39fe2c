//! Tracks the commands that have to succeed before another may run, such as tests before a commit.

use checkrail_effects::{Effect, Op};

use super::{Attempt, Progress, changes_project, is_edit, runs};
use crate::config::{Policy, Requirement};
use crate::event::Outcome;
use crate::facts::Places;

/// Whether a run of `command` only builds or lists what it would check.
fn only_prepares(effect: &Effect, command: &str) -> bool {
    let Op::Run { args, .. } = &effect.op else { return false };
    args.iter().any(|arg| {
        matches!(
            arg.as_str(),
            "--no-run"
                | "--list"
                | "--collect-only"
                | "--co"
                | "--listTests"
                | "--version"
                | "-DskipTests"
        ) && !command.contains(arg)
    })
}

/// Whether these effects end with `command` having succeeded after the last edit among them.
fn ends_proven(effects: &[Effect], command: &str, places: &Places) -> bool {
    let proves = |effect: &Effect| {
        runs(effect, command) && !effect.masked && !only_prepares(effect, command)
    };
    let Some(last_run) = effects.iter().rposition(proves) else { return false };
    // The writes before the next program are the command's own output, which is no edit.
    let mut later =
        effects[last_run + 1..].iter().skip_while(|effect| !matches!(effect.op, Op::Run { .. }));
    !later.any(|effect| is_edit(effect, places))
}

impl Requirement {
    /// Its commands that will have succeeded if these effects do.
    pub(super) fn proven_by(&self, effects: &[Effect], places: &Places) -> Vec<String> {
        let is_proven = |command: &&String| {
            if self.since_edit {
                ends_proven(effects, command, places)
            } else {
                effects.iter().any(|effect| runs(effect, command))
            }
        };
        self.first.iter().filter(is_proven).cloned().collect()
    }
}

impl Progress {
    /// The requirements that the call would break. `edited_since` looks at the disk.
    pub fn unmet<'a>(
        &self,
        policy: &'a Policy,
        effects: &[Effect],
        places: &Places,
        edited_since: &dyn Fn(u64) -> bool,
    ) -> Vec<&'a Requirement> {
        let mut unmet = Vec::new();
        for requirement in &policy.requirements {
            let Some(guarded) = effects.iter().position(|effect| runs(effect, &requirement.before))
            else {
                continue;
            };
            let earlier = &effects[..guarded];
            if !requirement.proven_by(earlier, places).is_empty() {
                continue;
            }
            let last_success =
                requirement.first.iter().filter_map(|command| self.passed.get(command)).max();
            let is_met = match last_success {
                None => false,
                Some(&time) if requirement.since_edit => {
                    !changes_project(earlier, places) && !edited_since(time)
                }
                Some(_) => true,
            };
            if !is_met {
                unmet.push(requirement);
            }
        }
        unmet
    }

    /// Updates which required commands have passed, now that a call has finished.
    pub(super) fn record_proofs(
        &mut self,
        attempt: &Attempt,
        outcome: &Outcome,
        policy: &Policy,
        now: &dyn Fn() -> u64,
    ) {
        if attempt.edits {
            let outlasts_edits = |command: &String| {
                policy.requirements.iter().any(|requirement| {
                    !requirement.since_edit && requirement.first.contains(command)
                })
            };
            self.passed.retain(|command, _| outlasts_edits(command));
        }
        for command in &attempt.proves {
            if outcome.failed || outcome.unfinished {
                self.passed.remove(command);
            } else {
                self.passed.insert(command.clone(), now());
            }
        }
    }
}
