//! Runs the validators over what git or the disk holds.

mod checks;
mod commands;
mod git;
mod loosening;
mod remote;
mod report;
mod scope;
mod snapshot;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use checkrail_core::config::{Layer, Policy, Validator, all_validators};
use checkrail_core::validate::{Baseline, Kind, Remark, Status, Suite, Tree};
use checkrail_core::{Action, Facts, Finding, Places};
use checkrail_effects::Disk;
use checkrail_effects::text::{from_os, to_path};
use git::Git;
pub use report::Report;
pub use scope::Scope;
use scope::Subject;

use crate::wiring::write_in_place;
use crate::workspace::{Settings, Workspace, text_files};

const BASELINE: &str = ".checkrail-baseline.json";

/// The validators and the baseline, as they were when this was made.
pub struct Plan {
    suite: Suite,
    names: Vec<String>,
    /// The validators whose command may not run.
    untrusted: Vec<String>,
    pub git: Git,
    baseline: Baseline,
    baseline_file: PathBuf,
    /// What is wrong with the config and the Signs. The last policy that loaded is used.
    errors: Vec<String>,
}

/// Registers each command that comes from the project as a setting that needs trust.
pub fn admit_commands(
    workspace: &Workspace,
    policy: &mut Policy,
    validators: &[Validator],
) -> Vec<String> {
    let own = all_validators(&[policy.validation[0].clone(), Layer::default()]);
    let is_users = |it: &&Validator| {
        own.iter().any(|own| own.is_on() && own.name == it.name && own.command == it.command)
    };
    let trusted = workspace.store.trusted(&workspace.project());
    let theirs = validators.iter().filter(|it| it.is_on() && !is_users(it));
    let settings = theirs.filter_map(|it| {
        Some((it, format!("validator {} runs: {}", it.name, it.command.as_ref()?)))
    });
    settings
        .filter_map(|(it, setting)| (!policy.admit(setting, &trusted)).then(|| it.name.clone()))
        .collect()
}

impl Plan {
    /// `only` names validators to run whether or not they are on. `trusts` runs any command.
    pub fn new(workspace: &Workspace, only: &[String], trusts: bool) -> Result<Self> {
        let Settings { mut policy, errors, .. } = Settings::load(workspace);
        let mut validators = all_validators(&policy.validation);
        if let Some(unknown) =
            only.iter().find(|name| !validators.iter().any(|it| it.name == **name))
        {
            bail!("there is no validator `{unknown}`; `checkrail validate --list` shows them");
        }
        for validator in validators.iter_mut().filter(|_| !only.is_empty()) {
            validator.enabled = Some(only.contains(&validator.name));
            ensure!(
                !validator.is_on() || !validator.kind.is_some_and(Kind::judges_calls),
                "`{}` runs on tool calls; try it with `checkrail check`",
                validator.name
            );
        }
        validators.retain(|it| it.is_on() && !it.kind.is_some_and(Kind::judges_calls));
        let untrusted =
            if trusts { Vec::new() } else { admit_commands(workspace, &mut policy, &validators) };
        let git = top_of(workspace);
        let chosen =
            policy.validation.iter().rev().find_map(|layer| layer.settings.baseline.clone());
        let baseline_file = git.top.join(chosen.as_deref().unwrap_or(BASELINE));
        ensure!(
            text_files::admit(workspace, &mut policy, &baseline_file, "A baseline").is_some(),
            "the baseline has to be inside the project"
        );
        let places = Places { project: from_os(&git.top), ..workspace.places().clone() };
        let names = validators.iter().map(|it| it.name.clone()).collect();
        Ok(Self {
            suite: Suite::new(validators, &policy, &places).map_err(anyhow::Error::msg)?,
            names,
            untrusted,
            git,
            baseline: read_baseline(&baseline_file)?,
            baseline_file,
            errors,
        })
    }

    /// Why something will not be checked, as far as that is known beforehand.
    pub fn obstacles(&self) -> impl Iterator<Item = String> {
        let untrusted = self
            .untrusted
            .iter()
            .map(|name| format!("the validator {name} needs `checkrail trust`"));
        self.errors.iter().cloned().chain(untrusted)
    }

