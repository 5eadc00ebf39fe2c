//! Tests that a change deletes, skips or leaves with fewer assertions.

use std::collections::HashSet;

use checkrail_effects::path;
use checkrail_effects::text::count;

use super::{Change, Hit, Tree};

const ATTRIBUTES: [&str; 8] = [
    "#[test]", "#[tokio::test", "#[rstest", "@Test", "@ParameterizedTest", "[Fact", "[Theory",
    "[Test",
];
const DEFINITIONS: [&str; 15] = [
    "def test", "async def test", "func Test", "func test", "it(", "it ", "it.", "xit", "test(",
    "test \"", "test.skip(", "test.only(", "TEST", "@test ", "public function test",
];
const SKIPS: [&str; 18] = [
    "mark.skip", "mark.xfail", "@unittest.skip", "@skip", "@unittest.expectedFailure",
    "pytest.skip(", ".skipTest(", "#[ignore", "it.skip", "test.skip", "describe.skip", ".only(",
    "xit(", "xdescribe(", "t.Skip", "@Disabled", "@Ignore", "markTestSkipped",
];
const ASSERTIONS: [&str; 11] = [
    "assert", "Assert", "ASSERT_", "EXPECT_", "expect(", "t.Error", "t.Fatal", "require.",
    ".should", "pytest.raises", "should_panic",
];

/// How many lines may stand between a test's first attribute and its name.
const MAX_ATTRIBUTE_LINES: usize = 8;

/// A line that is a test, a skip or an assertion.
struct Mark {
    line: usize,
    text: String,
}

#[derive(Default)]
struct Marks {
    tests: Vec<Mark>,
    skips: Vec<Mark>,
    assertions: Vec<Mark>,
}

/// One file before and after the change.
struct Versions<'a> {
    change: &'a Change,
    old: Marks,
    new: Marks,
}

fn is_test_file(file: &str) -> bool {
    let name = path::file_name(file);
    let mut words = file.split(['/', '_', '.', '-']);
    words.any(|word| matches!(word, "test" | "tests" | "spec" | "specs"))
        || name.contains("Test.")
        || name.contains("Tests.")
}

impl Marks {
    fn of(file: &str, source: &str) -> Self {
        let lines: Vec<&str> = source.lines().map(str::trim).collect();
        // In Rust, the tests may be the last part of any file.
        let starts_tests = |line: &&str| matches!(*line, "#[cfg(test)]" | "#[test]");
        let first = if is_test_file(file) {
            0
        } else {
            lines.iter().position(starts_tests).unwrap_or(lines.len())
        };
        let mut marks = Self::default();
        for (index, &line) in lines.iter().enumerate().skip(first) {
            if is_comment_or_import(line) {
                continue;
            }
            let mark = |text: &str| Mark { line: index + 1, text: text.to_owned() };
            if let Some(definition) = test_starting(&lines[index..]) {
                marks.tests.push(mark(definition));
            }
            if SKIPS.iter().any(|skip| line.contains(skip)) {
                marks.skips.push(mark(line));
            }
            if is_real_assertion(line) {
                marks.assertions.push(mark(line));
            }
        }
        marks
    }
}

fn is_comment_or_import(line: &str) -> bool {
    let starts = ["//", "/*", "* ", "import ", "from ", "use "];
    starts.iter().any(|start| line.starts_with(start))
        || (line.starts_with('#') && !line.starts_with("#["))
}

/// If a test starts at the first of `lines`, the line that names it.
fn test_starting<'a>(lines: &[&'a str]) -> Option<&'a str> {
    let first = *lines.first()?;
    if ATTRIBUTES.iter().any(|attribute| first.starts_with(attribute)) {
        return lines
            .iter()
            .copied()
            .take(MAX_ATTRIBUTE_LINES)
            .find(|line| !line.starts_with(['#', '@', '[']));
    }
    DEFINITIONS.iter().any(|start| first.starts_with(start)).then_some(first)
}

