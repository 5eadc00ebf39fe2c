//! Finds what under a path has no other copy.
//!
//! Where git or the disk does not answer, everything there counts as having none. The facts record
//! the failure, and the judge reports it.

use std::collections::HashMap;

use checkrail_effects::repo::{Answer, Standing, Unsaved};
use checkrail_effects::{FileKind, path};

use super::disposable;
use super::output_folders::{Filling, OutputFolder};
use crate::facts::Facts;

/// After this many questions about single paths, one about the whole work tree is cheaper.
const SINGLE_QUESTIONS: usize = 3;
const MAX_ASKED_TOGETHER: usize = 30;
const MAX_LISTED: usize = 50_000;

/// What one run of `git status` covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    OnePath,
    ExpectedPaths,
    WholeTree,
}

pub struct Survey<'a> {
    facts: &'a dyn Facts,
    single_questions: usize,
    /// The paths that will be asked about, so that git is run once for all of them.
    pub(super) expected: Vec<String>,
    /// Status entries in order of path, by work tree.
    statuses: HashMap<(String, Scope), Vec<Unsaved>>,
    committed: HashMap<String, bool>,
    /// Whether a folder such as `dist` is build output that nobody has got round to ignoring.
    unignored_outputs: HashMap<String, bool>,
    listed: usize,
    /// Some folder could not be listed, and stands in a result for all its files.
    pub truncated: bool,
}

impl<'a> Survey<'a> {
    pub fn new(facts: &'a dyn Facts) -> Self {
        Self {
            facts,
            single_questions: 0,
            expected: Vec::new(),
            statuses: HashMap::new(),
            committed: HashMap::new(),
            unignored_outputs: HashMap::new(),
            listed: 0,
            truncated: false,
        }
    }

    /// The files at or under `target`, in the project, that neither git nor a build gives back.
    pub fn unsaved(&mut self, target: &str) -> Vec<Unsaved> {
        let Some(kind) = self.facts.kind(target) else { return Vec::new() };
        let project = &self.facts.places().project;
        let inside = path::below(project, target).unwrap_or(path::file_name(target));
        if disposable::is_inside_disposable(inside) {
            return Vec::new();
        }
        let folder = if kind == FileKind::Directory { Some(target) } else { path::parent(target) };
        let Some(tree) = folder.and_then(|folder| self.facts.work_tree(folder)) else {
            return self.list(target, Standing::Untracked);
        };
        if path::contains(&path::join(&tree, ".git"), target) {
            if is_transient_git_file(target) {
                return Vec::new();
            }
            return self.list(target, Standing::Repository);
        }
        if kind == FileKind::Unknown {
            return self.list(target, Standing::Unknown);
        }
        let Ok(entries) = self.entries_for(&tree, target) else {
            return self.list(target, Standing::Unknown);
        };
        entries.into_iter().flat_map(|entry| self.expand(&tree, entry, target)).collect()
    }

    /// The same for what deleting `target` takes, which includes a repository's own records.
    pub(super) fn deleted_with(&mut self, target: &str) -> Vec<Unsaved> {
        if self.is_folder(target) && self.is_folder(&path::join(target, ".git")) {
            // With the repository gone, its committed files have no other copy either.
            return self.list(target, Standing::Repository);
        }
        self.unsaved(target)
    }

    /// Whether `file` is known to be in the last commit, unchanged.
    pub(super) fn is_committed(&mut self, file: &str) -> bool {
        if let Some(&known) = self.committed.get(file) {
            return known;
        }
        let answer = match (self.facts.kind(file), self.facts.work_tree(file)) {
            (None | Some(FileKind::Unknown), _) | (_, None) => false,
            (Some(_), Some(tree)) => {
                self.entries_for(&tree, file).is_ok_and(|entries| entries.is_empty())
            }
        };
        self.committed.insert(file.to_owned(), answer);
        answer
    }

    /// Whether git is known to track nothing at or under `file`.
    pub(super) fn is_untracked(&self, file: &str) -> bool {
        let Some(tree) = self.facts.work_tree(file) else { return true };
        let pathspecs = Vec::from_iter(pathspec(&tree, file));
        self.facts.repo().tracked(&tree, &pathspecs).is_ok_and(|files| files.is_empty())
    }

    fn is_folder(&self, file: &str) -> bool {
        self.facts.kind(file) == Some(FileKind::Directory)
    }

    fn scope_for(&mut self, tree: &str, file: &str) -> Scope {
        let has_whole_tree = self.statuses.contains_key(&(tree.to_owned(), Scope::WholeTree));
        if has_whole_tree || file == tree || self.expected.len() > MAX_ASKED_TOGETHER {
            return Scope::WholeTree;
        }
        if self.expected.iter().any(|expected| expected == file) {
            return Scope::ExpectedPaths;
        }
        self.single_questions += 1;
        if self.single_questions <= SINGLE_QUESTIONS { Scope::OnePath } else { Scope::WholeTree }
    }

