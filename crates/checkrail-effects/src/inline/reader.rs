//! Reads expressions, assignments, imports and loops. Whatever else there is, it steps over.

use std::collections::BTreeMap;
use std::vec;

use super::tokens::{Piece, Token, tokenise};
use super::value::Value;
use super::{Language, Setting};
use crate::data::Data;
use crate::state::State;
use crate::text::among;
use crate::tracer::Tracer;

const MAX_NESTING: usize = 200;
/// Functions that Ruby and Perl call without brackets.
const BARE_CALLS: &str = "system exec unlink rmtree remove_tree puts print say eval open glob \
                          rm rm_rf rm_r rm_f delete chdir require rename truncate";

pub(super) struct Reader<'a, 'b> {
    pub t: &'a mut Tracer<'b>,
    pub language: Language,
    pub setting: Setting<'a>,
    pub state: State,
    pub output: Data,
    /// Database files that the script has opened, newest last.
    pub databases: Vec<String>,
    pub socket: Option<Data>,
    /// The last reply fetched for a callback.
    pub reply: Option<Data>,
    variables: BTreeMap<String, Value>,
    tokens: std::iter::Peekable<vec::IntoIter<Token>>,
    /// What the next block or callback iterates over.
    iterated: Option<Value>,
    depth: usize,
}

/// The arguments of a call.
#[derive(Default)]
pub(super) struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(String, Value)>,
}

impl<'a, 'b> Reader<'a, 'b> {
    pub fn new(t: &'a mut Tracer<'b>, language: Language, setting: Setting<'a>) -> Self {
        Self {
            t,
            language,
            setting,
            state: setting.state.child(),
            output: Data::unknown(),
            databases: Vec::new(),
            socket: None,
            reply: None,
            variables: BTreeMap::new(),
            tokens: Vec::new().into_iter().peekable(),
            iterated: None,
            depth: 0,
        }
    }

    pub fn run(mut self, code: &Data) -> Data {
        let last = self.evaluate(code);
        if self.setting.prints_last_value {
            self.output.absorb(&last.data());
        }
        self.output.absorb(&self.setting.stdin.map(Data::illegible).unwrap_or_default());
        self.output
    }

    /// Reads a piece of code with the current variables, and returns its last value.
    pub fn evaluate(&mut self, code: &str) -> Value {
        let inner = tokenise(code, self.language, |cost| self.t.hold(cost)).into_iter().peekable();
        let outer = std::mem::replace(&mut self.tokens, inner);
        let last = self.sequence(None).positional.pop();
        self.tokens = outer;
        last.unwrap_or_else(Value::unknown)
    }

    pub fn bind(&mut self, name: &str, value: Value) {
        self.variables.insert(name.to_owned(), value);
    }

    /// Gives `items` to the parameter of the next block or callback.
    pub fn iterate(&mut self, items: Value) {
        self.iterated = Some(items);
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.tokens.next_if_eq(&Token::Symbol(symbol)).is_some()
    }

    fn eat_word(&mut self, words: &str) -> bool {
        self.tokens
            .next_if(|token| matches!(token, Token::Name(name) if among(name, words)))
            .is_some()
    }

    fn name(&mut self) -> Option<String> {
        match self.tokens.next_if(|token| matches!(token, Token::Name(_)))? {
            Token::Name(name) => Some(name),
            _ => None,
        }
    }

