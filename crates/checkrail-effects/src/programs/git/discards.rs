//! Subcommands that can throw away edits, files or commits.

use super::{Process, ask, emit, pathspecs};
use crate::data::Data;
use crate::effect::{Change, GitAction};
use crate::options::{Options, Placement};
use crate::text::UNKNOWN_TEXT;
use crate::tracer::Tracer;

/// Overwrites the whole work tree and the index from the commit `source`.
pub(super) fn discard_all(tracer: &mut Tracer, process: &Process, source: &str) {
    discard_in_submodules(tracer, process, &[]);
    let source = Some(source.to_owned());
    emit(tracer, process, GitAction::Discard { paths: Vec::new(), source, index: true });
}

fn discard_in_submodules(tracer: &mut Tracer, process: &Process, pathspecs: &[String]) {
    let has = |flag: &str| process.args.iter().any(|arg| arg.text == flag);
    let settings = process.state.get("GIT_CONFIG_PARAMETERS");
    let recurses = has("--recurse-submodules")
        || settings.is_some_and(|settings| settings.contains("submodule.recurse=true"))
        || ask(tracer, process, |repo, folder| repo.recurses(folder)) == Some(true);
    if !recurses || has("--no-recurse-submodules") {
        return;
    }
    for folder in submodules(tracer, process, pathspecs) {
        let mut state = process.state.clone();
        state.enter(&folder);
        let inside = &Process { state: &state, ..*process };
        if !crate::text::is_exact(&folder) {
            emit(
                tracer,
                inside,
                GitAction::Discard { paths: Vec::new(), source: None, index: true },
            );
        } else if tracer.exists(&state, ".git") {
            discard_all(tracer, inside, "HEAD");
        }
    }
}

/// The subcommands that bring in another commit's changes, and can be given up half way.
pub(super) fn merge(tracer: &mut Tracer, process: &Process) {
    let options = process.options(&["-m", "-s", "-X", "--onto", "--depth"]);
    if options.has(&["--abort", "--skip"]) {
        let keeps_unstaged = !matches!(process.name, "rebase" | "am");
        return emit(tracer, process, GitAction::Abort { keeps_unstaged });
    }
    let commit = match (process.name, options.operands_from(0)) {
        ("revert", _) => return,
        ("pull", [remote, branch, ..]) => format!("{}/{}", remote.text, branch.text),
        ("pull", _) => "@{upstream}".to_owned(),
        _ => options.first_operand().to_owned(),
    };
    emit(tracer, process, GitAction::BringIn { commit });
}

pub(super) fn reset(tracer: &mut Tracer, process: &Process) {
    let options = process.options(&[]);
    let to = options.operands.first().map_or("HEAD", Data::as_str);
    if options.has(&["--hard"]) {
        discard_all(tracer, process, to);
    } else if options.has(&["--merge"]) {
        discard_all(tracer, process, "HEAD");
    }
    if to != "HEAD" && options.has(&["--hard", "--merge", "--keep"]) {
        emit(tracer, process, GitAction::BringIn { commit: to.to_owned() });
        emit(tracer, process, GitAction::MoveBranch { branch: None, to: to.to_owned() });
    }
}

pub(super) fn checkout(tracer: &mut Tracer, process: &Process) {
    let creating = &["-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan"];
    let options = Options::with_lists(
        process.args,
        &[creating, &["--pathspec-from-file"]],
        Placement::Anywhere,
    );
    if options.has(&["-p", "--patch"]) {
        return;
    }
    if process.name != "switch" && !options.has(creating) {
        let (source, paths) = split_source(tracer, process, &options);
        if !paths.is_empty() {
            discard_in_submodules(tracer, process, &paths);
            emit(tracer, process, GitAction::Discard { index: source.is_some(), source, paths });
            return;
        }
    }
    let start = options.operands.first().map_or("HEAD", Data::as_str);
    if options.has(&["-f", "--force", "--discard-changes"]) {
        discard_all(tracer, process, start);
    }
    if let Some(branch) = options.value(&["-B", "-C", "--force-create"]) {
        let branch = Some(branch.text.clone());
        emit(tracer, process, GitAction::MoveBranch { branch, to: start.to_owned() });
    }
    emit(tracer, process, GitAction::BringIn { commit: start.to_owned() });
    if let Some(branch) = options.value(creating).or(options.operands.first()) {
        emit(tracer, process, GitAction::Switch { branch: branch.text.clone() });
    }
}

