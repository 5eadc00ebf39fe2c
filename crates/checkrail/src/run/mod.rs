//! The unattended loop. Each iteration is a fresh agent process.

mod iteration;
mod next;
mod supervisor;

use std::io;
use std::process::ExitStatus;

use anyhow::{Context, Result, bail, ensure};
use checkrail_core::Finding;
use checkrail_core::tasks::select::Candidate;
use checkrail_engine::clients::{self, Client};
use checkrail_engine::store::Record;
use checkrail_engine::world::Workspace;

use self::next::TaskResult;
use self::supervisor::Supervisor;
use crate::setup::{self, Folders, doctor};

/// What the command line asks for; `checkrail run --help` explains each.
pub struct Options<'a> {
    pub objective: Option<&'a str>,
    pub next: bool,
    pub max_tasks: Option<usize>,
    pub tasks_only: bool,
    pub agent_name: Option<&'a str>,
    pub client: Option<&'static dyn Client>,
    pub until: Option<&'a str>,
    pub max_iterations: u32,
    pub max_stalls: u32,
    pub command: &'a [String],
    /// Sends what the agent prints to standard error.
    pub keeps_stdout_clear: bool,
}

/// What the user is told while a run goes on.
pub enum Event<'a> {
    Chose(&'a Candidate),
    Iteration {
        number: u32,
        most: u32,
    },
    Call(&'a Record),
    Rotating {
        reason: &'a str,
    },
    AgentFailed(ExitStatus),
    CheckFailed {
        command: &'a str,
    },
    /// A validator's finding.
    Found(&'a Finding),
    Stalled {
        times: u32,
    },
    Graded(&'a TaskResult),
}

type Listener<'a> = dyn FnMut(Event) -> io::Result<()> + 'a;

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Done,
    /// Some task's work never passed.
    Rejected,
    MaxIterations,
    NoProgress,
    Interrupted,
}

pub struct Summary {
    pub ending: Ending,
    pub iterations: u32,
    pub rotations: u32,
    pub tasks: Vec<TaskResult>,
}

struct Run<'a> {
    options: &'a Options<'a>,
    workspace: &'a Workspace,
    tell: &'a mut Listener<'a>,
    client: Option<&'static dyn Client>,
    supervisor: Supervisor,
    iterations: u32,
    rotations: u32,
    /// Iterations in a row that have brought the project to no new state.
    stalls: u32,
    tasks: Vec<TaskResult>,
}

/// One objective, and the sessions that work on it.
struct Job {
    id: String,
    objective: String,
    category: Option<String>,
    most_iterations: u32,
}

impl Job {
    fn new(objective: String) -> Self {
        Self {
            id: uuid::Uuid::now_v7().to_string(),
            objective,
            category: None,
            most_iterations: u32::MAX,
        }
    }
}

pub fn run(options: &Options, workspace: &Workspace, tell: &mut Listener) -> Result<Summary> {
    let client = choose_client(options, workspace)?;
    let supervisor = Supervisor::new()?;
    let mut run = Run {
        options,
        workspace,
        tell,
        client,
        supervisor,
        iterations: 0,
        rotations: 0,
        stalls: 0,
        tasks: Vec::new(),
    };
    let ending = if options.next {
        run.work_through()?
    } else {
        run.iterate(&Job::new(options.objective.unwrap_or_default().to_owned()), None)?
    };
    Ok(Summary { ending, iterations: run.iterations, rotations: run.rotations, tasks: run.tasks })
}

/// `None` if the user has given the agent's whole command. Refuses a client whose hook does not
/// work, because the agent would be left alone unguarded.
fn choose_client(options: &Options, workspace: &Workspace) -> Result<Option<&'static dyn Client>> {
    if options.client.is_none() && !options.command.is_empty() {
        return Ok(None);
    }
    let has_objective = options.objective.is_some_and(|objective| !objective.trim().is_empty());
    ensure!(options.next || has_objective, "say what the agent is to do");
    let project = workspace.project();
    let folders = Folders::new(workspace);
    let is_ready = |client: &&'static dyn Client| {
        setup::is_installed(*client, &project) && setup::is_registered(*client, &folders)
    };
    let client = options.client.or_else(|| clients::ALL.into_iter().find(is_ready));
    let client = client.context("no installed client has the hook; run `checkrail init` first")?;
    let profile = client.profile();
    ensure!(
        !profile.headless.is_empty(),
        "{} cannot be started headless; give its command after `--`",
        profile.title
    );
    if let Some(problem) = doctor::problems(client, workspace).first() {
        bail!("{} would run unguarded. {problem}", profile.title);
    }
    Ok(Some(client))
}
