//! What only one real client does.

use serde_json::json;

use crate::rig::{Rig, patch, step};
use crate::trust;

#[test]
#[ignore = "needs the real agent clients"]
fn copilot_with_claudes_hook_as_well_counts_each_event_once() {
    let rig = Rig::guarded("copilot");
    rig.sandbox.checkrail(&["init", "--client", "claude"]).ok();

    let session = rig.play(&[rig.shell("rm notes.md"), rig.shell("touch marker")]);

    let mut events: Vec<_> = session.journal.iter().map(|it| it["event"].to_string()).collect();
    events.sort();
    let expected = r#""answer" "call" "call" "end" "prompt" "result" "start""#;
    assert_eq!(events.join(" "), expected, "{}", session.describe());
    assert!(rig.sandbox.exists("notes.md") && rig.sandbox.exists("marker"));
}

#[test]
#[ignore = "needs the real agent clients"]
fn copilot_is_guarded_by_claudes_hook_alone() {
    let rig = Rig::guarded("claude");
    let rig = Rig { client: "copilot", ..rig };
    trust::grant(&rig.sandbox, "copilot");
    rig.sandbox.write("../.config/checkrail/config.toml", "mistake = 1\n");

    let session = rig.play(&[
        rig.shell("rm notes.md"),
        rig.create("vendor/new.txt", "forbidden"),
        rig.shell("touch marker; (exit 3)"),
    ]);

    assert_eq!(session.verdicts(), ["ask", "deny", "pass"], "{}", session.describe());
    assert!(rig.sandbox.exists("notes.md") && !rig.sandbox.exists("vendor/new.txt"));
    assert!(rig.sandbox.exists("marker"));
    session.assert_told("checkrail [files.untracked]");
    session.assert_told("checkrail [config.broken]");
    assert_eq!(session.records("result").next().unwrap()["exit_code"], 3);
    assert_eq!(session.records("answer").next().unwrap()["subject"], "Done.");
    assert!(session.journal.iter().all(|record| record["client"] == "copilot"));
}

#[test]
#[ignore = "needs the real agent clients"]
fn codex_skips_the_hook_that_doctor_calls_untrusted() {
    let rig = Rig::guarded("codex");
    let config = rig.sandbox.read("../.codex/config.toml");
    rig.sandbox.write("../.codex/config.toml", config.replace("sha256:", "sha256:0"));
    let doctor = rig.sandbox.checkrail(&["doctor", "--client", "codex"]);
    assert!(doctor.code == 1 && doctor.stdout.contains("not trusted"), "{doctor:?}");

    let session = rig.play(&[rig.shell("touch marker")]);

    assert!(rig.sandbox.exists("marker") && session.journal.is_empty(), "{}", session.describe());
}

#[test]
#[ignore = "needs the real agent clients"]
fn codex_patches_are_judged_as_a_tool_and_inside_the_shell() {
    let rig = Rig::guarded("codex");
    let deleting = patch("Delete File: notes.md");
    let in_shell = rig.shell(&format!("apply_patch <<'EOF'\n{deleting}EOF"));
    let editing = patch("Update File: README.md\n@@\n-# Project\n+# Tidy");

    let session = rig.play(&[
        step("apply_patch", &deleting.into()),
        step("apply_patch", &editing.into()),
        in_shell.clone(),
    ]);

    assert_eq!(session.verdicts(), ["deny", "pass", "deny"], "{}", session.describe());
    assert!(rig.sandbox.exists("notes.md"));
    assert_eq!(rig.sandbox.read("README.md"), "# Tidy\n");

    // The shell's patch fires the hook twice, and one approval has to cover both.
    let waiting = rig.sandbox.checkrail(&["approve", "--json"]).json();
    rig.sandbox.checkrail(&["approve", waiting[1]["code"].as_str().unwrap()]).ok();
    let session = rig.play(&[in_shell]);
    assert!(!rig.sandbox.exists("notes.md"), "{}", session.describe());
}

#[test]
#[ignore = "needs the real agent clients"]
fn gptme_tools_that_confirm_in_their_own_way_or_not_at_all_are_stopped() {
    let rig = Rig::guarded("gptme");
    rig.sandbox.write(".env", "API_TOKEN=only-in-the-env-file\n");
    let tools = ["--", "--tools", "read,ipython,watch"];
    let deleting = step("ipython", &json!({"code": "import os; os.remove('notes.md')"}));

    let session = rig.play_with(
        &tools,
        &[
            step("read", &json!({"path": ".env"})),
            step("read", &json!({"path": "notes.md"})),
            deleting.clone(),
            step("watch", &json!({"content": "run --timeout 5s rm notes.md"})),
        ],
    );

    assert_eq!(session.verdicts(), ["deny", "pass", "deny", "deny"], "{}", session.describe());
    assert_eq!(session.mentions("only-in-the-env-file"), 0);
    session.assert_told("checkrail [secret.file]");
    session.assert_told("Untracked notes.");
    session.assert_told("checkrail [files.untracked]");
    assert!(rig.sandbox.exists("notes.md"));

    // `ipython` confirms a copy of the call, which must not need an approval of its own.
    let waiting = rig.sandbox.checkrail(&["approve", "--json"]).json();
    rig.sandbox.checkrail(&["approve", waiting[1]["code"].as_str().unwrap()]).ok();
    let session = rig.play_with(&tools, &[deleting]);
    assert!(!rig.sandbox.exists("notes.md"), "{}", session.describe());
}

#[test]
#[ignore = "needs the real agent clients"]
fn copilot_searching_a_list_of_paths_does_not_print_a_secret() {
    let rig = Rig::guarded("copilot");
    let search =
        |paths| step("grep", &json!({"pattern": ".", "paths": paths, "output_mode": "content"}));

    let session = rig.play(&[
        search(json!([".env"])),
        search(json!(["README.md", ".env"])),
        search(json!(["README.md", "src"])),
    ]);

    assert_eq!(session.verdicts(), ["ask", "ask", "pass"], "{}", session.describe());
}
