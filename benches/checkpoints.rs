//! What checkpoints cost in time, memory and room. `docs/performance.md` has the figures.
//!
//!     cargo bench --bench checkpoints -- calls|first|database

#![expect(clippy::print_stdout, reason = "a benchmark reports its figures")]

#[path = "../crates/checkrail/tests/support/mod.rs"]
mod support;
mod timing;

use std::os::unix::fs::FileExt;

use serde_json::json;
use support::{Agent, HOOK, Sandbox};
use timing::{build_floor, percentile, time, usage, wants};

fn main() {
    for (part, measure) in [("calls", calls as fn()), ("first", first), ("database", database)] {
        if wants(part) {
            measure();
        }
    }
}

/// The time of both events of a program that checkrail does not know, which does `work`.
fn unknown_program(agent: &Agent, round: usize, work: impl FnOnce()) -> f64 {
    let call = json!({
        "tool_name": "Bash", "tool_use_id": format!("call{round}"), "tool_response": {"stdout": round},
        "tool_input": {"command": format!("frobnicate {round}")},
    });
    let sandbox = agent.sandbox;
    let event = |name| {
        time(sandbox, sandbox.command(HOOK).arg("claude"), &agent.payload(name, call.clone()))
    };
    let before = event("PreToolUse");
    work();
    before + event("PostToolUse")
}

fn calls() {
    for (files, rounds) in [(1000, 200), (20_000, 40), (100_000, 15)] {
        let sandbox = Sandbox::repository();
        let floor = build_floor(&sandbox);
        for number in 0..files {
            sandbox.write(
                &format!("big/{}/{}/{number}.txt", number / 5000, number / 100),
                number.to_string(),
            );
        }
        sandbox.sh(
            "git add big && git -c gc.auto=0 commit -qm Big && git gc -q && sleep 2 && git status",
        );
        let agent = Agent::start(&sandbox);
        let mut times = [const { Vec::new() }; 4];
        for round in 0..rounds {
            times[0].push(time(&sandbox, &mut sandbox.command(&floor), ""));
            times[1].push(time(&sandbox, sandbox.command("git").arg("status"), ""));
            times[2].push(unknown_program(&agent, round, || ()));
        }
        for round in rounds..2 * rounds {
            times[3].push(unknown_program(&agent, round, || {
                sandbox.write("big/0/0/1.txt", format!("edit {round}"));
            }));
        }
        let [bare, status, idle, editing] = times.map(|mut times| percentile(&mut times, 50));
        println!("{files:>6} files: bare process {bare:.2} ms, git status {status:.1} ms");
        for (name, ours) in [("changes nothing", idle), ("edits a file", editing)] {
            println!(
                "  {name:<16} {ours:.1} ms: {:.1} times bare, {:.1} times git status",
                ours / bare,
                ours / status
            );
        }
    }
}

fn first() {
    let sandbox = Sandbox::repository();
    for number in 0..5000 {
        sandbox.write(
            &format!("drafts/{}/{number}.md", number / 100),
            format!("Draft {number}.\n").repeat(400),
        );
    }
    sandbox.sh("sync");
    let payload = Agent::midway(&sandbox, "first").payload("SessionStart", json!({}));
    let used = usage(&sandbox, &["hook", "claude"], &payload);
    let copies = sandbox.sh("ls ../.local/state/checkrail/saved/objects").lines().count();
    println!(
        "5,000 unsaved files of 5 kB: {:.2} s, {:.0} MB of memory, {copies} copies",
        used.seconds, used.megabytes
    );
}

fn database() {
    const PAGE: u64 = 4096;
    let sandbox = Sandbox::repository();
    sandbox.sh("head -c 250000000 /dev/urandom > dev.db");
    let file = std::fs::File::options().write(true).open(sandbox.path("dev.db")).unwrap();
    let agent = Agent::start(&sandbox);
    let mut random = fastrand::Rng::with_seed(0);
    let mut times = Vec::new();
    for round in 0..100 {
        // As a database does it: the counter in the header, and one page elsewhere.
        let change = || {
            for page in [0, random.u64(..250_000_000 / PAGE)] {
                file.write_all_at(&usize::to_be_bytes(round), page * PAGE + 24).unwrap();
            }
        };
        times.push(unknown_program(&agent, round, change));
    }
    let megabytes = sandbox.sh("du -sm ../.local/state/checkrail | cut -f1");
    println!(
        "100 changes to 250 MB: {} MB stored, {:.0} ms for each",
        megabytes.trim(),
        percentile(&mut times, 50)
    );
}
