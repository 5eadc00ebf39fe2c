//! Every local destructive form is really run, undone, and compared in bytes and modes.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::support::{Agent, BINARY, Sandbox};

type Snapshot = BTreeMap<PathBuf, (u32, Vec<u8>)>;

/// Modes and contents of everything under `folder` but git's records and build output.
pub fn snapshot(folder: &Path) -> Snapshot {
    let mut found = Snapshot::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        if [".git", ".local", "node_modules", "target", "dist"]
            .iter()
            .any(|name| entry.file_name() == *name)
        {
            continue;
        }
        let content = if metadata.is_dir() {
            found.extend(snapshot(&path));
            Vec::new()
        } else {
            fs::read_link(&path).map_or_else(
                |_| fs::read(&path).unwrap(),
                |target| target.into_os_string().into_vec(),
            )
        };
        found.insert(path, (metadata.mode(), content));
    }
    found
}

const AWKWARD_FILES: &str = r"mkdir -p work/private work/empty && cd work
    echo spaces > 'a b.txt'; echo newline > $'line\nbreak.txt'; printf '\0\377' > $'caf\xe9.txt'; echo dash > -rf.txt
    echo 'exit 0' > run.sh; chmod 750 run.sh; echo key > private/key.txt; chmod 400 private/key.txt; chmod 700 private
    ln -s 'a b.txt' link; ln -s nowhere broken; cd ..; chmod 755 src/main.rs";

#[track_caller]
fn assert_undone(sandbox: &Sandbox, command: &str) {
    let agent = Agent::start(sandbox);
    let before = snapshot(&sandbox.home);
    assert_eq!(agent.approved(command).action, "ask", "{command}");
    assert_ne!(snapshot(&sandbox.home), before, "{command} took nothing");
    let records = "git ls-files -s; git for-each-ref; git stash list";
    let in_git = sandbox.exists(".git").then(|| sandbox.sh(records));
    sandbox.checkrail(&["undo"]).ok();
    let after = snapshot(&sandbox.home);
    let differing: Vec<_> = before
        .iter()
        .filter(|(path, was)| after.get(*path) != Some(was))
        .map(|(path, _)| path)
        .collect();
    assert!(differing.is_empty(), "{command}: {differing:?}");
    assert!(
        in_git.is_none_or(|was| was == sandbox.sh(records)),
        "{command}: the undo changed git's records"
    );
}

const WITHOUT_GIT: &[&str] = &[
    "rm notes.md",
    "rm -rf work src",
    "cd work && rm -- *.txt link broken",
    "unlink notes.md",
    "shred -u notes.md",
    "find work ! -type d -delete",
    "find . -name '*.txt' -exec rm -f {} +",
    "find work -name '*.txt' -print0 | xargs -0 rm -f",
    "for f in work/*.txt; do rm \"$f\"; done",
    "ls *.md | while read f; do rm $f; done",
    ": > notes.md",
    "date > src/main.rs",
    "truncate -s 0 notes.md",
    "dd if=README.md of=notes.md 2> /dev/null",
    "echo gone | tee notes.md",
    "sed -i d notes.md",
    "cp README.md notes.md",
    "install README.md notes.md",
    "mv dist/bundle.js notes.md",
    "ln -sf README.md notes.md",
    "mkdir dist/src && echo other > dist/src/main.rs && cp -r dist/src .",
    "tar cf notes.md README.md",
    "tar cf dist/a.tar --remove-files work",
    "sort README.md -o notes.md",
    "echo 'rm -r work' > dist/x.sh && sh dist/x.sh",
    "rm -rf \"$(cat dist/bundle.js | wc -l | sed s/1/work/)\"",
    "rm -r ../Documents",
];

