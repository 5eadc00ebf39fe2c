//! Package managers and environment managers that run a program or a `package.json` script.

use std::rc::Rc;

use super::{Process, scripts, spawn};
use crate::data::Data;
use crate::options::Options;
use crate::overlay::Made;
use crate::text::among;
use crate::tracer::{MAX_FILE, Tracer};
use crate::{path, shell};

const FOLDER: &str = "--prefix -C --dir --cwd";
const BUILT_IN: &str = "install i ci add remove rm uninstall update up upgrade publish unpublish \
    link unlink init create ls list audit outdated why info view config set pack version npm";

pub(super) fn node_manager(t: &mut Tracer, p: &Process) -> Option<Data> {
    if p.name == "bun" && p.args.first().is_some_and(|it| among(it, "-e --eval -p --print")) {
        return scripts::interpreter(t, p);
    }
    let options = p.leading_options(&format!("{FOLDER} -w --workspace -F --filter"));
    let (script, args) = match options.first() {
        "exec" | "x" | "dlx" => return npx(t, &Process { args: options.from(1), ..*p }),
        verb if among(verb, BUILT_IN) => return None,
        "run" | "run-script" => {
            let rest = Options::leading(options.from(1), FOLDER);
            (rest.first().to_owned(), rest.from(1).to_vec())
        }
        "t" => ("test".to_owned(), options.from(1).to_vec()),
        other => (other.to_owned(), options.from(1).to_vec()),
    };
    let elsewhere = p.options("").has("-w --workspace --workspaces -F --filter -r --recursive");
    let folder = p.options(FOLDER).value(FOLDER).map_or(".".to_owned(), |it| it.text.clone());
    let output = (!elsewhere).then(|| run_script(t, p, &folder, &script, &args)).flatten();
    // Without such a script, the others run the program of that name.
    let words: Vec<Data> = [Data::new(script)].into_iter().chain(args).collect();
    output.or_else(|| (p.name != "npm").then(|| p.spawn(t, &words)))
}

fn run_script(
    t: &mut Tracer,
    p: &Process,
    folder: &str,
    name: &str,
    args: &[Data],
) -> Option<Data> {
    let start = t.target(p.state, folder, true).filter(|target| !target.remote)?.path;
    let mut manifests = path::ancestors(&start).map(|folder| path::join(folder, "package.json"));
    let manifest = manifests.find(|file| t.files.kind(file).is_some())?;
    let mut state = p.state.child();
    state.cwd = path::parent(&manifest)?.into();
    let text = if let Some(Made::File(written)) = t.files.made(&manifest) {
        written.text.clone()
    } else {
        state.script = Some(Rc::from(manifest.as_str()));
        t.content(&manifest, MAX_FILE)?
    };
    let package: serde_json::Value =
        serde_json::from_str(text.trim_start_matches('\u{FEFF}')).ok()?;
    let code_of = |name: &str| package["scripts"][name].as_str();
    let running = format!("{manifest}#{name}");
    code_of(name).filter(|_| !t.running.contains(&running))?;
    t.running.push(running);
    let extra = args.iter().filter(|arg| arg.text != "--").map(|arg| &**arg);
    let extra = shlex::try_join(extra).unwrap_or_default();
    let mut output = Data::default();
    for (stage, extra) in [("pre", ""), ("", extra.as_str()), ("post", "")] {
        if let Some(code) = code_of(&format!("{stage}{name}")) {
            output.push(&shell::run(
                t,
                &Data::new(format!("{code} {extra}")),
                state.clone(),
                p.stdin,
            ));
        }
    }
    t.running.pop();
    Some(output)
}

pub(super) fn npx(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.leading_options("-p --package -c --call --from --with --python");
    if let Some(code) = options.value("-c --call") {
        return Some(shell::run(t, code, p.state.child(), p.stdin));
    }
    let mut words = options.operands;
    let package = words.first_mut()?;
    if let Some(version) = package.rfind('@').filter(|at| *at > 0) {
        package.text.truncate(version);
    }
    if package.text == "del" {
        package.text.push_str("-cli");
    }
    Some(p.spawn(t, &words))
}

/// `uv run X`, `bundle exec X`, `doppler run -- X` and the like.
pub(super) fn runner(t: &mut Tracer, p: &Process) -> Option<Data> {
    let valued = "--with --python -p --project --directory --env-file --extra --group --package \
                  -n --name -e -C --spec --environment --service -c --config";
    let outer = p.leading_options(valued);
    let rest = match outer.first() {
        "run" | "exec" | "x" => outer.from(1),
        "tool" => outer.from(2),
        _ if p.name == "dotenv" => outer.from(0),
        _ => return None,
    };
    let options = Options::leading(rest, valued);
    let mut words = options.operands.clone();
    if among(p.name, "mise aws-vault direnv") && options.separator.is_none() {
        words.drain(
            ..words
                .iter()
                .position(|word| word.text == "--")
                .map_or(1.min(words.len()), |at| at + 1),
        );
    }
    if words.first()?.ends_with(".py") || words[0].text == "-" {
        words.insert(0, Data::new("python"));
    }
    let mut state = p.state.clone();
    if let Some(folder) = options.value("--directory").or(outer.value("--directory")) {
        state.cwd = path::join(&state.cwd, folder).into();
    }
    Some(spawn(t, &state, &words, p.stdin))
}
