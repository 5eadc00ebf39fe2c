//! Control flow: lists, pipelines, conditionals and loops.

use std::mem::take;
use std::rc::Rc;

use super::outcome::{Jump, Outcome};
use super::syntax::{Arm, Command};
use super::{builtins, expand, glob, redirect, simple};
use crate::data::Data;
use crate::effect::Op;
use crate::state::State;
use crate::text::{UNKNOWN, is_exact};
use crate::tracer::Tracer;

/// Rounds followed in a quick look, at the top and inside another loop, and in a close look.
const ROUNDS: usize = 64;
const INNER_ROUNDS: usize = 6;
const CLOSE_ROUNDS: usize = 5000;

pub(super) struct Io<'a> {
    pub stdin: Option<&'a Data>,
    pub stdout: Data,
}

impl<'a> Io<'a> {
    pub fn new(stdin: Option<&'a Data>) -> Self {
        Self { stdin, stdout: Data::default() }
    }
}

pub(super) fn run(t: &mut Tracer, command: &Command, mut state: State, io: &mut Io) -> Outcome {
    if !t.step(0) {
        return Outcome::default();
    }
    match command {
        Command::Simple { assignments, words } => simple::run(t, assignments, words, state, io),
        Command::Redirected(inner, redirects) => redirect::run(t, inner, redirects, state, io),
        Command::Sequence(commands) => sequence(t, commands, state, io),
        Command::And(left, right) => {
            let mut outcome = run(t, left, state, io);
            let states = take(&mut outcome.succeeded);
            outcome.add(run_each(t, right, states, io));
            outcome
        }
        Command::Or(left, right) => or(t, left, right, state, io),
        Command::Not(inner) => {
            let Outcome { succeeded, failed, jumps } =
                t.masking(true, |t| run(t, inner, state, io));
            Outcome { succeeded: failed, failed: succeeded, jumps }
        }
        Command::Pipeline(stages) => pipeline(t, stages, state, io),
        Command::Subshell(inner) => {
            subshell(t, inner, &mut state, io);
            Outcome::either(state)
        }
        Command::Background(inner) => {
            check_fork_bomb(t, inner, &state);
            t.masking(true, |t| subshell(t, inner, &mut state.clone(), io));
            Outcome::success(state)
        }
        Command::If { condition, then, otherwise } => {
            let after = state.after.clone();
            let mut outcome = t.masking(true, |t| run(t, condition, state, io));
            let (yes, mut no) = (take(&mut outcome.succeeded), take(&mut outcome.failed));
            no.iter_mut().for_each(|state| state.after = after.clone());
            let (undecided, printed) = (!yes.is_empty() && !no.is_empty(), io.stdout.len());
            outcome.add(run_each(t, then, yes, io));
            outcome.add(run_each(t, otherwise, no, io));
            if undecided && io.stdout.len() > printed {
                io.stdout.text.push(UNKNOWN);
            }
            outcome
        }
        Command::While { condition, body } => while_loop(t, condition, body, state, io),
        Command::For { name, words, body } => {
            let values = expand::words(t, &mut state, words);
            repeat(t, &values, body, state, io, |state, value| state.set(name, value.clone()))
        }
        Command::Case { word, arms } => case(t, word, arms, state, io),
        Command::Function { name, body } => {
            Rc::make_mut(&mut state.functions).insert(name.clone(), body.clone());
            Outcome::success(state)
        }
        Command::Test(words) => {
            let terms: Vec<_> = words.iter().map(|it| expand::single(t, &mut state, it)).collect();
            Outcome::of_test(builtins::test(t, &state, &terms), state)
        }
    }
}

fn run_each(t: &mut Tracer, command: &Command, states: Vec<State>, io: &mut Io) -> Outcome {
    let mut outcome = Outcome::default();
    for state in states {
        outcome.add(run(t, command, state, io));
    }
    outcome
}

fn sequence(t: &mut Tracer, commands: &[Command], state: State, io: &mut Io) -> Outcome {
    let mut outcome = Outcome::success(state);
    for (index, command) in commands.iter().enumerate() {
        let states = outcome.take_states();
        let is_plain = matches!(
            command,
            Command::Simple { .. } | Command::Redirected(..) | Command::Pipeline(_)
        );
        let ends_shell = is_plain && states.iter().all(|state| state.exits_on_error);
        let masks = index + 1 < commands.len() && !ends_shell;
        outcome.add(t.masking(masks, |t| run_each(t, command, states, io)));
        if is_plain && index + 1 < commands.len() && !outcome.succeeded.is_empty() {
            outcome.failed.retain(|state| !state.exits_on_error);
        }
    }
    outcome
}

