//! Puts a file, a link or a folder in place by one rename, with its final mode, so that a kill
//! leaves nothing half made.

use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use checkrail_effects::text::to_path;

use crate::files::is_absence;

/// One fixed name, so that running again after a kill replaces what the kill left.
pub const TEMPORARY: &str = ".checkrail-undo.tmp";
/// What a folder has to allow while it is being filled.
pub const OWNER_ACCESS: u32 = 0o700;

pub fn file(
    path: &Path,
    mode: u32,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let temporary = temporary_beside(path)?;
    let mut opened =
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(&temporary)?;
    if let Err(error) = fill(&mut opened) {
        fs::remove_file(temporary)?;
        return Err(error);
    }
    opened.set_permissions(Permissions::from_mode(mode))?;
    fs::rename(temporary, path)
}

pub fn link(path: &Path, target: &str) -> io::Result<()> {
    let temporary = temporary_beside(path)?;
    symlink(to_path(target), &temporary)?;
    fs::rename(temporary, path)
}

pub fn folder(path: &Path, mode: u32) -> io::Result<()> {
    let temporary = temporary_beside(path)?;
    fs::create_dir(&temporary)?;
    fs::set_permissions(&temporary, Permissions::from_mode(mode))?;
    fs::rename(temporary, path)
}

/// A free name in the same folder. A killed undo may have left a file or an empty folder there.
fn temporary_beside(file: &Path) -> io::Result<PathBuf> {
    let temporary = file.with_file_name(TEMPORARY);
    match temporary.symlink_metadata() {
        Ok(leftover) if leftover.is_dir() => fs::remove_dir(&temporary)?,
        Ok(_) => fs::remove_file(&temporary)?,
        Err(error) if is_absence(&error) => {}
        Err(error) => return Err(error),
    }
    Ok(temporary)
}
