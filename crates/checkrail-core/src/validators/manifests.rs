//! Manifests against what is really there: a workspace's members, and what scripts import.

use std::collections::{BTreeSet, HashSet};

use checkrail_effects::path;
use serde_json::Value;

use super::{Hit, Text, Tree};

/// Each manifest, with where its members and its exclusions are listed.
const MANIFESTS: [(&str, &str, &str); 3] = [
    ("pyproject.toml", "/tool/uv/workspace/members", "/tool/uv/workspace/exclude"),
    ("Cargo.toml", "/workspace/members", "/workspace/exclude"),
    ("package.json", "/workspaces", "/none"),
];
const STANDARD_MODULES: &str = include_str!("../../validators/python-modules.txt");
/// Modules whose distribution has an unrelated name.
const DISTRIBUTIONS: [(&str, &str); 10] = [
    ("PIL", "pillow"),
    ("bs4", "beautifulsoup4"),
    ("cv2", "opencv"),
    ("sklearn", "scikit_learn"),
    ("skimage", "scikit_image"),
    ("attr", "attrs"),
    ("fitz", "pymupdf"),
    ("git", "gitpython"),
    ("Crypto", "pycryptodome"),
    ("pkg_resources", "setuptools"),
];

pub(super) fn is_manifest(file: &str) -> bool {
    MANIFESTS.iter().any(|(name, ..)| *name == path::file_name(file)) || file == "requirements.txt"
}

fn parse(name: &str, source: &str) -> Result<Value, String> {
    match name.ends_with(".json") {
        true => serde_json::from_str(source).map_err(|error| error.to_string()),
        false => toml::from_str(source).map_err(|error| error.message().to_owned()),
    }
}

fn strings(value: Option<&Value>) -> Vec<&str> {
    match value {
        Some(Value::String(text)) => vec![text],
        Some(Value::Array(items)) => items.iter().flat_map(|it| strings(Some(it))).collect(),
        Some(Value::Object(fields)) => fields.values().flat_map(|it| strings(Some(it))).collect(),
        _ => Vec::new(),
    }
}

/// `is_package` says which folders are meant to be members.
pub(super) fn workspace(tree: &dyn Tree, is_package: &dyn Fn(&str) -> bool) -> Vec<(String, Hit)> {
    let folders: BTreeSet<&str> =
        tree.paths().iter().flat_map(|file| path::ancestors(file).skip(1)).collect();
    let is_visible = |folder: &&str| !path::file_name(folder).starts_with(['.', '_']);
    let packages: Vec<&str> =
        folders.into_iter().filter(|it| is_package(it)).filter(is_visible).collect();
    let has = |folder: &str, name: &str| tree.has(&format!("{folder}/{name}"));
    let names = || MANIFESTS.iter().map(|it| it.0).chain(["setup.py", "go.mod"]);
    let bare = packages.iter().filter(|folder| !names().any(|name| has(folder, name)));
    let mut hits: Vec<_> =
        bare.map(|it| ((*it).to_owned(), Hit::whole("This package has no manifest."))).collect();
    for (name, members, excluded) in MANIFESTS {
        let Some(text) = tree.read(name).map(|source| Text::new(name, source)) else { continue };
        let mut add = |near: &str, message| {
            hits.push((name.to_owned(), text.hit(text.source.find(near).unwrap_or(0), message)))
        };
        let manifest = parse(name, &text.source).unwrap_or_else(|why| {
            add("", format!("It cannot be parsed: {why}."));
            Value::Null
        });
        let Some(members) = manifest.pointer(members).map(|it| strings(Some(it))) else { continue };
        let plain = |glob: &'_ str| {
            glob.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/').to_owned()
        };
        let listed: Vec<String> =
            members.iter().copied().chain(strings(manifest.pointer(excluded))).map(plain).collect();
        for member in
            members.iter().filter(|it| !it.contains(['*', '!']) && !matches!(**it, "." | "./"))
        {
            // A submodule's own files are not in the tree.
            if !has(&plain(member), name) && !path::ancestors(&plain(member)).any(|it| tree.has(it))
            {
                add(member, format!("The member `{member}` has no {name}."));
            }
        }
        for folder in packages.iter().filter(|it| {
            has(it, name) && !listed.iter().any(|glob| fast_glob::glob_match(glob, it))
        }) {
            add("workspace", format!("The package `{folder}` is not a member of the workspace."));
        }
    }
    hits
}

