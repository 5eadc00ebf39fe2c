//! Programs whose output we can tell, so that it can name a file later in the command.

use super::Process;
use crate::data::Data;
use crate::disk::FileKind;
use crate::effect::Op;
use crate::path;
use crate::text::{UNKNOWN, unescape};
use crate::tracer::Tracer;

pub(super) fn echo(_: &mut Tracer, process: &Process) -> Option<Data> {
    let is_flag = |arg: &&Data| matches!(arg.as_str(), "-n" | "-e" | "-E" | "-ne" | "-en");
    let (flags, words) = process.args.split_at(process.args.iter().take_while(is_flag).count());
    let mut output = Data::join(words, " ");
    if flags.iter().any(|flag| flag.contains('e')) {
        output.text = unescape(&output);
    }
    if !flags.iter().any(|flag| flag.contains('n')) {
        output.text.push('\n');
    }
    Some(output)
}

pub(super) fn printf(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.leading_options(&[]);
    let (format, mut values) = options.operands.split_first()?;
    let template = unescape(format);
    let mut output = format.with_text("");
    // The format is used again for as long as that takes more values.
    while tracer.try_spend(template.len()) {
        let mut rest = template.as_str();
        let unused = values.len();
        while let Some((plain, directive)) = rest.split_once('%') {
            output.text.push_str(plain);
            let letter = directive
                .trim_start_matches(|character: char| "0123456789.-+ #".contains(character));
            let clips = directive[..directive.len() - letter.len()].contains('.');
            rest = letter.get(1..).unwrap_or_default();
            if letter.starts_with('%') {
                output.text.push('%');
            } else if let Some(value) = values.split_off_first() {
                if clips {
                    output.push(&value.illegible());
                } else if letter.starts_with('b') {
                    output.push(&value.with_text(unescape(value)));
                } else {
                    output.push(value);
                }
            }
        }
        output.text.push_str(rest);
        if values.is_empty() || values.len() == unused {
            break;
        }
    }
    Some(output)
}

pub(super) fn printenv(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let names = process.options(&[]).operands;
    if names.is_empty() {
        return Some(tracer.produce(process.state, Op::Environment { filter: None }));
    }
    let mut values = Vec::new();
    for name in &names {
        if let Some(value) =
            process.state.get(name).cloned().or_else(|| tracer.inherited(process.state, name))
        {
            values.push(value);
        }
    }
    Some(Data::join(&values, "\n"))
}

pub(super) fn ls(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let mut options = process.options(&["-I", "--ignore"]);
    if options.has(&["-l", "-R"]) || !process.state.is_local() || !tracer.request_close_look() {
        return None;
    }
    if options.operands.is_empty() {
        options.operands.push(Data::new("."));
    }
    let mut names = Vec::new();
    for operand in &options.operands {
        let target = tracer.target(process.state, operand)?;
        if tracer.kind(&target) == Some(FileKind::Directory) && !options.has(&["-d"]) {
            let entries = tracer.list(&target.path)?.into_iter().map(|(name, _)| name);
            names.extend(
                entries.filter(|name| options.has(&["-a", "-A"]) || !name.starts_with('.')),
            );
        } else {
            names.push(operand.text.clone());
        }
    }
    Some(Data::new(names.into_iter().map(|name| name + "\n").collect::<String>()))
}

pub(super) fn mktemp(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.options(&["-p", "--suffix"]);
    let folder = if let Some(folder) = options.value(&["-p", "--tmpdir"]) {
        folder.as_str()
    } else if let Some(template) = options.operands.first()
        && !options.has(&["-t", "--tmpdir", "-p"])
    {
        path::parent(template).unwrap_or(".")
    } else {
        "/tmp"
    };
    let name = tracer.new_temporary(process.state, folder, options.has(&["-d", "--directory"]));
    Some(Data::new(name + "\n"))
}

pub(super) fn path_of(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.options(&["-s"]);
    let name = options.first_operand();
    let text = match process.name {
        "pwd" => process.state.cwd.to_string(),
        "which" => format!("/usr/bin/{name}"),
        _ if name.ends_with(UNKNOWN) => return None,
        "dirname" => path::parent(name.trim_end_matches('/')).unwrap_or(".").to_owned(),
        "basename" => {
            let name = path::file_name(name);
            let suffix = options.operands.get(1).map_or("", Data::as_str);
            name.strip_suffix(suffix).unwrap_or(name).to_owned()
        }
        _ => tracer.target(process.state, name)?.path,
    };
    Some(Data::new(text + "\n"))
}

/// Prints something that can be part of a file name but is never a path: a date, an id.
pub(super) fn plain_word(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    if process.name == "whoami"
        && let Some(user) = tracer.inherited(process.state, "USER")
    {
        return Some(Data::new(user.text + "\n"));
    }
    Some(Data::new(format!("{}\n", crate::shell::SOME_NUMBER)))
}
