use std::collections::HashSet;

use serde_json::{Value, json};

use crate::id_of;
use crate::support::Sandbox;

fn ready(sandbox: &Sandbox, options: &[&str]) -> Vec<String> {
    let answer = sandbox.checkrail(&[&["tasks", "ready", "--json"], options].concat()).ok().json();
    answer["ready_tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["id"].as_str().unwrap().to_owned())
        .collect()
}

fn why_not(answer: &Value, id: &str) -> String {
    let others = answer["passed_over"].as_array().unwrap();
    others.iter().find(|it| it["id"] == id).unwrap_or_else(|| panic!("{id}: {answer}"))["reasons"]
        .to_string()
}

#[test]
fn work_comes_by_tier_then_priority_then_dependents_then_age() {
    let sandbox = Sandbox::new();
    sandbox.task("active", "state: Active; priority: low");
    sandbox.task("high", "state: todo; priority: High");
    sandbox.task("root", "state: new; created: 2026-05-01");
    sandbox.task("leaf", "state: todo; requires: root; created: 2026-06-01");
    sandbox.task("old", "state: backlog; created: 2 Jan 2025");
    sandbox.task("large", "state: todo; priority: urgent; size: large");
    assert_eq!(why_not(&sandbox.next(&[]), "old"), r#"["it is in tier 2"]"#);
    let mut order = Vec::new();
    for _ in 0..6 {
        let answer = sandbox.next(&[]);
        sandbox.checkrail(&["tasks", "done", id_of(&answer)]).ok();
        order.push(format!("{} {}", answer["tier"], id_of(&answer)));
    }
    assert_eq!(order, ["1 active", "2 high", "2 root", "2 old", "2 leaf", "3 lane:maintenance"]);
    assert!(sandbox.next(&[])["next_task"]["leads"][0].as_str().unwrap().contains("`large`"));
}

#[test]
fn what_is_not_ready_is_named_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("tasks/README.md", "# Tasks\n");
    sandbox.task("finished", "state: done");
    let blocked = [
        ("paused", "state: paused", "paused"),
        ("bad-wait", "state: todo; wait: soon", "not a date"),
        ("ambiguous-wait", "state: todo; wait: 01/02/2020", "could be"),
        ("later", "state: active; wait: 2999-01-01", "until 2999-01-01"),
        ("theirs", "state: todo; assigned_to: erik", "assigned to erik"),
        ("url", "state: todo; requires: ['https://example.com/1']", "example.com"),
        (
            "both-keys",
            "state: todo; requires: [finished]; depends: [later]",
            "`later`, which is active",
        ),
        ("one", "state: todo; requires: [two]", "cycle: one -> two -> one"),
        ("two", "state: todo; requires: [one]", "cycle"),
        ("itself", "state: todo; requires: [itself]", "cycle"),
        ("slip", "state: todo; requires: [finishd]", "did you mean `finished`?"),
        ("bad-key", "state: todo; depends_on: [later]", "write `depends`"),
        ("bad-state", "state: doing", "`doing`"),
        ("bad-yaml", "state: [", "YAML"),
        ("person", "state: active; waiting_for: a reply", "a reply"),
        ("frontier-x", "state: todo", "frontier"),
        ("woken", "state: waiting; waiting_for: {type: time, ref: 2020-01-01}", "has come"),
    ];
    for (id, fields, _) in &blocked {
        sandbox.task(id, fields);
    }
    let answer = sandbox.next(&[]);
    assert_eq!((&answer["tier"], ready(&sandbox, &[])), (&json!(3), vec![]));
    for (id, _, cause) in blocked {
        assert!(why_not(&answer, id).contains(cause), "{id}: {}", why_not(&answer, id));
    }
    assert_eq!(ready(&sandbox, &["--as", "Erik"]), ["theirs"]);
    let lint = sandbox.checkrail(&["tasks", "lint"]);
    assert!(lint.code == 1 && lint.stdout.contains("tasks/slip.md:3: "), "{lint:?}");
}

#[test]
fn what_only_looks_blocked_is_ready() {
    let sandbox = Sandbox::new();
    sandbox.task("archive/shipped", "state: done");
    sandbox.task("Dropped", "state: Canceled");
    sandbox.task("a", "state: todo; requires: shipped, tasks/dropped.md");
    sandbox.task(
        "b",
        "state: todo; waiting_for: {type: time, ref: '2020-01-01T10:00Z'}; wait: 2020-01-01 10:00",
    );
    sandbox.write(
        "tasks/c.MD",
        "\u{FEFF}\r\n---\r\nState: TODO\r\ncreated: 2026/01/02\r\nwaiting_for: ''\r\n---\r\n",
    );
    sandbox.write("tasks/1.11.md", "---\rstate:\u{A0}done\rcreated: 2026-01-01\r---\r");
    for id in ["002", "1.10"] {
        sandbox.task(id, "state: done");
    }
    sandbox.task("d", "state: todo; created: 2026-02-01; depends: 002; requires:; - 1.10; - 002; waiting_for: None");
    assert_eq!(ready(&sandbox, &[]), ["a", "b", "c", "d"]);
    sandbox.checkrail(&["tasks", "lint"]).ok();
}

#[test]
fn the_output_keeps_gptodos_keys() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "tasks/a.md",
        "---\nstate: new\ncreated: 2026-01-02T10:00:00+02:00\ntags: [x]\n---\n- [x] a\n- 🏃 b\n",
    );
    sandbox.task("b", "state: ready_for_review");
    let task: Value = sandbox.checkrail(&["tasks", "ready", "--jsonl"]).ok().json();
    let keys = "id name state priority created modified tags requires related parent discovered_from depends \
                subtasks has_issues wait recur parallelizable isolation worktree_path assigned_to assigned_at \
                lock_timeout_hours spawned_from spawned_tasks coordination_mode pool tier category reasons";
    assert!(keys.split(' ').all(|key| task.get(key).is_some()), "{task}");
    assert_eq!(
        json!([task["state"], task["created"], task["subtasks"]]),
        json!(["backlog", "2026-01-02T08:00:00", {"completed": 1, "total": 2}])
    );
    assert_eq!(ready(&sandbox, &["--state", "actionable"]), ["b", "a"]);
    let none = sandbox.next(&["--state", "active"]);
    assert!(
        none["next_task"].is_null()
            && none["alternatives"] == json!([])
            && none["error"].is_string()
    );
}

