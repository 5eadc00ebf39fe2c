//! Plays an agent's session against the hook, in Claude Code's protocol.

use std::cell::Cell;

use serde_json::{Value, json};

use super::{Sandbox, run};

pub struct Agent<'a> {
    pub sandbox: &'a Sandbox,
    pub session: String,
    pub subagent: Option<&'static str>,
    pub calls: Cell<usize>,
}

/// What the hook said.
#[derive(Debug, Default)]
pub struct Answer {
    /// `pass`, `note`, `warn`, `ask` or `deny`.
    pub action: String,
    /// The reason for a stop, or the warning.
    pub text: String,
    /// What the model is told beside that.
    pub context: String,
}

impl Answer {
    pub fn read(stdout: &str) -> Self {
        let reply: Value =
            if stdout.is_empty() { Value::Null } else { serde_json::from_str(stdout).unwrap() };
        let (specific, warning) = (&reply["hookSpecificOutput"], reply["systemMessage"].as_str());
        let context = specific["additionalContext"].as_str();
        let action = specific["permissionDecision"]
            .as_str()
            .or(warning.map(|_| "warn"))
            .or(context.map(|_| "note"));
        Self {
            action: action.unwrap_or("pass").to_owned(),
            text: specific["permissionDecisionReason"]
                .as_str()
                .or(warning)
                .unwrap_or_default()
                .to_owned(),
            context: context.unwrap_or_default().to_owned(),
        }
    }

    pub fn stops(&self) -> bool {
        self.action == "ask" || self.action == "deny"
    }

    /// The id in "`checkrail undo ID`".
    pub fn undo_id(&self) -> &str {
        &self.text.split_once("checkrail undo ").unwrap_or_else(|| panic!("{self:?}")).1[..8]
    }
}

impl<'a> Agent<'a> {
    /// A session that checkrail first hears of at a tool call.
    pub fn midway(sandbox: &'a Sandbox, session: &str) -> Self {
        Self { sandbox, session: session.to_owned(), subagent: None, calls: Cell::new(0) }
    }

    pub fn start(sandbox: &'a Sandbox) -> Self {
        let agent = Self::midway(sandbox, "session");
        agent.send("SessionStart", json!({"source": "startup"}));
        agent.prompt();
        agent
    }

    /// Ends the turn, if there is one, and starts the next.
    pub fn prompt(&self) -> Answer {
        self.send("Stop", json!({"last_assistant_message": "Done."}));
        self.send("UserPromptSubmit", json!({"prompt": "Go on."}))
    }

    pub fn payload(&self, event: &str, mut fields: Value) -> String {
        fields["session_id"] = self.session.as_str().into();
        fields["transcript_path"] =
            json!(self.sandbox.home.join(format!("{}.jsonl", self.session)));
        fields["hook_event_name"] = event.into();
        fields["cwd"] = json!(self.sandbox.project);
        fields["agent_id"] = json!(self.subagent);
        fields.to_string()
    }

    pub fn send(&self, event: &str, fields: Value) -> Answer {
        Answer::read(&self.sandbox.hook(&["claude"], self.payload(event, fields)).stdout)
    }

    fn call(&self, tool: &str, input: Value) -> Value {
        let mut call = json!({"tool_name": tool, "tool_use_id": format!("call_{}_{}", self.subagent.unwrap_or("main"), self.calls.get())});
        call["tool_input"] = input;
        call
    }

    /// Puts a call to the hook without running it.
    pub fn propose(&self, tool: &str, input: Value) -> Answer {
        self.calls.set(self.calls.get() + 1);
        self.send("PreToolUse", self.call(tool, input))
    }

    pub fn attempt(&self, command: &str) -> Answer {
        self.propose("Bash", json!({"command": command}))
    }

    /// Reports the result of the call proposed last.
    pub fn report(&self, tool: &str, input: Value, code: i32, output: &str) -> Answer {
        let mut call = self.call(tool, input);
        if code == 0 {
            call["tool_response"] = json!({"stdout": output});
        } else {
            call["error"] = format!("Exit code {code}\n{output}").into();
        }
        self.send(if code == 0 { "PostToolUse" } else { "PostToolUseFailure" }, call)
    }

