//! `find` and `fd`: which files they select, and what they do to them.

use super::{Process, spawn};
use crate::data::Data;
use crate::disk::FileKind;
use crate::text::{UNKNOWN, UNKNOWN_TEXT, among, is_exact};
use crate::tracer::Tracer;
use crate::{path, shell};

/// With more matches than this, the selection stays "something under this folder".
const MAX_MATCHES: usize = 20_000;
const MAX_TERMS: usize = 1000;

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

struct Search<'a> {
    rest: &'a [Data],
    actions: Vec<Action>,
    depths: (usize, usize),
}

struct Entry<'a> {
    name: &'a str,
    kind: FileKind,
    is_empty: bool,
}

pub(super) fn find(t: &mut Tracer, p: &Process) -> Option<Data> {
    let start = p.args.iter().take_while(|arg| among(arg, "-H -L -P -E -x")).count();
    let is_root = |arg: &&Data| !arg.starts_with('-') && !among(arg, "( !");
    let count = p.args[start..].iter().take_while(is_root).count();
    let (roots, rest) = p.args[start..].split_at(count);
    if rest.len() > MAX_TERMS {
        t.unreadable(format!("find has more than {MAX_TERMS} arguments"));
        return None;
    }
    let mut search = Search { rest, actions: Vec::new(), depths: (0, usize::MAX) };
    let mut expression = search.or();
    if search.actions.is_empty() {
        expression = Term::And(vec![expression, search.act(Action::Print('\n'))]);
    }
    let mut selected = vec![Vec::new(); search.actions.len()];
    let here = [Data::new(".")];
    for root in if roots.is_empty() { &here } else { roots } {
        search.select(t, p, root, &expression, &mut selected);
    }
    let mut output = Data::default();
    for (action, names) in search.actions.iter().zip(&selected) {
        output.push(&perform(t, p, action, names));
    }
    Some(output)
}

fn perform(t: &mut Tracer, p: &Process, action: &Action, names: &[String]) -> Data {
    let mut output = Data::default();
    match action {
        Action::Delete => names.iter().for_each(|name| t.delete(p.state, name, false)),
        Action::Print(end) => output.text.extend(names.iter().map(|name| format!("{name}{end}"))),
        Action::Execute { words, at_once: true } => {
            let fixed = words.iter().filter(|word| word.text != "{}").cloned();
            let words: Vec<Data> = fixed.chain(names.iter().map(Data::new)).collect();
            output = spawn(t, p.state, &words, None);
        }
        Action::Execute { words, .. } => {
            for name in names {
                let filled = words.iter().map(|word| word.with_text(word.replace("{}", name)));
                output.push(&spawn(t, p.state, &filled.collect::<Vec<_>>(), None));
            }
        }
    }
    output
}

