//! A copy that was promised is there, whenever the call comes to run and whatever runs beside it.

use std::os::unix::fs::MetadataExt;
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::support::{Agent, BINARY, Sandbox, run};
use crate::undo::{killed_after, snapshot};

#[test]
fn an_approved_call_that_never_reports_back_is_undone() {
    for command in [
        "git reset -q --hard", "cp README.md notes.md", "rm -r src", "git stash -q; git stash drop",
    ] {
        let sandbox = Sandbox::repository();
        let agent = Agent::start(&sandbox);
        let before = snapshot(&sandbox.project);
        assert_eq!(agent.attempt(&format!("{command} && tail -f x")).action, "ask");
        sandbox.sh(command);
        agent.prompt();
        agent.send("SessionEnd", json!({}));
        sandbox.checkrail(&["undo"]).ok();
        assert_eq!(snapshot(&sandbox.project), before, "{command}");
    }
}

#[test]
fn a_prompt_between_the_question_and_the_result_drops_nothing() {
    for command in ["git reset -q --hard", "cp README.md notes.md"] {
        let sandbox = Sandbox::repository();
        let agent = Agent::start(&sandbox);
        let before = snapshot(&sandbox.project);
        agent.attempt(command);
        agent.prompt();
        sandbox.sh(command);
        agent.report("Bash", json!({"command": command}), 0, "");
        sandbox.checkrail(&["undo"]).ok();
        assert_eq!(snapshot(&sandbox.project), before, "{command}");
    }
}

#[test]
fn what_a_background_job_takes_after_the_result_is_undone() {
    for later in ["rm notes.md", "date > notes.md", "git checkout -q src", "rm -r src"] {
        let sandbox = Sandbox::repository();
        let agent = Agent::start(&sandbox);
        let before = snapshot(&sandbox.project);
        let input = json!({"command": format!("(sleep 1; {later}) &")});
        agent.propose("Bash", input.clone());
        agent.report("Bash", input, 0, "");
        agent.prompt();
        assert_eq!(sandbox.checkrail(&["undo"]).code, 1);
        sandbox.sh(later);
        sandbox.checkrail(&["undo"]).ok();
        assert_eq!(snapshot(&sandbox.project), before, "{later}");
    }
}

#[test]
fn an_interrupted_branch_delete_is_recovered_and_a_refused_one_is_no_loss() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git checkout -qb side && git commit -qam Work && git checkout -q main");
    let agent = Agent::start(&sandbox);
    agent.attempt("git branch -D side && tail -f x");
    agent.prompt();
    assert_eq!(sandbox.checkrail(&["undo"]).code, 1);
    sandbox.sh("git branch -D side");
    assert!(sandbox.checkrail(&["undo"]).ok().stdout.contains("restored branch side"));
}

#[test]
fn a_refused_calls_copy_is_restored_only_by_name() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    let before = sandbox.read("notes.md");
    let question = agent.attempt("cp README.md notes.md");
    agent.prompt();
    sandbox.write("notes.md", "The user went on.\n");
    let bare = sandbox.checkrail(&["undo"]);
    assert!(bare.code == 1 && bare.stdout.contains("--list --all"), "{bare:?}");
    sandbox.checkrail(&["undo", question.undo_id()]).ok();
    assert_eq!(sandbox.read("notes.md"), before);
}

#[test]
fn undos_at_the_same_time_restore_every_file_rightly() {
    let sandbox = Sandbox::repository();
    for number in 0..400 {
        sandbox.write(
            &format!("work/{}{number}", ["a", "b"][number % 2]),
            number.to_string().repeat(999),
        );
    }
    let agent = Agent::start(&sandbox);
    let before = snapshot(&sandbox.project);
    let answers = [agent.approved("rm work/a*"), agent.approved("rm work/b*")];
    thread::scope(|scope| {
        for answer in &answers {
            scope.spawn(|| sandbox.checkrail(&["undo", answer.undo_id()]).ok());
        }
    });
    assert!(snapshot(&sandbox.project) == before);
}

#[test]
fn a_killed_undo_leaves_no_folder_with_the_wrong_mode() {
    let sandbox = Sandbox::repository();
    sandbox.sh("for n in $(seq 150); do mkdir -p work/$n && echo $n > work/$n/a; done; chmod 700 work work/*");
    let before = snapshot(&sandbox.project);
    Agent::start(&sandbox).approved("rm -r work");
    let mut delay = Duration::from_millis(1);
    while killed_after(&sandbox, &["undo"], "", delay) {
        delay = delay.mul_f64(1.2);
        if let Ok(folder) = sandbox.path("work").metadata() {
            assert_eq!(folder.mode() & 0o777, 0o700);
        }
    }
    assert!(snapshot(&sandbox.project) == before);
}

