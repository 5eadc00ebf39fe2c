//! `trust`: pins the settings with which a project's config loosens the policy.

use anyhow::{Result, bail};

use super::{Output, Status};
use crate::environment;
use crate::workspace::{CONFIG_NAME, Settings, Workspace};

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
    let Settings { policy, errors, .. } = Settings::load(workspace);
    if let Some(error) = errors.first() {
        bail!("{error}");
    }
    if !arguments.list {
        ensure_person()?;
        workspace.store.trust(&workspace.project(), &policy.loosening)?;
    }
    out.line(match (policy.loosening.is_empty(), arguments.list) {
        (true, _) => format!("Nothing in {CONFIG_NAME} needs trust."),
        (_, true) => format!("{CONFIG_NAME} loosens the policy with:"),
        (_, false) => "Trusted, until they change:".to_owned(),
    })?;
    for setting in &policy.loosening {
        let is_new = arguments.list && policy.untrusted.contains(setting);
        out.line(format!("  {setting}{}", if is_new { "  (not trusted)" } else { "" }))?;
    }
    out.data(&policy.loosening)?;
    Ok(Status::Clean)
}
