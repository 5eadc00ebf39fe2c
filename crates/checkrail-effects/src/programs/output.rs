//! Programs whose output we can tell, so that it can name a file later in the command.

use super::Process;
use crate::data::Data;
use crate::disk::FileKind;
use crate::effect::Op;
use crate::overlay::Made;
use crate::path;
use crate::text::{UNKNOWN, among, unescape};
use crate::tracer::Tracer;

pub(super) fn echo(_: &mut Tracer, p: &Process) -> Option<Data> {
    let is_flag = |arg: &&Data| among(arg, "-n -e -E -ne -en");
    let (flags, words) = p.args.split_at(p.args.iter().take_while(is_flag).count());
    let mut output = Data::join(words, " ");
    if flags.iter().any(|flag| flag.contains('e')) {
        output.text = unescape(&output);
    }
    if !flags.iter().any(|flag| flag.contains('n')) {
        output.text.push('\n');
    }
    Some(output)
}

pub(super) fn printf(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.leading_options("");
    let (format, mut values) = options.operands.split_first()?;
    let (template, mut output) = (unescape(format), format.with_text(""));
    while t.step(template.len()) {
        let (mut rest, unused) = (template.as_str(), values.len());
        while let Some((plain, directive)) = rest.split_once('%') {
            output.text.push_str(plain);
            let letter = directive.trim_start_matches(|c: char| "0123456789.-+ #".contains(c));
            let clips = directive[..directive.len() - letter.len()].contains('.');
            rest = letter.get(1..).unwrap_or_default();
            if letter.starts_with('%') {
                output.text.push('%');
            } else if let Some(value) = values.split_off_first() {
                output.push(&match letter.chars().next() {
                    _ if clips => value.illegible(),
                    Some('b') => value.with_text(unescape(value)),
                    _ => value.clone(),
                });
            }
        }
        output.text.push_str(rest);
        if values.is_empty() || values.len() == unused {
            break;
        }
    }
    Some(output)
}

pub(super) fn printenv(t: &mut Tracer, p: &Process) -> Option<Data> {
    let names = p.options("").operands;
    if names.is_empty() {
        return Some(t.produce(p.state, Op::Environment { filter: None }));
    }
    let mut value_of =
        |name: &Data| p.state.get(name).cloned().or_else(|| t.inherited(p.state, name));
    Some(Data::join(&names.iter().filter_map(&mut value_of).collect::<Vec<_>>(), "\n"))
}

pub(super) fn ls(t: &mut Tracer, p: &Process) -> Option<Data> {
    let mut options = p.options("-I --ignore");
    if options.has("-l -R") || !p.state.is_local() || !t.looks_closely() {
        return None;
    }
    if options.operands.is_empty() {
        options.operands.push(Data::new("."));
    }
    let mut names = Vec::new();
    for operand in &options.operands {
        let target = t.target(p.state, operand, true)?;
        if t.kind(&target) == Some(FileKind::Directory) && !options.has("-d") {
            let entries = t.list(&target.path)?.into_iter().map(|(name, _)| name);
            names.extend(entries.filter(|name| options.has("-a -A") || !name.starts_with('.')));
        } else {
            names.push(operand.text.clone());
        }
    }
    Some(Data::new(names.into_iter().map(|name| name + "\n").collect::<String>()))
}

pub(super) fn mktemp(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-p --suffix");
    let template = options.operands.first().filter(|_| !options.has("-t --tmpdir -p"));
    let folder = match (options.value("-p --tmpdir"), template) {
        (Some(folder), _) => folder.text.clone(),
        (_, Some(template)) => path::parent(template).unwrap_or(".").to_owned(),
        _ => "/tmp".to_owned(),
    };
    let name = t.new_temporary(p.state, &folder, options.has("-d --directory"));
    Some(Data::new(name + "\n"))
}

impl Tracer<'_> {
    /// A name that nothing on disk has, for a file or folder that the call makes for itself.
    pub(crate) fn new_temporary(
        &mut self,
        state: &crate::state::State,
        folder: &str,
        is_folder: bool,
    ) -> String {
        let name = format!("{}/tmp.XXXXXXXX{}", folder.trim_end_matches('/'), self.effects.len());
        if let Some(target) = self.target(state, &name, true).filter(|_| is_folder) {
            self.files.make(&target.path, Made::Folder);
        }
        name
    }
}

pub(super) fn path_of(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-s");
    let name = options.first();
    let text = match p.name {
        "pwd" => p.state.cwd.to_string(),
        "which" => format!("/usr/bin/{name}"),
        _ if name.ends_with(UNKNOWN) => return None,
        "dirname" => path::parent(name.trim_end_matches('/')).unwrap_or(".").to_owned(),
        "basename" => {
            let (name, suffix) = (path::file_name(name), options.operands.get(1));
            suffix.and_then(|suffix| name.strip_suffix(&suffix.text)).unwrap_or(name).to_owned()
        }
        _ => t.target(p.state, name, true)?.path,
    };
    Some(Data::new(text + "\n"))
}

/// Prints something that can be part of a file name but is never a path: a date, an id.
pub(super) fn plain_word(t: &mut Tracer, p: &Process) -> Option<Data> {
    let user = (p.name == "whoami").then(|| t.inherited(p.state, "USER")).flatten();
    Some(Data::new(user.map_or(crate::shell::SOME_NUMBER.to_owned(), |user| user.text) + "\n"))
}
