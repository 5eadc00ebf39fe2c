//! Database clients: the statements they are given, by flag, file, pipe or heredoc.

use super::Process;
use crate::data::Data;
use crate::effect::{Database, Op};
use crate::text::among;
use crate::tracer::Tracer;

fn query(t: &mut Tracer, p: &Process, database: Database, parts: &[Data]) -> Option<Data> {
    let statements = Data::join(parts.iter().chain(p.stdin), ";\n");
    t.needs(&statements);
    if !statements.is_empty() {
        t.emit(p.state, Op::Query { database, statements: statements.text });
    }
    None
}

pub(super) fn client(t: &mut Tracer, p: &Process) -> Option<Data> {
    let (inline, files) = match p.name {
        "mysql" | "mariadb" | "mycli" | "cockroach" | "cqlsh" => ("-e --execute", "--file"),
        "sqlcmd" => ("-Q -q", "-i"),
        "clickhouse" | "clickhouse-client" | "snowsql" => ("-q --query", "--queries-file"),
        _ => ("-c --command", "-f --file"),
    };
    // MySQL's `-pSECRET` is not a cluster of flags.
    let args: Vec<Data> = p.args.iter().filter(|arg| !arg.starts_with("-p")).cloned().collect();
    let options =
        crate::options::Options::parse(&args, &format!("{inline} {files} -h -U -u -d -D -S -P"));
    let mut parts: Vec<Data> = options.values(inline).cloned().collect();
    parts.extend(options.values(files).map(|name| p.read(t, name)));
    query(t, p, Database::Server, &parts)
}

pub(super) fn file_client(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-cmd -c -init -separator -s");
    let name = options.first();
    if among(name, " :memory:") || p.args.iter().any(|arg| arg.ends_with("-readonly")) {
        return None;
    }
    let file = t.target(p.state, name.strip_prefix("file:").unwrap_or(name), true)?;
    let mut parts: Vec<Data> =
        options.values("-cmd -c -s").chain(options.from(1)).cloned().collect();
    for part in &mut parts {
        if let Some(script) = part.strip_prefix(".read ") {
            *part = p.read(t, script.trim());
        }
    }
    query(t, p, Database::File(file), &parts)
}

/// Tools that run SQL as one of many subcommands.
pub(super) fn subcommand(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("--command -c -q --query --file");
    let verb =
        options.operands.iter().position(|word| among(word, "query execute shell dbshell sql"))?;
    if options.has("--local --dry_run") {
        return None;
    }
    if (p.name, verb, options.first()) == ("manage.py", 0, "shell") {
        let setting = crate::inline::Setting::new(p.state);
        let code = options.value("-c --command").or(p.stdin)?;
        query(t, p, Database::Objects, std::slice::from_ref(code));
        return Some(crate::inline::run(t, crate::Language::Python, code, &setting));
    }
    let mut parts: Vec<Data> =
        options.values("--command -c -q --query").chain(options.from(verb + 1)).cloned().collect();
    parts.extend(options.values("--file").map(|name| p.read(t, name)));
    query(t, p, Database::Server, &parts)
}

pub(super) fn mongo(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("--eval -f --file --host -u -p");
    let mut parts: Vec<Data> = options.values("--eval").cloned().collect();
    let scripts = options.operands.iter().filter(|name| name.ends_with(".js"));
    parts.extend(scripts.chain(options.values("-f --file")).map(|name| p.read(t, name)));
    query(t, p, Database::Objects, &parts)
}

/// Each piped line is a command, the same as if it were given as arguments.
pub(super) fn redis(t: &mut Tracer, p: &Process) -> Option<Data> {
    let stdin = p.stdin?;
    t.needs(stdin);
    if !t.hold_pieces(stdin, char::is_whitespace) {
        return None;
    }
    for line in stdin.lines() {
        let args = line.split_whitespace().map(str::to_owned).collect();
        t.emit(p.state, Op::Run { program: p.name.to_owned(), args });
    }
    None
}

pub(super) fn rails(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-e --environment");
    match options.first() {
        "runner" | "r" | "console" | "c" => query(t, p, Database::Objects, options.from(1)),
        "dbconsole" | "db" => query(t, p, Database::Server, &[]),
        _ => None,
    }
}
