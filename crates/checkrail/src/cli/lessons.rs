//! `lessons`: list, write, check and try lessons.

use std::fs::{self, OpenOptions};
use std::io::Write;

use anyhow::{Context, Result, ensure};
use checkrail_core::Action;
use checkrail_core::lessons::matching::Cue;
use checkrail_core::lessons::{Lesson, MAX_TOKENS, STARTERS};
use clap::Subcommand;
use serde_json::json;

use super::{Output, Status, lessons_curate, lessons_promote};
use crate::curation::Curation;
use crate::guarded::Guarded;
use checkrail_effects::text::count;
use checkrail_engine::files::writing;
use checkrail_engine::settings::Library;
use checkrail_engine::settings::lesson_files::{DEFAULT_FOLDER, is_lesson_file};
use checkrail_engine::world::Workspace;

#[derive(Subcommand)]
pub enum Command {
    /// Show the project's lessons
    List,
    /// Write a lesson in lessons/
    New(New),
    /// Find lessons that are broken, cannot fire, or fail their own examples
    Lint,
    /// Show which lessons a text calls for, and by which keyword
    Match {
        /// A prompt, a command or an error
        #[arg(required = true, allow_hyphen_values = true)]
        text: String,
    },
    /// Show each lesson's effect, trigger accuracy and cost
    Stats,
    /// Archive the lessons that are shown harmful or have a poor trigger
    Curate {
        /// Only show what would be archived
        #[arg(long)]
        dry_run: bool,
    },
    /// Make an archived lesson active again, with a fresh record
    Restore {
        /// Its name or path
        lesson: String,
    },
    /// Turn a lesson that keeps being ignored into an enforced Sign; without one, list the proposals
    Promote {
        /// Its name or path
        lesson: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct New {
    /// Its heading, which also names its file
    #[arg(required_unless_present = "starters")]
    title: Option<String>,
    /// A phrase that calls for it; give one for each
    #[arg(
        long = "keyword",
        value_name = "PHRASE",
        allow_hyphen_values = true,
        required_unless_present = "starters"
    )]
    keywords: Vec<String>,
    /// What the agent is to know; by default the title
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// Refuse the call that it matches once, so that the agent reads it first
    #[arg(long)]
    hold: bool,
    /// Write the six starter lessons instead
    #[arg(long, conflicts_with_all = ["title", "keywords", "text", "hold"])]
    starters: bool,
}

pub fn run(command: &Command, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let guarded = Guarded::new(workspace);
    let library = guarded.library();
    let curation = Curation { workspace, library };
    let warnings = guarded.settings.warnings().into_iter();
    let warnings =
        warnings.filter(|it| !matches!(command, Command::Lint) || it.rule != "lesson.broken");
    warnings.for_each(|warning| Output::warn(&warning.message));
    match command {
        Command::List => list(library, out)?,
        Command::New(new) => create(new, workspace, out)?,
        Command::Lint => return lint(library, out),
        Command::Match { text } => try_text(text, library, out)?,
        Command::Stats => lessons_curate::stats(&curation, &guarded.settings.policy, out)?,
        Command::Curate { dry_run } => lessons_curate::curate(&curation, *dry_run, out)?,
        Command::Restore { lesson } => {
            lessons_curate::restore(&curation, choose(library, lesson)?, out)?
        }
        Command::Promote { lesson } => {
            let chosen = lesson.as_ref().map(|it| choose(library, it)).transpose()?;
            lessons_promote::run(chosen, &guarded, workspace, out)?;
        }
    }
    Ok(Status::Clean)
}

fn choose(library: &Library, name: &str) -> Result<usize> {
    let mut found = (0..library.lessons.len()).filter(|&at| library.lessons[at].is_called(name));
    let first = found.next().with_context(|| {
        format!("there is no lesson `{name}`; `checkrail lessons list` shows them")
    })?;
    ensure!(found.next().is_none(), "several lessons are called `{name}`; give its path");
    Ok(first)
}

