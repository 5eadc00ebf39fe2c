//! Which files a call may change, so that a later change can be put down to the agent or not.

use checkrail_effects::{Effect, GitAction, Op};

use super::Judge;

const MAX_PATHS: usize = 2000;

impl Judge<'_> {
    pub(super) fn extend_footprint(&mut self, effect: &Effect) {
        let footprint = &mut self.judgement.footprint;
        match &effect.op {
            Op::Run { program, args } if program == "git" => {
                footprint.anywhere |=
                    !args.first().is_some_and(|verb| is_transparent_git_verb(verb));
            }
            Op::Run { program, .. } => footprint.anywhere |= !is_transparent(program),
            Op::Write { target, .. } | Op::Permissions { target, .. } if !target.remote => {
                if !target.is_exact() || footprint.paths.len() >= MAX_PATHS {
                    footprint.anywhere = true;
                } else if footprint.paths.last() != Some(&target.path) {
                    footprint.paths.push(target.path.clone());
                    let is_new = self.facts.history().is_claimed(&target.path)
                        && self.facts.kind(&target.path).is_none();
                    if is_new {
                        footprint.created.push(target.path.clone());
                    }
                }
            }
            Op::Git(git) => match &git.action {
                GitAction::Commit { .. } => footprint.commits = true,
                GitAction::Stash { .. } => footprint.stashes += 1,
                GitAction::DropStash { .. } => footprint.stashes -= 1,
                GitAction::Unstash { which, drop } => {
                    let is_agents = which.is_none()
                        && (footprint.stashes > 0 || self.facts.history().holds_stash());
                    if !is_agents {
                        footprint.foreign = true;
                    } else if *drop {
                        footprint.stashes -= 1;
                    }
                }
                _ => {}
            },
            _ => {}
        }
    }
}

/// Whether a program writes nothing, or only what its own effects say.
fn is_transparent(program: &str) -> bool {
    matches!(
        program,
        "ls" | "cat"
            | "head"
            | "tail"
            | "grep"
            | "egrep"
            | "rg"
            | "ag"
            | "wc"
            | "nl"
            | "echo"
            | "printf"
            | "pwd"
            | "which"
            | "sleep"
            | "true"
            | "false"
            | ":"
            | "sort"
            | "uniq"
            | "cut"
            | "tr"
            | "diff"
            | "stat"
            | "file"
            | "du"
            | "df"
            | "tree"
            | "date"
            | "dirname"
            | "basename"
            | "realpath"
            | "readlink"
            | "jq"
            | "find"
            | "xargs"
            | "sed"
            | "rm"
            | "rmdir"
            | "mkdir"
            | "touch"
            | "cp"
            | "mv"
            | "ln"
            | "tee"
            | "chmod"
            | "truncate"
            | "env"
            | "sudo"
            | "timeout"
            | "ps"
            | "kill"
            | "less"
            | "od"
    )
}

fn is_transparent_git_verb(verb: &str) -> bool {
    matches!(
        verb,
        "status"
            | "log"
            | "diff"
            | "show"
            | "blame"
            | "grep"
            | "branch"
            | "tag"
            | "add"
            | "push"
            | "fetch"
            | "remote"
            | "rev-parse"
            | "ls-files"
            | "config"
            | "reflog"
            | "clean"
            | "rm"
            | "mv"
    )
}
