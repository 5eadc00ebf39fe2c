//! `checkrail hook CLIENT`: one payload in, one reply out, whatever goes wrong in between.

use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};

use checkrail_core::event::Event;
use checkrail_core::{Action, Finding};
use serde_json::Value;

use crate::clients::{self, Client, Moment, Reply, Speaker, TELLING_FIELDS};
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
    arm(client, event.unwrap_or(client.call_event()));
    let mut payload = Vec::with_capacity(4096);
    let mut stdin = io::stdin().lock();
    let fault = match stdin.by_ref().take(MAX_PAYLOAD as u64 + 1).read_to_end(&mut payload) {
        Err(error) => Some(format!("its input could not be read: {error}")),
        Ok(size) if size > MAX_PAYLOAD => {
            // A client that cannot finish writing may not read the reply.
            io::copy(&mut stdin, &mut io::sink()).ok();
            Some(format!("it is larger than {} MB", MAX_PAYLOAD >> 20))
        }
        Ok(_) => None,
    };
    let message = Message::read(client, event, &payload, fault);
    drop(payload);
    let speaker = message.speaker.client;
    let name = message.speaker.event_on_failure(&message.json);
    arm(speaker, name);
    let reply = panic::catch_unwind(AssertUnwindSafe(|| message.answer()))
        .unwrap_or_else(|_| failure(speaker, name, "checkrail crashed on it"));
    last_resort::allow(0);
    if !reply.is_empty() {
        // There is nobody left to tell if the client has gone.
        writeln!(io::stdout(), "{reply}").ok();
    }
}

fn arm(client: &dyn Client, name: &str) {
    let seconds = if client.moment(name) == Moment::Call { CALL_SECONDS } else { OTHER_SECONDS };
    let timeout = failure(client, name, &format!("it took more than {seconds} seconds"));
    last_resort::arm(seconds, timeout, failure(client, name, "checkrail crashed on it"));
}

/// The reply to one payload.
pub fn answer(client: &'static dyn Client, event: Option<&str>, payload: &[u8]) -> String {
    Message::read(client, event, payload, None).answer()
}

/// A payload, and who sent it.
struct Message {
    speaker: Speaker,
    /// If there is a fault, only the fields that could be picked out.
    json: Value,
    fault: Option<String>,
}

impl Message {
    fn read(
        registered: &'static dyn Client,
        event: Option<&str>,
        payload: &[u8],
        fault: Option<String>,
    ) -> Self {
        let parsed = match fault {
            Some(fault) => Err(fault),
            None => clients::parse(payload)
                .map_err(|error| format!("its input is not valid JSON ({error})")),
        };
        let (json, fault) = match parsed {
            Ok(json) => (json, None),
            Err(fault) => (telling_fields(payload), Some(fault)),
        };
        Self { speaker: Speaker::of(registered, event, &json), json, fault }
    }

    fn answer(&self) -> String {
        let Speaker { client, event: name, .. } = &self.speaker;
        if let Some(fault) = &self.fault {
            return self.unreadable(fault);
        }
        if self.speaker.has_unknown_call(&self.json) {
            return self.unreadable(&format!("checkrail does not know the event `{name}`"));
        }
        match client.read(name, &self.json) {
            Ok(event) if self.speaker.is_duplicate(&self.json, &event.session) => String::new(),
            Ok(event) => respond(*client, name, &event, &self.json),
            Err(cause) => self.unreadable(&cause),
        }
    }

    fn unreadable(&self, cause: &str) -> String {
        let (client, name) = (self.speaker.client, self.speaker.event_on_failure(&self.json));
        let ids = ["session_id", "sessionId", "conversation_id"];
        let session = ids.iter().find_map(|key| self.json[key].as_str()).unwrap_or("");
        let finding = failure_finding(client, name, cause);
        let store = Store::open();
        guard::record_failure(&store, client.profile().name, session, &finding);
        if finding.action.stops() || store.session(session).is_first("unreadable event") {
            failure(client, name, cause)
        } else {
            client.write(name, &Reply::default())
        }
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

fn telling_fields(payload: &[u8]) -> Value {
    TELLING_FIELDS.into_iter().filter_map(|key| Some((key, sniff(payload, key)?))).collect()
}

/// A string field of a payload that may not parse. Inside a string its quotes would be escaped.
fn sniff(payload: &[u8], key: &str) -> Option<String> {
    let start = memchr::memmem::find(payload, format!("\"{key}\"").as_bytes())? + key.len() + 2;
    let quoted = payload[start..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
    let value = quoted.strip_prefix(b"\"")?.split(|&byte| byte == b'"').next()?;
    (value.len() < 200).then(|| String::from_utf8_lossy(value).into_owned())
}
