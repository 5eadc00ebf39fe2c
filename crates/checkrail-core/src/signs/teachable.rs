//! Whether a command that once worked is fit to be taught. A Sign is obeyed in every later session,
//! whatever is at stake then, so what the command happened to cost at the time does not count.

use checkrail_effects::{Change, Effect, GitAction, Op};

/// For programs whose effects are not known, these words are all there is to go by.
const DISCARDING: [&str; 24] = [
    "abort", "clean", "cleanall", "clear", "clobber", "delete", "destroy", "discard", "distclean",
    "down", "drop", "dropdb", "erase", "flush", "fresh", "prune", "purge", "remove", "reset", "rm",
    "rmdir", "rmi", "uninstall", "wipe",
];
const OVERRIDING: [&str; 31] = [
    "accept", "assume", "bless", "snapshot", "snapshots", "allow", "break", "bypass", "disable",
    "disabled", "false", "force", "hookspath", "ignore", "insecure", "kill", "killall", "no",
    "noverify", "off", "ours", "overwrite", "pkill", "safe", "setenforce", "skip", "theirs",
    "trusted", "unsafe", "unset", "updatesnapshot",
];

/// False if it discards, deletes or turns a check off, or if that cannot be told.
pub fn is_teachable(command: &str, effects: &[Effect]) -> bool {
    !has_warning_word(command) && effects.iter().all(|effect| keeps_everything(&effect.op))
}

fn has_warning_word(command: &str) -> bool {
    let command = command.to_lowercase();
    let zeroes_a_setting = command
        .split_whitespace()
        .any(|word| word.trim_end_matches(['"', '\'', ';']).ends_with("=0"));
    let mut words = command.split(|character: char| !character.is_alphanumeric());
    // Test runners take `-u` for rewriting their snapshots.
    let is_test_run = command.contains("jest") || command.contains("test");
    let updates_snapshots = is_test_run && command.split_whitespace().any(|word| word == "-u");
    zeroes_a_setting
        || updates_snapshots
        || words.any(|word| DISCARDING.contains(&word) || OVERRIDING.contains(&word))
}

fn keeps_everything(op: &Op) -> bool {
    match op {
        Op::Run { program, args } => {
            !has_warning_word(program) && !args.iter().any(|arg| has_warning_word(arg))
        }
        Op::Write { change, .. } => {
            matches!(change, Change::MakeFolder | Change::Create | Change::Append)
        }
        Op::Permissions { recursive, .. } => !recursive,
        Op::Git(git) => match &git.action {
            GitAction::Push(push) => !push.force && !push.delete,
            GitAction::Add { .. }
            | GitAction::Commit { .. }
            | GitAction::BringIn { .. }
            | GitAction::Bookmark
            | GitAction::Switch { .. } => true,
            _ => false,
        },
        Op::Tool { .. }
        | Op::Read { .. }
        | Op::Copy { .. }
        | Op::Variable { .. }
        | Op::Environment { .. }
        | Op::Fetch { .. }
        | Op::Send { .. } => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewriting_snapshots_or_hiding_edits_is_never_taught() {
        for command in
            ["npx jest -u", "pytest --snapshot-update", "git update-index --assume-unchanged a"]
        {
            assert!(!is_teachable(command, &[]), "{command}");
        }
        assert!(is_teachable("git push -u origin topic", &[]));
    }
}
