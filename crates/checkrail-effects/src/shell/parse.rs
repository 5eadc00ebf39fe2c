//! Turns rable's syntax tree into ours. No other module knows rable.

use std::rc::Rc;

use rable::{ListOperator, Node, NodeKind};

use super::scan::{self, Origin};
use crate::syntax::{Arm, Command, Redirect};

/// How many shorter prefixes are tried to find the lines that run before a syntax error.
const RECOVERY_ATTEMPTS: usize = 16;
/// The first descriptor that bash picks for `{name}>file`. It is never one of the standard three.
const PICKED_DESCRIPTOR: u32 = 10;

/// Why some code could not be read.
pub(super) struct Unread {
    pub summary: String,
    detail: Option<String>,
}

impl Unread {
    pub fn in_full(self) -> String {
        match self.detail {
            Some(detail) => format!("{} ({detail})", self.summary),
            None => self.summary,
        }
    }
}

/// The commands that would run. After a syntax error these are the lines before it, and the
/// second value says why the rest could not be read.
pub(super) fn parse(source: &str, origin: Origin) -> (Command, Option<Unread>) {
    if let Err(limit) = scan::check_limits(source, origin) {
        return (Command::NOTHING, Some(Unread { summary: limit.to_string(), detail: None }));
    }
    let error = match parse_whole(source) {
        Ok(command) => return (command, None),
        Err(error) => error,
    };
    let line_ends: Vec<usize> =
        source.match_indices('\n').map(|(at, _)| at).take(error.line().saturating_sub(1)).collect();
    let mut prefixes = line_ends.iter().rev().take(RECOVERY_ATTEMPTS).map(|end| &source[..*end]);
    let before = prefixes.find_map(|prefix| parse_whole(prefix).ok());
    let cause = Unread {
        summary: format!("line {} is not valid bash", error.line()),
        detail: Some(error.message().to_owned()),
    };
    (before.unwrap_or(Command::NOTHING), Some(cause))
}

fn parse_whole(source: &str) -> rable::Result<Command> {
    // With extended globs on, `!(command)` would be a word, so they are only the second try.
    let nodes = rable::parse(source, false)
        .or_else(|error| rable::parse(source, true).map_err(|_| error))?;
    let mut lowering = Lowering::default();
    let command = lowering.sequence(nodes);
    if lowering.counting_loops.is_empty() || !source.contains("<<") {
        return Ok(command);
    }
    // rable loses heredocs inside `for ((…))`, but not inside the equivalent `for _ in $((…))`.
    let mut rewritten = String::with_capacity(source.len());
    let mut in_head = false;
    for (position, character) in source.chars().enumerate() {
        if lowering.counting_loops.binary_search(&position).is_ok() {
            in_head = true;
        }
        if in_head && character == '(' {
            rewritten.push_str(" _ in $");
            in_head = false;
        }
        rewritten.push(character);
    }
    Ok(lowering.sequence(rable::parse(&rewritten, true)?))
}

/// Converts rable's nodes to commands.
#[derive(Default)]
struct Lowering {
    /// Character positions of the `for ((…))` loops seen, in order.
    counting_loops: Vec<usize>,
}

impl Lowering {
    fn sequence(&mut self, nodes: Vec<Node>) -> Command {
        Command::Sequence(nodes.into_iter().map(|node| self.command(node)).collect())
    }

    fn boxed(&mut self, node: Node) -> Box<Command> {
        Box::new(self.command(node))
    }

    fn command(&mut self, node: Node) -> Command {
        let (command, redirects) = match node.kind {
            NodeKind::Command { assignments, words: names, redirects } => (
                Command::Simple { assignments: words(assignments), words: words(names) },
                redirects,
            ),
            NodeKind::If { condition, then_body, else_body, redirects } => {
                let condition = self.boxed(*condition);
                let then = self.boxed(*then_body);
                let otherwise = else_body.map_or(Command::NOTHING, |body| self.command(*body));
                (Command::If { condition, then, otherwise: Box::new(otherwise) }, redirects)
            }
            NodeKind::While { condition, body, redirects }
            | NodeKind::Until { condition, body, redirects } => {
                let condition = self.boxed(*condition);
                let body = self.boxed(*body);
                (Command::While { condition, body }, redirects)
            }
            NodeKind::For { var: name, words: list, body, redirects }
            | NodeKind::Select { var: name, words: list, body, redirects } => {
                let words = list.map_or_else(|| vec!["\"$@\"".to_owned()], words);
                (Command::For { name, words, body: self.boxed(*body) }, redirects)
            }
            NodeKind::ForArith { init, cond, incr, body, redirects } => {
                self.counting_loops.push(node.span.start);
                let words = vec![format!("$(({init};{cond};{incr}))")];
                (Command::For { name: "_".to_owned(), words, body: self.boxed(*body) }, redirects)
            }
            NodeKind::Case { word: subject, patterns, redirects } => {
                let arms = patterns.into_iter().map(|arm| Arm {
                    patterns: words(arm.patterns),
                    body: arm.body.map_or(Command::NOTHING, |body| self.command(body)),
                    falls_through: arm.terminator.ends_with('&'),
                });
                (Command::Case { arms: arms.collect(), word: word(*subject) }, redirects)
            }
            NodeKind::Subshell { body, redirects } => {
                (Command::Subshell(self.boxed(*body)), redirects)
            }
            NodeKind::BraceGroup { body, redirects } => {
                (Command::Sequence(vec![self.command(*body)]), redirects)
            }
            NodeKind::ArithmeticCommand { raw_content, redirects, .. } => {
                (Command::Test(vec![format!("$(({raw_content}))")]), redirects)
            }
            NodeKind::ConditionalExpr { body, redirects } => {
                let mut terms = Vec::new();
                flatten_test(*body, &mut terms);
                (Command::Test(terms), redirects)
            }
            other => return self.unredirected(other),
        };
        if redirects.is_empty() {
            return command;
        }
        Command::Redirected(Box::new(command), redirects.into_iter().filter_map(redirect).collect())
    }

