//! Mistakes in a config that parses. Each comes with the text to find its line by.

use checkrail_effects::text::wildcard;

use super::{Config, Next, Policy, validate};
use crate::reviewers;
use crate::rules::{self, builtin};
use crate::screens::Screen;
use crate::subject;

pub(super) type Mistake<'a> = (&'a str, String);

/// Findings of these families come from no rule, so no override changes them.
const OTHER_FAMILIES: [&str; 3] = ["screen", "review", "sandbox"];

impl Config {
    /// A setting that cannot be put in force.
    pub(super) fn unusable(&self) -> Option<Mistake<'_>> {
        self.unusable_rule()
            .or_else(|| self.unusable_number())
            .or_else(|| reviewers::first_mistake(self))
            .or_else(|| self.screens.iter().find_map(Screen::mistake))
            .or_else(|| validate::unusable(&self.validators))
            .or_else(|| self.next.as_ref().and_then(Next::mistake))
    }

    fn unusable_rule(&self) -> Option<Mistake<'_>> {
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
            return Some((id, why));
        }
        None
    }

    fn unusable_number(&self) -> Option<Mistake<'_>> {
        let mut limits = self.command_limits.iter();
        let loops = self.loops.unwrap_or_default();
        let (text, why) = if limits.any(|limit| limit.is_general() || limit.bounds().count() == 0) {
            ("[[limit]]", "a limit needs a `command` or `tool`, and a count")
        } else if loops.note < 2 || loops.ask <= loops.note || loops.rotate < loops.ask {
            ("[loops]", "the steps must be in order: 2 <= note < ask <= rotate")
        } else if self.rotation.is_some_and(|rotation| rotation.context_percent > 100) {
            ("context_percent", "`context_percent` can be at most 100")
        } else if self.undo.is_some_and(|undo| undo.call_seconds > 20) {
            ("call_seconds", "`call_seconds` can be at most 20, or the hook would time out")
        } else {
            return None;
        };
        Some((text, why.to_owned()))
    }

    /// A name or pattern that nothing could match. The setting that holds it can stay in force.
    pub(super) fn dead_name(&self) -> Option<Mistake<'_>> {
        self.rules
            .iter()
            .find_map(rules::Rule::dead_pattern)
            .or_else(|| self.dead_glob())
            .or_else(|| self.dead_command())
            .or_else(|| self.dead_subject())
            .or_else(|| self.dead_keyword())
            .or_else(|| validate::unknown_name(self))
    }

    fn dead_keyword(&self) -> Option<Mistake<'_>> {
        let mut keywords = self.screens.iter().flat_map(|screen| screen.keywords.iter());
        keywords.find_map(|keyword| Some((keyword.as_str(), rules::undecoded(keyword)?)))
    }

    fn dead_glob(&self) -> Option<Mistake<'_>> {
        let mut lists = vec![&self.paths.forbid, &self.paths.ask, &self.validate.exclude];
        lists.extend(self.rules.iter().flat_map(|rule| [&rule.write, &rule.read]));
        lists.extend(self.overrides.values().map(|change| &change.except_paths));
        for glob in lists.into_iter().flat_map(|list| list.iter()) {
            if let Some(why) = rules::glob_mistake(glob) {
                // In the file, a backslash may be written twice.
                return Some((glob.split('\\').next().unwrap_or(glob), why));
            }
        }
        None
    }

    fn dead_command(&self) -> Option<Mistake<'_>> {
        let limited = self.command_limits.iter().flat_map(|limit| limit.command.iter());
        let excepted = self.overrides.values().flat_map(|change| change.except_commands.iter());
        let mut patterns = limited.chain(excepted);
        patterns.find_map(|pattern| Some((pattern.as_str(), rules::command_mistake(pattern)?)))
    }

    fn dead_subject(&self) -> Option<Mistake<'_>> {
        let reviewed = self.reviewers.iter().flat_map(|reviewer| reviewer.on.iter());
        let screened = self.screens.iter().flat_map(|screen| screen.on.iter());
        let mut entries = reviewed.chain(screened);
        entries.find_map(|entry| Some((entry.as_str(), subject::mistake(entry)?)))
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
