//! Grades, withholding, verdicts, and what is done about them.

use serde_json::{Value, json};

use crate::lessons::{ask, lesson};
use crate::support::{Agent, Sandbox};

#[path = "../support/simulation.rs"]
#[expect(dead_code, reason = "the benchmark uses the rest")]
mod simulation;

fn standings(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.checkrail(&["lessons", "stats", "--json"]).ok().json()["lessons"]
        .as_array()
        .unwrap()
        .clone()
}

/// Plays one session, then copies its journal. `vary` changes each copy's records.
fn many_sessions(
    sandbox: &Sandbox,
    copies: u32,
    play: impl Fn(&Agent),
    vary: impl Fn(u32, &mut Value),
) {
    let agent = Agent::midway(sandbox, "model");
    play(&agent);
    agent.send("SessionEnd", json!({}));
    sandbox.checkrail(&["grade", "model", "0.5"]).ok();
    let folder = sandbox.state().join("journal");
    let records = crate::support::json_lines(&folder.join("model.jsonl"));
    for number in 0..copies {
        let copy = records.iter().cloned().map(|mut record| {
            vary(number, &mut record);
            record.to_string() + "\n"
        });
        std::fs::write(folder.join(format!("{number}.jsonl")), copy.collect::<String>()).unwrap();
    }
}

#[test]
fn confounding_misleads_leave_one_out_but_not_withholding() {
    use simulation::{Effects, Method, simulate};
    let ours = simulate(Effects::Mixed, Method::Withholding, 3);
    assert!(ours.wrong_share() <= 0.1 && ours.found_share() >= 0.25);
    assert!(simulate(Effects::Mixed, Method::LeaveOneOut, 1).wrong_share() > 0.7);
}

#[test]
fn a_grade_comes_from_the_journal_unless_one_is_given() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    agent.fail("make", "error");
    agent.succeed("ls");
    agent.attempt("rm notes.md");
    let grade = |args: &[&str]| sandbox.checkrail(&[&["--json", "grade", "last"], args].concat());
    assert_eq!(grade(&[]).json()["grade"], 0.75 * 0.9);
    assert_eq!([grade(&["1.5"]).code, grade(&["NaN"]).code, grade(&["0.2"]).code], [2, 2, 0]);
    assert_eq!(grade(&[]).json()["grade"], 0.2);
}

#[test]
fn one_logged_draw_holds_for_the_whole_session() {
    let sandbox = Sandbox::repository();
    sandbox.configure("[lessons]\nwithhold = true\n");
    sandbox.write("lessons/a.md", lesson("keywords: gap", "Tested."));
    sandbox.write("lessons/b.md", lesson("keywords: gap\npinned: true", "Pinned."));
    let sees = |session: u32| {
        let agent = Agent::midway(&sandbox, &session.to_string());
        let first = ask(&agent, "gap");
        agent.send("SessionStart", json!({"source": "compact"}));
        let (seen, again) = (first.contains("Tested."), ask(&agent, "gap").contains("Tested."));
        let records =
            crate::support::json_lines(&sandbox.state().join(format!("journal/{session}.jsonl")));
        let draws: Vec<_> =
            records.iter().map(|it| &it["lesson"]).filter(|it| it["name"] == "a").collect();
        assert!(
            first.contains("Pinned.")
                && seen == again
                && draws.len() == 1
                && draws[0]["shown"] == seen
        );
        assert!((draws[0]["chance"].as_f64().unwrap() - 0.655).abs() < 0.001);
        seen
    };
    let first = sees(0);
    assert!((1..80).any(|session| sees(session) != first));
}

