//! What a replay has found. It stays bounded, however much is read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use checkrail_core::signs::drafts::{Draft, Failures, JournalCall};
use checkrail_core::{Action, Finding};
use checkrail_engine::environment;
use jiff::Timestamp;
use serde::Serialize;

use super::Policies;

const MAX_CASES: usize = 5000;
const MAX_PAST_CALLS: usize = 100_000;

/// A call, a secret or a loop, with the latest place where it was seen.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Case {
    pub time: Option<Timestamp>,
    pub client: &'static str,
    pub project: String,
    pub transcript: String,
    /// Redacted.
    pub subject: String,
    pub findings: Vec<Finding>,
    pub times: usize,
    pub depends_on_disk: bool,
    /// The action under the present config, and under the one that is tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<[Action; 2]>,
    /// What a loop's repeats cost.
    #[serde(skip_serializing_if = "is_zero")]
    pub tokens: u64,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// Cases, with those that have the same key counted as one.
#[derive(Default)]
pub struct Cases {
    by_key: HashMap<String, Case>,
    /// How many there was no room for.
    pub dropped: usize,
}

/// A finished call, as much of it as drafting a Sign needs.
pub struct PastCall {
    pub command: String,
    pub is_shell: bool,
    pub edits: bool,
    pub flagged: bool,
    pub error: Option<String>,
}

#[derive(Default)]
pub struct Tally {
    /// By client.
    pub sessions: BTreeMap<&'static str, usize>,
    pub calls: usize,
    pub torn_lines: usize,
    /// Files that could not be read, each with the cause.
    pub unread: Vec<String>,
    pub stops: Cases,
    /// Calls whose verdict depends on files that are gone.
    pub undecided: Cases,
    pub newly_stopped: Cases,
    pub newly_passed: Cases,
    pub secrets: Cases,
    pub loops: Cases,
    pub loop_tokens: u64,
    /// For each session that had any, its project and the calls around its failures. Newest first.
    pub(super) failures: Vec<(String, Vec<PastCall>)>,
    past_calls: usize,
}

impl Cases {
    pub fn add(&mut self, key: String, mut case: Case) {
        let is_full = self.by_key.len() >= MAX_CASES;
        match self.by_key.get_mut(&key) {
            // A resumed session's transcript repeats the earlier one's.
            Some(known)
                if known.time.is_some()
                    && known.time == case.time
                    && known.transcript != case.transcript => {}
            Some(known) if known.time >= case.time => known.times += case.times,
            Some(known) => {
                case.times += known.times;
                *known = case;
            }
            None if is_full => self.dropped += 1,
            None => {
                self.by_key.insert(key, case);
            }
        }
    }

    fn absorb(&mut self, other: Self) {
        self.dropped += other.dropped;
        for (key, case) in other.by_key {
            self.add(key, case);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    /// The most severe first, and then the latest.
    pub fn sorted(&self) -> Vec<&Case> {
        let mut all: Vec<&Case> = self.by_key.values().collect();
        all.sort_by_key(|case| {
            let action = case.findings.iter().map(|finding| finding.action).max();
            (Reverse((action, case.tokens, case.time)), &case.subject)
        });
        all
    }
}

impl Tally {
    pub(super) fn absorb(&mut self, other: Self) {
        for (client, count) in other.sessions {
            *self.sessions.entry(client).or_default() += count;
        }
        self.calls += other.calls;
        self.torn_lines += other.torn_lines;
        self.loop_tokens = self.loop_tokens.saturating_add(other.loop_tokens);
        self.unread.extend(other.unread);
        self.stops.absorb(other.stops);
        self.undecided.absorb(other.undecided);
        self.newly_stopped.absorb(other.newly_stopped);
        self.newly_passed.absorb(other.newly_passed);
        self.secrets.absorb(other.secrets);
        self.loops.absorb(other.loops);
        if self.past_calls < MAX_PAST_CALLS {
            self.past_calls += other.failures.iter().map(|(_, calls)| calls.len()).sum::<usize>();
            self.failures.extend(other.failures);
        }
    }

    /// Each with its project, the most frequent first.
    pub fn drafts(&self, policies: &Policies) -> Vec<(&str, Draft)> {
        let mut by_project: BTreeMap<&str, Failures> = BTreeMap::new();
        for (project, calls) in self.failures.iter().rev() {
            let steps = calls.iter().map(|call| JournalCall {
                command: &call.command,
                is_shell: call.is_shell,
                edits: call.edits,
                flagged: call.flagged,
                error: call.error.as_deref(),
            });
            by_project.entry(project).or_default().add_session(&steps.collect::<Vec<_>>());
        }
        let mut all = Vec::new();
        for (project, failures) in by_project {
            let loaded = policies.of(project);
            let policy = &loaded.policy;
            let known: Vec<_> =
                policy.documents.iter().flat_map(|document| &document.signs).collect();
            let today = environment::today();
            let may_teach = |command: &str| loaded.may_teach(command);
            let drafted = failures.into_drafts(policy.signs.threshold(), &known, &today, may_teach);
            all.extend(drafted.into_iter().map(|draft| (project, draft)));
        }
        all.sort_by_key(|(_, draft)| Reverse(draft.times));
        all
    }
}
