//! `undo`: list the saved calls, show what restoring one would change, or restore it.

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
use crate::restore::{self, Step};
use crate::store::{Content, Save};
use crate::workspace::{Settings, Workspace};
use checkrail_effects::text::count;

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
    /// Show a diff, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    if workspace.store.root.exists() {
        // Restoring must work even when old copies cannot be cleared away.
        workspace.store.expire(Settings::load(workspace).policy.undo).ok();
    }
    let mut saves = workspace.store.saves(&workspace.places().project);
    if arguments.list {
        return list(saves, workspace, out);
    }
    let save = if let Some(id) = &arguments.id {
        saves.find(|save| save.id.eq_ignore_ascii_case(id)).with_context(|| {
        format!("no call `{id}` is saved for this project: it took nothing or has expired. `checkrail undo --list` shows the rest")
    })?
    } else {
        let Some(save) = saves.find(|save| restore::has_taken(save, workspace)) else {
            out.line("There is nothing to undo in this project.")?;
            out.data(&json!({"id": null, "files": []}))?;
            return Ok(Status::Flagged);
        };
        save
    };
    let locate = |name: &OsString| {
        let full = path::normalise(&path::join(&workspace.cwd, &from_os(name)));
        path::normalise(&path::join(
            &workspace.resolve(path::parent(&full).unwrap_or("/")),
            path::file_name(&full),
        ))
    };
    let chosen: Vec<String> = arguments.paths.iter().map(locate).collect();
    for folder in &chosen {
        let is_saved = save.files.iter().any(|file| path::contains(folder, &file.path));
        ensure!(
            is_saved,
            "{} is not among the files of call {}",
            workspace.places().show(folder),
            save.id
        );
    }
    let steps = restore::plan(&save, &chosen);
    out.line(format!("{}  {}  {}", save.id, local_time(save.time), clip(&save.command, 120)))?;
    let mut newer = None;
    if arguments.dry_run {
        steps.iter().try_for_each(|step| show_diff(step, workspace, out))?;
    } else {
        newer = restore::apply(&save, &steps, &chosen, workspace)?;
        report(&steps, workspace, out)?;
    }
    if steps.is_empty() && save.recoveries.is_empty() {
        out.line("These files are already as they were.")?;
    }
    newer.iter().try_for_each(|id| {
        out.line(format!("What was there instead is saved: `checkrail undo {id}` brings it back."))
    })?;
    save.recoveries.iter().try_for_each(|command| {
        out.line(format!("Git still has the commits. To get them back, run: {command}"))
    })?;
    let files: Vec<String> = steps.iter().map(|step| workspace.places().show(&step.path)).collect();
    out.data(&json!({"id": save.id, "files": files, "dry_run": arguments.dry_run, "replaced": newer, "recoveries": save.recoveries}))?;
    Ok(Status::Clean)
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

fn list(
    saves: impl Iterator<Item = Save>,
    workspace: &Workspace,
    out: &mut Output,
) -> Result<Status> {
    let mut listed = Vec::new();
    for save in saves.filter(|save| save.settled || restore::has_taken(save, workspace)) {
        let files: Vec<String> =
            save.files.iter().map(|file| workspace.places().show(&file.path)).collect();
        let is_undone = !files.is_empty() && save.files.iter().all(|file| file.restored);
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
