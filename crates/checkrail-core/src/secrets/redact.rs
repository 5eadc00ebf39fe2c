//! Removes credentials from text that is stored or shown. Here a false alarm costs nothing, so
//! any value given under a secret-sounding name goes as well.

use std::ops::Range;

use checkrail_effects::text::{clip, printable};

use super::{find, is_secret_name, logins};

/// Enough to hold the end of any secret that starts within a clipped text.
const LONGEST_SECRET: usize = 8192;
const SHORTEST_SECRET_NAME: usize = 5;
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
    let known =
        find(text).into_iter().map(|secret| (secret.span, format!("[secret: {}]", secret.kind)));
    let named = named_values(text).into_iter().filter(|span| !is_expression(text, span));
    // A stray quote must not hide a page of text from the reviewer.
    let named = named.map(|span| {
        let mut gaps = text[span.clone()].match_indices(char::is_whitespace);
        span.start
            ..gaps.nth(LONGEST_PASSPHRASE - 1).map_or(span.end, |(offset, _)| span.start + offset)
    });
    let others = logins(text).map(|(password, _)| password).chain(named);
    replace(text, known.chain(others.map(|span| (span, "[secret: value]".to_owned()))).collect())
}

/// Whether a value is code, as in `token = read_token()` or `password: str`.
fn is_expression(text: &str, span: &Range<usize>) -> bool {
    let value = &text[span.clone()];
    let is_path = |path: &str| {
        path.chars().all(|character| character.is_ascii_alphabetic() || "_.:".contains(character))
    };
    let is_call = value.split_once(['(', '[']).is_some_and(|(callee, _)| is_path(callee))
        && (value.trim_end_matches([',', '?']).ends_with([')', ']'])
            || value.ends_with(['(', '[']));
    let is_quoted = text[..span.start].ends_with(['"', '\'']);
    let is_field = ["self.", "this.", "process.env."].iter().any(|start| value.starts_with(start));
    let is_keyword = matches!(
        value.trim_end_matches([',', ')', ':']),
        "str" | "String" | "string" | "None" | "null" | "nil" | "="
    );
    !is_quoted && (is_call || is_field || is_keyword)
}

fn replace(text: &str, mut spans: Vec<(Range<usize>, impl AsRef<str>)>) -> String {
    spans.sort_by_key(|(span, _)| span.start);
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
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
    let is_name_part =
        |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    let mut spans = Vec::new();
    let mut rest = text;
    let mut program = "";
    while let Some(start) = rest.find(is_name_part) {
        let word_start = &rest[start..];
        let (name, after) = word_start.split_at(
            word_start.find(|character| !is_name_part(character)).unwrap_or(word_start.len()),
        );
        if matches!(
            name,
            "mysql"
                | "mariadb"
                | "mysqldump"
                | "mysqladmin"
                | "sshpass"
                | "login"
                | "redis-cli"
                | "curl"
                | "mongosh"
        ) {
            program = name;
        }
        let value = value_after(program, word_start, name.len());
        rest = after;
        let Some(value) = value.map(|value| value.trim_start_matches(' ')) else { continue };
        let (value, length) = match value.strip_prefix(['"', '\'']) {
            Some(quoted) => (quoted, quoted.find(&value[..1])),
            None => (
                value,
                value.find(|character: char| {
                    character.is_whitespace() || "\"'`;&|".contains(character)
                }),
            ),
        };
        let start = text.len() - value.len();
        let length = length.unwrap_or(value.len());
        if length > 0 && !value.starts_with(['$', '-', '[']) {
            spans.push(start..start + length);
        }
        rest = &value[length..];
    }
    spans
}

/// If `text` starts with a word that announces a secret, the text from that secret on.
/// `program` is the last one seen that takes a password as an option.
fn value_after<'a>(program: &str, text: &'a str, word_length: usize) -> Option<&'a str> {
    let (word, after) = text.split_at(word_length);
    let attaches_password =
        matches!(program, "mysql" | "mariadb" | "mysqldump" | "mysqladmin" | "sshpass");
    if attaches_password && word.len() > 2 && word.starts_with("-p") {
        return text.strip_prefix("-p");
    }
    let assigned =
        after.trim_start_matches(['"', '\'']).trim_start_matches(' ').strip_prefix(['=', ':']);
    match (program, word) {
        ("sshpass" | "login" | "mongosh", "-p")
        | ("redis-cli", "-a")
        | ("curl", "-u" | "--user")
        | (_, "Bearer" | "Basic") => after.strip_prefix(' '),
        (_, "Authorization" | "authorization") => {
            let (_scheme, credentials) = assigned?.trim_start().split_once(' ')?;
            Some(credentials)
        }
        (_, "Cookie" | "cookie") => assigned,
        (_, "password" | "passphrase" | "token") if after.starts_with(" is ") => {
            after.strip_prefix(" is ")
        }
        (_, "echo" | "printf") if pipes_password(after) => Some(after),
        _ => {
            let takes_value = assigned.is_some() || word.starts_with("--");
            if word.len() >= SHORTEST_SECRET_NAME && takes_value && is_secret_name(word) {
                assigned.or(after.strip_prefix(' '))
            } else {
                None
            }
        }
    }
}

/// Whether the rest of a command reads a password from its input.
fn pipes_password(rest: &str) -> bool {
    let command = rest.split(['\n', ';']).next().unwrap_or_default();
    command.contains("-stdin") || command.contains("sudo -S")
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