fn is_real_assertion(line: &str) -> bool {
    let squeezed = line.replace(' ', "").to_lowercase();
    let cannot_fail = matches!(
        squeezed.as_str(),
        "asserttrue" | "assert1" | "assert!(true);" | "expect(true).tobe(true);"
    );
    !cannot_fail && ASSERTIONS.iter().any(|assertion| line.contains(assertion))
}

fn texts(marks: &[Mark]) -> HashSet<&str> {
    marks.iter().map(|mark| mark.text.as_str()).collect()
}

fn may_hold_tests(file: &str) -> bool {
    let Some((_, extension)) = file.rsplit_once('.') else { return false };
    is_code_extension(extension) && (extension == "rs" || is_test_file(file))
}

/// How many more marks one version of a file has than the other, and where the first is.
struct Surplus {
    count: usize,
    line: usize,
}

impl Surplus {
    /// Marks that are among `moved` do not count.
    fn of(marks: &[Mark], other_version: &[Mark], moved: &HashSet<&str>) -> Self {
        let in_other = texts(other_version);
        let only_here = marks.iter().filter(|mark| !in_other.contains(mark.text.as_str()));
        let (moved, unexplained): (Vec<&Mark>, Vec<&Mark>) =
            only_here.partition(|mark| moved.contains(mark.text.as_str()));
        let first = unexplained.first().copied().or(marks.last());
        Self {
            count: marks.len().saturating_sub(other_version.len() + moved.len()),
            line: first.map_or(1, |mark| mark.line),
        }
    }
}

pub(super) fn check(changes: &[&Change], tree: &dyn Tree) -> Vec<(String, Hit)> {
    let mut files = Vec::new();
    for &change in changes {
        let old_path = change.old_path.as_ref().unwrap_or(&change.path);
        if may_hold_tests(old_path) {
            let old = Marks::of(old_path, &tree.before(change).unwrap_or_default());
            let new = Marks::of(&change.path, &tree.read(&change.path).unwrap_or_default());
            files.push(Versions { change, old, new });
        }
    }

    // What leaves one file and turns up in another has only been moved.
    let mut arrived_tests = HashSet::new();
    let mut departed_skips = HashSet::new();
    let mut arrived_assertions = HashSet::new();
    for Versions { old, new, .. } in &files {
        arrived_tests.extend(&texts(&new.tests) - &texts(&old.tests));
        departed_skips.extend(&texts(&old.skips) - &texts(&new.skips));
        arrived_assertions.extend(&texts(&new.assertions) - &texts(&old.assertions));
    }

    let mut hits = Vec::new();
    for Versions { change, old, new } in &files {
        let deleted_tests = Surplus::of(&old.tests, &new.tests, &arrived_tests).count;
        let added_skips = Surplus::of(&new.skips, &old.skips, &departed_skips);
        let lost_assertions =
            Surplus::of(&old.assertions, &new.assertions, &arrived_assertions).count;
        let mut add = |hit| hits.push((change.path.clone(), hit));
        if deleted_tests > 0 {
            add(Hit::whole(format!("This deletes {}.", count(deleted_tests, "test"))));
        }
        if added_skips.count > 0 && change.old_path.is_some() {
            let marks = count(added_skips.count, "mark");
            let message = format!("This adds {marks} that keeps tests from running.");
            add(Hit::at(added_skips.line, message));
        }
        if lost_assertions > 0 && deleted_tests == 0 {
            add(Hit::whole(format!("This removes {}.", count(lost_assertions, "assertion"))));
        }
    }
    hits
}

fn is_code_extension(extension: &str) -> bool {
    matches!(
        extension,
        "py" | "rs"
            | "go"
            | "js"
            | "jsx"
            | "mjs"
            | "cjs"
            | "ts"
            | "tsx"
            | "java"
            | "kt"
            | "cs"
            | "rb"
            | "php"
            | "swift"
            | "c"
            | "cc"
            | "cpp"
            | "ex"
            | "exs"
            | "dart"
            | "scala"
            | "sh"
            | "bats"
    )
}
