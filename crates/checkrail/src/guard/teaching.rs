//! Shows the lessons that an event calls for: each once in a context, and within a budget.

use std::collections::HashMap;

use checkrail_core::event::{Event, Kind};
use checkrail_core::lessons::evidence::Belief;
use checkrail_core::lessons::matching::Cue;
use checkrail_core::lessons::sessions::{Draw, HOLD};
use checkrail_core::lessons::{BYTES_PER_TOKEN, Lesson, MAX_TOKENS};
use checkrail_core::loops::signature::hash;
use checkrail_core::secrets::redact;
use checkrail_core::{Action, Facts, Finding, Verdict};
use checkrail_effects::Effect;
use checkrail_effects::text::clip;

use super::{Guard, call_key};
use crate::curation::{Curation, belief_key};
use crate::environment;
use crate::store::Record;
use crate::workspace::text_files;

/// More lessons than this at once would bury the one that matters.
const MAX_AT_ONCE: usize = 3;

impl Guard<'_> {
    pub(super) fn teach(&self, event: &Event, effects: &[Effect], verdict: &mut Verdict) {
        if self.settings.library.lessons.is_empty() {
            return;
        }
        let cue = match &event.kind {
            Kind::Prompt { text } => Cue::of_prompt(text),
            Kind::Call(call) => Cue::of_call(call, &self.workspace.places().project),
            Kind::Result { outcome, .. } => Cue::of_text(&outcome.output),
            Kind::Start(_) if event.subagent.is_none() => return self.look_after_lessons(verdict),
            _ => return,
        };
        let deed = match &event.kind {
            Kind::Call(call) if self.settings.library.lessons.iter().any(|it| it.extras.hold) => {
                Some(Cue::of_deed(call, effects, &self.workspace.places().project))
            }
            _ => None,
        };
        let mut matching = self.lessons_for(&cue, deed.as_ref().unwrap_or(&cue));
        if matching.is_empty() {
            return;
        }
        let (lessons, agent) = (&self.settings.library.lessons, event.subagent.as_deref());
        let mut progress = self.session.progress();
        matching
            .retain(|&at| !progress.agent(agent).lessons.contains_key(&hash(&lessons[at].name)));
        let beliefs: Option<HashMap<String, Belief>> = (!matching.is_empty())
            .then(|| self.workspace.store.cached(&self.workspace.project(), "beliefs"))
            .flatten();
        let belief = |at: usize| {
            beliefs
                .as_ref()
                .and_then(|it| it.get(&belief_key(&lessons[at])).copied())
                .unwrap_or_default()
        };
        let rank = |at: usize| {
            let is_urgent = lessons[at].extras.hold || lessons[at].extras.pinned;
            (belief(at).sample(fastrand::f64(), fastrand::f64()) + 10.0 * f64::from(is_urgent), at)
        };
        let mut ranked: Vec<(f64, usize)> = matching.into_iter().map(rank).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        // The budget is spent before the draw, so that withholding one never lets another in.
        let spent: usize = progress.agent(agent).lessons.values().sum();
        let mut left = self.settings.policy.lessons.budget().saturating_sub(spent);
        let fits = |&(_, at): &(f64, usize)| {
            left.checked_sub(lessons[at].tokens).map(|rest| left = rest).is_some()
                || lessons[at].extras.hold
        };
        for (_, at) in ranked.into_iter().filter(fits).take(MAX_AT_ONCE) {
            let (lesson, key) = (&lessons[at], hash(&lessons[at].name));
            progress.agent(agent).lessons.insert(key, lesson.tokens);
            if *progress.draws.entry(key).or_insert_with(|| self.draw(event, lesson, belief(at))) {
                verdict.findings.push(self.show(at, matches!(event.kind, Kind::Call(_))));
            }
        }
    }

    /// The active lessons that match and that this client does not load by itself. One that holds
    /// goes by `deed`, so that a mere mention stops nothing.
    fn lessons_for(&self, cue: &Cue, deed: &Cue) -> Vec<usize> {
        let (library, category, held_out) =
            (&self.settings.library, environment::category(), environment::held_out_lessons());
        let is_wanted = |at: &usize| {
            let lesson = &library.lessons[*at];
            lesson.is_active()
                && !lesson.fired_by(if lesson.extras.hold { deed } else { cue }).is_empty()
                && lesson.suits(self.client, category.as_deref())
                && !(self.client == "gptme" && library.origins[*at].is_gptmes)
                && !held_out.split(',').any(|name| lesson.is_called(name))
        };
        (0..library.lessons.len()).filter(is_wanted).collect()
    }

    /// Whether this session sees the lesson. It is only withheld once that is in the journal.
    fn draw(&self, event: &Event, lesson: &Lesson, belief: Belief) -> bool {
        let is_tested =
            self.settings.policy.lessons.withhold == Some(true) && !lesson.extras.pinned;
        let chance = if is_tested { belief.chance } else { 1.0 };
        let shown = fastrand::f64() < chance;
        let record = Record {
            project: self.workspace.places().project.clone(),
            subagent: event.subagent.clone(),
            call: match &event.kind {
                Kind::Call(call) | Kind::Result { call, .. } => Some(call_key(call)),
                _ => None,
            },
            subject: format!("{} {}", if shown { "shown:" } else { "withheld:" }, lesson.name),
            lesson: Some(Draw {
                name: lesson.name.clone(),
                version: lesson.version,
                chance,
                shown,
            }),
            ..Record::new(self.client, &event.session, "lesson")
        };
        self.workspace.store.record(&record).is_err() || shown
    }

    fn show(&self, at: usize, is_call: bool) -> Finding {
        let (lesson, origin) =
            (&self.settings.library.lessons[at], &self.settings.library.origins[at]);
        let body = Lesson::body(&text_files::read(&origin.file).unwrap_or_default());
        let text = format!(
            "From {}:\n{}",
            lesson.path,
            clip(&redact(&body), MAX_TOKENS * BYTES_PER_TOKEN)
        );
        let (rule, action, text) = match is_call && lesson.extras.hold {
            true => (
                HOLD,
                Action::Deny,
                format!(
                    "This call is held once, for a lesson. If it is still right after you have read this, repeat it. {text}"
                ),
            ),
            false => ("lesson", Action::Note, text),
        };
        let message = format!("The lesson \"{}\" was given to the agent.", lesson.title);
        Finding {
            body: Some(text),
            evidence: vec![lesson.path.clone()],
            ..Finding::new(rule, action, &message)
        }
    }

    /// Brings the draws up to date once a day, and curates once a week.
    fn look_after_lessons(&self, verdict: &mut Verdict) {
        let (settings, library) = (&self.settings.policy.lessons, &self.settings.library);
        let day = jiff::Timestamp::now().as_second() / 86_400;
        let is_due =
            |what: String| self.workspace.store.is_first_in(&self.workspace.project(), &what);
        let curates = settings.auto_curate == Some(true) && is_due(format!("curation {}", day / 7));
        if !(curates || settings.withhold == Some(true) && is_due(format!("beliefs {day}"))) {
            return;
        }
        let curation = Curation { workspace: self.workspace, library };
        for (at, reason) in curation.retirements(&curation.report()).into_iter().filter(|_| curates)
        {
            let lesson = &library.lessons[at];
            let message = match curation.set_status(at, "archived", Some(&reason)) {
                Ok(()) => format!(
                    "{} was archived. {reason}. `checkrail lessons restore {}` takes that back.",
                    lesson.path, lesson.name
                ),
                Err(error) => format!("{} could not be archived: {error}.", lesson.path),
            };
            verdict.findings.push(Finding::new("lesson.archived", Action::Warn, &message));
        }
    }
}
