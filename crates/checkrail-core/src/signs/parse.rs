//! Finds the Signs in a file. `docs/signs.md` lists the dialects.

use super::lines::{self, Field, Kind, Label, Line, is_placeholder, without_marker};
use super::{Document, Sign, orders};

impl Document {
    pub fn parse(source: &str) -> Self {
        // Text copied from a web page has no-break spaces. Spans still refer to the file as it is.
        let plain = source.replace('\u{A0}', " ");
        let mut lines = lines::split(&plain);
        if plain.len() != source.len() {
            lines.iter_mut().zip(lines::split(source)).for_each(|(line, it)| line.span = it.span);
        }
        let mut document = Self { source: source.to_owned(), ..Self::default() };
        // The level of the "Signs" heading that we are under.
        let mut section: Option<usize> = None;
        let is_break = |line: &Line| {
            line.kind == Kind::Rule
                || matches!(line.kind, Kind::Heading(_)) && line.label().is_none()
        };
        for block in lines.chunk_by(|_, next| !is_break(next)) {
            let (heading, body) = match block[0].kind {
                Kind::Heading(level) if is_break(&block[0]) => {
                    (Some((level, &block[0])), &block[1..])
                }
                _ => (None, block),
            };
            section = section.filter(|above| heading.is_none_or(|(level, _)| level > *above));
            let is_section = heading.is_some_and(|(level, line)| names_signs(line.title(), level));
            let found = document.signs.len();
            document.read_block(heading.map(|it| it.1), body, section.is_some() && !is_section);
            if is_section {
                section = section.or(heading.map(|(level, _)| level));
            }
            let unclaimed = |line: &&Line| {
                line.kind == Kind::Text
                    && !line.is_placeholder()
                    && !line.is_bookkeeping()
                    && !document.signs[found..]
                        .iter()
                        .any(|sign| sign.span.contains(&line.span.start))
            };
            let is_template = heading.is_some_and(|(_, line)| explains_format(line.title()));
            if document.signs.len() == found
                && !is_template
                && body.iter().any(|line| unclaimed(&line) && !is_blank_form(line))
            {
                document.prose.push(block[0].span.start..block[block.len() - 1].span.end);
            }
        }
        // Beside Signs, or a template for them, what has no list is only an introduction.
        if !document.signs.is_empty() || lines.iter().any(is_blank_form) {
            let has_rules = |line: &Line| line.is_item() || orders::is_directive(line);
            document.prose.retain(|span| {
                lines.iter().any(|it| span.contains(&it.span.start) && has_rules(it))
            });
        }
        document.directives = orders::find(&lines, &document.signs);
        document
    }

    fn read_block(&mut self, heading: Option<&Line>, body: &[Line], in_section: bool) {
        let marked = heading.and_then(|line| sign_heading(line.title()));
        let starts: Vec<usize> =
            (0..body.len()).filter(|&at| sign_line(&body[at]).is_some()).collect();
        if let (None, [first, ..]) = (&marked, &starts[..]) {
            self.read_labelled(heading, &body[..*first], false);
            for (position, &start) in starts.iter().enumerate() {
                self.read_sign_line(
                    &body[start..starts.get(position + 1).copied().unwrap_or(body.len())],
                );
            }
            return;
        }
        let is_sign = marked.is_some()
            || in_section && heading.is_some_and(|it| !explains_format(it.title()));
        let found = self.signs.len();
        self.read_labelled(heading, body, is_sign);
        if let (Some(heading), Some(title), true) = (heading, marked, self.signs.len() == found)
            && !is_placeholder(title)
            && !body.iter().any(is_blank_form)
        {
            self.incomplete.push(heading.number);
        }
    }

    /// Reads a section with labels. A label that comes a second time starts another Sign.
    fn read_labelled(&mut self, mut heading: Option<&Line>, mut body: &[Line], mut is_sign: bool) {
        loop {
            let indent = body.iter().find(|line| line.label().is_some()).map_or(0, Line::indent);
            let is_trigger = |line: &Line| {
                line.indent() <= indent
                    && line.label().is_some_and(|it| it.field == Field::Trigger && it.rank == 0)
            };
            let second = (0..body.len()).filter(|&at| is_trigger(&body[at])).nth(1);
            let (own, rest) = body.split_at(second.unwrap_or(body.len()));
            let title = heading.map(Line::title).filter(|title| is_sign || !names_signs(title, 2));
            let is_file_title =
                !is_sign && heading.is_some_and(|line| line.kind == Kind::Heading(1));
            let start =
                heading.filter(|_| title.is_some() && !is_file_title).map(|line| line.span.start);
            let title = title
                .filter(|_| !is_file_title)
                .map(|title| sign_heading(title).unwrap_or(without_id(title)));
            self.signs.extend(read_fields(title, start, own, is_sign));
            if rest.is_empty() {
                return;
            }
            (heading, body, is_sign) = (None, rest, false);
        }
    }

