//! The builtins that change the shell itself.

use std::rc::Rc;

use super::eval::Io;
use super::outcome::{Jump, Outcome};
use super::syntax::Command;
use super::{glob, parameter, simple};
use crate::data::Data;
use crate::effect::Op;
use crate::options::Options;
use crate::state::State;
use crate::text::{UNKNOWN, UNKNOWN_TEXT, among};
use crate::tracer::Tracer;
use crate::{path, programs};

/// `None` when `name` is not such a builtin.
pub(super) fn run(
    t: &mut Tracer,
    name: &str,
    args: &[Data],
    state: &State,
    io: &mut Io,
) -> Option<Outcome> {
    let mut state = state.clone();
    let jump = |jump, state| Some(Outcome { jumps: vec![(jump, state)], ..Outcome::default() });
    match name {
        "cd" | "pushd" => return Some(change_folder(t, args, state, name == "pushd")),
        "popd" => {
            let pushed = Rc::make_mut(&mut state.pushed_folders).pop();
            state.cwd = pushed.unwrap_or(state.cwd);
        }
        "exit" => return jump(Jump::Exit, state),
        "return" => return jump(Jump::Return, state),
        "break" | "continue" if t.loop_depth > 0 => return jump(Jump::Loop, state),
        "eval" => return Some(super::run_here(t, &Data::join(args, " "), state, io)),
        "source" | "." => return Some(source(t, args, state, io)),
        "builtin" | "command" if args.first().is_some_and(|first| !first.starts_with('-')) => {
            let functions = std::mem::take(&mut state.functions);
            let mut outcome = t.nested(|t| simple::dispatch(t, args, state, io))?;
            outcome.states_mut().for_each(|state| state.functions = functions.clone());
            return Some(outcome);
        }
        "test" => return Some(Outcome::of_test(test(t, &state, args), state)),
        "[" => return Some(Outcome::of_test(test(t, &state, args.split_last()?.1), state)),
        "trap" => trap(t, args, &mut state, io),
        "alias" => args.iter().for_each(|definition| alias(t, definition, &mut state)),
        "set" if !args.is_empty() => set(args, &mut state),
        "set" | "export" | "declare" | "typeset" => {
            let options = Options::parse(args, "");
            for name in &options.operands {
                io.stdout.push(&parameter::value(t, &state, name));
            }
            if options.operands.is_empty() && !options.has("-f -F") {
                io.stdout.push(&t.produce(&state, Op::Environment { filter: None }));
            }
        }
        "printf" if args.first()?.text == "-v" => {
            let words: Vec<Data> =
                [Data::new(name)].into_iter().chain(args.get(2..)?.to_vec()).collect();
            let value = programs::spawn(t, &state, &words, None);
            state.set(&args[1], value);
        }
        "shopt" => state.globs_match_hidden |= args.iter().any(|arg| arg.text == "dotglob"),
        "shift" => {
            let count = args.first().map_or(1, |count| count.parse().unwrap_or(1));
            let arguments = Rc::make_mut(&mut state.arguments);
            let open_ended = arguments.last().is_some_and(|last| last.text == UNKNOWN_TEXT);
            let available = (arguments.len() - 1).saturating_sub(usize::from(open_ended));
            arguments.drain(1..=count.min(available));
        }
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
            let (read, stdin) = (Read::new(&[]), io.stdin.cloned().unwrap_or_else(Data::unknown));
            state.variable_mut(args.last()?).values = read.all_records(t, &stdin);
        }
        "getopts" => {
            state.set(args.get(1)?, Data::unknown());
            let has_options = state.arguments[1..].iter().any(|it| it.starts_with(['-', UNKNOWN]));
            return Some(Outcome::of_test((!has_options).then_some(false), state));
        }
        _ => return None,
    }
    Some(Outcome::either(state))
}

fn change_folder(t: &mut Tracer, args: &[Data], mut state: State, pushes: bool) -> Outcome {
    let name = match Options::parse(args, "").operands.first() {
        None => parameter::value(t, &state, "HOME"),
        Some(dash) if dash.text == "-" => parameter::value(t, &state, "OLDPWD"),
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
    if state.is_local() && t.files.is_folder(&moved.cwd) {
        return Outcome::success(moved);
    }
    // The folder may appear before then. If it does not, the shell stays where it is.
    if !state.is_local() {
        state = moved.clone();
    }
    Outcome { failed: vec![state], ..Outcome::success(moved) }
}

fn source(t: &mut Tracer, args: &[Data], mut state: State, io: &mut Io) -> Outcome {
    let unchanged = Outcome::either(state.clone());
    let Some(name) = args.first() else { return unchanged };
    let file = path::file_name(name);
    // These only set variables: secrets that must not enter an effect, or a virtual environment.
    if file.contains(".env") || file == "activate" {
        return unchanged;
    }
    let Some(script) = programs::Script::load(t, &state, name, io.stdin) else { return unchanged };
    let outer = state.clone();
    state.script.clone_from(&script.on_disk);
    state.set("BASH_SOURCE", name.clone());
    if args.len() > 1 {
        state.arguments = Rc::new([&outer.arguments[..1], &args[1..]].concat());
    }
    let outcome = script.run(t, |t, code| super::run_here(t, code, state, io));
    let Some(mut outcome) = outcome.map(|it| it.land(Jump::Return).land(Jump::Exit)) else {
        return unchanged;
    };
    for state in outcome.states_mut() {
        state.script.clone_from(&outer.script);
        state.arguments = outer.arguments.clone();
        Rc::make_mut(&mut state.variables).remove("BASH_SOURCE");
        // Its functions are part of the script, not something this call spells out.
        let added = state.functions.keys().filter(|name| !outer.functions.contains_key(*name));
        t.called.extend(added.cloned());
    }
    outcome
}

fn trap(t: &mut Tracer, args: &[Data], state: &mut State, io: &mut Io) {
    let options = Options::leading(args, "");
    let [code, signals @ ..] = options.operands.as_slice() else { return };
    if signals.iter().any(|signal| among(&signal.to_uppercase(), "EXIT 0")) && code.text == "-" {
        state.traps = Rc::default();
    } else if signals.iter().any(|signal| signal.text == "DEBUG") {
        super::run_here(t, code, state.clone(), io);
    } else if !signals.is_empty() && code.text != "-" {
        Rc::make_mut(&mut state.traps).push(code.clone());
    }
}

fn alias(t: &mut Tracer, definition: &str, state: &mut State) {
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
        t.called.push(name.to_owned());
    }
}

