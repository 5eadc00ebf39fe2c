//! Programs that print what they read, more or less changed.

use super::Process;
use crate::data::Data;
use crate::effect::{Change, Op};
use crate::shell;
use crate::text::{UNKNOWN, among, unescape};
use crate::tracer::Tracer;

/// Some of the lines come out. Keeping them all errs on the side of seeing too much.
pub(super) fn select_lines(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options(match p.name {
        "head" | "tail" => "-n --lines -c --bytes",
        "sort" => "-o --output -k --key -t -T -S",
        _ => "",
    });
    let content = p.read_all(t, &options.operands);
    if let Some(name) = options.value("-o --output") {
        let edits = t.derives_from(p.state, &content, name);
        t.write(
            p.state,
            name,
            if edits { Change::Edit } else { Change::Replace },
            &content.blurred(),
        );
        return Some(Data::default());
    }
    let few_bytes = options.value("-c --bytes").and_then(|count| count.parse::<u8>().ok());
    Some(if few_bytes.is_some_and(|count| count <= 12) { content.illegible() } else { content })
}

pub(super) fn reformat(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options(if p.name == "iconv" { "-f -t" } else { "-w" });
    let content = p.read_all(t, &options.operands);
    Some(if options.has("-q --brief") { Data::unknown() } else { content.blurred() })
}

pub(super) fn encode(t: &mut Tracer, p: &Process) -> Option<Data> {
    if p.name == "openssl" {
        return openssl(t, p);
    }
    let options = p.options("-w --wrap -o --output -r --recipient -c -l -s --passphrase");
    let decodes = match p.name {
        "xxd" => p.args.iter().any(|arg| arg.starts_with("-r")),
        "rev" | "uudecode" => true,
        _ => options.has("-d -D --decode --decrypt"),
    };
    if p.name == "gpg" && !decodes {
        return None;
    }
    let files = if p.name == "xxd" { p.options("-c -l -s -g").operands } else { options.operands };
    let mut content = p.read_all(t, &files).blurred();
    if decodes {
        content.absorb(&t.produce(p.state, Op::Decode));
    }
    Some(content)
}

fn openssl(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-in -out -keyout -connect -k -pass");
    let flag = |names| p.args.iter().any(|arg| among(arg, names));
    if options.first() == "s_client" {
        t.send(p.state, options.value("-connect").map_or("", |host| host), &p.input());
        return Some(t.produce(p.state, Op::Socket));
    }
    let repeats =
        among(options.first(), "enc base64 rsa pkey ec") || options.first().starts_with("aes");
    let mut content = match options.value("-in").map_or("-", |name| name) {
        _ if !repeats || flag("-pubout -pubin") || flag("-noout") && !flag("-text") => {
            Data::unknown()
        }
        name => p.read(t, name).blurred(),
    };
    if flag("-d") {
        content.absorb(&t.produce(p.state, Op::Decode));
    }
    options.values("-out -keyout").for_each(|name| t.put(p.state, name, &content));
    Some(if options.has("-out") { Data::default() } else { content })
}

pub(super) fn tr(t: &mut Tracer, p: &Process) -> Option<Data> {
    let (options, input) = (p.options(""), p.input());
    match &options.operands.iter().map(|set| unescape(set)).collect::<Vec<_>>()[..] {
        [from, to] if from.len() == 1 && to.len() == 1 => {
            Some(input.with_text(input.replace(from, to)))
        }
        [set] if options.has("-d") && set.len() <= 2 && !options.has("-c") => {
            Some(input.with_text(input.replace(|c| set.contains(c), "")))
        }
        // A rotation of the alphabet hides text as well as base64 does.
        [_, to] if to.to_lowercase().contains("n-za-m") => Some(t.produce(p.state, Op::Decode)),
        _ => Some(input.blurred()),
    }
}

pub(super) fn cut(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-d --delimiter -f --fields -c --characters -b");
    let content = p.read_all(t, &options.operands);
    let is = |names, expected| options.value(names).is_some_and(|value| value.text == expected);
    let names_only = is("-d --delimiter", "=") && is("-f --fields", "1");
    Some(if names_only { Data::unknown() } else { content.blurred() })
}

