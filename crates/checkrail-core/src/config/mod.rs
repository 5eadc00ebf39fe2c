//! The config file, and the policy that the user's and the project's add up to.

mod lessons;
mod mistakes;
mod next;
mod pacing;
mod policy;
mod salvage;
mod signs;
mod trust;
mod validate;
mod written;

use std::collections::BTreeMap;

pub use lessons::Lessons;
pub use next::Next;
pub use pacing::{Bound, Limit, Limits, Loops, Rotation, Signs};
pub use policy::Policy;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use signs::{Planned, Requirement};
use toml::de::{DeTable, Deserializer};
pub use validate::{Layer, Validate, Validator, all_validators, list};

use crate::finding::Action;
use crate::reviewers::{Mode, Reviewer, Server};
use crate::rules::{List, Rule};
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
    /// The same settings as the file has them, for the code that treats every key alike.
    #[serde(skip)]
    written: toml::Table,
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
        let locate = |error: toml::de::Error| {
            at(error.span().map_or(0, |span| span.start), error.message().to_owned())
        };
        let document = DeTable::parse(source).map_err(locate)?;
        let mut config = Self::deserialize(Deserializer::from(document.clone())).map_err(locate)?;
        config.written = toml::Table::deserialize(Deserializer::from(document)).map_err(locate)?;
        match config.unusable().or_else(|| config.dead_name()) {
            Some((text, message)) => {
                let quoted = source.rfind(&format!("\"{text}\""));
                Err(at(quoted.or_else(|| source.find(text)).unwrap_or(0), message))
            }
            None => Ok(config),
        }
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
        assert_eq!(Config::parse(&saved).unwrap().rules, Config::parse(clean).unwrap().rules);
    }
}
