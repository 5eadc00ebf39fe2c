//! Runs the validators over what git or the disk holds, and journals the result.

mod commands;
mod git;
mod remote;
mod scope;
mod snapshot;

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use checkrail_core::config::{Layer, Policy, Validator, all_validators};
use checkrail_core::validate::{
    Baseline, Change, Context, Kind, Remark, Status, Suite, Text, Tree, remarks_in,
};
use checkrail_core::{Action, Facts, Finding, Places};
use checkrail_effects::Disk;
use checkrail_effects::text::{from_os, to_path};
use commands::Stage;
use git::Git;
use rayon::prelude::*;
pub use scope::Scope;
use scope::Subject;

use crate::store::{Record, digest};
use crate::workspace::{Settings, Workspace, sign_files};

const BASELINE: &str = ".checkrail-baseline.json";
const FINDINGS_JOURNALLED: usize = 20;
/// What the user has to see even if an agent made the commit.
const NOTICES_GIVEN: usize = 5;

#[derive(Default)]
pub struct Request {
    pub scope: Scope,
    /// Only these validators, whether or not they are on.
    pub only: Vec<String>,
    /// Run the project's commands although they are not trusted.
    pub trusts: bool,
    /// Write what is found to the baseline, in place of reporting it.
    pub rebases: bool,
}

#[derive(Default)]
pub struct Report {
    pub remarks: Vec<Remark>,
    /// Why something could not be checked.
    pub unchecked: Vec<String>,
    pub files: usize,
    /// Findings that a waiver or the baseline answers.
    pub waived: usize,
    pub validators: Vec<String>,
}

/// The validators that `Request` asks for, and the names of those whose command may not run.
struct Plan {
    suite: Suite,
    names: Vec<String>,
    untrusted: Vec<String>,
    git: Git,
    baseline: PathBuf,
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
    fn new(workspace: &Workspace, request: &Request) -> Result<Self> {
        let Settings { mut policy, errors, .. } = Settings::load(workspace);
        let mut validators = all_validators(&policy.validation);
        if let Some(unknown) =
            request.only.iter().find(|name| !validators.iter().any(|it| it.name == **name))
        {
            bail!("there is no validator `{unknown}`; `checkrail validate --list` shows them");
        }
        for validator in validators.iter_mut().filter(|_| !request.only.is_empty()) {
            validator.enabled = Some(request.only.contains(&validator.name));
            ensure!(
                !validator.is_on() || !validator.kind.is_some_and(Kind::judges_calls),
                "`{}` runs on tool calls; try it with `checkrail check`",
                validator.name
            );
        }
        validators.retain(|it| it.is_on() && !it.kind.is_some_and(Kind::judges_calls));
        let untrusted = if request.trusts {
            Vec::new()
        } else {
            admit_commands(workspace, &mut policy, &validators)
        };
        let git = top_of(workspace);
        let chosen =
            policy.validation.iter().rev().find_map(|layer| layer.settings.baseline.clone());
        let baseline = git.top.join(chosen.as_deref().unwrap_or(BASELINE));
        ensure!(
            sign_files::admit(workspace, &mut policy, &baseline, "A baseline").is_some(),
            "the baseline has to be inside the project"
        );
        let places = Places { project: from_os(&git.top), ..workspace.places().clone() };
        let names = validators.iter().map(|it| it.name.clone()).collect();
        Ok(Self {
            suite: Suite::new(validators, &policy, &places).map_err(anyhow::Error::msg)?,
            names,
            untrusted,
            git,
            baseline,
            errors,
        })
    }

    fn read_baseline(&self) -> Result<Baseline> {
        if !self.baseline.is_file() {
            return Ok(Baseline::default());
        }
        let text = fs::read_to_string(&self.baseline)?;
        serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
            .with_context(|| format!("{} is not a baseline", self.baseline.display()))
    }

