//! Signs in a session: delivered, shown again, enforced and protected.

use serde_json::json;

use crate::support::{Agent, Sandbox};

const SIGNS: &str = r"# GUARDRAILS.md

Allowed: Read /src/**, Write /tests/** (with review)
Forbidden: /node_modules/**, /.git/**, anything in production

## SIGN #1: Use pnpm
**Instruction:** Install with `pnpm add`.
**Enforce:** deny command `npm install`

## SIGN #2: Schema
**Trigger:** Changing db/schema.sql
**Instruction:** Add a migration.
**Enforce:** ask write `db/schema.sql`

## SIGN #3: No console
**Instruction:** Use the logger.
**Enforce:** deny content `console\.log\(` in `src/**`

## SIGN #4: Green first
**Instruction:** Test before you commit.
**Enforce:** require `cargo test` before `git commit`

## SIGN #5: Migrations
**Instruction:** Plan them.
**Enforce:** plan command `prisma migrate deploy`

## SIGN #6: Stale index
**Trigger:** Running `make search`, editing `index/*.cfg`, or ESTALE
**Instruction:** Reindex first.
";

fn signed() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.write("GUARDRAILS.md", SIGNS);
    sandbox.write("src/old.js", "console.log('was here');\nlet a;\n");
    sandbox.sh("git add GUARDRAILS.md src/old.js && git commit -qm Signs");
    sandbox
}

#[test]
fn signs_come_at_start_after_compaction_and_to_subagents() {
    let sandbox = signed();
    let agent = Agent::midway(&sandbox, "s");
    let has_signs = |answer: crate::support::Answer| {
        answer.context.contains("Reindex first.")
            && answer.context.contains("anything in production")
    };
    assert!(has_signs(agent.send("SessionStart", json!({"source": "startup"}))));
    assert!(!has_signs(agent.prompt()) && !has_signs(agent.attempt("ls")));
    agent.send("PreCompact", json!({}));
    assert!(has_signs(agent.send("SessionStart", json!({"source": "compact"}))));
    assert!(has_signs(
        Agent { subagent: Some("a"), ..Agent::midway(&sandbox, "s") }
            .send("SubagentStart", json!({}))
    ));
    sandbox.checkrail(&["sign", "add", "--instruction", "Brand new."]).ok();
    assert!(agent.prompt().context.contains("Brand new."));
}

#[test]
fn plain_rules_come_as_they_are_and_a_template_not_at_all() {
    for (name, is_given) in [("10-free-rules.md", true), ("09-template-only.md", false)] {
        let (sandbox, text) = (
            Sandbox::new(),
            std::fs::read_to_string(crate::support::repository_file(&format!(
                "tests/signs/{name}"
            )))
            .unwrap(),
        );
        sandbox.write("GUARDRAILS.md", &text);
        let context = Agent::midway(&sandbox, "s").send("SessionStart", json!({})).context;
        assert!(
            if is_given { context.ends_with(text.trim()) } else { context.is_empty() },
            "{context}"
        );
    }
}

#[test]
fn signs_past_the_cap_are_ranked_and_never_cut() {
    let sandbox = Sandbox::new();
    let sign = |number| {
        format!(
            "### Sign: Rule {number}\n- **Trigger**: Editing `f{number}.rs`\n- **Instruction**: {}End {number}.\n\n",
            "word ".repeat(60)
        )
    };
    sandbox.write(
        "GUARDRAILS.md",
        format!(
            "### Sign: Oldest\n- **Instruction**: Never guess.\n\n{}",
            (0..80).map(sign).collect::<String>()
        ),
    );
    let context = Agent::midway(&sandbox, "s").send("SessionStart", json!({})).context;
    let given = context.matches("Sign: Rule").count();
    assert!(
        context.len() <= 10_000 && given > 10 && context.matches("End ").count() == given,
        "{context}"
    );
    assert!(
        context.contains("Never guess.")
            && context.contains(&format!(
                "{} more did not fit here. Read them in GUARDRAILS.md",
                80 - given
            ))
    );
}

#[test]
fn a_sign_is_shown_again_when_what_it_names_comes_up() {
    let sandbox = signed();
    let agent = Agent::start(&sandbox);
    let is_shown = |answer: crate::support::Answer| {
        answer.action == "note" && answer.context.contains("Reindex first.")
    };
    assert!(!is_shown(agent.attempt("make test; echo make search")));
    assert!(
        is_shown(agent.attempt("cd src && make -j2 search"))
            && !is_shown(agent.attempt("make search"))
    );
    agent.prompt();
    assert!(is_shown(agent.attempt("sed -i s/a/b/ index/main.cfg")));
    agent.prompt();
    assert!(is_shown(agent.fail("./find x", "open: ESTALE (116)").1));
}

#[test]
fn enforced_lines_hold_by_every_route() {
    let sandbox = signed();
    sandbox.expect(&[
        ("cd web && sudo npm install left-pad", "deny sign.use-pnpm"),
        ("echo x >> db/schema.sql", "ask sign.schema"),
        ("sed -i 's/let a;/console.log(a);/' src/old.js", "deny sign.no-console"),
        ("sed -i '1a console.log(1)' src/old.js", "deny sign.no-console"),
        ("python3 -c \"p='src/old.js'; s=open(p).read(); open(p,'w').write(s.replace('let a', 'console.log(a)'))\"", "deny sign.no-console"),
        ("echo \"console.log('was here');\" >> src/old.js", "deny sign.no-console"),
        ("echo 'console.log(1)' > /tmp/a.js && cp /tmp/a.js src/a.js", "deny sign.no-console"),
        ("sed -i '/console.log(/d; s/console.log(x)/log(x)/' src/old.js", "pass"),
        ("git mv src/old.js src/new.js; echo 'console.log(1)' > tool.js", "pass"),
        ("cat node_modules/left-pad/index.js", "deny sign.boundary"),
        ("rm -rf node_modules", "deny sign.boundary"),
        ("echo x >> .git/info/exclude", "deny sign.boundary"),
        ("pnpm install && git add src && git gc && cat README.md src/lib.rs && touch docs.md", "pass"),
        ("touch tests/new.rs", "ask sign.boundary"),
    ]);
    let agent = Agent::start(&sandbox);
    agent.write("src/old.js", "console.log('was here');\nlet b;\n");
    let answer = agent.propose("Edit", json!({"file_path": sandbox.path("src/old.js"), "old_string": "let b", "new_string": "console.log(b)"}));
    assert!(answer.action == "deny" && answer.text.contains("Use the logger."), "{answer:?}");
}

#[test]
fn lint_shows_what_is_understood_and_a_broken_line_keeps_the_last_good_rule() {
    let sandbox = signed();
    let report = sandbox.checkrail(&["sign", "lint"]).ok().stdout;
    for text in [
        "6 Signs",
        "deny running `npm install`",
        "anything in production => not understood",
        "ask changing `./tests/**`",
    ] {
        assert!(report.contains(text), "{report}");
    }
    sandbox.write(
        "GUARDRAILS.md",
        SIGNS.replace("deny command", "block command").replace(r"log\(", "log("),
    );
    let report = sandbox.checkrail(&["sign", "lint"]);
    assert!(
        report.code == 1
            && report.stdout.contains("GUARDRAILS.md:8")
            && report.stdout.contains("regular expression"),
        "{report:?}"
    );
    sandbox.expect(&[("npm install", "deny sign.use-pnpm config.broken")]);
}

#[test]
fn require_means_succeeded_since_the_last_edit() {
    let sandbox = signed();
    let agent = Agent::start(&sandbox);
    let may_commit = || !agent.attempt("git commit -am work").stops();
    assert!(!may_commit());
    agent.fail("cargo test", "1 failed");
    for hidden in [
        "cargo test | tail", "cargo test || true", "cargo test; echo done", "echo cargo test",
        "cargo test --help", "cargo test --no-run", "cargo test &",
    ] {
        agent.succeed(hidden);
        assert!(!may_commit(), "{hidden}");
    }
    agent.pretend("Bash", json!({"command": "cargo test", "run_in_background": true}), 0, "");
    assert!(!may_commit());
    agent.succeed("set -o pipefail; cd . && cargo test --all 2>&1 | tail");
    agent.succeed("echo Work > .git/MESSAGE");
    assert!(
        may_commit() && agent.attempt("sed -i s/a/b/ src/lib.rs && git commit -am work").stops()
    );
    agent.edit("src/lib.rs", "old", "new");
    assert!(!may_commit() && !agent.attempt("cargo test && git commit -am work").stops());
    agent.succeed("cargo test");
    sandbox.write("README.md", "Edited by something unseen.\n");
    assert!(!may_commit());
}

#[test]
fn a_plan_covers_only_its_commands_and_only_once() {
    let sandbox = signed();
    let (agent, command) = (Agent::start(&sandbox), "npx prisma migrate deploy");
    assert!(agent.attempt(command).text.contains("checkrail sign plan"));
    let plan = [
        "sign", "plan", "--json", "--what", "Add a column", "--why", "For search", "--rollback",
        "Drop it", "--command", command,
    ];
    let code = sandbox.checkrail(&plan).ok().json()["code"].as_str().unwrap().to_owned();
    let asked = agent.attempt(command);
    assert!(
        asked.action == "ask"
            && asked.text.contains("Rollback: Drop it")
            && asked.text.contains("run prisma migrate deploy"),
        "{asked:?}"
    );
    assert_eq!(agent.attempt(&format!("checkrail approve {code}")).action, "deny");
    assert!(sandbox.checkrail(&["approve", &code]).ok().stdout.contains("Why: For search"));
    assert_eq!(agent.attempt(&format!("DATABASE_URL=prod {command}")).action, "deny");
    assert_eq!([(); 2].map(|()| agent.attempt(command).stops()), [false, true]);
}

#[test]
fn enforce_shows_its_record_and_then_adds_the_line() {
    let sandbox = signed();
    let agent = Agent::start(&sandbox);
    for command in ["make search", "make test", "cd src; make search"] {
        agent.succeed(command);
    }
    let enforce = |rule, extra: &[&str]| {
        sandbox.checkrail(&[&["sign", "enforce", "Stale index", rule], extra].concat())
    };
    assert!(
        enforce("limit 1 command `make` per session", &["--dry-run"])
            .ok()
            .stdout
            .contains("stopped 2 of the 3 calls")
    );
    assert_eq!(
        (enforce("deny make", &[]).code, sandbox.read("GUARDRAILS.md")),
        (2, SIGNS.to_owned())
    );
    assert!(enforce("ask command `make search`", &[]).ok().stdout.contains("cd src; make search"));
    assert_eq!(
        sandbox.read("GUARDRAILS.md"),
        format!("{SIGNS}**Enforce:** ask command `make search`\n")
    );
}

#[test]
fn the_agent_may_add_signs_but_not_weaken_them() {
    let sandbox = signed();
    let weakened = "ask checks.sign-weakened";
    sandbox.expect(&[
        ("checkrail sign add --instruction 'Be brief.'", "pass"),
        ("printf '\\n## SIGN #7\\n**Instruction:** Be brief.\\n' >> GUARDRAILS.md", "pass"),
        ("echo 'Unless you are in a hurry.' >> GUARDRAILS.md", weakened),
        ("checkrail sign remove 1", "ask checks.sign-remove"),
        ("sed -i /Enforce/d GUARDRAILS.md", weakened),
        ("rm GUARDRAILS.md", weakened),
        ("git mv GUARDRAILS.md old.md", weakened),
    ]);
    let (agent, file) = (Agent::start(&sandbox), sandbox.path("GUARDRAILS.md"));
    let edit = |old: &str, new: &str| {
        agent
            .propose("Edit", json!({"file_path": file, "old_string": old, "new_string": new}))
            .stops()
    };
    assert!(!edit("## SIGN #6", "## SIGN #9\n**Instruction:** Be brief.\n\n## SIGN #6"));
    assert!(
        edit("deny command", "note command")
            && edit("Add a migration.", "Maybe add one.")
            && edit(
                "**Instruction:** Reindex first.",
                "<!--\n**Instruction:** Reindex first.\n-->"
            )
            && edit("/node_modules/**, ", "")
    );
    assert!(!agent.propose("Write", json!({"file_path": file, "content": format!("{SIGNS}\n## SIGN #7\n**Instruction:** New.\n")})).stops());
}

#[test]
fn no_text_beside_or_inside_a_sign_is_lost_or_unprotected() {
    let sandbox = Sandbox::repository();
    let text = "# Rules\n\nNever deploy on Friday.\n\n## Sign: Cache\nIt goes stale.\n\n**Instruction:** Clear it.\n\
                **Exception:** Not in CI.\n**Provenance:** Review\n\nAsk the owner first.\n<!-- Hidden. -->\n";
    sandbox.write("GUARDRAILS.md", text);
    let context = Agent::midway(&sandbox, "s").send("SessionStart", json!({})).context;
    assert!(!context.contains("Hidden"));
    let agent = Agent::start(&sandbox);
    for rule in ["Never deploy on Friday.", "It goes stale.", "Not in CI.", "Ask the owner first."]
    {
        assert!(context.contains(rule), "{rule}: {context}");
        let edit = json!({"file_path": sandbox.path("GUARDRAILS.md"), "old_string": rule, "new_string": ""});
        assert!(agent.propose("Edit", edit).stops(), "{rule}");
    }
}

#[test]
fn a_qualifier_is_obeyed_or_the_line_is_not_enforced() {
    let sandbox = Sandbox::repository();
    let text = "Forbidden: /src/** (read only), /docs/** (except /docs/a.md)\nMax 1 tool calls per iteration for Stripe\n\
                Max 5 API calls per session\nEnforced: deny command `yarn`\nEnforce: deny command `a && b`\nEnforce: deny tool `Bash`\n";
    sandbox.write("GUARDRAILS.md", text);
    let lint = sandbox.checkrail(&["sign", "lint", "--json"]).json();
    let statuses: Vec<_> =
        lint.as_array().unwrap().iter().map(|it| it["status"].as_str().unwrap()).collect();
    assert_eq!(statuses.join(" "), "read enforced enforced ignored ignored enforced error error");
    let agent = Agent::start(&sandbox);
    let stops =
        ["cat src/lib.rs", "touch src/new.rs", "touch docs/a.md", "touch docs/b.md", "yarn"]
            .map(|it| agent.attempt(it).stops());
    assert_eq!(stops, [false, true, false, true, true]);
}
