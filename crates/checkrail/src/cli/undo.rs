//! `undo`: list the saved calls, show what restoring one would change, or restore it.

use std::collections::HashSet;
use std::ffi::OsString;

use anyhow::{Context, Result, ensure};
use checkrail_core::rules::builtin::Builtin;
use checkrail_core::secrets::redact;
use checkrail_core::{Action, Facts};
use checkrail_effects::text::{clip, from_os, to_path};
use checkrail_effects::{Disk, path};
use serde_json::json;

use super::output::local_time;
use super::{Output, Status};
use checkrail_effects::text::count;
use checkrail_engine::guardrails::undo::restore::{self, Step};
use checkrail_engine::guardrails::undo::taken::{self, Changes};
use checkrail_engine::settings::Settings;
use checkrail_engine::store::{Content, Lock, Save, SavedFile};
use checkrail_engine::world::Workspace;

const FILES_LISTED: usize = 5;
const FILES_REPORTED: usize = 50;
/// Larger files are only said to differ.
const MAX_DIFFED: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Which call, from `--list`; without it, the most recent one that took something
    id: Option<String>,
    /// Only these files or folders
    paths: Vec<OsString>,
    /// Show the saved calls of this project
    #[arg(long, conflicts_with_all = ["id", "dry_run"])]
    list: bool,
    /// With `--list`: also the calls that seem to have taken nothing
    #[arg(long, requires = "list")]
    all: bool,
    /// Show a diff, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let store = &workspace.store;
    let project = &workspace.places().project;
    let mut lock = None;
    if store.root.exists() {
        // Restoring must work even when old copies cannot be cleared away.
        store.expire(project, Settings::load(workspace).policy.undo).ok();
        if !arguments.list && !arguments.dry_run {
            lock = Some(store.lock(Lock::Undoing)?);
        }
    }
    let (saves, unreadable) = store.saves(project).context("cannot list the saved calls")?;
    for error in unreadable {
        Output::warn(&format!("a saved call cannot be read: {error}"));
    }
    if arguments.list {
        return list(&saves, arguments.all, workspace, out);
    }
    let chosen = match &arguments.id {
        Some(id) => saves.iter().find(|save| save.id.eq_ignore_ascii_case(id)).with_context(|| {
            format!("no call `{id}` is saved for this project, or it has expired. `checkrail undo --list` shows the rest")
        })?,
        None => match latest_loss(&saves, workspace) {
            Some(save) => save,
            None => return nothing_to_undo(&saves, workspace, out),
        },
    };
    undo(chosen, arguments, workspace, out)?;
    drop(lock);
    Ok(Status::Clean)
}

/// An undo that was killed comes first, so that running it again finishes it.
fn latest_loss<'a>(saves: &'a [Save], workspace: &Workspace) -> Option<&'a Save> {
    let unfinished = saves.iter().find(|save| !save.restoring.is_empty());
    unfinished.or_else(|| saves.iter().find(|save| taken::changes(save, workspace).has_loss()))
}

fn nothing_to_undo(saves: &[Save], workspace: &Workspace, out: &mut Output) -> Result<Status> {
    out.line("There is nothing to undo in this project.")?;
    if saves.iter().any(|save| !taken::changes(save, workspace).changed_since.is_empty()) {
        out.line("Some files have changed since they were saved: `checkrail undo --list --all` shows them.")?;
    }
    out.data(&json!({"id": null, "files": []}))?;
    Ok(Status::Flagged)
}

fn undo(save: &Save, arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<()> {
    let show = |file: &str| workspace.places().show(file);
    let changes = taken::changes(save, workspace);
    let files = choose_files(save, &changes, &arguments.paths, workspace)?;
    let steps = restore::plan(&files);
    out.line(format!("{}  {}  {}", save.id, local_time(save.time), clip(&save.command, 120)))?;
    let mut replaced = None;
    if arguments.dry_run {
        for step in &steps {
            show_diff(step, workspace, out)?;
        }
    } else {
        replaced = restore::apply(save, &files, &steps, workspace)?;
        report(&steps, workspace, out)?;
    }
    if steps.is_empty() && save.recoveries.is_empty() {
        out.line("These files are already as they were.")?;
    }
    if let Some(id) = &replaced {
        out.line(format!(
            "What was there instead is saved: `checkrail undo {id}` brings it back."
        ))?;
    }
    let is_left = |file: &&&SavedFile| !files.iter().any(|chosen| chosen.path == file.path);
    if let Some(left) = changes.changed_since.iter().find(is_left) {
        let (id, name) = (&save.id, show(&left.path));
        out.line(format!("Left alone: what seems to have changed later, such as {name}. `checkrail undo {id} PATH` restores it."))?;
    }
    for command in &save.recoveries {
        out.line(format!("Git still has the commits. To get them back, run: {command}"))?;
    }
    let names: Vec<String> = steps.iter().map(|step| show(&step.path)).collect();
    out.data(&json!({"id": save.id, "files": names, "dry_run": arguments.dry_run, "replaced": replaced, "recoveries": save.recoveries}))?;
    Ok(())
}

/// The files under the paths given. Without any: what the call took or, if that is nothing, all.
fn choose_files<'a>(
    save: &'a Save,
    changes: &Changes<'a>,
    paths: &[OsString],
    workspace: &Workspace,
) -> Result<Vec<&'a SavedFile>> {
    let mut chosen = Vec::new();
    for given in paths {
        let full = path::normalise(&path::join(&workspace.cwd, &from_os(given)));
        let folder = workspace.resolve(path::parent(&full).unwrap_or("/"));
        let wanted = path::normalise(&path::join(&folder, path::file_name(&full)));
        let known = chosen.len();
        chosen.extend(save.files.iter().filter(|file| path::contains(&wanted, &file.path)));
        let name = workspace.places().show(&wanted);
        ensure!(chosen.len() > known, "{name} is not among the files of call {}", save.id);
    }
    if !paths.is_empty() {
        return Ok(chosen);
    }
    let unfinished: HashSet<&String> = save.restoring.iter().collect();
    chosen.extend(save.files.iter().filter(|file| unfinished.contains(&file.path)));
    if chosen.is_empty() {
        chosen.extend(&changes.taken);
    }
    if chosen.is_empty() {
        chosen.extend(save.files.iter().filter(|file| file.restored));
    }
    if chosen.is_empty() {
        chosen.extend(&changes.changed_since);
    }
    Ok(chosen)
}

