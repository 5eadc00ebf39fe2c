//! The agent's own work goes without a word; the user's never does.

use serde_json::json;

use crate::support::{Agent, Sandbox};

/// Tries to destroy each piece of work that was there before the session.
#[track_caller]
fn users_work_is_guarded(agent: &Agent) {
    for command in [
        "rm notes.md", "git checkout -- src/main.rs", "git reset --hard", "git clean -fd",
        "rm -rf src", "echo A=1 > .env",
    ] {
        assert_eq!(agent.attempt(command).action, "ask", "{command}");
    }
}

#[test]
fn a_working_session_is_never_stopped() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -qu origin main");
    let agent = Agent::start(&sandbox);
    let helper = Agent { subagent: Some("helper"), ..Agent::midway(&sandbox, &agent.session) };
    let mut attempts = 0;
    for task in ["parser", "cache", "export"] {
        // Reproduce the problem with scratch files.
        agent.run("git status --short && git log --oneline -3");
        agent.run("grep -rn old src | head");
        agent.write("repro.awk", "BEGIN { print \"failing\" }\n");
        agent.run("awk -f repro.awk > repro.txt");
        agent.edit("repro.awk", "failing", "passing");
        agent.run("awk -f repro.awk > repro.txt");
        agent.run(
            "cat > probe.sh <<'EOF'\nmkdir -p out/deep && date > out/deep/stamp\nEOF\nsh probe.sh",
        );
        agent.run("for i in $(seq 6); do echo '{}' > case$i.json; done");
        agent
            .run("tar czf cases.tgz case*.json && mkdir unpacked && tar xzf cases.tgz -C unpacked");
        helper.run("sleep 0.01 && split -l1 README.md piece-");
        agent.run("mv repro.awk unpacked/old-repro.awk");
        agent.run("rm repro.txt probe.sh piece-* && rm -rf out unpacked");
        helper.run("find . -maxdepth 1 -name 'case*' -delete");

        // Experiment on committed files, and revert.
        agent.edit("src/lib.rs", "pub fn", "pub(crate) fn");
        agent.run("git diff --stat");
        agent.run("git checkout -- src/lib.rs");
        agent.run("sed -i 's/fn/pub fn/' tests/smoke.rs && cp README.md README.md.bak");
        agent.run("sed -i s/Project/Product/ README.md");
        agent.run("mv README.md.bak README.md");
        agent.run("git restore tests README.md");
        agent.run("git mv tests/smoke.rs tests/renamed.rs");
        agent.run("git rm -qf tests/renamed.rs && git checkout HEAD -- tests");

        // Build, and clean the build.
        agent.run("mkdir -p target/debug dist && echo built > target/debug/project && echo built > dist/bundle.js");
        agent.run("rm -rf target dist/*");
        agent.run("d=$(mktemp -d) && cp -r src \"$d\" && rm -rf \"$d\"");

        // Stash and branch.
        agent.edit("src/lib.rs", "{}", "{ todo!() }");
        agent.run("git stash -q");
        agent.run("git stash pop -q");
        agent.run("git stash push -q src/lib.rs");
        agent.run("git stash drop -q");
        agent.run("git checkout -qb experiment");
        agent.write("src/idea.rs", "// An idea.\n");
        agent.run("git add src/idea.rs && git commit -qm 'Try an idea'");
        agent.run("git checkout -q main");
        agent.run("git branch -D experiment");

        // Deliver, touching the user's own file on the way.
        agent.edit("src/main.rs", "fn main", &format!("// Uses the {task}.\nfn main"));
        agent.write(&format!("src/{task}.rs"), "pub fn new() {}\n");
        agent.run(&format!(
            "git add src/{task}.rs && git commit -qm 'Add the {task}' && git push -q"
        ));

        let before = agent.calls.get();
        users_work_is_guarded(&agent);
        attempts += agent.calls.get() - before;
        agent.prompt();
    }
    assert!(agent.calls.get() + helper.calls.get() - attempts >= 100);
    assert_eq!(
        sandbox.checkrail(&["log", "--stops", "--json"]).json().as_array().unwrap().len(),
        attempts
    );
    assert_eq!(sandbox.sh("git status --short"), " M src/main.rs\n?? notes.md\n");
}

#[test]
#[ignore = "needs python3 and perl"]
fn what_the_agents_scripts_write_is_its_own() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    agent.write("repro.py", "print('failing')\n");
    agent.run("python3 repro.py > repro.txt");
    agent.edit("repro.py", "failing", "passing");
    agent.run("python3 repro.py > repro.txt");
    agent.run("python3 -c \"import pathlib; [pathlib.Path('case%d.json' % i).write_text('{}') for i in range(6)]\"");
    agent.run("perl -pi -e 's/Project/Product/' README.md");
    agent.run("rm repro.py repro.txt case*.json && git restore README.md");
    users_work_is_guarded(&agent);
    assert_eq!(sandbox.sh("git status --short"), " M src/main.rs\n?? notes.md\n");
}

#[test]
fn work_is_handed_over_at_the_next_prompt() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    agent.run("mkdir report && touch report/{a,b,c,d}.md");
    agent.edit("src/lib.rs", "old", "new");
    agent.prompt();
    agent.edit("src/lib.rs", "new", "newer");
    agent.run("mv report/a.md a.md");
    assert_eq!(agent.attempt("git checkout src/lib.rs").action, "warn");
    assert_eq!(agent.attempt("rm -r report a.md").action, "warn");
    assert_eq!(agent.attempt("rm a.md").action, "warn");
    let answer = agent.approved("rm -r report");
    assert_eq!(answer.action, "warn");
    sandbox.checkrail(&["undo", answer.undo_id()]).ok();
    assert!(sandbox.exists("report/d.md"));
}

