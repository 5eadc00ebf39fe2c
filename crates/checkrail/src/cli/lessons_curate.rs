//! `lessons stats`, `curate` and `restore`.

use anyhow::{Context, Result, ensure};
use checkrail_core::config::Policy;
use checkrail_core::lessons::evidence::Direction;
use checkrail_core::lessons::report::Standing;
use serde_json::json;

use super::Output;
use super::lessons_promote::IGNORED_TOO_OFTEN;
use crate::curation::Curation;
use checkrail_effects::text::count;

fn word(direction: Direction) -> &'static str {
    if direction == Direction::Helpful { "helpful" } else { "harmful" }
}

fn effect(standing: &Standing, is_pinned: bool) -> String {
    let measured = standing.effect.zip(standing.interval);
    let measured =
        measured.map(|(it, [low, high])| format!("{it:+.2} (95%: {low:+.2} to {high:+.2}), "));
    let leaning = standing.leaning.map(|it| format!("leaning {}, ", word(it)));
    let verdict = match (standing.verdict, standing.more_matches) {
        (Some(verdict), _) => word(verdict).to_owned(),
        _ if is_pinned => "pinned, so not tested".to_owned(),
        (_, Some(more)) => {
            format!("not enough data, about {more} more matches with withholding on")
        }
        _ => "no clear effect".to_owned(),
    };
    format!("{}{}{verdict}", measured.unwrap_or_default(), leaning.unwrap_or_default())
}

pub(super) fn stats(curation: &Curation, policy: &Policy, out: &mut Output) -> Result<()> {
    let report = curation.report();
    let standings = report.standings.iter().zip(&curation.library.lessons);
    for (standing, lesson) in standings.filter(|(it, lesson)| lesson.is_active() || it.matches > 0)
    {
        out.line(format!(
            "{}{}",
            lesson.path,
            if lesson.is_active() { String::new() } else { format!(" ({})", lesson.status) }
        ))?;
        out.line(format!(
            "  Matched in {}, shown in {}, about {} tokens in all",
            count(standing.matches as usize, "session"),
            standing.shown,
            standing.tokens
        ))?;
        let on =
            if lesson.extras.mistake.is_named() { "avoiding its mistake" } else { "the grade" };
        out.line(format!("  Effect on {on}: {}", effect(standing, lesson.extras.pinned)))?;
        let accuracy = standing.trigger_accuracy.map(|it| format!("{:.0}% accurate", it * 100.0));
        let trigger: Vec<&str> = accuracy
            .as_deref()
            .into_iter()
            .chain(standing.flaw.map(checkrail_core::lessons::report::Flaw::describe))
            .collect();
        if !trigger.is_empty() {
            out.line(format!("  Trigger: {}", trigger.join(", ")))?;
        }
        if let Some(difference) = standing.correlation {
            out.line(format!("  Leave-one-out: {difference:+.2} (correlation, not cause)"))?;
        }
        if standing.ignored >= IGNORED_TOO_OFTEN {
            out.line(format!("  Its mistake was made {} times although it was shown: see `checkrail lessons promote`", standing.ignored))?;
        }
    }
    out.line(format!("From {}.", count(report.sessions as usize, "finished session")))?;
    report
        .whole_set
        .iter()
        .try_for_each(|it| out.line(format!("As a whole, the lessons are {}.", word(*it))))?;
    if policy.lessons.withhold != Some(true) {
        out.line("Effects are only measured while `withhold = true` is set under [lessons].")?;
    }
    Ok(out.data(&json!({"sessions": report.sessions, "whole_set": report.whole_set, "lessons": report.standings}))?)
}

pub(super) fn curate(curation: &Curation, dry_run: bool, out: &mut Output) -> Result<()> {
    let mut archived = Vec::new();
    for (at, reason) in curation.retirements(&curation.report()) {
        let path = &curation.library.lessons[at].path;
        if !dry_run {
            curation
                .set_status(at, "archived", Some(&reason))
                .with_context(|| format!("cannot archive {path}"))?;
        }
        out.line(format!(
            "{} {path}. {reason}.",
            if dry_run { "Would archive" } else { "Archived" }
        ))?;
        archived.push(json!({"path": path, "reason": reason}));
    }
    if archived.is_empty() {
        out.line("No lesson is shown harmful, or has a poor trigger after 50 matches.")?;
    } else if !dry_run {
        out.line("`checkrail lessons restore NAME` takes one back.")?;
    }
    Ok(out.data(&archived)?)
}

pub(super) fn restore(curation: &Curation, at: usize, out: &mut Output) -> Result<()> {
    let (lesson, workspace) = (&curation.library.lessons[at], curation.workspace);
    ensure!(!lesson.is_active(), "{} is active already", lesson.path);
    workspace.store.note_restored(&workspace.project(), &lesson.name)?;
    curation
        .set_status(at, "active", None)
        .with_context(|| format!("cannot change {}", lesson.path))?;
    out.line(format!("{} is active again, and its record starts afresh.", lesson.path))?;
    Ok(out.data(&json!({"path": lesson.path}))?)
}
