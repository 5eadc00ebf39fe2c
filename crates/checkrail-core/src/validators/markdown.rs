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
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    code.map(|(_, span)| span).collect()
}

/// The header and the text of each fenced block.
pub fn code_blocks(source: &str) -> Vec<(String, String)> {
    let mut blocks = Vec::new();
    let mut open_block: Option<(String, String)> = None;
    for (event, _) in events(source) {
        match (event, &mut open_block) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(header))), _) => {
                open_block = Some((header.to_string(), String::new()));
            }
            (Event::Text(text), Some((_, body))) => body.push_str(&text),
            _ => blocks.extend(open_block.take()),
        }
    }
    blocks
}

/// `spans` are in order.
pub(super) fn is_in(spans: &[Range<usize>], offset: usize) -> bool {
    spans
        .get(spans.partition_point(|span| span.end <= offset))
        .is_some_and(|span| span.contains(&offset))
}

struct FencedBlock {
    start: usize,
    has_language: bool,
    is_closed: bool,
}

fn fences(source: &str) -> impl Iterator<Item = FencedBlock> {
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
        Some(FencedBlock {
            start: span.start,
            has_language: !language.trim().is_empty(),
            is_closed,
        })
    })
}

const UNCLOSED: &str = "This code block is never closed.";

impl Text<'_> {
    pub(super) fn code_fences(&self) -> Vec<Hit> {
        let mut hits = Vec::new();
        for block in fences(&self.source) {
            if !block.has_language {
                hits.push(self.hit(block.start, "This code block names no language."));
            }
            if !block.is_closed {
                hits.push(self.hit(block.start, UNCLOSED));
            }
        }
        hits
    }

    pub(super) fn truncation(&self) -> Vec<Hit> {
        let source = &self.source;
        let mut hits: Vec<Hit> = fences(source)
            .filter(|block| !block.is_closed)
            .map(|block| self.hit(block.start, UNCLOSED))
            .collect();
        if self.line(1) == "---"
            && self.line(2).contains(':')
            && front_matter::locate(source).is_none()
        {
            hits.push(Hit::at(1, "The front matter is never closed."));
        }
        let code = code(source);
        let mut start = 0;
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
        hits.extend(self.abrupt_ending());
        hits
    }

    fn abrupt_ending(&self) -> Option<Hit> {
        let source = &self.source;
        let path = self.path.to_lowercase();
        if path.contains("changelog") || path.contains("template") {
            return None;
        }
        let blocks = events(source).filter_map(|(event, span)| match event {
            Event::Start(tag @ (Tag::Heading { .. } | Tag::Paragraph)) => Some((tag, span)),
            _ => None,
        });
        let (index, (tag, span)) = blocks.enumerate().last()?;
        if !source[span.end..].trim().is_empty() {
            return None;
        }
        // A title alone is a whole document: many tasks have no more.
        if tag != Tag::Paragraph && index > 0 {
            return Some(self.hit(span.start, "The document ends on a heading."));
        }
        if source[span.clone()].trim_end().trim_end_matches(['*', '_']).ends_with(':') {
            let message = "The document ends on a lead-in to something that is missing.";
            return Some(self.hit(span.end - 1, message));
        }
        None
    }

    pub(super) fn local_links(&self, tree: &dyn Tree) -> Vec<Hit> {
        let mut hits = Vec::new();
        if !self.is_markdown() {
            return hits;
        }
        for (event, span) in events(&self.source) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let encoded = dest_url.split(['#', '?']).next().unwrap_or_default();
            let file = percent_encoding::percent_decode_str(encoded).decode_utf8_lossy();
            if let Some(target) = self.path_in_repository(&file)
                && !tree.has(&target)
                && tree.below(&target).is_empty()
            {
                let message = format!("This links to `{file}`, which is not in the repository.");
                hits.push(self.hit(span.start, message));
            }
        }
        hits
    }

    /// Where a link leads, from the top of the repository. `None` if it leads elsewhere.
    fn path_in_repository(&self, link: &str) -> Option<String> {
        // A scheme, an e-mail address or a template.
        if link.is_empty() || link.contains([':', '@', '{']) || link.starts_with("//") {
            return None;
        }
        // A made-up top folder shows when `..` climbs out, to a page of the hosting site.
        let folder = format!("/top/{}", path::parent(self.path).unwrap_or_default());
        let full = path::normalise(&path::join(&folder, link));
        let inside = if link.starts_with('/') { &full[1..] } else { path::below("/top", &full)? };
        if inside.is_empty() { None } else { Some(inside.to_owned()) }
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
