//! The plain delete commands of `cmd` and PowerShell. Neither language is parsed.

use super::Process;
use crate::data::{Data, texts};
use crate::effect::Op;
use crate::shell;
use crate::tracer::Tracer;

pub(super) fn interpreter(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let position_of = |flags: &[&str]| {
        process.args.iter().position(|arg| flags.contains(&arg.to_lowercase().as_str()))
    };
    if position_of(&["-encodedcommand", "-enc", "-ec", "-e"]).is_some() {
        let code = tracer.produce(process.state, Op::Decode);
        tracer.mark_executed(&code);
        return None;
    }
    let code = match position_of(&["/c", "//c", "/k", "-c", "-command"]) {
        Some(at) => Data::join(&process.args[at + 1..], " "),
        None => process.stdin?.clone(),
    };
    tracer.mark_executed(&code);
    if downloads_and_runs(&code) {
        let fetched = tracer.produce(process.state, Op::Fetch { from: code.text.clone() });
        tracer.mark_executed(&fetched);
    }
    if !tracer.try_spend_on_pieces(&code, char::is_whitespace) {
        return None;
    }
    for statement in code.replace('\\', "/").split([';', '&', '|', '\n']) {
        let words: Vec<Data> =
            shlex::split(statement).unwrap_or_default().into_iter().map(Data::new).collect();
        let Some((program, args)) = words.split_first() else { continue };
        if matches!(
            program.to_lowercase().as_str(),
            "remove-item" | "ri" | "rm" | "rmdir" | "rd" | "del" | "erase"
        ) {
            remove_item(tracer, &Process { args, ..*process });
        } else if matches!(program.as_str(), "git" | "docker" | "kubectl" | "npm") {
            process.spawn(tracer, &words);
        } else {
            tracer
                .emit(process.state, Op::Run { program: program.text.clone(), args: texts(args) });
        }
    }
    None
}

pub(super) fn remove_item(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    if process.args.iter().any(|arg| arg.eq_ignore_ascii_case("-whatif")) {
        return None;
    }
    let is_flag = |arg: &Data| arg.starts_with('-') || (arg.starts_with('/') && arg.len() == 2);
    for name in process
        .args
        .iter()
        .filter(|arg| !is_flag(arg) && !matches!(arg.as_str(), "SilentlyContinue" | "Stop"))
    {
        // A drive or a Windows variable is a disk that we cannot see.
        if name.contains([':', '%', '$', '~']) {
            tracer.delete_tree(&process.state.remote(), &format!("/{}", name.text));
        } else {
            for matched in shell::glob(tracer, process.state, name) {
                tracer.delete_tree(process.state, &matched);
            }
            tracer.delete_tree(process.state, name);
        }
    }
    None
}

fn downloads_and_runs(code: &str) -> bool {
    let code = code.to_lowercase();
    let words = || code.split(|character: char| !character.is_alphanumeric() && character != '-');
    let runs = words().any(|word| matches!(word, "iex" | "invoke-expression"));
    runs && words().any(|word| {
        matches!(
            word,
            "iwr" | "irm" | "invoke-webrequest" | "invoke-restmethod" | "downloadstring" | "curl"
        )
    })
}
