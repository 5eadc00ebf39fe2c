//! A session's counts, in one file that is locked while a hook works on it.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use checkrail_core::loops::Progress;

use super::{lock, open_private};

/// Locked until it is dropped, so that counts are exact under parallel calls.
#[derive(Default)]
pub(super) struct LockedProgress {
    pub value: Progress,
    stored: Vec<u8>,
    /// `None` if it could not be opened or locked.
    file: Option<File>,
}

impl LockedProgress {
    /// After an error the counts are empty, but can still be used.
    pub fn load(&mut self, path: &Path) -> io::Result<()> {
        let mut file = open_private(path, OpenOptions::new().read(true).write(true).create(true))?;
        if !lock(&file, false) {
            return Err(io::Error::other("another call keeps them locked"));
        }
        // Read as a plain stream, which saves asking for the file's size and position.
        self.stored.reserve(8192);
        Read::by_ref(&mut file).take(u64::MAX).read_to_end(&mut self.stored)?;
        // From here on a damaged file is replaced.
        self.file = Some(file);
        // What a longer, earlier version left behind the value is ignored.
        if let Some(value) = serde_json::Deserializer::from_slice(&self.stored).into_iter().next() {
            self.value = value?;
        }
        Ok(())
    }

    pub fn save(self) -> io::Result<()> {
        let bytes = serde_json::to_vec(&self.value)?;
        match &self.file {
            Some(file) if !self.stored.starts_with(&bytes) => file.write_all_at(&bytes, 0),
            _ => Ok(()),
        }
    }
}