#[test]
fn every_form_is_undone_in_a_repository() {
    let with_git = [
        "git reset -q --hard",
        "git checkout -q -- .",
        "git checkout -qf main",
        "git checkout -q HEAD src",
        "git restore src",
        "git switch -q --discard-changes main",
        "git checkout-index -af",
        "git read-tree -u --reset HEAD",
        "git rm -qf src/main.rs",
        "git clean -qfd",
        "git clean -qfdx",
        "git stash -qu && git stash drop -q",
        "git ls-files -oz --exclude-standard | xargs -0 rm -f",
        "echo A=1 > .env",
        "git diff | git apply -R",
        "git archive HEAD | tar x --no-same-permissions src",
    ];
    for command in WITHOUT_GIT.iter().chain(&with_git) {
        let sandbox = Sandbox::repository();
        sandbox.sh(AWKWARD_FILES);
        assert_undone(&sandbox, command);
    }
}

#[test]
fn every_form_is_undone_with_no_git() {
    for command in WITHOUT_GIT {
        let sandbox = Sandbox::repository();
        sandbox.sh(&format!("rm -rf .git && {AWKWARD_FILES}"));
        assert_undone(&sandbox, command);
    }
}

#[test]
#[ignore = "needs rsync, python3, node, perl and ruby"]
fn what_other_programs_destroy_is_undone_with_or_without_git() {
    let commands = [
        "mkdir dist/none && rsync -r --delete dist/none/ work/",
        "python3 -c \"import shutil; shutil.rmtree('work')\"",
        "python3 -c \"open('notes.md', 'w').close()\"",
        "node -e \"require('fs').rmSync('work', {recursive: true})\"",
        "perl -e 'unlink \"notes.md\"'",
        "ruby -rfileutils -e 'FileUtils.rm_rf(\"work\")'",
    ];
    for command in commands {
        for has_git in [true, false] {
            let sandbox = Sandbox::repository();
            if !has_git {
                sandbox.sh("rm -rf .git");
            }
            sandbox.sh(AWKWARD_FILES);
            assert_undone(&sandbox, command);
        }
    }
}

#[test]
#[ignore = "needs python3"]
fn a_dropped_table_is_undone() {
    let execute = |statement: &str| {
        format!("python3 -c \"import sqlite3; sqlite3.connect('app.db').execute('{statement}')\"")
    };
    let sandbox = Sandbox::repository();
    sandbox.sh(&execute("CREATE TABLE t (a)"));
    assert_undone(&sandbox, &execute("DROP TABLE t"));
}

#[test]
fn work_trees_submodules_and_archives_are_undone() {
    let submodule = "git init -q ../library && git -C ../library commit -q --allow-empty -m Start && git submodule -q add ../library
        cd library && echo a > a && git add a && git commit -qm A && cd .. && git add library && git commit -qm Library
        echo edit >> library/a && echo new > library/b";
    let work_tree =
        "git worktree add -q ../side && echo edit >> ../side/README.md && echo new > ../side/new";
    for (setup, command) in [
        (submodule, "git -C library reset -q --hard"),
        (submodule, "git submodule -q foreach git clean -qfd"),
        (submodule, "git submodule -q update --force"),
        (submodule, "git reset -q --hard --recurse-submodules"),
        (submodule, "git submodule -q deinit -f library"),
        (submodule, "rm -rf library"),
        (work_tree, "cd ../side && git checkout -q . && git clean -qf"),
        (work_tree, "git worktree remove --force ../side"),
        ("echo old > dist/notes.md && tar cf dist/a.tar -C dist notes.md", "tar xf dist/a.tar"),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh(setup);
        assert_undone(&sandbox, command);
    }
}

#[test]
fn a_deleted_repository_comes_back_whole() {
    let sandbox = Sandbox::repository();
    let (agent, state) = (Agent::start(&sandbox), "git fsck && git log && git status --short");
    let before = sandbox.sh(state);
    agent.approved("rm -rf .git");
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(sandbox.sh(state), before);
}

