//! VS Code's own agent, from its documentation. Not run against the real client.
//!
//! It has no registration of its own: it runs the hooks of Claude Code and of Copilot CLI.

use checkrail_core::event::{Call, Event, Kind};
use checkrail_effects::Input;
use serde_json::{Value, json};

use super::payload::{self, Tool, Tools, strings, text};
use super::wiring::Wiring;
use super::{Client, Moment, Profile, Reply, claude};

pub(super) struct VsCode;

const PROFILE: Profile = Profile {
    name: "vscode",
    title: "VS Code",
    events: &[
        ("SessionStart", Moment::Start),
        ("SubagentStart", Moment::Start),
        ("UserPromptSubmit", Moment::Prompt),
        ("PreToolUse", Moment::Call),
        ("PostToolUse", Moment::Result),
        ("PreCompact", Moment::Compaction),
        ("Stop", Moment::Answer),
    ],
    can_ask: true,
    context_at: &[Moment::Start, Moment::Call, Moment::Result],
    context_limit: 10_000,
    headless: &[],
};

const PATH: &[&str] = &["filePath", "path"];
const TOOLS: Tools = &[
    (&["run_in_terminal", "send_to_terminal", "runTerminalCommand"], Tool::Shell(&["command"])),
    (&["read_file", "view_image"], Tool::Read(PATH)),
    (&["grep_search"], Tool::Search(&["includePattern"], &["query"])),
    (&["create_file", "createFile"], Tool::Write(PATH, &["content"])),
    (
        &["replace_string_in_file", "insert_edit_into_file", "edit_notebook_file"],
        Tool::Edit(PATH, &["oldString"], &["newString", "code", "newCode"]),
    ),
    (&["deleteFile"], Tool::Delete(PATH)),
    (&["apply_patch"], Tool::Patch(&["input"])),
    (
        &[
            "file_search", "list_dir", "semantic_search", "get_errors", "get_terminal_output",
            "manage_todo_list", "runSubagent", "memory",
        ],
        Tool::Internal,
    ),
];

/// Turns the arguments of a tool that no [`Tool`] describes into what it does.
type Reader = fn(&Value) -> Option<Input>;

fn reader_of(tool: &str) -> Option<Reader> {
    match tool {
        "multi_replace_string_in_file" => Some(replacements),
        "editFiles" => Some(edited_files),
        "create_and_run_task" => Some(task),
        _ => None,
    }
}

pub(super) fn has_tool(tool: &str) -> bool {
    reader_of(tool).is_some() || payload::kind_of(TOOLS, tool).is_some()
}

fn input(tool: &str, args: &Value) -> Result<Input, String> {
    if let Some(read) = reader_of(tool) {
        return read(args).ok_or_else(|| format!("the {tool} call's arguments have another form"));
    }
    // Should Claude Code ever be taken for VS Code, its calls are still understood.
    let tools = if has_tool(tool) { TOOLS } else { claude::TOOLS };
    payload::input(tools, tool, args)
}

fn replacements(args: &Value) -> Option<Input> {
    let mut text = "*** Begin Patch\n".to_owned();
    for edit in args["replacements"].as_array()? {
        text.extend(["*** Update File: ", edit["filePath"].as_str()?, "\n"]);
        for (mark, key) in [("-", "oldString"), ("+", "newString")] {
            for line in edit[key].as_str()?.lines() {
                text.extend([mark, line, "\n"]);
            }
        }
    }
    Some(Input::Patch { text })
}

fn edited_files(args: &Value) -> Option<Input> {
    let mut text = "*** Begin Patch\n".to_owned();
    for file in args["files"].as_array()? {
        text.extend(["*** Update File: ", file.as_str()?, "\n"]);
    }
    Some(Input::Patch { text })
}

fn task(args: &Value) -> Option<Input> {
    let task = &args["task"];
    let mut command = task["command"].as_str()?.to_owned();
    if !task["args"].is_null() {
        for word in task["args"].as_array()? {
            command = format!("{command} {}", payload::quoted([word.as_str()?]));
        }
    }
    Some(Input::Shell { command })
}

impl Client for VsCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read(&self, event: &str, json: &Value) -> Result<Event, String> {
        let call = || -> Result<Call, String> {
            let tool = payload::tool_name(&json["tool_name"])?;
            let input = input(tool, &json["tool_input"])?;
            Ok(payload::call(&json["tool_use_id"], tool, input))
        };
        let kind = match self.moment(event) {
            Moment::Prompt => Kind::Prompt { text: text(&json["prompt"]) },
            Moment::Call => Kind::Call(call()?),
            Moment::Result => {
                let mut outcome = payload::outcome(strings(&json["tool_response"]), None, false);
                outcome.unfinished |= json["tool_input"]["isBackground"] == true;
                Kind::Result { call: call()?, outcome }
            }
            Moment::Answer => Kind::Answer { text: String::new() },
            other => payload::plain_kind(other),
        };
        let session = json.get("session_id").unwrap_or(&json["sessionId"]);
        payload::event(session, &json["agent_id"], &json["cwd"], kind)
    }

    /// Claude Code's form, but for where it looks for the reason to go on.
    fn write(&self, event: &str, reply: &Reply) -> String {
        let Some(reason) = &reply.carry_on else { return claude::write(event, reply) };
        let specific = json!({"hookEventName": event, "decision": "block", "reason": reason});
        json!({"hookSpecificOutput": specific}).to_string()
    }

    fn shell_call(&self, cwd: &str, command: &str) -> Value {
        let mut call = claude::shell_call(cwd, command);
        call["tool_name"] = "run_in_terminal".into();
        call
    }

    fn wiring(&self) -> Wiring {
        claude::Claude.wiring()
    }
}
