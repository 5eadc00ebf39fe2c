//! `init` and `uninstall`, on the files that clients keep.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;

use crate::support::{BINARY, Run, Sandbox, run};

pub const FILES: [(&str, &str); 8] = [
    ("claude", ".claude/settings.local.json"),
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("copilot", ".github/hooks/checkrail.json"),
    ("opencode", ".opencode/plugins/checkrail.js"),
    ("gptme", ".gptme/plugins/checkrail_guard/hooks/guard.py"),
    ("cursor", ".cursor/hooks.json"),
    ("antigravity", ".agents/hooks.json"),
];

/// Runs checkrail with only git and empty files named `programs` on the `PATH`.
pub fn with_programs(sandbox: &Sandbox, programs: &[&str], args: &[&str]) -> Run {
    sandbox.sh("rm -rf ../bin && mkdir ../bin && ln -s \"$(command -v git)\" ../bin");
    for name in programs {
        sandbox.write(&format!("../bin/{name}"), "");
    }
    run(sandbox.command(BINARY).env("PATH", sandbox.path("../bin")).args(args), b"")
}

fn wired(init: &Run) -> Vec<String> {
    let name = |result: &Value| result["client"].as_str().unwrap().to_owned();
    init.json().as_array().unwrap().iter().map(name).collect()
}

/// Whether `after` is `before` with text added and nothing else changed.
fn only_adds(before: &str, after: &str) -> bool {
    let mut rest = after.chars();
    before.chars().all(|letter| rest.any(|it| it == letter))
}

#[test]
fn other_settings_and_their_formatting_stay_byte_for_byte() {
    let theirs = r#"{"hooks": [{"type": "command", "command": "./lint.sh"}]}"#;
    let tabs = "{\n\t\"model\": \"x\",\n\t\"n\": 1.50,\n\t\"s\": \"\\u00e9\"\n}\n";
    let claude = FILES[0].1;
    for (client, file, before) in [
        ("claude", claude, tabs.to_owned()),
        ("claude", claude, tabs.replace('\n', "\r\n")),
        ("claude", claude, format!("\u{FEFF}{tabs}")),
        ("claude", claude, r#"{"model":"x"}"#.to_owned()),
        ("claude", claude, format!("{{\n  \"hooks\": {{\n    \"PreToolUse\": [\n      {theirs}\n    ]\n  }}\n}}")),
        ("claude", claude, format!("{{\"hooks\": {{\"PreToolUse\": [{theirs}]}}}}\n")),
        ("codex", FILES[1].1, format!("{{\n    \"hooks\": {{\n        \"Stop\": [{theirs}]\n    }}\n}}\n")),
        ("gemini", FILES[2].1, "// Mine\n{\n  /* why */\n  \"ui\": {} // plain\n}\n".to_owned()),
        ("cursor", FILES[6].1, "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [\n      {\"command\": \"x\"}\n    ]\n  }\n}\n".to_owned()),
        ("antigravity", FILES[7].1, "{\n  \"lint\": {\"Stop\": [{\"command\": \"x\"}]}\n}\n".to_owned()),
        ("gptme", "gptme.toml", "# Mine\r\nfiles = [ 'a' ]\r\n".to_owned()),
        ("gptme", "gptme.toml", "\u{FEFF}[plugins]\npaths = ['p'] # mine\nenabled = ['p']\n".to_owned()),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, &before);
        sandbox.checkrail(&["init", "--client", client]).ok();
        let after = sandbox.read(file);
        assert!(after.contains("checkrail") && only_adds(&before, &after), "{after}");
        if before.contains('\r') {
            assert_eq!(after.matches('\n').count(), after.matches("\r\n").count(), "{after:?}");
        }
        if before.contains('\t') {
            assert!(!after.contains("\n "), "{after:?}");
        }
        sandbox.checkrail(&["uninstall"]).ok();
        assert_eq!(sandbox.read(file), before);
    }
}

