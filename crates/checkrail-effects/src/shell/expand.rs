//! Word expansion: quotes, `~`, substitutions, splitting and globs.

use super::{braces, glob, parameter, scan};
use crate::budget::PER_PIECE;
use crate::data::Data;
use crate::overlay::Made;
use crate::state::State;
use crate::text::{UNKNOWN, UNKNOWN_TEXT, unescape};
use crate::tracer::Tracer;

/// Stands for a number that only running would reveal. No number is a dangerous path.
pub(crate) const SOME_NUMBER: &str = "1000000";

/// Expands the words of a command into its arguments.
pub(super) fn words(tracer: &mut Tracer, state: &mut State, words: &[String]) -> Vec<Data> {
    let mut arguments = Vec::with_capacity(words.len());
    for word in words {
        if tracer.has_given_up {
            break;
        }
        let mut expander = Expander::new(tracer, state, true);
        if word.contains('{') {
            for word in braces::expand(word) {
                expander.word(&word);
                expander.end_field();
            }
        } else {
            expander.word(word);
            expander.end_field();
        }
        for field in expander.done {
            let mut names = Vec::new();
            if field.may_glob && glob::is_pattern(&field.pattern) {
                names = glob::expand(tracer, state, &field.pattern);
            }
            if names.is_empty() {
                arguments.push(field.data);
            } else {
                arguments.extend(names.into_iter().map(|name| field.data.with_text(name)));
            }
        }
    }
    arguments
}

/// Expands a word that is neither split nor globbed, such as the value of an assignment.
pub(super) fn single(tracer: &mut Tracer, state: &mut State, word: &str) -> Data {
    let mut expander = Expander::new(tracer, state, false);
    expander.word(word);
    expander.field.data
}

/// Expands a word into a pattern in which the quoted characters are literal.
pub(super) fn pattern(tracer: &mut Tracer, state: &mut State, word: &str) -> String {
    let mut expander = Expander::new(tracer, state, false);
    expander.word(word);
    expander.field.pattern
}

pub(super) fn here_document(tracer: &mut Tracer, state: &mut State, body: &str) -> Data {
    let mut expander = Expander::new(tracer, state, false);
    expander.text(body, Quoting::HereDocument);
    expander.field.data
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    None,
    Double,
    HereDocument,
}

/// One argument in the making.
#[derive(Default)]
struct Field {
    data: Data,
    /// The same text as a glob, with its quoted characters escaped.
    pattern: String,
    /// It has a glob character that is not quoted.
    may_glob: bool,
    /// An empty field is an argument only if it was quoted.
    quoted: bool,
}

struct Expander<'a, 'b> {
    tracer: &'a mut Tracer<'b>,
    state: &'a mut State,
    /// Unquoted expansions are split into several fields.
    splits: bool,
    field: Field,
    done: Vec<Field>,
}

impl<'a, 'b> Expander<'a, 'b> {
    /// No file name or useful pattern is longer.
    const MAX_PATTERN: usize = 8192;

    fn new(tracer: &'a mut Tracer<'b>, state: &'a mut State, splits: bool) -> Self {
        Self { tracer, state, splits, field: Field::default(), done: Vec::new() }
    }

    fn end_field(&mut self) {
        let field = std::mem::take(&mut self.field);
        if (field.quoted || !field.data.is_empty()) && self.tracer.try_spend(PER_PIECE) {
            self.done.push(field);
        }
    }

    fn push(&mut self, text: &str, quoted: bool) {
        let text = if self.tracer.try_spend_memory(text.len()) { text } else { UNKNOWN_TEXT };
        let field = &mut self.field;
        field.data.text.push_str(text);
        field.quoted |= quoted;
        if field.data.len() > Self::MAX_PATTERN {
            field.may_glob = false;
            return;
        }
        if !quoted && text.contains(glob::SPECIAL) {
            field.may_glob = true;
        }
        for character in text.chars() {
            if character == '\\' || (quoted && glob::SPECIAL.contains(&character)) {
                field.pattern.push('\\');
            }
            field.pattern.push(character);
        }
    }

    /// Adds the result of an expansion, which is split at white space unless it is quoted.
    fn push_value(&mut self, value: &Data, quoted: bool) {
        if !self.tracer.try_spend_time(value.len()) {
            self.push(UNKNOWN_TEXT, true);
            return;
        }
        if quoted || !self.splits {
            self.field.data.absorb(value);
            self.push(value, quoted);
            return;
        }
        let separators = self.state.get("IFS").map_or(" \t\n", Data::as_str).to_owned();
        for (index, piece) in value.split(|character| separators.contains(character)).enumerate() {
            if index > 0 {
                self.end_field();
            }
            if self.tracer.has_given_up {
                break;
            }
            self.field.data.absorb(value);
            self.push(piece, false);
        }
    }

    fn word(&mut self, word: &str) {
        if word.contains(UNKNOWN) {
            self.field.data.absorb(&self.state.interpolated);
        }
        // Bash also expands `~` in an argument that looks like an assignment, such as `of=~/disk`.
        let word = match word.split_once("=~") {
            Some((name, _)) if parameter::is_name(name) => {
                self.push(&word[..=name.len()], false);
                &word[name.len() + 1..]
            }
            _ => word,
        };
        let (first, rest) = word.split_at(word.find('/').unwrap_or(word.len()));
        match first.strip_prefix('~').and_then(|user| self.home_of(user)) {
            Some(home) => {
                self.push(&home, true);
                self.text(rest, Quoting::None);
            }
            None => self.text(word, Quoting::None),
        }
    }

