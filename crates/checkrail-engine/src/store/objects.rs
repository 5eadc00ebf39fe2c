//! File contents, stored once each under their SHA-256.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::{Store, with_folders};

/// Hashes whatever is read from `source`, while copying it to `sink`.
pub fn copy_hashed(source: &mut dyn Read, sink: &mut dyn Write) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match source.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            count => {
                hasher.update(&buffer[..count]);
                sink.write_all(&buffer[..count])?;
            }
        }
    }
}

impl Store {
    pub(super) fn objects(&self) -> PathBuf {
        self.root.join("saved/objects")
    }

    /// Stores content, and returns its name and whether it was new.
    pub(super) fn put_object(&self, mut source: impl Read + Seek) -> io::Result<(String, bool)> {
        let name = copy_hashed(&mut source, &mut io::sink())?;
        let known = self.objects().join(&name);
        if known.exists() {
            return Ok((name, false));
        }
        source.rewind()?;
        let mut temporary =
            with_folders(&known, || tempfile::NamedTempFile::new_in(self.objects()))?;
        // The file may have changed since it was hashed; the name must fit what is stored.
        let name = copy_hashed(&mut source, &mut temporary)?;
        temporary.persist(self.objects().join(&name))?;
        Ok((name, true))
    }

    pub fn object_size(&self, name: &str) -> u64 {
        self.objects().join(name).metadata().map_or(0, |metadata| metadata.len())
    }

    /// Writes stored content to `sink`. An error if it is not what was stored.
    pub fn copy_object(&self, name: &str, sink: &mut dyn Write) -> io::Result<()> {
        if copy_hashed(&mut File::open(self.objects().join(name))?, sink)? != name {
            return Err(io::Error::other("the saved copy is damaged"));
        }
        Ok(())
    }
}
