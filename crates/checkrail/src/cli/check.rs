//! `check`: the effects, findings and verdict of a shell command.

use std::io::Read;

use anyhow::{Result, ensure};
use checkrail_core::secrets::presentable;
use checkrail_core::{Facts, Verdict};
use checkrail_effects::{Change, Effect, GitAction, Input, Op, Target};
use serde_json::json;

use super::{Output, Status};
use crate::guarded::Guarded;
use checkrail_engine::hook::MAX_PAYLOAD;
use checkrail_engine::world::Workspace;

const EFFECTS_SHOWN: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// The command, as one quoted argument; `-` reads it from standard input
    command: String,
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let mut command = arguments.command.clone();
    if command == "-" {
        command.clear();
        std::io::stdin().take(MAX_PAYLOAD as u64 + 1).read_to_string(&mut command)?;
        ensure!(
            command.len() <= MAX_PAYLOAD,
            "the command is larger than {} MB",
            MAX_PAYLOAD >> 20
        );
        // A script saved on Windows is asking about the same command.
        command = command.trim_start_matches('\u{FEFF}').replace("\r\n", "\n");
    }
    let guarded = Guarded::new(workspace);
    let input = Input::Shell { command };
    let call = guarded.call(&input);
    let effects = call.effects();
    let mut verdict =
        Verdict { findings: checkrail_engine::pipeline::judge_call(&call), undo: None };
    verdict.findings.extend(guarded.settings.warnings());
    let mut described: Vec<_> = effects.iter().map(|effect| describe(effect, workspace)).collect();
    described.dedup();
    out.line("Effects:")?;
    for (kind, detail) in described.iter().take(EFFECTS_SHOWN) {
        out.line(format!("  {kind:<11} {detail}"))?;
    }
    if described.len() > EFFECTS_SHOWN {
        out.line(format!("  and {} more", described.len() - EFFECTS_SHOWN))?;
    }
    if !verdict.findings.is_empty() {
        out.line("Findings:")?;
    }
    verdict.findings.iter().try_for_each(|finding| out.finding(finding))?;
    out.labelled("Verdict: ", verdict.action(), verdict.action().name(), "")?;
    let effects: Vec<_> =
        described.iter().map(|(kind, detail)| json!({"kind": kind, "detail": detail})).collect();
    out.data(
        &json!({"verdict": verdict.action(), "findings": verdict.findings, "effects": effects}),
    )?;
    Ok(Status::flagged_if(verdict.action().stops()))
}

pub(super) fn describe(effect: &Effect, facts: &dyn Facts) -> (&'static str, String) {
    let show = |target: &Target| {
        let path = effect.quotable_path(&target.path, facts);
        if target.remote { format!("{path} (remote)") } else { facts.places().show(&path) }
    };
    let quote =
        |text: String| if effect.from_file { "(text from a file)".to_owned() } else { text };
    let (kind, mut detail) = match &effect.op {
        Op::Run { program, args } => {
            let words: Vec<&str> = [program].into_iter().chain(args).map(|it| &**it).collect();
            ("run", quote(words.join(" ")))
        }
        Op::Tool { name } => ("tool", name.clone()),
        Op::Read { target, .. } => ("read", show(target)),
        Op::Write { target, change, .. } => (verb(*change), show(target)),
        Op::Delete { target, .. } => ("delete", show(target)),
        Op::Move { from, to } => ("move", format!("{} to {}", show(from), show(to))),
        Op::Copy { from, to } => ("copy", format!("{} to {}", show(from), show(to))),
        Op::Permissions { target, .. } => ("permissions", show(target)),
        Op::Variable { name } => ("read", quote(format!("${name}"))),
        Op::Environment { .. } => ("read", "the environment".to_owned()),
        Op::Fetch { from } => ("fetch", quote(from.clone())),
        Op::Send { to, .. } => ("send", quote(format!("to {to}"))),
        Op::Decode => ("decode", "hidden text".to_owned()),
        Op::Socket => ("read", "a network connection".to_owned()),
        Op::ForkBomb => ("fork", "without end".to_owned()),
        Op::SkipHooks { how } => ("skip-hooks", quote(how.clone())),
        Op::Git(git) => ("git", quote(git_action(&git.action))),
        Op::Query { statements, .. } => ("query", quote(statements.trim().to_owned())),
        Op::Unreadable { cause } => ("unreadable", cause.clone()),
    };
    let flow = effect.flow;
    let fates =
        [(flow.shown, ", printed"), (flow.sent, ", sent out"), (flow.executed, ", run as code")];
    detail = presentable(&detail, 300);
    detail.extend(
        fates.iter().filter(|(happens, _)| *happens && kind != "run").map(|(_, fate)| *fate),
    );
    (kind, detail)
}

fn verb(change: Change) -> &'static str {
    match change {
        Change::MakeFolder | Change::Create => "create",
        Change::Append => "append",
        Change::Edit => "edit",
        Change::Rewrite => "write",
        Change::Replace => "replace",
        Change::Truncate => "empty",
    }
}

fn git_action(action: &GitAction) -> String {
    let list = |paths: &[String]| {
        if paths.is_empty() { "the work tree".to_owned() } else { paths.join(" ") }
    };
    match action {
        GitAction::Discard { paths, .. } => format!("discards edits in {}", list(paths)),
        GitAction::Clean { paths, .. } => format!("removes untracked files in {}", list(paths)),
        GitAction::MoveBranch { branch, to } => {
            format!("moves {} to {to}", branch.as_deref().unwrap_or("the branch"))
        }
        GitAction::DeleteBranches { names } => format!("deletes the branch {}", names.join(" ")),
        GitAction::DropStash { which } => {
            which.as_ref().map_or("drops every stash".to_owned(), |it| format!("drops stash {it}"))
        }
        GitAction::Stash { paths, .. } => format!("stashes {}", list(paths)),
        GitAction::Unstash { .. } => "applies a stash".to_owned(),
        GitAction::Add { paths, .. } => format!("stages {}", list(paths)),
        GitAction::Commit { .. } => "commits".to_owned(),
        GitAction::BringIn { commit } => format!("brings in the files of {commit}"),
        GitAction::Abort { .. } => "gives up a merge or rebase".to_owned(),
        GitAction::Narrow { .. } => "narrows the sparse checkout".to_owned(),
        GitAction::Bookmark => "makes a branch or tag".to_owned(),
        GitAction::Switch { branch } => format!("switches to {branch}"),
        GitAction::Push(push) => {
            format!("{}pushes {}", if push.force { "force-" } else { "" }, push.refspecs.join(" "))
        }
    }
}
