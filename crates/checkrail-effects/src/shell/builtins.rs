//! The builtins that change the shell itself.

use std::rc::Rc;

use super::eval::Io;
use super::outcome::{Jump, Outcome};
use super::read::Read;
use super::{condition, parameter, simple};
use crate::data::Data;
use crate::effect::Op;
use crate::options::Options;
use crate::state::State;
use crate::syntax::Command;
use crate::text::{UNKNOWN, UNKNOWN_TEXT};
use crate::tracer::Tracer;
use crate::{path, programs};

/// `None` when `name` is not such a builtin.
pub(super) fn run(
    tracer: &mut Tracer,
    name: &str,
    args: &[Data],
    state: &State,
    io: &mut Io,
) -> Option<Outcome> {
    let mut state = state.clone();
    match name {
        "cd" | "pushd" => return Some(change_folder(tracer, args, state, name == "pushd")),
        "popd" => {
            let pushed = Rc::make_mut(&mut state.pushed_folders).pop();
            state.cwd = pushed.unwrap_or(state.cwd);
        }
        "exit" => return Some(Outcome::jump(Jump::Exit, state)),
        "return" => return Some(Outcome::jump(Jump::Return, state)),
        "break" | "continue" if tracer.loop_depth > 0 => {
            return Some(Outcome::jump(Jump::Loop, state));
        }
        "eval" => return Some(super::run_here(tracer, &Data::join(args, " "), state, io)),
        "source" | "." => return Some(source(tracer, args, state, io)),
        "builtin" | "command" if args.first().is_some_and(|first| !first.starts_with('-')) => {
            let functions = std::mem::take(&mut state.functions);
            let mut outcome = tracer.nested(|tracer| simple::dispatch(tracer, args, state, io))?;
            for state in outcome.states_mut() {
                state.functions = functions.clone();
            }
            return Some(outcome);
        }
        "test" => return Some(Outcome::of_test(condition::test(tracer, &state, args), state)),
        "[" => {
            let (_closing_bracket, terms) = args.split_last()?;
            return Some(Outcome::of_test(condition::test(tracer, &state, terms), state));
        }
        "trap" => trap(tracer, args, &mut state, io),
        "alias" => {
            for definition in args {
                alias(tracer, definition, &mut state);
            }
        }
        "set" if !args.is_empty() => set(args, &mut state),
        "set" | "export" | "declare" | "typeset" => {
            let options = Options::parse(args, &[]);
            for name in &options.operands {
                io.stdout.push(&parameter::value(tracer, &state, name));
            }
            if options.operands.is_empty() && !options.has(&["-f", "-F"]) {
                io.stdout.push(&tracer.produce(&state, Op::Environment { filter: None }));
            }
        }
        "printf" if args.first()?.text == "-v" => {
            let mut words = vec![Data::new(name)];
            words.extend_from_slice(args.get(2..)?);
            let value = programs::spawn(tracer, &state, &words, None);
            state.set(&args[1], value);
        }
        "shopt" => {
            if args.iter().any(|arg| arg.text == "dotglob") {
                state.globs_match_hidden = true;
            }
        }
        "shift" => shift(args, &mut state),
        "unset" => {
            for name in args.iter().filter(|name| parameter::is_name(name)) {
                state.variable_mut(name).values.clear();
            }
        }
        "read" => {
            let read = Read::new(args);
            let first = io.stdin.and_then(|stdin| read.records(stdin).next());
            read.assign(&mut state, &first.unwrap_or_else(Data::unknown));
        }
        "mapfile" | "readarray" => {
            let stdin = io.stdin.cloned().unwrap_or_else(Data::unknown);
            let lines = Read::new(&[]).all_records(tracer, &stdin);
            state.variable_mut(args.last()?).values = lines;
        }
        "getopts" => {
            state.set(args.get(1)?, Data::unknown());
            let may_have_options =
                state.arguments[1..].iter().any(|arg| arg.starts_with(['-', UNKNOWN]));
            if !may_have_options {
                return Some(Outcome::failure(state));
            }
        }
        _ => return None,
    }
    Some(Outcome::either(state))
}

fn change_folder(tracer: &mut Tracer, args: &[Data], mut state: State, pushes: bool) -> Outcome {
    let name = match Options::parse(args, &[]).operands.first() {
        None => parameter::value(tracer, &state, "HOME"),
        Some(dash) if dash.text == "-" => parameter::value(tracer, &state, "OLDPWD"),
        Some(name) => name.clone(),
    };
    let mut moved = state.clone();
    moved.cwd = if name.starts_with(UNKNOWN) {
        UNKNOWN_TEXT.into()
    } else {
        path::normalise(&path::join(&state.cwd, &name)).into()
    };
    moved.set("OLDPWD", Data::new(&*state.cwd));
    if pushes {
        Rc::make_mut(&mut moved.pushed_folders).push(state.cwd.clone());
    }
    if state.is_local() && tracer.files.is_folder(&moved.cwd) {
        return Outcome::success(moved);
    }
    // The folder may appear before then. If it does not, the shell stays where it is.
    if !state.is_local() {
        state = moved.clone();
    }
    Outcome { failed: vec![state], ..Outcome::success(moved) }
}

