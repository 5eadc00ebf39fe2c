//! `fd`, followed as the `find` command that does the same.

use super::{Process, find};
use crate::data::Data;
use crate::options::Options;
use crate::tracer::Tracer;

pub(super) fn fd(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let exec_flag = process
        .args
        .iter()
        .position(|arg| matches!(arg.as_str(), "-x" | "-X" | "--exec" | "--exec-batch"));
    let (own, command) = process.args.split_at(exec_flag.unwrap_or(process.args.len()));
    let options = Options::parse(
        own,
        &["-e", "--extension", "-t", "--type", "-d", "--max-depth", "-E", "--exclude"],
    );
    let mut words: Vec<Data> = options.operands_from(1).to_vec();
    let mut add = |parts: &[&str]| words.extend(parts.iter().copied().map(Data::new));
    // A regular expression counts only if it is plain text. Leaving it out can only select more.
    let text =
        options.first_operand().trim_start_matches('^').trim_end_matches('$').replace("\\.", ".");
    if options.has(&["-g", "--glob"]) {
        add(&["-iname", options.first_operand()]);
    } else if text != "." && !text.contains(['*', '+', '?', '[', '(', '|', '\\']) {
        add(&["-iname", &format!("*{text}*")]);
    }
    let extensions: Vec<&Data> = options.values(&["-e", "--extension"]).collect();
    if let [extension] = extensions[..] {
        add(&["-name", &format!("*.{}", extension.trim_start_matches('.'))]);
    }
    if let Some(kind) = options.value(&["-t", "--type"]).and_then(|kind| kind.get(..1)) {
        add(&["-type", if matches!(kind, "d" | "l") { kind } else { "f" }]);
    }
    add(&["-mindepth", "1"]);
    if !options.has(&["-H", "--hidden", "-u", "--unrestricted"]) {
        add(&["!", "-path", "*/.*"]);
    }
    if let Some(command) = command.get(1..) {
        words.push(Data::new("-exec"));
        words.extend_from_slice(command);
        let has_placeholder = command.iter().any(|word| word.contains("{}"));
        words.push(Data::new(if has_placeholder { ";" } else { "+" }));
    }
    find::find(tracer, &Process { args: &words, ..*process })
}
