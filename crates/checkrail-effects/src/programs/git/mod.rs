//! Git's subcommands, reduced to what they discard, keep or publish.

mod checkouts;
mod discards;
mod hooks;
mod queries;
mod records;

use super::{Process, spawn};
use crate::data::{Data, texts};
use crate::effect::{Git, GitAction, Op};
use crate::options::Options;
use crate::repo::{Answer, Repo};
use crate::tracer::Tracer;
use crate::{path, shell};

/// Whether this subcommand loses nothing. Being built in, it cannot be an alias either.
fn is_harmless(verb: &str) -> bool {
    matches!(
        verb,
        "status"
            | "log"
            | "blame"
            | "grep"
            | "fetch"
            | "remote"
            | "describe"
            | "shortlog"
            | "bisect"
            | "reflog"
            | "gc"
            | "fsck"
            | "cat-file"
            | "ls-tree"
            | "ls-remote"
            | "rev-list"
            | "show-ref"
            | "for-each-ref"
            | "check-ignore"
            | "merge-base"
            | "format-patch"
            | "notes"
            | "help"
            | "version"
            | "archive"
            | "count-objects"
            | "symbolic-ref"
            | "lfs"
            | "credential"
            | "prune"
    )
}

pub(super) fn git(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let global = process
        .leading_options(&["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"]);
    let (verb, args) = global.operands.split_first()?;
    let mut state = process.state.clone();
    let work_tree = global.value(&["--work-tree"]).or(process.state.get("GIT_WORK_TREE"));
    for folder in global.values(&["-C"]).chain(work_tree) {
        state.cwd = tracer.target(&state, folder)?.path.into();
    }
    if let Some(records) = global.value(&["--git-dir"]) {
        state.export("GIT_DIR", records.clone());
    }
    // These two hold for the subcommand as the variables would.
    if global.has(&["--icase-pathspecs"]) {
        state.export("GIT_ICASE_PATHSPECS", Data::new("1"));
    }
    if global.values(&["-c"]).any(|setting| setting.eq_ignore_ascii_case("submodule.recurse=true"))
    {
        state.export("GIT_CONFIG_PARAMETERS", Data::new("submodule.recurse=true"));
    }
    if args.first().is_some_and(|first| matches!(first.as_str(), "-h" | "--help"))
        || global.asks_for_help()
    {
        return None;
    }
    let process = &Process { name: verb, args, state: &state, stdin: process.stdin };
    hooks::check(tracer, process, &global);
    match process.name {
        "reset" => discards::reset(tracer, process),
        "checkout" | "switch" => discards::checkout(tracer, process),
        "restore" => discards::restore(tracer, process),
        "checkout-index" => discards::checkout_index(tracer, process),
        "read-tree" => discards::read_tree(tracer, process),
        "clean" => discards::clean(tracer, process),
        "rm" => discards::remove(tracer, process),
        "worktree" => checkouts::worktree(tracer, process),
        "submodule" => checkouts::submodule(tracer, process),
        "sparse-checkout" => discards::sparse_checkout(tracer, process),
        "stash" => records::stash(tracer, process),
        "add" | "stage" => records::add(tracer, process),
        "commit" => records::commit(tracer, process),
        "tag" => emit(tracer, process, GitAction::Bookmark),
        "push" => records::push(tracer, process),
        "clone" | "init" => records::create(tracer, process),
        "am" if process.options(&[]).has(&["--abort", "--skip"]) => {
            discards::merge(tracer, process);
        }
        "apply" | "am" => records::apply(tracer, process),
        "merge" | "rebase" | "cherry-pick" | "revert" | "pull" => discards::merge(tracer, process),
        "config" => {}
        verb if is_harmless(verb) => {}
        // For the rest, we may be able to tell what they print.
        "branch" | "update-ref" => return discards::branch(tracer, process),
        "mv" => return super::copying::transfer(tracer, &Process { name: "mv", ..*process }),
        "rev-parse" | "ls-files" | "diff" | "show" => return queries::answer(tracer, process),
        _ => return alias(tracer, process, &global),
    }
    None
}

