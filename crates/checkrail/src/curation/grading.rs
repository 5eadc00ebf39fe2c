//! Finds a session, and grades it by hand or by a reviewer's model.

use anyhow::{Context, Result, bail, ensure};
use checkrail_core::reviewers::{Material, Review, Severity};
use checkrail_core::subject::Subject;
use checkrail_effects::text::clip;
use checkrail_engine::store::{Body, Record};
use checkrail_engine::world::Workspace;

use crate::guarded::sound_policy;
use crate::reviewers::Reviewing;

/// The records of the session that `id` names, of which there is at least one.
pub fn find_session(id: &str, workspace: &Workspace) -> Result<Vec<Record>> {
    let exact = workspace.store.records_of(id);
    if !exact.is_empty() {
        return Ok(exact);
    }
    let wants_last = id == "last";
    let is_meant = |first: &Record| {
        let is_named = first.session.contains(id) || (wants_last && first.is_agents());
        is_named && workspace.is_own_project(&first.project)
    };
    let mut found =
        workspace.store.sessions().filter(|records| records.first().is_some_and(is_meant));
    let first = found.next().with_context(|| {
        format!("this project has no session `{id}`; `checkrail log` shows them")
    })?;
    ensure!(wants_last || found.next().is_none(), "several sessions have `{id}` in their id");
    Ok(first)
}

/// Grades the session whose first record is `first`.
pub fn give(score: f64, first: &Record, workspace: &Workspace) -> Result<()> {
    let mut record = Record::new(&first.client, &first.session, Body::Grade(score));
    record.project.clone_from(&first.project);
    Ok(workspace.store.record(&record)?)
}

/// Each violation takes 30% off, and each warning 10%. A review that fails gives no grade.
pub fn reviewed(name: &str, records: &[Record], workspace: &Workspace) -> Result<f64> {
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
            .map(|remark| if remark.severity == Severity::Violation { 0.7 } else { 0.9 })
            .product()),
    }
}
