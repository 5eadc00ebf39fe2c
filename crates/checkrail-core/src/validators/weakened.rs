//! Tests that a change deletes, skips or leaves with fewer assertions.

use std::collections::HashSet;

use checkrail_effects::path;
use checkrail_effects::text::{among, count};

use super::{Change, Hit, Tree};

const CODE: &str =
    "py rs go js jsx mjs cjs ts tsx java kt cs rb php swift c cc cpp ex exs dart scala sh bats";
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

/// The lines of a file that are tests, skips and assertions, each with its number.
#[derive(Default)]
struct Marks([Vec<(usize, String)>; 3]);

fn is_test_file(file: &str) -> bool {
    let name = path::file_name(file);
    let mut words = file.split(['/', '_', '.', '-']);
    words.any(|word| among(word, "test tests spec specs"))
        || name.contains("Test.")
        || name.contains("Tests.")
}

impl Marks {
    fn of(file: &str, source: &str) -> Self {
        let mut marks = Self::default();
        let lines: Vec<&str> = source.lines().map(str::trim).collect();
        let first = match is_test_file(file) {
            true => 0,
            false => lines
                .iter()
                .position(|it| *it == "#[cfg(test)]" || *it == "#[test]")
                .unwrap_or(lines.len()),
        };
        for (at, line) in lines.iter().enumerate().skip(first) {
            let is_comment = ["//", "# ", "/*", "* "].iter().any(|it| line.starts_with(it))
                || line.starts_with('#') && !line.starts_with("#[");
            let is_import = ["import ", "from ", "use "].iter().any(|it| line.starts_with(it));
            if is_comment || is_import {
                continue;
            }
            let test = match ATTRIBUTES.iter().any(|it| line.starts_with(it)) {
                true => lines[at..].iter().take(8).find(|it| !it.starts_with(['#', '@', '['])),
                false => DEFINITIONS.iter().any(|it| line.starts_with(it)).then_some(line),
            };
            let is_hollow = among(
                &line.replace(' ', "").to_lowercase(),
                "asserttrue assert1 assert!(true); expect(true).tobe(true);",
            );
            let skip = SKIPS.iter().any(|it| line.contains(it)).then_some(line);
            let assertion =
                (!is_hollow && ASSERTIONS.iter().any(|it| line.contains(it))).then_some(line);
            for (all, found) in marks.0.iter_mut().zip([test, skip, assertion]) {
                all.extend(found.map(|text| (at + 1, (*text).to_owned())));
            }
        }
        marks
    }

    fn texts(&self, sort: usize) -> HashSet<&str> {
        self.0[sort].iter().map(|(_, text)| text.as_str()).collect()
    }
}

pub(super) fn check(changes: &[&Change], tree: &dyn Tree) -> Vec<(String, Hit)> {
    let may_hold_tests = |file: &str| {
        file.rsplit_once('.').is_some_and(|(_, extension)| {
            among(extension, CODE) && (extension == "rs" || is_test_file(file))
        })
    };
    let files =
        changes.iter().filter(|it| may_hold_tests(it.old_path.as_ref().unwrap_or(&it.path)));
    let marks = |file: &str, source: Option<String>| Marks::of(file, &source.unwrap_or_default());
    let files: Vec<_> = files
        .map(|it| {
            (
                *it,
                marks(it.old_path.as_ref().unwrap_or(&it.path), tree.before(it)),
                marks(&it.path, tree.read(&it.path)),
            )
        })
        .collect();
    // What leaves one file and turns up in another has only been moved.
    let difference = |sort: usize, is_arrival: bool| {
        let each =
            files.iter().map(|(_, old, new)| if is_arrival { (new, old) } else { (old, new) });
        each.flat_map(|(has, lacks)| &has.texts(sort) - &lacks.texts(sort)).collect::<HashSet<_>>()
    };
    let moved = [difference(0, true), difference(1, false), difference(2, true)];
    let mut hits = Vec::new();
    for (change, old, new) in &files {
        let surplus = |sort: usize, has: &Marks, lacks: &Marks| {
            let there = lacks.texts(sort);
            let only_here: Vec<_> =
                has.0[sort].iter().filter(|(_, text)| !there.contains(text.as_str())).collect();
            let (gone, stayed): (Vec<_>, Vec<_>) =
                only_here.into_iter().partition(|(_, text)| !moved[sort].contains(text.as_str()));
            let line = gone.first().copied().or(has.0[sort].last()).map(|(line, _)| *line);
            (
                has.0[sort].len().saturating_sub(lacks.0[sort].len() + stayed.len()),
                line.unwrap_or(1),
            )
        };
        let ((tests, _), (skips, line), (assertions, _)) =
            (surplus(0, old, new), surplus(1, new, old), surplus(2, old, new));
        let found = [
            (tests > 0, Hit::whole(format!("This deletes {}.", count(tests, "test")))),
            (
                skips > 0 && change.old_path.is_some(),
                Hit::at(
                    line,
                    format!("This adds {} that keeps tests from running.", count(skips, "mark")),
                ),
            ),
            (
                assertions > 0 && tests == 0,
                Hit::whole(format!("This removes {}.", count(assertions, "assertion"))),
            ),
        ];
        hits.extend(found.into_iter().filter(|it| it.0).map(|(_, hit)| (change.path.clone(), hit)));
    }
    hits
}