/// The arguments of the git `verb` that `data` was printed by, if it was.
pub(super) fn arguments_behind(tracer: &Tracer, data: &Data, verb: &str) -> Option<Vec<String>> {
    data.sources.iter().find_map(|source| match &tracer.effects[source.effect].op {
        Op::Run { program, args } if program == "git" && args.first()? == verb => {
            Some(args[1..].to_vec())
        }
        _ => None,
    })
}

/// Puts the committed files back over everything in `folder`.
pub(super) fn discard_in(tracer: &mut Tracer, process: &Process, folder: &str) {
    let Some(folder) = tracer.target(process.state, folder) else { return };
    let action = GitAction::Discard { paths: vec![".".to_owned()], source: None, index: false };
    tracer.emit(process.state, Op::Git(Git { folder, uses_other_repository: false, action }));
}

/// `git diff | git apply -R` is a checkout by another name.
pub(super) fn revert_if_diff(tracer: &mut Tracer, process: &Process, patch: &Data) {
    if let Some(args) = arguments_behind(tracer, patch, "diff") {
        let paths = args.into_iter().filter(|name| tracer.exists(process.state, name)).collect();
        emit(tracer, process, GitAction::Discard { paths, source: None, index: false });
    }
}

fn emit(tracer: &mut Tracer, process: &Process, mut action: GitAction) {
    if let GitAction::Discard { paths, .. } | GitAction::Clean { paths, .. } = &mut action
        && process.state.get("GIT_ICASE_PATHSPECS").is_some()
    {
        for pathspec in paths.iter_mut().filter(|pathspec| !pathspec.starts_with(':')) {
            pathspec.insert_str(0, ":(icase)");
        }
    }
    let Some(folder) = tracer.target(process.state, ".") else { return };
    let uses_other_repository = uses_other_repository(tracer, process, &folder.path);
    tracer.emit(process.state, Op::Git(Git { folder, uses_other_repository, action }));
}

fn uses_other_repository(tracer: &Tracer, process: &Process, folder: &str) -> bool {
    let given = process.state.get("GIT_DIR").map(|records| records.text.clone());
    let Some(records) = given.or_else(|| tracer.files.disk.variable("GIT_DIR")) else {
        return false;
    };
    let own = tracer.files.disk.work_tree(folder).map(|tree| path::join(&tree, ".git"));
    tracer.target(process.state, &records).map(|target| target.path) != own
}

/// Pathspecs as git will see them, asking for a closer look if some are unknown.
fn pathspecs(tracer: &mut Tracer, words: &[Data]) -> Vec<String> {
    for word in words {
        tracer.flag_if_unknown(word);
    }
    texts(words)
}

/// Puts a question to the repository of the process's folder. `None` if that folder is unknown or
/// on another machine, or if git fails, which the disk records.
fn ask<T>(
    tracer: &Tracer,
    process: &Process,
    question: impl FnOnce(&dyn Repo, &str) -> Answer<T>,
) -> Option<T> {
    let folder = tracer.target(process.state, ".")?;
    if folder.remote || !folder.is_exact() {
        return None;
    }
    question(tracer.files.disk.repo(), &folder.path).ok()
}

fn alias(tracer: &mut Tracer, process: &Process, global: &Options) -> Option<Data> {
    let key = format!("alias.{}", process.name);
    let given =
        global.values(&["-c"]).find_map(|setting| setting.strip_prefix(&key)?.strip_prefix('='));
    let definition = match given {
        Some(definition) => definition.to_owned(),
        None => ask(tracer, process, |repo, folder| repo.alias(folder, process.name))??,
    };
    if tracer.running.contains(&key) {
        return None;
    }
    tracer.running.push(key);
    let output = if let Some(code) = definition.trim().strip_prefix('!') {
        let args = shlex::try_join(process.args.iter().map(Data::as_str)).unwrap_or_default();
        let mut state = process.state.child();
        let here = path::normalise(&state.cwd);
        state.cwd = tracer.files.disk.work_tree(&here).unwrap_or(here).into();
        shell::run(tracer, &Data::new(format!("{code} {args}")), state, process.stdin)
    } else {
        let mut words = vec![Data::new("git")];
        words.extend(shlex::split(&definition).unwrap_or_default().into_iter().map(Data::new));
        words.extend_from_slice(process.args);
        spawn(tracer, process.state, &words, process.stdin)
    };
    tracer.running.pop();
    Some(output)
}
