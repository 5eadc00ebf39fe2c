//! What a delete takes along with the unsaved files. None of it is a loss, but an undo that left
//! it out would give back half a folder.

use std::collections::BTreeMap;

use checkrail_effects::{FileKind, Op, path};

use super::Judge;
use super::disposable::{is_always_disposable, is_conventional_output};
use super::output_folders::Filling;
use super::zone::Zone;

/// For more than this, `git restore` is the better tool.
const MAX_COMPANIONS: usize = 1000;

#[derive(Default)]
struct Contents {
    files: Vec<String>,
    empty_folders: Vec<String>,
}

impl Judge<'_> {
    pub(super) fn find_companions(&mut self) {
        if self.judgement.stakes.destroyed.is_empty() {
            return;
        }
        let Some(contents) = self.contents_of(self.deleted_places()) else { return };
        let mut companions = contents.empty_folders;
        let mut pathspecs_by_tree: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for file in contents.files {
            if self.judgement.stakes.destroyed.iter().any(|destroyed| destroyed.path == file) {
                continue;
            }
            if path::file_name(&file) == ".git" {
                // The link from a submodule or a linked work tree to its repository.
                companions.push(file);
            } else if self.is_beside_work_in_mixed_folder(&file) {
                companions.push(file);
            } else if let Some(tree) = self.facts.work_tree(&file) {
                pathspecs_by_tree.entry(tree).or_default().push(format!(":(literal){file}"));
            }
        }
        for (tree, pathspecs) in pathspecs_by_tree {
            // A failure is on record, and becomes a finding.
            companions.extend(self.facts.repo().tracked(&tree, &pathspecs).into_iter().flatten());
        }
        self.judgement.stakes.companions.extend(companions);
    }

    /// In a folder such as `tmp` that holds some of the user's work, the rest may be work too.
    fn is_beside_work_in_mixed_folder(&self, file: &str) -> bool {
        let destroyed = &self.judgement.stakes.destroyed;
        let mut folders =
            path::ancestors(file).skip(1).take_while(|folder| *folder != self.places.project);
        folders.any(|folder| {
            Filling::by_name(path::file_name(folder)) == Some(Filling::Mixed)
                && path::contains(&self.places.project, folder)
                && destroyed.iter().any(|work| path::contains(folder, &work.path))
        })
    }

    /// The paths that the call deletes or, where one is unknown, the folder that must hold it.
    fn deleted_places(&self) -> Vec<&str> {
        let mut places = Vec::new();
        for effect in self.effects {
            match &effect.op {
                Op::Delete { target, .. } if target.remote => {}
                Op::Delete { target, .. } if target.is_exact() => places.push(target.path.as_str()),
                Op::Delete { target, .. } => {
                    places.push(target.known_folder().unwrap_or(&self.places.project));
                }
                _ => {}
            }
        }
        places.extend(self.cleaned.iter().map(String::as_str));
        places.truncate(MAX_COMPANIONS);
        places.retain(|place| self.zone(place) != Zone::Scratch);
        places
    }

    /// What is at or under `places`, unless that is too much.
    fn contents_of(&self, places: Vec<&str>) -> Option<Contents> {
        let mut contents = Contents::default();
        let mut waiting = Vec::new();
        for place in places {
            waiting.extend(self.facts.kind(place).map(|kind| (place.to_owned(), kind)));
        }
        for _ in 0..MAX_COMPANIONS {
            let Some((file, kind)) = waiting.pop() else { return Some(contents) };
            let name = path::file_name(&file);
            if is_always_disposable(name) {
                continue;
            }
            if kind != FileKind::Directory {
                contents.files.push(file);
                continue;
            }
            if name == ".git" || is_conventional_output(name) && self.cleaned.contains(&file) {
                continue;
            }
            let Ok(entries) = self.facts.list(&file) else { continue };
            if entries.is_empty() {
                contents.empty_folders.push(file.clone());
            }
            waiting
                .extend(entries.into_iter().map(|(name, kind)| (path::join(&file, &name), kind)));
        }
        None
    }
}
