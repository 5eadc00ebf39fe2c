//! `report`: what checkrail has done for you, in the terminal or as one web page.

use std::path::PathBuf;

use anyhow::{Context, Result};
use checkrail_core::Action;
use checkrail_effects::text::count;
use jiff::Timestamp;

use super::output::since;
use super::{Output, Status};
use crate::report::{self, Measures, Report};
use checkrail_engine::world::Workspace;

const LESSONS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write one self-contained page, with charts and each session's timeline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Only since a date (2026-03-01) or for a time back (90m, 2h, 3d)
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Timestamp>,
    /// Every project, not only this one
    #[arg(long)]
    all: bool,
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let report = Report::new(workspace, arguments.all, arguments.since.unwrap_or(Timestamp::MIN));
    if let Some(file) = &arguments.html {
        report::write_page(
            &report,
            checkrail_engine::files::writing::checked(&workspace.project(), file)?,
        )
        .with_context(|| format!("cannot write {}", file.display()))?;
        out.line(format!("Wrote {}.", file.display()))?;
    } else if report.days.is_empty() && arguments.since.is_some() {
        out.line("Nothing is recorded in that time.")?;
    } else if report.days.is_empty() && report.rules.is_empty() {
        out.line("Nothing is recorded here yet. `--all` covers every project, and `checkrail replay` looks at past sessions.")?;
    } else {
        measures(&report, out)?;
        rules(&report, out)?;
        lessons_and_work(&report, out)?;
    }
    out.data(&report)?;
    Ok(Status::Clean)
}

fn share(part: usize, whole: usize) -> String {
    (part * 100 + whole / 2)
        .checked_div(whole)
        .map_or("-".to_owned(), |percent| format!("{percent}%"))
}

fn measures(report: &Report, out: &mut Output) -> Result<()> {
    let (total, today) = (&report.total, jiff::ZonedDateTime::now().date());
    let start = report.days.keys().next().map(|day| format!(" since {day}")).unwrap_or_default();
    out.line(format!(
        "{} in {}{start}.",
        count(total.calls, "call"),
        count(total.sessions, "session")
    ))?;
    let columns: [std::ops::Range<i32>; 3] = [i32::MIN..i32::MAX, 7..14, 0..7];
    let sums = |pick: fn(&Measures) -> usize| {
        columns.clone().map(|ages| {
            report
                .days
                .iter()
                .filter(|(day, _)| ages.contains(&(today - **day).get_days()))
                .map(|(_, it)| pick(it))
                .sum::<usize>()
        })
    };
    let (errors, repeated) = (sums(|it| it.errors), sums(|it| it.repeated_errors));
    let rows = [
        ("", ["in all", "week before", "last 7 days"].map(str::to_owned)),
        ("Errors that repeat", [0, 1, 2].map(|at| share(repeated[at], errors[at]))),
        ("Context rotations", sums(|it| it.rotations).map(|it| it.to_string())),
        ("Asked, known situation", sums(|it| it.known_interventions).map(|it| it.to_string())),
        ("Asked, new situation", sums(|it| it.new_interventions).map(|it| it.to_string())),
    ];
    out.line("")?;
    Ok(rows.iter().try_for_each(|(title, [all, before, last])| {
        out.line(format!("{title:<22}  {all:>7}  {before:>11}  {last:>11}"))
    })?)
}

fn rules(report: &Report, out: &mut Output) -> Result<()> {
    let width = report.rules.iter().map(|it| it.rule.len()).max().unwrap_or(0).max(22);
    out.line("")?;
    out.line(match report.rules.is_empty() {
        true => "Nothing was stopped.".to_owned(),
        false => format!("{:<width$}  refused  asked  approved anyway", "Stops by rule"),
    })?;
    for it in &report.rules {
        let approved = if it.asked > 0 {
            format!("{} ({})", it.approved, share(it.approved, it.asked))
        } else {
            "-".to_owned()
        };
        out.line(format!(
            "{:<width$}  {:>7}  {:>5}  {approved:>15}",
            it.rule, it.refused, it.asked
        ))?;
        if let Some(exception) = &it.exception {
            out.labelled("  ", Action::Ask, "A nag", ": you approve it every time. Put this in checkrail.toml, and run `checkrail trust`:")?;
            exception.lines().try_for_each(|line| out.line(format!("    {line}")))?;
        }
    }
    Ok(())
}

fn lessons_and_work(report: &Report, out: &mut Output) -> Result<()> {
    let mut measured: Vec<_> =
        report.lessons.iter().filter_map(|it| Some((it, it.effect?, it.interval?))).collect();
    measured.sort_by(|left, right| right.1.abs().total_cmp(&left.1.abs()));
    if !report.lessons.is_empty() {
        out.line("")?;
        out.line(format!(
            "{}, {} with a measured effect; `checkrail lessons stats` has the rest.",
            count(report.lessons.len(), "lesson"),
            measured.len()
        ))?;
    }
    for (lesson, effect, [low, high]) in measured.iter().take(LESSONS_SHOWN) {
        out.line(format!("  {effect:+.2} ({low:+.2} to {high:+.2})  {}", lesson.name))?;
    }
    let mut categories: Vec<_> = report.total.categories.iter().collect();
    categories.sort_by_key(|(_, sessions)| std::cmp::Reverse(**sessions));
    let all = report.total.categories.values().sum();
    let mix: Vec<String> = categories
        .iter()
        .map(|(name, sessions)| format!("{name} {}", share(**sessions, all)))
        .collect();
    if !mix.is_empty() {
        out.line("")?;
        out.line(format!("Kinds of work: {}.", mix.join(", ")))?;
    }
    Ok(())
}
