//! `init` and `uninstall`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use checkrail_core::{Action, Facts};
use checkrail_effects::text::from_os;
use serde_json::json;

use super::{Output, Status, init_git, init_signs};
use crate::setup::{self, Change, Folders, PROBE, Registration};
use checkrail_engine::clients::{self, Client};
use checkrail_engine::files::text;
use checkrail_engine::world::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this client; may be given more than once
    #[arg(long = "client", value_name = "NAME", value_parser = super::client(), ignore_case = true)]
    clients: Vec<&'static dyn Client>,
    /// Use your own settings, which hold in every project
    #[arg(long)]
    user: bool,
}

#[derive(clap::Args)]
pub struct Setup {
    #[command(flatten)]
    place: Arguments,
    /// Also write a starter GUARDRAILS.md, and a line about it in AGENTS.md or GEMINI.md
    #[arg(long)]
    signs: bool,
    /// Also run `checkrail validate` from git's pre-commit, commit-msg and pre-push hooks
    #[arg(long, conflicts_with = "user")]
    git_hooks: bool,
    /// Import the `guardrails` settings of a Ralph loop's JSON config
    #[arg(long, value_name = "FILE")]
    ralph: Option<PathBuf>,
}

type Plan<'a> = Vec<(Registration<'a>, Vec<Change>)>;

/// Works out every change before making any, and names the clients whose files are in the way.
fn plan<'a>(
    clients: &[&'static dyn Client],
    folders: Option<&'a Folders>,
    program: Option<&str>,
) -> (Plan<'a>, Vec<String>) {
    let (mut plan, mut errors) = (Vec::new(), Vec::new());
    for &client in clients {
        let registration = Registration::new(client, folders.map(|it| it.of(client)));
        match registration.changes(program) {
            Ok(changes) => plan.push((registration, changes)),
            Err(error) => errors.push(format!("{}: {error:#}", client.profile().title)),
        }
    }
    (plan, errors)
}

pub fn init(setup: &Setup, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let (arguments, project) = (&setup.place, workspace.project());
    setup.ralph.iter().try_for_each(|file| init_signs::import_ralph(file, workspace, out))?;
    let mut clients = arguments.clients.clone();
    if clients.is_empty() {
        clients.extend(
            clients::ALL.into_iter().filter(|client| setup::is_installed(*client, &project)),
        );
    }
    if clients.is_empty() {
        out.line("No agent client was found, so this sets up Claude Code. `--client NAME` picks another.")?;
        clients.extend(clients::named("claude"));
    }
    let program = std::env::current_exe()?;
    let program = program
        .to_str()
        .filter(|it| it.contains("checkrail"))
        .context("the path of this program must be UTF-8 and contain `checkrail`")?;
    let git_hooks =
        setup.git_hooks.then(|| init_git::install(program, workspace, out)).transpose()?;
    let folders = Folders::new(workspace);
    let (plan, mut errors) = plan(
        &clients,
        (!arguments.user).then_some(&folders),
        Some(&crate::setup::hook_program(program)),
    );
    note_choice(arguments, &clients, workspace);
    let mut results = Vec::new();
    for (registration, changes) in &plan {
        registration.apply(workspace, changes)?;
        let (title, file) =
            (registration.client.profile().title, workspace.show(&registration.file));
        out.line(format!(
            "{title}: {} in {file}",
            if changes.is_empty() { "already registered" } else { "registered" }
        ))?;
        let steps =
            registration.client.obstacles(folders.of(registration.client), &registration.file);
        steps.iter().try_for_each(|step| out.labelled("  ", Action::Ask, "To do: ", step))?;
        if !arguments.user && registration.client.ignores_parent_folders() {
            out.line("  That holds only when it is started in this folder. `checkrail init --user` covers every folder.")?;
        }
        for file in changes.iter().map(|(file, _)| file).filter(|file| is_tracked(file, workspace))
        {
            out.line(format!("  {} is tracked by git, and the change is for this machine only. Do not commit it, or use `--user` instead.", workspace.show(file)))?;
        }
        results.push(json!({"client": registration.client.profile().name, "file": registration.file, "changed": !changes.is_empty(), "to_do": steps}));
    }
    if setup.signs || !arguments.user {
        let uses_gemini = clients.iter().all(|client| client.profile().name == "gemini");
        init_signs::offer(setup.signs, uses_gemini, workspace, out)?;
    }
    if !plan.is_empty() {
        out.line(format!(
            "To remove: checkrail uninstall{}",
            if arguments.user { " --user" } else { "" }
        ))?;
    }
    for ((registration, _), result) in plan.iter().zip(&mut results) {
        let (title, proof) = (registration.client.profile().title, registration.prove(&project));
        result["proved"] = proof.is_ok().into();
        match proof {
            Ok(()) => out.labelled(
                "",
                Action::Pass,
                "Checked: ",
                format!("the hook for {title} stops `{PROBE}`."),
            )?,
            Err(error) => errors.push(format!("{title}: {error:#}")),
        }
    }
    results.extend(git_hooks.into_iter().flatten());
    out.data(&results)?;
    finish(errors)
}

