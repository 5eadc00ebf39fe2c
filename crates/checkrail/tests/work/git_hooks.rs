//! Real commits and pushes, through our own hooks.

use crate::support::{Sandbox, live_token, run};

pub fn succeeds(sandbox: &Sandbox, code: &str) -> bool {
    run(sandbox.command("bash").args(["-c", code]), b"").code == 0
}

fn init(sandbox: &Sandbox) {
    sandbox.checkrail(&["init", "--git-hooks", "--client", "claude"]).ok();
}

#[track_caller]
pub fn assert_guards(sandbox: &Sandbox) {
    let token = live_token();
    sandbox.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -q origin main");
    for (code, is_accepted) in [
        (format!("echo {token} >> a.txt && git commit -qam Leak"), false),
        ("git add a.txt && echo clean > a.txt && git commit -qm Leak".to_owned(), false),
        (format!("git add a.txt && git commit -qm {token}"), false),
        (format!("echo {token} >> a.txt && git commit -qm Fixed"), true),
        ("git push -q origin main".to_owned(), true),
        ("git commit -qam Leak --no-verify && git push -q origin main".to_owned(), false),
        ("git push -q origin main:new".to_owned(), false),
    ] {
        assert_eq!(succeeds(sandbox, &code), is_accepted, "{code}");
    }
}

#[test]
fn our_hooks_reject_a_commit_and_accept_it_once_fixed() {
    let sandbox = Sandbox::committed(&[("a.txt", "a\n")]);
    init(&sandbox);
    assert_guards(&sandbox);
    sandbox.sh("git worktree add -q ../other HEAD~");
    assert!(!succeeds(
        &sandbox,
        &format!("cd ../other && echo {} > b && git add b && git commit -qm B b", live_token())
    ));
}

#[test]
fn a_linked_hook_that_goes_by_its_name_and_folder_still_works() {
    let dispatcher = "#!/bin/sh\nexec sh \"$0.d/check\" \"$(basename \"$0\")\"\n";
    let sandbox = Sandbox::committed(&[("dispatch", dispatcher)]);
    sandbox.write(".git/hooks/pre-commit.d/check", "echo $1 > ../ran");
    sandbox.sh("chmod +x dispatch && ln -s ../../dispatch .git/hooks/pre-commit");
    init(&sandbox);
    sandbox.sh("git commit -qam More && checkrail uninstall && test -L .git/hooks/pre-commit");
    assert_eq!(
        (sandbox.read("../ran"), sandbox.exists(".git/hooks.before-checkrail")),
        ("pre-commit\n".to_owned(), false)
    );
}

#[test]
fn existing_hooks_keep_running_and_come_back_unchanged() {
    let sandbox = Sandbox::committed(&[("a.txt", "a\n")]);
    let hooks = [
        ("../hooks/pre-commit", "#!/usr/bin/env bash\nbasename \"$0\" >> ../ran\nexit 0\n"),
        ("../hooks/commit-msg", "#!/usr/bin/env -S awk -f\n{ print >> \"../ran\" }\n"),
        ("../hooks/pre-push", "#!/bin/sh\ncut -d' ' -f1 >> ../ran\n"),
    ];
    for (name, text) in hooks {
        sandbox.write(name, text);
    }
    sandbox.sh("chmod +x ../hooks/* && git config core.hooksPath ../hooks");
    init(&sandbox);
    init(&sandbox);
    assert_guards(&sandbox);
    assert_eq!(
        sandbox.read("../ran"),
        "refs/heads/main\npre-commit\npre-commit\nFixed\nrefs/heads/main\n"
    );
    sandbox.checkrail(&["uninstall"]).ok();
    assert!(hooks.iter().all(|(name, text)| sandbox.read(name) == *text));
    assert_eq!(sandbox.sh("ls ../hooks .git/hooks | grep -c -e ^pre-commit$ -e checkrail"), "1\n");
}

#[test]
fn doctor_names_a_hook_that_git_no_longer_runs() {
    for (damage, cause) in [
        ("chmod -x .git/hooks/pre-commit", "pre-commit, because it is not executable"),
        ("git config core.hooksPath .husky", "pre-commit, because `core.hooksPath`"),
    ] {
        let sandbox = Sandbox::committed(&[("a.txt", "a\n")]);
        let doctor = || sandbox.checkrail(&["doctor", "--client", "claude"]);
        init(&sandbox);
        sandbox.sh(damage);
        let report = doctor();
        assert!(report.code == 1 && report.stdout.contains(cause), "{report:?}");
        init(&sandbox);
        let report = doctor();
        assert!(
            report.code == 0 && report.stdout.contains("pre-commit, commit-msg, pre-push"),
            "{report:?}"
        );
    }
}

#[test]
fn a_secret_does_not_leave_in_a_tag_or_spread_to_a_second_remote() {
    let sandbox = Sandbox::committed(&[("a.txt", "a\n")]);
    let token = live_token();
    sandbox.sh("for r in private public; do git init -q --bare ../$r && git remote add $r ../$r && git push -q $r main; done");
    init(&sandbox);
    let via_private =
        "git commit -qnam More && git push -q --no-verify private main && git push -q public main";
    for (code, is_accepted) in [
        (format!("git tag -am {token} v1 && git push -q public v1"), false),
        ("git tag -am Fine v2 && git push -q public v2".to_owned(), true),
        (format!("printf '<<<<<<< a\\n=======\\n>>>>>>> b\\n' > a.txt && {via_private}"), true),
        (format!("echo {token} > a.txt && {via_private}"), false),
        ("git push -q private main:other".to_owned(), true),
    ] {
        assert_eq!(succeeds(&sandbox, &code), is_accepted, "{code}");
    }
}
