//! Shells and interpreters: finding the code they are given, and following it.

use std::rc::Rc;

use super::{Process, spawn};
use crate::data::Data;
use crate::effect::Change;
use crate::inline::{self, Language, Setting};
use crate::options::Options;
use crate::overlay::Made;
use crate::state::State;
use crate::text::among;
use crate::tracer::{MAX_FILE, Tracer};
use crate::{path, shell};

const SHELLS: &str = "sh bash zsh dash ksh ash";

/// A file of code that the call runs.
pub(crate) struct Script {
    path: String,
    code: Data,
    /// Set unless the call wrote the file itself.
    pub on_disk: Option<Rc<str>>,
}

impl Script {
    pub fn load(t: &mut Tracer, state: &State, name: &str, stdin: Option<&Data>) -> Option<Self> {
        if among(name, "- /dev/stdin") {
            return Some(Self { path: name.to_owned(), code: stdin?.clone(), on_disk: None });
        }
        let target = t.target(state, name, true)?;
        if let Some(Made::File(code)) = t.files.made(&target.path) {
            return Some(Self {
                code: code.clone(),
                path: target.path,
                on_disk: state.script.clone(),
            });
        }
        let path = Some(t.files.origin(&target.path)).filter(|_| !target.remote)?;
        if is_installed(t, &path) {
            return None;
        }
        let code = t.content(&path, MAX_FILE)?;
        if code.len() >= MAX_FILE {
            t.unreadable(format!("it runs a script of more than {} MB", MAX_FILE >> 20));
        }
        // Bash would choke on these, but only after running part of each line.
        let code = code.trim_start_matches('\u{FEFF}').replace("\r\n", "\n");
        Some(Self { on_disk: Some(path.as_str().into()), path, code: Data::new(code) })
    }

    /// Follows the code, unless this script is already running.
    pub fn run<T>(
        &self,
        t: &mut Tracer,
        follow: impl FnOnce(&mut Tracer, &Data) -> T,
    ) -> Option<T> {
        if t.running.contains(&self.path) {
            return None;
        }
        t.running.push(self.path.clone());
        let result = follow(t, &self.code);
        t.running.pop();
        Some(result)
    }
}

/// A tool that someone installed is an unknown program like any other, even if it is a script.
fn is_installed(t: &Tracer, file: &str) -> bool {
    if let Some(inside) = path::below(t.project, file) {
        return inside.split('/').any(|folder| among(folder, "node_modules .venv venv"));
    }
    let home = t.files.disk.variable("HOME").unwrap_or_default();
    let system = ["/bin", "/sbin", "/usr", "/etc", "/opt", "/nix", "/snap"];
    system.iter().any(|folder| path::contains(folder, file))
        || path::below(&home, file)
            .is_some_and(|inside| inside.starts_with('.') || inside.contains("/etc/profile.d/"))
}

/// Runs `./name` through the interpreter that its first line names, if it is a script we follow.
pub(super) fn by_path(t: &mut Tracer, program: &Data, p: &Process) -> Option<Data> {
    if !program.contains('/') {
        return None;
    }
    let target = t.target(p.state, program, true)?;
    let start = match t.files.made(&target.path) {
        Some(Made::File(code)) => code.clone(),
        _ if target.remote || is_installed(t, &target.named) => return None,
        _ => Data::new(t.content(&t.files.origin(&target.path), 128)?),
    };
    t.execute(&start);
    let first_line = start.trim_start_matches('\u{FEFF}').lines().next().unwrap_or_default();
    let interpreter = match first_line.strip_prefix("#!") {
        Some(line) => {
            let mut words = line.split_whitespace().map(path::file_name);
            words.find(|word| *word != "env" && !word.starts_with('-'))?
        }
        None if start.contains('\0') => return None,
        None => "sh",
    };
    let written_here = t.files.made(&target.path).is_some();
    let words = [Data::new(interpreter), program.clone()].into_iter().chain(p.args.to_vec());
    (written_here || among(interpreter, SHELLS)).then(|| p.spawn(t, &words.collect::<Vec<_>>()))
}

pub(super) fn shell(t: &mut Tracer, p: &Process) -> Option<Data> {
    let unsigned = |arg: &Data| match arg.strip_prefix('+') {
        Some("o" | "O") => Data::new("-O"),
        Some(_) => Data::new("-+"),
        None => arg.clone(),
    };
    let args: Vec<Data> = p.args.iter().map(unsigned).collect();
    let options = Options::leading(&args, "-o -O --rcfile --init-file");
    if options.has("-n") || options.asks_for_help() {
        return None;
    }
    let mut state = p.state.child();
    state.exits_on_error = options.has("-e");
    if options.has("-c --command") {
        if options.operands.len() > 1 {
            state.arguments = Rc::new(options.from(1).to_vec());
        }
        return Some(shell::run(t, options.operands.first()?, state, p.stdin));
    }
    if options.has("-s") || options.operands.is_empty() {
        Rc::make_mut(&mut state.arguments).extend_from_slice(options.from(0));
        return Some(shell::run(t, p.stdin?, state, None));
    }
    let script = Script::load(t, p.state, options.first(), p.stdin)?;
    state.script.clone_from(&script.on_disk);
    state.arguments = Rc::new(options.operands.clone());
    script.run(t, |t, code| shell::run(t, code, state, p.stdin))
}

