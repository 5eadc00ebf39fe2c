//! `checkrail hook CLIENT`: one payload in, one reply out, whatever goes wrong in between.

use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};

use checkrail_core::event::Event;
use checkrail_core::{Action, Finding};
use serde_json::Value;

use crate::clients::{self, Client, Moment, Reply};
use crate::guard::{self, Channel, Guard};
use crate::last_resort;
use crate::review::Conversation;
use crate::store::Store;
use crate::workspace::Workspace;

pub const MAX_PAYLOAD: usize = 64 << 20;
/// Both are below the timeout that `init` registers.
const CALL_SECONDS: u32 = 8;
const OTHER_SECONDS: u32 = 25;

/// `event` is the event's name, for clients whose payload does not give it.
pub fn run(client: &'static dyn Client, event: Option<&str>) {
    // A panic still gets its reply; its message would only confuse a client that shows stderr.
    panic::set_hook(Box::new(|_| {}));
    let arm = |name: &str| {
        let seconds =
            if client.moment(name) == Moment::Call { CALL_SECONDS } else { OTHER_SECONDS };
        let timeout = failure(client, name, &format!("it took more than {seconds} seconds"));
        last_resort::arm(seconds, timeout, failure(client, name, "checkrail crashed on it"));
    };
    arm(event.unwrap_or(client.call_event()));
    let mut payload = Vec::with_capacity(4096);
    let mut stdin = io::stdin().lock();
    let read = stdin.by_ref().take(MAX_PAYLOAD as u64 + 1).read_to_end(&mut payload);
    let name = event.map(str::to_owned).or_else(|| sniff(&payload, "hook_event_name"));
    let name = name.as_deref().unwrap_or(client.call_event());
    if name != event.unwrap_or(client.call_event()) {
        arm(name);
    }
    let reply = match read {
        Err(error) => failure(client, name, &format!("its input could not be read: {error}")),
        Ok(size) if size > MAX_PAYLOAD => {
            // A client that cannot finish writing may not read the reply.
            io::copy(&mut stdin, &mut io::sink()).ok();
            failure(client, name, &format!("it is larger than {} MB", MAX_PAYLOAD >> 20))
        }
        Ok(_) => panic::catch_unwind(AssertUnwindSafe(|| answer(client, event, name, &payload)))
            .unwrap_or_else(|_| failure(client, name, "checkrail crashed on it")),
    };
    last_resort::allow(0);
    if !reply.is_empty() {
        writeln!(io::stdout(), "{reply}").ok();
    }
}

/// The reply to one payload. `sniffed` names the event if the payload turns out to be unreadable.
pub fn answer(
    client: &'static dyn Client,
    event: Option<&str>,
    sniffed: &str,
    payload: &[u8],
) -> String {
    let json = match clients::parse(payload) {
        Ok(json) => json,
        Err(error) => {
            return unreadable(
                client,
                sniffed,
                payload,
                &format!("its input is not valid JSON ({error})"),
            );
        }
    };
    let name = event.or(json["hook_event_name"].as_str()).unwrap_or(client.call_event()).to_owned();
    let Some(client) = clients::speaker(client, &name, &json) else { return String::new() };
    match client.read(&name, &json) {
        Ok(event) => respond(client, &name, &event, &json),
        Err(cause) => unreadable(client, &name, payload, &cause),
    }
}

fn respond(client: &dyn Client, name: &str, event: &Event, json: &Value) -> String {
    let workspace = Workspace::for_event(event);
    let mut guard = Guard::new(client.profile().name, &workspace);
    if guard.settings.policy.has_text_checks() {
        guard.conversation = Conversation::of_payload(json);
    }
    let moment = client.moment(name);
    let profile = client.profile();
    let room = if profile.context_at.contains(&moment) { profile.context_limit } else { 0 };
    let verdict = guard.handle(
        event,
        &Channel { can_ask: profile.can_ask, room, usage: Some(&|| client.usage(json)) },
    );
    client.write(name, &guard::deliver(client, moment, &verdict, &workspace.session()))
}

fn unreadable(client: &dyn Client, name: &str, payload: &[u8], cause: &str) -> String {
    let session =
        ["session_id", "sessionId"].iter().find_map(|key| sniff(payload, key)).unwrap_or_default();
    let finding = failure_finding(client, name, cause);
    let store = Store::open();
    guard::record_failure(&store, client.profile().name, &session, &finding);
    if finding.action.stops() || store.session(&session).is_first("unreadable event") {
        failure(client, name, cause)
    } else {
        client.write(name, &Reply::default())
    }
}

/// A tool call that cannot be checked waits for the user. Any other event goes on, with a warning.
fn failure_finding(client: &dyn Client, name: &str, cause: &str) -> Finding {
    match client.moment(name) {
        Moment::Call => {
            let action = if client.profile().can_ask { Action::Ask } else { Action::Deny };
            Finding::new(
                "call.unreadable",
                action,
                &format!("This call cannot be checked: {cause}."),
            )
        }
        _ => Finding::new(
            "event.unreadable",
            Action::Warn,
            &format!("The {name} event was not handled: {cause}."),
        ),
    }
}

fn failure(client: &dyn Client, name: &str, cause: &str) -> String {
    let finding = failure_finding(client, name, cause);
    let text = finding.to_string();
    let reply = match finding.action {
        Action::Warn => Reply { for_user: Some(text), ..Reply::default() },
        action => Reply { stop: Some((action, text)), ..Reply::default() },
    };
    client.write(name, &reply)
}

/// A string field of a payload that may not parse. Inside a string its quotes would be escaped.
fn sniff(payload: &[u8], key: &str) -> Option<String> {
    let start = memchr::memmem::find(payload, format!("\"{key}\"").as_bytes())? + key.len() + 2;
    let value = payload[start..].split(|&byte| byte == b'"').nth(1)?;
    (value.len() < 200).then(|| String::from_utf8_lossy(value).into_owned())
}