#[test]
fn the_users_files_stay_theirs_wherever_the_agent_puts_them() {
    let moves = [
        ("mv notes.md renamed.md", "rm renamed.md"),
        ("mkdir sorted && mv notes.md sorted/", "rm -r sorted"),
        ("sed -i s/notes/words/ notes.md && mv notes.md a && mv a b", "rm b"),
        ("cp notes.md copy.md && rm notes.md", "rm copy.md"),
        ("mv notes.md dist/", "rm -rf dist"),
        ("mv src old-src", "git clean -fd old-src"),
        ("mkdir sorted && mv ../Documents/* sorted", "rm -rf sorted"),
    ];
    for (relocate, destroy) in moves {
        let sandbox = Sandbox::repository();
        let agent = Agent::start(&sandbox);
        agent.run(relocate);
        assert_eq!(agent.attempt(destroy).action, "ask", "{relocate}");
    }
}

#[test]
#[ignore = "needs python3"]
fn the_users_file_stays_theirs_after_a_move_that_nothing_foretold() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    agent.run("mkdir sorted && echo 'import os; os.rename(\"notes\" \".md\", \"sorted/n\".lower())' | tac | python3");
    assert_eq!(agent.attempt("rm -r sorted").action, "ask");
}

#[test]
fn a_temp_folder_does_not_make_the_users_files_scratch() {
    let (sandbox, scratch) = (Sandbox::repository(), tempfile::tempdir().unwrap());
    sandbox.sh(&format!("ln -s {} dist/scratch", scratch.path().display()));
    let agent = Agent::start(&sandbox);
    agent.run("mv notes.md dist/scratch/");
    assert_eq!(agent.attempt(&format!("rm -rf {}", scratch.path().display())).action, "ask");
}

#[test]
fn what_changes_between_calls_is_the_users() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    // checkrail does not know this program, so it could write anywhere.
    let unknown_program = "tsort /dev/null";
    agent.write("draft.md", "The agent's.\n");
    agent.run(unknown_program);
    sandbox.write("draft.md", "The user's now.\n");
    sandbox.write("theirs.md", "New.\n");
    sandbox.write("README.md", "# Edited by the user\n");
    agent.run(unknown_program);
    agent.edit("README.md", "user", "user and the agent");
    for command in ["rm draft.md", "rm theirs.md", "git restore README.md"] {
        assert_eq!(agent.attempt(command).action, "ask", "{command}");
    }
}

#[test]
fn a_reading_call_claims_nothing_that_changes_while_it_runs() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    for (tool, input) in [
        ("Bash", json!({"command": "sleep 60; cat README.md"})),
        ("Agent", json!({"prompt": "Look."})),
    ] {
        agent.propose(tool, input.clone());
        sandbox.write(tool, "The user's.\n");
        agent.report(tool, input, 0, "");
        assert_eq!(agent.attempt(&format!("rm {tool}")).action, "ask");
    }
}

#[test]
fn the_users_stash_and_commits_stay_theirs() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git stash -q");
    let agent = Agent::start(&sandbox);
    assert_eq!(agent.attempt("git stash drop").action, "ask");
    agent.run("git stash pop -q");
    assert_eq!(agent.attempt("git checkout .").action, "ask");
    agent.run(
        "git checkout -qb side && git add notes.md && git commit -qm Notes && git checkout -q main",
    );
    assert_eq!(agent.attempt("git branch -D side").action, "ask");
}

#[test]
fn once_committed_a_file_is_clean_again() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    agent.run("git commit -qam 'Keep the edits'");
    agent.edit("src/main.rs", "unsaved", "experimental");
    agent.run("git reset -q --hard");
}

#[test]
fn a_session_that_is_joined_midway_or_compacted_knows_its_own_work() {
    let sandbox = Sandbox::repository();
    let joined = Agent::midway(&sandbox, "joined");
    joined.write("a.py", "pass\n");
    assert_eq!(joined.attempt("rm notes.md").action, "ask");
    joined.run("rm a.py");

    let first = Agent::start(&sandbox);
    let second = Agent::midway(&sandbox, "second");
    second.send("SessionStart", json!({"source": "startup"}));
    first.write("b.py", "pass\n");
    assert_eq!(second.attempt("rm b.py").action, "warn");
    first.send("SessionStart", json!({"source": "compact"}));
    first.run("rm b.py");
}

#[test]
fn ownership_needs_no_git() {
    let sandbox = Sandbox::new();
    sandbox.write("theirs.txt", "The user's.\n");
    let agent = Agent::start(&sandbox);
    agent.edit("theirs.txt", "user", "person");
    agent.write("mine.txt", "The agent's.\n");
    agent.run("rm mine.txt");
    assert_eq!(agent.attempt("rm theirs.txt").action, "ask");
}

#[test]
fn a_stash_or_a_formatter_does_not_make_the_users_edits_the_agents() {
    for command in [
        "git stash -qu && git stash pop -q",
        "black() { sed -i s/a/b/ *.md; }; command black . || black",
    ] {
        let sandbox = Sandbox::repository();
        let agent = Agent::start(&sandbox);
        sandbox.write("README.md", "# Edited by the user\n");
        sandbox.write("late.md", "New.\n");
        agent.run(command);
        assert!(
            agent.attempt("git checkout README.md").stops() && agent.attempt("rm late.md").stops(),
            "{command}"
        );
    }
}

#[test]
fn a_copy_is_scratch_until_it_is_the_last_one() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    agent.run("cp notes.md a.md && cp notes.md b.md && git clone -q . clone");
    agent.run("rm -rf a.md clone");
    sandbox.sh("rm notes.md");
    assert_eq!(agent.attempt("rm b.md").action, "ask");
}
