//! Rules: the built-in ones, the user's own, and the Signs that forbid something.

use checkrail_core::Finding;

use super::CallContext;

pub fn judge(call: &CallContext) -> Vec<Finding> {
    call.judgement().findings.clone()
}
