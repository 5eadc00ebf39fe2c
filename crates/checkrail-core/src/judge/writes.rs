//! Writing, moving and copying files, and changing their modes.

use checkrail_effects::repo::{Standing, Unsaved};
use checkrail_effects::{Change, FileKind, Obstacle, Target, path};

use super::zone::Zone;
use super::{Judge, disposable, is_committed_area};
use crate::ownership::{Entry, Owner};

impl Judge<'_> {
    pub(super) fn write(&mut self, target: &Target, change: Change) {
        let file = target.path.as_str();
        if target.remote {
            if matches!(change, Change::Replace | Change::Truncate) && !file.starts_with("/dev/") {
                self.delete(target, false);
            }
            return;
        }
        if change == Change::Edit {
            if let Some(folder) = target.known_folder() {
                return self.edit_within(folder);
            }
            if self.facts.kind(file) == Some(FileKind::Directory) {
                return self.edit_within(file);
            }
        }
        if !target.is_exact() {
            // Emptying an unknown file is a delete. Other writes to one are mostly logs and output.
            if change == Change::Truncate {
                self.delete_unknown(target);
            }
            return;
        }
        match change {
            Change::Create | Change::MakeFolder => {}
            Change::Append => self.append(file),
            _ if self.is_ordinary_edit(file, change) => self.edit(file),
            _ => self.destroy(file),
        }
    }

    fn is_ordinary_edit(&mut self, file: &str, change: Change) -> bool {
        let zone = self.zone(file);
        match change {
            // Another repository is a project too, but a lone document elsewhere is not the agent's job.
            Change::Edit => zone != Zone::Outside || self.facts.work_tree(file).is_some(),
            Change::Rewrite => zone == Zone::Project && !self.is_precious_whole(file),
            // The output of a run is overwritten by the next run.
            Change::Replace => {
                zone == Zone::Project
                    && matches!(disposable::extension(file), "log" | "out" | "pid")
            }
            _ => false,
        }
    }

    /// Writing a whole file is an edit, except where the agent is unlikely to know what it holds.
    fn is_precious_whole(&mut self, file: &str) -> bool {
        if let Some(times) = self.facts.times(file) {
            let history = self.facts.history();
            let is_committed = history.is_untouched(file, times) && !file.contains("/.git/");
            if is_committed || history.owner(file, Some(times), true, true) != Owner::User {
                return false;
            }
        }
        self.survey.unsaved(file).iter().any(|unsaved| {
            matches!(unsaved.standing, Standing::Ignored | Standing::Repository | Standing::Unknown)
        })
    }

    /// Some of the files in `folder` will be edited, and we cannot tell which.
    fn edit_within(&mut self, folder: &str) {
        if self.zone(folder) != Zone::Project {
            return;
        }
        let unsaved = self.survey.unsaved(folder);
        self.claim_users(&unsaved);
        for file in unsaved {
            if file.standing == Standing::Ignored {
                self.judgement.stakes.companions.push(file.path);
            } else {
                self.judgement.stakes.edited.push(file.path);
            }
        }
        // A formatter cannot enter a closed folder either.
        self.report_unchecked_edits_except(Obstacle::ClosedFolder);
    }

    /// Records which of `files` are the user's, before the call gives them new timestamps.
    pub(super) fn claim_users(&mut self, files: &[Unsaved]) {
        let mut users = Vec::new();
        for file in files {
            if self.owner(file) == Owner::User && !self.facts.history().is_claimed(&file.path) {
                users.push(file.path.clone());
            }
        }
        if !users.is_empty() {
            self.judgement.learned.push(Entry::Claimed(users));
        }
    }

    fn append(&mut self, file: &str) {
        if self.facts.history().has_begun() && self.holds_unsaved_work(file) {
            self.claim_if_users(file);
        }
    }

    /// An edit passes. What it overwrites is saved, and the user's work stays the user's.
    fn edit(&mut self, file: &str) {
        if self.holds_unsaved_work(file) {
            self.claim_if_users(file);
            self.judgement.stakes.edited.push(file.to_owned());
        }
    }

    fn claim_if_users(&mut self, file: &str) {
        if !self.has_known_owner(file) {
            self.judgement.learned.push(Entry::Claimed(vec![file.to_owned()]));
        }
    }

    /// Whether the session's history already says whose uncommitted work `file` holds.
    fn has_known_owner(&self, file: &str) -> bool {
        let history = self.facts.history();
        history.is_claimed(file)
            || history.owner(file, self.facts.times(file), true, true) != Owner::User
    }

    /// Git is asked only where the session's history does not tell.
    fn holds_unsaved_work(&mut self, file: &str) -> bool {
        if self.facts.kind(file).is_none() {
            return false;
        }
        let history = self.facts.history();
        let is_untouched =
            self.facts.times(file).is_some_and(|times| history.is_untouched(file, times));
        match self.zone(file) {
            Zone::Scratch => history.is_claimed(file),
            Zone::Outside => true,
            Zone::Project if is_untouched => false,
            Zone::Project if self.has_known_owner(file) => {
                is_committed_area(&self.places.project, file) || history.is_claimed(file)
            }
            Zone::Project => !self.survey.unsaved(file).is_empty(),
        }
    }

    pub(super) fn relocate(&mut self, from: &Target, to: &Target) {
        if from.remote || !from.is_exact() {
            return;
        }
        let project = &self.places.project;
        let takes_history =
            path::file_name(&from.path) == ".git" || path::contains(&from.path, project);
        let is_projects_own =
            path::parent(&from.path).is_some_and(|folder| path::contains(folder, project));
        let source = self.zone(&from.path);
        let is_thrown_away = takes_history || self.zone(&to.path) == Zone::Scratch;
        if self.places.is_vital(&from.path) || source == Zone::Outside && is_thrown_away {
            self.destroy(&from.path);
        } else if takes_history && source == Zone::Project && is_projects_own {
            self.fire_for_path("files.repository", &from.path);
        }
        if self.facts.history().has_begun() {
            self.move_ownership(&from.path, &to.path);
        }
        self.ledger.moves.push((from.path.clone(), to.path.clone()));
    }

    fn move_ownership(&mut self, from: &str, to: &str) {
        for file in self.contents(from) {
            let new_path = path::rebase(&file.path, from, to).unwrap_or_else(|| to.to_owned());
            self.keep_owner(&file, &new_path);
        }
        if self.facts.kind(from).is_some() && self.facts.kind(to) != Some(FileKind::Directory) {
            self.judgement.footprint.adopted.push(to.to_owned());
        }
        // A second move in one call carries what the first one brought.
        for origin in self.ledger.origins(from) {
            if self.contents(&origin).iter().any(|file| self.owner(file) == Owner::User) {
                self.judgement.learned.push(Entry::Moved(vec![to.to_owned()]));
            }
        }
    }

    /// A copy of the user's file is scratch only while the original is still there.
    pub(super) fn copy(&mut self, from: &Target, to: &Target) {
        if !from.remote
            && self.facts.history().is_claimed(&from.path)
            && self.zone(&to.path) == Zone::Project
        {
            let entry = Entry::Copied { from: from.path.clone(), to: to.path.clone() };
            self.judgement.learned.push(entry);
        }
    }

    /// Work keeps its owner under a new name.
    pub(super) fn keep_owner(&mut self, file: &Unsaved, new_path: &str) {
        let owner = self.owner(file);
        let learned = &mut self.judgement.learned;
        let new_path = new_path.to_owned();
        match (owner, learned.last_mut()) {
            (Owner::Agent, _) => {}
            (Owner::HandedOver, _) => {
                learned.push(Entry::Prompted { at: 0, paths: vec![new_path] })
            }
            (Owner::User, Some(Entry::Moved(paths))) => paths.push(new_path),
            (Owner::User, _) => learned.push(Entry::Moved(vec![new_path])),
        }
    }

    /// `mode` is empty when the owner changes.
    pub(super) fn change_modes(&mut self, target: &Target, mode: &str) {
        let file = target.known_folder().unwrap_or(&target.path);
        let harms = match self.zone(file) {
            _ if self.places.is_vital(file) => true,
            Zone::Scratch => false,
            Zone::Project => {
                is_drastic(mode) && (file == self.places.project || file.ends_with("/.git"))
            }
            Zone::Outside if target.remote => false,
            Zone::Outside => {
                let home = self.places.home.as_str();
                let is_system = file.starts_with('/') && !path::contains(home, file);
                let gives_away_home_folder = mode.is_empty() && path::parent(file) == Some(home);
                is_system || is_drastic(mode) || gives_away_home_folder
            }
        };
        if harms {
            self.fire_for_path("system.permissions", file);
        }
    }
}

/// Whether a mode lets everybody in, or nobody.
fn is_drastic(mode: &str) -> bool {
    let without_zeros = mode.trim_start_matches('0');
    let is_all_zeros = without_zeros.is_empty() && !mode.is_empty();
    is_all_zeros
        || matches!(
            without_zeros,
            "777" | "a-rwx" | "a+rwx" | "ugo+rwx" | "ugo-rwx" | "a=" | "-rwx"
        )
}
