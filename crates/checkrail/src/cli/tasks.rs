//! `tasks`: list, check, claim and finish the tasks in `tasks/`.

use std::cmp::Reverse;

use anyhow::{Result, bail};
use checkrail_core::Action;
use checkrail_core::tasks::State;
use checkrail_core::tasks::lanes::Lane;
use checkrail_core::tasks::select::{Candidate, Selection, misfit};
use checkrail_effects::text::count;
use clap::{Subcommand, ValueEnum};
use serde_json::json;

use super::{Output, Status, task_json};
use crate::tasks::Desk;
use checkrail_engine::world::Workspace;

#[derive(Subcommand)]
pub enum Command {
    /// Show the tasks that could be started now, the most important first
    Ready(Filter),
    /// Show every open task, and what holds it up
    List {
        /// Also the finished ones
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        agent: Agent,
    },
    /// Find mistakes in the task files: bad fields, missing dependencies, cycles
    Lint,
    /// Take one task, so that no other agent does
    Claim {
        /// Its id
        task: String,
        /// Extend a claim that you have
        #[arg(long)]
        renew: bool,
        #[command(flatten)]
        claiming: Claiming,
        #[command(flatten)]
        agent: Agent,
    },
    /// Give a claim back
    Release {
        /// Its id
        task: String,
    },
    /// Mark a task or an idea as done, and end its claim
    Done {
        /// Its id, as `next` shows it
        task: String,
    },
}

#[derive(clap::Args, Default)]
pub struct Agent {
    /// Who you are, for tasks with `assigned_to`
    #[arg(long = "as", value_name = "NAME")]
    pub name: Option<String>,
}

#[derive(clap::Args)]
pub struct Claiming {
    /// How long the claim lasts, such as 30m or 8h [default: 4h]
    #[arg(long, value_name = "TIME", value_parser = minutes)]
    pub lease: Option<u32>,
}

#[derive(clap::Args)]
pub struct Filter {
    /// Only tasks in this state, and so nothing from tier 3
    #[arg(long, value_enum, ignore_case = true)]
    state: Option<States>,
    /// Print each task as one line of JSON
    #[arg(long)]
    pub jsonl: bool,
    #[command(flatten)]
    agent: Agent,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
enum States {
    Backlog,
    Todo,
    Active,
    Someday,
    #[value(alias = "ready-for-review")]
    ReadyForReview,
    /// Backlog, todo and active
    Both,
    /// Those, and the tasks that are ready for review
    Actionable,
}

const ACTIONABLE: [State; 4] = [State::Backlog, State::Todo, State::Active, State::ReadyForReview];
pub const WORKABLE: &[State] = ACTIONABLE.split_at(3).0;

fn minutes(text: &str) -> Result<u32, String> {
    let span = text.parse::<jiff::Span>().ok();
    let minutes =
        span.and_then(|it| it.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    let minutes = minutes.and_then(|it| u32::try_from(it.as_mins()).ok()).filter(|it| *it > 0);
    minutes.ok_or_else(|| "write a time of at least a minute, such as 30m, 8h or 2d".to_owned())
}

impl Filter {
    pub fn states(&self) -> Option<&'static [State]> {
        Some(match self.state? {
            States::Backlog => &[State::Backlog],
            States::Todo => &[State::Todo],
            States::Active => &[State::Active],
            States::Someday => &[State::Someday],
            States::ReadyForReview => &[State::ReadyForReview],
            States::Both => WORKABLE,
            States::Actionable => &ACTIONABLE,
        })
    }

    pub fn open<'a>(&self, workspace: &'a Workspace, locks: bool) -> Result<Desk<'a>> {
        self.agent.open(workspace, locks)
    }
}

