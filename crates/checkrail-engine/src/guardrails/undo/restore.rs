//! Puts saved files back. Whatever is in their way is saved first, so an undo can be undone.
//!
//! The caller holds [`crate::store::Store::lock`] for undoing.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use anyhow::{Context, Result};
use checkrail_core::Facts;
use checkrail_core::judge::Fate;
use checkrail_effects::text::to_path;
use checkrail_effects::{Disk, FileKind, path};

use super::placing::{self, OWNER_ACCESS};
use crate::store::{Content, Save, SavedFile};
use crate::world::Workspace;

pub struct Step {
    pub path: String,
    pub content: Content,
    /// It comes from the index, which we never write to, so it goes beside the file.
    pub was_staged: bool,
}

fn steps_of(file: &SavedFile) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut free_name = file.path.clone();
    if let Some(content) = file.content.clone() {
        steps.push(Step { path: file.path.clone(), content, was_staged: false });
        free_name.push_str(".staged");
    }
    if let Some(content) = file.staged.clone() {
        steps.push(Step { path: free_name, content, was_staged: true });
    }
    steps
}

impl Step {
    fn is_needed(&self) -> bool {
        let is_in_place = match Content::at(&to_path(&self.path)) {
            Ok(Some(content)) => content == self.content,
            Ok(None) | Err(_) => false,
        };
        // What is reached through a link that has replaced a folder is some other file.
        let folder = to_path(path::parent(&self.path).unwrap_or("/"));
        !is_in_place || fs::canonicalize(&folder).is_ok_and(|real| real != folder)
    }
}

/// Whether what is on disk now is not what was saved.
pub fn differs(file: &SavedFile) -> bool {
    steps_of(file).first().is_some_and(Step::is_needed)
}

/// What restoring `files` would write.
pub fn plan(files: &[&SavedFile]) -> Vec<Step> {
    files.iter().flat_map(|file| steps_of(file)).filter(Step::is_needed).collect()
}

/// Restores `files` of a save by the `steps` planned for them. Returns the id of the save that
/// holds what was in the way, if anything was.
pub fn apply(
    save: &Save,
    files: &[&SavedFile],
    steps: &[Step],
    workspace: &Workspace,
) -> Result<Option<String>> {
    let store = &workspace.store;
    let failure = |file: &str| format!("cannot restore {}", workspace.places().show(file));
    let mut replaced =
        Save::new(&save.project, &save.session, format!("checkrail undo {}", save.id));
    replaced.settled = true;
    // Holding a saver also keeps the copies we are reading from being swept.
    let mut saver = store.begin_save(replaced)?;
    let mut in_the_way = BTreeSet::new();
    for step in steps {
        if let Content::File { object, .. } = &step.content {
            store.copy_object(object, &mut io::sink()).with_context(|| failure(&step.path))?;
        }
        in_the_way.extend(obstacles(step, workspace).with_context(|| failure(&step.path))?);
    }
    let foreign_logs = foreign_database_logs(save, steps, workspace);
    in_the_way.extend(foreign_logs.iter().cloned());
    for file in &in_the_way {
        saver
            .add(file, None, Fate::Overwritten)
            .context("cannot save the newer content, so nothing was changed")?;
    }
    let paths: BTreeSet<&str> = files.iter().map(|file| file.path.as_str()).collect();
    let mut updated = save.clone();
    updated.restoring = paths.iter().map(|&path| path.to_owned()).collect();
    store.write_save(&updated)?;
    let replaced = saver.finish()?;
    for log in &foreign_logs {
        fs::remove_file(to_path(log)).with_context(|| failure(log))?;
    }
    for step in steps {
        write(step, save, workspace).with_context(|| failure(&step.path))?;
    }
    close_folders(&paths, save)?;
    for file in &mut updated.files {
        file.restored |= paths.contains(file.path.as_str());
    }
    updated.recovered = true;
    updated.restoring.clear();
    store.write_save(&updated)?;
    Ok(if replaced.files.is_empty() { None } else { Some(replaced.id) })
}

/// `SQLite` would apply a newer write-ahead log to a restored database, and so damage it.
fn foreign_database_logs(save: &Save, steps: &[Step], workspace: &Workspace) -> Vec<String> {
    let mut logs: Vec<String> = steps.iter().map(|step| format!("{}-wal", step.path)).collect();
    logs.retain(|log| {
        workspace.kind(log) == Some(FileKind::File)
            && !save.files.iter().any(|file| file.path == *log)
    });
    logs
}

/// What has to go for a step: the file there now, the files of a folder that has taken its place,
/// or a file or link that has taken the place of a folder above it.
fn obstacles(step: &Step, workspace: &Workspace) -> Result<Vec<String>> {
    let above: Vec<&str> = path::ancestors(&step.path).skip(1).collect();
    for folder in above.into_iter().rev() {
        if workspace.kind(folder).is_some_and(|kind| kind != FileKind::Directory) {
            return Ok(vec![folder.to_owned()]);
        }
    }
    let mut found = Vec::new();
    let Some(kind) = workspace.kind(&step.path) else { return Ok(found) };
    let mut waiting = vec![(step.path.clone(), kind)];
    while let Some((file, kind)) = waiting.pop() {
        match (kind, &step.content) {
            (FileKind::Directory, Content::Folder { .. }) => {}
            (FileKind::Directory, _) => {
                for (name, kind) in workspace.list(&file)? {
                    waiting.push((path::join(&file, &name), kind));
                }
            }
            _ => found.push(file),
        }
    }
    Ok(found)
}

fn write(step: &Step, save: &Save, workspace: &Workspace) -> io::Result<()> {
    let above: Vec<&str> = path::ancestors(&step.path).skip(1).collect();
    for folder in above.into_iter().rev() {
        let mode = save.folders.get(folder).copied().unwrap_or(0);
        ensure_folder(folder, mode | OWNER_ACCESS, workspace)?;
    }
    let file = to_path(&step.path);
    if workspace.kind(&step.path) == Some(FileKind::Directory)
        && !matches!(step.content, Content::Folder { .. })
    {
        fs::remove_dir_all(&file)?;
    }
    match &step.content {
        Content::Folder { mode } => {
            ensure_folder(&step.path, *mode, workspace)?;
            fs::set_permissions(file, Permissions::from_mode(*mode))
        }
        Content::Symlink { target } => placing::link(&file, target),
        Content::File { object, mode } => {
            placing::file(&file, *mode, |sink| workspace.store.copy_object(object, sink))
        }
    }
}

/// Makes `folder` with `mode` unless it is there, in place of whatever else has its name.
fn ensure_folder(folder: &str, mode: u32, workspace: &Workspace) -> io::Result<()> {
    match workspace.kind(folder) {
        Some(FileKind::Directory) => return Ok(()),
        Some(_) => fs::remove_file(to_path(folder))?,
        None => {}
    }
    placing::folder(&to_path(folder), mode)
}

/// Gives read-only folders their modes back, now that they are filled.
fn close_folders(restored: &BTreeSet<&str>, save: &Save) -> io::Result<()> {
    for (folder, &mode) in save.folders.iter().rev() {
        let is_read_only = mode & OWNER_ACCESS != OWNER_ACCESS;
        if !is_read_only || !restored.iter().any(|file| path::contains(folder, file)) {
            continue;
        }
        let folder = to_path(folder);
        if folder.metadata()?.mode() & 0o7777 == mode | OWNER_ACCESS {
            fs::set_permissions(folder, Permissions::from_mode(mode))?;
        }
    }
    Ok(())
}