    /// What `~user` stands for.
    fn home_of(&mut self, user: &str) -> Option<String> {
        let mut value_of = |name| parameter::value(self.tracer, self.state, name).text;
        Some(match user {
            "" => value_of("HOME"),
            "+" => value_of("PWD"),
            "-" => value_of("OLDPWD"),
            "root" => "/root".to_owned(),
            _ if user == value_of("USER") => value_of("HOME"),
            _ if parameter::is_name(user) => format!("/home/{user}"),
            _ => return None,
        })
    }

    fn text(&mut self, text: &str, quoting: Quoting) {
        let quoted = quoting != Quoting::None;
        let special: &[char] =
            if quoted { &['\\', '$', '`'] } else { &['\\', '$', '`', '\'', '"', '<', '>'] };
        let mut rest = text;
        while !rest.is_empty() && !self.tracer.has_given_up {
            let plain = rest.find(special).unwrap_or(rest.len());
            if plain > 0 {
                self.push(&rest[..plain], quoted);
                rest = &rest[plain..];
                continue;
            }
            let length = match rest.as_bytes() {
                [b'<' | b'>', b'(', ..] => scan::end_of(rest, 1, false),
                [b'$', b'"', ..] if !quoted => scan::end_of(rest, 1, false),
                [b'$', b'(' | b'{' | b'[' | b'\'', ..] => scan::end_of(rest, 0, quoted),
                [b'$', ..] => 1 + parameter::name_length(&rest[1..]),
                _ => scan::end_of(rest, 0, quoted),
            };
            let (item, after) = rest.split_at(length);
            self.item(item, quoting);
            rest = after;
        }
    }

    /// Expands one escape, quotation or substitution.
    fn item(&mut self, item: &str, quoting: Quoting) {
        let quoted = quoting != Quoting::None;
        let within = |open: &str, close: &str| {
            item.strip_prefix(open).map(|inner| inner.strip_suffix(close).unwrap_or(inner))
        };
        if let Some(escaped) = item.strip_prefix('\\') {
            let removes_backslash = match escaped {
                "\n" => return,
                "$" | "`" | "\\" => true,
                "\"" => quoting != Quoting::HereDocument,
                _ => !quoted,
            };
            self.push(if removes_backslash { escaped } else { item }, true);
        } else if let Some(inner) = within("'", "'") {
            self.push(inner, true);
        } else if let Some(inner) = within("$'", "'") {
            self.push(&unescape(inner), true);
        } else if let Some(inner) = within("\"", "\"").or_else(|| within("$\"", "\"")) {
            // `""` is an argument, though it adds no text.
            if inner.is_empty() {
                self.field.quoted = true;
            }
            self.text(inner, Quoting::Double);
        } else if let Some(inner) = within("`", "`") {
            self.substitute(&unescape_backticks(inner), quoted);
        } else if let Some(inner) = arithmetic(item) {
            self.tracer.nested(|tracer| here_document(tracer, self.state, inner));
            self.push(SOME_NUMBER, quoted);
        } else if let Some(code) = within("$(", ")") {
            self.substitute(code, quoted);
        } else if let Some(code) = within("<(", ")").or_else(|| within(">(", ")")) {
            self.substitute_process(code, item.starts_with('<'));
        } else if let Some(body) = within("${", "}").or(within("$", ""))
            && !body.is_empty()
        {
            self.push_parameter(body, quoted);
        } else {
            self.push(item, quoted);
        }
    }

    fn push_parameter(&mut self, body: &str, quoted: bool) {
        let values = self.tracer.nested(|tracer| parameter::expand(tracer, self.state, body));
        for (index, value) in values.unwrap_or_default().iter().enumerate() {
            if index > 0 && self.splits {
                self.end_field();
            } else if index > 0 {
                self.push(" ", true);
            }
            self.push_value(value, quoted);
        }
    }

    /// Adds the output of `$(code)`. `$(<file)` is short for `$(cat <file)`.
    fn substitute(&mut self, code: &str, quoted: bool) {
        let code = match code.trim_start().strip_prefix('<') {
            Some(file) if !file.starts_with(['<', '(']) => format!("cat <{file}"),
            _ => code.to_owned(),
        };
        let mut output = self
            .tracer
            .masking(true, |tracer| super::run(tracer, &Data::new(code), self.state.clone(), None));
        output.text.truncate(output.trim_end_matches('\n').len());
        self.push_value(&output, quoted);
    }

    /// Adds a made-up file name for `<(code)` or `>(code)`. That file holds the code's output.
    fn substitute_process(&mut self, code: &str, is_input: bool) {
        let stdin = if is_input { None } else { Some(Data::unknown()) };
        let output = super::run(self.tracer, &Data::new(code), self.state.clone(), stdin.as_ref());
        let name = format!("/dev/fd/{SOME_NUMBER}{}", self.tracer.effects.len());
        self.tracer.files.make(&self.tracer.files.resolve(&name), Made::File(output));
        self.push(&name, true);
    }
}

/// The expression of `$((…))` or `$[…]`. `$((a); (b))` is a command substitution instead.
fn arithmetic(item: &str) -> Option<&str> {
    if let Some(inner) = item.strip_prefix("$[") {
        return Some(inner);
    }
    let inner = item.strip_prefix("$((")?.strip_suffix("))")?;
    let mut depth = 0_usize;
    for byte in inner.bytes() {
        match byte {
            b'(' => depth += 1,
            b')' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    Some(inner)
}

/// The code between backticks, where a backslash escapes only itself, a backtick and `$`.
fn unescape_backticks(code: &str) -> String {
    // An escaped backslash is set aside as NUL, so that it does not escape what follows it.
    let code = code.replace("\\\\", "\0");
    let code = code.replace("\\`", "`").replace("\\$", "$");
    code.replace('\0', "\\")
}
