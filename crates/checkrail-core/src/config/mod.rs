//! The config file, and the policy that the user's and the project's add up to.

mod lessons;
mod next;
mod pacing;
mod policy;
mod signs;
mod validate;

use std::collections::BTreeMap;

use checkrail_effects::text::wildcard;
pub use lessons::Lessons;
pub use next::Next;
pub use pacing::{Bound, Limit, Limits, Loops, Rotation, Signs};
pub use policy::Policy;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use signs::{Planned, Requirement};
pub use validate::{Layer, Validate, Validator, all_validators, list};

use crate::finding::Action;
use crate::review::{self, Mode, Reviewer, Server};
use crate::rules::{self, List, Rule, builtin};
use crate::sandbox::Sandbox;
use crate::screens::Screen;

/// `checkrail.toml` in a project, or `checkrail/config.toml` in the user's config folder.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Paths that the agent may not change freely.
    pub paths: Paths,
    /// Folders to which the agent's file effects are confined.
    pub sandbox: Option<Sandbox>,
    /// Exact checks on messages.
    #[serde(rename = "screen")]
    pub screens: Vec<Screen>,
    /// Models that reviewers can ask, by name.
    #[serde(rename = "server")]
    pub servers: BTreeMap<String, Server>,
    /// Checks that take a model's judgement.
    #[serde(rename = "reviewer")]
    pub reviewers: Vec<Reviewer>,
    /// Sets of reviewers, by name. `checkrail mode NAME` switches.
    #[serde(rename = "mode")]
    pub modes: BTreeMap<String, Mode>,
    /// Rules of your own.
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
    /// Another action or an exception for a rule, by its id. `*` stands for any part of an id.
    #[serde(rename = "override")]
    pub overrides: BTreeMap<String, Override>,
    /// Limits on the copies that `checkrail undo` restores from.
    pub undo: Option<Undo>,
    /// Where Signs are read from, and how new ones are learned.
    pub signs: Signs,
    /// Where lessons are read from, and how they are tested.
    pub lessons: Lessons,
    pub limits: Limits,
    /// Limits on one command or tool.
    #[serde(rename = "limit")]
    pub command_limits: Vec<Limit>,
    pub loops: Option<Loops>,
    pub rotation: Option<Rotation>,
    /// How `checkrail next` chooses work.
    pub next: Option<Next>,
    /// Which validators `checkrail validate` runs.
    pub validate: Validate,
    /// Validators of your own, and changes to the built-in ones.
    #[serde(rename = "validator")]
    pub validators: Vec<Validator>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Paths {
    /// No write or delete, by any route.
    pub forbid: List,
    /// A write or delete waits for the user.
    pub ask: List,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Override {
    /// Replaces the rule's action.
    pub action: Option<Action>,
    /// Command patterns for which the rule does not fire.
    pub except_commands: List,
    /// Path patterns for which the rule does not fire.
    pub except_paths: List,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Undo {
    /// Copies older than this are removed.
    pub keep_days: u32,
    /// The oldest copies are removed when all of them take more than this.
    pub total_megabytes: u32,
    /// A call that would lose more than this is not copied, so it waits for the user.
    pub call_megabytes: u32,
    /// The same for a copy that takes longer than this.
    #[schemars(range(max = 20))]
    pub call_seconds: u32,
}

impl Default for Undo {
    fn default() -> Self {
        Self { keep_days: 14, total_megabytes: 2048, call_megabytes: 256, call_seconds: 5 }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {message}")]
pub struct ConfigError {
    pub line: usize,
    pub message: String,
}

impl Config {
    pub fn parse(source: &str) -> Result<Self, ConfigError> {
        let at = |offset: usize, message: String| ConfigError {
            line: source.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1,
            message,
        };
        let config: Self = toml::from_str(source).map_err(|error| {
            at(error.span().map_or(0, |span| span.start), error.message().to_owned())
        })?;
        let of_screens = || config.screens.iter().find_map(Screen::mistake);
        let of_work = || {
            let of_validators = validate::first_mistake(&config.validate, &config.validators);
            of_validators.or_else(|| config.next.as_ref()?.mistake())
        };
        let mistake = config.first_mistake().or_else(|| review::first_mistake(&config));
        match mistake.or_else(of_screens).or_else(of_work) {
            Some((text, message)) => {
                let quoted = source.rfind(&format!("\"{text}\""));
                Err(at(quoted.or_else(|| source.find(text)).unwrap_or(0), message))
            }
            None => Ok(config),
        }
    }

    /// A setting that would silently do nothing, with the text to find its line by.
    fn first_mistake(&self) -> Option<(&str, String)> {
        for (index, rule) in self.rules.iter().enumerate() {
            let id = rule.id.as_str();
            if builtin::ids().any(|it| it == id) || self.rules[..index].iter().any(|it| it.id == id)
            {
                return Some((
                    id,
                    format!(
                        "there is already a rule `{id}`; to change one, use [override.\"{id}\"]"
                    ),
                ));
            }
            if !rules::is_id(id) {
                return Some((
                    id,
                    "a rule's id takes only letters, digits, `-`, `_` and `.`".to_owned(),
                ));
            }
            if let Some(dead) = rule.dead_pattern() {
                return Some(dead);
            }
            if !rule.has_patterns() {
                return Some((
                    id,
                    format!("rule `{id}` needs a `command`, `write`, `content`, `read` or `tool`"),
                ));
            }
        }
        let own = self.rules.iter().flat_map(|rule| rule.write.iter().chain(rule.read.iter()));
        let excepted = self.overrides.values().flat_map(|change| change.except_paths.iter());
        for glob in own.chain(excepted).chain(self.paths.forbid.iter()).chain(self.paths.ask.iter())
        {
            if let Some(why) = rules::glob_mistake(glob) {
                return Some((glob.split('\\').next()?, why));
            }
        }
        if self
            .command_limits
            .iter()
            .any(|limit| limit.is_general() || limit.bounds().next().is_none())
        {
            return Some((
                "[[limit]]",
                "a limit needs a `command` or `tool`, and a count".to_owned(),
            ));
        }
        if self.loops.is_some_and(|it| it.note < 2 || it.ask <= it.note || it.rotate < it.ask) {
            return Some((
                "[loops]",
                "the steps must be in order: 2 <= note < ask <= rotate".to_owned(),
            ));
        }
        if self.rotation.is_some_and(|it| it.context_percent > 100) {
            return Some(("context_percent", "`context_percent` can be at most 100".to_owned()));
        }
        let too_slow = self.undo.is_some_and(|undo| undo.call_seconds > 20);
        too_slow.then(|| {
            (
                "call_seconds",
                "`call_seconds` can be at most 20, or the hook would time out".to_owned(),
            )
        })
    }

    /// The overrides that name no rule. Signs come and go, so theirs are left alone.
    pub fn stray_overrides<'a>(&'a self, policy: &'a Policy) -> impl Iterator<Item = &'a String> {
        self.overrides.keys().filter(|pattern| {
            !builtin::ids().any(|id| wildcard(pattern, id))
                && !policy.rules.iter().any(|it| wildcard(pattern, &it.id))
                && !pattern.starts_with("sign.")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mistakes_are_reported_with_their_line() {
        for (source, line, word) in [
            ("[paths]\n\nforbidd = []", 3, "forbidd"),
            ("[[rule]]\nid = \"a\"\ncommand = \"x\"\naction = \"block\"", 4, "block"),
            ("\n[[rule]]\nid = \"a\"", 3, "needs"),
            ("[paths]\nask = [\"a/{b\"]", 2, "valid"),
            ("[paths]\nask = ['db\\migrations']", 2, "slashes"),
        ] {
            let error = Config::parse(source).unwrap_err();
            assert!(error.line == line && error.message.contains(word), "{source}: {error}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let clean = "[[rule]]\nid = \"a\"\ncommand = \"x\"\naction = \"deny\"\n";
        let saved = format!("\u{FEFF}{}", clean.replace('\n', "\r\n").replace("deny", "Deny"));
        assert_eq!(Config::parse(&saved), Config::parse(clean));
    }
}
