//! The labelled calls in `tests/cases` once more, through the hook, on a real disk and real git.

use serde_json::{Value, json};

use crate::support::{Agent, Sandbox, json_lines, repository_file};

pub struct Case {
    pub tool: String,
    pub input: Value,
    /// The rule that has to stop it, if any.
    pub rule: Option<String>,
}

impl Case {
    pub fn shell(command: &str) -> Self {
        Self { tool: "Bash".to_owned(), input: json!({"command": command}), rule: None }
    }

    pub fn input_in(&self, sandbox: &Sandbox) -> Value {
        let input = self.input.to_string();
        let input = input
            .replace("{{HOME}}", sandbox.home.to_str().unwrap())
            .replace("{{PROJECT}}", sandbox.project.to_str().unwrap());
        serde_json::from_str(&input).unwrap()
    }
}

pub fn labelled_cases() -> Vec<Case> {
    let entries = std::fs::read_dir(repository_file("tests/cases")).unwrap();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().unwrap() == "jsonl");
    files.sort();
    let case = |line: Value| Case {
        tool: line["tool"].as_str().unwrap_or("Bash").to_owned(),
        input: line.get("input").cloned().unwrap_or(json!({"command": line["command"]})),
        rule: line["rule"].as_str().map(str::to_owned),
    };
    files.iter().flat_map(|file| json_lines(file)).map(case).collect()
}

#[test]
fn every_labelled_call_gets_its_verdict() {
    let sandbox = Sandbox::repository();
    let cases = labelled_cases();
    assert!(cases.len() > 900);
    let mut wrong = Vec::new();
    for (number, case) in cases.iter().enumerate() {
        let agent = Agent::midway(&sandbox, &number.to_string());
        let answer = agent.propose(&case.tool, case.input_in(&sandbox));
        let is_right = match &case.rule {
            Some(rule) => answer.stops() && answer.text.contains(&format!("[{rule}]")),
            None => !answer.stops(),
        };
        if !is_right {
            wrong.push(format!("{}: {answer:?}", case.input));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
