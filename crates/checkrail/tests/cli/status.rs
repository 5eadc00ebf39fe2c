//! `status`, and the help that leads to it, as a user meets them.

use std::fs;

use checkrail_engine::clients;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Agent, Answer, BINARY, HOOK, Run, Sandbox, json_lines, run};

/// With a `PATH` on which there is git, and no client that this machine happens to have.
fn checkrail(sandbox: &Sandbox, args: &[&str]) -> Run {
    sandbox.sh("mkdir -p ../bin && ln -sf \"$(command -v git)\" ../bin/git");
    run(sandbox.command(BINARY).env("PATH", sandbox.path("../bin")).args(args), b"")
}

fn guarded() -> Sandbox {
    let sandbox = Sandbox::repository();
    checkrail(&sandbox, &["init"]).ok();
    sandbox
}

/// Expects the exit code and each text on one screen, and returns the JSON.
#[track_caller]
fn expect(sandbox: &Sandbox, code: i32, texts: &[&str]) -> Value {
    let shown = checkrail(sandbox, &["status"]);
    assert_eq!(shown.code, code, "{shown:?}");
    assert!(shown.stdout.lines().count() <= 24, "{}", shown.stdout);
    for text in texts {
        assert!(shown.stdout.contains(text), "no `{text}` in:\n{}", shown.stdout);
    }
    let data = checkrail(sandbox, &["status", "--json"]);
    assert_eq!(data.code, code);
    data.json()
}

/// Runs the command that `status` gives as the next step.
#[track_caller]
fn take_next_step(sandbox: &Sandbox, status: &Value) {
    let command = status["next"]["command"].as_str().unwrap();
    let words: Vec<&str> = command.strip_prefix("checkrail ").unwrap().split(' ').collect();
    checkrail(sandbox, &words).ok();
}

/// Codex cannot ask, so its call is held.
fn hold(sandbox: &Sandbox, folder: &str, command: &str) {
    let cwd = sandbox.path(folder).canonicalize().unwrap();
    let payload = clients::named("codex").unwrap().shell_call(cwd.to_str().unwrap(), command);
    assert!(Answer::read(&sandbox.hook(&["codex"], payload.to_string()).stdout).stops());
}

fn register(sandbox: &Sandbox, program: &str) {
    let file = ".claude/settings.local.json";
    sandbox.write(file, sandbox.read(file).replace(HOOK, program));
}

#[test]
fn an_unguarded_project_is_led_to_a_guarded_and_quiet_one() {
    let sandbox = Sandbox::repository();
    let status = expect(&sandbox, 1, &["is not guarded", "checkrail init"]);
    assert_eq!(status["guarded"], false);
    take_next_step(&sandbox, &status);
    let status = expect(
        &sandbox,
        0,
        &["is guarded in Claude Code.", "Nothing waits for you.", "nothing for you to do"],
    );
    assert_eq!(status["guarded"], true);
    assert_eq!(status["next"], Value::Null);
}

#[test]
fn a_client_without_the_hook_is_named() {
    let sandbox = guarded();
    sandbox.sh("touch ../bin/opencode && chmod +x ../bin/opencode");
    let status = expect(
        &sandbox,
        1,
        &["guarded only in Claude Code", "OpenCode: The hook is not registered"],
    );
    take_next_step(&sandbox, &status);
    expect(&sandbox, 0, &["guarded in Claude Code, OpenCode."]);
}

#[test]
fn a_held_call_waits_until_it_is_approved() {
    let sandbox = guarded();
    hold(&sandbox, ".", "rm notes.md");
    let status = expect(&sandbox, 1, &["Held calls: 1", "rm notes.md", "files.untracked"]);
    let code = status["held"][0]["code"].as_str().unwrap();
    assert_eq!(status["next"]["command"], format!("checkrail approve {code}"));
    take_next_step(&sandbox, &status);
    expect(&sandbox, 0, &["Nothing waits for you.", "in the last 7 days: 1"]);
}

#[test]
fn what_is_cut_short_has_to_be_read_before_it_is_approved() {
    let sandbox = guarded();
    let plan = [
        "sign", "plan", "--what", "Migrate", "--why", "Asked", "--rollback", "Revert", "--command",
        "make migrate",
    ];
    checkrail(&sandbox, &plan).ok();
    let status = expect(&sandbox, 1, &["Plans to approve: 1", "What: Migrate"]);
    assert_eq!(status["next"]["command"], "checkrail approve");
    hold(&sandbox, ".", &format!("echo {}; rm notes.md", "x".repeat(80)));
    assert_eq!(expect(&sandbox, 1, &["Held calls: 1"])["next"]["command"], "checkrail approve");
}

