//! Drafts a Sign from a failure that keeps coming back, and from what finally worked.

use std::collections::BTreeMap;

use checkrail_effects::text::among;

use super::{Sign, one_line};
use crate::finding::Finding;
use crate::loops::signature::{is_waiting, without_numbers};
use crate::secrets::presentable;

/// How many calls after a failure are searched for its fix.
pub const FIX_WITHIN: usize = 12;

/// A finished call, as the journal has it.
pub struct Step<'a> {
    pub command: &'a str,
    pub is_shell: bool,
    pub edits: bool,
    /// A guardrail objected to it.
    pub flagged: bool,
    pub error: Option<&'a str>,
}

pub struct Draft {
    pub sign: Sign,
    pub times: usize,
    pub has_fix: bool,
}

#[derive(Default)]
struct Tally {
    program: String,
    error: String,
    times: usize,
    sessions: usize,
    fix: Option<Fix>,
}

/// What worked after a failure.
struct Fix {
    instruction: String,
    /// Every command that had a part in it.
    commands: Vec<String>,
}

/// The failures of any number of sessions, which are added one at a time, oldest first.
#[derive(Default)]
pub struct Failures {
    commands: BTreeMap<String, Tally>,
    /// How often each validator has turned work back, and its first finding.
    validators: BTreeMap<String, (usize, Finding)>,
}

impl Failures {
    pub fn add_session(&mut self, steps: &[Step]) {
        // For each failure of this session, whether a file has been edited since it last came.
        let mut edited_since: BTreeMap<String, bool> = BTreeMap::new();
        for (at, step) in steps.iter().enumerate() {
            let Some(output) = step.error else {
                if step.edits {
                    edited_since.values_mut().for_each(|edited| *edited = true);
                }
                continue;
            };
            if !step.is_shell || is_waiting(output) || output.contains("checkrail validate failed")
            {
                continue;
            }
            let Some(error) = telling_line(output) else { continue };
            let (program, error) = (inert(&program_of(step.command), 40), inert(error, 120));
            let key = without_numbers(&trigger(&program, &error));
            let tally = self.commands.entry(key.clone()).or_insert_with(|| Tally {
                program,
                error,
                ..Tally::default()
            });
            // A test that still fails after another edit is work in progress, not a mistake made again.
            let before = edited_since.insert(key, false);
            tally.times += usize::from(before != Some(true));
            tally.sessions += usize::from(before.is_none());
            tally.fix = fix(step, &steps[at + 1..]).or(tally.fix.take());
        }
    }

    /// Takes the findings of one commit or call.
    pub fn add_findings(&mut self, findings: &[Finding]) {
        let failed = findings.iter().filter(|it| it.action.stops());
        let by_name: BTreeMap<_, _> =
            failed.filter_map(|it| Some((it.rule.strip_prefix("validate.")?, it))).collect();
        for (name, finding) in by_name {
            self.validators.entry(name.to_owned()).or_insert_with(|| (0, finding.clone())).0 += 1;
        }
    }

    /// What a Sign in `known` already covers is left out, and so is a fix with a command that
    /// `may_teach` refuses.
    pub fn into_drafts(
        self,
        threshold: usize,
        known: &[&Sign],
        today: &str,
        may_teach: impl Fn(&str) -> bool,
    ) -> Vec<Draft> {
        let triggers = known.iter().filter_map(|sign| sign.trigger.as_deref());
        let triggers: Vec<String> = triggers.map(|it| without_numbers(&one_line(it))).collect();
        let mut drafts = Vec::new();
        for (key, mut tally) in self.commands {
            if tally.times >= threshold && !triggers.contains(&key) {
                tally.fix.take_if(|fix| !fix.commands.iter().all(|command| may_teach(command)));
                drafts.push(tally.into_draft(today));
            }
        }
        drafts.sort_by_key(|draft| std::cmp::Reverse(draft.times));
        for (name, (times, example)) in self.validators {
            let sign = validator_sign(&name, times, &example, today);
            if times >= threshold && known.iter().all(|it| it.trigger != sign.trigger) {
                drafts.push(Draft { sign, times, has_fix: true });
            }
        }
        drafts
    }
}

fn validator_sign(name: &str, times: usize, example: &Finding, today: &str) -> Sign {
    Sign {
        title: Some(format!("`{name}` keeps failing")),
        trigger: Some(format!("Work that the validator `{name}` checks")),
        instruction: format!(
            "{} Run `checkrail validate` before committing.",
            inert(example.safer.as_deref().unwrap_or_default(), 200)
        ),
        reason: Some(format!(
            "It has turned work back {times} times, first with: {}",
            inert(&example.message, 160)
        )),
        provenance: Some(format!("Drafted by checkrail, {today}")),
        ..Sign::default()
    }
}

impl Tally {
    fn into_draft(self, today: &str) -> Draft {
        let sessions = if self.sessions == 1 {
            "one session".to_owned()
        } else {
            format!("{} sessions", self.sessions)
        };
        let sign = Sign {
            title: Some(format!("`{}` keeps failing", self.program)),
            trigger: Some(trigger(&self.program, &self.error)),
            instruction: match &self.fix {
                Some(fix) => fix.instruction.clone(),
                None => "Do not run it again unchanged. Find the cause, or ask.".to_owned(),
            },
            reason: Some(format!("It failed this way {} times, in {sessions}.", self.times)),
            provenance: Some(format!("Drafted by checkrail, {today}")),
            ..Sign::default()
        };
        Draft { sign, times: self.times, has_fix: self.fix.is_some() }
    }
}

