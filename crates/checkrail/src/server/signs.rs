//! Listing and adding Signs, for an agent that has no hook to brief it.

use checkrail_core::secrets::redact;
use checkrail_core::signs::{Sign, briefing};
use checkrail_engine::environment;
use checkrail_engine::settings::{Settings, sign_files};
use checkrail_engine::world::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

const BRIEFING_BYTES: usize = 50_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewSign {
    /// What to do.
    instruction: String,
    /// When it applies.
    trigger: Option<String>,
    /// What went wrong.
    reason: Option<String>,
    title: Option<String>,
}

/// The text that a hook would give, which also has the rules that are not written as Signs.
pub(super) fn list(workspace: &Workspace) -> Value {
    let settings = Settings::load(workspace);
    let documents = &settings.policy.documents;
    let text = briefing::brief(documents, "", BRIEFING_BYTES).unwrap_or_default();
    let warnings: Vec<_> = settings.warnings().into_iter().map(|warning| warning.message).collect();
    json!({
        "count": documents.iter().map(|document| document.signs.len()).sum::<usize>(),
        "signs": redact(&text),
        "warnings": warnings,
    })
}

pub(super) fn add(new: NewSign, workspace: &Workspace) -> anyhow::Result<Value> {
    let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    let sign = Sign {
        title: given(new.title),
        trigger: given(new.trigger),
        instruction: new.instruction,
        reason: given(new.reason),
        provenance: Some(format!("Added by an agent, {}", environment::today())),
        ..Sign::default()
    };
    sign_files::vet(&sign)?;
    let file = sign_files::destination(workspace, &Settings::load(workspace).policy)?;
    Ok(json!({"added": sign_files::add(&file, &sign, &[])?, "file": workspace.show(&file)}))
}
