//! Says why a setting cannot work, and where in the config file it is written.

use toml::de::{DeTable, DeValue};

/// A setting that parses, but cannot work.
#[derive(Debug)]
pub(crate) struct Invalid {
    /// The way to the setting, outermost part first.
    path: Vec<Segment>,
    pub message: String,
}

#[derive(Debug)]
pub(crate) enum Segment {
    Key(String),
    Index(usize),
}

impl Invalid {
    /// The value as a whole is at fault.
    pub fn new(message: impl Into<String>) -> Self {
        Self { path: Vec::new(), message: message.into() }
    }

    /// One key of a table is at fault.
    pub fn at(key: &str, message: impl Into<String>) -> Self {
        Self::new(message).under(key)
    }

    /// The same fault, seen from the table that holds the value under `key`.
    pub fn under(mut self, key: &str) -> Self {
        self.path.insert(0, Segment::Key(key.to_owned()));
        self
    }

    /// The same fault, seen from the table that holds the value in its list `key`.
    pub fn in_list(mut self, key: &str, index: usize) -> Self {
        self.path.insert(0, Segment::Index(index));
        self.under(key)
    }

    pub fn offset_in(&self, document: &DeTable) -> usize {
        offset_of(&self.path, document)
    }
}

/// Where `path` leads in a document. If its end is not written out, the last part that is.
pub(crate) fn offset_of(path: &[Segment], document: &DeTable) -> usize {
    let root = DeValue::Table(document.clone());
    let mut current = &root;
    let mut offset = 0;
    for segment in path {
        match (segment, current) {
            (Segment::Key(wanted), DeValue::Table(table)) => {
                let Some((key, value)) = table.iter().find(|(key, _)| key.get_ref() == wanted)
                else {
                    break;
                };
                offset = key.span().start;
                current = value.get_ref();
            }
            (Segment::Index(index), DeValue::Array(entries)) => {
                let Some(entry) = entries.get(*index) else { break };
                offset = entry.span().start;
                current = entry.get_ref();
            }
            _ => break,
        }
    }
    offset
}

/// Validates each entry of the list `key`.
pub(crate) fn validate_list<T>(
    key: &str,
    entries: &[T],
    validate: impl Fn(&T) -> Result<(), Invalid>,
) -> Result<(), Invalid> {
    for (index, entry) in entries.iter().enumerate() {
        validate(entry).map_err(|invalid| invalid.in_list(key, index))?;
    }
    Ok(())
}

/// Validates each string of the list `key`.
pub(crate) fn validate_strings(
    key: &str,
    strings: &[String],
    validate: impl Fn(&str) -> Result<(), String>,
) -> Result<(), Invalid> {
    validate_list(key, strings, |text| validate(text).map_err(Invalid::new))
}
