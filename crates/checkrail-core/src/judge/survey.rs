//! Finds what under a path has no other copy.

use std::collections::HashMap;

use checkrail_effects::text::among;
use checkrail_effects::{FileKind, GitError, path};

use super::disposable;
use crate::facts::Facts;

/// After this many questions about single paths, one about the whole work tree is cheaper.
const SINGLE_QUESTIONS: usize = 3;
const MAX_ASKED_TOGETHER: usize = 30;
const MAX_OVERLOOKED: usize = 100;
const MAX_LISTED: usize = 50_000;

/// Why git cannot give a file back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Git has an older version.
    Edited,
    /// Staged, but in no commit.
    Added,
    Untracked,
    Ignored,
    /// It is part of git's own records.
    Repository,
    Outside,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unsaved {
    pub path: String,
    pub standing: Standing,
    /// The work tree's content is also in the index.
    pub fully_staged: bool,
    /// A version in the index that differs from both the last commit and the work tree.
    pub staged: Option<Staged>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Staged {
    pub work_tree: String,
    pub object: String,
    pub mode: u32,
}

impl Unsaved {
    pub(super) fn new(path: &str, standing: Standing) -> Self {
        Self { path: path.to_owned(), standing, fully_staged: false, staged: None }
    }
}

pub struct Survey<'a> {
    facts: &'a dyn Facts,
    questions: usize,
    /// The paths that will be asked about, so that git is run once for all of them.
    pub(super) expected: Vec<String>,
    /// By work tree, and whether the answer is only for the expected paths.
    answers: HashMap<(String, bool), Vec<Unsaved>>,
    committed: HashMap<String, bool>,
    overlooked: HashMap<String, Vec<String>>,
    listed: usize,
    /// Some folder was too large to list, and stands in a result for all its files.
    pub truncated: bool,
}

impl<'a> Survey<'a> {
    pub fn new(facts: &'a dyn Facts) -> Self {
        Self {
            facts,
            questions: 0,
            expected: Vec::new(),
            answers: HashMap::new(),
            committed: HashMap::new(),
            overlooked: HashMap::new(),
            listed: 0,
            truncated: false,
        }
    }

    /// `git status` for some pathspecs, with absolute paths. A whole folder may be one entry.
    pub(super) fn status(
        &self,
        folder: &str,
        pathspecs: &[String],
        ignored: bool,
    ) -> Result<Vec<Unsaved>, GitError> {
        let Some(work_tree) = self.facts.work_tree(folder) else { return Ok(Vec::new()) };
        let ignored = if ignored { "--ignored=matching" } else { "--ignored=no" };
        let mut args = vec![
            "status",
            "--porcelain=v2",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=none",
            ignored,
            "--",
        ];
        args.extend(pathspecs.iter().map(String::as_str));
        let output = self.facts.git(folder, &args)?;
        Ok(output.split('\0').filter_map(|record| parse_status(record, &work_tree)).collect())
    }

    /// The status entries at, under or above `file`.
    fn entries_for(&mut self, work_tree: &str, file: &str) -> Result<Vec<Unsaved>, GitError> {
        let pathspec = |file: &str| {
            path::below(work_tree, file)
                .filter(|it| !it.is_empty())
                .map(|it| format!(":(literal){it}"))
        };
        let is_narrow = pathspec(file).is_some()
            && self.expected.len() <= MAX_ASKED_TOGETHER
            && !self.answers.contains_key(&(work_tree.to_owned(), false));
        let key = (work_tree.to_owned(), is_narrow && self.expected.iter().any(|it| it == file));
        self.questions += usize::from(!key.1);
        if is_narrow && !key.1 && self.questions <= SINGLE_QUESTIONS {
            return self.status(work_tree, &Vec::from_iter(pathspec(file)), true);
        }
        if !self.answers.contains_key(&key) {
            let wanted = self.expected.iter().filter(|_| key.1).filter_map(|it| pathspec(it));
            let mut all = self.status(work_tree, &wanted.collect::<Vec<_>>(), true)?;
            all.sort_by(|left, right| left.path.cmp(&right.path));
            self.answers.insert(key.clone(), all);
        }
        let all = &self.answers[&key];
        let find = |it: &str| {
            all.binary_search_by(|entry| entry.path.as_str().cmp(it)).ok().map(|at| &all[at])
        };
        let prefix = path::join(file, "");
        let under = all[all.partition_point(|entry| entry.path < prefix)..]
            .iter()
            .take_while(|it| it.path.starts_with(&prefix));
        Ok(path::ancestors(file).filter_map(find).chain(under).cloned().collect())
    }

