//! Brings a project's state up to date. An unchanged file costs one `stat`, and git is asked only
//! about what has changed.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;
use std::time::Instant;

use checkrail_core::Facts;
use checkrail_core::checkpoints::loss::is_compiled;
use checkrail_core::checkpoints::{
    Author, Bytes, Version, ancestors, is_record, is_within, join, parent,
};
use checkrail_core::config::Undo;
use checkrail_core::judge::{Filling, OutputFolder, disposable};
use checkrail_effects::path;
use checkrail_effects::text::{from_os, to_path};
use log::debug;

use super::git_view::{self, GitView, Verdict, absolute};
use super::mirror::{self, Mirrored};
use super::stale;
use crate::files::is_absence;
use crate::guardrails::undo::placing;
use crate::store::{Entry, Role, Stamp, State, Timeline};
use crate::world::Workspace;

/// How many files and folders are watched, in a repository and elsewhere. Each costs every call.
const MAX_WATCHED_WITH_GIT: usize = 300_000;
const MAX_WATCHED_WITHOUT_GIT: usize = 30_000;
/// For more changed paths than this, git is asked about the whole work tree.
const MAX_PATHSPECS: usize = 100;

pub struct Scan<'a> {
    pub workspace: &'a Workspace,
    pub timeline: &'a Timeline,
    pub state: &'a mut State,
    pub limits: Undo,
    pub deadline: Instant,
    /// When the scan began, in nanoseconds since 1970.
    pub began: u64,
    /// The entry that each path had before this scan touched it.
    pub before: BTreeMap<String, Option<Entry>>,
    /// The files whose content has yet to be copied.
    pub to_copy: Vec<String>,
    /// Git's own files have changed, so any file may have been committed or uncommitted.
    pub asks_about_all: bool,
    /// The new or changed paths that were found first.
    pub suspects: Vec<String>,
    /// By work tree. `None` where git did not answer.
    pub views: HashMap<String, Option<Rc<GitView>>>,
}

