//! What guardrails say about a call, and the verdict that their findings add up to.

use std::fmt;
use std::ops::RangeBounds;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What happens to the call, from weakest to strongest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Goes on to the client's own permissions. Nobody is told.
    #[default]
    Pass,
    /// Goes on. The agent is told.
    Note,
    /// Goes on. The user and the agent are told.
    Warn,
    /// Waits for the user.
    Ask,
    /// Is refused.
    Deny,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Note => "note",
            Self::Warn => "warn",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }

    pub fn stops(self) -> bool {
        matches!(self, Self::Ask | Self::Deny)
    }

    pub fn reaches_user(self) -> bool {
        matches!(self, Self::Warn | Self::Ask | Self::Deny)
    }
}

impl fmt::Display for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Action {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let all = [Self::Pass, Self::Note, Self::Warn, Self::Ask, Self::Deny];
        let found = all.into_iter().find(|action| action.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| {
            format!("unknown action `{text}`, expected pass, note, warn, ask or deny")
        })
    }
}

impl<'de> Deserialize<'de> for Action {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// What one guardrail has to say. Its text is free of secrets and control characters.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub rule: String,
    pub action: Action,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub safer: Option<String>,
    /// The paths or commands that the finding is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    /// Where a validator found it, from the top of the project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// A longer text that the agent is given in place of the message. It is not journalled.
    #[serde(skip)]
    pub body: Option<String>,
}

impl Finding {
    pub fn new(rule: &str, action: Action, message: &str) -> Self {
        let message = crate::secrets::presentable(message, 2000);
        Self {
            rule: rule.to_owned(),
            action,
            message,
            safer: None,
            evidence: Vec::new(),
            file: None,
            line: None,
            body: None,
        }
    }

    /// `file:line`, as far as it has them.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "checkrail [{}] ", self.rule)?;
        if let Some(place) = self.place() {
            write!(formatter, "{place}: ")?;
        }
        formatter.write_str(self.body.as_ref().unwrap_or(&self.message))?;
        if let Some(safer) = &self.safer {
            write!(formatter, " {safer}")?;
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    /// The id of the copies that can take the call back.
    pub undo: Option<String>,
}

impl Verdict {
    pub fn of(finding: Finding) -> Self {
        Self { findings: vec![finding], undo: None }
    }

    /// The strongest action among the findings.
    pub fn action(&self) -> Action {
        self.findings.iter().map(|finding| finding.action).max().unwrap_or_default()
    }

    /// The findings whose action is in `actions`, strongest first, one to a line.
    pub fn text(&self, actions: impl RangeBounds<Action>) -> Option<String> {
        let lines = self.lines(actions);
        if lines.is_empty() { None } else { Some(lines.join("\n")) }
    }

    /// The same, each finding apart.
    pub fn lines(&self, actions: impl RangeBounds<Action>) -> Vec<String> {
        let mut chosen: Vec<&Finding> =
            self.findings.iter().filter(|finding| actions.contains(&finding.action)).collect();
        chosen.sort_by_key(|finding| std::cmp::Reverse(finding.action));
        let mut lines: Vec<String> = chosen.iter().map(ToString::to_string).collect();
        if let Some(id) = &self.undo
            && actions.contains(&self.action())
            && !lines.is_empty()
        {
            lines.push(format!(
                "A copy is saved: if the call runs, `checkrail undo {id}` takes it back."
            ));
        }
        lines
    }
}
