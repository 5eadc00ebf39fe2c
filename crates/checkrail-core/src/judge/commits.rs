//! What git would do to commits, stashes and shared branches.

use checkrail_effects::text::{among, is_exact};
use checkrail_effects::{Git, GitAction, GitError, Op, Push, path};

use super::Judge;
use crate::history::Owner;

const SHARED: &str =
    "main master trunk develop development dev staging stable production prod release";

impl Judge<'_> {
    fn ask_git(&self, git: &Git, args: &[&str]) -> Result<String, GitError> {
        self.facts.git(&git.folder.path, args)
    }

    fn current_branch(&self, git: &Git) -> Option<String> {
        let on_disk = || self.ask_git(git, &["symbolic-ref", "--short", "-q", "HEAD"]).ok();
        let name =
            self.ledger.branch.clone().or_else(|| (!git.folder.remote).then(on_disk).flatten());
        name.map(|name| name.trim().to_owned())
    }

    pub(super) fn move_branch(
        &mut self,
        git: &Git,
        branch: Option<&str>,
        to: &str,
    ) -> Result<(), GitError> {
        let after = self.effects[self.current].after.clone();
        let earlier = |wanted: fn(&GitAction) -> bool| {
            after
                .iter()
                .any(|&at| matches!(&self.effects[at].op, Op::Git(it) if wanted(&it.action)))
        };
        if earlier(|action| *action == GitAction::Bookmark) {
            return Ok(());
        }
        if to != "HEAD" && earlier(|action| matches!(action, GitAction::Commit { .. })) {
            // The commit that this call made is the one left behind, with the edits it took in.
            let lost = self.survey.status(&git.folder.path, &[], false)?;
            let committed = lost.into_iter().filter(|file| self.is_recorded(file)).collect();
            self.lose(committed);
            return Ok(());
        }
        let Some(name) = branch.map(str::to_owned).or_else(|| self.current_branch(git)) else {
            return Ok(());
        };
        // An unknown commit may be anywhere, so it keeps nothing.
        let keeper = Some(to).filter(|to| is_exact(to) && !to.starts_with('-'));
        self.abandon(git, &name, std::slice::from_ref(&name), keeper)
    }

    pub(super) fn delete_branches(&mut self, git: &Git, names: &[String]) -> Result<(), GitError> {
        for name in names {
            if !is_exact(name) {
                self.discard_unknown("a branch");
            } else if let Err(error @ GitError::Unavailable(_)) =
                self.abandon(git, name, names, None)
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Judges the commits that only `branch` has, once the `leaving` branches are gone.
    fn abandon(
        &mut self,
        git: &Git,
        branch: &str,
        leaving: &[String],
        keeper: Option<&str>,
    ) -> Result<(), GitError> {
        let tip = format!("refs/heads/{branch}");
        let excluded: Vec<String> =
            leaving.iter().map(|name| format!("--exclude={name}")).collect();
        let mut args =
            vec!["log", "--format=%x01%ct %H", "--name-only", "--no-renames", "-z", &tip, "--not"];
        args.extend(keeper.into_iter().chain(excluded.iter().map(String::as_str)));
        args.extend(["--branches", "--tags", "--remotes", "--"]);
        let log = self.ask_git(git, &args)?;
        let commits: Vec<Recorded> = log.split('\u{1}').filter_map(Recorded::parse).collect();
        let Some(newest) = commits.first() else { return Ok(()) };
        let files: Vec<&str> = commits.iter().flat_map(|commit| commit.files.clone()).collect();
        // After a squash merge the commits are unique but their content is not.
        let keeper_or_head =
            keeper.or_else(|| (self.current_branch(git)? != branch).then_some("HEAD"));
        if keeper_or_head.is_some() && self.has_same_content(git, &tip, keeper_or_head, &files) {
            return Ok(());
        }
        let name = shlex::try_quote(branch).unwrap_or_default();
        let name = if keeper.is_some() { format!("{name}-recovered") } else { name.into_owned() };
        self.judgement.stakes.recoveries.push(format!("git branch {name} {}", newest.id));
        if commits.iter().any(|commit| self.owner_of(git, commit) > Owner::Agent) {
            self.fire("git.lose-commits", branch);
        }
        Ok(())
    }

    /// Whether `files` are the same in `commit` as in `other`, or in the work tree for `None`.
    fn has_same_content(
        &self,
        git: &Git,
        commit: &str,
        other: Option<&str>,
        files: &[&str],
    ) -> bool {
        let pathspecs: Vec<String> =
            files.iter().map(|file| format!(":(top,literal){file}")).collect();
        let mut args = vec![if other.is_some() { "diff-tree" } else { "diff-index" }, "-p", commit];
        args.extend(other.into_iter().chain(["--"]).chain(pathspecs.iter().map(String::as_str)));
        (1..=1000).contains(&files.len())
            && self.ask_git(git, &args).is_ok_and(|diff| diff.is_empty())
    }

    fn owner_of(&self, git: &Git, commit: &Recorded) -> Owner {
        let tree = self.facts.work_tree(&git.folder.path).unwrap_or_default();
        let files: Vec<String> = commit.files.iter().map(|file| path::join(&tree, file)).collect();
        self.facts.history().owner_of_commit(commit.seconds, &files)
    }

    pub(super) fn drop_stash(&mut self, git: &Git, which: Option<&str>) -> Result<(), GitError> {
        let position = which.map(|name| {
            name.trim_start_matches("stash@{").trim_end_matches('}').parse::<usize>().ok()
        });
        if position.is_none_or(|at| at == Some(0))
            && let Some(made_here) = self.ledger.stashes.pop()
            && let Op::Git(
                stash @ Git { action: GitAction::Stash { paths, untracked, ignored }, .. },
            ) = &self.effects[made_here].op
        {
            // Stashing and then dropping is a discard.
            let mut lost = Vec::new();
            let tree = self.facts.work_tree(&stash.folder.path).unwrap_or_default();
            for entry in self.survey.status(&stash.folder.path, paths, *ignored)? {
                if *untracked || entry.standing != super::Standing::Untracked {
                    let file = entry.path.clone();
                    self.survey.expand(&tree, entry, &file, &mut lost)?;
                }
            }
            self.lose(lost);
            self.cleaned.extend(untracked.then_some(tree));
            if position.is_some() {
                return Ok(());
            }
        }
        let was_applied = self.effects[..self.current].iter().any(|effect| {
            matches!(
                &effect.op,
                Op::Git(Git { action: GitAction::Unstash { which: None, drop: false }, .. })
            )
        });
        let listing = self.ask_git(git, &["stash", "list", "--format=%ct %H %P"])?;
        for (index, line) in listing.lines().enumerate() {
            if position.flatten().is_some_and(|at| at != index) || was_applied && index == 0 {
                continue;
            }
            let Some(mut stash) = Recorded::parse(line) else { continue };
            let names = self.ask_git(
                git,
                &[
                    "stash",
                    "show",
                    "--include-untracked",
                    "--name-only",
                    "--no-renames",
                    "-z",
                    stash.id,
                ],
            )?;
            stash.files = names.split_terminator('\0').collect();
            // A third parent holds untracked files, which `git diff` cannot compare.
            let has_untracked = line.split(' ').count() > 4;
            if !has_untracked && self.has_same_content(git, stash.id, None, &stash.files) {
                continue;
            }
            self.judgement.stakes.recoveries.push(format!("git stash store {}", stash.id));
            if self.owner_of(git, &stash) > Owner::Agent {
                self.fire("git.drop-stash", &format!("stash@{{{index}}}"));
            }
        }
        Ok(())
    }

    pub(super) fn push(&mut self, git: &Git, push: &Push) {
        if push.every_branch && (push.force || push.delete) {
            return self
                .fire(if push.force { "git.force-push" } else { "git.delete-shared-branch" }, "*");
        }
        let head = ["HEAD".to_owned()];
        for refspec in if push.refspecs.is_empty() { &head } else { &push.refspecs[..] } {
            let deletes = push.delete || refspec.starts_with(':');
            if !deletes && !push.force && !refspec.starts_with('+') {
                continue;
            }
            let destination =
                refspec.trim_start_matches('+').rsplit(':').next().unwrap_or_default();
            let branch = match destination.trim_start_matches("refs/heads/") {
                "HEAD" | "@" => self.current_branch(git).unwrap_or_else(|| "HEAD".to_owned()),
                name => name.to_owned(),
            };
            let upstream = (push.refspecs.is_empty() && self.ledger.branch.is_none())
                .then(|| self.ask_git(git, &["rev-parse", "--abbrev-ref", "@{push}"]).ok())
                .flatten();
            let branch = upstream
                .as_deref()
                .and_then(|it| it.trim().split_once('/'))
                .map_or(branch.as_str(), |it| it.1);
            if self.is_shared(git, branch) {
                self.fire(
                    if deletes { "git.delete-shared-branch" } else { "git.force-push" },
                    branch,
                );
            }
        }
    }

    fn is_shared(&self, git: &Git, branch: &str) -> bool {
        let is_default = || {
            let default = self.ask_git(git, &["symbolic-ref", "-q", "refs/remotes/origin/HEAD"]);
            default
                .is_ok_and(|name| name.trim().strip_prefix("refs/remotes/origin/") == Some(branch))
        };
        among(branch, SHARED)
            || ["release/", "releases/", "release-", "stable/"]
                .iter()
                .any(|start| branch.starts_with(start))
            || branch == "HEAD"
            || branch.contains('*')
            || !is_exact(branch)
            || is_default()
    }
}

/// A commit or stash, from a line that starts with its time and id.
struct Recorded<'a> {
    seconds: u64,
    id: &'a str,
    files: Vec<&'a str>,
}

impl<'a> Recorded<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let mut fields = text.split('\0');
        let mut header = fields.next()?.split_whitespace();
        let files = fields
            .map(|name| name.strip_prefix('\n').unwrap_or(name))
            .filter(|name| !name.is_empty());
        Some(Self {
            seconds: header.next()?.parse().ok()?,
            id: header.next()?,
            files: files.collect(),
        })
    }
}
