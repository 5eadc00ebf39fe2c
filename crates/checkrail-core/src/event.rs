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
    /// `fresh` is false when an earlier conversation goes on: resumed, or compacted.
    Start {
        fresh: bool,
    },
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
    pub output: String,
    /// How long the tool ran, without the wait for the person's permission.
    pub milliseconds: Option<u64>,
}

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Start { .. } => "start",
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