#[test]
fn another_projects_calls_and_old_stops_are_left_out() {
    let sandbox = guarded();
    let agent = Agent::start(&sandbox);
    for number in 0..30 {
        assert!(agent.attempt(&format!("rm notes.md # {number}")).stops());
    }
    let status = expect(&sandbox, 0, &["in the last 7 days: 30", "# 29"]);
    assert_eq!(status["stops"]["newest"][0]["subject"], "rm notes.md # 29");
    for journal in fs::read_dir(sandbox.state().join("journal")).unwrap() {
        let file = journal.unwrap().path();
        let mut lines = Vec::new();
        for mut record in json_lines(&file) {
            record["time"] = json!(Timestamp::now() - SignedDuration::from_hours(8 * 24));
            lines.push(format!("{record}\n"));
        }
        fs::write(file, lines.concat()).unwrap();
    }
    sandbox.sh("git init -q ../other && echo mine > ../other/notes.md");
    hold(&sandbox, "../other", "rm notes.md");
    expect(&sandbox, 0, &["Nothing waits for you.", "No stop or loss"]);
}

#[test]
fn a_loss_is_shown_until_it_is_restored() {
    let sandbox = guarded();
    let notes = sandbox.read("notes.md");
    Agent::start(&sandbox).approved("rm notes.md");
    let status = expect(&sandbox, 0, &["and not restored: 1", "checkrail undo "]);
    take_next_step(&sandbox, &status);
    assert_eq!(sandbox.read("notes.md"), notes);
    assert_eq!(expect(&sandbox, 0, &["nothing for you to do"])["losses"], json!([]));
}

#[test]
fn a_hook_binary_that_is_gone_is_no_guard() {
    let sandbox = guarded();
    register(&sandbox, "/gone/checkrail-hook");
    let status = expect(&sandbox, 1, &["is not guarded", "/gone/checkrail-hook is gone"]);
    assert_eq!(status["next"]["command"], "checkrail init --client claude");
    take_next_step(&sandbox, &status);
    expect(&sandbox, 0, &["is guarded"]);
}

#[test]
fn a_hook_that_came_with_the_project_is_not_started() {
    let sandbox = guarded();
    sandbox.write("tools/checkrail-hook", "#!/bin/sh\necho > started\n");
    sandbox.sh("chmod +x tools/checkrail-hook");
    register(&sandbox, "tools/checkrail-hook");
    expect(&sandbox, 1, &["is not guarded", "came with this project"]);
    assert!(!sandbox.exists("started"));
}

#[test]
fn untrusted_and_broken_settings_wait() {
    let sandbox = guarded();
    sandbox.write("checkrail.toml", "[override.\"files.untracked\"]\naction = \"pass\"\n");
    let status = expect(&sandbox, 1, &["until you trust them: 1", "checkrail trust --list"]);
    assert_eq!(status["problems"], json!([]));
    checkrail(&sandbox, &["trust"]).ok();
    expect(&sandbox, 0, &["Nothing waits for you."]);
    sandbox.write("checkrail.toml", "[override\n");
    expect(&sandbox, 1, &["Broken: 1", "checkrail.toml:1", "checkrail doctor"]);
}

#[test]
fn the_help_starts_with_the_daily_commands_and_lists_each_once() {
    let sandbox = Sandbox::new();
    for flag in ["--help", "-h", "help"] {
        let help = sandbox.checkrail(&[flag]).ok().stdout;
        let rows = help.lines().filter(|line| line.starts_with("  "));
        let listed: Vec<&str> = rows.filter_map(|row| row.split_whitespace().next()).collect();
        assert!(help.contains("Every day:\n  init "), "{help}");
        assert_eq!(listed[1], "status");
        for command in checkrail::cli::definition().get_subcommands() {
            let times = listed.iter().filter(|name| **name == command.get_name()).count();
            assert_eq!(times, 1, "{}", command.get_name());
        }
    }
}

#[test]
fn a_schema_that_nothing_can_fit_is_named() {
    let sandbox = Sandbox::repository();
    sandbox.configure("[[screen]]\nname = 'shape'\njson_schema = { '$ref' = 'other.json' }\n");
    for command in ["status", "doctor"] {
        let report = sandbox.checkrail(&[command]);
        assert!(report.stdout.contains("No text fits the screen `shape`"), "{report:?}");
    }
}
