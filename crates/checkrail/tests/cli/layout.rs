//! No two top-level modules of a crate import each other, directly or by way of others.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::support::repository_file;

/// For each top-level module, the others that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// A shell runs programs, which run scripts, which run a shell.
const INTERPRETER: [&str; 3] = ["shell", "programs", "inline"];

fn leading_name(text: &str) -> &str {
    let text = text.trim_start();
    let end = text.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
    &text[..end.unwrap_or(text.len())]
}

/// The first name of a path or, for `{a::b, c::{d, e}}`, of each path in the group.
fn first_names(path: &str) -> Vec<&str> {
    if !path.starts_with('{') {
        return vec![leading_name(path)];
    }
    let mut names = Vec::new();
    let mut depth = 0;
    for (at, letter) in path.char_indices() {
        match letter {
            '{' => depth += 1,
            '}' => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            break;
        }
        if depth == 1 && matches!(letter, '{' | ',') {
            names.push(leading_name(&path[at + 1..]));
        }
    }
    names
}

/// What a file that is `depth` modules below the crate's root names in that root.
fn names_in_root(source: &str, depth: usize) -> BTreeSet<String> {
    // In a module of tests, `super` is the file itself.
    let before_tests = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines: Vec<&str> =
        before_tests.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = lines.join("\n");
    let mut names = BTreeSet::new();
    for root in ["crate::".to_owned(), "super::".repeat(depth)] {
        for path in code.split(&root).skip(1) {
            names.extend(first_names(path).into_iter().map(str::to_owned));
        }
    }
    names
}

fn imports_of(name: &str) -> Imports {
    let source = repository_file(&format!("crates/{name}/src"));
    let mut imports = Imports::new();
    for entry in walkdir::WalkDir::new(&source) {
        let file = entry.unwrap().into_path();
        if file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let module = file.strip_prefix(&source).unwrap().with_extension("");
        let mut parts: Vec<&str> = module.iter().map(|part| part.to_str().unwrap()).collect();
        parts.retain(|part| *part != "mod");
        if matches!(parts[0], "lib" | "bin") {
            continue;
        }
        let names = names_in_root(&fs::read_to_string(&file).unwrap(), parts.len());
        imports.entry(parts[0].to_owned()).or_default().extend(names);
    }
    let homes = reexports(&source.join("lib.rs"));
    let modules: BTreeSet<String> = imports.keys().cloned().collect();
    for (module, names) in &mut imports {
        *names = names.iter().map(|name| homes.get(name).unwrap_or(name).clone()).collect();
        names.retain(|name| name != module && modules.contains(name));
    }
    assert!(imports.values().any(|names| !names.is_empty()), "no import was read in {name}");
    imports
}

/// For each name that the crate's root exports, the module that it comes from.
fn reexports(root: &Path) -> BTreeMap<String, String> {
    let mut homes = BTreeMap::new();
    for statement in fs::read_to_string(root).unwrap().split("pub use ").skip(1) {
        let path = statement.split(';').next().unwrap();
        let path = path.trim_start_matches("self::").trim_start_matches("crate::");
        let (module, names) = path.split_once("::").unwrap();
        for name in names.split(|letter: char| !letter.is_alphanumeric() && letter != '_') {
            homes.insert(name.to_owned(), module.to_owned());
        }
    }
    homes
}

fn reaches(imports: &Imports, from: &str, to: &str) -> bool {
    let mut seen = BTreeSet::new();
    let mut left = vec![from];
    while let Some(module) = left.pop() {
        if seen.insert(module) {
            left.extend(imports[module].iter().map(String::as_str));
        }
    }
    seen.contains(to)
}

/// Each import that is part of a cycle, unless it is between two of the `allowed` modules.
fn cycles(imports: &Imports, allowed: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for (module, others) in imports {
        for other in others {
            let is_allowed =
                allowed.contains(&module.as_str()) && allowed.contains(&other.as_str());
            if !is_allowed && reaches(imports, other, module) {
                found.push(format!("{module} -> {other}"));
            }
        }
    }
    found
}

#[test]
fn the_effects_crate_has_no_cycle_but_its_interpreter() {
    let imports = imports_of("checkrail-effects");
    assert_eq!(cycles(&imports, &INTERPRETER), [""; 0]);
    assert!(!cycles(&imports, &[]).is_empty(), "the interpreter's own cycle was not seen");
}

#[test]
fn the_core_crate_has_no_cycle() {
    assert_eq!(cycles(&imports_of("checkrail-core"), &[]), [""; 0]);
}

#[test]
fn the_engine_crate_has_no_cycle() {
    assert_eq!(cycles(&imports_of("checkrail-engine"), &[]), [""; 0]);
}

#[test]
fn the_program_has_no_cycle_and_nothing_imports_its_command_line() {
    let imports = imports_of("checkrail");
    assert_eq!(cycles(&imports, &[]), [""; 0]);
    for (module, others) in &imports {
        assert!(!others.contains("cli"), "{module} imports cli");
    }
}

#[test]
fn groups_and_paths_through_super_are_read() {
    let source = "use crate::{a::{x, y}, b};\n// crate::comment\nuse super::sibling;\nsuper::super::c::run();";
    assert_eq!(Vec::from_iter(names_in_root(source, 2)), ["a", "b", "c"]);
}
