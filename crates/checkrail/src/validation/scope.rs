//! What a run of `validate` is about: which files, as changed from what, and which commits.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use checkrail_core::validate::{Change, Status, Tree};
use checkrail_effects::path;
use checkrail_effects::text::from_os;

use super::git::{Commit, Git};
use super::snapshot::{Side, Snapshot};

#[derive(Clone)]
pub enum Scope {
    /// What is staged, and these files of the index beside it.
    Staged(Vec<PathBuf>),
    /// These files and folders on disk, or everything.
    Files(Vec<PathBuf>),
    /// The commits up to `tip` that none of `known` has. Nor any branch of the remotes that match `remotes`.
    Commits { tip: String, known: Vec<String>, remotes: Option<String> },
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

fn inside(git: &Git, file: &Path) -> Result<String> {
    let full = std::path::absolute(file)?;
    let real = match (full.parent(), full.file_name()) {
        (Some(folder), Some(name)) if !full.is_dir() => {
            folder.canonicalize().map(|it| it.join(name))
        }
        _ => full.canonicalize(),
    };
    let real = real
        .ok()
        .filter(|it| it.symlink_metadata().is_ok())
        .with_context(|| format!("there is no file {}", file.display()))?;
    Ok(from_os(
        real.strip_prefix(&git.top)
            .ok()
            .with_context(|| format!("{} is outside the project", file.display()))?,
    ))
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
            Scope::Staged(more) => on(Side::Index).staged(more)?,
            Scope::Files(paths) => on(Side::Disk).files(paths)?,
            Scope::Commits { tip, known, remotes } => {
                let missing = |name: &str| {
                    format!("there is no commit `{name}`; in CI, fetch the whole history")
                };
                let named = |name: &String| git.commit_named(name).with_context(|| missing(name));
                let mut revisions = vec![named(tip)?, "--not".to_owned()];
                revisions.extend(remotes.iter().map(|name| format!("--remotes={name}/*")));
                for name in known {
                    // What a remote has may not have been fetched.
                    revisions.extend(if remotes.is_some() {
                        named(name).ok()
                    } else {
                        Some(named(name)?)
                    });
                }
                on(Side::Commit(revisions[0].clone()))
                    .range(&revisions.iter().map(String::as_str).collect::<Vec<_>>())?
            }
            Scope::Since(_) if !git.top.join(".git").exists() => on(Side::Disk).files(&[])?,
            Scope::Since(base) => on(Side::Disk).since(base.as_deref())?,
            Scope::Message(_) => on(Side::Index),
        };
        let changed = subject.changes.iter().filter(|it| it.status != Status::Present);
        subject.snapshot.changed = changed
            .map(|it| (it.path.clone(), it.id.clone().filter(|_| !it.is_submodule)))
            .collect();
        Ok(subject)
    }

    fn staged(mut self, more: &[PathBuf]) -> Result<Self> {
        let git = &self.snapshot.git;
        let folder = git.line(&["rev-parse", "--absolute-git-dir"]);
        let folder = folder.context(
            "this is not a git repository, so nothing is staged; `--all` checks every file",
        )?;
        let has = |name: &str| checkrail_effects::text::to_path(&folder).join(name).exists();
        self.is_merging =
            ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"].into_iter().any(has);
        self.changes = git.diff(&["--cached"])?;
        let staged: HashSet<String> = self.changes.iter().map(|it| it.path.clone()).collect();
        if has("MERGE_HEAD") {
            // What is as the other side has it was checked when it was committed there.
            let own: HashSet<String> =
                git.diff(&["--cached", "MERGE_HEAD"])?.into_iter().map(|it| it.path).collect();
            self.changes.retain(|change| own.contains(&change.path));
        }
        let more = more.iter().map(|file| inside(git, file)).collect::<Result<Vec<_>>>()?;
        self.changes
            .extend(more.iter().filter(|it| !staged.contains(*it)).map(|it| as_it_stands(it)));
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
        self.changes = paths.iter().map(|it| as_it_stands(it)).collect();
        if self.snapshot.has(".gitmodules") {
            let index = self.snapshot.git.list(&["ls-files", "-z", "--stage"]).unwrap_or_default();
            for (about, name) in
                index.iter().filter_map(|it| it.strip_prefix("160000 ")?.split_once('\t'))
            {
                let submodule = self.changes.iter_mut().filter(|it| path::contains(name, &it.path));
                submodule.for_each(|it| {
                    (it.is_submodule, it.id) = (true, about.split(' ').next().map(str::to_owned))
                });
            }
        }
        Ok(self)
    }

    fn range(mut self, revisions: &[&str]) -> Result<Self> {
        let git = &self.snapshot.git;
        let listed = git.ask(&[&["rev-list", "--boundary"], revisions, &["--"]].concat())?;
        let boundary = listed.lines().find_map(|line| line.strip_prefix('-'));
        let base = boundary.map_or_else(|| git.empty_tree(), |id| Ok(id.to_owned()))?;
        (self.commits, self.superseded) = (git.commits(revisions)?, git.changes_of(revisions)?);
        let touched: HashSet<&String> = self.superseded.iter().map(|(_, it)| &it.path).collect();
        self.changes = git.diff(&[&base, revisions[0]])?;
        self.changes.retain(|change| touched.contains(&change.path));
        let last: HashSet<_> = self.changes.iter().map(|it| (&it.path, &it.id)).collect();
        self.superseded.retain(|(_, it)| !it.is_submodule && !last.contains(&(&it.path, &it.id)));
        Ok(self)
    }

    fn since(mut self, base: Option<&str>) -> Result<Self> {
        let git = &self.snapshot.git;
        self.changes =
            git.diff(&[&base.map_or_else(|| git.empty_tree(), |it| Ok(it.to_owned()))?])?;
        let untracked = git.list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        self.changes.extend(
            untracked.iter().map(|it| Change { status: Status::Changed, ..as_it_stands(it) }),
        );
        if git.commit_named("HEAD").is_some() {
            let revisions: Vec<&str> = ["HEAD", "--not"].into_iter().chain(base).collect();
            (self.commits, self.superseded) =
                (git.commits(&revisions)?, git.changes_of(&revisions)?);
            self.superseded.retain(|(_, it)| !it.is_submodule);
        }
        Ok(self)
    }
}
