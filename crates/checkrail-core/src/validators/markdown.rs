//! The structure of Markdown documents: fences, endings and links.

use std::ops::Range;
use std::sync::LazyLock;

use checkrail_effects::path;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use regex_lite::Regex;

use super::{Hit, Text, Tree};
use crate::front_matter;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let subject = r"(the )?(rest|remainder|remaining|existing|previous|other)( \w+){0,5}";
    let state = "(unchanged|the same|omitted|as before|truncated|here)";
    let pattern = format!(
        r"(?i)^[^\w#]*({subject} {state}|(content|output) (omitted|truncated)|\.\.\. ?{subject})\W*$"
    );
    Regex::new(&pattern).expect("a test uses it")
});

/// The events of the body, with their places in the whole file.
fn events(source: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    let body = front_matter::body(source);
    let start = source.len() - body.len();
    let events = Parser::new_ext(body, Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES)
        .into_offset_iter();
    events.map(move |(event, span)| (event, start + span.start..start + span.end))
}

/// The code blocks and spans, in order.
pub(super) fn code(source: &str) -> Vec<Range<usize>> {
    let code = events(source)
        .filter(|(it, _)| matches!(it, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    code.map(|(_, span)| span).collect()
}

/// The header and the text of each fenced block.
pub fn code_blocks(source: &str) -> Vec<(String, String)> {
    let (mut blocks, mut is_open) = (Vec::<(String, String)>::new(), false);
    for (event, _) in events(source) {
        match (&event, blocks.last_mut().filter(|_| is_open)) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(header))), _) => {
                blocks.push((header.to_string(), String::new()))
            }
            (Event::Text(text), Some((_, body))) => body.push_str(text),
            _ => {
                is_open = false;
                continue;
            }
        }
        is_open = true;
    }
    blocks
}

/// `spans` are in order.
pub(super) fn is_in(spans: &[Range<usize>], offset: usize) -> bool {
    spans
        .get(spans.partition_point(|span| span.end <= offset))
        .is_some_and(|span| span.contains(&offset))
}

/// For each fenced block: where it starts, whether it names a language, and whether it is closed.
fn fences(source: &str) -> impl Iterator<Item = (usize, bool, bool)> {
    events(source).filter_map(|(event, span)| {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event else {
            return None;
        };
        let block = source[span.clone()].trim();
        let mark = block.chars().next()?;
        let opening = &block[..block.len() - block.trim_start_matches(mark).len()];
        let last = block
            .rsplit_once('\n')
            .map_or("", |(_, last)| last.trim_start_matches(['>', ' ', '\t']));
        let is_closed = last.starts_with(opening) && last.trim_start_matches(mark).is_empty();
        Some((span.start, !language.trim().is_empty(), is_closed))
    })
}

const UNCLOSED: &str = "This code block is never closed.";

impl Text<'_> {
    pub(super) fn code_fences(&self) -> Vec<Hit> {
        let faults = fences(&self.source).flat_map(|(at, has_language, is_closed)| {
            let faults =
                [(!has_language, "This code block names no language."), (!is_closed, UNCLOSED)];
            faults.into_iter().filter(|it| it.0).map(move |(_, message)| self.hit(at, message))
        });
        faults.collect()
    }

    pub(super) fn truncation(&self) -> Vec<Hit> {
        let source = &self.source;
        let mut hits: Vec<Hit> =
            fences(source).filter(|it| !it.2).map(|(at, ..)| self.hit(at, UNCLOSED)).collect();
        if self.line(1) == "---"
            && self.line(2).contains(':')
            && front_matter::locate(source).is_none()
        {
            hits.push(Hit::at(1, "The front matter is never closed."));
        }
        let (code, mut start) = (code(source), 0);
        for line in source.split_inclusive('\n') {
            let is_set_off = line.trim_start().starts_with(['[', '(', '<', '.', '…', '*', '_']);
            if is_set_off
                && line.len() < 200
                && !is_in(&code, start)
                && PLACEHOLDER.is_match(line.trim())
            {
                hits.push(self.hit(start, "This stands in for text that was left out."));
            }
            start += line.len();
        }
        let blocks = events(source).filter_map(|(event, span)| match event {
            Event::Start(tag @ (Tag::Heading { .. } | Tag::Paragraph)) => Some((tag, span)),
            _ => None,
        });
        // A title alone is a whole document: many tasks have no more.
        if let Some((index, (tag, span))) =
            blocks.enumerate().last().filter(|(_, it)| source[it.1.end..].trim().is_empty())
        {
            let is_form =
                ["changelog", "template"].iter().any(|it| self.path.to_lowercase().contains(it));
            if is_form {
                return hits;
            } else if tag != Tag::Paragraph && index > 0 {
                hits.push(self.hit(span.start, "The document ends on a heading."));
            } else if source[span.clone()].trim_end().trim_end_matches(['*', '_']).ends_with(':') {
                hits.push(self.hit(
                    span.end - 1,
                    "The document ends on a lead-in to something that is missing.",
                ));
            }
        }
        hits
    }

    pub(super) fn local_links(&self, tree: &dyn Tree) -> Vec<Hit> {
        let broken = |(event, span): (Event, Range<usize>)| {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                return None;
            };
            let file = dest_url.split(['#', '?']).next().filter(|it| !it.is_empty())?;
            let file = percent_encoding::percent_decode_str(file).decode_utf8_lossy();
            // A scheme, an address, a template, or a page of the site that hosts the repository.
            let folder = path::parent(self.path).unwrap_or_default();
            let full = path::normalise(&path::join(&format!("/top/{folder}"), &file));
            let inside =
                if file.starts_with('/') { &full[1..] } else { path::below("/top", &full)? };
            let is_elsewhere = file.contains([':', '@', '{']) || file.starts_with("//");
            (!is_elsewhere
                && !inside.is_empty()
                && !tree.has(inside)
                && tree.below(inside).is_empty())
            .then(|| {
                self.hit(
                    span.start,
                    format!("This links to `{file}`, which is not in the repository."),
                )
            })
        };
        if self.is_markdown() {
            events(&self.source).filter_map(broken).collect()
        } else {
            Vec::new()
        }
    }

    /// Each web address outside code, with its line.
    pub fn web_addresses(&self) -> Vec<(usize, &str)> {
        let code = if self.is_markdown() { code(&self.source) } else { Vec::new() };
        let mut finder = linkify::LinkFinder::new();
        let links = finder.kinds(&[linkify::LinkKind::Url]).links(&self.source);
        let links =
            links.filter(|link| link.as_str().starts_with("http") && !is_in(&code, link.start()));
        links.map(|link| (self.line_at(link.start()), link.as_str())).collect()
    }
}
