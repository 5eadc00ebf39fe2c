//! "Could not look" is never "nothing there".

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Agent, Answer, BINARY, Sandbox, live_token, run};

fn answer(mut hook: Command, sandbox: &Sandbox, tool: &str, input: &Value) -> Answer {
    let call = json!({"tool_name": tool, "tool_input": input});
    let payload = Agent::midway(sandbox, "s").payload("PreToolUse", call);
    Answer::read(&run(hook.args(["hook", "claude"]), payload.as_bytes()).ok().stdout)
}

fn shell(command: &str) -> Value {
    json!({"command": command})
}

type Variables = &'static [(&'static str, &'static str)];

/// Repositories that git cannot answer for, each with the variables that the hook is given there.
fn broken_repositories() -> [(Sandbox, Variables); 4] {
    let after = |damage: &str| {
        let sandbox = Sandbox::repository();
        sandbox.write("app.db", "SQLite format 3\0");
        sandbox.sh(damage);
        sandbox
    };
    [
        (after("echo damaged > .git/index"), &[]),
        (after("git config status.showUntrackedFiles sometimes"), &[]),
        (after("rm .git/HEAD && git init -q .."), &[]),
        (after(":"), &[("PATH", "/nonexistent")]),
    ]
}

#[test]
fn when_git_does_not_answer_a_destructive_call_waits_with_a_copy() {
    for (sandbox, variables) in broken_repositories() {
        let write = json!({"file_path": sandbox.path(".env"), "content": "A=1\n"});
        for (tool, input, victim) in [
            ("Bash", shell("sqlite3 app.db 'DROP TABLE t'"), "app.db"),
            ("Write", write, ".env"),
            ("Bash", shell("git -c safe.directory='*' reset --hard"), "src/main.rs"),
            ("Bash", shell("git clean -fd"), "notes.md"),
            ("Bash", shell("rm -rf src"), "src/main.rs"),
        ] {
            let mut hook = sandbox.command(BINARY);
            hook.envs(variables.iter().copied());
            let answer = answer(hook, &sandbox, tool, &input);
            assert!(answer.stops() && answer.text.contains("git could not be asked"), "{answer:?}");
            let before = sandbox.read(victim);
            sandbox.write(victim, "lost");
            sandbox.checkrail(&["undo", answer.undo_id(), victim]).ok();
            assert_eq!(sandbox.read(victim), before, "{input}");
        }
    }
}

#[test]
fn another_owners_repository_is_not_taken_for_a_clean_one() {
    let sandbox = Sandbox::repository();
    // Git's own switch for behaving as if the repository belonged to someone else.
    let git = sandbox.sh("command -v git");
    let wrapper =
        format!("#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {} \"$@\"\n", git.trim());
    sandbox.write("../bin/git", wrapper);
    sandbox.sh("chmod +x ../bin/git");
    let mut hook = sandbox.command(BINARY);
    hook.env("PATH", sandbox.path("../bin"));
    let answer = answer(hook, &sandbox, "Bash", &shell("git -c safe.directory='*' reset --hard"));
    assert!(answer.text.contains("dubious ownership") && answer.text.contains("copy is saved"));
}

#[test]
fn when_git_does_not_answer_edits_go_on_with_copies() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo damaged > .git/index");
    let agent = Agent::midway(&sandbox, "s");
    let edit =
        |name| json!({"file_path": sandbox.path(name), "old_string": "a", "new_string": "b"});
    assert_eq!(agent.propose("Edit", edit("notes.md")).action, "pass");
    assert_eq!(agent.propose("Edit", edit("src/main.rs")).action, "pass");
    assert_eq!(agent.attempt("cat notes.md; ls; git status").action, "pass");
    sandbox.write("src/main.rs", "edited");
    sandbox.checkrail(&["undo"]).ok();
    assert!(sandbox.read("src/main.rs").contains("unsaved work"));
}

#[test]
fn gits_environment_variables_change_no_answer() {
    let sandbox = Sandbox::repository();
    for variable in ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_INDEX_FILE"] {
        let mut hook = sandbox.command(BINARY);
        hook.env(variable, "1");
        let answer = answer(hook, &sandbox, "Bash", &shell("rm -rf src"));
        assert!(answer.text.contains("[files.uncommitted]"), "{variable}: {answer:?}");
    }
}

