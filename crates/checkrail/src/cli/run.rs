//! `run`: the unattended loop. Each iteration is a fresh agent process.

use std::collections::HashSet;
use std::io::{self, Seek};
use std::os::fd::AsFd;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use checkrail_core::judge::Survey;
use checkrail_core::secrets::redact;
use checkrail_core::{Action, Facts};
use checkrail_effects::repo::Standing;
use checkrail_effects::text::to_path;
use serde_json::json;

use super::{Output, Status, doctor};
use crate::setup::{self, Folders};
use crate::supervisor::Supervisor;
use crate::tasks::Assignment;
use crate::validate::Report;
use checkrail_effects::text::count;
use checkrail_engine::clients::{self, Client};
use checkrail_engine::environment;
use checkrail_engine::store::{Content, digest};
use checkrail_engine::world::Workspace;

/// How much of a failed check's output the next iteration is given.
const CHECK_OUTPUT: usize = 2000;
const FINDINGS_TOLD: usize = 20;
const RENEWAL: Duration = Duration::from_mins(1);

#[derive(clap::Args)]
#[command(
    after_help = "Exits 0 when done, 1 if --next leaves work that does not pass, 3 at --max-iterations, 4 without progress, 130 when interrupted."
)]
pub struct Arguments {
    /// What the agent is to do; with --next, what to add to each task
    #[arg(required_unless_present_any = ["command", "next"])]
    pub(super) objective: Option<String>,
    /// Work through what `checkrail next` picks, validating and grading each piece
    #[arg(long)]
    next: bool,
    /// With --next, end after this many pieces of work
    #[arg(long, value_name = "N", requires = "next")]
    pub(super) max_tasks: Option<usize>,
    /// With --next, end when no task is ready, in place of going on to tier 3
    #[arg(long, requires = "next")]
    pub(super) tasks_only: bool,
    #[command(flatten)]
    pub(super) agent: super::tasks::Agent,
    /// The client to start; by default the first that has the hook
    #[arg(long, value_name = "NAME", value_parser = super::client(), ignore_case = true)]
    client: Option<&'static dyn Client>,
    /// The work, or with --next each task, is accepted once this shell command succeeds; without it, once the agent ends by itself
    #[arg(long, value_name = "COMMAND")]
    until: Option<String>,
    /// End after starting the agent this many times
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) max_iterations: u32,
    /// End after this many iterations in a row that bring the project to no new state
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) max_stalls: u32,
    /// With --client, more arguments for it; without, the agent's whole command
    #[arg(last = true)]
    command: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Done,
    /// Some task's work never passed.
    Rejected,
    MaxIterations,
    NoProgress,
    Interrupted,
}

pub(super) struct Run<'a> {
    pub arguments: &'a Arguments,
    pub workspace: &'a Workspace,
    client: Option<&'static dyn Client>,
    supervisor: Supervisor,
    pub iterations: u32,
    rotations: u32,
    /// Iterations in a row that have brought the project to no new state.
    pub stalls: u32,
}

/// One objective, and the sessions that work on it.
pub(super) struct Job {
    pub id: String,
    objective: String,
    pub category: Option<String>,
    pub most_iterations: u32,
}

impl Job {
    pub fn new(objective: String) -> Self {
        Self {
            id: uuid::Uuid::now_v7().to_string(),
            objective,
            category: None,
            most_iterations: u32::MAX,
        }
    }
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let (client, supervisor) = (choose_client(arguments, workspace)?, Supervisor::new()?);
    let mut run =
        Run { arguments, workspace, client, supervisor, iterations: 0, rotations: 0, stalls: 0 };
    let (ending, tasks) = match arguments.next {
        true => run.work_through(out)?,
        false => (
            run.iterate(&Job::new(arguments.objective.clone().unwrap_or_default()), None, out)?,
            Vec::new(),
        ),
    };
    let (name, code, text) = match ending {
        Ending::Done => ("done", 0, "Done"),
        Ending::Rejected => ("rejected", 1, "Ended with work that does not pass"),
        Ending::MaxIterations => ("max-iterations", 3, "Stopped at the iteration limit"),
        Ending::NoProgress => ("no-progress", 4, "Stopped for lack of progress"),
        Ending::Interrupted => ("interrupted", 130, "Interrupted"),
    };
    let tally = format!(
        " after {} and {}.",
        count(run.iterations as usize, "iteration"),
        count(run.rotations as usize, "rotation")
    );
    out.labelled("checkrail: ", if code == 0 { Action::Pass } else { Action::Ask }, text, tally)?;
    out.data(&json!({"ending": name, "iterations": run.iterations, "rotations": run.rotations, "tasks": tasks}))?;
    Ok(Status::Other(code))
}

