//! Peak memory for very large commands, and for reading a year's journal.
//!
//!     cargo bench --bench memory -- commands|journal

#![expect(clippy::print_stdout, reason = "a benchmark reports its figures")]

#[path = "../crates/checkrail/tests/support/mod.rs"]
mod support;
mod timing;

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use serde_json::{Value, json};
use support::{Agent, Answer, Sandbox};
use timing::{usage, wants};

const MEGABYTE: usize = 1 << 20;
const JOURNAL_BYTES: usize = 514 * MEGABYTE;
const LINE: &str = "Some ordinary text, as a file has it (with a $5 price).\n";

/// A name, then a command's start, the part that is repeated, and its end.
const SHAPES: [(&str, &str, &str, &str); 13] = [
    ("many words", "echo ", "a ", ""),
    ("many commands", "", "true; ", ""),
    ("many expansions", "echo \"", "$a", "\""),
    ("one word", "echo '", "a", "'"),
    ("heredoc", "cat > big.txt <<'E'\n", LINE, "E"),
    ("expanded heredoc", "cat > big.txt <<E\n", LINE, "E"),
    ("heredoc in a loop", "for a in {1..60}; do cat <<'E'\n", LINE, "E\ndone"),
    ("heredoc to xargs", "xargs echo <<'E'\n", "a\n", "E"),
    (
        "heredoc to filters",
        "cat <<'E' | sort | cut -c1 | tr a b | sed s/b/c/ | grep c\n",
        "a\n",
        "E",
    ),
    ("heredoc of SQL", "psql <<'E'\n", "INSERT INTO t VALUES (1,2);\n", "E"),
    ("patch", "apply_patch <<'E'\n*** Begin Patch\n*** Add File: big.txt\n", "+a line\n", "E"),
    ("inline script", "python3 - <<'E'\n", "a = f(b, 1)\n", "E"),
    ("inline string", "python3 - <<'E'\nopen('big.txt', 'w').write('''", LINE, "''')\nE"),
];

fn main() {
    if wants("commands") {
        commands();
    }
    if wants("journal") {
        journal(1200);
        journal(1);
    }
}

fn commands() {
    let sandbox = Sandbox::repository();
    for (name, start, repeated, end) in SHAPES {
        let mut cells = Vec::new();
        for size in [50_000, MEGABYTE, 5 * MEGABYTE, 50 * MEGABYTE] {
            let command = format!("{start}{}{end}", repeated.repeat(size / repeated.len()));
            let call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
            let payload =
                Agent::midway(&sandbox, &format!("{name} {size}")).payload("PreToolUse", call);
            let used = usage(&sandbox, &["hook", "claude"], &payload);
            let answer = Answer::read(used.stdout.trim());
            let outcome = match answer.action.as_str() {
                _ if answer.text.contains("seconds") => "late",
                "ask" | "deny" => "refused",
                _ => "judged",
            };
            cells.push(format!("{:>4.0} MB {outcome:<7}", used.megabytes));
        }
        println!("{name:<19} {}", cells.join(" ").trim_end());
    }
}

/// One call and its result. One call in twelve fails, and one in a hundred is asked about.
fn records(sandbox: &Sandbox, session: usize, call: usize) -> [Value; 2] {
    let second = 1_750_000_000 + i64::try_from(call).unwrap() * 30;
    let record = |event: &str, second| {
        json!({
            "v": 1,
            "id": uuid::Uuid::now_v7().to_string(),
            "time": jiff::Timestamp::from_second(second).unwrap(),
            "client": "claude",
            "session": format!("session-{session}"),
            "project": sandbox.project,
            "event": event,
            "tool": "Bash",
            "kind": "shell",
            "call": format!("call-{call}"),
            "subject": format!("cargo test --workspace part_{}", call % 50),
            "action": "pass",
        })
    };
    let (mut before, mut after) = (record("call", second), record("result", second + 5));
    if call.is_multiple_of(100) {
        before["action"] = "ask".into();
        before["findings"] =
            json!([{"rule": "files.untracked", "action": "ask", "message": "No."}]);
    }
    if call.is_multiple_of(12) {
        after["error"] = "error: could not compile `project` due to 1 previous error".into();
    }
    [before, after]
}

fn journal(sessions: usize) {
    let sandbox = Sandbox::repository();
    let folder = sandbox.state().join("journal");
    fs::create_dir_all(&folder).unwrap();
    let mut calls = 0;
    for session in 0..sessions {
        let file = File::create(folder.join(format!("session-{session}.jsonl"))).unwrap();
        let mut file = BufWriter::new(file);
        let mut written = 0;
        while written < JOURNAL_BYTES / sessions {
            for record in records(&sandbox, session, calls) {
                let line = format!("{record}\n");
                file.write_all(line.as_bytes()).unwrap();
                written += line.len();
            }
            calls += 1;
        }
    }
    println!("{} MB, {calls} calls, sessions: {sessions}", JOURNAL_BYTES / MEGABYTE);
    let mut commands = vec!["log", "log --json --all --events", "log --otlp", "doctor"];
    // These hold one whole session at a time.
    if sessions > 1 {
        commands.extend(["report", "report --json", "report --html page.html", "sign suggest"]);
    }
    for command in commands {
        // With no client set up, `doctor` finds a problem.
        let end = if command == "doctor" { "|| [ $? = 1 ]" } else { "" };
        // Gigabytes of output are not worth keeping.
        let said =
            sandbox.sh(&format!("/usr/bin/time -f %M checkrail {command} 2>&1 > /dev/null {end}"));
        let kilobytes: usize = said.lines().last().unwrap().parse().unwrap();
        println!("  {command:<26} {:>4} MB", kilobytes / 1024);
    }
}