#[test]
fn a_long_chain_and_a_long_cycle_are_handled() {
    let sandbox = Sandbox::new();
    (1..3000).for_each(|at| {
        sandbox.task(&format!("t{at}"), &format!("state: todo; requires: [t{}]", at - 1));
    });
    sandbox.task("t0", "state: todo");
    assert!(sandbox.next(&[])["reasons"].to_string().contains("2999 tasks"));
    sandbox.task("t0", "state: todo; requires: [t2999]");
    assert!(why_not(&sandbox.next(&[]), "t1500").contains("cycle"));
}

#[test]
fn sixteen_parallel_claims_give_sixteen_tasks() {
    let sandbox = Sandbox::committed(&[]);
    (0..16).for_each(|at| sandbox.task(&format!("t{at}"), "state: todo"));
    sandbox.sh("git add . && git commit -qm Tasks && git worktree add -q ../other");
    let claim = |at: usize| {
        let folder = ["project", "other"][at % 2];
        sandbox.sh(&format!(
            "cd ../{folder} && {} next --claim --as bob --jsonl",
            crate::support::BINARY
        ))
    };
    let taken: HashSet<String> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..16).map(|at| scope.spawn(move || claim(at))).collect();
        threads
            .into_iter()
            .map(|it| serde_json::from_str::<Value>(&it.join().unwrap()).unwrap()["id"].to_string())
            .collect()
    });
    assert_eq!(taken, (0..16).map(|at| format!("\"t{at}\"")).collect());
    assert_eq!(sandbox.checkrail(&["tasks", "claim", "t3"]).code, 1);
    sandbox.checkrail(&["tasks", "release", "t3"]).ok();
    sandbox.sh(&format!("cd ../other && {} tasks done t4", crate::support::BINARY));
    assert_eq!(ready(&sandbox, &[]), ["t3"]);
}

#[test]
fn a_lease_lapses_and_gptodos_locks_hold() {
    let sandbox = Sandbox::new();
    sandbox.task("brief", "state: todo; lock_timeout_hours: 0.0000001");
    sandbox.task("locked", "state: active");
    let lock = json!({"task_id": "locked", "worker": "w", "started": jiff::Timestamp::now(), "timeout_hours": 4.0});
    sandbox.write("state/locks/locked.lock", lock.to_string());
    assert_eq!([(); 2].map(|()| id_of(&sandbox.next(&["--claim"])).to_owned()), ["brief"; 2]);
}

#[test]
fn done_changes_one_line_and_a_recurring_task_comes_back() {
    let sandbox = Sandbox::new();
    let source =
        "\u{FEFF}---\r\nstate: active # soon\r\ntags:\r\n  - a\r\n---\r\nstate: of the art\r\n";
    sandbox.write("tasks/a.md", source);
    sandbox.task("weekly", "state: active; recur: weekly; wait: 2999-01-01");
    sandbox.write("tasks/broken.md", "---\nstate: [\n---\n");
    sandbox.task("typo", "state: active; recur: fortnightly");
    let codes = ["a", "weekly", "weekly", "broken", "weekley", "typo"]
        .map(|id| sandbox.checkrail(&["tasks", "done", id]).code);
    assert_eq!(codes, [0, 0, 0, 2, 2, 2]);
    assert_eq!(sandbox.read("tasks/a.md"), source.replace("active", "done"));
    assert!(
        sandbox.read("tasks/weekly.md").contains("state: todo\nrecur: weekly\nwait: 2999-01-08\n")
    );
}

#[test]
fn a_probe_and_a_link_out_of_the_project_need_trust() {
    let sandbox = Sandbox::new();
    sandbox
        .task("probed", "state: todo; waiting_for: the build; probe: touch ran && test -e built");
    sandbox.write("../private.md", "# A private title\n");
    sandbox.sh("ln -s ../../private.md tasks/linked.md");
    let listed = sandbox.checkrail(&["tasks", "list"]).ok().stdout;
    assert!(
        !listed.contains("private title")
            && listed.matches("checkrail trust").count() == 2
            && !sandbox.exists("ran")
    );
    sandbox.checkrail(&["trust"]).ok();
    assert_eq!(ready(&sandbox, &[]), ["linked"]);
    sandbox.write("built", "");
    assert_eq!(ready(&sandbox, &[]), ["probed", "linked"]);
}

#[test]
fn a_token_in_a_task_is_not_shown_but_reaches_its_probe_and_stays_in_its_file() {
    let (sandbox, token) = (Sandbox::new(), crate::support::live_token());
    sandbox.task("a", &format!("state: waiting; waiting_for: {token}; title: {token}"));
    sandbox.task("b", &format!("state: todo; waiting_for: mail; probe: echo {token} > probed"));
    sandbox.checkrail(&["trust"]).ok();
    for command in [&["next", "--json"][..], &["tasks", "list"], &["tasks", "done", "a"]] {
        assert!(!sandbox.checkrail(command).ok().stdout.contains(&token), "{command:?}");
    }
    assert!(sandbox.read("probed").contains(&token) && sandbox.read("tasks/a.md").contains(&token));
}
