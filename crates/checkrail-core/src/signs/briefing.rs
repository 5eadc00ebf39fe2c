//! The Signs as the agent is given them, within the room that its client has.

use super::lines::{self, Kind, Line};
use super::{Document, Sign, cues, one_line};
use crate::secrets::redact;

/// Kept free for the line that says what was left out.
const FOOTER_ROOM: usize = 160;

/// How the sections outside Signs rank when not everything fits. A Sign has at least 1.
const RANK_OF_RULES: usize = 3;
const RANK_OF_INTRODUCTION: usize = 0;

/// A piece of a file that makes sense by itself.
struct Part {
    /// Higher ranks are sent first.
    rank: usize,
    text: String,
}

pub fn render(sign: &Sign) -> String {
    let fields = [
        ("Trigger", sign.trigger.as_ref()),
        ("Instruction", Some(&sign.instruction)),
        ("Reason", sign.reason.as_ref()),
    ];
    let mut lines = vec![match &sign.title {
        Some(title) => format!("Sign: {title}"),
        None => "Sign".to_owned(),
    }];
    for (label, value) in fields {
        if let Some(value) = value {
            lines.push(format!("{label}: {value}"));
        }
    }
    lines.join("\n")
}

/// A Sign on one line, for a finding.
pub fn quote(sign: &Sign) -> String {
    let reason = match &sign.reason {
        Some(reason) => format!(" Reason: {}", one_line(reason)),
        None => String::new(),
    };
    let name = match sign.title.as_ref().or(sign.trigger.as_ref()) {
        Some(name) => format!(" \"{}\"", one_line(name)),
        None => String::new(),
    };
    format!("The Sign{name} says: {}{reason}", one_line(&sign.instruction))
}

/// `task` is the prompt at hand, if there is one. It only matters when not everything fits.
pub fn brief(documents: &[Document], task: &str, room: usize) -> Option<String> {
    let documents: Vec<&Document> =
        documents.iter().filter(|document| !document.is_empty()).collect();
    let names =
        documents.iter().map(|document| document.name.as_str()).collect::<Vec<_>>().join(" and ");
    let header = format!(
        "Rules for this project, from {names}. Follow them, and break none without a person's approval."
    );
    let task = task.to_lowercase();
    let mut parts: Vec<Part> =
        documents.iter().flat_map(|document| parts_of(document, &task, room)).collect();
    if parts.is_empty() {
        return None;
    }
    for part in &mut parts {
        part.text = redact(&part.text);
    }
    let chosen =
        those_that_fit(&parts, room.saturating_sub(header.len() + FOOTER_ROOM + names.len()));
    let mut paragraphs = vec![header];
    paragraphs.extend(chosen.iter().map(|&index| parts[index].text.clone()));
    let omitted = parts.len() - chosen.len();
    if omitted > 0 {
        paragraphs.push(format!(
            "{omitted} more did not fit here. Read them in {names} before you start."
        ));
    }
    Some(paragraphs.join("\n\n"))
}

/// The indexes of the best parts that fit into `room` together, in the order of the file.
fn those_that_fit(parts: &[Part], mut room: usize) -> Vec<usize> {
    let mut best_first: Vec<usize> = (0..parts.len()).collect();
    // Among equals the newer goes first: the older is more often a habit by now.
    best_first.sort_by_key(|&index| std::cmp::Reverse((parts[index].rank, index)));
    let mut chosen = Vec::new();
    for index in best_first {
        let size = parts[index].text.len() + "\n\n".len();
        if size <= room {
            room -= size;
            chosen.push(index);
        }
    }
    chosen.sort_unstable();
    chosen
}

/// The whole file but its comments, in its own words, as ranked pieces that each stand alone.
fn parts_of(document: &Document, task: &str, room: usize) -> Vec<Part> {
    let mut lines = lines::split(&document.source);
    lines.retain(|line| line.kind != Kind::Comment);
    let sign_at = |line: &Line| {
        let index = document.signs.partition_point(|sign| sign.span.end <= line.span.start);
        document.signs.get(index).filter(|sign| sign.span.start <= line.span.start)
    };
    let belongs = |line: &Line, next: &Line| match (sign_at(line), sign_at(next)) {
        (None, None) => !matches!(next.kind, Kind::Heading(_)),
        (one, other) => one.map(|sign| &sign.span) == other.map(|sign| &sign.span),
    };
    let text_of = |lines: &[Line]| {
        lines.iter().map(|line| line.text).collect::<Vec<_>>().join("\n").trim().to_owned()
    };
    let mut parts = Vec::new();
    for section in lines.chunk_by(belongs) {
        let text = text_of(section);
        if let Some(sign) = sign_at(&section[0]) {
            parts.push(Part { rank: 1 + priority(sign, task), text });
            continue;
        }
        if section.iter().all(|line| matches!(line.kind, Kind::Blank | Kind::Rule)) {
            continue;
        }
        let holds_rules =
            |line: &Line| document.prose.iter().any(|span| span.contains(&line.span.start));
        let rank =
            if section.iter().any(holds_rules) { RANK_OF_RULES } else { RANK_OF_INTRODUCTION };
        if text.len() <= room / 2 {
            parts.push(Part { rank, text });
            continue;
        }
        // A section too long to send whole is split between its items and paragraphs.
        let continues = |line: &Line, next: &Line| {
            next.indent() > 0 || (!next.is_item() && line.kind != Kind::Blank)
        };
        for piece in section.chunk_by(continues) {
            parts.push(Part { rank, text: text_of(piece) });
        }
    }
    parts
}

/// What the task mentions comes first, then what cannot be shown later because it names nothing.
fn priority(sign: &Sign, task: &str) -> usize {
    let topic = [&sign.title, &sign.trigger]
        .into_iter()
        .flatten()
        .map(|text| text.to_lowercase())
        .collect::<Vec<_>>()
        .join(" ");
    let words =
        topic.split(|character: char| !character.is_alphanumeric()).filter(|word| word.len() > 4);
    let mentioned = words.filter(|word| task.contains(word)).count().min(3);
    let is_absolute =
        ["never", "always"].iter().any(|word| sign.instruction.to_lowercase().contains(word));
    let mut priority = mentioned * 4;
    if cues::named_by(sign).next().is_none() {
        priority += 2;
    }
    if is_absolute {
        priority += 1;
    }
    priority
}
