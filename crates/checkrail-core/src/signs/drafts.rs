//! Drafts a Sign from a failure that keeps coming back, and from what finally worked.

use std::collections::BTreeMap;

use super::Sign;
use super::fixes::{Fix, find_fix};
use crate::finding::Finding;
pub use crate::output::telling_line;
use crate::output::{inert, is_waiting, without_numbers};
use crate::phrase::one_line;

/// How many calls after a failure are searched for its fix.
pub const FIX_WITHIN: usize = 12;

/// A finished call, as the journal has it.
pub struct JournalCall<'a> {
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

/// The failures of any number of sessions, which are added one at a time, oldest first.
#[derive(Default)]
pub struct Failures {
    commands: BTreeMap<String, Tally>,
    /// How often each validator has turned work back, and its first finding.
    validators: BTreeMap<String, (usize, Finding)>,
}

impl Failures {
    pub fn add_session(&mut self, steps: &[JournalCall]) {
        // For each failure of this session, whether a file has been edited since it last came.
        let mut edited_since: BTreeMap<String, bool> = BTreeMap::new();
        for (index, step) in steps.iter().enumerate() {
            let Some(output) = step.error else {
                if step.edits {
                    for edited in edited_since.values_mut() {
                        *edited = true;
                    }
                }
                continue;
            };
            if !step.is_shell || is_waiting(output) || output.contains("checkrail validate failed")
            {
                continue;
            }
            let Some(error) = telling_line(output) else { continue };
            let program = inert(&program_of(step.command), 40);
            let error = inert(error, 120);
            let key = without_numbers(&trigger(&program, &error));
            let tally = self.commands.entry(key.clone()).or_insert_with(|| Tally {
                program,
                error,
                ..Tally::default()
            });
            match edited_since.insert(key, false) {
                None => {
                    tally.times += 1;
                    tally.sessions += 1;
                }
                Some(false) => tally.times += 1,
                // Failing again after an edit is work in progress, not a repeated mistake.
                Some(true) => {}
            }
            if let Some(fix) = find_fix(step, &steps[index + 1..]) {
                tally.fix = Some(fix);
            }
        }
    }

    /// Takes the findings of one commit or call.
    pub fn add_findings(&mut self, findings: &[Finding]) {
        let failed = findings.iter().filter(|finding| finding.action.stops());
        let by_name: BTreeMap<_, _> = failed
            .filter_map(|finding| Some((finding.rule.strip_prefix("validate.")?, finding)))
            .collect();
        for (name, finding) in by_name {
            let (times, _) =
                self.validators.entry(name.to_owned()).or_insert_with(|| (0, finding.clone()));
            *times += 1;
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
        let triggers: Vec<String> =
            triggers.map(|trigger| without_numbers(&one_line(trigger))).collect();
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
            if times >= threshold && known.iter().all(|other| other.trigger != sign.trigger) {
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
    let first_line = command.lines().next().unwrap_or_default();
    let main =
        first_line.split("&&").find(|part| !part.trim().starts_with("cd ")).unwrap_or(command);
    let mut words = main.split_whitespace().skip_while(|word| word.contains('='));
    let is_verb = |word: &&str| {
        word.starts_with(char::is_alphabetic)
            && word
                .chars()
                .all(|character| character.is_ascii_lowercase() || "-:".contains(character))
    };
    let program = words.next();
    let verb = words.next().filter(is_verb);
    let script = if verb == Some("run") { words.next().filter(is_verb) } else { None };
    [program, verb, script].into_iter().flatten().collect::<Vec<_>>().join(" ")
}
