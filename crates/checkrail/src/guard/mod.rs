//! The one function behind every door: an event in, a verdict out.

mod delivery;
mod holding;
mod learning;
mod ownership;
mod planning;
mod reviewing;
mod rotation;
mod saving;
mod sessionless;
mod steering;
mod teaching;

use std::io;
use std::time::Instant;

use checkrail_core::config::Policy;
use checkrail_core::event::{Call, Event, Kind, Usage};
use checkrail_core::judge::{Judgement, UNCHECKED_EDIT, judge};
use checkrail_core::secrets::redact;
use checkrail_core::validators::calls;
use checkrail_core::{Action, Facts, Finding, Verdict};
use checkrail_effects::text::{among, clip};
use checkrail_effects::{Effect, GitAction, Input, Op, Place, effects_of};
pub use delivery::deliver;
pub use planning::planned_key;

use crate::review::Conversation;
use crate::store::{Committer, Pending, Record, Session, Store, digest};
use crate::workspace::{Settings, Workspace};

/// How much of a command, and of a prompt, answer or error, the journal keeps.
const KEPT_OF_CALL: usize = 4096;
const KEPT_OF_TEXT: usize = 500;

pub struct Guard<'a> {
    client: &'a str,
    workspace: &'a Workspace,
    pub settings: Settings,
    pub(crate) conversation: Conversation,
    session: Session,
    started: Instant,
}

/// What the door that an event came through can do.
#[derive(Default)]
pub struct Channel<'a> {
    /// If not, an `ask` becomes a refusal that `checkrail approve` lifts.
    pub can_ask: bool,
    /// How many bytes of context the reply can carry to the model.
    pub room: usize,
    /// Reads the client's token counts, which is only done when they are needed.
    pub usage: Option<&'a dyn Fn() -> Option<Usage>>,
}

impl<'a> Guard<'a> {
    pub fn new(client: &'a str, workspace: &'a Workspace) -> Self {
        Self::with_settings(client, workspace, Settings::load(workspace))
    }

    pub fn with_settings(client: &'a str, workspace: &'a Workspace, settings: Settings) -> Self {
        Self {
            client,
            workspace,
            settings,
            conversation: Conversation::default(),
            started: Instant::now(),
            session: workspace.session(),
        }
    }

    /// What a call would do and what the rules say of it. Changes nothing.
    pub fn assess(&self, input: &Input) -> (Vec<Effect>, Judgement) {
        let effects = self.effects(input);
        let judgement =
            apply(&self.settings.policy, input, &effects, &self.workspace.cwd, self.workspace);
        (effects, judgement)
    }

    pub fn effects(&self, input: &Input) -> Vec<Effect> {
        let place = Place { cwd: &self.workspace.cwd, project: &self.workspace.places().project };
        effects_of(input, place, self.workspace)
    }

    pub fn handle(&mut self, event: &Event, channel: &Channel) -> Verdict {
        let mut verdict = Verdict::default();
        let mut record = Record::new(self.client, &event.session, event.kind.name());
        let kept = match &event.kind {
            Kind::Other => {
                self.brief(event, channel, &mut verdict);
                return verdict;
            }
            Kind::Call(call) => {
                self.before_call(event, call, channel.can_ask, &mut verdict, &mut record)
            }
            Kind::Result { call, outcome } => self.after_call(&call_key(call), outcome),
            Kind::Start(_) if event.subagent.is_none() => self.start(),
            Kind::Prompt { .. } if event.subagent.is_none() => self.prompt(),
            Kind::Answer { .. } | Kind::End if event.subagent.is_none() => self.end_turn(),
            _ => Ok(()),
        };
        let is_stopped =
            !matches!(event.kind, Kind::Call(_)) && self.read_text(event, &mut verdict);
        match &event.kind {
            Kind::Call(_) => {}
            Kind::Prompt { .. } if is_stopped => {}
            Kind::Result { call, outcome } => {
                self.pace_result(event, call, outcome, channel, &mut verdict)
            }
            _ => self.pace_session(event, &mut verdict),
        }
        // A prompt that is turned back carries nothing to the model.
        if !is_stopped {
            self.brief(event, channel, &mut verdict);
        }
        if !is_stopped && !matches!(event.kind, Kind::Call(_)) {
            self.teach(event, &[], &mut verdict);
        }
        let warnings = self.settings.warnings().into_iter();
        verdict.findings.extend(warnings.filter(|warning| self.session.is_first(&warning.message)));
        let counted = self.session.take_progress_failure().map_or(Ok(()), Err);
        self.describe(event, &verdict, &mut record);
        if let Err(error) = self.workspace.store.record(&record).and(kept).and(counted)
            && self.session.is_first("store")
        {
            verdict.findings.push(self.unwritable(&error));
        }
        if matches!(event.kind, Kind::Result { .. }) {
            // They are in the journal already.
            verdict.findings.extend(self.session.take_notices());
        }
        self.learn(event, &mut verdict);
        verdict
    }

    fn unwritable(&self, error: &io::Error) -> Finding {
        let folder = self.workspace.show(&self.workspace.store.root);
        let message = format!(
            "The journal or the session's counts in {folder} cannot be written ({error}). The rules still apply, but limits and loops may be missed."
        );
        Finding::new("journal.unwritable", Action::Warn, &message)
    }

