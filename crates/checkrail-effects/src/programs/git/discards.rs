//! Subcommands that can throw away edits, files or commits.

use super::{Process, ask, emit, pathspecs};
use crate::data::{Data, texts};
use crate::effect::GitAction;
use crate::options::Options;
use crate::text::UNKNOWN_TEXT;
use crate::tracer::Tracer;
use crate::{path, shell};

fn discard_all(t: &mut Tracer, p: &Process, source: &str) -> Option<Data> {
    discard_in_submodules(t, p, &[]);
    emit(
        t,
        p,
        GitAction::Discard { paths: Vec::new(), source: Some(source.to_owned()), index: true },
    )
}

fn discard_in_submodules(t: &mut Tracer, p: &Process, pathspecs: &[String]) {
    let has = |flag: &str| p.args.iter().any(|arg| arg.text == flag);
    let settings = p.state.get("GIT_CONFIG_PARAMETERS");
    let recurses = has("--recurse-submodules")
        || settings.is_some_and(|settings| settings.contains("submodule.recurse=true"))
        || ask(t, p, |repo, folder| repo.recurses(folder)) == Some(true);
    if !recurses || has("--no-recurse-submodules") {
        return;
    }
    for folder in submodules(t, p, pathspecs) {
        let mut state = p.state.clone();
        state.cwd = path::join(&state.cwd, &folder).into();
        // One that is not checked out is part of the work tree above it.
        let marker = t.target(&state, ".git", false);
        if !crate::text::is_exact(&folder) {
            emit(
                t,
                &Process { state: &state, ..*p },
                GitAction::Discard { paths: Vec::new(), source: None, index: true },
            );
        } else if marker.is_some_and(|marker| t.kind(&marker).is_some()) {
            discard_all(t, &Process { state: &state, ..*p }, "HEAD");
        }
    }
}

/// The subcommands that bring in another commit's changes, and can be given up half way.
pub(super) fn merge(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-m -s -X --onto --depth");
    if options.has("--abort --skip") {
        return emit(t, p, GitAction::Abort { keeps_unstaged: !matches!(p.name, "rebase" | "am") });
    }
    let commit = match (p.name, options.from(0)) {
        ("revert", _) => return None,
        ("pull", [remote, branch, ..]) => format!("{}/{}", remote.text, branch.text),
        ("pull", _) => "@{upstream}".to_owned(),
        _ => options.first().to_owned(),
    };
    emit(t, p, GitAction::BringIn { commit })
}

pub(super) fn reset(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("");
    let to = options.operands.first().map_or("HEAD", |commit| commit);
    if options.has("--hard") {
        discard_all(t, p, to);
    } else if options.has("--merge") {
        discard_all(t, p, "HEAD");
    }
    if to != "HEAD" && options.has("--hard --merge --keep") {
        emit(t, p, GitAction::BringIn { commit: to.to_owned() });
        emit(t, p, GitAction::MoveBranch { branch: None, to: to.to_owned() });
    }
    None
}

pub(super) fn checkout(t: &mut Tracer, p: &Process) -> Option<Data> {
    let creating = "-b -B -c -C --create --force-create --orphan";
    let options = p.options(&format!("{creating} --pathspec-from-file"));
    let start = options.operands.first().map_or("HEAD", |commit| commit);
    if options.has("-p --patch") {
        return None;
    }
    let (source, paths) = if p.name == "switch" || options.has(creating) {
        (None, Vec::new())
    } else {
        split_source(t, p, &options)
    };
    if !paths.is_empty() {
        discard_in_submodules(t, p, &paths);
        return emit(t, p, GitAction::Discard { index: source.is_some(), source, paths });
    }
    if options.has("-f --force --discard-changes") {
        discard_all(t, p, start);
    }
    if let Some(branch) = options.value("-B -C --force-create") {
        emit(
            t,
            p,
            GitAction::MoveBranch { branch: Some(branch.text.clone()), to: start.to_owned() },
        );
    }
    emit(t, p, GitAction::BringIn { commit: start.to_owned() });
    let branch = options.value(creating).or(options.operands.first())?;
    emit(t, p, GitAction::Switch { branch: branch.text.clone() })
}

