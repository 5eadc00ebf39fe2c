//! Puts `checkrail validate` into git's hooks, beside whatever they do already.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use checkrail_core::Facts;
use checkrail_effects::text::to_path;
use checkrail_engine::files::{text, writing};
use checkrail_engine::world::Workspace;

pub const NAMES: [&str; 3] = ["pre-commit", "commit-msg", "pre-push"];
const START: &str = "# checkrail: start. `checkrail uninstall` removes these lines.\n";
const END: &str = "# checkrail: end\n";
const HEADER: &str = "#!/bin/sh\n";
/// The end of a file that is all ours. It runs the hook that was there before, if there was one.
const CHAIN: &str = "kept=\"$(cd \"${0%/*}\" && pwd -P).before-checkrail/${0##*/}\"\n\
                     if [ -x \"$kept\" ]; then exec \"$kept\" \"$@\"; fi\n";

/// Where git looks for hooks, which `core.hooksPath` may have changed.
pub fn folder(workspace: &Workspace) -> Result<PathBuf> {
    let answer = workspace.git(&workspace.places().project, &["rev-parse", "--git-path", "hooks"]);
    let answer = answer.ok().context("this is not a git repository, so it has no hooks")?;
    Ok(workspace.project().join(to_path(answer.trim_end_matches('\n'))))
}

fn block(name: &str, program: &str) -> Result<String> {
    let find = format!(
        "checkrail={}\n[ -x \"$checkrail\" ] || checkrail=checkrail\n",
        shlex::try_quote(program)?
    );
    let run = format!("\"$checkrail\" validate --hook {name}");
    let call = match name {
        "pre-commit" => format!("{run} || exit\n"),
        "commit-msg" => format!("{run} -- \"$1\" || exit\n"),
        // The rest of the hook needs the same input.
        _ => format!(
            "checkrail_refs=$(cat)\n\
             printf '%s\\n' \"$checkrail_refs\" | {run} -- \"$1\" || exit\n\
             [ -z \"$checkrail_refs\" ] || exec <<CHECKRAIL\n$checkrail_refs\nCHECKRAIL\n"
        ),
    };
    Ok([START, &find, &call, END].concat())
}

fn without_block(text: &str) -> Option<String> {
    let (before, rest) = text.split_once(START)?;
    Some(format!("{before}{}", rest.split_once(END)?.1))
}

/// A hook may go by its name, or reach for files from its folder. So it keeps that name, in a
/// folder beside the real one.
pub fn kept(file: &Path) -> PathBuf {
    let folder = file.parent().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
    folder.with_added_extension("before-checkrail").join(file.file_name().unwrap_or_default())
}

fn entries(folder: Option<&Path>) -> impl Iterator<Item = fs::DirEntry> {
    folder.into_iter().flat_map(fs::read_dir).flatten().flatten()
}

fn is_ours(entry: &fs::DirEntry) -> bool {
    NAMES.iter().any(|name| entry.file_name() == *name)
}

fn set_aside(file: &Path) -> Result<()> {
    let kept = kept(file);
    ensure!(fs::symlink_metadata(&kept).is_err(), "{} is in the way", kept.display());
    if let Some(folder) = kept.parent() {
        fs::create_dir_all(folder)?;
    }
    let folder = file.parent().unwrap_or(file).canonicalize()?;
    for neighbour in
        entries(file.parent()).filter(|entry| !is_ours(entry)).map(|entry| entry.file_name())
    {
        let target = Path::new("..").join(folder.file_name().unwrap_or_default()).join(&neighbour);
        std::os::unix::fs::symlink(target, kept.with_file_name(neighbour)).ok();
    }
    Ok(fs::rename(file, kept)?)
}

fn bring_back(file: &Path) -> Result<()> {
    let kept = kept(file);
    fs::rename(&kept, file)?;
    let Some(folder) = kept.parent() else { return Ok(()) };
    if entries(Some(folder)).any(|entry| is_ours(&entry)) {
        return Ok(());
    }
    // That was the last hook set aside, so the links to its neighbours can go.
    for entry in entries(Some(folder)) {
        if entry.path().is_symlink() {
            fs::remove_file(entry.path())?;
        }
    }
    // The folder stays if someone has put a file of their own in it.
    fs::remove_dir(folder).ok();
    Ok(())
}