impl Agent {
    /// With the probes run, and whatever is wrong with the config told.
    pub fn open<'a>(&self, workspace: &'a Workspace, locks: bool) -> Result<Desk<'a>> {
        let mut desk = Desk::open(workspace, self.name.as_deref(), locks)?;
        desk.guarded.settings.errors.iter().for_each(|error| Output::warn(error));
        desk.run_probes();
        Ok(desk)
    }
}

pub fn run(command: &Command, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    match command {
        Command::Ready(filter) => ready(&filter.open(workspace, false)?, filter, out)?,
        Command::List { all, agent } => list(&agent.open(workspace, false)?, *all, out)?,
        Command::Lint => return lint(&Desk::open(workspace, None, false)?, out),
        Command::Claim { task, renew, claiming, agent } => {
            return claim(&mut agent.open(workspace, true)?, task, *renew, claiming, out);
        }
        Command::Release { task } => {
            let mut desk = Desk::open(workspace, None, true)?;
            let id = work_named(&desk, task)?;
            let was_held = desk.release(&id)?;
            out.line(if was_held {
                format!("Released {id}.")
            } else {
                format!("Nobody has claimed {id}.")
            })?;
            out.data(&json!({"id": id, "released": was_held}))?;
        }
        Command::Done { task } => {
            let mut desk = Desk::open(workspace, None, true)?;
            let id = work_named(&desk, task)?;
            let due = desk.finish(&id)?;
            out.line(format!(
                "Done: {id}.{}",
                due.as_ref().map(|it| format!(" It recurs on {it}.")).unwrap_or_default()
            ))?;
            out.data(&json!({"id": id, "state": if due.is_some() { "todo" } else { "done" }, "wait": due}))?;
        }
    }
    Ok(Status::Clean)
}

/// The id of a task, an idea or a lane.
fn work_named(desk: &Desk, name: &str) -> Result<String> {
    if name.starts_with("idea:") && desk.file_of(name).is_some()
        || Lane::ALL.iter().any(|lane| lane.id() == name)
    {
        return Ok(name.to_owned());
    }
    Ok(desk.board.tasks[desk.task_named(name)?].id.clone())
}

fn row(desk: &Desk, at: usize, remarks: &[String], out: &mut Output) -> Result<()> {
    let task = &desk.board.tasks[at];
    let colour = if remarks.is_empty() { Action::Pass } else { Action::Note };
    let title = if task.title == task.id { "" } else { &task.title };
    let rest = format!("  {:<6}  {}  {title}", task.priority_name().unwrap_or("-"), task.id);
    out.labelled("", colour, &format!("{:<9}", task.state.name()), rest.trim_end())?;
    Ok(remarks.iter().try_for_each(|remark| out.line(format!("    {remark}")))?)
}

fn by_importance(desk: &Desk, tasks: &mut [usize]) {
    tasks.sort_by_key(|&at| (Reverse(desk.board.tasks[at].priority), desk.board.tasks[at].created));
}

fn ready(desk: &Desk, filter: &Filter, out: &mut Output) -> Result<()> {
    let (board, states, situation) =
        (&desk.board, filter.states().unwrap_or(WORKABLE), desk.situation());
    let in_state = (0..board.tasks.len()).filter(|&at| states.contains(&board.tasks[at].state));
    let (mut ready, blocked): (Vec<_>, Vec<_>) =
        in_state.partition(|&at| board.blockers(at, &situation).is_empty());
    by_importance(desk, &mut ready);
    let described = ready.iter().map(|&at| {
        let mut reasons = Candidate::of_task(board, at, 0).reasons;
        reasons.extend(misfit(&board.tasks[at]));
        task_json::task(desk, &board.tasks[at], &reasons)
    });
    if filter.jsonl {
        return Ok(out.json_lines(described)?);
    } else if out.is_json() {
        let why = |&at: &usize| json!({"id": board.tasks[at].id, "reasons": board.blockers(at, &situation)});
        let blocked: Vec<_> = blocked.iter().map(why).collect();
        return Ok(out.data(&json!({"ready_tasks": described.collect::<Vec<_>>(), "count": ready.len(), "blocked": blocked}))?);
    }
    ready
        .iter()
        .try_for_each(|&at| row(desk, at, &Vec::from_iter(misfit(&board.tasks[at])), out))?;
    let hint = if blocked.is_empty() { "" } else { " `checkrail tasks list` says by what." };
    Ok(out.line(format!(
        "{} ready, {} blocked.{hint}",
        count(ready.len(), "task"),
        blocked.len()
    ))?)
}

