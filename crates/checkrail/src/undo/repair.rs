//! Brings back repositories' objects, branches and stashes. No ref that exists is moved.

use anyhow::Result;
use checkrail_core::checkpoints::{LostRef, STASH};
use checkrail_effects::repo::Repo;
use checkrail_effects::text::to_path;
use checkrail_engine::guardrails::checkpoints::{absolute, is_reachable, mirror};
use checkrail_engine::store::Timeline;
use checkrail_engine::world::Workspace;

/// The repository's hooks are not run for this.
const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];

/// `objects` is a folder of git objects, from the top of the project.
pub fn restore_objects(timeline: &Timeline, objects: &str) -> std::io::Result<()> {
    mirror::restore(
        &timeline.mirror_of(objects),
        &to_path(&timeline.project.path).join(to_path(objects)),
    )
}

/// Returns what it has made, if anything was missing.
pub fn restore_ref(workspace: &Workspace, root: &str, lost: &LostRef) -> Result<Option<String>> {
    let folder = absolute(root, &lost.tree);
    let git = |args: &[&str]| workspace.git(&folder, &[&NO_HOOKS, args].concat());
    if lost.name == STASH {
        if workspace.stashes(&folder)?.iter().any(|stash| stash.id == lost.commit) {
            return Ok(None);
        }
        let subject = git(&["log", "-1", "--format=%s", &lost.commit])?;
        git(&["update-ref", "--create-reflog", "-m", subject.trim(), STASH, &lost.commit])?;
        return Ok(Some("a stash".to_owned()));
    }
    let taken = git(&["for-each-ref", "--format=%(refname)"])?;
    let is_taken = |name: &str| taken.lines().any(|line| line == name);
    let mut name = lost.name.clone();
    if is_taken(&name) && is_reachable(workspace, &folder, &lost.commit) {
        return Ok(None);
    }
    for number in 1.. {
        if !is_taken(&name) {
            break;
        }
        name = if number == 1 {
            format!("{}-recovered", lost.name)
        } else {
            format!("{}-recovered-{number}", lost.name)
        };
    }
    // The empty old value makes git refuse a name that has just been taken.
    git(&["update-ref", &name, &lost.commit, ""])?;
    Ok(Some(match name.strip_prefix("refs/heads/") {
        Some(branch) => format!("branch {branch}"),
        None => format!("tag {}", name.trim_start_matches("refs/tags/")),
    }))
}
