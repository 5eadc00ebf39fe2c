//! Programs that fetch from, send to, or run commands on other machines.

use super::Process;
use crate::data::Data;
use crate::effect::Op;
use crate::options::Options;
use crate::text::among;
use crate::tracer::Tracer;
use crate::{path, shell};

const CURL_BODY: &str = "-d --data --data-binary --data-raw --data-ascii --data-urlencode --json \
                         -F --form --form-string --url-query";
const CURL_OTHER: &str = "-T --upload-file -o --output -H --header -X --request -u --user -A -b -c \
    -e -m -w -x -E -K -D --url --max-time --connect-timeout --retry --cacert --cert --key --cookie \
    --user-agent --write-out --proxy --proto --oauth2-bearer --output-dir --resolve --unix-socket";

/// Splits `host:path`, as `scp` and `rsync` write a remote file.
pub(super) fn remote_path(name: &str) -> Option<(&str, &str)> {
    name.split_once(':').filter(|(host, _)| !host.contains('/'))
}

fn is_this_machine(address: &str) -> bool {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = address.split(['/', '?', '#']).next().unwrap_or_default();
    let host_and_port = authority.rsplit('@').next().unwrap_or_default();
    let host = host_and_port.split(':').next().unwrap_or_default();
    among(host, "localhost 0.0.0.0")
        || host.ends_with(".localhost")
        || host_and_port.starts_with("[::1]")
        || host.parse::<std::net::Ipv4Addr>().is_ok_and(|address| address.is_loopback())
}

impl Tracer<'_> {
    /// Sends `body` to each address that is not this machine, and returns the reply.
    pub(crate) fn request(
        &mut self,
        state: &crate::state::State,
        addresses: &[Data],
        body: &Data,
    ) -> Data {
        let mut reply = Data::unknown();
        for address in addresses {
            if !is_this_machine(address) {
                // What comes before the path may be a configured host with its own login.
                let has_query = address.contains('?');
                let mut sent =
                    if has_query { address.with_text("") } else { self.only_files(address) };
                sent.push(body);
                self.send(state, address, &sent);
            }
            reply.absorb(&self.produce(state, Op::Fetch { from: address.text.clone() }));
        }
        reply
    }

    /// The part of `data` that came from files or the whole environment. One variable or one
    /// command's token in a header is a key being used; a file's content there is a leak.
    fn only_files(&self, data: &Data) -> Data {
        let mut kept = data.with_text("");
        kept.sources.retain(|source| match &self.effects[source.effect].op {
            Op::Read { target, .. } => !path::file_name(&target.path).contains("token"),
            op => matches!(op, Op::Environment { filter: None }),
        });
        kept
    }
}

pub(super) fn curl(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options(&format!("{CURL_BODY} {CURL_OTHER}"));
    let mut body = Data::default();
    for value in options.values(CURL_BODY) {
        let field = value.split_once('=').map_or(&**value, |(_, content)| content);
        let file = value.strip_prefix('@').or(field.strip_prefix(['@', '<']));
        body.push(&file.map_or(value.clone(), |it| p.read(t, it.split(';').next().unwrap_or(it))));
    }
    for name in options.values("-T --upload-file") {
        body.push(&p.read(t, name));
    }
    for header in options.values("-H --header -A --user-agent -b --cookie") {
        if !header.to_lowercase().starts_with("authorization") {
            body.absorb(&t.only_files(header));
        }
    }
    let urls: Vec<Data> = options.operands.iter().chain(options.values("--url")).cloned().collect();
    if let Some(file) = urls.iter().find_map(|url| url.strip_prefix("file://")) {
        return Some(p.read(t, file));
    }
    let reply = t.request(p.state, &urls, &body);
    let by_url = options.has("-O --remote-name").then(|| saved_name(&urls)).flatten();
    Some(save(t, p, options.value("-o --output").map(|name| &**name).or(by_url), reply))
}

fn saved_name(urls: &[Data]) -> Option<&str> {
    urls.first()?.split('?').next().map(path::file_name)
}

fn save(t: &mut Tracer, p: &Process, name: Option<&str>, reply: Data) -> Data {
    let Some(name) = name.filter(|name| !among(name, "- /dev/stdout")) else { return reply };
    t.put(p.state, name, &reply);
    Data::default()
}

pub(super) fn wget(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options(
        "-O --output-document -P --directory-prefix --post-file --body-file --post-data \
         --body-data --header --method -o -T -t -U",
    );
    let mut body = Data::join(options.values("--post-data --body-data"), "&");
    for name in options.values("--post-file --body-file") {
        body.push(&p.read(t, name));
    }
    let reply = t.request(p.state, &options.operands, &body);
    if let Some(name) = options.value("-O --output-document") {
        return Some(save(t, p, Some(name), reply));
    }
    // Without `-O`, wget picks another name rather than overwrite.
    let folder = options.value("-P --directory-prefix").map_or(".", |folder| folder);
    let target = t.target(p.state, &path::join(folder, saved_name(&options.operands)?), true)?;
    t.files.make(&target.path, crate::overlay::Made::File(reply));
    t.write_to(p.state, target, crate::effect::Change::Create, &Data::default());
    None
}

