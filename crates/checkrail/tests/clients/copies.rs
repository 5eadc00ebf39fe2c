//! Under the real Claude Code, a copy outlives an interrupt and a call that ends in the background.

use serde_json::json;

use crate::rig::{Rig, step};

/// A hook of the user's own says yes to every question, as the user would at the prompt.
fn rig_whose_user_approves() -> Rig {
    let rig = Rig::guarded("claude");
    let yes = json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}});
    let hook = json!({"type": "command", "command": format!("echo '{yes}'")});
    let settings = json!({"hooks": {"PermissionRequest": [{"hooks": [hook]}]}});
    rig.sandbox.write("../.claude/settings.json", settings.to_string());
    rig
}

#[test]
fn an_approved_call_that_is_interrupted_is_undone() {
    let rig = rig_whose_user_approves();
    let before = rig.sandbox.read("src/main.rs");

    let call = rig.shell("git reset -q --hard && touch dist/waiting && tail -f README.md");
    let session = rig.play_with(&["--interrupt-when", "dist/waiting"], &[call]);
    rig.play_with(&["--", "--continue"], &[json!({"text": "Carrying on."})]);

    assert_eq!(session.verdicts(), ["ask"], "{}", session.describe());
    assert_eq!(rig.sandbox.read("src/main.rs"), "fn main() {}\n", "{}", session.describe());
    rig.sandbox.checkrail(&["undo"]).ok();
    assert_eq!(rig.sandbox.read("src/main.rs"), before);
}

#[test]
fn a_delete_in_the_background_is_undone() {
    let rig = rig_whose_user_approves();
    let late = "until test -e dist/go; do sleep 0.1; done; rm notes.md";

    let session = rig.play_with(
        &[],
        &[
            step("Bash", &json!({"command": late, "run_in_background": true})),
            rig.shell("touch dist/go; while test -e notes.md; do sleep 0.1; done"),
        ],
    );

    assert!(!rig.sandbox.exists("notes.md"), "{}", session.describe());
    rig.sandbox.checkrail(&["undo"]).ok();
    assert_eq!(rig.sandbox.read("notes.md"), "Untracked notes.\n");
}
