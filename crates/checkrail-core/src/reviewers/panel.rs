//! The servers, reviewers and modes in force, and which reviewers a mode makes active.

use std::collections::BTreeMap;

use super::builtin::{BUILTIN, completed};
use super::{Mode, Reviewer, Server};
use crate::config::Config;

/// The mode when no other is chosen. Unless it is defined, it holds every configured reviewer.
pub const DEFAULT_MODE: &str = "default";

#[derive(Debug, Default)]
pub struct Panel {
    pub servers: BTreeMap<String, Server>,
    pub reviewers: Vec<Reviewer>,
    pub modes: BTreeMap<String, Mode>,
    /// Some of the project's settings are left out for want of trust.
    pub lacks_trust: bool,
}

impl Panel {
    /// `project` holds only what is trusted. Its settings replace the user's of the same name.
    pub fn assemble(user: &Config, project: &Config) -> Self {
        let mut panel = Self::default();
        for config in [user, project] {
            panel.servers.extend(config.servers.clone());
            panel.modes.extend(config.modes.clone());
            for reviewer in &config.reviewers {
                panel.reviewers.retain(|known| known.name != reviewer.name);
                panel.reviewers.push(reviewer.clone());
            }
        }
        panel
    }

    pub fn is_empty(&self) -> bool {
        self.reviewers.is_empty() && self.modes.is_empty()
    }

    /// The mode in force. The client's own wins, except that every client starts in "default".
    pub fn mode<'a>(&self, of_client: Option<&'a str>, chosen: Option<&'a str>) -> &'a str {
        let candidates = [of_client.filter(|name| *name != DEFAULT_MODE), chosen];
        let mut defined =
            candidates.into_iter().flatten().filter(|it| self.modes.contains_key(*it));
        defined.next().unwrap_or(DEFAULT_MODE)
    }

    pub fn active(&self, mode: &str) -> Vec<Reviewer> {
        let Some(Mode { reviewers: names }) = self.modes.get(mode) else {
            return self.reviewers.iter().map(completed).collect();
        };
        let distinct = names.iter().enumerate().filter(|(at, name)| !names[..*at].contains(name));
        distinct.filter_map(|(_, name)| self.named(name)).collect()
    }

    /// A configured or built-in reviewer, active or not.
    pub fn named(&self, name: &str) -> Option<Reviewer> {
        let bare = Reviewer { name: name.to_owned(), ..Reviewer::default() };
        let configured = self.reviewers.iter().find(|it| it.name == name);
        configured.or(BUILTIN.contains(&name).then_some(&bare)).map(completed)
    }

    pub fn server_of(&self, reviewer: &Reviewer) -> Result<&Server, String> {
        let only = self.servers.values().next().filter(|_| self.servers.len() == 1);
        let (found, lack) = match &reviewer.server {
            Some(name) => (self.servers.get(name), format!("there is no [server.{name}]")),
            None if self.servers.is_empty() => (None, "no [server] is configured".to_owned()),
            None => (
                only.or(self.servers.get("default")),
                "it names no `server`, and none is called `default`".to_owned(),
            ),
        };
        let hint = if self.lacks_trust { " (run `checkrail trust`)" } else { "" };
        found.ok_or(lack + hint)
    }

    /// Names in modes that stand for nothing.
    pub fn mistakes(&self) -> impl Iterator<Item = String> {
        let is_known = |name: &String| {
            BUILTIN.contains(&name.as_str()) || self.reviewers.iter().any(|it| it.name == *name)
        };
        self.modes.iter().flat_map(move |(mode, Mode { reviewers })| {
            let unknown = reviewers.iter().filter(move |name| !is_known(name));
            unknown.map(move |name| format!("Mode `{mode}` names `{name}`, which is no reviewer."))
        })
    }
}
