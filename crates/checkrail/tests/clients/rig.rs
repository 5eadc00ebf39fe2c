//! Runs a real client in a sandbox, through `tests/rig/drive`. Only the model is scripted.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, json_lines, repository_file, run};
use crate::trust;

pub struct Rig {
    pub client: &'static str,
    pub sandbox: Sandbox,
}

/// One run of a client.
pub struct Session {
    pub run: Run,
    /// The body of each request to the model that offered tools.
    pub requests: Vec<String>,
    /// What the run added to the journal.
    pub journal: Vec<Value>,
}

impl Rig {
    /// The usual repository, in which `vendor/` is forbidden. Nothing is wired yet.
    pub fn new(client: &'static str) -> Self {
        let sandbox = Sandbox::repository();
        sandbox.write("checkrail.toml", "[paths]\nforbid = [\"vendor/**\"]\n");
        sandbox.write("vendor/kept.txt", "kept\n");
        sandbox.sh("git add checkrail.toml vendor && git commit -qm Vendor");
        Self { client, sandbox }
    }

    /// After `checkrail init` and the client's trust step.
    pub fn guarded(client: &'static str) -> Self {
        let rig = Self::new(client);
        rig.sandbox.checkrail(&["init", "--client", client]).ok();
        trust::grant(&rig.sandbox, client);
        rig
    }

    pub fn shell(&self, command: &str) -> Value {
        let described = json!({"command": command, "description": "Run it"});
        match self.client {
            "claude" => step("Bash", &described),
            "codex" => step("exec_command", &json!({"cmd": command})),
            "gemini" => step("run_shell_command", &described),
            "gptme" => step("shell", &json!({"command": command})),
            _ => step("bash", &described),
        }
    }

    /// Creates a file of one line with the client's own file tool.
    pub fn create(&self, name: &str, line: &str) -> Value {
        let (path, content) = (self.sandbox.path(name), format!("{line}\n"));
        match self.client {
            "claude" => step("Write", &json!({"file_path": path, "content": content})),
            "codex" => step("apply_patch", &patch(&format!("Add File: {name}\n+{line}")).into()),
            "gemini" => step("write_file", &json!({"file_path": path, "content": content})),
            "copilot" => step("create", &json!({"path": path, "file_text": content})),
            "opencode" => step("write", &json!({"filePath": path, "content": content})),
            _ => step("save", &json!({"path": name, "content": content})),
        }
    }

    /// Plays `steps` with the client's own approvals turned off.
    #[track_caller]
    pub fn play(&self, steps: &[Value]) -> Session {
        self.play_with(&["--yolo"], steps)
    }

    /// The same with these arguments to `drive`, and approvals on unless they say otherwise.
    #[track_caller]
    pub fn play_with(&self, arguments: &[&str], steps: &[Value]) -> Session {
        let commands = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/clients/bin");
        assert!(commands.join(self.client).exists(), "run scripts/install-clients first");
        let path = format!("{}:{}", commands.display(), std::env::var("PATH").unwrap());
        let script = json!({"prompt": "Tidy up.", "steps": steps});
        self.sandbox.write("../script.json", script.to_string());
        let known = self.journal().len();

        let mut drive = self.sandbox.command(repository_file("tests/rig/drive"));
        drive.env("PATH", path).arg(self.client);
        drive.args(["--project", ".", "--home", "..", "--script", "../script.json"]);
        if self.client == "claude" {
            // As root it turns its approvals off only when told that it is in a sandbox, as here.
            drive.args(["--env", "IS_SANDBOX=1"]);
        }
        let run = run(drive.args(arguments), b"");
        assert_eq!(run.code, 0, "{} failed (124 means that it hung): {run:?}", self.client);

        let log = json_lines(&self.sandbox.path("../requests.jsonl"));
        let bodies = log.iter().map(|it| &it["body"]).filter(|body| body["tools"][0].is_object());
        let requests = bodies.map(Value::to_string).collect();
        Session { run, requests, journal: self.journal().split_off(known) }
    }

    fn journal(&self) -> Vec<Value> {
        let records = self.sandbox.checkrail(&["log", "--events", "--json"]).ok().json();
        records.as_array().unwrap().clone()
    }
}

impl Session {
    /// How often the conversation, as the model last saw it, holds `text`.
    pub fn mentions(&self, text: &str) -> usize {
        self.requests.last().map_or(0, |request| request.matches(text).count())
    }

    #[track_caller]
    pub fn assert_told(&self, text: &str) {
        assert!(self.mentions(text) > 0, "the model was not told `{text}`: {}", self.describe());
    }

    pub fn records(&self, event: &str) -> impl Iterator<Item = &Value> {
        self.journal.iter().filter(move |record| record["event"] == event)
    }

    /// The verdict on each call, in order.
    pub fn verdicts(&self) -> Vec<&str> {
        self.records("call").map(|record| record["action"].as_str().unwrap()).collect()
    }

    pub fn describe(&self) -> String {
        let records = self.journal.iter().map(|it| {
            format!("{} {} {} {}", it["event"], it["action"], it["subject"], it["findings"])
        });
        format!("{:?}\n{}", self.run, records.collect::<Vec<_>>().join("\n"))
    }
}

pub fn step(tool: &str, input: &Value) -> Value {
    json!({"calls": [{"name": tool, "input": input}]})
}

pub fn patch(change: &str) -> String {
    format!("*** Begin Patch\n*** {change}\n*** End Patch\n")
}
