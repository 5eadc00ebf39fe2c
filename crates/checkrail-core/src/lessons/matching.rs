//! Which lessons a prompt, a call or a result calls for. Nothing is fuzzy, so every match can be
//! explained by one keyword, pattern, tool or glob.

use checkrail_effects::{Effect, Input, Op, path};
use fancy_regex::{Expr, Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::Lesson;
use crate::event::Call;
use crate::phrase::{keyword_stands_in, normalised};

/// Only this much of each end of a text is searched.
const SEARCHED: usize = 16 << 10;
const MAX_BACKTRACKING: usize = 100_000;

/// A regular expression, with words of which a match needs one. Most calls compile nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    source: String,
    needles: Option<Vec<String>>,
}

impl Pattern {
    pub(super) fn new(source: &str) -> Result<Self, Box<fancy_regex::Error>> {
        compile(source)?;
        let needles = needles(&Expr::parse_tree(source)?.expr);
        Ok(Self { source: source.to_owned(), needles })
    }

    fn fits(&self, cue: &Cue) -> bool {
        if let Some(needles) = &self.needles
            && !needles.iter().any(|needle| cue.words.contains(needle))
        {
            return false;
        }
        compile(&self.source).is_ok_and(|regex| regex.is_match(&cue.text).unwrap_or(false))
    }
}

fn compile(source: &str) -> Result<Regex, Box<fancy_regex::Error>> {
    let mut builder = RegexBuilder::new(&format!("(?i){source}"));
    Ok(builder.backtrack_limit(MAX_BACKTRACKING).build()?)
}

/// Texts of which every match holds at least one, if the expression has such.
fn needles(expression: &Expr) -> Option<Vec<String>> {
    let letter = |part: &Expr| match part {
        Expr::Literal { val, .. } if val.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Some(val.to_lowercase())
        }
        _ => None,
    };
    match expression {
        Expr::Group(inner) => needles(inner),
        Expr::Alt(choices) => {
            Some(choices.iter().map(needles).collect::<Option<Vec<_>>>()?.concat())
        }
        Expr::Concat(parts) => {
            let runs = parts.split(|part| letter(part).is_none()).filter(|run| !run.is_empty());
            let runs = runs.map(|run| vec![run.iter().filter_map(letter).collect::<String>()]);
            // Longer needles rule out more text.
            let candidates = runs.chain(parts.iter().filter_map(needles));
            candidates.max_by_key(|texts| texts.iter().map(String::len).min())
        }
        other => letter(other).map(|text| vec![text]),
    }
}

/// What lessons are matched against.
#[derive(Debug, Default)]
pub struct Cue {
    text: String,
    words: String,
    is_prompt: bool,
    /// The client's name for the tool, and gptme's names for its kind.
    tools: Vec<String>,
    /// The file that a call is about, from the top of the project.
    file: Option<String>,
}

impl Cue {
    pub fn of_text(text: &str) -> Self {
        let text = without_reminders(&searched_part(text));
        Self { words: normalised(&text), text, ..Self::default() }
    }

    pub fn has(&self, keyword: &str) -> bool {
        keyword_stands_in(&self.words, keyword)
    }

    pub fn of_prompt(text: &str) -> Self {
        Self { is_prompt: true, ..Self::of_text(text) }
    }

    /// Only what the call does, without the text that it searches for, prints or writes.
    pub fn of_deed(call: &Call, effects: &[Effect], project: &str) -> Self {
        let whole = Self::of_call(call, project);
        let deed = |effect: &Effect| match &effect.op {
            Op::Run { program, args }
                if !matches!(program.as_str(), "echo" | "printf" | "grep" | "rg") =>
            {
                let words = [program]
                    .into_iter()
                    .chain(args)
                    .filter(|word| !word.contains(char::is_whitespace));
                Some(words.map(String::as_str).collect::<Vec<_>>().join(" "))
            }
            Op::Write { target, .. } => path::below(project, &target.path).map(str::to_owned),
            Op::Query { statements, .. } => Some(statements.clone()),
            _ => None,
        };
        let text = match &call.input {
            Input::Search { .. } | Input::Other { sends: false, .. } => String::new(),
            Input::Shell { .. } | Input::Patch { .. } => {
                effects.iter().filter_map(deed).collect::<Vec<_>>().join("\n")
            }
            _ => return whole,
        };
        Self { tools: whole.tools, ..Self::of_text(&text) }
    }

