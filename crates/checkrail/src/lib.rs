//! The part of checkrail that touches the world: clients, disk, git, the store and the terminal.

pub mod cli;
pub mod clients;
mod curation;
mod environment;
pub mod guard;
pub mod hook;
mod last_resort;
mod otlp;
mod process;
mod replay;
mod report;
mod review;
mod server;
mod store;
mod supervisor;
mod undo;
mod validation;
mod web;
mod wiring;
mod work;
pub mod workspace;
