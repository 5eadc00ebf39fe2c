//! Tells which project a folder is, also after a rename and in a linked work tree. Nothing is
//! written into the project for that: a folder is known by its inode, and failing that by its path.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use checkrail_effects::text::{from_os, to_path};
use serde::{Deserialize, Serialize};

use super::{Store, Timeline, digest, entries, load_json, read_json, write_json};

/// A work tree, or a project without git.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub id: String,
    pub path: String,
    pub earlier_paths: BTreeSet<String>,
    /// The id of the main work tree of its repository. Its own, unless it is a linked one.
    pub family: String,
    inode: Option<String>,
}

/// Stays the same when a folder is renamed. `None` if it is gone.
fn inode_of(folder: &str) -> Option<String> {
    let metadata = fs::metadata(to_path(folder)).ok()?;
    // Inode numbers are used again, but not with the same time of birth.
    let born = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(format!("{}-{}", metadata.ino(), born.as_nanos()))
}

/// Where a project is now, if it has been given another name in the same folder.
fn renamed_beside(project: &Project) -> Option<String> {
    let neighbours =
        entries(to_path(&project.path).parent()?).into_iter().filter(|path| !path.is_symlink());
    neighbours.map(from_os).find(|folder| {
        project.inode.is_some() && *folder != project.path && inode_of(folder) == project.inode
    })
}

/// The main work tree, if `folder` is a linked one that its repository knows of.
pub fn main_tree_of(folder: &str) -> Option<String> {
    let link = to_path(folder).join(".git");
    let records =
        to_path(folder).join(fs::read_to_string(&link).ok()?.strip_prefix("gitdir: ")?.trim());
    let back = records.join(fs::read_to_string(records.join("gitdir")).ok()?.trim());
    if fs::canonicalize(back).ok()? != link {
        return None;
    }
    let shared = fs::canonicalize(&records).ok()?.parent()?.parent()?.to_owned();
    Some(from_os(if shared.ends_with(".git") { shared.parent()? } else { &shared }))
}

impl Store {
    pub(super) fn projects_folder(&self) -> PathBuf {
        self.root.join("saved/projects")
    }

    fn project_file(&self, id: &str) -> PathBuf {
        self.projects_folder().join(id).join("project.json")
    }

    /// A file that holds the id of the project with this path or inode.
    fn pointer(&self, key: &str) -> PathBuf {
        self.root.join("saved/known").join(digest(key))
    }

    fn project_by(&self, key: &str) -> io::Result<Option<Project>> {
        match load_json::<String>(&self.pointer(key))? {
            Some(id) => load_json(&self.project_file(&id)),
            None => Ok(None),
        }
    }

    /// The project that `folder` is or was, if it is known.
    fn find_project(&self, folder: &str) -> io::Result<Option<Project>> {
        let inode = inode_of(folder);
        if let Some(key) = &inode
            && let Some(project) = self.project_by(key)?
            && project.inode == inode
        {
            return Ok(Some(project));
        }
        // A folder that was deleted and made again is still the project that was there.
        let Some(project) = self.project_by(folder)?.filter(|project| project.path == folder)
        else {
            return Ok(None);
        };
        if inode.is_some()
            && let Some(renamed) = renamed_beside(&project)
        {
            self.project(&renamed)?;
            return Ok(None);
        }
        Ok(Some(project))
    }

    /// The project that `folder` is, which is noted if it is new or has moved.
    pub fn project(&self, folder: &str) -> io::Result<Project> {
        let inode = inode_of(folder);
        let mut project = match self.find_project(folder)? {
            Some(known) if known.path == folder && (known.inode == inode || inode.is_none()) => {
                return Ok(known);
            }
            Some(known) => known,
            None => {
                // Hooks that meet a new project at the same time must agree on its id.
                let id = digest(format!("{folder} {inode:?}"));
                let family = id.clone();
                Project {
                    id,
                    path: folder.to_owned(),
                    earlier_paths: BTreeSet::new(),
                    family,
                    inode: None,
                }
            }
        };
        if project.path != folder {
            project.earlier_paths.insert(std::mem::replace(&mut project.path, folder.to_owned()));
        }
        project.inode = inode;
        if let Some(main) = main_tree_of(folder).filter(|main| main != folder) {
            project.family = self.project(&main)?.id;
        }
        if !self.is_frozen {
            write_json(&self.project_file(&project.id), &project)?;
            for key in project.inode.iter().chain([&project.path]) {
                write_json(&self.pointer(key), &project.id)?;
            }
        }
        Ok(project)
    }

    pub fn all_projects(&self) -> Vec<Project> {
        let folders = entries(&self.projects_folder());
        folders.iter().filter_map(|folder| read_json(&folder.join("project.json"))).collect()
    }

    /// The project at `folder` and the other work trees of its repository, also those that are gone.
    pub fn family_of(&self, folder: &str) -> io::Result<Vec<Project>> {
        let main = main_tree_of(folder);
        let is_known = self.find_project(folder)?.is_some()
            || main.map(|main| self.find_project(&main)).transpose()?.flatten().is_some();
        if !is_known {
            return Ok(Vec::new());
        }
        let own = self.project(folder)?;
        let mut family = self.all_projects();
        family.retain(|project| project.family == own.family && project.id != own.id);
        family.insert(0, own);
        Ok(family)
    }

    /// Every path under which the project at `folder` may have been recorded, starting with that one.
    pub fn paths_of(&self, folder: &Path) -> Vec<String> {
        let folder = from_os(folder);
        let mut paths = vec![folder.clone()];
        paths.extend(main_tree_of(&folder));
        // If the list cannot be read, only the records under the present path are found.
        for project in self.family_of(&folder).unwrap_or_default() {
            let is_another_now = |path: &String| {
                self.project_by(path)
                    .is_ok_and(|now| now.is_some_and(|now| now.family != project.family))
            };
            paths
                .extend(project.earlier_paths.iter().filter(|path| !is_another_now(path)).cloned());
            paths.push(project.path.clone());
        }
        paths
    }

    /// For a linked work tree: the timeline of the main one, which has their objects.
    pub fn main_timeline(&self, linked: &Project) -> io::Result<Option<Timeline>> {
        if linked.family == linked.id {
            return Ok(None);
        }
        Ok(load_json(&self.project_file(&linked.family))?.map(|main| self.timeline(main)))
    }

    pub fn timeline(&self, project: Project) -> Timeline {
        Timeline::new(self.projects_folder().join(&project.id), project)
    }
}
