//! The kinds of validator: what each looks at, which settings it takes, and its usual fix.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Tokens, private keys and passwords.
    Secrets,
    /// What an unfinished merge leaves behind.
    ConflictMarkers,
    /// Text in documents that is aimed at an agent.
    Injection,
    /// The enforced lines of `GUARDRAILS.md`.
    Signs,
    /// Tests that are deleted, skipped or lose assertions.
    WeakenedTests,
    /// Code fences without a language or an end.
    CodeFences,
    /// Documents that were cut short.
    Truncation,
    /// Front matter against a schema.
    FrontMatter,
    /// Task files, their dependencies and cycles.
    Tasks,
    /// Lesson and skill files.
    Lessons,
    /// The table of the idea backlog.
    Ideas,
    /// Links to files that are not there, and dead web addresses.
    Links,
    /// Files that are deleted or moved away.
    NoDelete,
    /// Files that lose lines.
    AppendOnly,
    /// Paths with a date in the future.
    Dated,
    /// Regular expressions over files.
    Pattern,
    /// Regular expressions over the commit message.
    CommitMessage,
    /// The author's e-mail address.
    Identity,
    /// Submodule commits that have not been pushed.
    Submodules,
    /// Workspace members against the package folders.
    Workspace,
    /// Python imports against the root manifest.
    Imports,
    /// Another program.
    Command,
    /// Calls that run `python` where `python3` is meant.
    Python3,
    /// Calls with unquoted paths.
    Quoting,
    /// Calls that run `./script` on trust.
    WorkingDirectory,
    /// Calls that write workspace files by a relative path.
    AbsolutePaths,
    /// Calls that commit with nothing staged, or stage everything.
    Staging,
    /// Calls that need another to have succeeded first.
    Sequence,
}

const MARKDOWN: &str = "*.{md,markdown,mdx,mdc}";

impl Kind {
    pub fn judges_calls(self) -> bool {
        matches!(
            self,
            Self::Python3
                | Self::Quoting
                | Self::WorkingDirectory
                | Self::AbsolutePaths
                | Self::Staging
                | Self::Sequence
        )
    }

    /// The keys that it needs. Of each inner list, one is enough.
    pub(super) fn needed_keys(self) -> &'static [&'static [&'static str]] {
        match self {
            Self::FrontMatter => &[&["files"], &["schema", "max_characters"]],
            Self::NoDelete | Self::Dated | Self::AbsolutePaths | Self::AppendOnly => &[&["files"]],
            Self::Pattern | Self::CommitMessage => &[&["forbid", "require"]],
            Self::Command => &[&["command"]],
            Self::Sequence => &[&["first"], &["before"]],
            _ => &[],
        }
    }

    fn optional_keys(self) -> &'static [&'static str] {
        match self {
            Self::Secrets => &["entropy"],
            Self::Injection => &["warn_medium"],
            Self::Links => &["remote", "timeout_seconds"],
            Self::AppendOnly => &["max_removed_lines"],
            Self::Identity => &["emails"],
            Self::Submodules => &["timeout_seconds"],
            Self::Command => &["pass_files", "timeout_seconds"],
            Self::Sequence => &["since_edit"],
            _ => &[],
        }
    }

    pub(super) fn takes_key(self, key: &str) -> bool {
        let is_common = matches!(
            key,
            "name"
                | "kind"
                | "enabled"
                | "replaces"
                | "files"
                | "exclude"
                | "action"
                | "message"
                | "safer"
        );
        let is_needed = self.needed_keys().iter().any(|choices| choices.contains(&key));
        is_common || is_needed || self.optional_keys().contains(&key)
    }

    /// Where it looks unless it is told. Empty is everywhere.
    pub fn files(self) -> &'static [&'static str] {
        match self {
            Self::Injection => &[MARKDOWN, "*.{txt,rst,adoc,org,html,htm}", ".*rules", "readme"],
            Self::CodeFences | Self::Truncation | Self::Links => &[MARKDOWN],
            Self::Tasks => &["tasks/*.md"],
            Self::Lessons => {
                &["lessons/**/*.md", "skills/**/SKILL.md", "!{README,TODO}.md", "!*template*"]
            }
            Self::Ideas => &[crate::tasks::ideas::DEFAULT_FILE],
            Self::Workspace => &["packages/*"],
            Self::Imports => &["./*.py", "scripts/**/*.py"],
            _ => &[],
        }
    }

    pub fn safer(self) -> &'static str {
        match self {
            Self::Secrets => {
                "Read it from the environment instead, and revoke it if it has been shared."
            }
            Self::ConflictMarkers => "Finish the merge, and remove the markers.",
            Self::Injection => "Remove it, or put it in a code block if it is an example.",
            Self::Signs => "Keep to the Sign, or have its owner change it.",
            Self::WeakenedTests => "Make sure that this is meant, and does not hide a failure.",
            Self::CodeFences => {
                "Open each block like ```text, and close it with as many backticks."
            }
            Self::Truncation => "Write the document out in full.",
            Self::FrontMatter | Self::Tasks | Self::Lessons | Self::Ideas => "Correct the file.",
            Self::Links => "Correct the link, or remove it.",
            Self::NoDelete => "Bring it back with `git restore --staged --worktree`.",
            Self::AppendOnly => "Bring the earlier text back, and add to its end.",
            Self::Dated => "Rename it to today's date, as `date +%F` gives it.",
            Self::Pattern | Self::CommitMessage => "Reword it.",
            Self::Identity => "Set the right address with `git config user.email`.",
            Self::Submodules => "Push the submodule first.",
            Self::Workspace => "Make the member list and the package folders agree.",
            Self::Imports => "Add it to the dependencies in pyproject.toml.",
            Self::Command => "Fix what it reports, and stage the result.",
            Self::Python3 => "Use `python3`.",
            Self::Quoting => "Put it in double quotes.",
            Self::WorkingDirectory => "Use its absolute path, or test that it exists first.",
            Self::AbsolutePaths => "Write out its absolute path.",
            Self::Staging => "Stage the files that you mean by name, with `git add FILE`.",
            Self::Sequence => "",
        }
    }
}
