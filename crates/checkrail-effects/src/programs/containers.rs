//! Commands run in a container, a cluster or a hosted app.

use std::rc::Rc;

use super::{Process, spawn};
use crate::data::Data;
use crate::options::Options;
use crate::shell;
use crate::state::{Mount, Site};
use crate::text::{UNKNOWN_TEXT, among};
use crate::tracer::Tracer;

const GLOBAL: &str = "-H --host -c --context -f --file -p --project-name --profile --env-file \
                      --project-directory --config --log-level";
const RUN: &str = "-e --env -u --user -w --workdir -v --volume --mount -p --publish --name --network \
    --net --env-file --entrypoint --platform -l --label -m --memory --cpus -h --hostname --add-host \
    --cap-add --device --gpus --restart --pull --link --volumes-from --index --security-opt --pid";

pub(super) fn docker(t: &mut Tracer, p: &Process) -> Option<Data> {
    let mut global = p.leading_options(GLOBAL);
    let mut is_compose = p.name.ends_with("-compose");
    if among(global.first(), "compose container") {
        is_compose = global.first() == "compose";
        global = Options::leading(global.from(1), GLOBAL);
    }
    if !among(global.first(), "exec run") {
        return None;
    }
    let options = Options::leading(global.from(1), RUN);
    let site = match global.first() {
        "run" if !is_compose && !options.has("--volumes-from") => {
            Site::Container(Rc::new(mounts(t, p, &options)))
        }
        _ => Site::Remote,
    };
    let folder = options.value("-w --workdir").map_or(UNKNOWN_TEXT, |folder| folder);
    let command = options.value("--entrypoint").into_iter().chain(options.from(1));
    let words: Vec<Data> = command.filter(|word| word.text != "--").cloned().collect();
    Some(spawn(t, &p.state.elsewhere(folder, site), &words, p.stdin))
}

fn mounts(t: &Tracer, p: &Process, options: &Options) -> Vec<Mount> {
    let volumes = options.values("-v --volume").filter_map(|volume| {
        let mut parts = volume.split(':');
        let pair = (parts.next()?, parts.next()?);
        (parts.next() != Some("ro")).then_some(pair)
    });
    let described = options.values("--mount").filter_map(|mount| {
        let field = |keys| {
            let mut fields = mount.split(',').filter_map(|field| field.split_once('='));
            fields.find(|(key, _)| among(key, keys)).map(|(_, value)| value)
        };
        Some((field("source src")?, field("target dst destination")?))
    });
    let mount = |(source, inside): (&str, &str)| Mount {
        inside: inside.to_owned(),
        host: (source.starts_with(['/', '.']) && p.state.is_local())
            .then(|| t.target(p.state, source, true).map(|target| target.path))
            .flatten(),
    };
    volumes.chain(described).map(mount).collect()
}

pub(super) fn kubectl(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-n --namespace -c --container --context --kubeconfig --image --env");
    let site = match options.first() {
        "exec" | "rsh" | "debug" => Site::Remote,
        "run" => Site::Container(Rc::default()),
        _ => return None,
    };
    let words = options.from(options.separator.unwrap_or(2));
    Some(spawn(t, &p.state.elsewhere(UNKNOWN_TEXT, site), words, p.stdin))
}

pub(super) fn hosted(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-a --app -C --command -c -r --remote");
    let code = match options.first() {
        "run" => {
            let command = Options::leading(p.args.get(1..)?, "-a --app -r --remote");
            Data::join(&command.operands, " ")
        }
        "ssh" => options.value("-C --command -c")?.clone(),
        "pg:psql" | "postgres" => return super::databases::client(t, p),
        _ => return None,
    };
    Some(shell::run(t, &code, p.state.remote(), p.stdin))
}
