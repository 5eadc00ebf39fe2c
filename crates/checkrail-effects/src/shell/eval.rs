//! Control flow: lists, pipelines, conditionals and loops.

use std::mem::take;
use std::rc::Rc;

use super::outcome::{Jump, Outcome};
use super::read::Read;
use super::{condition, expand, glob, redirect, simple};
use crate::data::Data;
use crate::effect::Op;
use crate::state::State;
use crate::syntax::{Arm, Command};
use crate::text::{UNKNOWN, is_exact};
use crate::tracer::Tracer;

/// How many rounds of a loop a quick pass follows.
const ROUNDS: usize = 64;
/// The same for a loop inside another.
const INNER_ROUNDS: usize = 6;
/// How many rounds of any loop a close pass follows.
const CLOSE_ROUNDS: usize = 5000;

/// What a command reads, and what it has printed so far.
pub(super) struct Io<'a> {
    pub stdin: Option<&'a Data>,
    pub stdout: Data,
}

impl<'a> Io<'a> {
    pub fn new(stdin: Option<&'a Data>) -> Self {
        Self { stdin, stdout: Data::default() }
    }
}

pub(super) fn run(
    tracer: &mut Tracer,
    command: &Command,
    mut state: State,
    io: &mut Io,
) -> Outcome {
    if !tracer.try_spend(0) {
        return Outcome::default();
    }
    match command {
        Command::Simple { assignments, words } => {
            simple::run(tracer, assignments, words, state, io)
        }
        Command::Redirected(inner, redirects) => redirect::run(tracer, inner, redirects, state, io),
        Command::Sequence(commands) => sequence(tracer, commands, state, io),
        Command::And(left, right) => {
            let mut outcome = run(tracer, left, state, io);
            let states = take(&mut outcome.succeeded);
            outcome.add(run_each(tracer, right, states, io));
            outcome
        }
        Command::Or(left, right) => or(tracer, left, right, state, io),
        Command::Not(inner) => {
            let Outcome { succeeded, failed, jumps } =
                tracer.masking(true, |tracer| run(tracer, inner, state, io));
            Outcome { succeeded: failed, failed: succeeded, jumps }
        }
        Command::Pipeline(stages) => pipeline(tracer, stages, state, io),
        Command::Subshell(inner) => {
            subshell(tracer, inner, &mut state, io);
            Outcome::either(state)
        }
        Command::Background(inner) => {
            check_fork_bomb(tracer, inner, &state);
            tracer.masking(true, |tracer| subshell(tracer, inner, &mut state.clone(), io));
            Outcome::success(state)
        }
        Command::If { condition, then, otherwise } => {
            if_else(tracer, condition, then, otherwise, state, io)
        }
        Command::While { condition, body } => while_loop(tracer, condition, body, state, io),
        Command::For { name, words, body } => {
            let values = expand::words(tracer, &mut state, words);
            repeat(tracer, &values, body, state, io, |state, value| state.set(name, value.clone()))
        }
        Command::Case { word, arms } => case(tracer, word, arms, state, io),
        Command::Function { name, body } => {
            Rc::make_mut(&mut state.functions).insert(name.clone(), body.clone());
            Outcome::success(state)
        }
        Command::Test(words) => {
            let mut terms = Vec::new();
            for word in words {
                terms.push(expand::single(tracer, &mut state, word));
            }
            Outcome::of_test(condition::test(tracer, &state, &terms), state)
        }
    }
}

