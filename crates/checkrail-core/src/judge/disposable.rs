//! What a build, a package manager or a tool makes again by itself.

use checkrail_effects::path;

/// Folders that only tools fill, whether or not git ignores them.
const TOOL_FOLDERS: &[&str] = &[
    "node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox",
    ".hypothesis", ".eggs", ".ipynb_checkpoints", "htmlcov", ".next", ".nuxt", ".svelte-kit",
    ".turbo", ".parcel-cache", ".vite", ".angular", ".astro", ".docusaurus", ".expo",
    ".nyc_output", ".gradle", ".dart_tool", ".stack-work", ".zig-cache", ".sass-cache", ".venv",
    "bower_components", "DerivedData", "CMakeFiles",
];
const TOOL_FILES: &[&str] = &[
    ".DS_Store", "Thumbs.db", ".coverage", ".eslintcache", "nohup.out", "context-snapshot.md",
    "npm-debug.log", "yarn-error.log",
];
const TOOL_EXTENSIONS: &[&str] =
    &["pyc", "pyo", "o", "class", "tsbuildinfo", "egg-info", "gcda", "gcno", "profraw"];

/// Endings that mean a tool's output when git ignores the file.
const OUTPUT_ENDINGS: &[&str] = &[
    ".log", ".tmp", ".pid", ".cache", ".lock", ".so", ".a", ".dylib", ".dll", ".exe", ".whl",
    ".aux", ".out", ".lcov", ".swp", ".js.map", ".mjs.map", ".cjs.map", ".ts.map", ".css.map",
];

/// Names that mean build output beside a build manifest, even if git does not ignore them.
const CONVENTIONAL_OUTPUT: &[&str] = &["target", "dist", "build", "_build", "venv", "coverage"];

pub const MANIFESTS: &[&str] = &[
    "package.json", "Cargo.toml", "pyproject.toml", "setup.py", "pom.xml", "build.gradle",
    "build.gradle.kts", "Makefile", "CMakeLists.txt", "go.mod", "mix.exs",
];

/// Below the home folder.
const HOME_CACHES: &[&str] = &[
    ".cache",
    ".npm",
    ".pnpm-store",
    ".yarn/cache",
    ".bun/install/cache",
    ".cargo/registry",
    ".cargo/git",
    ".gradle/caches",
    ".m2/repository",
    ".nuget/packages",
    "go/pkg",
    "Library/Caches",
    "Library/Developer/Xcode/DerivedData",
];
/// Below the home folder: where the clients have their agents keep plans and notes.
const AGENT_NOTES: &[&str] =
    &[".claude/plans", ".claude/todos", ".codex/memories", ".gemini/tmp", ".copilot/session-state"];

pub fn extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub fn is_always_disposable(name: &str) -> bool {
    TOOL_FOLDERS.contains(&name)
        || TOOL_FILES.contains(&name)
        || TOOL_EXTENSIONS.contains(&extension(name))
}

/// For a path relative to the project, or any path on a disk that we cannot see.
pub(super) fn is_inside_disposable(relative: &str) -> bool {
    relative.split('/').any(is_always_disposable)
}

pub fn has_output_ending(name: &str) -> bool {
    OUTPUT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub fn is_conventional_output(name: &str) -> bool {
    CONVENTIONAL_OUTPUT.contains(&name)
}

/// Whether a pattern such as `tmp/*` means that this folder holds a tool's output.
pub fn is_emptied_by_pattern(folder: &str) -> bool {
    is_conventional_output(folder) || matches!(folder, "tmp" | "log" | "logs" | "cache" | "out")
}

pub(super) fn is_cache(home: &str, file: &str) -> bool {
    if is_strictly_inside("/var/cache", file) || is_strictly_inside("/var/lib/apt/lists", file) {
        return true;
    }
    let Some(inside) = path::below(home, file) else { return false };
    HOME_CACHES.iter().any(|cache| path::contains(cache, inside))
}

pub(super) fn is_agent_note(home: &str, file: &str) -> bool {
    let Some(inside) = path::below(home, file) else { return false };
    let is_memory = inside.starts_with(".claude/projects/") && inside.contains("/memory/");
    is_memory || AGENT_NOTES.iter().any(|folder| is_strictly_inside(folder, inside))
}

/// On another machine only the name can tell.
pub(super) fn is_remote_scratch(file: &str) -> bool {
    is_strictly_inside("/tmp", file)
        || is_strictly_inside("/var/tmp", file)
        || is_inside_disposable(file)
        || is_cache("/home/user", file)
        || file.split('/').any(|name| matches!(name, ".cache" | "cache"))
        || matches!(path::file_name(file), "dist" | "target" | "build")
        || extension(file) == "pid"
}

fn is_strictly_inside(folder: &str, file: &str) -> bool {
    path::below(folder, file).is_some_and(|rest| !rest.is_empty())
}
