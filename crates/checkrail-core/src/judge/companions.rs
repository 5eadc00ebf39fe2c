//! What a delete takes along with the unsaved files. None of it is a loss, but an undo that left
//! it out would give back half a folder.

use checkrail_effects::{FileKind, Op, path};

use super::Judge;
use super::disposable::is_always_disposable;
use super::loss::Zone;

/// For more than this, `git restore` is the better tool.
const MAX_COMPANIONS: usize = 1000;

impl Judge<'_> {
    pub(super) fn find_companions(&mut self) {
        if self.judgement.stakes.destroyed.is_empty() {
            return;
        }
        let deleted = self.effects.iter().filter_map(|effect| match &effect.op {
            Op::Delete { target, .. } if !target.remote && target.is_exact() => {
                Some(target.path.as_str())
            }
            _ => None,
        });
        let targets: Vec<&str> =
            deleted.take(MAX_COMPANIONS).filter(|it| self.zone(it) != Zone::Scratch).collect();
        let Some((files, mut companions)) = self.walk(&targets) else { return };
        let destroyed = &self.judgement.stakes.destroyed;
        let others = files.iter().filter(|file| !destroyed.iter().any(|it| it.path == **file));
        let project = &self.places.project;
        let pathspecs: Vec<String> = others
            .filter_map(|file| path::below(project, file))
            .map(|it| format!(":(literal){it}"))
            .collect();
        if !pathspecs.is_empty() {
            let args = ["ls-files", "-z", "--recurse-submodules", "--"]
                .into_iter()
                .chain(pathspecs.iter().map(String::as_str));
            let tracked = self.facts.git(project, &args.collect::<Vec<_>>()).unwrap_or_default();
            companions.extend(tracked.split_terminator('\0').map(|name| path::join(project, name)));
            companions.extend(files.into_iter().filter(|file| path::file_name(file) == ".git"));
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
