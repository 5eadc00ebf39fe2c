//! The one way that words are looked for in text: by lessons, by Signs and by screens.

use std::ops::Range;

/// Chinese, Japanese and Thai put no spaces between words.
fn is_word_part(letter: char) -> bool {
    let is_unspaced = matches!(letter, '\u{0E00}'..='\u{0E7F}' | '\u{3040}'..='\u{9FFF}');
    letter.is_alphanumeric() && !is_unspaced
}

/// What keeps a phrase from starting or ending in the middle of a word.
#[derive(Clone, Copy, PartialEq)]
pub enum Edges {
    /// `_` parts words, as a reader would say.
    Prose,
    /// `_` is part of a name, so `add` is not in `add_user`.
    Code,
}

impl Edges {
    fn is_inside(self, letter: char) -> bool {
        is_word_part(letter) || letter == '_' && self == Self::Code
    }

    fn split_word(self, text: &str, offset: usize) -> bool {
        text[..offset].ends_with(|letter| self.is_inside(letter))
            && text[offset..].starts_with(|letter| self.is_inside(letter))
    }
}

/// Text in the form that [`stands_in`] compares: lower case, single spaces and plain quotes.
pub fn normalised(text: &str) -> String {
    one_line(text).to_lowercase().replace(['’', '‘'], "'").replace(['“', '”'], "\"")
}

/// Whether `phrase` stands in `text` as whole words, letter for letter.
pub fn stands_in(text: &str, phrase: &str, edges: Edges) -> bool {
    // Most phrases are absent, and that is the cheaper question.
    text.contains(phrase)
        && text.match_indices(phrase).any(|(offset, _)| {
            !edges.split_word(text, offset) && !edges.split_word(text, offset + phrase.len())
        })
}

/// The same for a lesson's keyword, in which `*` is any run of letters but no space.
pub fn keyword_stands_in(text: &str, keyword: &str) -> bool {
    if !keyword.contains('*') {
        return stands_in(text, keyword, Edges::Code);
    }
    // Spares most calls the compiling of a regular expression.
    if !keyword.split('*').all(|piece| text.contains(piece)) {
        return false;
    }
    let word_edge = r"(?:^|\W|$)";
    let is_inside = |letter| Edges::Code.is_inside(letter);
    let before = if keyword.starts_with(is_inside) { word_edge } else { "" };
    let after = if keyword.ends_with(is_inside) { word_edge } else { "" };
    let pieces: Vec<String> = keyword.split('*').map(regex_lite::escape).collect();
    let pattern = format!("{before}{}{after}", pieces.join(r"\S*"));
    regex_lite::Regex::new(&pattern).is_ok_and(|regex| regex.is_match(text))
}

/// Where `phrase` stands as whole words, in any letter case and with any spacing. For text that has
/// to be masked in place, and so cannot be normalised first.
pub fn occurrences(text: &str, phrase: &str) -> Vec<Range<usize>> {
    let end_from = |start: usize| {
        let mut rest = &text[start..];
        for (index, word) in phrase.split_whitespace().enumerate() {
            if index > 0 {
                rest = rest.strip_prefix(char::is_whitespace)?.trim_start();
            }
            for letter in word.chars() {
                rest = rest.strip_prefix(|character: char| {
                    character.to_lowercase().eq(letter.to_lowercase())
                })?;
            }
        }
        Some(text.len() - rest.len())
    };
    let is_edge = |offset: usize| !Edges::Prose.split_word(text, offset);
    let mut found = Vec::new();
    for (start, _) in text.char_indices() {
        if is_edge(start)
            && let Some(end) = end_from(start)
            && is_edge(end)
        {
            found.push(start..end);
        }
    }
    found
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_are_whole_words_in_any_case() {
        for (text, phrase, count) in [
            ("Acme\n corp, ACME CORP.", "acme corp", 2),
            ("classic assets", "ass", 0),
            ("ÉCOLE écoles", "école", 1),
            ("这是机密文件", "机密", 1),
            ("I like C++.", "c++", 1),
        ] {
            assert_eq!(occurrences(text, phrase).len(), count, "{text}");
        }
    }
}
