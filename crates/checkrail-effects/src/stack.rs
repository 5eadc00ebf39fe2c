//! Runs deeply recursive work on a stack that is large enough for it.

/// The parser recurses once for each command of a list. Pages are only used when touched. A thread
/// that starts with this much does not pay for a new stack on each call.
pub const LARGE_STACK: usize = 512 << 20;

pub(crate) fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(LARGE_STACK / 2, LARGE_STACK, work)
}
