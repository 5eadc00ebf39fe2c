//! Gathers what each rule matched into one finding, after exceptions and overrides.

use checkrail_effects::text::printable;
use checkrail_effects::{Effect, Op, path};
use serde::{Deserialize, Serialize};

use crate::config::Policy;
use crate::facts::Places;
use crate::finding::{Action, Finding};
use crate::rules::{PathPatterns, Rule, command_matches};
use crate::secrets::presentable;

/// Rules whose evidence is a phrase, not a path or a command.
const QUOTE_THEMSELVES: &[&str] = &["files.unreadable", "files.unchecked", "files.unchecked-edit"];
const NAMED_IN_MESSAGE: usize = 3;
const KEPT_AS_EVIDENCE: usize = 20;

pub(super) struct Report<'a> {
    effects: &'a [Effect],
    policy: &'a Policy,
    places: &'a Places,
    hits: Vec<Hit<'a>>,
}

struct Hit<'a> {
    rule: &'a Rule,
    evidence: Vec<String>,
    /// How many matches there were beyond the evidence that is kept.
    more: usize,
    script: Option<String>,
    /// One for each piece of evidence, where one can be written.
    exceptions: Vec<Option<Exception>>,
}

/// One entry for an `[override."rule"]` table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exception {
    pub rule: String,
    /// `except_paths` or `except_commands`.
    pub key: String,
    pub pattern: String,
}

impl Exception {
    /// The words that `trust` pins it by.
    pub fn setting(&self) -> String {
        format!("{}: {} = {:?}", self.rule, self.key, self.pattern)
    }
}

impl<'a> Report<'a> {
    pub fn new(effects: &'a [Effect], policy: &'a Policy, places: &'a Places) -> Self {
        Self { effects, policy, places, hits: Vec::new() }
    }

    pub fn add_builtin(&mut self, id: &str, effect: usize, path: Option<&str>, evidence: &str) {
        let rule = self.policy.builtin.get(id).expect("code fires only rules that are in rules/");
        self.add(rule, effect, path, evidence);
    }

    pub fn add(&mut self, rule: &'a Rule, effect: usize, path: Option<&str>, evidence: &str) {
        if self.is_excepted(rule, effect, path) {
            return;
        }
        let known = self.hits.iter().position(|hit| std::ptr::eq(hit.rule, rule));
        let index = known.unwrap_or_else(|| {
            let script =
                self.effects[effect].script.as_ref().map(|script| self.places.show(script));
            self.hits.push(Hit {
                rule,
                evidence: Vec::new(),
                more: 0,
                script,
                exceptions: Vec::new(),
            });
            self.hits.len() - 1
        });
        if self.hits[index].evidence.len() >= KEPT_AS_EVIDENCE {
            self.hits[index].more += 1;
            return;
        }
        let exception = self.exception(rule, effect, path);
        let hit = &mut self.hits[index];
        if !hit.exceptions.contains(&exception) {
            hit.exceptions.push(exception);
        }
        let shown =
            if path == Some(evidence) { self.places.show(evidence) } else { evidence.to_owned() };
        let shown = presentable(&shown, 200);
        if !shown.is_empty() && !hit.evidence.contains(&shown) {
            hit.evidence.push(shown);
        }
    }

    fn is_excepted(&self, rule: &Rule, effect: usize, path: Option<&str>) -> bool {
        self.policy.overrides_of(&rule.id).any(|change| {
            let paths = PathPatterns { globs: &change.except_paths, places: self.places };
            path.is_some_and(|path| paths.covers(path))
                || self.command_of(effect).is_some_and(|(program, args)| {
                    change
                        .except_commands
                        .iter()
                        .any(|pattern| command_matches(pattern, program, args))
                })
        })
    }

    /// The program that has an effect: the last one run before it.
    fn command_of(&self, effect: usize) -> Option<(&'a str, &'a [String])> {
        self.effects[..=effect].iter().rev().find_map(|earlier| match &earlier.op {
            Op::Run { program, args } => Some((program.as_str(), args.as_slice())),
            _ => None,
        })
    }

    /// A path for what changes a file. Otherwise the exact command, so that allowing `cat .env`
    /// does not allow uploading it.
    fn exception(&self, rule: &Rule, effect: usize, file: Option<&str>) -> Option<Exception> {
        let changes_file = !matches!(self.effects[effect].op, Op::Read { .. } | Op::Query { .. });
        let (key, pattern) = match (file, self.command_of(effect)) {
            (Some(file), command) if changes_file || command.is_none() => {
                let anchored = path::below(&self.places.project, file)
                    .map_or(file.to_owned(), |it| format!("./{it}"));
                let escape =
                    |it: char| "*?[]{}\\".contains(it).then_some('\\').into_iter().chain([it]);
                ("except_paths", anchored.chars().flat_map(escape).collect())
            }
            (_, command) => {
                let (program, args) = command?;
                let words = [program].into_iter().chain(args.iter().map(String::as_str));
                ("except_commands", format!("= {}", shlex::try_join(words).ok()?))
            }
        };
        // What is partly unknown cannot be matched again, and a secret must not enter the config.
        let is_plain =
            pattern.len() < 4096 && printable(&crate::secrets::redact(&pattern)) == pattern;
        is_plain.then(|| Exception { rule: rule.id.clone(), key: key.to_owned(), pattern })
    }

    pub fn exceptions(&self) -> Option<Vec<Exception>> {
        let stops = || self.hits.iter().filter(|hit| self.policy.action_of(hit.rule).stops());
        let all = stops().flat_map(|hit| hit.exceptions.iter().cloned());
        stops().all(|hit| hit.more == 0).then(|| all.collect())?
    }

    pub fn into_findings(self) -> Vec<Finding> {
        let finding = |hit: Hit| Finding {
            rule: hit.rule.id.clone(),
            action: self.policy.action_of(hit.rule),
            message: hit.message(),
            safer: hit.rule.safer.as_ref().map(|safer| presentable(safer, 1000)),
            evidence: hit.evidence,
            file: None,
            line: None,
            body: None,
        };
        let mut findings: Vec<Finding> = self.hits.into_iter().map(finding).collect();
        findings.retain(|finding| finding.action > Action::Pass);
        // Once the call is refused, what it would have been asked about is noise.
        if findings
            .iter()
            .any(|finding| finding.rule == "files.wipe" && finding.action == Action::Deny)
        {
            findings.retain(|finding| finding.rule == "files.wipe");
        }
        findings
    }
}

impl Hit<'_> {
    fn message(&self) -> String {
        let quote = if QUOTE_THEMSELVES.contains(&self.rule.id.as_str()) { "" } else { "`" };
        let named =
            self.evidence.iter().take(NAMED_IN_MESSAGE).map(|it| format!("{quote}{it}{quote}"));
        let mut list = named.collect::<Vec<_>>().join(", ");
        let others = self.evidence.len().saturating_sub(NAMED_IN_MESSAGE) + self.more;
        if others > 0 {
            list = format!("{list} and {others} more");
        }
        let template = presentable(&self.rule.message, 1000);
        let message = match template.as_str() {
            text if text.contains("{}") => text.replace("{}", &list),
            text if list.is_empty() => text.to_owned(),
            "" => format!("{list} matches this rule."),
            text => format!("{list}: {text}"),
        };
        self.script.as_ref().map_or(message.clone(), |script| format!("In `{script}`: {message}"))
    }
}
