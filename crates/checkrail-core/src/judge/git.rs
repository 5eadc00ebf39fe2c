//! What git's discarding and recording subcommands would do to the work tree.

use checkrail_effects::text::{is_exact, unquote_c};
use checkrail_effects::{FileKind, Git, GitAction, GitError, Op, Target, path};

use super::Judge;
use super::loss::Zone;
use super::patterns::Touch;
use super::survey::{Standing, Unsaved};
use crate::history::{Entry, Owner};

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
        let result = match &git.action {
            GitAction::Push(push) => return self.push(git, push),
            GitAction::Switch { branch } => return self.ledger.branch = Some(branch.clone()),
            _ if folder.remote && destroys => return self.fire("files.remote", "a git work tree"),
            _ if !folder.is_exact() && destroys => return self.discard_unknown(&folder.path),
            _ if folder.remote
                || !folder.is_exact()
                || self.zone(&path::join(&folder.path, "any")) == Zone::Scratch =>
            {
                return;
            }
            _ if self.facts.kind(&folder.path).is_none() => {
                return if destroys {
                    self.destroy(&folder.path);
                };
            }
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
            GitAction::BringIn { commit } => self.bring_in(git, commit),
            // Whether applied or popped, the changes are back in the work tree.
            GitAction::Unstash { .. } => {
                self.ledger.stashes.pop();
                return;
            }
            GitAction::Add { paths, untracked, ignored } => {
                self.add(git, paths, *untracked, *ignored)
            }
            GitAction::Commit { paths, all } => self.commit(git, paths, *all),
            GitAction::Bookmark => return,
        };
        // What git refuses us, such as a commit that does not exist, it will refuse the agent.
        if let Err(error @ GitError::Unavailable(_)) = result {
            self.fire("files.unreadable", &error.to_string());
        }
    }

    pub(super) fn discard_unknown(&mut self, what: &str) {
        if !self.is_in_known_script() {
            self.save_whole_project();
            self.fire("files.unknown-target", what);
        }
    }

    pub(super) fn discard(
        &mut self,
        git: &Git,
        paths: &[String],
        source: Option<&str>,
        index: bool,
    ) -> Result<(), GitError> {
        // An unknown pathspec could be any file.
        let paths = if paths.iter().all(|it| is_exact(it)) { paths } else { &[] };
        let earlier: Vec<usize> = (0..self.current).collect();
        let after = self.effects[self.current].after.clone();
        let entries = self.survey.status(&git.folder.path, paths, false)?;
        let in_source = self.files_of(
            git,
            source.filter(|_| entries.iter().any(|it| it.standing == Standing::Untracked)),
            paths,
        );
        let mut lost = Vec::new();
        for mut file in entries {
            let is_folder = self.facts.kind(&file.path) == Some(FileKind::Directory);
            let overwritten = match (file.standing, source.is_some() || index) {
                (Standing::Untracked, true) => {
                    in_source.contains(&file.path)
                        || paths.is_empty() && self.is_added(&file, &earlier)
                }
                (Standing::Untracked, false) => false,
                (_, true) => true,
                (_, false) => !file.fully_staged && !self.is_added(&file, &after),
            };
            if !index {
                file.staged = None;
            }
            if overwritten && !is_folder && !self.survives(&file) {
                lost.push(file);
            }
        }
        for spec in paths.iter().filter(|spec| source.is_some() && *spec != ".") {
            self.match_write(
                &Target::local(path::normalise(&path::join(&git.folder.path, spec))),
                Touch::Harmless,
            );
        }
        self.lose_to_git(lost);
        Ok(())
    }

    /// The files of a commit, which overwrite untracked files of the same name.
    fn files_of(
        &self,
        git: &Git,
        commit: Option<&str>,
        paths: &[String],
    ) -> std::collections::HashSet<String> {
        let listing = commit
            .filter(|commit| *commit != "HEAD" && !commit.starts_with('-'))
            .and_then(|commit| {
                let mut args =
                    vec!["ls-tree", "-r", "-z", "--name-only", "--full-name", commit, "--"];
                args.extend(paths.iter().map(String::as_str));
                let tree = self.facts.work_tree(&git.folder.path)?;
                Some((
                    self.facts
                        .git(if paths.is_empty() { &tree } else { &git.folder.path }, &args)
                        .ok()?,
                    tree,
                ))
            });
        listing
            .iter()
            .flat_map(|(names, tree)| names.split('\0').map(|name| path::join(tree, name)))
            .collect()
    }

    fn clean(&mut self, git: &Git, options: &[String], paths: &[String]) -> Result<(), GitError> {
        let Some(tree) = self.facts.work_tree(&git.folder.path) else { return Ok(()) };
        let paths = paths.iter().filter(|_| paths.iter().all(|it| is_exact(it)));
        let mut args = vec!["clean", "--dry-run"];
        args.extend(
            options.iter().map(String::as_str).chain(["--"]).chain(paths.map(String::as_str)),
        );
        let listing = self.facts.git(&git.folder.path, &args)?;
        let after = self.effects[self.current].after.clone();
        let mut lost = Vec::new();
        for name in listing.lines().filter_map(|line| line.strip_prefix("Would remove ")) {
            let target = path::normalise(&path::join(&git.folder.path, &unquote_c(name)));
            if path::contains(&tree, &target) {
                lost.extend(self.survey.deleted_with(&target)?);
                lost.extend(self.moved_into(&target));
                self.match_write(&Target::local(&target), Touch::Harmless);
                self.cleaned.push(target);
            }
        }
        lost.retain(|file| !self.is_added(file, &after) && !self.survives(file));
        self.lose_to_git(lost);
        Ok(())
    }

    /// A stash loses nothing, but it takes hooks and policy off the disk like anything else, and
    /// what comes back from it has new timestamps.
    fn stash(
        &mut self,
        git: &Git,
        paths: &[String],
        untracked: bool,
        ignored: bool,
    ) -> Result<(), GitError> {
        self.ledger.stashes.push(self.current);
        let mut users = Vec::new();
        for file in self.survey.status(&git.folder.path, paths, ignored)? {
            if untracked || file.standing != Standing::Untracked {
                self.match_write(&Target::local(&file.path), Touch::SetAside);
                if self
                    .policy
                    .documents
                    .iter()
                    .any(|it| it.path == file.path && !it.directives.is_empty())
                {
                    self.guard_signs(&file.path, |_| None);
                }
                let is_new = self.owner(&file) == Owner::User
                    && !self.facts.history().is_claimed(&file.path);
                users.extend((is_new && file.standing != Standing::Ignored).then_some(file.path));
            }
        }
        self.judgement.learned.extend((!users.is_empty()).then_some(Entry::Claimed(users)));
        Ok(())
    }

    fn bring_in(&mut self, git: &Git, commit: &str) -> Result<(), GitError> {
        let Some(tree) = self.facts.work_tree(&git.folder.path) else { return Ok(()) };
        if commit.is_empty() || commit == "HEAD" || commit.starts_with('-') {
            return Ok(());
        }
        let args = [
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--no-renames",
            "--diff-filter=A",
            "HEAD",
            commit,
        ];
        for name in self.facts.git(&tree, &args)?.split_terminator('\0') {
            let mut lost = self.survey.unsaved(&path::join(&tree, name))?;
            lost.retain(|file| file.standing == Standing::Ignored);
            self.lose(lost);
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

    fn add(
        &mut self,
        git: &Git,
        paths: &[String],
        untracked: bool,
        ignored: bool,
    ) -> Result<(), GitError> {
        let entries = self.survey.status(&git.folder.path, paths, ignored)?;
        let staged = entries
            .into_iter()
            .filter(|file| !file.fully_staged && (untracked || file.standing == Standing::Edited));
        let mut files: Vec<_> = staged.map(|file| (file.path, file.standing)).collect();
        // A file named outright counts even if an earlier part of the call is yet to make it.
        let named = paths.iter().map(|spec| path::normalise(&path::join(&git.folder.path, spec)));
        files.extend(
            named
                .filter(|file| self.facts.kind(file).is_none() && !self.survey.is_tracked(file))
                .map(|file| (file, Standing::Untracked)),
        );
        self.check_recorded(&files);
        let effects = self.effects;
        for effect in &effects[..self.current] {
            if let Op::Copy { from, to } | Op::Move { from, to } = &effect.op
                && paths.iter().any(|spec| spec != ".")
                && self.selects(git, paths, &to.path)
            {
                self.match_read(from, false, true);
            }
        }
        Ok(())
    }

    fn commit(&mut self, git: &Git, paths: &[String], all: bool) -> Result<(), GitError> {
        let entries = self.survey.status(&git.folder.path, paths, false)?;
        let is_included = |file: &Unsaved| {
            file.standing != Standing::Untracked
                && (all || !paths.is_empty() || file.fully_staged || file.staged.is_some())
        };
        let files: Vec<_> = entries
            .into_iter()
            .filter(is_included)
            .map(|file| (file.path, file.standing))
            .collect();
        self.check_recorded(&files);
        Ok(())
    }
}
