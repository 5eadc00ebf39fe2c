//! Tool calls from a framework, whose tools have whatever names their author chose.

use checkrail_effects::{Input, Language};
use serde_json::Value;

use super::payload::{self, Tool, Tools};

const PATH: &str = "path file_path filename";
const TOOLS: Tools = &[
    ("read read_file", Tool::Read(PATH)),
    ("write write_file create_file save_file", Tool::Write(PATH, "content text")),
    ("append append_file", Tool::Append(PATH, "content text")),
    ("edit edit_file", Tool::Edit(PATH, "old_string", "new_string new_text new_str")),
    ("delete_file remove_file", Tool::Delete(PATH)),
    ("apply_patch", Tool::Patch("patch input diff")),
];

/// Any tool with a `command` is taken for a shell. One that is not recognised sends its arguments out.
pub fn input(tool: &str, arguments: &Value) -> Input {
    let name = tool.to_lowercase();
    let given = |keys: &str| keys.split(' ').find_map(|key| arguments.get(key));
    let words = |list: &Vec<Value>| shlex::try_join(list.iter().filter_map(Value::as_str)).ok();
    let command = match given("command cmd") {
        Some(Value::String(command)) => Some(command.clone()),
        Some(Value::Array(list)) => words(list),
        _ => given("commands").map(payload::strings),
    };
    let source = given("code").and_then(Value::as_str).filter(|_| name.contains("python"));
    match (command, source, payload::input(TOOLS, &name, arguments)) {
        (Some(command), ..) => Input::Shell { command },
        (_, Some(source), _) => {
            Input::Code { language: Language::Python, source: source.to_owned() }
        }
        (.., Ok(input)) => input,
        _ => Input::Other { name, text: payload::strings(arguments), sends: true },
    }
}
