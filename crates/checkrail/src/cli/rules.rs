//! `rules`: the list, one rule explained, and the examples of the user's own rules run as tests.

use anyhow::{Result, bail, ensure};
use checkrail_core::Action;
use checkrail_core::config::Policy;
use checkrail_core::rules::{Rule, builtin};
use checkrail_effects::Input;
use serde_json::json;

use super::{Output, Status};
use crate::guarded::Guarded;
use checkrail_effects::text::count;
use checkrail_engine::world::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// A rule's id to explain it, the start of ids to list those, or `test` to run the `matches`
    /// and `ignores` examples of your own rules
    #[arg(value_name = "ID|test")]
    which: Option<String>,
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let guarded = Guarded::new(workspace);
    let policy = &guarded.settings.policy;
    let which = arguments.which.as_deref().filter(|which| *which != "list").unwrap_or_default();
    if which == "test" {
        return test(&guarded, out);
    }
    guarded.settings.warnings().iter().for_each(|warning| Output::warn(&warning.message));
    let all =
        builtin::families().into_iter().flat_map(|family| family.rules).chain(policy.rules.clone());
    let mut rules: Vec<Rule> = all
        .filter(|rule| rule.id.starts_with(which))
        .map(|rule| Rule { action: policy.action_of(&rule), ..rule })
        .collect();
    ensure!(!rules.is_empty(), "there is no rule `{which}`; `checkrail rules` lists them");
    if rules.iter().any(|rule| rule.id == which) {
        rules.retain(|rule| rule.id == which);
        rules.iter().try_for_each(|rule| explain(rule, policy, out))?;
    } else {
        let width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
        for rule in &rules {
            let label = format!("{:<4}", rule.action);
            out.labelled(
                &format!("{:<width$}  ", rule.id),
                rule.action,
                &label,
                format!("  {}", rule.message.replace("{}", "…")),
            )?;
        }
    }
    out.data(&rules)?;
    Ok(Status::Clean)
}

fn explain(rule: &Rule, policy: &Policy, out: &mut Output) -> Result<()> {
    out.labelled(&format!("{}: ", rule.id), rule.action, rule.action.name(), "")?;
    [&rule.message]
        .into_iter()
        .chain(&rule.safer)
        .try_for_each(|text| out.line(format!("  {}", text.replace("{}", "…"))))?;
    let exceptions: Vec<String> = policy
        .overrides_of(&rule.id)
        .flat_map(|it| it.except_commands.iter().chain(it.except_paths.iter()))
        .cloned()
        .collect();
    let sections = [
        ("Commands", &*rule.command),
        ("Unless given", &rule.unless),
        ("Changes to", &rule.write),
        ("Content", &rule.content),
        ("Reads of", &rule.read),
        ("Tools", &rule.tool),
        ("Your exceptions", &exceptions),
        ("Fires on", &rule.matches),
        ("Ignores", &rule.ignores),
    ];
    for (title, entries) in sections.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        out.line(format!("{title}:"))?;
        entries.iter().try_for_each(|entry| out.line(format!("  {entry}")))?;
    }
    Ok(())
}

fn test(guarded: &Guarded, out: &mut Output) -> Result<Status> {
    if let Some(error) = guarded.settings.errors.first() {
        bail!("{error}");
    }
    let mut results = Vec::new();
    for rule in &guarded.settings.policy.rules {
        let examples = rule
            .matches
            .iter()
            .map(|it| (it, true))
            .chain(rule.ignores.iter().map(|it| (it, false)));
        for (command, should_fire) in examples {
            let findings = guarded.findings(&Input::Shell { command: command.clone() });
            let passed = findings.iter().any(|finding| finding.rule == rule.id) == should_fire;
            let expectation = if should_fire { "match" } else { "ignore" };
            if !passed {
                out.labelled(
                    "",
                    Action::Deny,
                    &rule.id,
                    format!(" should {expectation}: {command}"),
                )?;
            }
            results.push(json!({"rule": rule.id, "command": command, "should": expectation, "passed": passed}));
        }
    }
    let failed = results.iter().filter(|result| result["passed"] == false).count();
    out.line(format!("{}, {failed} failed", count(results.len(), "example")))?;
    out.data(&results)?;
    Ok(Status::flagged_if(failed > 0))
}
