//! Finds, adds and checks the Signs of a project.

mod lint;
pub mod plan;
mod trial;

use anyhow::{Context, Result, anyhow, ensure};
use checkrail_core::rules::content_pattern;
use checkrail_core::signs::{Document, Order, Sign, parse_enforcement};
use checkrail_engine::settings::sign_files;

pub use self::lint::lint;
pub use self::trial::Trial;
use crate::guarded::Guarded;

/// Reads a hard rule that was given on the command line.
pub fn order_of(rule: &str) -> Result<Order> {
    let misread = |why: String| {
        anyhow!("`{rule}` is not understood: {why}. In a shell, put it in single quotes")
    };
    let order = parse_enforcement(rule).map_err(misread)?;
    match invalid_pattern(&order) {
        Some(why) => Err(misread(why)),
        None => Ok(order),
    }
}

fn invalid_pattern(order: &Order) -> Option<String> {
    let Order::Rule(rule) = order else { return None };
    rule.content.iter().find_map(|pattern| content_pattern(pattern).err())
}

/// Every Sign with its file, in the order in which they are numbered from 1.
pub fn all(documents: &[Document]) -> Vec<(&Document, &Sign)> {
    let mut signs = Vec::new();
    for document in documents {
        for sign in &document.signs {
            signs.push((document, sign));
        }
    }
    signs
}

/// The Sign that has `which` for its number, title or trigger.
pub fn choose<'a>(documents: &'a [Document], which: &str) -> Result<(&'a Document, &'a Sign)> {
    let is_which = |name: &Option<String>| {
        name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(which.trim()))
    };
    let mut found = Vec::new();
    for (index, (document, sign)) in all(documents).into_iter().enumerate() {
        let is_meant = match which.trim_start_matches('#').parse::<usize>() {
            Ok(number) => number == index + 1,
            Err(_) => is_which(&sign.title) || is_which(&sign.trigger),
        };
        if is_meant {
            found.push((document, sign));
        }
    }
    ensure!(
        found.len() <= 1,
        "several Signs are called `{which}`; give its number from `checkrail sign list`"
    );
    found
        .pop()
        .with_context(|| format!("there is no Sign `{which}`; `checkrail sign list` shows them"))
}

pub struct Added {
    /// The file's name, as the user is shown it.
    pub file: String,
    pub is_new: bool,
}

pub fn add(sign: &Sign, enforce: &[String], guarded: &Guarded) -> Result<Added> {
    sign_files::vet(sign)?;
    let path = sign_files::destination(guarded.workspace, &guarded.settings.policy)?;
    let file = guarded.workspace.show(&path);
    let is_new =
        sign_files::add(&path, sign, enforce).with_context(|| format!("cannot add to {file}"))?;
    Ok(Added { file, is_new })
}
