//! `find`: which files it selects, and what it does to them.

use super::{Process, spawn};
use crate::data::Data;
use crate::disk::FileKind;
use crate::text::{UNKNOWN, UNKNOWN_TEXT, is_exact};
use crate::tracer::Tracer;
use crate::{path, shell};

/// With more matches than this, the selection stays "something under this folder".
const MAX_MATCHES: usize = 20_000;
const MAX_TERMS: usize = 1000;

/// A part of find's expression.
enum Term {
    And(Vec<Term>),
    Or(Vec<Term>),
    Not(Box<Term>),
    Name {
        pattern: String,
        any_case: bool,
    },
    Path {
        pattern: String,
        any_case: bool,
    },
    Kind(String),
    Empty,
    Prune,
    /// An index into [`Search::actions`].
    Act(usize),
    /// A test that we do not evaluate, such as an age or a size.
    Maybe,
    True,
}

enum Action {
    Delete,
    Print(char),
    Execute { words: Vec<Data>, at_once: bool },
}

/// The arguments still to be parsed, and what parsing has found beside the expression.
struct Search<'a> {
    rest: &'a [Data],
    actions: Vec<Action>,
    min_depth: usize,
    max_depth: usize,
}

/// A file that the search comes to.
struct Visit<'a> {
    /// As find prints it.
    name: &'a str,
    /// Where it is on the disk.
    path: &'a str,
    kind: FileKind,
    depth: usize,
}

struct Entry<'a> {
    name: &'a str,
    kind: FileKind,
    is_empty: bool,
}

pub(super) fn find(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let start = process
        .args
        .iter()
        .take_while(|arg| matches!(arg.as_str(), "-H" | "-L" | "-P" | "-E" | "-x"))
        .count();
    let is_root = |arg: &&Data| !arg.starts_with('-') && !matches!(arg.as_str(), "(" | "!");
    let count = process.args[start..].iter().take_while(is_root).count();
    let (roots, rest) = process.args[start..].split_at(count);
    if rest.len() > MAX_TERMS {
        tracer.unreadable(format!("find has more than {MAX_TERMS} arguments"));
        return None;
    }
    let mut search = Search { rest, actions: Vec::new(), min_depth: 0, max_depth: usize::MAX };
    let mut expression = search.or();
    if search.actions.is_empty() {
        expression = Term::And(vec![expression, search.act(Action::Print('\n'))]);
    }
    let mut selected = vec![Vec::new(); search.actions.len()];
    let here = [Data::new(".")];
    let roots = if roots.is_empty() { &here } else { roots };
    for root in roots {
        search.select(tracer, process, root, &expression, &mut selected);
    }
    let mut output = Data::default();
    for (action, names) in search.actions.iter().zip(&selected) {
        output.push(&perform(tracer, process, action, names));
    }
    Some(output)
}

fn perform(tracer: &mut Tracer, process: &Process, action: &Action, names: &[String]) -> Data {
    let mut output = Data::default();
    match action {
        Action::Delete => {
            for name in names {
                tracer.delete(process.state, name);
            }
        }
        Action::Print(end) => output.text.extend(names.iter().map(|name| format!("{name}{end}"))),
        Action::Execute { words, at_once: true } => {
            let fixed = words.iter().filter(|word| word.text != "{}").cloned();
            let words: Vec<Data> = fixed.chain(names.iter().map(Data::new)).collect();
            output = spawn(tracer, process.state, &words, None);
        }
        Action::Execute { words, .. } => {
            for name in names {
                let filled = words.iter().map(|word| word.with_text(word.replace("{}", name)));
                output.push(&spawn(tracer, process.state, &filled.collect::<Vec<_>>(), None));
            }
        }
    }
    output
}