    /// Reads `🚧 SIGN: text` and the lines that belong to it.
    fn read_sign_line(&mut self, lines: &[Line]) {
        let Some((title, text)) = sign_line(&lines[0]) else { return };
        let start = lines[0].span.start;
        let next_label =
            lines[1..].iter().find(|line| line.kind != Kind::Blank).and_then(Line::label);
        if next_label.is_some_and(|it| matches!(it.field, Field::Trigger | Field::Instruction)) {
            return self.signs.extend(read_fields(
                title.or(Some(text)),
                Some(start),
                &lines[1..],
                true,
            ));
        }
        let goes_on = |line: &&Line| {
            line.kind != Kind::Blank
                && (line.indent() > lines[0].indent() || !line.is_item() || line.label().is_some())
        };
        let more: Vec<&Line> = lines[1..].iter().take_while(goes_on).collect();
        let wrapped = more.iter().filter(|line| {
            line.kind != Kind::Comment && line.label().is_none_or(|it| it.field != Field::Enforce)
        });
        let instruction =
            [text].into_iter().chain(wrapped.map(|line| line.text)).collect::<Vec<_>>().join("\n");
        let (instruction, provenance) = match instruction.rsplit_once(" (added ") {
            Some((before, date)) if date.ends_with(')') => {
                (before, Some(date.trim_end_matches(')').to_owned()))
            }
            _ => (instruction.as_str(), None),
        };
        if !is_placeholder(instruction) {
            let span = start..more.last().map_or(lines[0].span.end, |line| line.span.end);
            let (title, instruction) = (title.map(str::to_owned), instruction.trim().to_owned());
            self.signs.push(Sign { title, instruction, provenance, span, ..Sign::default() });
        }
    }
}

fn read_fields(
    title: Option<&str>,
    start: Option<usize>,
    body: &[Line],
    is_sign: bool,
) -> Option<Sign> {
    let indent = body.iter().find(|line| line.label().is_some()).map_or(0, Line::indent);
    let mut fields: Vec<(Label, String)> = Vec::new();
    let mut prose = String::new();
    let (mut is_open, mut after_blank, mut span) = (false, false, None);
    for line in body.iter().filter(|line| !matches!(line.kind, Kind::Comment | Kind::Rule)) {
        let label = line.label().filter(|it| line.indent() <= indent || it.field == Field::Enforce);
        // A list under `Instruction:` may have bold leads of its own.
        let is_lead = |label: &Label| {
            label.rank == 9
                && is_open
                && line.is_item()
                && body.iter().find(|it| it.label().is_some()).is_some_and(|it| !it.is_item())
        };
        match (label.filter(|label| !is_lead(label)), fields.last_mut()) {
            _ if line.kind == Kind::Blank => {
                after_blank = true;
                continue;
            }
            (Some(label), _) => {
                fields.push((label, label.value.to_owned()));
                is_open = label.field != Field::Enforce;
            }
            (None, Some((_, value)))
                if is_open
                    && (!after_blank
                        || value.is_empty()
                        || value.ends_with(':')
                        || line.kind == Kind::Code
                        || line.is_item()
                        || line.indent() > indent) =>
            {
                value.extend(["\n", line.text]);
            }
            (None, _) if line.is_placeholder() || line.is_bookkeeping() => continue,
            (None, _) => {
                prose.extend([line.text, "\n"]);
                is_open = false;
            }
        }
        after_blank = false;
        span = Some(
            span.map_or(line.span.start, |it: std::ops::Range<usize>| it.start)..line.span.end,
        );
    }
    let best = |field| {
        let found =
            fields.iter().filter(|(label, value)| label.field == field && !value.trim().is_empty());
        found
            .min_by_key(|(label, _)| label.rank)
            .map(|(label, value)| (label.rank, value.trim().to_owned()))
    };
    let (trigger, labelled) = (best(Field::Trigger), best(Field::Instruction));
    let is_named =
        |field: &Option<(usize, String)>| field.as_ref().is_some_and(|(rank, _)| *rank == 0);
    if !is_sign
        && !is_named(&trigger)
        && !is_named(&labelled)
        && (trigger.is_none() || labelled.is_none())
    {
        return None;
    }
    let whole_body = || {
        let others = fields
            .iter()
            .filter(|(label, _)| label.rank == 9)
            .map(|(label, value)| format!("{}: {value}\n", label.name));
        let text = prose.clone() + &others.collect::<String>();
        let enforced = best(Field::Enforce).map(|(_, order)| order);
        Some(inline_fix(&text).unwrap_or(&text).trim().to_owned())
            .filter(|it| !it.is_empty())
            .or(enforced)
    };
    let instruction =
        labelled.map(|(_, value)| value).or_else(whole_body).filter(|it| !is_placeholder(it))?;
    let (span, value) = (span?, |field| best(field).map(|(_, value)| value));
    let first_label = body.iter().find(|line| line.label().is_some()).map(|line| line.span.start);
    Some(Sign {
        title: value(Field::Title).or(title.filter(|it| !it.is_empty()).map(str::to_owned)),
        trigger: trigger.map(|(_, value)| value),
        instruction,
        reason: value(Field::Reason),
        provenance: value(Field::Provenance),
        span: start.or(first_label).unwrap_or(span.start)..span.end,
    })
}

