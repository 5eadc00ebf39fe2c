//! Text that remembers which effects it came from.

use std::ops::Deref;

use crate::text::{UNKNOWN, UNKNOWN_TEXT};

/// A word, variable or stream: its text as far as known, and the effects it came from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Data {
    pub text: String,
    pub sources: Vec<Source>,
}

/// An effect that some data came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Source {
    /// Its index among the call's effects.
    pub effect: usize,
    /// False once the data has been through a program that probably does not repeat it.
    pub legible: bool,
}

impl Data {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), sources: Vec::new() }
    }

    pub fn unknown() -> Self {
        Self::new(UNKNOWN_TEXT)
    }

    pub fn from_effect(effect: usize) -> Self {
        Self { text: UNKNOWN_TEXT.into(), sources: vec![Source { effect, legible: true }] }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether no part of the text is unknown.
    pub fn is_exact(&self) -> bool {
        !self.text.contains(UNKNOWN)
    }

    /// Other text from the same sources.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), sources: self.sources.clone() }
    }

    /// Unknown text from the same sources.
    pub fn blurred(&self) -> Self {
        self.with_text(UNKNOWN_TEXT)
    }

    /// What a program that we do not know makes of this data.
    pub fn illegible(&self) -> Self {
        let mut data = self.blurred();
        for source in &mut data.sources {
            source.legible = false;
        }
        data
    }

    /// Appends the text of `other`, and takes on its sources.
    pub fn push(&mut self, other: &Self) {
        self.text.push_str(&other.text);
        self.absorb(other);
    }

    /// Takes on the sources of `other`, but not its text.
    pub fn absorb(&mut self, other: &Self) {
        for source in &other.sources {
            if let Err(at) = self.sources.binary_search(source) {
                self.sources.insert(at, *source);
            }
        }
    }

    pub fn join<'a>(parts: impl IntoIterator<Item = &'a Self>, separator: &str) -> Self {
        let mut joined = Self::default();
        for (index, part) in parts.into_iter().enumerate() {
            if index > 0 {
                joined.text.push_str(separator);
            }
            joined.push(part);
        }
        joined
    }
}

impl Deref for Data {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

pub(crate) fn texts(words: &[Data]) -> Vec<String> {
    words.iter().map(|word| word.text.clone()).collect()
}
