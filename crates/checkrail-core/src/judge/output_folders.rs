//! Folders whose name suggests build output, and what in them no build makes.

use checkrail_effects::path;
use serde::{Deserialize, Serialize};

use super::disposable::extension;

const PACKAGE_FOLDERS: &[&str] = &[
    "vendor", "deps", "Pods", "venv", "env", "cache", ".cache", ".terraform", ".yarn",
    ".pnpm-store", ".bundle",
];
const BUILD_FOLDERS: &[&str] = &[
    "target", "dist", "build", "_build", ".build", "out", ".output", "bin", "obj", "lib",
    "coverage", "log", "logs", "generated", "gen", "site", "_site", "storybook-static",
    "test-results", "playwright-report", "zig-out", "dist-newstyle", ".serverless", "cdk.out",
    "Debug", "Release",
];
const BUILD_PREFIXES: &[&str] = &["build-", "cmake-build-", "bazel-"];
const MIXED_FOLDERS: &[&str] = &["tmp", "temp", ".tmp", "public"];

const KEY_EXTENSIONS: &[&str] = &["env", "envrc", "pem", "key", "p12", "pfx", "jks", "keystore"];
const DATA_EXTENSIONS: &[&str] =
    &["db", "db3", "sqlite", "sqlite3", "duckdb", "rdb", "mdb", "pt", "pth", "ckpt", "safetensors"];
const DOCUMENT_EXTENSIONS: &[&str] = &[
    "md", "docx", "xlsx", "pptx", "odt", "ods", "pdf", "ipynb", "csv", "sql", "dump", "patch",
    "psd", "blend", "jpg", "jpeg", "heic", "mov", "mp4", "wav", "py", "rb", "sh",
];

/// How many folders down a build folder is searched. .NET keeps `bin/Debug/net8.0/app.db`.
const BUILD_DEPTH: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Filling {
    /// Downloaded packages, whose own test keys and databases lie further down.
    Packages,
    /// A build's output, which may hold copies of the project's pictures and documents.
    Build,
    /// People and running programs put things here as often as builds do.
    Mixed,
}

impl Filling {
    pub fn by_name(folder: &str) -> Option<Self> {
        let has_build_prefix = BUILD_PREFIXES.iter().any(|prefix| folder.starts_with(prefix));
        if PACKAGE_FOLDERS.contains(&folder) {
            Some(Self::Packages)
        } else if BUILD_FOLDERS.contains(&folder) || has_build_prefix {
            Some(Self::Build)
        } else if MIXED_FOLDERS.contains(&folder) {
            Some(Self::Mixed)
        } else {
            None
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OutputFolder {
    pub path: String,
    pub filling: Filling,
}

impl OutputFolder {
    /// `None` if the folder's name does not suggest output. `has` tells whether a name is in it.
    pub fn named(folder: &str, has: impl Fn(&str) -> bool) -> Option<Self> {
        let filling = match path::file_name(folder) {
            // It is as likely to hold settings as to be a Python environment.
            "env" if !has("pyvenv.cfg") && !has("conda-meta") && !has("bin") => return None,
            "public" if has("index.html") => Filling::Build,
            name => Filling::by_name(name)?,
        };
        Some(Self { path: folder.to_owned(), filling })
    }

    /// Whether `folder`, which is in this one, could hold something that no build makes.
    pub fn is_worth_searching(&self, folder: &str) -> bool {
        let inside = self.inside(folder);
        if inside.is_empty() || self.is_upload(inside) {
            return true;
        }
        match self.filling {
            Filling::Packages => false,
            Filling::Build => inside.split('/').count() <= BUILD_DEPTH,
            Filling::Mixed => !inside.to_lowercase().contains("cache"),
        }
    }

    /// Whether `file`, which is in this folder, is of a kind that no build makes.
    pub fn holds_as_original(&self, file: &str) -> bool {
        let inside = self.inside(file);
        if inside.is_empty() || !self.is_worth_searching(path::parent(file).unwrap_or(file)) {
            return false;
        }
        let name = path::file_name(file).to_lowercase();
        let is_at_top = !inside.contains('/');
        let is_mixed = self.filling == Filling::Mixed;
        let from_top = format!("{}/{inside}", path::file_name(&self.path)).to_lowercase();
        let is_copy = ["cache", "classes", "resources"].iter().any(|word| from_top.contains(word));
        let is_own_script = from_top.starts_with("bin/") && is_at_top && extension(&name) == "sh";
        let is_state = extension(&name) == "tfstate" && self.filling != Filling::Packages;
        self.is_upload(inside)
            || is_settings_or_key(&name) && (is_at_top || is_mixed)
            || is_data(&name) && !is_copy
            || is_own_script
            || is_state
            || is_mixed && DOCUMENT_EXTENSIONS.contains(&extension(&name))
    }

    fn inside<'a>(&self, file: &'a str) -> &'a str {
        path::below(&self.path, file).unwrap_or("")
    }

    fn is_upload(&self, inside: &str) -> bool {
        let mut near_top = inside.split('/').take(BUILD_DEPTH);
        self.filling != Filling::Packages
            && near_top.any(|name| name.eq_ignore_ascii_case("uploads"))
    }
}

fn is_settings_or_key(name: &str) -> bool {
    let is_template = matches!(extension(name), "example" | "sample" | "template");
    name.starts_with(".env.") && !is_template || KEY_EXTENSIONS.contains(&extension(name))
}

/// A database with its side files, or a trained model.
fn is_data(name: &str) -> bool {
    let extension = extension(name);
    let of_main_file = extension.split('-').next().unwrap_or(extension);
    // That one is Swift's own record of a build.
    name != "build.db" && DATA_EXTENSIONS.contains(&of_main_file)
}
