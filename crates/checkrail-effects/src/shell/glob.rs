//! Filename patterns. In a pattern, a backslash makes the next character literal.

use crate::disk::FileKind;
use crate::path;
use crate::state::State;
use crate::text::{UNKNOWN, UNKNOWN_TEXT, is_exact};
use crate::tracer::Tracer;

pub(super) const SPECIAL: &[char] = &['*', '?', '[', ']', '(', ')', '|', '\\'];

pub(super) fn is_pattern(text: &str) -> bool {
    let mut escaped = false;
    text.chars().any(|character| {
        let special = !escaped
            && (matches!(character, '*' | '?' | '(') || character == '[' && text.contains(']'));
        escaped = !escaped && character == '\\';
        special
    })
}

/// Matches as `case` and `find -path` do: a slash is an ordinary character.
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    if let Some(choices) = pattern.strip_prefix("!(").and_then(|rest| rest.strip_suffix(')')) {
        return !choices.split('|').any(|choice| matches(choice, text));
    }
    let mut glob = String::with_capacity(pattern.len());
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => glob.extend(characters.next().into_iter().flat_map(|next| ['\\', next])),
            '@' | '+' | '?' | '*' | '!' if characters.next_if_eq(&'(').is_some() => {
                let choices: String = characters.by_ref().take_while(|&next| next != ')').collect();
                // The repeating and negated groups are widened to "anything".
                match character {
                    '@' => glob.extend(["{", &choices.replace('|', ","), "}"]),
                    _ => glob.push('*'),
                }
            }
            '{' | '}' => glob.extend(['\\', character]),
            '!' if glob.is_empty() => glob.push_str("\\!"),
            _ => glob.push(character),
        }
    }
    fast_glob::glob_match(glob.replace('/', "\0"), text.replace('/', "\0"))
}

/// The names that a pattern matches, or one partly unknown name if they cannot be listed.
pub(crate) fn expand(t: &mut Tracer, state: &State, pattern: &str) -> Vec<String> {
    if !state.is_local() {
        return Vec::new();
    }
    let listable = is_exact(pattern) && (pattern.starts_with('/') || is_exact(&state.cwd));
    let names = listable.then(|| list_matches(t, state, pattern)).flatten();
    names.unwrap_or_else(|| {
        let start = if pattern.starts_with('*') { "./" } else { "" };
        let widened = pattern.replace("**", "*").replace(['*', '?'], UNKNOWN_TEXT);
        let widened = widened.split_once(['[', '(']).map_or(widened.clone(), |(known, _)| {
            format!("{}{UNKNOWN}", known.trim_end_matches(['!', '@', '+']))
        });
        vec![format!("{start}{}", literal(&widened))]
    })
}

fn list_matches(t: &mut Tracer, state: &State, pattern: &str) -> Option<Vec<String>> {
    // Each name so far is empty or ends in a slash.
    let mut names = vec![String::new()];
    let parts: Vec<&str> = pattern.split('/').collect();
    for (index, part) in parts.iter().enumerate() {
        let is_last = index + 1 == parts.len();
        let slash = if is_last { "" } else { "/" };
        let mut found = Vec::new();
        while let Some(folder) = names.pop() {
            if !is_pattern(part) {
                found.push(format!("{folder}{}{slash}", literal(part)));
                continue;
            }
            let recurses = *part == "**" && !is_last;
            for (name, kind) in t.list(&path::join(&state.cwd, &folder))? {
                let visible =
                    !name.starts_with('.') || part.starts_with('.') || state.globs_match_hidden;
                if !visible || !is_last && kind == FileKind::File {
                    continue;
                }
                if recurses && kind == FileKind::Directory {
                    names.push(format!("{folder}{name}/"));
                } else if !recurses && matches(part, &name) {
                    found.push(format!("{folder}{name}{slash}"));
                }
            }
            if recurses {
                found.push(folder);
            }
        }
        names = found;
    }
    if parts.last().is_some_and(|part| !is_pattern(part)) {
        let exists = |name: &str| t.target(state, name, false).and_then(|it| t.kind(&it)).is_some();
        names.retain(|name| !name.is_empty() && exists(name));
    }
    names.sort();
    Some(names)
}

fn literal(pattern: &str) -> String {
    let mut escaped = false;
    let keep = |character: &char| {
        escaped = !escaped && *character == '\\';
        !escaped
    };
    pattern.chars().filter(keep).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_follow_bash() {
        assert!(matches("*/src/*.[ch]", "./a/src/b/c.h"));
        assert!(matches("!(dist|*.md)", "src") && !matches("!(dist|*.md)", "a.md"));
        assert!(matches("*.@(js|ts)", "a.ts"));
        assert!(matches("{a,b}", "{a,b}") && !matches("\\*", "a"));
    }
}
