//! Exact checks on messages, and the sandbox.

use serde_json::{Value, json};

use crate::model::with_stdin;
use crate::support::{Agent, Sandbox, live_token};

fn with_config(config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("checkrail.toml", config);
    sandbox
}

fn query(sandbox: &Sandbox, check: &Value) -> Value {
    with_stdin(sandbox, &["query"], &check.to_string()).json()
}

#[test]
fn each_kind_of_screen_stops_its_text_and_no_other() {
    let token = live_token();
    for (setting, stopped, passed) in [
        ("personal_data = [\"card\"]", "Pay 4111 1111 1111 1111", "Pay 4111 1111 1111 1112"),
        ("secrets = true", &token, "ghp_yourtoken"),
        ("keywords = [\"Acme Corp\"]", "try ACME corp!", "acme corporation"),
        (
            "allow_urls = [\"example.com\"]", "https://example.com.test/",
            "https://docs.example.com/a",
        ),
        ("deny_urls = [\"paste.test\"]", "see www.paste.test/1", "https://example.com"),
        ("json_schema = { type = \"object\", required = [\"a\"] }", "{}", "{\"a\": 1}"),
    ] {
        let sandbox = with_config(&format!("[[screen]]\nname = \"own\"\n{setting}"));
        let verdict =
            |text| query(&sandbox, &json!({"kind": "answer", "text": text}))["verdict"].clone();
        assert_eq!([stopped, passed].map(verdict), ["deny", "pass"], "{setting}");
    }
}

#[test]
fn text_is_masked_where_it_can_be_and_blocked_where_it_cannot() {
    let sandbox = with_config(
        "[[screen]]\nname = \"pii\"\npersonal_data = [\"email\", \"phone\"]\nmask = true",
    );
    let text = "Write to ana@example.org or call +44 20 7946 0958.";
    let masked = query(&sandbox, &json!({"kind": "prompt", "text": text, "mask": true}));
    assert_eq!(masked["text"], "Write to [e-mail address] or call [phone number].");
    assert_eq!(masked["fail"], false);
    let payload = Agent::midway(&sandbox, "s").payload("UserPromptSubmit", json!({"prompt": text}));
    let reply = sandbox.hook(&["claude"], payload);
    assert_eq!(reply.json()["decision"], "block");
    let journal = sandbox.checkrail(&["log", "--events", "--json"]).stdout;
    assert!(journal.contains("[e-mail address]") && !(journal + &reply.stdout).contains("ana@"));
}

#[test]
fn a_screen_that_would_do_nothing_is_a_mistake() {
    for setting in
        ["", "keywords = [\"\"]", "json_schema = { typ = \"object\" }", "personal_data = [\"x\"]"]
    {
        let sandbox = with_config(&format!("[[screen]]\nname = \"own\"\n{setting}"));
        assert_eq!(sandbox.verdict("ls"), "warn config.broken", "{setting}");
    }
}

#[test]
fn the_sandbox_holds_on_every_route() {
    let sandbox = with_config("[sandbox]\nwrite = [\"out\"]\nread = [\"data\"]");
    sandbox.sh("mkdir out data && echo a > data/a && echo b > b && ln -s .. out/up");
    sandbox.expect(&[
        ("cp data/a out/a 2>/dev/null; cat out/a", "pass"),
        ("echo x > out/log-$RANDOM", "pass"),
        ("touch outside", "deny sandbox.write"),
        ("touch out/../c", "deny sandbox.write"),
        ("touch out/up/c", "deny sandbox.write"),
        ("mv data/a out/a", "deny sandbox.write"),
        ("python3 -c \"open('c', 'w').write('x')\"", "deny sandbox.write"),
        ("touch \"$(some-tool)\"", "ask sandbox.write"),
        ("cat b", "deny sandbox.read"),
    ]);
    let write =
        json!({"kind": "call", "tool": "write_file", "arguments": {"path": "c", "content": "x"}});
    assert_eq!(query(&sandbox, &write)["findings"][0]["rule"], "sandbox.write");
}

#[test]
fn structured_data_is_screened_and_its_passwords_stay_out_of_the_journal() {
    let sandbox = crate::support::Sandbox::repository();
    sandbox.write(
        "checkrail.toml",
        "[[screen]]\nname = \"p\"\nsecrets = true\npersonal_data = [\"email\", \"card\"]\n",
    );
    let agent = crate::support::Agent::start(&sandbox);
    let login = serde_json::json!({"user": "bob", "env": {"DB_PASSWORD": "Hunter2 Xy1z"}});
    agent.propose("mcp__db__login", login.clone());
    for response in [
        serde_json::json!({"jane@corp.io": "admin"}),
        serde_json::json!({"card": 4_111_111_111_111_111_u64}),
        serde_json::json!("pay\u{A0}4111\u{A0}1111\u{A0}1111\u{A0}1111"),
        serde_json::json!("postgres://u:Other2Xy5z@prod-db:5432/a"),
    ] {
        let result = serde_json::json!({"tool_name": "mcp__db__login", "tool_input": login, "tool_response": response});
        assert!(agent.send("PostToolUse", result).context.contains("screen"), "{response}");
    }
    assert!(!sandbox.checkrail(&["log", "--events", "--json"]).stdout.contains("Xy1z"));
}
