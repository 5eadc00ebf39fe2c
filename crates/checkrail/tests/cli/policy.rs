//! `checkrail.toml`, the user config and trust.

use serde_json::json;

use crate::support::{Agent, Sandbox};

const POLICY: &str = r#"
[paths]
forbid = ["vendor/**"]
ask    = ["db/migrations/**", "*.lock"]

[[rule]]
id      = "use-pnpm"
command = "npm install"
action  = "deny"
message = "This project uses pnpm."
matches = ["cd web && npm install left-pad"]
ignores = ["pnpm install"]

[[rule]]
id   = "keep-issues"
tool = "mcp__github__delete_*"
"#;

fn configured() -> Sandbox {
    let sandbox = Sandbox::repository();
    for name in ["vendor/lib/a.c", "db/migrations/1.sql", "web/deep/yarn.lock"] {
        sandbox.write(name, "committed\n");
    }
    sandbox.write("checkrail.toml", POLICY);
    sandbox.sh("git add vendor db web checkrail.toml && git commit -qm Policy");
    sandbox
}

#[test]
fn a_forbidden_path_is_forbidden_by_every_route() {
    let sandbox = configured();
    sandbox.sh("ln -s vendor/lib shortcut");
    let routes = [
        "sed -i s/a/b/ vendor/lib/a.c",
        "echo x >> vendor/lib/a.c",
        "python3 -c \"open('vendor/new.c', 'w').write('x')\"",
        "node -e \"fs.unlinkSync('vendor/lib/a.c')\"",
        "cd vendor && touch new.c",
        "cp README.md vendor/",
        "mv vendor third-party",
        "git rm -r vendor",
        "npx prettier --write vendor",
        "git checkout HEAD~1 -- vendor",
        "tee shortcut/a.c < README.md",
        "find . -name '*.c' -exec sed -i s/a/b/ {} +",
        "tar xf /tmp/a.tar -C vendor",
        "git apply <<'EOF'\n--- a/vendor/lib/a.c\n+++ b/vendor/lib/a.c\n@@ -1 +1 @@\n-a\n+b\nEOF",
    ];
    sandbox.expect(&routes.map(|route| (route, "deny paths.forbid")));
    sandbox.expect(&[
        ("cat vendor/lib/a.c && cp -r vendor /tmp/vendor-copy", "pass"),
        ("rm -rf db", "ask paths.ask"),
        ("rm -rf web", "ask paths.ask"),
    ]);
    let edit =
        json!({"file_path": sandbox.path("vendor/lib/a.c"), "old_string": "a", "new_string": "b"});
    assert_eq!(Agent::midway(&sandbox, "s").propose("Edit", edit).action, "deny");
}

#[test]
fn user_rules_match_commands_and_tools_and_test_themselves() {
    let sandbox = configured();
    sandbox.expect(&[
        ("sudo npm --silent install x", "deny use-pnpm"),
        ("echo npm install; npm run install", "pass"),
    ]);
    let agent = Agent::midway(&sandbox, "s");
    assert_eq!(agent.propose("mcp__github__delete_issue", json!({})).action, "ask");
    assert_eq!(agent.propose("mcp__github__get_issue", json!({})).action, "pass");
    assert_eq!(sandbox.checkrail(&["rules", "test"]).ok().stdout, "2 examples, 0 failed\n");
    assert!(
        sandbox.checkrail(&["rules", "use-pnpm"]).ok().stdout.contains("This project uses pnpm.")
    );

    sandbox.write("checkrail.toml", POLICY.replace("\"pnpm install\"", "\"npm install\""));
    let run = sandbox.checkrail(&["rules", "test"]);
    assert!(run.code == 1 && run.stdout.contains("use-pnpm should ignore: npm install"), "{run:?}");
}

#[test]
fn a_project_loosens_only_what_is_trusted() {
    let sandbox = Sandbox::repository();
    let exception = "[override.\"files.untracked\"]\nexcept_paths = [\"notes.md\"]\n";
    sandbox.write("checkrail.toml", exception);
    sandbox.expect(&[("rm notes.md", "ask files.untracked config.untrusted")]);
    assert!(sandbox.checkrail(&["trust"]).ok().stdout.contains("notes.md"));
    sandbox.expect(&[("rm notes.md", "pass")]);

    sandbox
        .write("checkrail.toml", format!("{exception}[override.\"git.*\"]\naction = \"pass\"\n"));
    sandbox.expect(&[("rm notes.md; git push -f", "ask git.force-push config.untrusted")]);
    sandbox.checkrail(&["trust", "--revoke"]).ok();
    sandbox.expect(&[("rm notes.md", "ask files.untracked config.untrusted")]);
}

#[test]
fn the_user_config_needs_no_trust() {
    let sandbox = Sandbox::repository();
    let config = "[override.\"infra.*\"]\naction = \"warn\"\n[override.\"git.force-push\"]\nexcept_commands = \"git push origin staging\"\n";
    sandbox.write("../.config/checkrail/config.toml", config);
    sandbox.expect(&[
        ("terraform destroy", "warn infra.terraform-destroy"),
        ("git push -f origin staging", "pass"),
        ("git push -f origin staging; git push -f origin main", "ask git.force-push"),
    ]);
}

#[test]
fn a_broken_config_keeps_the_last_good_policy_and_warns_once() {
    let sandbox = configured();
    let agent = Agent::midway(&sandbox, "s");
    assert_eq!(agent.attempt("ls").action, "pass");
    sandbox.write("checkrail.toml", POLICY.replace("forbid =", "forbidden ="));
    let first = agent.attempt("ls");
    assert!(
        first.action == "warn"
            && first.text.contains("checkrail.toml:3: unknown field `forbidden`"),
        "{first:?}"
    );
    assert_eq!(agent.attempt("ls").action, "pass");
    assert_eq!(agent.attempt("npm install").action, "deny");
    assert_eq!(agent.attempt("rm notes.md").action, "ask");
}

#[test]
fn an_override_of_no_rule_is_reported() {
    let sandbox = Sandbox::repository();
    sandbox.write("checkrail.toml", "\n[override.\"git.force_push\"]\naction = \"deny\"\n");
    assert!(
        sandbox
            .checkrail(&["check", "ls"])
            .stdout
            .contains("checkrail.toml:2: there is no rule `git.force_push`")
    );
}
