//! Lessons in a session: found, matched, shown once, and within their budget.

use serde_json::json;

use crate::support::{Agent, BINARY, Sandbox, run};

pub fn lesson(front: &str, text: &str) -> String {
    format!("---\n{front}\n---\n# Title\n\n{text}\n")
}

fn with_lesson(front: &str) -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.write("lessons/git/a.md", lesson(front, "Mind the gap."));
    sandbox
}

pub fn ask(agent: &Agent, prompt: &str) -> String {
    agent.send("UserPromptSubmit", json!({"prompt": prompt})).context
}

#[test]
fn a_lesson_comes_once_in_each_context() {
    let sandbox = with_lesson("match:\n  keywords: [merge conflict]");
    let agent = Agent::start(&sandbox);
    assert_eq!(ask(&agent, "thanks, that looks good"), "");
    assert!(
        ask(&agent, "A Merge\nconflict!")
            .contains("From lessons/git/a.md:\n# Title\n\nMind the gap.")
    );
    assert_eq!(agent.attempt("echo merge conflict").context, "");
    agent.send("SessionStart", json!({"source": "compact"}));
    assert!(agent.fail("git merge x", "Merge conflict in a").1.context.contains("Mind the gap."));
    let subagent = Agent { subagent: Some("sub"), ..Agent::midway(&sandbox, &agent.session) };
    assert!(subagent.attempt("echo merge conflict").context.contains("Mind the gap."));
}

#[test]
fn a_holding_lesson_refuses_its_call_once() {
    let sandbox = Sandbox::repository();
    sandbox.checkrail(&["lessons", "new", "--starters"]).ok();
    assert_eq!(sandbox.checkrail(&["lessons", "lint"]).ok().stdout, "Read 6 lessons.\n");
    let (agent, command) = (Agent::start(&sandbox), "git worktree add -b fix ../fix origin/master");
    for mention in [
        format!("grep '{command}' README.md"),
        format!("echo {command}"),
        format!("cat > new.md <<E\n{command}\nE"),
    ] {
        assert_eq!(agent.attempt(&mention).action, "pass", "{mention}");
    }
    let held = agent.attempt(command);
    assert!(held.stops() && held.text.contains("--no-track"), "{held:?}");
    assert!(!agent.attempt(command).stops());
}

#[test]
fn tools_globs_clients_and_categories() {
    let fires = |front: &str, category: &str| {
        let sandbox = with_lesson(front);
        let call = json!({"tool_name": "Write", "tool_input": {"file_path": sandbox.path("src/new.c"), "content": "c"}});
        let payload = Agent::midway(&sandbox, "s").payload("PreToolUse", call);
        let mut hook = sandbox.command(BINARY);
        run(hook.args(["hook", "claude"]).env("CASCADE_CATEGORY", category), payload.as_bytes())
            .stdout
            .contains("Mind the gap")
    };
    let for_code = "match:\n  tools: save\n  session_categories: [code]";
    for (front, category, expected) in [
        ("match:\n  tools: [Save]", "", true),
        ("match:\n  tools: [shell]", "", false),
        ("globs: *.h,*.c", "", true),
        ("globs: *.rs", "", false),
        (for_code, "", true),
        (for_code, "Code", true),
        (for_code, "triage", false),
        ("match:\n  tools: save\nmetadata:\n  harness: [claude-code]", "", true),
        ("match:\n  tools: save\nmetadata:\n  harness: [codex]", "", false),
        ("match:\n  tools: save\nstatus: Active", "", true),
        ("match:\n  tools: save\nstatus: archived", "", false),
    ] {
        assert_eq!(fires(front, category), expected, "{front} in {category}");
    }
}

