//! `doctor`: is each client's hook registered, trusted and answering, and is the policy in force?

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use checkrail_core::{Action, Facts};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::output::local_time;
use super::{Output, Status};
use crate::setup::{self, Folders, Registration};
use checkrail_engine::clients::{self, Client};
use checkrail_engine::settings::Settings;
use checkrail_engine::world::Workspace;

/// How many of the latest sessions are searched for a client's last event.
const SESSIONS_SEARCHED: usize = 500;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this client; may be given more than once
    #[arg(long = "client", value_name = "NAME", value_parser = super::client(), ignore_case = true)]
    clients: Vec<&'static dyn Client>,
}

#[derive(Default, Serialize)]
struct Health {
    client: &'static str,
    registered: bool,
    trusted: bool,
    answering: bool,
    last_fired: Option<Timestamp>,
    problems: Vec<String>,
}

pub fn run(arguments: &Arguments, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let (project, folders) = (workspace.project(), Folders::new(workspace));
    let left_out = workspace.store.left_out(&project);
    let last_fired = last_fired(workspace);
    let mut report = Vec::new();
    for &client in if arguments.clients.is_empty() { &clients::ALL } else { &arguments.clients[..] }
    {
        let mut health = examine(client, folders.of(client));
        if !health.registered && health.problems.is_empty() {
            if arguments.clients.is_empty() && !setup::is_installed(client, &project) {
                continue;
            }
            if !arguments.clients.is_empty() || !left_out.iter().any(|it| it == health.client) {
                health.problems.push(not_registered(health.client));
            }
        }
        health.last_fired = last_fired.get(health.client).copied();
        print(client, &health, out)?;
        report.push(health);
    }
    let mut problems: Vec<String> =
        Settings::load(workspace).warnings().into_iter().map(|it| it.message).collect();
    let (git_hooks, dead_hooks) = setup::git_hooks::examine(workspace);
    if !git_hooks.is_empty() {
        out.labelled("", Action::Pass, "git", format!(": validates in {}", git_hooks.join(", ")))?;
    }
    problems.extend(dead_hooks);
    if report.iter().all(|health| !health.registered && health.problems.is_empty()) {
        problems.push("No client has the hook. Run `checkrail init`.".to_owned());
    }
    if let Err(error) = workspace.store.check_writable() {
        problems.push(format!(
            "{} cannot be written ({error}). Fix its permissions, or set XDG_STATE_HOME.",
            workspace.show(&workspace.store.root)
        ));
    }
    if !checkrail_engine::environment::has_program("git") {
        problems.push(
            "git is not on the PATH, so every delete in a repository waits for you. Install it."
                .to_owned(),
        );
    }
    problems.iter().try_for_each(|problem| out.labelled("", Action::Deny, "Problem: ", problem))?;
    out.data(&json!({"clients": report, "git_hooks": git_hooks, "problems": problems}))?;
    Ok(Status::flagged_if(
        !problems.is_empty() || report.iter().any(|health| !health.problems.is_empty()),
    ))
}

/// When each client last sent an event in this project. What cannot be read shows no event.
fn last_fired(workspace: &Workspace) -> HashMap<String, Timestamp> {
    let mut times = HashMap::new();
    for journal in workspace.store.journals().iter().take(SESSIONS_SEARCHED) {
        let Ok(mut reader) = journal.open() else { continue };
        while let Ok(Some((record, _))) = reader.read() {
            if record.project == workspace.places().project {
                let latest = times.entry(record.client).or_insert(record.time);
                *latest = record.time.max(*latest);
            }
        }
    }
    times
}

/// What keeps a client from being guarded in a project.
pub(super) fn problems(client: &'static dyn Client, project: &Path) -> Vec<String> {
    let mut health = examine(client, project);
    if !health.registered && health.problems.is_empty() {
        health.problems.push(not_registered(health.client));
    }
    health.problems
}

fn not_registered(client: &str) -> String {
    format!("The hook is not registered. Run `checkrail init --client {client}`.")
}

/// One working registration is enough, in the project or in the user's settings.
fn examine(client: &'static dyn Client, project: &Path) -> Health {
    let places = [Some(project), None]
        .map(|scope| examine_one(&Registration::new(client, scope), project, scope.is_none()));
    let rank = |health: &Health| {
        (
            health.registered && health.problems.is_empty(),
            health.registered,
            !health.problems.is_empty(),
        )
    };
    places.into_iter().rev().max_by_key(rank).unwrap_or_default()
}

fn examine_one(registration: &Registration, project: &Path, is_users: bool) -> Health {
    let mut health = Health { client: registration.client.profile().name, ..Health::default() };
    let again = format!(
        "Run `checkrail init --client {}{}`.",
        health.client,
        if is_users { " --user" } else { "" }
    );
    let program = match registration.program() {
        Ok(Some(program)) => program,
        Ok(None) => return health,
        Err(error) => {
            health
                .problems
                .push(format!("{error:#}. The client cannot read it either. Correct it."));
            return health;
        }
    };
    health.registered = true;
    health.problems = registration.client.obstacles(project, &registration.file);
    health.trusted = health.problems.is_empty();
    match registration.prove(project) {
        Ok(()) => health.answering = true,
        Err(_) if program.contains('/') && !Path::new(&program).exists() => {
            health.problems.push(format!("{program} is gone. {again}"));
        }
        Err(error) => health.problems.push(format!("{error:#}. {again}")),
    }
    match registration.changes(Some(&program)).as_deref() {
        Ok([]) => {}
        Ok([(file, _), ..]) => {
            health.answering = false;
            health.problems.push(format!(
                "The hook's settings in {} are incomplete or were changed. {again}",
                file.display()
            ));
        }
        Err(error) => health.problems.push(format!("{error:#}. Correct it.")),
    }
    health
}

fn print(client: &dyn Client, health: &Health, out: &mut Output) -> Result<()> {
    let facts = [
        (health.registered, "registered"),
        (health.trusted, "trusted"),
        (health.answering, "answering"),
    ];
    let shown = facts.iter().take(if health.registered { 3 } else { 1 });
    let mut words: Vec<String> =
        shown.map(|(holds, word)| format!("{}{word}", if *holds { "" } else { "not " })).collect();
    words.push(health.last_fired.map_or("has not fired in this project".to_owned(), |time| {
        format!("last fired {}", local_time(time))
    }));
    let colour = match (health.problems.is_empty(), health.registered) {
        (false, _) => Action::Deny,
        (true, true) => Action::Pass,
        (true, false) => {
            words = vec!["not registered, as you chose".to_owned()];
            Action::Note
        }
    };
    out.labelled("", colour, client.profile().title, format!(": {}", words.join(", ")))?;
    Ok(health.problems.iter().try_for_each(|problem| out.line(format!("  {problem}")))?)
}
