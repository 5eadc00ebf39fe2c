//! Tells whether the digits of a card or a national number could really have been issued.

pub(super) fn is_card(digits: &str) -> bool {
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

pub(super) fn passes_luhn(digits: &str) -> bool {
    let doubled = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
    let terms = values(digits).rev().enumerate();
    let sum: usize =
        terms.map(|(index, digit)| if index % 2 == 1 { doubled[digit] } else { digit }).sum();
    sum > 0 && sum.is_multiple_of(10)
}

pub(super) fn is_social_security(digits: &str) -> bool {
    !matches!(&digits[..3], "000" | "666")
        && !digits.starts_with('9')
        && &digits[3..5] != "00"
        && &digits[5..] != "0000"
}

pub(super) fn is_national_insurance(code: &str) -> bool {
    !code[..2].contains(['D', 'F', 'I', 'Q', 'U', 'V'])
        && &code[1..2] != "O"
        && !matches!(&code[..2], "BG" | "GB" | "KN" | "NK" | "NT" | "TN" | "ZZ")
        && code.ends_with(['A', 'B', 'C', 'D'])
}

/// A DNI, or a foreigner's NIE.
pub(super) fn is_spanish(code: &str) -> bool {
    let number = code[..8].replace('X', "0").replace('Y', "1").replace('Z', "2").parse::<usize>();
    number.is_ok_and(|number| b"TRWAGMYFPDXBNJZSQVHLCKE"[number % 23] == code.as_bytes()[8])
}

pub(super) fn is_brazilian(digits: &str) -> bool {
    [9, 10].into_iter().all(|length| {
        let sum: usize =
            values(&digits[..length]).rev().zip(2..).map(|(digit, by)| digit * by).sum();
        values(&digits[length..]).next() == Some(sum * 10 % 11 % 10)
    })
}

/// Verhoeff's check: a product in the symmetry group of a pentagon.
pub(super) fn is_aadhaar(digits: &str) -> bool {
    const PERMUTATION: [usize; 10] = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4];
    // 0 to 4 stand for the rotations, and 5 to 9 for the reflections.
    let mut product = 0;
    for (position, mut digit) in values(digits).rev().enumerate() {
        for _ in 0..position % 8 {
            digit = PERMUTATION[digit];
        }
        let rotation = if product < 5 { product + digit } else { product + 10 - digit };
        let is_reflection = (product < 5) != (digit < 5);
        product = rotation % 5 + if is_reflection { 5 } else { 0 };
    }
    product == 0 && !digits.starts_with(['0', '1'])
}

pub(super) fn is_chinese(code: &str) -> bool {
    let sum = values(&code[..17]).fold(0, |sum, digit| (sum + digit) * 2 % 11);
    let is_date = matches!(&code[6..8], "19" | "20") && ("01"..="12").contains(&&code[10..12]);
    is_date && b"10X98765432"[sum] == code.as_bytes()[17]
}

/// How many characters the IBANs of a country have.
pub(super) fn iban_length(country: [u8; 2]) -> Option<usize> {
    match &country {
        b"NO" => Some(15),
        b"BE" => Some(16),
        b"DK" | b"FI" | b"FO" | b"GL" | b"NL" => Some(18),
        b"MK" | b"SI" => Some(19),
        b"AT" | b"BA" | b"EE" | b"KZ" | b"LT" | b"LU" | b"XK" => Some(20),
        b"CH" | b"HR" | b"LI" | b"LV" => Some(21),
        b"BG" | b"BH" | b"CR" | b"DE" | b"GB" | b"GE" | b"IE" | b"ME" | b"RS" | b"VA" => Some(22),
        b"AE" | b"GI" | b"IL" | b"IQ" => Some(23),
        b"AD" | b"CZ" | b"ES" | b"MD" | b"PK" | b"RO" | b"SA" | b"SE" | b"SK" | b"TN" | b"VG" => {
            Some(24)
        }
        b"PT" => Some(25),
        b"IS" | b"TR" => Some(26),
        b"FR" | b"GR" | b"IT" | b"MC" | b"MR" | b"SM" => Some(27),
        b"AL" | b"AZ" | b"BY" | b"CY" | b"DO" | b"GT" | b"HU" | b"LB" | b"PL" | b"SV" => Some(28),
        b"BR" | b"EG" | b"PS" | b"QA" | b"UA" => Some(29),
        b"JO" | b"KW" | b"MU" => Some(30),
        b"MT" | b"SC" => Some(31),
        b"LC" => Some(32),
        b"RU" => Some(33),
        _ => None,
    }
}

/// With its first four characters moved to the end and letters as 10 to 35, it is 1 modulo 97.
pub(super) fn is_iban(code: &str) -> bool {
    let (start, rest) = code.split_at(4);
    let mut remainder = 0;
    for value in rest.chars().chain(start.chars()).filter_map(|character| character.to_digit(36)) {
        let shift = if value < 10 { 10 } else { 100 };
        remainder = (remainder * shift + value) % 97;
    }
    remainder == 1
}
