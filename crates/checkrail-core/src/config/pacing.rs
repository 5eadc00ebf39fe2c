//! The settings for Signs, limits, loops and context rotation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rules::List;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Signs {
    /// Whether Signs are read at all. True by default.
    pub enabled: Option<bool>,
    /// A Signs file beside `GUARDRAILS.md` and `.ralph/guardrails.md`. New Signs go there.
    pub path: Option<String>,
    /// Append drafted Signs without waiting for `checkrail sign suggest`. False by default.
    pub auto_append: Option<bool>,
    /// How often a failure has to happen before a Sign is drafted from it. 3 by default.
    #[schemars(range(min = 1))]
    pub trigger_threshold: Option<usize>,
}

impl Signs {
    pub fn threshold(&self) -> usize {
        self.trigger_threshold.unwrap_or(3).max(1)
    }
}

/// Limits on every tool call. None is on by default.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Calls after one prompt.
    pub calls_per_iteration: Option<u32>,
    /// Calls in the whole session.
    pub calls_per_session: Option<u32>,
    /// Failed calls in a row.
    pub errors_in_a_row: Option<u32>,
}

/// A limit on one command or tool.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limit {
    /// Command patterns.
    pub command: List,
    /// Tool names, with `*`.
    pub tool: List,
    /// Such calls after one prompt.
    pub per_iteration: Option<u32>,
    /// Such calls in the whole session.
    pub per_session: Option<u32>,
    /// Failures of such calls in a row.
    pub errors_in_a_row: Option<u32>,
    /// The Sign that sets it, quoted.
    #[serde(skip)]
    pub source: String,
}

#[derive(Debug, Clone, Copy)]
pub enum Bound {
    PerIteration(u32),
    PerSession(u32),
    ErrorsInARow(u32),
}

impl From<&Limits> for Limit {
    fn from(limits: &Limits) -> Self {
        Self {
            per_iteration: limits.calls_per_iteration,
            per_session: limits.calls_per_session,
            errors_in_a_row: limits.errors_in_a_row,
            ..Self::default()
        }
    }
}

impl Limit {
    /// Whether it counts every call.
    pub fn is_general(&self) -> bool {
        self.command.is_empty() && self.tool.is_empty()
    }

    pub fn bounds(&self) -> impl Iterator<Item = Bound> {
        let calls = self
            .per_iteration
            .map(Bound::PerIteration)
            .into_iter()
            .chain(self.per_session.map(Bound::PerSession));
        calls.chain(self.errors_in_a_row.map(Bound::ErrorsInARow))
    }

    pub fn describe(&self, bound: Bound) -> String {
        let names: Vec<&str> =
            self.command.iter().chain(self.tool.iter()).map(String::as_str).collect();
        let what = if names.is_empty() {
            "tool".to_owned()
        } else {
            format!("`{}`", names.join("` or `"))
        };
        match bound {
            Bound::PerIteration(most) => format!("{most} {what} calls per iteration"),
            Bound::PerSession(most) => format!("{most} {what} calls per session"),
            Bound::ErrorsInARow(most) => format!("{most} {what} errors in a row"),
        }
    }
}

/// At which repeat of a loop each step is taken.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Loops {
    /// Whether loops are looked for.
    pub enabled: bool,
    /// Tell the agent.
    #[schemars(range(min = 2))]
    pub note: usize,
    /// Ask the user.
    pub ask: usize,
    /// Get a fresh context.
    pub rotate: usize,
}

impl Default for Loops {
    fn default() -> Self {
        Self { enabled: true, note: 3, ask: 5, rotate: 6 }
    }
}

/// When the agent gets a fresh context. Zero turns a trigger off.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rotation {
    /// How full the context may get, in percent.
    #[schemars(range(max = 100))]
    pub context_percent: u32,
    /// The context window in tokens, for clients that do not report it.
    pub context_window: Option<u64>,
    /// After this many failed calls in a row.
    pub errors_in_a_row: u32,
}

impl Default for Rotation {
    fn default() -> Self {
        Self { context_percent: 80, context_window: None, errors_in_a_row: 10 }
    }
}