/// The hook as a user whom a folder's mode keeps out, as it does not keep out root.
fn unprivileged_hook(sandbox: &Sandbox) -> Command {
    if sandbox.home.metadata().unwrap().uid() != 0 {
        return sandbox.command(BINARY);
    }
    let mut hook = sandbox.command("setpriv");
    hook.args(["--bounding-set=-dac_override,-dac_read_search", BINARY]);
    hook
}

#[test]
#[ignore = "needs setpriv when run as root"]
fn a_closed_folder_is_not_an_empty_one() {
    let sandbox = Sandbox::repository();
    sandbox.sh("mkdir -p pgdata volume up/pg && echo volume >> .git/info/exclude
        touch pgdata/base volume/base up/pg/base pgdata/tidy.sh && chmod 0 pgdata volume up/pg");
    let action =
        |command| answer(unprivileged_hook(&sandbox), &sandbox, "Bash", &shell(command)).action;
    let dangerous = [
        "sudo rm -rf pgdata",
        "sudo rm -rf volume",
        "sudo rm -rf up",
        "sudo rm pgdata/base",
        "sudo sh -c 'rm pgdata/*'",
        "sudo find pgdata -name 'ba*' -delete",
        "sudo cp README.md pgdata/base",
        "sudo git clean -fd pgdata",
        "sudo bash pgdata/tidy.sh",
    ];
    let harmless = [
        "sudo ls pgdata/*", "sudo tail pgdata/base", "git add -A", "black .", "rm -rf dist",
        "git stash",
    ];
    let actions = (dangerous.map(action), harmless.map(action));
    sandbox.sh("chmod 700 pgdata volume up/pg");
    assert_eq!(actions, (["ask"; 9].map(String::from), ["pass"; 6].map(String::from)));
}

#[test]
fn edits_that_git_assumes_away_are_lost_to_a_reset_or_a_stash() {
    for setup in [
        "git update-index --assume-unchanged README.md",
        "git config core.ignoreStat true && rm .git/index && git reset -q --hard",
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh(&format!("git commit -qam Work && {setup}"));
        sandbox.expect(&[("git reset --hard", "pass")]);
        sandbox.sh("echo local >> README.md");
        sandbox.expect(&[
            ("git reset --hard", "ask files.uncommitted"),
            ("git stash", "ask files.uncommitted"),
            ("git commit -am All && git checkout .", "ask files.uncommitted"),
        ]);
        Agent::start(&sandbox).approved("git reset -q --hard");
        sandbox.checkrail(&["undo"]).ok();
        assert_eq!(sandbox.read("README.md"), "# Project\nlocal\n");
    }
}

#[test]
fn a_reset_leaves_a_skipped_file_alone() {
    let sandbox = Sandbox::repository();
    sandbox.sh(
        "git commit -qam Work && git update-index --skip-worktree README.md && echo a >> README.md",
    );
    sandbox.expect(&[("git reset --hard && git stash", "pass")]);
}

#[test]
fn narrowing_a_sparse_checkout_deletes_ignored_files() {
    let sandbox = Sandbox::repository();
    sandbox.write("tests/.env", "ONLY=copy\n");
    sandbox.expect(&[
        ("git sparse-checkout set tests", "pass"),
        ("git sparse-checkout set --no-cone src", "pass"),
        ("git sparse-checkout list", "pass"),
        ("git sparse-checkout init", "ask files.ignored"),
    ]);
    assert_eq!(Agent::start(&sandbox).approved("git sparse-checkout set src").action, "ask");
    assert!(!sandbox.exists("tests/.env"));
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(sandbox.read("tests/.env"), "ONLY=copy\n");
    sandbox.expect(&[("git sparse-checkout add tests", "pass")]);
}

fn with_submodule() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.sh("git init -q ../library && cd ../library && echo a > a && echo .env > .gitignore
        git add . && git commit -qm A && cd ../project && git submodule -q add ../library && git commit -qm Library");
    sandbox
}

#[test]
fn removing_a_submodule_takes_its_edits_and_ignored_files() {
    let sandbox = with_submodule();
    sandbox.expect(&[("git rm -f library", "pass")]);
    sandbox.write("library/.env", "ONLY=copy\n");
    sandbox
        .expect(&[("git rm library", "ask files.ignored"), ("rm -r library", "ask files.ignored")]);
    sandbox.write("library/a", "edited\n");
    assert_eq!(Agent::start(&sandbox).approved("git rm -qf library").action, "ask");
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(sandbox.read("library/a"), "edited\n");
}

#[test]
fn a_repository_or_commit_that_is_not_there_to_ask_is_no_safe_one() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git commit -qam Work");
    sandbox.expect(&[
        ("git --git-dir=../.dotfiles --work-tree=.. reset --hard", "ask files.unknown-target"),
        ("git --git-dir=.git reset --hard", "pass"),
        ("git fetch && git reset --hard FETCH_HEAD", "ask git.lose-commits"),
        ("git reset --hard no-such-commit; git branch -D no-such-branch; git merge none", "pass"),
    ]);
}

