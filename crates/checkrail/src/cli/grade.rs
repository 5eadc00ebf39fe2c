//! `grade`: shows or sets a session's grade.

use anyhow::{Context, Result, bail, ensure};
use checkrail_core::Facts;
use checkrail_core::lessons::sessions;
use checkrail_core::reviewers::{Material, Review, Severity};
use checkrail_core::subject::Subject;
use checkrail_effects::text::clip;
use serde_json::json;

use super::review::sound_policy;
use super::{Output, Status};
use crate::curation::{entries, given_grade};
use crate::reviewers::Reviewing;
use checkrail_engine::store::{Body, Record};
use checkrail_engine::world::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// A session's id, or the part of it that `checkrail log` shows, or `last`
    session: String,
    /// From 0 to 1. Without it, the grade is shown
    #[arg(value_parser = score, allow_hyphen_values = true)]
    score: Option<f64>,
    /// Have this reviewer's model grade the session's journal
    #[arg(long, value_name = "NAME", conflicts_with = "score")]
    reviewer: Option<String>,
}

fn score(text: &str) -> Result<f64, String> {
    let score = text.trim().replace(',', ".").parse().ok().filter(|it| (0.0..=1.0).contains(it));
    score.ok_or_else(|| "a grade is a number from 0 to 1".to_owned())
}

fn find(id: &str, workspace: &Workspace) -> Result<Vec<Record>> {
    let (store, project) = (&workspace.store, &workspace.places().project);
    let exact = store.records_of(id);
    if !exact.is_empty() {
        return Ok(exact);
    }
    let is_meant = |first: &Record| {
        first.project == *project
            && (id == "last" && first.is_agents() || first.session.contains(id))
    };
    let mut found = store.sessions().filter(|records| records.first().is_some_and(is_meant));
    let first = found.next().with_context(|| {
        format!("this project has no session `{id}`; `checkrail log` shows them")
    })?;
    ensure!(id == "last" || found.next().is_none(), "several sessions have `{id}` in their id");
    Ok(first)
}

/// Each violation takes 30% off, and each warning 10%. A review that fails gives no grade.
fn reviewed(name: &str, records: &[Record], workspace: &Workspace) -> Result<f64> {
    let policy = sound_policy(workspace)?;
    let reviewer =
        policy.panel.named(name).with_context(|| format!("there is no reviewer `{name}`"))?;
    let line = |record: &Record| match (&record.body, record.error()) {
        (_, Some(error)) => Some(format!("failed: {}", clip(error, 200))),
        (Body::Prompt | Body::Call { .. } | Body::Answer, _) => {
            Some(format!("{}: {}", record.event(), clip(&record.subject, 500)))
        }
        _ => None,
    };
    let text = records.iter().filter_map(line).collect::<Vec<_>>().join("\n");
    let subject = Subject::for_first_of(&reviewer.on, &text);
    let material = Material { subject, messages: Vec::new(), journal: Some(Vec::new()) };
    match Reviewing::new(&policy, &workspace.store).one(&reviewer, &material) {
        Review::Failed { cause } => bail!("the review failed: {cause}"),
        Review::Clean { .. } => Ok(1.0),
        Review::Flagged { remarks } => Ok(remarks
            .iter()
            .map(|it| if it.severity == Severity::Violation { 0.7 } else { 0.9 })
            .product()),
    }
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let records = find(&arguments.session, workspace)?;
    let reviewed = arguments.reviewer.as_ref().map(|name| reviewed(name, &records, workspace));
    let (first, score) = (&records[0], arguments.score.or(reviewed.transpose()?));
    if let Some(score) = score {
        let record = Record::new(&first.client, &first.session, Body::Grade(score));
        workspace.store.record(&Record { project: first.project.clone(), ..record })?;
    }
    let (given, computed) = (score.or(given_grade(&records)), sessions::grade(&entries(&records)));
    let (grade, source) = given.map_or((computed, "journal"), |it| (it, "given"));
    let remark = given.map_or("from the journal".to_owned(), |_| {
        format!("as given; the journal gives {computed:.2}")
    });
    out.line(format!("{}: {grade:.2} ({remark})", first.session))?;
    out.data(&json!({"session": first.session, "grade": grade, "source": source}))?;
    Ok(Status::Clean)
}
