//! Rules about what a write says: forbidden text, and the Signs that a change would take away.

use std::collections::HashMap;

use checkrail_effects::text::is_exact;
use checkrail_effects::{Change, Effect, Op, Target, path};

use super::Judge;
use crate::rules::{PathPatterns, content_pattern};

impl Judge<'_> {
    pub(super) fn check_content(&mut self, effect: &Effect) {
        match &effect.op {
            Op::Write { target, change, content, replacements } => {
                self.match_content(target, content, *change, None);
                self.guard_signs(&target.path, |old| {
                    rewritten(old, *change, content, replacements)
                });
            }
            Op::Copy { from, to } | Op::Move { from, to } => {
                if self.policy.rules.iter().any(|rule| !rule.content.is_empty())
                    && !from.remote
                    && let Some(content) = self.facts.text_of(&from.path)
                {
                    // Text that is only moved within the protected paths is not new there.
                    self.match_content(to, &content, Change::Replace, Some(from));
                }
                if matches!(effect.op, Op::Move { .. }) {
                    self.guard_signs(&from.path, |_| None);
                }
            }
            Op::Delete { target, .. } => self.guard_signs(&target.path, |_| None),
            _ => {}
        }
    }

    /// `source` is the file that the content is copied or moved from, if it is.
    fn match_content(
        &mut self,
        target: &Target,
        content: &str,
        change: Change,
        source: Option<&Target>,
    ) {
        if content.is_empty() || target.remote {
            return;
        }
        let policy = self.policy;
        let is_signs_file = policy.documents.iter().any(|document| document.path == target.path);
        for rule in policy.rules.iter().filter(|rule| !rule.content.is_empty()) {
            let applies = |file: &Target| {
                if rule.write.is_empty() {
                    path::contains(&self.places.project, &file.path) && !is_signs_file
                } else {
                    PathPatterns { globs: &rule.write, places: self.places }.covers(&file.path)
                }
            };
            if !applies(target) || source.is_some_and(applies) {
                continue;
            }
            let existing = || match change {
                Change::Append => String::new(),
                _ => self.facts.text_of(&target.path).unwrap_or_default(),
            };
            let mut patterns =
                rule.content.iter().filter_map(|pattern| content_pattern(pattern).ok());
            if patterns.any(|pattern| {
                pattern.is_match(content) && adds_match(&pattern, content, &existing())
            }) {
                self.report.add(rule, self.current, Some(&target.path), &target.path);
            }
        }
    }

    /// Asks when changing `file`, or a folder above it, would take a Sign away. `change` gives a
    /// file's new text from its old, if that can be known.
    pub(super) fn guard_signs(&mut self, file: &str, change: impl Fn(&str) -> Option<String>) {
        let policy = self.policy;
        for document in &policy.documents {
            if !path::contains(file, &document.path) || document.is_empty() {
                continue;
            }
            let lost = match change(&document.source) {
                Some(new) => document.first_lost_in(&new),
                None => Some(document.name.clone()),
            };
            if let Some(lost) = lost {
                self.report.add_builtin(
                    "checks.sign-weakened",
                    self.current,
                    Some(&document.path),
                    &lost,
                );
            }
        }
    }
}

/// Whether `content` has a matching line more often than the file has it already.
fn adds_match(pattern: &regex_lite::Regex, content: &str, existing: &str) -> bool {
    let mut known_lines: HashMap<&str, usize> = HashMap::new();
    for line in existing.lines() {
        *known_lines.entry(line.trim()).or_default() += 1;
    }
    let mut line_end = 0;
    for found in pattern.find_iter(content) {
        let offset = found.start();
        // A line counts once, however many matches it has.
        if offset < line_end {
            continue;
        }
        let line_start = content[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        line_end = content[offset..].find('\n').map_or(content.len(), |length| offset + length);
        match known_lines.get_mut(content[line_start..line_end].trim()) {
            Some(left) if *left > 0 => *left -= 1,
            _ => return true,
        }
    }
    false
}

/// A file's text after a write, if that can be known.
fn rewritten(
    old: &str,
    change: Change,
    content: &str,
    replacements: &[(String, String)],
) -> Option<String> {
    match change {
        Change::Append if is_exact(content) => Some(format!("{old}{content}")),
        Change::Create | Change::MakeFolder | Change::Append => Some(old.to_owned()),
        Change::Edit if replacements.is_empty() => None,
        Change::Edit => edited(old, replacements),
        _ => Some(content.to_owned()),
    }
}

/// `None` if a text to be replaced is not there.
fn edited(old: &str, replacements: &[(String, String)]) -> Option<String> {
    let mut text = old.replace("\r\n", "\n");
    for (before, after) in replacements {
        let before = before.replace("\r\n", "\n");
        if before.is_empty() {
            text.push_str(after);
        } else if text.contains(&before) {
            text = text.replace(&before, after);
        } else if text.contains(before.trim()) {
            text = text.replace(before.trim(), after.trim());
        } else {
            return None;
        }
    }
    Some(text)
}
