//! Tells, once in a session, of config that is broken or not trusted.

use std::io;

use checkrail_core::rules::content_pattern;
use checkrail_core::{Action, Finding};

use super::{Context, Outcome, Output};

pub fn warn(context: &Context, _: &Outcome) -> io::Result<Output> {
    let mut warnings = context.settings.warnings();
    warnings.retain(|warning| context.session.is_first(&warning.message));
    Ok(warnings.into())
}

/// Compiling the rules' patterns is too slow for every call, so a broken one is found at the start.
pub fn check_patterns(context: &Context, _: &Outcome) -> io::Result<Output> {
    let mut findings = Vec::new();
    if !context.event.starts_main_context() {
        return Ok(Output::default());
    }
    for rule in &context.policy().rules {
        for pattern in rule.content.iter() {
            if let Err(error) = content_pattern(pattern) {
                let message = format!("The rule {} is not enforced: {error}.", rule.id);
                findings.push(Finding::new("config.broken", Action::Warn, &message));
            }
        }
    }
    Ok(findings.into())
}
