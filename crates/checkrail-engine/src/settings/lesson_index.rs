//! What the hook needs of the lessons on every call: whether any file has changed, and which lessons
//! a text could fire. Checking that costs one `stat` a lesson, and a lesson is read only on a hit.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use checkrail_core::config::{Config, Policy};
use checkrail_core::lessons::Lesson;
use checkrail_core::lessons::matching::Cue;
use log::debug;
use rustix::fs::{AtFlags, Stat};
use serde::{Deserialize, Serialize};

use super::admission::admit;
use super::lesson_files::{self, Library, Root, Search, Stamp, TRUSTED_AS};
use crate::world::Workspace;

const CACHE: &str = "lesson-index";

/// An active lesson, and where it is.
pub struct LessonFile {
    pub lesson: Lesson,
    pub path: PathBuf,
    /// gptme loads it by itself.
    pub is_gptmes: bool,
}

#[derive(Default)]
pub struct LessonIndex {
    /// Each as "<file:line>: what is wrong".
    pub errors: Vec<String>,
    summary: Summary,
    /// A [`Stored`], which borrows from these bytes so that loading allocates little.
    bytes: Vec<u8>,
}

#[derive(Default, Clone, Copy, Serialize, Deserialize)]
struct Summary {
    has_lessons: bool,
    has_holding: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    roots: Vec<Root>,
    admissions: Vec<(&'a [u8], bool)>,
    errors: Vec<String>,
    summary: Summary,
    /// Both are encoded once more, so that each is decoded only when it is needed.
    folders: &'a [u8],
    triggers: &'a [u8],
}

#[derive(Serialize, Deserialize)]
struct Folder<'a> {
    path: &'a [u8],
    stamp: Stamp,
    #[serde(borrow)]
    files: Vec<(&'a [u8], Stamp)>,
}

#[derive(Serialize, Deserialize)]
struct Triggers<'a> {
    name: &'a str,
    /// A position among the folders, and a name in that folder.
    folder: usize,
    file: &'a [u8],
    is_gptmes: bool,
    /// One to a line.
    keywords: &'a str,
    /// The whole lesson as JSON, if it has more than keywords. Reading that from its file would
    /// compile its patterns.
    whole: Option<&'a str>,
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn as_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

impl LessonIndex {
    /// Notes in the policy the folders and links that need trust.
    pub(super) fn load(workspace: &Workspace, policy: &mut Policy, user: &Config) -> Self {
        let (roots, errors) = lesson_files::roots(workspace, policy, user);
        let mut index = Self::default();
        if !roots.is_empty() {
            let cached = workspace.store.cached_bytes(&workspace.project(), CACHE);
            index =
                match cached.and_then(|bytes| Self::if_current(bytes, &roots, workspace, policy)) {
                    Some(index) => index,
                    None => Self::build(roots, workspace, policy),
                };
        }
        index.errors.extend(errors);
        index
    }

    fn if_current(
        bytes: Vec<u8>,
        roots: &[Root],
        workspace: &Workspace,
        policy: &mut Policy,
    ) -> Option<Self> {
        let stored: Stored = postcard::from_bytes(&bytes).ok()?;
        let folders: Vec<Folder> = postcard::from_bytes(stored.folders).ok()?;
        if stored.roots != roots || !folders.iter().all(Folder::is_unchanged) {
            return None;
        }
        for (path, was_followed) in stored.admissions {
            if admit(workspace, policy, as_path(path), TRUSTED_AS).is_some() != was_followed {
                return None;
            }
        }
        let Stored { errors, summary, .. } = stored;
        Some(Self { errors, summary, bytes })
    }

    fn build(roots: Vec<Root>, workspace: &Workspace, policy: &mut Policy) -> Self {
        debug!("the lessons have changed, and are indexed again");
        let search = Search::through(workspace, &roots);
        for (path, _) in &search.admissions {
            admit(workspace, policy, path, TRUSTED_AS);
        }
        let library = Library::of(workspace, &search);
        let summary = Summary {
            has_lessons: !library.lessons.is_empty(),
            has_holding: library.lessons.iter().any(|lesson| lesson.extras.hold),
        };
        let mut errors = library.errors.clone();
        let bytes = encode(roots, &search, &library, summary).unwrap_or_else(|error| {
            errors.push(format!("the lessons could not be indexed: {error}"));
            Vec::new()
        });
        let files = search.found.iter().map(|found| found.stamp);
        let mut stamps = files.chain(search.folders.iter().map(|(_, stamp)| *stamp));
        // What could not be looked at has no stamp to tell when that is mended.
        if search.errors.is_empty() && stamps.all(Stamp::is_settled) {
            workspace.store.cache_bytes(&workspace.project(), CACHE, &bytes);
        }
        Self { errors, summary, bytes }
    }

    pub fn is_empty(&self) -> bool {
        !self.summary.has_lessons
    }