impl Search<'_> {
    fn next(&mut self) -> String {
        self.rest.split_off_first().map(|arg| arg.text.clone()).unwrap_or_default()
    }

    /// Moves past the next argument if it is one of `words`, and returns whether it did.
    fn consume(&mut self, words: &[&str]) -> bool {
        let found = self.rest.first().is_some_and(|arg| words.contains(&arg.as_str()));
        if found {
            self.next();
        }
        found
    }

    fn or(&mut self) -> Term {
        let mut choices = vec![self.and()];
        while self.consume(&["-o", "-or", ","]) {
            choices.push(self.and());
        }
        Term::Or(choices)
    }

    fn and(&mut self) -> Term {
        let mut terms = Vec::new();
        while self.rest.first().is_some_and(|arg| !matches!(arg.as_str(), "-o" | "-or" | "," | ")"))
        {
            terms.push(self.term());
        }
        Term::And(terms)
    }

    fn act(&mut self, action: Action) -> Term {
        self.actions.push(action);
        Term::Act(self.actions.len() - 1)
    }

    fn term(&mut self) -> Term {
        let word = self.next();
        let any_case = word.starts_with("-i");
        match word.as_str() {
            "(" => {
                let inner = self.or();
                self.consume(&[")"]);
                inner
            }
            "!" | "-not" => Term::Not(Box::new(self.term())),
            "-name" | "-iname" => Term::Name { pattern: self.next(), any_case },
            "-path" | "-ipath" | "-wholename" => Term::Path { pattern: self.next(), any_case },
            "-type" => Term::Kind(self.next()),
            "-empty" => Term::Empty,
            "-prune" => Term::Prune,
            "-mindepth" => {
                self.min_depth = self.next().parse().unwrap_or(0);
                Term::True
            }
            "-maxdepth" => {
                self.max_depth = self.next().parse().unwrap_or(usize::MAX);
                Term::True
            }
            "-delete" => self.act(Action::Delete),
            "-print" => self.act(Action::Print('\n')),
            "-print0" => self.act(Action::Print('\0')),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let length =
                    self.rest.iter().take_while(|arg| !matches!(arg.as_str(), ";" | "+")).count();
                let words = self.rest.split_off(..length).unwrap_or_default().to_vec();
                let at_once = self.next() == "+";
                self.act(Action::Execute { words, at_once })
            }
            "-a" | "-and" | "-depth" | "-xdev" | "-true" => Term::True,
            _ => Term::Maybe,
        }
    }

    /// Adds the names under `root` that reach each action.
    fn select(
        &self,
        tracer: &mut Tracer,
        process: &Process,
        root: &str,
        term: &Term,
        selected: &mut [Vec<String>],
    ) {
        let Some(target) = tracer.unfollowed_target(process.state, root) else { return };
        let before: Vec<usize> = selected.iter().map(Vec::len).collect();
        let in_project = path::contains(tracer.project, &target.path);
        // Outside the project the place alone decides, so the files there are not listed.
        if in_project && !target.remote && target.is_exact() && tracer.request_close_look() {
            let Some(kind) = tracer.kind(&target) else { return };
            let visit = Visit { name: root, path: &target.path, kind, depth: 0 };
            if self.walk(tracer, &visit, term, selected).is_some() {
                return;
            }
        }
        // The files are not known, so partly unknown names take the place of any found so far.
        let mut patterns = Vec::new();
        term.collect_name_patterns(&mut patterns);
        if patterns.is_empty() {
            patterns.push(UNKNOWN_TEXT.to_owned());
        }
        let folder = root.trim_end_matches('/');
        for (names, length) in selected.iter_mut().zip(before) {
            names.truncate(length);
            names.extend(patterns.iter().map(|name| format!("{folder}/{UNKNOWN}/{name}")));
        }
    }

    /// `None` if there is too much to list.
    fn walk(
        &self,
        tracer: &mut Tracer,
        visit: &Visit,
        term: &Term,
        selected: &mut [Vec<String>],
    ) -> Option<()> {
        let Visit { name, path, kind, depth } = *visit;
        if kind == FileKind::Unknown {
            return None;
        }
        let is_empty = match kind {
            _ if !term.mentions_empty() => false,
            FileKind::Directory => tracer.list(path)?.is_empty(),
            _ => tracer.files.disk.read(path, 1).is_some_and(|start| start.is_empty()),
        };
        let mut reached = Vec::new();
        let mut pruned = false;
        if depth >= self.min_depth {
            term.evaluate(&Entry { name, kind, is_empty }, true, &mut reached, &mut pruned);
        }
        for action in reached {
            selected[action].push(name.to_owned());
            if selected[action].len() > MAX_MATCHES {
                return None;
            }
        }
        if kind == FileKind::Directory && !pruned && depth < self.max_depth {
            for (child, kind) in tracer.list(path)? {
                let name = path::join(name, &child);
                let path = path::join(path, &child);
                self.walk(
                    tracer,
                    &Visit { name: &name, path: &path, kind, depth: depth + 1 },
                    term,
                    selected,
                )?;
            }
        }
        Some(())
    }
}

