//! Keeps the Signs in front of the agent, and paces it: limits, loops and what must come first.

use checkrail_core::event::{Call, Event, Kind, Outcome, Source};
use checkrail_core::judge::Survey;
use checkrail_core::loops::{Attempt, Progress, signature};
use checkrail_core::rules::content_pattern;
use checkrail_core::signs::{Sign, briefing, cues};
use checkrail_core::{Action, Facts, Finding, Verdict};
use checkrail_effects::Effect;
use checkrail_effects::repo::Standing;

use super::{Channel, Guard, call_key};
use crate::environment;

/// More Signs than this at one call would bury the one that matters.
const MAX_REMINDERS: usize = 3;
/// Left for the other findings of the same event.
const RESERVED_ROOM: usize = 1500;

impl Guard<'_> {
    fn attempt(&self, event: &Event, call: &Call, effects: &[Effect]) -> Attempt {
        let (policy, places) = (&self.settings.policy, self.workspace.places());
        Attempt::new(&call_key(call), event.subagent.as_deref(), call, effects, policy, places)
    }

    /// Returns whether the call edits the project.
    pub(super) fn pace_call(
        &self,
        event: &Event,
        call: &Call,
        effects: &[Effect],
        verdict: &mut Verdict,
    ) -> bool {
        let (policy, places) = (&self.settings.policy, self.workspace.places());
        let attempt = self.attempt(event, call, effects);
        let (edits, unattended) = (attempt.edits, environment::run_id().is_some());
        let mut progress = self.session.progress();
        for unmet in progress.unmet(policy, effects, places, &|at| self.is_edited_since(at)) {
            let since = if unmet.since_edit { "since the last edit" } else { "in this session" };
            let (named, one) = match &unmet.first[..] {
                [only] => (format!("`{only}` has not"), format!("`{only}`")),
                all => (format!("None of `{}` has", all.join("`, `")), "one of them".to_owned()),
            };
            let message = format!("{named} succeeded {since}. {}", unmet.source);
            let safer =
                Some(format!("Run {one} first, with nothing after it that hides its exit code."));
            verdict.findings.push(Finding {
                safer,
                ..self.sign_finding(&unmet.id, unmet.action, message.trim())
            });
        }
        let review = progress.before(
            attempt,
            &call.label(),
            policy,
            unattended,
            verdict.action() == Action::Deny,
        );
        verdict.findings.extend(review.findings);
        self.rotate(event, review.rotation, &mut progress, verdict);
        if unattended && progress.rotation.is_some() {
            verdict.findings.push(Finding::new(
                "context.rotate",
                Action::Deny,
                "A fresh context is taking over. Stop here.",
            ));
        }
        if verdict.action() != Action::Deny {
            self.remind(event, &mut progress, verdict, |sign| {
                cues::fits_call(sign, effects, places)
            });
        }
        edits
    }

    /// A finding for an enforced Sign, whose action an override may change.
    pub(super) fn sign_finding(&self, id: &str, action: Action, message: &str) -> Finding {
        let changed =
            self.settings.policy.overrides_of(id).filter_map(|change| change.action).last();
        Finding::new(id, changed.unwrap_or(action), message)
    }

    /// Catches the edits that no effect shows: a formatter's, or the user's own.
    fn is_edited_since(&self, at: u64) -> bool {
        let unsaved = Survey::new(self.workspace).unsaved(&self.workspace.places().project);
        let sources = unsaved.iter().filter(|file| file.standing != Standing::Ignored);
        sources.filter_map(|file| self.workspace.times(&file.path)).any(|times| times.changed >= at)
    }

    pub(super) fn pace_result(
        &self,
        event: &Event,
        call: &Call,
        outcome: &Outcome,
        channel: &Channel,
        verdict: &mut Verdict,
    ) {
        let mut progress = self.session.progress();
        let attempt = progress.take_attempt(&call_key(call));
        let attempt =
            attempt.unwrap_or_else(|| self.attempt(event, call, &self.effects(&call.input)));
        progress.story.finished(&attempt, call, outcome);
        let review = progress.after(attempt, call, outcome, &self.settings.policy, &|| {
            self.session.now(true).unwrap_or(0)
        });
        verdict.findings.extend(review.findings);
        let reason = review.rotation.or_else(|| {
            event.subagent.is_none().then(|| self.check_usage(channel, &mut progress))?
        });
        self.rotate(event, reason, &mut progress, verdict);
        if outcome.failed && !self.settings.policy.documents.is_empty() {
            let start =
                outcome.output.ceil_char_boundary(outcome.output.len().saturating_sub(1 << 14));
            let error = outcome.output[start..].to_lowercase();
            self.remind(event, &mut progress, verdict, |sign| cues::fits_error(sign, &error));
        }
    }

    fn remind(
        &self,
        event: &Event,
        progress: &mut Progress,
        verdict: &mut Verdict,
        fits: impl Fn(&Sign) -> bool,
    ) {
        let signs = self.settings.policy.documents.iter().flat_map(|document| &document.signs);
        let quotes = signs.filter(|sign| fits(sign)).map(briefing::quote);
        let is_quoted =
            |quote: &String| verdict.findings.iter().any(|finding| finding.message.contains(quote));
        let due = quotes
            .filter(|quote| !is_quoted(quote) && progress.is_due(event.subagent.as_deref(), quote));
        let reminders: Vec<_> = due
            .take(MAX_REMINDERS)
            .map(|quote| Finding::new("signs.reminder", Action::Note, &quote))
            .collect();
        verdict.findings.extend(reminders);
    }

    /// The events that are not calls or results.
    pub(super) fn pace_session(&self, event: &Event, verdict: &mut Verdict) {
        let (mut progress, agent) = (self.session.progress(), event.subagent.as_deref());
        match &event.kind {
            Kind::Start(Source::Compaction) | Kind::Compaction => self.forget(event, &mut progress),
            Kind::Start(source) if agent.is_none() => {
                progress.agent(None).briefed_on = None;
                self.succeed(event, *source, &mut progress);
                self.check_patterns(verdict);
            }
            Kind::Prompt { text } if agent.is_none() => {
                progress.prompted(text);
                // The user may have changed the Signs since the last turn.
                progress.agent(None).briefed_on.take_if(|version| *version != self.signs_version());
            }
            Kind::Answer { text } if agent.is_none() => progress.story.answered(text),
            Kind::End if agent.is_none() => self.end(event, &progress),
            _ => {}
        }
    }

    /// Compiling them is too slow for every call, so a broken one is reported at the start.
    fn check_patterns(&self, verdict: &mut Verdict) {
        for rule in &self.settings.policy.rules {
            let errors = rule.content.iter().filter_map(|pattern| content_pattern(pattern).err());
            let warning = |error| {
                Finding::new(
                    "config.broken",
                    Action::Warn,
                    &format!("The rule {} is not enforced: {error}.", rule.id),
                )
            };
            verdict.findings.extend(errors.map(warning));
        }
    }

    fn signs_version(&self) -> u32 {
        self.settings
            .policy
            .documents
            .iter()
            .fold(0, |all, document| all ^ signature::hash(&document.source))
    }

    /// Gives the Signs, and any snapshot, to a context that has not had them.
    pub(super) fn brief(&self, event: &Event, channel: &Channel, verdict: &mut Verdict) {
        let documents = &self.settings.policy.documents;
        let mut room = channel.room.saturating_sub(RESERVED_ROOM);
        if room == 0 || documents.is_empty() && !self.session.has_snapshot() {
            return;
        }
        let mut progress = self.session.progress();
        let mut give = |rule, message, body: String| {
            verdict.findings.insert(
                0,
                Finding { body: Some(body), ..Finding::new(rule, Action::Note, message) },
            );
        };
        if let Some(snapshot) =
            event.subagent.is_none().then(|| self.session.take_snapshot()).flatten()
        {
            let body = checkrail_effects::text::clip(
                &format!("Carry on from here.\n\n{snapshot}"),
                room * 2 / 3,
            );
            room -= body.len().min(room);
            give("context.snapshot", "The snapshot was given to the agent.", body);
        }
        if progress.agent(event.subagent.as_deref()).briefed_on.is_none() {
            progress.agent(event.subagent.as_deref()).briefed_on = Some(self.signs_version());
            let body = briefing::brief(documents, &progress.story.objective, room);
            body.into_iter().for_each(|body| {
                give("signs.briefing", "The Signs were given to the agent.", body)
            });
        }
    }
}
