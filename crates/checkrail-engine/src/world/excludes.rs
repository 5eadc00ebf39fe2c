//! Hides the files that checkrail makes in a project from git, without touching its `.gitignore`.

use std::io;
use std::path::Path;

use checkrail_effects::Disk;
use checkrail_effects::text::{from_os, to_path};

use super::Workspace;
use crate::files::{text, writing};

const MARK: &str = "# checkrail";

/// Lists `path` in the `info/exclude` of the repository around `folder`, or takes it out again.
pub fn set(workspace: &Workspace, folder: &Path, path: &Path, is_hidden: bool) -> io::Result<()> {
    let real_folder = workspace.resolve(&from_os(folder));
    let (Some(_), Ok(inside)) = (workspace.work_tree(&real_folder), path.strip_prefix(folder))
    else {
        return Ok(());
    };
    // A git that cannot answer cannot commit or clean the file either.
    let question = ["rev-parse", "--show-prefix", "--git-path", "info/exclude"];
    let Ok(answer) = workspace.git(&real_folder, &question) else { return Ok(()) };
    let Some((prefix, list)) = answer.split_once('\n') else { return Ok(()) };
    let list = folder.join(to_path(list.trim_end()));
    let entry = format!("{MARK}\n/{prefix}{}\n", inside.display());
    let current = text::read_if_there(&list, text::LARGE)?.unwrap_or_default();
    let mut changed = current.replace(&entry, "");
    if is_hidden {
        if !changed.is_empty() && !changed.ends_with('\n') {
            changed.push('\n');
        }
        changed.push_str(&entry);
    }
    if changed == current { Ok(()) } else { writing::write(folder, &list, &changed) }
}
