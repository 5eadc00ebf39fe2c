//! Programs that copy, move and link files, and what they overwrite on the way.

use super::{Process, network};
use crate::data::Data;
use crate::disk::FileKind;
use crate::effect::{Change, Op, Target};
use crate::options::Options;
use crate::overlay::Made;
use crate::state::State;
use crate::text::{UNKNOWN, among};
use crate::tracer::Tracer;
use crate::{path, shell};

#[derive(Clone, Copy, Default)]
struct Mode {
    moves: bool,
    /// Leaves or backs up what is already at the destination.
    spares: bool,
}

pub(super) fn transfer(t: &mut Tracer, p: &Process) -> Option<Data> {
    let owner = if p.name == "install" { " -m --mode -o --owner -g --group" } else { "" };
    let options = p.options(&format!("-t --target-directory -S --suffix{owner}"));
    if options.asks_for_help() || p.name == "install" && options.has("-d") {
        return None;
    }
    let asks = options.has("-i --interactive") && !options.has("-f") && p.stdin.is_none();
    let spares = asks || options.has("-n --no-clobber -b --backup");
    let takes_folders = p.name != "cp" || options.has("-r -R -a --recursive --archive");
    for (source, destination) in destinations(t, p.state, &options) {
        if !takes_folders && t.is_folder(p.state, &source) {
            continue;
        }
        transfer_one(t, p.state, &source, &destination, Mode { moves: p.name == "mv", spares });
    }
    Some(Data::default())
}

pub(crate) fn rename(t: &mut Tracer, state: &State, from: &str, to: &str) {
    let to = inside_if_folder(t, state, from, to);
    transfer_one(t, state, from, &to, Mode { moves: true, spares: false });
}

pub(crate) fn copy_path(t: &mut Tracer, state: &State, from: &str, to: &str) {
    let to = inside_if_folder(t, state, from, to);
    transfer_one(t, state, from, &to, Mode::default());
}

fn inside_if_folder(t: &Tracer, state: &State, source: &str, destination: &str) -> String {
    if destination.ends_with('/') || t.is_folder(state, destination) {
        path::join(destination, path::file_name(source))
    } else {
        destination.to_owned()
    }
}

/// Each source with the name it will have.
fn destinations(t: &Tracer, state: &State, options: &Options) -> Vec<(String, String)> {
    let given = options.value("-t --target-directory");
    let split = given.map(|folder| (folder, &options.operands[..]));
    let Some((last, sources)) = split.or(options.operands.split_last()) else { return Vec::new() };
    let place = |source: &Data| {
        let destination = if options.has("-T --no-target-directory") {
            last.text.clone()
        } else if given.is_some() || sources.len() > 1 {
            path::join(last, path::file_name(source))
        } else {
            inside_if_folder(t, state, source, last)
        };
        (source.text.clone(), destination)
    };
    sources.iter().map(place).collect()
}

fn transfer_one(t: &mut Tracer, state: &State, source: &str, destination: &str, mode: Mode) {
    if source == "/dev/null" {
        return t.write(state, destination, Change::Truncate, &Data::default());
    }
    if destination == "/dev/null" && mode.moves {
        return t.delete(state, source, true);
    }
    if among(destination, "/dev/stdout /dev/stderr /dev/tty /dev/null") {
        let content = t.read(state, source, false);
        return t.write(state, destination, Change::Append, &content);
    }
    let from = t.target(state, source, !mode.moves);
    let Some(to) = t.target(state, destination, !mode.moves) else {
        return if mode.moves {
            t.delete(state, source, true);
        };
    };
    let Some(from) = from else { return t.put(state, destination, &Data::unknown()) };
    t.needs(&from.path);
    let exists = t.kind(&to).is_some() || to.path.starts_with("/dev/");
    if from.path == to.path || exists && mode.spares {
        return;
    }
    let written = match t.files.made(&from.path) {
        Some(Made::File(content)) => Some(content.clone()),
        _ => None,
    };
    if t.kind(&from) == Some(FileKind::Directory) && exists {
        overwrite_within(t, state, &from.path, &to.path, &|_| false);
    } else {
        let change = match &written {
            _ if !exists => Change::Create,
            Some(content) if t.derives_from(state, content, destination) => Change::Edit,
            _ if is_new_version(&from.path, &to.path) => Change::Rewrite,
            Some(content) => t.overwriting(content, false),
            None => Change::Replace,
        };
        t.write_to(state, to.clone(), change, written.as_ref().unwrap_or(&Data::unknown()));
        let origin = t.files.origin(&from.path);
        t.files.make(&to.path, written.map_or(Made::CopyOf(origin), Made::File));
    }
    t.emit(state, if mode.moves { Op::Move { from, to } } else { Op::Copy { from, to } });
}

/// `mv parser.py.new parser.py` is the last step of an edit.
fn is_new_version(from: &str, to: &str) -> bool {
    let suffix = path::file_name(from).strip_prefix(path::file_name(to));
    suffix.is_some_and(|it| among(it, ".tmp .temp .new .patched .modified .fixed .updated"))
}