    /// Whether `file` is in the last commit, unchanged.
    pub(super) fn is_committed(&mut self, file: &str) -> bool {
        if !self.committed.contains_key(file) {
            let is_clean = |survey: &mut Self, tree: String| {
                survey.entries_for(&tree, file).is_ok_and(|it| it.is_empty())
            };
            let answer = self.facts.kind(file).is_some()
                && self.facts.work_tree(file).is_some_and(|tree| is_clean(self, tree));
            self.committed.insert(file.to_owned(), answer);
        }
        self.committed[file]
    }

    pub(super) fn is_tracked(&self, file: &str) -> bool {
        let (folder, name) =
            (path::parent(file).unwrap_or("/"), format!(":(literal){}", path::file_name(file)));
        self.facts.git(folder, &["ls-files", "--", &name]).is_ok_and(|listed| !listed.is_empty())
    }

    /// The files at or under `target`, in the project, that neither git nor a build gives back.
    pub fn unsaved(&mut self, target: &str) -> Result<Vec<Unsaved>, GitError> {
        let mut found = Vec::new();
        let Some(kind) = self.facts.kind(target) else { return Ok(found) };
        let inside =
            path::below(&self.facts.places().project, target).unwrap_or(path::file_name(target));
        let start = if kind == FileKind::Directory { Some(target) } else { path::parent(target) };
        match start.and_then(|start| self.facts.work_tree(start)) {
            _ if disposable::is_inside_disposable(inside) => {}
            None => self.list(target, Standing::Untracked, &mut found),
            Some(tree) if path::contains(&path::join(&tree, ".git"), target) => {
                if !is_transient_git_file(target) {
                    self.list(target, Standing::Repository, &mut found);
                }
            }
            Some(tree) => {
                for entry in self.entries_for(&tree, target)? {
                    self.expand(&tree, entry, target, &mut found)?;
                }
            }
        }
        Ok(found)
    }

    /// The same for what deleting `target` takes, which includes a repository's own records.
    pub(super) fn deleted_with(&mut self, target: &str) -> Result<Vec<Unsaved>, GitError> {
        let records = path::join(target, ".git");
        let mut found = Vec::new();
        if self.facts.kind(target) == Some(FileKind::Directory)
            && self.facts.kind(&records) == Some(FileKind::Directory)
        {
            // With the repository gone, its committed files have no other copy either.
            self.list(target, Standing::Repository, &mut found);
            return Ok(found);
        }
        found = self.unsaved(target)?;
        found.extend(self.overlooked_edits(target));
        Ok(found)
    }

    /// Edits to files marked `skip-worktree` or `assume-unchanged`, which `git status` leaves out.
    fn overlooked_edits(&mut self, target: &str) -> Vec<Unsaved> {
        let Some(tree) = self.facts.work_tree(target).filter(|_| self.facts.kind(target).is_some())
        else {
            return Vec::new();
        };
        let facts = self.facts;
        let edited = self.overlooked.entry(tree.clone()).or_insert_with(|| {
            let listing = facts.git(&tree, &["ls-files", "-v", "-z"]).unwrap_or_default();
            let marked = listing
                .split('\0')
                .filter_map(|entry| entry.strip_prefix(['S', 's', 'h'])?.get(1..));
            let present =
                marked.filter(|name| facts.kind(&path::join(&tree, name)) == Some(FileKind::File));
            let is_edited = |name: &&str| {
                facts.git(&tree, &["hash-object", "--", name])
                    != facts.git(&tree, &["rev-parse", &format!(":0:{name}")])
            };
            present
                .take(MAX_OVERLOOKED)
                .filter(is_edited)
                .map(|name| path::join(&tree, name))
                .collect()
        });
        let inside = edited.iter().filter(|file| path::contains(target, file));
        inside.map(|file| Unsaved::new(file, Standing::Edited)).collect()
    }

    /// Turns one status entry into the files under `target` that it stands for.
    pub(super) fn expand(
        &mut self,
        tree: &str,
        entry: Unsaved,
        target: &str,
        found: &mut Vec<Unsaved>,
    ) -> Result<(), GitError> {
        let file = if path::contains(&entry.path, target) { target } else { &entry.path };
        let relative = |file| path::below(tree, file).unwrap_or_default();
        let is_folder = self.facts.kind(file) == Some(FileKind::Directory);
        match entry.standing {
            Standing::Edited | Standing::Added if is_folder => {
                if self.facts.kind(&path::join(file, ".git")).is_some() {
                    found.extend(self.unsaved(file)?);
                }
            }
            Standing::Edited | Standing::Added => found.push(entry),
            _ if disposable::is_inside_disposable(relative(file)) => {}
            Standing::Ignored
                if disposable::is_ignored_output(relative(file), relative(&entry.path)) => {}
            Standing::Untracked if self.is_in_conventional_output(tree, file) => {}
            standing => self.list(file, standing, found),
        }
        Ok(())
    }

