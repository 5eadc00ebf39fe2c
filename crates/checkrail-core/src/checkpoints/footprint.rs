//! What a call may change, as far as its text shows.

use checkrail_effects::{Effect, GitAction, Input, Op, Target, path};
use serde::{Deserialize, Serialize};

/// A call that names more paths than this is taken to write anywhere.
const MAX_PATHS: usize = 2000;

/// Paths are absolute.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Footprint {
    /// It runs something that could write anywhere.
    pub anywhere: bool,
    /// What it writes, deletes or moves by name.
    pub paths: Vec<String>,
    /// What it moves away, which is not lost wherever it goes.
    pub moved: Vec<String>,
    /// It does more than remove and rename, which leave a file's other links as they were.
    pub may_write_in_place: bool,
    /// It may go on after its result.
    pub lingers: bool,
    /// It brings a stash back.
    pub unstashes: bool,
    /// It is seen to drop a branch, a stash or commits, so the rules have judged that.
    pub drops_refs: bool,
}

impl Footprint {
    pub fn of(input: &Input, effects: &[Effect]) -> Self {
        let mut footprint = Self::default();
        match input {
            Input::Shell { command } => footprint.lingers = has_background_job(command),
            Input::Code { .. } => footprint.anywhere = true,
            Input::Other { name, sends: true, .. } => footprint.anywhere = !only_browses(name),
            _ => {}
        }
        footprint.may_write_in_place = footprint.anywhere;
        for effect in effects {
            footprint.may_write_in_place |= match &effect.op {
                Op::Run { program, args } => program != "git" && !is_understood(program, args),
                Op::Write { .. } | Op::Unreadable { .. } => true,
                _ => false,
            };
            footprint.add(&effect.op);
        }
        footprint
    }

    /// Whether the call is known only to read.
    pub fn is_empty(&self) -> bool {
        !self.anywhere && self.paths.is_empty()
    }

    fn add(&mut self, op: &Op) {
        match op {
            Op::Run { program, args } => {
                self.anywhere |= !is_understood(program, args);
                self.lingers |=
                    matches!(program.as_str(), "setsid" | "tmux" | "screen" | "at" | "disown");
            }
            Op::Write { target, .. }
            | Op::Delete { target, .. }
            | Op::Permissions { target, .. } => {
                self.add_path(target);
            }
            Op::Move { from, to } => {
                self.add_path(from);
                self.add_path(to);
                self.moved.push(from.path.clone());
            }
            Op::Git(git) => {
                self.anywhere |= !matches!(git.action, GitAction::Push(_));
                self.unstashes |= matches!(git.action, GitAction::Unstash { .. });
                self.drops_refs |= matches!(
                    git.action,
                    GitAction::MoveBranch { .. }
                        | GitAction::DeleteBranches { .. }
                        | GitAction::DropStash { .. }
                        | GitAction::Unstash { .. }
                );
            }
            Op::Unreadable { .. } => self.anywhere = true,
            _ => {}
        }
    }

    fn add_path(&mut self, target: &Target) {
        if target.remote {
            return;
        }
        if !target.is_exact() || self.paths.len() >= MAX_PATHS {
            self.anywhere = true;
        } else if self.paths.last() != Some(&target.path) {
            self.paths.push(target.path.clone());
        }
    }

    /// Whether it names `file`, a folder above it or, as for a folder that has to be made, something in it.
    pub fn names(&self, file: &str) -> bool {
        self.drops_refs && path::file_name(file) == ".git"
            || self
                .paths
                .iter()
                .any(|named| path::contains(named, file) || path::contains(file, named))
    }
}

/// Whether a program writes nothing, or only what its own effects say.
#[rustfmt::skip]
fn is_understood(program: &str, args: &[String]) -> bool {
    if program == "git" {
        return args.first().is_some_and(|verb| {
            matches!(
                verb.as_str(),
                "status" | "log" | "diff" | "show" | "blame" | "grep" | "push" | "rev-parse" | "ls-files"
            ) || args.len() == 1 && matches!(verb.as_str(), "branch" | "remote" | "reflog")
        });
    }
    matches!(
        program,
        "ls" | "cat" | "head" | "tail" | "grep" | "egrep" | "rg" | "ag" | "wc" | "nl" | "echo"
            | "printf" | "pwd" | "which" | "sleep" | "true" | "false" | ":" | "sort" | "uniq" | "cut"
            | "tr" | "diff" | "stat" | "file" | "du" | "df" | "tree" | "date" | "dirname"
            | "basename" | "realpath" | "readlink" | "jq" | "find" | "xargs" | "sed" | "rm" | "rmdir"
            | "mkdir" | "touch" | "cp" | "mv" | "ln" | "tee" | "chmod" | "truncate" | "env" | "sudo"
            | "timeout" | "ps" | "kill" | "less" | "od" | "cd" | "test" | "["
    )
}

/// A client's own web tools. An MCP tool may do anything, whatever its name.
fn only_browses(tool: &str) -> bool {
    let tool = tool.to_lowercase();
    !tool.starts_with("mcp__") && tool.contains("web")
}

/// Whether there is an `&` that is no part of `&&` or of a redirection. One in quotes only makes
/// checkrail look more often.
fn has_background_job(command: &str) -> bool {
    command.match_indices('&').any(|(index, _)| {
        let before = &command[..index];
        let after = &command[index + 1..];
        !before.ends_with(['&', '>', '<', '|'])
            && !after.starts_with(|next: char| matches!(next, '&' | '>') || next.is_alphanumeric())
    })
}
