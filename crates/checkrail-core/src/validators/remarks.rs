//! Hits as findings, and those that are put up with: waived where they stand, or in a baseline.

use std::collections::{HashMap, HashSet};

use checkrail_effects::text::{clip, printable};
use serde::{Deserialize, Serialize};

use super::{Hit, Kind, Text, Tree};
use crate::config::Validator;
use crate::finding::{Action, Finding};
use crate::hash::hash;

const WAIVER: &str = "checkrail-allow";
/// A waiver is looked for in this much of a line, so that a minified file stays cheap.
const SEARCHED: usize = 2000;

/// A finding, and what is needed to recognise it again.
#[derive(Debug, Clone)]
pub struct Remark {
    pub finding: Finding,
    /// The same for the same finding, wherever in its file it moves.
    pub fingerprint: String,
    /// The reason that the file gives for it.
    pub waiver: Option<String>,
}

pub(super) fn remarks_of(validator: &Validator, text: &Text, hits: Vec<Hit>) -> Vec<Remark> {
    let remark = |hit: Hit| {
        let mut action = validator.action.unwrap_or(Action::Deny);
        if hit.is_mild {
            action = action.min(Action::Warn);
        }
        let waiver = waiver_for(&hit, text, validator);
        let usual = validator.safer.as_deref().or(validator.kind.map(Kind::safer));
        let safer = if waiver == Some("") {
            Some("Give the waiver a reason, after a colon.")
        } else {
            usual
        };
        let finding = Finding {
            file: Some(printable(text.path)).filter(|file| !file.is_empty()),
            line: hit.line,
            safer: safer.map(printable),
            ..Finding::new(
                &validator.rule(),
                action,
                validator.message.as_ref().unwrap_or(&hit.message),
            )
        };
        let mark = hit.mark.unwrap_or_else(|| clip(text.line(hit.line.unwrap_or(0)).trim(), 500));
        let fingerprint = format!("{:08x}", hash(&format!("{}\n{mark}", hit.message)));
        Remark {
            finding,
            fingerprint,
            waiver: waiver.filter(|reason| !reason.is_empty()).map(str::to_owned),
        }
    };
    hits.into_iter().map(remark).collect()
}

/// Turns hits in several files into remarks. A file's hits have to be next to each other.
pub fn remarks_in(validator: &Validator, hits: &[(String, Hit)], tree: &dyn Tree) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for of_one_file in hits.chunk_by(|(left, _), (right, _)| left == right) {
        let (file, _) = &of_one_file[0];
        let text = Text::new(file, tree.read(file).unwrap_or_default());
        let hits = of_one_file.iter().map(|(_, hit)| hit.clone()).collect();
        remarks.extend(remarks_of(validator, &text, hits));
    }
    remarks
}

/// The reason in `checkrail-allow NAME: reason`, which is empty if none is given.
fn reason_in<'a>(text: &'a str, names: &[&str]) -> Option<&'a str> {
    text.split(WAIVER).skip(1).find_map(|rest| {
        let line = rest.lines().next()?;
        let line = line.split("-->").next()?.split("*/").next()?;
        let (listed, reason) = line.split_once(':').unwrap_or((line, ""));
        let is_named = listed.split([',', ' ']).any(|word| {
            names.iter().any(|name| word.trim_start_matches("validate.").eq_ignore_ascii_case(name))
        });
        is_named.then_some(reason.trim())
    })
}

/// A waiver stands on the finding's line or the one before it, or anywhere if it has no line.
fn waiver_for<'a>(hit: &Hit, text: &'a Text, validator: &Validator) -> Option<&'a str> {
    let names = [validator.name.as_str(), validator.replaces.as_deref().unwrap_or(&validator.name)];
    let Some(line) = hit.line else { return reason_in(&text.source, &names) };
    let searched_end = |number: usize| {
        let whole = text.line(number);
        &whole[whole.ceil_char_boundary(whole.len().saturating_sub(SEARCHED))..]
    };
    let own_line = searched_end(line);
    let line_before = searched_end(line - 1);
    if let Some(reason) = reason_in(own_line, &names).or_else(|| reason_in(line_before, &names)) {
        return Some(reason);
    }
    // The marks of detect-secrets and gitleaks, so that a repository need not be marked twice.
    let is_marked = own_line.contains("pragma: allowlist secret")
        || own_line.contains("gitleaks:allow")
        || line_before.contains("pragma: allowlist nextline secret");
    (is_marked && validator.kind == Some(Kind::Secrets)).then_some("by another scanner's mark.")
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    version: u32,
    findings: Vec<KnownFinding>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
struct KnownFinding {
    file: Option<String>,
    rule: String,
    fingerprint: String,
}

impl Remark {
    fn entry(&self) -> KnownFinding {
        KnownFinding {
            file: self.finding.file.clone(),
            rule: self.finding.rule.clone(),
            fingerprint: self.fingerprint.clone(),
        }
    }
}

impl Baseline {
    pub fn of<'a>(remarks: impl Iterator<Item = &'a Remark>) -> Self {
        let mut findings: Vec<KnownFinding> = remarks.map(Remark::entry).collect();
        findings.sort();
        Self { version: 1, findings }
    }

    /// Keeps what `older` says about the files and rules that were not looked at again.
    pub fn inherit(&mut self, older: Self, was_checked: impl Fn(&str, &str) -> bool) {
        let kept = older
            .findings
            .into_iter()
            .filter(|known| !was_checked(known.file.as_deref().unwrap_or_default(), &known.rule));
        self.findings.extend(kept);
        self.findings.sort();
    }

    pub fn has_more_than(&self, other: &Self) -> bool {
        let known: HashSet<&KnownFinding> = other.findings.iter().collect();
        self.findings.iter().any(|entry| !known.contains(entry))
    }

    /// Takes out one remark for each entry.
    pub fn subtract_from(&self, remarks: &mut Vec<Remark>) {
        let mut left: HashMap<&KnownFinding, usize> = HashMap::new();
        for entry in &self.findings {
            *left.entry(entry).or_default() += 1;
        }
        remarks.retain(|remark| match left.get_mut(&remark.entry()) {
            Some(count) if *count > 0 => {
                *count -= 1;
                false
            }
            _ => true,
        });
    }
}
