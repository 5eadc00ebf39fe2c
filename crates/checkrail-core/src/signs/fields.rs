//! Reads the fields of one Sign from its lines.

use std::ops::Range;

use super::Sign;
use super::lines::{Field, Kind, Label, Line, is_placeholder};

/// The lines of a section, sorted into labelled values and the rest.
#[derive(Default)]
struct Fields<'a> {
    labelled: Vec<(Label<'a>, String)>,
    prose: String,
    /// From the first line that was used to the last.
    span: Option<Range<usize>>,
}

/// `start` is where its heading is. `is_sign` says that a heading has marked it as a Sign already.
pub(super) fn read_fields(
    title: Option<&str>,
    start: Option<usize>,
    body: &[Line],
    is_sign: bool,
) -> Option<Sign> {
    let fields = Fields::of(body);
    if !is_sign && !fields.make_a_sign() {
        return None;
    }
    let instruction =
        fields.value(Field::Instruction).or_else(|| fields.unlabelled_instruction())?;
    if is_placeholder(&instruction) {
        return None;
    }
    let span = fields.span.clone()?;
    let first_label = body.iter().find(|line| line.label().is_some()).map(|line| line.span.start);
    let heading = title.filter(|title| !title.is_empty()).map(str::to_owned);
    Some(Sign {
        title: fields.value(Field::Title).or(heading),
        trigger: fields.value(Field::Trigger),
        instruction,
        reason: fields.value(Field::Reason),
        provenance: fields.value(Field::Provenance),
        span: start.or(first_label).unwrap_or(span.start)..span.end,
    })
}

impl<'a> Fields<'a> {
    fn of(body: &[Line<'a>]) -> Self {
        let first_labelled = body.iter().find(|line| line.label().is_some());
        let indent = first_labelled.map_or(0, Line::indent);
        let labels_are_items = first_labelled.is_some_and(Line::is_item);
        let mut fields = Self::default();
        // Whether the last label's value may go on.
        let mut is_open = false;
        let mut after_blank = false;
        for line in body {
            match line.kind {
                Kind::Comment | Kind::Rule => continue,
                Kind::Blank => {
                    after_blank = true;
                    continue;
                }
                _ => {}
            }
            let label = line.label().filter(|label| {
                let is_nested = line.indent() > indent && label.field != Field::Enforce;
                // A list under `Instruction:` may have bold leads of its own.
                let is_lead =
                    label.is_free_form() && is_open && line.is_item() && !labels_are_items;
                !is_nested && !is_lead
            });
            if let Some(label) = label {
                fields.labelled.push((label, label.value.to_owned()));
                is_open = label.field != Field::Enforce;
            } else if is_open
                && let Some((_, value)) = fields.labelled.last_mut()
                && (!after_blank || continues_after_blank(value, line, indent))
            {
                value.extend(["\n", line.text]);
            } else if line.is_placeholder() || line.is_bookkeeping() {
                continue;
            } else {
                fields.prose.extend([line.text, "\n"]);
                is_open = false;
            }
            after_blank = false;
            let start = fields.span.as_ref().map_or(line.span.start, |span| span.start);
            fields.span = Some(start..line.span.end);
        }
        fields
    }

    /// Of the labels for a field that have a value, the one with the best name.
    fn best(&self, field: Field) -> Option<&(Label<'a>, String)> {
        let given = self
            .labelled
            .iter()
            .filter(|(label, value)| label.field == field && !value.trim().is_empty());
        given.min_by_key(|(label, _)| label.rank)
    }

    fn value(&self, field: Field) -> Option<String> {
        self.best(field).map(|(_, value)| value.trim().to_owned())
    }

    /// Without a heading it takes `Trigger` or `Instruction` by name, or a synonym for each.
    fn make_a_sign(&self) -> bool {
        match (self.best(Field::Trigger), self.best(Field::Instruction)) {
            (Some(_), Some(_)) => true,
            (Some((label, _)), None) | (None, Some((label, _))) => label.is_own_name(),
            (None, None) => false,
        }
    }

    /// The text that no known label claims or, if there is none, what is enforced.
    fn unlabelled_instruction(&self) -> Option<String> {
        let mut text = self.prose.clone();
        for (label, value) in self.labelled.iter().filter(|(label, _)| label.is_free_form()) {
            text.extend([label.name, ": ", value, "\n"]);
        }
        match inline_fix(&text).unwrap_or(&text).trim() {
            "" => self.value(Field::Enforce),
            instruction => Some(instruction.to_owned()),
        }
    }
}

fn continues_after_blank(value: &str, line: &Line, label_indent: usize) -> bool {
    let expects_more = value.is_empty() || value.ends_with(':');
    expects_more || line.kind == Kind::Code || line.is_item() || line.indent() > label_indent
}

/// What follows a bold `Fix` in the middle of a paragraph.
fn inline_fix(prose: &str) -> Option<&str> {
    let lower = prose.to_ascii_lowercase();
    let forms = ["fix", "mitigation", "instruction", "solution"]
        .into_iter()
        .flat_map(|name| [format!("**{name}**:"), format!("**{name}:**")]);
    forms.into_iter().find_map(|form| Some(&prose[lower.find(&form)? + form.len()..]))
}
