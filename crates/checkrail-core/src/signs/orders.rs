//! The lines that are enforced: `Enforce:`, `Forbidden:`, `Allowed:` and the limits on calls.
//! Each has a fixed form. Nothing is ever guessed from prose.

use checkrail_effects::text::{among, clip};

use super::lines::{Field, Kind, Line, name_and_value, without_marker};
use super::{Sign, one_line, scope};
use crate::config::Limit;
use crate::finding::Action;
use crate::rules::{List, Rule};

#[derive(Debug, Clone, PartialEq)]
pub enum Order {
    /// A rule without its id and message, which come from the Sign.
    Rule(Box<Rule>),
    Require {
        first: String,
        before: String,
    },
    Limit(Limit),
    Plan {
        command: String,
    },
}

#[derive(Debug, Clone)]
pub struct Directive {
    pub line: usize,
    pub text: String,
    /// The index of the Sign that it is part of.
    pub sign: Option<usize>,
    /// What it asks for, which may be nothing, or why it is not understood.
    pub orders: Result<Vec<Order>, String>,
    /// It is an `Enforce:` line, so failing to understand it is an error rather than a remark.
    pub is_explicit: bool,
}

/// A line's text without its bullet, emphasis or `Instruction:` label.
fn statement<'a>(line: &Line<'a>) -> &'a str {
    let labelled = line.label().filter(|label| label.field == Field::Instruction);
    labelled.map_or_else(|| without_marker(line.text), |label| label.value)
}

fn boundary<'a>(line: &Line<'a>) -> Option<(bool, &'a str)> {
    let (name, list) = name_and_value(statement(line)).filter(|_| line.kind == Kind::Text)?;
    let forbids = name.eq_ignore_ascii_case("forbidden");
    (forbids || name.eq_ignore_ascii_case("allowed")).then_some((forbids, list))
}

pub(super) fn is_directive(line: &Line) -> bool {
    line.label().is_some_and(|it| it.field == Field::Enforce)
        || boundary(line).is_some()
        || call_limits(line).is_some()
}

pub(super) fn find(lines: &[Line], signs: &[Sign]) -> Vec<Directive> {
    let mut found = Vec::new();
    // Whether the list that follows a bare `Forbidden:` or `Allowed:` forbids, and that line.
    let mut open_list: Option<(bool, &Line)> = None;
    for (at, line) in lines.iter().enumerate() {
        if matches!(line.kind, Kind::Blank | Kind::Comment) {
            continue;
        }
        let own_sign = || signs.iter().position(|sign| sign.span.contains(&line.span.start));
        let mut add = |text: &str, orders, is_explicit| {
            let sign = own_sign();
            found.push(Directive {
                line: line.number,
                text: one_line(text),
                sign,
                orders,
                is_explicit,
            });
        };
        open_list = open_list.filter(|(_, lead)| {
            line.is_item() && (!lead.is_item() || line.indent() > lead.indent())
        });
        let enforce = line.label().filter(|label| label.field == Field::Enforce);
        if let Some(label) = enforce {
            add(label.value, parse_enforcement(label.value).map(|order| vec![order]), true);
        } else if let Some(limits) = call_limits(line) {
            let limits = match scope::confining(own_sign().map(|it| &signs[it]), &lines[..at]) {
                Some(prose) => Err(format!(
                    "it is only about \"{}\", which is prose; name those calls in an `Enforce: limit` line",
                    clip(&one_line(prose), 60)
                )),
                None => limits,
            };
            add(statement(line), limits, false);
        } else if let Some((forbids, list)) =
            boundary(line).or(open_list.map(|(forbids, _)| (forbids, without_marker(line.text))))
        {
            if list.is_empty() {
                open_list = Some((forbids, line));
            }
            let mut access = Access::default();
            for item in split_items(list) {
                let label = if forbids { "Forbidden" } else { "Allowed" };
                add(&format!("{label}: {item}"), parse_boundary(item, forbids, &mut access), false);
            }
        }
    }
    found
}

/// Splits at the commas that are not inside brackets.
fn split_items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_i32;
    let items = list.split(move |it| {
        depth += i32::from(matches!(it, '(' | '{')) - i32::from(matches!(it, ')' | '}'));
        matches!(it, ',' | ';') && depth <= 0
    });
    items.map(str::trim).filter(|item| !item.is_empty())
}

/// The verbs last seen in a list, which hold for the paths after them.
#[derive(Clone, Copy, Default)]
struct Access {
    reads: bool,
    writes: bool,
}

