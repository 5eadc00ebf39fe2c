//! Finds personal data by its shape and, where it has one, its checksum.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;

use super::checksums::{
    iban_length, is_aadhaar, is_brazilian, is_card, is_chinese, is_iban, is_national_insurance,
    is_social_security, is_spanish, passes_luhn,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Personal {
    Email,
    Phone,
    Card,
    Iban,
    /// US, UK, Canadian, Spanish, Brazilian, Indian and Chinese numbers.
    NationalId,
}

/// In a shape `9` is a digit, `A` a capital, `X` either, and `_` a space, dash or dot.
type Shaped = (&'static str, fn(&str) -> bool);

const PHONES: &[Shaped] = &[
    ("(999) 999_9999", is_north_american),
    ("(999)999_9999", is_north_american),
    ("999-999-9999", is_north_american),
    ("999.999.9999", is_north_american),
    ("1-999-999-9999", |digits| is_north_american(&digits[1..])),
    ("099 9999 9999", |_| true),
    ("0999 999 9999", |_| true),
    ("09999 999999", |_| true),
    ("09_99_99_99_99", |digits| !digits.starts_with("00")),
];

const NATIONAL_IDS: &[Shaped] = &[
    ("999-99-9999", is_social_security),
    ("999 99 9999", is_social_security),
    ("AA999999A", is_national_insurance),
    ("AA 99 99 99 A", is_national_insurance),
    ("999-999-999", passes_luhn),
    ("999 999 999", passes_luhn),
    ("X9999999A", is_spanish),
    ("X9999999-A", is_spanish),
    ("999.999.999-99", is_brazilian),
    ("9999 9999 9999", is_aadhaar),
    ("99999999999999999X", is_chinese),
];

const CARDS: &[Shaped] = &[
    ("9999_9999_9999_9999_999", is_card),
    ("9999_9999_9999_9999", is_card),
    ("9999_999999_99999", is_card),
    ("9999_999999_9999", is_card),
];

impl Personal {
    pub fn name(self) -> &'static str {
        match self {
            Self::Email => "e-mail address",
            Self::Phone => "phone number",
            Self::Card => "card number",
            Self::Iban => "IBAN",
            Self::NationalId => "national id",
        }
    }

    pub fn find(self, text: &str) -> Vec<Range<usize>> {
        // Numbers copied from a page are grouped by no-break spaces. Those take two bytes, so the
        // offsets in the text with plain spaces have to be mapped back.
        let wide: Vec<usize> = text
            .match_indices('\u{A0}')
            .enumerate()
            .map(|(before, (offset, _))| offset - before)
            .collect();
        let original = |offset: usize| offset + wide.partition_point(|space| *space < offset);
        let found = self.find_in_plain(&text.replace('\u{A0}', " ")).into_iter();
        found.map(|span| original(span.start)..original(span.end)).collect()
    }

    fn find_in_plain(self, text: &str) -> Vec<Range<usize>> {
        match self {
            Self::Email => {
                text.match_indices('@').filter_map(|(offset, _)| email(text, offset)).collect()
            }
            Self::Phone => scan(text, |rest| international(rest).or_else(|| shaped(rest, PHONES))),
            Self::Card => scan(text, |rest| shaped(rest, CARDS).or_else(|| bare_card(rest))),
            Self::Iban => scan(text, iban),
            Self::NationalId => scan(text, |rest| shaped(rest, NATIONAL_IDS)),
        }
    }
}

/// Tries `length_at` wherever a word or number starts.
fn scan(text: &str, length_at: impl Fn(&[u8]) -> Option<usize>) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let mut start = 0;
    while start < bytes.len() {
        let (before, rest) = bytes.split_at(start);
        let is_inside_word = before.last().is_some_and(u8::is_ascii_alphanumeric);
        let is_inside_number = matches!(before, [.., b'0'..=b'9', b'.' | b'-']);
        if !is_inside_word
            && !is_inside_number
            && let Some(length) = length_at(rest)
        {
            found.push(start..start + length);
            start += length;
        } else {
            start += 1;
        }
    }
    found
}

/// Whether a number ends before `rest`.
fn ends(rest: &[u8]) -> bool {
    !rest.first().is_some_and(u8::is_ascii_alphanumeric)
        && !matches!(rest, [b'.' | b'-', b'0'..=b'9', ..])
}

/// Only the letters and digits.
fn compact(bytes: &[u8]) -> String {
    bytes.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(|&byte| char::from(byte)).collect()
}

/// The length of the first shape that `rest` starts with.
fn shaped(rest: &[u8], shapes: &[Shaped]) -> Option<usize> {
    let fits = |(wanted, byte): (u8, &u8)| match wanted {
        b'9' => byte.is_ascii_digit(),
        b'A' => byte.is_ascii_uppercase(),
        b'X' => byte.is_ascii_digit() || byte.is_ascii_uppercase(),
        b'_' => b" -.".contains(byte),
        literal => literal == *byte,
    };
    for (shape, is_valid) in shapes {
        let Some((head, tail)) = rest.split_at_checked(shape.len()) else { continue };
        if shape.bytes().zip(head).all(fits) && ends(tail) && is_valid(&compact(head)) {
            return Some(head.len());
        }
    }
    None
}

