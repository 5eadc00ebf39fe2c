//! Finds and reads all of a project's lessons. The hook goes by [`super::LessonIndex`] instead.

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use checkrail_core::config::{Config, Policy};
use checkrail_core::lessons::Lesson;
use checkrail_effects::text::from_os;
use serde::{Deserialize, Serialize};

use super::admission::is_admitted;
use crate::clients::wiring::{gptme_config_in, try_settings};
use crate::files::{changed_at, text};
use crate::world::Workspace;

pub const DEFAULT_FOLDER: &str = "lessons";
/// What `checkrail trust` calls lessons that lie outside the project.
pub(super) const TRUSTED_AS: &str = "Lessons";
const MAX_FILES: usize = 20_000;
/// A file changed this recently may change again without its timestamp showing it.
const SETTLING_NANOSECONDS: i128 = 20_000_000;
const PARSED_CACHE: &str = "lessons-parsed";

#[derive(Default)]
pub struct Library {
    pub lessons: Vec<Lesson>,
    /// For each lesson.
    pub origins: Vec<Origin>,
    /// Each as "<file:line>: what is wrong".
    pub errors: Vec<String>,
}

#[derive(Clone)]
pub struct Origin {
    pub file: PathBuf,
    /// gptme loads it by itself.
    pub is_gptmes: bool,
}

/// Differs whenever a file or folder has changed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub changed: u64,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), size: metadata.len(), changed: changed_at(metadata) }
    }

    pub fn is_settled(self) -> bool {
        i128::from(self.changed) < jiff::Timestamp::now().as_nanosecond() - SETTLING_NANOSECONDS
    }
}

/// A folder that lessons are looked for in, with everything below it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Root {
    pub folder: String,
    is_gptmes: bool,
    /// The user's own config names it, so it and its links need no trust.
    pub is_users: bool,
}

/// The lesson folders that exist, and what is wrong with those that should.
pub(super) fn roots(
    workspace: &Workspace,
    policy: &Policy,
    user: &Config,
) -> (Vec<Root>, Vec<String>) {
    let mut roots = Vec::new();
    let mut errors = Vec::new();
    if policy.lessons.enabled == Some(false) {
        return (roots, errors);
    }
    let gptmes = gptme_folders(workspace, &mut errors);
    let gptmes = gptmes.iter().map(|name| (name, true));
    for (name, is_gptmes) in gptmes.chain(policy.lessons.dirs.iter().map(|name| (name, false))) {
        let folder = workspace.configured_path(name);
        let is_in_user_config = user.lessons.dirs.contains(name);
        let is_users =
            is_in_user_config && !name.starts_with('.') && !folder.starts_with(workspace.project());
        // The user's relative folders are for the projects that have them.
        let is_optional = is_gptmes || is_in_user_config && !is_users;
        match fs::metadata(&folder) {
            Ok(metadata) if metadata.is_dir() => {
                let folder = from_os(folder.components().collect::<PathBuf>());
                roots.push(Root { folder, is_gptmes, is_users });
            }
            Err(error) if !text::is_absent(&error) || folder.is_symlink() => {
                errors.push(format!("{}:1: {error}", workspace.show(&folder)));
            }
            _ if is_optional => {}
            _ => errors.push(format!("{name}: there is no such folder")),
        }
    }
    (roots, errors)
}

fn gptme_folders(workspace: &Workspace, errors: &mut Vec<String>) -> Vec<String> {
    let mut folders = vec![DEFAULT_FOLDER.to_owned()];
    let file = gptme_config_in(&workspace.project());
    match try_settings(&file) {
        Ok(config) => {
            let listed = config["lessons"]["dirs"].as_array().into_iter().flatten();
            folders.extend(listed.filter_map(|name| name.as_str().map(str::to_owned)));
        }
        Err(error) => {
            let why = error.to_string();
            let why = why.lines().next().unwrap_or("");
            errors
                .push(format!("{}: its lesson folders are unknown: {why}", workspace.show(&file)));
        }
    }
    folders
}

pub fn is_lesson_file(name: &str) -> bool {
    let name = name.to_lowercase();
    let Some(stem) = name.strip_suffix(".md").or(name.strip_suffix(".mdc")) else { return false };
    let is_other =
        matches!(stem, "readme" | "todo" | "template" | "lesson-template" | "lesson_template");
    !is_other && !stem.starts_with("_template")
}

pub(super) struct Found {
    /// Its path inside its root, without the extension.
    place: String,
    pub origin: Origin,
    pub stamp: Stamp,
}

/// A walk through the roots.
#[derive(Default)]
pub(super) struct Search {
    pub found: Vec<Found>,
    pub folders: Vec<(PathBuf, Stamp)>,
    /// The roots and links that may lead out of the project, and whether each was followed.
    pub admissions: Vec<(PathBuf, bool)>,
    pub errors: Vec<String>,
    /// Devices and inodes, so that no file or folder counts twice.
    visited: HashSet<(u64, u64)>,
}

impl Search {
    pub fn through(workspace: &Workspace, roots: &[Root]) -> Self {
        let mut search = Self::default();
        for root in roots {
            let folder = checkrail_effects::text::to_path(&root.folder);
            if (root.is_users || search.admit(workspace, &folder))
                && let Err(error) = search.walk(workspace, root, &folder, "")
            {
                search.errors.push(format!("{}:1: {error}", workspace.show(&folder)));
            }
        }
        if search.visited.len() > MAX_FILES {
            search
                .errors
                .push(format!("{DEFAULT_FOLDER}: only the first {MAX_FILES} files are read"));
        }
        search
    }

