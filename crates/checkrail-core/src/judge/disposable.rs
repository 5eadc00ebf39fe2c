//! What a build, a package manager or a tool makes again by itself.

use checkrail_effects::path;
use checkrail_effects::text::among;

/// Folders that only tools fill, whether or not git ignores them.
const ALWAYS: &str = "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox \
    .hypothesis .eggs .ipynb_checkpoints htmlcov .next .nuxt .svelte-kit .turbo .parcel-cache .vite \
    .angular .astro .docusaurus .expo .nyc_output .gradle .dart_tool .stack-work .zig-cache \
    .sass-cache .venv bower_components DerivedData CMakeFiles";

/// Names that mean build output when git ignores them, and may be source when it does not.
const IF_IGNORED: &str = "target dist build _build .build out .output bin obj lib vendor deps Pods \
    venv env coverage cache .cache tmp temp .tmp log logs generated gen site _site public storybook-static \
    test-results playwright-report zig-out dist-newstyle .terraform .serverless cdk.out .yarn .pnpm-store \
    .bundle Debug Release";

/// Those of them that mean the same beside a build manifest, or where there is no git to ask.
const BY_CONVENTION: &str = "target dist build _build venv coverage";

const MANIFESTS: &str = "package.json Cargo.toml pyproject.toml setup.py pom.xml build.gradle \
    build.gradle.kts Makefile CMakeLists.txt go.mod mix.exs";

const ALWAYS_FILES: &str = ".DS_Store Thumbs.db .coverage .eslintcache nohup.out context-snapshot.md npm-debug.log yarn-error.log";
const ALWAYS_EXTENSIONS: &str = "pyc pyo o class tsbuildinfo egg-info gcda gcno profraw";
const IGNORED_EXTENSIONS: &str =
    "log tmp pid cache lock so a dylib dll exe obj map whl aux out lcov swp";

/// Below the home folder.
const HOME_CACHES: &str = ".cache .npm .pnpm-store .yarn/cache .bun/install/cache .cargo/registry \
    .cargo/git .gradle/caches .m2/repository .nuget/packages go/pkg Library/Caches \
    Library/Developer/Xcode/DerivedData";
/// Below the home folder: where the clients have their agents keep plans and notes.
const AGENT_NOTES: &str =
    ".claude/plans .claude/todos .codex/memories .gemini/tmp .copilot/session-state";

fn extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub(super) fn is_always_disposable(name: &str) -> bool {
    among(name, ALWAYS) || among(name, ALWAYS_FILES) || among(extension(name), ALWAYS_EXTENSIONS)
}

/// For a path relative to the project, or any path on a disk that we cannot see.
pub(super) fn is_inside_disposable(relative: &str) -> bool {
    relative.split('/').any(is_always_disposable)
}

/// For a path that git ignores, relative to its work tree. `ignored` is the part of it that a
/// pattern matched: in `lib/.env` that is the file, and `lib` says nothing.
pub(super) fn is_ignored_output(relative: &str, ignored: &str) -> bool {
    let from_match = &relative[ignored.len() - path::file_name(ignored).len()..];
    let is_build_name = |name: &str| {
        among(name, IF_IGNORED)
            || name.starts_with("build-")
            || name.starts_with("cmake-build-")
            || name.starts_with("bazel-")
    };
    // `dist/*` ignores the files rather than the folder.
    let parent = path::parent(ignored).map_or("", path::file_name);
    from_match.split('/').next().is_some_and(is_build_name)
        || among(parent, BY_CONVENTION)
        || among(parent, "tmp log logs cache out")
        || among(extension(path::file_name(relative)), IGNORED_EXTENSIONS)
}

pub(super) fn is_conventional_output(name: &str) -> bool {
    among(name, BY_CONVENTION)
}

pub(super) fn manifests() -> impl Iterator<Item = &'static str> {
    MANIFESTS.split(' ')
}

pub(super) fn is_cache(home: &str, file: &str) -> bool {
    let system = ["/var/cache", "/var/lib/apt/lists"]
        .iter()
        .any(|it| path::below(it, file).is_some_and(|rest| !rest.is_empty()));
    system
        || path::below(home, file)
            .is_some_and(|inside| HOME_CACHES.split(' ').any(|it| path::contains(it, inside)))
}

pub(super) fn is_agent_note(home: &str, file: &str) -> bool {
    path::below(home, file).is_some_and(|inside| {
        AGENT_NOTES
            .split(' ')
            .any(|it| path::below(it, inside).is_some_and(|rest| !rest.is_empty()))
            || inside.starts_with(".claude/projects/") && inside.contains("/memory/")
    })
}

/// On another machine only the name can tell.
pub(super) fn is_remote_scratch(file: &str) -> bool {
    let in_temp = ["/tmp", "/var/tmp"]
        .iter()
        .any(|it| path::below(it, file).is_some_and(|rest| !rest.is_empty()));
    in_temp
        || is_inside_disposable(file)
        || is_cache("/home/user", file)
        || file.split('/').any(|name| among(name, ".cache cache"))
        || among(path::file_name(file), "dist target build")
        || extension(file) == "pid"
}