    /// Whether `file` is in a folder such as `dist` that sits beside a manifest and that git has
    /// nothing of: build output that nobody has got round to ignoring.
    fn is_in_conventional_output(&mut self, tree: &str, file: &str) -> bool {
        let mut folders =
            path::ancestors(file).skip(1).take_while(|folder| folder.len() > tree.len());
        folders.any(|folder| {
            if !disposable::is_conventional_output(path::file_name(folder)) {
                return false;
            }
            let key = path::join(folder, "");
            if !self.committed.contains_key(&key) {
                let answer = !self.is_beside_manifest(folder) || self.is_tracked(folder);
                self.committed.insert(key.clone(), answer);
            }
            !self.committed[&key]
        })
    }

    fn is_beside_manifest(&self, folder: &str) -> bool {
        let parent = path::parent(folder).unwrap_or("/");
        disposable::manifests().any(|name| self.facts.kind(&path::join(parent, name)).is_some())
    }

    /// Adds every file at or under `top` that is not disposable.
    pub(super) fn list(&mut self, top: &str, standing: Standing, found: &mut Vec<Unsaved>) {
        let project = &self.facts.places().project;
        let is_output = |folder: &str| {
            standing != Standing::Outside
                && folder.len() > project.len()
                && disposable::is_conventional_output(path::file_name(folder))
                && self.is_beside_manifest(folder)
        };
        if standing == Standing::Untracked
            && self.facts.work_tree(top).is_none()
            && path::ancestors(top).any(is_output)
        {
            return;
        }
        let (mut listed, mut truncated) = (self.listed, self.truncated);
        let mut waiting = Vec::from_iter(self.facts.kind(top).map(|kind| (top.to_owned(), kind)));
        while let Some((file, kind)) = waiting.pop() {
            let in_records = file.contains("/.git/");
            if kind != FileKind::Directory {
                found.extend((kind != FileKind::Special).then(|| Unsaved::new(&file, standing)));
            } else if listed > MAX_LISTED {
                found.push(Unsaved::new(&file, standing));
                truncated = true;
            } else {
                let entries = self.facts.list(&file);
                listed += entries.len();
                // Git needs its empty folders back too.
                found.extend(
                    (entries.is_empty() && in_records).then(|| Unsaved::new(&file, standing)),
                );
                if !in_records
                    && entries.iter().any(|(name, _)| among(name, "CACHEDIR.TAG pyvenv.cfg"))
                {
                    continue;
                }
                let inside =
                    entries.into_iter().map(|(name, kind)| (path::join(&file, &name), kind));
                let kept = |(it, _): &(String, _)| {
                    in_records
                        || !disposable::is_always_disposable(path::file_name(it)) && !is_output(it)
                };
                waiting.extend(inside.filter(kept).rev());
            }
        }
        (self.listed, self.truncated) = (listed, truncated);
    }
}

/// Whether a file in `project` that `git status` does not list must be committed and unchanged.
pub fn is_committed_area(project: &str, file: &str) -> bool {
    path::below(project, file).is_some_and(|inside| {
        !disposable::is_inside_disposable(inside) && !disposable::is_ignored_output(inside, inside)
    })
}

fn is_transient_git_file(file: &str) -> bool {
    file.ends_with(".lock")
        || file.ends_with(".sample")
        || among(
            path::file_name(file),
            "COMMIT_EDITMSG MERGE_MSG FETCH_HEAD ORIG_HEAD gc.log rr-cache",
        )
}

/// One record of `git status --porcelain=v2 -z`. A file that is merely missing loses nothing.
fn parse_status(record: &str, work_tree: &str) -> Option<Unsaved> {
    let (kind, rest) = record.split_once(' ')?;
    let entry = |name: &str, standing| {
        Unsaved::new(&path::join(work_tree, name.trim_end_matches('/')), standing)
    };
    match kind {
        "?" => Some(entry(rest, Standing::Untracked)),
        "!" => Some(entry(rest, Standing::Ignored)),
        "u" => Some(entry(rest.splitn(10, ' ').last()?, Standing::Edited)),
        "1" => {
            let [states, _, _, mode, _, _, object, name] =
                rest.splitn(8, ' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let (in_index, in_tree) = states.split_at_checked(1)?;
            let has_staged = among(in_index, "M A T");
            let staged = Staged {
                work_tree: work_tree.to_owned(),
                object: object.to_owned(),
                mode: u32::from_str_radix(mode, 8).ok()?,
            };
            (has_staged || among(in_tree, "M A T")).then(|| Unsaved {
                fully_staged: in_tree == ".",
                staged: (has_staged && in_tree != "." && mode != "160000").then_some(staged),
                ..entry(name, if states.contains('A') { Standing::Added } else { Standing::Edited })
            })
        }
        _ => None,
    }
}
