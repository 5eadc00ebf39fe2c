//! Finds personal data by its shape and, where it has one, its checksum.

use std::ops::Range;

use checkrail_effects::text::among;
use schemars::JsonSchema;
use serde::Deserialize;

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
        ["e-mail address", "phone number", "card number", "IBAN", "national id"][self as usize]
    }

    pub fn find(self, text: &str) -> Vec<Range<usize>> {
        // Numbers copied from a page are grouped by no-break spaces, each a byte longer than a space.
        let wide: Vec<usize> =
            text.match_indices('\u{A0}').enumerate().map(|(before, (at, _))| at - before).collect();
        let original = |at: usize| at + wide.partition_point(|it| *it < at);
        let found = self.find_in_plain(&text.replace('\u{A0}', " ")).into_iter();
        found.map(|span| original(span.start)..original(span.end)).collect()
    }

    fn find_in_plain(self, text: &str) -> Vec<Range<usize>> {
        match self {
            Self::Email => text.match_indices('@').filter_map(|(at, _)| email(text, at)).collect(),
            Self::Phone => scan(text, |rest| international(rest).or_else(|| shaped(rest, PHONES))),
            Self::Card => scan(text, |rest| shaped(rest, CARDS).or_else(|| bare_card(rest))),
            Self::Iban => scan(text, iban),
            Self::NationalId => scan(text, |rest| shaped(rest, NATIONAL_IDS)),
        }
    }
}

/// Tries `length_at` wherever a word or number starts.
fn scan(text: &str, length_at: impl Fn(&[u8]) -> Option<usize>) -> Vec<Range<usize>> {
    let (bytes, mut found, mut at) = (text.as_bytes(), Vec::new(), 0);
    while at < bytes.len() {
        let is_inside = matches!(&bytes[..at], [.., last] if last.is_ascii_alphanumeric())
            || matches!(&bytes[..at], [.., b'0'..=b'9', b'.' | b'-']);
        let length = if is_inside { None } else { length_at(&bytes[at..]) };
        found.extend(length.map(|length| at..at + length));
        at += length.unwrap_or(1);
    }
    found
}

/// Whether a number ends before `rest`.
fn ends(rest: &[u8]) -> bool {
    !rest.first().is_some_and(u8::is_ascii_alphanumeric)
        && !matches!(rest, [b'.' | b'-', b'0'..=b'9', ..])
}

fn compact(bytes: &[u8]) -> String {
    bytes.iter().filter(|it| it.is_ascii_alphanumeric()).map(|&it| char::from(it)).collect()
}

fn shaped(rest: &[u8], shapes: &[Shaped]) -> Option<usize> {
    let fits = |(wanted, byte): (u8, &u8)| match wanted {
        b'9' => byte.is_ascii_digit(),
        b'A' => byte.is_ascii_uppercase(),
        b'X' => byte.is_ascii_digit() || byte.is_ascii_uppercase(),
        b'_' => b" -.".contains(byte),
        literal => literal == *byte,
    };
    shapes.iter().find_map(|(shape, is_valid)| {
        let (head, tail) = rest.split_at_checked(shape.len())?;
        (shape.bytes().zip(head).all(fits) && ends(tail) && is_valid(&compact(head)))
            .then_some(head.len())
    })
}

fn email(text: &str, at: usize) -> Option<Range<usize>> {
    let is_part = |it: char| it.is_alphanumeric() && it < '\u{0E00}' || ".-".contains(it);
    let before = text[..at].trim_end_matches(|it| is_part(it) || "_%+".contains(it));
    let local = text[before.len()..at].trim_start_matches('.');
    let domain = text[at + 1..].split(|it| !is_part(it)).next()?.trim_end_matches(['.', '-']);
    let (name, ending) = domain.rsplit_once('.')?;
    let is_domain = !name.is_empty() && ending.len() > 1 && ending.chars().all(char::is_alphabetic);
    let span = at - local.len()..at + 1 + domain.len();
    // `icon@2x.png` is a file.
    (is_domain
        && !local.is_empty()
        && !among(ending, "png jpg jpeg svg webp gif")
        && local != "git"
        && !is_login(before, &text[span.end..]))
    .then_some(span)
}

/// Whether the `user@host` between these is where to log in.
fn is_login(before: &str, after: &str) -> bool {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(200))..];
    let words: Vec<&str> =
        near.rsplit(['\n', '`']).next().unwrap_or_default().split_whitespace().collect();
    let are_options = |from: usize| {
        words[from..].windows(2).all(|pair| pair.iter().any(|it| it.starts_with('-')))
    };
    words.iter().rposition(|word| among(word, "ssh sftp mosh ssh-copy-id")).is_some_and(are_options)
        || near.ends_with("ssh://")
        || after.starts_with(":/")
        || after.starts_with(":~")
}

/// A plus, a country code, and 9 to 15 digits in all.
fn international(rest: &[u8]) -> Option<usize> {
    let [b'+', b'1'..=b'9', ..] = rest else { return None };
    let run =
        rest[1..].iter().take(24).take_while(|it| it.is_ascii_digit() || b" -.()".contains(it));
    let lengths = (2..=run.count() + 1).rev();
    lengths.filter(|&length| rest[length - 1].is_ascii_digit() && ends(&rest[length..])).find(
        |&length| {
            // One dot makes it a decimal, such as a coordinate.
            let is_decimal = memchr::memchr_iter(b'.', &rest[..length]).count() == 1;
            (9..=15).contains(&compact(&rest[..length]).len()) && !is_decimal
        },
    )
}

