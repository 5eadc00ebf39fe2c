//! `log`: the journal, filtered.

use std::collections::{HashMap, HashSet};
use std::io;
use std::time::Duration;

use anyhow::Result;
use checkrail_core::signs::drafts::telling_line;
use checkrail_core::{Action, Facts};
use checkrail_effects::text::{clip, wildcard};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;

use super::log_stream::{Selection, Streamed};
use super::output::{local_time, since};
use super::{Output, Status, log_otlp};
use checkrail_engine::store::Record;
use checkrail_engine::world::Workspace;

const POLL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Arguments {
    /// Only calls that were asked about or refused
    #[arg(long)]
    stops: bool,
    /// Only records with this verdict; a held call counts as `ask`
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(["pass", "note", "warn", "ask", "deny"]).try_map(|it| it.parse::<Action>()))]
    action: Option<Action>,
    /// Only records with a finding of this rule; `*` stands for any part of its id
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// Only the session whose id has this in it
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only this client
    #[arg(long, value_name = "NAME")]
    client: Option<String>,
    /// Only this tool, by the client's name for it
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only since a date (2026-03-01) or for a time back (90m, 2h, 3d)
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Timestamp>,
    /// Also prompts, results and the other events
    #[arg(long)]
    events: bool,
    /// Every project, not only this one
    #[arg(long)]
    all: bool,
    /// Only the last N records; 0 for all [default: 50, or all with --json]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Go on showing records as they are written; with --json, one to a line
    #[arg(short, long)]
    follow: bool,
    /// Export the sessions that have a matching record as OpenTelemetry spans: print them, or send them to this OTLP/HTTP receiver
    #[arg(long, value_name = "URL", num_args = 0..=1, conflicts_with_all = ["follow", "limit"])]
    #[expect(
        clippy::option_option,
        reason = "this is how clap gives an option whose value is optional"
    )]
    otlp: Option<Option<String>>,
}

impl Arguments {
    fn selects(&self, record: &Record, project: &str) -> bool {
        let is = |wanted: Option<&str>, actual: &str| {
            wanted.is_none_or(|it| it.eq_ignore_ascii_case(actual))
        };
        (self.all || self.session.is_some() || record.project == project)
            && (self.events || record.is_call() || !record.findings.is_empty())
            && (!self.stops || record.action.stops())
            && self.action.is_none_or(|action| {
                action == if record.is_held() { Action::Ask } else { record.action }
            })
            && self
                .rule
                .as_ref()
                .is_none_or(|id| record.findings.iter().any(|it| wildcard(id, &it.rule)))
            && self.session.as_ref().is_none_or(|id| record.session.contains(id))
            && is(self.client.as_deref(), &record.client)
            && is(self.tool.as_deref(), record.tool().unwrap_or_default())
            && self.since.is_none_or(|since| record.time >= since)
    }
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let selects = |record: &Record| arguments.selects(record, &workspace.places().project);
    let journals = workspace.store.journals();
    if let Some(receiver) = &arguments.otlp {
        log_otlp::export(&journals, &selects, receiver.as_deref(), out)?;
        return Ok(Status::Clean);
    }
    // A record is stamped when its hook starts, which can be well before it is written.
    let started = Timestamp::now() - Duration::from_secs(30);
    let limit = arguments.limit.unwrap_or(if out.is_json() && !arguments.follow { 0 } else { 50 });
    let limit = if limit == 0 { usize::MAX } else { limit };
    let selection = Selection::of(&journals, &selects, arguments.since, limit)?;
    if arguments.follow {
        let started = selection.cut_off(limit).map_or(started, |time| time.max(started));
        return follow(arguments, selection.records(), started, workspace, out);
    }
    if out.is_json() {
        out.data(&Streamed::new(selection.records()))?;
    } else if selection.is_empty() {
        out.line(if arguments.all {
            "Nothing in the journal matches."
        } else {
            "Nothing in this project's journal matches. `--all` shows every project."
        })?;
    } else {
        for record in selection.records() {
            print(&record?, out)?;
        }
    }
    Ok(Status::Clean)
}

fn follow(
    arguments: &Arguments,
    earlier: impl Iterator<Item = io::Result<Record>>,
    started: Timestamp,
    workspace: &Workspace,
    out: &mut Output,
) -> Result<Status> {
    let mut show = |record: &Record| {
        if out.is_json() { Ok(out.json_lines([record].into_iter())?) } else { print(record, out) }
    };
    let mut shown = HashSet::new();
    for record in earlier {
        let record = record?;
        show(&record)?;
        if record.time >= started {
            shown.insert(record.id);
        }
    }
    let mut read = HashMap::new();
    loop {
        let mut records = workspace.store.new_records(started, &mut read);
        records.retain(|it| {
            arguments.selects(it, &workspace.places().project) && !shown.contains(&it.id)
        });
        records.sort_by_key(|record| record.time);
        records.iter().try_for_each(&mut show)?;
        std::thread::sleep(POLL);
    }
}

fn print(record: &Record, out: &mut Output) -> Result<()> {
    let what = match record.tool() {
        Some(tool) if record.is_call() => tool.to_owned(),
        _ => record.event().to_string(),
    };
    // Ids that are in order of time start alike.
    let start = record.session.ceil_char_boundary(record.session.len().saturating_sub(8));
    let before = format!("{}  {:<8}  ", local_time(record.time), &record.session[start..]);
    out.labelled(
        &before,
        record.action,
        &format!("{:<4}", if record.is_held() { "held" } else { record.action.name() }),
        format!("  {what}  {}", clip(&record.subject, 120)),
    )?;
    record.findings.iter().try_for_each(|finding| {
        let place = finding.place().map(|place| place + ": ").unwrap_or_default();
        out.line(format!("    {}  {place}{}", finding.rule, finding.message))
    })?;
    if let Some(error) = record.error() {
        let code = record.exit_code().map(|code| format!(" with {code}")).unwrap_or_default();
        out.line(
            format!("    failed{code}  {}", clip(telling_line(error).unwrap_or_default(), 120))
                .trim_end(),
        )?;
    }
    Ok(record
        .saved()
        .iter()
        .filter(|_| record.action == Action::Ask)
        .try_for_each(|id| out.line(format!("    if it ran: checkrail undo {id}")))?)
}