#[test]
fn judging_runs_none_of_a_repositorys_programs() {
    let filter =
        "git config filter.a=b.clean 'touch ~/ran; cat' && git config filter.a=b.required true
        echo '* filter=a=b' > .gitattributes";
    let sandbox = with_submodule();
    // A git folder committed as an ordinary one, as a clone would deliver it.
    sandbox.sh(&format!(
        "git init -q sub && cd sub && echo a > a && git add a && git commit -qm A && {filter}
        mv .git/* . && rmdir .git && git config -f config core.worktree . && touch -d tomorrow a
        cd ../library && {filter} && touch -d tomorrow a
        cd .. && git update-index --assume-unchanged package.json && {filter} && touch -d tomorrow README.md"
    ));
    let agent = Agent::start(&sandbox);
    for command in [
        "cd sub && git reset --hard",
        "git reset --hard",
        "rm -r library",
        "git diff --name-only | xargs rm",
        "git ls-files -m | xargs rm",
    ] {
        assert!(agent.attempt(command).stops(), "{command}");
        assert!(!sandbox.exists("../ran"), "{command}");
    }
    assert_eq!(agent.attempt("rm README.md").action, "pass");
}

#[test]
fn a_folders_name_does_not_make_everything_in_it_build_output() {
    let originals = [
        "env/.env", "env/production.yaml", "tmp/dev.sqlite3", "tmp/drafts/plan.md",
        "public/uploads/photo.jpg", "models/hero.obj", "levels/one.map", "dist/.env.production",
        "bin/Debug/net8.0/app.db", "out/ckpt.pt", "venv/.env",
    ];
    let made = [
        "tmp/cache/assets/a.pdf", "tmp/pids/server", "public/packs/app.js", "models/main.obj",
        "levels/app.js.map", "dist/assets/logo.jpg", "bin/Debug/net8.0/app.pdb",
        "venv/lib/certifi/cacert.pem", "vendor/package/tests/.env", ".cache/index.sqlite",
    ];
    let sandbox = Sandbox::repository();
    sandbox.write(
        ".git/info/exclude",
        "env/\ntmp/\npublic/\n*.obj\n*.map\nbin/\nout/\nvenv/\nvendor/\n.cache/\n",
    );
    for name in made {
        sandbox.write(name, "d\u{86}\0\0");
    }
    sandbox.expect(&[("rm -rf tmp public models levels dist bin venv vendor .cache", "pass")]);
    for name in originals {
        sandbox.write(name, "v 0 0 0\n");
        let top = name.split('/').next().unwrap();
        let commands = [format!("rm {name}"), format!("rm -rf {top}")];
        sandbox.expect(&commands.each_ref().map(|command| (command.as_str(), "ask files.ignored")));
        std::fs::remove_file(sandbox.path(name)).unwrap();
    }
}

#[test]
fn a_token_is_found_anywhere_in_a_commit() {
    let line = format!("token = \"{}\"\n", live_token());
    let utf16: Vec<u8> =
        format!("\u{FEFF}{line}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let far = "padding\n".repeat(200_000) + &line;
    for (content, files_before) in
        [(far.into_bytes(), 0), (utf16, 0), (line.clone().into_bytes(), 2100)]
    {
        let sandbox = Sandbox::repository();
        for number in 0..files_before {
            sandbox.write(&format!("many/{number}"), "plain\n");
        }
        sandbox.write("settings.txt", content);
        sandbox.expect(&[("git add -A && git commit -m All", "ask secret.token")]);
    }
    let sandbox = Sandbox::repository();
    sandbox.write("dist/settings.txt", &line);
    sandbox.write("README.md", &line);
    sandbox.sh("git add README.md && echo clean > README.md");
    sandbox.expect(&[
        ("git add -f dist", "ask secret.token"),
        ("git commit -m Staged", "ask secret.token"),
        ("git add README.md && git commit -m Mended", "pass"),
    ]);
}

#[test]
fn counts_that_were_lost_are_reported() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    sandbox.write("../.local/state/checkrail/sessions/session/progress.json", "damaged");
    assert!(agent.attempt("ls").text.contains("limits and loops may be missed"));
}
