//! Reads a lesson, a skill or a Cursor rule.

use checkrail_effects::text::{among, with_newlines};
use serde::Deserialize;
use serde_json::Value;

use super::matching::Pattern;
use super::{BYTES_PER_TOKEN, Extras, Lesson, MAX_TOKENS, Mistake};
use crate::front_matter::{self, list};
use crate::loops::signature::hash;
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
        let at = |text: &str, message: String| {
            let line = source.lines().position(|line| line.contains(text)).unwrap_or(0) + 1;
            format!("{line}: {message}")
        };
        let trigger = |key: &str| match &front[key] {
            Value::String(text) if key != "patterns" => {
                [list(&front["match"][key]), text.split(',').map(str::to_owned).collect()].concat()
            }
            other => [list(&front["match"][key]), list(other)].concat(),
        };
        let mut keywords = trigger("keywords");
        keywords
            .extend(list(&front["name"]).iter().flat_map(|it| [it.clone(), it.replace('-', " ")]));
        let (mut patterns, mut faults) = (Vec::new(), Vec::new());
        // Between double quotes, YAML reads `\b` as a backspace.
        for pattern in trigger("patterns").iter().map(|it| it.replace('\u{8}', "\\b")) {
            match Pattern::new(&pattern) {
                Ok(pattern) => patterns.push(pattern),
                Err(why) => faults
                    .push(at("patterns", format!("the pattern `{pattern}` is not valid: {why}"))),
            }
        }
        let marks = front["mistake"].as_object().into_iter().flatten().map(|(key, _)| key);
        let unknown = marks.filter(|key| !among(key, "rule validator error command"));
        faults.extend(unknown.map(|key| {
            at(key, format!("`mistake` takes rule, validator, error or command, not `{key}`"))
        }));
        let extras = Extras {
            patterns,
            faults,
            globs: trigger("globs")
                .iter()
                .map(|it| it.trim().to_owned())
                .filter(|it| !it.is_empty())
                .collect(),
            ..extras(&front)
        };
        let status = phrases(&list(&front["status"])).pop().unwrap_or_else(|| "active".to_owned());
        let (body, keywords) = (Self::body(source), phrases(&keywords));
        let lesson = Self {
            name: list(&front["id"]).pop().unwrap_or_else(|| name.to_owned()),
            path: path.to_owned(),
            title: body
                .lines()
                .find_map(|it| it.strip_prefix("# "))
                .unwrap_or(name)
                .trim()
                .to_owned(),
            version: hash(&format!(
                "{body}{}",
                serde_json::json!([&keywords, &extras.tools, &extras.globs, trigger("patterns")])
            )),
            tokens: body.len().div_ceil(BYTES_PER_TOKEN).min(MAX_TOKENS),
            status,
            keywords,
            extras,
        };
        if lesson.has_trigger() && !among(&lesson.status, "active automated deprecated archived") {
            let message = "`status` is one of active, automated, deprecated and archived";
            return Err(at("status", message.to_owned()));
        }
        Ok(lesson)
    }

    /// The file with only its status and the reason for it changed.
    pub fn with_status(source: &str, status: &str, reason: Option<&str>) -> Option<String> {
        let reason = reason.map(|it| Value::from(it).to_string());
        let source = front_matter::with_field(source, "status", Some(status))?;
        let changed = front_matter::with_field(&source, "archived_reason", reason.as_deref())?;
        Self::parse("", "", &changed).is_ok_and(|it| it.status == status).then_some(changed)
    }
}

fn front_of(source: &str) -> Result<Value, String> {
    let Some((yaml, _)) = front_matter::locate(source) else {
        let is_meant =
            source.lines().take(20).any(|it| it.trim_end().eq_ignore_ascii_case("match:"));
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
        Err(_)
            if !["match:", "keywords:", "globs:", "name:"]
                .iter()
                .any(|it| quoted.to_lowercase().contains(it)) =>
        {
            Ok(Value::Null)
        }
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

fn extras(front: &Value) -> Extras {
    let is_on = |key: &str| {
        phrases(&[list(&front[key]), list(&front["match"][key])].concat())
            .iter()
            .any(|it| among(it, "true yes on"))
    };
    let (matching, mistake) = (&front["match"], &front["mistake"]);
    let validators = list(&mistake["validator"]).into_iter().map(|it| format!("*.{it}"));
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
        ..Extras::default()
    }
}

fn phrases(texts: &[String]) -> Vec<String> {
    let mut phrases: Vec<String> = texts
        .iter()
        .map(|text| {
            normalised(text.strip_prefix('“').and_then(|it| it.strip_suffix('”')).unwrap_or(text))
        })
        .collect();
    phrases.retain(|phrase| !phrase.trim_matches(['*', ' ']).is_empty());
    phrases.dedup();
    phrases
}