fn parse_boundary(item: &str, forbids: bool, access: &mut Access) -> Result<Vec<Order>, String> {
    let (item, remark) = item.split_once(" (").unwrap_or((item, ""));
    let exceptions = remark.trim_end_matches([')', '.']).split_once("xcept ").map(|(_, it)| it);
    let remark = remark.to_lowercase();
    let asks = ["review", "approv", "confirm"].iter().any(|word| remark.contains(word))
        && !remark.starts_with("no ")
        && (forbids || !remark.starts_with("without"));
    let mut words: Vec<&str> = item.split_whitespace().collect();
    let path = words.pop().unwrap_or_default().trim_end_matches('.').trim_matches(['`', '"', '\'']);
    let verbs = words.join(" ").to_lowercase();
    let verbs: Vec<&str> =
        verbs.split(|it: char| !it.is_alphabetic()).filter(|it| !among(it, " and or to")).collect();
    let is_path = path.contains(['/', '*', '.']) || item.contains('`') && !item.contains(' ');
    if !is_path || !verbs.iter().all(|verb| among(verb, "read write edit modify delete")) {
        return Err("it is not a path, so it is left to the agent's judgement".to_owned());
    }
    if !verbs.is_empty() {
        *access = Access {
            reads: verbs.contains(&"read"),
            writes: verbs.iter().any(|verb| *verb != "read"),
        };
    }
    let mut globs = List(vec![in_project(path)?]);
    let excepted = exceptions.into_iter().flat_map(|it| it.split([' ', ',', '`']));
    for word in excepted.filter(|word| !among(word, " for and or")) {
        if !word.contains(['/', '*', '.']) {
            return Err(
                "its exception is not a path, so it is left to the agent's judgement".to_owned()
            );
        }
        globs.0.push(format!("!{}", in_project(word)?));
    }
    let is_readable = forbids && remark.replace(['-', ' '], "").starts_with("readonly");
    let access = if is_readable { Access { reads: false, writes: true } } else { *access };
    let every = !access.reads && !access.writes;
    let rule = Rule {
        read: if access.reads || every && !asks { globs.clone() } else { List::default() },
        write: if access.writes || every { globs } else { List::default() },
        action: if asks { Action::Ask } else { Action::Deny },
        ..Rule::default()
    };
    Ok(if forbids || asks { vec![Order::Rule(rule.into())] } else { Vec::new() })
}

/// In a Signs file a leading slash is the top of the project.
fn in_project(glob: &str) -> Result<String, String> {
    fast_glob::validate(glob)
        .map_err(|error| format!("`{glob}` is not a valid path pattern: {error}"))?;
    Ok(if glob.starts_with('/') { format!(".{glob}") } else { glob.to_owned() })
}

/// `Max 10 tool calls per iteration` and `Stop after 3 consecutive errors`, at the start of a line.
fn call_limits(line: &Line) -> Option<Result<Vec<Order>, String>> {
    let text = statement(line).trim_start_matches(['*', '_']);
    let start = text.get(..3).filter(|_| line.kind == Kind::Text)?;
    if !start.eq_ignore_ascii_case("max") && !start.eq_ignore_ascii_case("sto") {
        return None;
    }
    let text = text.to_lowercase().replace(['*', '_', '`', ':'], "").replace(",0", "0");
    let limit = |clause: &str| {
        let words: Vec<&str> =
            clause.split_whitespace().filter(|word| !among(word, "of tool")).collect();
        Some(Order::Limit(match words[..] {
            ["max" | "maximum", count, "calls" | "call", "per", scope, ..]
            | ["max", count, "per", scope] => scoped(count, scope).ok()?,
            ["stop", "after", count, "consecutive", "errors", ..]
            | ["stop", "after", count, "errors", "in", "a", "row", ..] => {
                Limit { errors_in_a_row: Some(count.parse().ok()?), ..Limit::default() }
            }
            _ => return None,
        }))
    };
    let mut clauses = text.split([',', ';', '.', '(', '—']);
    let first = clauses.next()?;
    // What is in brackets after a limit may say what it is for.
    let mut remarks = text.split('(').skip(1);
    let is_narrower = scope::is_qualified(first) || remarks.any(scope::names_a_subject);
    if is_narrower && (first.contains("calls per") || limit(first).is_some()) {
        return Some(Err(
            "it is about some calls only; name them in an `Enforce: limit` line".to_owned()
        ));
    }
    let others = clauses.filter(|it| !scope::is_qualified(it)).filter_map(limit);
    Some(Ok([limit(first)?].into_iter().chain(others).collect()))
}

fn scoped(count: &str, scope: &str) -> Result<Limit, String> {
    let count = Some(count.parse().map_err(|_| format!("`{count}` is not a count"))?);
    match scope {
        "iteration" | "prompt" => Ok(Limit { per_iteration: count, ..Limit::default() }),
        "session" => Ok(Limit { per_session: count, ..Limit::default() }),
        _ => Err("a limit is `per iteration` or `per session`".to_owned()),
    }
}

