//! Under the real Claude Code, a copy outlives an interrupt and a call that ends in the background.

use serde_json::{Value, json};

use crate::rig::{Rig, Session, step};
use crate::support::repository_file;

/// Plays `steps` for a user who says yes to every question. `arguments` go to `drive`.
fn play_approving(rig: &Rig, arguments: &[&str], steps: &[Value]) -> Session {
    let server = json!({"command": "python3", "args": [repository_file("tests/rig/approver.py")]});
    let servers = json!({"mcpServers": {"user": server}}).to_string();
    let approving =
        ["--", "--permission-prompt-tool", "mcp__user__approve", "--mcp-config", &servers];
    rig.play_with(&[arguments, &approving].concat(), steps)
}

#[test]
#[ignore = "needs the real agent clients"]
fn an_approved_call_that_is_interrupted_is_undone() {
    let rig = Rig::guarded("claude");
    let before = rig.sandbox.read("src/main.rs");

    let call = rig.shell("git reset -q --hard && touch dist/waiting && tail -f README.md");
    let session = play_approving(&rig, &["--interrupt-when", "dist/waiting"], &[call]);
    rig.play_with(&["--", "--continue"], &[json!({"text": "Carrying on."})]);

    assert_eq!(session.verdicts(), ["ask"], "{}", session.describe());
    assert_eq!(rig.sandbox.read("src/main.rs"), "fn main() {}\n", "{}", session.describe());
    rig.sandbox.checkrail(&["undo"]).ok();
    assert_eq!(rig.sandbox.read("src/main.rs"), before);
}

#[test]
#[ignore = "needs the real agent clients"]
fn a_delete_in_the_background_is_undone() {
    let rig = Rig::guarded("claude");
    let late = "until test -e dist/go; do sleep 0.1; done; rm notes.md";

    let session = play_approving(
        &rig,
        &[],
        &[
            step("Bash", &json!({"command": late, "run_in_background": true})),
            rig.shell(
                "touch dist/go; timeout 20 sh -c 'while test -e notes.md; do sleep 0.1; done'",
            ),
        ],
    );

    assert!(!rig.sandbox.exists("notes.md"), "{}", session.describe());
    rig.sandbox.checkrail(&["undo"]).ok();
    assert_eq!(rig.sandbox.read("notes.md"), "Untracked notes.\n");
}
