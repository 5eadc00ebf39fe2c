//! Commands as they are written, for the few checks that are about the writing.

use super::parse;
use super::scan::Origin;
use crate::syntax::{Command, Redirect};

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
    crate::stack::on_large_stack(|| {
        let mut found = Vec::new();
        let (command, _error) = parse::parse(source, Origin::Call);
        collect(&command, &mut found);
        found
    })
}

fn collect(command: &Command, found: &mut Vec<Spelled>) {
    match command {
        Command::Simple { assignments, words } => {
            found.push(Spelled {
                assignments: assignments.clone(),
                words: words.clone(),
                files: Vec::new(),
            });
        }
        Command::Test(terms) => {
            let mut words = vec!["[[".to_owned()];
            words.extend_from_slice(terms);
            found.push(Spelled { words, ..Spelled::default() });
        }
        Command::Redirected(inner, redirects) => {
            collect(inner, found);
            let Some(last) = found.last_mut() else { return };
            for redirect in redirects {
                if let Redirect::File { word, operator, .. } = redirect
                    && operator != "<<<"
                {
                    last.files.push(word.clone());
                }
            }
        }
        Command::Sequence(commands) | Command::Pipeline(commands) => {
            for command in commands {
                collect(command, found);
            }
        }
        Command::And(first, second)
        | Command::Or(first, second)
        | Command::While { condition: first, body: second } => {
            collect(first, found);
            collect(second, found);
        }
        Command::Not(only)
        | Command::Subshell(only)
        | Command::Background(only)
        | Command::For { body: only, .. } => collect(only, found),
        Command::If { condition, then, otherwise } => {
            collect(condition, found);
            collect(then, found);
            collect(otherwise, found);
        }
        Command::Case { arms, .. } => {
            for arm in arms {
                collect(&arm.body, found);
            }
        }
        Command::Function { body, .. } => collect(body, found),
    }
}
