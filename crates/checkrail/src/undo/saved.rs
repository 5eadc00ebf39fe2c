//! Restores the copies of what no checkpoint held, such as files outside the project.

use std::collections::HashSet;

use anyhow::Result;
use checkrail_core::Facts;
use checkrail_effects::path;
use checkrail_effects::text::to_path;
use checkrail_engine::guardrails::undo::restore::{self, Step};
use checkrail_engine::guardrails::undo::taken::{self, Changes};
use checkrail_engine::store::{Content, Save, SavedFile};
use checkrail_engine::world::Workspace;

use super::diffs::{FileDiff, MAX_DIFFED, Side};
use super::rewind::{Done, Rewound};

/// One save, and what restoring it would write.
pub struct Restoring<'a> {
    pub save: &'a Save,
    workspace: &'a Workspace,
    files: Vec<&'a SavedFile>,
    steps: Vec<Step>,
    /// A file that is not restored, because it seems to have changed after the call.
    pub left_alone: Option<&'a str>,
}

impl<'a> Restoring<'a> {
    /// `is_named` says that the user asked for this very call, rather than a span of time.
    pub fn new(save: &'a Save, paths: &[String], is_named: bool, workspace: &'a Workspace) -> Self {
        let changes = taken::changes(save, workspace);
        let files = choose_files(save, &changes, paths, is_named);
        let is_left = |file: &&&SavedFile| !files.iter().any(|chosen| chosen.path == file.path);
        let left_alone = changes.changed_since.iter().find(is_left).map(|file| file.path.as_str());
        Self { save, workspace, steps: restore::plan(&files), files, left_alone }
    }

    pub fn carry_out(&self) -> Result<Rewound> {
        let id = restore::apply(self.save, &self.files, &self.steps, self.workspace)?;
        let files = self
            .steps
            .iter()
            .map(|step| (self.workspace.places().show(&step.path), Done::Restored));
        Ok(Rewound { files: files.collect(), in_git: Vec::new(), id })
    }

    pub fn preview(&self) -> Vec<FileDiff> {
        let preview = |step: &Step| {
            FileDiff::new(
                &step.path,
                &present(&step.path),
                &saved(&step.content, self.workspace),
                self.workspace,
            )
        };
        self.steps.iter().map(preview).collect()
    }
}

fn present(file: &str) -> Side {
    match to_path(file).symlink_metadata() {
        Ok(metadata) if metadata.is_file() && metadata.len() <= MAX_DIFFED => {
            std::fs::read(to_path(file)).map_or(Side::Opaque, Side::of)
        }
        Ok(_) => Side::Opaque,
        Err(_) => Side::Absent,
    }
}

fn saved(content: &Content, workspace: &Workspace) -> Side {
    let Content::File { object, .. } = content else { return Side::Opaque };
    let mut buffer = vec![0; usize::try_from(MAX_DIFFED).unwrap_or(0)];
    // Writing past the end of this fails, which stops the reading of a large file.
    let mut room = &mut buffer[..];
    if workspace.store.copy_object(object, &mut room).is_err() {
        return Side::Opaque;
    }
    let unused = room.len();
    buffer.truncate(buffer.len() - unused);
    Side::of(buffer)
}

/// The files under the paths given. Without any: what the call took or, if that is nothing, all.
fn choose_files<'a>(
    save: &'a Save,
    changes: &Changes<'a>,
    paths: &[String],
    is_named: bool,
) -> Vec<&'a SavedFile> {
    if !paths.is_empty() {
        let is_wanted =
            |file: &&SavedFile| paths.iter().any(|wanted| path::contains(wanted, &file.path));
        return save.files.iter().filter(is_wanted).collect();
    }
    let unfinished: HashSet<&String> = save.restoring.iter().collect();
    let mut chosen: Vec<&SavedFile> =
        save.files.iter().filter(|file| unfinished.contains(&file.path)).collect();
    if chosen.is_empty() {
        chosen.extend(&changes.taken);
    }
    if chosen.is_empty() && is_named {
        chosen.extend(save.files.iter().filter(|file| file.restored));
    }
    if chosen.is_empty() && is_named {
        chosen.extend(&changes.changed_since);
    }
    chosen
}
