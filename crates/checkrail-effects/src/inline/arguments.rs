//! The arguments of a call in a script.

use super::value::Value;
use crate::data::Data;

#[derive(Default)]
pub(super) struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(String, Value)>,
}

impl Arguments {
    /// The argument given under one of `names`.
    pub fn by_name(&self, names: &[&str]) -> Option<&Value> {
        let (_, value) = self.named.iter().find(|(name, _)| names.contains(&name.as_str()))?;
        Some(value)
    }

    /// The argument given as `name`, or else the one at `position`.
    pub fn get(&self, position: usize, name: &str) -> Option<&Value> {
        self.by_name(&[name]).or(self.positional.get(position))
    }

    pub fn first(&self) -> Value {
        let given = self.by_name(&["path", "file", "args"]).or(self.positional.first());
        given.cloned().unwrap_or_else(Value::unknown)
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    /// The sources of every argument, as unknown text.
    pub fn blurred(&self) -> Data {
        let mut data = Data::unknown();
        for value in self.all() {
            data.absorb(&value.data());
        }
        data
    }
}
