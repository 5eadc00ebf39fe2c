//! Loops and their look-alikes, from the model-labelled sequences in `tests/loops.txt`.

use serde_json::json;

use crate::support::{Agent, Sandbox, repository_file};

/// Plays `rounds` rounds of a sequence, and returns the first in which a loop is reported.
fn first_alarm(sandbox: &Sandbox, name: &str, steps: &[&str], rounds: usize) -> Option<usize> {
    let main = Agent::midway(sandbox, name);
    let helper = Agent { subagent: Some("helper"), ..Agent::midway(sandbox, name) };
    (1..=rounds).find(|round| {
        let word =
            ["alpha", "beta", "gamma", "delta", "kappa", "omega", "sigma", "theta"][round - 1];
        let alarms = steps.iter().map(|step| {
            let step = step
                .replace("{n}", &round.to_string())
                .replace("{word}", word)
                .replace("\\n", "\n");
            let (agent, step) =
                step.strip_prefix("subagent ").map_or((&main, &*step), |rest| (&helper, rest));
            let Some((call, result)) = step.split_once(" => ") else {
                return agent.prompt().stops();
            };
            let (verb, rest) = call.split_once(' ').unwrap();
            let (tool, input) = match (verb, rest.split(' ').collect::<Vec<_>>().as_slice()) {
                ("$", _) => ("Bash", json!({"command": rest})),
                ("Edit", [file, old, new]) => {
                    (verb, json!({"file_path": file, "old_string": old, "new_string": new}))
                }
                ("Read" | "Write", [file, ..]) => {
                    (verb, json!({"file_path": file, "content": rest}))
                }
                _ => (verb, json!({"input": rest})),
            };
            let (code, output) = result.split_once(' ').unwrap_or((result, ""));
            let (before, after) = agent.pretend(tool, input, code.parse().unwrap(), output);
            before.text.contains("[loop.") || after.context.contains("[loop.")
        });
        alarms.fold(false, |any, alarm| any | alarm)
    })
}

#[test]
fn loops_are_noticed_by_the_fourth_repeat_and_look_alikes_never() {
    let (sandbox, text) = (
        Sandbox::repository(),
        std::fs::read_to_string(repository_file("tests/loops.txt")).unwrap(),
    );
    let (mut wrong, mut counts) = (Vec::new(), [0, 0]);
    for block in text.trim().split("\n\n").filter(|block| !block.starts_with('#')) {
        let lines: Vec<&str> = block.lines().collect();
        let is_loop = lines[0].starts_with("loop: ");
        counts[usize::from(is_loop)] += 1;
        let alarm = first_alarm(&sandbox, lines[0], &lines[1..], if is_loop { 4 } else { 8 });
        wrong.extend((alarm.is_some() != is_loop).then_some((lines[0], alarm)));
    }
    assert!(wrong.is_empty() && counts[0] >= 20 && counts[1] >= 20, "{counts:?} {wrong:#?}");
}

#[test]
fn a_loop_gets_a_note_then_a_question_then_rotation() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    let rounds = [(); 6].map(|()| agent.fail("make", "make: *** No rule to make target"));
    let actions =
        rounds.each_ref().map(|(before, after)| format!("{} {}", before.action, after.action));
    assert_eq!(actions, ["pass pass", "pass pass", "pass note", "pass pass", "ask ", "ask "]);
    assert!(rounds[2].1.context.contains("No rule to make target` 3 times"), "{rounds:?}");
    assert!(sandbox.read("context-snapshot.md").contains("stuck repeating `make`"));
    assert!(!agent.attempt("cat Makefile").stops());
}

#[test]
fn repeats_that_the_user_approves_are_left_alone() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    (0..4).for_each(|_| drop(agent.fail("./flaky", "assertion failed")));
    assert!(agent.attempt("./flaky").stops());
    agent.report("Bash", json!({"command": "./flaky"}), 1, "assertion failed");
    assert!(
        (0..4)
            .map(|_| agent.fail("./flaky", "assertion failed"))
            .all(|(before, after)| before.action == "pass" && after.action == "pass")
    );
}

#[test]
fn an_outage_is_retried_only_so_long() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    let tries = (0..40)
        .take_while(|_| !agent.fail("pip install x", "503 Service Unavailable").0.stops())
        .count();
    assert_eq!(tries, 13);
}

#[test]
fn a_rejected_edit_counts_although_it_fires_no_event_of_its_own() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    let notes = ["a", "b", "c"].map(|old| {
        let input = json!({"file_path": sandbox.path("README.md"), "old_string": old, "new_string": "x"});
        let error = format!("<tool_use_error>String to replace not found in file.\nString: {old}</tool_use_error>");
        agent.send("PostToolBatch", json!({"tool_calls": [{"tool_name": "Edit", "tool_input": input, "tool_response": error}]})).action
    });
    assert_eq!(notes, ["pass", "pass", "note"]);
}

#[test]
fn loop_detection_can_be_turned_off() {
    let sandbox = Sandbox::repository();
    sandbox.write("../.config/checkrail/config.toml", "[loops]\nenabled = false\n");
    assert_eq!(first_alarm(&sandbox, "s", &["$ make => 2 No rule"], 8), None);
}

#[test]
fn the_order_of_lines_does_not_hide_a_repeat() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    let outputs = ["a ok\nb ok\nc failed", "b ok\na ok\nc failed", "c failed\na ok\nb ok"];
    let notes = outputs.map(|output| agent.fail("cargo test", output).1.context);
    assert!(notes[2].contains("loop.repeat"), "{notes:?}");
}
