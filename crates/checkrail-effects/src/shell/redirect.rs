//! Redirections: where a command's input comes from and its output goes.

use super::eval::{self, Io};
use super::expand;
use super::outcome::Outcome;
use super::syntax::{Command, Redirect};
use crate::data::Data;
use crate::effect::{Change, Op};
use crate::state::State;
use crate::tracer::Tracer;

enum Sink {
    Inherited,
    Conversation,
    File { name: Data, appends: bool },
}

pub(super) fn run(
    t: &mut Tracer,
    command: &Command,
    redirects: &[Redirect],
    mut state: State,
    io: &mut Io,
) -> Outcome {
    let mut stdin = None;
    let mut sink = Sink::Inherited;
    for redirect in redirects {
        match redirect {
            Redirect::HereDocument { body, expands: false } => stdin = Some(Data::new(body)),
            Redirect::HereDocument { body, expands: true } => {
                stdin = Some(expand::here_document(t, &mut state, body));
            }
            Redirect::File { operator, word, .. } if operator == "<<<" => {
                let text = expand::single(t, &mut state, word);
                stdin = Some(text.with_text(format!("{}\n", text.text)));
            }
            Redirect::File { descriptor, operator, word } => {
                let names = expand::words(t, &mut state, std::slice::from_ref(word));
                for name in names {
                    open(t, &mut state, (*descriptor, operator, name), &mut stdin, &mut sink);
                }
            }
        }
    }
    let mut inner = Io::new(stdin.as_ref().or(io.stdin));
    let outcome = eval::run(t, command, state.clone(), &mut inner);
    let output = inner.stdout;
    match sink {
        Sink::Inherited => io.stdout.push(&output),
        Sink::Conversation => t.show(&output),
        Sink::File { name, appends: true } => t.write(&state, &name, Change::Append, &output),
        Sink::File { name, appends: false } => {
            let change = t.overwriting(&output, stdin.is_some());
            t.write(&state, &name, change, &output);
        }
    }
    outcome
}

fn open(
    t: &mut Tracer,
    state: &mut State,
    (descriptor, operator, name): (Option<u32>, &str, Data),
    stdin: &mut Option<Data>,
    sink: &mut Sink,
) {
    let is_stdout = descriptor.unwrap_or(1) == 1;
    let duplicates = operator.contains(">&") || operator == "<&";
    if duplicates && name.bytes().all(|byte| byte.is_ascii_digit()) {
        let opened = state.get(&descriptor_variable(&name)).cloned();
        match (descriptor, opened, &*sink) {
            (Some(0), _, Sink::File { name, .. }) => *stdin = Some(t.read(state, name, false)),
            (None | Some(0), Some(opened), _) if operator == "<&" => *stdin = Some(opened),
            _ if is_stdout && name.text == "2" => *sink = Sink::Conversation,
            _ => {}
        }
    } else if operator == "<" || operator == "<>" {
        let content = t.read(state, &name, false);
        if operator == "<>" {
            t.write(state, &name, Change::Edit, &Data::unknown());
        }
        match descriptor {
            None | Some(0) => *stdin = Some(content),
            Some(number) => state.set(&descriptor_variable(&number.to_string()), content),
        }
    } else {
        let appends = operator.ends_with(">>");
        let opened = Sink::File { name, appends };
        let unused = if is_stdout { std::mem::replace(sink, opened) } else { opened };
        if let Sink::File { name, appends } = unused {
            let change = if appends { Change::Append } else { Change::Replace };
            t.write(state, &name, change, &Data::unknown());
        }
    }
}

/// Descriptors above 2 are kept beside the variables, under names that no variable can have.
fn descriptor_variable(descriptor: &str) -> String {
    format!("&{descriptor}")
}

impl Tracer<'_> {
    /// What overwriting a file with `content` amounts to. Several lines that the agent wrote, or
    /// one given as a heredoc, are an edit; a stray `echo x >` or a program's output is not.
    pub(crate) fn overwriting(&self, content: &Data, from_heredoc: bool) -> Change {
        let text = content.trim();
        let copied = |source: &crate::data::Source| {
            matches!(self.effects[source.effect].op, Op::Read { .. } | Op::Fetch { .. })
        };
        let has_own_text = text.contains(|character: char| character.is_alphanumeric());
        if text.is_empty() {
            Change::Truncate
        } else if has_own_text
            && (from_heredoc || text.contains('\n'))
            && !content.sources.iter().any(copied)
        {
            Change::Rewrite
        } else {
            Change::Replace
        }
    }
}
