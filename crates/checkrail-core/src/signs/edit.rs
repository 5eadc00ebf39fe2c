//! Changes to a Signs file. Each leaves every byte that it is not about as it was.

use super::lines::{self, Field, Kind, Line};
use super::{Document, Sign, one_line};

impl Document {
    fn line_end(&self) -> &'static str {
        if self.source.contains("\r\n") { "\r\n" } else { "\n" }
    }

    fn lines_of(&self, sign: &Sign) -> Vec<Line<'_>> {
        lines::split(&self.source[sign.span.clone()])
    }

    /// The text to append for a new Sign, in the style of the file's last one. Each value is put
    /// on one line, so none can start a heading or an `Enforce` line of its own.
    pub fn addition(&self, sign: &Sign, enforce: &[String]) -> String {
        let model = self.signs.last().map(|last| self.lines_of(last)).unwrap_or_default();
        let style = Style { document: self, model: &model };
        let flat = |text: &str| self.flattened(text);
        // The last Sign's heading or one-line form, unless it starts with a field.
        let first =
            model.first().filter(|line| line.label().is_none_or(|label| label.is_free_form()));
        let is_one_liner =
            first.is_some_and(|line| line.kind == Kind::Text) && !model.iter().any(is_field);
        let fits_one_line = sign.trigger.is_none() && sign.reason.is_none();
        let mut new = Vec::new();
        if let Some(first) = first
            && is_one_liner
            && fits_one_line
        {
            let added = match &sign.provenance {
                Some(origin) => format!(" (added {})", flat(origin).trim_start_matches("Added ")),
                None => String::new(),
            };
            new.push(format!(
                "{} {}{added}",
                style.one_liner_lead(first, sign.title.as_deref().map(flat)),
                flat(&sign.instruction)
            ));
        } else {
            new.extend(style.heading(first, sign.title.as_deref().map(flat)));
            let fields = [
                (Field::Trigger, "Trigger", sign.trigger.as_ref()),
                (Field::Instruction, "Instruction", Some(&sign.instruction)),
                (Field::Reason, "Reason", sign.reason.as_ref()),
                (Field::Provenance, "Provenance", sign.provenance.as_ref()),
            ];
            for (field, name, value) in fields {
                if let Some(value) = value {
                    new.push(style.field(field, name, &flat(value)));
                }
            }
        }
        new.extend(
            enforce.iter().map(|order| style.field(Field::Enforce, "Enforce", &one_line(order))),
        );
        format!("{}{}\n", self.separator(), new.join("\n")).replace('\n', self.line_end())
    }

    /// `text` on one line, unable to open a comment or to close one that the file leaves open.
    fn flattened(&self, text: &str) -> String {
        let flat = one_line(text).replace("<!--", "<! --");
        let has_open_comment =
            self.source.matches("<!--").count() > self.source.matches("-->").count();
        if has_open_comment { flat.replace("-->", "-- >") } else { flat }
    }

    /// What goes between the end of the file and a new Sign.
    fn separator(&self) -> String {
        if self.source.trim_start_matches('\u{FEFF}').trim().is_empty() {
            return "# GUARDRAILS.md\n\n".to_owned();
        }
        let all = lines::split(&self.source);
        let mut gap = if self.source.ends_with('\n') { "" } else { "\n" }.to_owned();

        if all.last().is_some_and(|line| line.kind != Kind::Blank) {
            gap.push('\n');
        }
        let last_before = |offset: usize| {
            all.iter()
                .rfind(|line| line.span.end <= offset && line.kind != Kind::Blank)
                .map(|line| line.kind)
        };
        let uses_rules =
            self.signs.last().is_some_and(|sign| last_before(sign.span.start) == Some(Kind::Rule));
        if uses_rules && last_before(self.source.len()) != Some(Kind::Rule) {
            gap.push_str("---\n\n");
        }
        gap
    }

    /// The file with an `Enforce` line added to one of its Signs.
    pub fn with_enforcement(&self, sign: &Sign, order: &str) -> String {
        let line = Style { document: self, model: &self.lines_of(sign) }.field(
            Field::Enforce,
            "Enforce",
            &one_line(order),
        );
        let (before, after) = self.source.split_at(sign.span.end);
        let end = self.line_end();
        format!("{before}{}{line}{end}{after}", if before.ends_with('\n') { "" } else { end })
    }

    /// The file without one of its Signs, and without the `---` line that came before it.
    pub fn without(&self, sign: &Sign) -> String {
        let all = lines::split(&self.source);
        let mut before =
            all.iter().rev().skip_while(|line| line.span.start >= sign.span.start).peekable();
        let mut start = sign.span.start;
        let next =
            all.iter().find(|line| line.span.start >= sign.span.end && line.kind != Kind::Blank);
        let mut takes_rule = next.is_none_or(|line| line.kind == Kind::Rule);
        while let Some(line) =
            before.next_if(|line| line.kind == Kind::Blank || line.kind == Kind::Rule && takes_rule)
        {
            if line.kind == Kind::Rule {
                takes_rule = false;
            }
            start = line.span.start;
        }
        let follows_at_once =
            next.is_some_and(|line| line.span.start == sign.span.end && line.kind != Kind::Rule);
        let start = if follows_at_once { sign.span.start } else { start };
        let mark = if start == 0 && self.source.starts_with('\u{FEFF}') { "\u{FEFF}" } else { "" };
        format!("{mark}{}{}", &self.source[..start], &self.source[sign.span.end..])
    }
}

