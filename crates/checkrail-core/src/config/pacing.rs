//! The settings for loops and context rotation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
