//! Subcommands that record or publish work.

use super::{Process, emit, pathspecs};
use crate::data::{Data, texts};
use crate::effect::{GitAction, Push};
use crate::path;
use crate::text::among;
use crate::tracer::Tracer;

pub(super) const COMMIT_VALUED: &str = "-m --message -F --file -C -c --author --date -t --template \
    --fixup --squash --trailer --cleanup --reuse-message";

pub(super) fn stash(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-m --message");
    let verb = if options.separator == Some(0) { "" } else { options.first() };
    let named = |at: usize| options.operands.get(at).map(|name| name.text.clone());
    let older = |at| named(at).filter(|name| !among(name, "0 stash stash@{0}"));
    let action = match verb {
        "drop" => GitAction::DropStash { which: named(1).or(Some("0".to_owned())) },
        "clear" => GitAction::DropStash { which: None },
        "pop" | "apply" => GitAction::Unstash { which: older(1), drop: verb == "pop" },
        "branch" => GitAction::Unstash { which: older(2), drop: true },
        "" | "push" | "save" if !options.has("-p --patch -S --staged") => {
            let paths = match verb {
                "save" => Vec::new(),
                _ => texts(options.from(usize::from(verb == "push"))),
            };
            let ignored = options.has("-a --all");
            let untracked = ignored || options.has("-u --include-untracked");
            GitAction::Stash { paths, untracked, ignored }
        }
        _ => return None,
    };
    emit(t, p, action)
}

pub(super) fn add(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("--chmod");
    let whole_tree = options.has("-A --all -u --update");
    if options.has("-n --dry-run -p --patch -i -N --intent-to-add")
        || options.operands.is_empty() && !whole_tree
    {
        return None;
    }
    let (untracked, ignored) = (!options.has("-u --update"), options.has("-f --force"));
    let paths = pathspecs(t, &options.operands);
    emit(t, p, GitAction::Add { paths, untracked, ignored })
}

pub(super) fn commit(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options(COMMIT_VALUED);
    let action =
        GitAction::Commit { paths: texts(&options.operands), all: options.has("-a --all") };
    (!options.has("--dry-run")).then(|| emit(t, p, action))?
}

pub(super) fn push(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-o --push-option --repo --receive-pack");
    let mirrors = options.has("--mirror");
    let forces = |arg: &Data| arg.starts_with("--force") && arg.text != "--force-if-includes";
    let push = Push {
        refspecs: pathspecs(t, options.from(1)),
        force: mirrors || options.has("-f") || p.args.iter().any(forces),
        delete: options.has("-d --delete --prune"),
        every_branch: mirrors || options.has("--all --branches --prune"),
    };
    let only_tags = options.has("--tags") && push.refspecs.is_empty() && !push.every_branch;
    (!options.has("-n --dry-run") && !only_tags).then(|| emit(t, p, GitAction::Push(push)))?
}

pub(super) fn create(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-b --branch --depth -o --origin -c --config --filter -j --template");
    let folder = match (p.name, options.from(0)) {
        ("init", [folder]) | ("clone", [_, folder]) => folder,
        ("clone", [url]) => path::file_name(url).trim_end_matches(".git"),
        _ => return None,
    };
    t.make_folder(p.state, folder);
    None
}

pub(super) fn apply(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-p --directory");
    if !options.has("--check --stat --numstat --cached") {
        let text = p.read_all(t, &options.operands);
        t.needs(&text);
        if options.has("-R --reverse") {
            super::revert_if_diff(t, p, &text);
        }
        let strip = options.value("-p").and_then(|level| level.parse().ok());
        crate::patch::apply(t, p.state, &text, strip.unwrap_or(1));
    }
    None
}