fn is_north_american(digits: &str) -> bool {
    [0, 3].iter().all(|&at| digits.as_bytes()[at] >= b'2')
}

fn bare_card(rest: &[u8]) -> Option<usize> {
    let length = rest.iter().take(20).take_while(|it| it.is_ascii_digit()).count();
    (length >= 13 && ends(&rest[length..]) && is_card(&compact(&rest[..length]))).then_some(length)
}

fn is_card(digits: &str) -> bool {
    let is_issued = match (digits.as_bytes(), digits.len()) {
        ([b'4', ..], length) => [13, 16, 19].contains(&length),
        ([b'3', b'4' | b'7', ..], length) => length == 15,
        ([b'3', b'0' | b'6' | b'8', ..], length) => length == 14 || length == 16,
        ([b'5', b'1'..=b'5', ..] | [b'2', b'2'..=b'7', ..] | [b'3', b'5', ..], 16) => true,
        ([b'6', ..], length) => length == 16 || length == 19,
        _ => false,
    };
    is_issued && passes_luhn(digits)
}

fn values(digits: &str) -> impl DoubleEndedIterator<Item = usize> {
    digits.bytes().map(|digit| usize::from(digit.wrapping_sub(b'0')))
}

fn passes_luhn(digits: &str) -> bool {
    let doubled = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
    let terms = values(digits).rev().enumerate();
    let sum: usize =
        terms.map(|(at, digit)| if at % 2 == 1 { doubled[digit] } else { digit }).sum();
    sum > 0 && sum.is_multiple_of(10)
}

fn iban(rest: &[u8]) -> Option<usize> {
    const LENGTHS: &str = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 \
        CZ24 DE22 DK18 DO28 EE20 EG29 ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 \
        IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 MC27 MD24 ME22 MK19 \
        MR27 MT31 MU30 NL18 NO15 PK24 PL28 PS29 PT25 QA29 RO24 RS22 RU33 SA24 SC31 SE24 SI19 SK24 \
        SM27 SV28 TN24 TR26 UA29 VA22 VG24 XK20";
    let [first, second, b'0'..=b'9', b'0'..=b'9', ..] = rest else { return None };
    let entry = LENGTHS
        .split(' ')
        .find(|it| it.as_bytes()[..2].eq_ignore_ascii_case(&[*first, *second]))?;
    let run = rest.iter().take(48).take_while(|it| it.is_ascii_alphanumeric() || **it == b' ');
    let mut places = run.enumerate().filter(|(_, byte)| **byte != b' ');
    let length = places.nth(entry[2..].parse::<usize>().ok()? - 1)?.0 + 1;
    let code = compact(&rest[..length]);
    let rotated = code[4..].chars().chain(code[..4].chars()).filter_map(|it| it.to_digit(36));
    let remainder = rotated.fold(0, |sum, it| (sum * if it < 10 { 10 } else { 100 } + it) % 97);
    (remainder == 1 && ends(&rest[length..])).then_some(length)
}

fn is_social_security(digits: &str) -> bool {
    !among(&digits[..3], "000 666")
        && !digits.starts_with('9')
        && &digits[3..5] != "00"
        && &digits[5..] != "0000"
}

fn is_national_insurance(code: &str) -> bool {
    !code[..2].contains(['D', 'F', 'I', 'Q', 'U', 'V'])
        && &code[1..2] != "O"
        && !among(&code[..2], "BG GB KN NK NT TN ZZ")
        && code.ends_with(['A', 'B', 'C', 'D'])
}

/// A DNI, or a foreigner's NIE.
fn is_spanish(code: &str) -> bool {
    let number = code[..8].replace('X', "0").replace('Y', "1").replace('Z', "2").parse::<usize>();
    number.is_ok_and(|number| b"TRWAGMYFPDXBNJZSQVHLCKE"[number % 23] == code.as_bytes()[8])
}

fn is_brazilian(digits: &str) -> bool {
    [9, 10].into_iter().all(|length| {
        let sum: usize = values(&digits[..length]).rev().zip(2..).map(|(it, by)| it * by).sum();
        values(&digits[length..]).next() == Some(sum * 10 % 11 % 10)
    })
}

/// Verhoeff's check: a product in the symmetry group of a pentagon.
fn is_aadhaar(digits: &str) -> bool {
    let permuted = |digit, times| {
        (0..times % 8).fold(digit, |it: usize, _| [1, 5, 7, 6, 2, 8, 3, 0, 9, 4][it])
    };
    let product = values(digits).rev().enumerate().fold(0, |left, (at, digit)| {
        let right = permuted(digit, at);
        let turn = if left < 5 { left + right } else { left + 10 - right } % 5;
        turn + if (left < 5) == (right < 5) { 0 } else { 5 }
    });
    product == 0 && !digits.starts_with(['0', '1'])
}

fn is_chinese(code: &str) -> bool {
    let sum = values(&code[..17]).fold(0, |sum, digit| (sum + digit) * 2 % 11);
    let is_date = among(&code[6..8], "19 20") && ("01"..="12").contains(&&code[10..12]);
    is_date && b"10X98765432"[sum] == code.as_bytes()[17]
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
