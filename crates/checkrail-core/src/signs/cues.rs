//! When to show a Sign again: a call or an error matches a file, command or text that it names.

use checkrail_effects::{Effect, Op, path};

use super::Sign;
use crate::facts::Places;
use crate::phrase::{Edges, stands_in};
use crate::rules::{PathPatterns, command_matches};

/// What a Sign has in backticks, and the words of its trigger that look like a file or an error.
pub(super) fn named_by(sign: &Sign) -> impl Iterator<Item = &str> {
    let texts = [sign.title.as_ref(), sign.trigger.as_ref(), Some(&sign.instruction)];
    let in_backticks =
        texts.into_iter().flatten().flat_map(|text| text.split('`').skip(1).step_by(2));
    let trigger = sign.trigger.as_deref().unwrap_or_default();
    let words = trigger
        .split([' ', '\n'])
        .map(|word| word.trim_matches(['`', '"', '(', ')', ',', ':']).trim_end_matches('.'));
    let named = in_backticks.chain(trigger.split('"').skip(1).step_by(2));
    named
        .chain(words.filter(|word| is_path(word) || is_error_name(word)))
        .map(str::trim)
        .filter(|it| it.len() > 1 && !it.contains('\n'))
}

fn is_path(text: &str) -> bool {
    let has_extension = text.rsplit_once('.').is_some_and(|(_, it)| {
        (2..=6).contains(&it.len()) && it.bytes().all(|it| it.is_ascii_lowercase())
    });
    (text.contains('/') || has_extension) && !text.contains([' ', '(', ':'])
}

/// `ECONNREFUSED`, `TS2304`, `KeyError` or `403`.
fn is_error_name(word: &str) -> bool {
    let is_code =
        word.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == b'_');
    match word.parse::<u16>() {
        Ok(status) => (400..600).contains(&status),
        Err(_) if is_code => {
            word.len() >= 5
                && (word.starts_with('E') || word.contains(|it: char| !it.is_ascii_uppercase()))
        }
        Err(_) => {
            word.len() > 5
                && word.starts_with(char::is_uppercase)
                && (word.ends_with("Error") || word.ends_with("Exception"))
        }
    }
}

pub fn fits_call(sign: &Sign, effects: &[Effect], places: &Places) -> bool {
    // A loop over thousands of files says no more than its first rounds.
    effects.iter().take(200).any(|effect| match &effect.op {
        Op::Run { program, args } => {
            let names_command = |cue: &str| {
                cue.starts_with(program.as_str()) && command_matches(cue, program, args)
            };
            let in_words = |verb: &String| {
                sign.trigger.as_ref().is_some_and(|it| {
                    it.contains(program.as_str())
                        && stands_in(it, &format!("{program} {verb}"), Edges::Prose)
                })
            };
            named_by(sign).any(names_command) || args.first().is_some_and(in_words)
        }
        Op::Write { target, .. } | Op::Delete { target, .. } | Op::Move { from: target, .. } => {
            named_by(sign).filter(|cue| is_path(cue) || *cue == path::file_name(&target.path)).any(
                |cue| {
                    let cue = cue.trim_start_matches("./").trim_start_matches('/');
                    PathPatterns { globs: &[format!("**/{cue}")], places }.covers(&target.path)
                },
            )
        }
        Op::Tool { name } => named_by(sign)
            .any(|cue| name.eq_ignore_ascii_case(cue) || name.ends_with(&format!("__{cue}"))),
        _ => false,
    })
}

/// `error` is the output of a failed call, in lower case.
pub fn fits_error(sign: &Sign, error: &str) -> bool {
    // A file or a command shows up in all sorts of output; only the trigger describes an error.
    let describes = |cue: &&str| {
        is_error_name(cue)
            || cue.len() >= 8
                && !is_path(cue)
                && sign.trigger.as_ref().is_none_or(|it| it.contains(cue))
    };
    named_by(sign).filter(describes).any(|cue| stands_in(error, &cue.to_lowercase(), Edges::Prose))
}
