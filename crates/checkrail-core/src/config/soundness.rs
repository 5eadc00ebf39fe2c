//! Finds the settings of a config that parse, but cannot work.

use checkrail_effects::text::wildcard;

use super::{Config, Limit, Policy, validate};
use crate::invalid::{Invalid, validate_list, validate_strings};
use crate::reviewers;
use crate::rules::{self, builtin};
use crate::screens::Screen;
use crate::subject;

/// A longer copy would make the hook time out.
const MAX_UNDO_SECONDS: u32 = 20;
/// Findings of these families come from no rule, so no override changes them.
const OTHER_FAMILIES: [&str; 3] = ["screen", "review", "sandbox"];

impl Config {
    /// Refuses the first setting that cannot work.
    pub(super) fn validate_all(&self) -> Result<(), Invalid> {
        self.validate_usable()?;
        self.validate_patterns()
    }

    /// Refuses a setting that cannot be put in force.
    pub(super) fn validate_usable(&self) -> Result<(), Invalid> {
        self.validate_rules()?;
        validate_list("limit", &self.command_limits, validate_limit)?;
        self.validate_numbers()?;
        for (name, server) in &self.servers {
            server.validate().map_err(|invalid| invalid.under(name).under("server"))?;
        }
        reviewers::validate_reviewers(&self.reviewers)?;
        validate_list("screen", &self.screens, Screen::validate)?;
        validate::validate_definitions(&self.validators)?;
        if let Some(next) = &self.next {
            next.validate().map_err(|invalid| invalid.under("next"))?;
        }
        Ok(())
    }

    fn validate_rules(&self) -> Result<(), Invalid> {
        for (index, rule) in self.rules.iter().enumerate() {
            let id = rule.id.as_str();
            let is_taken = builtin::ids().any(|other| other == id)
                || self.rules[..index].iter().any(|other| other.id == id);
            let why = if is_taken {
                format!("there is already a rule `{id}`; to change one, use [override.\"{id}\"]")
            } else if !rules::is_id(id) {
                "a rule's id takes only letters, digits, `-`, `_` and `.`".to_owned()
            } else if !rule.has_patterns() {
                format!("rule `{id}` needs a `command`, `write`, `content`, `read` or `tool`")
            } else {
                continue;
            };
            return Err(Invalid::at("id", why).in_list("rule", index));
        }
        Ok(())
    }

    fn validate_numbers(&self) -> Result<(), Invalid> {
        let loops = self.loops.unwrap_or_default();
        if loops.note < 2 || loops.ask <= loops.note || loops.rotate < loops.ask {
            let message = "the steps must be in order: 2 <= note < ask <= rotate";
            return Err(Invalid::at("loops", message));
        }
        if self.rotation.is_some_and(|rotation| rotation.context_percent > 100) {
            let message = "`context_percent` can be at most 100";
            return Err(Invalid::at("context_percent", message).under("rotation"));
        }
        if self.undo.is_some_and(|undo| undo.call_seconds > MAX_UNDO_SECONDS) {
            let message = format!(
                "`call_seconds` can be at most {MAX_UNDO_SECONDS}, or the hook would time out"
            );
            return Err(Invalid::at("call_seconds", message).under("undo"));
        }
        Ok(())
    }

    /// Refuses a name or pattern that nothing could match. Its setting can still stay in force.
    fn validate_patterns(&self) -> Result<(), Invalid> {
        validate_list("rule", &self.rules, rules::Rule::validate_patterns)?;
        self.validate_globs()?;
        self.validate_commands()?;
        validate_list("reviewer", &self.reviewers, |reviewer| {
            validate_strings("on", &reviewer.on, subject::validate)
        })?;
        validate_list("screen", &self.screens, |screen| {
            validate_strings("on", &screen.on, subject::validate)?;
            validate_strings("keywords", &screen.keywords, rules::validate_encoding)
        })?;
        validate::validate_references(self)
    }

    fn validate_globs(&self) -> Result<(), Invalid> {
        for (table, key, globs) in [
            ("paths", "forbid", &self.paths.forbid),
            ("paths", "ask", &self.paths.ask),
            ("validate", "exclude", &self.validate.exclude),
        ] {
            validate_strings(key, globs, rules::validate_glob)
                .map_err(|invalid| invalid.under(table))?;
        }
        validate_list("rule", &self.rules, |rule| {
            validate_strings("write", &rule.write, rules::validate_glob)?;
            validate_strings("read", &rule.read, rules::validate_glob)
        })?;
        for (id, change) in &self.overrides {
            validate_strings("except_paths", &change.except_paths, rules::validate_glob)
                .map_err(|invalid| invalid.under(id).under("override"))?;
        }
        Ok(())
    }

    fn validate_commands(&self) -> Result<(), Invalid> {
        validate_list("limit", &self.command_limits, |limit| {
            validate_strings("command", &limit.command, rules::validate_command)
        })?;
        for (id, change) in &self.overrides {
            validate_strings("except_commands", &change.except_commands, rules::validate_command)
                .map_err(|invalid| invalid.under(id).under("override"))?;
        }
        Ok(())
    }

    /// The overrides that name no rule. Signs come and go, so theirs are left alone.
    pub fn stray_overrides(&self, policy: &Policy) -> Vec<&str> {
        let names_a_rule = |pattern: &str| {
            pattern.starts_with("sign.")
                || builtin::ids().any(|id| wildcard(pattern, id))
                || policy.rules.iter().any(|rule| wildcard(pattern, &rule.id))
                || policy.requirements.iter().any(|needed| wildcard(pattern, &needed.id))
        };
        self.overrides.keys().map(String::as_str).filter(|id| !names_a_rule(id)).collect()
    }

    /// The same for the user's config, whose overrides may be meant for another project's rules.
    pub fn stray_builtin_overrides(&self, policy: &Policy) -> Vec<&str> {
        let mut stray = self.stray_overrides(policy);
        stray.retain(|pattern| match pattern.split_once('.') {
            None | Some(("paths", _)) => false,
            Some(("validate", name)) => validate::checks_commits(name),
            Some((family, _)) => {
                let start = format!("{family}.");
                OTHER_FAMILIES.contains(&family) || builtin::ids().any(|id| id.starts_with(&start))
            }
        });
        stray
    }
}

fn validate_limit(limit: &Limit) -> Result<(), Invalid> {
    if limit.is_general() || limit.bounds().count() == 0 {
        return Err(Invalid::new("a limit needs a `command` or `tool`, and a count"));
    }
    Ok(())
}
