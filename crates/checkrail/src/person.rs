//! Keeps an agent from running the commands that are the user's alone.

use anyhow::{Result, bail};
use checkrail_engine::environment;

/// A second line of defence behind the rule that refuses these commands to an agent.
pub fn ensure_person() -> Result<()> {
    match environment::agent_marker() {
        Some(variable) => bail!(
            "this looks like an agent's shell ({variable} is set); run it in your own terminal"
        ),
        None => Ok(()),
    }
}
