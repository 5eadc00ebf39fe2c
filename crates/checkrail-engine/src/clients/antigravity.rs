//! Antigravity, from its documentation. Not run against the real client.

use checkrail_core::Action;
use checkrail_core::event::{Event, Kind};
use serde_json::{Value, json};

use super::payload::{self, Tool, Tools, text};
use super::wiring::{Form, Hooks, Wiring};
use super::{Client, Moment, Profile, Reply};
use crate::environment;

pub(super) struct Antigravity;

const PROFILE: Profile = Profile {
    name: "antigravity",
    title: "Antigravity",
    events: &[
        ("PreInvocation", Moment::Context),
        ("PreToolUse", Moment::Call),
        ("PostToolUse", Moment::Result),
        ("Stop", Moment::Answer),
    ],
    can_ask: true,
    context_at: &[Moment::Context],
    context_limit: 10_000,
    headless: &[],
};

const TOOLS: Tools = &[
    ("run_command", Tool::Shell("CommandLine")),
    ("view_file", Tool::Read("AbsolutePath")),
    ("grep_search", Tool::Search("SearchPath", "Query")),
    ("write_to_file", Tool::Write("TargetFile", "CodeContent")),
    (
        "replace_file_content multi_replace_file_content",
        Tool::Edit("TargetFile", "TargetContent", "ReplacementContent"),
    ),
    ("list_dir find_by_name", Tool::Internal),
];

impl Client for Antigravity {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read(&self, event: &str, json: &Value) -> Result<Event, String> {
        let args = &json["toolCall"]["args"];
        let call = || {
            let tool = payload::tool_name(&json["toolCall"]["name"])?;
            Ok::<_, String>(payload::call(&Value::Null, tool, payload::input(TOOLS, tool, args)?))
        };
        let kind = match self.moment(event) {
            Moment::Call => Kind::Call(call()?),
            Moment::Result if json["toolCall"].is_object() => {
                let error = text(&json["error"]);
                Kind::Result {
                    call: call()?,
                    outcome: payload::outcome(error.clone(), None, !error.is_empty()),
                }
            }
            Moment::Answer => Kind::Answer { text: String::new() },
            _ => Kind::Other,
        };
        let mut event = payload::event(
            &json["conversationId"],
            &Value::Null,
            &json["workspacePaths"][0],
            kind,
        )?;
        payload::enter(&mut event, &args["Cwd"])?;
        Ok(event)
    }

    fn write(&self, event: &str, reply: &Reply) -> String {
        match (&reply.stop, &reply.carry_on, &reply.for_agent) {
            (Some((Action::Deny, reason)), ..) => json!({"decision": "deny", "reason": reason}),
            (Some((_, reason)), ..) => json!({"decision": "force_ask", "reason": reason}),
            // An empty reply denies here. A plain `ask` leaves it to the user's saved approvals.
            _ if self.moment(event) == Moment::Call => json!({"decision": "ask"}),
            (_, Some(reason), _) => json!({"decision": "continue", "reason": reason}),
            (.., Some(context)) => json!({"injectSteps": [{"ephemeralMessage": context}]}),
            _ => json!({}),
        }
        .to_string()
    }

    fn shell_call(&self, cwd: &str, command: &str) -> Value {
        json!({
            "conversationId": "probe",
            "workspacePaths": [cwd],
            "toolCall": {"name": "run_command", "args": {"CommandLine": command, "Cwd": cwd}},
        })
    }

    fn wiring(&self) -> Wiring {
        let entry = |event: &str, moment, command: &str| {
            let handler = json!({"command": format!("{command} {event}")});
            if matches!(moment, Moment::Call | Moment::Result) {
                json!({"matcher": "*", "hooks": [handler]})
            } else {
                handler
            }
        };
        Wiring {
            program: None,
            project_file: ".agents/hooks.json",
            user_file: environment::home().join(".gemini/config/hooks.json"),
            form: Form::Hooks(Hooks { section: "checkrail", ..Hooks::new(entry) }),
        }
    }
}
