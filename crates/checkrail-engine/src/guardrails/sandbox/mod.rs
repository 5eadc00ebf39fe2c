//! `[sandbox]`: keeps what a call is seen to read and write within the listed folders.

use checkrail_core::Finding;

use super::CallContext;

pub fn check(call: &CallContext) -> Vec<Finding> {
    let sandboxes = call.policy.sandboxes.iter();
    sandboxes.flat_map(|sandbox| sandbox.check(call.effects(), call.world)).collect()
}
