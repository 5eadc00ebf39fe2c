//! Whose work a file or a commit is, as far as the checkpoints have seen.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// This session's agent, since the last prompt.
    Agent,
    /// An agent, before the last prompt or in a session that is over.
    HandedOver,
    /// The agent of another session that is still going on.
    OtherSession,
    User,
}

impl Owner {
    /// Whether somebody other than this session's agent would miss it.
    pub fn is_someone_else(self) -> bool {
        matches!(self, Self::User | Self::OtherSession)
    }
}

/// The provided answers are for a call that belongs to no session: in doubt, it is the user's.
pub trait Ownership {
    /// Whether anything is kept of what this call shows.
    fn is_observed(&self) -> bool {
        false
    }

    fn owner_of(&self, _file: &str) -> Owner {
        Owner::User
    }

    fn owner_of_commit(&self, _id: &str) -> Owner {
        Owner::User
    }

    /// The user's work that earlier calls moved into `folder`, or to a folder above it.
    fn moved_into(&self, _folder: &str) -> Vec<String> {
        Vec::new()
    }

    /// Whether the checkpoint before this call can give back what is at `path`.
    fn is_held(&self, _path: &str) -> bool {
        false
    }

    /// Whether the user has asked that no copy be made of `path`.
    fn is_forgotten(&self, _path: &str) -> bool {
        false
    }

    /// Whether that checkpoint found `file` committed and unchanged.
    fn is_committed(&self, _file: &str) -> bool {
        false
    }
}

pub struct Unobserved;

impl Ownership for Unobserved {}
