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
    steps: VecDeque<FinishedCall>,
    /// The loop that the agent is in, if it is in one.
    pub current: Option<Loop>,
    /// Results that the user has agreed to see repeated.
    accepted: Vec<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
struct FinishedCall {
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
        let previous = self.steps.iter().rposition(|step| step.is_same_as(&call, result));
        let between = || self.steps.iter().skip(previous.map_or(0, |index| index + 1));
        let count = match previous {
            Some(index) if !between().any(|step| step.is_progress_towards(result)) => {
                self.steps[index].count + 1
            }
            _ => 1,
        };
        let waits = call.waits || result.waits || between().any(FinishedCall::is_pause);
        let repeats = if self.accepted.contains(&result.text) {
            0
        } else if !waits {
            count
        } else if result.futile {
            count.saturating_sub(PATIENCE)
        } else {
            // Polling that succeeds is no loop.
            0
        };
        let step = FinishedCall { call, result, novel: previous.is_none(), count };
        self.update_loop(&step, repeats, threshold);
        if self.steps.len() == WINDOW {
            self.steps.pop_front();
        }
        self.steps.push_back(step);
        repeats
    }

    fn update_loop(&mut self, step: &FinishedCall, repeats: usize, threshold: usize) {
        if self.current.as_ref().is_some_and(|current| step.ends(current)) {
            self.current = None;
        }
        let is_longest = self.current.as_ref().is_none_or(|current| repeats > current.attempts);
        if repeats >= threshold && is_longest {
            let noted = self.current.as_ref().is_some_and(|current| current.noted);
            self.current = Some(Loop {
                call: step.call.clone(),
                result: step.result,
                attempts: repeats,
                noted,
            });
        }
    }

    /// The loop that `call` would go round once more.
    pub fn continued_by(&mut self, call: &CallSignature) -> Option<&mut Loop> {
        self.current.as_mut().filter(|current| {
            if current.result.futile {
                current.call.resembles(call)
            } else {
                current.call.exact == call.exact
            }
        })
    }

    /// The user has agreed to another round, so these results no longer count as a loop.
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

impl FinishedCall {
    /// After the same error message, a slightly changed call still counts as the same.
    fn is_same_as(&self, call: &CallSignature, result: ResultSignature) -> bool {
        if self.result != result {
            return false;
        }
        if result.futile && !result.silent {
            self.call.resembles(call)
        } else {
            self.call.exact == call.exact
        }
    }

    /// Looking around does not fix a failure, but it is progress between two successes.
    fn is_progress_towards(&self, later: ResultSignature) -> bool {
        self.novel && (!later.futile || self.changed_something())
    }

    fn changed_something(&self) -> bool {
        self.call.acts && !self.result.futile
    }

    fn is_pause(&self) -> bool {
        (self.call.waits && self.result.silent) || self.result.waits
    }

    fn ends(&self, current: &Loop) -> bool {
        self.is_progress_towards(current.result)
            || (self.novel && current.call.resembles(&self.call))
    }
}
