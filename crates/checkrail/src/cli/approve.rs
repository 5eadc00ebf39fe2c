//! `approve`: the person's answer to a call that a client could not ask about.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail};
use checkrail_core::config::Config;
use checkrail_core::judge::Exception;
use checkrail_effects::text::to_path;
use toml_edit::{Array, DocumentMut, Item, Table};

use super::output::local_time;
use super::trust::ensure_person;
use super::{Output, Status};
use crate::setup::with_style_of;
use checkrail_engine::files::text;
use checkrail_engine::files::writing;
use checkrail_engine::store::{Body, Held, Lock, Record};
use checkrail_engine::world::CONFIG_NAME;
use checkrail_engine::world::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// The code that the agent was given; without it, pick from what is waiting
    code: Option<String>,
    /// Write the narrowest exception for it to checkrail.toml, so that it is not held again
    #[arg(long)]
    always: bool,
    /// Only show what is waiting
    #[arg(long, conflicts_with_all = ["code", "always"])]
    list: bool,
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let waiting = workspace.store.waiting();
    let chosen = match &arguments.code {
        Some(code) => {
            let held = waiting.iter().find(|held| held.code().eq_ignore_ascii_case(code.trim()));
            let held = held.with_context(|| {
                format!(
                    "no call is waiting under `{code}`; it may be approved already, or have expired"
                )
            })?;
            print(held, "", workspace, out)?;
            held
        }
        None => match pick(&waiting, arguments.list, workspace, out)? {
            Some(held) => held,
            None => return Ok(Status::Clean),
        },
    };
    ensure_person()?;
    // The config and the trust are each read, changed and written whole.
    let _lock = workspace.store.lock(Lock::Approving)?;
    if arguments.always {
        let exceptions = chosen.exceptions.as_deref().filter(|exceptions| !exceptions.is_empty());
        let exceptions =
            exceptions.context("no narrow exception covers this call; approve it once instead")?;
        write_exceptions(chosen, exceptions, workspace)?;
        workspace.store.dismiss(chosen)?;
        out.line(format!("Added to {CONFIG_NAME}, and trusted:"))?;
        exceptions.iter().try_for_each(|it| out.line(format!("  {}", it.setting())))?;
    } else {
        workspace.store.approve(chosen)?;
        out.line(format!(
            "Approved once, for the next {} minutes. Tell the agent to repeat the call.",
            Held::APPROVED_MINUTES
        ))?;
    }
    let mut record = Record::new(&chosen.client, &chosen.session, Body::Approval);
    (record.project, record.subject) = (chosen.project.clone(), chosen.subject.clone());
    workspace.store.record(&record)?;
    out.data(&summary(chosen))?;
    Ok(Status::Clean)
}

fn summary(held: &Held) -> serde_json::Value {
    serde_json::json!({
        "code": held.code(),
        "time": held.time,
        "client": held.client,
        "project": held.project,
        "subject": held.subject,
        "findings": held.findings,
    })
}

fn print(held: &Held, number: &str, workspace: &Workspace, out: &mut Output) -> io::Result<()> {
    let project = workspace.show(&to_path(&held.project));
    out.line(format!(
        "{number}{}  {}  {} in {project}",
        held.code(),
        local_time(held.time),
        held.client
    ))?;
    held.subject.lines().try_for_each(|line| out.line(format!("  > {line}")))?;
    held.findings.iter().try_for_each(|finding| out.line(format!("  {}", finding.message)))
}

fn pick<'a>(
    waiting: &'a [Held],
    only_lists: bool,
    workspace: &Workspace,
    out: &mut Output,
) -> Result<Option<&'a Held>> {
    let asks = !only_lists && !out.is_json() && io::stdin().is_terminal() && !waiting.is_empty();
    for (index, held) in waiting.iter().enumerate() {
        print(
            held,
            &if asks { format!("[{}] ", index + 1) } else { String::new() },
            workspace,
            out,
        )?;
    }
    if !asks {
        out.line(if waiting.is_empty() {
            "No call is waiting."
        } else {
            "Approve one with `checkrail approve CODE`."
        })?;
        out.data(&waiting.iter().map(summary).collect::<Vec<_>>())?;
        return Ok(None);
    }
    out.line("Type the number of the call to approve, or nothing to leave them all:")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    match answer.trim() {
        "" => Ok(None),
        answer => match answer
            .parse::<usize>()
            .ok()
            .and_then(|number| waiting.get(number.checked_sub(1)?))
        {
            None => bail!("`{answer}` is not one of the numbers; nothing was approved"),
            held => Ok(held),
        },
    }
}

/// Trusts only these exceptions, not whatever else the file may loosen.
fn write_exceptions(held: &Held, exceptions: &[Exception], workspace: &Workspace) -> Result<()> {
    let project = to_path(&held.project);
    let file = project.join(CONFIG_NAME);
    let text = text::read_if_there(&file, text::LARGE)?.unwrap_or_default();
    Config::parse(&text).map_err(|error| anyhow::anyhow!("{CONFIG_NAME}:{error}"))?;
    let mut config: DocumentMut = text.parse()?;
    for exception in exceptions {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let table = config.entry("override").or_insert(Item::Table(implicit))[&exception.rule]
            .or_insert(toml_edit::table());
        let entry = table[&exception.key].or_insert(toml_edit::value(Array::new()));
        if let Some(single) = entry.as_str() {
            *entry = toml_edit::value(Array::from_iter([single]));
        }
        let list = entry.as_array_mut().context("the override's exceptions are not a list")?;
        if !list.iter().any(|it| it.as_str() == Some(&exception.pattern)) {
            list.push(&exception.pattern);
        }
    }
    writing::write(&project, &file, &with_style_of(&text, &config.to_string()))?;
    let mut trusted = workspace.store.trusted(&project);
    trusted.extend(exceptions.iter().map(Exception::setting));
    Ok(workspace.store.trust(&project, &trusted)?)
}
