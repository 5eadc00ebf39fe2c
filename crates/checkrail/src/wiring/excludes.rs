//! Hides the files that checkrail makes in a project from git, without touching the project's `.gitignore`.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::workspace::{text_files, writing};

const MARK: &str = "# checkrail";

pub fn set(project: &Path, file: &Path, hidden: bool) -> Result<()> {
    let mut git = Command::new("git");
    let answer = git
        .args(["rev-parse", "--show-prefix", "--git-path", "info/exclude"])
        .current_dir(project)
        .stderr(Stdio::null())
        .output();
    let answer = answer
        .ok()
        .filter(|it| it.status.success())
        .map(|it| String::from_utf8_lossy(&it.stdout).into_owned());
    let (Some((prefix, list)), Ok(inside)) =
        (answer.as_ref().and_then(|it| it.split_once('\n')), file.strip_prefix(project))
    else {
        return Ok(());
    };
    let list = project.join(list.trim_end());
    // Python adds compiled files beside a plugin's own.
    let inside = inside.ancestors().find(|it| it.ends_with("checkrail_guard")).unwrap_or(inside);
    let entry = format!("{MARK}\n/{prefix}{}\n", inside.display());
    let current = text_files::read_if_there(&list, text_files::LARGE)?.unwrap_or_default();
    let mut text = current.replace(&entry, "");
    if hidden {
        text.extend([if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }, &entry]);
    }
    if text != current {
        writing::write(project, &list, &text)?;
    }
    Ok(())
}
