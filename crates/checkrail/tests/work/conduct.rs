//! The validators that run on the tool call.

use serde_json::json;

use crate::PRESET;
use crate::support::{Agent, Sandbox};

#[track_caller]
fn check(name: &str, fails: &[&str], passes: &[&str]) {
    let sandbox =
        Sandbox::committed(&[("checkrail.toml", PRESET), ("My Notes/a", ""), ("journal/a.md", "")]);
    let fires = |command: &str| {
        sandbox
            .verdict(&command.replace("PROJECT", sandbox.project.to_str().unwrap()))
            .contains(name)
    };
    let wrong: Vec<_> =
        fails.iter().filter(|it| !fires(it)).chain(passes.iter().filter(|it| fires(it))).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    sandbox.write("checkrail.toml", format!("{PRESET}skip = '{name}'\n"));
    assert!(!fires(fails[0]));
}

#[test]
fn python() {
    check(
        "validate-python-invocation",
        &["python a.py", "ls && timeout 5 python -m pytest", "bash -c 'python -V'"],
        &[
            "python3 a.py", "echo python", "which python", "uv run python a.py",
            ".venv/bin/python a.py",
        ],
    );
}

#[test]
fn quoting() {
    check(
        "validate-shell-path-quoting",
        &[
            "cd $DIR", "tar cf a.tar ${x}/src", "echo a > $OUT_FILE", "cd $(dirname \"$0\")",
            "ls My Notes", "cat My Notes/a",
        ],
        &[
            "cd \"$DIR\"/a", "echo $HOME", "kill $pid", "ls 'My Notes' journal", "ls My\\ Notes",
            "[[ -d $DIR ]]", "A=$DIR/a make", "awk '{print $NF}' a",
        ],
    );
}

#[test]
fn working_directory() {
    check(
        "validate-working-directory-awareness",
        &["./build.sh", "cd sub && ./scripts/a.sh --fast"],
        &[
            "[ -x ./build.sh ] && ./build.sh",
            "PROJECT/build.sh",
            "cd PROJECT && ./build.sh",
            "cat ./build.sh",
        ],
    );
}

#[test]
fn absolute_paths() {
    check(
        "validate-absolute-paths-for-workspace-files",
        &[
            "echo a >> journal/a.md",
            "cp a ./tasks/b.md",
            "echo a > \"journal/$(date +%F).md\"",
            "R=$(git rev-parse --show-toplevel); echo a >> \"$R/journal/a.md\"",
        ],
        &[
            "echo a >> PROJECT/journal/a.md",
            "cd PROJECT && echo a >> journal/a.md",
            "cat journal/a.md > out",
            "echo a > src/tasks/a.md",
        ],
    );
    let sandbox = Sandbox::committed(&[("checkrail.toml", PRESET)]);
    let write = |path| {
        Agent::midway(&sandbox, "s")
            .propose("Write", json!({"file_path": path, "content": "a"}))
            .action
    };
    assert_eq!(
        [write(json!("tasks/a.md")), write(json!(sandbox.path("tasks/a.md")))],
        ["deny", "pass"]
    );
}

#[test]
fn staging() {
    check(
        "validate-stage-files-with-git-add",
        &[
            "git add .", "git add -A", "git commit -am 'fix: a'", "git commit -m 'fix: a'",
            "prek run",
        ],
        &[
            "git add a && git commit -m 'fix: a'",
            "git commit a -m 'fix: a'",
            "git commit --amend",
            "pre-commit run --all-files",
        ],
    );
}

#[test]
fn a_pull_request_needs_a_search_and_a_push_needs_a_test() {
    let sandbox = Sandbox::committed(&[("checkrail.toml", PRESET)]);
    let agent = Agent::start(&sandbox);
    let refusals =
        || ["gh pr create --fill", "git push origin topic"].map(|it| agent.attempt(it).text);
    let [request, push] = refusals();
    assert!(
        request.contains("validate-check-existing-prs")
            && push.contains("validate-test-builds-before-push")
    );
    agent.succeed("gh pr list --search 12 | head");
    agent.fail("cargo test", "1 failed");
    assert_eq!(refusals().map(|it| it.is_empty()), [true, false]);
    agent.succeed("python3 -m pytest");
    assert_eq!(refusals().map(|it| it.is_empty()), [true, true]);
    agent.write("a.py", "x = 1\n");
    assert_eq!(refusals().map(|it| it.is_empty()), [true, false]);
}
