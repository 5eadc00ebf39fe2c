//! Says which lines of the Signs files are enforced, and which are not understood.

use checkrail_core::signs::Document;
use checkrail_effects::text::count;
use checkrail_engine::settings::Settings;

use super::invalid_pattern;
use crate::lint::LintStatus;

pub fn lint(settings: &Settings) -> Vec<(LintStatus, String)> {
    let mut rows = Vec::new();
    let mut places = Vec::new();
    for document in &settings.policy.documents {
        rows.push((
            LintStatus::Read,
            format!("{}: {}", document.name, count(document.signs.len(), "Sign")),
        ));
        places.push(format!("{}: ", document.name));
        for (status, line, text) in remarks_on(document) {
            let place = format!("{}:{line}: ", document.name);
            rows.push((status, format!("{place}{text}")));
            places.push(place);
        }
    }
    // An error starts with its file and line. One row for each place is enough.
    for error in &settings.errors {
        if !places.iter().any(|place| error.starts_with(place)) {
            rows.push((LintStatus::Error, error.clone()));
        }
    }
    for setting in &settings.policy.untrusted {
        if setting.to_lowercase().starts_with("signs") {
            rows.push((LintStatus::Error, format!("{setting}: needs `checkrail trust`")));
        }
    }
    rows
}

/// Each with its line's number.
fn remarks_on(document: &Document) -> Vec<(LintStatus, usize, String)> {
    let mut remarks = Vec::new();
    for &line in &document.incomplete {
        remarks.push((LintStatus::Error, line, "this Sign has no instruction".to_owned()));
    }
    for (index, sign) in document.signs.iter().enumerate() {
        if document.signs[..index].iter().any(|earlier| earlier.says(sign)) {
            let line = document.line_of(sign.span.start);
            remarks.push((
                LintStatus::Ignored,
                line,
                "this Sign repeats an earlier one".to_owned(),
            ));
        }
    }
    for directive in &document.directives {
        let mut remark = |status, outcome: &str| {
            remarks.push((status, directive.line, format!("{} => {outcome}", directive.text)));
        };
        match directive.orders.as_deref() {
            Err(why) => {
                let status =
                    if directive.is_explicit { LintStatus::Error } else { LintStatus::Ignored };
                remark(status, &format!("not understood: {why}"));
            }
            Ok([]) => remark(
                LintStatus::Ignored,
                "allowing changes nothing, because these lines only tighten",
            ),
            Ok(orders) => {
                for order in orders {
                    match invalid_pattern(order) {
                        Some(why) => remark(LintStatus::Error, &why),
                        None => remark(LintStatus::Enforced, &order.to_string()),
                    }
                }
            }
        }
    }
    remarks
}