/// An agent left alone with a hook that does not run is the one thing that must not happen.
fn choose_client(
    arguments: &Arguments,
    workspace: &Workspace,
) -> Result<Option<&'static dyn Client>> {
    if arguments.client.is_none() && !arguments.command.is_empty() {
        return Ok(None);
    }
    ensure!(
        arguments.next || arguments.objective.as_ref().is_some_and(|it| !it.trim().is_empty()),
        "say what the agent is to do"
    );
    let (project, folders) = (workspace.project(), Folders::new(workspace));
    let is_ready = |client: &&'static dyn Client| {
        setup::is_installed(*client, &project) && setup::is_registered(*client, &folders)
    };
    let client = arguments.client.or_else(|| clients::ALL.into_iter().find(is_ready));
    let client = client.context("no installed client has the hook; run `checkrail init` first")?;
    let profile = client.profile();
    ensure!(
        !profile.headless.is_empty(),
        "{} cannot be started headless; give its command after `--`",
        profile.title
    );
    if let Some(problem) = doctor::problems(client, folders.of(client)).first() {
        bail!("{} would run unguarded. {problem}", profile.title);
    }
    Ok(Some(client))
}

/// What to tell the next iteration, unless the validators have passed.
fn rejection(report: &Report, out: &mut Output) -> Result<Option<String>> {
    report.findings().try_for_each(|finding| out.finding(finding))?;
    let failures = report.findings().filter(|it| it.action.stops()).take(FINDINGS_TOLD);
    let told = failures.fold(String::new(), |all, it| format!("{all}\n> {it}"));
    Ok((!told.is_empty()).then(|| {
        format!("\n\nThe work so far does not pass `checkrail validate`. Fix these, quoted:{told}")
    }))
}

