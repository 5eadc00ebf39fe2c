//! Any input to the hook must get a well-formed reply, without a panic. Nothing in it is run.
//!
//! Input that starts with `{` is a whole payload, given to each client in turn by its length.
//! Anything else is the text of a shell call.

#![no_main]

use checkrail::{clients, hook};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let reply = if data.starts_with(b"{") {
        let client = clients::ALL[data.len() % clients::ALL.len()];
        hook::answer(client, None, data)
    } else {
        let claude = clients::ALL[0];
        let payload = claude.shell_call(".", &String::from_utf8_lossy(data)).to_string();
        hook::answer(claude, None, payload.as_bytes())
    };
    for line in reply.lines() {
        let reply: serde_json::Value = serde_json::from_str(line).expect("a reply is JSON");
        assert_ne!(reply["hookSpecificOutput"]["permissionDecision"], "allow");
    }
});
