//! Finds credentials in text. There is no regex to compile: every format has a fixed start.

mod format;
mod providers;
mod redact;

use std::ops::Range;

use checkrail_effects::text::{UNKNOWN, among};
use format::Alphabet;
use memchr::memmem;
pub use redact::{mask, presentable, redact, redact_known};

/// No provider's token is shorter.
const SHORTEST_TOKEN: usize = 18;
/// Which bytes some token can hold. Every byte of every output is looked up here.
const IN_TOKEN: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = Alphabet::Base64.has(byte) || matches!(byte, b'.' | b':');
        byte += 1;
    }
    table
};

#[derive(Debug, PartialEq, Eq)]
pub struct Secret {
    pub kind: &'static str,
    pub span: Range<usize>,
}

/// What looks like a live credential. Placeholders and local test logins are left out.
pub fn find(text: &str) -> Vec<Secret> {
    let mut found = tokens(text);
    found.extend(private_keys(text));
    found.extend(aws_secret_keys(text));
    let live = logins(text).filter(|(span, host)| is_live_password(&text[span.clone()], host));
    found.extend(live.map(|(span, _)| Secret { kind: "password in a URL", span }));
    found
}

/// Also the passwords for hosts of a private network, which in code are mostly test fixtures.
pub fn find_in_message(text: &str) -> Vec<Secret> {
    let mut found = find(text);
    let looks_real = |it: &str| {
        it.len() >= 8
            && it.contains(|it: char| it.is_ascii_digit())
            && !it.contains(['$', '{', '<'])
    };
    for (span, _) in logins(text).filter(|(span, _)| looks_real(&text[span.clone()])) {
        if found.iter().all(|known| known.span != span) {
            found.push(Secret { kind: "password in a URL", span });
        }
    }
    found
}

/// Values of no known format that look random. `bare` also takes those without quotes.
pub fn find_unformatted(text: &str, bare: bool) -> Vec<Secret> {
    let is_random = |value: &str, shortest: usize, bits: f64| {
        (shortest..=200).contains(&value.len())
            && value.contains(|it: char| it.is_ascii_digit())
            && value.contains(char::is_alphabetic)
            && !value.contains([' ', '{', '<', '('])
            && !["abcde", "ABCDE", "12345", "sha256-", "sha384-", "sha512-"]
                .iter()
                .any(|it| value.contains(it))
            && !is_placeholder(value)
            && entropy(value) >= bits
    };
    let named = redact::named_values(text).into_iter();
    let named = named.filter(|span| {
        (bare || text[..span.start].ends_with(['"', '\'']))
            && is_random(&text[span.clone()], 10, 3.0)
    });
    let mut found: Vec<Secret> =
        named.map(|span| Secret { kind: "password or key", span }).collect();
    let quotes: Vec<usize> = memchr::memchr2_iter(b'"', b'\'', text.as_bytes()).collect();
    for span in quotes.windows(2).map(|pair| pair[0] + 1..pair[1]) {
        let is_public = || {
            let before = text[..span.start].trim_end_matches(['"', '\'', ':', '=', ' ']);
            let name =
                before[before.ceil_char_boundary(before.len().saturating_sub(12))..].to_lowercase();
            ["id", "hash", "sum", "digest", "integrity"].iter().any(|it| name.ends_with(it))
        };
        if is_random(&text[span.clone()], 32, 4.5)
            && !is_public()
            && text[span.clone()].bytes().all(|it| Alphabet::Base64.has(it))
        {
            found.push(Secret { kind: "key: a long, random string", span });
        }
    }
    found
}

/// In bits for each byte.
fn entropy(text: &str) -> f64 {
    let mut counts = [0.0_f64; 256];
    text.bytes().for_each(|byte| counts[usize::from(byte)] += 1.0);
    let total: f64 = counts.iter().sum();
    counts.iter().filter(|it| **it > 0.0).map(|it| -(it / total) * (it / total).log2()).sum()
}

/// Whether a variable or setting of this name holds a credential.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase().replace(['-', '.'], "_");
    let parts: Vec<&str> = name.split('_').filter(|part| !part.is_empty()).collect();
    let Some((last, others)) = parts.split_last() else { return false };
    let describes =
        "FILE PATH DIR NAME ID SOCK URL URI HOST LENGTH TYPE COUNT LIMIT TTL ARN ENABLED HELPER";
    if among(last, "URL URI") {
        return others
            .iter()
            .any(|part| among(part, "DATABASE DB POSTGRES MYSQL MONGO MONGODB REDIS WEBHOOK"));
    }
    let names_secret = |part: &&str| {
        ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "APIKEY"].iter().any(|word| part.ends_with(word))
            || among(part, "PASSPHRASE SECRETS")
            || !others.is_empty() && part == last && among(part, "KEY PASS PWD PAT CREDENTIAL DSN")
    };
    !among(last, describes)
        && !parts.iter().any(|part| among(part, "PUBLIC PUBLISHABLE CACHE SORT PRIMARY"))
        && parts.iter().any(names_secret)
}

