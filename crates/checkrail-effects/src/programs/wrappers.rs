//! Programs that run another command.

use super::{Process, spawn};
use crate::data::Data;
use crate::effect::Op;
use crate::options::Options;
use crate::state::State;
use crate::text::{UNKNOWN_TEXT, among, unescape};
use crate::tracer::Tracer;
use crate::{path, shell};

/// The options that take a value, and how many operands come before the command.
fn shape(name: &str) -> Option<(&'static str, usize)> {
    Some(match name {
        "sudo" | "doas" | "pkexec" | "run0" => {
            ("-u --user -g --group -C -D --chdir -h --host -p --prompt -r -t -T -U -R", 0)
        }
        "timeout" => ("-s --signal -k --kill-after", 1),
        "nice" | "ionice" => ("-n --adjustment -c --class", 0),
        "stdbuf" => ("-i -o -e", 0),
        "time" => ("-f --format -o --output", 0),
        "exec" => ("-a", 0),
        "strace" | "ltrace" => ("-o -e -p -s -E -u", 0),
        "caffeinate" => ("-t -w", 0),
        "sshpass" => ("-p -f", 0),
        "systemd-run" => ("-u --unit -p --property -E", 0),
        "nsenter" | "wsl" => ("-t --target -d -u", 0),
        "taskset" | "chrt" | "chroot" | "gosu" | "su-exec" | "setarch" => ("", 1),
        "arch" | "microk8s" | "k3s" | "k0s" | "prlimit" | "numactl" | "valgrind" | "firejail"
        | "setpriv" | "entr" | "eatmydata" | "dumb-init" | "tini" | "command" | "nohup"
        | "setsid" | "busybox" | "toybox" | "unbuffer" | "chronic" | "shx" | "fakeroot"
        | "unshare" | "xvfb-run" | "noglob" | "nocorrect" | "torsocks" | "xcrun"
        | "proxychains" | "proxychains4" | "corepack" | "sail" | "coreutils" => ("", 0),
        _ => return None,
    })
}

pub(super) fn is_prefix(name: &str) -> bool {
    shape(name).is_some()
}

pub(super) fn prefix(t: &mut Tracer, p: &Process) -> Option<Data> {
    let (valued, skipped) = shape(p.name)?;
    let options = p.leading_options(valued);
    if p.name == "command" && options.has("-v -V") {
        return Some(Data::new(format!("/usr/bin/{}\n", options.first())));
    }
    let mut state = p.state.clone();
    let mut words = take_assignments(&mut state, options.from(skipped));
    words = words.strip_prefix(&[Data::new("--")]).unwrap_or(words);
    if p.name == "sudo" {
        if options.has("-l --list -v --validate") {
            return None;
        }
        if let Some(folder) = options.value("-D --chdir") {
            state.cwd = path::join(&state.cwd, folder).into();
        }
        if options.has("-s -i --shell --login") && words.len() <= 1 {
            return Some(shell::run(t, words.first().or(p.stdin)?, state.child(), None));
        }
    }
    Some(spawn(t, &state, words, p.stdin))
}

/// Applies leading `NAME=value` words, and returns the rest.
fn take_assignments<'a>(state: &mut State, mut words: &'a [Data]) -> &'a [Data] {
    while let Some((word, rest)) = words.split_first()
        && let Some((name, value)) = word.split_once('=')
    {
        state.export(name, word.with_text(value));
        words = rest;
    }
    words
}

pub(super) fn env(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.leading_options("-u --unset -C --chdir -S --split-string -P");
    let mut state = p.state.clone();
    if let Some(folder) = options.value("-C --chdir") {
        state.cwd = path::join(&state.cwd, folder).into();
    }
    let line = options.value("-S --split-string");
    if line.is_some_and(|line| !t.hold_pieces(line, char::is_whitespace)) {
        return None;
    }
    let split = line.and_then(|line| shlex::split(line));
    let mut words: Vec<Data> = split.into_iter().flatten().map(Data::new).collect();
    words.extend(options.operands.iter().skip_while(|word| word.text == "-").cloned());
    match take_assignments(&mut state, &words) {
        [] if options.has("-i") || options.asks_for_help() => None,
        [] => Some(t.produce(p.state, Op::Environment { filter: None })),
        command => Some(spawn(t, &state, command, p.stdin)),
    }
}

