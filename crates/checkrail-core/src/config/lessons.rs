//! The settings for lessons.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::rules::List;

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Lessons {
    /// Whether lessons are shown at all. True by default.
    pub enabled: Option<bool>,
    /// More folders of lessons, beside `lessons/` and those in `gptme.toml`.
    pub dirs: List,
    /// How much of one context lessons may take. 8,000 by default.
    pub budget_tokens: Option<usize>,
    /// Withhold some matches at random, to measure what each lesson does. False by default.
    pub withhold: Option<bool>,
    /// Run `checkrail lessons curate` once a week, at the start of a session. False by default.
    pub auto_curate: Option<bool>,
}

impl Lessons {
    /// These settings, with `fallback`'s for those that are not set.
    #[must_use]
    pub fn or(&self, fallback: &Self) -> Self {
        Self {
            enabled: self.enabled.or(fallback.enabled),
            dirs: List([&self.dirs[..], &fallback.dirs[..]].concat()),
            budget_tokens: self.budget_tokens.or(fallback.budget_tokens),
            withhold: self.withhold.or(fallback.withhold),
            auto_curate: self.auto_curate.or(fallback.auto_curate),
        }
    }

    pub fn budget(&self) -> usize {
        self.budget_tokens.unwrap_or(8000)
    }
}
