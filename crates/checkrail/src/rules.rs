//! Finds rules, and runs the examples of the user's own as tests.

use anyhow::{Result, bail};
use checkrail_core::config::Policy;
use checkrail_core::rules::{Rule, builtin};
use checkrail_effects::Input;
use serde::Serialize;

use crate::guarded::Guarded;

/// The rules whose ids start with `start`, each with the action that is in force.
pub fn starting_with(start: &str, policy: &Policy) -> Vec<Rule> {
    let mut rules: Vec<Rule> =
        builtin::families().into_iter().flat_map(|family| family.rules).collect();
    rules.extend(policy.rules.iter().cloned());
    rules.retain(|rule| rule.id.starts_with(start));
    for rule in &mut rules {
        rule.action = policy.action_of(rule);
    }
    rules
}

#[derive(Serialize)]
pub struct Example<'a> {
    pub rule: &'a str,
    pub command: &'a str,
    /// `match` or `ignore`.
    pub should: &'static str,
    pub passed: bool,
}

pub fn try_examples<'a>(guarded: &'a Guarded) -> Result<Vec<Example<'a>>> {
    if let Some(error) = guarded.settings.errors.first() {
        bail!("{error}");
    }
    let mut examples = Vec::new();
    for rule in &guarded.settings.policy.rules {
        let fires = |command: &str| {
            let findings = guarded.findings(&Input::Shell { command: command.to_owned() });
            findings.iter().any(|finding| finding.rule == rule.id)
        };
        for command in rule.matches.iter() {
            examples.push(Example {
                rule: &rule.id,
                command,
                should: "match",
                passed: fires(command),
            });
        }
        for command in rule.ignores.iter() {
            examples.push(Example {
                rule: &rule.id,
                command,
                should: "ignore",
                passed: !fires(command),
            });
        }
    }
    Ok(examples)
}