pub(super) fn xargs(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.leading_options(
        "-I -J -n --max-args -P --max-procs -L -d --delimiter -a --arg-file -s -E",
    );
    let input = match options.value("-a --arg-file") {
        Some(name) => p.read(t, name),
        None => p.stdin.cloned().unwrap_or_else(Data::unknown),
    };
    let placeholder = options.value("-I -J --replace").map(|it| &**it);
    let placeholder = placeholder.or(options.has("-i --replace").then_some("{}"));
    let delimiter = match options.value("-d --delimiter") {
        _ if options.has("-0 --null") => Some("\0".to_owned()),
        Some(delimiter) => Some(unescape(delimiter)),
        None => placeholder.map(|_| "\n".to_owned()),
    };
    let separates = |character: char| match &delimiter {
        Some(delimiter) => delimiter.is_empty() || delimiter.starts_with(character),
        None => character.is_whitespace(),
    };
    if !t.hold_pieces(&input, separates) {
        return None;
    }
    let items = match delimiter {
        Some(delimiter) => input.split(&delimiter).map(str::to_owned).collect(),
        None => shlex::split(&input).unwrap_or_else(|| vec![UNKNOWN_TEXT.to_owned()]),
    };
    let items: Vec<Data> =
        items.iter().filter(|it| !it.is_empty()).map(|it| input.with_text(it)).collect();
    let command =
        if options.operands.is_empty() { &[Data::new("echo")][..] } else { options.from(0) };
    let size = options.value("-n --max-args -L").and_then(|count| count.parse().ok());
    let size = if placeholder.is_some() { 1 } else { size.unwrap_or(usize::MAX).max(1) };
    let mut output = Data::default();
    for batch in items.chunks(size) {
        output.push(&spawn(t, p.state, &fill(command, placeholder, batch), None));
    }
    if items.is_empty() && placeholder.is_none() {
        output = spawn(t, p.state, command, None);
    }
    Some(output)
}

fn fill(command: &[Data], placeholder: Option<&str>, items: &[Data]) -> Vec<Data> {
    let Some(placeholder) = placeholder.filter(|text| !text.is_empty()) else {
        return [command, items].concat();
    };
    let filled = |word: &Data| match word.contains(placeholder) {
        true => Data::join(&word.split(placeholder).map(Data::new).collect::<Vec<_>>(), &items[0]),
        false => word.clone(),
    };
    let with_sources = |word: &Data| {
        let mut word = filled(word);
        word.absorb(&items[0]);
        word
    };
    let (program, args) = command.split_at(1);
    program.iter().map(filled).chain(args.iter().map(with_sources)).collect()
}

pub(super) fn parallel(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.leading_options("-j --jobs -P -n -N -I");
    let mut groups = options.operands.split(|word| word.text == ":::");
    let mut template = Data::join(groups.next()?, " ");
    let mut items: Vec<String> = groups.flatten().map(|item| item.text.clone()).collect();
    if items.is_empty() {
        if !t.hold_pieces(p.stdin?, |character| matches!(character, '\n' | '\0')) {
            return None;
        }
        items = p.stdin?.split_terminator(['\n', '\0']).map(str::to_owned).collect();
    }
    let runs_items = template.is_empty();
    if !template.contains("{}") {
        template.text.push_str(" {}");
    }
    let mut output = Data::default();
    for item in &items {
        if !t.step(template.len()) {
            break;
        }
        let quoted = if runs_items { item.into() } else { shlex::try_quote(item).ok()? };
        let code = template.with_text(template.replace("{}", &quoted));
        output.push(&shell::run(t, &code, p.state.child(), None));
    }
    Some(output)
}

/// Wrappers that hand their command to a shell as text.
pub(super) fn shell_text(t: &mut Tracer, p: &Process) -> Option<Data> {
    let command_flags = "-c --command --run";
    let code = match p.name {
        "watch" => Data::join(&p.leading_options("-n --interval").operands, " "),
        "hyperfine" | "concurrently" => {
            let options = p.options("-p --prepare -w --warmup -r --runs -n --names");
            Data::join(options.values("-p --prepare").chain(&options.operands), "\n")
        }
        "osascript" => {
            let script = Data::join(p.options("-e").values("-e"), "\n").text.replace("\\\"", "'");
            let commands = script
                .split("do shell script \"")
                .skip(1)
                .filter_map(|rest| rest.split('"').next());
            Data::new(commands.collect::<Vec<_>>().join("\n"))
        }
        "tmux" => {
            let options = Options::parse(p.args.get(1..)?, "-t -s -n -c -x -y");
            let runs =
                among(p.args.first()?, "send-keys send new new-session new-window split-window");
            let keys = options.operands.iter().filter(|key| !among(key, "Enter C-m C-c"));
            runs.then(|| Data::join(keys, " "))?
        }
        "flock" if !p.args.iter().any(|arg| arg.text == "-c") => {
            return Some(p.spawn(t, p.leading_options("-w --timeout -E").from(1)));
        }
        _ => {
            let options = p.options(&format!("{command_flags} -u -s -g"));
            match options.value(command_flags) {
                Some(code) => code.clone(),
                None if options.has("-u") => return Some(p.spawn(t, options.from(0))),
                None => p.stdin?.clone(),
            }
        }
    };
    Some(shell::run(t, &code, p.state.child(), None))
}
