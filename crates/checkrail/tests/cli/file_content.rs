//! Checkrail reads files to learn what a call would do. Nothing that it says quotes them.

use serde_json::json;

use crate::support::{Agent, BINARY, Sandbox, run};

/// The word that the files hold, in the forms that the commands below give it.
const FORMS: [&str; 2] = ["marmalade", "armalad"];

fn with_private_files() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.write("../private", "marmalade\n");
    sandbox.write("../vars", "NAME=marmalade\n");
    sandbox.write("../drop.sql", "DROP TABLE marmalade;\n");
    sandbox.write("../broken.sh", "if marmalade; then fi marmalade (\n");
    let script = "#!/bin/sh\nterraform destroy -var key=marmalade\necho $MARMALADE_TOKEN\n";
    sandbox.write("../deploy.sh", script);
    sandbox.write("package.json", r#"{"scripts": {"wipe": "rm -rf /x/marmalade"}}"#);
    sandbox
}

#[track_caller]
fn assert_silent(text: &str, about: &str) {
    let text = text.to_lowercase();
    assert!(!FORMS.iter().any(|form| text.contains(form)), "{about}: {text}");
}

#[test]
fn no_door_quotes_a_file() {
    let sandbox = with_private_files();
    sandbox.write("checkrail.toml", "[sandbox]\nwrite = [\".\"]\n");
    for (number, command) in [
        "rm \"/x/$(cat ~/private)\"",
        "rm \"/x/$(< ~/private)\"",
        "rm \"/x/$(cat ~/private)/$UNKNOWN\"",
        "rm \"/dev/null/$(cat ~/private)\"",
        "rm \"/x/$(cat ~/private)LONG\"",
        "ls; rm \"$(cat ~/private)LONG\" /x/a; ls",
        "read name < ~/private; rm \"/x/${name#m}\"",
        "source ~/vars; rm -rf /x/$NAME",
        "cd /x; xargs rm < ~/private",
        "cd \"/x/$(cat ~/private)\" && rm a; git reset --hard",
        "cp ~/private copy; ssh host rm -rf \"/x/$(cat copy)\"",
        "rm \"$(cat ~/private)\"; terraform destroy \"$(cat ~/private)\"",
        "git push --force origin \"$(cat ~/private)\"; rm \"/x/$(cat ~/private)\"",
        "python3 -c \"import os; os.remove('/x/' + open('../private').read())\"",
        "psql < ~/drop.sql",
        "sh ~/deploy.sh",
        "bash ~/broken.sh",
        "npm run wipe",
    ]
    .into_iter()
    .enumerate()
    {
        // A name that is too long makes the disk fail, which is a finding of its own.
        let command = &command.replace("LONG", &"a".repeat(300));
        let checked = sandbox.checkrail(&["check", command]);
        assert_eq!(checked.code, 1, "{command}: {checked:?}");
        assert_silent(&checked.stdout, command);
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        let call = Agent::midway(&sandbox, &number.to_string()).payload("PreToolUse", call);
        for client in ["claude", "codex"] {
            assert_silent(&sandbox.hook(&[client], &call).stdout, command);
        }
        // The same code answers over HTTP and MCP.
        let request = json!({"kind": "command", "text": command}).to_string();
        let reply = run(sandbox.command(BINARY).arg("query"), request.as_bytes());
        assert_silent(&reply.stdout, command);
    }
    assert_silent(&sandbox.checkrail(&["log", "--json", "--events"]).ok().stdout, "the journal");
    assert_silent(&sandbox.checkrail(&["approve", "--json"]).ok().stdout, "the held calls");
}

#[test]
fn a_finding_still_names_real_files_and_what_the_call_spells_out() {
    let sandbox = with_private_files();
    sandbox.write("list", "notes.md\n");
    let agent = Agent::midway(&sandbox, "s");
    for (command, expected) in [
        ("xargs rm < list", "`notes.md`"),
        ("sh ~/deploy.sh", "`terraform destroy …`"),
        ("psql < ~/drop.sql", "`DROP TABLE …`"),
        ("source ~/vars; terraform destroy -target=db", "`terraform destroy -target=db`"),
    ] {
        let answer = agent.attempt(command);
        assert!(answer.text.contains(expected), "{command}: {answer:?}");
    }
}
