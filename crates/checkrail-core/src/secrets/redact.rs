//! Removes credentials from text that is stored or shown. Here a false alarm costs nothing, so
//! any value given under a secret-sounding name goes as well.

use std::ops::Range;

use checkrail_effects::text::{among, clip, printable};

use super::{find, is_secret_name, logins};

/// Enough to hold the end of any secret that starts within a clipped text.
const LONGEST_SECRET: usize = 8192;
/// In words.
const LONGEST_PASSPHRASE: usize = 8;

pub fn redact(text: &str) -> String {
    let mut spans: Vec<Range<usize>> = find(text).into_iter().map(|secret| secret.span).collect();
    spans.extend(logins(text).map(|(password, _)| password));
    spans.extend(named_values(text));
    replace(text, spans.into_iter().map(|span| (span, "[redacted]")).collect())
}

/// Only what `find` is sure of, as a plain word, so that YAML keeps its shape.
pub fn redact_known(text: &str) -> String {
    replace(text, find(text).into_iter().map(|secret| (secret.span, "REDACTED")).collect())
}

/// For a reviewer, which has to see that a secret was there, and to read the code around it.
pub fn mask(text: &str) -> String {
    let known = find(text).into_iter().map(|it| (it.span, format!("[secret: {}]", it.kind)));
    let named = named_values(text).into_iter().filter(|span| !is_expression(text, span));
    // A stray quote must not hide a page of text from the reviewer.
    let named = named.map(|span| {
        let mut gaps = text[span.clone()].match_indices(char::is_whitespace);
        span.start..gaps.nth(LONGEST_PASSPHRASE - 1).map_or(span.end, |(at, _)| span.start + at)
    });
    let others = logins(text).map(|(password, _)| password).chain(named);
    replace(text, known.chain(others.map(|span| (span, "[secret: value]".to_owned()))).collect())
}

/// Whether a value is code, as in `token = read_token()` or `password: str`.
fn is_expression(text: &str, span: &Range<usize>) -> bool {
    let value = &text[span.clone()];
    let is_path =
        |path: &str| path.chars().all(|it| it.is_ascii_alphabetic() || "_.:".contains(it));
    let is_call = value.split_once(['(', '[']).is_some_and(|(callee, _)| is_path(callee))
        && (value.trim_end_matches([',', '?']).ends_with([')', ']'])
            || value.ends_with(['(', '[']));
    !text[..span.start].ends_with(['"', '\''])
        && (is_call
            || ["self.", "this.", "process.env."].iter().any(|start| value.starts_with(start))
            || among(value.trim_end_matches([',', ')', ':']), "str String string None null nil ="))
}

fn replace(text: &str, mut spans: Vec<(Range<usize>, impl AsRef<str>)>) -> String {
    spans.sort_by_key(|(span, _)| span.start);
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (span, label) in spans {
        if span.start >= copied {
            result.extend([&text[copied..span.start], label.as_ref()]);
        }
        copied = copied.max(span.end);
    }
    result + &text[copied..]
}

/// The start of `text`, on one line and free of secrets.
pub fn presentable(text: &str, limit: usize) -> String {
    printable(&clip(&redact(&clip(text, limit + LONGEST_SECRET)), limit))
}

/// The values in `TOKEN=x`, `"password": "x"`, `--api-key x`, `Bearer x` and `mysql -px`.
pub(super) fn named_values(text: &str) -> Vec<Range<usize>> {
    let is_name_part = |it: char| it.is_ascii_alphanumeric() || "_-".contains(it);
    let mut spans = Vec::new();
    let (mut rest, mut program) = (text, "");
    while let Some(start) = rest.find(is_name_part) {
        let word_start = &rest[start..];
        let (name, after) = word_start
            .split_at(word_start.find(|it| !is_name_part(it)).unwrap_or(word_start.len()));
        if among(name, "mysql mariadb mysqldump mysqladmin sshpass login redis-cli curl mongosh") {
            program = name;
        }
        let assigned =
            after.trim_start_matches(['"', '\'']).trim_start_matches(' ').strip_prefix(['=', ':']);
        let value = match (program, name) {
            ("mysql" | "mariadb" | "mysqldump" | "mysqladmin" | "sshpass", _)
                if name.len() > 2 && name.starts_with("-p") =>
            {
                Some(&word_start[2..])
            }
            ("sshpass" | "login" | "mongosh", "-p")
            | ("redis-cli", "-a")
            | ("curl", "-u" | "--user")
            | (_, "Bearer" | "Basic") => after.strip_prefix(' '),
            (_, "Authorization" | "authorization") => {
                assigned.and_then(|it| it.trim_start().split_once(' ')).map(|it| it.1)
            }
            (_, "Cookie" | "cookie") => assigned,
            (_, "password" | "passphrase" | "token") if after.starts_with(" is ") => after.get(4..),
            (_, "echo" | "printf")
                if after
                    .split(['\n', ';'])
                    .next()
                    .is_some_and(|it| it.contains("-stdin") || it.contains("sudo -S")) =>
            {
                Some(after)
            }
            _ if name.len() < 5
                || assigned.is_none() && !name.starts_with("--")
                || !is_secret_name(name) =>
            {
                None
            }
            _ => assigned.or(after.strip_prefix(' ')),
        };
        rest = after;
        let Some(value) = value.map(|value| value.trim_start_matches(' ')) else { continue };
        let (value, length) = match value.strip_prefix(['"', '\'']) {
            Some(quoted) => (quoted, quoted.find(&value[..1])),
            None => (value, value.find(|it: char| it.is_whitespace() || "\"'`;&|".contains(it))),
        };
        let (start, length) = (text.len() - value.len(), length.unwrap_or(value.len()));
        if length > 0 && !value.starts_with(['$', '-', '[']) {
            spans.push(start..start + length);
        }
        rest = &value[length..];
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_go_and_the_rest_stays() {
        for (text, expected) in [
            ("PGPASSWORD=hunter2 psql -h db", "PGPASSWORD=[redacted] psql -h db"),
            ("tool --api-key 'a b' --fast", "tool --api-key '[redacted]' --fast"),
            ("mysql -uroot -phunter2 shop", "mysql -uroot -p[redacted] shop"),
            ("-H 'Authorization: Bearer abc'", "-H 'Authorization: Bearer [redacted]'"),
            ("{\"password\": \"x\"}", "{\"password\": \"[redacted]\"}"),
            ("redis://:pw@localhost", "redis://:[redacted]@localhost"),
            (
                "echo hunter2 | docker login --password-stdin",
                "echo [redacted] | docker login --password-stdin",
            ),
            ("my password is hunter2", "my password is [redacted]"),
            ("TOKEN=$OTHER mkdir -p token", "TOKEN=$OTHER mkdir -p token"),
        ] {
            assert_eq!(redact(text), expected);
        }
    }

    #[test]
    fn a_mask_hides_values_and_leaves_code() {
        let code = "token = read_token()\npassword = os.environ[\"PW\"]\ndef f(secret: str): pass";
        assert_eq!(mask(code), code);
        assert_eq!(mask("password = \"f(x)\""), "password = \"[secret: value]\"");
        assert_eq!(mask("token='1 2 3 4 5 6 7 8 and on"), "token='[secret: value] and on");
        assert_eq!(mask("password: hunter2"), "password: [secret: value]");
    }

    #[test]
    fn clipping_leaves_no_half_of_a_token() {
        let token =
            format!("ghp_{}", super::super::tests::body(super::super::Alphabet::Alphanumeric, 36));
        assert_eq!(presentable(&format!("echo {token} and more"), 15), "echo [redacted]…");
    }
}
