//! Splits a script into names, strings and punctuation. Comments are dropped.

use super::Language;
use crate::budget::PER_PIECE;
use crate::text::{among, unescape};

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
    let comment = if language == Language::JavaScript { "//" } else { "#" };
    while let Some(first) = rest.chars().next() {
        let name_length = rest.find(|c: char| !c.is_alphanumeric() && !"_$".contains(c));
        let (name, after_name) = rest.split_at(name_length.unwrap_or(rest.len()));
        let is_prefix =
            language == Language::Python && among(&name.to_lowercase(), "f r b u rb br rf fr");
        let (token, after) = if rest.starts_with(comment) {
            (None, &rest[rest.find('\n').unwrap_or(rest.len())..])
        } else if language == Language::JavaScript && rest.starts_with("/*") {
            (None, rest.split_once("*/").map_or("", |(_, after)| after))
        } else if (name.is_empty() || is_prefix) && after_name.starts_with(['"', '\'', '`']) {
            string(after_name, &name.to_lowercase(), language)
        } else if let Some(quoted) = quote_operator(rest, language) {
            quoted
        } else if !name.is_empty() {
            (Some(Token::Name(name.to_owned())), after_name)
        } else if first == '/' && language != Language::Python && starts_pattern(tokens.last()) {
            (Some(Token::Text(Vec::new())), until(&rest[1..], "/", true).1)
        } else if let Some(after) =
            rest.strip_prefix("::").or(rest.strip_prefix("->")).or(rest.strip_prefix("?."))
        {
            (Some(Token::Symbol('.')), after)
        } else if first == '.' && language == Language::Perl {
            (Some(Token::Symbol('+')), &rest[1..])
        } else if let [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>' | b'~', ..] =
            rest.as_bytes()
        {
            (Some(Token::Comparison), rest[2..].trim_start_matches('='))
        } else {
            let is_blank = first != '\n' && first.is_whitespace();
            ((!is_blank).then_some(Token::Symbol(first)), &rest[first.len_utf8()..])
        };
        let pieces = match &token {
            Some(Token::Text(pieces) | Token::Command(pieces)) => 1 + pieces.len(),
            Some(_) => 1,
            None => 0,
        };
        if !afford(pieces * PER_PIECE) {
            break;
        }
        tokens.extend(token);
        rest = after;
    }
    if language == Language::Python {
        loops_first(&mut tokens);
    }
    tokens
}

/// Turns `[f(x) for x in xs]` into `[for x in xs f(x)]`, so that `x` is known when it is used.
fn loops_first(tokens: &mut [Token]) {
    // For each open bracket: where it is, and where its first `for` is.
    let mut open: Vec<(usize, Option<usize>)> = Vec::new();
    for at in 0..tokens.len() {
        match (&tokens[at], open.last_mut()) {
            (Token::Symbol('(' | '[' | '{'), _) => open.push((at, None)),
            (Token::Name(word), Some((_, first @ None))) if word == "for" => *first = Some(at),
            (Token::Symbol(')' | ']' | '}'), _) => {
                if let Some((start, Some(first))) = open.pop().filter(|_| open.len() < 32) {
                    tokens[start + 1..at].rotate_left(first - start - 1);
                }
            }
            _ => {}
        }
    }
}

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
        among(quote, "' \"") && matches!(language, Language::Python | Language::JavaScript);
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

fn pieces(mut body: &str, opening: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some((literal, rest)) = body.split_once(opening).filter(|_| !opening.is_empty()) {
        let (code, after) = if opening == "$" {
            let name = rest.find(|c: char| !c.is_alphanumeric() && !"_{}".contains(c));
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
fn quote_operator(text: &str, language: Language) -> Option<(Option<Token>, &str)> {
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
    Some((
        Some(if operator.ends_with('x') { Token::Command(pieces) } else { Token::Text(pieces) }),
        after,
    ))
}
