//! Git's subcommands, reduced to what they discard, keep or publish.

mod discards;
mod hooks;
mod queries;
mod records;

use super::{Process, spawn};
use crate::data::Data;
use crate::effect::{Git, GitAction, Op};
use crate::options::Options;
use crate::repo::{Answer, Repo};
use crate::text::among;
use crate::tracer::Tracer;
use crate::{path, shell};

/// Subcommands that cannot be an alias and that lose nothing.
const HARMLESS: &str = "status log blame grep fetch remote describe shortlog bisect reflog gc fsck \
    cat-file ls-tree ls-remote rev-list show-ref for-each-ref check-ignore merge-base format-patch \
    notes help version archive count-objects symbolic-ref lfs credential prune";

pub(super) fn git(t: &mut Tracer, p: &Process) -> Option<Data> {
    let global = p.leading_options("-C -c --git-dir --work-tree --namespace --config-env");
    let (verb, args) = global.operands.split_first()?;
    let mut state = p.state.clone();
    let work_tree = global.value("--work-tree").or(p.state.get("GIT_WORK_TREE"));
    for folder in global.values("-C").chain(work_tree) {
        state.cwd = t.target(&state, folder, true)?.path.into();
    }
    if let Some(records) = global.value("--git-dir") {
        state.export("GIT_DIR", records.clone());
    }
    // These two hold for the subcommand as the variables would.
    if global.has("--icase-pathspecs") {
        state.export("GIT_ICASE_PATHSPECS", Data::new("1"));
    }
    if global.values("-c").any(|setting| setting.eq_ignore_ascii_case("submodule.recurse=true")) {
        state.export("GIT_CONFIG_PARAMETERS", Data::new("submodule.recurse=true"));
    }
    if args.first().is_some_and(|first| among(first, "-h --help")) || global.asks_for_help() {
        return None;
    }
    let p = &Process { name: verb, args, state: &state, stdin: p.stdin };
    hooks::check(t, p, &global);
    match p.name {
        "reset" => discards::reset(t, p),
        "checkout" | "switch" => discards::checkout(t, p),
        "restore" => discards::restore(t, p),
        "checkout-index" | "read-tree" => discards::plumbing(t, p),
        "clean" => discards::clean(t, p),
        "rm" => discards::remove(t, p),
        "branch" | "update-ref" => discards::branch(t, p),
        "worktree" => discards::worktree(t, p),
        "submodule" => discards::submodule(t, p),
        "sparse-checkout" => discards::sparse_checkout(t, p),
        "stash" => records::stash(t, p),
        "add" | "stage" => records::add(t, p),
        "commit" => records::commit(t, p),
        "tag" => emit(t, p, GitAction::Bookmark),
        "push" => records::push(t, p),
        "clone" | "init" => records::create(t, p),
        "mv" => super::copying::transfer(t, &Process { name: "mv", ..*p }),
        "am" if p.options("").has("--abort --skip") => discards::merge(t, p),
        "apply" | "am" => records::apply(t, p),
        "rev-parse" | "ls-files" | "diff" | "show" => queries::answer(t, p),
        "merge" | "rebase" | "cherry-pick" | "revert" | "pull" => discards::merge(t, p),
        "config" => None,
        verb if among(verb, HARMLESS) => None,
        _ => alias(t, p, &global),
    }
}

/// The arguments of the git `verb` that `data` was printed by, if it was.
pub(super) fn is_output_of(t: &Tracer, data: &Data, verb: &str) -> Option<Vec<String>> {
    data.sources.iter().find_map(|source| match &t.effects[source.effect].op {
        Op::Run { program, args } if program == "git" && args.first()? == verb => {
            Some(args[1..].to_vec())
        }
        _ => None,
    })
}

/// Puts the committed files back over everything in `folder`.
pub(super) fn discard_in(t: &mut Tracer, p: &Process, folder: &str) -> Option<Data> {
    let folder = t.target(p.state, folder, true)?;
    let action = GitAction::Discard { paths: vec![".".to_owned()], source: None, index: false };
    t.emit(p.state, Op::Git(Git { folder, uses_other_repository: false, action }));
    None
}

/// `git diff | git apply -R` is a checkout by another name.
pub(super) fn revert_if_diff(t: &mut Tracer, p: &Process, patch: &Data) {
    if let Some(args) = is_output_of(t, patch, "diff") {
        let is_file =
            |name: &String| t.target(p.state, name, false).and_then(|it| t.kind(&it)).is_some();
        let paths = args.into_iter().filter(is_file).collect();
        emit(t, p, GitAction::Discard { paths, source: None, index: false });
    }
}

fn emit(t: &mut Tracer, p: &Process, mut action: GitAction) -> Option<Data> {
    if let GitAction::Discard { paths, .. } | GitAction::Clean { paths, .. } = &mut action
        && p.state.get("GIT_ICASE_PATHSPECS").is_some()
    {
        for pathspec in paths.iter_mut().filter(|pathspec| !pathspec.starts_with(':')) {
            pathspec.insert_str(0, ":(icase)");
        }
    }
    let folder = t.target(p.state, ".", true)?;
    let uses_other_repository = uses_other_repository(t, p, &folder.path);
    t.emit(p.state, Op::Git(Git { folder, uses_other_repository, action }));
    None
}

fn uses_other_repository(t: &Tracer, p: &Process, folder: &str) -> bool {
    let given = p.state.get("GIT_DIR").map(|records| records.text.clone());
    let Some(records) = given.or_else(|| t.files.disk.variable("GIT_DIR")) else { return false };
    let own = t.files.disk.work_tree(folder).map(|tree| path::join(&tree, ".git"));
    t.target(p.state, &records, true).map(|target| target.path) != own
}

/// Pathspecs as git will see them, asking for a closer look if some are unknown.
fn pathspecs(t: &mut Tracer, words: &[Data]) -> Vec<String> {
    words.iter().for_each(|word| t.needs(word));
    crate::data::texts(words)
}

/// Puts a question to the repository of the process's folder. `None` if that folder is unknown or
/// on another machine, or if git fails, which the disk records.
fn ask<T>(
    t: &Tracer,
    p: &Process,
    question: impl FnOnce(&dyn Repo, &str) -> Answer<T>,
) -> Option<T> {
    let folder = t.target(p.state, ".", true)?;
    if folder.remote || !folder.is_exact() {
        return None;
    }
    question(t.files.disk.repo(), &folder.path).ok()
}

fn alias(t: &mut Tracer, p: &Process, global: &Options) -> Option<Data> {
    let key = format!("alias.{}", p.name);
    let given = global.values("-c").find_map(|it| it.strip_prefix(&key)?.strip_prefix('='));
    let definition = match given {
        Some(definition) => definition.to_owned(),
        None => ask(t, p, |repo, folder| repo.alias(folder, p.name))??,
    };
    if t.running.contains(&key) {
        return None;
    }
    t.running.push(key);
    let output = if let Some(code) = definition.trim().strip_prefix('!') {
        let args = shlex::try_join(p.args.iter().map(|arg| &**arg)).unwrap_or_default();
        let mut state = p.state.child();
        let here = path::normalise(&state.cwd);
        state.cwd = t.files.disk.work_tree(&here).unwrap_or(here).into();
        shell::run(t, &Data::new(format!("{code} {args}")), state, p.stdin)
    } else {
        let words =
            ["git".to_owned()].into_iter().chain(shlex::split(&definition).unwrap_or_default());
        let words: Vec<Data> = words.map(Data::new).chain(p.args.to_vec()).collect();
        spawn(t, p.state, &words, p.stdin)
    };
    t.running.pop();
    Some(output)
}