/// The commit, if any, and the paths of `git checkout [COMMIT] [PATH...]`.
fn split_source(
    tracer: &mut Tracer,
    process: &Process,
    options: &Options,
) -> (Option<String>, Vec<String>) {
    let paths_start = match options.separator {
        Some(separator) => separator,
        None if starts_with_path(tracer, process, options) => 0,
        None => 1,
    };
    let mut paths = pathspecs(tracer, options.operands_from(paths_start));
    if options.has(&["--pathspec-from-file"]) {
        paths.push(UNKNOWN_TEXT.to_owned());
    }
    let source = if paths_start > 0 { Some(options.first_operand().to_owned()) } else { None };
    (source, paths)
}

/// Tells `git checkout PATH` from `git checkout BRANCH`, as git does.
fn starts_with_path(tracer: &mut Tracer, process: &Process, options: &Options) -> bool {
    let first = options.first_operand();
    tracer.flag_if_unknown(first);
    let on_disk = tracer.exists(process.state, first);
    if first.contains('*') || first.starts_with(':') || first == "." {
        return true;
    }
    if !on_disk && options.operands.len() <= 1 {
        return false;
    }
    let is_commit =
        ask(tracer, process, |repo, folder| repo.has_commit(folder, first)) == Some(true);
    !is_commit
}

pub(super) fn restore(tracer: &mut Tracer, process: &Process) {
    let options = process.options(&["-s", "--source", "--pathspec-from-file"]);
    let index = options.has(&["-S", "--staged"]);
    let mut paths = pathspecs(tracer, &options.operands);
    if options.has(&["--pathspec-from-file"]) {
        paths.push(UNKNOWN_TEXT.to_owned());
    }
    let only_unstages = index && !options.has(&["-W", "--worktree"]);
    if only_unstages || options.has(&["-p", "--patch"]) || paths.is_empty() {
        return;
    }
    discard_in_submodules(tracer, process, &paths);
    let source = match options.value(&["-s", "--source"]) {
        Some(commit) => Some(commit.text.clone()),
        None if index => Some("HEAD".to_owned()),
        None => None,
    };
    emit(tracer, process, GitAction::Discard { paths, source, index });
}

pub(super) fn read_tree(tracer: &mut Tracer, process: &Process) {
    let options = process.options(&["--prefix"]);
    if options.has(&["-u"]) && options.has(&["--reset"]) {
        discard_all(tracer, process, options.first_operand());
    }
}

pub(super) fn checkout_index(tracer: &mut Tracer, process: &Process) {
    let options = process.options(&["--prefix"]);
    let paths = pathspecs(tracer, &options.operands);
    if options.has(&["-f", "--force"]) && !options.has(&["--prefix"]) {
        emit(tracer, process, GitAction::Discard { paths, source: None, index: false });
    }
}

pub(super) fn clean(tracer: &mut Tracer, process: &Process) {
    let given = process.options(&["-e", "--exclude"]);
    let asks_first = given.has(&["-i", "--interactive"]) && process.stdin.is_none();
    if given.has(&["-n", "--dry-run"]) || asks_first {
        return;
    }
    // Two `-f` also remove nested repositories.
    let flags = process.args.iter().filter(|arg| arg.starts_with('-'));
    let forces: usize = flags.map(|flag| flag.matches('f').count()).sum();
    let mut options = vec!["-f".to_owned(); forces.min(2)];
    for flag in ["-d", "-x", "-X"] {
        if given.has(&[flag]) {
            options.push(flag.to_owned());
        }
    }
    for pattern in given.values(&["-e", "--exclude"]) {
        options.push(format!("--exclude={}", pattern.text));
    }
    let paths = pathspecs(tracer, &given.operands);
    emit(tracer, process, GitAction::Clean { options, paths });
}

