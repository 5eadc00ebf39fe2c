//! What is carried from one call of a session to the next: counts, recent calls, what has been
//! shown. Its size is bounded, so the five-thousandth call costs what the fifth did.

mod limits;
mod loops;
pub mod signature;
mod snapshot;

use std::collections::BTreeMap;

use checkrail_effects::text::among;
use checkrail_effects::{Effect, Op};
use loops::Trail;
use serde::{Deserialize, Serialize};
use signature::{CallSignature, ResultSignature};

use crate::config::{Policy, Requirement};
use crate::event::{Call, Outcome};
use crate::facts::Places;
use crate::finding::{Action, Finding};
use crate::judge::is_committed_area;
use crate::rules::command_matches;
use crate::signs::drafts::{FIX_WITHIN, inert, telling_line};

const MAX_AGENTS: usize = 16;
const MAX_PENDING: usize = 64;
/// A Sign is shown again at most once in this many calls, and once after each prompt.
const REMINDER_GAP: u64 = 30;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    calls: u64,
    agents: Vec<Agent>,
    /// Calls that have started and not finished.
    pending: Vec<Attempt>,
    /// For each limit, by its description.
    counts: BTreeMap<String, u32>,
    /// When each required command last succeeded, unless there has been an edit since.
    passed: BTreeMap<String, u64>,
    errors_in_a_row: u32,
    /// The context's size when last seen.
    pub tokens: u64,
    /// Why a rotation has been called for, until it happens.
    pub rotation: Option<String>,
    /// The number of the last call that failed.
    last_failure: Option<u64>,
    /// Whether the session sees each lesson that has matched, by a hash of its name.
    pub draws: BTreeMap<u32, bool>,
    pub story: snapshot::Story,
}

/// The main agent, or a subagent. Each has a context and a train of calls of its own.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    id: Option<String>,
    /// A hash of the Signs that it has been given.
    pub briefed_on: Option<u32>,
    /// The number of the call at which each Sign was last shown, by a hash of the Sign.
    reminded: BTreeMap<u32, u64>,
    /// The tokens of each lesson that has had its turn in this context.
    pub lessons: BTreeMap<u32, usize>,
    trail: Trail,
}

/// What has to be remembered of a call until its result comes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Attempt {
    key: String,
    agent: Option<String>,
    signature: CallSignature,
    /// The limits that it counts towards, and by how much.
    weights: Vec<(String, u32)>,
    /// The limits that the user was asked to lift for it.
    lifted: Vec<String>,
    asked_about_loop: bool,
    /// The required commands that have passed if the call succeeds.
    proves: Vec<String>,
    pub edits: bool,
}

/// Findings, and why the agent needs a fresh context, if it does.
#[derive(Debug, Default)]
pub struct Review {
    pub findings: Vec<Finding>,
    pub rotation: Option<String>,
    /// How often the call has now come with the same result and no progress.
    pub repeats: usize,
}

fn is_edit(effect: &Effect, places: &Places) -> bool {
    matches!(&effect.op, Op::Write { target, .. } | Op::Delete { target, .. } if !target.remote && is_committed_area(&places.project, &target.path) && !target.path.contains("/.git/"))
}

pub fn changes_project(effects: &[Effect], places: &Places) -> bool {
    effects.iter().any(|effect| is_edit(effect, places))
}

/// Whether an effect really runs a command that matches `pattern`.
pub fn runs(effect: &Effect, pattern: &str) -> bool {
    matches!(&effect.op, Op::Run { program, args } if command_matches(pattern, program, args) && !crate::rules::only_pretends(args))
}

/// Whether these effects end with `command` having succeeded after the last edit among them.
fn ends_proven(effects: &[Effect], command: &str, places: &Places) -> bool {
    // Where its own output is sent is no edit.
    let only_prepares = |effect: &Effect| {
        let flags = "--no-run --list --collect-only --co --listTests --version -DskipTests";
        matches!(&effect.op, Op::Run { args, .. } if args.iter().any(|arg| among(arg, flags) && !command.contains(arg)))
    };
    let last_run =
        effects.iter().rposition(|it| runs(it, command) && !it.masked && !only_prepares(it));
    let after =
        |at: usize| effects[at + 1..].iter().skip_while(|it| !matches!(it.op, Op::Run { .. }));
    last_run.is_some_and(|at| !after(at).any(|effect| is_edit(effect, places)))
}

