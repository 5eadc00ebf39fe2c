//! Splits a script into names, strings and punctuation. Comments are dropped.

use super::Language;
use crate::budget::PER_PIECE;
use crate::text::unescape;

/// Comprehensions inside more brackets than this are not reordered, which bounds the time it takes.
const MAX_REORDERED_DEPTH: usize = 32;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Token {
    Name(String),
    Text(Vec<Piece>),
    /// A string in backticks, which Ruby and Perl run as a shell command.
    Command(Vec<Piece>),
    Symbol(char),
    /// `==`, `=>`, `<=` and other operators that only look like an assignment.
    Comparison,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Piece {
    Literal(String),
    Code(String),
}

/// `afford` is told the cost of each token, and ends the list by returning false.
pub(super) fn tokenise(
    source: &str,
    language: Language,
    mut afford: impl FnMut(usize) -> bool,
) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        let (token, after) = next_token(rest, first, language, tokens.last());
        let pieces = match &token {
            Some(Token::Text(pieces) | Token::Command(pieces)) => 1 + pieces.len(),
            Some(_) => 1,
            None => 0,
        };
        if !afford(pieces * PER_PIECE) {
            break;
        }
        if let Some(token) = token {
            tokens.push(token);
        }
        rest = after;
    }
    if language == Language::Python {
        loops_first(&mut tokens);
    }
    tokens
}

/// The token that `text` starts with, and the text after it. A comment or a blank is no token.
fn next_token<'a>(
    text: &'a str,
    first: char,
    language: Language,
    previous: Option<&Token>,
) -> (Option<Token>, &'a str) {
    let comment = if language == Language::JavaScript { "//" } else { "#" };
    if text.starts_with(comment) {
        return (None, &text[text.find('\n').unwrap_or(text.len())..]);
    }
    if language == Language::JavaScript && text.starts_with("/*") {
        return (None, text.split_once("*/").map_or("", |(_, after)| after));
    }
    let name_length =
        text.find(|character: char| !character.is_alphanumeric() && !"_$".contains(character));
    let (name, after_name) = text.split_at(name_length.unwrap_or(text.len()));
    let is_prefix = language == Language::Python
        && matches!(
            name.to_lowercase().as_str(),
            "f" | "r" | "b" | "u" | "rb" | "br" | "rf" | "fr"
        );
    if (name.is_empty() || is_prefix) && after_name.starts_with(['"', '\'', '`']) {
        return string(after_name, &name.to_lowercase(), language);
    }
    if let Some((token, after)) = quote_operator(text, language) {
        return (Some(token), after);
    }
    if !name.is_empty() {
        return (Some(Token::Name(name.to_owned())), after_name);
    }
    if first == '/' && language != Language::Python && starts_pattern(previous) {
        // A regular expression counts as an empty string.
        let (_, after) = until(&text[1..], "/", true);
        return (Some(Token::Text(Vec::new())), after);
    }
    match text.as_bytes() {
        // `::`, `->` and `?.` all reach a member, as a dot does.
        [b':', b':', ..] | [b'-', b'>', ..] | [b'?', b'.', ..] => {
            (Some(Token::Symbol('.')), &text[2..])
        }
        // Perl's dot joins strings.
        [b'.', ..] if language == Language::Perl => (Some(Token::Symbol('+')), &text[1..]),
        [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>' | b'~', ..] => {
            (Some(Token::Comparison), text[2..].trim_start_matches('='))
        }
        _ if first != '\n' && first.is_whitespace() => (None, &text[first.len_utf8()..]),
        _ => (Some(Token::Symbol(first)), &text[first.len_utf8()..]),
    }
}

struct OpenBracket {
    at: usize,
    first_for: Option<usize>,
}