fn set(args: &[Data], state: &mut State) {
    if args.iter().any(|arg| arg.starts_with('+')) {
        state.exits_on_error &= !args.iter().any(|arg| arg.starts_with('+') && arg.contains('e'));
        return;
    }
    let options = Options::leading(args, "-o");
    state.exits_on_error |=
        options.has("-e") || options.values("-o").any(|it| it.text == "errexit");
    state.pipes_fail |= options.values("-o").any(|it| it.text == "pipefail");
    if options.separator.is_some() || !options.operands.is_empty() {
        let name = state.arguments[0].clone();
        state.arguments = Rc::new([name].into_iter().chain(options.operands).collect());
    }
}

/// Whether text is what it will really be, with no stand-in for a number or a date.
pub(super) fn is_known(text: &Data) -> bool {
    text.is_exact() && !text.contains(super::expand::SOME_NUMBER)
}

/// The answer of a test that compares known text, or looks for a file that is there.
pub(super) fn test(t: &Tracer, state: &State, terms: &[Data]) -> Option<bool> {
    if !terms.iter().all(is_known) {
        return None;
    }
    match terms.iter().map(|term| &**term).collect::<Vec<_>>()[..] {
        ["!", _, _] => test(t, state, &terms[1..]).map(|answer| !answer),
        [operator @ ("-e" | "-f" | "-d"), name] => {
            // A file that is absent may yet be made by a program, so only presence is certain.
            let kind = t.kind(&t.target(state, name, true)?)?;
            if kind == crate::FileKind::Unknown {
                return None;
            }
            let may_be_gone = t.effects.iter().rev().take(256).any(|effect| {
                matches!(effect.op, Op::Delete { .. } | Op::Move { .. } | Op::Git(_))
            });
            let is_folder = kind == crate::FileKind::Directory;
            (!may_be_gone).then_some(operator == "-e" || is_folder == (operator == "-d"))
        }
        ["-z", text] => Some(text.is_empty()),
        ["-n", text] => Some(!text.is_empty()),
        [_, _, right] if glob::is_pattern(right) => None,
        [left, "=" | "==", right] => Some(left == right),
        [left, "!=", right] => Some(left != right),
        _ => None,
    }
}

/// What a `read` command splits its input into.
pub(super) struct Read {
    names: Vec<Data>,
    delimiter: char,
}

impl Read {
    fn new(args: &[Data]) -> Self {
        let options = Options::parse(args, "-d -p -t -n -N -u -i");
        let delimiter = if options.has("-d") { '\0' } else { '\n' };
        let mut names = options.operands;
        if names.is_empty() {
            names.push(Data::new("REPLY"));
        }
        Self { names, delimiter }
    }

    /// The `read` of `while read line` or `while read line || [ -n "$line" ]`.
    pub fn in_condition(condition: &Command) -> Option<Self> {
        match condition {
            Command::Or(first, _) => Self::in_condition(first),
            Command::Sequence(commands) if commands.len() == 1 => Self::in_condition(&commands[0]),
            Command::Simple { words, .. } if words.first()? == "read" => {
                let plain = !words.iter().any(|word| word.contains("$(") || word.contains('`'));
                plain.then(|| Self::new(&words[1..].iter().map(Data::new).collect::<Vec<_>>()))
            }
            _ => None,
        }
    }

    pub fn records<'a>(&self, input: &'a Data) -> impl Iterator<Item = Data> + use<'a> {
        input.split_terminator(self.delimiter).map(|record| input.with_text(record))
    }

    pub fn all_records(&self, t: &mut Tracer, input: &Data) -> Vec<Data> {
        if !t.hold_pieces(input, |character| character == self.delimiter) {
            return vec![input.blurred()];
        }
        self.records(input).collect()
    }

    pub fn assign(&self, state: &mut State, record: &Data) {
        let mut fields = record.trim_start().splitn(self.names.len(), [' ', '\t']);
        for name in &self.names {
            let missing = if record.is_exact() { "" } else { UNKNOWN_TEXT };
            state.set(name, record.with_text(fields.next().unwrap_or(missing)));
        }
    }
}
