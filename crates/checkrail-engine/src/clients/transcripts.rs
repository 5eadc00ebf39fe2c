//! What the clients write to their transcripts, as steps that belong to no client.
//!
//! Each line is read on its own and tells by its shape whose it is, so lines can be read in
//! parallel.

use checkrail_core::dates;
use checkrail_core::event::{Call, Outcome};
use checkrail_core::validators::markdown;
use checkrail_effects::Input;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::payload::{self, strings, strings_under, text};
use super::{claude, codex, copilot, gemini, gptme, opencode};

#[derive(Debug)]
pub enum Step {
    Folder(String),
    Branch(String),
    Prompt(String),
    Answer(String),
    /// With the folder that it names for itself.
    Call(Call, Option<String>),
    /// With the id of its call, unless that is the one before it.
    Result(Option<String>, Outcome),
    /// What one request to the model took, and its id, because several lines may repeat it.
    Tokens(u64, Option<String>),
}

#[derive(Debug, Default)]
pub struct Entry {
    pub client: Option<&'static str>,
    pub time: Option<Timestamp>,
    pub steps: Vec<Step>,
}

/// The keys that matter in any client's line. The large ones are only parsed if it turns out that
/// they do.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Line<'a> {
    r#type: Value,
    role: Value,
    timestamp: Value,
    id: Value,
    cwd: Value,
    git_branch: Value,
    is_meta: Value,
    tokens: Value,
    #[serde(rename = "call_id")]
    call_id: Value,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    payload: Option<&'a RawValue>,
    data: Option<&'a RawValue>,
    content: Option<&'a RawValue>,
    tool_calls: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
    info: Option<&'a RawValue>,
    parts: Option<&'a RawValue>,
    messages: Option<&'a RawValue>,
    #[serde(rename = "$set")]
    set: Option<&'a RawValue>,
}

