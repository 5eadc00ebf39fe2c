//! The project's own text files, such as Signs, lessons and tasks: where they are, and reading them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use checkrail_core::Facts;
use checkrail_core::config::Policy;
use checkrail_effects::text::from_os;
use checkrail_effects::{Disk, path};

use super::Workspace;
use crate::environment;

const MAX_SIZE: u64 = 1 << 20;

impl Workspace {
    /// A path from a config: from the home folder after `~/`, or else from the project.
    pub(crate) fn configured_path(&self, name: &str) -> PathBuf {
        name.strip_prefix("~/")
            .map_or_else(|| self.project().join(name), |rest| environment::home().join(rest))
    }
}

/// Whether a file may be used. One outside the project may be a link to credentials.
pub fn admit(
    workspace: &Workspace,
    policy: &mut Policy,
    file: &Path,
    what: &str,
) -> Option<String> {
    let real = workspace.resolve(&from_os(file));
    let is_inside = path::contains(&workspace.places().project, &real)
        && !policy.builtin.is_credentials_file(&real, workspace.places());
    (is_inside
        || policy
            .admit(format!("{what} from {real}"), &workspace.store.trusted(&workspace.project())))
    .then_some(real)
}

pub fn read(file: &Path) -> io::Result<String> {
    let metadata = fs::metadata(file)?;
    if !metadata.is_file() || metadata.len() > MAX_SIZE {
        return Err(io::Error::other(format!("not a text file of at most {} MB", MAX_SIZE >> 20)));
    }
    fs::read_to_string(file)
}
