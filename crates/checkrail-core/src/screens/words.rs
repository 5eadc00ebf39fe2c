//! Finds keywords and links in text.

use std::ops::Range;

use checkrail_effects::path;

/// Where `phrase` stands as whole words, in any letter case and with any spacing.
pub(super) fn occurrences(text: &str, phrase: &str) -> Vec<Range<usize>> {
    // Chinese, Japanese and Thai put no spaces between words.
    let is_word_part = |it: char| it.is_alphanumeric() && it < '\u{0E00}';
    let end_from = |start: usize| {
        let mut rest = &text[start..];
        for (index, word) in phrase.split_whitespace().enumerate() {
            if index > 0 {
                rest = rest.strip_prefix(char::is_whitespace)?.trim_start();
            }
            for letter in word.chars() {
                rest = rest.strip_prefix(|it: char| it.to_lowercase().eq(letter.to_lowercase()))?;
            }
        }
        Some(text.len() - rest.len())
    };
    let splits_word =
        |at: usize| text[..at].ends_with(is_word_part) && text[at..].starts_with(is_word_part);
    let starts = text.char_indices().map(|(at, _)| at).filter(|at| !splits_word(*at));
    starts.filter_map(|at| Some(at..end_from(at)?)).filter(|it| !splits_word(it.end)).collect()
}

pub(super) struct Link {
    pub span: Range<usize>,
    pub host: String,
    path: String,
}

/// Everything with a scheme, or that starts with `www.`, even inside another link.
pub(super) fn links(text: &str) -> impl Iterator<Item = Link> {
    const LONGEST: usize = 4096;
    let with_scheme = text.match_indices("://").map(|(at, _)| {
        (text[..at].trim_end_matches(|it: char| it.is_ascii_alphabetic()).len(), at + 3)
    });
    let bare = text.match_indices("www.").map(|(at, _)| (at, at));
    let bare = bare.filter(|(at, _)| {
        !text[..*at].ends_with(|it: char| it.is_alphanumeric() || "/.@".contains(it))
    });
    with_scheme.chain(bare).filter_map(|(start, address)| {
        let rest = &text[address..text.floor_char_boundary(address + LONGEST)];
        let rest = rest.split(|it: char| it.is_whitespace() || "<>\"'`()".contains(it)).next()?;
        let rest = rest.trim_end_matches(['.', ',', ';', ':', '!', '?', ']', '*']);
        let (host, path) = split(rest);
        (!rest.is_empty()).then(|| Link { span: start..address + rest.len(), host, path })
    })
}

/// The host and the path of an address without its scheme, as a browser reads them.
fn split(address: &str) -> (String, String) {
    let address = address.split(['?', '#']).next().unwrap_or_default().replace('\\', "/");
    let (authority, rest) = address.split_once('/').unwrap_or((&address, ""));
    let host = authority.rsplit('@').next().unwrap_or_default();
    let port = host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|it| it.is_ascii_digit()));
    let host = port.map_or(host, |(host, _)| host).trim_end_matches('.').to_lowercase();
    (host, path::normalise(&format!("/{}", rest.to_lowercase().replace("%2e", "."))))
}

impl Link {
    /// An entry covers its subdomains, and everything below its path.
    pub fn is_under(&self, entries: &[String]) -> bool {
        entries.iter().any(|entry| {
            let address = entry.split_once("://").map_or(entry.as_str(), |(_, rest)| rest);
            let (host, folder) = split(address.trim().trim_start_matches("*."));
            let prefix = self.host.strip_suffix(&host);
            prefix.is_some_and(|it| it.is_empty() || it.ends_with('.'))
                && path::contains(&folder, &self.path)
        })
    }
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

    #[test]
    fn a_look_alike_is_not_under_an_entry() {
        let entries = ["example.com".to_owned(), "https://code.test/team".to_owned()];
        for (text, expected) in [
            ("See (https://Docs.Example.com:8443/a?b).", true),
            ("www.example.com.", true),
            ("https://code.test/team/x", true),
            ("https://code.test/teams", false),
            ("https://code.test/team/%2E%2E/other", false),
            ("https://notexample.com", false),
            ("https://example.com.other.test", false),
            ("https://example.com@other.test", false),
            ("https://other.test\\@example.com", false),
        ] {
            let under: Vec<_> = links(text).map(|link| link.is_under(&entries)).collect();
            assert_eq!(under, [expected], "{text}");
        }
    }
}
