//! The parts of the pipeline that `checkrail-hook` leaves to this program.

use std::time::Duration;

use checkrail_core::Finding;
use checkrail_core::reviewers::{Material, Review, Reviewer};
use checkrail_engine::guardrails::{Context, FullProgram};
use serde_json::Value;

use crate::curation::Curation;
use crate::json_schema;
use crate::reviewers::Reviewing;

pub struct ThisProgram;

impl FullProgram for ThisProgram {
    fn review(
        &self,
        context: &Context,
        reviewers: &[Reviewer],
        material: &Material,
        time_left: Duration,
    ) -> Vec<Review> {
        let mut reviewing = Reviewing::new(context.policy(), context.store());
        reviewing.time_left = time_left;
        reviewing.all(reviewers, material)
    }

    fn schema_misfit(&self, schema: &Value, text: &str) -> Option<String> {
        json_schema::misfit_of_text(schema, text)
    }

    fn curate_lessons(&self, context: &Context, archives: bool) -> Vec<Finding> {
        let library = context.settings.library(context.workspace);
        let curation = Curation { workspace: context.workspace, library: &library };
        let report = curation.report();
        if archives { curation.archive_harmful(&report) } else { Vec::new() }
    }
}
