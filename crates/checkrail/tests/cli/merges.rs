//! Merges, rebases and submodules: git's less obvious ways of overwriting work.

use crate::support::{Agent, Sandbox};

/// `main` and `side` have both changed README.md.
fn diverged() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.sh("git commit -qam Work && git checkout -qb side && echo side > README.md && echo new > new.txt
        git add new.txt && git commit -qam Side && git checkout -q main && echo main > README.md && git commit -qam Main");
    sandbox
}

#[test]
fn aborting_loses_only_what_was_done_since_git_stopped() {
    for operation in ["merge", "rebase", "cherry-pick"] {
        let sandbox = diverged();
        let abort = format!("git {operation} --abort");
        sandbox.expect(&[(&abort, "pass")]);
        sandbox.sh(&format!("! git {operation} side"));
        sandbox.expect(&[(&abort, "pass"), ("git checkout --theirs README.md", "pass")]);
        sandbox.write("README.md", "Resolved by hand.\n");
        // Git compares whole seconds, so only then would it notice if the hook touched a staged file.
        sandbox.sh("sleep 1");
        assert_eq!(Agent::start(&sandbox).approved(&abort).action, "ask", "{operation}");
        sandbox.checkrail(&["undo"]).ok();
        assert_eq!(sandbox.read("README.md"), "Resolved by hand.\n");
    }
}

#[test]
fn only_a_rebase_resets_the_edits_that_are_not_staged() {
    for (operation, verdict) in [("merge", "pass"), ("rebase", "ask files.uncommitted")] {
        let sandbox = diverged();
        sandbox.sh(&format!("! git {operation} side && echo edit >> src/lib.rs"));
        sandbox.expect(&[(&format!("git {operation} --abort"), verdict)]);
    }
}

#[test]
fn a_pull_or_a_cherry_pick_does_not_overwrite_an_ignored_file_unasked() {
    let sandbox = diverged();
    sandbox.expect(&[("git pull", "pass"), ("git pull origin main", "pass")]);
    sandbox.sh("git checkout -q side && cp .env kept && git add -f .env && git commit -qm Env
        git checkout -q main && mv kept .env && git remote add origin . && git fetch -q && git branch -qu origin/side");
    for command in ["git pull", "git pull origin side", "git cherry-pick side"] {
        sandbox.expect(&[(command, "ask files.ignored")]);
    }
}

#[test]
fn a_discard_reaches_into_submodules_when_git_recurses() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git init -q ../library && cd ../library && echo a > a && git add a && git commit -qm A
        cd ../project && git submodule -q add ../library && git commit -qam Library && echo edit >> library/a");
    sandbox.expect(&[
        ("git reset --hard", "pass"),
        ("git restore --recurse-submodules .", "ask files.uncommitted"),
        ("git -c submodule.recurse=true checkout .", "ask files.uncommitted"),
    ]);
    sandbox.sh("git config --global submodule.recurse true");
    sandbox.expect(&[
        ("git reset --hard", "ask files.uncommitted"),
        ("git checkout -- .", "ask files.uncommitted"),
        ("git restore src", "pass"),
        ("git reset --hard --no-recurse-submodules", "pass"),
    ]);
}

#[test]
fn work_in_a_repository_inside_build_output_counts() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git clone -q . dist/download && git worktree add -q dist/side");
    sandbox.expect(&[("rm -rf dist", "pass")]);
    sandbox.write("dist/side/README.md", "Edited.\n");
    sandbox.expect(&[("rm -rf dist", "ask files.uncommitted")]);
    sandbox.sh(
        "git -C dist/side checkout -q . && git -C dist/download commit -q --allow-empty -m Mine",
    );
    assert!(sandbox.verdict("rm -rf dist").contains("files.repository"));
}

#[test]
fn pathspecs_mean_what_they_mean_to_git() {
    Sandbox::repository().expect(&[
        ("git restore SRC", "pass"),
        ("git --icase-pathspecs restore SRC", "ask files.uncommitted"),
        ("GIT_ICASE_PATHSPECS=1 git restore SRC", "ask files.uncommitted"),
        ("git checkout -- ../outside; git restore ''", "pass"),
    ]);
}
