//! Finds links in text.

use std::ops::Range;

use checkrail_effects::path;

pub(super) struct Link {
    pub span: Range<usize>,
    pub host: String,
    path: String,
}

/// Everything with a scheme, or that starts with `www.`, even inside another link.
pub(super) fn links(text: &str) -> impl Iterator<Item = Link> {
    let with_scheme = text.match_indices("://").filter_map(|(separator, _)| {
        let before_scheme =
            text[..separator].trim_end_matches(|character: char| character.is_ascii_alphabetic());
        link_at(text, before_scheme.len(), separator + "://".len())
    });
    let bare = text.match_indices("www.").filter_map(|(start, _)| {
        let continues_address = text[..start]
            .ends_with(|character: char| character.is_alphanumeric() || "/.@".contains(character));
        if continues_address { None } else { link_at(text, start, start) }
    });
    with_scheme.chain(bare)
}

/// `address_start` is where the part after the scheme begins.
fn link_at(text: &str, start: usize, address_start: usize) -> Option<Link> {
    const LONGEST: usize = 4096;
    let rest = &text[address_start..text.floor_char_boundary(address_start + LONGEST)];
    let word = rest
        .split(|character: char| character.is_whitespace() || "<>\"'`()".contains(character))
        .next()?;
    let address = word.trim_end_matches(['.', ',', ';', ':', '!', '?', ']', '*']);
    if address.is_empty() {
        return None;
    }
    let (host, path) = split(address);
    Some(Link { span: start..address_start + address.len(), host, path })
}

/// The host and the path of an address without its scheme, as a browser reads them.
fn split(address: &str) -> (String, String) {
    let address = address.split(['?', '#']).next().unwrap_or_default().replace('\\', "/");
    let (authority, rest) = address.split_once('/').unwrap_or((&address, ""));
    let host = authority.rsplit('@').next().unwrap_or_default();
    let port =
        host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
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
            prefix.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
                && path::contains(&folder, &self.path)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
