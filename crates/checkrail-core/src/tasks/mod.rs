//! Which work an agent should take next: gptodo's tasks, in tiers, under guards against ruts.

pub mod balance;
pub mod board;
pub mod ideas;
pub mod lanes;
mod parse;
pub mod select;
mod settings;
mod task;

pub use settings::Next;
pub use task::{Cause, Condition, Problem, State, Task};

/// The category of work that declares none.
pub const GENERAL: &str = "general";

/// One spelling for a category. There are no synonyms: they would hide which one dominates.
pub fn category(written: &str) -> String {
    match slug(written).as_str() {
        "" => GENERAL.to_owned(),
        "bug-fix" | "bug-fixing" | "bugfixing" | "bug-fixes" | "bugfixes" => "bugfix".to_owned(),
        other => other.to_owned(),
    }
}

/// Its words in lower case, joined by dashes.
pub fn slug(text: &str) -> String {
    let words =
        text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}