impl Term {
    /// The term's truth, if known. Collects the actions it may reach; prunes only if `certain`.
    fn evaluate(
        &self,
        entry: &Entry,
        certain: bool,
        reached: &mut Vec<usize>,
        pruned: &mut bool,
    ) -> Option<bool> {
        match self {
            Self::And(terms) | Self::Or(terms) => {
                // One true term decides an `Or`, and one false term decides an `And`.
                let decisive = matches!(self, Self::Or(_));
                let mut known = true;
                for term in terms {
                    match term.evaluate(entry, certain && known, reached, pruned) {
                        Some(truth) if truth == decisive => return Some(decisive),
                        Some(_) => {}
                        None => known = false,
                    }
                }
                if known { Some(!decisive) } else { None }
            }
            Self::Not(term) => term.evaluate(entry, certain, reached, pruned).map(|truth| !truth),
            Self::Name { pattern, any_case } => {
                matches(pattern, path::file_name(entry.name), *any_case)
            }
            Self::Path { pattern, any_case } => matches(pattern, entry.name, *any_case),
            Self::Kind(letters) => Some(match entry.kind {
                FileKind::File => letters.contains('f'),
                FileKind::Directory => letters.contains('d'),
                FileKind::Symlink => letters.contains('l'),
                FileKind::Special => letters.contains(['b', 'c', 'p', 's']),
                FileKind::Unknown => true,
            }),
            Self::Empty => Some(entry.is_empty),
            Self::Prune => {
                if certain {
                    *pruned = true;
                }
                Some(true)
            }
            Self::Act(action) => {
                reached.push(*action);
                Some(true)
            }
            Self::Maybe => None,
            Self::True => Some(true),
        }
    }

    fn mentions_empty(&self) -> bool {
        match self {
            Self::And(terms) | Self::Or(terms) => terms.iter().any(Self::mentions_empty),
            Self::Not(term) => term.mentions_empty(),
            other => matches!(other, Self::Empty),
        }
    }

    /// Adds partly unknown names, such that every selected file has one of them. Returns false if
    /// the term does not narrow down the names.
    fn collect_name_patterns(&self, patterns: &mut Vec<String>) -> bool {
        match self {
            Self::Name { pattern, .. } => {
                patterns.push(pattern.replace(['*', '?'], UNKNOWN_TEXT));
                true
            }
            Self::And(terms) => terms.iter().any(|term| term.collect_name_patterns(patterns)),
            Self::Or(choices) => {
                let known = patterns.len();
                let mut selecting = choices.iter().filter(|choice| !choice.only_prunes());
                let all = selecting.all(|choice| choice.collect_name_patterns(patterns));
                if !all {
                    patterns.truncate(known);
                }
                all
            }
            _ => false,
        }
    }

    fn only_prunes(&self) -> bool {
        matches!(self, Self::And(terms) if matches!(terms.last(), Some(Self::Prune)))
    }
}

/// `None` if the pattern is partly unknown.
fn matches(pattern: &str, text: &str, any_case: bool) -> Option<bool> {
    if !is_exact(pattern) {
        return None;
    }
    if any_case {
        return Some(shell::matches_pattern(&pattern.to_lowercase(), &text.to_lowercase()));
    }
    Some(shell::matches_pattern(pattern, text))
}
