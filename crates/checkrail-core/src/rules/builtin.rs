//! The rules in `rules/*.toml`, as `build.rs` indexes them.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;

use checkrail_effects::text::wildcard;
use serde::Deserialize;

use super::{PathPatterns, Rule};
use crate::facts::Places;

struct IndexedRule {
    id: &'static str,
    /// Its part of `KEYS`: the programs that it names, and [`READS`] or [`WRITES`] for paths.
    keys: Range<usize>,
    json: &'static str,
}

include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

/// Bounds the cache, because a long-running server keeps meeting new program names.
const MAX_KEYS: usize = 256;

pub const READS: &str = "<read>";
pub const WRITES: &str = "<write>";

/// Parses each rule when it is first needed.
pub struct Builtin {
    rules: Vec<OnceCell<Box<Rule>>>,
    /// The places of the rules for the keys that have been asked about.
    by_key: RefCell<BTreeMap<String, Vec<usize>>>,
}

impl Default for Builtin {
    fn default() -> Self {
        Self { rules: vec![OnceCell::new(); INDEX.len()], by_key: RefCell::default() }
    }
}

impl Builtin {
    fn load(&self, index: usize) -> &Rule {
        let parse =
            || serde_json::from_str(INDEX[index].json).expect("a test loads every built-in rule");
        self.rules[index].get_or_init(parse)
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
        let applies = |rule: &IndexedRule| {
            KEYS[rule.keys.clone()].iter().any(|padded| key_matches(padded, &key))
        };
        let mut known = self.by_key.borrow_mut();
        if known.len() >= MAX_KEYS {
            known.clear();
        }
        let places = known
            .entry(key.clone())
            .or_insert_with(|| (0..INDEX.len()).filter(|&index| applies(&INDEX[index])).collect());
        places.iter().map(|&index| self.load(index)).collect()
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

/// Keys are arrays padded with zeros. Unlike strings, those cost the hook nothing at start-up.
fn key_matches(padded: &[u8], wanted: &str) -> bool {
    if padded[0] != b'*' && wanted.as_bytes().first() != padded.first() {
        return false;
    }
    let length = padded.iter().position(|&byte| byte == 0).unwrap_or(padded.len());
    str::from_utf8(&padded[..length]).is_ok_and(|key| wildcard(key, wanted))
}