    /// A call and, unless it is refused, a made-up result. Returns both answers.
    pub fn pretend(&self, tool: &str, input: Value, code: i32, output: &str) -> (Answer, Answer) {
        let before = self.propose(tool, input.clone());
        let after =
            if before.stops() { Answer::default() } else { self.report(tool, input, code, output) };
        (before, after)
    }

    pub fn fail(&self, command: &str, output: &str) -> (Answer, Answer) {
        self.pretend("Bash", json!({"command": command}), 1, output)
    }

    pub fn succeed(&self, command: &str) -> (Answer, Answer) {
        self.pretend("Bash", json!({"command": command}), 0, "")
    }

    /// Really runs a command between its two hooks, as if the user said yes to any question.
    #[track_caller]
    pub fn approved(&self, command: &str) -> Answer {
        let answer = self.attempt(command);
        assert_ne!(answer.action, "deny", "{command}: {answer:?}");
        let result = run(self.sandbox.command("bash").args(["-c", command]), b"");
        assert_eq!(result.code, 0, "{command}: {result:?}");
        self.report("Bash", json!({"command": command}), 0, &result.stdout);
        answer
    }

    /// Really runs a command that nobody is asked about, and returns what is said of its result.
    #[track_caller]
    pub fn unasked(&self, command: &str) -> Answer {
        let answer = self.attempt(command);
        assert!(!answer.stops(), "{command}: {answer:?}");
        let result = run(self.sandbox.command("bash").args(["-c", command]), b"");
        assert_eq!(result.code, 0, "{command}: {result:?}");
        self.report("Bash", json!({"command": command}), 0, &result.stdout)
    }

    /// An MCP tool, of which the hook knows nothing, that really runs a command.
    #[track_caller]
    pub fn unseen(&self, command: &str) -> Answer {
        let input = json!({"job": self.calls.get()});
        let answer = self.propose("mcp__jobs__run", input.clone());
        assert!(!answer.stops(), "{command}: {answer:?}");
        self.sandbox.sh(command);
        self.report("mcp__jobs__run", input, 0, "")
    }

    /// The same for a command that must go through without a word to the user.
    #[track_caller]
    pub fn run(&self, command: &str) {
        let answer = self.approved(command);
        assert!(answer.text.is_empty(), "{command}: {answer:?}");
    }

    #[track_caller]
    pub fn write(&self, name: &str, content: &str) {
        self.change("Write", name, json!({"content": content}), content);
    }

    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let content = self.sandbox.read(name).replacen(old, new, 1);
        self.change("Edit", name, json!({"old_string": old, "new_string": new}), &content);
    }

    #[track_caller]
    fn change(&self, tool: &str, name: &str, mut input: Value, content: &str) {
        input["file_path"] = json!(self.sandbox.path(name));
        let answer = self.propose(tool, input.clone());
        assert!(answer.text.is_empty(), "{tool} {name}: {answer:?}");
        // As the client does it: a new file renamed over the old one.
        let temporary = format!("{name}.tmp");
        self.sandbox.write(&temporary, content);
        std::fs::rename(self.sandbox.path(&temporary), self.sandbox.path(name)).unwrap();
        self.report(tool, input, 0, "");
    }
}

/// A Claude Code transcript of shell calls, each with its output. One that starts with `!` failed.
pub fn claude_transcript(cwd: &str, calls: &[(&str, &str)]) -> String {
    let lines = calls.iter().enumerate().flat_map(|(at, (command, output))| {
        let (id, time) = (format!("call{at}"), format!("2026-03-02T10:{at:02}:00Z"));
        let call = json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}});
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output.trim_start_matches('!'), "is_error": output.starts_with('!')});
        let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 19_000, "output_tokens": 900});
        let said = json!({"type": "assistant", "cwd": cwd, "timestamp": time, "message": {"id": id, "content": "Next.", "usage": usage}});
        let mut used = said.clone();
        used["message"]["content"] = json!([call]);
        [said, used, json!({"type": "user", "cwd": cwd, "timestamp": time, "message": {"content": [result]}})]
    });
    lines.map(|line| line.to_string() + "\n").collect()
}