/// What follows a bold `Fix` in the middle of a paragraph.
fn inline_fix(prose: &str) -> Option<&str> {
    let lower = prose.to_ascii_lowercase();
    let forms = ["fix", "mitigation", "instruction", "solution"]
        .into_iter()
        .flat_map(|it| [format!("**{it}**:"), format!("**{it}:**")]);
    forms.into_iter().find_map(|form| Some(&prose[lower.find(&form)? + form.len()..]))
}

/// What follows `SIGN`, `SIGN #2` or `SIGN-007`, unless this is some other word or `Sign-in`.
fn after_sign_word(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(|it: char| !it.is_alphanumeric() && it != '`');
    let rest =
        text.get(..4).filter(|word| word.eq_ignore_ascii_case("sign")).map(|_| &text[4..])?;
    let id_start = rest.trim_start_matches([' ', '#', '-', '_']);
    let (id, after) = id_start.split_at(
        id_start
            .find(|it: char| !it.is_ascii_alphanumeric() && it != '-')
            .unwrap_or(id_start.len()),
    );
    if id.contains(|it: char| it.is_ascii_digit()) || id.eq_ignore_ascii_case("xxx") {
        return Some(after);
    }
    let next = rest.trim_start_matches(['*', ' ']);
    (next.is_empty() || next.starts_with([':', '：', '—', '–', '(']) || rest.starts_with(" - "))
        .then_some(rest)
}

fn sign_heading(title: &str) -> Option<&str> {
    after_sign_word(title).map(|rest| {
        rest.trim_start_matches([':', '：', '.', '-', '—', '–', ' ', '*']).trim_end_matches('*')
    })
}

/// The title in brackets, if any, and the text of `SIGN-001 (Title): text`.
fn sign_line<'a>(line: &Line<'a>) -> Option<(Option<&'a str>, &'a str)> {
    let rest = after_sign_word(without_marker(line.text))
        .filter(|_| line.kind == Kind::Text)?
        .trim_start_matches([' ', '*']);
    let (title, rest) = match rest.strip_prefix('(').and_then(|it| it.split_once(')')) {
        Some((title, rest)) => (Some(title), rest.trim_start_matches('*')),
        None => (None, rest),
    };
    let text = rest.strip_prefix([':', '：', '—', '–'])?;
    let text = text.strip_prefix("**").unwrap_or(text).trim();
    // `**Sign: Title** text` closes its bold after the title.
    match text.split_once("**").filter(|_| text.matches("**").count() % 2 == 1) {
        Some((whole, "")) => Some((title, whole)),
        Some((bold, after)) => {
            Some((title.or(Some(bold)), after.trim_start_matches([' ', ':', '-', '—', '–'])))
        }
        None => Some((title, text)),
    }
}

/// Drops an id such as `G1:` or `3.` from a heading.
fn without_id(title: &str) -> &str {
    let title = title.trim_start_matches(|it: char| !it.is_alphanumeric() && it != '`');
    let is_id = |id: &str| {
        id.len() <= 14
            && id.ends_with(|it: char| it.is_ascii_digit())
            && id.matches(' ').count() <= 1
    };
    title
        .split_once([':', '.'])
        .filter(|(id, rest)| is_id(id) && rest.starts_with(' '))
        .map_or(title, |(_, rest)| rest.trim())
}

/// Whether a heading opens a section of Signs. A file's own title only mentions them.
fn names_signs(title: &str, level: usize) -> bool {
    let mut words = title.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    let position = words.position(|word| word.eq_ignore_ascii_case("signs"));
    position.is_some_and(|at| at == 0 || level > 1 && at <= 2) && sign_heading(title).is_none()
}

fn explains_format(title: &str) -> bool {
    let title = title.to_lowercase();
    let title = title.trim_start_matches(|it: char| !it.is_alphanumeric());
    ["how to add", "adding a sign", "adding new", "sign format", "how to use"]
        .iter()
        .any(|start| title.starts_with(start))
        || checkrail_effects::text::among(title, "format template meta")
}

/// A line such as `- **Trigger**: [When it applies]`, wherever it stands.
fn is_blank_form(line: &Line) -> bool {
    let label = if line.kind == Kind::Text {
        line.label()
    } else {
        super::lines::label_of(line.text, Kind::Text)
    };
    label.is_some_and(|it| it.rank == 0 && !it.value.is_empty() && is_placeholder(it.value))
}
