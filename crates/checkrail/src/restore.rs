//! Puts saved files back. Whatever is in their way is saved first, so an undo can be undone.

use std::fs::{self, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};

use anyhow::{Context, Result};
use checkrail_core::Facts;
use checkrail_effects::text::to_path;
use checkrail_effects::{Disk, FileKind, path};

use crate::store::{Content, Save, SavedFile};
use crate::workspace::Workspace;

/// One fixed name, so that running again after a kill replaces what the kill left.
const TEMPORARY: &str = ".checkrail-undo.tmp";

pub struct Step {
    pub path: String,
    pub content: Content,
    /// It comes from the index, which we never write to, so it goes beside the file.
    pub was_staged: bool,
}

fn steps_of(file: &SavedFile) -> impl Iterator<Item = Step> {
    let in_tree = file.content.clone().map(|content| Step {
        path: file.path.clone(),
        content,
        was_staged: false,
    });
    let beside =
        if file.content.is_some() { format!("{}.staged", file.path) } else { file.path.clone() };
    in_tree.into_iter().chain(file.staged.clone().map(|content| Step {
        path: beside,
        content,
        was_staged: true,
    }))
}

impl Step {
    fn is_needed(&self) -> bool {
        let has_link_above = || {
            path::parent(&self.path)
                .map(to_path)
                .is_some_and(|it| fs::canonicalize(&it).is_ok_and(|real| real != it))
        };
        Content::at(&to_path(&self.path)).ok().flatten().as_ref() != Some(&self.content)
            || has_link_above()
    }
}

/// Whether the call took something that has not been put back.
pub fn has_taken(save: &Save, workspace: &Workspace) -> bool {
    // A question with no result, from a client that reports more than calls, was answered with no.
    let is_doubtful = !save.settled && save.asked && {
        let records = workspace.store.records_of(&save.session);
        records.iter().any(|record| record.event != "call")
            || records.last().is_some_and(|last| last.saved.as_ref() != Some(&save.id))
    };
    let is_taken = |file: &SavedFile| {
        let is_gone = workspace.kind(&file.path).is_none();
        !file.restored
            && (is_gone || !is_doubtful)
            && steps_of(file).take(1).any(|step| step.is_needed())
            && (file.content.is_some() || save.settled)
    };
    save.files.iter().any(is_taken)
        || save.settled && !save.recoveries.is_empty() && !save.recovered
}

fn is_chosen(file: &SavedFile, chosen: &[String]) -> bool {
    chosen.is_empty() || chosen.iter().any(|folder| path::contains(folder, &file.path))
}

/// What restoring the `chosen` paths of a save, or all of it, would write.
pub fn plan(save: &Save, chosen: &[String]) -> Vec<Step> {
    save.files
        .iter()
        .filter(|file| is_chosen(file, chosen))
        .flat_map(steps_of)
        .filter(Step::is_needed)
        .collect()
}

/// Returns the id of the save that holds what was in the way, if anything was.
pub fn apply(
    save: &Save,
    steps: &[Step],
    chosen: &[String],
    workspace: &Workspace,
) -> Result<Option<String>> {
    let store = &workspace.store;
    let newer = Save {
        settled: true,
        ..Save::new(&save.project, &save.session, format!("checkrail undo {}", save.id))
    };
    // Holding a saver also keeps the copies we are reading from being swept.
    let mut saver = store.begin_save(newer)?;
    let mut in_the_way: Vec<String> =
        steps.iter().flat_map(|step| obstacles(step, workspace)).collect();
    in_the_way.sort();
    in_the_way.dedup();
    for step in steps {
        if let Content::File { object, .. } = &step.content {
            store.copy_object(object, &mut io::sink()).with_context(|| {
                format!("cannot restore {}", workspace.places().show(&step.path))
            })?;
        }
    }
    in_the_way
        .iter()
        .try_for_each(|file| saver.add(file, None))
        .context("cannot save the newer content, so nothing was changed")?;
    let newer = saver.finish()?;
    let mut made_folders = Vec::new();
    for step in steps {
        write(step, workspace, &mut made_folders)
            .with_context(|| format!("cannot restore {}", workspace.places().show(&step.path)))?;
    }
    // Last, because a folder's mode may forbid writing to it.
    for folder in made_folders.iter().rev() {
        let mode = save.folders.get(folder).map(|mode| Permissions::from_mode(*mode));
        mode.into_iter().try_for_each(|mode| fs::set_permissions(to_path(folder), mode))?;
    }
    let mut save = Save { settled: true, recovered: true, ..save.clone() };
    save.files
        .iter_mut()
        .filter(|file| is_chosen(file, chosen))
        .for_each(|file| file.restored = true);
    store.write_save(&save)?;
    Ok((!newer.files.is_empty()).then_some(newer.id))
}

/// What has to go for a step: the file there now, the files of a folder that has taken its place,
/// or a file or link that has taken the place of a folder above it.
fn obstacles(step: &Step, workspace: &Workspace) -> Vec<String> {
    let above: Vec<&str> = path::ancestors(&step.path).skip(1).collect();
    if let Some(blocking) = above
        .iter()
        .rev()
        .find(|it| workspace.kind(it).is_some_and(|kind| kind != FileKind::Directory))
    {
        return vec![(*blocking).to_owned()];
    }
    let mut found = Vec::new();
    let mut waiting =
        Vec::from_iter(workspace.kind(&step.path).map(|kind| (step.path.clone(), kind)));
    while let Some((file, kind)) = waiting.pop() {
        match (kind, &step.content) {
            (FileKind::Directory, Content::Folder { .. }) => {}
            (FileKind::Directory, _) => waiting.extend(
                workspace
                    .list(&file)
                    .into_iter()
                    .map(|(name, kind)| (path::join(&file, &name), kind)),
            ),
            _ => found.push(file),
        }
    }
    found
}

fn write(step: &Step, workspace: &Workspace, made_folders: &mut Vec<String>) -> io::Result<()> {
    let is_folder = matches!(step.content, Content::Folder { .. });
    let folders: Vec<&str> = path::ancestors(&step.path).skip(usize::from(!is_folder)).collect();
    for folder in folders.into_iter().rev() {
        match workspace.kind(folder) {
            Some(FileKind::Directory) => continue,
            Some(_) => fs::remove_file(to_path(folder))?,
            None => {}
        }
        fs::create_dir(to_path(folder))?;
        made_folders.push(folder.to_owned());
    }
    let file = to_path(&step.path);
    let temporary = file.with_file_name(TEMPORARY);
    fs::remove_file(&temporary).ok();
    match &step.content {
        Content::Folder { mode } => {
            return fs::set_permissions(file, Permissions::from_mode(*mode));
        }
        Content::Symlink { target } => symlink(to_path(target), &temporary)?,
        Content::File { object, mode } => {
            let mut opened =
                OpenOptions::new().write(true).create_new(true).mode(0o600).open(&temporary)?;
            workspace.store.copy_object(object, &mut opened)?;
            opened.set_permissions(Permissions::from_mode(*mode))?;
        }
    }
    if workspace.kind(&step.path) == Some(FileKind::Directory) {
        fs::remove_dir_all(&file)?;
    }
    fs::rename(temporary, file)
}
