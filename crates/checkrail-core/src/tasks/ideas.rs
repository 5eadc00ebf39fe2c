//! The idea backlog: a Markdown table that scores each idea.

use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::slug;
use crate::loops::signature::hash;

pub const DEFAULT_FILE: &str = "knowledge/strategic/idea-backlog.md";
const COLUMNS: [&str; 5] = ["idea", "impact", "feasibility", "alignment", "score"];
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
                table.last_mut().into_iter().for_each(|row| row.push(span.clone()))
            }
            _ => {}
        }
    }
    tables
}

impl Backlog {
    pub fn parse(source: &str) -> Self {
        let (mut backlog, mut has_table) = (Self::default(), false);
        let (mut ids, mut titles) = (HashSet::new(), HashSet::new());
        for table in tables(source) {
            let Some((header, rows)) = table.split_first() else { continue };
            let column = |name: &str| {
                header.iter().position(|it| slug(&source[it.clone()]).starts_with(name))
            };
            let [Some(idea), Some(a), Some(b), Some(c), Some(score)] = COLUMNS.map(column) else {
                continue;
            };
            has_table = true;
            for row in rows {
                let cell = |at: usize| row.get(at).map_or("", |it| source[it.clone()].trim());
                let number = |at| cell(at).trim_matches(['*', '~', '`']).parse::<u32>().ok();
                let title = cell(idea).trim_matches(['*', '~']);
                let factors = [a, b, c].map(|at| number(at).filter(|it| (1..=5).contains(it)));
                let (product, mut id) =
                    (factors.into_iter().product::<Option<u32>>(), format!("idea:{}", slug(title)));
                let is_new = !title.is_empty() && titles.insert(title.to_lowercase());
                // `C++ port` and `C# port` have the same words.
                if !ids.insert(id.clone()) {
                    id = format!("{id}-{:08x}", hash(title));
                }
                let problem = match product {
                    _ if (0..row.len()).all(|at| cell(at).is_empty()) => continue,
                    _ if title.is_empty() => Some("an idea has no name".to_owned()),
                    _ if !is_new => Some(format!("`{title}` is listed twice")),
                    None => Some(format!(
                        "`{title}` needs an impact, feasibility and alignment from 1 to 5"
                    )),
                    Some(product) => (number(score) != Some(product)).then(|| {
                        format!(
                            "the score of `{title}` is `{}`, but its factors give {product}",
                            cell(score)
                        )
                    }),
                };
                backlog.problems.extend(problem.map(|it| (row[0].start, it)));
                let status = column("status").map(cell).unwrap_or_default().to_lowercase();
                let is_open = !cell(idea).contains("~~")
                    && !title.contains('✅')
                    && !CLOSED.iter().any(|it| status.trim_start_matches('*').starts_with(it));
                if let Some(score) = product.filter(|_| is_new) {
                    let start = row[idea].end - source[row[idea].clone()].trim_start().len();
                    let span = start..start + cell(idea).len();
                    backlog.ideas.push(Idea { id, title: title.to_owned(), score, is_open, span });
                }
            }
        }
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
