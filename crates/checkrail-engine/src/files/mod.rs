//! Reading and changing the user's own files, such as config, Signs, lessons and tasks.

pub mod text;
pub mod writing;

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;

/// Whether an error means that nothing is at the path, rather than that we could not look.
pub fn is_absence(error: &io::Error) -> bool {
    let no_such_path = matches!(
        error.kind(),
        ErrorKind::NotFound
            | ErrorKind::NotADirectory
            | ErrorKind::InvalidFilename
            | ErrorKind::InvalidInput
    );
    no_such_path || error.raw_os_error() == Some(libc::ELOOP)
}

/// When a file last changed, in nanoseconds since 1970.
pub fn changed_at(metadata: &Metadata) -> u64 {
    let nanoseconds =
        i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec());
    u64::try_from(nanoseconds).unwrap_or(0)
}
