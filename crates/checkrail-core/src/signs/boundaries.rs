//! Reads the paths in `Forbidden:` and `Allowed:` lists.

use super::Order;
use crate::finding::Action;
use crate::rules::{List, Rule};

/// Splits at the commas that are not inside brackets.
pub(super) fn split_items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_i32;
    let items = list.split(move |character| {
        match character {
            '(' | '{' => depth += 1,
            ')' | '}' => depth -= 1,
            _ => {}
        }
        matches!(character, ',' | ';') && depth <= 0
    });
    items.map(str::trim).filter(|item| !item.is_empty())
}

/// The verbs last seen in a list, which hold for the paths after them.
#[derive(Clone, Copy, Default)]
pub(super) struct Access {
    reads: bool,
    writes: bool,
}

/// Reads an item such as `edit db/ (except db/seeds/)`.
pub(super) fn parse_boundary(
    item: &str,
    forbids: bool,
    access: &mut Access,
) -> Result<Vec<Order>, String> {
    let (item, remark) = item.split_once(" (").unwrap_or((item, ""));
    let mut globs = List(vec![in_project(path_of(item, access)?)?]);
    globs.0.extend(excepted_globs(remark)?);

    let remark = remark.to_lowercase();
    let mentions_approval =
        ["review", "approv", "confirm"].iter().any(|word| remark.contains(word));
    let waives_approval = remark.starts_with("no ") || (!forbids && remark.starts_with("without"));
    let asks = mentions_approval && !waives_approval;
    if !forbids && !asks {
        return Ok(Vec::new());
    }

    let is_read_only = forbids && remark.replace(['-', ' '], "").starts_with("readonly");
    let guarded = if is_read_only {
        Access { reads: false, writes: true }
    } else if !access.reads && !access.writes {
        // Without a verb, approval is for changes, and a ban is for everything.
        Access { reads: !asks, writes: true }
    } else {
        *access
    };
    let rule = Rule {
        read: if guarded.reads { globs.clone() } else { List::default() },
        write: if guarded.writes { globs } else { List::default() },
        action: if asks { Action::Ask } else { Action::Deny },
        ..Rule::default()
    };
    Ok(vec![Order::Rule(rule.into())])
}

/// The path that an item ends in. Any verbs before it replace `access`.
fn path_of<'a>(item: &'a str, access: &mut Access) -> Result<&'a str, String> {
    let mut words: Vec<&str> = item.split_whitespace().collect();
    let path = words.pop().unwrap_or_default().trim_end_matches('.').trim_matches(['`', '"', '\'']);
    let before_path = words.join(" ").to_lowercase();
    let mut verbs: Vec<&str> =
        before_path.split(|character: char| !character.is_alphabetic()).collect();
    verbs.retain(|&word| !matches!(word, "" | "and" | "or" | "to"));
    let is_path = path.contains(['/', '*', '.']) || (item.contains('`') && !item.contains(' '));
    if !is_path
        || !verbs
            .iter()
            .all(|&verb| matches!(verb, "read" | "write" | "edit" | "modify" | "delete"))
    {
        return Err("it is not a path, so it is left to the agent's judgement".to_owned());
    }
    if !verbs.is_empty() {
        access.reads = verbs.contains(&"read");
        access.writes = verbs.iter().any(|verb| *verb != "read");
    }
    Ok(path)
}

/// A negated glob for each path after "except" or "Except".
fn excepted_globs(remark: &str) -> Result<Vec<String>, String> {
    let Some((_, exceptions)) = remark.trim_end_matches([')', '.']).split_once("xcept ") else {
        return Ok(Vec::new());
    };
    let mut globs = Vec::new();
    for word in exceptions.split([' ', ',', '`']) {
        if matches!(word, "" | "for" | "and" | "or") {
            continue;
        }
        if !word.contains(['/', '*', '.']) {
            let why = "its exception is not a path, so it is left to the agent's judgement";
            return Err(why.to_owned());
        }
        globs.push(format!("!{}", in_project(word)?));
    }
    Ok(globs)
}

/// In a Signs file a leading slash is the top of the project.
pub(super) fn in_project(glob: &str) -> Result<String, String> {
    fast_glob::validate(glob)
        .map_err(|error| format!("`{glob}` is not a valid path pattern: {error}"))?;
    Ok(if glob.starts_with('/') { format!(".{glob}") } else { glob.to_owned() })
}