/// Tells `git checkout BRANCH` from `git checkout [COMMIT] PATH...`, as git does.
fn split_source(t: &mut Tracer, p: &Process, options: &Options) -> (Option<String>, Vec<String>) {
    let first = options.first();
    let count = options.separator.unwrap_or_else(|| {
        t.needs(first);
        let on_disk = t.target(p.state, first, false).and_then(|it| t.kind(&it)).is_some();
        let is_pattern = first.contains('*') || first.starts_with(':') || first == ".";
        let is_commit = || ask(t, p, |repo, folder| repo.has_commit(folder, first)) == Some(true);
        let is_path = is_pattern || (on_disk || options.operands.len() > 1) && !is_commit();
        usize::from(!is_path)
    });
    let mut paths = pathspecs(t, options.from(count));
    if options.has("--pathspec-from-file") {
        paths.push(UNKNOWN_TEXT.to_owned());
    }
    ((count > 0).then(|| first.to_owned()), paths)
}

pub(super) fn restore(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-s --source --pathspec-from-file");
    let index = options.has("-S --staged");
    let mut paths = pathspecs(t, &options.operands);
    if options.has("--pathspec-from-file") {
        paths.push(UNKNOWN_TEXT.to_owned());
    }
    if index && !options.has("-W --worktree") || options.has("-p --patch") || paths.is_empty() {
        return None;
    }
    discard_in_submodules(t, p, &paths);
    let source = options.value("-s --source").map(|commit| commit.text.clone());
    emit(
        t,
        p,
        GitAction::Discard { paths, source: source.or(index.then(|| "HEAD".to_owned())), index },
    )
}

pub(super) fn plumbing(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("--prefix");
    if p.name == "read-tree" {
        return (options.has("-u") && options.has("--reset"))
            .then(|| discard_all(t, p, options.first()))?;
    }
    let paths = pathspecs(t, &options.operands);
    let overwrites = options.has("-f --force") && !options.has("--prefix");
    overwrites.then(|| emit(t, p, GitAction::Discard { paths, source: None, index: false }))?
}

pub(super) fn clean(t: &mut Tracer, p: &Process) -> Option<Data> {
    let given = p.options("-e --exclude");
    if given.has("-n --dry-run") || given.has("-i --interactive") && p.stdin.is_none() {
        return None;
    }
    // Two `-f` also remove nested repositories.
    let forces =
        p.args.iter().filter(|arg| arg.starts_with('-')).map(|arg| arg.matches('f').count());
    let mut options = vec!["-f".to_owned(); forces.sum::<usize>().min(2)];
    options
        .extend(["-d", "-x", "-X"].into_iter().filter(|flag| given.has(flag)).map(str::to_owned));
    options
        .extend(given.values("-e --exclude").map(|pattern| format!("--exclude={}", pattern.text)));
    let paths = pathspecs(t, &given.operands);
    emit(t, p, GitAction::Clean { options, paths })
}

pub(super) fn remove(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("");
    if options.has("--cached -n --dry-run") || options.operands.is_empty() {
        return None;
    }
    // Git refuses to remove uncommitted content unless forced, but protected paths still count.
    for name in &options.operands {
        let from = t.target(p.state, name, false)?;
        t.write_to(p.state, from, crate::effect::Change::Edit, &Data::default());
    }
    let paths = pathspecs(t, &options.operands);
    let forced = options.has("-f --force");
    for submodule in ask(t, p, |repo, folder| repo.submodules(folder, &paths)).into_iter().flatten()
    {
        remove_checkout(t, p, &submodule, forced);
    }
    if forced {
        emit(t, p, GitAction::Discard { paths, source: None, index: true });
    }
    None
}