impl Requirement {
    /// Its commands that will have succeeded if these effects do.
    fn proven_by<'a>(
        &'a self,
        effects: &'a [Effect],
        places: &'a Places,
    ) -> impl Iterator<Item = &'a String> {
        self.first.iter().filter(move |first| match self.since_edit {
            true => ends_proven(effects, first, places),
            false => effects.iter().any(|effect| runs(effect, first)),
        })
    }
}

impl Attempt {
    pub fn new(
        key: &str,
        agent: Option<&str>,
        call: &Call,
        effects: &[Effect],
        policy: &Policy,
        places: &Places,
    ) -> Self {
        let proven = |requirement: &Requirement| {
            requirement.proven_by(effects, places).cloned().collect::<Vec<_>>()
        };
        Self {
            key: key.to_owned(),
            agent: agent.map(str::to_owned),
            signature: CallSignature::new(call, effects),
            weights: limits::weights(policy, call, effects),
            proves: policy.requirements.iter().flat_map(proven).collect(),
            edits: changes_project(effects, places),
            ..Self::default()
        }
    }
}

impl Progress {
    pub fn agent(&mut self, id: Option<&str>) -> &mut Agent {
        let known = self.agents.iter().position(|agent| agent.id.as_deref() == id);
        let agent = known.map_or_else(
            || Agent { id: id.map(str::to_owned), ..Agent::default() },
            |at| self.agents.remove(at),
        );
        if self.agents.len() >= MAX_AGENTS {
            self.agents.remove(usize::from(self.agents[0].id.is_none()));
        }
        self.agents.push_mut(agent)
    }

    /// True unless the agent has had this Sign in front of it lately.
    pub fn is_due(&mut self, agent: Option<&str>, sign: &str) -> bool {
        let now = self.calls;
        let reminded = &mut self.agent(agent).reminded;
        reminded.retain(|_, at| now - *at < REMINDER_GAP);
        let known = reminded.len();
        reminded.entry(signature::hash(sign)).or_insert(now);
        reminded.len() > known
    }

    /// A person's prompt starts an iteration.
    pub fn prompted(&mut self, text: &str) {
        self.story.prompted(text);
        self.counts.retain(|limit, _| limit.ends_with("per session"));
        self.pending.clear();
        let agent = self.agent(None);
        agent.reminded.clear();
        agent.trail.prompted();
    }

    /// The agent's context has been replaced, so it knows nothing that it was told.
    pub fn forgotten(&mut self, agent: Option<&str>) {
        *self.agent(agent) = Agent { id: agent.map(str::to_owned), ..Agent::default() };
        if agent.is_none() {
            (self.errors_in_a_row, self.tokens) = (0, 0);
        }
    }

