//! Finds a project's lessons. Only a file that has changed since the last call is read.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use checkrail_core::config::{Config, Policy};
use checkrail_core::lessons::Lesson;
use checkrail_effects::text::{among, from_os};
use serde::{Deserialize, Serialize};

use super::Workspace;
use super::text_files::{admit, is_absent, read};
use crate::wiring::{gptme_config, try_settings};

pub const DEFAULT_FOLDER: &str = "lessons";
const MAX_FILES: usize = 20_000;
/// A file changed this recently may change again without its timestamp showing it.
const SETTLING_NANOSECONDS: i128 = 20_000_000;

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

/// A file's inode, size and time of last change.
type Stamp = (u64, u64, i128);

#[derive(Serialize, Deserialize)]
struct Indexed(String, Stamp, Result<Lesson, String>);

struct Search<'a> {
    workspace: &'a Workspace,
    policy: &'a mut Policy,
    /// Devices and inodes, so that no file or folder counts twice.
    visited: HashSet<(u64, u64)>,
    found: Vec<(String, Origin, Stamp)>,
    errors: Vec<String>,
}

pub fn is_lesson_file(name: &str) -> bool {
    let name = name.to_lowercase();
    let stem = name.strip_suffix(".md").or(name.strip_suffix(".mdc"));
    stem.is_some_and(|stem| {
        !among(stem, "readme todo template lesson-template lesson_template")
            && !stem.starts_with("_template")
    })
}

impl Search<'_> {
    fn admits(&mut self, path: &Path) -> bool {
        admit(self.workspace, self.policy, path, "Lessons").is_some()
    }

    fn fail(&mut self, path: &Path, error: &io::Error) {
        self.errors.push(format!("{}:1: {error}", self.workspace.show(path)));
    }

    fn walk(&mut self, folder: &Path, prefix: &str, is_gptmes: bool, is_users: bool) {
        if let Err(error) = self.try_walk(folder, prefix, is_gptmes, is_users) {
            self.fail(folder, &error);
        }
    }

    fn try_walk(
        &mut self,
        folder: &Path,
        prefix: &str,
        is_gptmes: bool,
        is_users: bool,
    ) -> io::Result<()> {
        let metadata = fs::metadata(folder)?;
        if !self.visited.insert((metadata.dev(), metadata.ino())) {
            return Ok(());
        }
        let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let (name, path) = (from_os(entry.file_name()), entry.path());
            let kind = entry.file_type()?;
            let is_wanted =
                is_lesson_file(&name) || kind.is_dir() || kind.is_symlink() && path.is_dir();
            if !is_wanted
                || name.starts_with('.')
                || among(&name, "node_modules archive __pycache__")
                || self.visited.len() > MAX_FILES
                || kind.is_symlink() && !is_users && !self.admits(&path)
            {
                continue;
            }
            let metadata = match if kind.is_symlink() { path.metadata() } else { entry.metadata() }
            {
                Ok(metadata) => metadata,
                Err(error) => {
                    self.fail(&path, &error);
                    continue;
                }
            };
            if metadata.is_dir() {
                self.walk(&path, &format!("{prefix}{name}/"), is_gptmes, is_users);
            } else if self.visited.insert((metadata.dev(), metadata.ino())) {
                let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
                let changed = i128::from(metadata.ctime()) * 1_000_000_000
                    + i128::from(metadata.ctime_nsec());
                let name = format!("{prefix}{stem}").trim_end_matches("/SKILL").to_owned();
                self.found.push((
                    name,
                    Origin { file: path, is_gptmes },
                    (metadata.ino(), metadata.len(), changed),
                ));
            }
        }
        Ok(())
    }
}