fn parsed(raw: Option<&RawValue>) -> Value {
    raw.and_then(|raw| payload::parse(raw.get().as_bytes()).ok()).unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn id(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// A message's own words, whether it is one string or a list of parts.
fn words(content: &Value) -> String {
    let parts = items(content).filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n")
}

fn said(text: String, by_user: bool) -> Option<Step> {
    if text.is_empty() {
        return None;
    }
    Some(if by_user { Step::Prompt(text) } else { Step::Answer(text) })
}

fn tokens(counts: &Value, pointers: &[&str], request: &Value) -> Option<Step> {
    Some(Step::Tokens(payload::usage(counts, pointers, None)?.tokens, id(request)))
}

/// A call whose arguments make no sense was turned down by the client, and never ran.
fn call(id: &Value, tool: &str, input: Result<Input, String>, folder: &Value) -> Option<Step> {
    Some(Step::Call(payload::call(id, tool, input.ok()?), self::id(folder)))
}

/// Whether the call never ran, because the person or a hook said no.
pub fn was_declined(outcome: &Outcome) -> bool {
    let start = &outcome.output[..outcome.output.floor_char_boundary(200)];
    let signs = [
        "The user doesn't want to", "[Request interrupted", "Permission to use ",
        "requested permissions to", "rejected by user", "aborted by user", "[Operation Cancelled]",
        "user rejected", "Declined by user",
    ];
    let says_so = payload::is_our_refusal(start) || signs.iter().any(|sign| start.contains(sign));
    outcome.exit_code.is_none() && says_so
}

/// One line of JSON Lines, or a whole document that has a list of `messages`.
pub fn read(json: &str) -> serde_json::Result<Vec<Entry>> {
    let line: Line = serde_json::from_str(json)?;
    let (client, steps) = match line.r#type.as_str() {
        Some(role @ ("user" | "assistant")) if line.message.is_some() => {
            ("claude", of_claude(role, &line))
        }
        Some(role @ ("user" | "gemini")) => ("gemini", of_gemini(role, &line)),
        Some(kind @ ("session_meta" | "turn_context" | "response_item" | "event_msg")) => {
            ("codex", of_codex(kind, line.payload))
        }
        Some(kind) if kind.contains('.') && line.data.is_some() => {
            ("copilot", of_copilot(kind, line.data))
        }
        None if line.role.is_string() && line.timestamp.is_string() => ("gptme", of_gptme(&line)),
        None if line.parts.is_some() => {
            return Ok(vec![of_opencode(&parsed(line.info), &parsed(line.parts))]);
        }
        None if let Some(inner) = line.set => return read(inner.get()),
        None if let Some(list) = line.messages => {
            let messages: Vec<&RawValue> = serde_json::from_str(list.get()).unwrap_or_default();
            return Ok(messages
                .iter()
                .flat_map(|message| read(message.get()).unwrap_or_default())
                .collect());
        }
        _ => return Ok(Vec::new()),
    };
    let moment =
        |text: &str| text.parse().ok().or_else(|| dates::moment(text, &TimeZone::system()).ok());
    Ok(vec![Entry { client: Some(client), time: line.timestamp.as_str().and_then(moment), steps }])
}

fn of_claude(role: &str, line: &Line) -> Vec<Step> {
    let message = parsed(line.message);
    let mut steps = Vec::from_iter(id(&line.cwd).map(Step::Folder));
    steps.extend(id(&line.git_branch).map(Step::Branch));
    steps.extend(tokens(&message["usage"], claude::TOKENS, &message["id"]));
    if line.is_meta != true {
        steps.extend(said(words(&message["content"]), role == "user"));
    }
    for part in items(&message["content"]) {
        if part["type"] == "tool_use" {
            let tool = text(&part["name"]);
            steps.extend(call(
                &part["id"],
                &tool,
                payload::input(claude::TOOLS, &tool, &part["input"]),
                &Value::Null,
            ));
        } else if part["type"] == "tool_result" {
            let output = words(&part["content"]);
            let failed = part["is_error"] == true;
            let first_line = output.lines().next().unwrap_or_default();
            let exit_code =
                if failed { payload::number_after(first_line, "Exit code ") } else { None };
            steps.push(Step::Result(
                id(&part["tool_use_id"]),
                payload::outcome(output, exit_code, failed),
            ));
        }
    }
    steps
}

fn of_codex(kind: &str, raw: Option<&RawValue>) -> Vec<Step> {
    // These repeat what the items say, at length.
    if kind == "event_msg" && !raw.is_some_and(|json| json.get().contains("token_count")) {
        return Vec::new();
    }
    let item = parsed(raw);
    let step = match item["type"].as_str().unwrap_or(kind) {
        "session_meta" | "turn_context" => id(&item["cwd"]).map(Step::Folder),
        "token_count" => tokens(
            &item["info"],
            &["/last_token_usage/total_tokens"],
            &item["info"]["total_token_usage"].to_string().into(),
        ),
        "message" if item["role"] == "user" => Some(Step::Prompt(words(&item["content"]))),
        "message" if item["role"] == "assistant" => Some(Step::Answer(words(&item["content"]))),
        "function_call" | "custom_tool_call" | "local_shell_call" => {
            let decoded = item["arguments"]
                .as_str()
                .and_then(|arguments| payload::parse(arguments.as_bytes()).ok());
            let args = decoded.as_ref().or(item.get("input")).unwrap_or(&item["action"]);
            let tool = item["name"].as_str().unwrap_or("shell");
            call(&item["call_id"], tool, codex_input(tool, args), &args["workdir"])
        }
        "function_call_output" | "custom_tool_call_output" => {
            Some(Step::Result(id(&item["call_id"]), codex_outcome(words(&item["output"]))))
        }
        _ => None,
    };
    step.into_iter().collect()
}

/// The hook is told of `Bash`. The transcript has the names that the model used.
fn codex_input(tool: &str, args: &Value) -> Result<Input, String> {
    let command = args.get("cmd").or(args.get("command")).or(args.get("input")).unwrap_or(args);
    match tool {
        "exec_command" | "shell" | "shell_command" | "container.exec" => {}
        "write_stdin" => return Ok(Input::Shell { command: text(&args["chars"]) }),
        "apply_patch" => return payload::input(codex::TOOLS, tool, command),
        _ => return payload::input(codex::TOOLS, tool, args),
    }
    let words: Vec<&str> = items(command).filter_map(Value::as_str).collect();
    Ok(match (command.as_str(), &words[..]) {
        (Some(code), _) | (_, &[_, "-lc" | "-c", code]) => {
            Input::Shell { command: code.to_owned() }
        }
        (_, ["apply_patch", patch]) => Input::Patch { text: (*patch).to_owned() },
        _ => Input::Shell { command: shlex::try_join(words).map_err(|error| error.to_string())? },
    })
}

/// Its header has a new id and time for each run, which would hide a loop.
fn codex_outcome(output: String) -> Outcome {
    if output.starts_with("{\"output\"")
        && let Ok(wrapped) = payload::parse(output.as_bytes())
    {
        let exit_code =
            wrapped["metadata"]["exit_code"].as_i64().and_then(|code| code.try_into().ok());
        return payload::outcome(text(&wrapped["output"]), exit_code, false);
    }
    let Some((header, rest)) = output.split_once("\nOutput:\n") else {
        return payload::outcome(output, None, false);
    };
    let exit_code = payload::number_after(header, "exited with code ")
        .or(payload::number_after(header, "Exit code: "));
    Outcome {
        unfinished: exit_code.is_none(),
        ..payload::outcome(rest.to_owned(), exit_code, false)
    }
}

fn of_gemini(role: &str, line: &Line) -> Vec<Step> {
    let mut steps = Vec::from_iter(said(words(&parsed(line.content)), role == "user"));
    steps.extend(tokens(&line.tokens, &["/total"], &line.id));
    // A message is written again each time one of its calls gets on.
    for used in items(&parsed(line.tool_calls)) {
        if !matches!(used["status"].as_str(), Some("success" | "error" | "cancelled")) {
            continue;
        }
        let tool = text(&used["name"]);
        let args = &used["args"];
        let folder = if tool == "run_shell_command" { &args["dir_path"] } else { &Value::Null };
        steps.extend(call(&used["id"], &tool, payload::input(gemini::TOOLS, &tool, args), folder));
        let output = strings_under(&used["result"], &["response"]);
        let exit_code = payload::number_after(&output, "\nExit Code: ");
        steps.push(Step::Result(
            id(&used["id"]),
            payload::outcome(output, exit_code, used["status"] == "error"),
        ));
    }
    steps
}

fn of_copilot(kind: &str, raw: Option<&RawValue>) -> Vec<Step> {
    let data = if kind.starts_with("hook.") { Value::Null } else { parsed(raw) };
    let step = match kind {
        "session.start" => id(&data["context"]["cwd"]).map(Step::Folder),
        "session.usage_record" => {
            tokens(&data["usage"], &["/inputTokens", "/outputTokens"], &Value::Null)
        }
        "user.message" => Some(Step::Prompt(text(&data["content"]))),
        "assistant.message" => Some(Step::Answer(text(&data["content"]))),
        "tool.execution_start" => {
            let tool = text(&data["toolName"]);
            let input = payload::input(copilot::TOOLS, &tool, &data["arguments"])
                .map(|input| payload::as_mcp(input, '-'));
            call(&data["toolCallId"], &tool, input, &Value::Null)
        }
        "tool.execution_complete" => Some(Step::Result(
            id(&data["toolCallId"]),
            copilot::outcome(&data["result"]["content"], &data["error"]["message"]),
        )),
        _ => None,
    };
    step.into_iter().collect()
}

fn of_gptme(line: &Line) -> Vec<Step> {
    let content = text(&parsed(line.content));
    if line.role == "user" {
        return vec![Step::Prompt(content)];
    }
    if line.role == "system" {
        if line.call_id.is_null()
            && let Some((_, rest)) = content.split_once("**Working Directory:** ")
        {
            return vec![Step::Folder(rest.lines().next().unwrap_or_default().to_owned())];
        }
        return vec![Step::Result(id(&line.call_id), gptme::outcome(content))];
    }
    let mut steps =
        Vec::from_iter(tokens(&parsed(line.metadata)["usage"], gptme::TOKENS, &Value::Null));
    // The `tool` format writes `@name(id): {…}`, and the `markdown` format a code block.
    for after_mark in format!("\n{content}").split("\n@").skip(1) {
        steps.extend(gptme_call(after_mark));
    }
    for (header, body) in markdown::code_blocks(&content) {
        let tool = header.split(' ').next().unwrap_or_default();
        if matches!(tool, "shell" | "save" | "append" | "patch" | "ipython" | "tmux") {
            let input = gptme::input(tool, &json!({"args": header, "content": body}));
            steps.extend(call(&Value::Null, tool, input, &Value::Null));
        }
    }
    steps
}

/// The call in a text that starts with `name(id): {…}`.
fn gptme_call(text: &str) -> Option<Step> {
    let (tool, rest) = text.split_once('(')?;
    if tool.contains(' ') {
        return None;
    }
    let (call_id, rest) = rest.split_once("): ")?;
    let kwargs: Value = serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()?;
    call(&call_id.into(), tool, gptme::input(tool, &json!({"kwargs": kwargs})), &Value::Null)
}

fn of_opencode(info: &Value, parts: &Value) -> Entry {
    let mut steps = Vec::from_iter(id(&info["path"]["cwd"]).map(Step::Folder));
    steps.extend(tokens(&info["tokens"], &["/total"], &info["id"]));
    steps.extend(said(words(parts), info["role"] == "user"));
    for part in items(parts).filter(|part| part["type"] == "tool") {
        let tool = text(&part["tool"]);
        let state = &part["state"];
        let input = payload::input(opencode::TOOLS, &tool, &state["input"])
            .map(|input| payload::as_mcp(input, '_'));
        steps.extend(call(&part["callID"], &tool, input, &state["input"]["workdir"]));
        let exit_code = state["metadata"]["exit"].as_i64().and_then(|code| code.try_into().ok());
        let output = strings(state.get("output").unwrap_or(&state["error"]));
        steps.push(Step::Result(
            id(&part["callID"]),
            payload::outcome(output, exit_code, state["status"] == "error"),
        ));
    }
    let time = info["time"]["created"]
        .as_i64()
        .and_then(|millis| Timestamp::from_millisecond(millis).ok());
    Entry { client: Some("opencode"), time, steps }
}
