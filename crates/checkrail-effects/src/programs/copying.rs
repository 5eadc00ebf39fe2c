//! Programs that copy, move and link files, and what they overwrite on the way.

use super::Process;
use crate::data::Data;
use crate::disk::FileKind;
use crate::effect::{Change, Op, Target};
use crate::options::Options;
use crate::overlay::Made;
use crate::path;
use crate::state::State;
use crate::text::UNKNOWN;
use crate::tracer::Tracer;

#[derive(Clone, Copy, Default)]
pub(super) struct Mode {
    pub moves: bool,
    /// Leaves or backs up what is already at the destination.
    pub spares: bool,
}

pub(super) fn transfer(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = match process.name {
        "install" => process.options(&[
            "-t", "--target-directory", "-S", "--suffix", "-m", "--mode", "-o", "--owner", "-g",
            "--group",
        ]),
        _ => process.options(&["-t", "--target-directory", "-S", "--suffix"]),
    };
    let only_makes_folders = process.name == "install" && options.has(&["-d"]);
    if options.asks_for_help() || only_makes_folders {
        return None;
    }
    let asks =
        options.has(&["-i", "--interactive"]) && !options.has(&["-f"]) && process.stdin.is_none();
    let spares = asks || options.has(&["-n", "--no-clobber", "-b", "--backup"]);
    let takes_folders =
        process.name != "cp" || options.has(&["-r", "-R", "-a", "--recursive", "--archive"]);
    for (source, destination) in destinations(tracer, process.state, &options) {
        if !takes_folders && tracer.is_folder(process.state, &source) {
            continue;
        }
        transfer_one(
            tracer,
            process.state,
            &source,
            &destination,
            Mode { moves: process.name == "mv", spares },
        );
    }
    Some(Data::default())
}

pub(crate) fn rename(tracer: &mut Tracer, state: &State, from: &str, to: &str) {
    let to = inside_if_folder(tracer, state, from, to);
    transfer_one(tracer, state, from, &to, Mode { moves: true, spares: false });
}

pub(crate) fn copy_path(tracer: &mut Tracer, state: &State, from: &str, to: &str) {
    let to = inside_if_folder(tracer, state, from, to);
    transfer_one(tracer, state, from, &to, Mode::default());
}

/// The name that `source` gets when it is copied to `destination`, which may be a folder.
pub(super) fn inside_if_folder(
    tracer: &Tracer,
    state: &State,
    source: &str,
    destination: &str,
) -> String {
    if destination.ends_with('/') || tracer.is_folder(state, destination) {
        path::join(destination, path::file_name(source))
    } else {
        destination.to_owned()
    }
}

/// Each source with the name it will have.
fn destinations(tracer: &Tracer, state: &State, options: &Options) -> Vec<(String, String)> {
    let given = options.value(&["-t", "--target-directory"]);
    let split = given.map(|folder| (folder, &options.operands[..]));
    let Some((last, sources)) = split.or(options.operands.split_last()) else { return Vec::new() };
    let place = |source: &Data| {
        let destination = if options.has(&["-T", "--no-target-directory"]) {
            last.text.clone()
        } else if given.is_some() || sources.len() > 1 {
            path::join(last, path::file_name(source))
        } else {
            inside_if_folder(tracer, state, source, last)
        };
        (source.text.clone(), destination)
    };
    sources.iter().map(place).collect()
}

