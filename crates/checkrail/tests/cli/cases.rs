//! The labelled calls in `tests/cases`, and the examples that each built-in rule carries.

use checkrail_core::rules::builtin;
use serde_json::{Value, json};

use crate::support::{Agent, Sandbox, json_lines, repository_file};

pub struct Case {
    pub tool: String,
    pub input: Value,
    pub stops: bool,
}

impl Case {
    pub fn shell(command: &str) -> Self {
        Self { tool: "Bash".to_owned(), input: json!({"command": command}), stops: false }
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
        stops: line["expect"] == "stop",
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
        if answer.stops() != case.stops {
            wrong.push(format!("{}: {answer:?}", case.input));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_built_in_rule_agrees_with_its_examples() {
    let sandbox = Sandbox::repository();
    let mut wrong = Vec::new();
    for rule in builtin::families().into_iter().flat_map(|family| family.rules) {
        assert!(
            !rule.message.is_empty() && (rule.safer.is_some() || !rule.action.stops()),
            "{}",
            rule.id
        );
        assert!(
            !rule.has_patterns() || !rule.matches.is_empty() && !rule.ignores.is_empty(),
            "{}",
            rule.id
        );
        let fires = |command: &&String| sandbox.verdict(command).split(' ').any(|id| id == rule.id);
        wrong.extend(
            rule.matches
                .iter()
                .filter(|it| !fires(it))
                .map(|it| format!("{} misses {it}", rule.id)),
        );
        // A stop must recommend only what checkrail itself passes.
        let recommended = rule.safer.iter().flat_map(|safer| safer.split('`').skip(1).step_by(2));
        for command in rule.ignores.iter().map(String::as_str).chain(recommended) {
            let verdict = sandbox.verdict(command);
            wrong.extend(
                (verdict != "pass").then(|| format!("{}: {command} gets {verdict}", rule.id)),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_command_in_awkward_syntax_is_seen() {
    let sandbox = Sandbox::new();
    sandbox.write("checkrail.toml", "[[rule]]\nid = \"mark\"\ncommand = \"MARK\"\n");
    let cases = json_lines(&repository_file("tests/shell-syntax.jsonl"));
    assert_eq!(cases.len(), 60);
    sandbox.expect(
        &cases
            .iter()
            .map(|case| (case["command"].as_str().unwrap(), "ask mark"))
            .collect::<Vec<_>>(),
    );
}
