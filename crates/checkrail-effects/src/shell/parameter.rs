//! Parameter expansion: `$name` and `${name…}` with its operators.

use super::expand::{self, SOME_NUMBER};
use super::glob;
use crate::data::Data;
use crate::state::State;
use crate::text::{UNKNOWN, UNKNOWN_TEXT, is_exact};
use crate::tracer::Tracer;

/// Trimming tries every split of the value, so longer values are left unknown.
const MAX_TRIMMED: usize = 1024;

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
pub(super) fn value(t: &mut Tracer, state: &State, name: &str) -> Data {
    values(t, state, name).into_iter().next().unwrap_or_default()
}

fn values(t: &mut Tracer, state: &State, name: &str) -> Vec<Data> {
    if let Some(variable) = state.variables.get(name) {
        return variable.values.clone();
    }
    if let Ok(position) = name.parse::<usize>() {
        let open_ended = state.arguments.last().filter(|last| last.text == UNKNOWN_TEXT);
        return state.arguments.get(position).or(open_ended).cloned().into_iter().collect();
    }
    vec![match name {
        "@" | "*" => return state.arguments[1..].to_vec(),
        "#" if state.arguments.iter().all(Data::is_exact) => {
            Data::new((state.arguments.len() - 1).to_string())
        }
        "#" | "?" | "-" | "_" => Data::unknown(),
        "$" | "!" | "RANDOM" | "BASHPID" | "SECONDS" | "EPOCHSECONDS" => Data::new(SOME_NUMBER),
        "PWD" => Data::new(&*state.cwd),
        "BASH_SOURCE" => state.arguments[0].clone(),
        _ => t.inherited(state, name).unwrap_or_else(|| match name {
            "HOME" => Data::new("/home/user"),
            "USER" => Data::new("user"),
            // Sandboxing clients set it for the shell but not for hooks.
            _ => Data::new("/tmp/"),
        }),
    }]
}

/// Expands what stands between `${` and `}`.
pub(super) fn expand(t: &mut Tracer, state: &mut State, body: &str) -> Vec<Data> {
    if let Some(inner) = body.strip_prefix('#').filter(|inner| !inner.is_empty()) {
        expand(t, state, inner.trim_start_matches('#'));
        return vec![Data::unknown()];
    }
    if let Some(pointer) = body.strip_prefix('!').filter(|pointer| is_name(pointer)) {
        let name = value(t, state, pointer);
        return if is_name(&name) { values(t, state, &name) } else { vec![Data::unknown()] };
    }
    let digits = body.bytes().take_while(u8::is_ascii_digit).count();
    let (name, mut operation) = body.split_at(name_length(body).max(digits));
    let mut all = if name.is_empty() { vec![Data::unknown()] } else { values(t, state, name) };
    let mut is_list = matches!(name, "@" | "*");
    if let Some((index, rest)) = operation.strip_prefix('[').and_then(|it| it.split_once(']')) {
        operation = rest;
        is_list = matches!(index, "@" | "*");
        if !is_list {
            let chosen = expand::single(t, state, index).parse::<usize>().ok();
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
        return choose(t, state, name, all, conditional.as_bytes()[0], word);
    }
    all.iter().map(|value| transform(t, state, value, operation)).collect()
}

/// `${x:-word}` and its relatives.
fn choose(
    t: &mut Tracer,
    state: &mut State,
    name: &str,
    all: Vec<Data>,
    operator: u8,
    word: &str,
) -> Vec<Data> {
    let word = expand::single(t, state, word);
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
            all.iter().for_each(|value| word.absorb(value));
            if operator == b'=' {
                state.set(name, word.clone());
            }
            vec![word]
        }
        _ => all,
    }
}

fn transform(t: &mut Tracer, state: &mut State, value: &Data, operation: &str) -> Data {
    let operand = operation.trim_start_matches(['#', '%', '/', ':', '^', ',']);
    let operator = &operation[..operation.len() - operand.len()];
    let (operator, operand) = match operator.as_bytes() {
        [first, second, ..] if first == second => operation.split_at(2),
        [_, ..] => operation.split_at(1),
        [] => ("", operation),
    };
    let (operand, replacement) = match operand.split_once('/') {
        Some(parts) if operator.starts_with('/') => parts,
        _ => (operand, ""),
    };
    let pattern = expand::pattern(t, state, operand);
    let replacement = expand::single(t, state, replacement);
    if operator == ":" && shows_few_characters(&pattern) {
        return Data::unknown();
    }
    if !value.is_exact() || !is_exact(&pattern) || value.len().max(pattern.len()) > MAX_TRIMMED {
        return value.blurred();
    }
    t.work(value.len() * value.len());
    let mut splits = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let head = |(head, _): &(&str, &str)| glob::matches(&pattern, head);
    let tail = |(_, tail): &(&str, &str)| glob::matches(&pattern, tail);
    let literal = !pattern.contains(glob::SPECIAL) && !pattern.starts_with(['#', '%']);
    value.with_text(match operator {
        "#" => splits.find(head).map_or(&**value, |split| split.1).to_owned(),
        "##" => splits.rfind(head).map_or(&**value, |split| split.1).to_owned(),
        "%" => splits.rfind(tail).map_or(&**value, |split| split.0).to_owned(),
        "%%" => splits.find(tail).map_or(&**value, |split| split.0).to_owned(),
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
    let count = range.split_once(':').map(|(_, length)| length).or(range.trim().strip_prefix('-'));
    count.and_then(|count| count.trim().parse::<u8>().ok()).is_some_and(|count| count <= 12)
}
