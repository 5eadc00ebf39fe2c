//! Finds where quotes and substitutions end, in one linear pass.
//!
//! The parser leaves both inside its words, and its time grows steeply with nesting, so this runs
//! before it to enforce the limits and after it to take words apart.

/// Brackets, substitutions and quotes within each other.
pub const MAX_NESTING: usize = 40;
/// Commands and operators in one piece of shell code. Quoted text and heredocs do not count.
pub const MAX_COMMANDS: usize = 25_000;
/// Commands in one chain of `&&`, `||` or `|`. Each is one level deeper than the next.
const MAX_CHAINED: usize = 1000;
/// Words, quotations and expansions in one piece of shell code. The parser takes up to a kilobyte
/// for each. What is inside single quotes or a heredoc does not count.
pub const MAX_WORDS: usize = 30_000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Limit {
    #[error("it nests brackets more than {MAX_NESTING} deep")]
    Nesting,
    #[error("it has more than {MAX_COMMANDS} commands")]
    Commands,
    #[error("it has more than {MAX_WORDS} words")]
    Words,
    #[error("it chains more than {MAX_CHAINED} commands")]
    Chain,
}

/// Where shell code comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Call,
    /// Its size is limited already, and a generated one such as `configure` is long.
    ScriptOnDisk,
}

pub(super) fn check_limits(source: &str, origin: Origin) -> Result<(), Limit> {
    Scanner { origin, ..Scanner::at(source, 0) }.commands(None, false)
}

/// The offset just past the escape, quote or substitution that starts at `start`, or past the one
/// ordinary byte there. What is never closed runs to the end.
pub(super) fn end_of(source: &str, start: usize, in_quotes: bool) -> usize {
    let mut scanner = Scanner::at(source, start);
    let result = if scanner.consume("(") {
        scanner.nest(|scanner| scanner.commands(Some(b')'), false))
    } else {
        scanner.item(in_quotes)
    };
    match result {
        Ok(()) => source.ceil_char_boundary(scanner.position),
        Err(_) => source.len(),
    }
}

struct Scanner<'a> {
    source: &'a [u8],
    position: usize,
    depth: usize,
    commands: usize,
    words: usize,
    origin: Origin,
}

struct HereDocument {
    delimiter: Vec<u8>,
    strips_tabs: bool,
}

impl<'a> Scanner<'a> {
    fn at(source: &'a str, position: usize) -> Self {
        Self {
            source: source.as_bytes(),
            position,
            depth: 0,
            commands: 0,
            words: 0,
            origin: Origin::Call,
        }
    }

