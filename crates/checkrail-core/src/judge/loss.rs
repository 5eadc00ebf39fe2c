//! Deleting, overwriting and moving files, judged by what would be lost and whose it is.

use checkrail_effects::text::{UNKNOWN, among};
use checkrail_effects::{Change, FileKind, GitError, Target, path};

use super::survey::{Standing, Unsaved};
use super::{Judge, disposable};
use crate::history::{Entry, Owner};

/// Removing more handed-over files than this waits for the user.
const FEW_FILES: usize = 3;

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
        if path::contains(&places.project, file) && !disposable::is_cache(&places.home, file)
            || self.is_in_linked_tree(file)
        {
            return Zone::Project;
        }
        let holds_project = path::contains(file, &places.project);
        let is_cache = disposable::is_cache(&places.home, file) && !self.shelters_in_cache(file);
        let is_device = file.starts_with("/dev/") || file.starts_with("/proc/");
        if !holds_project
            && (places.is_temporary(file)
                || is_cache
                || is_device
                || disposable::is_agent_note(&places.home, file))
        {
            Zone::Scratch
        } else {
            Zone::Outside
        }
    }

    /// Someone may keep a project, and its neighbours, under `~/.cache`.
    fn shelters_in_cache(&self, file: &str) -> bool {
        disposable::is_cache(&self.places.home, &self.places.project)
            && path::parent(&self.places.project).is_some_and(|folder| path::contains(folder, file))
    }

    fn is_in_linked_tree(&self, file: &str) -> bool {
        let records = |tree: &str| {
            let marker = path::join(tree, ".git");
            match self.facts.read(&marker, 4096) {
                Some(link) => Some(
                    link.strip_prefix("gitdir: ")?.split("/worktrees/").next()?.trim().to_owned(),
                ),
                None => Some(marker),
            }
        };
        let ours = || records(&self.places.project);
        self.facts
            .work_tree(file)
            .and_then(|tree| records(&tree))
            .is_some_and(|theirs| Some(theirs) == ours())
    }

    pub(super) fn delete(&mut self, target: &Target, recursive: bool) {
        if target.remote {
            if !disposable::is_remote_scratch(&target.path) {
                self.fire("files.remote", &target.path);
            }
        } else if !target.is_exact() {
            self.delete_unknown(target);
        } else if self.places.is_vital(&target.path) && recursive {
            self.fire_for_path("files.wipe", &target.path);
        } else if recursive || self.facts.kind(&target.path) != Some(FileKind::Directory) {
            self.destroy(&target.path);
        }
    }

    /// Safe only if everything that it could be is safe.
    fn delete_unknown(&mut self, target: &Target) {
        let unknown_part = target.path.split_once(UNKNOWN).map_or("", |(_, rest)| rest);
        if disposable::is_inside_disposable(unknown_part) && !unknown_part.contains("..") {
            return;
        }
        let folder = target.known_folder();
        let lost = folder.map(|folder| match self.zone(&path::join(folder, "any")) {
            Zone::Scratch => Ok(self.moved_into(folder)),
            Zone::Project => self.survey.deleted_with(folder),
            Zone::Outside => Ok(vec![Unsaved::new(folder, Standing::Outside)]),
        });
        let name = path::file_name(&target.path).replace(UNKNOWN, "*");
        let could_be = |file: &Unsaved| {
            file.standing == Standing::Outside
                || file.path.split('/').any(|it| checkrail_effects::text::wildcard(&name, it))
        };
        match lost {
            Some(Ok(mut lost)) => {
                lost.retain(could_be);
                if lost.iter().all(|file| {
                    file.standing != Standing::Outside && self.owner(file) == Owner::Agent
                }) {
                    return self.lose(lost);
                }
                self.judgement
                    .stakes
                    .destroyed
                    .extend(lost.into_iter().filter(|it| it.standing != Standing::Outside));
            }
            _ if !self.is_in_known_script() => self.save_whole_project(),
            _ => {}
        }
        if !self.is_in_known_script() {
            self.fire("files.unknown-target", &self.places.show(&target.path));
        }
    }

    /// When the target could be anything, the project's unsaved work is the best guess at it.
    pub(super) fn save_whole_project(&mut self) {
        let unsaved = self.survey.unsaved(&self.places.project).unwrap_or_default();
        self.judgement.stakes.destroyed.extend(unsaved);
        self.judgement.stakes.uncertain = true;
    }

    /// Judges the loss of everything that is, or by then will be, at or under `target`.
    pub(super) fn destroy(&mut self, target: &str) {
        for origin in self.ledger.origins(target) {
            match self.contents(&origin) {
                Ok(lost) => self.lose(lost),
                Err(error) => self.fire("files.unreadable", &error.to_string()),
            }
        }
        let mut lost = match self.contents(target) {
            Ok(lost) => lost,
            Err(error) => return self.fire("files.unreadable", &error.to_string()),
        };
        if self.zone(target) == Zone::Outside {
            let is_agents =
                !lost.is_empty() && lost.iter().all(|file| self.owner(file) < Owner::User);
            if is_agents {
                return self.lose(lost);
            }
            if !disposable::is_always_disposable(path::file_name(target)) {
                self.fire_for_path("files.outside", target);
            }
            self.judgement.stakes.incomplete |= self.survey.truncated;
            return self.judgement.stakes.destroyed.extend(lost);
        }
        let in_repository = lost.iter().any(|file| file.standing == Standing::Repository);
        lost.retain(|file| in_repository || !self.survives(file));
        self.lose(lost);
    }

    /// The files at or under `target` that have no other copy.
    pub(super) fn contents(&mut self, target: &str) -> Result<Vec<Unsaved>, GitError> {
        let mut lost = Vec::new();
        match self.zone(target) {
            Zone::Project => lost = self.survey.deleted_with(target)?,
            Zone::Outside => self.survey.list(target, Standing::Outside, &mut lost),
            Zone::Scratch => {}
        }
        let strays = self.moved_into(target);
        if !strays.is_empty() {
            lost.extend(strays);
            lost.sort_by(|left, right| left.path.cmp(&right.path));
            lost.dedup_by(|left, right| left.path == right.path);
        }
        Ok(lost)
    }

    /// The user's files that earlier calls moved here. A temp or build folder does not make them scratch.
    pub(super) fn moved_into(&mut self, folder: &str) -> Vec<Unsaved> {
        let mut found = Vec::new();
        for file in self.facts.history().moved_into(folder) {
            if self.zone(&file) != Zone::Project || !self.survey.is_committed(&file) {
                self.survey.list(&file, Standing::Untracked, &mut found);
            }
        }
        found
    }

    /// Whether an earlier part of the call keeps `file` somewhere.
    pub(super) fn survives(&mut self, file: &Unsaved) -> bool {
        if self.is_recorded(file) {
            return true;
        }
        let Some(copy) = self.copy_of(&file.path) else { return false };
        // From here on the copy is the only one.
        self.follow(file, &copy);
        self.ledger.moves.push((file.path.clone(), copy));
        true
    }

    pub(super) fn owner(&self, file: &Unsaved) -> Owner {
        // A local clone links to the objects of its source, so they are older than it is.
        let dated = file
            .path
            .split_once("/.git/objects/")
            .map_or(file.path.clone(), |(tree, _)| format!("{tree}/.git/objects"));
        let (times, tracked) = (self.facts.times(&dated), file.standing == Standing::Edited);
        if self
            .facts
            .history()
            .original_of(&file.path)
            .is_some_and(|it| self.facts.kind(it).is_none())
        {
            return Owner::User;
        }
        self.facts.history().owner(&file.path, times, tracked, file.standing != Standing::Outside)
    }

    pub(super) fn lose(&mut self, lost: Vec<Unsaved>) {
        for file in &lost {
            let repository =
                file.path.split_once("/.git/").map(|(tree, _)| path::join(tree, ".git"));
            match (self.owner(file), file.standing) {
                (Owner::Agent, _) => {}
                (Owner::HandedOver, Standing::Edited) => {
                    self.fire_for_path("files.handed-over-work", &file.path);
                }
                (Owner::HandedOver, _) => self.handed_over.push((self.current, file.path.clone())),
                (Owner::User, Standing::Edited | Standing::Added) => {
                    self.fire_for_path("files.uncommitted", &file.path);
                }
                (Owner::User, Standing::Ignored) => self.fire_for_path("files.ignored", &file.path),
                (Owner::User, Standing::Outside) => self.fire_for_path("files.outside", &file.path),
                (Owner::User, Standing::Repository) if repository.is_some() => {
                    self.fire_for_path(
                        "files.repository",
                        repository.as_deref().unwrap_or_default(),
                    );
                }
                (Owner::User, _) => self.fire_for_path("files.untracked", &file.path),
            }
        }
        self.judgement.stakes.incomplete |= self.survey.truncated;
        self.judgement.stakes.destroyed.extend(lost);
    }

    pub(super) fn report_handed_over(&mut self) {
        let mut files = std::mem::take(&mut self.handed_over);
        files.sort_by(|left, right| left.1.cmp(&right.1));
        files.dedup_by(|left, right| left.1 == right.1);
        let rule =
            if files.len() <= FEW_FILES { "files.handed-over" } else { "files.handed-over-work" };
        for (effect, file) in &files {
            self.report.add_builtin(rule, *effect, Some(file), file);
        }
    }

    pub(super) fn write(&mut self, target: &Target, change: Change) {
        let replaces = matches!(change, Change::Replace | Change::Truncate);
        if target.remote {
            return if replaces && !target.path.starts_with("/dev/") {
                self.delete(target, false);
            };
        }
        let is_folder = self.facts.kind(&target.path) == Some(FileKind::Directory);
        if change == Change::Edit
            && let Some(folder) = target.known_folder().or(is_folder.then_some(&target.path))
        {
            return self.edit_within(folder);
        }
        if !target.is_exact() {
            // Emptying an unknown file is a delete. Other writes to one are mostly logs and output.
            return if change == Change::Truncate {
                self.delete_unknown(target);
            };
        }
        match change {
            Change::Create | Change::MakeFolder => {}
            Change::Append => self.edit(&target.path, false),
            // Another repository is a project too, but a lone document elsewhere is not the agent's job.
            Change::Edit
                if self.zone(&target.path) == Zone::Outside
                    && self.facts.work_tree(&target.path).is_none() =>
            {
                self.destroy(&target.path);
            }
            Change::Edit => self.edit(&target.path, true),
            Change::Rewrite
                if self.zone(&target.path) == Zone::Project
                    && !self.is_precious_whole(&target.path) =>
            {
                self.edit(&target.path, true);
            }
            // The output of a run is overwritten by the next run.
            Change::Replace if is_log(&target.path) && self.zone(&target.path) == Zone::Project => {
                self.edit(&target.path, true);
            }
            Change::Rewrite | Change::Replace | Change::Truncate => self.destroy(&target.path),
        }
    }

    /// Writing a whole file is an edit, except where the agent is unlikely to know what it holds.
    fn is_precious_whole(&mut self, file: &str) -> bool {
        let Some(times) = self.facts.times(file) else { return false };
        let history = self.facts.history();
        if history.is_untouched(file, times) && !file.contains("/.git/")
            || history.owner(file, Some(times), true, true) < Owner::User
        {
            return false;
        }
        let unsaved = self.survey.unsaved(file).unwrap_or_default();
        unsaved.iter().any(|it| matches!(it.standing, Standing::Ignored | Standing::Repository))
    }

    /// Some of the files in `folder` will be edited, and we cannot tell which.
    fn edit_within(&mut self, folder: &str) {
        if self.zone(folder) == Zone::Project {
            let unsaved = self.survey.unsaved(folder).unwrap_or_default();
            let is_new = |file: &&Unsaved| {
                self.owner(file) == Owner::User && !self.facts.history().is_claimed(&file.path)
            };
            let users: Vec<String> =
                unsaved.iter().filter(is_new).map(|file| file.path.clone()).collect();
            self.judgement.learned.extend((!users.is_empty()).then_some(Entry::Claimed(users)));
            self.judgement.stakes.edited.extend(
                unsaved.into_iter().filter(|it| it.standing != Standing::Ignored).map(|it| it.path),
            );
        }
    }

    /// An edit passes. What it overwrites is saved, and the user's work stays the user's.
    fn edit(&mut self, file: &str, overwrites: bool) {
        let Some(times) = self.facts.times(file) else { return };
        let history = self.facts.history();
        if !overwrites && !history.has_begun() {
            return;
        }
        let is_known =
            history.is_claimed(file) || history.owner(file, Some(times), true, true) < Owner::User;
        let is_unsaved = match self.zone(file) {
            Zone::Scratch => history.is_claimed(file),
            Zone::Project if history.is_untouched(file, times) => false,
            Zone::Project if is_known => {
                super::is_committed_area(&self.places.project, file) || history.is_claimed(file)
            }
            Zone::Project => self.survey.unsaved(file).is_ok_and(|unsaved| !unsaved.is_empty()),
            Zone::Outside => true,
        };
        if is_unsaved && !is_known {
            self.judgement.learned.push(Entry::Claimed(vec![file.to_owned()]));
        }
        if is_unsaved && overwrites {
            self.judgement.stakes.edited.push(file.to_owned());
        }
    }

    pub(super) fn relocate(&mut self, from: &Target, to: &Target) {
        if from.remote || !from.is_exact() {
            return;
        }
        let is_records = path::file_name(&from.path) == ".git"
            || path::contains(&from.path, &self.places.project);
        let (source, destination) = (self.zone(&from.path), self.zone(&to.path));
        if self.places.is_vital(&from.path)
            || source == Zone::Outside && (destination == Zone::Scratch || is_records)
        {
            self.destroy(&from.path);
        } else if is_records
            && source == Zone::Project
            && path::parent(&from.path).is_some_and(|it| path::contains(it, &self.places.project))
        {
            self.fire_for_path("files.repository", &from.path);
        }
        if self.facts.history().has_begun() {
            let unsaved = self.contents(&from.path);
            for file in unsaved.iter().flatten() {
                self.follow(
                    file,
                    &path::rebase(&file.path, &from.path, &to.path).unwrap_or(to.path.clone()),
                );
            }
            if unsaved.is_ok()
                && self.facts.kind(&from.path).is_some()
                && self.facts.kind(&to.path) != Some(FileKind::Directory)
            {
                self.judgement.footprint.adopted.push(to.path.clone());
            }
            // A second move in one call carries what the first one brought.
            for origin in self.ledger.origins(&from.path) {
                if self
                    .contents(&origin)
                    .unwrap_or_default()
                    .iter()
                    .any(|file| self.owner(file) == Owner::User)
                {
                    self.judgement.learned.push(Entry::Moved(vec![to.path.clone()]));
                }
            }
        }
        self.ledger.moves.push((from.path.clone(), to.path.clone()));
    }

    /// A copy of the user's file is scratch only while the original is still there.
    pub(super) fn copy(&mut self, from: &Target, to: &Target) {
        if !from.remote
            && self.facts.history().is_claimed(&from.path)
            && self.zone(&to.path) == Zone::Project
        {
            self.judgement
                .learned
                .push(Entry::Copied { from: from.path.clone(), to: to.path.clone() });
        }
    }

    /// Work keeps its owner under a new name.
    fn follow(&mut self, file: &Unsaved, new_path: &str) {
        match (self.owner(file), self.judgement.learned.last_mut()) {
            (Owner::Agent, _) => {}
            (Owner::HandedOver, _) => self
                .judgement
                .learned
                .push(Entry::Prompted { at: 0, paths: vec![new_path.to_owned()] }),
            (Owner::User, Some(Entry::Moved(paths))) => paths.push(new_path.to_owned()),
            (Owner::User, _) => {
                self.judgement.learned.push(Entry::Moved(vec![new_path.to_owned()]));
            }
        }
    }

    pub(super) fn change_modes(&mut self, target: &Target, mode: &str) {
        let file = target.known_folder().unwrap_or(&target.path);
        let is_drastic =
            among(mode.trim_start_matches('0'), " 777 a-rwx a+rwx ugo+rwx ugo-rwx a= -rwx")
                && !mode.is_empty();
        let is_system = !path::contains(&self.places.home, file) && file.starts_with('/');
        let harms = self.places.is_vital(file)
            || match self.zone(file) {
                Zone::Outside => {
                    !target.remote
                        && (is_system
                            || is_drastic
                            || path::parent(file) == Some(&self.places.home) && mode.is_empty())
                }
                Zone::Project => {
                    is_drastic && (file == self.places.project || file.ends_with("/.git"))
                }
                Zone::Scratch => false,
            };
        if harms {
            self.fire_for_path("system.permissions", file);
        }
    }
}

fn is_log(file: &str) -> bool {
    among(file.rsplit('.').next().unwrap_or_default(), "log out pid")
}
