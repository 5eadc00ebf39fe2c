//! Limits on calls and on errors in a row.

use checkrail_effects::text::wildcard;
use checkrail_effects::{Effect, Op};

use super::{Attempt, Progress, Review, runs};
use crate::config::{Bound, Limit, Policy};
use crate::event::Call;
use crate::finding::{Action, Finding};

/// Every bound of every limit, with the description that it is counted under.
fn bounds(policy: &Policy) -> impl Iterator<Item = (&Limit, Bound, String)> {
    policy
        .limits
        .iter()
        .flat_map(|limit| limit.bounds().map(move |bound| (limit, bound, limit.describe(bound))))
}

/// A shell call that runs a limited command three times counts three times.
pub(super) fn weights(policy: &Policy, call: &Call, effects: &[Effect]) -> Vec<(String, u32)> {
    let weight = |limit: &Limit| {
        let names = |name: &str| {
            limit.tool.iter().any(|it| wildcard(&it.to_lowercase(), &name.to_lowercase()))
        };
        let is_tool = names(&call.tool)
            || effects.iter().any(|it| matches!(&it.op, Op::Tool { name } if names(name)));
        let commands = effects
            .iter()
            .filter(|effect| limit.command.iter().any(|pattern| runs(effect, pattern)));
        u32::try_from(commands.count())
            .unwrap_or(u32::MAX)
            .max(u32::from(is_tool || limit.is_general()))
    };
    let mut weights: Vec<_> = bounds(policy)
        .map(|(limit, _, name)| (name, weight(limit)))
        .filter(|(_, it)| *it > 0)
        .collect();
    weights.sort();
    weights.dedup();
    weights
}

fn counts_errors(name: &str) -> bool {
    name.ends_with("in a row")
}

impl Progress {
    pub(super) fn count(
        &mut self,
        attempt: &mut Attempt,
        policy: &Policy,
        unattended: bool,
        review: &mut Review,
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
                review.rotation = Some(format!("it has reached the limit of {name}"));
            }
            let message = format!("The limit of {name} is reached. {}", limit.source);
            let safer = Some("If the user says yes, the count starts again.".to_owned());
            review.findings.push(Finding {
                safer,
                ..Finding::new("limit.reached", Action::Ask, message.trim())
            });
            attempt.lifted.push(name);
        }
        if attempt.lifted.is_empty() {
            self.add_weights(attempt);
        }
    }

    fn add_weights(&mut self, attempt: &Attempt) {
        for (name, weight) in attempt.weights.iter().filter(|(name, _)| !counts_errors(name)) {
            let count = self.counts.entry(name.clone()).or_default();
            *count = count.saturating_add(*weight);
        }
    }

    /// A result for a call that was asked about means that the user said yes.
    pub(super) fn count_result(&mut self, attempt: &Attempt, failed: bool) {
        if !attempt.lifted.is_empty() {
            self.counts.retain(|name, _| !attempt.lifted.contains(name));
            // Others that were asked about at the same time belong to the new count.
            for other in self.pending.iter_mut().filter(|other| !other.lifted.is_empty()) {
                other.lifted = vec![String::new()];
            }
            self.add_weights(attempt);
        }
        for (name, _) in attempt.weights.iter().filter(|(name, _)| counts_errors(name)) {
            let count = self.counts.entry(name.clone()).or_default();
            *count = if failed { *count + 1 } else { 0 };
        }
    }
}