pub(super) fn python(t: &mut Tracer, p: &Process) -> Option<Data> {
    // `-m` ends Python's own options.
    let end = p.args.iter().position(|arg| arg.text == "-m").map_or(p.args.len(), |at| at + 2);
    let options = Options::leading(p.args.get(..end)?, "-c -m -W -X");
    if let Some(module) = options.value("-m") {
        let words = [module].into_iter().chain(options.from(0)).chain(&p.args[end..]);
        return Some(p.spawn(t, &words.cloned().collect::<Vec<_>>()));
    }
    let operands = p.leading_options("-c -W -X").operands;
    follow(t, p, Language::Python, options.value("-c").cloned(), &operands)
}

pub(super) fn interpreter(t: &mut Tracer, p: &Process) -> Option<Data> {
    let (language, inline_flags, valued) = match p.name {
        "ruby" => (Language::Ruby, "-e", "-r -I -C"),
        "perl" => (Language::Perl, "-e -E", "-M -m -I"),
        "php" => (Language::Perl, "-r", "-d -c"),
        _ => (Language::JavaScript, "-e --eval -p --print -pe", "-r --require --import"),
    };
    // `-pi.bak` is `-p`, then `-i` with a suffix.
    let in_place = |arg: &Data| {
        let letters = arg
            .strip_prefix('-')
            .map(|it| it.trim_start_matches(['p', 'n', 'l', 'a', 'w', '0', '7']));
        among(p.name, "ruby perl") && letters.is_some_and(|rest| rest.starts_with('i'))
    };
    let args: Vec<Data> = p.args.iter().filter(|arg| !in_place(arg)).cloned().collect();
    let options = Options::leading(&args, &format!("{inline_flags} {valued}"));
    let mut code =
        options.has(inline_flags).then(|| Data::join(options.values(inline_flags), "\n"));
    let mut operands = options.from(0);
    if p.name == "php" && options.separator == Some(0) {
        operands = &[];
    }
    if p.name == "deno" {
        let (verb, rest) = operands.split_first()?;
        operands = &rest
            [rest.iter().take_while(|arg| arg.starts_with("--") || arg.text == "-A").count()..];
        code = (verb.text == "eval").then(|| operands.first().cloned()).flatten();
    }
    if args.len() < p.args.len() {
        let script =
            super::filters::added_by(&code.or_else(|| operands.split_off_first().cloned())?);
        operands.iter().for_each(|name| t.write(p.state, name, Change::Edit, &script));
        return None;
    }
    if among(p.name, "ruby perl") && options.has("-p -n") {
        return Some(p.read_all(t, operands).blurred());
    }
    if p.name != "php" && options.has("-c --check") {
        return None;
    }
    let mut setting = Setting::new(p.state);
    setting.prints_last_value = language == Language::JavaScript && options.has("-p --print -pe");
    match code {
        Some(code) if setting.prints_last_value => Some(inline::run(t, language, &code, &setting)),
        code => follow(t, p, language, code, operands),
    }
}

/// Follows code given inline, on standard input, or in a file that this same call wrote.
fn follow(
    t: &mut Tracer,
    p: &Process,
    language: Language,
    code: Option<Data>,
    operands: &[Data],
) -> Option<Data> {
    let mut setting = Setting { stdin: p.stdin, arguments: operands, ..Setting::new(p.state) };
    if let Some(code) = code {
        return Some(inline::run(t, language, &code, &setting));
    }
    setting.arguments = operands.get(1..).unwrap_or_default();
    let Some(name) = operands.first().filter(|name| name.text != "-") else {
        return Some(inline::run(t, language, p.stdin?, &Setting { stdin: None, ..setting }));
    };
    if name.starts_with("http://") || name.starts_with("https://") {
        let code = t.request(p.state, std::slice::from_ref(name), &Data::default());
        t.execute(&code);
        return None;
    }
    if let Some(Made::File(code)) = t.files.made(&t.target(p.state, name, true)?.path) {
        setting.skips_unknown_targets = true;
        return Some(inline::run(t, language, &code.clone(), &setting));
    }
    // Rules know `manage.py flush` and `artisan migrate:fresh` by the script's name.
    let words = [Data::new(path::file_name(name))].into_iter().chain(setting.arguments.to_vec());
    Some(spawn(t, p.state, &words.collect::<Vec<_>>(), p.stdin))
}
