//! Parameter expansion: `$name` and `${name…}` with its operators.

use super::expand::{self, SOME_NUMBER};
use super::glob;
use crate::data::Data;
use crate::state::State;
use crate::text::{UNKNOWN, UNKNOWN_TEXT, is_exact};
use crate::tracer::Tracer;

/// The signs that start an operator which changes a value. Each may be doubled.
const OPERATORS: &[u8] = b"#%/:^,";
/// Trimming tries every split of the value, so longer values are left unknown.
const MAX_TRIMMED: usize = 1024;
/// Showing at most this many characters of a secret does not give it away.
pub(crate) const FEW_CHARACTERS: u8 = 12;

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name_length(text) == text.len()
}

/// The length of the parameter name that `text` starts with.
pub(super) fn name_length(text: &str) -> usize {
    match text.as_bytes().first() {
        Some(byte) if byte.is_ascii_digit() || b"@*#?$!-".contains(byte) => 1,
        _ => text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
    }
}

/// The value of a plain variable: empty if it is known to be unset.
pub(super) fn value(tracer: &mut Tracer, state: &State, name: &str) -> Data {
    values(tracer, state, name).into_iter().next().unwrap_or_default()
}

fn values(tracer: &mut Tracer, state: &State, name: &str) -> Vec<Data> {
    if let Some(variable) = state.variables.get(name) {
        return variable.values.clone();
    }
    if let Ok(position) = name.parse::<usize>() {
        // An unknown last argument stands for any number of them.
        let open_ended = state.arguments.last().filter(|last| last.text == UNKNOWN_TEXT);
        return match state.arguments.get(position).or(open_ended) {
            Some(argument) => vec![argument.clone()],
            None => Vec::new(),
        };
    }
    let value = match name {
        "@" | "*" => return state.arguments[1..].to_vec(),
        "#" if state.arguments.iter().all(Data::is_exact) => {
            Data::new((state.arguments.len() - 1).to_string())
        }
        "#" | "?" | "-" | "_" => Data::unknown(),
        "$" | "!" | "RANDOM" | "BASHPID" | "SECONDS" | "EPOCHSECONDS" => Data::new(SOME_NUMBER),
        "PWD" => Data::new(&*state.cwd),
        "BASH_SOURCE" => state.arguments[0].clone(),
        _ => tracer.inherited(state, name).unwrap_or_else(|| usual_value(name)),
    };
    vec![value]
}

/// A guess for `HOME`, `USER` or `TMPDIR` when our own environment does not have it.
fn usual_value(name: &str) -> Data {
    match name {
        "HOME" => Data::new("/home/user"),
        "USER" => Data::new("user"),
        // Sandboxing clients set `TMPDIR` for the shell but not for hooks.
        _ => Data::new("/tmp/"),
    }
}

/// Expands what stands between `${` and `}`.
pub(super) fn expand(tracer: &mut Tracer, state: &mut State, body: &str) -> Vec<Data> {
    // `${#x}` is a length, which is left unknown. The variable is still read.
    if let Some(inner) = body.strip_prefix('#').filter(|inner| !inner.is_empty()) {
        expand(tracer, state, inner.trim_start_matches('#'));
        return vec![Data::unknown()];
    }
    // `${!x}` is the variable whose name `x` holds.
    if let Some(pointer) = body.strip_prefix('!').filter(|pointer| is_name(pointer)) {
        let name = value(tracer, state, pointer);
        if !is_name(&name) {
            return vec![Data::unknown()];
        }
        return values(tracer, state, &name);
    }
    // Between braces a position may have several digits, as in `${10}`.
    let digits = body.bytes().take_while(u8::is_ascii_digit).count();
    let (name, mut operation) = body.split_at(name_length(body).max(digits));
    let mut all = if name.is_empty() { vec![Data::unknown()] } else { values(tracer, state, name) };
    let mut is_list = matches!(name, "@" | "*");
    if let Some(subscript) = operation.strip_prefix('[')
        && let Some((index, rest)) = subscript.split_once(']')
    {
        operation = rest;
        is_list = matches!(index, "@" | "*");
        if !is_list {
            let chosen = expand::single(tracer, state, index).parse::<usize>().ok();
            let unknown = Data::join(&all, "").blurred();
            all = vec![chosen.and_then(|at| all.get(at).cloned()).unwrap_or(unknown)];
        }
    }
    if !is_list {
        all.resize(1, Data::default());
    }
    if operation.is_empty() {
        return all;
    }
    let conditional = operation.strip_prefix(':').unwrap_or(operation);
    if let Some(word) = conditional.strip_prefix(['-', '=', '+', '?']) {
        return choose(tracer, state, name, all, conditional.as_bytes()[0], word);
    }
    all.iter().map(|value| transform(tracer, state, value, operation)).collect()
}

