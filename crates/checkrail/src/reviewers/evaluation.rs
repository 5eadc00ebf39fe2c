//! Measures a reviewer on labelled cases.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use checkrail_core::reviewers::{Case, Review, Reviewer, Score, shipped_cases};
use checkrail_core::secrets::presentable;
use checkrail_engine::files::text;
use indicatif::ProgressBar;

use crate::reviewers::Reviewing;

/// The cases in `file` or, without one, those that come with the built-in reviewer `name`.
pub fn cases(name: &str, file: Option<&Path>) -> Result<Vec<Case>> {
    let origin = file.map_or(name.to_owned(), |file| file.display().to_string());
    let source = match file {
        Some(file) => {
            text::decode(&std::fs::read(file).with_context(|| format!("cannot read {origin}"))?)
        }
        None => shipped_cases(name).context("name a file of cases")?.to_owned(),
    };
    let cases = Case::parse_all(&source).map_err(|error| anyhow!("{origin}:{error}"))?;
    ensure!(!cases.is_empty(), "{origin} holds no cases");
    Ok(cases)
}

/// The score, and a line about each case that went wrong. The cases go one at a time and past the
/// cache, so that each latency is that of a real review.
pub fn evaluate(
    mut reviewing: Reviewing,
    reviewer: &Reviewer,
    cases: &[Case],
    progress: &ProgressBar,
) -> (Score, Vec<String>) {
    reviewing.uses_cache = false;
    let mut score = Score::default();
    let mut wrong = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let topic = case.scope.as_ref().unwrap_or(&reviewer.scope).clone();
        let started = Instant::now();
        let review =
            reviewing.one(&Reviewer { scope: topic, ..reviewer.clone() }, &case.material(reviewer));
        let was_right = score.add(case, &review, started.elapsed().as_millis());
        if !was_right {
            let fault = match &review {
                Review::Failed { cause } => format!("failed ({cause})"),
                _ if case.violation => "missed".to_owned(),
                _ => "false alarm".to_owned(),
            };
            wrong.push(format!("case {}, {fault}: {}", index + 1, presentable(&case.text, 80)));
        }
        progress.inc(1);
    }
    (score, wrong)
}