fn email(text: &str, offset: usize) -> Option<Range<usize>> {
    // From Thai on come the scripts that put no space between an address and the next word.
    let is_part = |character: char| {
        (character.is_alphanumeric() && character < '\u{0E00}') || ".-".contains(character)
    };
    let before = text[..offset]
        .trim_end_matches(|character| is_part(character) || "_%+".contains(character));
    let local = text[before.len()..offset].trim_start_matches('.');
    let domain = text[offset + 1..]
        .split(|character| !is_part(character))
        .next()?
        .trim_end_matches(['.', '-']);
    let (name, ending) = domain.rsplit_once('.')?;
    let is_domain = !name.is_empty() && ending.len() > 1 && ending.chars().all(char::is_alphabetic);
    let span = offset - local.len()..offset + 1 + domain.len();
    // `icon@2x.png` is a file.
    let is_image = matches!(ending, "png" | "jpg" | "jpeg" | "svg" | "webp" | "gif");
    if !is_domain || local.is_empty() || is_image {
        return None;
    }
    if local == "git" || is_login(before, &text[span.end..]) {
        return None;
    }
    Some(span)
}

/// Whether the `user@host` between these is where to log in.
fn is_login(before: &str, after: &str) -> bool {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(200))..];
    let words: Vec<&str> =
        near.rsplit(['\n', '`']).next().unwrap_or_default().split_whitespace().collect();
    let are_options = |from: usize| {
        words[from..].windows(2).all(|pair| pair.iter().any(|word| word.starts_with('-')))
    };
    let program =
        words.iter().rposition(|&word| matches!(word, "ssh" | "sftp" | "mosh" | "ssh-copy-id"));
    program.is_some_and(are_options)
        || near.ends_with("ssh://")
        || after.starts_with(":/")
        || after.starts_with(":~")
}

/// A plus, a country code, and 9 to 15 digits in all.
fn international(rest: &[u8]) -> Option<usize> {
    let [b'+', b'1'..=b'9', ..] = rest else { return None };
    let run = rest[1..]
        .iter()
        .take(24)
        .take_while(|byte| byte.is_ascii_digit() || b" -.()".contains(byte));
    for length in (2..=run.count() + 1).rev() {
        let (number, after) = rest.split_at(length);
        if !number[length - 1].is_ascii_digit() || !ends(after) {
            continue;
        }
        // One dot makes it a decimal, such as a coordinate.
        let is_decimal = memchr::memchr_iter(b'.', number).count() == 1;
        if (9..=15).contains(&compact(number).len()) && !is_decimal {
            return Some(length);
        }
    }
    None
}

/// Neither the area code nor the exchange starts with 0 or 1.
fn is_north_american(digits: &str) -> bool {
    [0, 3].iter().all(|&offset| digits.as_bytes()[offset] >= b'2')
}

fn bare_card(rest: &[u8]) -> Option<usize> {
    let length = rest.iter().take(20).take_while(|byte| byte.is_ascii_digit()).count();
    (length >= 13 && ends(&rest[length..]) && is_card(&compact(&rest[..length]))).then_some(length)
}

fn iban(rest: &[u8]) -> Option<usize> {
    let [first, second, b'0'..=b'9', b'0'..=b'9', ..] = rest else { return None };
    let characters = iban_length([first.to_ascii_uppercase(), second.to_ascii_uppercase()])?;
    let run =
        rest.iter().take(48).take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b' ');
    let (last, _) = run.enumerate().filter(|(_, byte)| **byte != b' ').nth(characters - 1)?;
    let (code, after) = rest.split_at(last + 1);
    (is_iban(&compact(code)) && ends(after)).then_some(code.len())
}

#[cfg(test)]
mod tests {
    use super::Personal::{Card, Email, Iban, NationalId, Phone};

    #[test]
    fn each_kind_is_found_whole() {
        for (kind, samples) in [
            (Email, "ana.lópez+x@mail.example.org"),
            (Phone, "+44 20 7946 0958|+1 (415) 555-0132|(415) 555-0132|415.555.0132|020 7946 0958"),
            (Card, "4111111111111111|5555-5555-5555-4444|3782 822463 10005"),
            (Iban, "GB82 WEST 1234 5698 7654 32|de89370400440532013000|NO9386011117947"),
            (NationalId, "078-05-1120|AB 12 34 56 C|046 454 286|12345678Z|X1234567L"),
            (NationalId, "529.982.247-25|9999 4105 7058|11010519491231002X"),
        ] {
            for sample in samples.split('|') {
                let text = format!("é: {sample}. Then");
                let found: Vec<_> = kind.find(&text).into_iter().map(|span| &text[span]).collect();
                assert_eq!(found, [sample]);
            }
        }
    }

    #[test]
    fn an_address_near_the_word_ssh_is_still_one() {
        for text in ["for ssh ask ana@example.org", "ssh\nana@example.org", "ana@example.org: hi"] {
            assert_eq!(Email.find(text).len(), 1, "{text}");
        }
    }

    #[test]
    fn look_alikes_and_bad_checksums_pass() {
        let text = "4111111111111112, GB82 WEST 1234 5698 7654 33, 12345678A, 529.982.247-26, \
                    000-12-3456, 9999 4105 7059, 110105194912310021, 2026-12-31 09:15:00, \
                    1798700125858, 192.168.100.1000, +37.77492950, 0.4111111111111111, \
                    git@github.com:a/b, react@18.2.0, icon@2x.png, @user, 100-200-3000, \
                    `ssh -i key -t me@example.org`, scp a me@example.org:/srv, ssh://me@example.org";
        for kind in [Email, Phone, Card, Iban, NationalId] {
            assert!(kind.find(text).is_empty(), "{kind:?}");
        }
    }
}