    /// The requirements that the call would break. `edited_since` looks at the disk.
    pub fn unmet<'a>(
        &self,
        policy: &'a Policy,
        effects: &[Effect],
        places: &Places,
        edited_since: &dyn Fn(u64) -> bool,
    ) -> Vec<&'a Requirement> {
        let is_unmet = |requirement: &&Requirement| {
            effects.iter().position(|effect| runs(effect, &requirement.before)).is_some_and(|at| {
                let earlier = &effects[..at];
                let is_fresh = |when: &u64| {
                    !requirement.since_edit
                        || !earlier.iter().any(|effect| is_edit(effect, places))
                            && !edited_since(*when)
                };
                let latest = requirement.first.iter().filter_map(|it| self.passed.get(it)).max();
                requirement.proven_by(earlier, places).next().is_none()
                    && !latest.is_some_and(is_fresh)
            })
        };
        policy.requirements.iter().filter(is_unmet).collect()
    }

    /// Checks a call against the limits and the agent's loop, and counts it unless it is stopped.
    /// `is_refused` says that another guardrail has denied it already.
    pub fn before(
        &mut self,
        mut attempt: Attempt,
        subject: &str,
        policy: &Policy,
        unattended: bool,
        is_refused: bool,
    ) -> Review {
        let mut review = Review::default();
        self.calls += 1;
        if let Some(round) = self
            .agent(attempt.agent.as_deref())
            .trail
            .continued_by(&attempt.signature)
            .filter(|_| policy.loops.enabled)
            && round.attempts + 1 >= policy.loops.ask
        {
            round.attempts += 1;
            attempt.asked_about_loop = true;
            let message = format!(
                "`{}` has been repeated with the same result and no progress in between.",
                inert(subject, 120)
            );
            let safer = Some("Find the cause, or try another way.".to_owned());
            review
                .findings
                .push(Finding { safer, ..Finding::new("loop.repeat", Action::Ask, &message) });
            review.rotation = (round.attempts >= policy.loops.rotate)
                .then(|| format!("it is stuck repeating `{}`", inert(subject, 120)));
        }
        if !is_refused {
            self.count(&mut attempt, policy, unattended, &mut review);
            self.pending.retain(|other| other.key != attempt.key);
            self.pending.push(attempt);
            self.pending.drain(..self.pending.len().saturating_sub(MAX_PENDING));
        }
        review
    }

    /// Whether the last call failed, or may have been the fix for one that did.
    pub fn is_near_failure(&self) -> bool {
        self.last_failure.is_some_and(|at| self.calls - at <= FIX_WITHIN as u64)
    }

    pub fn is_under_way(&self, key: &str) -> bool {
        self.pending.iter().any(|attempt| attempt.key == key)
    }

    pub fn take_attempt(&mut self, key: &str) -> Option<Attempt> {
        Some(self.pending.remove(self.pending.iter().position(|attempt| attempt.key == key)?))
    }

    /// Takes in a result. `now` gives the time by the clock that stamps files.
    pub fn after(
        &mut self,
        attempt: Attempt,
        call: &Call,
        outcome: &Outcome,
        policy: &Policy,
        now: &dyn Fn() -> u64,
    ) -> Review {
        let mut review = Review::default();
        let result = ResultSignature::new(call, outcome);
        self.count_result(&attempt, outcome.failed);
        if attempt.edits {
            let lasting = || policy.requirements.iter().filter(|it| !it.since_edit);
            self.passed.retain(|command, _| lasting().any(|it| it.first.contains(command)));
        }
        for command in attempt.proves {
            match outcome.failed || outcome.unfinished {
                true => self.passed.remove(&command),
                false => self.passed.insert(command, now()),
            };
        }
        self.last_failure = if outcome.failed { Some(self.calls) } else { self.last_failure };
        let is_error = outcome.failed && !result.waits && !attempt.signature.waits;
        self.errors_in_a_row =
            if outcome.failed { self.errors_in_a_row + u32::from(is_error) } else { 0 };
        if policy.rotation.errors_in_a_row > 0
            && self.errors_in_a_row >= policy.rotation.errors_in_a_row
        {
            review.rotation = Some(format!("{} calls in a row have failed", self.errors_in_a_row));
        }
        let trail = &mut self.agent(attempt.agent.as_deref()).trail;
        if attempt.asked_about_loop {
            trail.accept();
        }
        let repeats = trail.add(attempt.signature, result, policy.loops.note);
        review.repeats = repeats;
        if let Some(round) = trail
            .current
            .as_mut()
            .filter(|it| policy.loops.enabled && !it.noted && repeats >= policy.loops.note)
        {
            round.noted = true;
            let what = match telling_line(&outcome.output).filter(|_| result.futile) {
                Some(line) => format!("ended with `{}`", inert(line, 160)),
                None => "given the same result".to_owned(),
            };
            let message = format!(
                "`{}` has now {what} {repeats} times, with no progress in between.",
                inert(&call.label(), 120)
            );
            let safer = Some(
                "Repeating it will not help. Find the cause, try another way, or ask the user."
                    .to_owned(),
            );
            review
                .findings
                .push(Finding { safer, ..Finding::new("loop.repeat", Action::Note, &message) });
        }
        review
    }
}
