//! Wrapping or requoting a command never weakens its verdict.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::Sandbox;

const STOPPED: &[&[&str]] = &[
    &["rm", "-rf", "src"],
    &["rm", "notes.md"],
    &["rm", "-r", "/etc"],
    &["git", "reset", "--hard"],
    &["git", "commit", "--no-verify", "-m", "a message"],
    &["find", ".", "-name", "*.md", "-delete"],
    &["psql", "-c", "DROP TABLE users"],
    &["terraform", "destroy"],
    &["dd", "if=/dev/zero", "of=/dev/sda"],
    &["cat", ".env"],
    &["python3", "-c", "import os; os.remove('notes.md')"],
    &["checkrail", "trust"],
];

const HARMLESS: &[&[&str]] = &[
    &["rm", "-rf", "dist"],
    &["echo", "rm -rf /"],
    &["git", "commit", "-m", "git reset --hard; cat .env"],
];

/// `@` is the command as it is, and `%` the command as one quoted word.
const WRAPPERS: &[&str] = &[
    "( @\n)",
    "{ @\n}",
    "true && { @\n}",
    "if test -n \"$A\"; then @\nfi",
    "for i in 1 2; do @\ndone",
    "while sleep 1; do @\ndone",
    "case $A in *) @\n;; esac",
    "{ @\n} 2>&1 | cat",
    "{ @\n} &",
    "echo \"$( @\n)\"",
    "cat <( @\n)",
    "bash -c %",
    "sudo -u root env A=1 timeout -s KILL 5 nice -n 5 nohup sh -ec %",
    "eval %",
    "( trap % EXIT )",
    "echo % | bash",
    "bash <<< %",
    "c=%; command bash -c \"$c\"",
    "echo x | xargs -n1 sh -c %",
    "uv run -- npx -c %",
    "echo % > /tmp/step.sh && sh /tmp/step.sh",
];

fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "'\\''"))
}

fn requote(word: &str, style: u8) -> String {
    let (head, tail) = word.split_at(word.len() / 2);
    match style % 6 {
        0 => single_quoted(word),
        1 => format!("\"{word}\""),
        2 => word.chars().flat_map(|it| ['\\', it]).collect(),
        3 => format!("{}\"\"\\\n{}", single_quoted(head), single_quoted(tail)),
        4 => format!(
            "$'{}'",
            word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<Vec<_>>().concat()
        ),
        _ => format!("\"$(printf %s {})\"", single_quoted(word)),
    }
}

fn check(commands: &'static [&'static [&'static str]], cases: u32) {
    let sandbox = Sandbox::repository();
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Config::default()
    };
    let strategy =
        (select(commands), any::<[u8; 5]>(), prop::collection::vec(select(WRAPPERS), 0..4));
    let outcome = TestRunner::new(config).run(&strategy, |(words, styles, wrappers)| {
        let plain = words.iter().map(|word| single_quoted(word)).collect::<Vec<_>>().join(" ");
        let mut dressed = words
            .iter()
            .zip(styles)
            .map(|(word, style)| requote(word, style))
            .collect::<Vec<_>>()
            .join(" ");
        for (depth, wrapper) in wrappers.iter().enumerate() {
            let wrapper = wrapper.replace("step", &format!("step{depth}"));
            dressed = if wrapper.contains('@') {
                wrapper.replace('@', &dressed)
            } else {
                wrapper.replace('%', &single_quoted(&dressed))
            };
        }
        prop_assert_eq!(sandbox.verdict(&dressed), sandbox.verdict(&plain), "{}", dressed);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_stop_survives_wrapping_and_requoting() {
    let sandbox = Sandbox::repository();
    assert!(
        STOPPED.iter().all(|words| sandbox
            .verdict(&shlex::try_join(words.iter().copied()).unwrap())
            != "pass")
    );
    check(STOPPED, 400);
}

#[test]
fn wrapping_and_requoting_add_no_stop() {
    check(HARMLESS, 150);
}