    /// Reads up to `close`, and returns the expressions met on the way.
    fn sequence(&mut self, close: Option<char>) -> Arguments {
        let mut found = Arguments::default();
        if self.depth >= MAX_NESTING {
            self.t.unreadable(format!("a script nests more than {MAX_NESTING} deep"));
            self.tokens = Vec::new().into_iter().peekable();
        }
        self.depth += 1;
        let mut keyword = None;
        while let Some(token) = self.tokens.next() {
            match token {
                Token::Symbol(symbol) if Some(symbol) == close => break,
                Token::Symbol('|') if self.iterated.is_some() => self.bind_parameter(),
                Token::Name(word) if self.statement(&word, &mut found) => {}
                Token::Name(name) if self.eat('=') => keyword = Some(name),
                Token::Name(name) if close == Some('}') && self.eat(':') => keyword = Some(name),
                token => {
                    let Some(value) = self.expression(token) else { continue };
                    match keyword.take() {
                        Some(name)
                            if matches!(close, Some(')' | '}'))
                                && self.language != Language::Perl =>
                        {
                            if self.language != Language::Python {
                                self.bind(&name, value.clone());
                            }
                            found.named.push((name, value));
                        }
                        Some(name) => self.bind(&name, value),
                        None => found.positional.push(value),
                    }
                }
            }
        }
        self.depth -= 1;
        found
    }

    fn bind_parameter(&mut self) {
        if let (Some(name), Some(items)) = (self.name(), self.iterated.take()) {
            self.bind(&name, items);
        }
    }

    /// Handles a keyword. False if `word` is none.
    fn statement(&mut self, word: &str, found: &mut Arguments) -> bool {
        match word {
            "import" | "from" if self.language == Language::Python => self.import(word == "from"),
            "as" => {
                if let (Some(name), Some(value)) = (self.name(), found.positional.last()) {
                    self.bind(&name, value.clone());
                }
            }
            "for" | "foreach" => self.loop_head(),
            "def" | "function" | "class" | "sub" => drop(self.name()),
            _ => return among(word, "const let var my await new return with async do then use"),
        }
        true
    }

    fn dotted_name(&mut self) -> Option<String> {
        let mut name = self.name()?;
        while self.eat('.') {
            name = format!("{name}.{}", self.name()?);
        }
        Some(name)
    }

    fn import(&mut self, from: bool) {
        let module =
            if from { self.dotted_name().filter(|_| self.eat_word("import")) } else { None };
        while let Some(name) = self.dotted_name() {
            let full = module.as_ref().map_or(name.clone(), |module| format!("{module}.{name}"));
            let alias = self.eat_word("as").then(|| self.name()).flatten();
            self.bind(&alias.unwrap_or(name), Value::Name(full));
            if !self.eat(',') {
                break;
            }
        }
    }

    fn loop_head(&mut self) {
        self.eat('(');
        self.eat_word("const let var my");
        let mut names = Vec::new();
        while let Some(name) = self.name().filter(|name| !among(name, "in of")) {
            names.push(name);
            self.eat(',');
        }
        let Some(items) = self.tokens.next().and_then(|token| self.expression(token)) else {
            return;
        };
        // `for root, folders, files in os.walk(x)`: the first is the path, the others are names.
        let mut names = names.iter();
        self.bind(names.next().map_or("$_", |name| name), items);
        names.for_each(|name| self.bind(name, Value::unknown()));
    }

    fn expression(&mut self, first: Token) -> Option<Value> {
        let mut value = self.operand(first)?;
        loop {
            let Some(&Token::Symbol(operator @ ('+' | '/' | '%'))) = self.tokens.peek() else {
                return Some(value);
            };
            self.tokens.next();
            let right =
                self.tokens.next_if(|token| !matches!(token, Token::Symbol(')' | ']' | '}')));
            let right = right.and_then(|token| self.operand(token)).unwrap_or_else(Value::unknown);
            value = match (operator, &value, &right) {
                _ if !self.t.step(value.size() + right.size()) => Value::unknown(),
                ('+', Value::List(left), Value::List(right)) => {
                    Value::List([&left[..], right].concat())
                }
                ('+', ..) => value.concatenate(&right),
                ('/', ..) => value.join_path(&right),
                _ => value.combine(&right, |text, it| it.with_text(text.replacen("%s", it, 1))),
            };
        }
    }

