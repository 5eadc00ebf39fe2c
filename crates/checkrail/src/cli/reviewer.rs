//! `reviewer`: lists reviewers, and edits them in a config file without disturbing the rest of it.

use anyhow::{Context, Result, anyhow, ensure};
use checkrail_core::Action;
use checkrail_core::config::Config;
use checkrail_core::reviewers::BUILTIN;
use checkrail_core::secrets::presentable;
use checkrail_core::subject;
use serde_json::json;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, Value};

use super::review::{self, sound_policy};
use super::trust::ensure_person;
use super::{Output, Status};
use crate::setup::with_style_of;
use checkrail_engine::files::text;
use checkrail_engine::files::writing;
use checkrail_engine::world::Workspace;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the configured and the built-in reviewers
    List,
    /// Add a reviewer, or name a built-in one so that it runs
    Add(Change),
    /// Change the given settings of a reviewer
    Edit(Change),
    /// Take a reviewer out of the config and its modes
    Remove(Target),
    /// Measure a reviewer's precision, recall and latency on labelled cases
    Eval(review::Eval),
}

#[derive(clap::Args)]
pub struct Target {
    /// A name of your own, or that of a built-in reviewer
    name: String,
    /// Change your own config, which holds in every project
    #[arg(long)]
    user: bool,
}

#[derive(clap::Args)]
pub struct Change {
    #[command(flatten)]
    target: Target,
    /// What to flag
    #[arg(long)]
    prompt: Option<String>,
    /// What the conversation may be about, for `topic`
    #[arg(long)]
    scope: Option<String>,
    /// Tool kinds or names, prompt, answer, result or message, separated by commas
    #[arg(long, value_delimiter = ',')]
    on: Vec<String>,
    /// The server to ask
    #[arg(long)]
    server: Option<String>,
    /// How many earlier messages to give as context
    #[arg(long, value_name = "COUNT")]
    message_count: Option<u16>,
    /// Also give the system message
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    include_base_message: Option<bool>,
    /// Let the model think first
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    thinking: Option<bool>,
    /// note, warn, ask or deny
    #[arg(long, value_name = "ACTION")]
    on_violation: Option<Action>,
    /// The same for a review that fails
    #[arg(long, value_name = "ACTION")]
    on_failure: Option<Action>,
    /// Also put it in this mode of the same file
    #[arg(long)]
    mode: Option<String>,
}

pub fn run(command: &Command, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    match command {
        Command::List => list(workspace, out),
        Command::Eval(arguments) => review::eval(arguments, workspace, out),
        Command::Add(change) => {
            rewrite(&change.target, "Added", workspace, out, |document| add(document, change))
        }
        Command::Edit(change) => {
            ensure_person()?;
            rewrite(&change.target, "Changed", workspace, out, |document| edit(document, change))
        }
        Command::Remove(target) => {
            ensure_person()?;
            rewrite(target, "Removed", workspace, out, |document| remove(document, &target.name))
        }
    }
}

fn list(workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let panel = sound_policy(workspace)?.panel;
    let chosen = workspace.store.chosen_mode(&workspace.project());
    let active = panel.active(panel.mode(None, chosen.as_deref()));
    let own = panel.reviewers.iter().map(|it| it.name.as_str()).filter(|it| !BUILTIN.contains(it));
    let mut rows = Vec::new();
    for reviewer in own.chain(BUILTIN).filter_map(|name| panel.named(name)) {
        let is_active = active.iter().any(|it| it.name == reviewer.name);
        let (state, action) =
            if is_active { ("active", Action::Pass) } else { ("off   ", Action::Note) };
        let gist = presentable(reviewer.prompt.lines().next().unwrap_or_default(), 60);
        out.labelled(
            "",
            action,
            state,
            format!("  {:<14} {:<17} {gist}", reviewer.name, reviewer.on.join(",")),
        )?;
        if let Some(lack) = panel.server_of(&reviewer).err().filter(|_| is_active) {
            out.labelled("        ", Action::Warn, "Cannot run: ", lack)?;
        }
        for entry in reviewer.on.iter().filter(|entry| !subject::is_kind(entry)) {
            out.line(format!(
                "        `{entry}` is no kind, so it matches only a tool of that name."
            ))?;
        }
        let mut row = json!(reviewer);
        row["active"] = is_active.into();
        rows.push(row);
    }
    out.data(&rows)?;
    Ok(Status::Clean)
}

