//! `rules`: the list, one rule explained, and the examples of the user's own rules run as tests.

use anyhow::{Result, ensure};
use checkrail_core::Action;
use checkrail_core::config::Policy;
use checkrail_core::rules::Rule;
use checkrail_effects::text::count;
use checkrail_engine::world::Workspace;

use super::{Output, Status};
use crate::guarded::{Guarded, warn_of};
use crate::rules;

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
    warn_of(&guarded.settings);
    let mut rules = rules::starting_with(which, policy);
    ensure!(!rules.is_empty(), "there is no rule `{which}`; `checkrail rules` lists them");
    if rules.iter().any(|rule| rule.id == which) {
        rules.retain(|rule| rule.id == which);
        for rule in &rules {
            explain(rule, policy, out)?;
        }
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
    out.line(format!("  {}", rule.message.replace("{}", "…")))?;
    if let Some(safer) = &rule.safer {
        out.line(format!("  {}", safer.replace("{}", "…")))?;
    }
    let mut exceptions = Vec::new();
    for own in policy.overrides_of(&rule.id) {
        exceptions.extend_from_slice(&own.except_commands);
        exceptions.extend_from_slice(&own.except_paths);
    }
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
        out.lines("  ", entries)?;
    }
    Ok(())
}

fn test(guarded: &Guarded, out: &mut Output) -> Result<Status> {
    let examples = rules::try_examples(guarded)?;
    let mut failed = 0;
    for example in examples.iter().filter(|example| !example.passed) {
        failed += 1;
        out.labelled(
            "",
            Action::Deny,
            example.rule,
            format!(" should {}: {}", example.should, example.command),
        )?;
    }
    out.line(format!("{}, {failed} failed", count(examples.len(), "example")))?;
    out.data(&examples)?;
    Ok(Status::flagged_if(failed > 0))
}