/// Removes a submodule or a linked work tree.
fn remove_checkout(t: &mut Tracer, p: &Process, folder: &str, forced: bool) {
    if forced {
        t.delete(p.state, folder, true);
    } else if t.is_folder(p.state, folder) {
        // Unforced, git refuses if there are edits, but ignored files go without a word.
        let mut state = p.state.clone();
        state.cwd = path::join(&state.cwd, folder).into();
        let options = vec!["-d".to_owned(), "-X".to_owned()];
        emit(t, &Process { state: &state, ..*p }, GitAction::Clean { options, paths: Vec::new() });
    }
}

pub(super) fn sparse_checkout(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("");
    if options.has("--no-cone") {
        return None;
    }
    let keeps_current = match options.first() {
        "set" => false,
        "init" | "add" | "reapply" | "clean" => true,
        _ => return None,
    };
    let kept = pathspecs(t, options.from(1));
    emit(t, p, GitAction::Narrow { kept, keeps_current })
}

pub(super) fn branch(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-u --set-upstream-to --format --sort --contains --points-at");
    let names = pathspecs(t, &options.operands);
    let short = |name: &String| name.strip_prefix("refs/heads/").unwrap_or(name).to_owned();
    let forced = options.has("-f --force") || p.name == "update-ref";
    let action = match &names[..] {
        _ if options.has("-r --remotes") => return None,
        [] => return super::queries::answer(t, p),
        _ if options.has("-D") || options.has("-d --delete") && forced => {
            GitAction::DeleteBranches { names: names.iter().map(short).collect() }
        }
        [.., name] if options.has("-M -C") => {
            let to = if names.len() > 1 { names[0].clone() } else { "HEAD".to_owned() };
            GitAction::MoveBranch { branch: Some(name.clone()), to }
        }
        [name, rest @ ..] if forced => {
            let to = rest.first().cloned().unwrap_or_else(|| "HEAD".to_owned());
            GitAction::MoveBranch { branch: (name != "HEAD").then(|| short(name)), to }
        }
        [_] if !options.has("-d --delete -m --list -l") => GitAction::Bookmark,
        _ => return None,
    };
    emit(t, p, action)
}

pub(super) fn worktree(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-b -B --reason");
    let name = options.operands.get(1)?;
    match options.first() {
        "add" => t.make_folder(p.state, name),
        "remove" => {
            // Git also accepts the last part of a work tree's path.
            let trees = ask(t, p, |repo, folder| repo.work_trees(folder));
            let suffix = format!("/{}", name.text);
            let by_suffix = trees.iter().flatten().find(|tree| tree.ends_with(&suffix));
            let folder = match by_suffix {
                Some(tree) if !t.is_folder(p.state, name) => tree,
                _ => &name.text,
            };
            remove_checkout(t, p, folder, options.has("-f --force"));
        }
        _ => {}
    }
    None
}

pub(super) fn submodule(t: &mut Tracer, p: &Process) -> Option<Data> {
    let outer = p.leading_options("");
    let options = Options::leading(outer.from(1), "");
    let forced = p.options("").has("-f --force");
    if outer.first() != "foreach" && !(forced && crate::text::among(outer.first(), "deinit update"))
    {
        return None;
    }
    let chosen = if outer.first() == "foreach" {
        Vec::new()
    } else {
        texts(Options::parse(outer.from(1), "").from(0))
    };
    for folder in &submodules(t, p, &chosen) {
        let mut state = p.state.child();
        state.cwd = path::join(&state.cwd, folder).into();
        match outer.first() {
            "foreach" => drop(shell::run(t, &Data::join(&options.operands, " "), state, None)),
            "deinit" => t.delete(p.state, folder, true),
            _ => drop(discard_all(t, &Process { state: &state, ..*p }, "HEAD")),
        }
    }
    None
}

/// Where git cannot be asked, one unknown folder stands for them all.
fn submodules(t: &Tracer, p: &Process, pathspecs: &[String]) -> Vec<String> {
    ask(t, p, |repo, folder| repo.submodules(folder, pathspecs))
        .unwrap_or_else(|| vec![UNKNOWN_TEXT.to_owned()])
}
