//! The lines of a Signs file. People write them by eye rather than as Markdown, so a line is
//! judged by how it looks: `---` under text is a rule, and a label needs no bullet or bold.

use std::ops::Range;

use checkrail_effects::text::among;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Blank,
    Heading(usize),
    Rule,
    /// A code fence, or a line inside one.
    Code,
    Comment,
    Text,
}

#[derive(Debug, Clone)]
pub(super) struct Line<'a> {
    /// Without its line end, and without a comment that follows the text.
    pub text: &'a str,
    pub span: Range<usize>,
    pub number: usize,
    pub kind: Kind,
    label: Option<Label<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Title,
    Trigger,
    Instruction,
    Reason,
    Provenance,
    Enforce,
    Other,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Label<'a> {
    pub field: Field,
    /// Among labels for one field, a lower rank is the better source.
    pub rank: usize,
    pub name: &'a str,
    pub value: &'a str,
}

const LABELS: [(Field, &str); 7] = [
    (Field::Title, "title"),
    (Field::Trigger, "trigger|triggers|when|pattern|symptom|problem"),
    (
        Field::Instruction,
        "instruction|instructions|do|fix|mitigation|rule|solution|action|do instead",
    ),
    (Field::Reason, "reason|why|evidence|rationale"),
    (
        Field::Provenance,
        "provenance|added after|added|discovered|source|learned from|learned at|learned|added by|added in",
    ),
    (Field::Enforce, "enforce"),
    (Field::Other, "type|example|examples|enforcement|severity|status|date"),
];

pub(super) fn split(source: &str) -> Vec<Line<'_>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    let (mut fence, mut in_comment): (Option<&str>, bool) = (None, false);
    let ending = if source.contains('\n') { '\n' } else { '\r' };
    for (index, raw) in source.split_inclusive(ending).enumerate() {
        let mut text = raw.trim_end().trim_start_matches('\u{FEFF}');
        let trimmed = text.trim_start();
        let marker = ["```", "~~~"]
            .into_iter()
            .find(|it| trimmed.starts_with(it))
            .map(|it| &trimmed[..trimmed.len() - trimmed.trim_start_matches(&it[..1]).len()]);
        let kind = if let Some(open) = fence {
            fence = fence.filter(|_| !(marker == Some(trimmed) && trimmed.starts_with(open)));
            Kind::Code
        } else if in_comment || trimmed.starts_with("<!--") {
            in_comment = !trimmed.contains("-->");
            Kind::Comment
        } else if marker.is_some_and(|it| !trimmed[it.len()..].contains("```")) {
            fence = marker;
            Kind::Code
        } else {
            let opens =
                text.find("<!--").filter(|at| text[..*at].matches('`').count().is_multiple_of(2));
            if let Some(at) = opens {
                in_comment = !text[at..].contains("-->");
                text = text[..at].trim_end();
            }
            kind_of(text)
        };
        lines.push(Line {
            text,
            span: start..start + raw.len(),
            number: index + 1,
            kind,
            label: label_of(text, kind),
        });
        start += raw.len();
    }
    lines
}

fn kind_of(text: &str) -> Kind {
    let trimmed = text.trim_start();
    let title = trimmed.trim_start_matches('#');
    let is_rule = |mark: char| {
        trimmed.starts_with(mark) && trimmed.len() >= 3 && trimmed.chars().all(|it| it == mark)
    };
    if trimmed.is_empty() {
        Kind::Blank
    } else if title.len() < trimmed.len()
        && (title.starts_with(char::is_whitespace) || trimmed.starts_with("##"))
    {
        Kind::Heading(trimmed.len() - title.len())
    } else if ['-', '*', '_', '='].into_iter().any(is_rule) {
        Kind::Rule
    } else {
        Kind::Text
    }
}

/// The text after a bullet, a number or a quote mark.
pub(super) fn without_marker(text: &str) -> &str {
    let text = text.trim_start().trim_start_matches(['>', ' ']);
    let after_digits = text.trim_start_matches(|it: char| it.is_ascii_digit());
    let marked = match after_digits.len() < text.len() {
        true => after_digits.strip_prefix(['.', ')']),
        false => text.strip_prefix(['-', '*', '+', '•']),
    };
    marked.filter(|rest| rest.starts_with(char::is_whitespace)).unwrap_or(text).trim_start()
}

