//! Reads a task file. What is wrong with it is named, never guessed at or dropped.

use checkrail_effects::text::{among, with_newlines};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde_json::Value;

use super::task::{PRIORITIES, STATES};
use super::{Condition, Problem, State, Task, slug};
use crate::{dates, front_matter};

const FIELDS: &str = "state created modified priority category size requires depends blocks \
    waiting_for waiting_since wait_kind probe wait recur pool tags related discovered-from \
    spawned_tasks output_types task_type next_action parent follow_on_from success_criterion \
    progress completed expired_from expired_at name title description type assigned_to assigned_at \
    parallelizable isolation worktree_path lock_timeout_hours spawned_from coordination_mode \
    coordination_family session_id tracking tracking_issue upstream_coordination_id";
/// A slip in one of these would have a blocked task offered as ready.
const GATES: &str = "state requires depends waiting_for assigned_to";
const LISTS: &str = "tags related discovered-from spawned_tasks output_types requires depends";

struct Reader<'a> {
    task: Task,
    source: &'a str,
    zone: &'a TimeZone,
}

impl Task {
    /// Whether a file directly in the tasks folder is a task.
    pub fn id_of(file_name: &str) -> Option<&str> {
        let (stem, extension) = file_name.rsplit_once('.')?;
        let is_other = among(&stem.to_lowercase(), " readme template _template task-template");
        (extension.eq_ignore_ascii_case("md") && !is_other && !stem.starts_with('.'))
            .then_some(stem)
    }

    pub fn unreadable(id: &str, line: usize, why: String) -> Self {
        let problems = vec![Problem { line, message: why, blocks: true, is_error: true }];
        let (id, category) = (id.to_owned(), super::GENERAL.to_owned());
        Self { title: id.clone(), id, category, problems, ..Self::default() }
    }

    /// `changed` stands in for a missing `created`. Any field may be shown, so only `probe` keeps a secret.
    pub fn parse(id: &str, source: &str, changed: Timestamp, zone: &TimeZone) -> Self {
        let shown = crate::secrets::redact_known(source);
        let mut task = Self::read(id, &shown, changed, zone);
        if task.probe().is_some() && shown != source {
            task.front["probe"] = Self::read(id, source, changed, zone).front["probe"].take();
        }
        task
    }

    fn read(id: &str, source: &str, changed: Timestamp, zone: &TimeZone) -> Self {
        let source = &*with_newlines(source).replace('\u{A0}', " ");
        let (mut front, body) = match front_matter::read(source) {
            Ok(found) => found.unwrap_or((Value::Null, source)),
            Err((line, why)) => return Self::unreadable(id, line, why),
        };
        for key in LISTS.split(' ').chain(["parent"]) {
            let has_number = front[key].is_number()
                || front[key].as_array().is_some_and(|it| it.iter().any(Value::is_number));
            if let Some(typed) = has_number.then(|| front_matter::as_typed(source, key)).flatten() {
                front[key] = typed.into();
            }
        }
        let task = Self { id: id.to_owned(), front, created: changed, ..Self::default() };
        let mut reader = Reader { task, source, zone };
        reader.read_keys();
        reader.read_standing();
        reader.read_size();
        reader.read_waits();
        reader.read_body(body);
        reader.task
    }
}