fn if_else(
    tracer: &mut Tracer,
    condition: &Command,
    then: &Command,
    otherwise: &Command,
    state: State,
    io: &mut Io,
) -> Outcome {
    let copies_before = state.after.clone();
    let mut outcome = tracer.masking(true, |tracer| run(tracer, condition, state, io));
    let when_true = take(&mut outcome.succeeded);
    let mut when_false = take(&mut outcome.failed);
    // A stash in a condition that failed protects nothing.
    for state in &mut when_false {
        state.after = copies_before.clone();
    }
    let undecided = !when_true.is_empty() && !when_false.is_empty();
    let printed_before = io.stdout.len();
    outcome.add(run_each(tracer, then, when_true, io));
    outcome.add(run_each(tracer, otherwise, when_false, io));
    // Both branches were followed but only one will print, so the output is not exact.
    if undecided && io.stdout.len() > printed_before {
        io.stdout.text.push(UNKNOWN);
    }
    outcome
}

fn run_each(tracer: &mut Tracer, command: &Command, states: Vec<State>, io: &mut Io) -> Outcome {
    let mut outcome = Outcome::default();
    for state in states {
        outcome.add(run(tracer, command, state, io));
    }
    outcome
}

fn sequence(tracer: &mut Tracer, commands: &[Command], state: State, io: &mut Io) -> Outcome {
    let mut outcome = Outcome::success(state);
    for (index, command) in commands.iter().enumerate() {
        let states = outcome.take_states();
        let is_plain = matches!(
            command,
            Command::Simple { .. } | Command::Redirected(..) | Command::Pipeline(_)
        );
        let is_last = index + 1 == commands.len();
        let failure_ends_shell = is_plain && states.iter().all(|state| state.exits_on_error);
        let masks = !is_last && !failure_ends_shell;
        outcome.add(tracer.masking(masks, |tracer| run_each(tracer, command, states, io)));
        // Under `set -e` the next command runs only if this one succeeded.
        if is_plain && !is_last && !outcome.succeeded.is_empty() {
            outcome.failed.retain(|state| !state.exits_on_error);
        }
    }
    outcome
}

fn or(tracer: &mut Tracer, left: &Command, right: &Command, state: State, io: &mut Io) -> Outcome {
    let copies_before = state.after.clone();
    let printed_before = io.stdout.len();
    let mut outcome =
        tracer.masking(!exits_with_failure(right), |tracer| run(tracer, left, state, io));
    let mut states = take(&mut outcome.failed);
    // The right side runs only when the left failed, so a stash on the left protects nothing.
    for state in &mut states {
        state.after = copies_before.clone();
    }
    // `$(mktemp -d || fallback)` is the left side's output, when we know it.
    let printed_by_left = io.stdout.len();
    let keeps_left_output =
        printed_by_left > printed_before && is_exact(&io.stdout[printed_before..]);
    let mut fallback = tracer.masking(true, |tracer| run_each(tracer, right, states, io));
    if keeps_left_output {
        io.stdout.text.truncate(printed_by_left);
    }
    // In `git stash || true` the stash still counts for what follows: it fails when there is
    // nothing to keep.
    if let Some(succeeded) = outcome.succeeded.first()
        && succeeded.after != copies_before
    {
        for state in fallback.states_mut() {
            state.after = succeeded.after.clone();
        }
    }
    outcome.add(fallback);
    outcome
}

/// Whether `command` is an `exit` other than `exit 0`.
fn exits_with_failure(command: &Command) -> bool {
    let Command::Simple { words, .. } = command else { return false };
    words.first().is_some_and(|name| name == "exit") && words.last().is_some_and(|code| code != "0")
}

/// Runs a command whose variables and folder do not outlive it; the copies it makes do.
fn subshell(tracer: &mut Tracer, command: &Command, state: &mut State, io: &mut Io) {
    let outcome = run(tracer, command, State { traps: Rc::default(), ..state.clone() }, io);
    let succeeded = outcome.succeeded.iter().map(|end| end.after.clone());
    if let Some(after) = succeeded.min_by_key(|after| after.len()) {
        state.after = after;
    }
    super::run_traps(tracer, outcome, io);
}