pub(super) fn sed(t: &mut Tracer, p: &Process) -> Option<Data> {
    // `-i` takes its suffix attached (GNU) or, when empty, as the next argument (BSD).
    let is_in_place = |arg: &Data| {
        let cluster =
            arg.strip_prefix('-').map(|it| it.trim_start_matches(['n', 'r', 'E', 's', 'z']));
        arg.starts_with("--in-place") || cluster.is_some_and(|rest| rest.starts_with('i'))
    };
    let in_place = p.args.iter().find(|arg| is_in_place(arg));
    let others = p.args.iter().filter(|arg| !is_in_place(arg) && !arg.is_empty());
    let options = crate::options::Options::parse(
        &others.cloned().collect::<Vec<_>>(),
        "-e --expression -f --file -l",
    );
    let (script, files) = match options.has("-e --expression -f --file") {
        true => (Data::join(options.values("-e --expression"), "\n"), options.from(0)),
        false => (options.operands.first()?.clone(), options.from(1)),
    };
    if let Some(flag) = in_place {
        let keeps_backup = !flag.ends_with('i') && flag.text != "--in-place";
        let empties = among(script.trim(), "d 1,$d /.*/d /^/d s/.*// s/.*//g") && !keeps_backup;
        for name in files {
            t.write(
                p.state,
                name,
                if empties { Change::Truncate } else { Change::Edit },
                &added_by(&script),
            );
        }
        return Some(Data::default());
    }
    let content = p.read_all(t, files);
    let kept = if hides_values(&script) { content.illegible() } else { content.blurred() };
    Some(Data::join([&kept, &added_by(&script), &kept], ""))
}

/// The text that a `sed` or `perl -p` script puts in, as opposed to what it looks for.
pub(super) fn added_by(script: &Data) -> Data {
    let (mut added, mut rest) = (String::new(), script.text.as_str());
    let field = |rest: &mut &str, end: char| {
        let mut escaped = false;
        let length = rest.find(|it| {
            let ends = !escaped && it == end;
            escaped = !escaped && it == '\\';
            ends
        });
        let (text, after) = rest.split_at(length.unwrap_or(rest.len()));
        *rest = after.strip_prefix(end).unwrap_or(after);
        unescape(text).replace('\\', "")
    };
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        match (letter, rest.chars().next()) {
            ('/', _) => drop(field(&mut rest, '/')),
            ('s', Some(end)) if end.is_ascii_punctuation() => {
                rest = &rest[1..];
                field(&mut rest, end);
                added.extend([field(&mut rest, end), "\n".to_owned()]);
                rest = rest.trim_start_matches(char::is_alphanumeric);
            }
            ('a' | 'i' | 'c', _) => added.push_str(&field(&mut rest, '\0')),
            _ => {}
        }
    }
    script.with_text(added)
}

/// Whether a `sed` script blanks what follows `=`, the usual way to list settings safely.
fn hides_values(script: &str) -> bool {
    let substitution = script.trim().strip_prefix('s').and_then(|rest| {
        let mut parts = rest.get(1..)?.split(rest.chars().next()?);
        Some((parts.next()?, parts.next()?))
    });
    substitution.is_some_and(|(pattern, replacement)| {
        let value =
            pattern.rsplit_once('=').map(|(_, value)| value.trim_start_matches(['\\', ')']));
        value.is_some_and(|value| among(value, ".* .*$ .+ .+$ .\\+")) && !replacement.contains('&')
    })
}

pub(super) fn awk(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("-F -v -f -i");
    let (program, files) = match options.has("-f") {
        true => (Data::unknown(), options.from(0)),
        false => (options.operands.first()?.clone(), options.from(1)),
    };
    if options.value("-i").is_some_and(|extension| extension.text == "inplace") {
        files.iter().for_each(|name| t.write(p.state, name, Change::Edit, &program));
        return None;
    }
    let mut output = p.read_all(t, files).blurred();
    for call in program.split("system(").skip(1) {
        let Some((literal, rest)) =
            call.trim_start().strip_prefix('"').and_then(|it| it.split_once('"'))
        else {
            continue;
        };
        let more =
            if rest.trim_start().starts_with(')') { String::new() } else { UNKNOWN.to_string() };
        output.push(&shell::run(t, &Data::new(unescape(literal) + &more), p.state.child(), None));
    }
    let splits_at_equals = options.value("-F").is_some_and(|separator| separator.text == "=");
    let prints_values = ["$0", "$2", "$NF"].iter().any(|field| program.contains(field));
    Some(if splits_at_equals && program.contains("$1") && !prints_values {
        output.illegible()
    } else {
        output
    })
}

pub(super) fn jq(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options("--arg --argjson --indent -o -p");
    let skipped =
        options.values("--arg --argjson").count() + usize::from(among(options.first(), "e eval"));
    let (filter, files) =
        options.from(skipped).split_first().map_or((".", &[][..]), |(it, rest)| (it, rest));
    if options.has("-i --inplace") {
        files.iter().for_each(|name| t.write(p.state, name, Change::Edit, &Data::new(filter)));
        return None;
    }
    let content = p.read_all(t, files);
    let names_only = filter.trim_end_matches("[]").ends_with("keys") || filter.ends_with("length");
    Some(if names_only { content.illegible() } else { content.blurred() })
}
