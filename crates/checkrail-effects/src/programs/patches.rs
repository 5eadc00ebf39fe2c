//! Patches, in the `apply_patch` format that agents use and as unified diffs.

use crate::budget::PER_PIECE;
use crate::data::Data;
use crate::effect::Change;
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

impl<'a> Section<'a> {
    fn new(path: &'a str, change: Change) -> Self {
        Self { path, change, added: String::new(), hunks: Vec::new(), moved_to: None }
    }

    fn add_line(&mut self, line: &str) {
        if line.starts_with("@@") || self.hunks.is_empty() {
            self.hunks.push(Default::default());
        }
        let (mark, text) = line.split_at_checked(1).unwrap_or((" ", ""));
        let Some((before, after)) = self.hunks.last_mut() else { return };
        if mark == " " || mark == "-" {
            before.extend([text, "\n"]);
        }
        if mark == " " || mark == "+" {
            after.extend([text, "\n"]);
        }
        if mark == "+" {
            self.added.extend([text, "\n"]);
        }
    }
}

/// Records what a patch changes. `strip` is the `-p` level of a unified diff.
pub(crate) fn apply(tracer: &mut Tracer, state: &State, text: &str, strip: usize) {
    // Each hunk is kept as two pieces: before and after.
    if !tracer.try_spend_memory(text.matches("\n@@").count() * 2 * PER_PIECE) {
        return;
    }
    let mut open: Option<Section> = None;
    let mut previous = "";
    let unified = !text.contains("*** Begin Patch");
    for line in text.lines() {
        let header = |label: &str| line.trim().strip_prefix(label).map(str::trim);
        let names_old_file = unified && line.starts_with("--- ");
        let mut next = None;
        if let Some(path) = header("*** Add File:") {
            next = Some(Section::new(path, Change::Rewrite));
        } else if let Some(path) = header("*** Update File:") {
            next = Some(Section::new(path, Change::Edit));
        } else if let Some(path) = header("*** Delete File:") {
            tracer.delete(state, path);
        } else if let Some(path) = header("*** Move to:")
            && let Some(open) = &mut open
        {
            open.moved_to = Some(path);
        } else if unified
            && let Some(old) = previous.strip_prefix("--- ")
            && let Some(new) = line.strip_prefix("+++ ")
        {
            if new.starts_with("/dev/null") {
                tracer.delete(state, diff_path(old, strip));
            } else {
                next = Some(Section::new(diff_path(new, strip), Change::Edit));
            }
        } else if !names_old_file && let Some(open) = &mut open {
            open.add_line(line);
        }
        if next.is_some() {
            finish(tracer, state, open);
            open = next;
        }
        previous = line;
    }
    finish(tracer, state, open);
}

fn finish(tracer: &mut Tracer, state: &State, section: Option<Section>) {
    let Some(section) = section else { return };
    match section.change {
        Change::Edit => tracer.edit(state, section.path, &section.added, &section.hunks),
        change => tracer.write(state, section.path, change, &Data::new(section.added)),
    }
    if let Some(to) = section.moved_to {
        super::rename(tracer, state, section.path, to);
    }
}

/// The file that a `---` or `+++` line names, without its first `strip` folders.
fn diff_path(header: &str, strip: usize) -> &str {
    let path = header.split('\t').next().unwrap_or(header).trim().trim_matches('"');
    path.splitn(strip.saturating_add(1), '/').last().unwrap_or(path)
}
