//! Tells the user of something beside a command's result.

use std::io::{self, Write};

use checkrail_effects::text::printable;

/// Prints on standard error. If that is closed, there is nobody left to tell.
pub fn warn(text: &str) {
    writeln!(io::stderr(), "checkrail: {}", printable(text)).ok();
}
