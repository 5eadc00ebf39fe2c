//! What happens in an agent's session, in terms that belong to no client.

use checkrail_effects::Input;

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    /// The person's session. A subagent shares it.
    pub session: String,
    pub subagent: Option<String>,
    pub cwd: String,
    pub kind: Kind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    Start(Source),
    Prompt {
        text: String,
    },
    Call(Call),
    Result {
        call: Call,
        outcome: Outcome,
    },
    Answer {
        text: String,
    },
    Compaction,
    End,
    /// An event of the client's that no guardrail uses.
    Other,
}

/// Why a context begins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Startup,
    /// The person cleared the session before this one.
    Clear,
    Resume,
    Compaction,
}

/// How full the context is, by the client's own count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Usage {
    pub tokens: u64,
    pub window: Option<u64>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// The client's id for the call, if it has one.
    pub id: Option<String>,
    /// The call that this one is part of, where a client reports both.
    pub parent: Option<String>,
    /// The client's name for the tool.
    pub tool: String,
    pub input: Input,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outcome {
    pub failed: bool,
    pub exit_code: Option<i32>,
    /// The command goes on in the background, so nothing is known of how it ends.
    pub unfinished: bool,
    pub output: String,
    /// How long the tool ran, without the wait for the person's permission.
    pub milliseconds: Option<u64>,
}

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Start(_) => "start",
            Self::Prompt { .. } => "prompt",
            Self::Call(_) => "call",
            Self::Result { .. } => "result",
            Self::Answer { .. } => "answer",
            Self::Compaction => "compaction",
            Self::End => "end",
            Self::Other => "other",
        }
    }
}

impl Call {
    /// What kind of tool it is, whichever client's.
    pub fn kind(&self) -> &'static str {
        match self.input {
            Input::Shell { .. } => "shell",
            Input::Code { .. } => "code",
            Input::Read { .. } | Input::Search { .. } => "read",
            Input::Write { .. } | Input::Append { .. } | Input::Edit { .. } => "write",
            Input::Delete { .. } => "delete",
            Input::Patch { .. } => "patch",
            Input::Other { .. } => "other",
        }
    }

    /// The subject, after the tool's name unless it is a command.
    pub fn label(&self) -> String {
        let subject = checkrail_effects::text::clip(self.subject(), 1000);
        match &self.input {
            Input::Shell { .. } => subject,
            Input::Search { pattern, .. } => format!("{} {pattern} {subject}", self.tool),
            _ => format!("{} {subject}", self.tool),
        }
    }

    /// The command, path or arguments: what a person would recognise the call by.
    pub fn subject(&self) -> &str {
        match &self.input {
            Input::Shell { command: text }
            | Input::Code { source: text, .. }
            | Input::Patch { text }
            | Input::Other { text, .. } => text,
            Input::Read { path }
            | Input::Search { path, .. }
            | Input::Write { path, .. }
            | Input::Append { path, .. }
            | Input::Edit { path, .. }
            | Input::Delete { path } => path,
        }
    }
}
