//! What calls changed, as text that is safe to show: an agent may run `diff`, so it must not be a way
//! to read out a secret.

use std::collections::HashSet;
use std::time::Duration;

use checkrail_core::Facts;
use checkrail_core::checkpoints::{Version, is_bookkeeping};
use checkrail_core::rules::builtin::Builtin;
use checkrail_core::secrets::redact;
use checkrail_engine::guardrails::checkpoints::{Contents, absolute};
use checkrail_engine::world::Workspace;
use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::Records;

/// Larger files are only said to differ.
pub const MAX_DIFFED: u64 = 1 << 20;

/// One side of a comparison.
pub enum Side {
    Absent,
    Text(String),
    /// Binary, too large, or without a copy.
    Opaque,
}

impl Side {
    pub fn of(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') && text.len() as u64 <= MAX_DIFFED => Self::Text(text),
            _ => Self::Opaque,
        }
    }

    fn text(&self) -> Option<&str> {
        match self {
            Self::Absent => Some(""),
            Self::Text(text) => Some(text),
            Self::Opaque => None,
        }
    }
}

pub fn side(contents: &Contents, path: &str, version: Option<&Version>) -> Side {
    match version {
        None | Some(Version::Folder { .. }) => Side::Absent,
        Some(version) if version.size() > MAX_DIFFED => Side::Opaque,
        Some(version) => contents.read(path, version).map_or(Side::Opaque, Side::of),
    }
}

#[derive(Serialize)]
pub struct FileDiff {
    pub path: String,
    /// `added`, `deleted` or `changed`.
    pub change: &'static str,
    pub added_lines: usize,
    pub removed_lines: usize,
    /// A unified diff, unless the file is binary, large or holds credentials.
    pub patch: Option<String>,
}

impl FileDiff {
    pub fn new(file: &str, before: &Side, after: &Side, workspace: &Workspace) -> Self {
        let path = workspace.places().show(file);
        let (change, old_name, new_name) = match (before, after) {
            (Side::Absent, _) => ("added", "/dev/null", path.as_str()),
            (_, Side::Absent) => ("deleted", path.as_str(), "/dev/null"),
            _ => ("changed", path.as_str(), path.as_str()),
        };
        let mut result =
            Self { path: path.clone(), change, added_lines: 0, removed_lines: 0, patch: None };
        let (Some(before), Some(after)) = (before.text(), after.text()) else { return result };
        let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(before, after);
        let count = |tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count();
        result.added_lines = count(ChangeTag::Insert);
        result.removed_lines = count(ChangeTag::Delete);
        if before != after && !Builtin::default().is_credentials_file(file, workspace.places()) {
            result.patch =
                Some(redact(&diff.unified_diff().header(old_name, new_name).to_string()).clone());
        }
        result
    }
}

impl Records<'_> {
    /// What the calls with these ids changed. A file that the user edited in between appears once
    /// for each stretch of the calls' work.
    pub fn diffs(&self, ids: &[String]) -> Vec<FileDiff> {
        let chosen: HashSet<String> = ids.iter().cloned().collect();
        let mut diffs = Vec::new();
        for tree in &self.trees {
            let contents = Contents::new(self.workspace, &tree.timeline, &tree.state);
            let is_file =
                |version: Option<&Version>| version.is_some_and(|version| !version.is_folder());
            let mut changes = Vec::new();
            for (path, stretches) in tree.history().stretches(&chosen) {
                let of_files = stretches
                    .into_iter()
                    .filter(|stretch| is_file(stretch.before) || is_file(stretch.after));
                changes.extend(
                    of_files
                        .filter(|_| !is_bookkeeping(path))
                        .map(|stretch| (path, stretch.before, stretch.after)),
                );
            }
            for (position, &(path, before, after)) in changes.iter().enumerate() {
                if before.iter().chain(&after).any(|version| version.is_in_git()) {
                    // If this fails, the files are only said to differ.
                    let upcoming =
                        changes[position..].iter().flat_map(|&(_, before, after)| [before, after]);
                    contents.prepare(upcoming.flatten()).ok();
                }
                if !contents.are_same(path, before, after) {
                    let [before, after] =
                        [before, after].map(|version| side(&contents, path, version));
                    diffs.push(FileDiff::new(
                        &absolute(tree.root(), path),
                        &before,
                        &after,
                        self.workspace,
                    ));
                }
            }
        }
        diffs
    }
}