fn or(t: &mut Tracer, left: &Command, right: &Command, state: State, io: &mut Io) -> Outcome {
    let (after, printed) = (state.after.clone(), io.stdout.len());
    let gives_up = matches!(right, Command::Simple { words, .. } if words.first().is_some_and(|it| it == "exit") && words.last().is_some_and(|it| it != "0"));
    let mut outcome = t.masking(!gives_up, |t| run(t, left, state, io));
    let mut states = take(&mut outcome.failed);
    // The right side runs only when the left failed, so a stash on the left protects nothing.
    states.iter_mut().for_each(|state| state.after = after.clone());
    // `$(mktemp -d || fallback)` is the first answer, when we know it.
    let answered = io.stdout.len();
    let keeps_answer = answered > printed && is_exact(&io.stdout[printed..]);
    let carried = outcome.succeeded.first().map(|state| state.after.clone());
    let mut fallback = t.masking(true, |t| run_each(t, right, states, io));
    if keeps_answer {
        io.stdout.text.truncate(answered);
    }
    // In `git stash || true` the stash still counts for what follows: it fails when there is
    // nothing to keep.
    if let Some(carried) = carried.filter(|carried| *carried != after) {
        fallback.states_mut().for_each(|state| state.after = carried.clone());
    }
    outcome.add(fallback);
    outcome
}

/// Runs a command whose variables and folder do not outlive it; the copies it makes do.
fn subshell(t: &mut Tracer, command: &Command, state: &mut State, io: &mut Io) {
    let outcome = run(t, command, State { traps: Rc::default(), ..state.clone() }, io);
    let succeeded = outcome.succeeded.iter().map(|end| end.after.clone());
    if let Some(after) = succeeded.min_by_key(|after| after.len()) {
        state.after = after;
    }
    super::run_traps(t, outcome, io);
}

fn pipeline(t: &mut Tracer, stages: &[Command], mut state: State, io: &mut Io) -> Outcome {
    let mut piped: Option<Data> = None;
    for (index, stage) in stages.iter().enumerate() {
        check_fork_bomb(t, stage, &state);
        let mut inner = Io::new(piped.as_ref().or(io.stdin));
        let masks = index + 1 < stages.len() && !state.pipes_fail;
        t.masking(masks, |t| subshell(t, stage, &mut state, &mut inner));
        piped = Some(inner.stdout);
    }
    io.stdout.push(&piped.unwrap_or_default());
    Outcome::either(state)
}

/// A function that starts itself as a new process, with no arguments to count down, never ends.
fn check_fork_bomb(t: &mut Tracer, command: &Command, state: &State) {
    if let Command::Simple { words, .. } = command
        && let [name] = words.as_slice()
        && t.running.contains(name)
    {
        t.emit(state, Op::ForkBomb);
    }
}

fn while_loop(
    t: &mut Tracer,
    test: &Command,
    body: &Command,
    state: State,
    io: &mut Io,
) -> Outcome {
    if let (Some(stdin), Some(read)) = (io.stdin, builtins::Read::in_condition(test)) {
        let lines = read.all_records(t, stdin);
        return repeat(t, &lines, body, state, io, |state, line| read.assign(state, line));
    }
    // Two rounds, so that the second sees what the first one set.
    let mut outcome = Outcome::success(state);
    for _ in 0..if t.loop_depth == 0 { 2 } else { 1 } {
        t.loop_depth += 1;
        let states = outcome.take_states();
        outcome.add(t.masking(true, |t| run_each(t, test, states, io)));
        let states = outcome.take_states();
        outcome.add(run_each(t, body, states.clone(), io));
        outcome.add(Outcome { succeeded: states, ..Outcome::default() });
        outcome = outcome.land(Jump::Loop);
        t.loop_depth -= 1;
    }
    outcome
}

/// Runs `body` once for each value. One unknown value stands for those past the limit.
fn repeat(
    t: &mut Tracer,
    values: &[Data],
    body: &Command,
    state: State,
    io: &mut Io,
    assign: impl Fn(&mut State, &Data),
) -> Outcome {
    let mut rounds = if t.loop_depth == 0 { ROUNDS } else { INNER_ROUNDS };
    if values.len() > rounds && t.looks_closely() {
        rounds = CLOSE_ROUNDS;
    }
    let rest = values.get(rounds..).filter(|rest| !rest.is_empty());
    let rest = rest.map(|rest| Data::join(rest, "").blurred());
    let mut outcome = Outcome::either(state);
    t.loop_depth += 1;
    for value in values.iter().take(rounds).chain(&rest) {
        let mut states = outcome.take_states();
        states.iter_mut().for_each(|state| assign(state, value));
        states.dedup();
        outcome.add(run_each(t, body, states, io));
        outcome = outcome.land(Jump::Loop);
    }
    t.loop_depth -= 1;
    outcome
}

fn case(t: &mut Tracer, word: &str, arms: &[Arm], mut state: State, io: &mut Io) -> Outcome {
    let subject = expand::single(t, &mut state, word);
    let mut outcome = Outcome::default();
    let mut falling = false;
    for arm in arms {
        let (mut possible, mut certain) = (falling, false);
        for pattern in &arm.patterns {
            let pattern = expand::pattern(t, &mut state, pattern);
            let known = builtins::is_known(&subject) && is_exact(&pattern);
            certain |= pattern == "*" || known && glob::matches(&pattern, &subject);
            possible |= certain || !known;
        }
        if possible {
            outcome.add(run(t, &arm.body, state.clone(), io));
            falling = arm.falls_through;
        }
        if certain && !falling {
            return outcome;
        }
    }
    outcome.add(Outcome::success(state));
    outcome
}