    /// The status entries at, under or above `file`.
    fn entries_for(&mut self, tree: &str, file: &str) -> Answer<Vec<Unsaved>> {
        let repo = self.facts.repo();
        let scope = self.scope_for(tree, file);
        let key = (tree.to_owned(), scope);
        if scope == Scope::OnePath {
            return repo.status(tree, &Vec::from_iter(pathspec(tree, file)), true);
        }
        if !self.statuses.contains_key(&key) {
            let mut pathspecs = Vec::new();
            if scope == Scope::ExpectedPaths {
                pathspecs.extend(self.expected.iter().filter_map(|file| pathspec(tree, file)));
            }
            let mut entries = repo.status(tree, &pathspecs, true)?;
            entries.sort_by(|left, right| left.path.cmp(&right.path));
            self.statuses.insert(key.clone(), entries);
        }
        let entries = &self.statuses[&key];
        let mut found = Vec::new();
        for above in path::ancestors(file) {
            if let Ok(index) = entries.binary_search_by(|entry| entry.path.as_str().cmp(above)) {
                found.push(entries[index].clone());
            }
        }
        let prefix = path::join(file, "");
        let from_prefix = &entries[entries.partition_point(|entry| entry.path < prefix)..];
        found.extend(
            from_prefix.iter().take_while(|entry| entry.path.starts_with(&prefix)).cloned(),
        );
        Ok(found)
    }

    /// Turns one status entry into the files under `target` that it stands for.
    pub(super) fn expand(&mut self, tree: &str, entry: Unsaved, target: &str) -> Vec<Unsaved> {
        let file = if path::contains(&entry.path, target) { target } else { &entry.path };
        if matches!(entry.standing, Standing::Edited | Standing::Added) {
            if !self.is_folder(file) {
                return vec![entry];
            }
            let is_submodule = self.facts.kind(&path::join(file, ".git")).is_some();
            return if is_submodule { self.unsaved(file) } else { Vec::new() };
        }
        if path::below(tree, file).is_some_and(disposable::is_inside_disposable) {
            return Vec::new();
        }
        let output = if entry.standing == Standing::Ignored {
            if self.is_output_file(file) {
                return Vec::new();
            }
            self.ignored_output_folder(tree, &entry.path)
        } else {
            self.unignored_output_folder(tree, file)
        };
        self.walk(file, entry.standing, output)
    }

    /// For a file that git ignores.
    fn is_output_file(&self, file: &str) -> bool {
        if disposable::extension(file) == "obj" {
            // A compiler's object file is binary; a 3D model of the same extension is text.
            return self.facts.read(file, 512).is_some_and(|start| start.contains('\0'));
        }
        disposable::has_output_ending(file) && !self.is_folder(file)
    }

    /// `ignored` is what a pattern matched. In `lib/.env` that is the file, and `lib` says nothing.
    fn ignored_output_folder(&self, tree: &str, ignored: &str) -> Option<OutputFolder> {
        if let Some(output) = self.output_folder(ignored) {
            return Some(output);
        }
        if disposable::has_output_ending(ignored) {
            return Some(OutputFolder { path: ignored.to_owned(), filling: Filling::Build });
        }
        // `dist/*` ignores the files rather than the folder.
        let parent = path::parent(ignored).filter(|parent| *parent != tree)?;
        if disposable::is_emptied_by_pattern(path::file_name(parent)) {
            self.output_folder(parent)
        } else {
            None
        }
    }

    fn output_folder(&self, folder: &str) -> Option<OutputFolder> {
        OutputFolder::named(folder, |name| self.facts.kind(&path::join(folder, name)).is_some())
    }

    /// A folder above `file`, such as `dist`, that sits beside a manifest and that git has nothing of.
    fn unignored_output_folder(&mut self, tree: &str, file: &str) -> Option<OutputFolder> {
        let folders = path::ancestors(file).skip(1).take_while(|folder| folder.len() > tree.len());
        for folder in folders {
            if !disposable::is_conventional_output(path::file_name(folder)) {
                continue;
            }
            if !self.unignored_outputs.contains_key(folder) {
                let is_output = self.is_beside_manifest(folder) && self.is_untracked(folder);
                self.unignored_outputs.insert(folder.to_owned(), is_output);
            }
            if self.unignored_outputs[folder] {
                return self.output_folder(folder);
            }
        }
        None
    }

    fn is_beside_manifest(&self, folder: &str) -> bool {
        let parent = path::parent(folder).unwrap_or("/");
        disposable::MANIFESTS
            .iter()
            .any(|name| self.facts.kind(&path::join(parent, name)).is_some())
    }

