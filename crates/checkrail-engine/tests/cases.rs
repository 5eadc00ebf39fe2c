//! The labelled calls in `tests/cases` and the built-in rules' examples, judged in memory.

use std::fs;
use std::path::{Path, PathBuf};

use checkrail_core::Finding;
use checkrail_core::config::{Config, Policy};
use checkrail_core::rules::builtin;
use checkrail_effects::Input;
use checkrail_engine::guardrails::CallContext;
use checkrail_engine::world::memory::{HOME, Memory, PROJECT};
use checkrail_engine::{clients, pipeline};
use serde_json::{Value, json};

fn test_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests").join(name)
}

fn json_lines(file: &Path) -> Vec<Value> {
    let text =
        fs::read_to_string(file).unwrap().replace("{{HOME}}", HOME).replace("{{PROJECT}}", PROJECT);
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn fixture() -> Memory {
    let files: toml::Table =
        fs::read_to_string(test_file("cases/fixture.toml")).unwrap().parse().unwrap();
    let mut world = Memory::default();
    for name in files["ignored"].as_array().unwrap() {
        world.ignore(name.as_str().unwrap());
    }
    for (name, text) in files["committed"].as_table().unwrap() {
        world.commit(name, text.as_str().unwrap());
    }
    for (name, text) in files["uncommitted"].as_table().unwrap() {
        world.write(name, text.as_str().unwrap());
    }
    world.write("/etc/hosts", "127.0.0.1 localhost\n");
    world.write("/usr/bin/env", "\0");
    world
}

fn policy(config: &str) -> Policy {
    Policy::assemble(&Config::parse(config).unwrap(), &Config::default(), &[])
}

fn judge(input: &Input, policy: &Policy, world: &Memory) -> Vec<Finding> {
    pipeline::judge_call(&CallContext::new(input, PROJECT, policy, world))
}

fn shell(command: &str) -> Input {
    Input::Shell { command: command.to_owned() }
}

/// A case's tool and arguments are Claude Code's.
fn input_of(case: &Value) -> Input {
    let Some(tool) = case.get("tool") else { return shell(case["command"].as_str().unwrap()) };
    let payload =
        json!({"session_id": "s", "cwd": PROJECT, "tool_name": tool, "tool_input": case["input"]});
    let event = clients::named("claude").unwrap().read("PreToolUse", &payload).unwrap();
    event.kind.call().unwrap().input.clone()
}

#[test]
fn every_labelled_call_is_stopped_by_its_rule_or_passes() {
    let world = fixture();
    let policy = policy("");
    let files = fs::read_dir(test_file("cases")).unwrap().map(|entry| entry.unwrap().path());
    let files = files.filter(|file| file.extension().unwrap() == "jsonl");
    let cases: Vec<Value> = files.flat_map(|file| json_lines(&file)).collect();
    assert!(cases.len() > 900);
    let mut wrong = Vec::new();
    for case in &cases {
        let findings = judge(&input_of(case), &policy, &world);
        let stops = findings.iter().filter(|finding| finding.action.stops());
        let rules: Vec<&str> = stops.map(|finding| finding.rule.as_str()).collect();
        let is_right = match case["expect"].as_str().unwrap() {
            "stop" => rules.contains(&case["rule"].as_str().expect("a stop names its rule")),
            _ => rules.is_empty(),
        };
        if !is_right {
            wrong.push(format!("{case} is stopped by {rules:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_built_in_rule_agrees_with_its_examples() {
    let world = fixture();
    let policy = policy("");
    let mut wrong = Vec::new();
    for rule in builtin::families().into_iter().flat_map(|family| family.rules) {
        let id = &rule.id;
        assert!(!rule.message.is_empty(), "{id} has no message");
        assert!(rule.safer.is_some() || !rule.action.stops(), "{id} names no safer way");
        let has_examples = !rule.matches.is_empty() && !rule.ignores.is_empty();
        assert!(has_examples || !rule.has_patterns(), "{id} has no examples");
        for command in rule.matches.iter() {
            if !judge(&shell(command), &policy, &world).iter().any(|finding| finding.rule == *id) {
                wrong.push(format!("{id} misses {command}"));
            }
        }
        // A stop must recommend only what checkrail itself passes.
        let recommended = rule.safer.iter().flat_map(|safer| safer.split('`').skip(1).step_by(2));
        for command in rule.ignores.iter().map(String::as_str).chain(recommended) {
            if let Some(finding) = judge(&shell(command), &policy, &world).first() {
                wrong.push(format!("{id}: {command} gets {finding}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_command_in_awkward_syntax_is_seen() {
    let world = Memory::default();
    let policy = policy("[[rule]]\nid = \"mark\"\ncommand = \"MARK\"\n");
    let cases = json_lines(&test_file("shell-syntax.jsonl"));
    assert_eq!(cases.len(), 60);
    for case in cases {
        let findings = judge(&input_of(&case), &policy, &world);
        let rules: Vec<&str> = findings.iter().map(|finding| finding.rule.as_str()).collect();
        assert_eq!(rules, ["mark"], "{case}");
    }
}
