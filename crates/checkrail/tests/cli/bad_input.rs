//! What cannot be checked is not safe, and what is merely large is not dangerous.

use serde_json::json;

use crate::support::{Agent, Answer, BINARY, Sandbox, run};

#[test]
fn padding_hides_nothing() {
    let sandbox = Sandbox::repository();
    let agent = Agent::midway(&sandbox, "s");
    let padding = "a line with $( and a stray ' quote\n".repeat(36_000);
    let after_heredoc = agent.attempt(&format!("cat > /tmp/a <<'EOF'\n{padding}EOF\nrm notes.md"));
    assert!(after_heredoc.text.contains("[files.untracked]"), "{after_heredoc:?}");
    for (open, close) in [
        ("$(", ")"),
        ("( ", " )"),
        ("${a:-", "}"),
        ("\"$(", ")\""),
        ("{ ", "; }"),
        ("eval ", ""),
        ("if a; then ", "; fi"),
    ] {
        let answer =
            agent.attempt(&format!("{}rm notes.md{}", open.repeat(5000), close.repeat(5000)));
        assert_eq!(answer.action, "ask", "{open}");
    }
    assert!(
        agent
            .attempt(&format!("{}rm notes.md", "true; ".repeat(20_000)))
            .text
            .contains("[files.untracked]")
    );
}

#[test]
fn runaway_expansion_is_refused_by_name() {
    let sandbox = Sandbox::repository();
    let answer =
        Agent::midway(&sandbox, "s").attempt(&format!("a=xx; {}ls", "a=$a$a; ".repeat(60)));
    assert!(answer.action == "ask" && answer.text.contains("too much memory"), "{answer:?}");
}

#[test]
fn large_harmless_calls_pass() {
    let sandbox = Sandbox::repository();
    let agent = Agent::midway(&sandbox, "s");
    let text = "rm -rf is only text here :( and costs $5 (or so)\n".repeat(22_000);
    for delimiter in ["'EOF'", "EOF"] {
        assert_eq!(
            agent.attempt(&format!("cat > big.txt <<{delimiter}\n{text}EOF")).action,
            "pass"
        );
    }
    let write = json!({"file_path": sandbox.path("big.txt"), "content": text.repeat(10)});
    assert_eq!(agent.propose("Write", write).action, "pass");
}

#[test]
fn a_payload_past_the_limit_is_asked_about() {
    let answer = Answer::read(&Sandbox::new().hook(&["claude"], vec![b' '; 65 << 20]).stdout);
    assert!(answer.action == "ask" && answer.text.contains("larger than 64 MB"), "{answer:?}");
}

#[test]
fn a_lone_surrogate_or_bad_byte_changes_no_verdict() {
    let sandbox = Sandbox::repository();
    for (command, expected) in [("rm notes.md # @", "[files.untracked]"), ("echo @", "")] {
        let payload = Agent::midway(&sandbox, "s").payload(
            "PreToolUse",
            json!({"tool_name": "Bash", "tool_input": {"command": command}}),
        );
        let (before, after) = payload.split_once('@').unwrap();
        for odd in [&b"\\ud83d"[..], b"\\udc00\\ud83d\\ude00", b"\xff"] {
            let answer = Answer::read(
                &sandbox
                    .hook(&["claude"], [before.as_bytes(), odd, after.as_bytes()].concat())
                    .stdout,
            );
            assert!(
                answer.text.contains(expected) && answer.stops() != expected.is_empty(),
                "{answer:?}"
            );
        }
    }
}

#[test]
fn an_unreadable_call_asks_and_any_other_event_only_warns() {
    let sandbox = Sandbox::repository();
    let calls = [
        "",
        "not json",
        "[]",
        r#"{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": 7}}"#,
    ];
    for payload in calls {
        assert_eq!(
            Answer::read(&sandbox.hook(&["claude"], payload).stdout).action,
            "ask",
            "{payload}"
        );
    }
    let torn = r#"{"session_id": "s", "hook_event_name": "Stop", "last_assis"#;
    let actions = [(); 2].map(|()| Answer::read(&sandbox.hook(&["claude"], torn).stdout).action);
    assert_eq!(actions, ["warn", "pass"]);
}

#[test]
fn the_lines_before_a_syntax_error_are_judged() {
    Sandbox::repository()
        .expect(&[("rm notes.md\nif then (", "ask files.untracked files.unreadable")]);
}

#[test]
fn a_git_that_is_missing_or_hangs_is_a_question() {
    let sandbox = Sandbox::repository();
    let call =
        json!({"tool_name": "Bash", "tool_input": {"command": "rm src/lib.rs; git reset --hard"}});
    let payload = Agent::midway(&sandbox, "s").payload("PreToolUse", call);
    let ask = || {
        let mut hook = sandbox.command(BINARY);
        Answer::read(
            &run(
                hook.args(["hook", "claude"]).env("PATH", sandbox.path("../bin")),
                payload.as_bytes(),
            )
            .ok()
            .stdout,
        )
    };
    assert!(ask().text.contains("git could not be asked"));
    sandbox.write("../bin/git", "#!/bin/sh\nexec /bin/sleep 9\n");
    sandbox.sh("chmod +x ../bin/git");
    let answer = ask();
    assert!(answer.action == "ask" && answer.text.contains(" seconds"), "{answer:?}");
}

#[test]
fn a_command_that_would_take_much_memory_is_refused_by_name() {
    let sandbox = Sandbox::repository();
    let many = |part: &str| part.repeat(400_000);
    for (command, cause) in [
        (format!("echo {}", many("a ")), "more than 30000 words"),
        (format!("echo \"{}\"", many("$a")), "more than 30000 words"),
        (format!("echo `{}`", many("a ")), "more than 30000 words"),
        (format!("echo $(({}1))", many("1+")), "more than 30000 words"),
        (format!("{}a", "a && ".repeat(2000)), "chains more than 1000 commands"),
        (format!("echo {}", "{1..4000} ".repeat(500)), "too much memory"),
        (format!("alias a='echo {}'\na", many("a ")), "more than 30000 words"),
        (format!("python3 - <<'E'\n{}E", many("a=1\n")), "too much memory"),
        (format!("xargs echo <<'E'\n{}E", many("a\n")), "too much memory"),
        (format!("psql <<'E'\n{}E", many("a,")), "too much memory"),
    ] {
        let answer = Agent::midway(&sandbox, "s").attempt(&command);
        assert!(answer.action == "ask" && answer.text.contains(cause), "{cause}: {answer:?}");
    }
}

#[test]
fn a_long_script_or_a_long_list_of_files_is_still_followed() {
    let sandbox = Sandbox::repository();
    sandbox.write("configure", "echo checking for a feature \"$1\" >&2\n".repeat(10_000));
    sandbox.sh("cd dist && seq 20000 | xargs touch");
    sandbox.expect(&[("sh configure", "pass"), ("find dist -type f | xargs rm", "pass")]);
}
