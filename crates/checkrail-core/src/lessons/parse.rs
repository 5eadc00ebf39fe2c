//! Reads a lesson, a skill or a Cursor rule.

use checkrail_effects::text::with_newlines;
use serde::Deserialize;
use serde_json::Value;

use super::matching::Pattern;
use super::{BYTES_PER_TOKEN, Extras, Lesson, MAX_TOKENS, Mistake};
use crate::front_matter::{self, list};
use crate::hash::hash;
use crate::phrase::normalised;

#[derive(Deserialize)]
struct Typed {
    #[serde(rename = "match")]
    matching: TypedMatch,
}

#[derive(Deserialize)]
struct TypedMatch {
    keywords: Vec<String>,
}

impl Lesson {
    /// What the agent is shown.
    pub fn body(source: &str) -> String {
        front_matter::body(&with_newlines(source)).trim_start_matches('\u{FEFF}').trim().to_owned()
    }

    /// `name` is used unless the file has an `id`. An error starts with its line number.
    pub fn parse(name: &str, path: &str, source: &str) -> Result<Self, String> {
        let source = &*with_newlines(source);
        let front = front_of(source)?;
        let extras = extras(&front, source);
        let keywords = keywords(&front);
        let body = Self::body(source);
        let title = body.lines().find_map(|line| line.strip_prefix("# ")).unwrap_or(name);
        let all_triggers = serde_json::json!([
            &keywords,
            &extras.tools,
            &extras.globs,
            triggers(&front, "patterns")
        ]);
        let lesson = Self {
            name: list(&front["id"]).pop().unwrap_or_else(|| name.to_owned()),
            path: path.to_owned(),
            title: title.trim().to_owned(),
            version: hash(&format!("{body}{all_triggers}")),
            tokens: body.len().div_ceil(BYTES_PER_TOKEN).min(MAX_TOKENS),
            status: phrases(&list(&front["status"])).pop().unwrap_or_else(|| "active".to_owned()),
            keywords,
            extras,
        };
        let has_known_status =
            matches!(lesson.status.as_str(), "active" | "automated" | "deprecated" | "archived");
        if lesson.has_trigger() && !has_known_status {
            let message = "`status` is one of active, automated, deprecated and archived";
            return Err(with_line(source, "status", message));
        }
        Ok(lesson)
    }

    /// The file with only its status and the reason for it changed.
    pub fn with_status(source: &str, status: &str, reason: Option<&str>) -> Option<String> {
        let reason = reason.map(|text| Value::from(text).to_string());
        let source = front_matter::with_field(source, "status", Some(status))?;
        let changed = front_matter::with_field(&source, "archived_reason", reason.as_deref())?;
        Self::parse("", "", &changed).is_ok_and(|lesson| lesson.status == status).then_some(changed)
    }
}

/// `message`, after the number of the first line that holds `key`.
fn with_line(source: &str, key: &str, message: &str) -> String {
    let line = source.lines().position(|line| line.contains(key)).unwrap_or(0) + 1;
    format!("{line}: {message}")
}

/// One kind of trigger, from under `match` and from the top level.
fn triggers(front: &Value, key: &str) -> Vec<String> {
    let mut triggers = list(&front["match"][key]);
    match &front[key] {
        // A comma separates entries, except in a regular expression.
        Value::String(text) if key != "patterns" => {
            triggers.extend(text.split(',').map(str::to_owned));
        }
        other => triggers.extend(list(other)),
    }
    triggers
}

/// A skill's name is a keyword too, with dashes or with spaces.
fn keywords(front: &Value) -> Vec<String> {
    let mut keywords = triggers(front, "keywords");
    for name in list(&front["name"]) {
        keywords.extend([name.clone(), name.replace('-', " ")]);
    }
    phrases(&keywords)
}

