//! Works out what a tool call would do, without running it.
//!
//! Shell text, inline scripts, patches and file tools all reduce to a list of [`Effect`]s. The
//! crate is pure: it learns about the world only through [`Disk`].

mod budget;
mod call;
mod data;
mod disk;
mod effect;
mod inline;
mod options;
mod overlay;
mod patch;
pub mod path;
mod programs;
mod quoting;
pub mod repo;
mod shell;
mod state;
pub mod text;
mod tracer;

pub use call::{Input, LARGE_STACK, Place, effects_of};
pub use disk::{Disk, FileKind, Obstacle, Unchecked};
pub use effect::{Change, Database, Effect, Flow, Git, GitAction, Op, Push, Target};
pub use inline::Language;
pub use shell::{MAX_COMMANDS, MAX_NESTING, MAX_WORDS, Spelled, spelling};
