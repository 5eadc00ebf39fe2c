//! Removes the copies of a path or of a whole project from the store.

use anyhow::Result;
use checkrail_core::Facts;
use checkrail_core::checkpoints::{Bytes, Version, is_within};
use checkrail_effects::path;

use super::{PATIENCE, Records, Tree};

impl Records<'_> {
    /// No copy is made of `file` from now on, until the whole project is forgotten. `None` is that.
    pub fn forget(&self, file: Option<&str>) -> Result<()> {
        let store = &self.workspace.store;
        let file = file.filter(|file| *file != self.workspace.places().project);
        for tree in &self.trees {
            let _lock = tree.timeline.lock(PATIENCE)?;
            match file.map(|file| path::below(tree.root(), file)) {
                None => tree.timeline.clear()?,
                Some(Some(inside)) => forget_within(tree, inside)?,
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

fn forget_within(tree: &Tree, folder: &str) -> Result<()> {
    let timeline = &tree.timeline;
    let mut state = timeline.state()?.unwrap_or_default();
    for (_, entry) in state.entries.iter_mut().filter(|(path, _)| is_within(folder, path)) {
        if let Version::File { bytes: bytes @ Bytes::Copy(_), .. } = &mut entry.version {
            *bytes = Bytes::Nowhere;
        }
    }
    state.unprotected.retain(|path, _| !is_within(folder, path));
    state.set_aside.retain(|path, _| !is_within(folder, path));
    if !state.forgotten.iter().any(|known| known == folder) {
        state.forgotten.push(folder.to_owned());
    }
    timeline.write_state(&state, true)?;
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
