//! The YAML between two `---` lines at the top of a Markdown file.

use std::collections::BTreeMap;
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
        let line = error.location().map_or(1, |place| usize::try_from(place.line()).unwrap_or(1));
        (line, explain(&error.without_snippet().to_string()))
    })?;
    match value {
        Value::Null | Value::Object(_) => Ok(with_lower_keys(value)),
        _ => Err((1, "the front matter is not a mapping".to_owned())),
    }
}

/// The first clause of the parser's complaint, with the usual cure.
fn explain(complaint: &str) -> String {
    let clause = complaint.split([',', '\n']).next().unwrap_or_default();
    let why = clause.split(" at line").next().unwrap_or_default();
    format!("not valid YAML ({why}); a value with `: ` or a leading `*` or `@` needs quotes")
}

fn with_lower_keys(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, inner)| (key.to_lowercase(), with_lower_keys(inner)))
            .collect(),
        other => other,
    }
}

/// The lines of a top-level key. Without one, the empty place at the end.
fn span_of(source: &str, yaml: &Range<usize>, key: &str) -> Range<usize> {
    let mut lines = source[yaml.clone()].split_inclusive('\n');
    let mut start = yaml.start;
    while let Some(line) = lines.next() {
        if sets(line, key) {
            let continuation = lines.take_while(|line| line.starts_with([' ', '\t', '-']));
            return start..start + line.len() + continuation.map(str::len).sum::<usize>();
        }
        start += line.len();
    }
    yaml.end..yaml.end
}

/// A key's value or list as it is typed. YAML would make numbers of `002` and `1.10`.
pub fn as_typed(source: &str, key: &str) -> Option<Vec<String>> {
    let (yaml, _) = locate(source)?;
    let field = &source[span_of(source, &yaml, key)];
    if let Ok(list) = serde_saphyr::from_str::<BTreeMap<String, Vec<String>>>(field) {
        return list.into_values().next();
    }
    let single: BTreeMap<String, String> = serde_saphyr::from_str(field).ok()?;
    Some(single.into_values().collect())
}

/// The file with one top-level key set or removed, and every other byte as it was.
pub fn with_field(source: &str, key: &str, value: Option<&str>) -> Option<String> {
    let (yaml, _) = locate(source)?;
    let Range { start, end } = span_of(source, &yaml, key);
    let ending = if source[..yaml.start].ends_with("\r\n") { "\r\n" } else { "\n" };
    let comment = trailing_comment(source[start..end].trim_end());
    let line = value.map(|value| format!("{key}: {value}{comment}{ending}")).unwrap_or_default();
    Some(format!("{}{line}{}", &source[..start], &source[end..]))
}

/// One value or a list, as the text that the author typed. YAML reads `404` and `a: b` otherwise.
pub fn list(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(list).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, inner)| format!("{key}: {}", list(inner).join(", "))).collect()
        }
        other => vec![other.to_string()],
    }
}

/// The front matter and the body, if there is front matter. An error has its line in the file.
pub fn read(source: &str) -> Result<Option<(Value, &str)>, (usize, String)> {
    let Some((yaml, body)) = locate(source) else {
        let is_open = source.trim_start_matches(['\u{FEFF}', '\r', '\n', ' ']).starts_with("---");
        let why = "the front matter has to stand between two `---` lines";
        return if is_open { Err((1, why.to_owned())) } else { Ok(None) };
    };
    let before = |line| line + source[..yaml.start].lines().count();
    let front = parse(&source[yaml.clone()]).map_err(|(line, why)| (before(line), why))?;
    Ok(Some((front, &source[body..])))
}

pub fn body(source: &str) -> &str {
    &source[locate(source).map_or(0, |(_, body)| body)..]
}

/// The line of a top-level key, or else the first.
pub fn line_of(source: &str, key: &str) -> usize {
    let front = &source[..locate(source).map_or(0, |(yaml, _)| yaml.end)];
    front.lines().position(|line| sets(line, key)).unwrap_or(0) + 1
}

fn sets(line: &str, key: &str) -> bool {
    line.split_once(':').is_some_and(|(name, _)| name.trim_end().eq_ignore_ascii_case(key))
}

/// The file with empty front matter added, unless it has some.
pub fn ensured(source: &str) -> String {
    let ending = if source.contains("\r\n") { "\r\n" } else { "\n" };
    let (mark, text) = source.split_at(source.len() - source.trim_start_matches('\u{FEFF}').len());
    match locate(source) {
        Some(_) => source.to_owned(),
        None => format!("{mark}---{ending}---{ending}{text}"),
    }
}

/// The comment after a value, with the spaces before it. Empty if there is none.
fn trailing_comment(field: &str) -> &str {
    let Some((before, _)) = field.split_once(" #") else { return "" };
    let is_in_quotes = before.matches('"').count() % 2 == 1;
    if is_in_quotes { "" } else { &field[before.trim_end().len()..] }
}