#[test]
fn approvals_at_the_same_time_are_all_in_force() {
    let sandbox = Sandbox::repository();
    let commands: Vec<String> = (0..16).map(|number| format!("rm draft{number}.md")).collect();
    for (number, command) in commands.iter().enumerate() {
        sandbox.write(&format!("draft{number}.md"), "text");
        let call = json!({
            "session_id": number.to_string(), "cwd": sandbox.project, "hook_event_name": "PreToolUse",
            "tool_name": "Bash", "tool_input": {"command": command},
        });
        sandbox.hook(&["codex"], call.to_string());
    }
    let waiting = sandbox.checkrail(&["approve", "--json"]).json();
    assert_eq!(waiting.as_array().unwrap().len(), 16);
    thread::scope(|scope| {
        for held in waiting.as_array().unwrap() {
            scope.spawn(|| {
                sandbox.checkrail(&["approve", "--always", held["code"].as_str().unwrap()]).ok()
            });
        }
    });
    sandbox.expect(&commands.iter().map(|command| (command.as_str(), "pass")).collect::<Vec<_>>());
}

#[test]
fn one_projects_limits_expire_no_other_projects_copies() {
    let sandbox = Sandbox::repository();
    sandbox.sh("head -c 1500000 /dev/urandom > big.bin");
    let agent = Agent::start(&sandbox);
    agent.approved("rm notes.md");
    agent.approved("rm big.bin");
    sandbox.write("../other/checkrail.toml", "[undo]\nkeep_days = 1\ntotal_megabytes = 1\n");
    sandbox.sh(r#"cd ../.local/state/checkrail/saved && rm swept
        sed -i "s/\"time\":\"........../\"time\":\"$(date -d '3 days ago' +%F)/" projects/*/steps/*"#);
    for command in ["trust", "undo"] {
        run(sandbox.command(BINARY).current_dir(sandbox.path("../other")).arg(command), b"");
    }
    assert!(sandbox.state().join("saved/swept").exists());
    assert_eq!(
        sandbox.checkrail(&["undo", "--list", "--json"]).json().as_array().unwrap().len(),
        2
    );
}

#[test]
#[ignore = "needs python3"]
fn a_database_comes_back_with_its_write_ahead_log() {
    let sandbox = Sandbox::repository();
    let python = |code: &str| {
        format!("python3 -c \"import os, sqlite3; db = sqlite3.connect('app.db'); {code}\"")
    };
    // Leaving without closing it keeps the rows in the log, as a running server does.
    let fill = "db.executescript('PRAGMA journal_mode=wal; CREATE TABLE t (a); INSERT INTO t VALUES (1)'); os._exit(0)";
    let count = python("print(db.execute('SELECT count(*) FROM t').fetchone()[0])");
    let drop = |ending: &str| {
        format!(
            "python3 -c \"import os, sqlite3; db = sqlite3.connect('app.db'); db.execute('DROP TABLE t'); {ending}\""
        )
    };
    sandbox.sh(&python(fill));
    let agent = Agent::start(&sandbox);
    assert_eq!(agent.approved(&drop("db.close()")).action, "ask");
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(sandbox.sh(&count), "1\n");
    // Now there is no log to copy, and the one that a later program leaves must not be applied.
    let id = agent.approved(&drop("db.close()")).undo_id().to_owned();
    sandbox.sh(&python("db.executescript('CREATE TABLE other (a)'); os._exit(0)"));
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(sandbox.sh(&count.replace("app.db", "app.restored.db")), "1\n");
    sandbox.checkrail(&["undo", &id, "app.db"]).ok();
    assert_eq!(sandbox.sh(&count), "1\n");
}

#[test]
fn a_scratch_folder_that_holds_work_comes_back_whole() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo tmp/ >> .git/info/exclude && mkdir tmp && echo a > tmp/plan.md && echo b > tmp/data.json");
    let before = snapshot(&sandbox.project);
    Agent::start(&sandbox).approved("rm -rf tmp");
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(snapshot(&sandbox.project), before);
}

#[test]
fn work_committed_after_a_refused_reset_is_not_taken_for_its_loss() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    agent.attempt("git reset --hard");
    agent.prompt();
    sandbox.sh("echo more >> src/main.rs && git commit -qam More");
    assert_eq!(sandbox.checkrail(&["undo"]).code, 1);
}
