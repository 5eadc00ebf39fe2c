//! `replay`: what checkrail would have said of the sessions that have already happened.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use checkrail_core::config::Config;
use checkrail_core::signs::drafts::Draft;
use checkrail_core::{Action, Facts};
use checkrail_effects::text::{among, count, to_path};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use serde_json::json;

use super::output::{local_time, since};
use super::{Output, Status};
use crate::replay::{self, Case, Cases, Policies, Replay, Tally};
use checkrail_engine::clients;
use checkrail_engine::settings::Settings;
use checkrail_engine::world::CONFIG_NAME;
use checkrail_engine::world::Workspace;

#[derive(clap::Args)]
#[command(
    after_help = "It changes nothing. Exits 1 if a call would have been stopped or a secret was seen."
)]
pub struct Arguments {
    /// Transcripts, or folders of them; by default those that the clients keep
    paths: Vec<PathBuf>,
    /// Show only what this config, as the project's checkrail.toml, would newly stop or pass
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Only this project's sessions
    #[arg(long)]
    here: bool,
    /// Only since a date (2026-03-01) or for a time back (90m, 2h, 3d)
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Timestamp>,
    /// How many of each kind to show without --json; 0 for all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
    limit: usize,
}

/// The config that stands in for the project's, if any, and the one to try.
fn configs(file: &Path, workspace: &Workspace) -> Result<(Option<Config>, Option<Config>)> {
    let source = checkrail_engine::files::text::read(file)
        .with_context(|| format!("cannot read {}", file.display()))?;
    let candidate =
        Config::parse(&source).map_err(|error| anyhow!("{}:{error}", file.display()))?;
    // An edit in place is compared with the last commit.
    let is_own = file.canonicalize()? == workspace.project().join(CONFIG_NAME);
    let committed = || {
        workspace.git(
            &workspace.places().project,
            &["cat-file", "blob", &format!("HEAD:./{CONFIG_NAME}")],
        )
    };
    Ok((
        is_own.then(|| Config::parse(&committed().unwrap_or_default()).unwrap_or_default()),
        Some(candidate),
    ))
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let (current, candidate) =
        arguments.config.as_ref().map(|it| configs(it, workspace)).transpose()?.unwrap_or_default();
    let policies = Policies { here: Workspace::here()?.site().frozen(), current, candidate };
    Settings::load(&policies.here.project_at(&workspace.cwd))
        .errors
        .iter()
        .for_each(|error| Output::warn(error));
    let usual = || replay::usual_folders().into_iter().filter(|it| it.is_dir()).collect();
    let transcripts = replay::find(
        &if arguments.paths.is_empty() { usual() } else { arguments.paths.clone() },
        arguments.since,
    )?;
    let style = ProgressStyle::with_template("Replaying {wide_bar} {bytes} of {total_bytes}")?;
    let progress = ProgressBar::new(transcripts.iter().map(|it| it.size).sum()).with_style(style);
    let project = arguments.here.then_some(workspace.places().project.as_str());
    let tally =
        Replay { policies: &policies, since: arguments.since, project, progress: &progress }
            .run(&transcripts)?;
    let drafts = tally.drafts(&policies);
    progress.finish_and_clear();
    let mut data = json!({"sessions": tally.sessions, "calls": tally.calls, "torn_lines": tally.torn_lines, "unread": tally.unread});
    let mut printer = Printer {
        workspace,
        out,
        limit: if arguments.limit == 0 { usize::MAX } else { arguments.limit },
    };
    printer.heading(&tally, arguments)?;
    let sections = match arguments.config {
        Some(_) => vec![
            ("newly_stopped", "Newly stopped, or more firmly", &tally.newly_stopped),
            ("newly_passed", "Newly passed, or stopped less firmly", &tally.newly_passed),
        ],
        None => vec![
            ("stops", "Would have been stopped", &tally.stops),
            ("undecided", "Depends on what was on disk then, which is gone", &tally.undecided),
            (
                "secrets",
                "Secrets that reached the model, and are in the transcripts",
                &tally.secrets,
            ),
            ("loops", "Loops", &tally.loops),
        ],
    };
    let mut is_clean = drafts.is_empty() || arguments.config.is_some();
    for (key, title, cases) in sections {
        data[key] = json!(cases.sorted());
        data["omitted"][key] = cases.dropped.into();
        let cost = if key == "loops" && tally.loop_tokens > 0 {
            format!(", whose repeats burned {}", tokens(tally.loop_tokens))
        } else {
            String::new()
        };
        let calls: usize = cases.sorted().iter().map(|it| it.times).sum();
        let cost = if calls > cases.sorted().len() && !among(key, "loops secrets") {
            format!(", in {calls} calls")
        } else {
            cost
        };
        if !cases.is_empty() {
            is_clean = false;
            printer.section(title, &cost, cases)?;
        }
    }
    if arguments.config.is_none() {
        printer.drafts(&drafts)?;
        let described = drafts
            .iter()
            .map(|(project, it)| json!({"project": project, "times": it.times, "sign": it.sign}));
        (data["loop_tokens"], data["drafts"]) = (tally.loop_tokens.into(), described.collect());
    }
    match (tally.calls > 0, arguments.config.is_some()) {
        (true, true) if is_clean => out.line("That config changes nothing for these calls.")?,
        (true, false) if is_clean => {
            out.labelled("", Action::Pass, "Nothing would have been stopped.", "")?
        }
        (true, false) => ["", "`checkrail init` in a project has it guard your next session."]
            .iter()
            .try_for_each(|it| out.line(it))?,
        _ => {}
    }
    out.data(&data)?;
    tally.unread.iter().for_each(|why| Output::warn(why));
    let is_flagged = !tally.stops.is_empty()
        || !tally.newly_stopped.is_empty()
        || !tally.secrets.is_empty() && arguments.config.is_none();
    Ok(if is_flagged || tally.unread.is_empty() {
        Status::flagged_if(is_flagged)
    } else {
        Status::Other(2)
    })
}