/// Records the files under `to` that a copy of the folder `from` lands on.
fn overwrite_within(
    t: &mut Tracer,
    state: &State,
    from: &str,
    to: &str,
    skip: &dyn Fn(&str) -> bool,
) {
    let Some(entries) = t.list(from) else {
        let somewhere = Target::local(format!("{to}/{UNKNOWN}"));
        return t.write_to(state, somewhere, Change::Replace, &Data::unknown());
    };
    for (name, kind) in entries.into_iter().filter(|(name, _)| !skip(name)) {
        let (source, landing) = (path::join(from, &name), path::join(to, &name));
        match t.files.kind(&landing) {
            Some(FileKind::Directory) if kind == FileKind::Directory => {
                overwrite_within(t, state, &source, &landing, skip);
            }
            Some(_) => t.write_to(state, Target::local(landing), Change::Replace, &Data::unknown()),
            None => t.write_to(state, Target::local(landing), Change::Create, &Data::unknown()),
        }
    }
}

pub(super) fn link(t: &mut Tracer, p: &Process) -> Option<Data> {
    let mut options = p.options("-t --target-directory -S --suffix");
    if options.operands.len() == 1 && !options.has("-t") {
        options.operands.push(Data::new("."));
    }
    for (source, mut name) in destinations(t, p.state, &options) {
        let last = t.target(p.state, options.operands.last()?, false)?;
        if options.has("-n -h --no-dereference") && t.kind(&last) == Some(FileKind::Symlink) {
            name.clone_from(&last.named);
        }
        let link = t.target(p.state, &name, false)?;
        let replaces = match t.kind(&link) {
            Some(_) if !options.has("-f --force") || options.has("-b --backup") => continue,
            Some(FileKind::Symlink) => Change::Edit,
            Some(_) => Change::Replace,
            None => Change::Create,
        };
        let folder =
            if options.has("-s --symbolic") { path::parent(&link.path)? } else { &p.state.cwd };
        let points_to = path::join(folder, &source);
        t.write_to(p.state, link.clone(), replaces, &Data::unknown());
        t.files.make(&link.path, Made::Link(points_to));
    }
    Some(Data::default())
}

pub(super) fn synchronise(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options(match p.name {
        "scp" => "-i -P -o -F -J -l -c -S",
        _ => {
            "-e --rsh --exclude --include --filter -f --exclude-from --files-from --port \
              --chmod --chown --backup-dir --link-dest --rsync-path --bwlimit --password-file"
        }
    });
    let (destination, sources) = options.operands.split_last()?;
    if options.has("--dry-run --list-only") || p.name == "rsync" && options.has("-n") {
        return None;
    }
    let deletes = p.args.iter().any(|arg| arg.starts_with("--del"));
    let spares = options.has("-b --backup --ignore-existing");
    let excluded = |name: &str| {
        let mut patterns = options.values("--exclude").map(|it| it.trim_matches('/'));
        patterns.any(|pattern| shell::matches_pattern(pattern, name))
    };
    for source in sources {
        let whole_name = p.name == "scp" || !source.ends_with('/');
        if let Some((host, folder)) = network::remote_path(destination) {
            let content = t.read(p.state, source, true);
            t.send(p.state, host, &content);
            if deletes {
                t.delete(&p.state.remote(), &path::join(folder, "*"), true);
            }
        } else if let Some((host, _)) = network::remote_path(source) {
            let content = t.produce(p.state, Op::Fetch { from: host.to_owned() });
            if deletes {
                t.delete(p.state, &format!("{}/{UNKNOWN}", destination.text), true);
            } else if whole_name {
                t.put(p.state, &inside_if_folder(t, p.state, source, destination), &content);
            }
        } else if whole_name && !t.is_folder(p.state, source) {
            let to = inside_if_folder(t, p.state, source, destination);
            let moves = options.has("--remove-source-files");
            transfer_one(t, p.state, source, &to, Mode { moves, spares });
        } else if !spares {
            let name = if whole_name { path::file_name(source) } else { "." };
            let from = t.target(p.state, source, true)?;
            let to = t.target(p.state, &path::join(destination, name), true)?;
            if deletes {
                delete_extras(t, p.state, &from.path, &to.path, &excluded);
                // Stands for whatever is there by the time it runs.
                t.delete(p.state, &path::join(&to.named, "*"), true);
            }
            overwrite_within(t, p.state, &from.path, &to.path, &excluded);
            if options.has("--remove-source-files") {
                t.emit(p.state, Op::Move { from, to });
            } else if !options.has("--exclude --filter -f --exclude-from --files-from") {
                t.emit(p.state, Op::Copy { from, to });
            }
        }
    }
    None
}

/// What `rsync --delete` removes: whatever is under `to` but not under `from`.
fn delete_extras(t: &mut Tracer, state: &State, from: &str, to: &str, skip: &dyn Fn(&str) -> bool) {
    let Some(entries) = t.list(to) else {
        return t.delete(state, &format!("{to}/{UNKNOWN}"), true);
    };
    for (name, kind) in entries.into_iter().filter(|(name, _)| !skip(name)) {
        let (source, extra) = (path::join(from, &name), path::join(to, &name));
        match t.files.kind(&source) {
            None => t.delete(state, &extra, true),
            Some(_) if kind == FileKind::Directory => {
                delete_extras(t, state, &source, &extra, skip);
            }
            Some(_) => {}
        }
    }
}

impl Tracer<'_> {
    /// Whether `content` was made from the file `name`, so that writing it back is an edit.
    pub(crate) fn derives_from(&self, state: &State, content: &Data, name: &str) -> bool {
        let Some(file) = self.target(state, name, true) else { return false };
        content.sources.iter().any(|source| {
            matches!(&self.effects[source.effect].op, Op::Read { target, .. } if target.path == file.path)
        })
    }
}