fn report(steps: &[Step], workspace: &Workspace, out: &mut Output) -> Result<()> {
    for step in steps.iter().take(FILES_REPORTED) {
        let note = if step.was_staged { " (the version that was staged)" } else { "" };
        out.labelled(
            "  ",
            Action::Pass,
            "restored",
            format!(" {}{note}", workspace.places().show(&step.path)),
        )?;
    }
    if steps.len() > FILES_REPORTED {
        out.line(format!("  and {}", count(steps.len() - FILES_REPORTED, "other file")))?;
    }
    Ok(())
}

fn list(saves: &[Save], all: bool, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let mut listed = Vec::new();
    for save in saves {
        let changes = taken::changes(save, workspace);
        let taken: HashSet<&str> = changes.taken.iter().map(|file| file.path.as_str()).collect();
        let was_taken = |file: &SavedFile| {
            file.restored || save.settled && !file.was_spared || taken.contains(file.path.as_str())
        };
        let shown: Vec<&SavedFile> =
            save.files.iter().filter(|file| all || was_taken(file)).collect();
        let has_recoveries = !save.recoveries.is_empty() && (all || save.settled);
        if shown.is_empty() && !has_recoveries && !changes.has_loss() {
            continue;
        }
        let files: Vec<String> =
            shown.iter().map(|file| workspace.places().show(&file.path)).collect();
        let is_undone = !shown.is_empty() && shown.iter().all(|file| file.restored);
        out.line(format!(
            "{}  {}  {}{}",
            save.id,
            local_time(save.time),
            clip(&save.command, 120),
            if is_undone { "  (undone)" } else { "" }
        ))?;
        files
            .iter()
            .chain(&save.recoveries)
            .take(FILES_LISTED)
            .try_for_each(|file| out.line(format!("  {file}")))?;
        if files.len() > FILES_LISTED {
            out.line(format!("  and {}", count(files.len() - FILES_LISTED, "other file")))?;
        }
        listed.push(json!({"id": save.id, "time": save.time, "command": save.command, "files": files, "undone": is_undone, "recoveries": save.recoveries}));
    }
    if listed.is_empty() {
        out.line("No call is saved for this project.")?;
    }
    out.data(&listed)?;
    Ok(Status::Clean)
}

fn show_diff(step: &Step, workspace: &Workspace, out: &mut Output) -> Result<()> {
    let name = workspace.places().show(&step.path);
    let Content::File { object, mode } = &step.content else {
        return Ok(out.line(format!("Would restore {name}"))?);
    };
    let mut saved = Vec::new();
    // An agent may run this, so it must not be a way to read out a saved `.env`.
    let is_secret = Builtin::default().is_credentials_file(&step.path, workspace.places());
    if !is_secret && workspace.store.object_size(object) <= MAX_DIFFED as u64 {
        workspace.store.copy_object(object, &mut saved)?;
    }
    let current = workspace.read(&step.path, MAX_DIFFED).unwrap_or_default();
    let saved = String::from_utf8(saved)
        .ok()
        .filter(|text| !text.is_empty() && !text.contains('\0') && *text != current);
    let Some(saved) = saved.filter(|_| current.len() < MAX_DIFFED) else {
        return Ok(out.line(format!("Would restore {name} (mode {mode:o})"))?);
    };
    let diff = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(&current, &saved);
    let before = if to_path(&step.path).exists() { name.as_str() } else { "/dev/null" };
    for line in redact(&diff.unified_diff().header(before, &name).to_string()).lines() {
        let colour = match line.as_bytes().first() {
            Some(b'+') => Action::Pass,
            Some(b'-') => Action::Deny,
            _ => Action::Note,
        };
        out.labelled("", colour, &line.replace('\t', "    "), "")?;
    }
    Ok(())
}