    fn before_call(
        &self,
        event: &Event,
        call: &Call,
        can_ask: bool,
        verdict: &mut Verdict,
        record: &mut Record,
    ) -> io::Result<()> {
        let (effects, judgement) = self.assess(&call.input);
        let Judgement { findings, stakes, footprint, learned, exceptions } = judgement;
        verdict.findings = findings;
        verdict.findings.retain(|finding| {
            finding.rule != UNCHECKED_EDIT || self.session.is_first(UNCHECKED_EDIT)
        });
        self.teach(event, &effects, verdict);
        self.check_plan(call, &effects, can_ask, verdict);
        record.edits = self.pace_call(event, call, &effects, verdict);
        let save = self.save(event, call, &stakes, verdict);
        // No exception in the config can answer a screen or a reviewer.
        let exceptions = if self.read_text(event, verdict) { None } else { exceptions };
        if verdict.action() == Action::Ask && !can_ask {
            self.hold(event, call, exceptions, verdict);
        }
        record.saved = save.as_ref().map(|save| save.id.clone());
        if verdict.action() == Action::Deny {
            return save.map_or(Ok(()), |save| self.workspace.store.remove_save(&save));
        }
        if effects.iter().any(may_validate) {
            let (client, session) = (self.client.to_owned(), event.session.clone());
            let committer = Committer { client, session, call: call_key(call) };
            self.workspace.store.expect_commit(&self.workspace.project(), &committer);
        }
        let tracks = self.session.has_history();
        learned.iter().filter(|_| tracks).try_for_each(|entry| self.session.learn(entry))?;
        if save.is_some() || tracks && !footprint.is_empty() {
            let pending = Pending {
                from: self.session.now(false)?,
                footprint,
                asked: verdict.action() == Action::Ask,
                save: save.map(|it| it.name()),
                is_late: false,
            };
            self.session.begin_call(&call_key(call), &pending)?;
        }
        Ok(())
    }

    fn describe(&self, event: &Event, verdict: &Verdict, record: &mut Record) {
        record.project.clone_from(&self.workspace.places().project);
        record.subagent.clone_from(&event.subagent);
        (record.action, record.findings) = (verdict.action(), verdict.findings.clone());
        match &event.kind {
            Kind::Call(call) | Kind::Result { call, .. } => {
                (record.tool, record.call) = (Some(call.tool.clone()), Some(call_key(call)));
                record.kind = Some(call.kind().to_owned());
                let is_call = matches!(event.kind, Kind::Call(_));
                record.subject = excerpt(call.subject(), if is_call { KEPT_OF_CALL } else { 100 });
            }
            Kind::Prompt { text } | Kind::Answer { text } => {
                record.subject = excerpt(text, KEPT_OF_TEXT);
            }
            _ => {}
        }
        if let Kind::Result { outcome, .. } = &event.kind {
            record.exit_code = outcome.exit_code;
            record.error = outcome.failed.then(|| ending(&outcome.output));
        }
        self.anonymise(record);
    }
}

/// Everything in a policy that judges a call by itself.
pub fn apply(
    policy: &Policy,
    input: &Input,
    effects: &[Effect],
    cwd: &str,
    facts: &dyn Facts,
) -> Judgement {
    let mut others: Vec<Finding> =
        policy.sandboxes.iter().flat_map(|sandbox| sandbox.check(effects, facts)).collect();
    others.extend(calls::check(&policy.call_validators, input, effects, cwd, facts));
    // Last, so that it also reports the questions that went unanswered for the others.
    let mut judgement = judge(effects, policy, facts);
    for finding in others {
        judgement.findings.push(finding);
        judgement.exceptions = None;
    }
    judgement
}

fn may_validate(effect: &Effect) -> bool {
    match &effect.op {
        Op::Git(git) => matches!(git.action, GitAction::Commit { .. } | GitAction::Push(_)),
        Op::Run { program, .. } => among(program, "checkrail prek pre-commit"),
        _ => false,
    }
}

/// What a call and its result have in common.
fn call_key(call: &Call) -> String {
    call.id.clone().unwrap_or_else(|| digest(format!("{}\n{}", call.tool, call.subject())))
}

/// The start of `text` without its secrets, even one that the cut runs through.
fn excerpt(text: &str, limit: usize) -> String {
    clip(&redact(&clip(text, limit + 8192)), limit)
}

fn ending(text: &str) -> String {
    let last = |text: &str, length: usize| {
        text[text.ceil_char_boundary(text.len().saturating_sub(length))..].to_owned()
    };
    last(&redact(&last(text, KEPT_OF_TEXT + 8192)), KEPT_OF_TEXT)
}

/// Journals a payload that could not be turned into an event.
pub(crate) fn record_failure(store: &Store, client: &str, session: &str, finding: &Finding) {
    let mut record =
        Record::new(client, session, if finding.action.stops() { "call" } else { "other" });
    record.project = Workspace::here().map(|it| it.places().project.clone()).unwrap_or_default();
    (record.action, record.findings) = (finding.action, vec![finding.clone()]);
    // The reply already tells of a failure; a second one would add nothing.
    store.record(&record).ok();
}