/// `${x:-word}` and its relatives.
fn choose(
    tracer: &mut Tracer,
    state: &mut State,
    name: &str,
    all: Vec<Data>,
    operator: u8,
    word: &str,
) -> Vec<Data> {
    let word = expand::single(tracer, state, word);
    let is_empty = all.iter().all(|value| value.is_empty());
    // A variable that is neither set here nor in our environment is most likely unset.
    let is_absent = state.is_local()
        && is_name(name)
        && !state.variables.contains_key(name)
        && all.iter().all(|value| value.text == UNKNOWN_TEXT);
    match operator {
        b'+' if is_empty => vec![Data::default()],
        b'+' if is_absent => vec![word.with_text(format!("{UNKNOWN}{}", word.text))],
        b'+' => vec![word],
        b'-' | b'=' if is_empty || is_absent => {
            let mut word = word;
            for value in &all {
                word.absorb(value);
            }
            if operator == b'=' {
                state.set(name, word.clone());
            }
            vec![word]
        }
        _ => all,
    }
}

/// Splits `##*/` into the operator `##` and the operand `*/`.
fn split_operator(operation: &str) -> (&str, &str) {
    let length = match operation.as_bytes() {
        [first, second, ..] if OPERATORS.contains(first) && first == second => 2,
        [first, ..] if OPERATORS.contains(first) => 1,
        _ => 0,
    };
    operation.split_at(length)
}

/// `${x#pattern}`, `${x/old/new}` and the other operators that change a value.
fn transform(tracer: &mut Tracer, state: &mut State, value: &Data, operation: &str) -> Data {
    let (operator, operand) = split_operator(operation);
    let (operand, replacement) = match operand.split_once('/') {
        Some(parts) if operator.starts_with('/') => parts,
        _ => (operand, ""),
    };
    let pattern = expand::pattern(tracer, state, operand);
    let replacement = expand::single(tracer, state, replacement);
    if operator == ":" && shows_few_characters(&pattern) {
        return Data::unknown();
    }
    if !value.is_exact() || !is_exact(&pattern) || value.len().max(pattern.len()) > MAX_TRIMMED {
        return value.blurred();
    }
    tracer.try_spend_time(value.len() * value.len());
    let mut splits = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let head_matches = |(head, _): &(&str, &str)| glob::matches(&pattern, head);
    let tail_matches = |(_, tail): &(&str, &str)| glob::matches(&pattern, tail);
    let literal = !pattern.contains(glob::SPECIAL) && !pattern.starts_with(['#', '%']);
    let whole = value.as_str();
    value.with_text(match operator {
        "#" => splits.find(head_matches).map_or(whole, |(_, tail)| tail).to_owned(),
        "##" => splits.rfind(head_matches).map_or(whole, |(_, tail)| tail).to_owned(),
        "%" => splits.rfind(tail_matches).map_or(whole, |(head, _)| head).to_owned(),
        "%%" => splits.find(tail_matches).map_or(whole, |(head, _)| head).to_owned(),
        "/" if literal => value.replacen(&pattern, &replacement, 1),
        "//" if literal && replacement.len() <= MAX_TRIMMED => {
            value.replace(&pattern, &replacement)
        }
        "^^" => value.to_uppercase(),
        ",," => value.to_lowercase(),
        _ => UNKNOWN_TEXT.to_owned(),
    })
}

/// `${KEY:0:6}` and `${KEY: -4}` are how careful people check which key is set.
fn shows_few_characters(range: &str) -> bool {
    let count = match range.split_once(':') {
        Some((_, length)) => length,
        None => range.trim().strip_prefix('-').unwrap_or_default(),
    };
    count.trim().parse::<u8>().is_ok_and(|count| count <= FEW_CHARACTERS)
}