    fn changes_for<'a>(&self, validator: &Validator, subject: &'a Subject) -> Vec<&'a Change> {
        subject.changes.iter().filter(|it| self.suite.applies(validator, &it.path)).collect()
    }

    fn check_files(&self, subject: &Subject) -> Vec<Remark> {
        let (suite, snapshot) = (&self.suite, &subject.snapshot);
        let context = Context {
            tree: snapshot,
            now: jiff::ZonedDateTime::now(),
            is_merging: subject.is_merging,
        };
        let files = subject
            .changes
            .par_iter()
            .filter(|it| self.git.top.join(to_path(&it.path)) != self.baseline);
        let mut remarks: Vec<Remark> =
            files.flat_map_iter(|change| suite.check_file(change, &context)).collect();
        remarks.extend(suite.check_together(&subject.changes, &context));
        let superseded = |(commit, change): &(String, Change)| {
            let text = |source| Text::new(&change.path, source);
            let found = suite.check_superseded(
                &text(snapshot.object(&change.path, change.id.as_ref()?)?),
                &|| snapshot.before(change).map(text),
                commit,
            );
            Some(found)
        };
        let older: Vec<Remark> =
            subject.superseded.par_iter().filter_map(superseded).flatten().collect();
        let mut seen: HashSet<_> =
            remarks.iter().map(|it| (it.finding.file.clone(), it.fingerprint.clone())).collect();
        remarks.extend(
            older
                .into_iter()
                .filter(|it| seen.insert((it.finding.file.clone(), it.fingerprint.clone()))),
        );
        remarks
    }

    fn check_commits(&self, subject: &Subject, scope: &Scope) -> Result<Vec<Remark>> {
        let (suite, git, mut remarks) = (&self.suite, &self.git, Vec::new());
        for commit in &subject.commits {
            let place = format!("commit {}", commit.id);
            remarks.extend(suite.check_message(&place, &commit.message));
            remarks.extend(suite.check_identity(&place, Some(&commit.author)));
        }
        if let Scope::Message(file) = scope {
            let bytes =
                fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            let text = encoding_rs::UTF_8.decode(&bytes).0;
            let comment = git
                .line(&["config", "core.commentChar"])
                .filter(|it| it != "auto")
                .unwrap_or_else(|| "#".to_owned());
            let lines =
                text.lines().take_while(|line| !line.contains("------------------------ >8 ---"));
            let message: Vec<&str> = lines.filter(|line| !line.starts_with(&comment)).collect();
            remarks.extend(suite.check_message("the commit message", &message.join("\n")));
        } else if matches!(scope, Scope::Staged(_))
            && suite.of_kind(Kind::Identity).next().is_some()
        {
            let author = git.line(&["-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"]);
            let email = author.as_ref().and_then(|it| it.split(['<', '>']).nth(1));
            remarks.extend(suite.check_identity("", email));
        }
        Ok(remarks)
    }

    /// The validators that run a program or use the network, all at once.
    fn check_outside(&self, subject: &Subject) -> Vec<Result<Vec<Remark>, String>> {
        let (suite, snapshot) = (&self.suite, &subject.snapshot);
        let stage = std::sync::LazyLock::new(|| Stage::of(snapshot));
        let check = |validator: &Validator| {
            let mut changes = self.changes_for(validator, subject);
            let is_whole = validator.pass_files == Some(false);
            changes.retain(|it| {
                (is_whole || it.status != Status::Deleted)
                    && it.is_submodule == (validator.kind == Some(Kind::Submodules))
            });
            let hits = match validator.kind {
                _ if changes.is_empty() => Vec::new(),
                Some(Kind::Links) => remote::dead_links(validator, &changes, snapshot),
                Some(Kind::Submodules) => {
                    let each = changes.iter().map(|it| {
                        Ok(remote::unpushed_submodule(validator, it, snapshot)?
                            .map(|hit| (it.path.clone(), hit)))
                    });
                    each.filter_map(Result::transpose).collect::<Result<_>>()?
                }
                _ if self.untrusted.contains(&validator.name) => bail!(
                    "its command is not trusted; run `checkrail trust` or, in CI, pass `--trust`"
                ),
                _ => {
                    let folder = &stage.as_ref().map_err(|error| anyhow!("{error:#}"))?.folder;
                    commands::run(
                        validator,
                        &changes.iter().map(|it| it.path.as_str()).collect::<Vec<_>>(),
                        folder,
                        snapshot,
                    )?
                }
            };
            Ok(remarks_in(validator, &hits, snapshot))
        };
        let links = suite.of_kind(Kind::Links).filter(|it| it.remote == Some(true));
        let all = suite.of_kind(Kind::Command).chain(suite.of_kind(Kind::Submodules)).chain(links);
        std::thread::scope(|scope| {
            let started: Vec<_> = all.map(|it| (it, scope.spawn(|| check(it)))).collect();
            let finished = started.into_iter().map(|(it, thread)| {
                (it, thread.join().unwrap_or_else(|_| Err(anyhow!("checkrail crashed on it"))))
            });
            finished
                .map(|(it, result)| {
                    result.map_err(|error| format!("{} did not run: {error:#}", it.name))
                })
                .collect()
        })
    }
}

/// The top of the git work tree, or else the project.
fn top_of(workspace: &Workspace) -> Git {
    let project = &workspace.places().project;
    let top = workspace
        .work_tree(project)
        .filter(|top| top == project || crate::environment::is_in_git_hook());
    Git { top: to_path(top.as_ref().unwrap_or(project)) }
}