    /// Commits that another remote has are not a push's own work, but their secrets would go to `remote`.
    pub fn spreading_secrets(
        &self,
        workspace: &Workspace,
        push: &Scope,
        remote: &str,
    ) -> Result<Report> {
        let finders: Vec<String> =
            self.suite.of_kind(Kind::Secrets).map(|it| it.name.clone()).collect();
        let has_other =
            || self.git.line(&["remote"]).is_some_and(|all| all.lines().any(|it| it != remote));
        match push.clone() {
            Scope::Commits { tip, known, remotes: Some(_) }
                if !finders.is_empty() && has_other() =>
            {
                let lacking = Scope::Commits { tip, known, remotes: Some(remote.to_owned()) };
                let Report { mut remarks, unchecked, .. } =
                    Self::new(workspace, &finders, false)?.check(&lacking)?;
                remarks.retain(|it| it.finding.action.stops());
                Ok(Report { remarks, unchecked, ..Report::default() })
            }
            _ => Ok(Report::default()),
        }
    }

    pub fn check(&self, scope: &Scope) -> Result<Report> {
        let (mut report, _) = self.find(scope)?;
        let found = report.remarks.len();
        self.baseline.subtract_from(&mut report.remarks);
        report.waived += found - report.remarks.len();
        Ok(report)
    }

    /// Writes what is found to the baseline, in place of reporting it.
    pub fn rebase(mut self, scope: &Scope) -> Result<Report> {
        let (mut report, subject) = self.find(scope)?;
        let checked: HashSet<&str> = subject.changes.iter().map(|it| it.path.as_str()).collect();
        let mut new = Baseline::of(report.remarks.iter());
        new.inherit(std::mem::take(&mut self.baseline), |file, rule| {
            (checked.contains(file) || !subject.snapshot.has(file))
                && self.names.iter().any(|name| rule.strip_prefix("validate.") == Some(name))
        });
        write_in_place(&self.baseline_file, &(serde_json::to_string_pretty(&new)? + "\n"))?;
        report.waived += std::mem::take(&mut report.remarks).len();
        Ok(report)
    }

    fn find(&self, scope: &Scope) -> Result<(Report, Subject)> {
        let subject = Subject::of(scope, &self.git)?;
        let (mut remarks, mut unchecked) =
            (self.check_commits(&subject, scope)?, self.errors.clone());
        remarks.extend(self.check_files(&subject));
        remarks.extend(self.loosening_changes(&subject));
        if matches!(scope, Scope::Staged(_) | Scope::Commits { remotes: Some(_), .. }) {
            remarks.extend(self.unstaged_loosening());
        }
        for result in self.check_outside(&subject) {
            result.map_or_else(|why| unchecked.push(why), |found| remarks.extend(found));
        }
        unchecked.extend(subject.snapshot.failures());
        let changed = subject.changes.iter().filter(|it| it.status != Status::Present);
        let (found, changed): (_, HashSet<&str>) =
            (remarks.len(), changed.map(|it| it.path.as_str()).collect());
        // A waiver that arrives with what it waives is shown, because nobody else has agreed to it.
        remarks.retain_mut(|Remark { finding, waiver, .. }| {
            let Some(reason) = waiver else { return true };
            let shown = Finding::new(
                &finding.rule,
                Action::Warn,
                &format!("{} It is waived: {reason}", finding.message),
            );
            (finding.action, finding.message, finding.safer) = (shown.action, shown.message, None);
            finding.file.as_deref().is_some_and(|file| changed.contains(file))
        });
        remarks.sort_by(|left, right| {
            (&left.finding.file, left.finding.line).cmp(&(&right.finding.file, right.finding.line))
        });
        let (files, waived, validators) =
            (subject.changes.len(), found - remarks.len(), self.names.clone());
        Ok((Report { remarks, unchecked, files, waived, validators }, subject))
    }
}

fn read_baseline(file: &Path) -> Result<Baseline> {
    if !file.is_file() {
        return Ok(Baseline::default());
    }
    crate::clients::parse(&std::fs::read(file)?)
        .and_then(serde_json::from_value)
        .with_context(|| format!("{} is not a baseline", file.display()))
}

/// The top of the git work tree, or else the project.
fn top_of(workspace: &Workspace) -> Git {
    let project = &workspace.places().project;
    let top = workspace
        .work_tree(project)
        .filter(|top| top == project || crate::environment::is_in_git_hook());
    Git { top: to_path(top.as_ref().unwrap_or(project)) }
}
