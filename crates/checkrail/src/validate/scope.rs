//! What a run of `validate` is about: which files, as changed from what, and which commits.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use checkrail_core::validators::{Change, Status, Tree};
use checkrail_effects::path;
use checkrail_effects::text::{from_os, to_path};

use super::git::{Commit, Git};
use super::snapshot::{Side, Snapshot};

#[derive(Clone)]
pub enum Scope {
    Staged,
    /// These files and folders on disk, or everything.
    Files(Vec<PathBuf>),
    /// The commits up to `tip` that none of `known` has. Nor any branch of the remotes that match
    /// `remotes`.
    Commits {
        tip: String,
        known: Vec<String>,
        remotes: Option<String>,
    },
    /// The commits of every branch and tag that no remote has, short of those that `beside` has.
    Unpushed {
        beside: String,
    },
    /// The files on disk, as changed since a commit or, without one, from nothing.
    Since(Option<String>),
    /// The file that holds a commit message.
    Message(PathBuf),
}

pub struct Subject {
    pub snapshot: Snapshot,
    pub changes: Vec<Change>,
    pub commits: Vec<Commit>,
    /// The versions of files that the commits hold, short of the last, each with its commit.
    pub superseded: Vec<(String, Change)>,
    pub is_merging: bool,
}

fn as_it_stands(path: &str) -> Change {
    Change { path: path.to_owned(), ..Change::default() }
}

pub(super) fn inside(git: &Git, file: &Path) -> Result<String> {
    let full = std::path::absolute(file)?;
    let real = match (full.parent(), full.file_name()) {
        (Some(folder), Some(name)) if !full.is_dir() => {
            folder.canonicalize().map(|folder| folder.join(name))
        }
        _ => full.canonicalize(),
    };
    let real = real
        .ok()
        .filter(|real| real.symlink_metadata().is_ok())
        .with_context(|| format!("there is no file {}", file.display()))?;
    Ok(from_os(
        real.strip_prefix(&git.top)
            .ok()
            .with_context(|| format!("{} is outside the project", file.display()))?,
    ))
}

fn commit(git: &Git, name: &str) -> Result<String> {
    git.commit_named(name)?
        .with_context(|| format!("there is no commit `{name}`; in CI, fetch the whole history"))
}

/// The arguments with which git lists the commits of a [`Scope::Commits`]. The first is the tip.
fn revisions(git: &Git, tip: &str, known: &[String], remotes: Option<&str>) -> Result<Vec<String>> {
    let mut revisions = vec![commit(git, tip)?, "--not".to_owned()];
    revisions.extend(remotes.map(|name| format!("--remotes={name}/*")));
    for name in known {
        if remotes.is_some() {
            // What a remote has may not have been fetched.
            revisions.extend(git.commit_named(name)?);
        } else {
            revisions.push(commit(git, name)?);
        }
    }
    Ok(revisions)
}

/// The latest of the commits that a range builds on. A range with a first commit may have none.
fn start_of(git: &Git, revisions: &[String]) -> Result<Option<String>> {
    let mut query = vec!["rev-list", "--boundary"];
    query.extend(revisions.iter().map(String::as_str).chain(["--"]));
    let listed = git.ask(&query)?;
    let parents: Vec<&str> = listed.lines().filter_map(|line| line.strip_prefix('-')).collect();
    if parents.len() < 2 {
        return Ok(parents.first().map(|id| (*id).to_owned()));
    }
    let latest = git.ask(&[&["merge-base", "--independent"], &parents[..]].concat())?;
    Ok(latest.lines().next().map(str::to_owned))
}

impl Scope {
    /// The versions of the project that the change starts from and ends with.
    pub(super) fn ends(&self, git: &Git) -> Result<Vec<Side>> {
        let mut ends = Vec::new();
        match self {
            Self::Files(_) | Self::Since(_) => {}
            Self::Staged | Self::Message(_) | Self::Unpushed { .. } => {
                if git.is_repository() {
                    ends.extend(git.commit_named("HEAD")?.map(Side::Commit));
                    ends.push(Side::Index);
                }
            }
            Self::Commits { tip, known, remotes: None } => {
                // The branch that it is meant for, so that starting from an old commit is no way
                // out.
                for name in known.iter().chain([tip]) {
                    ends.push(Side::Commit(commit(git, name)?));
                }
            }
            Self::Commits { tip, known, remotes } => {
                let mut start = start_of(git, &revisions(git, tip, known, remotes.as_deref())?)?;
                if start.is_none()
                    && let Some(replaced) = known.first()
                {
                    start = git.commit_named(replaced)?;
                }
                ends.extend(start.map(Side::Commit));
                ends.push(Side::Commit(commit(git, tip)?));
            }
        }
        Ok(ends)
    }
}

