//! Starts the agent again and again, until its work is accepted or a limit is reached.

use std::collections::HashSet;
use std::io;
use std::os::fd::AsFd;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use checkrail_core::Facts;
use checkrail_core::judge::Survey;
use checkrail_core::secrets::redact;
use checkrail_effects::repo::Standing;
use checkrail_effects::text::to_path;
use checkrail_engine::environment;
use checkrail_engine::store::{Content, digest};
use jiff::Timestamp;

use super::{Ending, Event, Job, Run};
use crate::process;
use crate::tasks::Assignment;
use crate::warning::warn;

/// How much of a failed check's output the next iteration is given.
const CHECK_OUTPUT: usize = 2000;
const FINDINGS_TOLD: usize = 20;
/// How often a task's claim is renewed while the agent works.
const RENEWAL: Duration = Duration::from_mins(1);

enum Checked {
    Passed,
    /// With what to tell the next iteration.
    Failed(String),
    /// The agent did not get as far as a check.
    Unfinished,
}

impl Run<'_> {
    pub(super) fn iterate(
        &mut self,
        job: &Job,
        mut assignment: Option<&mut Assignment>,
    ) -> Result<Ending> {
        let most = self.options.max_iterations;
        let last = most.min(self.iterations.saturating_add(job.most_iterations));
        let mut states = HashSet::from([self.project_state()]);
        let mut feedback = String::new();
        while self.iterations < last {
            self.iterations += 1;
            (self.tell)(Event::Iteration { number: self.iterations, most })?;
            let has_finished = self.run_agent(job, &feedback, assignment.as_deref())?;
            let is_new_state = states.insert(self.project_state());
            self.stalls = if is_new_state { 0 } else { self.stalls + 1 };
            let checked = self.check_work(has_finished, assignment.as_deref_mut())?;
            // What the check itself writes is not the agent's progress.
            states.insert(self.project_state());
            if self.supervisor.is_interrupted() {
                return Ok(Ending::Interrupted);
            }
            match checked {
                Checked::Passed => return Ok(Ending::Done),
                Checked::Failed(failure) => feedback = failure,
                Checked::Unfinished => {}
            }
            if self.stalls >= self.options.max_stalls {
                return Ok(Ending::NoProgress);
            }
            if self.stalls > 0 {
                (self.tell)(Event::Stalled { times: self.stalls })?;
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
    ) -> Result<bool> {
        // A leading dash would make the objective an option, and a slash a command.
        let heading = if job.objective.starts_with(['-', '/']) { "Objective:\n" } else { "" };
        let prompt = format!("{heading}{}{feedback}", job.objective);
        let mut command = self.agent_command(job, &prompt)?;
        let stdin = if self.client.is_none() { prompt.trim_start() } else { "" };

        let store = &self.workspace.store;
        let project = &self.workspace.places().project;
        let started = Timestamp::now();
        let rotation = || {
            let mut handoffs = store.handoffs(project).into_iter();
            handoffs.find(|handoff| handoff.run.as_ref() == Some(&job.id) && handoff.time > started)
        };
        let mut cursor = store.cursor(started);
        let mut has_heard = false;
        let mut tell_of_calls = || {
            for record in cursor.read() {
                if record.run.as_ref() != Some(&job.id) {
                    continue;
                }
                has_heard |= record.is_agents();
                if record.is_call() {
                    // The agent works on even if nobody reads this.
                    (self.tell)(Event::Call(&record)).ok();
                }
            }
        };
        let mut renewed = Instant::now();
        let status = self.supervisor.run(&mut command, stdin, || {
            if let Some(assignment) = assignment
                && renewed.elapsed() > RENEWAL
            {
                assignment.renew();
                renewed = Instant::now();
            }
            tell_of_calls();
            rotation().is_some()
        });
        let status = status
            .with_context(|| format!("cannot start `{}`", command.get_program().display()))?;
        tell_of_calls();

        if !has_heard && self.iterations == 1 && status.is_some() {
            warn(
                "no hook event came from that process, so it was not guarded; see `checkrail doctor`",
            );
        }
        if let Some(handoff) = rotation() {
            self.rotations += 1;
            (self.tell)(Event::Rotating { reason: &handoff.reason })?;
            return Ok(false);
        }
        let Some(status) = status else { return Ok(false) };
        if !status.success() {
            (self.tell)(Event::AgentFailed(status))?;
        }
        Ok(status.success())
    }

    fn agent_command(&self, job: &Job, prompt: &str) -> Result<Command> {
        let mut words: Vec<&str> = Vec::new();
        if let Some(client) = self.client {
            words.extend(client.profile().headless);
            words.push(prompt);
        }
        words.extend(self.options.command.iter().map(String::as_str));
        let mut command = Command::new(words[0]);
        command.args(&words[1..]);
        command.env(environment::RUN_ID, &job.id).env(environment::RUN_OBJECTIVE, &job.objective);
        if let Some(category) = &job.category {
            command.env(environment::CATEGORY, category);
        }
        if self.options.keeps_stdout_clear {
            command.stdout(io::stderr().as_fd().try_clone_to_owned()?);
        }
        Ok(command)
    }

    /// First the `--until` command, then, for a task, the validators.
    fn check_work(
        &mut self,
        has_finished: bool,
        assignment: Option<&mut Assignment>,
    ) -> Result<Checked> {
        if self.supervisor.is_interrupted() {
            return Ok(Checked::Unfinished);
        }
        let checked = match self.options.until {
            Some(command) => self.run_check(command)?,
            None if has_finished => Checked::Passed,
            None => Checked::Unfinished,
        };
        match (checked, assignment) {
            (Checked::Passed, Some(assignment)) => self.validate(assignment),
            (checked, _) => Ok(checked),
        }
    }

    fn run_check(&mut self, command: &str) -> Result<Checked> {
        let mut log = tempfile::tempfile()?;
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let status = self.supervisor.run(&mut shell, "", || false)?;
        if status.is_some_and(|status| status.success()) {
            return Ok(Checked::Passed);
        }
        (self.tell)(Event::CheckFailed { command })?;
        // More is redacted than is quoted, so that the cut does not leave half of a secret.
        let bytes = process::tail(&mut log, CHECK_OUTPUT as u64 * 8)?;
        let output = redact(&String::from_utf8_lossy(&bytes)).replace('\0', "");
        let start = output.ceil_char_boundary(output.len().saturating_sub(CHECK_OUTPUT));
        let mut lines = vec![format!(
            "\n\nThe work is done when `{command}` succeeds. It does not yet. \
             Its last output, quoted:"
        )];
        lines.extend(output[start..].lines().map(str::to_owned));
        Ok(Checked::Failed(lines.join("\n> ")))
    }

    fn validate(&mut self, assignment: &mut Assignment) -> Result<Checked> {
        let report = assignment.validate()?;
        let mut failures = Vec::new();
        for finding in report.findings() {
            (self.tell)(Event::Found(finding))?;
            if finding.action.stops() && failures.len() < FINDINGS_TOLD {
                failures.push(format!("\n> {finding}"));
            }
        }
        if failures.is_empty() {
            return Ok(Checked::Passed);
        }
        let quoted = failures.concat();
        Ok(Checked::Failed(format!(
            "\n\nThe work so far does not pass `checkrail validate`. Fix these, quoted:{quoted}"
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
