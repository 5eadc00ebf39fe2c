//! Reads files' contents from folders of git objects, which need not belong to a repository any more.

use std::collections::HashMap;
use std::path::PathBuf;
use std::{fs, io};

use checkrail_effects::text::from_bytes;

use super::Workspace;
use super::git::isolated_git;
use crate::process;

impl Workspace {
    /// The content of each of `ids` that one of the `folders` has.
    pub fn blobs(&self, folders: &[PathBuf], ids: &[&str]) -> io::Result<HashMap<String, Vec<u8>>> {
        // Git reads objects only within a repository, and this is the least that it takes for one.
        let empty = tempfile::tempdir_in(&self.store.root)?;
        fs::create_dir(empty.path().join("refs"))?;
        fs::create_dir_all(empty.path().join("objects/info"))?;
        fs::write(empty.path().join("HEAD"), "ref: refs/heads/none\n")?;
        let mut alternates = Vec::new();
        for folder in folders {
            alternates.extend(folder.as_os_str().as_encoded_bytes());
            alternates.push(b'\n');
        }
        fs::write(empty.path().join("objects/info/alternates"), alternates)?;
        let mut git = isolated_git();
        git.arg("--git-dir")
            .arg(empty.path())
            .args(["cat-file", "--batch"])
            .current_dir(empty.path());
        let output =
            process::answer_within(&mut git, (ids.join("\n") + "\n").as_bytes(), self.timeout)?;
        if !output.status.success() {
            return Err(io::Error::other(from_bytes(&output.stderr).trim().to_owned()));
        }
        Ok(parse_batch(&output.stdout))
    }
}

/// Each record is `ID blob SIZE`, then the content and a line feed; or else `ID missing`.
fn parse_batch(mut rest: &[u8]) -> HashMap<String, Vec<u8>> {
    let mut blobs = HashMap::new();
    while let Some(end) = memchr::memchr(b'\n', rest) {
        let header = from_bytes(&rest[..end]);
        rest = &rest[end + 1..];
        if let [id, _, size] = header.split(' ').collect::<Vec<_>>()[..]
            && let Ok(size) = size.parse::<usize>()
            && size < rest.len()
        {
            blobs.insert(id.to_owned(), rest[..size].to_vec());
            rest = &rest[size + 1..];
        }
    }
    blobs
}
