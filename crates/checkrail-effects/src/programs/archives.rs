//! Archivers and compressors: they carry their inputs along, and some remove them.

use super::{Process, rename};
use crate::data::{Data, texts};
use crate::effect::{Change, Op};
use crate::options::Options;
use crate::path;
use crate::text::UNKNOWN;
use crate::tracer::Tracer;

pub(super) fn tar(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    // The first argument is a cluster of options even without its dash.
    let mut args = process.args.to_vec();
    if !args.first()?.starts_with('-') {
        args[0].text.insert(0, '-');
    }
    let options = Options::parse(
        &args,
        &["--strip-components", "-f", "--file", "-C", "--directory", "--exclude", "-T", "-X", "-I"],
    );
    let archive = options.value_or(&["-f", "--file"], "-");
    let folder = options.value_or(&["-C", "--directory"], ".");
    if options.has(&["-x", "--extract"]) {
        let content = process.read(tracer, archive).blurred();
        if options.has(&["-O", "--to-stdout"]) {
            return Some(content);
        }
        let spares = options.has(&["-k", "--keep-old-files", "--skip-old-files", "--backup"]);
        if !spares && super::git::arguments_behind(tracer, &content, "archive").is_some() {
            super::git::discard_in(tracer, process, folder);
            return None;
        }
        let keeps_names = !options.has(&["--strip-components", "--transform"]);
        let listable = if archive != "-" && keeps_names { Some(archive) } else { None };
        extract(tracer, process, listable, folder, &options.operands, spares);
        return None;
    }
    if !options.has(&["-c", "-r", "-u", "--create", "--append", "--update"]) {
        return None;
    }
    let members: Vec<String> =
        options.operands.iter().map(|name| path::join(folder, name)).collect();
    pack(tracer, process, archive, &members, options.has(&["--remove-files"]))
}

pub(super) fn unzip(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.options(&["-d", "-P", "-x"]);
    if !options.has(&["-l", "-t", "-p", "-v", "-Z"]) {
        let folder = options.value_or(&["-d"], ".");
        extract(
            tracer,
            process,
            Some(options.first_operand()),
            folder,
            options.operands_from(1),
            !options.has(&["-o"]),
        );
    }
    None
}

/// Records the unpacking of the `chosen` members, or all, into `folder`. With `spares`, files that
/// are already there are left alone.
fn extract(
    tracer: &mut Tracer,
    process: &Process,
    archive: Option<&str>,
    folder: &str,
    chosen: &[Data],
    spares: bool,
) {
    let members = match archive {
        Some(archive) if !spares => list_members(tracer, process, archive),
        _ => None,
    };
    // An archive that we cannot list may land on anything there.
    let change = if spares || members.is_some() { Change::Create } else { Change::Edit };
    tracer.write(process.state, &format!("{folder}/{UNKNOWN}"), change, &Data::default());
    for name in members.iter().flatten() {
        let is_chosen =
            chosen.is_empty() || chosen.iter().any(|choice| path::contains(choice, name));
        if is_chosen && !name.ends_with('/') {
            tracer.put(
                process.state,
                &path::join(folder, name.trim_start_matches('/')),
                &Data::unknown(),
            );
        }
    }
}

/// `None` unless the archive is on this disk, as it was before the call, and can be listed.
fn list_members(tracer: &Tracer, process: &Process, archive: &str) -> Option<Vec<String>> {
    let target = tracer.local_target(process.state, archive)?;
    if tracer.files.made(&target.path).is_some() {
        return None;
    }
    tracer.files.disk.members(&target.path)
}

pub(super) fn zip(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.options(&["-P", "-x", "-i"]);
    let operands = match process.name {
        "zip" => options.operands_from(0),
        // 7-Zip adds files with the subcommand `a`.
        _ if options.first_operand() == "a" => options.operands_from(1),
        _ => return None,
    };
    let (archive, members) = operands.split_first()?;
    pack(tracer, process, archive, &texts(members), options.has(&["-m", "--move"]))
}

fn pack(
    tracer: &mut Tracer,
    process: &Process,
    archive: &str,
    members: &[String],
    removes: bool,
) -> Option<Data> {
    let mut content = Data::unknown();
    for member in members {
        content.absorb(&tracer.read_tree(process.state, member));
    }
    if archive == "-" {
        return Some(content);
    }
    // Zip adds to an archive that exists.
    if process.name.ends_with("tar") {
        tracer.put(process.state, archive, &content);
    } else {
        tracer.write(process.state, archive, Change::Append, &content);
    }
    if removes {
        for member in members {
            tracer.delete_tree(process.state, member);
        }
    }
    Some(Data::unknown())
}

pub(super) fn compress(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.options(&["-S", "--suffix", "-T", "-o"]);
    let expands = matches!(process.name, "gunzip" | "zcat" | "bunzip2" | "unxz")
        || options.has(&["-d", "--decompress"]);
    if options.operands.is_empty() || process.name == "zcat" || options.has(&["-c", "--stdout"]) {
        let mut content = process.read_all(tracer, &options.operands).blurred();
        if expands {
            content.absorb(&tracer.produce(process.state, Op::Decode));
        }
        return Some(content);
    }
    let keeps =
        process.name == "zstd" || options.has(&["-k", "--keep", "-l", "--list", "-t", "--test"]);
    if keeps {
        return None;
    }
    let extension = match process.name {
        "gzip" => "gz",
        "bzip2" => "bz2",
        other => other,
    };
    for name in &options.operands {
        if expands && let Some((stem, _)) = name.rsplit_once('.') {
            // Unforced, it refuses to overwrite anything.
            if options.has(&["-f", "--force"]) {
                rename(tracer, process.state, name, stem);
            }
        } else {
            rename(tracer, process.state, name, &format!("{}.{extension}", name.text));
        }
    }
    None
}