impl Scan<'_> {
    pub fn root(&self) -> &str {
        &self.timeline.project.path
    }

    pub fn on_disk(&self, path: &str) -> std::path::PathBuf {
        to_path(&absolute(self.root(), path))
    }

    pub fn run(&mut self) {
        if !self.state.entries.contains_key("") {
            self.suspects.push(String::new());
            self.asks_about_all = true;
        }
        for path in stale::paths(self.root(), self.state) {
            self.look_again(&path);
        }
        let mut outside =
            self.state.repositories.values().flat_map(|repository| &repository.outside);
        self.asks_about_all |= outside.any(|(file, stamp)| git_view::stamp_outside(file) != *stamp)
            || self.suspects.len() > MAX_PATHSPECS
            || self
                .suspects
                .iter()
                .any(|path| is_record(path) || path::file_name(path) == ".gitignore");
        let mut waiting = VecDeque::from(self.suspects.clone());
        if self.asks_about_all {
            waiting.extend(self.reconsider_all());
        }
        // Breadth first, so that what lies beyond a limit is deep down.
        while let Some(path) = waiting.pop_front() {
            match self.visit(&path) {
                Ok(children) => waiting.extend(children),
                Err(error) => self.leave_unprotected(&path, format!("it cannot be read: {error}")),
            }
        }
    }

    pub fn leave_unprotected(&mut self, path: &str, why: String) {
        self.state.unprotected.insert(path.to_owned(), why);
    }

    pub fn set(&mut self, path: &str, entry: Entry) {
        let old = self.state.entries.insert(path.to_owned(), entry);
        self.before.entry(path.to_owned()).or_insert(old);
    }

    fn remove(&mut self, path: &str) {
        if let Some(old) = self.state.entries.remove(path) {
            self.asks_about_all |= matches!(old.role, Role::Records | Role::Objects);
            self.before.entry(path.to_owned()).or_insert(Some(old));
        }
        self.state.unprotected.remove(path);
    }

    fn paths_within(&self, folder: &str) -> Vec<String> {
        let prefix = if folder.is_empty() { String::new() } else { join(folder, "") };
        let later = self.state.entries.range(prefix.clone()..).map(|(path, _)| path);
        later
            .take_while(|path| path.starts_with(&prefix))
            .filter(|path| *path != folder)
            .cloned()
            .collect()
    }

    /// For a known path whose stamp has changed.
    fn look_again(&mut self, path: &str) {
        let Some(old) = self.state.entries.get(path).cloned() else { return };
        let metadata = match fs::symlink_metadata(self.on_disk(path)) {
            Ok(metadata) => metadata,
            Err(error) if is_absence(&error) => return self.remove(path),
            // Its last copy stays, and it does not count as gone.
            Err(error) => {
                return self.leave_unprotected(path, format!("it cannot be read: {error}"));
            }
        };
        if old.version.is_folder() && metadata.is_dir() {
            match self.enter(path, &metadata, old.role, old.output) {
                Ok(children) => self.suspects.extend(children),
                Err(error) => self.leave_unprotected(path, format!("it cannot be read: {error}")),
            }
            return;
        }
        if old.version.is_folder() {
            // A link in its place may lead to the very same files.
            for inside in self.paths_within(path) {
                self.remove(&inside);
            }
        }
        if !self.has_same_content(path, &old, &metadata) {
            self.suspects.push(path.to_owned());
        }
    }

    /// The work tree that `path` belongs to, if that is in the project.
    pub fn tree_of<'p>(&self, path: &'p str) -> Option<&'p str> {
        ancestors(path).skip(1).find(|folder| self.state.repositories.contains_key(*folder))
    }

    pub fn view(&mut self, tree: &str) -> Option<Rc<GitView>> {
        if !self.views.contains_key(tree) {
            let is_own = |path: &&String| self.tree_of(path) == Some(tree);
            let paths: Vec<&str> = if self.asks_about_all {
                Vec::new()
            } else {
                self.suspects.iter().filter(is_own).map(String::as_str).collect()
            };
            // Without git's answer, every changed file is copied.
            let view = GitView::ask(self.workspace, self.root(), tree, &paths).ok();
            self.views.insert(tree.to_owned(), view.map(Rc::new));
        }
        self.views[tree].clone()
    }

    fn view_of(&mut self, path: &str) -> Option<Rc<GitView>> {
        let tree = self.tree_of(path)?;
        self.view(tree)
    }

    /// After a commit, a reset or a change to `.gitignore`, files change roles without being touched.
    /// Returns the paths that have to be visited anew.
    fn reconsider_all(&mut self) -> Vec<String> {
        let mut anew = Vec::new();
        for tree in self.state.repositories.keys().cloned().collect::<Vec<_>>() {
            let Some(view) = self.view(&tree) else { continue };
            let mut roles = Vec::new();
            let mut folders = Vec::new();
            for (path, entry) in &self.state.entries {
                if matches!(entry.role, Role::Records | Role::Objects)
                    || self.tree_of(path) != Some(&tree)
                {
                    continue;
                }
                if !entry.version.is_folder() {
                    let role = role_of(&view.verdict(path));
                    roles.extend((role != entry.role).then(|| (path.clone(), role)));
                } else if Filling::by_name(path::file_name(path)).is_some() {
                    folders.push(path.clone());
                }
            }
            for (path, role) in roles {
                self.change_role(&path, role);
            }
            for folder in folders {
                anew.extend(self.reconsider_folder(&folder));
            }
            // These count even in a folder that is beyond the limit.
            let is_unknown = |file: &&String| {
                !self.state.entries.contains_key(*file)
                    && ancestors(file).any(|folder| self.state.unprotected.contains_key(folder))
            };
            anew.extend(view.unsaved.iter().filter(is_unknown).cloned());
        }
        anew
    }

    fn change_role(&mut self, path: &str, role: Role) {
        let mut entry = self.state.entries[path].clone();
        entry.role = role;
        if role != Role::Committed
            && matches!(entry.version, Version::File { bytes: Bytes::Blob(_), .. })
        {
            self.to_copy.push(path.to_owned());
        }
        self.set(path, entry);
    }

    /// Returns the folder if it has become build output or has ceased to be.
    fn reconsider_folder(&mut self, folder: &str) -> Option<String> {
        let was_output = self.state.entries.get(folder)?.output.is_some();
        if self.output_at(folder).is_some() == was_output {
            return None;
        }
        for path in self.paths_within(folder) {
            let entry = &self.state.entries[&path];
            // The user's files stay watched, whatever `.gitignore` now says.
            if entry.version.is_folder() || entry.author != Author::User {
                self.state.entries.remove(&path);
            }
        }
        Some(folder.to_owned())
    }

    /// The folder of build output that `folder` is, or is in.
    fn output_at(&mut self, folder: &str) -> Option<OutputFolder> {
        let above = self.state.entries.get(parent(folder)?)?;
        if let Some(output) = &above.output {
            return Some((**output).clone());
        }
        let view = self.view_of(folder);
        if view.as_ref().is_some_and(|view| view.tracks_within(folder)) {
            return None;
        }
        let has = |name: &str| self.on_disk(folder).join(name).exists();
        if has("CACHEDIR.TAG") || has("pyvenv.cfg") {
            return Some(OutputFolder { path: folder.to_owned(), filling: Filling::Packages });
        }
        let is_conventional = disposable::is_conventional_output(path::file_name(folder))
            && disposable::MANIFESTS.iter().any(|manifest| has(&format!("../{manifest}")));
        if is_conventional || view.is_some_and(|view| view.ignores(folder)) {
            return OutputFolder::named(folder, has);
        }
        None
    }

    /// For a new or changed path. Returns its children that are not known yet.
    fn visit(&mut self, path: &str) -> io::Result<Vec<String>> {
        let metadata = match fs::symlink_metadata(self.on_disk(path)) {
            Err(error) if is_absence(&error) => {
                self.remove(path);
                return Ok(Vec::new());
            }
            result => result?,
        };
        if !metadata.is_dir() {
            self.visit_file(path, &metadata)?;
            return Ok(Vec::new());
        }
        if is_record(path) {
            let is_in_objects = parent(path)
                .and_then(|above| self.state.entries.get(above))
                .is_some_and(|above| above.role == Role::Objects);
            let is_objects =
                path.ends_with("/objects") && self.on_disk(path).with_file_name("HEAD").exists();
            let role = if is_objects || is_in_objects { Role::Objects } else { Role::Records };
            return self.enter(path, &metadata, role, None);
        }
        let most = if self.state.repositories.contains_key("") {
            MAX_WATCHED_WITH_GIT
        } else {
            MAX_WATCHED_WITHOUT_GIT
        };
        if self.state.entries.len() > most {
            self.leave_unprotected(path, format!("only {most} files and folders are watched"));
            return Ok(Vec::new());
        }
        let mut output = self.output_at(path);
        if output.as_ref().is_some_and(|output| output.path != path)
            && self.on_disk(path).join(".git").exists()
        {
            // A checkout inside build output is someone's work again.
            output = None;
        }
        let role = if output.is_some() { Role::Output } else { Role::Unsaved };
        self.enter(path, &metadata, role, output.map(Box::new))
    }

    /// Records a folder, and returns its children that are not known yet.
    fn enter(
        &mut self,
        folder: &str,
        metadata: &Metadata,
        role: Role,
        output: Option<Box<OutputFolder>>,
    ) -> io::Result<Vec<String>> {
        let mut entry =
            self.entry_for(folder, metadata, Version::Folder { mode: mode_of(metadata) }, role);
        entry.output = output;
        let is_listed = role != Role::Objects || folder.ends_with("/objects");
        let children = if is_listed { self.new_children(folder, &entry) } else { Ok(Vec::new()) };
        self.state.unprotected.remove(folder);
        if !is_listed {
            entry.look_again |= !self.mirror(folder)?;
        }
        if role == Role::Objects {
            self.asks_about_all |=
                self.state.entries.get(folder).is_some_and(|old| old.stamp != entry.stamp);
        }
        self.set(folder, entry);
        children
    }

    fn new_children(&mut self, folder: &str, entry: &Entry) -> io::Result<Vec<String>> {
        let mut children = Vec::new();
        for child in fs::read_dir(self.on_disk(folder))? {
            let child = child?;
            let name = from_os(child.file_name());
            let path = join(folder, &name);
            if self.state.entries.contains_key(&path) {
                continue;
            }
            if name == ".git" && entry.role != Role::Records {
                self.state.repositories.entry(folder.to_owned()).or_default();
            }
            let is_folder = child.file_type()?.is_dir();
            let is_wanted = match (entry.role, &entry.output) {
                _ if name == placing::TEMPORARY => false,
                _ if name == ".git" => true,
                (Role::Objects, _) => is_folder && name != "info",
                (Role::Records, _) => !name.ends_with(".lock"),
                _ if disposable::is_always_disposable(&name) || name.ends_with("-shm") => false,
                (_, Some(output)) if is_folder => output.is_worth_searching(&path),
                (_, Some(output)) => output.holds_as_original(&path),
                // The store may lie in the project.
                (_, None) => {
                    !is_folder
                        || !self.workspace.places().own.contains(&absolute(self.root(), &path))
                }
            };
            if is_wanted {
                children.push(path);
            }
        }
        Ok(children)
    }

    /// Mirrors one folder of git's objects. False if it has to be done again.
    fn mirror(&mut self, folder: &str) -> io::Result<bool> {
        let objects = parent(folder).unwrap_or(folder);
        let mirror = self.timeline.mirror_of(objects).join(path::file_name(folder));
        let most_bytes = u64::from(self.limits.call_megabytes) << 20;
        match mirror::add_missing(&self.on_disk(folder), &mirror, most_bytes, Some(self.deadline))?
        {
            Mirrored::Whole => Ok(true),
            Mirrored::OutOfTime => Ok(false),
            Mirrored::Partly => {
                self.leave_unprotected(
                    folder,
                    "a pack is too large to copy to another file system".to_owned(),
                );
                Ok(true)
            }
        }
    }

    fn visit_file(&mut self, path: &str, metadata: &Metadata) -> io::Result<()> {
        let is_gits_own = is_record(path);
        let view = if is_gits_own { None } else { self.view_of(path) };
        let verdict = view.as_ref().map_or(Verdict::Unsaved, |view| view.verdict(path));
        let role = if is_gits_own { Role::Records } else { role_of(&verdict) };
        let file = |bytes| Version::File { bytes, size: metadata.len(), mode: mode_of(metadata) };
        let version = match verdict {
            _ if metadata.is_symlink() => {
                Version::Link { target: from_os(fs::read_link(self.on_disk(path))?) }
            }
            _ if !metadata.is_file() => {
                return {
                    self.remove(path);
                    Ok(())
                };
            }
            Verdict::Committed(id) => file(Bytes::Blob(id.to_owned())),
            Verdict::Ignored
                if !self.state.entries.contains_key(path) && self.is_made_by_build(path) =>
            {
                return Ok(());
            }
            Verdict::Ignored | Verdict::Unsaved => {
                self.to_copy.push(path.to_owned());
                file(Bytes::Nowhere)
            }
        };
        self.state.unprotected.remove(path);
        let entry = self.entry_for(path, metadata, version, role);
        self.set(path, entry);
        Ok(())
    }

    /// For a file that git ignores.
    fn is_made_by_build(&self, file: &str) -> bool {
        // `dist/*` ignores the files rather than the folder.
        let folder = parent(file).unwrap_or("");
        let is_in_output = disposable::is_emptied_by_pattern(path::file_name(folder))
            && OutputFolder::named(folder, |_| false)
                .is_some_and(|output| !output.holds_as_original(file));
        let starts_compiled = || {
            let mut start = [0; 8];
            let read = fs::File::open(self.on_disk(file))
                .and_then(|mut file| io::Read::read_exact(&mut file, &mut start));
            read.is_ok() && is_compiled(&start)
        };
        disposable::has_output_ending(file) || is_in_output || starts_compiled()
    }

    /// Keeps the author that the path had. Who changed it is worked out afterwards.
    pub fn entry_for(
        &self,
        path: &str,
        metadata: &Metadata,
        version: Version,
        role: Role,
    ) -> Entry {
        let stamp = Stamp::of(metadata);
        let old = self.state.entries.get(path);
        Entry {
            stamp,
            look_again: stale::is_too_new(stamp, self.began),
            version,
            role,
            author: old.map(|old| old.author.clone()).unwrap_or_default(),
            is_as_user_left_it: old.is_none_or(|old| old.is_as_user_left_it),
            output: None,
        }
    }

    pub fn is_forgotten(&self, path: &str) -> bool {
        let is_forgotten = self.state.forgotten.iter().any(|folder| is_within(folder, path));
        if is_forgotten {
            debug!("{path} is not copied, as the user has asked");
        }
        is_forgotten
    }
}

fn role_of(verdict: &Verdict) -> Role {
    match verdict {
        Verdict::Committed(_) => Role::Committed,
        Verdict::Ignored => Role::Ignored,
        Verdict::Unsaved => Role::Unsaved,
    }
}

pub fn mode_of(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}
