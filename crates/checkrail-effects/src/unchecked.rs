//! The error for a question about the machine that could not be answered.

/// A question about the machine that got no answer, or only part of one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Unchecked {
    pub obstacle: Obstacle,
    /// The file or folder that the question was about.
    pub path: String,
    pub cause: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    /// This user may not look into the folder. That is ordinary, as for a database's volume.
    ClosedFolder,
    /// The disk failed, a file may not be read, or there is too much to read.
    Disk,
    /// Git is missing, failed or took too long.
    Git,
}