    /// Whether any lesson holds the call that it matches.
    pub fn has_holding(&self) -> bool {
        self.summary.has_holding
    }

    /// The active lessons that `cue` fires. One that holds goes by `deed`, if that is given.
    pub fn fired_by(
        &self,
        workspace: &Workspace,
        cue: &Cue,
        deed: Option<&Cue>,
    ) -> Vec<LessonFile> {
        self.try_fired_by(workspace, cue, deed).unwrap_or_else(|error| {
            debug!("no lesson is shown, because their index is damaged: {error}");
            workspace.store.uncache(&workspace.project(), CACHE);
            Vec::new()
        })
    }

    fn try_fired_by(
        &self,
        workspace: &Workspace,
        cue: &Cue,
        deed: Option<&Cue>,
    ) -> anyhow::Result<Vec<LessonFile>> {
        let stored: Stored = postcard::from_bytes(&self.bytes)?;
        let mut candidates = Vec::new();
        let mut rest = stored.triggers;
        while !rest.is_empty() {
            let triggers: Triggers;
            (triggers, rest) = postcard::take_from_bytes(rest)?;
            if triggers.whole.is_some() || triggers.keywords.lines().any(|keyword| cue.has(keyword))
            {
                candidates.push(triggers);
            }
        }
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let folders: Vec<Folder> = postcard::from_bytes(stored.folders)?;
        let mut fired = Vec::new();
        for Triggers { name, folder, file, is_gptmes, whole, .. } in candidates {
            let path = as_path(folders[folder].path).join(as_path(file));
            let lesson: Lesson = match whole {
                Some(json) => serde_json::from_str(json)?,
                None => lesson_files::parse(workspace, name, &path).map_err(anyhow::Error::msg)?,
            };
            let cue = if lesson.extras.hold { deed.unwrap_or(cue) } else { cue };
            if !lesson.fired_by(cue).is_empty() {
                fired.push(LessonFile { lesson, path, is_gptmes });
            }
        }
        Ok(fired)
    }
}

impl Folder<'_> {
    fn is_unchanged(&self) -> bool {
        let Ok(folder) = File::open(as_path(self.path)) else { return false };
        let has_stamp = |stat: rustix::io::Result<Stat>, stamp: Stamp| {
            stat.is_ok_and(|stat| stamp_of(&stat) == Some(stamp))
        };
        has_stamp(rustix::fs::fstat(&folder), self.stamp)
            && self.files.iter().all(|(name, stamp)| {
                has_stamp(rustix::fs::statat(&folder, *name, AtFlags::empty()), *stamp)
            })
    }
}

fn stamp_of(stat: &Stat) -> Option<Stamp> {
    let nanoseconds = i128::from(stat.st_ctime) * 1_000_000_000 + i128::from(stat.st_ctime_nsec);
    Some(Stamp {
        inode: stat.st_ino,
        size: stat.st_size.try_into().ok()?,
        changed: nanoseconds.try_into().ok()?,
    })
}

fn encode(
    roots: Vec<Root>,
    search: &Search,
    library: &Library,
    summary: Summary,
) -> anyhow::Result<Vec<u8>> {
    let mut folders = Vec::new();
    let mut positions = HashMap::new();
    for (path, stamp) in &search.folders {
        positions.insert(path.as_path(), folders.len());
        folders.push(Folder { path: as_bytes(path), stamp: *stamp, files: Vec::new() });
    }
    for found in &search.found {
        let (folder, name) = locate(&positions, &found.origin.file)?;
        folders[folder].files.push((name, found.stamp));
    }
    let mut triggers = Vec::new();
    for (lesson, origin) in library.lessons.iter().zip(&library.origins) {
        if !lesson.is_active() {
            continue;
        }
        let (folder, file) = locate(&positions, &origin.file)?;
        let whole =
            if lesson.needs_only_keywords() { None } else { Some(serde_json::to_string(lesson)?) };
        let entry = Triggers {
            name: &lesson.name,
            folder,
            file,
            is_gptmes: origin.is_gptmes,
            keywords: &lesson.keywords.join("\n"),
            whole: whole.as_deref(),
        };
        triggers = postcard::to_extend(&entry, triggers)?;
    }
    let admissions = search.admissions.iter().map(|(path, followed)| (as_bytes(path), *followed));
    Ok(postcard::to_stdvec(&Stored {
        roots,
        admissions: admissions.collect(),
        errors: library.errors.clone(),
        summary,
        folders: &postcard::to_stdvec(&folders)?,
        triggers: &triggers,
    })?)
}

/// The position of a file's folder, and its name there.
fn locate<'a>(
    folders: &HashMap<&Path, usize>,
    file: &'a Path,
) -> anyhow::Result<(usize, &'a [u8])> {
    match (file.parent().and_then(|folder| folders.get(folder)), file.file_name()) {
        (Some(&position), Some(name)) => Ok((position, name.as_bytes())),
        _ => anyhow::bail!("{} is in no folder that was searched", file.display()),
    }
}