impl Run<'_> {
    pub(super) fn iterate(
        &mut self,
        job: &Job,
        mut assignment: Option<&mut Assignment>,
        out: &mut Output,
    ) -> Result<Ending> {
        let (mut states, mut feedback) = (HashSet::from([self.project_state()]), String::new());
        let last =
            self.arguments.max_iterations.min(self.iterations.saturating_add(job.most_iterations));
        while self.iterations < last {
            self.iterations += 1;
            out.line(format!(
                "checkrail: iteration {} of at most {}",
                self.iterations, self.arguments.max_iterations
            ))?;
            let has_finished = self.run_agent(job, &feedback, assignment.as_deref(), out)?;
            self.stalls = if states.insert(self.project_state()) { 0 } else { self.stalls + 1 };
            let mut is_done = match &self.arguments.until {
                _ if self.supervisor.is_interrupted() => false,
                Some(check) => self.check(check, out)?.map(|failure| feedback = failure).is_none(),
                None => has_finished,
            };
            if let Some(assignment) = assignment.as_mut().filter(|_| is_done) {
                is_done = rejection(&assignment.validate()?, out)?
                    .map(|failure| feedback = failure)
                    .is_none();
            }
            // What the check itself writes is not the agent's progress.
            states.insert(self.project_state());
            if self.supervisor.is_interrupted() {
                return Ok(Ending::Interrupted);
            } else if is_done {
                return Ok(Ending::Done);
            } else if self.stalls >= self.arguments.max_stalls {
                return Ok(Ending::NoProgress);
            } else if self.stalls > 0 {
                out.line(format!(
                    "checkrail: nothing new in the project, for {} in a row",
                    count(self.stalls as usize, "iteration")
                ))?;
            }
        }
        Ok(Ending::MaxIterations)
    }

    /// True if the agent ended by itself, without an error.
    fn run_agent(
        &mut self,
        job: &Job,
        feedback: &str,
        assignment: Option<&Assignment>,
        out: &mut Output,
    ) -> Result<bool> {
        let objective = &job.objective;
        // A leading dash would make the objective an option.
        let prompt = format!(
            "{}{objective}{feedback}",
            if objective.starts_with(['-', '/']) { "Objective:\n" } else { "" }
        );
        let headless = self
            .client
            .into_iter()
            .flat_map(|client| client.profile().headless.iter().copied().chain([prompt.as_str()]));
        let words: Vec<&str> =
            headless.chain(self.arguments.command.iter().map(String::as_str)).collect();
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .env(environment::RUN_ID, &job.id)
            .env(environment::RUN_OBJECTIVE, objective)
            .envs(job.category.iter().map(|it| (environment::CATEGORY, it)));
        if out.is_json() {
            command.stdout(io::stderr().as_fd().try_clone_to_owned()?);
        }
        let (store, project) = (&self.workspace.store, &self.workspace.places().project);
        let (started, mut seen) = (jiff::Timestamp::now(), std::collections::HashMap::new());
        let rotation = || {
            store
                .handoffs(project)
                .into_iter()
                .find(|it| it.run.as_ref() == Some(&job.id) && it.time > started)
        };
        let mut has_heard = false;
        let mut watch = |out: &mut Output| {
            for record in store
                .new_records(started, &mut seen)
                .into_iter()
                .filter(|it| it.run.as_ref() == Some(&job.id))
            {
                has_heard |= record.is_agents();
                if record.is_call() {
                    let subject = checkrail_effects::text::clip(&record.subject, 100);
                    out.labelled(
                        "  ",
                        record.action,
                        &format!("{:<4}", record.action),
                        format!("  {}  {subject}", record.tool().unwrap_or("")),
                    )
                    .ok();
                }
            }
        };
        let stdin = if self.client.is_none() { prompt.trim_start() } else { "" };
        let mut renewed = Instant::now();
        let status = self.supervisor.run(&mut command, stdin, || {
            if let Some(assignment) = assignment.filter(|_| renewed.elapsed() > RENEWAL) {
                assignment.renew();
                renewed = Instant::now();
            }
            watch(out);
            rotation().is_some()
        });
        let status = status.with_context(|| format!("cannot start `{}`", words[0]))?;
        watch(out);
        if !has_heard && self.iterations == 1 && status.is_some() {
            Output::warn(
                "no hook event came from that process, so it was not guarded; see `checkrail doctor`",
            );
        }
        if let Some(handoff) = rotation() {
            self.rotations += 1;
            out.line(format!("checkrail: rotating, because {}", handoff.reason))?;
            return Ok(false);
        }
        status
            .iter()
            .filter(|it| !it.success())
            .try_for_each(|it| out.line(format!("checkrail: the agent ended with {it}")))?;
        Ok(status.is_some_and(|status| status.success()))
    }

    /// What to tell the next iteration, unless the check succeeds.
    fn check(&self, check: &str, out: &mut Output) -> Result<Option<String>> {
        let mut log = tempfile::tempfile()?;
        let mut shell = Command::new("sh");
        shell.args(["-c", check]).stdout(log.try_clone()?).stderr(log.try_clone()?);
        if self.supervisor.run(&mut shell, "", || false)?.is_some_and(|status| status.success()) {
            return Ok(None);
        }
        out.line(format!("checkrail: `{check}` does not succeed yet"))?;
        log.seek(io::SeekFrom::Start(
            log.metadata()?.len().saturating_sub(CHECK_OUTPUT as u64 * 8),
        ))?;
        let mut bytes = Vec::new();
        io::Read::read_to_end(&mut log, &mut bytes)?;
        let output = redact(&String::from_utf8_lossy(&bytes)).replace('\0', "");
        let ending = output[output.ceil_char_boundary(output.len().saturating_sub(CHECK_OUTPUT))..]
            .lines()
            .map(|line| format!("\n> {line}"));
        Ok(Some(format!(
            "\n\nThe work is done when `{check}` succeeds. It does not yet. Its last output, quoted:{}",
            ending.collect::<String>()
        )))
    }

    /// The commit, and the content of everything uncommitted. A state seen before is no progress.
    pub(super) fn project_state(&self) -> String {
        let project = &self.workspace.places().project;
        let ask = |args: &[&str]| self.workspace.git(project, args).unwrap_or_default();
        let mut state = ask(&["rev-parse", "HEAD^{tree}"]) + &ask(&["ls-files", "--deleted"]);
        for file in Survey::new(self.workspace).unsaved(project) {
            if file.standing != Standing::Ignored {
                state = digest(format!(
                    "{state}{}{:?}",
                    file.path,
                    Content::at(&to_path(&file.path)).ok()
                ));
            }
        }
        state
    }
}