pub(super) fn transfer_one(
    tracer: &mut Tracer,
    state: &State,
    source: &str,
    destination: &str,
    mode: Mode,
) {
    if source == "/dev/null" {
        tracer.write(state, destination, Change::Truncate, &Data::default());
        return;
    }
    if destination == "/dev/null" && mode.moves {
        tracer.delete_tree(state, source);
        return;
    }
    if matches!(destination, "/dev/stdout" | "/dev/stderr" | "/dev/tty" | "/dev/null") {
        let content = tracer.read(state, source);
        tracer.write(state, destination, Change::Append, &content);
        return;
    }
    // A name has no target if it is in a container and vanishes with it.
    let from = tracer.target_following_if(state, source, !mode.moves);
    let Some(to) = tracer.target_following_if(state, destination, !mode.moves) else {
        if mode.moves {
            tracer.delete_tree(state, source);
        }
        return;
    };
    let Some(from) = from else {
        tracer.put(state, destination, &Data::unknown());
        return;
    };
    tracer.flag_if_unknown(&from.path);
    let exists = tracer.kind(&to).is_some() || to.path.starts_with("/dev/");
    if from.path == to.path || (exists && mode.spares) {
        return;
    }
    let written = match tracer.files.made(&from.path) {
        Some(Made::File(content)) => Some(content.clone()),
        _ => None,
    };
    if tracer.kind(&from) == Some(FileKind::Directory) && exists {
        overwrite_within(tracer, state, &from.path, &to.path, &|_| false);
    } else {
        let change = match &written {
            _ if !exists => Change::Create,
            Some(content) if tracer.derives_from(state, content, destination) => Change::Edit,
            _ if is_new_version(&from.path, &to.path) => Change::Rewrite,
            Some(content) => tracer.overwriting(content, false),
            None => Change::Replace,
        };
        tracer.write_to(state, to.clone(), change, written.as_ref().unwrap_or(&Data::unknown()));
        let origin = tracer.files.origin(&from.path);
        tracer.files.make(&to.path, written.map_or(Made::CopyOf(origin), Made::File));
    }
    tracer.emit(state, if mode.moves { Op::Move { from, to } } else { Op::Copy { from, to } });
}

/// `mv parser.py.new parser.py` is the last step of an edit.
fn is_new_version(from: &str, to: &str) -> bool {
    let suffix = path::file_name(from).strip_prefix(path::file_name(to));
    suffix.is_some_and(|suffix| {
        matches!(
            suffix,
            ".tmp" | ".temp" | ".new" | ".patched" | ".modified" | ".fixed" | ".updated"
        )
    })
}

/// Records the files under `to` that a copy of the folder `from` lands on.
pub(super) fn overwrite_within(
    tracer: &mut Tracer,
    state: &State,
    from: &str,
    to: &str,
    skip: &dyn Fn(&str) -> bool,
) {
    let Some(entries) = tracer.list(from) else {
        let somewhere = Target::local(format!("{to}/{UNKNOWN}"));
        tracer.write_to(state, somewhere, Change::Replace, &Data::unknown());
        return;
    };
    for (name, kind) in entries.into_iter().filter(|(name, _)| !skip(name)) {
        let source = path::join(from, &name);
        let landing = path::join(to, &name);
        match tracer.files.kind(&landing) {
            Some(FileKind::Directory) if kind == FileKind::Directory => {
                overwrite_within(tracer, state, &source, &landing, skip);
            }
            Some(_) => {
                tracer.write_to(state, Target::local(landing), Change::Replace, &Data::unknown());
            }
            None => {
                tracer.write_to(state, Target::local(landing), Change::Create, &Data::unknown());
            }
        }
    }
}

pub(super) fn link(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let mut options = process.options(&["-t", "--target-directory", "-S", "--suffix"]);
    if options.operands.len() == 1 && !options.has(&["-t"]) {
        options.operands.push(Data::new("."));
    }
    for (source, mut name) in destinations(tracer, process.state, &options) {
        let last = tracer.unfollowed_target(process.state, options.operands.last()?)?;
        if options.has(&["-n", "-h", "--no-dereference"])
            && tracer.kind(&last) == Some(FileKind::Symlink)
        {
            name.clone_from(&last.named);
        }
        let link = tracer.unfollowed_target(process.state, &name)?;
        let replaces = match tracer.kind(&link) {
            Some(_) if !options.has(&["-f", "--force"]) || options.has(&["-b", "--backup"]) => {
                continue;
            }
            Some(FileKind::Symlink) => Change::Edit,
            Some(_) => Change::Replace,
            None => Change::Create,
        };
        let folder = if options.has(&["-s", "--symbolic"]) {
            path::parent(&link.path)?
        } else {
            &process.state.cwd
        };
        let points_to = path::join(folder, &source);
        tracer.write_to(process.state, link.clone(), replaces, &Data::unknown());
        tracer.files.make(&link.path, Made::Link(points_to));
    }
    Some(Data::default())
}
