//! Imports the settings of a Ralph loop.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use checkrail_core::config::Config;
use checkrail_engine::files::text::{self, LARGE};
use checkrail_engine::files::writing;
use checkrail_engine::world::{CONFIG_NAME, Workspace};
use serde_json::Value;
use toml_edit::DocumentMut;

use crate::setup::with_style_of;
use crate::warning::warn;

const KEYS: [&str; 4] = ["enabled", "path", "auto_append", "trigger_threshold"];

/// Copies the four keys of the `guardrails` object into `[signs]`, and returns them as written.
pub fn import(file: &Path, workspace: &Workspace) -> Result<Vec<String>> {
    let text = text::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let json: Value =
        serde_json::from_str(&text).with_context(|| format!("{} is not JSON", file.display()))?;
    let given = json["guardrails"]
        .as_object()
        .with_context(|| format!("{} has no `guardrails` object", file.display()))?;
    let config_file = workspace.project().join(CONFIG_NAME);
    let old = text::read_if_there(&config_file, LARGE)?.unwrap_or_default();
    Config::parse(&old).map_err(|error| anyhow!("{CONFIG_NAME}:{error}"))?;
    let mut config: DocumentMut = old.parse()?;
    let mut imported = Vec::new();
    for (name, value) in given {
        let plain = |name: &str| name.to_lowercase().replace(['_', '-'], "");
        let Some(key) = KEYS.into_iter().find(|key| plain(key) == plain(name)) else {
            warn(&format!("`{name}` has no counterpart, and was left out"));
            continue;
        };
        config.entry("signs").or_insert(toml_edit::table())[key] = match (key, value) {
            ("enabled" | "auto_append", Value::Bool(flag)) => toml_edit::value(*flag),
            ("path", Value::String(path)) => toml_edit::value(path),
            ("trigger_threshold", _) if let Some(times @ 1..) = value.as_i64() => {
                toml_edit::value(times)
            }
            _ => bail!("in {}, `{name}` cannot be {value}", file.display()),
        };
        imported.push(format!("{key} = {value}"));
    }
    let project = workspace.project();
    writing::write(&project, &config_file, &with_style_of(&old, &config.to_string()))?;
    // The person asked for these very settings. A path outside the project still needs trust.
    let mut trusted = workspace.store.trusted(&project);
    trusted.extend(imported.iter().map(|setting| format!("signs.{setting}")));
    workspace.store.trust(&project, &trusted)?;
    Ok(imported)
}
