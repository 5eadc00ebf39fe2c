//! Whether a path is the project's, scratch space, or someone else's.

use checkrail_effects::path;

use super::{Judge, disposable};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Zone {
    /// The project, or another work tree of its repository.
    Project,
    /// Temp folders, caches and devices.
    Scratch,
    Outside,
}

impl Judge<'_> {
    pub(super) fn zone(&self, file: &str) -> Zone {
        let places = self.places;
        let is_cache = disposable::is_cache(&places.home, file);
        if path::contains(&places.project, file) && !is_cache || self.is_in_linked_tree(file) {
            return Zone::Project;
        }
        let is_device = file.starts_with("/dev/") || file.starts_with("/proc/");
        let is_scratch = places.is_temporary(file)
            || is_cache && !self.is_beside_cached_project(file)
            || is_device
            || disposable::is_agent_note(&places.home, file);
        let holds_project = path::contains(file, &places.project);
        if is_scratch && !holds_project { Zone::Scratch } else { Zone::Outside }
    }

    /// The zone of what is in `folder`.
    pub(super) fn zone_within(&self, folder: &str) -> Zone {
        self.zone(&path::join(folder, "any"))
    }

    /// Someone may keep a project, and its neighbours, under `~/.cache`.
    fn is_beside_cached_project(&self, file: &str) -> bool {
        disposable::is_cache(&self.places.home, &self.places.project)
            && path::parent(&self.places.project).is_some_and(|folder| path::contains(folder, file))
    }

    fn is_in_linked_tree(&self, file: &str) -> bool {
        let Some(tree) = self.facts.work_tree(file) else { return false };
        let theirs = self.repository_of(&tree);
        theirs.is_some() && theirs == self.repository_of(&self.places.project)
    }

    /// The git folder that a work tree shares with the others of its repository.
    fn repository_of(&self, tree: &str) -> Option<String> {
        let marker = path::join(tree, ".git");
        let Some(link) = self.facts.read(&marker, 4096) else { return Some(marker) };
        let own_folder = link.strip_prefix("gitdir: ")?;
        Some(own_folder.split("/worktrees/").next()?.trim().to_owned())
    }
}
