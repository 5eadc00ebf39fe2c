//! What to put in the config about a rule that only nags. It never covers more than was approved.

use std::collections::{BTreeMap, BTreeSet};

use checkrail_effects::text::from_os;
use checkrail_engine::environment;
use checkrail_engine::world::{CONFIG_NAME, Workspace};

use super::outline::Stop;
use crate::guarded::Guarded;

/// Approvals that need more exceptions than this are no habit that a list would end.
const MAX_PATTERNS: usize = 3;
/// How many different calls are judged again.
const MAX_CALLS: usize = 20;

/// `None` if the nag has been dealt with, or if nothing narrow would end it.
pub fn for_nag(
    rule: &str,
    stops: &[&Stop],
    guarded: &Guarded,
    workspace: &Workspace,
) -> Option<String> {
    // Another project's calls cannot be judged here, and its nags do not belong in this config.
    let approved: Vec<&Stop> = stops
        .iter()
        .copied()
        .filter(|stop| stop.is_approved && workspace.is_own_project(&stop.project))
        .collect();
    let remark = match rule.split('.').next() {
        Some("loop") => "# Raise `ask` and `rotate` under [loops].",
        Some("limit") => "# Raise the limit.",
        Some("review" | "screen" | "sandbox" | "validate") => "# Narrow it where it is set up.",
        _ => return exceptions(rule, &approved, guarded),
    };
    // These cannot be judged again from the journal, so a later edit counts as dealing with them.
    let last_asked = approved.iter().map(|stop| stop.time.as_nanosecond()).max()?;
    let mut files =
        vec![from_os(workspace.project().join(CONFIG_NAME)), from_os(environment::user_config())];
    files.extend(guarded.settings.policy.documents.iter().map(|document| document.path.clone()));
    let mut times = files.iter().filter_map(|file| workspace.changed_at(file));
    let is_edited = times.any(|changed| i128::from(changed) > last_asked);
    if is_edited { None } else { Some(remark.to_owned()) }
}

/// The exceptions for those of the approved calls that the rule would still ask about.
fn exceptions(rule: &str, approved: &[&Stop], guarded: &Guarded) -> Option<String> {
    let mut judged = Vec::new();
    let mut patterns: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for stop in approved {
        let input = stop.input.as_ref()?;
        if judged.contains(&input) {
            continue;
        }
        judged.push(input);
        if judged.len() > MAX_CALLS {
            return None;
        }
        let call = guarded.call(input);
        let judgement = call.judgement();
        let mut findings = judgement.findings.iter();
        let Some(finding) = findings.find(|finding| finding.rule == rule && finding.action.stops())
        else {
            continue;
        };
        // The disk has changed, or the call ran in another folder. Nobody has approved this.
        if !finding.evidence.iter().all(|evidence| stop.evidence.contains(evidence)) {
            continue;
        }
        for exception in
            judgement.exceptions.clone()?.into_iter().filter(|exception| exception.rule == rule)
        {
            // The journal has lost what such a pattern would have to match.
            if exception.pattern.contains("[redacted]") {
                return None;
            }
            patterns.entry(exception.key).or_default().insert(exception.pattern);
        }
    }
    if !(1..=MAX_PATTERNS).contains(&patterns.values().map(BTreeSet::len).sum()) {
        return None;
    }
    let mut lines = vec![format!("[override.{}]", serde_json::json!(rule))];
    for (key, patterns) in patterns {
        lines.push(format!("{key} = {}", toml::Value::from(Vec::from_iter(patterns))));
    }
    Some(lines.join("\n"))
}