#[test]
fn an_edit_takes_effect_at_once_however_the_file_is_saved() {
    let sandbox = with_lesson("match:\n  keywords: [one]");
    let matching = |text| sandbox.checkrail(&["lessons", "match", text, "--json"]).ok().json();
    assert_eq!(matching("one")[0]["path"], "lessons/git/a.md");
    sandbox.write("lessons/git/a.md", lesson("match:\n  keywords: [two]", "Mind the gap."));
    assert_eq!((matching("one"), &matching("two")[0]["fired"]), (json!([]), &json!(["two"])));
    sandbox.write(
        "lessons/git/a.md",
        format!("\u{FEFF}\n{}", lesson("Match:\n  Keywords: Six", "")).replace('\n', "\r\n"),
    );
    assert_eq!(matching("six")[0]["title"], "Title");
}

#[test]
fn one_bad_file_costs_only_itself_and_is_reported_once() {
    let sandbox = with_lesson("match:\n  keywords: [gap]");
    sandbox.write("lessons/b.md", lesson("status: active\nmatch: [", ""));
    sandbox.write("lessons/c.md", lesson("match:\n  patterns: ['(']", ""));
    sandbox.write("lessons/d.md", b"\0\0");
    sandbox.write("lessons/course.md", "---\ntitle: a: b\n---\nNo lesson of ours.");
    let agent = Agent::midway(&sandbox, "s");
    let told = ask(&agent, "gap");
    assert!(
        told.contains("Mind the gap.") && told.contains("lessons/b.md:") && told.contains("2 more"),
        "{told}"
    );
    assert_eq!((told.matches("lesson.broken").count(), ask(&agent, "gap").as_str()), (1, ""));
    let lint = sandbox.checkrail(&["lessons", "lint"]);
    assert!(lint.code == 1 && lint.stdout.contains("lessons/c.md:3: the pattern"), "{lint:?}");
}

#[test]
fn named_folders_are_read_but_not_twice_and_not_from_outside() {
    let sandbox = Sandbox::repository();
    for name in
        ["lessons/a", "more/a", "more/b", "ours/c", ".claude/skills/d/SKILL", "../outside/e"]
    {
        sandbox.write(&format!("{name}.md"), lesson("keywords: gap", &format!("Text of {name}.")));
    }
    sandbox.write("gptme.toml", "[lessons]\ndirs = [\"lessons\", \"more\"]\n");
    sandbox.write("checkrail.toml", "[lessons]\ndirs = [\"ours\", \".claude/skills\"]\n");
    sandbox.sh("ln -s ../../outside/e.md lessons/e.md && ln -s . lessons/again");
    let agent = Agent::midway(&sandbox, "s");
    let told = ask(&agent, "gap") + &ask(&agent, "gap");
    assert!(["lessons/a", "more/b", "ours/c"].iter().all(|it| told.contains(it)), "{told}");
    assert!(told.matches("Text of").count() == 3 && told.contains("checkrail trust"), "{told}");
    let prompt = json!({"logdir": "g", "cwd": sandbox.project, "last_user": {"content": "gap"}});
    let under_gptme = sandbox.hook(&["gptme", "turn.pre"], prompt.to_string()).stdout;
    assert!(
        under_gptme.matches("Text of").count() == 1 && under_gptme.contains("ours/c"),
        "{under_gptme}"
    );
    sandbox.checkrail(&["trust"]).ok();
    assert!(ask(&agent, "gap").contains("Text of ../outside/e"));
}

#[test]
fn over_the_budget_the_choice_is_sampled() {
    let sandbox = Sandbox::repository();
    sandbox.configure("[lessons]\nbudget_tokens = 150\n");
    for name in ["a", "b"] {
        sandbox.write(&format!("lessons/{name}.md"), lesson("keywords: gap", &"word ".repeat(80)));
    }
    let chose_first = |session: u32| {
        let agent = Agent::midway(&sandbox, &session.to_string());
        let told = ask(&agent, "gap") + &ask(&agent, "gap");
        assert_eq!(told.matches("From lessons/").count(), 1);
        told.contains("a.md")
    };
    let first = chose_first(0);
    assert!((1..60).any(|session| chose_first(session) != first));
}