fn list(desk: &Desk, all: bool, out: &mut Output) -> Result<()> {
    let (board, situation) = (&desk.board, desk.situation());
    let mut shown: Vec<usize> =
        (0..board.tasks.len()).filter(|&at| all || board.tasks[at].state.is_open()).collect();
    by_importance(desk, &mut shown);
    shown.sort_by_key(|&at| {
        (board.tasks[at].state != State::Active, !board.tasks[at].state.is_workable())
    });
    let mut described = Vec::new();
    for &at in &shown {
        let task = &board.tasks[at];
        let mut reasons =
            if task.state.is_open() { board.obstacles(at, &situation) } else { Vec::new() };
        reasons.extend(misfit(task).filter(|_| task.state.is_open()));
        described.extend(out.is_json().then(|| task_json::task(desk, task, &reasons)));
        reasons.retain(|reason| !reason.starts_with("its state is"));
        row(desk, at, &reasons, out)?;
    }
    if shown.is_empty() {
        out.line(format!(
            "There are no open tasks in {}.",
            desk.workspace.show(&desk.folder.path)
        ))?;
    }
    Ok(out.data(&described)?)
}

fn lint(desk: &Desk, out: &mut Output) -> Result<Status> {
    let mut rows = Vec::new();
    for task in &desk.board.tasks {
        let file = desk.workspace.show(&desk.files[&task.id].path);
        let problems = task.problems.iter();
        rows.extend(problems.map(|it| {
            (
                if it.is_error { "error" } else { "warning" },
                format!("{file}:{}: {}", it.line, it.message),
            )
        }));
    }
    let status = out.lint(&rows)?;
    out.line(format!("Read {}.", count(desk.board.tasks.len(), "task")))?;
    Ok(status)
}

fn claim(
    desk: &mut Desk,
    name: &str,
    renews: bool,
    claiming: &Claiming,
    out: &mut Output,
) -> Result<Status> {
    let id = work_named(desk, name)?;
    // An agent that `run --next` has started has the claim already.
    let is_own = desk
        .claim_of(&id)
        .is_some_and(|it| it.run.is_some() && it.run == checkrail_engine::environment::run_id());
    let outcome = match desk.board.find(&id) {
        _ if renews || is_own => desk
            .renew(&id, claiming.lease)?
            .ok_or_else(|| vec!["nobody has it, so there is nothing to renew".to_owned()]),
        None => bail!("ideas and lanes are taken with `checkrail next --claim`"),
        Some(at) => match desk.board.obstacles(at, &desk.situation()) {
            obstacles if obstacles.is_empty() => {
                let chosen = Candidate::of_task(&desk.board, at, 0);
                Ok(desk.claim(&chosen, &Selection::default(), claiming.lease, None)?)
            }
            obstacles => Err(obstacles),
        },
    };
    match &outcome {
        Ok(claim) => {
            out.line(format!("Claimed {id} until {}.", desk.local(claim.until)))?;
            out.data(
                &json!({"id": id, "claimed": true, "session": claim.id, "until": claim.until}),
            )?;
        }
        Err(reasons) => {
            out.labelled("", Action::Ask, "Not claimed", format!(": {}.", reasons.join("; ")))?;
            out.data(&json!({"id": id, "claimed": false, "reasons": reasons}))?;
        }
    }
    Ok(Status::flagged_if(outcome.is_err()))
}
