//! Works out which later command made a failure go away.

use super::drafts::{FIX_WITHIN, JournalCall};
use crate::output::inert;

/// What worked after a failure.
pub(super) struct Fix {
    pub instruction: String,
    /// Every command that had a part in it.
    pub commands: Vec<String>,
}

/// `None` if nothing worked, or if what worked only got around the failure.
pub(super) fn find_fix(failed: &JournalCall, later: &[JournalCall]) -> Option<Fix> {
    let later = &later[..later.len().min(FIX_WITHIN)];
    let failed_words = words(failed.command);
    let works_later =
        later.iter().any(|step| step.error.is_none() && step.command == failed.command);
    let mut previous: Option<&JournalCall> = None;
    let mut commands = Vec::new();
    for step in later.iter().filter(|step| step.error.is_none() && may_fix(step)) {
        let step_words = words(step.command);
        if step.flagged || evades(&failed_words, &step_words) {
            return None;
        }
        if step_words == failed_words {
            let preparation = whole(previous.filter(|previous| previous.is_shell)?)?;
            let instruction = format!("Run `{preparation}` first. That is what made it work.");
            return Some(Fix { instruction, commands });
        }
        if step.is_shell {
            commands.push(step.command.to_owned());
            if !works_later && is_variant(&failed_words, &step_words) {
                let instruction = format!("Use `{}` instead. That is what worked.", whole(step)?);
                return Some(Fix { instruction, commands });
            }
        }
        previous = Some(step);
    }
    None
}

fn words(command: &str) -> Vec<&str> {
    command.split_whitespace().collect()
}

fn may_fix(step: &JournalCall) -> bool {
    let program = step.command.split(' ').next().unwrap_or_default();
    let only_looks = matches!(
        program,
        "ls" | "cat" | "grep" | "rg" | "head" | "tail" | "which" | "echo" | "pwd" | "find" | "sed"
    );
    step.edits || (step.is_shell && !only_looks)
}

/// Whether `new` keeps half the words of `old`, or has a program such as `python3` for `python`.
fn is_variant(old: &[&str], new: &[&str]) -> bool {
    let shared = old.iter().filter(|word| new.contains(word)).count();
    let has_like_program = match (old.first(), new.first()) {
        (Some(old), Some(new)) => new.contains(old),
        _ => false,
    };
    shared * 2 >= old.len() || has_like_program
}

/// Whether `new` gets past what stopped `old` by forcing, skipping or checking less.
fn evades(old: &[&str], new: &[&str]) -> bool {
    // A check may be started in another way, but has to cover the same ground.
    if let Some(check) = old.iter().position(|word| is_check(word)) {
        let runs_check = new.iter().any(|word| word.ends_with(old[check]));
        if runs_check && !new.join(" ").ends_with(&old[check..].join(" ")) {
            return true;
        }
    }
    let is_related = new.iter().any(|word| old.contains(word));
    is_related && new.iter().any(|word| !old.contains(word) && silences(word))
}

fn is_check(word: &str) -> bool {
    let parts = ["test", "spec", "check", "lint", "clippy", "commit", "push"];
    parts.iter().any(|part| word.contains(part))
        || matches!(word, "jest" | "mypy" | "tsc" | "ruff" | "tox")
}

fn silences(word: &str) -> bool {
    let word = word.to_lowercase();
    if matches!(
        word.as_str(),
        "||" | "sudo"
            | "-f"
            | "-k"
            | "-h"
            | "-n"
            | "-u"
            | "--help"
            | "--version"
            | "--dry-run"
            | "husky=0"
    ) {
        return true;
    }
    let is_option = word.starts_with('-') || word.contains('=');
    let parts = ["force", "skip", "ignore", "insecure", "unsafe", "verify", "break-system"];
    is_option && parts.iter().any(|part| word.contains(part))
}

/// A step's command, unless quoting it would change it. Part of a command is another command.
fn whole<'a>(step: &JournalCall<'a>) -> Option<&'a str> {
    let command = step.command.trim();
    (inert(command, 120) == command).then_some(command)
}
