//! Checks one file against its format: front matter, a lesson or the idea backlog.

use checkrail_effects::path;

use serde_json::Value;

use super::{Hit, Text, Tree, sentence};
use crate::config::Validator;
use crate::lessons::Lesson;

use crate::tasks::ideas::Backlog;

use crate::{dates, front_matter, json_schema};

const LESSON_LINES: usize = 100;
const LESSON_SECTIONS: [&str; 6] =
    ["Rule", "Context", "Detection", "Pattern", "Outcome", "Related"];
const COMPANIONS: &str = "knowledge/lessons/";

/// A validator's JSON Schema, as written and as compiled.
pub(super) struct Schema {
    source: Value,
    check: json_schema::Checker,
}

impl Schema {
    pub fn new(setting: &Value, compile: json_schema::Compile) -> Result<Self, String> {
        let source = json_schema::load(setting)?.into_owned();
        Ok(Self { check: compile(&source)?, source })
    }
}

impl Text<'_> {
    pub(super) fn front_matter(&self, validator: &Validator, schema: Option<&Schema>) -> Vec<Hit> {
        let (front, body) = match front_matter::read(&self.source) {
            Ok(found) => found.unwrap_or((Value::Null, &self.source)),
            Err((line, why)) => return vec![Hit::at(line, sentence(&why))],
        };
        let mut hits = Vec::new();
        if let Some(schema) = schema {
            hits.extend(self.misfits(schema, &front));
        }
        let length = body.trim().chars().count();
        if let Some(most) = validator.max_characters
            && length > most
        {
            let start = self.source.len() - body.trim_start().len();
            let message = format!("Its text has {length} characters, and may have {most}.");
            hits.push(self.hit(start, message));
        }
        hits
    }

    /// Keys, and the words that a schema lists for them, may be in any letter case.
    fn misfits(&self, schema: &Schema, front: &Value) -> Vec<Hit> {
        let Schema { source: schema, check } = schema;
        let mut hits = Vec::new();
        let mut fields = serde_json::Map::new();

        let mut names = texts(&schema["required"]);
        names.extend(
            schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.clone()),
        );
        for (key, value) in front.as_object().into_iter().flatten() {
            let key = names.iter().find(|name| name.eq_ignore_ascii_case(key)).unwrap_or(key);
            let wanted = &schema["properties"][key];
            let text = value.as_str().unwrap_or_default();
            let listed =
                texts(&wanted["enum"]).into_iter().find(|choice| choice.eq_ignore_ascii_case(text));
            fields.insert(key.clone(), listed.map_or_else(|| value.clone(), Value::from));
            if wanted["format"].as_str().is_some_and(|format| format.starts_with("date"))
                && let Err(why) = dates::moment(text, &jiff::tz::TimeZone::UTC)
            {
                hits.push(Hit::at(front_matter::line_of(&self.source, key), sentence(&why)));
            }
        }
        let missing: Vec<String> = texts(&schema["required"])
            .into_iter()
            .filter(|name| !fields.contains_key(name))
            .collect();
        if !missing.is_empty() {
            hits.push(Hit::at(1, format!("The front matter needs `{}`.", missing.join("` and `"))));
        } else if let Some(misfit) = check(&fields.into()) {
            let line = front_matter::line_of(&self.source, misfit.key.as_deref().unwrap_or(""));
            hits.push(Hit::at(line, format!("In the front matter, {}.", misfit.reason)));
        }
        hits
    }

    pub(super) fn ideas(&self) -> Vec<Hit> {
        Backlog::parse(&self.source)
            .problems
            .iter()
            .map(|(offset, why)| self.hit(*offset, sentence(why)))
            .collect()
    }

    pub(super) fn lesson(&self, tree: &dyn Tree) -> Vec<Hit> {
        let numbered = |fault: &str| {
            let (line, why) = fault.split_once(": ").unwrap_or(("1", fault));
            Hit::at(line.parse().unwrap_or(1), sentence(why))
        };
        let lesson = match Lesson::parse("", self.path, &self.source) {
            Ok(lesson) => lesson,
            Err(fault) => return vec![numbered(&fault)],
        };
        let mut hits: Vec<Hit> = lesson.extras.faults.iter().map(|fault| numbered(fault)).collect();
        if !lesson.is_active() {
            return hits;
        }
        hits.extend(lesson.failed_examples().iter().map(|failure| Hit::at(1, sentence(failure))));
        hits.extend(lesson.shortcomings().map(|flaw| Hit::at(1, sentence(flaw))));
        if path::file_name(self.path) == "SKILL.md" {
            let front = match front_matter::read(&self.source) {
                Ok(Some((front, _))) => front,
                _ => Value::Null,
            };
            let missing = ["name", "description"].into_iter().filter(|key| front[key].is_null());
            hits.extend(missing.map(|key| Hit::at(1, format!("A skill needs a `{key}`."))));
        } else {
            hits.extend(self.lesson_form(tree));
        }
        hits
    }

    fn lesson_form(&self, tree: &dyn Tree) -> Vec<Hit> {
        let source = &self.source;
        let mut hits = Vec::new();
        let missing: Vec<&str> = LESSON_SECTIONS
            .into_iter()
            .filter(|section| !source.contains(&format!("\n## {section}")))
            .collect();
        if source.lines().count() > LESSON_LINES {
            let message =
                format!("It has over {LESSON_LINES} lines; move the detail to {COMPANIONS}.");
            hits.push(Hit::whole(message).mild_if(true));
        }
        if !missing.is_empty() && !missing.contains(&"Rule") {
            let message = format!("It has a Rule section, but no {}.", missing.join(", "));
            hits.push(Hit::whole(message).mild_if(true));
        }
        for (offset, _) in source.match_indices(COMPANIONS) {
            let ends_path =
                |character: char| character.is_whitespace() || ")`>#\"".contains(character);
            let written = source[offset..].split(ends_path).next().unwrap_or_default();
            let file = written.trim_end_matches(['.', ',', ']']);
            if file.ends_with(".md") && !file.contains(']') && !tree.has(file) {
                hits.push(self.hit(offset, format!("Its companion `{file}` does not exist.")));
            }
        }
        for name in [self.path.trim_start_matches("lessons/"), path::file_name(self.path)] {
            let file = format!("{COMPANIONS}{name}");
            if tree.has(&file) && !source.contains(&file) {
                let message = format!("It does not link to its companion `{file}`.");
                hits.push(Hit::whole(message).mild_if(true));
                break;
            }
        }
        hits
    }
}

/// The strings in a JSON list.
fn texts(list: &Value) -> Vec<String> {
    let items = list.as_array().into_iter().flatten();
    items.filter_map(Value::as_str).map(str::to_owned).collect()
}
