//! Commands as they are written, for the few checks that are about the writing.

use super::parse;
use super::scan::Origin;
use super::syntax::{Command, Redirect};

/// A simple command whose words keep their quotes.
#[derive(Debug, Default)]
pub struct Spelled {
    pub assignments: Vec<String>,
    /// A `[[ … ]]` test has `[[` as its first word.
    pub words: Vec<String>,
    /// The files that it is redirected to or from.
    pub files: Vec<String>,
}

/// The simple commands of shell text, in the order they stand. Substitutions are left as words.
pub fn spelling(source: &str) -> Vec<Spelled> {
    crate::call::on_large_stack(|| {
        let mut found = Vec::new();
        collect(&parse::parse(source, Origin::Call).0, &mut found);
        found
    })
}

fn collect(command: &Command, found: &mut Vec<Spelled>) {
    let inner: Vec<&Command> = match command {
        Command::Simple { assignments, words } => {
            return found.push(Spelled {
                assignments: assignments.clone(),
                words: words.clone(),
                files: Vec::new(),
            });
        }
        Command::Test(words) => {
            let words = ["[[".to_owned()].into_iter().chain(words.iter().cloned()).collect();
            return found.push(Spelled { words, ..Spelled::default() });
        }
        Command::Redirected(inner, redirects) => {
            collect(inner, found);
            let files = redirects.iter().filter_map(|redirect| match redirect {
                Redirect::File { word, operator, .. } if operator != "<<<" => Some(word.clone()),
                _ => None,
            });
            return found.last_mut().map_or((), |last| last.files.extend(files));
        }
        Command::Sequence(all) | Command::Pipeline(all) => all.iter().collect(),
        Command::And(first, second)
        | Command::Or(first, second)
        | Command::While { condition: first, body: second } => vec![first, second],
        Command::Not(only)
        | Command::Subshell(only)
        | Command::Background(only)
        | Command::For { body: only, .. } => vec![only],
        Command::If { condition, then, otherwise } => vec![condition, then, otherwise],
        Command::Case { arms, .. } => arms.iter().map(|arm| &arm.body).collect(),
        Command::Function { body, .. } => vec![body],
    };
    inner.into_iter().for_each(|command| collect(command, found));
}
