//! The real binary, in scratch repositories.

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod cases;
mod curation;
mod generated;
mod journal;
mod learning;
mod lessons;
mod limits;
mod loops;
mod ownership;
mod policy;
mod properties;
mod reference;
mod replay;
mod report;
mod repositories;
mod rotation;
mod run;
mod shell;
mod sign_files;
mod signs;
mod stored;
mod undo;