/// A distribution's name, from a requirement such as `Foo-Bar[x]>=1`.
fn distribution(requirement: &str) -> String {
    let name = requirement.trim_start_matches(['#', ' ', '"', '\'']);
    let name = name.split(|it: char| !it.is_alphanumeric() && !"-_.".contains(it)).next();
    name.unwrap_or_default().to_lowercase().replace(['-', '.'], "_")
}

/// What a script may import.
pub(super) struct Importable {
    declared: Vec<String>,
    /// Modules and packages that are not in a workspace member.
    local: HashSet<String>,
}

impl Importable {
    /// `None` if there is no root manifest to hold scripts to.
    pub fn of(tree: &dyn Tree) -> Option<Self> {
        let manifest = parse("pyproject.toml", &tree.read("pyproject.toml")?).ok()?;
        let lists = "/project/name /project/dependencies /project/optional-dependencies /dependency-groups /tool/uv/dev-dependencies";
        let mut declared: Vec<String> = lists
            .split(' ')
            .flat_map(|it| strings(manifest.pointer(it)))
            .map(distribution)
            .collect();
        let poetry = manifest.pointer("/tool/poetry/dependencies").and_then(Value::as_object);
        declared.extend(poetry.into_iter().flatten().map(|(name, _)| distribution(name)));
        declared.extend(
            tree.read("requirements.txt")
                .unwrap_or_default()
                .lines()
                .filter(|it| !it.starts_with('#'))
                .map(distribution),
        );
        let is_in_member = |file: &str| {
            path::ancestors(file).skip(1).any(|it| tree.has(&format!("{it}/pyproject.toml")))
        };
        let own = tree
            .paths()
            .iter()
            .filter_map(|it| it.strip_suffix(".py"))
            .filter(|it| !is_in_member(it));
        Some(Self {
            declared,
            local: own.flat_map(|it| it.split('/')).map(str::to_owned).collect(),
        })
    }

    /// Imports that are indented are optional or deferred, so only those at the top level count.
    pub fn undeclared(&self, script: &Text) -> Vec<Hit> {
        let inline =
            script.source.split_once("# /// script").and_then(|(_, it)| it.split_once("# ///"));
        let inline: Vec<String> = inline
            .iter()
            .flat_map(|(block, _)| block.split(['"', '\'']))
            .map(distribution)
            .collect();
        let is_provided = |module: &str| {
            let known = DISTRIBUTIONS
                .iter()
                .find(|(it, _)| *it == module)
                .map(|(_, name)| (*name).to_owned());
            let name = known.unwrap_or_else(|| module.to_lowercase());
            let provides = |it: &String| {
                *it == name
                    || it.strip_prefix("py") == Some(&name)
                    || it.starts_with(&format!("{name}_"))
                    || it.ends_with(&format!("_{name}"))
            };
            module.starts_with('_')
                || STANDARD_MODULES.split_whitespace().any(|it| it == module)
                || self.local.contains(module)
                || self.declared.iter().chain(&inline).any(provides)
        };
        let (mut hits, mut is_in_string) = (Vec::new(), false);
        for (line, number) in script.source.lines().zip(1..) {
            let code = line.split('#').next().filter(|_| !is_in_string).unwrap_or_default();
            let from = code
                .strip_prefix("from ")
                .and_then(|it| it.split_once(" import"))
                .map(|(module, _)| module);
            let modules = from.or(code.strip_prefix("import ")).unwrap_or_default().split(',');
            let modules = modules
                .filter_map(|it| it.trim().split(['.', ' ', ';']).next())
                .filter(|it| !it.is_empty() && !is_provided(it));
            hits.extend(modules.map(|it| {
                Hit::at(
                    number,
                    format!("This imports `{it}`, which the root pyproject.toml does not declare."),
                )
            }));
            is_in_string ^= (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1;
        }
        hits
    }
}
