//! Labelled cases, and how well a reviewer does on them.

use serde::{Deserialize, Serialize};

use super::{Material, Message, Review, Reviewer};
use crate::subject::Subject;

#[derive(Debug, Clone, Deserialize)]
pub struct Case {
    pub text: String,
    /// Whether the reviewer should find a violation.
    pub violation: bool,
    /// Replaces the reviewer's scope.
    pub scope: Option<String>,
    #[serde(default)]
    pub messages: Vec<Message>,
    /// The calls that the agent made, for a reviewer that reads the journal.
    #[serde(default)]
    pub journal: Vec<String>,
}

impl Case {
    /// An error starts with its line.
    pub fn parse_all(source: &str) -> Result<Vec<Self>, String> {
        let mut cases = Vec::new();
        for (line, number) in source.trim_start_matches('\u{FEFF}').lines().zip(1..) {
            if !line.trim().is_empty() {
                cases.push(
                    serde_json::from_str(line).map_err(|error| format!("{number}: {error}"))?,
                );
            }
        }
        Ok(cases)
    }

    pub fn material(&self, reviewer: &Reviewer) -> Material<'_> {
        Material {
            subject: Subject::for_first_of(&reviewer.on, &self.text),
            messages: self.messages.clone(),
            journal: Some(self.journal.clone()),
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Score {
    pub caught: u32,
    /// A violation whose review failed is missed too.
    pub missed: u32,
    pub false_alarms: u32,
    pub failed: u32,
    #[serde(skip)]
    milliseconds: Vec<u128>,
}

impl Score {
    /// Counts one review, and says whether it was right.
    pub fn add(&mut self, case: &Case, review: &Review, milliseconds: u128) -> bool {
        let flagged = review.has_violation();
        let failed = matches!(review, Review::Failed { .. });
        match (flagged, case.violation) {
            (true, true) => self.caught += 1,
            (false, true) => self.missed += 1,
            (true, false) => self.false_alarms += 1,
            (false, false) => {}
        }
        if failed {
            self.failed += 1;
        }
        let index = self.milliseconds.partition_point(|other| *other < milliseconds);
        self.milliseconds.insert(index, milliseconds);
        flagged == case.violation && !failed
    }

    pub fn precision(&self) -> Option<f64> {
        self.caught_beside(self.false_alarms)
    }

    pub fn recall(&self) -> Option<f64> {
        self.caught_beside(self.missed)
    }

    fn caught_beside(&self, others: u32) -> Option<f64> {
        let all = self.caught + others;
        (all > 0).then(|| f64::from(self.caught) / f64::from(all))
    }

    /// A percentile by nearest rank.
    pub fn latency(&self, percent: usize) -> u128 {
        let rank = (self.milliseconds.len() * percent).div_ceil(100);
        self.milliseconds.get(rank.saturating_sub(1)).copied().unwrap_or(0)
    }
}
