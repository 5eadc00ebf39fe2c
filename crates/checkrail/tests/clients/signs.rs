//! Signs, loops and rotation under the real clients.

use serde_json::json;

use crate::rig::{Rig, step};
use crate::support::{BINARY, repository_file};

const SIGN: &str = "Keep the generated file as it is.";

fn signed(client: &'static str) -> Rig {
    let rig = Rig::guarded(client);
    let text =
        format!("## SIGN #1\n**Instruction:** {SIGN}\n**Enforce:** deny write `src/lib.rs`\n");
    rig.sandbox.write("GUARDRAILS.md", text);
    rig
}

#[test]
#[ignore = "needs the real agent clients"]
fn a_sign_reaches_the_model_at_the_start_in_every_client() {
    for client in ["claude", "codex", "gemini", "copilot", "opencode", "gptme"] {
        let rig = signed(client);
        let session = rig.play(&[rig.shell("true")]);
        assert_eq!(
            [&session.requests[0], &session.requests[1]].map(|it| it.matches(SIGN).count()),
            [1, 1],
            "{client}: {}",
            session.describe()
        );
    }
}

#[test]
#[ignore = "needs the real agent clients"]
fn a_full_context_is_seen_in_every_client() {
    for client in ["claude", "codex", "gemini", "copilot", "opencode", "gptme"] {
        let rig = Rig::guarded(client);
        // These two do not report their window. For the others, any share of the real one will do.
        let window =
            if ["gemini", "gptme"].contains(&client) { "context_window = 100000" } else { "" };
        rig.sandbox.configure(&format!("[rotation]\ncontext_percent = 5\n{window}"));
        let mut large = rig.shell("sleep 0.3; echo one");
        large["tokens"] = 30_000.into();
        let mut next = rig.shell("echo two");
        next["tokens"] = 30_000.into();
        let session = rig.play(&[large, next]);
        assert!(rig.sandbox.exists("context-snapshot.md"), "{client}: {}", session.describe());
        session.assert_told("needs a fresh context");
    }
}

#[test]
#[ignore = "needs the real agent clients"]
fn a_sign_comes_again_after_compaction_and_to_a_subagent() {
    let rig = signed("claude");
    // Claude Code writes the token count to its transcript in the background.
    let mut filling = rig.shell(
        "for try in $(seq 200); do grep -rqs ':19500[0]' ../.claude/projects && break; sleep 0.1; done",
    );
    filling["tokens"] = 195_000.into();
    let task = step(
        "Agent",
        &json!({"description": "Look", "prompt": "Look around quietly.", "run_in_background": false}),
    );
    let summary = json!({"text": "<summary>Half done.</summary>"});
    let session = rig.play_with(
        &["--yolo", "--env", "CLAUDE_CODE_AUTO_COMPACT_WINDOW=100000"],
        &[rig.shell("true"), filling, summary, task, json!({"text": "Nothing."})],
    );
    assert_eq!(session.records("compaction").count(), 1, "{}", session.describe());
    let after = session
        .requests
        .iter()
        .find(|it| it.contains("Half done."))
        .expect("a request after compaction");
    assert!(after.contains(SIGN) && after.contains("Context snapshot"), "{}", session.describe());
    let own = session
        .requests
        .iter()
        .find(|it| it.contains("Look around quietly.") && !it.contains("Half done."));
    assert!(own.expect("the subagent's request").contains(SIGN));
}

#[test]
#[ignore = "needs the real agent clients"]
fn an_enforced_sign_stops_every_route() {
    let rig = signed("claude");
    let file = rig.sandbox.path("src/lib.rs");
    let session = rig.play(&[
        step("Read", &json!({"file_path": file})),
        step("Edit", &json!({"file_path": file, "old_string": "old", "new_string": "new"})),
        rig.shell("sed -i s/old/new/ src/lib.rs"),
        rig.shell("python3 -c \"open('src/lib.rs', 'a').write('new')\""),
    ]);
    assert_eq!(session.verdicts(), ["pass", "deny", "deny", "deny"], "{}", session.describe());
    assert_eq!(
        (rig.sandbox.read("src/lib.rs").as_str(), session.mentions(SIGN)),
        ("pub fn old() {}\n", 4)
    );
}

#[test]
#[ignore = "needs the real agent clients"]
fn a_stuck_agent_is_nudged_then_rotated_and_its_successor_carries_on() {
    let rig = signed("claude");
    // The rig starts `claude`. Here that is `checkrail run`, which starts the real one.
    let real = repository_file("target/clients/bin");
    let shim = format!(
        "#!/bin/bash\nPATH={}:$PATH exec {BINARY} run --client claude --until 'test -e done' \"$4\" -- \"$1\" \"$2\" \"${{@:5}}\"\n",
        real.display()
    );
    rig.sandbox.write("../shim/claude", shim);
    rig.sandbox.sh("chmod +x ../shim/claude");
    let path = format!(
        "PATH={}:{}",
        rig.sandbox.path("../shim").display(),
        std::env::var("PATH").unwrap()
    );
    // The old process may take a step or two before it is ended, so the fix comes several times.
    let mut steps = vec![rig.shell("ls absent-folder"); 6];
    steps.extend((0..8).map(|number| rig.shell(&format!("touch done done{number}"))));
    let session = rig.play_with(&["--yolo", "--env", &path], &steps);
    assert!(
        session.run.stdout.contains("Done after 2 iterations and 1 rotation"),
        "{}",
        session.describe()
    );
    assert!(
        session.requests[3].contains("3 times, with no progress")
            && !session.requests[2].contains("no progress")
    );
    let fresh = session
        .requests
        .iter()
        .find(|it| it.contains("Context snapshot"))
        .expect("a fresh context");
    assert!(
        ["Tidy up.", SIGN, "stuck repeating `ls absent-folder`"]
            .iter()
            .all(|it| fresh.contains(it))
    );
    assert!(!fresh.contains("tool_result"));
}