    fn operand(&mut self, token: Token) -> Option<Value> {
        let mut value = match token {
            Token::Text(pieces) => self.interpolate(pieces),
            Token::Command(pieces) => {
                let code = self.interpolate(pieces);
                self.shell(&code)
            }
            Token::Name(name) => {
                if let (Some(Token::Comparison | Token::Symbol(')')), Some(items)) =
                    (self.tokens.peek(), &self.iterated)
                {
                    self.variables.insert(name.clone(), items.clone());
                    self.iterated = None;
                }
                let known = self.variables.get(&name).filter(|value| self.t.step(value.size()));
                known.cloned().unwrap_or_else(|| self.member(Value::Name(String::new()), &name))
            }
            Token::Symbol('(') => {
                let mut inner = self.sequence(Some(')')).positional;
                if inner.len() == 1 { inner.remove(0) } else { Value::List(inner) }
            }
            Token::Symbol('[') => Value::List(self.sequence(Some(']')).positional),
            Token::Symbol('{') => {
                let inner = self.sequence(Some('}'));
                let values =
                    inner.positional.into_iter().chain(inner.named.into_iter().map(|it| it.1));
                return Some(Value::List(values.collect()));
            }
            Token::Symbol('<') if self.language == Language::Perl => {
                let handle = self.name()?;
                return self.eat('>').then(|| self.variables.get(&handle).cloned())?;
            }
            _ => return None,
        };
        while self.t.step(0) {
            let is_hash = matches!(&value, Value::Name(name) if name == "$ENV");
            value = if self.eat('.') {
                let Some(name) = self.name() else { break };
                self.after_dot(value, &name)
            } else if self.eat('(') {
                let arguments = self.sequence(Some(')'));
                self.call(&value, None, &arguments)
            } else if self.eat('[') || is_hash && self.eat('{') {
                let index = self.sequence(Some(if is_hash { '}' } else { ']' })).positional;
                self.index(&value, &index)
            } else if let Some(arguments) = self.bare_arguments(&value) {
                self.call(&value, None, &arguments)
            } else {
                break;
            };
        }
        Some(value)
    }

    fn after_dot(&mut self, receiver: Value, name: &str) -> Value {
        if among(name, "forEach each map each_child") && matches!(receiver, Value::List(_)) {
            self.iterate(receiver.clone());
        }
        match receiver {
            Value::Name(_) => self.member(receiver, name),
            _ if self.eat('(') => {
                let arguments = self.sequence(Some(')'));
                self.call(&Value::Name(name.to_owned()), Some(&receiver), &arguments)
            }
            _ => self.call(&Value::Name(name.to_owned()), Some(&receiver), &Arguments::default()),
        }
    }

    fn bare_arguments(&mut self, callee: &Value) -> Option<Arguments> {
        let Value::Name(name) = callee else { return None };
        let is_bare = matches!(self.language, Language::Ruby | Language::Perl)
            && among(name.rsplit('.').next()?, BARE_CALLS)
            && self.depth < MAX_NESTING;
        let mut arguments = Arguments::default();
        self.depth += 1;
        while is_bare && (self.eat_word("my") || self.eat(',') || arguments.positional.is_empty()) {
            let starts = |token: &Token| {
                !matches!(token, Token::Comparison | Token::Symbol(..))
                    || *token == Token::Symbol('<')
            };
            let Some(value) = self.tokens.next_if(starts).and_then(|it| self.expression(it)) else {
                break;
            };
            arguments.positional.push(value);
        }
        self.depth -= 1;
        (!arguments.positional.is_empty()).then_some(arguments)
    }

    fn interpolate(&mut self, pieces: Vec<Piece>) -> Value {
        let mut whole = Value::text("");
        for piece in pieces {
            let part = match piece {
                Piece::Literal(text) => Value::text(text),
                Piece::Code(code) => self.evaluate(&code),
            };
            if self.t.step(whole.size() + part.size()) {
                whole = whole.concatenate(&part);
            }
        }
        whole
    }
}
