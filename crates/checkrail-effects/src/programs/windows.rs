//! The plain delete commands of `cmd` and PowerShell. Neither language is parsed.

use super::Process;
use crate::data::{Data, texts};
use crate::effect::Op;
use crate::text::among;
use crate::tracer::Tracer;

pub(super) fn interpreter(t: &mut Tracer, p: &Process) -> Option<Data> {
    let flag = |names| p.args.iter().position(|arg| among(&arg.to_lowercase(), names));
    if flag("-encodedcommand -enc -ec -e").is_some() {
        let code = t.produce(p.state, Op::Decode);
        t.execute(&code);
        return None;
    }
    let code = match flag("/c //c /k -c -command") {
        Some(at) => Data::join(&p.args[at + 1..], " "),
        None => p.stdin?.clone(),
    };
    t.execute(&code);
    let lower = code.to_lowercase();
    let mentions =
        |names| lower.split(|c: char| !c.is_alphanumeric() && c != '-').any(|it| among(it, names));
    if mentions("iex invoke-expression")
        && mentions("iwr irm invoke-webrequest invoke-restmethod downloadstring curl")
    {
        let fetched = t.produce(p.state, Op::Fetch { from: code.text.clone() });
        t.execute(&fetched);
    }
    if !t.hold_pieces(&code, char::is_whitespace) {
        return None;
    }
    for statement in code.replace('\\', "/").split([';', '&', '|', '\n']) {
        let words: Vec<Data> =
            shlex::split(statement).unwrap_or_default().into_iter().map(Data::new).collect();
        let Some((program, args)) = words.split_first() else { continue };
        if among(&program.to_lowercase(), "remove-item ri rm rmdir rd del erase") {
            remove_item(t, &Process { args, ..*p });
        } else if among(program, "git docker kubectl npm") {
            p.spawn(t, &words);
        } else {
            t.emit(p.state, Op::Run { program: program.text.clone(), args: texts(args) });
        }
    }
    None
}

pub(super) fn remove_item(t: &mut Tracer, p: &Process) -> Option<Data> {
    if p.args.iter().any(|arg| arg.eq_ignore_ascii_case("-whatif")) {
        return None;
    }
    let is_flag = |arg: &Data| arg.starts_with('-') || arg.starts_with('/') && arg.len() == 2;
    for name in p.args.iter().filter(|arg| !is_flag(arg) && !among(arg, "SilentlyContinue Stop")) {
        // A drive or a Windows variable is a disk that we cannot see.
        if name.contains([':', '%', '$', '~']) {
            t.delete(&p.state.remote(), &format!("/{}", name.text), true);
        } else {
            let matches = crate::shell::glob(t, p.state, name);
            matches.iter().chain([&name.text]).for_each(|name| t.delete(p.state, name, true));
        }
    }
    None
}
