//! Lessons: short notes in gptme's format that are shown when they match, and have to earn that.

pub mod evidence;
pub mod matching;
mod parse;
pub mod report;
pub mod sessions;

use checkrail_effects::path;
use serde::{Deserialize, Serialize};

/// No lesson takes more of the context than this. The agent is told where the rest is.
pub const MAX_TOKENS: usize = 2000;
pub const BYTES_PER_TOKEN: usize = 4;

pub const STARTERS: [(&str, &str); 6] = [
    ("tag-code-fences", include_str!("../../lessons/tag-code-fences.md")),
    ("write-insights-down", include_str!("../../lessons/write-insights-down.md")),
    ("confirm-blockers", include_str!("../../lessons/confirm-blockers.md")),
    ("move-on-when-blocked", include_str!("../../lessons/move-on-when-blocked.md")),
    ("keep-to-scope", include_str!("../../lessons/keep-to-scope.md")),
    ("worktree-upstream", include_str!("../../lessons/worktree-upstream.md")),
];

/// All of a lesson but its body, which is only read when it is shown.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lesson {
    /// Its `id`, or its path inside its folder without the extension.
    pub name: String,
    /// As a person would write it.
    pub path: String,
    pub title: String,
    pub status: String,
    /// Changes with the body and the triggers, but not with the status.
    pub version: u32,
    pub tokens: usize,
    /// In lower case, with single spaces.
    pub keywords: Vec<String>,
    #[serde(skip_serializing_if = "Extras::is_empty")]
    pub extras: Extras,
}

/// What few lessons have.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    pub patterns: Vec<matching::Pattern>,
    pub tools: Vec<String>,
    pub globs: Vec<String>,
    pub categories: Vec<String>,
    pub clients: Vec<String>,
    /// It matches every prompt.
    pub always: bool,
    /// The call that it matches is refused once, so that the agent reads it first.
    pub hold: bool,
    /// Never withheld or archived.
    pub pinned: bool,
    pub mistake: Mistake,
    pub should_match: Vec<String>,
    pub should_not_match: Vec<String>,
    /// What is wrong with a part of it, each starting with its line number.
    pub faults: Vec<String>,
}

/// How the journal shows the mistake that a lesson is about.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mistake {
    pub rules: Vec<String>,
    pub errors: Vec<String>,
    pub commands: Vec<String>,
}

impl Extras {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Mistake {
    pub fn is_named(&self) -> bool {
        *self != Self::default()
    }
}

impl Lesson {
    pub fn is_active(&self) -> bool {
        self.status == "active"
    }

    pub fn has_trigger(&self) -> bool {
        let Extras { patterns, tools, globs, always, .. } = &self.extras;
        *always || self.keywords.len() + patterns.len() + tools.len() + globs.len() > 0
    }

    /// Whether its keywords alone tell when it fires, and it is cheap to parse.
    pub fn needs_only_keywords(&self) -> bool {
        let Extras { patterns, tools, globs, always, hold, .. } = &self.extras;
        patterns.is_empty() && tools.is_empty() && globs.is_empty() && !always && !hold
    }

    /// What makes it of no use, although it parses.
    pub fn shortcomings(&self) -> impl Iterator<Item = &'static str> {
        let mut found = Vec::new();
        if !self.has_trigger() {
            found.push("it has no keyword, pattern or tool under `match`, so it never fires");
        }
        if self.tokens == 0 {
            found.push("it has no text");
        }
        found.into_iter()
    }

    /// Whether a person who writes `text` means this lesson.
    pub fn is_called(&self, text: &str) -> bool {
        let text = text.trim().trim_start_matches("./");
        let stem = path::file_name(&self.name);
        [&self.name, &self.path, stem].iter().any(|name| name.eq_ignore_ascii_case(text))
            || self.path.ends_with(&format!("/{text}"))
    }

    /// An unknown category rules nothing out.
    pub fn suits(&self, client: &str, category: Option<&str>) -> bool {
        let Extras { clients, categories, .. } = &self.extras;
        let suits_client =
            clients.is_empty() || clients.iter().any(|name| name.starts_with(client));
        let suits_category = categories.is_empty()
            || category.is_none_or(|name| categories.contains(&name.to_lowercase()));
        suits_client && suits_category && !is_loaded_by(client, &self.path)
    }
}

/// Whether the client puts the file at `path` before the model by itself.
fn is_loaded_by(client: &str, path: &str) -> bool {
    let folders: &[&str] = match client {
        "claude" => &[".claude/skills", ".claude/rules"],
        "codex" => &[".codex/skills", ".agents/skills"],
        "gemini" => &[".gemini/skills", ".agents/skills"],
        "copilot" => &[".github/skills", ".copilot/skills", ".claude/skills", ".agents/skills"],
        "opencode" => &[".opencode/skills", ".claude/skills", ".agents/skills"],
        "cursor" => &[".cursor"],
        "gptme" => &["skills", ".gptme", ".cursor", ".config/gptme", ".agents", ".claude/skills"],
        _ => return false,
    };
    folders.iter().any(|folder| path::contains(folder, path.trim_start_matches("~/")))
}