/// A shell script gets the lines added, because hook managers' scripts go by their own name.
/// Anything else is moved aside and run after. False if it was installed already.
pub fn install(project: &Path, file: &Path, name: &str, program: &str) -> Result<bool> {
    ensure!(
        file.parent().is_none_or(|folder| folder.is_dir() || !folder.exists()),
        "`core.hooksPath` names no folder, so git runs no hooks"
    );
    writing::destination(project, file.parent().unwrap_or(file))?;
    let metadata = fs::symlink_metadata(file).ok();
    let text = text_of(file)?;
    let runs = metadata.as_ref().is_some_and(is_executable);
    let own = without_block(&text);
    let script = own.as_ref().unwrap_or(&text);
    let is_shell = |line: &str| {
        line.starts_with("#!")
            && line
                .split([' ', '/'])
                .any(|word| matches!(word, "sh" | "bash" | "dash" | "zsh" | "ksh"))
    };
    let parts =
        script.split_once('\n').filter(|(first, _)| is_shell(first) && (runs || own.is_some()));
    let new = if let Some((first, rest)) = parts {
        format!("{first}\n{}{rest}", block(name, program)?)
    } else {
        if metadata.is_some() {
            writing::destination(project, &kept(file).with_file_name(""))?;
            set_aside(file)?;
        }
        [HEADER, &block(name, program)?, CHAIN].concat()
    };
    writing::write(project, file, &new)?;
    if !runs || new.ends_with(CHAIN) {
        fs::set_permissions(file, Permissions::from_mode(0o755))?;
    }
    Ok(new != text || !runs)
}

/// Empty if there is no hook. One that is a program, and not a script, is no error.
fn text_of(file: &Path) -> Result<String> {
    match fs::read(file) {
        Err(error) if text::is_absent(&error) => Ok(String::new()),
        bytes => Ok(text::decode(&bytes?)),
    }
}

/// False if it was not installed.
pub fn remove(project: &Path, file: &Path) -> Result<bool> {
    let Some(rest) = without_block(&text_of(file)?) else {
        return Ok(false);
    };
    writing::destination(project, file)?;
    if rest != [HEADER, CHAIN].concat() {
        writing::write(project, file, &rest)?;
    } else if fs::symlink_metadata(kept(file)).is_ok() {
        bring_back(file)?;
    } else {
        fs::remove_file(file)?;
    }
    Ok(true)
}

/// The hooks that validate, and what keeps one that was installed from doing so.
pub fn examine(workspace: &Workspace) -> (Vec<&'static str>, Vec<String>) {
    let Ok(active) = folder(workspace) else { return Default::default() };
    let common = workspace.git(&workspace.places().project, &["rev-parse", "--git-common-dir"]);
    let usual = workspace
        .project()
        .join(to_path(common.unwrap_or_default().trim_end_matches('\n')))
        .join("hooks");
    let is_installed = |file: &Path| text_of(file).is_ok_and(|text| text.contains(START));
    let mut working = Vec::new();
    let mut problems = Vec::new();
    for name in NAMES {
        let file = active.join(name);
        let former = usual.join(name);
        let (file, why) = if is_installed(&file) {
            if file.metadata().is_ok_and(|metadata| is_executable(&metadata)) {
                working.push(name);
                continue;
            }
            (file, "it is not executable")
        } else if is_installed(&former) {
            (former, "`core.hooksPath` names another folder")
        } else {
            continue;
        };
        problems.push(format!(
            "Git does not run {}, because {why}. Run `checkrail init --git-hooks`.",
            workspace.show(&file)
        ));
    }
    (working, problems)
}

pub fn is_executable(metadata: &fs::Metadata) -> bool {
    metadata.is_file() && metadata.permissions().mode() & 0o100 != 0
}
