//! The token that callers of `checkrail serve` must give, unless the user has chosen one.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::{Store, with_folders};

impl Store {
    pub fn token_file(&self) -> PathBuf {
        self.root.join("token")
    }

    /// Makes it on first use. Servers that start together end up with the same one.
    pub fn token(&self) -> io::Result<String> {
        let path = self.token_file();
        if !path.try_exists()? {
            let mut random = [0; 32];
            getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
            // A temporary file is readable by its owner alone.
            let mut file = with_folders(&path, || tempfile::NamedTempFile::new_in(&self.root))?;
            writeln!(file, "{}", hex::encode(random))?;
            if let Err(failure) = file.persist_noclobber(&path)
                && failure.error.kind() != ErrorKind::AlreadyExists
            {
                return Err(failure.error);
            }
        }
        if fs::metadata(&path)?.permissions().mode() & 0o077 != 0 {
            return Err(io::Error::other("it is open to other users; delete it to get a new one"));
        }
        Ok(fs::read_to_string(&path)?.trim().to_owned())
    }
}
