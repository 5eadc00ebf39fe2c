//! `review`, `reviewer eval` and `mode`: using reviewers.

use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use checkrail_core::Action;
use checkrail_core::config::Policy;
use checkrail_core::reviewers::{
    Case, DEFAULT_MODE, Material, Review, Reviewer, Score, shipped_cases,
};
use checkrail_core::secrets::presentable;
use checkrail_core::subject::Subject;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::{Output, Status};
use crate::reviewers::Reviewing;
use checkrail_effects::text::count;
use checkrail_engine::hook::MAX_PAYLOAD;
use checkrail_engine::settings::Settings;
use checkrail_engine::world::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// A configured or built-in reviewer
    name: String,
    /// Ask this server instead of the reviewer's own
    #[arg(long)]
    server: Option<String>,
}

#[derive(clap::Args)]
pub struct Eval {
    #[command(flatten)]
    reviewer: Arguments,
    /// JSON Lines with `text` and `violation`. A built-in reviewer has cases of its own
    cases: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Mode {
    /// The mode to switch this project to. Without it, the modes are listed
    name: Option<String>,
}

pub(super) fn read_stdin(limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= limit, "the input is larger than {} MB", limit >> 20);
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').to_owned())
}

/// The policy, unless a config is broken.
pub(super) fn sound_policy(workspace: &Workspace) -> Result<Policy> {
    let settings = Settings::load(workspace);
    if let Some(error) = settings.errors.first() {
        bail!("{error}");
    }
    settings.warnings().iter().for_each(|warning| Output::warn(&warning.message));
    Ok(settings.policy)
}

impl Arguments {
    fn reviewer(&self, policy: &Policy) -> Result<Reviewer> {
        let found = policy.panel.named(&self.name);
        let mut reviewer = found.with_context(|| {
            format!("there is no reviewer `{}`; see `checkrail reviewer list`", self.name)
        })?;
        reviewer.server = self.server.clone().or(reviewer.server);
        policy.panel.server_of(&reviewer).map_err(Error::msg)?;
        Ok(reviewer)
    }
}

pub fn review(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let policy = sound_policy(workspace)?;
    let reviewer = arguments.reviewer(&policy)?;
    let text = read_stdin(MAX_PAYLOAD)?;
    ensure!(!text.trim().is_empty(), "there is nothing to review on standard input");
    let subject = Subject::for_first_of(&reviewer.on, text.trim_end());
    let material = Material { subject, messages: Vec::new(), journal: Some(Vec::new()) };
    let review = Reviewing::new(&policy, &workspace.store).one(&reviewer, &material);
    out.data(&review)?;
    match &review {
        Review::Failed { cause } => bail!("the review failed: {cause}"),
        Review::Clean { summary } => out.labelled("", Action::Pass, "Clean. ", summary)?,
        Review::Flagged { remarks } => remarks.iter().try_for_each(|it| out.line(it.describe()))?,
    }
    Ok(Status::flagged_if(review.has_violation()))
}

impl Eval {
    fn cases(&self) -> Result<Vec<Case>> {
        let (origin, source) = if let Some(file) = &self.cases {
            let source =
                std::fs::read(file).map(|bytes| checkrail_engine::files::text::decode(&bytes));
            (
                file.display().to_string(),
                source.with_context(|| format!("cannot read {}", file.display()))?,
            )
        } else {
            let shipped = shipped_cases(&self.reviewer.name).context("name a file of cases")?;
            (self.reviewer.name.clone(), shipped.to_owned())
        };
        let cases = Case::parse_all(&source).map_err(|error| anyhow!("{origin}:{error}"))?;
        ensure!(!cases.is_empty(), "{origin} holds no cases");
        Ok(cases)
    }
}

/// One case at a time and past the cache, so that each latency is that of a real review.
pub fn eval(arguments: &Eval, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let policy = sound_policy(workspace)?;
    let (reviewer, cases) = (arguments.reviewer.reviewer(&policy)?, arguments.cases()?);
    let mut reviewing = Reviewing::new(&policy, &workspace.store);
    reviewing.uses_cache = false;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} cases, {eta} left")?;
    let progress = ProgressBar::new(cases.len() as u64).with_style(style);
    progress.tick();
    let (mut score, mut wrong) = (Score::default(), Vec::new());
    for (case, number) in progress.wrap_iter(cases.iter()).zip(1..) {
        let topic = case.scope.as_ref().unwrap_or(&reviewer.scope).clone();
        let started = Instant::now();
        let review = reviewing
            .one(&Reviewer { scope: topic, ..reviewer.clone() }, &case.material(&reviewer));
        if !score.add(case, &review, started.elapsed().as_millis()) {
            let fault = match &review {
                Review::Failed { cause } => format!("failed ({cause})"),
                _ => if case.violation { "missed" } else { "false alarm" }.to_owned(),
            };
            wrong.push(format!("case {number}, {fault}: {}", presentable(&case.text, 80)));
        }
    }
    progress.finish_and_clear();
    wrong.iter().try_for_each(|line| out.line(line))?;
    let ratio = |value: Option<f64>| value.map_or("undefined".to_owned(), |it| format!("{it:.2}"));
    let Score { caught, missed, false_alarms, failed, .. } = score;
    let (median, p95) = (score.latency(50), score.latency(95));
    out.line(format!(
        "{}: caught {caught}, missed {missed}, false alarms {false_alarms}, failed {failed}",
        count(cases.len(), "case")
    ))?;
    out.line(format!("Precision {}, recall {}", ratio(score.precision()), ratio(score.recall())))?;
    out.line(format!("Latency: median {median} ms, p95 {p95} ms"))?;
    out.data(&json!({
        "cases": cases.len(),
        "counts": score,
        "precision": score.precision(),
        "recall": score.recall(),
        "milliseconds": {"median": median, "p95": p95},
        "wrong": wrong,
    }))?;
    Ok(Status::flagged_if(failed > 0))
}

pub fn mode(arguments: &Mode, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let panel = sound_policy(workspace)?.panel;
    let others = panel.modes.keys().map(String::as_str).filter(|name| *name != DEFAULT_MODE);
    let names: Vec<&str> = [DEFAULT_MODE].into_iter().chain(others).collect();
    if let Some(name) = &arguments.name {
        super::trust::ensure_person()?;
        ensure!(
            names.contains(&name.as_str()),
            "there is no mode `{name}`, only: {}",
            names.join(", ")
        );
        workspace.store.choose_mode(&workspace.project(), name)?;
    }
    let chosen = workspace.store.chosen_mode(&workspace.project());
    let current = panel.mode(None, chosen.as_deref());
    let mut modes = serde_json::Map::new();
    for name in names {
        let reviewers: Vec<String> = panel.active(name).into_iter().map(|it| it.name).collect();
        let list =
            if reviewers.is_empty() { "no reviewers".to_owned() } else { reviewers.join(", ") };
        out.line(format!("{} {name}: {list}", if name == current { "*" } else { " " }))?;
        modes.insert(name.to_owned(), reviewers.into());
    }
    out.data(&json!({"current": current, "modes": modes}))?;
    Ok(Status::Clean)
}