    fn admit(&mut self, workspace: &Workspace, path: &Path) -> bool {
        let is_followed = is_admitted(workspace, path, TRUSTED_AS);
        self.admissions.push((path.to_owned(), is_followed));
        is_followed
    }

    fn walk(
        &mut self,
        workspace: &Workspace,
        root: &Root,
        folder: &Path,
        prefix: &str,
    ) -> io::Result<()> {
        let metadata = fs::metadata(folder)?;
        if !self.visited.insert((metadata.dev(), metadata.ino())) {
            return Ok(());
        }
        self.folders.push((folder.to_owned(), Stamp::of(&metadata)));
        let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_cached_key(DirEntry::file_name);
        for entry in entries {
            if let Err(error) = self.visit(workspace, root, &entry, prefix) {
                self.errors.push(format!("{}:1: {error}", workspace.show(&entry.path())));
            }
        }
        Ok(())
    }

    fn visit(
        &mut self,
        workspace: &Workspace,
        root: &Root,
        entry: &DirEntry,
        prefix: &str,
    ) -> io::Result<()> {
        let name = from_os(entry.file_name());
        let path = entry.path();
        let kind = entry.file_type()?;
        let is_folder = kind.is_dir() || kind.is_symlink() && path.is_dir();
        let is_left_out =
            name.starts_with('.') || matches!(&*name, "node_modules" | "archive" | "__pycache__");
        if is_left_out || !is_folder && !is_lesson_file(&name) || self.visited.len() > MAX_FILES {
            return Ok(());
        }
        if kind.is_symlink() && !root.is_users && !self.admit(workspace, &path) {
            return Ok(());
        }
        if is_folder {
            return self.walk(workspace, root, &path, &format!("{prefix}{name}/"));
        }
        let metadata = path.metadata()?;
        if self.visited.insert((metadata.dev(), metadata.ino())) {
            let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
            self.found.push(Found {
                place: format!("{prefix}{stem}").trim_end_matches("/SKILL").to_owned(),
                origin: Origin { file: path, is_gptmes: root.is_gptmes },
                stamp: Stamp::of(&metadata),
            });
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
struct Parsed {
    /// `None` if the file may have changed since without showing it.
    stamp: Option<Stamp>,
    lesson: Result<Lesson, String>,
}

impl Library {
    /// `user` is the user's own config, whose folders need no trust.
    pub fn load(workspace: &Workspace, policy: &Policy, user: &Config) -> Self {
        let (roots, errors) = roots(workspace, policy, user);
        let mut library = Self::of(workspace, &Search::through(workspace, &roots));
        library.errors.extend(errors);
        library
    }

    pub(super) fn of(workspace: &Workspace, search: &Search) -> Self {
        let mut library = Self::default();
        let mut active_names = HashSet::new();
        for (found, lesson) in search.found.iter().zip(parse_all(workspace, &search.found)) {
            match lesson {
                Err(error) => library.errors.push(error),
                // The first folder wins, but a copy that is out of use shadows nothing.
                Ok(lesson) if !active_names.contains(&lesson.name) => {
                    if lesson.is_active() {
                        active_names.insert(lesson.name.clone());
                    }
                    for fault in &lesson.extras.faults {
                        library.errors.push(format!("{}:{fault}", lesson.path));
                    }
                    library.lessons.push(lesson);
                    library.origins.push(found.origin.clone());
                }
                Ok(lesson) if lesson.is_active() && lesson.name != found.place => {
                    let Lesson { path, name, .. } = lesson;
                    library.errors.push(format!("{path}:1: another lesson has the id `{name}`"));
                }
                Ok(_) => {}
            }
        }
        library.errors.extend(search.errors.iter().cloned());
        library
    }
}

/// Only a file that has changed since the last time is read.
fn parse_all(workspace: &Workspace, found: &[Found]) -> Vec<Result<Lesson, String>> {
    if found.is_empty() {
        return Vec::new();
    }
    let project = workspace.project();
    let cached: Vec<(String, Parsed)> =
        workspace.store.cached(&project, PARSED_CACHE).unwrap_or_default();
    let mut is_stale = cached.len() != found.len();
    let mut cached: HashMap<String, Parsed> = cached.into_iter().collect();
    let mut all = Vec::new();
    for Found { place, origin, stamp } in found {
        let file = from_os(&origin.file);
        let parsed = match cached.remove(&file) {
            Some(parsed) if parsed.stamp == Some(*stamp) => parsed,
            _ => {
                is_stale = true;
                let stamp = stamp.is_settled().then_some(*stamp);
                Parsed { stamp, lesson: parse(workspace, place, &origin.file) }
            }
        };
        all.push((file, parsed));
    }
    if is_stale {
        workspace.store.cache(&project, PARSED_CACHE, &all);
    }
    all.into_iter().map(|(_, parsed)| parsed.lesson).collect()
}

/// `name` is for a lesson that has no `id`.
pub(super) fn parse(workspace: &Workspace, name: &str, file: &Path) -> Result<Lesson, String> {
    let shown = workspace.show(file);
    let source = text::read(file).map_err(|error| format!("{shown}:1: {error}"))?;
    Lesson::parse(name, &shown, &source).map_err(|error| format!("{shown}:{error}"))
}
