//! The documented entry, under the real pre-commit and the real prek.

use checkrail_core::validators::markdown::code_blocks;

use crate::git_hooks::{assert_guards, succeeds};
use crate::support::{Sandbox, live_token, repository_file, run};

const MANAGERS: [&str; 2] = ["pre-commit", "prek"];

/// `more` is added to the hook's entry.
fn installed(manager: &str, more: &str) -> Sandbox {
    let sandbox = Sandbox::committed(&[("a.txt", "a\n")]);
    sandbox.write(
        "../hooks/.pre-commit-hooks.yaml",
        std::fs::read(repository_file(".pre-commit-hooks.yaml")).unwrap(),
    );
    let revision = sandbox.sh(
        "cd ../hooks && git init -q && git add . && git commit -qm Hooks && git rev-parse HEAD",
    );
    let blocks =
        code_blocks(&std::fs::read_to_string(repository_file("docs/validate.md")).unwrap());
    let (_, entry) = blocks.iter().find(|(language, _)| language == "yaml").unwrap();
    let config =
        entry.replace("URL-OF-THIS-REPOSITORY", sandbox.path("../hooks").to_str().unwrap());
    let config = config.replace("v0.1.0", &format!("'{}'", revision.trim()));
    sandbox.write(".pre-commit-config.yaml", format!("{}\n        {more}\n", config.trim_end()));
    sandbox.sh(&format!(
        "git add . && git commit -qm Hooks && {manager} install -t pre-commit -t commit-msg -t pre-push"
    ));
    sandbox
}

fn add_remote(sandbox: &Sandbox) {
    sandbox.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -q origin main");
}

/// It has to fail for the token, and not for another reason.
#[track_caller]
fn assert_caught(sandbox: &Sandbox, code: &str) {
    let run = run(sandbox.command("bash").args(["-c", &format!("exec 2>&1; {code}")]), b"");
    assert!(run.code != 0 && run.stdout.contains("validate.secrets"), "{code}: {run:?}");
}

#[test]
#[ignore = "needs pre-commit and prek"]
fn one_entry_guards_commits_and_pushes() {
    for manager in MANAGERS {
        let sandbox = installed(manager, "");
        sandbox.sh(&format!("{manager} run --all-files"));
        assert_guards(&sandbox);
        assert_caught(&sandbox, &format!("{manager} run --all-files"));
    }
}

#[test]
#[ignore = "needs pre-commit and prek"]
fn an_orphan_branch_is_checked_when_another_is_checked_out() {
    for manager in MANAGERS {
        let sandbox = installed(manager, "");
        add_remote(&sandbox);
        sandbox.sh(&format!(
            "git checkout -q --orphan pages && echo {} > a.txt && git -c core.hooksPath=none commit -qam A && git switch -q main",
            live_token()
        ));
        assert_caught(&sandbox, "git push -q origin pages");
    }
}

#[test]
#[ignore = "needs pre-commit and prek"]
fn the_second_branch_of_a_push_is_checked() {
    for manager in MANAGERS {
        let sandbox = installed(manager, "");
        add_remote(&sandbox);
        let commit = "git -c core.hooksPath=none commit -qam";
        sandbox.sh(&format!(
            "git switch -qc second && echo {} > a.txt && {commit} A && git switch -q main && echo b > a.txt && {commit} B",
            live_token()
        ));
        assert_caught(&sandbox, "git push -q origin main second");
        // Our own hook is told what is pushed, so the other branch no longer stands in the way.
        sandbox.checkrail(&["init", "--git-hooks", "--client", "claude"]).ok();
        assert_caught(&sandbox, "git push -q origin main second");
        sandbox.sh("git push -q origin main");
    }
}

#[test]
#[ignore = "needs pre-commit and prek"]
fn run_with_files_reads_the_files() {
    for manager in MANAGERS {
        let sandbox = installed(manager, "");
        sandbox.write("a.txt", live_token());
        sandbox.write("new.txt", live_token());
        for options in ["--all-files", "--files a.txt", "--files new.txt"] {
            assert_caught(&sandbox, &format!("{manager} run {options}"));
        }
        sandbox.sh(&format!("{manager} run && git add a.txt && echo clean > a.txt"));
        sandbox.sh(&format!("{manager} run --files a.txt && {manager} run --all-files"));
        assert_caught(&sandbox, &format!("{manager} run"));
    }
}

#[test]
#[ignore = "needs pre-commit and prek"]
fn what_the_entry_excludes_is_left_out() {
    for manager in MANAGERS {
        let sandbox = installed(manager, "exclude: ^fixtures/");
        add_remote(&sandbox);
        sandbox.write("fixtures/key.txt", live_token());
        sandbox.sh("git add . && git commit -qm Fixture && git push -q origin main");
        sandbox.sh(&format!("{manager} run --all-files"));
        sandbox.sh("cp fixtures/key.txt fixtures/more.txt && cp fixtures/key.txt key.txt");
        assert_caught(&sandbox, "git add . && git commit -qm Leak");
        assert!(succeeds(&sandbox, "git -c core.hooksPath=none commit -qm Leak"));
        assert_caught(&sandbox, "git push -q origin main");
    }
}

#[test]
#[ignore = "needs pre-commit and prek"]
fn an_entry_that_is_given_no_file_names_leaves_nothing_out() {
    for manager in MANAGERS {
        let sandbox = installed(manager, "pass_filenames: false");
        sandbox.write("a.txt", live_token());
        assert_caught(&sandbox, "git commit -qam Leak");
    }
}
