//! Reads a version's bytes back, from the store or from git's objects.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use checkrail_core::checkpoints::{Bytes, Version, sqlite};
use checkrail_effects::text::to_path;
use checkrail_effects::{Disk, path};

use crate::store::{State, Timeline};
use crate::world::Workspace;

/// How many blobs, and how many bytes of them, one run of git is asked for.
const BLOBS_AT_ONCE: usize = 1000;
const BYTES_AT_ONCE: u64 = 32 << 20;
const MAX_DATABASE: u64 = 64 << 20;

pub struct Contents<'a> {
    workspace: &'a Workspace,
    timeline: &'a Timeline,
    /// The project's own folders of objects. Their mirrors are searched too.
    live_objects: Vec<PathBuf>,
    fetched: RefCell<HashMap<String, Vec<u8>>>,
}

impl<'a> Contents<'a> {
    pub fn new(workspace: &'a Workspace, timeline: &'a Timeline, state: &State) -> Self {
        let root = to_path(&timeline.project.path);
        let live_objects =
            state.repositories.values().map(|repository| root.join(to_path(&repository.objects)));
        Self {
            workspace,
            timeline,
            live_objects: live_objects.collect(),
            fetched: RefCell::default(),
        }
    }

    /// False for a file that was never copied, or whose copy has expired.
    pub fn has(&self, version: &Version) -> bool {
        version.can_be_restored()
            && version.copy().is_none_or(|name| self.workspace.store.has_object(name))
    }

    /// Has git read the first of these together, which is much quicker than one by one.
    pub fn prepare<'v>(&self, upcoming: impl Iterator<Item = &'v Version>) -> io::Result<()> {
        let mut ids = Vec::new();
        let mut bytes = 0;
        for version in upcoming {
            let Version::File { bytes: Bytes::Blob(id), size, .. } = version else { continue };
            if ids.is_empty() && self.fetched.borrow().contains_key(id) {
                return Ok(());
            }
            ids.push(id.as_str());
            bytes += size;
            if ids.len() == BLOBS_AT_ONCE || bytes > BYTES_AT_ONCE {
                break;
            }
        }
        if ids.is_empty() {
            return Ok(());
        }
        let mut folders = self.live_objects.clone();
        let main = self.workspace.store.main_timeline(&self.timeline.project)?;
        folders.extend(main.iter().map(|main| to_path(&main.project.path).join(".git/objects")));
        for timeline in main.iter().chain([self.timeline]) {
            if let Ok(mirrors) = fs::read_dir(timeline.mirrors_folder()) {
                folders.extend(mirrors.flatten().map(|mirror| mirror.path()));
            }
        }
        self.fetched.replace(self.workspace.blobs(&folders, &ids)?);
        Ok(())
    }

    /// Writes the content of a version of the file at `path`.
    pub fn write(&self, path: &str, version: &Version, sink: &mut dyn Write) -> io::Result<()> {
        match version {
            Version::File { bytes: Bytes::Copy(name), .. } => {
                self.workspace.store.copy_object(name, sink)
            }
            Version::File { bytes: Bytes::Blob(id), size, .. } => {
                self.prepare([version].into_iter())?;
                let fetched = self.fetched.borrow();
                let blob = fetched
                    .get(id)
                    .ok_or_else(|| io::Error::other("git no longer has its content"))?;
                // A staged version's size is not known.
                if blob.len() as u64 == *size || *size == 0 {
                    return sink.write_all(blob);
                }
                // Git takes a file with CRLF for unchanged even where it would check out LF.
                let lines: Vec<&[u8]> = blob.split(|&byte| byte == b'\n').collect();
                if (blob.len() + lines.len() - 1) as u64 == *size {
                    return sink.write_all(&lines.join(&b"\r\n"[..]));
                }
                sink.write_all(&self.as_checked_out(path, id)?)
            }
            Version::Link { target } => sink.write_all(target.as_bytes()),
            _ => Err(io::Error::other("there is no copy of it")),
        }
    }

    /// For a file that git converts, as with line ends or Git LFS.
    fn as_checked_out(&self, path: &str, id: &str) -> io::Result<Vec<u8>> {
        let file = path::join(&self.timeline.project.path, path);
        let tree = self
            .workspace
            .work_tree(&file)
            .ok_or_else(|| io::Error::other("its repository is gone"))?;
        let as_path = format!("--path={}", path::below(&tree, &file).unwrap_or(path));
        self.workspace
            .git_bytes(&tree, &["cat-file", "--filters", &as_path, id])
            .map_err(io::Error::other)
    }

    pub fn read(&self, path: &str, version: &Version) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(path, version, &mut bytes)?;
        Ok(bytes)
    }

    /// A database with its log applied. `None` if that is too large, or cannot be read.
    pub fn database(&self, path: &str, main: &Version, log: Option<&Version>) -> Option<Vec<u8>> {
        if main.size() + log.map_or(0, Version::size) > MAX_DATABASE {
            return None;
        }
        let log = log.map(|log| self.read(path, log)).transpose().ok()?.unwrap_or_default();
        Some(sqlite::with_log(self.read(path, main).ok()?, &log))
    }

    /// Whether two versions are the same, wherever each is kept.
    pub fn are_same(&self, path: &str, left: Option<&Version>, right: Option<&Version>) -> bool {
        let (Some(left), Some(right)) = (left, right) else { return left == right };
        match (left, right) {
            (
                Version::File { bytes: Bytes::Copy(_), size, mode },
                Version::File { bytes: Bytes::Blob(_), size: other_size, mode: other_mode },
            ) => {
                size == other_size
                    && mode == other_mode
                    && matches!((self.read(path, left), self.read(path, right)), (Ok(left), Ok(right)) if left == right)
            }
            (
                Version::File { bytes: Bytes::Blob(_), .. },
                Version::File { bytes: Bytes::Copy(_), .. },
            ) => self.are_same(path, Some(right), Some(left)),
            _ => left == right && left.can_be_restored(),
        }
    }
}
