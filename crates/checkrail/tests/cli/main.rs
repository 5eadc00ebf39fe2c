//! The real binary, in scratch repositories.

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod cases;
mod generated;
mod journal;
mod ownership;
mod policy;
mod properties;
mod repositories;
mod shell;
mod undo;
