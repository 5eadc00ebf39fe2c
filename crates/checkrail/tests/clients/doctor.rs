//! `doctor`, on guards that look installed and do nothing.

use crate::init::{FILES, with_programs};
use crate::rig::Rig;
use crate::support::{BINARY, Sandbox, run};

/// Starts from a healthy guard, does the damage, and expects `doctor` to name it.
#[track_caller]
fn finds(client: &'static str, damage: impl Fn(&Sandbox), expected: &str) {
    let Rig { sandbox, .. } = Rig::guarded(client);
    with_programs(&sandbox, &[client], &["doctor"]).ok();
    damage(&sandbox);
    let doctor = with_programs(&sandbox, &[client], &["doctor"]);
    assert!(doctor.code == 1 && doctor.stdout.contains(expected), "{client}: {doctor:?}");
}

fn replacing(file: &str, old: &str, new: &str) -> impl Fn(&Sandbox) {
    move |sandbox| sandbox.write(file, sandbox.read(file).replace(old, new))
}

fn writing(file: &str, text: &str) -> impl Fn(&Sandbox) {
    move |sandbox| sandbox.write(file, text)
}

fn removing(file: &str) -> impl Fn(&Sandbox) {
    move |sandbox| std::fs::remove_file(sandbox.path(file)).unwrap()
}

#[test]
fn a_hook_that_is_not_registered() {
    for (client, file) in &FILES[..6] {
        finds(client, removing(file), &format!("Run `checkrail init --client {client}`"));
    }
    let doctor = with_programs(&Sandbox::new(), &[], &["doctor"]);
    assert!(doctor.code == 1 && doctor.stdout.contains("No client has the hook"), "{doctor:?}");
}

#[test]
fn a_binary_that_is_gone() {
    for (client, file) in FILES {
        finds(client, replacing(file, BINARY, "/gone/checkrail"), "/gone/checkrail-hook is gone");
    }
}

#[test]
fn a_binary_that_stops_nothing() {
    let silence = |sandbox: &Sandbox| {
        sandbox.sh("echo '#!/bin/sh' > ../checkrail && chmod +x ../checkrail");
        replacing(FILES[0].1, BINARY, sandbox.path("../checkrail").to_str().unwrap())(sandbox);
    };
    finds("claude", silence, "not answering");
}

#[test]
fn settings_that_were_changed_or_broken() {
    finds("claude", replacing(FILES[0].1, "\"Stop\"", "\"Other\""), "incomplete");
    finds("claude", replacing(FILES[0].1, "\"onFailure\"", "\"other\""), "incomplete");
    finds("claude", replacing(FILES[0].1, "]", ""), "cannot be parsed");
    finds("opencode", replacing(FILES[4].1, "throw", "void"), "were changed");
    finds("gptme", removing("gptme.toml"), "gptme.toml");
}

#[test]
fn hooks_that_the_client_does_not_trust() {
    finds(
        "codex",
        replacing("../.codex/config.toml", "\"trusted\"", "\"no\""),
        "trust the project",
    );
    finds("codex", replacing(FILES[1].1, "\"timeout\": 30", "\"timeout\": 31"), "Run /hooks");
    finds("gemini", removing("../.gemini/trustedFolders.json"), "Start `gemini`");
    finds("copilot", removing("../.copilot/config.json"), "Start `copilot`");
}

#[test]
fn hooks_that_are_switched_off() {
    let off = r#"{"disableAllHooks": true}"#;
    finds("claude", writing("../.claude/settings.json", off), "disableAllHooks");
    finds("copilot", writing("../.copilot/settings.json", off), "disableAllHooks");
    let features = "[features]\nhooks = false\n[projects";
    finds("codex", replacing("../.codex/config.toml", "[projects", features), "[features]");
    let off = r#"{"hooksConfig": {"disabled": ["checkrail"]}}"#;
    finds("gemini", writing("../.gemini/settings.json", off), "hooksConfig");
}

#[test]
fn a_policy_or_journal_that_is_not_in_force() {
    finds("claude", writing("checkrail.toml", "[paths]\nforbidd = []\n"), "checkrail.toml:2");
    let loosening = "[override.\"files.untracked\"]\naction = \"pass\"\n";
    finds("claude", writing("checkrail.toml", loosening), "checkrail trust");
    let block = |sandbox: &Sandbox| drop(sandbox.sh("rm -r ../.local && touch ../.local"));
    finds("claude", block, "cannot be written");
}

#[test]
fn a_plugin_that_a_projects_list_shuts_out() {
    let sandbox = Sandbox::repository();
    with_programs(&sandbox, &["gptme"], &["init", "--user"]).ok();
    with_programs(&sandbox, &["gptme"], &["doctor"]).ok();
    sandbox.write("gptme.toml", "[plugins]\nenabled = [\"other\"]\n");
    let doctor = with_programs(&sandbox, &["gptme"], &["doctor"]);
    assert!(doctor.code == 1 && doctor.stdout.contains("plugins.enabled"), "{doctor:?}");
}

#[test]
fn a_subfolder_in_which_a_client_finds_no_hook() {
    for (client, finds_it) in [("gemini", false), ("gptme", false), ("codex", true)] {
        let Rig { sandbox, .. } = Rig::guarded(client);
        let within = |command| {
            let mut checkrail = sandbox.command(BINARY);
            checkrail.args([command, "--client", client]).current_dir(sandbox.path("src"));
            run(&mut checkrail, b"").code
        };
        assert_eq!(within("doctor") == 0, finds_it, "{client}");
        assert_eq!((within("init"), within("doctor")), (0, 0), "{client}");
    }
}

#[test]
fn a_client_that_was_passed_over_is_no_fault_but_a_new_one_is() {
    let sandbox = Sandbox::repository();
    with_programs(&sandbox, &["claude", "codex"], &["init", "--client", "claude"]).ok();
    with_programs(&sandbox, &["claude", "codex"], &["doctor"]).ok();
    assert_eq!(with_programs(&sandbox, &["claude", "codex", "gemini"], &["doctor"]).code, 1);
}