fn source(tracer: &mut Tracer, args: &[Data], mut state: State, io: &mut Io) -> Outcome {
    let unchanged = Outcome::either(state.clone());
    let Some(name) = args.first() else { return unchanged };
    let file = path::file_name(name);
    // These only set variables: secrets that must not enter an effect, or a virtual environment.
    if file.contains(".env") || file == "activate" {
        return unchanged;
    }
    let Some(script) = programs::Script::load(tracer, &state, name, io.stdin) else {
        return unchanged;
    };
    let outer = state.clone();
    state.script.clone_from(&script.on_disk);
    state.set("BASH_SOURCE", name.clone());
    if args.len() > 1 {
        state.arguments = Rc::new([&outer.arguments[..1], &args[1..]].concat());
    }
    let Some(outcome) = script.run(tracer, |tracer, code| super::run_here(tracer, code, state, io))
    else {
        return unchanged;
    };
    let mut outcome = outcome.land(Jump::Return).land(Jump::Exit);
    for state in outcome.states_mut() {
        state.script.clone_from(&outer.script);
        state.arguments = outer.arguments.clone();
        Rc::make_mut(&mut state.variables).remove("BASH_SOURCE");
        // Its functions are part of the script, not something this call spells out.
        let added = state.functions.keys().filter(|name| !outer.functions.contains_key(*name));
        tracer.called.extend(added.cloned());
    }
    outcome
}

fn trap(tracer: &mut Tracer, args: &[Data], state: &mut State, io: &mut Io) {
    let options = Options::leading(args, &[]);
    let [code, signals @ ..] = options.operands.as_slice() else { return };
    let is_on_exit =
        signals.iter().any(|signal| matches!(signal.to_uppercase().as_str(), "EXIT" | "0"));
    if is_on_exit && code.text == "-" {
        state.traps = Rc::default();
    } else if signals.iter().any(|signal| signal.text == "DEBUG") {
        super::run_here(tracer, code, state.clone(), io);
    } else if !signals.is_empty() && code.text != "-" {
        Rc::make_mut(&mut state.traps).push(code.clone());
    }
}

/// Keeps an alias as a function that passes its arguments on.
fn alias(tracer: &mut Tracer, definition: &str, state: &mut State) {
    if let Some((name, code)) = definition.split_once('=') {
        let code = format!("{code} \"$@\"");
        let (mut body, error) = super::parse::parse(&code, super::scan::Origin::Call);
        if error.is_some() {
            // `eval` reports what cannot be read, if the alias is ever used.
            let words = vec!["eval".to_owned(), format!("'{}'", code.replace('\'', r"'\''"))];
            body = Command::Simple { assignments: Vec::new(), words };
        }
        Rc::make_mut(&mut state.functions).insert(name.to_owned(), Rc::new(body));
        // A tool's shell does not expand aliases in later calls.
        tracer.called.push(name.to_owned());
    }
}

fn set(args: &[Data], state: &mut State) {
    if args.iter().any(|arg| arg.starts_with('+')) {
        if args.iter().any(|arg| arg.starts_with('+') && arg.contains('e')) {
            state.exits_on_error = false;
        }
        return;
    }
    let options = Options::leading(args, &["-o"]);
    let turns_on = |name: &str| options.values(&["-o"]).any(|value| value.text == name);
    if options.has(&["-e"]) || turns_on("errexit") {
        state.exits_on_error = true;
    }
    if turns_on("pipefail") {
        state.pipes_fail = true;
    }
    if options.separator.is_some() || !options.operands.is_empty() {
        let mut arguments = vec![state.arguments[0].clone()];
        arguments.extend(options.operands);
        state.arguments = Rc::new(arguments);
    }
}

fn shift(args: &[Data], state: &mut State) {
    let count = args.first().map_or(1, |count| count.parse().unwrap_or(1));
    let arguments = Rc::make_mut(&mut state.arguments);
    // `$0` stays. So does an unknown last argument, which stands for any number of them.
    let mut available = arguments.len() - 1;
    if arguments.last().is_some_and(|last| last.text == UNKNOWN_TEXT) {
        available = available.saturating_sub(1);
    }
    arguments.drain(1..=count.min(available));
}
