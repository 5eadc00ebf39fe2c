//! The git hooks' part of `init` and `uninstall`.

use anyhow::{Context, Result};
use checkrail_core::{Action, Facts};
use serde_json::{Value, json};

use super::Output;
use super::init::is_tracked;
use crate::setup::git_hooks::{self, NAMES};
use checkrail_engine::world::Workspace;

pub fn install(program: &str, workspace: &Workspace, out: &mut Output) -> Result<Vec<Value>> {
    let (folder, mut results) = (git_hooks::folder(workspace)?, Vec::new());
    for name in NAMES {
        let file = folder.join(name);
        // A hook that is committed has to work on other machines too.
        let is_shared = is_tracked(&file, workspace);
        let changed = git_hooks::install(
            &workspace.project(),
            &file,
            name,
            if is_shared { "checkrail" } else { program },
        );
        let changed = changed.with_context(|| format!("cannot install {}", file.display()))?;
        out.line(format!(
            "git: {} in {}",
            if changed { "validates" } else { "already validates" },
            workspace.show(&file)
        ))?;
        if git_hooks::kept(&file).metadata().is_ok_and(|it| git_hooks::is_executable(&it)) {
            out.line(format!(
                "  The hook that was there runs after it, from {}.",
                workspace.show(&git_hooks::kept(&file))
            ))?;
        }
        if is_shared {
            out.line(
                "  That file is tracked. Whoever gets the change needs `checkrail` on their PATH.",
            )?;
        }
        results.push(json!({"git_hook": name, "file": file, "changed": changed}));
    }
    if folder.ends_with(".husky/_") {
        out.labelled("  ", Action::Ask, "To do: ", "husky rewrites these files on each install. Put `checkrail validate` in .husky/pre-commit too.")?;
    }
    let scope =
        workspace.git(&workspace.places().project, &["config", "--show-scope", "core.hooksPath"]);
    if scope.is_ok_and(|it| !it.starts_with("local") && !it.starts_with("worktree")) {
        out.line("  Your `core.hooksPath` is not this repository's own, so that holds for all of your repositories.")?;
    }
    Ok(results)
}

pub fn remove(workspace: &Workspace, out: &mut Output) -> Result<Vec<Value>> {
    let mut results = Vec::new();
    for (name, file) in git_hooks::folder(workspace)
        .iter()
        .flat_map(|folder| NAMES.map(|name| (name, folder.join(name))))
    {
        if git_hooks::remove(&workspace.project(), &file)
            .with_context(|| format!("cannot change {}", file.display()))?
        {
            out.line(format!("git: removed from {}", workspace.show(&file)))?;
            results.push(json!({"git_hook": name, "file": file}));
        }
    }
    Ok(results)
}