impl Reader<'_> {
    fn note(&mut self, key: &str, message: String, is_error: bool, blocks: bool) {
        let line = front_matter::line_of(self.source, key);
        self.task.problems.push(Problem { line, message, blocks, is_error });
    }

    fn block(&mut self, key: &str, message: String) {
        self.note(key, message, true, true);
    }

    fn error(&mut self, key: &str, message: String) {
        self.note(key, message, true, false);
    }

    /// The field's value as one of `choices`.
    fn choice(&mut self, key: &str, choices: &[&str]) -> Option<usize> {
        let value = self.task.text(key)?;
        let found = choices.iter().position(|it| *it == slug(&value));
        if found.is_none() {
            self.error(key, format!("`{key}` is `{value}`, not one of {}", choices.join(", ")));
        }
        found
    }

    fn time(&mut self, key: &str, blocks: bool) -> Option<Timestamp> {
        let read = dates::moment(&self.task.text(key)?, self.zone);
        read.map_err(|why| self.note(key, format!("`{key}`: {why}"), true, blocks)).ok()
    }

    fn read_keys(&mut self) {
        let keys = self.task.front.as_object().into_iter().flatten().map(|(key, _)| key);
        for key in keys.filter(|key| !among(key, FIELDS)).cloned().collect::<Vec<_>>() {
            let spelled = slug(&key).replace('-', "_");
            let mut known = FIELDS.split(' ').filter(|it| self.task.front[it].is_null());
            let is_like = |it: &&str| match *it {
                "depends" if among(&spelled, "depends_on dependencies blocked_by") => true,
                _ => it.len() > 4 && strsim::osa_distance(it, &spelled) <= 1,
            };
            match known.find(is_like).or(among(&spelled, "status").then_some("state")) {
                Some(meant) if among(meant, GATES) && self.task.front[meant].is_null() => {
                    self.block(&key, format!("there is no field `{key}`; write `{meant}`"))
                }
                _ => self.note(&key, format!("the field `{key}` is not known"), false, false),
            }
        }
        for key in
            LISTS.split(' ').filter(|key| self.task.front[key].is_object()).collect::<Vec<_>>()
        {
            self.error(key, format!("`{key}` has to be a list"));
        }
    }

    fn read_standing(&mut self) {
        for key in ["state", "created"] {
            if self.task.text(key).is_none() {
                self.error(key, format!("`{key}` is missing"));
            }
        }
        if let Some(state) = self.task.text("state") {
            match State::named(&state) {
                Some(state) => self.task.state = state,
                None => self.block(
                    "state",
                    format!("`state` is `{state}`, not one of {}", STATES.join(", ")),
                ),
            }
        }
        self.task.created = self.time("created", false).unwrap_or(self.task.created);
        let rank = self.choice("priority", &PRIORITIES);
        self.task.priority = rank.and_then(|at| u8::try_from(at + 1).ok()).unwrap_or(0);
        self.choice("task_type", &["project", "action"]);
        self.choice("wait_kind", &["machine", "human", "external", "hypothesis"]);
        let is_tagged = self.task.list("tags").iter().any(|tag| slug(tag) == "frontier");
        let implied = is_tagged || self.task.id.starts_with("frontier-");
        self.task.is_frontier =
            self.choice("pool", &["general", "frontier"]).map_or(implied, |at| at == 1);
        self.task.category = super::category(&self.task.text("category").unwrap_or_default());
    }

    fn read_size(&mut self) {
        let Some(size) = self.task.text("size") else { return };
        let word = slug(&size);
        let sessions = size.to_lowercase();
        let sessions =
            sessions.trim_end_matches('s').trim_end_matches("session").trim().parse::<f64>();
        self.task.is_large = !among(&word, "tiny xs s small m medium session")
            && !sessions.as_ref().is_ok_and(|count| *count <= 1.0);
        if self.task.is_large
            && sessions.is_err()
            && !among(&word, "l large xl xxl huge epic multi-session")
        {
            self.error(
                "size",
                format!("`size` is `{size}`, not small, medium, large or a number of sessions"),
            );
        }
    }

    fn read_waits(&mut self) {
        let listed = [self.task.list("requires"), self.task.list("depends")].concat();
        let mut seen = std::collections::HashSet::new();
        self.task.requires = listed.into_iter().filter(|it| seen.insert(it.clone())).collect();
        let key = if self.task.front["requires"].is_null() { "depends" } else { "requires" };
        self.task.requires_line = front_matter::line_of(self.source, key);
        self.task.wait = self.time("wait", true);
        let conditions = match self.task.front["waiting_for"].clone() {
            Value::Array(all) => all,
            one => vec![one],
        };
        self.task.waiting_for = conditions.iter().filter_map(|it| self.condition(it)).collect();
        if self.time("waiting_since", false).is_some() && self.task.text("waiting_for").is_none() {
            self.error("waiting_since", "`waiting_since` needs `waiting_for`".to_owned());
        }
        if let Some(recur) = self.task.text("recur") {
            self.task.recurs = interval(&recur.to_lowercase());
            let is_cron = (5..=6).contains(&recur.replace(", ", ",").split_whitespace().count());
            if self.task.recurs.is_none() {
                let message = format!(
                    "`recur` is `{recur}`, so it will not recur; write 7d, 12h, weekly or monthly"
                );
                self.note("recur", message, !is_cron, false);
            }
        }
    }

    fn condition(&mut self, written: &Value) -> Option<Condition> {
        let text = |value: &Value| front_matter::list(value).join(", ").trim().to_owned();
        let (kind, about) = (slug(&text(&written["type"])), text(&written["ref"]));
        let whole = text(written);
        Some(match kind.as_str() {
            "task" => Condition::Task(about),
            "time" => Condition::Time(
                dates::moment(&about, self.zone)
                    .map_err(|why| self.block("waiting_for", format!("`waiting_for`: {why}")))
                    .ok()?,
            ),
            "" if whole.is_empty() || among(&whole.to_lowercase(), "none nothing n/a - false") => {
                return None;
            }
            "" => {
                dates::moment(&whole, self.zone).map_or(Condition::Outside(whole), Condition::Time)
            }
            _ => Condition::Outside(format!("{kind} {about}")),
        })
    }

    fn read_body(&mut self, body: &str) {
        let heading = || body.lines().find_map(|line| line.strip_prefix("# ")).map(str::trim);
        let title = self.task.front["title"].as_str().or_else(heading);
        self.task.title = title.unwrap_or(&self.task.id).to_owned();
        for item in body.lines().filter_map(|line| line.trim_start().strip_prefix(['-', '*', '+']))
        {
            let starts = |marks: &[&str]| marks.iter().any(|it| item.trim_start().starts_with(it));
            let is_complete = starts(&["[x]", "[X]", "✅"]);
            self.task.subtasks.0 += usize::from(is_complete);
            self.task.subtasks.1 += usize::from(is_complete || starts(&["[ ]", "🏃"]));
        }
    }
}

fn interval(text: &str) -> Option<Span> {
    let days = |count: i64| Span::new().try_days(count).ok();
    match text {
        "daily" => days(1),
        "weekly" => days(7),
        "monthly" => days(30),
        _ if let Some(weeks) = text.strip_suffix('w') => {
            days(i64::from(weeks.trim().parse::<u16>().ok().filter(|it| *it > 0)?) * 7)
        }
        _ => {
            let count = text.strip_suffix(['d', 'h'])?.trim().parse().ok().filter(|it| *it > 0)?;
            if text.ends_with('d') { days(count) } else { Span::new().try_hours(count).ok() }
        }
    }
}
