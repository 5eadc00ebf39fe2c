//! Writes what each client writes when a person answers its trust question.

use std::fmt::Write;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::Sandbox;

/// The clients that skip a project's hooks, even when headless, until they are trusted.
pub const NEEDED_BY: [&str; 3] = ["codex", "gemini", "copilot"];

pub fn grant(sandbox: &Sandbox, client: &str) {
    let project = sandbox.project.to_str().unwrap();
    match client {
        "codex" => {
            let config = format!("[projects.\"{project}\"]\ntrust_level = \"trusted\"\n");
            sandbox.write("../.codex/config.toml", config + &codex_hooks(sandbox, ".codex"));
        }
        "gemini" => {
            let folders = json!({project: "TRUST_FOLDER"});
            sandbox.write("../.gemini/trustedFolders.json", folders.to_string());
        }
        "copilot" => {
            let config = json!({"trustedFolders": [project]});
            sandbox.write("../.copilot/config.json", config.to_string());
        }
        _ => {}
    }
}

/// Hooks in the user's own settings need less.
pub fn grant_for_user(sandbox: &Sandbox, client: &str) {
    match client {
        "codex" => sandbox.write("../.codex/config.toml", codex_hooks(sandbox, "../.codex")),
        "gemini" => grant(sandbox, client),
        _ => {}
    }
}

/// What Codex's `/hooks` records for each handler in `folder`.
fn codex_hooks(sandbox: &Sandbox, folder: &str) -> String {
    let name = format!("{folder}/hooks.json");
    let settings: Value = serde_json::from_str(&sandbox.read(&name)).unwrap();
    let mut config = String::new();
    for (event, groups) in settings["hooks"].as_object().unwrap() {
        let mark =
            |letter: char| format!("{}{letter}", if letter.is_uppercase() { "_" } else { "" });
        let event = event.chars().map(mark).collect::<String>()[1..].to_lowercase();
        let Value::Object(handler) = &groups[0]["hooks"][0] else { panic!("{groups}") };
        let pinned = format!(
            r#"{{"event_name":"{event}","hooks":[{{"async":false,"command":{},"timeout":{},"type":"command"}}]}}"#,
            handler["command"], handler["timeout"]
        );
        let (file, hash) = (sandbox.path(&name), hex::encode(Sha256::digest(pinned)));
        writeln!(config, "[hooks.state.\"{}:{event}:0:0\"]", file.display()).unwrap();
        writeln!(config, "trusted_hash = \"sha256:{hash}\"").unwrap();
    }
    config
}
