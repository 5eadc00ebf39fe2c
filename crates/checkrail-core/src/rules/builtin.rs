//! The rules in `rules/*.toml`, as `build.rs` indexes them.

use std::cell::OnceCell;

use checkrail_effects::text::wildcard;
use serde::Deserialize;

use super::{PathPatterns, Rule};
use crate::facts::Places;

struct Entry {
    id: &'static str,
    /// Each with a space on both sides.
    keys: &'static str,
    json: &'static str,
}

include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

pub const READS: &str = "<read>";
pub const WRITES: &str = "<write>";

/// Parses each rule when it is first needed.
pub struct Builtin(Vec<OnceCell<Box<Rule>>>);

impl Default for Builtin {
    fn default() -> Self {
        Self(vec![OnceCell::new(); INDEX.len()])
    }
}

impl Builtin {
    fn load(&self, index: usize) -> &Rule {
        let parse =
            || serde_json::from_str(INDEX[index].json).expect("a test loads every built-in rule");
        self.0[index].get_or_init(parse)
    }

    pub fn get(&self, id: &str) -> Option<&Rule> {
        INDEX.iter().position(|entry| entry.id == id).map(|index| self.load(index))
    }

    pub fn is_credentials_file(&self, file: &str, places: &Places) -> bool {
        self.for_key(READS)
            .iter()
            .any(|rule| PathPatterns { globs: &rule.read, places }.matches(file))
    }

    /// The rules for a program, or those that name paths for [`READS`] or [`WRITES`].
    pub fn for_key(&self, key: &str) -> Vec<&Rule> {
        let key = key.to_lowercase();
        let spaced = format!(" {key} ");
        let applies = |entry: &Entry| {
            entry.keys.contains(&spaced)
                || entry.keys.contains('*')
                    && entry.keys.trim().split(' ').any(|it| wildcard(it, &key))
        };
        (0..INDEX.len())
            .filter(|&index| applies(&INDEX[index]))
            .map(|index| self.load(index))
            .collect()
    }
}

pub fn ids() -> impl Iterator<Item = &'static str> {
    INDEX.iter().map(|entry| entry.id)
}

/// The rules of one file, examples included.
#[derive(Deserialize)]
pub struct Family {
    /// The file's first line: "Title: what it covers."
    #[serde(skip)]
    pub summary: &'static str,
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
}

/// # Panics
///
/// If a built-in rule is malformed, which a test rules out.
pub fn families() -> Vec<Family> {
    let parse = |source: &&'static str| Family {
        summary: source.lines().next().unwrap_or_default().trim_start_matches("# "),
        ..toml::from_str(source).expect("a test loads every built-in rule")
    };
    FAMILIES.iter().map(parse).collect()
}
