//! A file's text, and the checks that need nothing else.

use std::borrow::Cow;
use std::cell::OnceCell;

use checkrail_effects::path;
use checkrail_effects::text::{among, with_newlines};
use regex_lite::Regex;

use super::{Hit, markdown};
use crate::secrets;

pub struct Text<'a> {
    pub path: &'a str,
    /// Its lines end in `\n` alone.
    pub source: String,
    line_starts: OnceCell<Vec<usize>>,
}

impl<'a> Text<'a> {
    pub fn new(path: &'a str, source: String) -> Self {
        let source =
            if let Cow::Owned(changed) = with_newlines(&source) { changed } else { source };
        Self { path, source, line_starts: OnceCell::new() }
    }

    fn line_starts(&self) -> &[usize] {
        let after_breaks = || memchr::memchr_iter(b'\n', self.source.as_bytes()).map(|at| at + 1);
        self.line_starts.get_or_init(|| [0].into_iter().chain(after_breaks()).collect())
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|start| *start <= offset)
    }

    /// Empty for a line that it does not have.
    pub fn line(&self, number: usize) -> &str {
        let start =
            |index: usize| self.line_starts().get(index).copied().unwrap_or(self.source.len());
        number
            .checked_sub(1)
            .map_or("", |index| self.source[start(index)..start(number)].trim_end())
    }

    pub fn hit(&self, offset: usize, message: impl Into<String>) -> Hit {
        Hit::at(self.line_at(offset), message)
    }

    pub fn is_markdown(&self) -> bool {
        self.path
            .rsplit_once('.')
            .is_some_and(|(_, it)| among(&it.to_lowercase(), "md markdown mdx mdc"))
    }

    pub(super) fn secrets(&self, entropy: bool) -> Vec<Hit> {
        let name = path::file_name(self.path).to_lowercase();
        let is_sample = ["example", "sample", "template", "dist", "test", "default"]
            .iter()
            .any(|it| name.contains(it));
        let is_env = (name == ".env" || name.starts_with(".env.")) && !is_sample;
        let holds_hashes =
            ["lock", "go.sum", "baseline", ".svg", ".ipynb"].iter().any(|it| name.contains(it));
        let mut found = secrets::find(&self.source);
        if is_env || entropy && !holds_hashes {
            found.extend(secrets::find_unformatted(&self.source, is_env));
        }
        found.sort_by_key(|secret| secret.span.start);
        found.dedup_by(|later, earlier| later.span.start < earlier.span.end);
        let hit = |secret: secrets::Secret| Hit {
            mark: Some(self.source[secret.span.clone()].to_owned()),
            ..self.hit(secret.span.start, format!("This looks like a live {}.", secret.kind))
        };
        found.into_iter().map(hit).collect()
    }

    /// Outside a merge, markers in a document's code block are probably there to be explained.
    pub(super) fn conflict_markers(&self, is_merging: bool) -> Vec<Hit> {
        let starts = |marker: &'static str| {
            let all = memchr::memmem::find_iter(self.source.as_bytes(), marker);
            all.filter(|&at| at == 0 || self.source.as_bytes()[at - 1] == b'\n').collect::<Vec<_>>()
        };
        let (opening, closing) = (starts("<<<<<<< "), starts(">>>>>>> "));
        if opening.is_empty() && closing.is_empty() {
            return Vec::new();
        }
        let code = if self.is_markdown() && !is_merging {
            markdown::code(&self.source)
        } else {
            Vec::new()
        };
        let label = |at: usize| self.line(self.line_at(at)).get(8..).unwrap_or_default();
        // Edit tools write their blocks between the same marks.
        let is_gits = |at: &usize| !among(label(*at), " SEARCH REPLACE ORIGINAL UPDATED");
        let names_commit =
            |at: &usize| !label(*at).contains(' ') || label(*at).ends_with([')', 's']);
        let is_alone = |at: &usize| opening.first().is_none_or(|first| first > at);
        let opens = opening
            .iter()
            .filter(|at| closing.last().is_some_and(|last| last > at) || names_commit(at));
        let found =
            opens.chain(closing.iter().filter(|at| is_alone(at) && names_commit(at))).copied();
        let hit = |at| {
            self.hit(at, "This is a merge conflict marker.").mild_if(markdown::is_in(&code, at))
        };
        found.filter(is_gits).map(hit).collect()
    }

    pub(super) fn patterns(&self, forbid: &[Regex], require: &[Regex]) -> Vec<Hit> {
        let mut hits = Vec::new();
        for pattern in forbid {
            let found = pattern.find_iter(&self.source);
            hits.extend(
                found.map(|it| {
                    self.hit(it.start(), format!("This matches `{}`.", pattern.as_str()))
                }),
            );
        }
        hits.dedup();
        let missing = require.iter().filter(|pattern| !pattern.is_match(&self.source));
        hits.extend(
            missing.map(|pattern| {
                Hit::whole(format!("Nothing in it matches `{}`.", pattern.as_str()))
            }),
        );
        hits
    }
}
