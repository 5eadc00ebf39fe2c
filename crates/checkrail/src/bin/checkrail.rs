//! The full program.

use std::process::ExitCode;

fn main() -> ExitCode {
    checkrail_engine::logging::start();
    checkrail::cli::run()
}
