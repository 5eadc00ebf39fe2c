//! Indexes `rules/*.toml` by what each rule looks at, so that a hook parses only the few rules
//! that can apply to its call.

#![expect(clippy::disallowed_methods, reason = "a build script is not part of the pure crate")]

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use serde_json::Value;

const FAMILIES: [&str; 8] =
    ["files", "git", "databases", "infrastructure", "system", "secrets", "unseen-code", "checks"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rules");
    let (mut entries, mut families) = (String::new(), String::new());
    for family in FAMILIES {
        let source = fs::read_to_string(format!("rules/{family}.toml"))?;
        writeln!(families, "{source:?},")?;
        let mut file: Value =
            toml::from_str(&source).map_err(|error| format!("{family}: {error}"))?;
        for rule in file["rule"].as_array_mut().ok_or("no rules")? {
            let (id, keys) = (rule["id"].to_string(), index_keys(rule));
            rule.as_object_mut()
                .ok_or("not a table")?
                .retain(|key, _| key != "matches" && key != "ignores");
            writeln!(
                entries,
                "Entry {{ id: {id}, keys: {keys:?}, json: {:?} }},",
                rule.to_string()
            )?;
        }
    }
    let code = format!(
        "static INDEX: &[Entry] = &[{entries}];\nstatic FAMILIES: &[&str] = &[{families}];"
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("builtin.rs"), code)?)
}

/// The programs a rule names, in lower case, and `<read>` or `<write>` if it names paths.
fn index_keys(rule: &Value) -> String {
    let commands = rule["command"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let programs =
        commands.filter_map(|pattern| pattern.split(' ').next()).flat_map(|it| it.split('|'));
    let mut keys: BTreeSet<String> = programs.map(str::to_lowercase).collect();
    keys.extend(
        ["read", "write"]
            .iter()
            .filter(|key| rule.get(key).is_some())
            .map(|key| format!("<{key}>")),
    );
    format!(" {} ", Vec::from_iter(keys).join(" "))
}