    fn rest(&self) -> &'a [u8] {
        self.source.get(self.position..).unwrap_or_default()
    }

    /// Moves past `text` if it comes next, and returns whether it did.
    fn consume(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text.as_bytes());
        if found {
            self.position += text.len();
        }
        found
    }

    fn skip_any_of(&mut self, bytes: &[u8]) {
        self.position += self.rest().iter().take_while(|byte| bytes.contains(byte)).count();
    }

    fn skip_to(&mut self, byte: u8) {
        self.position += memchr::memchr(byte, self.rest()).unwrap_or(self.rest().len());
    }

    fn nest(&mut self, inner: impl FnOnce(&mut Self) -> Result<(), Limit>) -> Result<(), Limit> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(Limit::Nesting);
        }
        inner(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Skips one escape, quote or substitution, or else one byte.
    ///
    /// Whatever costs the parser a word is counted first.
    fn item(&mut self, in_quotes: bool) -> Result<(), Limit> {
        match self.rest() {
            [b'$', ..] => self.words += 1,
            [b'"' | b'\'' | b'\\' | b'{', ..] if !in_quotes => self.words += 1,
            _ => {}
        }
        match self.rest() {
            [b'\\', ..] => self.position += 2,
            [b'`', ..] => {
                let start = self.position;
                self.escaped_until(1, b'`');
                let code = self.source.get(start..self.position).unwrap_or(&self.source[start..]);
                self.words += code.iter().filter(|byte| !byte.is_ascii_alphanumeric()).count();
            }
            [b'$', b'\'', ..] if !in_quotes => self.escaped_until(2, b'\''),
            [b'\'', ..] if !in_quotes => {
                self.position += 1;
                self.skip_to(b'\'');
                self.position += 1;
            }
            [b'"', ..] => return self.items_until(1, b'"', true),
            [b'$', b'{', ..] => return self.items_until(2, b'}', in_quotes),
            [b'$', b'[', ..] => return self.items_until(2, b']', in_quotes),
            [b'$', b'(', after @ ..] => {
                self.position += 2;
                return self.nest(|scanner| scanner.commands(Some(b')'), after.starts_with(b"(")));
            }
            _ => self.position += 1,
        }
        Ok(())
    }

    /// Skips `opening` bytes, then everything through the first `close` that is not escaped.
    fn escaped_until(&mut self, opening: usize, close: u8) {
        self.position += opening;
        while let Some(&byte) = self.rest().first() {
            self.position += if byte == b'\\' { 2 } else { 1 };
            if byte == close {
                break;
            }
        }
    }

    /// The same where quotes and substitutions can nest before `close`.
    fn items_until(&mut self, opening: usize, close: u8, in_quotes: bool) -> Result<(), Limit> {
        self.position += opening;
        self.nest(|scanner| {
            while scanner.rest().first().is_some_and(|&byte| byte != close) {
                scanner.item(in_quotes)?;
            }
            scanner.position += 1;
            Ok(())
        })
    }

    fn word(&mut self) -> Result<&'a [u8], Limit> {
        let start = self.position;
        self.words += 1;
        while self.rest().first().is_some_and(|byte| !b" \t\n;&|()<>".contains(byte)) {
            self.item(false)?;
        }
        Ok(self.source.get(start..self.position).unwrap_or_default())
    }

    /// Skips commands up to and including `close`. In `arithmetic`, `<<` is a shift.
    fn commands(&mut self, close: Option<u8>, arithmetic: bool) -> Result<(), Limit> {
        // Heredocs whose bodies start after the current line.
        let mut pending = Vec::new();
        let mut open_cases = 0_usize;
        let mut starts_command = true;
        let mut chained = 0;
        while let Some(&byte) = self.rest().first() {
            match byte {
                b'&' | b'|' if !starts_command => chained += 1,
                b'\n' | b';' if !starts_command => chained = 0,
                b'<' | b'>' => self.words += 1,
                _ => {}
            }
            match byte {
                b'#' if !arithmetic => self.skip_to(b'\n'),
                b'(' => {
                    self.position += 1;
                    let arithmetic = arithmetic || self.rest().starts_with(b"(");
                    self.nest(|scanner| scanner.commands(Some(b')'), arithmetic))?;
                    starts_command = true;
                }
                b')' if close.is_some() && open_cases == 0 => {
                    self.position += 1;
                    break;
                }
                b'<' if self.consume("<<<") => {}
                b'<' if !arithmetic && self.consume("<<") => pending.push(self.here_document()?),
                b' ' | b'\t' | b'<' | b'>' => self.position += 1,
                b'\n' | b';' | b'&' | b'|' | b')' => {
                    self.position += 1;
                    starts_command = true;
                    self.commands += 1;
                    if byte == b'\n' {
                        for body in pending.drain(..) {
                            self.skip_body(&body, close.is_some());
                        }
                    }
                }
                _ => {
                    let word = str::from_utf8(self.word()?).unwrap_or_default();
                    if arithmetic {
                        self.words += word.bytes().filter(u8::is_ascii_punctuation).count();
                    }
                    match word {
                        "case" if starts_command => open_cases += 1,
                        "esac" if starts_command => open_cases = open_cases.saturating_sub(1),
                        _ => {}
                    }
                    if !matches!(
                        word,
                        "if" | "then"
                            | "elif"
                            | "else"
                            | "while"
                            | "until"
                            | "do"
                            | "time"
                            | "!"
                            | "{"
                    ) {
                        starts_command = false;
                    }
                    if starts_command || word == "!" {
                        self.commands += 1;
                    }
                }
            }
            if self.origin == Origin::ScriptOnDisk {
                continue;
            }
            if self.commands > MAX_COMMANDS {
                return Err(Limit::Commands);
            }
            if chained > MAX_CHAINED {
                return Err(Limit::Chain);
            }
            if self.words > MAX_WORDS {
                return Err(Limit::Words);
            }
        }
        Ok(())
    }

    fn here_document(&mut self) -> Result<HereDocument, Limit> {
        let strips_tabs = self.consume("-");
        self.skip_any_of(b" \t");
        let unquoted = self.word()?.iter().filter(|byte| !b"'\"\\".contains(byte));
        Ok(HereDocument { delimiter: unquoted.copied().collect(), strips_tabs })
    }

    fn skip_body(&mut self, body: &HereDocument, in_brackets: bool) {
        while !self.rest().is_empty() {
            if body.strips_tabs {
                self.skip_any_of(b"\t");
            }
            let ends_line = |next: &u8| *next == b'\n' || (in_brackets && *next == b')');
            if let Some(after) = self.rest().strip_prefix(body.delimiter.as_slice())
                && after.first().is_none_or(ends_line)
            {
                self.position += body.delimiter.len();
                self.consume("\n");
                return;
            }
            self.skip_to(b'\n');
            self.position += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_substitution_ends_where_bash_ends_it() {
        for inner in [
            "echo ')' \")\" \\)", "case a in b) c;; esac", "cat <<'E'\n1) don't\nE\n",
            "ls # it's )\n", "(1 << 2)", "echo case",
        ] {
            let source = format!("$({inner})) tail");
            assert_eq!(end_of(&source, 0, false), inner.len() + 3, "{inner}");
        }
    }

    #[test]
    fn brackets_in_text_are_not_nesting() {
        let brackets = "$(".repeat(500);
        assert_eq!(check_limits(&brackets, Origin::Call), Err(Limit::Nesting));
        let quoted = format!("cat <<'E'\n{brackets}\nE\necho '{brackets}'");
        assert_eq!(check_limits(&quoted, Origin::Call), Ok(()));
    }
}
