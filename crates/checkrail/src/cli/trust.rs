//! `trust`: pins the settings with which a project's config loosens the policy.

use anyhow::{Result, bail};
use checkrail_core::config::all_validators;

use super::{Output, Status};
use crate::tasks::Desk;
use crate::validate;
use checkrail_engine::environment;
use checkrail_engine::settings::Settings;
use checkrail_engine::world::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only show what would be trusted
    #[arg(long)]
    list: bool,
    /// Withdraw the trust given to this project
    #[arg(long, conflicts_with = "list")]
    revoke: bool,
}

/// A second line of defence behind the rule that refuses these commands to an agent.
pub(super) fn ensure_person() -> Result<()> {
    match environment::agent_marker() {
        Some(variable) => bail!(
            "this looks like an agent's shell ({variable} is set); run it in your own terminal"
        ),
        None => Ok(()),
    }
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    if arguments.revoke {
        workspace.store.trust(&workspace.project(), &[])?;
        out.line("This project can no longer loosen the policy.")?;
        out.data(&[""; 0])?;
        return Ok(Status::Clean);
    }
    let mut desk = Desk::open(workspace, None, false)?;
    if let Some(error) = desk.guarded.settings.errors.first() {
        bail!("{error}");
    }
    // A setting can name a file that needs trust too, so this looks at them all as if in force.
    let mut policy = Settings::load_trusting(workspace).policy;
    // The hook has no use for these, so they are not loaded with the policy.
    desk.admit_probes();
    desk.admit_ideas(&mut policy);
    let validators = all_validators(&policy.validation);
    validate::admit_reach(workspace, &mut policy, &validators);
    for setting in &desk.guarded.settings.policy.loosening {
        if !policy.loosening.contains(setting) {
            policy.loosening.push(setting.clone());
        }
    }
    let trusted = workspace.store.trusted(&workspace.project());
    if !arguments.list {
        ensure_person()?;
        workspace.store.trust(&workspace.project(), &policy.loosening)?;
    }
    out.line(match (policy.loosening.is_empty(), arguments.list) {
        (true, _) => "Nothing in this project needs trust.",
        (_, true) => "These need trust:",
        (_, false) => "Trusted, until they change:",
    })?;
    for setting in &policy.loosening {
        let is_new = arguments.list && !trusted.contains(setting);
        out.line(format!("  {setting}{}", if is_new { "  (not trusted)" } else { "" }))?;
    }
    out.data(&policy.loosening)?;
    Ok(Status::Clean)
}