impl Search<'_> {
    fn next(&mut self) -> String {
        self.rest.split_off_first().map(|arg| arg.text.clone()).unwrap_or_default()
    }

    fn eat(&mut self, words: &str) -> bool {
        self.rest.first().is_some_and(|arg| among(arg, words)) && !self.next().is_empty()
    }

    fn or(&mut self) -> Term {
        let mut choices = vec![self.and()];
        while self.eat("-o -or ,") {
            choices.push(self.and());
        }
        Term::Or(choices)
    }

    fn and(&mut self) -> Term {
        let mut terms = Vec::new();
        while self.rest.first().is_some_and(|arg| !among(arg, "-o -or , )")) {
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
                self.eat(")");
                inner
            }
            "!" | "-not" => Term::Not(Box::new(self.term())),
            "-name" | "-iname" => Term::Name { pattern: self.next(), any_case },
            "-path" | "-ipath" | "-wholename" => Term::Path { pattern: self.next(), any_case },
            "-type" => Term::Kind(self.next()),
            "-empty" => Term::Empty,
            "-prune" => Term::Prune,
            "-mindepth" => {
                self.depths.0 = self.next().parse().unwrap_or(0);
                Term::True
            }
            "-maxdepth" => {
                self.depths.1 = self.next().parse().unwrap_or(usize::MAX);
                Term::True
            }
            "-delete" => self.act(Action::Delete),
            "-print" => self.act(Action::Print('\n')),
            "-print0" => self.act(Action::Print('\0')),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let length = self.rest.iter().take_while(|arg| !among(arg, "; +")).count();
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
        t: &mut Tracer,
        p: &Process,
        root: &str,
        term: &Term,
        selected: &mut [Vec<String>],
    ) {
        let Some(target) = t.target(p.state, root, false) else { return };
        let before: Vec<usize> = selected.iter().map(Vec::len).collect();
        let in_project = path::contains(t.project, &target.path);
        // Elsewhere the place decides, whatever is there just now.
        if in_project && !target.remote && target.is_exact() && t.looks_closely() {
            let Some(kind) = t.kind(&target) else { return };
            if self.walk(t, (root, &target.path, kind), 0, term, selected).is_some() {
                return;
            }
        }
        let mut patterns = Vec::new();
        term.name_patterns(&mut patterns);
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
        t: &mut Tracer,
        (name, real, kind): (&str, &str, FileKind),
        depth: usize,
        term: &Term,
        selected: &mut [Vec<String>],
    ) -> Option<()> {
        if kind == FileKind::Unknown {
            return None;
        }
        let tests_emptiness = term.mentions_empty();
        let is_empty = tests_emptiness
            && match kind {
                FileKind::Directory => t.list(real)?.is_empty(),
                _ => t.files.disk.read(real, 1).is_some_and(|start| start.is_empty()),
            };
        let (mut reached, mut pruned) = (Vec::new(), false);
        if depth >= self.depths.0 {
            term.evaluate(&Entry { name, kind, is_empty }, true, &mut reached, &mut pruned);
        }
        for action in reached {
            selected[action].push(name.to_owned());
            (selected[action].len() <= MAX_MATCHES).then_some(())?;
        }
        if kind == FileKind::Directory && !pruned && depth < self.depths.1 {
            for (child, kind) in t.list(real)? {
                let (name, real) = (path::join(name, &child), path::join(real, &child));
                self.walk(t, (&name, &real, kind), depth + 1, term, selected)?;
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
        let matches = |pattern: &str, text: &str, any_case: bool| {
            is_exact(pattern).then(|| match any_case {
                true => shell::matches_pattern(&pattern.to_lowercase(), &text.to_lowercase()),
                false => shell::matches_pattern(pattern, text),
            })
        };
        match self {
            Self::And(terms) | Self::Or(terms) => {
                let decisive = matches!(self, Self::Or(_));
                let mut known = true;
                for term in terms {
                    match term.evaluate(entry, certain && known, reached, pruned) {
                        Some(truth) if truth == decisive => return Some(decisive),
                        Some(_) => {}
                        None => known = false,
                    }
                }
                known.then_some(!decisive)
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
                *pruned |= certain;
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

    /// Adds names, partly unknown, of which every selected file has one. False if there are none.
    fn name_patterns(&self, patterns: &mut Vec<String>) -> bool {
        match self {
            Self::Name { pattern, .. } => {
                patterns.push(pattern.replace(['*', '?'], UNKNOWN_TEXT));
                true
            }
            Self::And(terms) => terms.iter().any(|term| term.name_patterns(patterns)),
            Self::Or(choices) => {
                let known = patterns.len();
                let mut selecting = choices.iter().filter(|choice| !choice.only_prunes());
                let all = selecting.all(|choice| choice.name_patterns(patterns));
                patterns.truncate(if all { patterns.len() } else { known });
                all
            }
            _ => false,
        }
    }

    fn only_prunes(&self) -> bool {
        matches!(self, Self::And(terms) if matches!(terms.last(), Some(Self::Prune)))
    }
}

/// Reworded as a `find`. A pattern is taken as plain text, which can only select more.
pub(super) fn fd(t: &mut Tracer, p: &Process) -> Option<Data> {
    let split = p.args.iter().position(|arg| among(arg, "-x -X --exec --exec-batch"));
    let (own, command) = p.args.split_at(split.unwrap_or(p.args.len()));
    let options =
        crate::options::Options::parse(own, "-e --extension -t --type -d --max-depth -E --exclude");
    let mut words: Vec<Data> = options.from(1).to_vec();
    let mut add = |parts: &[&str]| words.extend(parts.iter().copied().map(Data::new));
    let text = options.first().trim_start_matches('^').trim_end_matches('$').replace("\\.", ".");
    if options.has("-g --glob") {
        add(&["-iname", options.first()]);
    } else if text != "." && !text.contains(['*', '+', '?', '[', '(', '|', '\\']) {
        add(&["-iname", &format!("*{text}*")]);
    }
    if let [extension] = options.values("-e --extension").collect::<Vec<_>>()[..] {
        add(&["-name", &format!("*.{}", extension.trim_start_matches('.'))]);
    }
    if let Some(kind) = options.value("-t --type").and_then(|kind| kind.get(..1)) {
        add(&["-type", if among(kind, "d l") { kind } else { "f" }]);
    }
    add(&["-mindepth", "1"]);
    if !options.has("-H --hidden -u --unrestricted") {
        add(&["!", "-path", "*/.*"]);
    }
    if let Some(command) = command.get(1..) {
        words.push(Data::new("-exec"));
        words.extend_from_slice(command);
        let has_placeholder = command.iter().any(|word| word.contains("{}"));
        words.push(Data::new(if has_placeholder { ";" } else { "+" }));
    }
    find(t, &Process { args: &words, ..*p })
}
