//! The reply when an event cannot be handled: a call waits for the user, and anything else goes on.

use checkrail_core::event::Moment;
use checkrail_core::{Action, Facts, Finding};
use log::debug;

use crate::clients::{Client, Reply};
use crate::last_resort;
use crate::store::{Body, Record, Store, ToolUse};
use crate::world::Workspace;

pub const CRASHED: &str = "checkrail crashed on it";
/// Both are below the timeout that `init` registers.
const CALL_SECONDS: u32 = 8;
const OTHER_SECONDS: u32 = 25;

/// Prepares the replies for a crash and for running out of time on the event `name`.
pub fn arm(client: &dyn Client, name: &str) {
    let seconds = if client.moment(name) == Moment::Call { CALL_SECONDS } else { OTHER_SECONDS };
    let timeout = reply(client, name, &format!("it took more than {seconds} seconds"));
    last_resort::arm(seconds, timeout, reply(client, name, CRASHED));
}

fn finding(client: &dyn Client, name: &str, cause: &str) -> Finding {
    if client.moment(name) != Moment::Call {
        let message = format!("The {name} event was not handled: {cause}.");
        return Finding::new("event.unreadable", Action::Warn, &message);
    }
    let action = if client.profile().can_ask { Action::Ask } else { Action::Deny };
    Finding::new("call.unreadable", action, &format!("This call cannot be checked: {cause}."))
}

pub fn reply(client: &dyn Client, name: &str, cause: &str) -> String {
    let finding = finding(client, name, cause);
    let text = finding.to_string();
    let reply = match finding.action {
        Action::Warn => Reply { for_user: Some(text), ..Reply::default() },
        action => Reply { stop: Some((action, text)), ..Reply::default() },
    };
    client.write(name, &reply)
}

/// For a payload that could not be turned into an event. A session gets only one warning.
pub fn record_and_reply(client: &dyn Client, name: &str, session: &str, cause: &str) -> String {
    debug!("the payload cannot be read: {cause}");
    let finding = finding(client, name, cause);
    let stops = finding.action.stops();
    let call = Body::Call { tool_use: ToolUse::default(), edits: false, saved: None };
    let mut record =
        Record::new(client.profile().name, session, if stops { call } else { Body::Other });
    if let Ok(workspace) = Workspace::here() {
        record.project.clone_from(&workspace.places().project);
    }
    record.action = finding.action;
    record.findings.push(finding);
    let store = Store::open();
    // The reply already tells of a failure; a second one would add nothing.
    store.record(&record).ok();
    if stops || store.session(session).is_first("unreadable event") {
        reply(client, name, cause)
    } else {
        client.write(name, &Reply::default())
    }
}