pub fn head(workspace: &Workspace) -> Option<String> {
    top_of(workspace).commit_named("HEAD")
}

/// An unattended run must not find out only after the work that it cannot validate it.
pub fn ensure_runnable(workspace: &Workspace) -> Result<()> {
    let Plan { untrusted, errors, .. } = Plan::new(workspace, &Request::default())?;
    ensure!(errors.is_empty(), "{}", errors.join("; "));
    ensure!(
        untrusted.is_empty(),
        "the validators {} need `checkrail trust` first",
        untrusted.join(", ")
    );
    Ok(())
}

pub fn run(workspace: &Workspace, request: &Request) -> Result<Report> {
    let plan = Plan::new(workspace, request)?;
    let subject = Subject::of(&request.scope, &plan.git)?;
    let mut report = Report {
        remarks: plan.check_commits(&subject, &request.scope)?,
        files: subject.changes.len(),
        ..Report::default()
    };
    report.remarks.extend(plan.check_files(&subject));
    for result in plan.check_outside(&subject) {
        result.map_or_else(|why| report.unchecked.push(why), |found| report.remarks.extend(found));
    }
    report.unchecked.extend(plan.errors.iter().cloned().chain(subject.snapshot.failures()));
    let (found, baseline) = (report.remarks.len(), plan.read_baseline()?);
    // A waiver that arrives with what it waives is shown, because nobody else has agreed to it.
    let is_new: HashSet<&str> = subject
        .changes
        .iter()
        .filter(|it| it.status != Status::Present)
        .map(|it| it.path.as_str())
        .collect();
    report.remarks.retain_mut(|Remark { finding, waiver, .. }| {
        let Some(reason) = waiver else { return true };
        let shown = Finding::new(
            &finding.rule,
            Action::Warn,
            &format!("{} It is waived: {reason}", finding.message),
        );
        (finding.action, finding.message, finding.safer) = (shown.action, shown.message, None);
        finding.file.as_deref().is_some_and(|file| is_new.contains(file))
    });
    if request.rebases {
        let checked: HashSet<&str> = subject.changes.iter().map(|it| it.path.as_str()).collect();
        let mut new = Baseline::of(report.remarks.iter());
        new.inherit(baseline, |file, rule| {
            let is_gone = !subject.snapshot.has(file);
            (checked.contains(file) || is_gone)
                && plan.names.iter().any(|name| rule.strip_prefix("validate.") == Some(name))
        });
        crate::wiring::write_in_place(
            &plan.baseline,
            &(serde_json::to_string_pretty(&new)? + "\n"),
        )?;
        report.remarks.clear();
    } else {
        baseline.subtract_from(&mut report.remarks);
    }
    report.waived = found - report.remarks.len();
    report.remarks.sort_by(|left, right| {
        (&left.finding.file, left.finding.line).cmp(&(&right.finding.file, right.finding.line))
    });
    report.validators = plan.names;
    Ok(report)
}

impl Report {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.remarks.iter().map(|remark| &remark.finding)
    }

    pub fn failures(&self) -> usize {
        self.findings().filter(|finding| finding.action.stops()).count()
    }

    /// In the session whose call is committing, if there is one. `stage` says what was validated.
    pub fn journal(&self, workspace: &Workspace, stage: &str) {
        let (store, project) = (&workspace.store, workspace.project());
        let committer = store.committer(&project);
        let own = format!(
            "validate-{}-{}",
            &digest(&workspace.places().project)[..8],
            sign_files::today()
        );
        let (client, session) =
            committer.as_ref().map_or(("git", &own), |it| (&it.client, &it.session));
        let (mut findings, mut rules): (Vec<_>, _) = (self.findings().collect(), HashSet::new());
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.action));
        findings.sort_by_cached_key(|finding| !rules.insert(&finding.rule));
        let record = Record {
            project: workspace.places().project.clone(),
            tool: Some(stage.to_owned()),
            subject: checkrail_effects::text::count(self.files, "file"),
            action: self.findings().map(|finding| finding.action).max().unwrap_or_default(),
            findings: findings.into_iter().take(FINDINGS_JOURNALLED).cloned().collect(),
            ..Record::new(client, session, "validate")
        };
        if let Err(error) = store.record(&record) {
            crate::cli::Output::warn(&format!("the journal cannot be written: {error}"));
        }
        // What git prints goes to the agent alone.
        let warnings = self
            .findings()
            .filter(|it| it.action == Action::Warn && committer.is_some() && stage == "commit");
        for warning in warnings.take(NOTICES_GIVEN) {
            store.session(session).leave_notice(warning).ok();
        }
    }
}
