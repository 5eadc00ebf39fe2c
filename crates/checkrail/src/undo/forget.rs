//! Removes the copies of a path or of a whole project from the store.

use anyhow::Result;
use checkrail_core::Facts;
use checkrail_core::checkpoints::{Bytes, Version, is_within};
use checkrail_effects::path;
use checkrail_engine::store::Timeline;

use super::{PATIENCE, Records};

impl Records<'_> {
    /// No copy is made of `file` from now on, until the whole project is forgotten. `None` is that.
    pub fn forget(&self, file: Option<&str>) -> Result<()> {
        let store = &self.workspace.store;
        let file = file.filter(|file| *file != self.workspace.places().project);
        // So that a path can be kept out before the first session, too.
        let own = store.timeline(store.project(&self.workspace.places().project)?);
        for timeline in self.trees.iter().skip(1).map(|tree| &tree.timeline).chain([&own]) {
            let _lock = timeline.lock(PATIENCE)?;
            match file.map(|file| path::below(&timeline.project.path, file)) {
                None => {
                    timeline.clear()?;
                    timeline.forget_nothing()?;
                }
                Some(Some(inside)) => forget_within(timeline, inside)?,
                Some(None) => {}
            }
        }
        for save in &self.saves {
            let mut rest = save.clone();
            rest.files.retain(|saved| file.is_some_and(|file| !path::contains(file, &saved.path)));
            if rest.files.is_empty() && (file.is_none() || rest.recoveries.is_empty()) {
                store.remove_save(save)?;
            } else if rest.files.len() < save.files.len() {
                store.write_save(&rest)?;
            }
        }
        Ok(store.sweep_now()?)
    }
}

fn forget_within(timeline: &Timeline, folder: &str) -> Result<()> {
    timeline.forget(folder)?;
    let Some(mut state) = timeline.state()? else { return forget_in_steps(timeline, folder) };
    for (_, entry) in state.entries.iter_mut().filter(|(path, _)| is_within(folder, path)) {
        if let Version::File { bytes: bytes @ Bytes::Copy(_), .. } = &mut entry.version {
            *bytes = Bytes::Nowhere;
        }
    }
    state.unprotected.retain(|path, _| !is_within(folder, path));
    state.set_aside.retain(|path, _| !is_within(folder, path));
    timeline.write_state(&state, true)?;
    forget_in_steps(timeline, folder)
}

fn forget_in_steps(timeline: &Timeline, folder: &str) -> Result<()> {
    for (number, mut steps) in timeline.checkpoints()? {
        let mut is_changed = false;
        for step in &mut steps {
            is_changed |=
                step.changes.extract_if(.., |change| is_within(folder, &change.path)).count() > 0;
        }
        if is_changed {
            timeline.write_steps(number, &steps)?;
        }
    }
    Ok(())
}
