//! Shell syntax. Words keep their quotes: they are read when they are expanded.

use std::rc::Rc;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Command {
    Simple {
        assignments: Vec<String>,
        words: Vec<String>,
    },
    Redirected(Box<Command>, Vec<Redirect>),
    Sequence(Vec<Command>),
    And(Box<Command>, Box<Command>),
    Or(Box<Command>, Box<Command>),
    Not(Box<Command>),
    Pipeline(Vec<Command>),
    Subshell(Box<Command>),
    Background(Box<Command>),
    If {
        condition: Box<Command>,
        then: Box<Command>,
        otherwise: Box<Command>,
    },
    While {
        condition: Box<Command>,
        body: Box<Command>,
    },
    For {
        name: String,
        words: Vec<String>,
        body: Box<Command>,
    },
    Case {
        word: String,
        arms: Vec<Arm>,
    },
    Function {
        name: String,
        body: Rc<Command>,
    },
    /// `[[ … ]]` or `(( … ))`, as a flat list of words and operators.
    Test(Vec<String>),
}

impl Command {
    pub const NOTHING: Self = Self::Sequence(Vec::new());
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Arm {
    pub patterns: Vec<String>,
    pub body: Command,
    /// Ends in `;&` or `;;&`, so later arms can run as well.
    pub falls_through: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Redirect {
    File { descriptor: Option<u32>, operator: String, word: String },
    HereDocument { body: String, expands: bool },
}
