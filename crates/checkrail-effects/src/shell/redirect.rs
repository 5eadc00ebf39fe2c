//! Redirections: where a command's input comes from and its output goes.

use super::eval::{self, Io};
use super::expand;
use super::outcome::Outcome;
use crate::data::Data;
use crate::effect::Change;
use crate::state::State;
use crate::syntax::{Command, Redirect};
use crate::tracer::Tracer;

const STDIN: u32 = 0;
const STDOUT: u32 = 1;

/// A command's input and output, as the redirections read so far have set them.
struct Streams {
    stdin: Option<Data>,
    sink: Sink,
}

/// Where standard output goes.
enum Sink {
    Inherited,
    Conversation,
    File { name: Data, appends: bool },
}

pub(super) fn run(
    tracer: &mut Tracer,
    command: &Command,
    redirects: &[Redirect],
    mut state: State,
    io: &mut Io,
) -> Outcome {
    let mut streams = Streams { stdin: None, sink: Sink::Inherited };
    for redirect in redirects {
        match redirect {
            Redirect::HereDocument { body, expands: false } => {
                streams.stdin = Some(Data::new(body));
            }
            Redirect::HereDocument { body, expands: true } => {
                streams.stdin = Some(expand::here_document(tracer, &mut state, body));
            }
            Redirect::File { operator, word, .. } if operator == "<<<" => {
                let text = expand::single(tracer, &mut state, word);
                streams.stdin = Some(text.with_text(format!("{}\n", text.text)));
            }
            Redirect::File { descriptor, operator, word } => {
                let names = expand::words(tracer, &mut state, std::slice::from_ref(word));
                for name in names {
                    open(tracer, &mut state, *descriptor, operator, name, &mut streams);
                }
            }
        }
    }
    let Streams { stdin, sink } = streams;
    let mut inner = Io::new(stdin.as_ref().or(io.stdin));
    let outcome = eval::run(tracer, command, state.clone(), &mut inner);
    let output = inner.stdout;
    match sink {
        Sink::Inherited => io.stdout.push(&output),
        Sink::Conversation => tracer.mark_shown(&output),
        Sink::File { name, appends: true } => tracer.write(&state, &name, Change::Append, &output),
        Sink::File { name, appends: false } => {
            let change = tracer.overwriting(&output, stdin.is_some());
            tracer.write(&state, &name, change, &output);
        }
    }
    outcome
}

/// Carries out one redirection, such as `2>>name`.
fn open(
    tracer: &mut Tracer,
    state: &mut State,
    descriptor: Option<u32>,
    operator: &str,
    name: Data,
    streams: &mut Streams,
) {
    let is_stdout = descriptor.unwrap_or(STDOUT) == STDOUT;
    let is_stdin = descriptor.unwrap_or(STDIN) == STDIN;
    let duplicates = operator.contains(">&") || operator == "<&";
    if duplicates && name.bytes().all(|byte| byte.is_ascii_digit()) {
        if descriptor == Some(STDIN)
            && let Sink::File { name, .. } = &streams.sink
        {
            // After `>file 0>&1` the command reads from where it writes.
            streams.stdin = Some(tracer.read(state, name));
        } else if is_stdin
            && operator == "<&"
            && let Some(opened) = state.get(&descriptor_variable(&name))
        {
            streams.stdin = Some(opened.clone());
        } else if is_stdout && name.text == "2" {
            streams.sink = Sink::Conversation;
        }
    } else if operator == "<" || operator == "<>" {
        let content = tracer.read(state, &name);
        if operator == "<>" {
            tracer.write(state, &name, Change::Edit, &Data::unknown());
        }
        match descriptor {
            None | Some(STDIN) => streams.stdin = Some(content),
            Some(number) => state.set(&descriptor_variable(&number.to_string()), content),
        }
    } else {
        let opened = Sink::File { name, appends: operator.ends_with(">>") };
        // A file that does not get the standard output is still opened, and so written.
        let other = if is_stdout { std::mem::replace(&mut streams.sink, opened) } else { opened };
        if let Sink::File { name, appends } = other {
            let change = if appends { Change::Append } else { Change::Replace };
            tracer.write(state, &name, change, &Data::unknown());
        }
    }
}

/// Descriptors above 2 are kept beside the variables, under names that no variable can have.
fn descriptor_variable(descriptor: &str) -> String {
    format!("&{descriptor}")
}
