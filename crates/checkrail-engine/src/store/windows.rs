//! When each of a session's calls ran. The file is in order of their ends, so the calls around
//! one moment are found by bisection, however long the session.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkrail_core::ownership::{Window, Windows};

const SECOND: u64 = 1_000_000_000;
/// A call that this many others overtook is not found, and what it did counts as the user's.
const OVERTAKEN_BY: usize = 32;

pub(super) fn finder(file: PathBuf) -> Windows {
    // The files of one folder mostly date from the same few seconds.
    let by_second: RefCell<BTreeMap<u64, Rc<[Window]>>> = RefCell::default();
    Box::new(move |at| {
        let find = || after(&file, at / SECOND * SECOND).unwrap_or_default().into();
        by_second.borrow_mut().entry(at / SECOND).or_insert_with(find).clone()
    })
}

/// The windows that end within a second of `start`, and a few more.
fn after(file: &Path, start: u64) -> Option<Vec<Window>> {
    let mut reader = BufReader::with_capacity(1024, File::open(file).ok()?);
    let mut low = 0;
    let mut high = reader.get_ref().metadata().ok()?.len();
    while high - low > 2048 {
        let middle = low.midpoint(high);
        let is_early =
            from_offset(&mut reader, middle).next().is_some_and(|window| window.until < start);
        if is_early {
            low = middle;
        } else {
            high = middle;
        }
    }
    let mut windows = Vec::new();
    let mut later = 0;
    for window in from_offset(&mut reader, low) {
        if window.until > start + SECOND {
            later += 1;
        }
        if later > OVERTAKEN_BY {
            break;
        }
        if window.until >= start {
            windows.push(window);
        }
    }
    Some(windows)
}

/// The part of a line that an offset falls into does not parse, and is skipped.
fn from_offset(reader: &mut BufReader<File>, offset: u64) -> impl Iterator<Item = Window> {
    reader.seek(SeekFrom::Start(offset)).ok();
    reader.split(b'\n').map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_call_at_any_moment_of_a_long_session_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("calls.jsonl");
        let window = |number: u64| Window {
            from: number * SECOND / 3,
            until: number * SECOND / 3 + 9,
            footprint: checkrail_core::ownership::Footprint::default(),
        };
        for number in 0..3000 {
            super::super::append_line(&file, &window(number)).unwrap();
        }
        let find = finder(file);
        for number in [0, 1, 2, 777, 1500, 2999] {
            let found = find(window(number).from + 1);
            assert!(found.contains(&window(number)) && found.len() < 40, "{number}");
        }
    }
}
