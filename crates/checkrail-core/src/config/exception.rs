//! An exception to a rule, in the form in which it is approved and trusted.

use serde::{Deserialize, Serialize};

/// One entry for an `[override."rule"]` table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exception {
    pub rule: String,
    /// `except_paths` or `except_commands`.
    pub key: String,
    pub pattern: String,
}

impl Exception {
    /// The words that `trust` pins it by.
    pub fn setting(&self) -> String {
        format!("{}: {} = {:?}", self.rule, self.key, self.pattern)
    }
}
