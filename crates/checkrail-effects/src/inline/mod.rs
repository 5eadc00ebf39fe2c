//! A modest recogniser for inline Python, JavaScript, Ruby and Perl.
//!
//! It is no interpreter: it reads every expression once, in order, keeps track of the strings that
//! variables hold, and knows the common calls that delete, write, read, send or run something.

mod calls;
mod files;
mod reader;
mod tokens;
mod value;

use crate::data::Data;
use crate::state::State;
use crate::tracer::Tracer;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Ruby,
    /// Also used for PHP, whose calls look the same.
    Perl,
}

#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub state: &'a State,
    pub stdin: Option<&'a Data>,
    pub arguments: &'a [Data],
    pub prints_last_value: bool,
    /// A whole program cleans up after itself in ways that we cannot follow.
    pub skips_unknown_targets: bool,
}

impl<'a> Setting<'a> {
    pub fn new(state: &'a State) -> Self {
        Self {
            state,
            stdin: None,
            arguments: &[],
            prints_last_value: false,
            skips_unknown_targets: false,
        }
    }
}

/// Records the effects of a script, and returns what it prints.
pub(crate) fn run(t: &mut Tracer, language: Language, code: &Data, setting: &Setting) -> Data {
    t.execute(code);
    t.needs(code);
    // Each of these may split a string in two, before any token is counted.
    let interpolates =
        |character| character == '{' || character == '$' && language == Language::Perl;
    if !t.work(code.len() * 8) || !t.hold(code.len()) || !t.hold_pieces(code, interpolates) {
        return Data::unknown();
    }
    reader::Reader::new(t, language, *setting).run(code)
}
