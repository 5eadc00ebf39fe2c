//! The one entry point: a tool call in, effects out.

use crate::budget::Budget;
use crate::data::Data;
use crate::disk::Disk;
use crate::effect::{Change, Effect, Op};
use crate::inline::{self, Language};
use crate::state::{Site, State};
use crate::tracer::{Look, Tracer};
use crate::{patch, programs, quoting, shell};

/// The parser recurses once for each command of a list. Pages are only used when touched. A thread that
/// starts with this much does not pay for a new stack on each call.
pub const LARGE_STACK: usize = 512 << 20;

/// What a tool was asked to do, whichever client it belongs to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    Shell {
        command: String,
    },
    Code {
        language: Language,
        source: String,
    },
    Read {
        path: String,
    },
    /// Prints the lines that match `pattern` in a file or folder.
    Search {
        path: String,
        pattern: String,
    },
    Write {
        path: String,
        content: String,
    },
    Append {
        path: String,
        content: String,
    },
    /// Changes parts of a file. Each pair is the old text and the new.
    Edit {
        path: String,
        replacements: Vec<(String, String)>,
    },
    Delete {
        path: String,
    },
    /// A patch in `apply_patch` or unified form.
    Patch {
        text: String,
    },
    /// Any other tool. `text` holds the strings of its arguments, which leave the machine if `sends`.
    Other {
        name: String,
        text: String,
        sends: bool,
    },
}

impl Input {
    /// The bytes of text in it, paths aside.
    fn size(&self) -> usize {
        match self {
            Self::Shell { command: text }
            | Self::Code { source: text, .. }
            | Self::Search { pattern: text, .. }
            | Self::Write { content: text, .. }
            | Self::Append { content: text, .. }
            | Self::Patch { text }
            | Self::Other { text, .. } => text.len(),
            Self::Edit { replacements, .. } => replacements.iter().map(|(_, new)| new.len()).sum(),
            Self::Read { .. } | Self::Delete { .. } => 0,
        }
    }
}

/// Where a call runs.
#[derive(Debug, Clone, Copy)]
pub struct Place<'a> {
    pub cwd: &'a str,
    pub project: &'a str,
}

/// The effects of a call, in the order they would happen.
pub fn effects_of(input: &Input, place: Place, disk: &dyn Disk) -> Vec<Effect> {
    let follow = |look, is_blind| {
        let mut tracer = Tracer::new(disk, place.project, look, Budget::for_call(input.size()));
        tracer.is_blind = is_blind;
        trace(input, place, disk, tracer)
    };
    on_large_stack(|| {
        let mut look = Look::Quick;
        let mut tracer = follow(look, false);
        if tracer.wants_close_look() {
            drop(tracer);
            look = Look::Close;
            tracer = follow(look, false);
        }
        let mut effects = std::mem::take(&mut tracer.effects);
        if tracer.has_read_a_file {
            drop(tracer);
            quoting::mark(&mut effects, &follow(look, true).effects);
        }
        effects
    })
}

pub(crate) fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(LARGE_STACK / 2, LARGE_STACK, work)
}

fn trace<'a>(
    input: &Input,
    place: Place<'a>,
    disk: &'a dyn Disk,
    mut tracer: Tracer<'a>,
) -> Tracer<'a> {
    let state = State::new(place.cwd, Site::Local);
    let expand_home = |path: &str| match (path.strip_prefix("~/"), disk.variable("HOME")) {
        (Some(rest), Some(home)) => crate::path::join(&home, rest),
        _ => path.to_owned(),
    };
    let mut write = |path: &str, change, content: &str| {
        tracer.write(&state, &expand_home(path), change, &Data::new(content));
        Data::default()
    };
    let output = match input {
        Input::Write { path, content } if content.trim().is_empty() => {
            write(path, Change::Truncate, content)
        }
        Input::Write { path, content } => write(path, Change::Rewrite, content),
        Input::Append { path, content } => write(path, Change::Append, content),
        Input::Edit { path, replacements } => {
            let added: Vec<&str> = replacements.iter().map(|(_, new)| new.as_str()).collect();
            tracer.edit(&state, &expand_home(path), &added.join("\n"), replacements);
            Data::default()
        }
        Input::Shell { command } => shell::run_call(&mut tracer, command, state),
        Input::Code { language, source } => {
            inline::run(&mut tracer, *language, &Data::new(source), &inline::Setting::new(&state))
        }
        Input::Read { path } => tracer.read(&state, &expand_home(path), false),
        Input::Search { path, pattern } => {
            let words = ["rg", "-e", pattern, "--", &expand_home(path)].map(Data::new);
            programs::spawn(&mut tracer, &state, &words, None)
        }
        Input::Delete { path } => {
            tracer.delete(&state, &expand_home(path), true);
            Data::default()
        }
        Input::Patch { text } => {
            patch::apply(&mut tracer, &state, text, 1);
            if tracer.effects.is_empty() {
                tracer.unreadable("the patch names no file in a form that checkrail knows");
            }
            Data::default()
        }
        Input::Other { name, text, sends } => {
            tracer.emit(&state, Op::Tool { name: name.clone() });
            if *sends {
                tracer.send(&state, name, &Data::new(text));
            }
            Data::default()
        }
    };
    tracer.show(&output);
    tracer
}
