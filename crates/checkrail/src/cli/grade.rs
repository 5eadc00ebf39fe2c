//! `grade`: shows or sets a session's grade.

use anyhow::Result;
use checkrail_core::lessons::sessions;
use checkrail_engine::world::Workspace;
use serde_json::json;

use super::{Output, Status};
use crate::curation::{entries, given_grade, grading};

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
    match text.trim().replace(',', ".").parse() {
        Ok(score) if (0.0..=1.0).contains(&score) => Ok(score),
        _ => Err("a grade is a number from 0 to 1".to_owned()),
    }
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let records = grading::find_session(&arguments.session, workspace)?;
    let first = &records[0];
    let score = match &arguments.reviewer {
        Some(name) => Some(grading::reviewed(name, &records, workspace)?),
        None => arguments.score,
    };
    if let Some(score) = score {
        grading::give(score, first, workspace)?;
    }
    let computed = sessions::grade(&entries(&records));
    let (grade, source, remark) = match score.or(given_grade(&records)) {
        Some(given) => (given, "given", format!("as given; the journal gives {computed:.2}")),
        None => (computed, "journal", "from the journal".to_owned()),
    };
    out.line(format!("{}: {grade:.2} ({remark})", first.session))?;
    out.data(&json!({"session": first.session, "grade": grade, "source": source}))?;
    Ok(Status::Clean)
}
