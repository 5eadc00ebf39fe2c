//! The Signs as the agent is given them, within the room that its client has.

use super::lines::{self, Kind, Line};
use super::{Document, Sign, cues, one_line};
use crate::secrets::redact;

/// Kept free for the line that says what was left out.
const FOOTER_ROOM: usize = 160;

pub fn render(sign: &Sign) -> String {
    let fields = [
        ("Trigger", sign.trigger.as_ref()),
        ("Instruction", Some(&sign.instruction)),
        ("Reason", sign.reason.as_ref()),
    ];
    let lines =
        fields.iter().filter_map(|(label, value)| Some(format!("\n{label}: {}", (*value)?)));
    format!(
        "Sign{}{}",
        sign.title.as_ref().map(|title| format!(": {title}")).unwrap_or_default(),
        lines.collect::<String>()
    )
}

/// A Sign on one line, for a finding.
pub fn quote(sign: &Sign) -> String {
    let reason = sign
        .reason
        .as_ref()
        .map(|reason| format!(" Reason: {}", one_line(reason)))
        .unwrap_or_default();
    let name = sign
        .title
        .as_ref()
        .or(sign.trigger.as_ref())
        .map(|name| format!(" \"{}\"", one_line(name)))
        .unwrap_or_default();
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
    let mut parts: Vec<(usize, String)> =
        documents.iter().flat_map(|document| parts_of(document, &task, room)).collect();
    parts.iter_mut().for_each(|(_, text)| *text = redact(text));
    let mut order: Vec<usize> = (0..parts.len()).collect();
    // Among equals the newer goes first: the older is more often a habit by now.
    order.sort_by_key(|&at| std::cmp::Reverse((parts[at].0, at)));
    let mut left = room.saturating_sub(header.len() + FOOTER_ROOM + names.len());
    order.retain(|&at| left.checked_sub(parts[at].1.len() + 2).map(|rest| left = rest).is_some());
    order.sort_unstable();
    let omitted = parts.len() - order.len();
    let footer = (omitted > 0).then(|| {
        format!("{omitted} more did not fit here. Read them in {names} before you start.")
    });
    let chosen = order.iter().map(|&at| parts[at].1.clone());
    (!parts.is_empty())
        .then(|| [header].into_iter().chain(chosen).chain(footer).collect::<Vec<_>>().join("\n\n"))
}

/// The whole file but its comments, in its own words, as ranked pieces that each stand alone.
fn parts_of(document: &Document, task: &str, room: usize) -> Vec<(usize, String)> {
    let mut lines = lines::split(&document.source);
    lines.retain(|line| line.kind != Kind::Comment);
    let sign_at = |line: &Line| {
        let at = document.signs.partition_point(|sign| sign.span.end <= line.span.start);
        document.signs.get(at).filter(|sign| sign.span.start <= line.span.start)
    };
    let belongs = |line: &Line, next: &Line| match (sign_at(line), sign_at(next)) {
        (None, None) => !matches!(next.kind, Kind::Heading(_)),
        (one, other) => one.map(|it| &it.span) == other.map(|it| &it.span),
    };
    let text_of = |lines: &[Line]| {
        lines.iter().map(|line| line.text).collect::<Vec<_>>().join("\n").trim().to_owned()
    };
    let mut parts = Vec::new();
    for section in lines.chunk_by(belongs) {
        let is_prose = |line: &Line| document.prose.iter().any(|it| it.contains(&line.span.start));
        let rank = if section.iter().any(is_prose) { 3 } else { 0 };
        match sign_at(&section[0]) {
            Some(sign) => parts.push((1 + priority(sign, task), text_of(section))),
            None if section.iter().all(|it| matches!(it.kind, Kind::Blank | Kind::Rule)) => {}
            None if text_of(section).len() <= room / 2 => parts.push((rank, text_of(section))),
            // A section too long to send whole is split between its items and paragraphs.
            None => parts.extend(
                section
                    .chunk_by(|line, next| {
                        next.indent() > 0 || !next.is_item() && line.kind != Kind::Blank
                    })
                    .map(|piece| (rank, text_of(piece))),
            ),
        }
    }
    parts
}

/// What the task mentions comes first, then what cannot be shown later because it names nothing.
fn priority(sign: &Sign, task: &str) -> usize {
    let topic = [&sign.title, &sign.trigger]
        .into_iter()
        .flatten()
        .map(|it| it.to_lowercase())
        .collect::<Vec<_>>()
        .join(" ");
    let words = topic.split(|it: char| !it.is_alphanumeric()).filter(|word| word.len() > 4);
    let mentioned = words.filter(|word| task.contains(word)).count().min(3);
    let is_absolute =
        ["never", "always"].iter().any(|word| sign.instruction.to_lowercase().contains(word));
    mentioned * 4
        + 2 * usize::from(cues::named_by(sign).next().is_none())
        + usize::from(is_absolute)
}