/// Nothing is written unless the result is a valid config.
fn rewrite(
    target: &Target,
    verb: &str,
    workspace: &Workspace,
    out: &mut Output,
    change: impl FnOnce(&mut DocumentMut) -> Result<()>,
) -> Result<Status> {
    let [user, project] = workspace.config_files();
    let file = if target.user { ensure_person().map(|()| user)? } else { project };
    let shown = workspace.show(&file);
    let before = text::read_if_there(&file, text::LARGE);
    let before = before.with_context(|| format!("cannot read {shown}"))?.unwrap_or_default();
    Config::parse(&before).map_err(|error| anyhow!("{shown}:{error}"))?;
    let mut document: DocumentMut = before.parse()?;
    change(&mut document).with_context(|| shown.clone())?;
    let after = with_style_of(&before, &document.to_string());
    let config = Config::parse(&after).map_err(|error| anyhow!(error.message))?;
    let written = if target.user {
        writing::write_own(&file, &after)
    } else {
        writing::write(&workspace.project(), &file, &after)
    };
    written.with_context(|| format!("cannot change {shown}"))?;
    out.line(format!("{verb} reviewer `{}` in {shown}.", target.name))?;
    let needs_trust = !target.user
        && checkrail_engine::settings::Settings::load(workspace).policy.panel.lacks_trust;
    if needs_trust {
        out.labelled("", Action::Ask, "To do: ", "run `checkrail trust` in your own terminal.")?;
    }
    let is_kept = config.reviewers.iter().any(|it| it.name == target.name);
    let is_in_mode = config.modes.values().any(|mode| mode.reviewers.contains(&target.name));
    if is_kept && !config.modes.is_empty() && !is_in_mode {
        out.line("No mode names it; `--mode NAME` puts it in one.")?;
    }
    out.data(&json!({"name": target.name, "file": file, "needs_trust": needs_trust}))?;
    Ok(Status::Clean)
}

fn tables(document: &mut DocumentMut) -> Result<&mut ArrayOfTables> {
    let item = document.entry("reviewer").or_insert(ArrayOfTables::new().into());
    item.as_array_of_tables_mut().context("write the reviewers as [[reviewer]] tables")
}

fn is_named(table: &Table, name: &str) -> bool {
    table.get("name").and_then(Item::as_str) == Some(name)
}

fn add(document: &mut DocumentMut, change: &Change) -> Result<()> {
    let (tables, name) = (tables(document)?, &change.target.name);
    ensure!(!tables.iter().any(|it| is_named(it, name)), "there is already a reviewer `{name}`");
    tables.push(Table::from_iter([("name", name)]));
    edit(document, change)
}

fn edit(document: &mut DocumentMut, change: &Change) -> Result<()> {
    let name = &change.target.name;
    let table = tables(document)?.iter_mut().find(|it| is_named(it, name));
    let table = table.with_context(|| format!("there is no reviewer `{name}`"))?;
    let text = |text: &Option<String>| text.as_ref().map(Value::from);
    let settings = [
        ("prompt", text(&change.prompt)),
        ("scope", text(&change.scope)),
        ("on", (!change.on.is_empty()).then(|| change.on.iter().map(|it| it.trim()).collect())),
        ("server", text(&change.server)),
        ("message_count", change.message_count.map(|it| i64::from(it).into())),
        ("include_base_message", change.include_base_message.map(Value::from)),
        ("thinking", change.thinking.map(Value::from)),
        ("on_violation", change.on_violation.map(|it| it.name().into())),
        ("on_failure", change.on_failure.map(|it| it.name().into())),
    ];
    for (key, value) in settings {
        value.into_iter().for_each(|value| table[key] = value.into());
    }
    if let Some(mode) = &change.mode {
        let found = members(document).find(|(it, _)| it == mode);
        let (_, names) = found.with_context(|| format!("there is no [mode.{mode}]"))?;
        if !names.iter().any(|it| it.as_str() == Some(name)) {
            names.push(name);
        }
    }
    Ok(())
}

fn remove(document: &mut DocumentMut, name: &str) -> Result<()> {
    let before = document.to_string();
    let has_comment = |table: &toml_edit::Table| {
        table.decor().prefix().and_then(|it| it.as_str()).is_some_and(|it| it.contains('#'))
    };
    tables(document)?.retain(|table| !is_named(table, name) || has_comment(table));
    // The library takes the comments above a table with it, so such a table is cut from the text.
    for table in tables(document)?.iter_mut().filter(|table| is_named(table, name)) {
        table.clear();
        table.decor_mut().set_suffix(" # removed");
    }
    let text = document.to_string();
    let kept = text.split_inclusive('\n').filter(|line| !line.trim_end().ends_with("]] # removed"));
    *document = kept.collect::<String>().parse()?;
    members(document).for_each(|(_, names)| names.retain(|it| it.as_str() != Some(name)));
    ensure!(document.to_string() != before, "there is no reviewer `{name}`");
    Ok(())
}

/// Each mode's name and list of reviewers.
fn members(document: &mut DocumentMut) -> impl Iterator<Item = (String, &mut Array)> {
    let modes = document.as_table_mut().get_mut("mode").and_then(Item::as_table_like_mut);
    modes.into_iter().flat_map(|modes| modes.iter_mut()).filter_map(|(name, mode)| {
        let names = mode.get_mut("reviewers")?;
        if let Some(only) = names.as_str() {
            *names = Value::from_iter([only]).into();
        }
        Some((name.get().to_owned(), names.as_array_mut()?))
    })
}