pub(super) fn remove(tracer: &mut Tracer, process: &Process) {
    let options = process.options(&[]);
    if options.has(&["--cached", "-n", "--dry-run"]) || options.operands.is_empty() {
        return;
    }
    // Git refuses to remove uncommitted content unless forced, but protected paths still count.
    for name in &options.operands {
        let Some(target) = tracer.unfollowed_target(process.state, name) else { return };
        tracer.write_to(process.state, target, Change::Edit, &Data::default());
    }
    let paths = pathspecs(tracer, &options.operands);
    let forced = options.has(&["-f", "--force"]);
    let submodules = ask(tracer, process, |repo, folder| repo.submodules(folder, &paths));
    for submodule in submodules.iter().flatten() {
        remove_checkout(tracer, process, submodule, forced);
    }
    if forced {
        emit(tracer, process, GitAction::Discard { paths, source: None, index: true });
    }
}

/// Removes a submodule or a linked work tree.
pub(super) fn remove_checkout(tracer: &mut Tracer, process: &Process, folder: &str, forced: bool) {
    if forced {
        tracer.delete_tree(process.state, folder);
    } else if tracer.is_folder(process.state, folder) {
        // Unforced, git refuses if there are edits, but ignored files go without a word.
        let mut state = process.state.clone();
        state.enter(folder);
        let options = vec!["-d".to_owned(), "-X".to_owned()];
        emit(
            tracer,
            &Process { state: &state, ..*process },
            GitAction::Clean { options, paths: Vec::new() },
        );
    }
}

pub(super) fn sparse_checkout(tracer: &mut Tracer, process: &Process) {
    let options = process.options(&[]);
    if options.has(&["--no-cone"]) {
        return;
    }
    let keeps_current = match options.first_operand() {
        "set" => false,
        "init" | "add" | "reapply" | "clean" => true,
        _ => return,
    };
    let kept = pathspecs(tracer, options.operands_from(1));
    emit(tracer, process, GitAction::Narrow { kept, keeps_current });
}

pub(super) fn branch(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process
        .options(&["-u", "--set-upstream-to", "--format", "--sort", "--contains", "--points-at"]);
    let names = pathspecs(tracer, &options.operands);
    let short = |name: &String| name.strip_prefix("refs/heads/").unwrap_or(name).to_owned();
    let forced = options.has(&["-f", "--force"]) || process.name == "update-ref";
    let action = match &names[..] {
        _ if options.has(&["-r", "--remotes"]) => return None,
        [] => return super::queries::answer(tracer, process),
        _ if options.has(&["-D"]) || (options.has(&["-d", "--delete"]) && forced) => {
            GitAction::DeleteBranches { names: names.iter().map(short).collect() }
        }
        [.., name] if options.has(&["-M", "-C"]) => {
            let to = if names.len() > 1 { names[0].clone() } else { "HEAD".to_owned() };
            GitAction::MoveBranch { branch: Some(name.clone()), to }
        }
        [name, rest @ ..] if forced => {
            let to = rest.first().cloned().unwrap_or_else(|| "HEAD".to_owned());
            let branch = if name == "HEAD" { None } else { Some(short(name)) };
            GitAction::MoveBranch { branch, to }
        }
        [_] if !options.has(&["-d", "--delete", "-m", "--list", "-l"]) => GitAction::Bookmark,
        _ => return None,
    };
    emit(tracer, process, action);
    None
}

/// Where git cannot be asked, one unknown folder stands for them all.
pub(super) fn submodules(tracer: &Tracer, process: &Process, pathspecs: &[String]) -> Vec<String> {
    ask(tracer, process, |repo, folder| repo.submodules(folder, pathspecs))
        .unwrap_or_else(|| vec![UNKNOWN_TEXT.to_owned()])
}