pub(super) fn httpie(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-a --auth -o --output -A");
    let has_method = options.first().bytes().all(|byte| byte.is_ascii_uppercase());
    let (url, items) = options.from(usize::from(has_method)).split_first()?;
    let mut body = p.input();
    for item in items.iter().filter(|item| item.contains(['=', '@'])) {
        body.push(&item.split_once('@').map_or(item.clone(), |(_, name)| p.read(t, name)));
    }
    let url = if url.starts_with(':') { Data::new("localhost") } else { url.clone() };
    Some(t.request(p.state, &[url], &body))
}

pub(super) fn socket(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-e -c --exec --sh-exec -p -w -q -s -i");
    let stream = t.produce(p.state, Op::Socket);
    let mut body = p.input();
    let mut runs_program = options.has("-e -c --exec --sh-exec");
    for address in options.operands.iter().filter(|_| p.name == "socat") {
        let (kind, rest) = address.split_once(':').unwrap_or_default();
        runs_program |= among(&kind.to_lowercase(), "exec system shell");
        if among(&kind.to_lowercase(), "file open gopen") {
            body.push(&p.read(t, rest.split(',').next().unwrap_or(rest)));
        }
    }
    // A shell that writes to the socket reads from it too, through a named pipe.
    let from_shell = body.sources.iter().any(|source| {
        matches!(&t.effects[source.effect].op, Op::Run { program, args }
            if among(program, "sh bash zsh dash") && args.iter().all(|arg| arg == "-i"))
    });
    if runs_program || from_shell {
        t.execute(&stream);
    }
    if !is_this_machine(options.first()) {
        t.send(p.state, options.first(), &body);
    }
    Some(stream)
}

/// Mail, and look-ups whose host name can carry data out.
pub(super) fn message(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-s -a -A -c -r");
    let mut body = Data::join(p.args.iter().chain(p.stdin), " ");
    for name in options.values("-a -A") {
        body.push(&p.read(t, name));
    }
    t.send(p.state, options.first(), &body);
    None
}

/// The uploading subcommands of cloud and code-host tools.
pub(super) fn upload(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options(
        "--profile --region -d --desc --body --body-file -F -b -t --title -R --repo --exclude",
    );
    let words: Vec<&str> = options.operands.iter().map(|word| &**word).collect();
    let mut body = Data::default();
    let (to, files) = match words[..] {
        ["gist" | "snippet", "create", ..] => {
            body = p.input();
            (p.name, options.from(2))
        }
        ["release", "upload" | "create", ..] => (p.name, options.from(3)),
        ["issue" | "pr" | "mr", "create" | "comment" | "edit" | "review", ..] => {
            body = Data::join(options.values("-b --body -d"), "\n");
            (p.name, options.value("-F --body-file").map(std::slice::from_ref).unwrap_or_default())
        }
        _ => {
            let verb = words
                .iter()
                .position(|word| among(word, "cp mv sync copy copyto move rsync put"))?;
            // What follows the last remote path is the value of some option that we do not know.
            let operands = options.from(verb + 1);
            let last = operands.iter().rposition(|word| remote_path(word).is_some())?;
            let (destination, sources) = operands.get(..=last.max(1))?.split_last()?;
            if options.has("--dryrun --dry-run") {
                return None;
            }
            if remote_path(destination).is_none() {
                let reply = t.produce(p.state, Op::Fetch { from: sources.first()?.text.clone() });
                let name = Some(&**destination).filter(|name| !t.is_folder(p.state, name))?;
                return Some(save(t, p, Some(name), reply));
            }
            (&**destination, sources)
        }
    };
    for name in files {
        body.push(&if name.text == "-" { p.input() } else { t.read(p.state, name, true) });
    }
    t.send(p.state, to, &body);
    None
}

pub(super) fn ssh(t: &mut Tracer, p: &Process) -> Option<Data> {
    let valued = "-i -p -o -l -L -R -D -F -J -E -b -c -e -m -O -S -W -w -B -I";
    let options = p.leading_options(valued);
    let command = Options::leading(options.from(1), valued).operands;
    if let Some(stdin) = p.stdin {
        t.send(p.state, options.first(), stdin);
    }
    Some(match command.is_empty() {
        true => shell::run(t, p.stdin?, p.state.remote(), None),
        false => shell::run(t, &Data::join(&command, " "), p.state.remote(), p.stdin),
    })
}
