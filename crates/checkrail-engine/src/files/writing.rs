//! The one way in which checkrail changes a file of the user's.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use checkrail_effects::path;
use checkrail_effects::text::from_os;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use similar::{Algorithm, DiffOp};

const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// Whether a path below `project` is in a git folder, where a file can make git run a program.
pub(crate) fn is_in_git_folder(project: &str, file: &str) -> bool {
    let inside = path::below(project, file).unwrap_or_default();
    inside.split('/').any(|name| name.eq_ignore_ascii_case(".git"))
}

/// The path with every link followed, also to what does not exist yet. An error if that cannot be
/// done to the end, because a link that is left would be followed by the write.
fn resolve(file: &Path) -> io::Result<PathBuf> {
    let missing = match fs::canonicalize(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => error,
        result => return result,
    };
    let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return Err(missing) };
    let folder = resolve(folder)?;
    let file = folder.join(name);
    if file.is_symlink() { resolve(&folder.join(fs::read_link(file)?)) } else { Ok(file) }
}

/// Where a change to `file` would land. A project's links may be a stranger's, so they may lead
/// neither out of it nor into a git folder. A path that is not in the project is the user's own.
pub fn destination(project: &Path, file: &Path) -> io::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    let destination = resolve(&file)?;
    let (named, real) = (path::normalise(&from_os(&file)), from_os(&destination));
    let top = from_os(resolve(project)?);
    let is_allowed = if !path::contains(&from_os(project), &named) {
        true
    } else if is_in_git_folder(&from_os(project), &named) {
        path::contains(&top, &real) || destination.starts_with(resolve(&project.join(".git"))?)
    } else {
        path::contains(&top, &real) && !is_in_git_folder(&top, &real)
    };
    if !is_allowed {
        return Err(io::Error::other(format!(
            "a link leads from {named} to {real}, which is not one of the project's files, so nothing was written"
        )));
    }
    Ok(destination)
}

/// `file` itself, if it may be written. For output that can also go to a device or a pipe.
pub fn checked<'a>(project: &Path, file: &'a Path) -> io::Result<&'a Path> {
    destination(project, file).map(|_| file)
}

/// Creates a file, or replaces it in one step, keeping its mode, its encoding and any link to it.
pub fn write(project: &Path, file: &Path, text: &str) -> io::Result<()> {
    replace(&destination(project, file)?, text)
}

/// The same for a file of the user's own settings, wherever its links lead.
pub fn write_own(file: &Path, text: &str) -> io::Result<()> {
    replace(&resolve(&std::path::absolute(file)?)?, text)
}

/// `file` has to be a [`destination`].
pub(crate) fn replace(file: &Path, text: &str) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    let metadata = match fs::metadata(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder)?;
            return fs::write(file, text);
        }
        other => other?,
    };
    if !metadata.is_file() || metadata.permissions().readonly() {
        return Err(io::Error::other("it is not a file that may be written"));
    }
    let bytes = encoded_like(&fs::read(file)?, text)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(&bytes)?;
    temporary.as_file().set_permissions(metadata.permissions())?;
    temporary.persist(file)?;
    Ok(())
}

fn encoded_like(original: &[u8], text: &str) -> io::Result<Vec<u8>> {
    let (encoding, mark_length) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));
    let (mark, body) = original.split_at(mark_length);
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    let encoded: Vec<u8> = if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else if str::from_utf8(body).is_ok() {
        text.into()
    } else {
        with_original_lines(body, text)?
    };
    Ok([mark, &encoded].concat())
}

/// Reading loses the bytes that are not UTF-8, so each line that stays is copied from `original`.
fn with_original_lines(original: &[u8], text: &str) -> io::Result<Vec<u8>> {
    let old_bytes: Vec<&[u8]> = original.split(|&byte| byte == b'\n').collect();
    let old_text = UTF_8.decode_without_bom_handling(original).0;
    let old: Vec<&str> = old_text.split('\n').map(|line| line.trim_end_matches('\r')).collect();
    let new: Vec<&str> = text.split('\n').collect();
    let bare: Vec<&str> = new.iter().map(|line| line.trim_end_matches('\r')).collect();
    let mut lines: Vec<Vec<u8>> = Vec::new();
    for step in similar::capture_diff_slices(Algorithm::Myers, &old, &bare) {
        if let DiffOp::Equal { old_index, new_index, len } = step {
            for (kept, line) in old_bytes[old_index..][..len].iter().zip(&new[new_index..]) {
                let end: &[u8] = if line.ends_with('\r') { b"\r" } else { b"" };
                lines.push([kept.strip_suffix(b"\r").unwrap_or(kept), end].concat());
            }
            continue;
        }
        for line in &new[step.new_range()] {
            if line.contains(char::REPLACEMENT_CHARACTER) {
                return Err(io::Error::other(format!(
                    "line {} has a character that is not UTF-8, which the change would lose; save the file as UTF-8",
                    lines.len() + 1
                )));
            }
            lines.push(line.as_bytes().to_vec());
        }
    }
    Ok(lines.join(&b'\n'))
}