fn tokens(number: u64) -> String {
    format!("{} tokens", indicatif::HumanCount(number))
}

struct Printer<'a> {
    workspace: &'a Workspace,
    out: &'a mut Output,
    limit: usize,
}

impl Printer<'_> {
    fn heading(&mut self, tally: &Tally, arguments: &Arguments) -> Result<()> {
        let title = |name| clients::named(name).map_or(name, |it| it.profile().title);
        let each: Vec<String> = tally
            .sessions
            .iter()
            .map(|(name, number)| format!("{number} of {}", title(name)))
            .collect();
        if !each.is_empty() {
            let sessions = count(tally.sessions.values().sum(), "session");
            self.out.line(format!(
                "Replayed {} in {sessions}: {}.",
                count(tally.calls, "call"),
                each.join(", ")
            ))?;
        } else if arguments.here || arguments.since.is_some() {
            self.out.line(format!(
                "No session fits `{}`.",
                if arguments.here { "--here" } else { "--since" }
            ))?;
        } else if arguments.paths.is_empty() {
            let folders = replay::usual_folders().map(|it| self.workspace.show(&it));
            self.out.line(format!("No session was found in {}.", folders.join(", ")))?;
        } else {
            self.out.line("No session was found.")?;
        }
        if tally.torn_lines > 0 {
            self.out.line(format!("Skipped {}.", count(tally.torn_lines, "torn line")))?;
        }
        Ok(())
    }

    fn section(&mut self, title: &str, cost: &str, cases: &Cases) -> Result<()> {
        let all = cases.sorted();
        self.out.line("")?;
        self.out.labelled(
            "",
            Action::Ask,
            title,
            format!(": {}{cost}", all.len() + cases.dropped),
        )?;
        all.iter().take(self.limit).try_for_each(|case| self.case(case))?;
        self.rest(all.len())
    }

    fn case(&mut self, case: &Case) -> Result<()> {
        let mut facts = Vec::from_iter(case.time.map(local_time));
        facts.extend([case.client.to_owned(), self.workspace.show(&to_path(&case.project))]);
        facts.extend((case.times > 1).then(|| count(case.times, "time")));
        facts.extend((case.tokens > 0).then(|| tokens(case.tokens)));
        let proviso = if case.depends_on_disk { ", depending on the disk" } else { "" };
        facts.extend(case.change.map(|[old, new]| format!("{old} -> {new}{proviso}")));
        self.out.line(format!("  {}", facts.join("  ")))?;
        if !case.subject.is_empty() {
            self.out.line(format!("    > {}", case.subject))?;
        }
        Ok(case.findings.iter().try_for_each(|it| {
            self.out.labelled("    ", it.action, &it.rule, format!("  {}", it.message))
        })?)
    }

    fn drafts(&mut self, drafts: &[(&str, Draft)]) -> Result<()> {
        if !drafts.is_empty() {
            self.out.line("")?;
            self.out.labelled(
                "",
                Action::Ask,
                "Repeated mistakes, as Signs for GUARDRAILS.md",
                format!(": {}", drafts.len()),
            )?;
        }
        for (project, Draft { sign, .. }) in drafts.iter().take(self.limit) {
            self.out.line(format!("  {}", self.workspace.show(&to_path(project))))?;
            self.out.line(format!("    ## Sign: {}", sign.name()))?;
            let fields = [
                ("Trigger", sign.trigger.as_ref()),
                ("Instruction", Some(&sign.instruction)),
                ("Reason", sign.reason.as_ref()),
            ];
            fields.iter().try_for_each(|(label, text)| {
                self.out.line(format!("    **{label}:** {}", text.map_or("", |it| it)))
            })?;
        }
        self.rest(drafts.len())
    }

    fn rest(&mut self, total: usize) -> Result<()> {
        if total > self.limit {
            self.out.line(format!("  and {} more; `-n 0` shows all", total - self.limit))?;
        }
        Ok(())
    }
}
