//! The idea backlog: a Markdown table that scores each idea.

use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::slug;
use crate::hash::hash;

pub const DEFAULT_FILE: &str = "knowledge/strategic/idea-backlog.md";
const CLOSED: [&str; 8] =
    ["done", "shipped", "complete", "implemented", "dropped", "rejected", "cancel", "✅"];

#[derive(Debug, Clone)]
pub struct Idea {
    pub id: String,
    pub title: String,
    /// Impact times feasibility times alignment.
    pub score: u32,
    pub is_open: bool,
    /// Where its title is in the file.
    span: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Backlog {
    pub ideas: Vec<Idea>,
    /// Each with its offset in the file.
    pub problems: Vec<(usize, String)>,
}

type Row = Vec<Range<usize>>;

/// Each table as its rows, the header first.
fn tables(source: &str) -> Vec<Vec<Row>> {
    let mut tables: Vec<Vec<Row>> = Vec::new();
    for (event, span) in Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter() {
        match (event, tables.last_mut()) {
            (Event::Start(Tag::Table(_)), _) => tables.push(Vec::new()),
            (Event::Start(Tag::TableHead | Tag::TableRow), Some(table)) => table.push(Vec::new()),
            (Event::Start(Tag::TableCell), Some(table)) => {
                if let Some(row) = table.last_mut() {
                    row.push(span);
                }
            }
            _ => {}
        }
    }
    tables
}

/// Which cell of a row holds what.
struct Columns {
    idea: usize,
    /// Impact, feasibility and alignment.
    factors: [usize; 3],
    score: usize,
    status: Option<usize>,
}

impl Columns {
    /// `None` for a table that is about something else.
    fn of(header: &Row, source: &str) -> Option<Self> {
        let column = |name: &str| {
            header.iter().position(|cell| slug(&source[cell.clone()]).starts_with(name))
        };
        Some(Self {
            idea: column("idea")?,
            factors: [column("impact")?, column("feasibility")?, column("alignment")?],
            score: column("score")?,
            status: column("status"),
        })
    }
}

/// Reads rows into a backlog, and remembers which ids and titles are taken.
#[derive(Default)]
struct Reader<'a> {
    source: &'a str,
    backlog: Backlog,
    ids: HashSet<String>,
    titles: HashSet<String>,
}

impl Reader<'_> {
    fn read_row(&mut self, row: &Row, columns: &Columns) {
        let source = self.source;
        let cell = |column: usize| row.get(column).map_or("", |span| source[span.clone()].trim());
        let number = |column| cell(column).trim_matches(['*', '~', '`']).parse::<u32>().ok();
        let written = cell(columns.idea);
        let title = written.trim_matches(['*', '~']);
        let id = self.claim_id(title);
        if (0..row.len()).all(|column| cell(column).is_empty()) {
            return;
        }
        let mut complain = |message: String| self.backlog.problems.push((row[0].start, message));
        if title.is_empty() {
            complain("an idea has no name".to_owned());
            return;
        }
        if !self.titles.insert(title.to_lowercase()) {
            complain(format!("`{title}` is listed twice"));
            return;
        }
        let factors =
            columns.factors.map(|column| number(column).filter(|factor| (1..=5).contains(factor)));
        let Some(score) = factors.into_iter().product::<Option<u32>>() else {
            complain(format!("`{title}` needs an impact, feasibility and alignment from 1 to 5"));
            return;
        };
        if number(columns.score) != Some(score) {
            let given = cell(columns.score);
            complain(format!("the score of `{title}` is `{given}`, but its factors give {score}"));
        }

        let status = columns.status.map(cell).unwrap_or_default().to_lowercase();
        let has_closed_status =
            CLOSED.iter().any(|word| status.trim_start_matches('*').starts_with(word));
        let is_open = !written.contains("~~") && !title.contains('✅') && !has_closed_status;
        let padded = &row[columns.idea];
        let start = padded.end - source[padded.clone()].trim_start().len();
        let span = start..start + written.len();
        self.backlog.ideas.push(Idea { id, title: title.to_owned(), score, is_open, span });
    }

    fn claim_id(&mut self, title: &str) -> String {
        let id = format!("idea:{}", slug(title));
        // `C++ port` and `C# port` have the same words.
        if self.ids.insert(id.clone()) { id } else { format!("{id}-{:08x}", hash(title)) }
    }
}

impl Backlog {
    pub fn parse(source: &str) -> Self {
        let mut reader = Reader { source, ..Reader::default() };
        let mut has_table = false;
        for table in tables(source) {
            let Some((header, rows)) = table.split_first() else { continue };
            let Some(columns) = Columns::of(header, source) else { continue };
            has_table = true;
            for row in rows {
                reader.read_row(row, &columns);
            }
        }
        let mut backlog = reader.backlog;
        if !has_table {
            let message =
                "there is no table with the columns Idea, Impact, Feasibility, Alignment and Score";
            backlog.problems.push((0, message.to_owned()));
        }
        backlog.ideas.sort_by_key(|idea| std::cmp::Reverse(idea.score));
        backlog
    }
}

impl Idea {
    /// The file with this idea struck through.
    pub fn closed_in(&self, source: &str) -> String {
        let Range { start, end } = self.span;
        format!("{}~~{}~~{}", &source[..start], &source[start..end], &source[end..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn titles_that_differ_only_in_marks_are_two_ideas() {
        let source = "| Idea | Impact | Feasibility | Alignment | Score |\n|-|-|-|-|-|\n\
                      | C++ port |3|3|3|27|\n| C# port |3|3|2|18|\n";
        let Backlog { ideas, problems } = Backlog::parse(source);
        assert!(problems.is_empty() && ideas[0].id != ideas[1].id);
        let after = Backlog::parse(&ideas[0].closed_in(source)).ideas;
        assert!(!after[0].is_open && after[1].is_open && after[1].id == ideas[1].id);
    }
}
