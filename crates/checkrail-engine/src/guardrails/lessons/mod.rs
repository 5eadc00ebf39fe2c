//! Lessons: shows those that an event calls for, each once in a context and within a budget.

use std::collections::HashMap;
use std::io;

use checkrail_core::event::Kind;
use checkrail_core::lessons::evidence::Belief;
use checkrail_core::lessons::matching::Cue;
use checkrail_core::lessons::sessions::{Draw, HOLD};
use checkrail_core::lessons::{BYTES_PER_TOKEN, Lesson, MAX_TOKENS};
use checkrail_core::loops::signature::hash;
use checkrail_core::secrets::redact;
use checkrail_core::{Action, Finding};
use checkrail_effects::text::clip;
use log::debug;

use super::{Context, Outcome, Output};
use crate::environment;
use crate::files::text;
use crate::settings::LessonFile;
use crate::store::{Body, Record};

/// More lessons than this at once would bury the one that matters.
const MAX_AT_ONCE: usize = 3;
/// Added to the rank of a lesson that holds or is pinned. No sampled effect comes near it.
const URGENT: f64 = 10.0;
const SECONDS_PER_DAY: i64 = 86_400;

/// The name of the cache in which curation leaves what is believed of each lesson.
pub const BELIEFS: &str = "beliefs";

pub fn belief_key(lesson: &Lesson) -> String {
    format!("{} {}", lesson.name, lesson.version)
}

pub fn show(context: &Context, earlier: &Outcome) -> io::Result<Output> {
    let is_call = matches!(context.event.kind, Kind::Call(_));
    // A prompt that is turned back carries nothing to the model.
    if context.settings.lessons.is_empty() || earlier.is_stopped() && !is_call {
        return Ok(Output::default());
    }
    let mut matching = matching(context);
    if matching.is_empty() {
        return Ok(Output::default());
    }
    let mut progress = context.session.progress();
    let seen = &progress.agent(context.subagent()).lessons;
    matching.retain(|file| !seen.contains_key(&hash(&file.lesson.name)));
    let budget = context.policy().lessons.budget().saturating_sub(seen.values().sum());
    let mut findings = Vec::new();
    for (file, belief) in within_budget(ranked(context, matching), budget) {
        let key = hash(&file.lesson.name);
        progress.agent(context.subagent()).lessons.insert(key, file.lesson.tokens);
        let is_shown =
            *progress.draws.entry(key).or_insert_with(|| draw(context, &file.lesson, belief));
        debug!(
            "the lesson {} matches and is {}",
            file.lesson.name,
            if is_shown { "shown" } else { "withheld" }
        );
        if is_shown {
            findings.push(finding(&file, is_call));
        }
    }
    Ok(findings.into())
}

/// The active lessons that match the event and that this client does not load by itself.
fn matching(context: &Context) -> Vec<LessonFile> {
    let index = &context.settings.lessons;
    let project = &context.places().project;
    let mut found = match &context.event.kind {
        Kind::Prompt { text } => index.fired_by(context.workspace, &Cue::of_prompt(text), None),
        Kind::Result { outcome, .. } => {
            index.fired_by(context.workspace, &Cue::of_text(&outcome.output), None)
        }
        Kind::Call(call) => {
            // A lesson that holds goes by what the call does, so that a mere mention stops nothing.
            let deed = index.has_holding().then(|| Cue::of_deed(call, context.effects(), project));
            index.fired_by(context.workspace, &Cue::of_call(call, project), deed.as_ref())
        }
        _ => Vec::new(),
    };
    let client = context.door.client;
    found.retain(|file| {
        let is_held_out =
            environment::held_out_lessons().iter().any(|name| file.lesson.is_called(name));
        let is_loaded_by_client = client == "gptme" && file.is_gptmes;
        file.lesson.suits(client, environment::category().as_deref())
            && !is_loaded_by_client
            && !is_held_out
    });
    found
}