pub(super) fn is_tracked(file: &Path, workspace: &Workspace) -> bool {
    let listed = workspace.git(&workspace.places().project, &["ls-files", "--", &from_os(file)]);
    listed.is_ok_and(|it| !it.is_empty())
}

/// Remembers the installed clients that were passed over by name, so that `doctor` does not nag.
fn note_choice(arguments: &Arguments, wired: &[&'static dyn Client], workspace: &Workspace) {
    let (project, folders) = (workspace.project(), Folders::new(workspace));
    let is_left_out = |client: &&'static dyn Client| {
        !arguments.clients.is_empty()
            && !wired.iter().any(|it| it.profile().name == client.profile().name)
            && setup::is_installed(*client, &project)
            && !setup::is_registered(*client, &folders)
    };
    let names: Vec<_> =
        clients::ALL.into_iter().filter(is_left_out).map(|it| it.profile().name).collect();
    workspace.store.leave_out((!arguments.user).then_some(&project), &names).ok();
}

pub fn uninstall(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let folders = Folders::new(workspace);
    let scope = (!arguments.user).then_some(&folders);
    let mentions_us = |client: &&'static dyn Client| {
        match std::fs::read(Registration::new(*client, scope.map(|it| it.of(*client))).file) {
            Ok(bytes) => text::decode(&bytes).contains("checkrail"),
            // The plan says what is wrong with a file that cannot be read.
            Err(error) => !text::is_absent(&error),
        }
    };
    let clients = if arguments.clients.is_empty() { &clients::ALL } else { &arguments.clients[..] };
    let (mut plan, errors) =
        plan(&clients.iter().copied().filter(mentions_us).collect::<Vec<_>>(), scope, None);
    plan.retain(|(_, changes)| !changes.is_empty());
    for (registration, changes) in &plan {
        registration.apply(workspace, changes)?;
        out.line(format!(
            "{}: removed from {}",
            registration.client.profile().title,
            workspace.show(&registration.file)
        ))?;
    }
    note_choice(arguments, &[], workspace);
    let is_whole = !arguments.user && arguments.clients.is_empty();
    let git_hooks = if is_whole { init_git::remove(workspace, out)? } else { Vec::new() };
    if plan.is_empty() && errors.is_empty() && git_hooks.is_empty() {
        out.line(if arguments.user {
            "The hook is not in your own settings."
        } else {
            "The hook is not registered in this project."
        })?;
    }
    let is_registered_for_user = |client: &&'static dyn Client| {
        Registration::new(*client, None).program().is_ok_and(|it| it.is_some())
    };
    if !arguments.user && clients.iter().any(is_registered_for_user) {
        out.line("It is still in your own settings: checkrail uninstall --user")?;
    } else if !plan.is_empty() {
        out.line(format!(
            "The journal and saved copies stay in {}.",
            workspace.show(&workspace.store.root)
        ))?;
    }
    let removed =
        plan.iter().map(|(it, _)| json!({"client": it.client.profile().name, "file": it.file}));
    out.data(&removed.chain(git_hooks).collect::<Vec<_>>())?;
    finish(errors)
}

fn finish(mut errors: Vec<String>) -> Result<Status> {
    let Some(last) = errors.pop() else { return Ok(Status::Clean) };
    errors.iter().for_each(|error| Output::warn(error));
    bail!(last)
}
