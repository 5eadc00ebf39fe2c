/// What a directory entry is, without following a symlink.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
    /// A device, socket or pipe.
    Special,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GitError {
    /// Git ran and said no, as it does for a name that does not exist.
    #[error("git failed: {0}")]
    Refused(String),
    /// Git is missing or did not answer in time.
    #[error("git could not be asked: {0}")]
    Unavailable(String),
}

/// Read-only facts about the machine. Paths are absolute, in the form of [`crate::text`].
pub trait Disk {
    /// An environment variable. Secret values are withheld, so they never enter an effect.
    fn variable(&self, name: &str) -> Option<String>;

    fn kind(&self, path: &str) -> Option<FileKind>;

    /// The path with symlinks followed as far as it exists.
    fn resolve(&self, path: &str) -> String;

    /// A folder's entries, sorted by name.
    fn list(&self, folder: &str) -> Vec<(String, FileKind)>;

    /// Up to `limit` bytes from the start of a regular file.
    fn read(&self, path: &str, limit: usize) -> Option<String>;

    /// The output of a git command that changes nothing.
    fn git(&self, folder: &str, args: &[&str]) -> Result<String, GitError>;

    /// The names in a tar or zip archive.
    fn members(&self, archive: &str) -> Option<Vec<String>>;

    /// The top of the git work tree that holds `path`.
    fn work_tree(&self, path: &str) -> Option<String> {
        let has_git = |folder: &&str| self.kind(&crate::path::join(folder, ".git")).is_some();
        crate::path::ancestors(path).find(has_git).map(str::to_owned)
    }
}
