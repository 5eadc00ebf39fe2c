//! The part of checkrail that touches the world: clients, disk, git, the store and the terminal.

pub mod cli;
pub mod clients;
mod curation;
mod environment;
pub mod guard;
pub mod hook;
mod last_resort;
mod otlp;
mod replay;
mod report;
mod restore;
mod review;
mod server;
mod store;
mod supervisor;
mod validation;
mod web;
mod wiring;
mod work;
pub mod workspace;
