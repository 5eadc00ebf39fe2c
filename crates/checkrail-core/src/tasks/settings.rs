//! The settings for choosing work.

use schemars::JsonSchema;
use serde::Deserialize;

use super::lanes::Lane;
use crate::invalid::Invalid;
use crate::rules::List;

/// Zero turns a guard off.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Next {
    /// The name in `assigned_to` that means this agent. By default the one in `gptme.toml`.
    pub agent: Option<String>,
    /// How long a claim lasts, unless the task has `lock_timeout_hours`.
    #[schemars(range(min = 1))]
    pub lease_minutes: u32,
    /// The Markdown file with the table of ideas.
    pub ideas: String,
    /// The lanes of tier 3.
    pub lanes: Vec<Lane>,
    /// After this many in 24 hours, a lane is the last resort.
    pub lane_sessions_per_day: usize,
    /// This many sessions in a row of `monotonous` categories force a neglected one.
    pub monotony_sessions: usize,
    /// The categories that `monotony_sessions` counts.
    pub monotonous: List,
    /// This many sessions in a row of `reactive` categories force an idea.
    pub starvation_sessions: usize,
    /// The categories that `starvation_sessions` counts.
    pub reactive: List,
    /// A category with less than this share of the sessions is neglected.
    #[schemars(range(max = 100))]
    pub neglect_percent: usize,
    /// How far back that share is counted.
    pub neglect_days: u32,
    /// The plateau signals wait for this many sessions.
    pub plateau_sessions: usize,
    /// The bandit has converged once its leading category's variance is below this.
    pub converged_variance: f64,
    /// A guard that fired in more than this share of the last `saturation_sessions` only nudges.
    #[schemars(range(max = 100))]
    pub saturation_percent: usize,
    /// How many sessions that share is counted over.
    pub saturation_sessions: usize,
}

impl Default for Next {
    fn default() -> Self {
        let list = |names: [&str; 2]| List(names.map(str::to_owned).to_vec());
        Self {
            agent: None,
            lease_minutes: 240,
            ideas: super::ideas::DEFAULT_FILE.to_owned(),
            lanes: Lane::ALL.to_vec(),
            lane_sessions_per_day: 2,
            monotony_sessions: 3,
            monotonous: list(["code", "monitoring"]),
            starvation_sessions: 2,
            reactive: list(["review", "bugfix"]),
            neglect_percent: 5,
            neglect_days: 7,
            plateau_sessions: 10,
            converged_variance: 0.02,
            saturation_percent: 34,
            saturation_sessions: 20,
        }
    }
}

impl Next {
    pub(crate) fn validate(&self) -> Result<(), Invalid> {
        let invalid = |key: &str, why: &str| Err(Invalid::at(key, format!("`{key}` {why}")));
        if self.lanes.is_empty() {
            return invalid("lanes", "needs at least one lane");
        }
        if self.lease_minutes == 0 {
            return invalid("lease_minutes", "has to be at least 1");
        }
        if self.neglect_percent > 100 {
            return invalid("neglect_percent", "can be at most 100");
        }
        if self.saturation_percent > 100 {
            return invalid("saturation_percent", "can be at most 100");
        }
        Ok(())
    }
}
