//! What stays in force of a config that has a mistake in it.

use serde::Deserialize;
use toml::de::{DeArray, DeTable, DeValue, Deserializer};
use toml::{Spanned, Table};

use super::Config;
use super::written::{add_missing, settings};

/// A table with more mistakes than this is left out whole.
const MAX_MISTAKES: usize = 100;

impl Config {
    /// `last_good`, and every setting of `source` that can be used.
    pub fn salvage(source: &str, last_good: Self) -> Self {
        let mut written = last_good.written;
        for part in documents(source).into_iter().flat_map(parts) {
            if let Some(table) = without_mistakes(part) {
                add_missing(&mut written, table);
            }
        }
        let mut usable = settings(&written);
        usable.retain(|setting| {
            Self::from_table(setting.alone()).is_ok_and(|config| config.validate_usable().is_ok())
        });
        Self::from_settings(&usable)
    }
}

/// A syntax error can hide all that follows it, so then the text is parsed from each header anew.
fn documents(source: &str) -> Vec<DeTable<'_>> {
    if let Ok(whole) = DeTable::parse(source) {
        return vec![whole.into_inner()];
    }
    let headers = source.match_indices("\n[").map(|(offset, _)| offset + 1);
    let mut documents = Vec::new();
    let mut start = 0;
    for end in headers.chain([source.len()]) {
        let (document, _syntax_errors) = DeTable::parse_recoverable(&source[start..end]);
        documents.push(document.into_inner());
        start = end;
    }
    documents
}

/// A document for each `[table]`, and for each entry of a `[[list]]`.
fn parts(document: DeTable<'_>) -> Vec<DeTable<'_>> {
    let mut parts = Vec::new();
    for (key, value) in document {
        let DeValue::Array(entries) = value.get_ref() else {
            parts.push(DeTable::from_iter([(key, value)]));
            continue;
        };
        for entry in entries {
            let list = DeValue::Array(DeArray::from_iter([entry.clone()]));
            parts.push(DeTable::from_iter([(key.clone(), Spanned::new(entry.span(), list))]));
        }
    }
    parts
}

/// Drops the key that the parser objects to until the rest parses.
fn without_mistakes(mut part: DeTable) -> Option<Table> {
    for _ in 0..MAX_MISTAKES {
        let document = || Deserializer::from(Spanned::new(0..0, part.clone()));
        let Err(error) = Config::deserialize(document()) else {
            return Table::deserialize(document()).ok();
        };
        if !remove_at(&mut part, error.span()?.start) {
            return None;
        }
    }
    None
}

/// Removes the innermost key that is written, or whose value is written, at `offset`.
fn remove_at(table: &mut DeTable, offset: usize) -> bool {
    let mut found = None;
    for (key, value) in table.iter_mut() {
        if remove_inside(value.get_mut(), offset) {
            return true;
        }
        if key.span().contains(&offset) || value.span().contains(&offset) {
            found = Some(key.clone());
        }
    }
    found.is_some_and(|key| table.remove(&key).is_some())
}

fn remove_inside(value: &mut DeValue, offset: usize) -> bool {
    match value {
        DeValue::Table(table) => remove_at(table, offset),
        DeValue::Array(entries) => {
            entries.iter_mut().any(|entry| remove_inside(entry.get_mut(), offset))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOUND: &str = "[paths]\nforbid = ['vendor']\n[[rule]]\nid = 'a'\ncommand = 'x'\n";

    #[test]
    fn a_mistake_costs_only_its_own_setting() {
        for mistake in [
            "[future]\nkey = 1",
            "future = 1",
            "[[rule]]\ncommand = 'no id'",
            "[[rule]]\nid = 'b'\ncomand = 'y'",
            "[[limit]]\ncomand = 'y'\nper_session = 1",
            "[loops]\nnote = 0",
            "[override.'git.*']\naction = 'block'",
            "[[screen]]\nname = 'a'\npersonal_data = ['shoe size']",
            "<<<<<<< HEAD",
            "[signs",
            "[lessons]\ndirs = ['a'",
        ] {
            for source in [format!("{SOUND}{mistake}\n"), format!("{mistake}\n{SOUND}")] {
                assert!(Config::parse(&source).is_err(), "{source}");
                let config = Config::salvage(&source, Config::default());
                assert_eq!(config.rules, Config::parse(SOUND).unwrap().rules, "{source}");
                assert_eq!(config.paths.forbid.0, ["vendor"], "{source}");
                assert!(config.command_limits.is_empty() && config.loops.is_none(), "{source}");
            }
        }
    }
}