/// Reads what follows `Enforce:`.
pub fn parse_enforcement(text: &str) -> Result<Order, String> {
    // A value that holds a backtick is written between two.
    let pieces: Vec<&str> =
        text.trim().split(if text.contains("``") { "``" } else { "`" }).collect();
    let values: Vec<String> =
        pieces.iter().skip(1).step_by(2).map(|value| value.trim().to_owned()).collect();
    if pieces.len().is_multiple_of(2) || values.iter().any(String::is_empty) {
        return Err("a backtick is not closed, or has nothing in it".to_owned());
    }
    let shape = pieces.iter().step_by(2).copied().collect::<Vec<_>>().join(" _ ").to_lowercase();
    let mut words: Vec<&str> =
        shape.split([' ', '\t', ',', '.']).filter(|word| !among(word, " or and")).collect();
    words.dedup_by(|next, previous| *next == "_" && *previous == "_");
    let globs = |values: &[String]| {
        values.iter().map(|glob| in_project(glob)).collect::<Result<_, _>>().map(List)
    };
    let subject = |kind: &str| match kind {
        "command" => Limit { command: List(values.clone()), ..Limit::default() },
        _ => Limit { tool: List(values.clone()), ..Limit::default() },
    };
    if words.contains(&"command") || words.contains(&"require") {
        values.iter().find_map(|it| crate::rules::command_mistake(it)).map_or(Ok(()), Err)?;
    }
    let rule = match (&words[..], &values[..]) {
        (["require", "_", "before", "_"], [first, before]) => {
            return Ok(Order::Require { first: first.clone(), before: before.clone() });
        }
        (["plan", "command", "_"], [command]) => {
            return Ok(Order::Plan { command: command.clone() });
        }
        (["limit", count, "calls", "per", scope], _) => {
            return scoped(count, scope).map(Order::Limit);
        }
        (["limit", count, kind @ ("command" | "tool"), "_", "per", scope], _) => {
            let Limit { command, tool, .. } = subject(kind);
            return Ok(Order::Limit(Limit { command, tool, ..scoped(count, scope)? }));
        }
        (["limit", count, "errors", "in", "a", "row", rest @ ..], _)
            if matches!(rest, [] | ["from", "command" | "tool", "_"]) =>
        {
            let errors_in_a_row = scoped(count, "session")?.per_session;
            return Ok(Order::Limit(Limit {
                errors_in_a_row,
                ..subject(rest.get(1).unwrap_or(&""))
            }));
        }
        ([_, "command", "_"], _) => {
            Rule { command: List(values.clone()), ignore_case: true, ..Rule::default() }
        }
        ([_, "tool", "_"], _) => Rule { tool: List(values.clone()), ..Rule::default() },
        ([_, "write", "_"], _) => Rule { write: globs(&values)?, ..Rule::default() },
        ([_, "read", "_"], _) => Rule { read: globs(&values)?, ..Rule::default() },
        ([_, "content", "_"], _) => Rule { content: List(values.clone()), ..Rule::default() },
        ([_, "content", "_", "in", "_"], [pattern, paths @ ..]) => {
            Rule { content: List(vec![pattern.clone()]), write: globs(paths)?, ..Rule::default() }
        }
        _ => return Err("expected a form such as: deny command `npm install`".to_owned()),
    };
    rule.dead_pattern().map_or(Ok(()), |(_, why)| Err(why))?;
    match words[0].parse()? {
        Action::Pass => Err("a Sign can only tighten".to_owned()),
        action => Ok(Order::Rule(Rule { action, ..rule }.into())),
    }
}

impl std::fmt::Display for Order {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Rule(rule) => {
                let written = if rule.content.is_empty() { "changing" } else { "in" };
                let parts = [
                    ("running", &rule.command),
                    ("calling", &rule.tool),
                    ("adding", &rule.content),
                    ("reading", &rule.read),
                    (written, &rule.write),
                ];
                write!(formatter, "{}", rule.action)?;
                let mut given = parts.iter().filter(|(_, list)| !list.is_empty());
                given.try_for_each(|(verb, list)| {
                    write!(formatter, " {verb} `{}`", list.join("`, `"))
                })
            }
            Self::Require { first, before } => write!(
                formatter,
                "deny `{before}` unless `{first}` has succeeded since the last edit"
            ),
            Self::Limit(limit) => write!(
                formatter,
                "ask after {}",
                limit.bounds().map(|it| limit.describe(it)).collect::<Vec<_>>().join(", ")
            ),
            Self::Plan { command } => {
                write!(formatter, "deny `{command}` without an approved plan")
            }
        }
    }
}
