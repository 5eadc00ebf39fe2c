//! Notices an agent going round in circles, and tells that from polling and from steady work.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::signature::{CallSignature, ResultSignature};

/// How many finished calls are remembered. It bounds both the state and the longest cycle.
const WINDOW: usize = 24;
/// Retrying through an outage gets this many more tries than any other failure.
const PATIENCE: usize = 9;

/// One agent's recent calls.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Trail {
    steps: VecDeque<Step>,
    /// The loop that the agent is in, if it is in one.
    pub current: Option<Loop>,
    /// Results that the user has agreed to see repeated.
    accepted: Vec<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Step {
    call: CallSignature,
    result: ResultSignature,
    /// Nothing like it had been seen before.
    novel: bool,
    /// How often it has now come without progress in between.
    count: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Loop {
    call: CallSignature,
    result: ResultSignature,
    /// Runs, and tries that were stopped.
    pub attempts: usize,
    pub noted: bool,
}

impl Trail {
    /// Records a finished call, and returns how often it has now come without progress.
    pub fn add(&mut self, call: CallSignature, result: ResultSignature, threshold: usize) -> usize {
        let is_same = |step: &Step| {
            step.result == result
                && if result.futile && !result.silent {
                    step.call.resembles(&call)
                } else {
                    step.call.exact == call.exact
                }
        };
        let previous = self.steps.iter().rposition(is_same);
        let between = || self.steps.iter().skip(previous.map_or(0, |at| at + 1));
        // Looking around does not fix a failure, but it is progress between two successes.
        let is_progress =
            |step: &Step| step.novel && (!result.futile || step.call.acts && !step.result.futile);
        let count = previous
            .filter(|_| !between().any(is_progress))
            .map_or(1, |at| self.steps[at].count + 1);
        let waits = call.waits
            || result.waits
            || between().any(|step| step.call.waits && step.result.silent || step.result.waits);
        let repeats = match (waits, result.futile) {
            _ if self.accepted.contains(&result.text) => 0,
            (true, true) => count.saturating_sub(PATIENCE),
            (true, false) => 0,
            (false, _) => count,
        };
        let step = Step { call, result, novel: previous.is_none(), count };
        let is_over = |it: &Loop| {
            step.novel
                && (step.call.acts && !result.futile
                    || !it.result.futile
                    || it.call.resembles(&step.call))
        };
        let known = self.current.take().filter(|current| !is_over(current));
        self.current = match known {
            Some(known) if repeats < threshold || repeats <= known.attempts => Some(known),
            _ if repeats < threshold => None,
            known => Some(Loop {
                call: step.call.clone(),
                result,
                attempts: repeats,
                noted: known.is_some_and(|it| it.noted),
            }),
        };
        if self.steps.len() == WINDOW {
            self.steps.pop_front();
        }
        self.steps.push_back(step);
        repeats
    }

    /// The loop that `call` would go round once more.
    pub fn continued_by(&mut self, call: &CallSignature) -> Option<&mut Loop> {
        self.current.as_mut().filter(|it| {
            if it.result.futile { it.call.resembles(call) } else { it.call.exact == call.exact }
        })
    }

    /// The user said yes to another round, so it is not for us to object again.
    pub fn accept(&mut self) {
        if self.current.take().is_some() {
            self.accepted.extend(
                self.steps.iter().filter(|step| step.count > 1).map(|step| step.result.text),
            );
            self.accepted.sort_unstable();
            self.accepted.dedup();
            self.accepted.truncate(WINDOW);
        }
    }

    /// Doing the same for a new request is no loop, but failing the same way still is.
    pub fn prompted(&mut self) {
        self.steps.retain(|step| step.result.futile);
        self.current.take_if(|current| !current.result.futile);
    }
}
