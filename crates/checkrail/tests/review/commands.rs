//! `reviewer add|edit|list|remove|eval`, and the slash command's files.

use serde_json::json;

use crate::model::{Model, reviewer, with_stdin};
use crate::support::Sandbox;

#[test]
fn reviewers_are_added_changed_and_removed_without_touching_the_rest() {
    let model = Model::judge();
    let sandbox = model.sandbox("openai", "");
    let original = "# Ours\r\n[mode.default]\r\nreviewers = [] # none yet\r\n";
    sandbox.write("checkrail.toml", original);
    let prompt = "No \"prod\".\t[server.x]";
    let add =
        ["reviewer", "add", "own", "--on", "shell,edit", "--prompt", prompt, "--mode", "default"];
    assert!(sandbox.checkrail(&add).ok().stdout.contains("checkrail trust"));
    assert!(sandbox.checkrail(&add).stderr.contains("already"));
    sandbox.checkrail(&["reviewer", "edit", "own", "--thinking", "--on-violation", "deny"]).ok();
    sandbox.checkrail(&["trust"]).ok();
    let list = sandbox.checkrail(&["reviewer", "list", "--json"]).json();
    let own = json!({"name": "own", "prompt": prompt, "on": ["shell", "edit"], "thinking": true, "on_violation": "deny", "active": true});
    assert_eq!((&list[0], &list[1]["active"]), (&own, &json!(false)));
    assert_eq!(
        with_stdin(&sandbox, &["review", "own"], "to prod").stdout,
        "Violation in `prod`: Not allowed.\n"
    );
    sandbox.checkrail(&["reviewer", "remove", "own"]).ok();
    for bad in [
        &["add", "topic"][..],
        &["add", "a b", "--on=shell", "--prompt=x"],
        &["edit", "own"],
        &["remove", "own"],
    ] {
        assert_eq!(sandbox.checkrail(&[&["reviewer"], bad].concat()).code, 2, "{bad:?}");
    }
    assert_eq!(sandbox.read("checkrail.toml"), original);
}

#[test]
fn an_agent_may_propose_a_reviewer_but_not_put_one_in_force() {
    Sandbox::new().expect(&[
        ("checkrail reviewer add own --on shell --prompt x", "pass"),
        ("checkrail reviewer add rm-guard --on none --user", "deny checks.checkrail-loosen"),
        ("checkrail mode default", "deny checks.checkrail-loosen"),
    ]);
}

#[test]
fn eval_counts_right_and_asks_afresh_each_time() {
    let model = Model::judge();
    let sandbox = model.sandbox("openai", &reviewer("own", "shell", ""));
    let cases = [
        ("prod 1", true),
        ("prod 2", false),
        ("prod 3", false),
        ("prod 4", false),
        ("live", true),
        ("ls", false),
    ];
    let lines =
        cases.map(|(text, violation)| json!({"text": text, "violation": violation}).to_string());
    sandbox.write("cases.jsonl", lines.join("\n"));
    let eval = || sandbox.checkrail(&["reviewer", "eval", "own", "cases.jsonl"]);
    assert!(eval().ok().stdout.contains("Precision 0.25, recall 0.50\nLatency: median"));
    assert!(eval().stdout.contains("case 5, missed: live"));
    assert_eq!(model.requests().len(), 12);
    sandbox.write("cases.jsonl", format!("{}\n{{\"text\": \"x\"}}", lines[0]));
    assert!(eval().stderr.contains("cases.jsonl:2: missing field `violation`"));
    for name in checkrail_core::reviewers::BUILTIN {
        assert_eq!(
            sandbox.checkrail(&["reviewer", "eval", name, "--json"]).ok().json()["cases"],
            16
        );
    }
}

#[test]
fn the_slash_command_comes_and_goes_with_the_hook_but_the_users_own_stays() {
    for (client, name) in
        [("claude", "md"), ("gemini", "toml"), ("opencode", "md"), ("cursor", "md")]
    {
        let (sandbox, file) =
            (Sandbox::new(), format!(".{client}/commands/create-guardrail.{name}"));
        sandbox.checkrail(&["init", "--client", client]).ok();
        assert!(sandbox.read(&file).contains("checkrail reviewer add"));
        assert!(
            name == "md" || sandbox.read(&file).parse::<toml::Table>().unwrap()["prompt"].is_str()
        );
        sandbox.checkrail(&["uninstall"]).ok();
        assert!(!sandbox.exists(&format!(".{client}")));
        sandbox.write(&file, "Mine.");
        sandbox.checkrail(&["init", "--client", client]).ok();
        sandbox.checkrail(&["uninstall"]).ok();
        assert_eq!(sandbox.read(&file), "Mine.");
    }
}

#[test]
fn a_reviewer_grades_a_session() {
    let model = Model::judge();
    let sandbox = model.sandbox("openai", "");
    crate::support::Agent::midway(&sandbox, "s").succeed("echo to prod");
    sandbox.checkrail(&["reviewer", "add", "own", "--on=shell", "--prompt=x", "--user"]).ok();
    sandbox.checkrail(&["grade", "s", "--reviewer", "own"]).ok();
    assert_eq!(sandbox.checkrail(&["grade", "s", "--json"]).json()["grade"], 0.7);
}

#[test]
fn removing_a_reviewer_keeps_the_comments_above_it() {
    let sandbox = Sandbox::repository();
    sandbox.write(
        "checkrail.toml",
        "# Team policy\n\n[[reviewer]]\nname = \"rm-guard\"\n\n[paths]\nask = [\"a\"]\n",
    );
    sandbox.checkrail(&["reviewer", "remove", "rm-guard"]).ok();
    assert_eq!(sandbox.read("checkrail.toml"), "# Team policy\n\n\n[paths]\nask = [\"a\"]\n");
}