fn pipeline(tracer: &mut Tracer, stages: &[Command], mut state: State, io: &mut Io) -> Outcome {
    let mut piped: Option<Data> = None;
    for (index, stage) in stages.iter().enumerate() {
        check_fork_bomb(tracer, stage, &state);
        let mut inner = Io::new(piped.as_ref().or(io.stdin));
        let masks = index + 1 < stages.len() && !state.pipes_fail;
        tracer.masking(masks, |tracer| subshell(tracer, stage, &mut state, &mut inner));
        piped = Some(inner.stdout);
    }
    io.stdout.push(&piped.unwrap_or_default());
    Outcome::either(state)
}

/// A function that starts itself as a new process, with no arguments to count down, never ends.
fn check_fork_bomb(tracer: &mut Tracer, command: &Command, state: &State) {
    if let Command::Simple { words, .. } = command
        && let [name] = words.as_slice()
        && tracer.running.contains(name)
    {
        tracer.emit(state, Op::ForkBomb);
    }
}

fn while_loop(
    tracer: &mut Tracer,
    test: &Command,
    body: &Command,
    state: State,
    io: &mut Io,
) -> Outcome {
    if let Some(stdin) = io.stdin
        && let Some(read) = Read::in_condition(test)
    {
        let lines = read.all_records(tracer, stdin);
        return repeat(tracer, &lines, body, state, io, |state, line| read.assign(state, line));
    }
    // Two rounds, so that the second sees what the first one set. An inner loop gets one.
    let rounds = if tracer.loop_depth == 0 { 2 } else { 1 };
    let mut outcome = Outcome::success(state);
    for _ in 0..rounds {
        tracer.loop_depth += 1;
        let states = outcome.take_states();
        outcome.add(tracer.masking(true, |tracer| run_each(tracer, test, states, io)));
        let states = outcome.take_states();
        outcome.add(run_each(tracer, body, states.clone(), io));
        outcome.add(Outcome { succeeded: states, ..Outcome::default() });
        outcome = outcome.land(Jump::Loop);
        tracer.loop_depth -= 1;
    }
    outcome
}

/// Runs `body` once for each value. One unknown value stands for those past the limit.
fn repeat(
    tracer: &mut Tracer,
    values: &[Data],
    body: &Command,
    state: State,
    io: &mut Io,
    assign: impl Fn(&mut State, &Data),
) -> Outcome {
    let mut rounds = if tracer.loop_depth == 0 { ROUNDS } else { INNER_ROUNDS };
    if values.len() > rounds && tracer.request_close_look() {
        rounds = CLOSE_ROUNDS;
    }
    let mut rest = None;
    if values.len() > rounds {
        rest = Some(Data::join(&values[rounds..], "").blurred());
    }
    let mut outcome = Outcome::either(state);
    tracer.loop_depth += 1;
    for value in values.iter().take(rounds).chain(&rest) {
        let mut states = outcome.take_states();
        for state in &mut states {
            assign(state, value);
        }
        states.dedup();
        outcome.add(run_each(tracer, body, states, io));
        outcome = outcome.land(Jump::Loop);
    }
    tracer.loop_depth -= 1;
    outcome
}

fn case(tracer: &mut Tracer, word: &str, arms: &[Arm], mut state: State, io: &mut Io) -> Outcome {
    let subject = expand::single(tracer, &mut state, word);
    let mut outcome = Outcome::default();
    let mut falling = false;
    for arm in arms {
        // Whether this arm may run, and whether one of its patterns is sure to match.
        let mut possible = falling;
        let mut certain = false;
        for pattern in &arm.patterns {
            let pattern = expand::pattern(tracer, &mut state, pattern);
            let known = condition::is_known(&subject) && is_exact(&pattern);
            if pattern == "*" || (known && glob::matches(&pattern, &subject)) {
                certain = true;
            }
            if certain || !known {
                possible = true;
            }
        }
        if possible {
            outcome.add(run(tracer, &arm.body, state.clone(), io));
            falling = arm.falls_through;
        }
        if certain && !falling {
            return outcome;
        }
    }
    outcome.add(Outcome::success(state));
    outcome
}
