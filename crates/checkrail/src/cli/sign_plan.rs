//! `sign plan`: files what the agent means to run, for the person to approve.

use anyhow::{Result, ensure};
use checkrail_core::Facts;
use checkrail_core::secrets::presentable;
use checkrail_effects::Input;
use serde_json::json;

use super::{Output, check};
use crate::guarded::Guarded;
use checkrail_engine::guardrails::plans::planned_key;
use checkrail_engine::store::{Held, VERSION, digest};
use checkrail_engine::world::Workspace;

const EFFECTS_SHOWN: usize = 12;

#[derive(clap::Args)]
pub struct Arguments {
    /// What will change
    #[arg(long)]
    what: String,
    /// Why
    #[arg(long)]
    why: String,
    /// How to take it back
    #[arg(long)]
    rollback: String,
    /// A shell call that the plan covers, exactly as it will run; give one for each
    #[arg(long = "command", value_name = "COMMAND", required = true)]
    commands: Vec<String>,
}

pub fn run(
    arguments: &Arguments,
    guarded: &Guarded,
    workspace: &Workspace,
    out: &mut Output,
) -> Result<()> {
    let fields =
        [("What", &arguments.what), ("Why", &arguments.why), ("Rollback", &arguments.rollback)];
    ensure!(
        fields.iter().all(|(_, text)| !text.trim().is_empty()),
        "a plan has to say what, why and how to roll back"
    );
    let mut lines: Vec<String> =
        fields.iter().map(|(label, text)| format!("{label}: {}", presentable(text, 600))).collect();
    for command in &arguments.commands {
        ensure!(
            command.len() <= 2000,
            "a planned command can be at most 2,000 bytes, so that the person can read all of it"
        );
        let input = Input::Shell { command: command.clone() };
        let effects = guarded.effects(&input);
        lines.push(format!("Command: {}", presentable(command, 2000)));
        let described =
            effects.iter().take(EFFECTS_SHOWN).map(|effect| check::describe(effect, workspace));
        lines.extend(described.map(|(kind, detail)| format!("  {kind} {detail}")));
        lines.extend(
            (effects.len() > EFFECTS_SHOWN)
                .then(|| format!("  and {} more effects", effects.len() - EFFECTS_SHOWN)),
        );
        lines.extend(
            guarded
                .findings(&input)
                .iter()
                .map(|finding| format!("  {}: {}", finding.action, finding.message)),
        );
    }
    let (project, subject) = (workspace.places().project.clone(), lines.join("\n"));
    let commands: Vec<String> =
        arguments.commands.iter().map(|command| planned_key(command)).collect();
    let held = Held {
        v: VERSION,
        key: digest(format!("{project}\n{subject}\n{commands:?}")),
        time: jiff::Timestamp::now(),
        client: "plan".to_owned(),
        session: "plans".to_owned(),
        project,
        subject,
        findings: Vec::new(),
        exceptions: None,
        commands,
    };
    workspace.store.hold(&held)?;
    lines.iter().try_for_each(|line| out.line(line))?;
    out.line(format!("Filed. The user approves it with `checkrail approve {}`, or when asked about each command.", held.code()))?;
    Ok(out.data(&json!({"code": held.code(), "plan": held.subject}))?)
}