fn tokens(text: &str) -> Vec<Secret> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let (mut at, mut run_end) = (0, 0);
    while at < bytes.len() {
        if at >= run_end {
            let in_token = |byte: &u8| IN_TOKEN[usize::from(*byte)];
            let Some(window) = bytes.get(at..at + SHORTEST_TOKEN) else { break };
            // Looking from its end passes over most text without reading it.
            if let Some(gap) = window.iter().rposition(|byte| !in_token(byte)) {
                at += gap + 1;
                continue;
            }
            run_end = at + bytes[at..].iter().take_while(|byte| in_token(byte)).count();
        }
        if run_end - at < SHORTEST_TOKEN {
            at = run_end + 1;
            continue;
        }
        let token = providers::FORMATS
            .iter()
            .find_map(|format| Some((format, format.at_start_of(&bytes[at..])?)));
        if let Some((format, (prefix, length))) = token {
            if !is_placeholder(&text[at + prefix..at + length]) {
                found.push(Secret { kind: format.name, span: at..at + length });
            }
            at += length;
        } else {
            // A token starts at the start of a word, or after an escape.
            let word = bytes[at..]
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric() || b"_-+".contains(byte));
            let escape =
                at.checked_sub(1).and_then(|last| rest_of_escape(bytes[last], &bytes[at..]));
            at += escape.unwrap_or_else(|| word.count() + 1);
        }
    }
    found
}

/// How much of `text` ends an escape such as `\n`, `\x20`, `%20`, `=3D` or the colour code `[31m`.
fn rest_of_escape(before: u8, text: &[u8]) -> Option<usize> {
    let digits = text.iter().take(3).take_while(|it| it.is_ascii_digit()).count();
    match (before, text) {
        (b'\\', [b'u', code @ ..]) if code.iter().take(4).all(u8::is_ascii_hexdigit) => Some(5),
        (b'\\', [b'x', code @ ..]) if code.iter().take(2).all(u8::is_ascii_hexdigit) => Some(3),
        (b'\\', _) => Some(digits.max(1)),
        // Encoded twice.
        (b'%', [b'2', b'5', b'0'..=b'7', last, ..]) if last.is_ascii_hexdigit() => Some(4),
        (b'%', [b'0'..=b'9' | b'A'..=b'F' | b'a'..=b'f', last, ..]) if last.is_ascii_hexdigit() => {
            Some(2)
        }
        (b'=', [b'3', b'D', ..] | [b'2', b'0', ..]) => Some(2),
        (b'[' | b';' | b':', _) if matches!(text.get(digits), Some(b'm' | b'K')) => {
            Some(digits + 1)
        }
        _ => None,
    }
}

fn is_placeholder(body: &str) -> bool {
    let lower = body.to_ascii_lowercase();
    let words = [
        "example", "xxxxx", "00000000", "your-", "your_", "fake", "dummy", "placeholder",
        "redacted", "changeme",
    ];
    let distinct = body.bytes().fold(0_u128, |seen, byte| seen | 1 << (byte & 127)).count_ones();
    // Words joined by dashes are a name, however long.
    let is_prose = body.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_.".contains(&byte))
        && body.contains(['-', '_']);
    distinct < 8 || is_prose || words.iter().any(|word| lower.contains(word))
}

fn private_keys(text: &str) -> impl Iterator<Item = Secret> {
    memmem::find_iter(text.as_bytes(), "-----BEGIN ").filter_map(move |start| {
        let label_start = start + "-----BEGIN ".len();
        let (label, rest) = text[label_start..].split_once("-----")?;
        let body = rest.split("-----").next()?;
        let mut runs = body.split(|it: char| !it.is_ascii() || !Alphabet::Base64.has(it as u8));
        (label.contains("PRIVATE KEY") && runs.any(|run| run.len() >= 40 && !is_placeholder(run)))
            .then(|| {
                let end = label_start + label.len() + "-----".len() + body.len();
                Secret { kind: "private key", span: start..end }
            })
    })
}

