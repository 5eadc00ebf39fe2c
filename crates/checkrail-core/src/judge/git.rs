//! What git's discarding and recording subcommands would do to the work tree.

use std::collections::HashSet;

use checkrail_effects::repo::{Answer, Overlooked, Standing, Unsaved};
use checkrail_effects::text::is_exact;
use checkrail_effects::{FileKind, Git, GitAction, Op, Target, path};

use super::Judge;
use super::patterns::Touch;
use super::zone::Zone;

impl Judge<'_> {
    pub(super) fn git(&mut self, git: &Git) {
        let folder = &git.folder;
        let destroys = matches!(
            git.action,
            GitAction::Discard { .. }
                | GitAction::Clean { .. }
                | GitAction::DropStash { .. }
                | GitAction::DeleteBranches { .. }
        );
        if let GitAction::Push(push) = &git.action {
            self.push(git, push);
        } else if let GitAction::Switch { branch } = &git.action {
            self.ledger.branch = Some(branch.clone());
        } else if folder.remote {
            if destroys {
                self.fire("files.remote", "a git work tree");
            }
        } else if !folder.is_exact() {
            if destroys {
                self.destroy_unknown(&folder.path);
            }
        } else if self.zone_within(&folder.path) == Zone::Scratch {
            // Nothing there is kept.
        } else if git.uses_other_repository {
            if destroys {
                self.destroy_unknown("the work tree of the repository that `--git-dir` names");
            }
        } else if self.facts.kind(&folder.path).is_none() {
            if destroys {
                self.destroy(&folder.path);
            }
        } else if self.git_in_work_tree(git).is_err() && overwrites_files(&git.action) {
            // The failure is on record and will be the finding. A hasty yes must still have copies.
            let tree = self.facts.work_tree(&folder.path).unwrap_or_else(|| folder.path.clone());
            let everything = self.survey.list(&tree, Standing::Unknown);
            self.put_at_stake(everything);
        }
    }

    fn git_in_work_tree(&mut self, git: &Git) -> Answer<()> {
        match &git.action {
            GitAction::Discard { paths, source, index } => {
                self.discard(git, paths, source.as_deref(), *index)
            }
            GitAction::Clean { options, paths } => self.clean(git, options, paths),
            GitAction::MoveBranch { branch, to } => self.move_branch(git, branch.as_deref(), to),
            GitAction::DeleteBranches { names } => self.delete_branches(git, names),
            GitAction::DropStash { which } => self.drop_stash(git, which.as_deref()),
            GitAction::Stash { paths, untracked, ignored } => {
                self.stash(git, paths, *untracked, *ignored)
            }
            GitAction::Unstash { .. } => {
                // Whether applied or popped, the changes are back in the work tree.
                self.ledger.stashes.pop();
                Ok(())
            }
            GitAction::Abort { keeps_unstaged } => self.abort(git, *keeps_unstaged),
            GitAction::BringIn { commit } => self.bring_in(git, commit),
            GitAction::Narrow { kept, keeps_current } => self.narrow(git, kept, *keeps_current),
            GitAction::Add { paths, untracked, ignored } => {
                self.add(git, paths, *untracked, *ignored)
            }
            GitAction::Commit { paths, all } => self.commit(git, paths, *all),
            GitAction::Bookmark | GitAction::Switch { .. } | GitAction::Push(_) => Ok(()),
        }
    }

    /// `git status` for a subcommand's pathspecs, of which an unknown one could be any file.
    pub(super) fn status(
        &self,
        git: &Git,
        paths: &[String],
        ignored: bool,
    ) -> Answer<Vec<Unsaved>> {
        self.facts.repo().status(&git.folder.path, known_or_all(paths), ignored)
    }

    fn discard(
        &mut self,
        git: &Git,
        paths: &[String],
        source: Option<&str>,
        index: bool,
    ) -> Answer<()> {
        let paths = known_or_all(paths);
        let earlier: Vec<usize> = (0..self.current).collect();
        let sure_to_have_run = &self.effects[self.current].after;
        let entries = self.status(git, paths, false)?;
        // A commit's files overwrite untracked files of the same name.
        let mut in_source = HashSet::new();
        if let Some(commit) = source.filter(|commit| is_other_commit(commit))
            && entries.iter().any(|entry| entry.standing == Standing::Untracked)
        {
            in_source.extend(self.facts.repo().files_in(&git.folder.path, commit, paths)?);
        }
        let only_from_index = source.is_none() && !index;
        let mut lost = Vec::new();
        for mut file in entries {
            let is_overwritten = match (file.standing, only_from_index) {
                _ if file.overlooked == Some(Overlooked::Skipped) => false,
                (Standing::Untracked, true) => false,
                (Standing::Untracked, false) => {
                    in_source.contains(&file.path)
                        || paths.is_empty() && self.is_added(&file, &earlier)
                }
                (_, true) => !file.fully_staged && !self.is_added(&file, sure_to_have_run),
                (_, false) => true,
            };
            if !index {
                file.staged = None;
            }
            if is_overwritten && self.facts.kind(&file.path) != Some(FileKind::Directory) {
                lost.push(file);
            }
        }
        if source.is_some() {
            for pathspec in paths.iter().filter(|pathspec| *pathspec != ".") {
                self.match_write(&Target::local(absolute(git, pathspec)), Touch::Harmless);
            }
        }
        let lost = self.without_survivors(lost);
        if !lost.is_empty() && self.facts.repo().is_merging(&git.folder.path)? {
            return self.lose_in_merge(git, lost);
        }
        self.lose_to_git(lost);
        Ok(())
    }

    fn abort(&mut self, git: &Git, keeps_unstaged: bool) -> Answer<()> {
        if !self.facts.repo().is_merging(&git.folder.path)? {
            return Ok(());
        }
        let mut lost = self.status(git, &[], false)?;
        lost.retain(|file| {
            let is_tracked = file.standing != Standing::Untracked;
            let is_reset = !keeps_unstaged || file.fully_staged || file.is_conflicted;
            let is_file = self.facts.kind(&file.path) != Some(FileKind::Directory);
            is_tracked && is_reset && is_file && file.overlooked != Some(Overlooked::Skipped)
        });
        let lost = self.without_survivors(lost);
        self.lose_in_merge(git, lost)
    }

    /// What a merge wrote and nobody has touched is no loss, since merging again brings it back.
    fn lose_in_merge(&mut self, git: &Git, lost: Vec<Unsaved>) -> Answer<()> {
        let paths: Vec<String> = lost.iter().map(|file| file.path.clone()).collect();
        let as_merged: HashSet<String> =
            self.facts.repo().as_merged(&git.folder.path, &paths)?.into_iter().collect();
        let (untouched, worked_on) =
            lost.into_iter().partition(|file| as_merged.contains(&file.path));
        self.put_at_stake(untouched);
        self.lose_to_git(worked_on);
        Ok(())
    }

    fn clean(&mut self, git: &Git, options: &[String], paths: &[String]) -> Answer<()> {
        let mut lost = Vec::new();
        for target in
            self.facts.repo().would_clean(&git.folder.path, options, known_or_all(paths))?
        {
            lost.extend(self.survey.deleted_with(&target));
            lost.extend(self.moved_into(&target));
            self.match_write(&Target::local(&target), Touch::Harmless);
            self.cleaned.push(target);
        }
        lost.retain(|file| !self.is_added(file, &self.effects[self.current].after));
        let lost = self.without_survivors(lost);
        self.lose_to_git(lost);
        Ok(())
    }

    /// A stash keeps what it takes, but it takes hooks and policy off the disk like anything else,
    /// and what comes back from it has new timestamps.
    fn stash(&mut self, git: &Git, paths: &[String], untracked: bool, ignored: bool) -> Answer<()> {
        self.ledger.stashes.push(self.current);
        let mut stashed = Vec::new();
        let mut lost = Vec::new();
        for file in self.status(git, paths, ignored)? {
            match file.overlooked {
                // Git does not stash these edits, and then resets the file.
                Some(Overlooked::AssumedUnchanged) => lost.push(file),
                None if untracked || file.standing != Standing::Untracked => stashed.push(file),
                Some(Overlooked::Skipped) | None => {}
            }
        }
        for file in &stashed {
            self.match_write(&Target::local(&file.path), Touch::SetAside);
            let mut documents = self.policy.documents.iter();
            if documents.any(|signs| signs.path == file.path && !signs.directives.is_empty()) {
                self.guard_signs(&file.path, |_| None);
            }
        }
        stashed.retain(|file| file.standing != Standing::Ignored);
        for file in &stashed {
            self.mind_other_session(&file.path);
        }
        self.lose_to_git(lost);
        Ok(())
    }

    fn bring_in(&mut self, git: &Git, commit: &str) -> Answer<()> {
        if !is_other_commit(commit) {
            return Ok(());
        }
        for file in self.facts.repo().files_added_by(&git.folder.path, commit)? {
            let mut lost = self.survey.unsaved(&file);
            lost.retain(|file| matches!(file.standing, Standing::Ignored | Standing::Unknown));
            self.lose(lost);
        }
        Ok(())
    }

    /// Git removes each tracked folder that leaves a sparse checkout, with its ignored files.
    fn narrow(&mut self, git: &Git, kept: &[String], keeps_current: bool) -> Answer<()> {
        let Some(tree) = self.facts.work_tree(&git.folder.path) else { return Ok(()) };
        let mut kept: Vec<String> = kept.iter().map(|folder| absolute(git, folder)).collect();
        if keeps_current {
            kept.extend(self.facts.repo().sparse_folders(&tree)?.into_iter().flatten());
        }
        let mut leaving = Vec::new();
        for file in self.facts.repo().tracked(&tree, &[])? {
            let folders = path::ancestors(&file).skip(1).take_while(|folder| *folder != tree);
            let is_related = |folder: &str| {
                kept.iter().any(|kept| path::contains(kept, folder) || path::contains(folder, kept))
            };
            if let Some(highest) = folders.filter(|folder| !is_related(folder)).last()
                && leaving.last().map(String::as_str) != Some(highest)
            {
                leaving.push(highest.to_owned());
            }
        }
        for folder in leaving {
            let mut lost = self.survey.unsaved(&folder);
            lost.retain(|file| matches!(file.standing, Standing::Ignored | Standing::Unknown));
            self.lose_to_git(lost);
        }
        Ok(())
    }

    /// Git is one more route to a protected path.
    fn lose_to_git(&mut self, lost: Vec<Unsaved>) {
        for file in &lost {
            self.match_write(&Target::local(&file.path), Touch::Itself);
            self.guard_signs(&file.path, |_| None);
        }
        self.lose(lost);
    }

    fn add(&mut self, git: &Git, paths: &[String], untracked: bool, ignored: bool) -> Answer<()> {
        let mut added = Vec::new();
        for file in self.status(git, paths, ignored)? {
            let is_selected = untracked || file.standing == Standing::Edited;
            if file.fully_staged || file.overlooked.is_some() || !is_selected {
                continue;
            }
            if file.standing == Standing::Ignored {
                added.extend(self.survey.list(&file.path, Standing::Ignored));
            } else {
                added.push(file);
            }
        }
        // A file named outright counts even if an earlier part of the call is yet to make it.
        for pathspec in paths {
            let file = absolute(git, pathspec);
            if self.facts.kind(&file).is_none() && self.survey.is_untracked(&file) {
                added.push(Unsaved::new(&file, Standing::Untracked));
            }
        }
        for file in &added {
            self.check_recorded(file, None);
        }
        let effects = self.effects;
        let names_files = paths.iter().any(|pathspec| pathspec != ".");
        for effect in &effects[..self.current] {
            if let Op::Copy { from, to } | Op::Move { from, to } = &effect.op
                && names_files
                && self.selects(git, paths, &to.path)
            {
                self.match_read(from, false, true);
            }
        }
        Ok(())
    }

    fn commit(&mut self, git: &Git, paths: &[String], all: bool) -> Answer<()> {
        let takes_work_tree = all || !paths.is_empty();
        for file in self.status(git, paths, false)? {
            if file.standing == Standing::Untracked || file.overlooked.is_some() {
                continue;
            }
            let is_added_first = self.is_added(&file, &self.effects[self.current].after);
            if takes_work_tree || file.fully_staged {
                self.check_recorded(&file, None);
            } else if file.staged.is_some() && !is_added_first {
                self.check_recorded(&file, file.staged.as_ref());
            }
        }
        Ok(())
    }
}

fn overwrites_files(action: &GitAction) -> bool {
    matches!(
        action,
        GitAction::Abort { .. }
            | GitAction::Discard { .. }
            | GitAction::Clean { .. }
            | GitAction::Narrow { .. }
    )
}

fn known_or_all(pathspecs: &[String]) -> &[String] {
    if pathspecs.iter().all(|pathspec| is_exact(pathspec)) { pathspecs } else { &[] }
}

fn is_other_commit(name: &str) -> bool {
    !name.is_empty() && name != "HEAD" && !name.starts_with('-')
}

pub(super) fn absolute(git: &Git, pathspec: &str) -> String {
    path::normalise(&path::join(&git.folder.path, pathspec))
}