/// `user` is the user's own config, whose folders need no trust.
pub(super) fn load(workspace: &Workspace, policy: &mut Policy, user: &Config) -> Library {
    if policy.lessons.enabled == Some(false) {
        return Library::default();
    }
    let (project, own) = (workspace.project(), policy.lessons.dirs.clone());
    let mut errors = Vec::new();
    let gptme_file = gptme_config::in_project(&project);
    let gptmes = try_settings(&gptme_file).unwrap_or_else(|error| {
        let why = error.to_string();
        let why = why.lines().next().unwrap_or_default();
        errors.push(format!(
            "{}: its lesson folders are unknown: {why}",
            workspace.show(&gptme_file)
        ));
        serde_json::Value::Null
    });
    let gptmes =
        gptmes["lessons"]["dirs"].as_array().into_iter().flatten().filter_map(|it| it.as_str());
    let gptmes = [DEFAULT_FOLDER].into_iter().chain(gptmes).map(|name| (name, true));
    let mut search =
        Search { workspace, policy, visited: HashSet::new(), found: Vec::new(), errors };
    for (name, is_gptmes) in gptmes.chain(own.iter().map(|name| (name.as_str(), false))) {
        let folder = workspace.configured_path(name);
        let is_users = !name.starts_with('.')
            && !folder.starts_with(&project)
            && user.lessons.dirs.iter().any(|it| it == name);
        match fs::metadata(&folder) {
            Ok(metadata) if metadata.is_dir() => {
                if is_users || search.admits(&folder) {
                    search.walk(&folder.components().collect::<PathBuf>(), "", is_gptmes, is_users);
                }
            }
            Err(error) if !is_absent(&error) || folder.is_symlink() => search.fail(&folder, &error),
            _ => {
                // The user's relative folders are for the projects that have them.
                let is_optional = user.lessons.dirs.iter().any(|it| it == name) && !is_users;
                if !is_gptmes && !is_optional {
                    search.errors.push(format!("{name}: there is no such folder"));
                }
            }
        }
    }
    let mut errors = search.errors;
    if search.visited.len() > MAX_FILES {
        errors.push(format!("{DEFAULT_FOLDER}: only the first {MAX_FILES} files are read"));
    }
    let mut library =
        if search.found.is_empty() { Library::default() } else { index(workspace, search.found) };
    library.errors.extend(errors);
    library
}

fn index(workspace: &Workspace, found: Vec<(String, Origin, Stamp)>) -> Library {
    let (store, project) = (&workspace.store, workspace.project());
    let known: Vec<Indexed> = store.cached(&project, "lessons").unwrap_or_default();
    let mut is_stale = known.len() != found.len();
    let mut known: HashMap<u64, Indexed> = known.into_iter().map(|it| (it.1.0, it)).collect();
    let settled = jiff::Timestamp::now().as_nanosecond() - SETTLING_NANOSECONDS;
    let mut entries = Vec::new();
    for (name, origin, stamp) in &found {
        let file = from_os(&origin.file);
        entries.push(
            known.remove(&stamp.0).filter(|it| it.0 == file && it.1 == *stamp).unwrap_or_else(
                || {
                    is_stale = true;
                    let path = workspace.show(&origin.file);
                    let source = read(&origin.file).map_err(|error| format!("1: {error}"));
                    let lesson = source.and_then(|source| Lesson::parse(name, &path, &source));
                    let stamp = (stamp.0, stamp.1, if stamp.2 < settled { stamp.2 } else { 0 });
                    Indexed(file, stamp, lesson.map_err(|error| format!("{path}:{error}")))
                },
            ),
        );
    }
    if is_stale {
        store.cache(&project, "lessons", &entries);
    }
    let (mut library, mut names) = (Library::default(), HashSet::new());
    for (Indexed(_, _, lesson), (place, origin, _)) in entries.into_iter().zip(found) {
        match lesson {
            Err(error) => library.errors.push(error),
            // The first folder wins, but a copy that is out of use shadows nothing.
            Ok(lesson) if !names.contains(&lesson.name) => {
                names.extend(lesson.is_active().then(|| lesson.name.clone()));
                library
                    .errors
                    .extend(lesson.extras.faults.iter().map(|it| format!("{}:{it}", lesson.path)));
                library.lessons.push(lesson);
                library.origins.push(origin);
            }
            Ok(lesson) if lesson.is_active() && lesson.name != place => {
                library.errors.push(format!(
                    "{}:1: another lesson has the id `{}`",
                    lesson.path, lesson.name
                ));
            }
            Ok(_) => {}
        }
    }
    library
}
