//! Files that are a record: they may only grow, and their dates have to be true.

use std::collections::HashMap;

use checkrail_effects::text::count;
use jiff::civil::Date;

use super::{Hit, Text};

/// Without marks, so that a box that is ticked is still there.
fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace().filter(|word| word.contains(char::is_alphanumeric))
}

/// Rewrapping or moving a line does not remove it.
pub(super) fn removed_lines(before: &Text, after: &Text, allowed: usize) -> Option<Hit> {
    let mut kept: HashMap<&str, usize> = HashMap::new();
    for word in after.source.split_whitespace() {
        *kept.entry(word).or_default() += 1;
    }
    let lines = || before.source.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let mut lost = Vec::new();
    for (line, number) in lines() {
        for word in words(line) {
            match kept.get_mut(word).filter(|left| **left > 0) {
                Some(left) => *left -= 1,
                None => lost.push(number),
            }
        }
    }
    // An allowance is for corrections, not for replacing a short file.
    let is_replaced = lost.len() * 2 > lines().flat_map(|(line, _)| words(line)).count();
    lost.dedup();
    let line = (*lost.first()?).min(after.source.lines().count().max(1));
    if lost.len() <= allowed && !is_replaced {
        return None;
    }
    let message =
        format!("This removes or rewrites {} of earlier text.", count(lost.len(), "line"));
    Some(Hit::at(line, message))
}

pub(super) fn future_date(path: &str, today: Date) -> Option<Hit> {
    let starts = (0..path.len()).filter(|&offset| {
        path.is_char_boundary(offset)
            && !path[..offset].ends_with(|character: char| character.is_ascii_digit())
    });
    let mut candidates = starts.filter_map(|offset| path.get(offset..offset + "2026-01-01".len()));
    let is_date = |text: &&str| {
        text.bytes().enumerate().all(|(offset, byte)| {
            if offset == 4 || offset == 7 { b"-/_.".contains(&byte) } else { byte.is_ascii_digit() }
        })
    };
    let written = candidates.find(is_date)?;
    match crate::dates::day(&written.replace(['/', '_', '.'], "-")) {
        Ok(date) if date > today => {
            Some(Hit::whole(format!("Its date, {date}, is in the future.")))
        }
        Ok(_) => None,
        Err(_) => Some(Hit::whole(format!("There is no such date as {written}."))),
    }
}
