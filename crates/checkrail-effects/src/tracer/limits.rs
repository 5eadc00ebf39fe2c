//! Stops following a call that takes too much time or memory, or nests too deeply.

use super::Tracer;
use crate::budget;

const MAX_STEPS: usize = 400_000;
/// Expanded text counts as one step for each this many bytes.
const BYTES_PER_STEP: usize = 1024;
/// Commands within commands: substitutions, wrappers, scripts and function calls.
const MAX_DEPTH: usize = 64;

impl Tracer<'_> {
    /// Charges the time and memory of one step that makes `bytes` of text. False once either is
    /// spent.
    pub fn try_spend(&mut self, bytes: usize) -> bool {
        self.try_spend_time(bytes) && self.try_spend_memory(bytes)
    }

    /// Charges the time of one step that goes over `bytes` of text. False once time or memory is
    /// spent.
    pub fn try_spend_time(&mut self, bytes: usize) -> bool {
        self.steps += 1 + bytes / BYTES_PER_STEP;
        if self.steps > MAX_STEPS {
            self.give_up("it takes too many steps to follow");
        }
        !self.has_given_up
    }

    /// Charges memory that is about to be taken. False if it must not be taken.
    pub fn try_spend_memory(&mut self, bytes: usize) -> bool {
        if !self.budget.spend(bytes) {
            self.give_up("it takes too much memory to follow");
        }
        !self.has_given_up
    }

    fn give_up(&mut self, cause: &str) {
        if !self.has_given_up {
            self.unreadable(cause);
            self.has_given_up = true;
        }
    }

    /// Charges the memory for splitting `text` at each `separator`. False if it must not be split.
    pub fn try_spend_on_pieces(&mut self, text: &str, separator: impl Fn(char) -> bool) -> bool {
        self.try_spend_memory(text.matches(separator).count() * budget::PER_PIECE)
    }

    /// Runs `inner` one level deeper, unless that is past the limit.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            self.unreadable(format!("commands are wrapped more than {MAX_DEPTH} deep"));
            return None;
        }
        if !self.try_spend(0) {
            return None;
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        Some(result)
    }
}
