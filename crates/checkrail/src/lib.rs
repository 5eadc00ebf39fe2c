//! The `checkrail` program: every command, and the parts of the pipeline that the hook leaves to it.

pub mod cli;
mod curation;
mod full_program;
mod guarded;
mod json_schema;
mod otlp;
mod replay;
mod report;
mod reviewers;
mod server;
mod setup;
mod summaries;
mod supervisor;
mod tasks;
mod validate;
mod web;
