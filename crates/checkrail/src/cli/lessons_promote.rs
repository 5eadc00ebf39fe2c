//! `lessons promote`: the enforced Sign that would have stopped what a lesson did not.

use anyhow::{Result, bail};
use checkrail_core::Facts;
use checkrail_core::lessons::Lesson;
use checkrail_core::signs::Sign;
use checkrail_effects::text::{among, is_exact};
use checkrail_effects::{Input, Op, path};
use serde_json::json;

use super::{Output, sign, sign_enforce};
use crate::curation::entries;
use crate::guarded::Guarded;
use checkrail_engine::files::text;
use checkrail_engine::store::Record;
use checkrail_engine::world::Workspace;

pub(super) const IGNORED_TOO_OFTEN: usize = 2;
const SESSIONS_SEARCHED: usize = 500;

pub(super) fn run(
    chosen: Option<usize>,
    guarded: &Guarded,
    workspace: &Workspace,
    out: &mut Output,
) -> Result<()> {
    let is_here = |records: &Vec<Record>| {
        records.iter().any(|it| it.draw().is_some() && it.project == workspace.places().project)
    };
    let (library, mut proposals) = (guarded.library(), Vec::new());
    let mut ignored: Vec<Vec<Input>> = vec![Vec::new(); library.lessons.len()];
    for records in workspace.store.sessions().take(SESSIONS_SEARCHED).filter(is_here) {
        for (calls, lesson) in ignored.iter_mut().zip(&library.lessons) {
            calls.extend(ignored_in(&records, lesson));
        }
    }
    for (at, lesson) in
        library.lessons.iter().enumerate().filter(|(at, _)| chosen.is_none_or(|it| it == *at))
    {
        let calls = &ignored[at];
        let Some(rule) = rule_against(calls, lesson, guarded, workspace) else { continue };
        let order = sign::order_of(&rule)?;
        if guarded.settings.policy.documents.iter().any(|it| it.enforces(&order)) {
            continue;
        }
        out.line(format!(
            "{}: its mistake was made {} times although it was shown.",
            lesson.path,
            calls.len()
        ))?;
        out.line(format!("Enforce: {rule}"))?;
        let (_, stopped) = sign_enforce::try_on_journal(&order, guarded, workspace, out)?;
        if chosen.is_some() {
            let body = Lesson::body(&text::read(&library.origins[at].file)?);
            let advice = body
                .split("\n\n")
                .map(|it| {
                    it.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ")
                })
                .find(|it| !it.is_empty());
            let sign = Sign {
                title: Some(lesson.title.clone()),
                instruction: advice.unwrap_or_else(|| lesson.title.clone()),
                reason: Some(format!(
                    "It happened {} times although {} was shown.",
                    calls.len(),
                    lesson.path
                )),
                provenance: Some(format!(
                    "Promoted from a lesson, {}",
                    checkrail_engine::environment::today()
                )),
                ..Sign::default()
            };
            sign::add(&sign, std::slice::from_ref(&rule), guarded, workspace, out)?;
        } else {
            out.line(format!("Apply it with `checkrail lessons promote {}`.", lesson.name))?;
        }
        proposals.push(json!({"path": lesson.path, "enforce": rule, "ignored": calls.len(), "stopped": stopped, "added": chosen.is_some()}));
    }
    match chosen {
        Some(_) if proposals.is_empty() => bail!(
            "there is nothing to propose: that takes a `mistake`, made twice after the lesson was shown, by calls that have something in common and that no Sign stops yet"
        ),
        None if proposals.is_empty() => out.line("No lesson calls for a Sign.")?,
        _ => {}
    }
    Ok(out.data(&proposals)?)
}

/// The calls that made the lesson's mistake after it had been shown.
fn ignored_in(records: &[Record], lesson: &Lesson) -> Vec<Input> {
    let shown = records
        .iter()
        .position(|it| it.draw().is_some_and(|it| it.shown && it.name == lesson.name));
    let made = shown
        .filter(|_| lesson.extras.mistake.is_named())
        .map(|at| lesson.mistakes_after(&entries(records), at));
    let call_of = |at: usize| {
        records[..=at].iter().rfind(|it| it.is_call() && it.call() == records[at].call())?.input()
    };
    made.into_iter().flatten().filter_map(call_of).collect()
}

/// The lesson's own command pattern, or else what all the calls have in common.
fn rule_against(
    calls: &[Input],
    lesson: &Lesson,
    guarded: &Guarded,
    workspace: &Workspace,
) -> Option<String> {
    let (first, others) = calls.split_first().filter(|_| calls.len() >= IGNORED_TOO_OFTEN)?;
    if !lesson.extras.mistake.commands.is_empty() {
        return Some(format!("deny command `{}`", lesson.extras.mistake.commands.join("`, `")));
    }
    if let Input::Edit { path: file, .. } = first {
        let file = path::below(&workspace.places().project, file).unwrap_or(file);
        return others.iter().all(|it| it == first).then(|| format!("ask write `/{file}`"));
    }
    let commands = |call: &Input| -> Vec<Vec<String>> {
        let runs = guarded.effects(call).into_iter().filter_map(|effect| match effect.op {
            Op::Run { program, args }
                if !effect.from_file && !among(&program, "cd echo tail head grep cat") =>
            {
                Some([vec![program], args].concat())
            }
            _ => None,
        });
        runs.collect()
    };
    let others: Vec<_> = others.iter().map(commands).collect();
    let shared = |mut words: Vec<String>| {
        let is_plain = |word: &&String| {
            is_exact(word) && !word.contains([' ', '\n', '`', '|', '*']) && !word.is_empty()
        };
        words.truncate(words.iter().take_while(is_plain).count());
        let common =
            |other: &Vec<String>| words.iter().zip(other).take_while(|(a, b)| a == b).count();
        let length =
            others.iter().map(|runs| runs.iter().map(common).max().unwrap_or(0)).min().unwrap_or(0);
        words.truncate(length);
        words
    };
    let words =
        commands(first).into_iter().map(shared).max_by_key(Vec::len).filter(|it| !it.is_empty())?;
    // The pattern is inferred, so it asks rather than denies.
    Some(format!("ask command `{}`", words.join(" ")))
}