#[test]
fn a_harmful_lesson_is_archived_and_can_be_restored() {
    let (sandbox, text) = (
        Sandbox::repository(),
        lesson("# Ours.\nstatus: active  # Mine.\nkeywords: gap", "Text.").replace('\n', "\r\n"),
    );
    sandbox.write("lessons/a.md", &text);
    assert!(
        sandbox
            .checkrail(&["lessons", "stats"])
            .ok()
            .stdout
            .contains("not enough data, about 100 more matches")
    );
    many_sessions(
        &sandbox,
        240,
        |agent| drop(ask(agent, "gap")),
        |number, record| {
            let (matches, shown) = (number % 2 == 0, number % 4 == 0);
            if record["event"] == "lesson" && matches {
                (record["lesson"]["chance"], record["lesson"]["shown"]) =
                    (json!(0.5), json!(shown));
            } else if record["event"] == "lesson" {
                record["lesson"] = Value::Null;
            } else if record["event"] == "grade" {
                record["grade"] =
                    json!(if shown { 0.3 } else { 0.5 } + f64::from(number % 7) / 20.0);
            }
        },
    );
    let standing = &standings(&sandbox)[0];
    let [low, high] = [0, 1].map(|end| standing["interval"][end].as_f64().unwrap());
    assert!(
        standing["verdict"] == "harmful" && low < -0.2 && -0.2 < high && high < 0.0,
        "{standing}"
    );
    assert!(
        sandbox
            .checkrail(&["lessons", "curate", "--dry-run"])
            .ok()
            .stdout
            .contains("Would archive")
    );
    assert_eq!(sandbox.read("lessons/a.md"), text);
    sandbox.checkrail(&["lessons", "curate"]).ok();
    let archived = sandbox.read("lessons/a.md");
    assert!(
        archived.contains(
            "status: archived  # Mine.\r\nkeywords: gap\r\narchived_reason: \"Shown harmful"
        ),
        "{archived}"
    );
    sandbox.checkrail(&["lessons", "restore", "a"]).ok();
    sandbox.checkrail(&["lessons", "curate"]).ok();
    assert_eq!(sandbox.read("lessons/a.md"), text);
}

#[test]
fn poor_triggers_are_named_and_archived_weekly_unless_pinned_or_silent() {
    let sandbox = Sandbox::repository();
    for (name, front) in [
        ("a", "keywords: gap"),
        ("b", "keywords: gap\npinned: true"),
        ("c", "keywords: absent"),
        ("d", "keywords: committed"),
        ("e", "match:\n  keywords: x\n  should_match: [y]"),
    ] {
        sandbox.write(&format!("lessons/{name}.md"), lesson(front, "Text."));
    }
    let play = |agent: &Agent| {
        ask(agent, "gap");
        agent.pretend("Bash", json!({"command": "make"}), 0, "committed");
    };
    many_sessions(&sandbox, 120, play, |number, record| {
        if record["lesson"]["name"] == "d" && number % 2 == 0 {
            record["lesson"] = Value::Null;
        }
    });
    let flaws: Vec<_> =
        standings(&sandbox).iter().map(|it| it["flaw"].as_str().unwrap().to_owned()).collect();
    assert_eq!(
        flaws.join(" "),
        "fires-everywhere fires-everywhere never-fires fires-too-late fails-its-examples"
    );
    sandbox.configure("[lessons]\nauto_curate = true\n");
    Agent::start(&sandbox);
    let archived = ["a", "b", "c", "d", "e"]
        .map(|it| sandbox.read(&format!("lessons/{it}.md")).contains("archived"));
    assert_eq!(archived, [true, false, false, true, false]);
}

#[test]
fn a_lesson_that_is_ignored_twice_becomes_a_sign() {
    let sandbox = Sandbox::repository();
    sandbox.write(
        "lessons/a.md",
        lesson("keywords: install\nmistake:\n  error: externally-managed", "Use uv."),
    );
    for (session, command) in [("a", "pip install one"), ("b", "cd src && pip install two | tail")]
    {
        assert_eq!(sandbox.checkrail(&["lessons", "promote", "a"]).code, 2);
        let agent = Agent::midway(&sandbox, session);
        ask(&agent, "install it");
        agent.fail(command, "error: externally-managed-environment");
    }
    let proposal = sandbox.checkrail(&["lessons", "promote"]).ok().stdout;
    assert!(
        proposal.contains("ask command `pip install`") && proposal.contains("stopped 2 of the 2"),
        "{proposal}"
    );
    assert!(!sandbox.exists("GUARDRAILS.md"));
    sandbox.checkrail(&["lessons", "promote", "a"]).ok();
    assert!(Agent::start(&sandbox).attempt("pip install three").text.contains("Use uv."));
    assert_eq!(sandbox.checkrail(&["lessons", "promote", "--json"]).json(), json!([]));
}