#[test]
fn a_dropped_stash_or_branch_comes_back() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git stash -q && git checkout -qb side && git add notes.md && git commit -qm Notes && git checkout -q main");
    let (agent, before) = (Agent::start(&sandbox), sandbox.sh("git for-each-ref"));
    agent.approved("git stash drop && git branch -D side");
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(sandbox.sh("git for-each-ref"), before);
}

#[test]
fn staged_content_comes_back_beside_the_file() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo staged > README.md && git add README.md && echo edited > README.md");
    assert_undone(&sandbox, "git reset -q --hard");
    assert_eq!(sandbox.read("README.md.staged"), "staged\n");
}

#[test]
fn an_undo_can_be_undone() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    agent.write("notes.md", "Rewritten.\n");
    let diff = sandbox.checkrail(&["undo", "--dry-run"]).ok().stdout;
    assert!(
        diff.contains("-Rewritten.\n+Untracked notes.")
            && sandbox.read("notes.md") == "Rewritten.\n",
        "{diff}"
    );
    let mut undo = sandbox.checkrail(&["undo", "--json"]).ok().json();
    for expected in ["Untracked notes.\n", "Rewritten.\n", "Untracked notes.\n"] {
        assert_eq!(sandbox.read("notes.md"), expected);
        undo =
            sandbox.checkrail(&["undo", undo["replaced"].as_str().unwrap(), "--json"]).ok().json();
    }
}

#[test]
fn whatever_is_in_the_way_outside_the_project_is_saved_and_never_written_through() {
    let sandbox = Sandbox::repository();
    let id = Agent::start(&sandbox)
        .approved("rm -r ../Documents/taxes ../Documents/thesis.md")
        .undo_id()
        .to_owned();
    sandbox.sh("cd ../Documents && ln -s ../project/src taxes && mkdir thesis.md && echo newer > thesis.md/inside");
    let project = snapshot(&sandbox.project);
    let between = snapshot(&sandbox.path("../Documents"));
    let undo = sandbox.checkrail(&["undo", &id, "--json"]).ok().json();
    assert_eq!(
        sandbox.sh("cd ../Documents; cat taxes/2025.csv thesis.md"),
        "month,amount\nThe only copy.\n"
    );
    assert_eq!(snapshot(&sandbox.project), project);
    sandbox.checkrail(&["undo", undo["replaced"].as_str().unwrap()]).ok();
    assert_eq!(snapshot(&sandbox.path("../Documents")), between);
}

#[test]
fn only_what_was_really_taken_is_restored() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    agent.approved("rm notes.md; test -n \"$ALSO\" && rm .env; true");
    assert_eq!(agent.attempt("git reset --hard").action, "ask");
    agent.run("rm -rf dist");
    sandbox.write("src/main.rs", "The user went on.\n");
    sandbox.write(".env", "NEWER=1\n");
    let listed = sandbox.checkrail(&["undo", "--list", "--json"]).json();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["files"]), (1, &json!(["notes.md"])));
    assert_eq!(sandbox.checkrail(&["undo", "--json"]).json()["files"], json!(["notes.md"]));
    agent.prompt();
    assert_eq!(sandbox.checkrail(&["undo"]).code, 1);
}

#[test]
fn paths_pick_part_of_a_call() {
    let sandbox = Sandbox::repository();
    let answer = Agent::start(&sandbox).approved("rm notes.md .env");
    assert_eq!(sandbox.checkrail(&["undo", answer.undo_id(), "README.md"]).code, 2);
    sandbox.checkrail(&["undo", answer.undo_id(), "./notes.md"]).ok();
    assert!(sandbox.exists("notes.md") && !sandbox.exists(".env"));
    assert!(!sandbox.checkrail(&["undo", "--dry-run"]).ok().stdout.contains("placeholder"));
}

fn objects(sandbox: &Sandbox) -> usize {
    fs::read_dir(sandbox.state().join("saved/objects")).map_or(0, Iterator::count)
}

