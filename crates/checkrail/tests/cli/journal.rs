//! The journal and `checkrail log`.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Agent, Sandbox, live_token};

#[test]
fn thirty_two_hooks_at_once_lose_no_record() {
    let sandbox = Sandbox::repository();
    std::thread::scope(|scope| {
        for number in 0..32 {
            let sandbox = &sandbox;
            scope.spawn(move || {
                let agent = Agent::midway(sandbox, "shared");
                (0..5).for_each(|round| {
                    drop(agent.attempt(&format!("echo {number} {round} {}", "x".repeat(3000))));
                });
            });
        }
    });
    let records = sandbox.checkrail(&["log", "--json"]).json();
    for key in ["id", "subject"] {
        assert_eq!(
            records.as_array().unwrap().iter().map(|it| &it[key]).collect::<HashSet<_>>().len(),
            160
        );
    }
}

#[test]
fn the_log_filters_and_stays_text() {
    let sandbox = Sandbox::repository();
    let (first, second) = (Agent::start(&sandbox), Agent::midway(&sandbox, "other"));
    first.run("echo '\u{1b}[2J'");
    first.attempt("rm notes.md");
    second.attempt("rm -rf ~");
    let count = |filter: &[&str]| {
        sandbox.checkrail(&[&["log", "--json"], filter].concat()).json().as_array().unwrap().len()
    };
    let filters: [&[&str]; 8] = [
        &[],
        &["--stops"],
        &["--action", "deny"],
        &["--rule", "files.un*"],
        &["--session", "oth"],
        &["--since", "1h", "-n", "2"],
        &["--since", "2999-01-01"],
        &["--events"],
    ];
    assert_eq!(filters.map(count), [3, 2, 1, 1, 1, 2, 0, 7]);
    let text = sandbox.checkrail(&["log"]).ok().stdout;
    assert!(text.contains("\\u{1b}[2J") && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn the_store_is_private_and_holds_no_secret() {
    let (sandbox, token) = (Sandbox::repository(), live_token());
    let agent = Agent::start(&sandbox);
    agent.send("UserPromptSubmit", json!({"prompt": format!("Use {token}.")}));
    let command =
        format!("PGPASSWORD=hunter2 psql -c 'DROP TABLE t'; gh repo delete {token}; rm notes.md");
    assert!(agent.attempt(&command).stops());
    agent.report("Bash", json!({"command": command}), 1, &format!("bad token {token}"));
    assert_eq!(sandbox.sh(&format!("grep -rlE 'hunter2|{token}' ../.local || true")), "");
    // A hard link to one of git's objects has that object's mode, in a private folder.
    assert_eq!(
        sandbox.sh("find ../.local/state/checkrail ! -type l ! -path '*/git/*/*/*' -perm /077"),
        ""
    );
    assert_eq!(sandbox.state().metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_torn_line_costs_only_itself() {
    let sandbox = Sandbox::repository();
    let agent = Agent::midway(&sandbox, "s");
    agent.attempt("ls one");
    sandbox.sh("printf '{\"v\":1,\"id' >> ../.local/state/checkrail/journal/s.jsonl");
    agent.attempt("ls two");
    assert_eq!(sandbox.checkrail(&["log", "--json"]).json().as_array().unwrap().len(), 2);
}

#[test]
fn verdicts_stand_when_the_journal_cannot_be_written() {
    let sandbox = Sandbox::repository();
    sandbox.write("../.local", "a file where a folder is needed");
    let agent = Agent::midway(&sandbox, "s");
    let first = agent.attempt("ls");
    assert!(first.action == "warn" && first.text.contains("cannot be written"), "{first:?}");
    assert_eq!(agent.attempt("ls").action, "pass");
    assert_eq!(agent.attempt("git push -f").action, "ask");
}
