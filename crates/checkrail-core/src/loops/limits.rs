//! Limits on calls and on errors in a row.

use checkrail_effects::text::wildcard;
use checkrail_effects::{Effect, Op};

use super::{Assessment, Attempt, Progress, runs};
use crate::config::{Bound, Limit, Policy};
use crate::event::Call;
use crate::finding::{Action, Finding};

/// In an attempt's `lifted`, this says that the user was asked but that no count is to be reset.
const NO_LIMIT: &str = "";

/// Every bound of every limit, with the description that it is counted under.
fn bounds(policy: &Policy) -> impl Iterator<Item = (&Limit, Bound, String)> {
    policy
        .limits
        .iter()
        .flat_map(|limit| limit.bounds().map(move |bound| (limit, bound, limit.describe(bound))))
}

/// A shell call that runs a limited command three times counts three times.
pub(super) fn weights(policy: &Policy, call: &Call, effects: &[Effect]) -> Vec<(String, u32)> {
    let mut weights = Vec::new();
    for (limit, _, name) in bounds(policy) {
        let weight = weight(limit, call, effects);
        if weight > 0 {
            weights.push((name, weight));
        }
    }
    weights.sort();
    weights.dedup();
    weights
}

fn weight(limit: &Limit, call: &Call, effects: &[Effect]) -> u32 {
    let is_limited_tool = |name: &str| {
        limit.tool.iter().any(|pattern| wildcard(&pattern.to_lowercase(), &name.to_lowercase()))
    };
    let calls_tool = is_limited_tool(&call.tool)
        || effects
            .iter()
            .any(|effect| matches!(&effect.op, Op::Tool { name } if is_limited_tool(name)));
    let runs_command = |effect: &&Effect| limit.command.iter().any(|pattern| runs(effect, pattern));
    let commands = u32::try_from(effects.iter().filter(runs_command).count()).unwrap_or(u32::MAX);
    if calls_tool || limit.is_general() { commands.max(1) } else { commands }
}

/// The bound whose count is stored under `name`, if the policy still has it.
fn bound_named(policy: &Policy, name: &str) -> Option<Bound> {
    let (_, bound, _) = bounds(policy).find(|(_, _, known)| known == name)?;
    Some(bound)
}

impl Progress {
    pub(super) fn count(
        &mut self,
        attempt: &mut Attempt,
        policy: &Policy,
        unattended: bool,
        assessment: &mut Assessment,
    ) {
        for (limit, bound, name) in bounds(policy) {
            let Some((_, weight)) = attempt.weights.iter().find(|(counted, _)| *counted == name)
            else {
                continue;
            };
            let used = self.counts.get(&name).copied().unwrap_or(0);
            let is_reached = match bound {
                Bound::PerIteration(most) | Bound::PerSession(most) => {
                    used.saturating_add(*weight) > most
                }
                Bound::ErrorsInARow(most) => used >= most,
            };
            if !is_reached || attempt.lifted.contains(&name) {
                continue;
            }
            // A fresh process starts at zero, which would make a cap on a paid API no cap at all.
            if unattended && limit.is_general() {
                assessment.rotation = Some(format!("it has reached the limit of {name}"));
            }
            let message = format!("The limit of {name} is reached. {}", limit.source);
            let safer = Some("If the user says yes, the count starts again.".to_owned());
            assessment.findings.push(Finding {
                safer,
                ..Finding::new("limit.reached", Action::Ask, message.trim())
            });
            attempt.lifted.push(name);
        }
        if attempt.lifted.is_empty() {
            self.add_weights(attempt, policy);
        }
    }

    fn add_weights(&mut self, attempt: &Attempt, policy: &Policy) {
        for (name, weight) in &attempt.weights {
            if let Some(Bound::PerIteration(_) | Bound::PerSession(_)) = bound_named(policy, name) {
                let count = self.counts.entry(name.clone()).or_default();
                *count = count.saturating_add(*weight);
            }
        }
    }

    /// A count that this policy does not know is kept: it may be another project's cap on the session.
    pub(super) fn reset_iteration_counts(&mut self, policy: &Policy) {
        for (_, bound, name) in bounds(policy) {
            match bound {
                Bound::PerIteration(_) | Bound::ErrorsInARow(_) => {
                    self.counts.remove(&name);
                }
                Bound::PerSession(_) => {}
            }
        }
    }

    /// A result for a call that was asked about means that the user said yes.
    pub(super) fn count_result(&mut self, attempt: &Attempt, failed: bool, policy: &Policy) {
        if !attempt.lifted.is_empty() {
            self.counts.retain(|name, _| !attempt.lifted.contains(name));
            // Others that were asked about at the same time belong to the new count.
            for other in self.pending.iter_mut().filter(|other| !other.lifted.is_empty()) {
                other.lifted = vec![NO_LIMIT.to_owned()];
            }
            self.add_weights(attempt, policy);
        }
        for (name, _) in &attempt.weights {
            if let Some(Bound::ErrorsInARow(_)) = bound_named(policy, name) {
                let count = self.counts.entry(name.clone()).or_default();
                *count = if failed { *count + 1 } else { 0 };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn a_prompt_resets_stored_counts_except_those_for_the_session() {
        let limits =
            "[limits]\ncalls_per_iteration = 2\ncalls_per_session = 9\nerrors_in_a_row = 3";
        let policy = Policy::assemble(&Config::parse(limits).unwrap(), &Config::default(), &[]);
        let stored = serde_json::json!({"counts": {
            "2 tool calls per iteration": 2,
            "9 tool calls per session": 5,
            "3 tool errors in a row": 1,
            "4 `curl` calls per session": 4,
        }});
        let mut progress: Progress = serde_json::from_value(stored).unwrap();
        progress.prompted("Go on.", &policy);
        let kept: Vec<&String> = progress.counts.keys().collect();
        assert_eq!(kept, ["4 `curl` calls per session", "9 tool calls per session"]);
    }
}
