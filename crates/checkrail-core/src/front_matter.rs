//! The YAML between two `---` lines at the top of a Markdown file.

use std::ops::Range;

use serde_json::Value;

/// Where the YAML is, and where the body starts. Only a line of its own ends the YAML.
pub fn locate(source: &str) -> Option<(Range<usize>, usize)> {
    let opening = source.len() - source.trim_start_matches(['\u{FEFF}', '\r', '\n', ' ']).len();
    let mut lines = source[opening..].split_inclusive('\n');
    let start = opening + lines.next().filter(|line| line.trim_end() == "---")?.len();
    let mut end = start;
    for line in lines {
        if line.trim_end() == "---" {
            return Some((start..end, end + line.len()));
        }
        end += line.len();
    }
    None
}

/// The YAML as a mapping with keys in lower case. An error has its line within `yaml`.
pub fn parse(yaml: &str) -> Result<Value, (usize, String)> {
    let value = serde_saphyr::from_str(&yaml.replace('\u{A0}', " ")).map_err(|error| {
        let line = error.location().map_or(1, |it| usize::try_from(it.line()).unwrap_or(1));
        let why = error.without_snippet().to_string();
        let why = why
            .split([',', '\n'])
            .next()
            .unwrap_or_default()
            .split(" at line")
            .next()
            .unwrap_or_default();
        (line, format!("not valid YAML ({why}); a value with `: ` or a leading `*` needs quotes"))
    })?;
    match value {
        Value::Null | Value::Object(_) => Ok(with_lower_keys(value)),
        _ => Err((1, "the front matter is not a mapping".to_owned())),
    }
}

fn with_lower_keys(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.into_iter().map(|(key, it)| (key.to_lowercase(), with_lower_keys(it))).collect()
        }
        other => other,
    }
}

/// The file with one top-level key set or removed, and every other byte as it was.
pub fn with_field(source: &str, key: &str, value: Option<&str>) -> Option<String> {
    let (yaml, _) = locate(source)?;
    let is_key = |line: &&str| {
        line.split_once(':').is_some_and(|(it, _)| it.trim_end().eq_ignore_ascii_case(key))
    };
    let mut lines = source[yaml.clone()].split_inclusive('\n');
    let start =
        yaml.start + lines.by_ref().take_while(|it| !is_key(it)).map(str::len).sum::<usize>();
    let old = source[start..yaml.end].split_inclusive('\n').enumerate();
    let old = old.take_while(|(at, line)| *at == 0 || line.starts_with([' ', '\t']));
    let end = start + old.map(|(_, line)| line.len()).sum::<usize>();
    let ending = if source[..yaml.start].ends_with("\r\n") { "\r\n" } else { "\n" };
    let old = source[start..end].trim_end();
    let comment = old
        .find(" #")
        .filter(|at| old[..*at].matches('"').count().is_multiple_of(2))
        .map_or("", |at| &old[old[..at].trim_end().len()..]);
    let line = value.map(|value| format!("{key}: {value}{comment}{ending}")).unwrap_or_default();
    Some(format!("{}{line}{}", &source[..start], &source[end..]))
}
