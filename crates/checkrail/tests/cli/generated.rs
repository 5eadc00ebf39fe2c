//! Files that are generated from the code. `UPDATE=1 cargo test is_current` rewrites them.

use std::fmt::Write;
use std::fs;

use checkrail_core::rules::builtin;

use crate::support::{Sandbox, repository_file};

#[track_caller]
pub fn assert_current(name: &str, text: &str) {
    let file = repository_file(".").join(name);
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&file, text).unwrap();
    }
    assert!(
        fs::read_to_string(file).unwrap() == text,
        "{name} is stale; run `UPDATE=1 cargo test is_current`"
    );
}

#[test]
fn the_config_schema_is_current() {
    assert_current(
        "docs/checkrail.schema.json",
        &Sandbox::new().checkrail(&["schema"]).ok().stdout,
    );
}

#[test]
fn the_rule_reference_is_current() {
    let mut page = "# Rules\n\nGenerated from `crates/checkrail-core/rules/`. `checkrail rules ID` also shows a rule's \
                    patterns, and [policy.md](policy.md) says how to change one.\n"
        .to_owned();
    for family in builtin::families() {
        let (title, summary) = family.summary.split_once(": ").unwrap();
        writeln!(page, "\n## {title}\n\n{}{}", summary[..1].to_uppercase(), &summary[1..]).unwrap();
        for rule in family.rules {
            let text = [Some(rule.message.replace("{}", "…")), rule.safer]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>();
            writeln!(page, "\n### `{}` ({})\n\n{}", rule.id, rule.action, text.join(" ")).unwrap();
            let sections = [("# Stopped", &rule.matches), ("# Passes", &rule.ignores)];
            let sections = sections.iter().filter(|(_, examples)| !examples.is_empty());
            let examples: Vec<String> = sections
                .map(|(label, examples)| format!("{label}\n{}", examples.join("\n")))
                .collect();
            if !examples.is_empty() {
                writeln!(page, "\n```sh\n{}\n```", examples.join("\n")).unwrap();
            }
        }
    }
    assert_current("docs/rules.md", &page);
}
