//! Tells work that was replaced from work that was only edited or reformatted.

use std::collections::HashMap;

use checkrail_effects::path;

use super::sqlite;
use crate::judge::disposable;

/// Work counts as replaced when less than one part in this many is left of it.
const LEFT_ONE_IN: usize = 4;
/// Fewer words than this, such as a counter or a date, may all change in the ordinary way.
const FEWEST_WORDS: usize = 3;

/// Whether a file is of a kind that tools make and remove as they go, so that nobody would miss it.
pub fn is_transient(file: &str) -> bool {
    let name = path::file_name(file);
    let is_database_side_file =
        ["-wal", "-shm", "-journal"].iter().any(|ending| name.ends_with(ending));
    let is_editors = name.ends_with('~') || name.starts_with(".#");
    let is_lock_file = name.contains("-lock.") || name == "go.sum";
    let is_test_report = matches!(disposable::extension(name), "xml" | "json" | "info")
        && ["junit", "coverage", "cobertura", "lcov", "test-results", "TEST-"]
            .iter()
            .any(|start| name.starts_with(start));
    is_database_side_file
        || is_test_report
        || is_editors
        || is_lock_file
        || disposable::has_output_ending(name)
        || matches!(
            disposable::extension(name),
            "d" | "gch" | "pch" | "pdb" | "lo" | "la" | "orig" | "rej"
        )
}

/// Whether a file that starts with these bytes is a compiled program or library.
pub fn is_compiled(start: &[u8]) -> bool {
    let magic_numbers: [&[u8]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"!<arch>\n", b"\0asm"];
    magic_numbers.iter().any(|magic| start.starts_with(magic))
}

/// Whether next to nothing is left in `after` of the work in `before`. `committed` is the part of
/// `before` that git has, and that was therefore not at stake.
pub fn is_replaced(before: &[u8], after: &[u8], committed: &[u8]) -> bool {
    if let Some(rows) = sqlite::rows(before) {
        return sqlite::rows(after).unwrap_or(0) * LEFT_ONE_IN < rows;
    }
    if before.contains(&0) {
        // Nothing more can be told of a format that we do not know.
        let is_blanked = after.iter().all(|&byte| byte == 0);
        return !is_compiled(before) && (is_blanked || after.len() * LEFT_ONE_IN < before.len());
    }
    // Words, because a formatter changes every line and hardly any word.
    let committed = words(committed);
    let after = words(after);
    let mut at_stake = 0;
    let mut left = 0;
    for (word, count) in words(before) {
        let in_git = committed.get(word).copied().unwrap_or(0);
        let added = count.saturating_sub(in_git);
        at_stake += added;
        left += added.min(after.get(word).copied().unwrap_or(0).saturating_sub(in_git));
    }
    at_stake >= FEWEST_WORDS && left * LEFT_ONE_IN < at_stake
}

/// Whether an env file has lost most of its values, as when its template is copied over it.
pub fn has_lost_settings(file: &str, before: &[u8], after: &[u8]) -> bool {
    let name = path::file_name(file);
    if !name.starts_with(".env") && !name.ends_with(".env") {
        return false;
    }
    let [before, after] = [before, after].map(String::from_utf8_lossy);
    let values = before
        .lines()
        .filter_map(|line| Some(line.split_once('=')?.1.trim().trim_matches(['"', '\''])));
    let (left, gone): (Vec<&str>, Vec<&str>) =
        values.filter(|value| !value.is_empty()).partition(|value| after.contains(value));
    gone.len() >= left.len().max(2)
}

/// Whether any word occurs less often than it did.
pub fn has_lost_words(before: &[u8], after: &[u8]) -> bool {
    let after = words(after);
    words(before).iter().any(|(word, count)| after.get(word).is_none_or(|left| left < count))
}

/// How often each word occurs. Numbers are left out, since generated reports change only in those.
fn words(text: &[u8]) -> HashMap<&[u8], usize> {
    let mut counts = HashMap::new();
    let is_separator = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
    for word in text.split(is_separator) {
        if word.first().is_some_and(|first| !first.is_ascii_digit()) {
            *counts.entry(word).or_default() += 1;
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatting_and_editing_are_not_replacing() {
        let before = b"def total(items):\n  return sum([item.price for item in items])\n";
        let formatted =
            b"def total(items):\n    return sum(\n        [item.price for item in items]\n    )\n";
        assert!(!is_replaced(before, formatted, b""));
        assert!(!is_replaced(before, b"def total(items):\n  return len(items)\n", b""));
        assert!(is_replaced(before, b"# Generated.\n", b""));
    }

    #[test]
    fn regenerating_a_file_loses_the_lines_that_were_added_to_it() {
        let committed = b"generated one two three four five six seven\n";
        let edited = b"generated one two three four five six seven\nmy own handwritten fix\n";
        assert!(is_replaced(
            edited,
            b"generated one two three four five six seven eight\n",
            committed
        ));
        assert!(!is_replaced(edited, b"generated eight\nmy own handwritten fix\n", committed));
    }
}