/// These have no prefix, so they are known by the name they are given.
fn aws_secret_keys(text: &str) -> impl Iterator<Item = Secret> {
    ["SECRET_ACCESS_KEY", "secret_access_key", "ecretAccessKey"].into_iter().flat_map(move |name| {
        memmem::find_iter(text.as_bytes(), name).filter_map(move |at| {
            let value = text[at + name.len()..].trim_start_matches([' ', '"', '\'', '=', ':']);
            let length = value
                .bytes()
                .take(41)
                .take_while(|it| it.is_ascii_alphanumeric() || b"+/".contains(it))
                .count();
            let start = text.len() - value.len();
            (length == 40 && !is_placeholder(&value[..40]))
                .then_some(Secret { kind: "AWS secret key", span: start..start + 40 })
        })
    })
}

/// The password and the host of each `scheme://user:password@host`.
fn logins(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    memmem::find_iter(text.as_bytes(), "://").filter_map(move |at| {
        let start = at + "://".len();
        let authority =
            text[start..].split(|it: char| it.is_whitespace() || "/\"'`".contains(it)).next()?;
        let (login, host) = authority.rsplit_once('@')?;
        let (user, _) = login.split_once(':')?;
        Some((start + user.len() + 1..start + login.len(), host.split(':').next()?))
    })
}

fn is_live_password(password: &str, host: &str) -> bool {
    let lower = password.to_lowercase();
    let is_template =
        password.starts_with(['$', '%', '*']) || password.contains(['{', '<', '[', UNKNOWN]);
    let is_stock = among(
        lower.trim_end_matches(|it: char| it.is_ascii_digit()),
        "password secret postgres mypassword mysecretpassword",
    ) || ["your", "example", "xxx", "changeme", "_password", "fake", "dummy"]
        .iter()
        .any(|word| lower.contains(word));
    let is_remote =
        host.contains('.') && !host.starts_with("127.") && !host.ends_with("docker.internal");
    password.len() >= 7 && is_remote && !is_template && !is_stock
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Random-looking text, made here so that the source holds no token.
    pub(super) fn body(alphabet: Alphabet, length: usize) -> String {
        let letters: Vec<u8> =
            (0..128).filter(|&byte| alphabet.has(byte) && byte.is_ascii_alphanumeric()).collect();
        (0..length).map(|at| char::from(letters[(at * 7 + 3) % letters.len()])).collect()
    }

    #[test]
    fn every_format_is_found_in_context() {
        assert!(providers::FORMATS.len() >= 40);
        for format in providers::FORMATS {
            for prefix in format.prefixes {
                let token = format!("{prefix}{}", body(format.alphabet, format.shortest));
                for text in [token.clone(), format!("key = \"{token}\";"), format!("é\\n{token}\n")]
                {
                    let found = find(&text);
                    assert_eq!(found.len(), 1, "{text}");
                    assert_eq!(text[found[0].span.clone()], token);
                }
            }
        }
    }

    #[test]
    fn a_token_is_found_right_after_an_escape_but_not_inside_a_word() {
        let token = format!("ghp_{}", body(Alphabet::Alphanumeric, 36));
        let escapes =
            r"\u001b[31m \033[1;38;5;208m [m [K [38:5:1m %20 %3d %2520 =3D \x20 \u003d \012 \t";
        for escape in escapes.split(' ') {
            assert_eq!(
                redact(&format!("a{escape}{token}\x1b[0m")),
                format!("a{escape}[redacted]\x1b[0m")
            );
        }
        assert_eq!(find(&format!("31m{token} a20{token}")), []);
    }

    #[test]
    fn keys_and_logins_are_found() {
        let random = body(Alphabet::Alphanumeric, 64);
        for text in [
            format!("-----BEGIN RSA PRIVATE KEY-----\n{random}\n-----END RSA PRIVATE KEY-----"),
            format!("aws_secret_access_key = {}", &random[..40]),
            format!("postgres://app:{}@db.example.com/shop", &random[..12]),
        ] {
            assert_eq!(find(&text).len(), 1, "{text}");
        }
    }

    #[test]
    fn placeholders_are_not_secrets() {
        for text in [
            &format!("ghp_{}", "x".repeat(36)),
            concat!("AKIA", "IOSFODNN7EXAMPLE"),
            "postgres://user:password@db.example.com/app",
            "postgres://app:${DB_PASSWORD}@db.example.com/app",
            "postgres://app:s3cr3tvalue@localhost/app",
            "if key.startswith('-----BEGIN PRIVATE KEY-----'):",
        ] {
            assert_eq!(find(text), [], "{text}");
        }
    }

    #[test]
    fn names_of_secrets() {
        for name in
            ["OPENAI_API_KEY", "PGPASSWORD", "db_pass", "AWS_SECRET_ACCESS_KEY", "DATABASE_URL"]
        {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["PWD", "PATH", "key", "SSH_AUTH_SOCK", "TOKEN_FILE", "MAX_TOKENS", "API_URL"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
