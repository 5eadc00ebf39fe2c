//! `next`: picks the work, and says why, and why not the rest.

use std::io;

use anyhow::Result;
use checkrail_core::Action;
use checkrail_core::tasks::select::{Candidate, Selection, tier_of};
use checkrail_effects::text::count;
use checkrail_engine::world::Workspace;
use serde_json::{Value, json};

use super::tasks::{Claiming, Filter};
use super::{Output, Status};
use crate::tasks::{self, Desk};

const ALTERNATIVES: usize = 3;
/// Beside the active ones, whose blockers are always all given.
const BLOCKED_SHOWN: usize = 10;

const NOTHING: &str = "No task in that state is ready.";

#[derive(clap::Args)]
pub struct Arguments {
    /// Take it, so that no other agent does
    #[arg(long)]
    claim: bool,
    #[command(flatten)]
    claiming: Claiming,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let mut desk = arguments.filter.open(workspace, arguments.claim)?;
    let selection = desk.select(arguments.filter.states());
    let chosen = selection.ranked.first();
    let claim = match chosen {
        Some(chosen) if arguments.claim => {
            Some(desk.claim(chosen, &selection, arguments.claiming.lease, None)?)
        }
        _ => None,
    };
    let mut described = selection.ranked.iter().map(|work| tasks::json::candidate(&desk, work));
    if arguments.filter.jsonl {
        out.json_lines(described.take(1))?;
    } else if out.is_json() {
        let mut answer = json!({
            "next_task": described.next(),
            "alternatives": described.take(ALTERNATIVES).collect::<Vec<_>>(),
            "tier": chosen.map(|work| work.tier),
            "category": chosen.map(|work| &work.category),
            "reasons": chosen.map_or(&[][..], |work| &work.reasons),
            "guards": selection.signals,
            "claim": claim.map(|claim| json!({"session": claim.id, "until": claim.until})),
            "passed_over": passed_over(&desk, &selection),
        });
        if chosen.is_none() {
            answer["error"] = NOTHING.into();
        }
        out.data(&answer)?;
    } else {
        print(&desk, &selection, out)?;
        if let Some(chosen) = chosen
            && let Some(claim) = claim
        {
            let id = shlex::try_quote(&chosen.id)?;
            out.line(format!(
                "Claimed until {}. When it is finished: checkrail tasks done {id}",
                desk.local(claim.until)
            ))?;
        }
    }
    Ok(Status::Clean)
}

fn passed_over(desk: &Desk, selection: &Selection) -> Vec<Value> {
    let mut described = Vec::new();
    for other in selection.ranked.iter().skip(1) {
        let reason = other.lost_to(&selection.ranked[0]);
        described.push(
            json!({"id": other.id, "tier": other.tier, "blocked": false, "reasons": [reason]}),
        );
    }
    for blocked in &selection.blocked {
        let task = &desk.board.tasks[blocked.task];
        let reasons = &blocked.reasons;
        described.push(
            json!({"id": task.id, "tier": tier_of(task), "blocked": true, "reasons": reasons}),
        );
    }
    described
}

pub(super) fn print_choice(chosen: &Candidate, out: &mut Output) -> io::Result<()> {
    let title =
        if chosen.title == chosen.id { String::new() } else { format!("  {}", chosen.title) };
    out.labelled("", Action::Pass, &chosen.id, title)?;
    out.line(format!(
        "  Tier {}, {}: {}.",
        chosen.tier,
        chosen.category,
        chosen.reasons.join("; ")
    ))?;
    out.lines("  - ", &chosen.leads)
}

fn print(desk: &Desk, selection: &Selection, out: &mut Output) -> Result<()> {
    match selection.ranked.split_first() {
        None => out.line(NOTHING)?,
        Some((chosen, others)) => {
            print_choice(chosen, out)?;
            if !others.is_empty() {
                out.line("Not chosen:")?;
            }
            for other in others.iter().take(ALTERNATIVES) {
                out.line(format!("  {}: {}", other.id, other.lost_to(chosen)))?;
            }
            if others.len() > ALTERNATIVES {
                out.line(format!("  and {} more", others.len() - ALTERNATIVES))?;
            }
        }
    }
    let tasks = &desk.board.tasks;
    let blocked = &selection.blocked;
    let shown =
        blocked.partition_point(|blocked| tier_of(&tasks[blocked.task]) == Some(1)) + BLOCKED_SHOWN;
    if !blocked.is_empty() {
        out.line("Blocked:")?;
    }
    for blocked in blocked.iter().take(shown) {
        out.labelled(
            "  ",
            Action::Ask,
            &tasks[blocked.task].id,
            format!(": {}", blocked.reasons.join("; ")),
        )?;
    }
    if blocked.len() > shown {
        out.line(format!(
            "  and {}; `checkrail tasks list` shows all",
            count(blocked.len() - shown, "other")
        ))?;
    }
    if tasks.is_empty() {
        out.line(format!(
            "There are no task files in {}.",
            desk.workspace.show(&desk.folder.path)
        ))?;
    }
    Ok(())
}