/// How the lines of one existing Sign are written.
struct Style<'a> {
    document: &'a Document,
    model: &'a [Line<'a>],
}

impl Style<'_> {
    /// One labelled line, with the bullet, emphasis and label that the model Sign uses.
    fn field(&self, field: Field, default_name: &str, value: &str) -> String {
        let labelled = || {
            self.model
                .iter()
                .filter(|line| is_field(line))
                .filter_map(|line| Some((line, line.label()?)))
        };
        let Some((line, label)) = labelled().next() else {
            return format!("**{default_name}:** {value}");
        };
        let (before, after) = line.text.split_once(label.name).unwrap_or_default();
        let after = after.strip_suffix(label.value).unwrap_or(after).trim_end();
        let name = match labelled().find(|(_, candidate)| candidate.field == field) {
            // A trigger and an instruction under their own names make a Sign anywhere in the file.
            Some((_, own))
                if own.is_own_name() || !matches!(field, Field::Trigger | Field::Instruction) =>
            {
                own.name.to_owned()
            }
            _ if label.name.starts_with(char::is_lowercase) => default_name.to_lowercase(),
            _ => default_name.to_owned(),
        };
        // "Added after: Added after review" would say it twice.
        let value = match value.strip_prefix(&format!("{name} ")) {
            Some(rest) if field == Field::Provenance => rest,
            _ => value,
        };
        format!("{before}{name}{after} {value}")
    }

    /// `lead` with its number, if it has one, replaced by one past the highest in the file.
    fn renumbered(&self, lead: &str) -> String {
        let digits = |text: &str| {
            let start = text.find(|character: char| character.is_ascii_digit())?;
            Some(start..start + text[start..].bytes().take_while(u8::is_ascii_digit).count())
        };
        let Some(range) = digits(lead) else { return lead.to_owned() };
        let numbers = self.document.signs.iter().filter_map(|sign| {
            let first = self.document.source[sign.span.clone()].lines().next()?;
            let id = first.split(':').next()?;
            id[digits(id)?].parse::<u32>().ok()
        });
        let next = numbers.max().unwrap_or(0).saturating_add(1);
        format!("{}{next:0width$}{}", &lead[..range.start], &lead[range.end..], width = range.len())
    }

    /// The heading for a new Sign, modelled on the `first` line of the last one.
    fn heading(&self, first: Option<&Line>, title: Option<String>) -> Option<String> {
        let model = self.document.signs.last();
        let lead = match first.filter(|line| matches!(line.kind, Kind::Heading(_))) {
            Some(line) => {
                let old_title = model.and_then(|sign| sign.title.as_deref()).unwrap_or_default();
                self.renumbered(
                    line.text
                        .strip_suffix(old_title)
                        .unwrap_or(line.text)
                        .trim_end_matches([' ', ':']),
                )
            }
            None if model.is_none() && self.document.source.contains("### Sign:") => {
                "### Sign".to_owned()
            }
            None if model.is_none() => "## SIGN #1".to_owned(),
            // Blocks between rules have no heading.
            None if first.is_none()
                && title.is_none()
                && self.document.separator().contains("---") =>
            {
                return None;
            }
            None => "### Sign".to_owned(),
        };
        let is_plain = lead.trim_start_matches('#').is_empty();
        Some(match title {
            Some(title) if is_plain => format!("{lead} {title}"),
            Some(title) => format!("{lead}: {title}"),
            None if lead.to_lowercase().contains("sign") => lead,
            None => format!("{} Sign", lead.split(' ').next().unwrap_or("###")),
        })
    }

    /// The start of a one-line Sign, such as `- SIGN-002 (Title):`.
    fn one_liner_lead(&self, first: &Line, title: Option<String>) -> String {
        let word = first.text.to_ascii_lowercase().find("sign").unwrap_or(0);
        let end = first.text[word..]
            .find([':', '(', '*', '：', '—', '–'])
            .map_or(first.text.len(), |offset| word + offset);
        let lead = self.renumbered(first.text[..end].trim_end());
        let title =
            title.map(|title| format!(" ({})", title.replace(['(', ')'], ""))).unwrap_or_default();
        format!("{lead}{title}{}:", if lead.contains("**") { "**" } else { "" })
    }
}

fn is_field(line: &Line) -> bool {
    let Some(label) = line.label() else { return false };
    line.kind == Kind::Text && !label.is_free_form() && label.field != Field::Enforce
}
