//! Answers `test`, `[` and `[[` where the answer is certain.

use super::expand::SOME_NUMBER;
use super::glob;
use crate::data::Data;
use crate::disk::FileKind;
use crate::effect::Op;
use crate::state::State;
use crate::tracer::Tracer;

/// How many of the latest effects are searched for one that may have removed a file.
const RECENT_EFFECTS: usize = 256;

/// Whether text is what it will really be, with no stand-in for a number or a date.
pub(super) fn is_known(text: &Data) -> bool {
    text.is_exact() && !text.contains(SOME_NUMBER)
}

/// The answer of a test that compares known text, or looks for a file that is there.
pub(super) fn test(tracer: &Tracer, state: &State, terms: &[Data]) -> Option<bool> {
    if !terms.iter().all(is_known) {
        return None;
    }
    let words: Vec<&str> = terms.iter().map(Data::as_str).collect();
    match words[..] {
        ["!", _, _] => test(tracer, state, &terms[1..]).map(|answer| !answer),
        ["-e", name] => certain_kind(tracer, state, name).map(|_| true),
        ["-d", name] => certain_kind(tracer, state, name).map(|kind| kind == FileKind::Directory),
        ["-f", name] => certain_kind(tracer, state, name).map(|kind| kind != FileKind::Directory),
        ["-z", text] => Some(text.is_empty()),
        ["-n", text] => Some(!text.is_empty()),
        [_, _, right] if glob::is_pattern(right) => None,
        [left, "=" | "==", right] => Some(left == right),
        [left, "!=", right] => Some(left != right),
        _ => None,
    }
}

/// What is sure to be at `name`. Absence is never certain, since a program may yet make the file.
fn certain_kind(tracer: &Tracer, state: &State, name: &str) -> Option<FileKind> {
    let target = tracer.target(state, name)?;
    let kind = tracer.kind(&target)?;
    let mut recent = tracer.effects.iter().rev().take(RECENT_EFFECTS);
    let may_be_gone =
        recent.any(|effect| matches!(effect.op, Op::Delete { .. } | Op::Move { .. } | Op::Git(_)));
    if kind == FileKind::Unknown || may_be_gone {
        return None;
    }
    Some(kind)
}
