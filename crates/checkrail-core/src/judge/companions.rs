//! What a delete takes along with the unsaved files. None of it is a loss, but an undo that left
//! it out would give back half a folder.

use std::collections::BTreeMap;

use checkrail_effects::{FileKind, Op, path};

use super::Judge;
use super::disposable::{is_always_disposable, is_conventional_output};
use super::loss::Zone;

/// For more than this, `git restore` is the better tool.
const MAX_COMPANIONS: usize = 1000;

impl Judge<'_> {
    pub(super) fn find_companions(&mut self) {
        if self.judgement.stakes.destroyed.is_empty() {
            return;
        }
        let project = self.places.project.as_str();
        let deleted = self.effects.iter().filter_map(|effect| match &effect.op {
            Op::Delete { target, .. } if target.remote => None,
            Op::Delete { target, .. } if target.is_exact() => Some(target.path.as_str()),
            Op::Delete { target, .. } => Some(target.known_folder().unwrap_or(project)),
            _ => None,
        });
        let deleted = deleted.chain(self.cleaned.iter().map(String::as_str));
        let targets: Vec<&str> =
            deleted.take(MAX_COMPANIONS).filter(|it| self.zone(it) != Zone::Scratch).collect();
        let Some((files, mut companions)) = self.walk(&targets) else { return };
        let destroyed = &self.judgement.stakes.destroyed;
        let mut by_tree: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for file in files.into_iter().filter(|file| !destroyed.iter().any(|it| it.path == *file)) {
            match self.facts.work_tree(&file) {
                // The link from a submodule or a linked work tree to its repository.
                _ if path::file_name(&file) == ".git" => companions.push(file),
                Some(tree) => by_tree.entry(tree).or_default().push(format!(":(literal){file}")),
                None => {}
            }
        }
        for (tree, pathspecs) in by_tree {
            let args =
                ["ls-files", "-z", "--"].into_iter().chain(pathspecs.iter().map(String::as_str));
            let tracked = self.facts.git(&tree, &args.collect::<Vec<_>>()).unwrap_or_default();
            companions.extend(tracked.split_terminator('\0').map(|name| path::join(&tree, name)));
        }
        self.judgement.stakes.companions = companions;
    }

    /// The files and the empty folders at or under `targets`, unless there are too many.
    fn walk(&self, targets: &[&str]) -> Option<(Vec<String>, Vec<String>)> {
        let (mut files, mut empty) = (Vec::new(), Vec::new());
        let mut waiting: Vec<_> = targets
            .iter()
            .filter_map(|it| Some(((*it).to_owned(), self.facts.kind(it)?)))
            .collect();
        for _ in 0..MAX_COMPANIONS {
            match waiting.pop() {
                None => return Some((files, empty)),
                Some((file, _)) if is_always_disposable(path::file_name(&file)) => {}
                Some((folder, FileKind::Directory))
                    if self.cleaned.contains(&folder)
                        && is_conventional_output(path::file_name(&folder)) => {}
                Some((folder, FileKind::Directory)) if path::file_name(&folder) == ".git" => {}
                Some((folder, FileKind::Directory)) => {
                    let entries = self.facts.list(&folder);
                    waiting.extend(
                        entries.iter().map(|(name, kind)| (path::join(&folder, name), *kind)),
                    );
                    empty.extend(entries.is_empty().then_some(folder));
                }
                Some((file, _)) => files.push(file),
            }
        }
        None
    }
}