/// Splits `**Name:** value`, `**Name**: value` or `Name: value`.
pub(super) fn name_and_value(text: &str) -> Option<(&str, &str)> {
    let (name, value) = without_marker(text).split_once([':', '：'])?;
    let emphasis = &name[..name.len() - name.trim_start_matches(['*', '_']).len()];
    let closes_after = !emphasis.is_empty() && !name.trim_end().ends_with(emphasis);
    let value = if closes_after { value.strip_prefix(emphasis).unwrap_or(value) } else { value };
    (name.len() <= 40).then(|| (name.trim_matches(|it: char| !it.is_alphanumeric()), value.trim()))
}

fn label<'a>(name: &'a str, value: &'a str) -> Option<Label<'a>> {
    let is_name =
        |known: &[u8]| {
            known.len() == name.len()
                && known.iter().copied().zip(name.bytes()).all(|(it, given)| {
                    it == given.to_ascii_lowercase() || it == b' ' && given == b'_'
                })
        };
    // These also head prose, so they count only before one of the fixed forms.
    if ["enforced", "enforcement"].map(str::as_bytes).into_iter().any(is_name)
        && super::parse_enforcement(value).is_ok()
    {
        return Some(Label { field: Field::Enforce, rank: 0, name, value });
    }
    LABELS.iter().find_map(|(field, names)| {
        Some(Label {
            field: *field,
            rank: names.as_bytes().split(|&it| it == b'|').position(is_name)?,
            name,
            value,
        })
    })
}

/// A known label, or any bold one. A heading that is only a label's name is that label.
pub(super) fn label_of(text: &str, kind: Kind) -> Option<Label<'_>> {
    match kind {
        Kind::Heading(_) => label(text.trim_matches(['#', ' ', '\t']).trim_matches(['*', ':']), "")
            .filter(|it| it.rank == 0),
        Kind::Text => {
            let (name, value) = name_and_value(text)?;
            let is_bold = || without_marker(text).starts_with("**") && !name.contains('*');
            label(name, value).or_else(|| {
                is_bold().then_some(Label { field: Field::Other, rank: 9, name, value })
            })
        }
        _ => None,
    }
}

impl<'a> Line<'a> {
    /// Whether a reader would take it as part of the rules.
    pub fn is_live(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Heading(_))
    }

    pub fn indent(&self) -> usize {
        self.text.len() - self.text.trim_start().len()
    }

    pub fn is_item(&self) -> bool {
        let text = self.text.trim_start().trim_start_matches(['>', ' ']);
        self.kind == Kind::Text && (text.starts_with('|') || without_marker(text) != text)
    }

    pub fn title(&self) -> &'a str {
        self.text.trim_matches(['#', ' ', '\t'])
    }

    pub fn label(&self) -> Option<Label<'a>> {
        self.label
    }

    /// "(none yet)" and the like.
    pub fn is_placeholder(&self) -> bool {
        is_placeholder(without_marker(self.text))
    }

    /// A line that is meant to change when a Sign is added.
    pub fn is_bookkeeping(&self) -> bool {
        let name = name_and_value(self.text).map(|(name, _)| name.to_lowercase().replace(' ', "-"));
        name.is_some_and(|name| among(&name, "total-signs last-updated updated created version"))
    }
}

pub(super) fn is_placeholder(text: &str) -> bool {
    let text = text.trim_matches(['*', '_', ' ']);
    let encloses = |open, close| {
        text.strip_prefix(open)
            .and_then(|it| it.strip_suffix(close))
            .is_some_and(|it| !it.contains(close))
    };
    let lower = text.get(..text.floor_char_boundary(16)).unwrap_or_default().to_lowercase();
    [('(', ')'), ('[', ']'), ('<', '>'), ('{', '}')]
        .into_iter()
        .any(|(open, close)| encloses(open, close))
        || among(lower.trim_end_matches('.'), " … none todo tbd")
        || ["none yet", "no signs", "nothing yet"].iter().any(|start| lower.starts_with(start))
}
