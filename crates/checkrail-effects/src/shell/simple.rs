//! Simple commands: assignments, then a function, a builtin or a program.

use std::rc::Rc;

use super::eval::{self, Io};
use super::outcome::{Jump, Outcome};
use super::scan::Origin;
use super::{builtins, expand, parameter, parse};
use crate::data::Data;
use crate::effect::{GitAction, Op};
use crate::programs;
use crate::state::State;
use crate::syntax::Command;
use crate::tracer::Tracer;

/// How many of the copies that one command makes are remembered for the commands after it.
const MAX_COPIES: usize = 256;

pub(super) fn run(
    tracer: &mut Tracer,
    assignments: &[String],
    words: &[String],
    mut state: State,
    io: &mut Io,
) -> Outcome {
    if let [builtin, declarations @ ..] = words
        && matches!(builtin.as_str(), "export" | "local" | "declare" | "typeset" | "readonly")
        && declarations.iter().any(|word| !word.starts_with('-'))
        && !declarations.iter().any(|word| word == "-p")
    {
        let exports = builtin == "export" || declarations.iter().any(|word| word == "-x");
        for word in declarations.iter().filter(|word| !word.starts_with('-')) {
            assign(tracer, &mut state, word, exports);
        }
        return Outcome::either(state);
    }
    let arguments = expand::words(tracer, &mut state, words);
    let before = state.clone();
    // Assignments in front of a command are exported to it.
    let exports = !arguments.is_empty();
    let mut names = Vec::new();
    for assignment in assignments {
        names.push(assign(tracer, &mut state, assignment, exports));
    }
    let Some(last) = arguments.last() else { return Outcome::either(state) };
    let first_effect = tracer.effects.len();
    let mut outcome = dispatch(tracer, &arguments, state, io);
    let copies =
        (first_effect..tracer.effects.len()).filter(|&at| makes_copy(&tracer.effects[at].op));
    let copies: Vec<usize> = copies.take(MAX_COPIES).collect();
    for state in outcome.states_mut() {
        restore(state, &before, &names);
        if matches!(arguments[0].as_str(), "mkdir" | "git") {
            // For `mkdir x && cd $_`. Setting it always would keep equal states apart.
            state.set("_", last.clone());
        }
        if !copies.is_empty() && !before.functions.contains_key(&arguments[0].text) {
            Rc::make_mut(&mut state.after).extend(&copies);
        }
    }
    outcome
}

fn makes_copy(op: &Op) -> bool {
    match op {
        Op::Git(git) => matches!(
            git.action,
            GitAction::Stash { .. }
                | GitAction::Add { .. }
                | GitAction::Commit { .. }
                | GitAction::Bookmark
        ),
        Op::Copy { .. } | Op::Move { .. } => true,
        _ => false,
    }
}

/// Undoes the assignments that applied to one command only.
fn restore(state: &mut State, before: &State, names: &[String]) {
    for name in names {
        match before.variables.get(name) {
            Some(variable) => state.variable_mut(name).clone_from(variable),
            None => {
                Rc::make_mut(&mut state.variables).remove(name);
            }
        }
    }
}

pub(super) fn dispatch(
    tracer: &mut Tracer,
    arguments: &[Data],
    state: State,
    io: &mut Io,
) -> Outcome {
    let Some((name, rest)) = arguments.split_first() else { return Outcome::success(state) };
    if state.functions.contains_key(&name.text) {
        return call_function(tracer, name, rest, state, io);
    }
    if let Some(outcome) = builtins::run(tracer, name, rest, &state, io) {
        return outcome;
    }
    let output = programs::spawn(tracer, &state, arguments, io.stdin);
    io.stdout.push(&output);
    Outcome::either(state)
}

pub(super) fn call_function(
    tracer: &mut Tracer,
    name: &str,
    arguments: &[Data],
    mut state: State,
    io: &mut Io,
) -> Outcome {
    let name = name.to_owned();
    let Some(body) = state.functions.get(&name).cloned() else { return Outcome::either(state) };
    if tracer.running.contains(&name) {
        // `rm() { rm "$@"; }` never ends, but the program is what was meant.
        let mut words = vec![Data::new(name)];
        words.extend_from_slice(arguments);
        programs::spawn(tracer, &state, &words, io.stdin);
        return Outcome::either(state);
    }
    if !tracer.called.contains(&name) {
        tracer.called.push(name.clone());
    }
    let outer = state.arguments.clone();
    state.arguments = Rc::new(outer[..1].iter().chain(arguments).cloned().collect());
    tracer.running.push(name);
    let outcome = tracer.nested(|tracer| eval::run(tracer, &body, state, io)).unwrap_or_default();
    tracer.running.pop();
    let mut outcome = outcome.land(Jump::Return);
    for state in outcome.states_mut() {
        state.arguments = outer.clone();
    }
    outcome
}

/// Carries out `name=value`, `name+=value` or `name=(a b)`, and returns the name.
fn assign(tracer: &mut Tracer, state: &mut State, word: &str, exports: bool) -> String {
    let (name, operation) = word.split_at(parameter::name_length(word));
    if name.is_empty() {
        // `export "$x=1"` or `export $(cat .env)`.
        for field in expand::words(tracer, state, &[word.to_owned()]) {
            if let Some((name, value)) = field.split_once('=') {
                state.export(name, field.with_text(value));
            }
        }
        return String::new();
    }
    if let Some((operator, value)) = operation.split_once('=') {
        let list = value.strip_prefix('(').and_then(|list| list.strip_suffix(')'));
        let new = match list {
            Some(list) => expand::words(tracer, state, &array_words(list)),
            None => vec![expand::single(tracer, state, value)],
        };
        if operator.starts_with('[') {
            expand::single(tracer, state, operator);
        }
        let values = &mut state.variable_mut(name).values;
        match (operator, values.first_mut()) {
            ("", _) => *values = new,
            ("+", Some(first)) if list.is_none() => first.push(&new[0]),
            _ => values.extend(new),
        }
    }
    let known = state.variables.contains_key(name);
    if known && (exports || tracer.files.disk.variable(name).is_some()) {
        state.variable_mut(name).exported = true;
    }
    name.to_owned()
}

/// The words of an array literal, found by parsing it as the list of a `for`.
fn array_words(list: &str) -> Vec<String> {
    let lines = list.lines().map(|line| line.split(" #").next().unwrap_or(line));
    let joined: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with('#')).collect();
    let (parsed, error) =
        parse::parse(&format!("for _ in {}; do :; done", joined.join(" ")), Origin::Call);
    if error.is_none()
        && let Command::Sequence(mut commands) = parsed
        && let Some(Command::For { words, .. }) = commands.pop()
    {
        return words;
    }
    vec![format!("\"{}\"", crate::text::UNKNOWN), list.to_owned()]
}
