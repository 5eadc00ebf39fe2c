//! Passes an event from `checkrail-hook` to the `checkrail` program beside it.

use std::io;
use std::process::Command;
use std::time::Duration;

use crate::clients::wiring::TIMEOUT_SECONDS;
use crate::environment::FULL_PROGRAM;
use crate::{last_resort, process};

/// The full program keeps deadlines of its own. This one only has to come before the client's.
const SECONDS: u32 = TIMEOUT_SECONDS - 2;

/// The full program's reply. An error means that it gave none.
pub fn ask(client: &str, event: Option<&str>, payload: &[u8]) -> io::Result<String> {
    last_resort::allow(SECONDS + 1);
    let mut command = Command::new(std::env::current_exe()?.with_file_name(FULL_PROGRAM));
    command.args(["hook", client]).args(event);
    let output =
        process::answer_within(&mut command, payload, Duration::from_secs(SECONDS.into()))?;
    if !output.status.success() {
        return Err(io::Error::other(format!("it ended with {}", output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}
