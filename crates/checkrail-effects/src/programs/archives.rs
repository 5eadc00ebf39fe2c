//! Archivers and compressors: they carry their inputs along, and some remove them.

use super::{Process, rename};
use crate::data::Data;
use crate::effect::{Change, Op};
use crate::options::Options;
use crate::path;
use crate::text::{UNKNOWN, among};
use crate::tracer::Tracer;

pub(super) fn tar(t: &mut Tracer, p: &Process) -> Option<Data> {
    // The first argument is a cluster of options even without its dash.
    let mut args = p.args.to_vec();
    if !args.first()?.starts_with('-') {
        args[0].text.insert(0, '-');
    }
    let options =
        Options::parse(&args, "--strip-components -f --file -C --directory --exclude -T -X -I");
    let archive = options.value("-f --file").map_or("-", |name| name);
    let folder = options.value("-C --directory").map_or(".", |name| name);
    if options.has("-x --extract") {
        let content = p.read(t, archive).blurred();
        if options.has("-O --to-stdout") {
            return Some(content);
        }
        let spares = options.has("-k --keep-old-files --skip-old-files --backup");
        if !spares && super::git::is_output_of(t, &content, "archive").is_some() {
            return super::git::discard_in(t, p, folder);
        }
        let listed = archive != "-" && !options.has("--strip-components --transform");
        extract(t, p, listed.then_some(archive), folder, &options.operands, spares);
        return None;
    }
    if !options.has("-c -r -u --create --append --update") {
        return None;
    }
    let members = options.operands.iter().map(|name| path::join(folder, name));
    pack(t, p, archive, members.collect(), options.has("--remove-files"))
}

pub(super) fn unzip(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-d -P -x");
    if !options.has("-l -t -p -v -Z") {
        let folder = options.value("-d").map_or(".", |name| name);
        extract(t, p, Some(options.first()), folder, options.from(1), !options.has("-o"));
    }
    None
}

fn extract(
    t: &mut Tracer,
    p: &Process,
    archive: Option<&str>,
    folder: &str,
    chosen: &[Data],
    spares: bool,
) {
    let on_disk = archive.filter(|_| !spares).and_then(|name| t.target(p.state, name, true));
    let on_disk = on_disk.filter(|it| !it.remote && t.files.made(&it.path).is_none());
    let members = on_disk.and_then(|archive| t.files.disk.members(&archive.path));
    // An archive that we cannot list may land on anything there.
    let change = if spares || members.is_some() { Change::Create } else { Change::Edit };
    t.write(p.state, &format!("{folder}/{UNKNOWN}"), change, &Data::default());
    let is_chosen =
        |name: &&String| chosen.is_empty() || chosen.iter().any(|it| path::contains(it, name));
    for name in members.iter().flatten().filter(is_chosen).filter(|name| !name.ends_with('/')) {
        t.put(p.state, &path::join(folder, name.trim_start_matches('/')), &Data::unknown());
    }
}

pub(super) fn zip(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-P -x -i");
    let operands = if p.name == "zip" { options.from(0) } else { options.from(1) };
    let (archive, members) = operands.split_first()?;
    let names = members.iter().map(|member| member.text.clone()).collect();
    (p.name == "zip" || options.first() == "a")
        .then(|| pack(t, p, archive, names, options.has("-m --move")))?
}

fn pack(
    t: &mut Tracer,
    p: &Process,
    archive: &str,
    members: Vec<String>,
    removes: bool,
) -> Option<Data> {
    let mut content = Data::unknown();
    for member in &members {
        content.absorb(&t.read(p.state, member, true));
    }
    if archive == "-" {
        return Some(content);
    }
    // Zip adds to an archive that exists.
    if p.name.ends_with("tar") {
        t.put(p.state, archive, &content);
    } else {
        t.write(p.state, archive, Change::Append, &content);
    }
    for member in members.into_iter().filter(|_| removes) {
        t.delete(p.state, &member, true);
    }
    Some(Data::unknown())
}

pub(super) fn compress(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-S --suffix -T -o");
    let expands = among(p.name, "gunzip zcat bunzip2 unxz") || options.has("-d --decompress");
    if options.operands.is_empty() || p.name == "zcat" || options.has("-c --stdout") {
        let mut content = p.read_all(t, &options.operands).blurred();
        if expands {
            content.absorb(&t.produce(p.state, Op::Decode));
        }
        return Some(content);
    }
    let keeps = p.name == "zstd" || options.has("-k --keep -l --list -t --test");
    for name in options.operands.iter().filter(|_| !keeps) {
        let extension = match p.name {
            "gzip" => "gz",
            "bzip2" => "bz2",
            other => other,
        };
        match name.rsplit_once('.').filter(|_| expands) {
            Some((stem, _)) if options.has("-f --force") => rename(t, p.state, name, stem),
            Some(_) => {}
            None => rename(t, p.state, name, &format!("{}.{extension}", name.text)),
        }
    }
    None
}
