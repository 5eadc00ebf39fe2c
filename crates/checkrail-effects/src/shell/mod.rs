//! Follows shell code the way bash would run it, along every branch it could take.

mod braces;
mod builtins;
mod eval;
mod expand;
mod glob;
mod outcome;
mod parameter;
mod parse;
mod redirect;
mod scan;
mod simple;
mod spelling;
mod syntax;

use std::rc::Rc;

pub(crate) use expand::SOME_NUMBER;
pub(crate) use glob::{expand as glob, matches as matches_pattern};
pub use scan::{MAX_COMMANDS, MAX_NESTING, MAX_WORDS};
pub use spelling::{Spelled, spelling};
pub(crate) use syntax::Command;

use crate::data::Data;
use crate::state::State;
use crate::tracer::{MAX_FILE, Tracer};
use eval::Io;
use outcome::Outcome;
use scan::Origin;

/// Runs the text of a shell tool call, and returns what it prints.
pub(crate) fn run_call(t: &mut Tracer, command: &str, state: State) -> Data {
    let mut io = Io::new(None);
    let outcome = run_here(t, &Data::new(command), state, &mut io);
    // Some clients keep the shell alive, so a function defined now can run in a later call.
    for mut state in run_traps(t, outcome, &mut io) {
        state.arguments = Rc::new(vec![Data::unknown(); 2]);
        for name in state.functions.keys() {
            if !t.called.contains(name) {
                simple::call_function(t, name, &state.arguments[1..], state.clone(), &mut io);
            }
        }
    }
    io.stdout
}

/// Runs code in a shell of its own, and returns what it prints.
pub(crate) fn run(t: &mut Tracer, code: &Data, mut state: State, stdin: Option<&Data>) -> Data {
    let mut io = Io::new(stdin);
    state.traps = Rc::default();
    let outcome = run_here(t, code, state, &mut io);
    run_traps(t, outcome, &mut io);
    io.stdout
}

/// Runs code in the current shell, as `eval` and `source` do.
fn run_here(t: &mut Tracer, code: &Data, mut state: State, io: &mut Io) -> Outcome {
    t.execute(code);
    t.needs(code);
    if !code.sources.is_empty() {
        state.interpolated = Rc::new(code.blurred());
    }
    let unchanged = Outcome::either(state.clone());
    let follow = |t: &mut Tracer| {
        // The code and its syntax tree are both kept while it runs.
        if !t.step(2 * code.len()) {
            return Outcome::default();
        }
        let is_on_disk = state.script.is_some() && code.len() <= MAX_FILE;
        let origin = if is_on_disk { Origin::ScriptOnDisk } else { Origin::Call };
        let (command, error) = parse::parse(code, origin);
        let script = state.script.clone();
        let outcome = eval::run(t, &command, state, io);
        if let Some(cause) = error {
            // The parser's own words may quote the code.
            t.unreadable(if t.has_read_a_file { cause.summary } else { cause.in_full() });
            t.effects.last_mut().into_iter().for_each(|effect| effect.script.clone_from(&script));
        }
        outcome
    };
    t.nested(follow).unwrap_or(unchanged)
}

fn run_traps(t: &mut Tracer, outcome: Outcome, io: &mut Io) -> Vec<State> {
    let mut states = outcome.into_every_state();
    for state in &mut states {
        for trap in std::mem::take(&mut state.traps).iter() {
            run_here(t, trap, state.clone(), io);
        }
    }
    states
}
