//! The rows that the lints of Signs, lessons and tasks give.

#[derive(Clone, Copy, PartialEq)]
pub enum LintStatus {
    Error,
    Warning,
    Enforced,
    Ignored,
    Read,
}

impl LintStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Enforced => "enforced",
            Self::Ignored => "ignored",
            Self::Read => "read",
        }
    }
}
