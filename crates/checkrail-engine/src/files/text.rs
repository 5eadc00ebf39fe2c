//! Reads a text file as people really save it.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

/// Limits on a file's size: one for what is written by hand, and one for what a program writes.
pub const SMALL: u64 = 1 << 20;
pub const LARGE: u64 = 64 << 20;

/// UTF-8, or UTF-16 after a byte order mark. Any other byte becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

pub fn read(file: &Path) -> io::Result<String> {
    read_up_to(file, SMALL)
}

/// `None` only if there is no such file. A link to nothing is an error.
pub fn read_if_there(file: &Path, limit: u64) -> io::Result<Option<String>> {
    match read_up_to(file, limit) {
        Err(error) if is_absent(&error) && !file.is_symlink() => Ok(None),
        result => result.map(Some),
    }
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn read_up_to(file: &Path, limit: u64) -> io::Result<String> {
    let metadata = fs::metadata(file)?;
    if !metadata.is_file() || metadata.len() > limit {
        return Err(io::Error::other(format!("not a text file of at most {} MB", limit >> 20)));
    }
    let text = decode(&fs::read(file)?);
    // Such a file would be read as one that says nothing.
    if memchr::memchr_iter(0, text.as_bytes()).count() * 4 > text.len() {
        return Err(io::Error::other("not text that can be read; save it as UTF-8"));
    }
    Ok(text)
}
