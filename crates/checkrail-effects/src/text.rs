//! Text that may be partly unknown, or may stand for bytes that are not UTF-8.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

/// Stands for a run of text that only running the command would reveal.
pub const UNKNOWN: char = '\u{10FE00}';
pub const UNKNOWN_TEXT: &str = "\u{10FE00}";

/// A byte `b` that is not valid UTF-8 is carried as the private-use character `RAW_BYTES + b`.
const RAW_BYTES: u32 = 0x10_FF00;

pub fn is_exact(text: &str) -> bool {
    !text.contains(UNKNOWN)
}

pub(crate) fn raw_byte(byte: u8) -> char {
    char::from_u32(RAW_BYTES + u32::from(byte)).unwrap_or(UNKNOWN)
}

fn as_raw_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(RAW_BYTES).and_then(|byte| u8::try_from(byte).ok())
}

/// Carries any bytes in a string; [`to_os`] gives them back exactly.
pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if as_raw_byte(character).is_some() {
                text.extend(character.encode_utf8(&mut [0; 4]).bytes().map(raw_byte));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().copied().map(raw_byte));
    }
    text
}

pub fn from_os(name: impl AsRef<OsStr>) -> String {
    from_bytes(name.as_ref().as_bytes())
}

pub fn to_os(text: &str) -> OsString {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match as_raw_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    OsString::from_vec(bytes)
}

pub fn to_path(text: &str) -> PathBuf {
    to_os(text).into()
}

/// One line that is safe to show: unknown parts become `…`, control characters become escapes.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if character == UNKNOWN {
            shown.push('…');
        } else if let Some(byte) = as_raw_byte(character) {
            shown.extend(byte.escape_ascii().map(char::from));
        } else if character.is_control() || reorders {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// At most `limit` bytes of `text`, with `…` in place of the rest.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit)])
}

/// With `\n` for each line end, whichever system's it was.
pub fn with_newlines(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Matches a pattern in which `*` is any run of characters and nothing else is special.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
    let Some(mut rest) = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(end)) else {
        return false;
    };
    for part in middle.split('*') {
        let Some(at) = rest.find(part) else { return false };
        rest = &rest[at + part.len()..];
    }
    true
}

/// Reads a file name as git prints it: plain, or in double quotes with C escapes.
pub fn unquote_c(name: &str) -> String {
    match name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        // The escapes spell bytes, which together may be UTF-8.
        Some(quoted) => from_os(to_os(&unescape(quoted))),
        None => name.to_owned(),
    }
}

/// Interprets backslash escapes as `$'…'`, `printf` and most languages do.
pub(crate) fn unescape(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        result.push_str(plain);
        let Some(letter) = escape.chars().next() else { return result + "\\" };
        rest = &escape[letter.len_utf8()..];
        if let Some((character, after)) = numeric_escape(escape) {
            result.push(character);
            rest = after;
            continue;
        }
        match letter {
            'n' => result.push('\n'),
            't' => result.push('\t'),
            'r' => result.push('\r'),
            'a' => result.push('\u{7}'),
            'b' => result.push('\u{8}'),
            'v' => result.push('\u{b}'),
            'f' => result.push('\u{c}'),
            'e' | 'E' => result.push('\u{1b}'),
            '\\' | '\'' | '"' => result.push(letter),
            _ => result.extend(['\\', letter]),
        }
    }
    result + rest
}

/// Reads `x41`, `u0041` or `101` from the text after a backslash. Returns the character and the
/// rest.
fn numeric_escape(escape: &str) -> Option<(char, &str)> {
    let letter = escape.chars().next()?;
    let digits = if letter.is_ascii_digit() { escape } else { &escape[letter.len_utf8()..] };
    let (radix, most_digits) = match letter {
        'x' => (16, 2),
        'u' => (16, 4),
        'U' => (16, 8),
        '0'..='7' => (8, 3),
        _ => return None,
    };
    let length = digits.chars().take(most_digits).take_while(|digit| digit.is_digit(radix)).count();
    let code = u32::from_str_radix(&digits[..length], radix).ok()?;
    let character = match u8::try_from(code) {
        Ok(byte) if !byte.is_ascii() && !matches!(letter, 'u' | 'U') => raw_byte(byte),
        _ => char::from_u32(code).unwrap_or(UNKNOWN),
    };
    Some((character, &digits[length..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_the_round_trip() {
        for bytes in [&b"plain"[..], b"caf\xe9\xff", "\u{10FFE9}".as_bytes(), b"a\nb"] {
            assert_eq!(to_os(&from_bytes(bytes)).as_bytes(), bytes);
        }
    }

    #[test]
    fn printable_text_cannot_drive_a_terminal() {
        assert_eq!(printable("a\u{1b}[2J\nb\u{10FE00}"), "a\\u{1b}[2J\\nb…");
        assert_eq!(printable(&from_bytes(b"\xff")), "\\xff");
    }

    #[test]
    fn wildcards_match_runs() {
        assert!(wildcard("delete-*", "delete-bucket"));
        assert!(wildcard("*a*b*", "xaxbx"));
        assert!(!wildcard("a*a", "a"));
        assert!(!wildcard("*a*b*", "ba"));
    }

    #[test]
    fn escapes_are_decoded() {
        assert_eq!(unescape(r"\x72\155\u0020a\n\q"), "rm a\n\\q");
    }
}