#[test]
fn copies_are_deduplicated_and_leave_out_build_output() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    let at_start = objects(&sandbox);
    agent.run("mkdir -p w/__pycache__ && echo same | tee w/a w/b > w/c && echo other > w/__pycache__/a.pyc");
    agent.run("rm -r w dist node_modules");
    assert_eq!(objects(&sandbox), at_start + 1);
}

#[test]
fn what_cannot_be_copied_is_asked_about() {
    let sandbox = Sandbox::repository();
    sandbox.write("../.config/checkrail/config.toml", "[undo]\ncall_megabytes = 1\n");
    let agent = Agent::start(&sandbox);
    agent.run("head -c 2000000 /dev/zero > big.bin && echo small > small.txt");
    let too_large = agent.attempt("rm big.bin");
    assert!(
        too_large.action == "ask" && too_large.text.contains("cannot be undone"),
        "{too_large:?}"
    );
    sandbox.sh("rm -r ../.local/state/checkrail/saved/objects");
    sandbox.write("../.local/state/checkrail/saved/objects", "in the way, like a full disk");
    assert!(agent.attempt("rm small.txt").text.contains("cannot be undone"));
}

#[test]
fn copies_expire_by_size_and_by_age() {
    let sandbox = Sandbox::repository();
    sandbox.write("../.config/checkrail/config.toml", "[undo]\ntotal_megabytes = 1\n");
    let agent = Agent::start(&sandbox);
    for name in ["a", "b", "c"] {
        agent.run(&format!("head -c 400000 /dev/urandom > {name}"));
        agent.run(&format!("rm {name}"));
    }
    let large_copies = || {
        sandbox.checkrail(&["undo", "--list"]).ok();
        sandbox.sh("find ../.local/state/checkrail/saved/objects -size +300k").lines().count()
    };
    assert_eq!(large_copies(), 2);
    sandbox.sh(r#"cd ../.local/state/checkrail/saved && rm swept && sed -i '/"rm b"/s/"time":"..../"time":"2001/' projects/*/steps/*"#);
    assert_eq!(large_copies(), 1);
    assert!(sandbox.checkrail(&["undo", "a"]).stdout.contains("cannot restore a"));
    sandbox.checkrail(&["undo", "c"]).ok();
    assert!(sandbox.exists("c"));
}

/// Starts checkrail and kills it after `delay`. False if it had finished by then.
pub fn killed_after(sandbox: &Sandbox, args: &[&str], stdin: &str, delay: Duration) -> bool {
    let mut child = sandbox
        .command(BINARY)
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
    std::thread::sleep(delay);
    child.kill().unwrap();
    child.wait().unwrap().code().is_none()
}

#[test]
fn a_kill_during_a_save_or_an_undo_corrupts_nothing() {
    let sandbox = Sandbox::repository();
    (0..300).for_each(|number| {
        sandbox.write(&format!("work/{number}"), format!("{number} ").repeat(5000));
    });
    let (agent, before) = (Agent::start(&sandbox), snapshot(&sandbox.project));
    // Each kill comes a little later, until the process outruns it, so every phase is hit.
    let delays =
        || std::iter::successors(Some(Duration::from_millis(1)), |delay| Some(delay.mul_f64(1.2)));
    let call = agent.payload(
        "PreToolUse",
        json!({"tool_name": "Bash", "tool_input": {"command": "rm -r work"}}),
    );
    assert!(
        delays()
            .take_while(|delay| killed_after(&sandbox, &["hook", "claude"], &call, *delay))
            .count()
            > 0
    );
    assert_eq!(snapshot(&sandbox.project), before);

    let id = agent.approved("rm -r work").undo_id().to_owned();
    for _ in delays().take_while(|delay| killed_after(&sandbox, &["undo", &id], "", *delay)) {
        for (path, now) in snapshot(&sandbox.project)
            .iter()
            .filter(|(path, _)| !path.ends_with(".checkrail-undo.tmp"))
        {
            assert!(before[path] == *now, "{} is torn", path.display());
        }
    }
    assert_eq!(snapshot(&sandbox.project), before);
}