/// Best first, by a sample of what each is believed to do for a session.
fn ranked(context: &Context, files: Vec<LessonFile>) -> Vec<(LessonFile, Belief)> {
    if files.is_empty() {
        return Vec::new();
    }
    let beliefs: HashMap<String, Belief> =
        context.store().cached(&context.workspace.project(), BELIEFS).unwrap_or_default();
    let mut ranked = Vec::new();
    for file in files {
        let belief = beliefs.get(&belief_key(&file.lesson)).copied().unwrap_or_default();
        let mut rank = belief.sample(fastrand::f64(), fastrand::f64());
        if file.lesson.extras.hold || file.lesson.extras.pinned {
            rank += URGENT;
        }
        ranked.push((rank, file, belief));
    }
    ranked.sort_by(|(left, ..), (right, ..)| right.total_cmp(left));
    ranked.into_iter().map(|(_, file, belief)| (file, belief)).collect()
}

/// The budget is spent before the draw, so that withholding one lesson never lets another in.
fn within_budget(
    ranked: Vec<(LessonFile, Belief)>,
    mut budget: usize,
) -> Vec<(LessonFile, Belief)> {
    let mut chosen = Vec::new();
    for (file, belief) in ranked {
        let fits = file.lesson.tokens <= budget;
        if fits {
            budget -= file.lesson.tokens;
        }
        if fits || file.lesson.extras.hold {
            chosen.push((file, belief));
        }
    }
    chosen.truncate(MAX_AT_ONCE);
    chosen
}

/// Decides whether this session sees the lesson. It is only withheld once that is in the journal.
fn draw(context: &Context, lesson: &Lesson, belief: Belief) -> bool {
    let is_tested = context.policy().lessons.withhold == Some(true) && !lesson.extras.pinned;
    let chance = if is_tested { belief.chance } else { 1.0 };
    let shown = fastrand::f64() < chance;
    let draw = Draw { name: lesson.name.clone(), version: lesson.version, chance, shown };
    let body = Body::Lesson { call: context.call_key(), draw };
    let mut record = Record::new(context.door.client, &context.event.session, body);
    record.project.clone_from(&context.places().project);
    record.subagent.clone_from(&context.event.subagent);
    record.subject = format!("{}: {}", if shown { "shown" } else { "withheld" }, lesson.name);
    let is_journalled = context.store().record(&record).is_ok();
    shown || !is_journalled
}

fn finding(file: &LessonFile, is_call: bool) -> Finding {
    let lesson = &file.lesson;
    let body = match text::read(&file.path) {
        Ok(source) => clip(&redact(&Lesson::body(&source)), MAX_TOKENS * BYTES_PER_TOKEN),
        Err(error) => format!("(It cannot be read: {error}.)"),
    };
    let text = format!("From {}:\n{body}", lesson.path);
    let message = format!("The lesson \"{}\" was given to the agent.", lesson.title);
    let mut finding = if is_call && lesson.extras.hold {
        let how = "This call is held once, for a lesson. If it is still right after you have read this, repeat it.";
        Finding {
            body: Some(format!("{how} {text}")),
            ..Finding::new(HOLD, Action::Deny, &message)
        }
    } else {
        Finding { body: Some(text), ..Finding::new("lesson", Action::Note, &message) }
    };
    finding.evidence.push(lesson.path.clone());
    finding
}

/// Whether [`curate`] may have work to do at this event.
pub fn is_curated(context: &Context) -> bool {
    let settings = &context.policy().lessons;
    matches!(context.event.kind, Kind::Start(_))
        && context.subagent().is_none()
        && (settings.auto_curate == Some(true) || settings.withhold == Some(true))
        && !context.settings.lessons.is_empty()
}

/// Brings the statistics up to date once a day, and archives harmful lessons once a week.
pub fn curate(context: &Context, _: &Outcome) -> io::Result<Output> {
    let Some(full_program) = context.door.full_program else { return Ok(Output::default()) };
    if !is_curated(context) {
        return Ok(Output::default());
    }
    let settings = &context.policy().lessons;
    let day = jiff::Timestamp::now().as_second() / SECONDS_PER_DAY;
    let is_due = |what: String| context.store().is_first_in(&context.workspace.project(), &what);
    let archives = settings.auto_curate == Some(true) && is_due(format!("curation {}", day / 7));
    if archives || settings.withhold == Some(true) && is_due(format!("beliefs {day}")) {
        context.session.save_progress()?;
        return Ok(full_program.curate_lessons(context, archives).into());
    }
    Ok(Output::default())
}