impl Subject {
    pub fn of(scope: &Scope, git: &Git) -> Result<Self> {
        let on = |side| Self {
            snapshot: Snapshot::new(git, side),
            changes: Vec::new(),
            commits: Vec::new(),
            superseded: Vec::new(),
            is_merging: false,
        };
        let mut subject = match scope {
            Scope::Staged => on(Side::Index).staged()?,
            Scope::Files(paths) => on(Side::Disk).files(paths)?,
            Scope::Commits { tip, known, remotes } => {
                let revisions = revisions(git, tip, known, remotes.as_deref())?;
                on(Side::Commit(revisions[0].clone())).range(&revisions)?
            }
            Scope::Unpushed { beside } => on(Side::Index).unpushed(beside)?,
            Scope::Since(_) if !git.top.join(".git").exists() => on(Side::Disk).files(&[])?,
            Scope::Since(base) => on(Side::Disk).since(base.as_deref())?,
            Scope::Message(_) => on(Side::Index),
        };
        for change in &subject.changes {
            if change.status != Status::Present {
                let id = if change.is_submodule { None } else { change.id.clone() };
                subject.snapshot.changed.insert(change.path.clone(), id);
            }
        }
        Ok(subject)
    }

    pub fn leave_out(&mut self, files: &HashSet<String>) {
        self.changes.retain(|change| !files.contains(&change.path));
        self.superseded.retain(|(_, change)| !files.contains(&change.path));
    }

    fn unpushed(mut self, beside: &str) -> Result<Self> {
        let git = &self.snapshot.git;
        let head = git.commit_named("HEAD")?;
        let beside = commit(git, beside)?;
        let mut revisions = vec!["--branches", "--tags"];
        revisions.extend(head.as_deref());
        revisions.extend(["--not", "--remotes", &beside]);
        self.commits = git.commits(&revisions)?;
        self.superseded = git.changes_of(&revisions)?;
        self.superseded.retain(|(_, change)| !change.is_submodule);
        Ok(self)
    }

    fn staged(mut self) -> Result<Self> {
        let git = &self.snapshot.git;
        ensure!(
            git.is_repository(),
            "this is not a git repository, so nothing is staged; `--all` checks every file"
        );
        let folder = git.ask(&["rev-parse", "--absolute-git-dir"])?;
        let folder = folder.trim_end_matches('\n');
        let has = |name: &str| to_path(folder).join(name).exists();
        self.is_merging =
            ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"].into_iter().any(has);
        self.changes = git.diff(&["--cached"])?;
        if has("MERGE_HEAD") {
            // What is as the other side has it was checked when it was committed there.
            let own: HashSet<String> = git
                .diff(&["--cached", "MERGE_HEAD"])?
                .into_iter()
                .map(|change| change.path)
                .collect();
            self.changes.retain(|change| own.contains(&change.path));
        }
        Ok(self)
    }

    fn files(mut self, named: &[PathBuf]) -> Result<Self> {
        let mut paths = Vec::new();
        for file in named {
            let name = inside(&self.snapshot.git, file)?;
            let found = match name.as_str() {
                "" => self.snapshot.paths(),
                folder if file.is_dir() => self.snapshot.below(folder),
                _ => std::slice::from_ref(&name),
            };
            ensure!(!found.is_empty(), "{} holds no file that git would track", file.display());
            paths.extend_from_slice(found);
        }
        paths.sort();
        paths.dedup();
        let paths = if named.is_empty() { self.snapshot.paths() } else { &paths };
        self.changes = paths.iter().map(|name| as_it_stands(name)).collect();
        if self.snapshot.has(".gitmodules") && self.snapshot.git.is_repository() {
            let index = self.snapshot.git.list(&["ls-files", "-z", "--stage"])?;
            for (about, name) in
                index.iter().filter_map(|entry| entry.strip_prefix("160000 ")?.split_once('\t'))
            {
                for change in &mut self.changes {
                    if path::contains(name, &change.path) {
                        change.is_submodule = true;
                        change.id = about.split(' ').next().map(str::to_owned);
                    }
                }
            }
        }
        Ok(self)
    }

    fn range(mut self, revisions: &[String]) -> Result<Self> {
        let git = &self.snapshot.git;
        let base = start_of(git, revisions)?.map_or_else(|| git.empty_tree(), Ok)?;
        let revisions = &revisions.iter().map(String::as_str).collect::<Vec<_>>();
        self.commits = git.commits(revisions)?;
        self.superseded = git.changes_of(revisions)?;
        let touched: HashSet<&String> =
            self.superseded.iter().map(|(_, change)| &change.path).collect();
        self.changes = git.diff(&[&base, revisions[0]])?;
        self.changes.retain(|change| touched.contains(&change.path));
        let last: HashSet<_> =
            self.changes.iter().map(|change| (&change.path, &change.id)).collect();
        self.superseded.retain(|(_, change)| {
            !change.is_submodule && !last.contains(&(&change.path, &change.id))
        });
        Ok(self)
    }

    fn since(mut self, base: Option<&str>) -> Result<Self> {
        let git = &self.snapshot.git;
        let start = match base {
            Some(commit) => commit.to_owned(),
            None => git.empty_tree()?,
        };
        self.changes = git.diff(&[&start])?;
        let untracked = self.snapshot.untracked()?;
        self.changes.extend(
            untracked.iter().map(|name| Change { status: Status::Changed, ..as_it_stands(name) }),
        );
        if git.commit_named("HEAD")?.is_some() {
            let revisions: Vec<&str> = ["HEAD", "--not"].into_iter().chain(base).collect();
            self.commits = git.commits(&revisions)?;
            self.superseded = git.changes_of(&revisions)?;
            self.superseded.retain(|(_, change)| !change.is_submodule);
        }
        Ok(self)
    }
}