fn front_of(source: &str) -> Result<Value, String> {
    let Some((yaml, _)) = front_matter::locate(source) else {
        let is_meant =
            source.lines().take(20).any(|line| line.trim_end().eq_ignore_ascii_case("match:"));
        let message = "1: the front matter has to stand between two `---` lines at the top";
        return if is_meant { Err(message.to_owned()) } else { Ok(Value::Null) };
    };
    // Cursor writes globs bare, where YAML would read the star as an alias.
    let quoted = source[yaml.clone()].lines().map(|line| match line.strip_prefix("globs:") {
        Some(globs) if globs.trim().starts_with('*') => {
            format!("globs: {}\n", Value::from(globs.trim()))
        }
        _ => format!("{line}\n"),
    });
    let quoted: String = quoted.collect();
    match front_matter::parse(&quoted) {
        // A folder called `lessons` may just as well hold a course.
        Err(_) if !has_lesson_keys(&quoted) => Ok(Value::Null),
        Err((line, why)) => Err(format!("{}: {why}", line + source[..yaml.start].lines().count())),
        Ok(mut front) => {
            // Read as text, `3.10` keeps its zero.
            if let Ok(Typed { matching }) = serde_saphyr::from_str(&quoted) {
                front["match"]["keywords"] = matching.keywords.into();
            }
            Ok(front)
        }
    }
}

fn has_lesson_keys(yaml: &str) -> bool {
    let yaml = yaml.to_lowercase();
    ["match:", "keywords:", "globs:", "name:"].iter().any(|key| yaml.contains(key))
}

fn extras(front: &Value, source: &str) -> Extras {
    let mut patterns = Vec::new();
    let mut faults = Vec::new();
    for written in triggers(front, "patterns") {
        // Between double quotes, YAML reads `\b` as a backspace.
        let written = written.replace('\u{8}', "\\b");
        match Pattern::new(&written) {
            Ok(pattern) => patterns.push(pattern),
            Err(why) => {
                let message = format!("the pattern `{written}` is not valid: {why}");
                faults.push(with_line(source, "patterns", &message));
            }
        }
    }
    for (key, _) in front["mistake"].as_object().into_iter().flatten() {
        if !matches!(key.as_str(), "rule" | "validator" | "error" | "command") {
            let message = format!("`mistake` takes rule, validator, error or command, not `{key}`");
            faults.push(with_line(source, key, &message));
        }
    }
    let mut globs: Vec<String> =
        triggers(front, "globs").iter().map(|glob| glob.trim().to_owned()).collect();
    globs.retain(|glob| !glob.is_empty());

    let is_on = |key: &str| {
        let values = phrases(&[list(&front[key]), list(&front["match"][key])].concat());
        values.iter().any(|value| matches!(value.as_str(), "true" | "yes" | "on"))
    };
    let matching = &front["match"];
    let mistake = &front["mistake"];
    let validators = list(&mistake["validator"]).into_iter().map(|name| format!("*.{name}"));
    Extras {
        tools: phrases(&list(&matching["tools"])),
        categories: phrases(&list(&matching["session_categories"])),
        clients: phrases(&list(&front["metadata"]["harness"])),
        always: is_on("alwaysapply"),
        hold: is_on("hold"),
        pinned: is_on("pinned") || is_on("alwaysapply"),
        mistake: Mistake {
            rules: list(&mistake["rule"]).into_iter().chain(validators).collect(),
            errors: phrases(&list(&mistake["error"])),
            commands: list(&mistake["command"]),
        },
        should_match: list(&matching["should_match"]),
        should_not_match: list(&matching["should_not_match"]),
        patterns,
        globs,
        faults,
    }
}

fn phrases(texts: &[String]) -> Vec<String> {
    let mut phrases: Vec<String> = texts
        .iter()
        .map(|text| {
            normalised(
                text.strip_prefix('“').and_then(|rest| rest.strip_suffix('”')).unwrap_or(text),
            )
        })
        .collect();
    phrases.retain(|phrase| !phrase.trim_matches(['*', ' ']).is_empty());
    phrases.dedup();
    phrases
}
