//! The user's edits, an agent's calls, kills and undos, in seeded random order.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;

use crate::support::{Agent, Sandbox};
use crate::undo::killed_after;

const FILES: [&str; 4] = ["a.txt", "b.txt", "deep/c.txt", ".env"];
const MOVES: usize = 30;

/// Each version is one line of its own, so no merge can make a new one.
fn present(sandbox: &Sandbox) -> BTreeSet<String> {
    let listing = sandbox.sh("grep -rh --exclude-dir=.git '^version ' .; true");
    listing.lines().map(str::to_owned).collect()
}

fn change(random: &mut fastrand::Rng, version: &str) -> String {
    let [file, other] = [(); 2].map(|()| FILES[random.usize(..FILES.len())]);
    match random.usize(..6) {
        0 => format!("rm -f {file}"),
        1 => format!("mkdir -p deep; mv -f {file} {other} 2>/dev/null; true"),
        2 => "rm -rf deep".to_owned(),
        _ => format!("mkdir -p deep; echo '{version}' > {file}"),
    }
}

#[test]
fn whatever_a_checkpoint_saw_can_be_had_again() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let sandbox = Sandbox::repository();
        let agent = Agent::start(&sandbox);
        let mut seen = BTreeSet::new();
        for number in 0..MOVES {
            let command = change(&mut random, &format!("version {number}"));
            let delay = Duration::from_millis(random.u64(..80));
            match random.usize(..9) {
                0 | 1 => drop(sandbox.sh(&command)),
                2..=4 => {
                    seen.extend(present(&sandbox));
                    agent.unseen(&command);
                    seen.extend(present(&sandbox));
                }
                5 => {
                    let payload = agent.payload(
                        "PreToolUse",
                        json!({"tool_name": "mcp__jobs__run", "tool_input": {}}),
                    );
                    killed_after(&sandbox, &["hook", "claude"], &payload, delay);
                }
                6 => drop(killed_after(&sandbox, &["undo", "--session"], "", delay)),
                7 => {
                    seen.extend(present(&sandbox));
                    let how = [&["undo"][..], &["undo", "--turn"], &["undo", "--session"]]
                        [random.usize(..3)];
                    let undo = sandbox.checkrail(how);
                    assert!(undo.code < 2, "seed {seed}: {undo:?}");
                }
                _ => drop(agent.prompt()),
            }
        }
        let rows = sandbox.checkrail(&["undo", "--list", "--all", "--json"]).ok().json();
        let mut recovered = present(&sandbox);
        for row in rows.as_array().unwrap() {
            sandbox.checkrail(&["undo", row["id"].as_str().unwrap(), "."]);
            recovered.extend(present(&sandbox));
        }
        assert!(
            !seen.is_empty() && seen.is_subset(&recovered),
            "seed {seed}: {:?}",
            seen.difference(&recovered)
        );
    }
}
