//! Brace expansion: `a{b,c}` and `{1..3}`. It comes first, so it works on quoted text.

use super::scan;
use crate::text::UNKNOWN;

/// Past this many words, one unknown word stands for the rest.
const MAX_WORDS: usize = 4096;
const MAX_WORD_LENGTH: usize = 4096;
/// Enough for the two longest numbers and the dots between them.
const MAX_RANGE_LENGTH: usize = 48;

/// One `{…}` in a word.
struct Group {
    start: usize,
    /// The offset just past the closing brace.
    end: usize,
    choices: Vec<String>,
}

pub(super) fn expand(word: &str) -> Vec<String> {
    let mut done = Vec::new();
    let mut waiting = vec![word.to_owned()];
    while let Some(word) = waiting.pop() {
        let Some(Group { start, end, choices }) = first_group(&word) else {
            done.push(word);
            continue;
        };
        let head = &word[..start];
        let tail = &word[end..];
        if word.len() > MAX_WORD_LENGTH || done.len() + waiting.len() + choices.len() > MAX_WORDS {
            done.push(format!("{head}{UNKNOWN}{tail}"));
        } else {
            waiting.extend(choices.iter().rev().map(|choice| format!("{head}{choice}{tail}")));
        }
    }
    done
}

/// The first group to close.
fn first_group(word: &str) -> Option<Group> {
    // For each open brace: its offset, then those of its commas.
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut position = 0;
    while let Some(&byte) = word.as_bytes().get(position) {
        match (byte, open.last_mut()) {
            (b'{', _) => open.push(vec![position]),
            (b',', Some(marks)) => marks.push(position),
            (b'}', Some(marks)) => {
                marks.push(position);
                let parts: Vec<&str> =
                    marks.windows(2).map(|pair| &word[pair[0] + 1..pair[1]]).collect();
                let choices = match parts[..] {
                    [only] => range(only),
                    _ => Some(parts.into_iter().map(str::to_owned).collect()),
                };
                if let Some(choices) = choices {
                    return Some(Group { start: marks[0], end: position + 1, choices });
                }
                open.pop();
            }
            _ => {}
        }
        position = if byte == b'(' { position + 1 } else { scan::end_of(word, position, false) };
    }
    None
}

/// The words of `1..3` or `a..c`.
fn range(text: &str) -> Option<Vec<String>> {
    // A step is ignored, which only adds words.
    let mut bounds = text.get(..text.len().min(MAX_RANGE_LENGTH))?.split("..");
    let first = bounds.next()?;
    let last = bounds.next()?;
    if let Ok(from) = first.parse::<i64>()
        && let Ok(to) = last.parse::<i64>()
    {
        let width = if first.starts_with('0') { first.len() } else { 0 };
        let numbers = (from.min(to)..=from.max(to)).take(MAX_WORDS + 1);
        return Some(numbers.map(|number| format!("{number:0width$}")).collect());
    }
    match (first.as_bytes(), last.as_bytes()) {
        (&[from], &[to]) if from.is_ascii_alphabetic() && to.is_ascii_alphabetic() => {
            let letters = (from.min(to)..=from.max(to)).filter(u8::is_ascii_alphabetic);
            Some(letters.map(|letter| char::from(letter).to_string()).collect())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_multiply_and_quotes_protect() {
        assert_eq!(expand("{a,b}{1..2}"), ["a1", "a2", "b1", "b2"]);
        assert_eq!(expand("f{,.bak}"), ["f", "f.bak"]);
        for plain in ["{}", "'{a,b}'", "${a,b}", "stash@{0}"] {
            assert_eq!(expand(plain), [plain]);
        }
    }

    #[test]
    fn a_huge_expansion_becomes_unknown() {
        assert_eq!(expand("x{1..99999999}"), [format!("x{UNKNOWN}")]);
        assert!(expand(&"{a,b}".repeat(40)).len() <= MAX_WORDS + 1);
    }
}