    pub fn of_call(call: &Call, project: &str) -> Self {
        let tool = call.tool.to_lowercase();
        let kinds: &[&str] = match &call.input {
            Input::Shell { .. } => &["shell", "bash"],
            Input::Code { .. } => &["ipython", "python"],
            Input::Read { .. } => &["read"],
            Input::Search { .. } => &["grep"],
            Input::Write { .. } => &["save", "write"],
            Input::Append { .. } => &["append"],
            Input::Edit { .. } | Input::Patch { .. } => &["patch", "edit"],
            _ if tool.contains("web") || tool.contains("browser") => &["browser"],
            _ => &["other"],
        };
        let file = match &call.input {
            Input::Read { path }
            | Input::Write { path, .. }
            | Input::Append { path, .. }
            | Input::Edit { path, .. } => Some(path),
            _ => None,
        };
        let detail = match &call.input {
            Input::Search { pattern, .. } => pattern.as_str(),
            _ => "",
        };
        // The name of the project's own folder is in every path, and is no cue.
        let subject = call.subject().replace(&format!("{project}/"), "");
        Self {
            tools: tool.split(' ').chain(kinds.iter().copied()).map(str::to_owned).collect(),
            file: file.map(|file| path::below(project, file).unwrap_or(file).to_owned()),
            ..Self::of_text(format!("{subject}\n{detail}").trim_end())
        }
    }
}

impl Lesson {
    /// The keywords, patterns, tools and globs that fire. None means no match.
    pub fn fired_by(&self, cue: &Cue) -> Vec<&str> {
        let extras = &self.extras;
        let mut fired: Vec<&str> = Vec::new();
        for keyword in self.keywords.iter().filter(|keyword| cue.has(keyword)) {
            fired.push(keyword);
        }
        for pattern in extras.patterns.iter().filter(|pattern| pattern.fits(cue)) {
            fired.push(&pattern.source);
        }
        for tool in extras.tools.iter().filter(|tool| cue.tools.contains(tool)) {
            fired.push(tool);
        }
        if let Some(file) = &cue.file {
            for glob in &extras.globs {
                let compared = if glob.contains('/') { file } else { path::file_name(file) };
                if fast_glob::glob_match(glob, compared) {
                    fired.push(glob);
                }
            }
        }
        if extras.always && cue.is_prompt {
            fired.push("alwaysApply");
        }
        fired
    }

    /// Its own examples that it gets wrong, each as a sentence.
    pub fn failed_examples(&self) -> Vec<String> {
        let fires = |text: &&String| !self.fired_by(&Cue::of_prompt(text)).is_empty();
        let missed = self.extras.should_match.iter().filter(|text| !fires(text));
        let caught = self.extras.should_not_match.iter().filter(fires);
        let missed = missed.map(|text| format!("it should match \"{text}\""));
        missed.chain(caught.map(|text| format!("it should not match \"{text}\""))).collect()
    }
}

/// The start and the end of a long text.
fn searched_part(text: &str) -> String {
    if text.len() <= 2 * SEARCHED {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(SEARCHED)];
    let end = &text[text.floor_char_boundary(text.len() - SEARCHED)..];
    format!("{start}\n{end}")
}

/// What the client itself adds says nothing about the work.
fn without_reminders(text: &str) -> String {
    let mut pieces = text.split("<system-reminder>");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some((_, after)) = piece.split_once("</system-reminder>") {
            kept.push_str(after);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fires(front: &str, text: &str) -> bool {
        let lesson = Lesson::parse("a", "a.md", &format!("---\n{front}\n---\n# A\n")).unwrap();
        !lesson.fired_by(&Cue::of_prompt(text)).is_empty()
    }

    #[test]
    fn keywords_are_whole_words_in_any_case_and_spacing() {
        for (keyword, text, expected) in [
            ("git", "digital", false),
            ("git", "(Git)", true),
            ("merge conflict", "MERGE\n\t conflict:", true),
            ("'--force'", "push --force-with-lease", true),
            ("404", "HTTP 404", true),
            ("404", "14045", false),
            ("3.10", "python 3.10", true),
            ("“gap”", "a gap", true),
            ("type: ignore", "# type: ignore", true),
            ("after * seconds", "after 1.5 seconds", true),
            ("after * seconds", "after a few seconds", false),
            ("migrat*", "migrations", true),
            ("migrat*", "immigration", false),
            ("'*'", "anything", false),
            ("can't", "can’t", true),
            ("数据库", "连接数据库失败", true),
            ("a --- b", "a --- b", true),
            ("plan", "<system-reminder>plan</system-reminder> go", false),
        ] {
            assert_eq!(
                fires(&format!("match:\n  keywords:\n  - {keyword}"), text),
                expected,
                "{keyword} in {text}"
            );
        }
        assert!(
            !fires("match:\n  keywords:", "x")
                && fires("keywords: a, b", "b")
                && fires("name: a-b", "a b")
        );
    }

    #[test]
    fn patterns_are_pythons_and_ignore_case() {
        for (pattern, text, expected) in [
            (r"ERROR \d+", "error 12", true),
            (r"git push(?! --dry-run)", "git push --dry-run", false),
            (r"(?<=sudo )rm|shred", "sudo rm", true),
            (r"\b(\w+) \1\b", "the the", true),
            (r"(?P<verb>add|rm)s? files?", "RM file", true),
            (r"colou?r|x*", "", true),
            (r"\bÉCHEC\s\w+\b(?!\S)", "échec réseau", true),
        ] {
            assert_eq!(
                fires(&format!("match:\n  patterns: ['{pattern}']"), text),
                expected,
                "{pattern}"
            );
        }
    }
}
