//! `grep` and its kin print the lines they find, which may be a secret's.

use super::Process;
use crate::data::Data;
use crate::disk::FileKind;
use crate::effect::Op;
use crate::options::Options;
use crate::path;
use crate::text::among;
use crate::tracer::Tracer;

pub(super) fn grep(t: &mut Tracer, p: &Process) -> Option<Data> {
    let is_ripgrep = !p.name.ends_with("grep");
    let options = p.options(&format!(
        "-e --regexp -f --file -A -B -C -m --max-count --include --exclude --exclude-dir{}",
        if is_ripgrep { " -g --glob -t --type -T -r --replace -M" } else { " -d" }
    ));
    let (patterns, names) = match options.has("-e --regexp -f --file") {
        true => (Data::join(options.values("-e --regexp"), "|"), options.from(0)),
        false => (options.operands.first()?.clone(), options.from(1)),
    };
    let names_only = options.has("-o --only-matching")
        && (patterns.trim_end_matches('=').ends_with(['*', '+']) && patterns.starts_with("^["));
    if names_only || options.has("-q --quiet --silent -c --count -l -L --files-with-matches") {
        return Some(Data::unknown());
    }
    let recursive = is_ripgrep || options.has("-r -R --recursive");
    let here = [Data::new(".")];
    let mut found = Data::default();
    for name in if names.is_empty() && recursive && p.stdin.is_none() { &here } else { names } {
        found.push(&if name.text == "-" { p.input() } else { t.read(p.state, name, recursive) });
        if recursive && (!is_ripgrep || options.has("-u --hidden --unrestricted")) {
            found.push(&search_env_files(t, p, name, &patterns, &options));
        }
    }
    if let Some(stdin) = p.stdin.filter(|_| names.is_empty()) {
        found = narrow_environment(t, p, stdin, &patterns, &options);
    }
    // Lines that a plain pattern rules out cannot reach a later `xargs rm`.
    let is_plain = !patterns.contains(['*', '[', '\\', '(', '+', '?', '^', '$']);
    if found.is_exact() && is_plain && !options.has("-i -x -w -A -B -C -f") {
        let matches = |line: &&str| patterns.split('|').any(|text| line.contains(text));
        let kept = found.lines().filter(|line| matches(line) != options.has("-v --invert-match"));
        found.text = kept.flat_map(|line| [line, "\n"]).collect();
    }
    Some(found)
}

/// `env | grep PATH` shows only the variables that match.
fn narrow_environment(
    t: &mut Tracer,
    p: &Process,
    input: &Data,
    patterns: &str,
    options: &Options,
) -> Data {
    let mut output = input.clone();
    let listed = output.sources.len();
    output.sources.retain(|it| t.effects[it.effect].op != Op::Environment { filter: None });
    if output.sources.len() == listed || options.has("-v --invert-match") {
        return input.clone();
    }
    output.absorb(&t.produce(p.state, Op::Environment { filter: Some(patterns.to_owned()) }));
    output
}

/// A recursive search also opens the folder's `.env` files. It matters only if it would match.
fn search_env_files(
    t: &mut Tracer,
    p: &Process,
    folder: &str,
    patterns: &str,
    options: &Options,
) -> Data {
    let mut found = Data::default();
    let Some(target) = t.target(p.state, folder, true).filter(|it| !it.remote) else {
        return found;
    };
    let selects =
        |names, file: &str| options.values(names).any(|it| crate::shell::matches_pattern(it, file));
    let patterns = patterns.to_lowercase();
    for name in [".env", ".env.local", ".env.production"] {
        let file = path::join(&target.path, name);
        let skipped =
            selects("--exclude", name) || options.has("--include") && !selects("--include", name);
        if skipped || t.files.kind(&file) != Some(FileKind::File) {
            continue;
        }
        let content = t.files.disk.read(&file, 1 << 16).unwrap_or_default().to_lowercase();
        let texts = patterns.split('|').map(|text| text.trim_matches(['\\', '^', '$', '(', ')']));
        if texts.into_iter().any(|text| among(text, ". .* ") || content.contains(text)) {
            found.push(&t.read(p.state, &file, false));
        }
    }
    found
}
