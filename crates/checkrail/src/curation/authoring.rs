//! Finds, writes and lints lessons.

use std::fs::{self};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use checkrail_core::lessons::{Lesson, MAX_TOKENS, STARTERS};
use checkrail_core::secrets;
use checkrail_engine::files::writing;
use checkrail_engine::settings::Library;
use checkrail_engine::settings::lesson_files::{DEFAULT_FOLDER, is_lesson_file};
use checkrail_engine::world::Workspace;
use serde_json::json;

use crate::lint::LintStatus;

/// The position in the library of the lesson with this name or path.
pub fn choose(library: &Library, name: &str) -> Result<usize> {
    let mut found = (0..library.lessons.len()).filter(|&at| library.lessons[at].is_called(name));
    let first = found.next().with_context(|| {
        format!("there is no lesson `{name}`; `checkrail lessons list` shows them")
    })?;
    ensure!(found.next().is_none(), "several lessons are called `{name}`; give its path");
    Ok(first)
}

pub fn lint(library: &Library) -> Vec<(LintStatus, String)> {
    let mut rows = Vec::new();
    for error in &library.errors {
        rows.push((LintStatus::Error, error.clone()));
    }
    for lesson in library.lessons.iter().filter(|lesson| lesson.is_active()) {
        let mut add = |status, text: &str| rows.push((status, format!("{}: {text}", lesson.path)));
        for failure in lesson.failed_examples() {
            add(LintStatus::Error, &failure);
        }
        for shortcoming in lesson.shortcomings() {
            add(LintStatus::Warning, shortcoming);
        }
        if lesson.tokens >= MAX_TOKENS {
            add(LintStatus::Warning, "it is so long that the agent is given only its start");
        }
    }
    rows
}

/// A lesson that is yet to be written.
pub struct NewLesson {
    name: String,
    source: String,
}

impl NewLesson {
    pub fn new(title: &str, keywords: &[String], text: Option<&str>, holds: bool) -> Result<Self> {
        let lowercase = title.to_lowercase();
        let words = lowercase
            .split(|letter: char| !letter.is_alphanumeric())
            .filter(|word| !word.is_empty());
        let mut name = words.take(8).collect::<Vec<_>>().join("-");
        ensure!(!name.is_empty(), "the title needs a letter or a digit");
        if !is_lesson_file(&format!("{name}.md")) {
            name = format!("about-{name}");
        }
        let keywords = json!(keywords);
        let hold = if holds { "hold: true\n" } else { "" };
        let heading = title.split_whitespace().collect::<Vec<_>>().join(" ");
        let body = text.map(|text| format!("\n{}\n", text.trim())).unwrap_or_default();
        let source = format!(
            "---\nmatch:\n  keywords: {keywords}\n{hold}status: active\n---\n# {heading}\n{body}"
        );
        let has_trigger =
            Lesson::parse(&name, "", &source).is_ok_and(|lesson| lesson.has_trigger());
        ensure!(has_trigger, "a keyword needs some text");
        ensure!(
            secrets::find(&source).is_empty(),
            "the lesson holds what looks like a live secret"
        );
        Ok(Self { name, source })
    }

    pub fn starters() -> Vec<Self> {
        STARTERS
            .map(|(name, source)| Self { name: name.to_owned(), source: source.to_owned() })
            .into()
    }

    pub fn file(&self, workspace: &Workspace) -> PathBuf {
        workspace.project().join(DEFAULT_FOLDER).join(format!("{}.md", self.name))
    }

    /// Never writes over a file.
    pub fn write(&self, workspace: &Workspace) -> Result<()> {
        let project = workspace.project();
        fs::create_dir_all(writing::destination(&project, &project.join(DEFAULT_FOLDER))?)?;
        let file = self.file(workspace);
        let failure = || format!("cannot create {}", workspace.show(&file));
        let mut created = fs::File::create_new(&file).with_context(failure)?;
        created.write_all(self.source.as_bytes()).with_context(failure)
    }
}