    fn unredirected(&mut self, kind: NodeKind) -> Command {
        match kind {
            NodeKind::List { items } => self.list(items),
            NodeKind::Pipeline { commands, .. } => {
                Command::Pipeline(commands.into_iter().map(|node| self.command(node)).collect())
            }
            NodeKind::Function { name, body } => {
                Command::Function { name, body: Rc::new(self.command(*body)) }
            }
            NodeKind::Coproc { command, .. } => Command::Background(self.boxed(*command)),
            NodeKind::Negation { pipeline } => Command::Not(self.boxed(*pipeline)),
            NodeKind::Time { pipeline, .. } => self.command(*pipeline),
            _ => Command::NOTHING,
        }
    }

    /// rable nests lists by precedence and to the left, so each has at most two items. Going down
    /// that side in a loop keeps a long list off the stack.
    fn list(&mut self, items: Vec<rable::ListItem>) -> Command {
        let mut right_sides = Vec::new();
        let mut items = items.into_iter();
        let mut joined = loop {
            let Some(first) = items.next() else { break Command::NOTHING };
            right_sides.push((first.operator, items.next()));
            match first.command.kind {
                NodeKind::List { items: inner } => items = inner.into_iter(),
                _ => break self.command(first.command),
            }
        };
        for (operator, item) in right_sides.into_iter().rev() {
            let right = item.map_or(Command::NOTHING, |item| self.command(item.command));
            joined = join(joined, operator, right);
        }
        joined
    }
}

fn join(left: Command, operator: Option<ListOperator>, right: Command) -> Command {
    let mut commands = match (operator, left) {
        (Some(ListOperator::And), left) => return Command::And(left.into(), right.into()),
        (Some(ListOperator::Or), left) => return Command::Or(left.into(), right.into()),
        (Some(ListOperator::Background), left) => vec![Command::Background(left.into())],
        (_, Command::Sequence(commands)) => commands,
        (_, left) => vec![left],
    };
    if right != Command::NOTHING {
        commands.push(right);
    }
    Command::Sequence(commands)
}

fn word(node: Node) -> String {
    match node.kind {
        NodeKind::Word { value, .. } | NodeKind::CondTerm { value, .. } => value,
        _ => String::new(),
    }
}

fn words(nodes: Vec<Node>) -> Vec<String> {
    nodes.into_iter().map(word).collect()
}

fn redirect(node: Node) -> Option<Redirect> {
    match node.kind {
        NodeKind::Redirect { op, target, fd, varfd } => Some(Redirect::File {
            descriptor: if varfd.is_some() {
                Some(PICKED_DESCRIPTOR)
            } else {
                u32::try_from(fd).ok()
            },
            operator: op,
            word: word(*target),
        }),
        NodeKind::HereDoc { content, quoted, .. } => {
            Some(Redirect::HereDocument { body: content, expands: !quoted })
        }
        _ => None,
    }
}

/// Adds the words and operators of a `[[ … ]]` test to `terms`, in the order they are written.
fn flatten_test(node: Node, terms: &mut Vec<String>) {
    match node.kind {
        NodeKind::UnaryTest { op, operand } => {
            terms.push(op);
            flatten_test(*operand, terms);
        }
        NodeKind::CondNot { operand } => {
            terms.push("!".to_owned());
            flatten_test(*operand, terms);
        }
        NodeKind::BinaryTest { op, left, right } => flatten_pair(*left, &op, *right, terms),
        NodeKind::CondAnd { left, right } => flatten_pair(*left, "-a", *right, terms),
        NodeKind::CondOr { left, right } => flatten_pair(*left, "-o", *right, terms),
        NodeKind::CondParen { inner } => flatten_test(*inner, terms),
        _ => terms.push(word(node)),
    }
}

fn flatten_pair(left: Node, operator: &str, right: Node, terms: &mut Vec<String>) {
    flatten_test(left, terms);
    terms.push(operator.to_owned());
    flatten_test(right, terms);
}