#[test]
fn uninstall_keeps_what_was_added_around_our_hook_since() {
    let ours = format!(r#"{{"command": "{BINARY} hook gemini"}}"#);
    for (before, after) in [
        (r#"[{"hooks": [OURS,{"command": "x"}]}]"#, r#"[{"hooks": [{"command": "x"}]}]"#),
        ("[\n  1, // one\n  {\"hooks\": [OURS]},\n  2\n]", "[\n  1, // one\n  2\n]"),
        ("[ // all\n  OURS,2]", "[ // all\n  2]"),
    ] {
        let sandbox = Sandbox::new();
        let file = |list: &str| format!(r#"{{"hooks": {{"BeforeTool": {list}}}}}"#);
        sandbox.write(FILES[2].1, file(&before.replace("OURS", &ours)));
        sandbox.checkrail(&["uninstall"]).ok();
        assert_eq!(sandbox.read(FILES[2].1), file(after));
    }
}

#[test]
fn init_twice_changes_nothing_and_uninstall_leaves_nothing() {
    for scope in [&[][..], &["--user"]] {
        for (client, _) in FILES {
            let sandbox = Sandbox::repository();
            let tree = || {
                sandbox
                    .sh("find ~ -name .local -prune -o -type f -exec cksum {} + -o -print | sort")
            };
            let (status, clean) = (sandbox.sh("git status --porcelain"), tree());
            let init =
                || sandbox.checkrail(&[&["init", "--json", "--client", client], scope].concat());
            let first = init().ok().json();
            assert!(first[0]["changed"] == true && first[0]["proved"] == true, "{first}");
            assert_eq!(sandbox.sh("git status --porcelain"), status, "{client}");
            let registered = tree();
            assert_eq!(init().ok().json()[0]["changed"], false, "{client}");
            assert_eq!(tree(), registered, "{client}");
            sandbox.checkrail(&[&["uninstall"], scope].concat()).ok();
            assert_eq!(tree(), clean, "{client} {scope:?}");
        }
    }
}

#[test]
fn a_file_that_cannot_be_used_is_refused_untouched() {
    for (client, file, text) in [
        ("claude", FILES[0].1, "{\"model\": "),
        ("claude", FILES[0].1, "// Claude Code reads no comments\n{}"),
        ("claude", FILES[0].1, "[]"),
        ("codex", FILES[1].1, "{\"hooks\": {\"Stop\": 1}}"),
        ("gemini", FILES[2].1, "{\"a\": 1,}"),
        ("opencode", FILES[4].1, "export const Mine = 1;\n"),
        ("gptme", "gptme.toml", "[plugins\n"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        let init = sandbox.checkrail(&["init", "--client", client]);
        assert!(init.code == 2 && init.stderr.contains(file), "{init:?}");
        assert_eq!(sandbox.read(file), text);
        assert_eq!(sandbox.sh("find . -type f"), format!("./{file}\n"));
    }
}

#[test]
fn the_users_linked_settings_file_keeps_its_link_and_mode() {
    let sandbox = Sandbox::new();
    let settings = sandbox.path("../.claude/settings.json");
    sandbox.write("../dotfiles/claude.json", "{}\n");
    sandbox.sh("chmod 640 ../dotfiles/claude.json && mkdir ../.claude");
    symlink(sandbox.path("../dotfiles/claude.json"), &settings).unwrap();
    sandbox.checkrail(&["init", "--user", "--client", "claude"]).ok();
    assert!(sandbox.read("../dotfiles/claude.json").contains("hook claude"));
    assert_eq!(fs::metadata(settings).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn init_after_the_binary_moved_replaces_the_old_entries() {
    let sandbox = Sandbox::new();
    sandbox.checkrail(&["init", "--client", "codex"]).ok();
    let right = sandbox.read(FILES[1].1);
    sandbox.write(FILES[1].1, right.replace(BINARY, "/old/checkrail"));
    sandbox.checkrail(&["init", "--client", "codex"]).ok();
    assert_eq!(sandbox.read(FILES[1].1), right);
}

#[test]
fn init_wires_the_clients_on_the_path() {
    let init = with_programs(&Sandbox::new(), &["gemini", "opencode"], &["init", "--json"]).ok();
    assert_eq!(wired(&init), ["gemini", "opencode"]);
}

#[test]
fn cursor_and_antigravity_are_wired_only_when_named() {
    let (sandbox, names) = (Sandbox::new(), FILES.map(|(client, _)| client));
    sandbox.sh("mkdir .cursor .agents ../.cursor");
    assert_eq!(wired(&with_programs(&sandbox, &names, &["init", "--json"]).ok()), names[..6]);
    assert_eq!(FILES.map(|(_, file)| sandbox.exists(file))[5..], [true, false, false]);
    sandbox.checkrail(&["init", "--client", "cursor", "--client", "antigravity"]).ok();
    assert!(FILES.iter().all(|(_, file)| sandbox.exists(file)));
}

#[test]
fn a_tracked_gptme_config_in_its_second_place_is_used_and_pointed_out() {
    let sandbox = Sandbox::repository();
    sandbox.write(".github/gptme.toml", "files = [\"README.md\"]\n");
    sandbox.sh("git add .github && git commit -qm Config");
    let init = sandbox.checkrail(&["init", "--client", "gptme"]);
    assert!(init.stdout.contains(".github/gptme.toml is tracked by git"), "{init:?}");
    assert!(sandbox.read(".github/gptme.toml").contains("checkrail_guard"));
    assert!(!sandbox.exists("gptme.toml"));
}
