//! Programs that delete, create or change files in place.

use super::Process;
use crate::data::Data;
use crate::effect::{Change, Op};
use crate::shell;
use crate::text::among;
use crate::tracer::Tracer;

pub(super) fn remove(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options(if p.name == "shred" { "-n -s --iterations --size" } else { "" });
    if options.asks_for_help() {
        return None;
    }
    for name in &options.operands {
        if p.name == "shred" {
            t.write(p.state, name, Change::Replace, &Data::unknown());
        }
        if p.name != "shred" || options.has("-u --remove") {
            t.delete(p.state, name, options.has("-r -R --recursive"));
        }
    }
    Some(Data::default())
}

/// Node's delete tools are always recursive, and expand patterns themselves.
pub(super) fn remove_globs(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("");
    for pattern in options.operands.iter().filter(|_| !options.has("--dry-run --help")) {
        let matches = if pattern.contains('*') { shell::glob(t, p.state, pattern) } else { vec![] };
        for name in if matches.is_empty() { vec![pattern.text.clone()] } else { matches } {
            t.delete(p.state, &name, true);
        }
    }
    None
}

/// The trash keeps a copy, so this only matters where a path is protected.
pub(super) fn trash(t: &mut Tracer, p: &Process) -> Option<Data> {
    for name in &p.options("").operands {
        let from = t.target(p.state, name, false)?;
        let to = crate::effect::Target::local(format!("/.Trash{}", from.path));
        t.emit(p.state, Op::Move { from, to });
    }
    None
}

pub(super) fn truncate(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-s --size -r --reference -l --length -o --offset");
    let grows = match p.name {
        "truncate" => options.value("-s --size").is_some_and(|size| size.starts_with(['+', '>'])),
        _ => !options.has("-p -z -c --punch-hole --zero-range --collapse-range"),
    };
    for name in &options.operands {
        let change = if grows { Change::Append } else { Change::Truncate };
        t.write(p.state, name, change, &Data::default());
    }
    None
}

pub(super) fn dd(t: &mut Tracer, p: &Process) -> Option<Data> {
    let value = |key: &str| p.args.iter().rev().find_map(|arg| arg.strip_prefix(key));
    let content = p.read(t, value("if=").unwrap_or("-"));
    let Some(output) = value("of=") else { return Some(content) };
    let appends = value("oflag=").is_some_and(|flags| flags.contains("append"));
    t.write(p.state, output, if appends { Change::Append } else { Change::Replace }, &content);
    Some(Data::default())
}

pub(super) fn tee(t: &mut Tracer, p: &Process) -> Option<Data> {
    let (options, content) = (p.options(""), p.input());
    for name in &options.operands {
        let change = if options.has("-a --append") {
            Change::Append
        } else if p.name == "sponge" && t.derives_from(p.state, &content, name) {
            Change::Edit
        } else {
            t.overwriting(&content, false)
        };
        t.write(p.state, name, change, &content);
    }
    (p.name == "tee").then_some(content)
}

pub(super) fn create(t: &mut Tracer, p: &Process) -> Option<Data> {
    for name in &p.options("-m --mode -d --date -r --reference -t").operands {
        if p.name == "mkdir" {
            t.make_folder(p.state, name);
        } else {
            t.write(p.state, name, Change::Create, &Data::default());
        }
    }
    Some(Data::default())
}

pub(super) fn permissions(t: &mut Tracer, p: &Process) -> Option<Data> {
    // In `chmod -x file` the mode looks like an option.
    let is_option = |arg: &&Data| {
        arg.starts_with("--")
            || arg.starts_with('-') && arg[1..].chars().all(|c| "RvcfhHLPm".contains(c))
    };
    let (flags, operands): (Vec<&Data>, Vec<&Data>) = p.args.iter().partition(is_option);
    let recursive = flags
        .iter()
        .any(|flag| flag.starts_with("--rec") || !flag.starts_with("--") && flag.contains('R'));
    let by_reference = flags.iter().any(|flag| flag.starts_with("--reference"));
    let (mode, names) = operands.split_at_checked(usize::from(!by_reference))?;
    let mode = mode.first().filter(|_| p.name == "chmod").map_or("", |mode| mode);
    for name in names {
        let target = t.target(p.state, name, true)?;
        t.emit(p.state, Op::Permissions { target, recursive, mode: mode.to_owned() });
    }
    None
}

pub(super) fn editor(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-c --cmd -u -S --eval");
    for name in options.operands.iter().filter(|name| !name.starts_with('+') && name.text != "-") {
        t.write(p.state, name, Change::Edit, &p.input());
    }
    None
}

pub(super) fn patch(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-p --strip -i --input -o --output -d --directory -F -r -z");
    if options.has("--dry-run") {
        return None;
    }
    if p.name != "patch" {
        let text = options.operands.first().or(p.stdin)?;
        crate::patch::apply(t, p.state, text, 0);
        return None;
    }
    let file = options.value("-i --input").or(options.operands.get(1));
    let text = p.read(t, file.map_or("-", |file| file));
    t.needs(&text);
    if options.has("-R --reverse") {
        super::git::revert_if_diff(t, p, &text);
    }
    if let Some(name) = options.operands.first() {
        t.write(p.state, name, Change::Edit, &Data::unknown());
    } else {
        let strip = options.value("-p --strip").and_then(|level| level.parse().ok());
        crate::patch::apply(t, p.state, &text, strip.unwrap_or(0));
    }
    None
}

pub(super) fn ssh_keygen(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-f -t -N -C -b -R -F -P -m -E -a");
    let name = options.value("-f")?;
    let generates = !options.has("-l -y -R -F -e -i -p -c -L -Y -H -B");
    if generates && !among(name, "- /dev/null") {
        t.put(p.state, name, &Data::unknown());
    }
    None
}
