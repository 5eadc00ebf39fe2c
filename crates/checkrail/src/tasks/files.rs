//! Finds and reads the task files, where gptodo would.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use checkrail_core::config::Policy;
use checkrail_core::tasks::Task;
use checkrail_core::tasks::board::Board;
use checkrail_effects::text::{from_os, to_path};
use checkrail_engine::clients::wiring::read_settings;
use checkrail_engine::environment;
use checkrail_engine::files::text;
use checkrail_engine::settings::admission;
use checkrail_engine::world::Workspace;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rayon::prelude::*;

pub struct TaskFolder {
    pub path: PathBuf,
    /// The folder above it.
    pub root: PathBuf,
    /// The same for this folder in every work tree of the repository.
    pub shared_name: PathBuf,
    /// The user named it, so it needs no trust.
    is_named: bool,
}

pub struct TaskFile {
    pub path: PathBuf,
    pub modified: Timestamp,
}

fn read_task(id: &str, path: PathBuf, zone: &TimeZone) -> (Task, TaskFile) {
    let modified = fs::metadata(&path).and_then(|metadata| metadata.modified()).ok();
    let modified = modified.and_then(|time| time.try_into().ok()).unwrap_or_default();
    let task = match text::read(&path) {
        Ok(source) => Task::parse(id, &source, modified, zone),
        Err(error) => Task::unreadable(id, 1, format!("it cannot be read: {error}")),
    };
    (task, TaskFile { path, modified })
}

/// The folder that a linked work tree shares with the main one.
fn common_git_folder(tree: &Path) -> Option<PathBuf> {
    let git = tree.join(".git");
    let Ok(link) = fs::read_to_string(&git) else { return git.canonicalize().ok() };
    let own = tree.join(link.strip_prefix("gitdir:")?.trim());
    own.join(fs::read_to_string(own.join("commondir")).unwrap_or_default().trim())
        .canonicalize()
        .ok()
}

impl TaskFolder {
    pub fn find(workspace: &Workspace) -> Self {
        let cwd = to_path(&workspace.cwd);
        let (named, start) = environment::task_folders();
        let is_named = named.is_some() || start.is_some();
        let start = start.map_or_else(|| cwd.clone(), |given| cwd.join(given));
        let is_root = |folder: &&Path| {
            folder.join("gptme.toml").is_file()
                || folder.join(".git").exists() && folder.join("tasks").is_dir()
        };
        let usual = || {
            let mut above = start
                .ancestors()
                .filter(|folder| is_named || folder.starts_with(workspace.project()));
            above.find(is_root).map_or_else(|| workspace.project(), Path::to_owned).join("tasks")
        };
        let path = named.map_or_else(usual, |given| cwd.join(given));
        let root = path.parent().unwrap_or(&path);
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        let shared = root
            .ancestors()
            .find_map(|tree| Some(common_git_folder(tree)?.join(root.strip_prefix(tree).ok()?)));
        let shared_name =
            shared.unwrap_or_else(|| root.clone()).join(path.file_name().unwrap_or_default());
        Self { path, root, shared_name, is_named }
    }

    pub(super) fn admits(&self, workspace: &Workspace, policy: &mut Policy, file: &Path) -> bool {
        let is_inside_named =
            self.is_named && file.canonicalize().is_ok_and(|real| real.starts_with(&self.root));
        is_inside_named || admission::admit(workspace, policy, file, "Tasks").is_some()
    }

    pub fn read(
        &self,
        workspace: &Workspace,
        policy: &mut Policy,
        zone: &TimeZone,
    ) -> Result<(Board, HashMap<String, TaskFile>)> {
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !self.is_named => None,
            other => {
                Some(other.with_context(|| format!("cannot read {}", workspace.show(&self.path)))?)
            }
        };
        let is_admitted = entries.is_some() && self.admits(workspace, policy, &self.path);
        let mut found = Vec::new();
        for entry in entries.into_iter().flatten() {
            let entry = entry?;
            let name = from_os(entry.file_name());
            let kind = entry.file_type()?;
            if kind.is_dir() {
                continue;
            }
            let Some(id) = Task::id_of(&name) else { continue };
            let may_read = is_admitted
                && (!kind.is_symlink() || self.admits(workspace, policy, &entry.path()));
            found.push((id.to_owned(), entry.path(), may_read));
        }
        let outside = "it is outside the project, so it is not read until `checkrail trust`";
        let read = found.into_par_iter().map(|(id, path, may_read)| {
            let (task, file) = if may_read {
                read_task(&id, path, zone)
            } else {
                let task = Task::unreadable(&id, 1, outside.to_owned());
                (task, TaskFile { path, modified: Timestamp::default() })
            };
            (task, (id, file))
        });
        let (tasks, files): (Vec<_>, Vec<_>) = read.unzip();
        let archive = LazyCell::new(|| self.archive());
        let archived =
            |id: &str| Some(read_task(id, archive.get(&id.to_lowercase())?.clone(), zone).0.state);
        Ok((Board::new(tasks, &archived), files.into_iter().collect()))
    }

    fn archive(&self) -> HashMap<String, PathBuf> {
        let mut files = HashMap::new();
        for entry in walkdir::WalkDir::new(self.path.join("archive")).into_iter().flatten() {
            if entry.file_type().is_file()
                && let Some(id) = Task::id_of(&from_os(entry.file_name()))
            {
                files.insert(id.to_lowercase(), entry.into_path());
            }
        }
        files
    }

    /// So that an agent that uses gptodo and one that uses checkrail do not take the same task.
    pub(super) fn gptodo_locks(&self) -> Result<HashMap<String, String>> {
        let held = |lock: serde_json::Value| {
            let age = Timestamp::now().duration_since(lock["started"].as_str()?.parse().ok()?);
            let why = format!("gptodo has locked it for {}", lock["worker"].as_str()?);
            let is_held = age.as_secs_f64() < lock["timeout_hours"].as_f64()? * 3600.0;
            if is_held { Some((lock["task_id"].as_str()?.to_owned(), why)) } else { None }
        };
        let entries = match fs::read_dir(self.root.join("state/locks")) {
            Err(error) if text::is_absent(&error) => return Ok(HashMap::new()),
            other => other.context("cannot read gptodo's locks in state/locks")?,
        };
        let mut locks = HashMap::new();
        for entry in entries {
            locks.extend(held(read_settings(&entry?.path())));
        }
        Ok(locks)
    }
}
