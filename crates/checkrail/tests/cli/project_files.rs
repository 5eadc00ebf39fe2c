//! A project's files as they come: linked elsewhere, in another encoding, or not readable.

use std::fs;

use crate::support::{Sandbox, live_token, run};

const TASK: &str = "---\nstate: active\ncreated: 2026-01-01\n---\n# Café\n";
const SIGN: &str = "# Café\n\n## SIGN #1: Use pnpm\n**Instruction:** Run pnpm at the café.\n\
                    **Enforce:** deny command `npm install`\n";
const LESSON: &str =
    "---\nmatch:\n  keywords: [mind the gap]\nstatus: active\n---\n# Café\n\nMind it.\n";
const IDEAS: &str = "# Café\n\n| # | Idea | Impact | Feasibility | Alignment | Score |\n\
                     |---|---|---|---|---|---|\n| 1 | Tea | 5 | 5 | 5 | 125 |\n";

#[test]
fn no_command_writes_through_a_link_that_leaves_the_project() {
    for (link, target, command) in [
        ("AGENTS.md", "file", "init --signs --client claude"),
        ("AGENTS.md", "missing", "init --signs --client claude"),
        ("GUARDRAILS.md", "file", "sign add --instruction Anything."),
        ("GUARDRAILS.md", "signs.md", "sign remove 1"),
        (".claude", "", "init --client claude"),
        (".claude/settings.local.json", "empty.json", "init --client claude"),
        (".claude/commands", "", "init --client claude"),
        ("gptme.toml", "file", "init --client gptme"),
        (".git/hooks", "", "init --git-hooks --client claude"),
        ("checkrail.toml", "file", "reviewer add rm-guard"),
        ("checkrail.toml", "file", "init --client claude --ralph ../ralph.json"),
        ("lessons", "", "lessons new --starters"),
        ("tasks/a.md", "a.md", "tasks done a"),
        ("tasks", "", "tasks done a"),
        ("report.html", "file", "report --html report.html"),
        ("man/checkrail.1", "file", "man --into man"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("../ralph.json", r#"{"guardrails": {"enabled": true}}"#);
        for (name, text) in
            [("file", "# Mine\n"), ("empty.json", "{}"), ("a.md", TASK), ("signs.md", SIGN)]
        {
            sandbox.write(&format!("../outside/{name}"), text);
        }
        sandbox.sh(&format!(
            "git init -q && rm -rf {link} && mkdir -p $(dirname {link}) && ln -s ~/outside/{target} {link}"
        ));
        // Trust lets such a file be read, and no more.
        sandbox.checkrail(&["trust"]).ok();
        let outside = || sandbox.sh("cd ~/outside && ls -AR && grep -r '' . | sort");
        let before = outside();
        let run = sandbox.checkrail(&command.split(' ').collect::<Vec<_>>());
        assert_eq!(outside(), before, "{link}: {command}");
        assert!(run.code == 2 && run.stderr.contains("a link leads from"), "{command}: {run:?}");
    }
}

#[test]
fn nor_through_more_links_than_the_system_follows_at_once() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        "for n in $(seq 50); do ln -s $((n + 1)) $n; done; ln -s ~/outside 51; ln -s 1 page.html",
    );
    assert_eq!(sandbox.checkrail(&["report", "--html", "page.html"]).code, 2);
    sandbox.sh("ln -s 1 GUARDRAILS.md");
    assert_eq!(sandbox.checkrail(&["sign", "add", "--instruction", "Anything."]).code, 2);
    assert!(!sandbox.exists("../outside"));
}

#[test]
fn links_inside_the_project_and_the_users_own_links_are_written_through() {
    let sandbox = Sandbox::new();
    sandbox.write("CLAUDE.md", "# Guide\n");
    sandbox.write("../dotfiles/settings.json", "{}");
    sandbox.sh("ln -s CLAUDE.md AGENTS.md && ln -s dotfiles ~/.claude");
    sandbox.checkrail(&["init", "--user", "--signs", "--client", "claude"]).ok();
    assert!(sandbox.read("CLAUDE.md").contains("GUARDRAILS.md"));
    assert!(sandbox.read("../dotfiles/settings.json").contains("checkrail"));
}

fn latin_1(text: &str) -> Vec<u8> {
    text.chars().map(|character| u8::try_from(character).unwrap()).collect()
}

