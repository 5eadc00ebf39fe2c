//! Programs that print what they read, more or less changed.

use super::Process;
use crate::data::Data;
use crate::effect::{Change, Op};
use crate::shell;
use crate::text::{UNKNOWN, unescape};
use crate::tracer::Tracer;

/// Some of the lines come out. Keeping them all errs on the side of seeing too much.
pub(super) fn select_lines(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.options(match process.name {
        "head" | "tail" => &["-n", "--lines", "-c", "--bytes"],
        "sort" => &["-o", "--output", "-k", "--key", "-t", "-T", "-S"],
        _ => &[],
    });
    let content = process.read_all(tracer, &options.operands);
    if let Some(name) = options.value(&["-o", "--output"]) {
        let edits = tracer.derives_from(process.state, &content, name);
        let change = if edits { Change::Edit } else { Change::Replace };
        tracer.write(process.state, name, change, &content.blurred());
        return Some(Data::default());
    }
    let bytes = options.value(&["-c", "--bytes"]).and_then(|count| count.parse::<u8>().ok());
    let shows_little = bytes.is_some_and(|count| count <= shell::FEW_CHARACTERS);
    Some(if shows_little { content.illegible() } else { content })
}

pub(super) fn reformat(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.options(if process.name == "iconv" { &["-f", "-t"] } else { &["-w"] });
    let content = process.read_all(tracer, &options.operands);
    Some(if options.has(&["-q", "--brief"]) { Data::unknown() } else { content.blurred() })
}

pub(super) fn encode(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    if process.name == "openssl" {
        return openssl(tracer, process);
    }
    let options = process.options(&[
        "-w", "--wrap", "-o", "--output", "-r", "--recipient", "-c", "-l", "-s", "--passphrase",
    ]);
    let decodes = match process.name {
        "xxd" => process.args.iter().any(|arg| arg.starts_with("-r")),
        "rev" | "uudecode" => true,
        _ => options.has(&["-d", "-D", "--decode", "--decrypt"]),
    };
    if process.name == "gpg" && !decodes {
        return None;
    }
    let files = if process.name == "xxd" {
        process.options(&["-c", "-l", "-s", "-g"]).operands
    } else {
        options.operands
    };
    let mut content = process.read_all(tracer, &files).blurred();
    if decodes {
        content.absorb(&tracer.produce(process.state, Op::Decode));
    }
    Some(content)
}

fn openssl(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.options(&["-in", "-out", "-keyout", "-connect", "-k", "-pass"]);
    // OpenSSL's long options have one dash, so they are looked for as whole words.
    let has_word = |word: &str| process.args.iter().any(|arg| arg.text == word);
    if options.first_operand() == "s_client" {
        tracer.send(process.state, options.value_or(&["-connect"], ""), &process.input());
        return Some(tracer.produce(process.state, Op::Socket));
    }
    let repeats = matches!(options.first_operand(), "enc" | "base64" | "rsa" | "pkey" | "ec")
        || options.first_operand().starts_with("aes");
    let only_public = has_word("-pubout") || has_word("-pubin");
    let prints_nothing = has_word("-noout") && !has_word("-text");
    let mut content = if repeats && !only_public && !prints_nothing {
        process.read(tracer, options.value_or(&["-in"], "-")).blurred()
    } else {
        Data::unknown()
    };
    if has_word("-d") {
        content.absorb(&tracer.produce(process.state, Op::Decode));
    }
    for name in options.values(&["-out", "-keyout"]) {
        tracer.put(process.state, name, &content);
    }
    Some(if options.has(&["-out"]) { Data::default() } else { content })
}

pub(super) fn tr(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.options(&[]);
    let input = process.input();
    let sets: Vec<String> = options.operands.iter().map(|set| unescape(set)).collect();
    match sets.as_slice() {
        [from, to] if from.len() == 1 && to.len() == 1 => {
            Some(input.with_text(input.replace(from, to)))
        }
        [set] if options.has(&["-d"]) && set.len() <= 2 && !options.has(&["-c"]) => {
            Some(input.with_text(input.replace(|character| set.contains(character), "")))
        }
        // A rotation of the alphabet hides text as well as base64 does.
        [_, to] if to.to_lowercase().contains("n-za-m") => {
            Some(tracer.produce(process.state, Op::Decode))
        }
        _ => Some(input.blurred()),
    }
}

pub(super) fn cut(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options =
        process.options(&["-d", "--delimiter", "-f", "--fields", "-c", "--characters", "-b"]);
    let content = process.read_all(tracer, &options.operands);
    // `cut -d= -f1` lists the names of settings without their values.
    let names_only = options.value_or(&["-d", "--delimiter"], "") == "="
        && options.value_or(&["-f", "--fields"], "") == "1";
    Some(if names_only { Data::unknown() } else { content.blurred() })
}

pub(super) fn awk(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.options(&["-F", "-v", "-f", "-i"]);
    let mut files = options.operands.as_slice();
    let program =
        if options.has(&["-f"]) { Data::unknown() } else { files.split_off_first()?.clone() };
    if options.value_or(&["-i"], "") == "inplace" {
        for name in files {
            tracer.write(process.state, name, Change::Edit, &program);
        }
        return None;
    }
    let mut output = process.read_all(tracer, files).blurred();
    for arguments in program.split("system(").skip(1) {
        if let Some(command) = system_command(arguments) {
            output.push(&shell::run(tracer, &command, process.state.child(), None));
        }
    }
    let splits_at_equals = options.value_or(&["-F"], "") == "=";
    let prints_values = ["$0", "$2", "$NF"].iter().any(|field| program.contains(field));
    let names_only = splits_at_equals && program.contains("$1") && !prints_values;
    Some(if names_only { output.illegible() } else { output })
}

/// The command in the text after awk's `system(`. Only a string at its start is known.
fn system_command(arguments: &str) -> Option<Data> {
    let (literal, rest) = arguments.trim_start().strip_prefix('"')?.split_once('"')?;
    let mut command = unescape(literal);
    if !rest.trim_start().starts_with(')') {
        command.push(UNKNOWN);
    }
    Some(Data::new(command))
}

pub(super) fn jq(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.options(&["--arg", "--argjson", "--indent", "-o", "-p"]);
    // `--arg NAME VALUE` leaves its value among the operands, and yq may start with a subcommand.
    let mut skipped = options.values(&["--arg", "--argjson"]).count();
    if matches!(options.first_operand(), "e" | "eval") {
        skipped += 1;
    }
    let mut files = options.operands_from(skipped);
    let filter = files.split_off_first().map_or(".", Data::as_str);
    if options.has(&["-i", "--inplace"]) {
        for name in files {
            tracer.write(process.state, name, Change::Edit, &Data::new(filter));
        }
        return None;
    }
    let content = process.read_all(tracer, files);
    let names_only = filter.trim_end_matches("[]").ends_with("keys") || filter.ends_with("length");
    Some(if names_only { content.illegible() } else { content.blurred() })
}
