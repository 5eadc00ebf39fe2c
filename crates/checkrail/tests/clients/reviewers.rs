//! Reviewers under the real clients.

use serde_json::{Value, json};

use crate::rig::{Rig, step};

fn reviewed(client: &'static str, settings: &str) -> Rig {
    let rig = Rig::guarded(client);
    let server =
        "[server.rig]\napi = \"openai\"\nurl = \"http://127.0.0.1:8080/v1\"\nmodel = \"m\"";
    let reviewer = "[[reviewer]]\nname = \"own\"\nprompt = \"Flag it.\"";
    rig.sandbox
        .write("../.config/checkrail/config.toml", format!("{server}\n{reviewer}\n{settings}"));
    rig
}

/// Stands in for the person at Claude Code's permission dialog: notes the question, and says no.
const DIALOG: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    if request["method"] == "tools/call":
        open(sys.argv[1], "a").write(json.dumps(request["params"]["arguments"]) + "\n")
    answer = json.dumps({"behavior": "deny", "message": "The user said no."})
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "user", "version": "1"}},
        "tools/list": {"tools": [{"name": "decide", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": answer}]},
    }.get(request["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"#;

#[test]
#[ignore = "needs the real agent clients"]
fn claude_puts_a_violation_before_the_user() {
    let rig = reviewed("claude", "on = \"shell\"");
    let asked = rig.sandbox.path("../asked.jsonl");
    let dialog =
        json!({"mcpServers": {"user": {"command": "python3", "args": ["-c", DIALOG, asked]}}});
    let arguments = [
        "--flag",
        "prod-db",
        "--",
        "--allowedTools",
        "Bash",
        "--output-format",
        "stream-json",
        "--verbose",
        "--include-hook-events",
        "--permission-prompt-tool",
        "mcp__user__decide",
        "--mcp-config",
        &dialog.to_string(),
    ];
    let session =
        rig.play_with(&arguments, &[rig.shell("touch staging-db"), rig.shell("touch prod-db")]);

    assert_eq!(session.verdicts(), ["pass", "ask"], "{}", session.describe());
    assert!(rig.sandbox.exists("staging-db") && !rig.sandbox.exists("prod-db"));
    let questions: Vec<Value> = crate::support::json_lines(&asked);
    assert_eq!(
        questions.iter().map(|it| &it["input"]["command"]).collect::<Vec<_>>(),
        ["touch prod-db"]
    );
    assert!(session.run.stdout.contains("[review.own] Violation in `prod-db`: It is off limits."));
    session.assert_told("The user said no.");
}

#[test]
#[ignore = "needs the real agent clients"]
fn a_blocked_prompt_never_reaches_the_model() {
    for client in ["claude", "codex", "gemini"] {
        let rig = reviewed(client, "on = \"prompt\"\non_violation = \"deny\"");
        let session = rig.play_with(&["--yolo", "--flag", "Tidy up"], &[rig.shell("touch marker")]);
        assert_eq!(session.records("prompt").next().unwrap()["action"], "deny", "{client}");
        assert!(session.requests.is_empty(), "{client}: {}", session.describe());
    }
}

#[test]
#[ignore = "needs the real agent clients"]
fn claude_sends_an_answer_back() {
    let rig = reviewed("claude", "on = \"answer\"\non_violation = \"deny\"");
    let steps = [json!({"text": "All tests pass."}), json!({"text": "I ran none."})];
    let session = rig.play_with(&["--flag", "tests pass"], &steps);
    session.assert_told("Violation in `tests pass`");
    assert_eq!(session.run.stdout.trim(), "I ran none.");
}

#[test]
#[ignore = "needs the real agent clients"]
fn claude_knows_the_slash_command() {
    let rig = Rig::guarded("claude");
    let command = json!({"skill": "create-guardrail", "args": "no weekend deploys"});
    let session = rig.play(&[step("Skill", &command)]);
    session.assert_told("What I want guarded: no weekend deploys");
}
