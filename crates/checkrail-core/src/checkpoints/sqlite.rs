//! Counts the rows of a `SQLite` file from its pages. An emptied database keeps its size, so that
//! alone would not show the loss. The layout is that of <https://sqlite.org/fileformat2.html>.

use std::collections::HashSet;

const MAGIC: &[u8] = b"SQLite format 3\0";
const PAGE_SIZE_AT: usize = 16;
const FIRST_FREE_TRUNK_AT: usize = 32;
/// The first byte of a page that holds a table's rows.
const TABLE_LEAF: u8 = 0x0D;
const CELL_COUNT_AT: usize = 3;

/// `None` if it is not a `SQLite` database.
pub(super) fn rows(file: &[u8]) -> Option<usize> {
    if !file.starts_with(MAGIC) {
        return None;
    }
    let page_size = match number(file, PAGE_SIZE_AT, 2)? {
        0 => return None,
        1 => 1 << 16,
        size => size,
    };
    let pages: Vec<&[u8]> = file.chunks_exact(page_size).collect();
    let free = free_pages(file, &pages)?;
    let mut rows = 0;
    // The first page holds the schema.
    for (index, page) in pages.iter().enumerate().skip(1) {
        if page[0] == TABLE_LEAF && !free.contains(&(index + 1)) {
            rows += number(page, CELL_COUNT_AT, 2)?;
        }
    }
    Some(rows)
}

/// The numbers, from 1, of the pages that are not in use. They may still hold deleted rows.
fn free_pages(file: &[u8], pages: &[&[u8]]) -> Option<HashSet<usize>> {
    let mut free = HashSet::new();
    let mut trunk = number(file, FIRST_FREE_TRUNK_AT, 4)?;
    while trunk != 0 && free.insert(trunk) {
        let page = pages.get(trunk - 1)?;
        for leaf in 0..number(page, 4, 4)? {
            free.insert(number(page, 8 + 4 * leaf, 4)?);
        }
        trunk = number(page, 0, 4)?;
    }
    Some(free)
}

/// A big-endian number of `length` bytes.
fn number(bytes: &[u8], offset: usize, length: usize) -> Option<usize> {
    let digits = bytes.get(offset..offset + length)?;
    Some(digits.iter().fold(0, |value, &digit| value << 8 | usize::from(digit)))
}

/// The database as it is with the committed changes in its write-ahead log.
pub fn with_log(mut file: Vec<u8>, log: &[u8]) -> Vec<u8> {
    const HEADER: usize = 32;
    const FRAME_HEADER: usize = 24;
    let page_size = number(log, 8, 4).filter(|size| (512..=1 << 16).contains(size));
    let (Some(page_size), Some(frames)) = (page_size, log.get(HEADER..)) else { return file };
    let most_pages = (file.len() + log.len()) / page_size;
    let mut uncommitted = Vec::new();
    // Frames with another salt are left over from before the log was started again.
    for frame in frames
        .chunks_exact(FRAME_HEADER + page_size)
        .take_while(|frame| frame[8..16] == log[16..24])
    {
        uncommitted.push(frame);
        // Only the last frame of a commit gives the database's size.
        let Some(pages) = number(frame, 4, 4).filter(|pages| (1..=most_pages).contains(pages))
        else {
            continue;
        };
        file.resize(pages * page_size, 0);
        for frame in uncommitted.drain(..) {
            if let Some(page) = number(frame, 0, 4).filter(|page| (1..=pages).contains(page)) {
                file[(page - 1) * page_size..page * page_size]
                    .copy_from_slice(&frame[FRAME_HEADER..]);
            }
        }
    }
    file
}
