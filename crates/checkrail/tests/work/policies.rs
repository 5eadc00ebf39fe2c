//! A change is held to the policy that it starts from, and to what it tightens.

use crate::git_hooks::succeeds;
use crate::support::{Sandbox, live_token};

const SIGN: &str =
    "## SIGN #1\n**Instruction:** No debugger.\n**Enforce:** deny content `debugger`\n";
const OWN: &str =
    "[[validator]]\nname = 'own'\nkind = 'pattern'\nfiles = '*.js'\nforbid = 'alert'\n";

/// What a file is given that fails, and a change to the policy under which it would pass.
fn loosenings() -> Vec<(String, &'static str)> {
    vec![
        (live_token(), "printf '[validate]\\nskip = \"secrets\"' >> checkrail.toml"),
        (live_token(), "printf '[validate]\\nexclude = \"*.js\"' >> checkrail.toml"),
        (live_token(), "checkrail validate --update-baseline"),
        ("alert".to_owned(), "rm checkrail.toml"),
        ("debugger".to_owned(), "rm GUARDRAILS.md"),
        ("eval".to_owned(), "rm .ralph/guardrails.md"),
        ("debugger".to_owned(), "printf '[signs]\\nenabled = false' >> checkrail.toml"),
    ]
}

fn project() -> Sandbox {
    let other = SIGN.replace("debugger", "eval");
    Sandbox::committed(&[
        ("checkrail.toml", OWN),
        ("GUARDRAILS.md", SIGN),
        (".ralph/guardrails.md", &other),
    ])
}

#[test]
fn a_pull_request_cannot_turn_off_its_own_check() {
    for (text, loosen) in loosenings() {
        let sandbox = project();
        sandbox.write("a.js", text);
        sandbox.sh(&format!("git switch -qc topic && {loosen} && git add . && git commit -qm A"));
        assert_eq!(sandbox.validate(&["--from", "main", "--trust"]).0, 1, "{loosen}");
        // Once the loosening has been accepted by itself, it counts.
        sandbox.sh("git switch -q main && git restore -SW -s topic . && git rm -qf a.js");
        sandbox.sh("git commit -qm Loosen && git switch -q topic && git rebase -q main");
        assert_eq!(sandbox.validate(&["--from", "main", "--trust"]), (0, vec![]), "{loosen}");
    }
}

#[test]
fn nor_can_a_commit_or_a_push_even_with_trust() {
    for (text, loosen) in loosenings() {
        let sandbox = project();
        sandbox.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -q origin main");
        sandbox.checkrail(&["init", "--git-hooks", "--client", "claude"]).ok();
        sandbox.write("a.js", text);
        sandbox.sh(&format!("git add a.js && {loosen} && checkrail trust"));
        assert!(!succeeds(&sandbox, "git commit -qm Unstaged"), "{loosen}");
        assert!(!succeeds(&sandbox, "git add . && git commit -qm Together"), "{loosen}");
        sandbox.sh("git reset -q a.js && git commit -qm Loosen && git add . && git commit -qm A");
        assert!(!succeeds(&sandbox, "git push -q origin main"), "{loosen}");
        sandbox.sh("git push -q origin main~:main && git push -q origin main");
    }
}

#[test]
fn a_branch_from_before_a_rule_is_held_to_it() {
    let sandbox = Sandbox::committed(&[]);
    sandbox.write("checkrail.toml", OWN);
    sandbox.sh("git add . && git commit -qm Rule && git switch -qc topic main~");
    sandbox.sh("echo alert > a.js && git add . && git commit -qm A");
    assert_eq!(sandbox.validate(&["--from", "main"]), (1, vec!["deny own a.js:1".to_owned()]));
}

#[test]
fn what_a_commit_tightens_counts_even_if_the_disk_has_lost_it() {
    let sandbox = Sandbox::committed(&[]);
    sandbox.write("checkrail.toml", OWN);
    sandbox.sh("echo alert > a.js && git add . && rm checkrail.toml");
    assert_eq!(sandbox.validate(&[]).0, 1);
    assert!(!succeeds(&sandbox, "GIT_LITERAL_PATHSPECS=1 checkrail validate"));
}

#[test]
fn a_broken_policy_can_be_mended() {
    for broken in [OWN.replace("alert", "("), format!("{OWN}colour = 1"), "[".to_owned()] {
        let sandbox = Sandbox::committed(&[("checkrail.toml", &broken)]);
        sandbox.write("checkrail.toml", OWN);
        sandbox.sh("git add .");
        assert_eq!(sandbox.validate(&[]).0, 0, "{broken}");
    }
}

#[test]
fn a_command_of_an_earlier_policy_needs_trust_too() {
    let config = "[[validator]]\nname = 'a'\nkind = 'command'\ncommand = 'touch ../ran; true'\n";
    let sandbox = Sandbox::committed(&[("checkrail.toml", config)]);
    sandbox.sh("git rm -q checkrail.toml && echo a > a && git add a");
    sandbox.validate(&[]);
    assert!(!sandbox.exists("../ran"));
    sandbox.validate(&["--trust"]);
    assert!(sandbox.exists("../ran"));
}