fn list(library: &Library, out: &mut Output) -> Result<()> {
    for lesson in &library.lessons {
        let colour = if lesson.is_active() { Action::Pass } else { Action::Note };
        out.labelled(
            "",
            colour,
            &format!("{:<10}", lesson.status),
            format!("  {}  {}", lesson.path, lesson.title),
        )?;
    }
    if library.lessons.is_empty() {
        out.line("There are no lessons. `checkrail lessons new --starters` writes six.")?;
    }
    let described = library.lessons.iter().map(|it| {
        json!({"name": it.name, "path": it.path, "title": it.title, "status": it.status, "keywords": it.keywords, "tokens": it.tokens})
    });
    Ok(out.data(&described.collect::<Vec<_>>())?)
}

fn try_text(text: &str, library: &Library, out: &mut Output) -> Result<()> {
    let (cue, mut found) = (Cue::of_prompt(text), Vec::new());
    for lesson in library.lessons.iter().filter(|it| it.is_active()) {
        let fired = lesson.fired_by(&cue);
        if !fired.is_empty() {
            out.line(format!("{}  by `{}`", lesson.path, fired.join("`, `")))?;
            found.push(json!({"path": lesson.path, "title": lesson.title, "fired": fired}));
        }
    }
    if found.is_empty() {
        out.line("No lesson matches.")?;
    }
    Ok(out.data(&found)?)
}

fn lint(library: &Library, out: &mut Output) -> Result<Status> {
    let mut rows: Vec<(&str, String)> =
        library.errors.iter().map(|it| ("error", it.clone())).collect();
    for lesson in library.lessons.iter().filter(|it| it.is_active()) {
        let about = |text: &str| format!("{}: {text}", lesson.path);
        rows.extend(lesson.failed_examples().iter().map(|it| ("error", about(it))));
        let is_cut = (lesson.tokens >= MAX_TOKENS)
            .then_some("it is so long that the agent is given only its start");
        rows.extend(lesson.shortcomings().chain(is_cut).map(|text| ("warning", about(text))));
    }
    let status = out.lint(&rows)?;
    out.line(format!("Read {}.", count(library.lessons.len(), "lesson")))?;
    Ok(status)
}

impl New {
    /// Its file's name and text.
    fn written(&self, title: &str) -> Result<(String, String)> {
        let words = title.to_lowercase();
        let words = words.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
        let name = words.take(8).collect::<Vec<_>>().join("-");
        ensure!(!name.is_empty(), "the title needs a letter or a digit");
        let name =
            if is_lesson_file(&format!("{name}.md")) { name } else { format!("about-{name}") };
        let source = format!(
            "---\nmatch:\n  keywords: {}\n{}status: active\n---\n# {}\n{}",
            json!(self.keywords),
            if self.hold { "hold: true\n" } else { "" },
            title.split_whitespace().collect::<Vec<_>>().join(" "),
            self.text.as_ref().map(|text| format!("\n{}\n", text.trim())).unwrap_or_default()
        );
        ensure!(
            Lesson::parse(&name, "", &source).is_ok_and(|it| it.has_trigger()),
            "a keyword needs some text"
        );
        ensure!(
            checkrail_core::secrets::find(&source).is_empty(),
            "the lesson holds what looks like a live secret"
        );
        Ok((name, source))
    }
}

fn create(new: &New, workspace: &Workspace, out: &mut Output) -> Result<()> {
    let files = match &new.title {
        Some(title) => vec![new.written(title)?],
        None => STARTERS.map(|(name, source)| (name.to_owned(), source.to_owned())).to_vec(),
    };
    let (folder, mut written) = (workspace.project().join(DEFAULT_FOLDER), Vec::new());
    fs::create_dir_all(writing::destination(&workspace.project(), &folder)?)?;
    for (name, source) in files {
        let file = folder.join(name + ".md");
        let path = workspace.show(&file);
        if new.starters && file.exists() {
            out.line(format!("Kept {path}"))?;
            continue;
        }
        let created = OpenOptions::new().write(true).create_new(true).open(&file);
        created
            .and_then(|mut it| it.write_all(source.as_bytes()))
            .with_context(|| format!("cannot create {path}"))?;
        out.line(format!("Wrote {path}"))?;
        written.push(json!({"path": path}));
    }
    Ok(out.data(&written)?)
}
