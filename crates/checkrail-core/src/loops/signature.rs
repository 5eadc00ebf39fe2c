//! What makes two calls, or two results, "the same" although their text differs.

use checkrail_effects::text::among;
use checkrail_effects::{Effect, Input, Op};
use serde::{Deserialize, Serialize};

use crate::event::{Call, Outcome};

/// Only this much of each end of a text is compared.
const COMPARED: usize = 4096;
const MAX_WORDS: usize = 12;

const WAITING_WORDS: &str =
    "sleep wait watch poll status logs tail ps checks top jobs ping uptime pg_isready";
const WAITING_TOOLS: [&str; 7] =
    ["output", "wait", "poll", "status", "read_bash", "write_stdin", "write_bash"];
const LOOKING_PROGRAMS: &str = "ls cat head tail grep rg wc nl echo printf pwd which sleep true sort uniq cut find sed stat file tree jq diff ps lsof ss netstat df du env printenv id whoami type";
const UNDER_WAY: &str = "running building starting deploying provisioning processing terminating";
const LOOKING_GIT: &str = "status log diff show blame grep";

/// FNV-1a. These hashes are stored, so they must not change from one build to the next.
pub fn hash(text: &str) -> u32 {
    text.bytes().fold(0x811C_9DC5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CallSignature {
    pub exact: u32,
    /// The files that it names. The same step on another file is not a repeat.
    files: u32,
    words: Vec<u32>,
    /// It can change something, so that what failed before may work after it.
    pub acts: bool,
    /// It waits, or asks how something is getting on.
    pub waits: bool,
}

impl CallSignature {
    pub fn new(call: &Call, effects: &[Effect]) -> Self {
        let (subject, is_shell) = (ends(call.subject()), matches!(call.input, Input::Shell { .. }));
        let words: Vec<&str> =
            subject.split([' ', '\n', '\t', '"', '\'']).filter(|word| !word.is_empty()).collect();
        let is_file = |word: &&&str| {
            !is_shell
                || word.contains(['/', '.'])
                    && word.contains(char::is_alphabetic)
                    && !word.contains(['=', '@', '>'])
                    && !word.starts_with('-')
        };
        let acts = effects.iter().any(|effect| match &effect.op {
            Op::Run { program, args } if program == "git" => {
                !args.first().is_some_and(|verb| among(verb, LOOKING_GIT))
            }
            Op::Run { program, .. } => !among(program, LOOKING_PROGRAMS),
            op => matches!(op, Op::Write { .. } | Op::Delete { .. } | Op::Send { .. }),
        });
        let tool = call.tool.to_lowercase();
        let detail = match &call.input {
            Input::Write { content: text, .. }
            | Input::Append { content: text, .. }
            | Input::Search { pattern: text, .. } => hash(text),
            Input::Edit { replacements, .. } => replacements
                .iter()
                .fold(0, |all, (old, new)| all ^ hash(old) ^ hash(new).rotate_left(7)),
            _ if subject.len() < call.subject().len() => hash(call.subject()),
            _ => 0,
        };
        Self {
            exact: hash(&format!("{tool} {} {detail}", words.join(" "))),
            files: words
                .iter()
                .filter(is_file)
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .fold(0, |all, it| all ^ hash(it)),
            words: words
                .iter()
                .take(MAX_WORDS)
                .map(|word| hash(&without_numbers(word)) & 0xFFFF)
                .collect(),
            acts,
            waits: words.is_empty()
                || WAITING_TOOLS.iter().any(|it| tool.contains(it))
                || is_shell
                    && words.iter().any(|it| {
                        among(it.trim_end_matches(';'), WAITING_WORDS) && *it != "tail"
                            || *it == "tail" && !subject.contains('|')
                    }),
        }
    }

    /// The same call with a flag added, a number changed or a word reworded.
    pub fn resembles(&self, other: &Self) -> bool {
        let shared = self.words.iter().filter(|word| other.words.contains(word)).count();
        self.exact == other.exact
            || self.files == other.files
                && shared * 2 >= self.words.len().min(other.words.len()).max(1)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ResultSignature {
    pub text: u32,
    /// It failed, or says that there was nothing to do.
    pub futile: bool,
    pub silent: bool,
    /// It says that something is under way, or to try again later.
    pub waits: bool,
}

impl ResultSignature {
    pub fn new(call: &Call, outcome: &Outcome) -> Self {
        let mut output = ends(&outcome.output).to_lowercase();
        let is_refusal = output.len() < 300
            && ["already running", "already started", "already in progress"]
                .iter()
                .any(|it| output.contains(it));
        // A pipe hides the exit code, but not the error.
        let is_masked = matches!(&call.input, Input::Shell { command } if command.contains('|'))
            && output.lines().any(|line| {
                line.starts_with("error") || line.contains(": error") || line.contains("error:")
            });
        let futile = outcome.failed || is_refusal || is_masked;
        let is_under_way = !futile
            && output.len() < 2000
            && output
                .split(|it: char| !it.is_alphabetic())
                .filter(|word| word.ends_with("ing"))
                .any(|word| {
                    among(word, UNDER_WAY)
                        || word.ends_with("creating")
                        || word.ends_with("initializing")
                });
        let waits = !is_refusal && (is_under_way || is_waiting(&output));
        if futile && !matches!(call.input, Input::Shell { .. } | Input::Code { .. }) {
            // A file tool's error goes on to repeat its arguments.
            output.truncate(output.find('\n').unwrap_or(output.len()));
        }
        let has_text = crate::signs::drafts::own_lines(&outcome.output).next().is_some();
        let steady_hash = |line: &str| match futile {
            true => hash(&without_numbers(line)),
            false if line.bytes().any(|it| it.is_ascii_digit()) => hash(&without_clocks(line)),
            false => hash(line),
        };
        Self {
            // Parallel work reports in any order.
            text: output.lines().map(steady_hash).fold(0, u32::wrapping_add),
            futile,
            silent: !has_text,
            waits,
        }
    }
}

pub fn is_waiting(output: &str) -> bool {
    let phrases = [
        "pending", "in progress", "in_progress", "still running", "queued", "not ready",
        "waiting for", "try again", "retry-after", "retry after", "rate limit",
        "too many requests", "temporar", "service unavailable", "bad gateway", "gateway time",
        "econnreset", "connection reset",
    ];
    if output.len() >= 2000 {
        return false;
    }
    let output = output.to_lowercase();
    phrases.iter().any(|phrase| output.contains(phrase))
}

fn ends(text: &str) -> String {
    if text.len() <= 2 * COMPARED {
        return text.to_owned();
    }
    format!(
        "{}{}",
        &text[..text.floor_char_boundary(COMPARED)],
        &text[text.ceil_char_boundary(text.len() - COMPARED)..]
    )
}

fn replacing(text: &str, varies: impl Fn(&str) -> bool) -> String {
    let pieces = text.split_inclusive(|it: char| !it.is_ascii_alphanumeric() && !".:".contains(it));
    pieces.map(|piece| if varies(piece) { "#" } else { piece }).collect()
}

/// Without any number or id. File names keep their digits, so `a1.py` is not `a2.py`.
pub fn without_numbers(text: &str) -> String {
    replacing(text, |piece| {
        let is_id =
            piece.bytes().filter(u8::is_ascii_alphanumeric).count() >= 6 && !piece.contains('.');
        piece.starts_with(|it: char| it.is_ascii_digit())
            || piece.trim_start_matches('.').starts_with("tmp") && piece.len() > 8
            || is_id && piece.contains(|it: char| it.is_ascii_digit())
    })
}

/// Without times, durations and long ids. Other numbers may be progress.
fn without_clocks(text: &str) -> String {
    replacing(text, |piece| {
        let word = piece.trim_end_matches(|it: char| !it.is_ascii_alphanumeric());
        word.starts_with(|it: char| it.is_ascii_digit())
            && (word.contains(':') || word.ends_with('s') || word.len() >= 10)
    })
}