    /// Where git is not asked, only convention tells that a folder is build output.
    fn conventional_output_folder(&self, folder: &str) -> Option<OutputFolder> {
        let is_output = folder.len() > self.facts.places().project.len()
            && disposable::is_conventional_output(path::file_name(folder))
            && self.is_beside_manifest(folder);
        if is_output { self.output_folder(folder) } else { None }
    }

    /// Every file at or under `top` that is not disposable.
    pub(super) fn list(&mut self, top: &str, standing: Standing) -> Vec<Unsaved> {
        let mut output = None;
        if standing == Standing::Untracked && self.facts.work_tree(top).is_none() {
            output =
                path::ancestors(top).find_map(|folder| self.conventional_output_folder(folder));
        }
        self.walk(top, standing, output)
    }

    /// The same, where `top` may be in a folder of build output.
    fn walk(
        &mut self,
        top: &str,
        standing: Standing,
        output: Option<OutputFolder>,
    ) -> Vec<Unsaved> {
        let mut found = Vec::new();
        let Some(kind) = self.facts.kind(top) else { return found };
        let mut waiting = vec![(top.to_owned(), kind, output)];
        while let Some((file, kind, mut output)) = waiting.pop() {
            if kind != FileKind::Directory {
                let is_original = output.is_none_or(|output| output.holds_as_original(&file));
                if kind == FileKind::Unknown || kind != FileKind::Special && is_original {
                    found.push(Unsaved::new(&file, standing));
                }
                continue;
            }
            if output.as_ref().is_some_and(|output| !output.is_worth_searching(&file)) {
                continue;
            }
            let Some(entries) = self.entries_of(&file, output.is_some()) else {
                found.push(Unsaved::new(&file, standing));
                self.truncated = true;
                continue;
            };
            let is_below_output = output.as_ref().is_some_and(|output| output.path != file);
            if is_below_output && entries.iter().any(|(name, _)| name == ".git") {
                found.extend(self.work_in_checkout(&file));
                continue;
            }
            let in_records = file.contains("/.git/");
            if in_records && entries.is_empty() {
                // Git needs its empty folders back too.
                found.push(Unsaved::new(&file, standing));
            }
            let is_marker = |name: &str| matches!(name, "CACHEDIR.TAG" | "pyvenv.cfg");
            if !in_records && entries.iter().any(|(name, _)| is_marker(name)) {
                output = Some(OutputFolder { path: file.clone(), filling: Filling::Packages });
            }
            for (name, kind) in entries.into_iter().rev() {
                let is_own_records = standing == Standing::Unknown && name == ".git";
                if is_own_records || !in_records && disposable::is_always_disposable(&name) {
                    continue;
                }
                let child = path::join(&file, &name);
                let mut output = output.clone();
                if output.is_none() && !in_records && standing != Standing::Outside {
                    output = self.conventional_output_folder(&child);
                }
                waiting.push((child, kind, output));
            }
        }
        found
    }

    /// For a repository or work tree inside build output. A clean clone is a build's download.
    fn work_in_checkout(&mut self, tree: &str) -> Vec<Unsaved> {
        let has_own_history = self.is_folder(&path::join(tree, ".git"));
        if has_own_history && self.facts.repo().has_unpushed(tree) != Ok(false) {
            return self.list(tree, Standing::Repository);
        }
        self.unsaved(tree)
    }

    /// `None` if the folder cannot be read, or enough files have been found already.
    fn entries_of(&mut self, folder: &str, is_output: bool) -> Option<Vec<(String, FileKind)>> {
        if self.listed > MAX_LISTED && !is_output {
            return None;
        }
        let entries = self.facts.list(folder).ok()?;
        if !is_output {
            self.listed += entries.len();
        }
        Some(entries)
    }
}

/// Whether a file in `project` that `git status` does not list must be committed and unchanged.
pub fn is_committed_area(project: &str, file: &str) -> bool {
    let Some(inside) = path::below(project, file) else { return false };
    let parent = path::parent(inside).map_or("", path::file_name);
    !disposable::is_emptied_by_pattern(parent)
        && !disposable::is_inside_disposable(inside)
        && !disposable::has_output_ending(inside)
}

/// A pathspec for exactly `file`, unless that is the whole work tree or outside it.
fn pathspec(tree: &str, file: &str) -> Option<String> {
    let inside = path::below(tree, file).filter(|inside| !inside.is_empty())?;
    Some(format!(":(literal){inside}"))
}

fn is_transient_git_file(file: &str) -> bool {
    let names = ["COMMIT_EDITMSG", "MERGE_MSG", "FETCH_HEAD", "ORIG_HEAD", "gc.log", "rr-cache"];
    file.ends_with(".lock") || file.ends_with(".sample") || names.contains(&path::file_name(file))
}
