//! Patches, in the `apply_patch` format that agents use and as unified diffs.

use crate::budget::PER_PIECE;
use crate::data::Data;
use crate::effect::Change;
use crate::programs;
use crate::state::State;
use crate::tracer::Tracer;

/// The file that the following `+` lines belong to.
struct Section<'a> {
    path: &'a str,
    change: Change,
    added: String,
    /// Each hunk, before and after.
    hunks: Vec<(String, String)>,
    moved_to: Option<&'a str>,
}

impl Section<'_> {
    fn add_line(&mut self, line: &str) {
        if line.starts_with("@@") || self.hunks.is_empty() {
            self.hunks.push(Default::default());
        }
        let (mark, text) = line.split_at_checked(1).unwrap_or((" ", ""));
        let Some((before, after)) = self.hunks.last_mut() else { return };
        for (side, marks) in [(before, " -"), (after, " +"), (&mut self.added, "+")] {
            if marks.contains(mark) {
                side.extend([text, "\n"]);
            }
        }
    }
}

/// Records what a patch changes. `strip` is the `-p` level of a unified diff.
pub(crate) fn apply(t: &mut Tracer, state: &State, text: &str, strip: usize) {
    if !t.hold(text.matches("\n@@").count() * 2 * PER_PIECE) {
        return;
    }
    let mut open: Option<Section> = None;
    let mut previous = "";
    let unified = !text.contains("*** Begin Patch");
    for line in text.lines() {
        let header = |label: &str| line.trim().strip_prefix(label).map(str::trim);
        let section = |path, change| Section {
            path,
            change,
            added: String::new(),
            hunks: Vec::new(),
            moved_to: None,
        };
        let mut next = None;
        if let Some(path) = header("*** Add File:") {
            next = Some(section(path, Change::Rewrite));
        } else if let Some(path) = header("*** Update File:") {
            next = Some(section(path, Change::Edit));
        } else if let Some(path) = header("*** Delete File:") {
            t.delete(state, path, false);
        } else if let (Some(path), Some(open)) = (header("*** Move to:"), &mut open) {
            open.moved_to = Some(path);
        } else if let (true, Some(old), Some(new)) =
            (unified, previous.strip_prefix("--- "), line.strip_prefix("+++ "))
        {
            if new.starts_with("/dev/null") {
                t.delete(state, diff_path(old, strip), false);
            } else {
                next = Some(section(diff_path(new, strip), Change::Edit));
            }
        } else if let Some(open) = open.as_mut().filter(|_| !(unified && line.starts_with("--- ")))
        {
            open.add_line(line);
        }
        if next.is_some() {
            finish(t, state, std::mem::replace(&mut open, next));
        }
        previous = line;
    }
    finish(t, state, open);
}

fn finish(t: &mut Tracer, state: &State, section: Option<Section>) {
    let Some(section) = section else { return };
    match section.change {
        Change::Edit => t.edit(state, section.path, &section.added, &section.hunks),
        change => t.write(state, section.path, change, &Data::new(section.added)),
    }
    if let Some(to) = section.moved_to {
        programs::rename(t, state, section.path, to);
    }
}

fn diff_path(header: &str, strip: usize) -> &str {
    let path = header.split('\t').next().unwrap_or(header).trim().trim_matches('"');
    path.splitn(strip.saturating_add(1), '/').last().unwrap_or(path)
}