fn utf_16_le(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn utf_16_be(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()
}

fn marked_utf_8(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").into_bytes()
}

const ENCODINGS: [fn(&str) -> Vec<u8>; 4] = [latin_1, utf_16_le, utf_16_be, marked_utf_8];

#[test]
fn a_file_in_another_encoding_is_in_force() {
    for encode in ENCODINGS {
        let sandbox = Sandbox::new();
        sandbox.write("checkrail.toml", encode("# Café\n[paths]\nforbid = 'vendor'\n"));
        sandbox.write("GUARDRAILS.md", encode(SIGN));
        sandbox.write("gptme.toml", encode("# Café\n[lessons]\ndirs = ['more']\n"));
        sandbox.write("more/gap.md", encode(LESSON));
        sandbox.write("tasks/a.md", encode(TASK));
        sandbox.expect(&[("touch vendor/a", "deny paths.forbid"), ("npm i", "deny sign.use-pnpm")]);
        let matched = sandbox.checkrail(&["lessons", "match", "mind the gap"]).stdout;
        assert!(matched.contains("more/gap.md"), "{matched}");
        assert_eq!(sandbox.checkrail(&["next", "--json"]).ok().json()["next_task"]["id"], "a");

        sandbox.write("a.py", live_token());
        sandbox.checkrail(&["validate", "--update-baseline"]).ok();
        let baseline = sandbox.read(".checkrail-baseline.json");
        sandbox.write(".checkrail-baseline.json", encode(&baseline));
        sandbox.checkrail(&["validate", "--all"]).ok();
    }
}

#[test]
fn a_rewritten_file_keeps_its_encoding_and_every_other_byte() {
    for (name, text, command) in [
        ("GUARDRAILS.md", SIGN, "sign add --instruction Anything."),
        ("GUARDRAILS.md", SIGN, "sign remove 1"),
        ("AGENTS.md", "# Café\r\n", "init --signs --client claude"),
        ("checkrail.toml", "# Café\r\n[paths]\r\nask = 'a'\r\n", "reviewer add rm-guard"),
        ("tasks/a.md", TASK, "tasks done a"),
        ("knowledge/strategic/idea-backlog.md", IDEAS, "tasks done idea:tea"),
    ] {
        let after = |bytes: Vec<u8>| {
            let sandbox = Sandbox::new();
            sandbox.write(name, bytes);
            sandbox.checkrail(&command.split(' ').collect::<Vec<_>>()).ok();
            fs::read(sandbox.path(name)).unwrap()
        };
        let expected = String::from_utf8(after(text.into())).unwrap();
        assert_ne!(expected, text);
        for encode in ENCODINGS {
            assert_eq!(after(encode(text)), encode(&expected), "{command}");
        }
    }
}

#[test]
fn what_an_encoding_would_lose_is_named() {
    let sandbox = Sandbox::new();
    let (file, ideas) = ("knowledge/strategic/idea-backlog.md", IDEAS.replace("| 1 |", "| é |"));
    sandbox.write(file, latin_1(&ideas));
    let run = sandbox.checkrail(&["tasks", "done", "idea:tea"]);
    assert!(run.code == 2 && run.stderr.contains("line 5 has a character"), "{run:?}");
    assert_eq!(fs::read(sandbox.path(file)).unwrap(), latin_1(&ideas));

    for (name, bytes) in [
        ("checkrail.toml", latin_1("[paths]\nforbid = 'café'\n")),
        ("GUARDRAILS.md", latin_1(&SIGN.replace("npm install", "café"))),
        ("GUARDRAILS.md", latin_1(&SIGN.replace("command `npm install`", "write `café`"))),
        ("GUARDRAILS.md", utf_16_le(SIGN)[2..].to_vec()),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(name, bytes);
        let told = sandbox.checkrail(&["check", "ls"]).stdout;
        assert!(told.contains(name) && told.contains("as UTF-8"), "{told}");
    }
}

/// A link to itself cannot be read even by root.
#[test]
fn what_cannot_be_read_is_not_taken_for_absent() {
    for (name, command) in [
        (".ralph", "check ls"),
        ("lessons", "lessons lint"),
        ("lessons/a.md", "lessons lint"),
        ("gptme.toml", "lessons lint"),
        ("knowledge/strategic/idea-backlog.md", "next"),
        ("state/locks", "next"),
        (".checkrail-baseline.json", "validate --all"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!("mkdir -p $(dirname {name}) && ln -s $(basename {name}) {name}"));
        let run = sandbox.checkrail(&command.split(' ').collect::<Vec<_>>());
        let told = run.stdout + &run.stderr;
        assert!(told.contains(name) && told.contains("symbolic links"), "{name}: {told}");
    }
    let sandbox = Sandbox::new();
    sandbox.sh("ln -s gone checkrail.toml");
    assert_eq!(sandbox.verdict("ls"), "warn config.broken");
}

/// Makes the first query fail, then the second, and so on.
#[test]
fn no_failed_git_query_lets_a_secret_through_validate() {
    let sandbox = Sandbox::repository();
    let git = sandbox.sh("command -v git");
    sandbox.write(
        "../bin/git",
        format!(
            "#!/bin/sh\necho >> ~/count\nif [ $(wc -l < ~/count) = $FAIL ]; then echo 'fatal: no' >&2; exit 128; fi\nexec {} \"$@\"\n",
            git.trim()
        ),
    );
    let token = live_token();
    sandbox.sh(&format!(
        "chmod +x ~/bin/git && git remote add a ../a && git remote add b ../b && git tag -am {token} v1 && \
         git switch -qc topic && echo {token} > a && git add a && git commit -qm A && \
         git update-ref refs/remotes/a/topic HEAD && echo {token} > b && git add b"
    ));
    let push = |name: &str| {
        format!(
            "echo {name} {name} {name} {} | checkrail validate --hook pre-push b",
            "0".repeat(40)
        )
    };
    for command in [
        "checkrail validate",
        "checkrail validate --all",
        "checkrail validate --from main",
        &push("topic"),
        &push("v1"),
    ] {
        for failing in 1.. {
            let code = format!(": > ~/count; export FAIL={failing} PATH=~/bin:$PATH; {command}");
            let run = run(sandbox.command("bash").args(["-c", &code]), b"");
            assert_ne!(run.code, 0, "query {failing} of `{command}`: {run:?}");
            if sandbox.read("../count").len() < failing {
                assert_eq!(run.code, 1, "{command}: {run:?}");
                break;
            }
        }
    }
}
