//! Whether a limit such as `Max 10 calls per iteration` is about every call, going by the prose
//! around it. One that is meant for some calls must not stop all the others.

use super::Sign;
use super::lines::{Kind, Line};

/// A trigger made of these words alone holds for every call.
const GENERAL: [&str; 24] = [
    "a", "all", "always", "any", "at", "before", "call", "calls", "during", "each", "every", "in",
    "iteration", "iterations", "making", "on", "session", "sessions", "time", "times", "tool",
    "tools", "use", "using",
];
/// Words that name a kind of call.
const SUBJECTS: [&str; 14] = [
    "api", "apis", "database", "endpoint", "endpoints", "external", "http", "mcp", "network",
    "paid", "requests", "service", "services", "web",
];
/// Words that bring in a subject or a condition.
const QUALIFIERS: [&str; 14] = [
    "against", "calling", "during", "for", "from", "if", "in", "on", "only", "to", "unless",
    "when", "while", "with",
];

fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

pub(super) fn names_a_subject(text: &str) -> bool {
    words(text).any(|word| SUBJECTS.contains(&word.as_str()))
}

/// Whether a clause of the limit's own line narrows it.
pub(super) fn is_qualified(clause: &str) -> bool {
    let clause = clause.replace("in a row", "");
    names_a_subject(&clause) || words(&clause).any(|word| QUALIFIERS.contains(&word.as_str()))
}

/// The trigger, heading or lead-in that confines a limit, if one does. `above` are the lines
/// before it.
pub(super) fn confining<'a>(sign: Option<&'a Sign>, above: &[Line<'a>]) -> Option<&'a str> {
    if let Some(trigger) = sign.and_then(|sign| sign.trigger.as_deref()) {
        let is_general = words(trigger).all(|word| GENERAL.contains(&word.as_str()));
        return if is_general { None } else { Some(trigger) };
    }
    if let Some(title) = sign.and_then(|sign| sign.title.as_deref())
        && names_a_subject(title)
    {
        return Some(title);
    }
    for line in above.iter().rev() {
        let text = line.text.trim_matches(['#', '*', '_', ' ']);
        match line.kind {
            // The top heading names the project, which may well be an API.
            Kind::Heading(1) | Kind::Rule => return None,
            Kind::Heading(_) => {
                let is_condition = words(text).next().is_some_and(|word| is_qualified(&word));
                return (names_a_subject(text) || is_condition).then_some(text);
            }
            Kind::Text if text.ends_with(':') => return is_qualified(text).then_some(text),
            _ => {}
        }
    }
    None
}
