//! The real binary, in scratch repositories.

#[path = "../support/mod.rs"]
mod support;

mod cases;
