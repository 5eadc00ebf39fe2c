//! The values that a script's expressions can have.

use crate::budget::PER_ITEM;
use crate::data::Data;

/// What an expression is known to be.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Value {
    /// A string or a path, perhaps unknown.
    Text(Data),
    /// A list, or a loop variable that is each of these in turn.
    List(Vec<Value>),
    /// A module, function or unknown variable, by its dotted name.
    Name(String),
    /// A file opened for writing, with the index of that effect.
    Output { name: String, effect: usize },
    /// A file opened for reading, with its content.
    Input(Data),
}

impl Value {
    pub fn unknown() -> Self {
        Self::Text(Data::unknown())
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(Data::new(text))
    }

    /// Each string that this can be.
    pub fn each(&self) -> Vec<Data> {
        match self {
            Self::Text(data) | Self::Input(data) => vec![data.clone()],
            Self::List(items) => items.iter().flat_map(Self::each).collect(),
            Self::Name(_) | Self::Output { .. } => vec![Data::unknown()],
        }
    }

    /// This as one string, which is unknown if there are several.
    pub fn data(&self) -> Data {
        match &self.each()[..] {
            [only] => only.clone(),
            several => Data::join(several, "").blurred(),
        }
    }

    /// Combines two strings, keeping a loop variable's choices apart.
    pub fn combine(&self, other: &Self, join: impl Fn(&Data, &Data) -> Data) -> Self {
        match (self, other) {
            (Self::List(_), _) => {
                Self::of(self.each().iter().map(|left| join(left, &other.data())))
            }
            (_, Self::List(_)) => {
                Self::of(other.each().iter().map(|right| join(&self.data(), right)))
            }
            _ => Self::Text(join(&self.data(), &other.data())),
        }
    }

    pub fn concatenate(&self, other: &Self) -> Self {
        self.combine(other, |left, right| Data::join([left, right], ""))
    }

    pub fn join_path(&self, other: &Self) -> Self {
        self.combine(other, |folder, name| {
            if name.starts_with('/') { name.clone() } else { Data::join([folder, name], "/") }
        })
    }

    pub fn of(items: impl IntoIterator<Item = Data>) -> Self {
        Self::List(items.into_iter().map(Self::Text).collect())
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Text(data) | Self::Input(data) => data.len(),
            Self::List(items) => items.iter().map(|item| item.size() + PER_ITEM).sum(),
            Self::Name(name) | Self::Output { name, .. } => name.len(),
        }
    }
}
