//! The part of `init` about Signs: the starter file, and a Ralph loop's settings.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use checkrail_core::Facts;
use checkrail_core::config::Config;
use checkrail_core::signs::{Sign, starter};
use serde_json::Value;
use toml_edit::DocumentMut;

use super::Output;
use crate::setup::with_style_of;
use checkrail_engine::files::text::{self, LARGE};
use checkrail_engine::files::writing;
use checkrail_engine::settings::Settings;
use checkrail_engine::settings::sign_files;
use checkrail_engine::world::CONFIG_NAME;
use checkrail_engine::world::Workspace;

/// Writes the starter file if `wanted`, or if the person says yes. Without a terminal it only says how.
pub(super) fn offer(
    wanted: bool,
    uses_gemini: bool,
    workspace: &Workspace,
    out: &mut Output,
) -> Result<()> {
    let policy = Settings::load(workspace).policy;
    let has_signs = policy.documents.iter().any(|document| !document.is_empty());
    if !wanted && (has_signs || policy.signs.enabled == Some(false)) {
        return Ok(());
    }
    let signs = if has_signs {
        Vec::new()
    } else {
        starter::for_project(&workspace.places().project, workspace)
    };
    let names = ["AGENTS.md", "GEMINI.md"];
    let is_read = |name: &&str| {
        workspace.project().join(name).exists() || *name == names[usize::from(uses_gemini)]
    };
    let guides: Vec<&str> = names.into_iter().filter(is_read).collect();
    if !wanted && !agrees(&signs, &guides, out)? {
        return Ok(());
    }
    let project = workspace.project();
    for name in &guides {
        writing::destination(&project, &project.join(name))?;
    }
    let file = sign_files::destination(workspace, &policy)?;
    for sign in &signs {
        let provenance = Some(format!("Starter set, {}", checkrail_engine::environment::today()));
        sign_files::add(&file, &Sign { provenance, ..sign.clone() }, &[])?;
        out.line(format!("Added to {}: {}", workspace.show(&file), sign.name()))?;
    }
    let line = starter::AGENT_LINE.replace(sign_files::DEFAULT_NAME, &workspace.show(&file));
    for name in guides {
        let guide = workspace.project().join(name);
        let text = text::read_if_there(&guide, LARGE);
        let text = text.with_context(|| format!("cannot read {name}"))?.unwrap_or_default();
        if !text.contains(&line) {
            let gap = ["\n\n", "\n", ""]
                [usize::from(text.ends_with('\n')) + 2 * usize::from(text.is_empty())];
            let addition = format!("{gap}{line}\n")
                .replace('\n', if text.contains("\r\n") { "\r\n" } else { "\n" });
            writing::write(&project, &guide, &(text + &addition))?;
            out.line(format!("Added to {name}: {line}"))?;
        }
    }
    Ok(())
}

fn agrees(signs: &[Sign], guides: &[&str], out: &mut Output) -> Result<bool> {
    let offer = format!(
        "a GUARDRAILS.md with {} starter Signs, and a line about it in {}",
        signs.len(),
        guides.join(" and ")
    );
    if out.is_json() || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        out.line(format!("For {offer}: checkrail init --signs"))?;
        return Ok(false);
    }
    signs.iter().try_for_each(|sign| out.line(format!("  {}", sign.name())))?;
    out.line(format!("Add {offer}? [y/N]"))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_lowercase().starts_with('y'))
}

/// Copies the four keys of the `guardrails` object into `[signs]`.
pub(super) fn import_ralph(file: &Path, workspace: &Workspace, out: &mut Output) -> Result<()> {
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
        let Some(key) = ["enabled", "path", "auto_append", "trigger_threshold"]
            .into_iter()
            .find(|key| plain(key) == plain(name))
        else {
            Output::warn(&format!("`{name}` has no counterpart, and was left out"));
            continue;
        };
        config.entry("signs").or_insert(toml_edit::table())[key] = match (key, value) {
            ("enabled" | "auto_append", Value::Bool(flag)) => toml_edit::value(*flag),
            ("path", Value::String(path)) => toml_edit::value(path),
            ("trigger_threshold", Value::Number(number))
                if number.as_i64().is_some_and(|it| it > 0) =>
            {
                toml_edit::value(number.as_i64().unwrap_or(1))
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
    Ok(out.line(format!("Imported into [signs] of {CONFIG_NAME}: {}", imported.join(", ")))?)
}
