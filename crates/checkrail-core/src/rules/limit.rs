//! Limits on how often a call may be made, or may fail.

use schemars::JsonSchema;
use serde::Deserialize;

use super::List;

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
        let bounds = [
            self.per_iteration.map(Bound::PerIteration),
            self.per_session.map(Bound::PerSession),
            self.errors_in_a_row.map(Bound::ErrorsInARow),
        ];
        bounds.into_iter().flatten()
    }

    /// Sessions store their counts under these words, so a change of wording resets the counts.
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
