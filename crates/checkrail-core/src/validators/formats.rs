//! Files that have a format of their own: front matter, tasks, lessons and the idea backlog.

use std::collections::BTreeSet;

use checkrail_effects::path;
use jiff::ZonedDateTime;
use serde_json::Value;

use super::{Change, Hit, Text, Tree, sentence};
use crate::config::Validator;
use crate::lessons::Lesson;
use crate::tasks::Task;
use crate::tasks::board::Board;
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
        let (length, most) =
            (body.trim().chars().count(), validator.max_characters.unwrap_or(usize::MAX));
        let too_long = || format!("Its text has {length} characters, and may have {most}.");
        hits.extend(
            (length > most)
                .then(|| self.hit(self.source.len() - body.trim_start().len(), too_long())),
        );
        hits
    }

    /// Keys, and the words that a schema lists for them, may be in any letter case.
    fn misfits(&self, schema: &Schema, front: &Value) -> Vec<Hit> {
        let Schema { source: schema, check } = schema;
        let (mut hits, mut fields) = (Vec::new(), serde_json::Map::new());
        let texts = |list: &'_ Value| {
            list.as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let mut names = texts(&schema["required"]);
        names.extend(
            schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.clone()),
        );
        for (key, value) in front.as_object().into_iter().flatten() {
            let key = names.iter().find(|it| it.eq_ignore_ascii_case(key)).unwrap_or(key);
            let (wanted, text) = (&schema["properties"][key], value.as_str().unwrap_or_default());
            let listed =
                texts(&wanted["enum"]).into_iter().find(|it| it.eq_ignore_ascii_case(text));
            fields.insert(key.clone(), listed.map_or_else(|| value.clone(), Value::from));
            if wanted["format"].as_str().is_some_and(|it| it.starts_with("date"))
                && let Err(why) = dates::moment(text, &jiff::tz::TimeZone::UTC)
            {
                hits.push(Hit::at(front_matter::line_of(&self.source, key), sentence(&why)));
            }
        }
        let missing: Vec<String> =
            texts(&schema["required"]).into_iter().filter(|it| !fields.contains_key(it)).collect();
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
            .map(|(at, why)| self.hit(*at, sentence(why)))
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
        let mut hits: Vec<Hit> = lesson.extras.faults.iter().map(|it| numbered(it)).collect();
        if !lesson.is_active() {
            return hits;
        }
        hits.extend(lesson.failed_examples().iter().map(|it| Hit::at(1, sentence(it))));
        hits.extend(lesson.shortcomings().map(|it| Hit::at(1, sentence(it))));
        if path::file_name(self.path) == "SKILL.md" {
            let front = front_matter::read(&self.source).ok().flatten().unwrap_or_default().0;
            let missing = ["name", "description"].into_iter().filter(|key| front[key].is_null());
            hits.extend(missing.map(|key| Hit::at(1, format!("A skill needs a `{key}`."))));
        } else {
            hits.extend(self.lesson_form(tree));
        }
        hits
    }

    fn lesson_form(&self, tree: &dyn Tree) -> Vec<Hit> {
        let (source, mut hits) = (&self.source, Vec::new());
        let missing: Vec<&str> = LESSON_SECTIONS
            .into_iter()
            .filter(|it| !source.contains(&format!("\n## {it}")))
            .collect();
        let remarks = [
            (
                source.lines().count() > LESSON_LINES,
                format!("It has over {LESSON_LINES} lines; move the detail to {COMPANIONS}."),
            ),
            (
                !missing.is_empty() && !missing.contains(&"Rule"),
                format!("It has a Rule section, but no {}.", missing.join(", ")),
            ),
        ];
        hits.extend(
            remarks
                .into_iter()
                .filter(|it| it.0)
                .map(|(_, message)| Hit::whole(message).mild_if(true)),
        );
        for (at, _) in source.match_indices(COMPANIONS) {
            let named =
                source[at..].split(|it: char| it.is_whitespace() || ")`>#\"".contains(it)).next();
            let absent = named
                .map(|it| it.trim_end_matches(['.', ',', ']']))
                .filter(|it| it.ends_with(".md") && !it.contains(']') && !tree.has(it));
            hits.extend(
                absent.map(|file| self.hit(at, format!("Its companion `{file}` does not exist."))),
            );
        }
        let own = [self.path.trim_start_matches("lessons/"), path::file_name(self.path)];
        let unlinked = own
            .map(|it| format!("{COMPANIONS}{it}"))
            .into_iter()
            .find(|it| tree.has(it) && !source.contains(it));
        hits.extend(unlinked.map(|file| {
            Hit::whole(format!("It does not link to its companion `{file}`.")).mild_if(true)
        }));
        hits
    }
}

/// The changed tasks' own faults, and those that a removed task leaves in others.
pub(super) fn tasks(
    changes: &[&Change],
    tree: &dyn Tree,
    now: &ZonedDateTime,
) -> Vec<(String, Hit)> {
    let id_of = |file: &'_ str| Task::id_of(path::file_name(file)).map(str::to_owned);
    let touched: BTreeSet<&str> = changes.iter().map(|it| it.path.as_str()).collect();
    let formerly = changes.iter().filter_map(|it| it.old_path.as_deref());
    let removed: Vec<String> = formerly
        .clone()
        .filter(|it| !tree.has(it))
        .filter_map(id_of)
        .map(|id| format!("`{id}`"))
        .collect();
    let read = |file: &str| {
        Some(Task::parse(&id_of(file)?, &tree.read(file)?, now.timestamp(), now.time_zone()))
    };
    let mut hits = Vec::new();
    for folder in
        touched.iter().copied().chain(formerly).filter_map(path::parent).collect::<BTreeSet<_>>()
    {
        let files = tree.below(folder).iter().filter(|file| path::parent(file) == Some(folder));
        let files: std::collections::HashMap<String, &String> =
            files.filter_map(|it| Some((id_of(it)?, it))).collect();
        let archive =
            tree.below(&format!("{folder}/archive")).iter().filter_map(|it| Some((id_of(it)?, it)));
        let archive: std::collections::HashMap<String, &String> = archive.collect();
        let board = Board::new(files.values().filter_map(|file| read(file)).collect(), &|id| {
            Some(read(archive.get(id)?)?.state)
        });
        for task in &board.tasks {
            let file = files[&task.id];
            let is_due = |message: &str| {
                touched.contains(file.as_str()) || removed.iter().any(|id| message.contains(id))
            };
            let problems = task.problems.iter().filter(|it| is_due(&it.message));
            hits.extend(problems.map(|it| {
                (file.clone(), Hit::at(it.line, sentence(&it.message)).mild_if(!it.is_error))
            }));
        }
    }
    hits
}