fn trigger(program: &str, error: &str) -> String {
    format!("`{program}` fails with `{error}`")
}

/// The program and its subcommand, past any `cd` or variable.
pub fn program_of(command: &str) -> String {
    let last = command
        .lines()
        .next()
        .unwrap_or_default()
        .split("&&")
        .find(|part| !part.trim().starts_with("cd "))
        .unwrap_or(command);
    let mut words = last.split_whitespace().skip_while(|word| word.contains('='));
    let is_verb = |word: &&str| {
        word.starts_with(char::is_alphabetic)
            && word.chars().all(|it| it.is_ascii_lowercase() || "-:".contains(it))
    };
    let (program, verb) = (words.next(), words.next().filter(is_verb));
    let script = words.next().filter(is_verb).filter(|_| verb == Some("run"));
    [program, verb, script].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn fix(failed: &Step, later: &[Step]) -> Option<Fix> {
    let words = |command: &str| command.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let own = words(failed.command);
    let only_looks = |step: &&Step| {
        among(
            step.command.split(' ').next().unwrap_or_default(),
            "ls cat grep rg head tail which echo pwd find sed",
        )
    };
    let mut between = None;
    let mut commands = Vec::new();
    for step in later
        .iter()
        .take(FIX_WITHIN)
        .filter(|step| step.error.is_none() && (step.edits || step.is_shell && !only_looks(step)))
    {
        let theirs = words(step.command);
        if step.flagged || evades(&own, &theirs) {
            return None;
        }
        let shared = own.iter().filter(|word| theirs.contains(word)).count();
        if theirs == own {
            let first: &Step = between.filter(|it: &&Step| it.is_shell)?;
            let instruction = format!("Run `{}` first. That is what made it work.", whole(first)?);
            return Some(Fix { instruction, commands });
        }
        if step.is_shell {
            commands.push(step.command.to_owned());
        }
        let is_variant = step.is_shell
            && (shared * 2 >= own.len()
                || theirs
                    .first()
                    .zip(own.first())
                    .is_some_and(|(new, old)| new.contains(old.as_str())));
        if is_variant
            && !later
                .iter()
                .take(FIX_WITHIN)
                .any(|it| it.error.is_none() && it.command == failed.command)
        {
            let instruction = format!("Use `{}` instead. That is what worked.", whole(step)?);
            return Some(Fix { instruction, commands });
        }
        between = Some(step);
    }
    None
}

/// A step's command, unless quoting it would change it. Part of a command is another command.
fn whole<'a>(step: &Step<'a>) -> Option<&'a str> {
    let command = step.command.trim();
    (inert(command, 120) == command).then_some(command)
}

/// Whether `new` gets past what stopped `old` by forcing, skipping or checking less.
fn evades(old: &[String], new: &[String]) -> bool {
    let added = || new.iter().filter(|word| !old.contains(word));
    let silences = |word: &String| {
        let word = word.to_lowercase();
        among(&word, "|| sudo -f -k -h -n -u --help --version --dry-run husky=0")
            || ["force", "skip", "ignore", "insecure", "unsafe", "verify", "break-system"]
                .iter()
                .any(|it| word.contains(it) && (word.starts_with('-') || word.contains('=')))
    };
    let is_gate = |word: &String| {
        ["test", "spec", "check", "lint", "clippy", "commit", "push"]
            .iter()
            .any(|it| word.contains(it))
            || among(word, "jest mypy tsc ruff tox")
    };
    // A check may be started in another way, but has to cover the same ground.
    let narrows = old.iter().position(is_gate).is_some_and(|at| {
        new.iter().any(|word| word.ends_with(old[at].as_str()))
            && !new.join(" ").ends_with(&old[at..].join(" "))
    });
    narrows || added().any(silences) && new.iter().any(|word| old.contains(word))
}

/// The lines of an output, without those that a client has put around it.
pub(crate) fn own_lines(output: &str) -> impl DoubleEndedIterator<Item = &str> {
    let wrapping =
        ["Exit code", "Exit Code", "Return code", "Process Group", "<", "Traceback", "(empty)"];
    let lines = output.lines().map(|line| line.trim().trim_start_matches("Output:").trim_start());
    lines.filter(move |line| line.len() > 2 && !wrapping.iter().any(|it| line.starts_with(it)))
}

/// The line of an output that says what went wrong.
pub fn telling_line(output: &str) -> Option<&str> {
    let lines = || own_lines(output);
    let tells = |line: &&str| {
        let line = line.to_lowercase();
        ["error", "err!", "fatal", "not found", "denied", "cannot", "no such", "fail"]
            .iter()
            .any(|it| line.contains(it))
    };
    lines().find(tells).or_else(|| lines().next_back())
}

/// Output made fit to quote: short, on one line, without secrets, and with nothing that could
/// close its code span or open a comment.
pub fn inert(text: &str, limit: usize) -> String {
    presentable(&one_line(text), limit)
        .replace('`', "'")
        .replace("<!--", "<! --")
        .replace("**", "*")
}
