//! What happens in an agent's session, in terms that belong to no client.

use std::fmt;

use checkrail_effects::Input;
use serde::{Deserialize, Serialize};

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

/// The points of an agent's loop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Start,
    Prompt,
    Call,
    Result,
    Answer,
    Compaction,
    End,
    /// Only of use for giving the agent context.
    Context,
    Other,
}

/// What a record of the journal is about: an agent's event, or something that checkrail did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventName {
    Start,
    Prompt,
    Call,
    Result,
    Answer,
    Compaction,
    End,
    Approval,
    Lesson,
    Grade,
    Claim,
    Validate,
    #[serde(other)]
    Other,
}

impl fmt::Display for EventName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// What kind of tool a call is for, whichever client's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolKind {
    Shell,
    Code,
    Read,
    Write,
    Delete,
    Patch,
    #[serde(other)]
    Other,
}

impl Event {
    /// Whether the main agent starts, other than by compaction.
    pub fn starts_main_context(&self) -> bool {
        self.subagent.is_none()
            && matches!(self.kind, Kind::Start(source) if source != Source::Compaction)
    }
}

impl Kind {
    pub fn moment(&self) -> Moment {
        match self {
            Self::Start(_) => Moment::Start,
            Self::Prompt { .. } => Moment::Prompt,
            Self::Call(_) => Moment::Call,
            Self::Result { .. } => Moment::Result,
            Self::Answer { .. } => Moment::Answer,
            Self::Compaction => Moment::Compaction,
            Self::End => Moment::End,
            Self::Other => Moment::Other,
        }
    }

    /// The call that is about to run, or that has run.
    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) | Self::Result { call, .. } => Some(call),
            _ => None,
        }
    }
}

impl Call {
    pub fn kind(&self) -> ToolKind {
        match self.input {
            Input::Shell { .. } => ToolKind::Shell,
            Input::Code { .. } => ToolKind::Code,
            Input::Read { .. } | Input::Search { .. } => ToolKind::Read,
            Input::Write { .. } | Input::Append { .. } | Input::Edit { .. } => ToolKind::Write,
            Input::Delete { .. } => ToolKind::Delete,
            Input::Patch { .. } => ToolKind::Patch,
            Input::Other { .. } => ToolKind::Other,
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