/// Turns `[f(x) for x in xs]` into `[for x in xs f(x)]`, so that `x` is known when it is used.
fn loops_first(tokens: &mut [Token]) {
    let mut open: Vec<OpenBracket> = Vec::new();
    for at in 0..tokens.len() {
        match &tokens[at] {
            Token::Symbol('(' | '[' | '{') => open.push(OpenBracket { at, first_for: None }),
            Token::Name(word) if word == "for" => {
                if let Some(bracket) = open.last_mut() {
                    bracket.first_for.get_or_insert(at);
                }
            }
            Token::Symbol(')' | ']' | '}') => {
                if let Some(bracket) = open.pop()
                    && let Some(first_for) = bracket.first_for
                    && open.len() < MAX_REORDERED_DEPTH
                {
                    let inside = bracket.at + 1;
                    tokens[inside..at].rotate_left(first_for - inside);
                }
            }
            _ => {}
        }
    }
}

/// Whether a slash after `previous` starts a regular expression rather than a division.
fn starts_pattern(previous: Option<&Token>) -> bool {
    matches!(previous, Some(Token::Comparison | Token::Symbol('(' | ',' | '=')))
}

/// Splits at the first unescaped `close`, or at the end of the line if `one_line`.
fn until<'a>(text: &'a str, close: &str, one_line: bool) -> (&'a str, &'a str) {
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if text[at..].starts_with(close) {
            return (&text[..at], &text[at + close.len()..]);
        } else if one_line && character == '\n' {
            return text.split_at(at);
        }
    }
    (text, "")
}

fn string<'a>(text: &'a str, prefix: &str, language: Language) -> (Option<Token>, &'a str) {
    let triple =
        language == Language::Python && (text.starts_with("\"\"\"") || text.starts_with("'''"));
    let (quote, inside) = text.split_at(if triple { 3 } else { 1 });
    let one_line =
        matches!(quote, "'" | "\"") && matches!(language, Language::Python | Language::JavaScript);
    let (body, after) = until(inside, quote, one_line);
    let opening = match (language, quote) {
        (Language::Python, _) if prefix.contains('f') => "{",
        (Language::JavaScript, "`") => "${",
        (Language::Ruby, "\"" | "`") => "#{",
        (Language::Perl, "\"" | "`") => "$",
        _ if prefix.contains('r') => {
            return (Some(Token::Text(vec![Piece::Literal(body.to_owned())])), after);
        }
        _ => "",
    };
    let pieces = pieces(body, opening);
    let runs = quote == "`" && matches!(language, Language::Ruby | Language::Perl);
    (Some(if runs { Token::Command(pieces) } else { Token::Text(pieces) }), after)
}

/// Splits a string's body into text and code. `opening` starts the code, and is empty if there is
/// none.
fn pieces(mut body: &str, opening: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while !opening.is_empty()
        && let Some((literal, rest)) = body.split_once(opening)
    {
        let (code, after) = if opening == "$" {
            let name = rest
                .find(|character: char| !character.is_alphanumeric() && !"_{}".contains(character));
            let (name, after) = rest.split_at(name.unwrap_or(rest.len()));
            (format!("${name}"), after)
        } else {
            let (code, after) = rest.split_once('}').unwrap_or((rest, ""));
            (code.to_owned(), after)
        };
        pieces.extend([Piece::Literal(unescape(literal)), Piece::Code(code)]);
        body = after;
    }
    pieces.push(Piece::Literal(unescape(body)));
    pieces
}

/// Perl's `q(…)` and `qx(…)`, and Ruby's `%x(…)`.
fn quote_operator(text: &str, language: Language) -> Option<(Token, &str)> {
    let operators: &[&str] = match language {
        Language::Perl => &["qq", "qx", "qw", "q"],
        Language::Ruby => &["%x", "%q", "%Q", "%w"],
        _ => return None,
    };
    let operator = operators.iter().find(|operator| text.starts_with(**operator))?;
    let inside = &text[operator.len()..];
    let close = match inside.chars().next()? {
        '(' => ")",
        '{' => "}",
        '[' => "]",
        '/' => "/",
        _ => return None,
    };
    let (body, after) = until(&inside[1..], close, false);
    let pieces = vec![Piece::Literal(body.to_owned())];
    let token = if operator.ends_with('x') { Token::Command(pieces) } else { Token::Text(pieces) };
    Some((token, after))
}
