//! Puts checks to the guard, keeping the policy loaded until one of its files changes.

use std::cell::RefCell;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use checkrail_core::reviewers::{FAILED, Material, Review};
use checkrail_core::subject::Subject;
use checkrail_core::{Action, screens};

use super::api::{Check, Checked};
use crate::guard::{Channel, Guard};
use crate::review::{Conversation, Reviewing};
use crate::workspace::{Settings, Site, Stamp, Workspace};

#[derive(Debug, Clone)]
pub struct Checker {
    /// Stands for the client in the journal.
    pub door: &'static str,
    here: Site,
}

struct Loaded {
    stamp: Stamp,
    settings: Settings,
}

thread_local! {
    /// A policy parses its rules as they are needed, so threads cannot share one.
    static LOADED: RefCell<Option<Loaded>> = const { RefCell::new(None) };
}

impl Checker {
    /// A config that is named has to load: there is no earlier policy to fall back on.
    pub fn new(door: &'static str, config: Option<&Path>) -> Result<Self> {
        let mut here = Workspace::here()?;
        if let Some(file) = config {
            let file = std::path::absolute(file)?;
            ensure!(file.is_file(), "there is no config file at {}", file.display());
            here.use_config(Some(file));
            if let Some(error) = Settings::load(&here).errors.first() {
                bail!("{error}");
            }
        }
        Ok(Self { door, here: here.site() })
    }

    pub(super) fn workspace(&self) -> Workspace {
        self.here.workspace(&self.here.cwd, None)
    }

    fn with_guard<T>(&self, workspace: &Workspace, work: impl FnOnce(&mut Guard) -> T) -> T {
        let loaded = LOADED.take();
        let stamp = workspace.settings_stamp(loaded.as_ref().map(|it| &it.settings));
        // Only a session is shown lessons, and their files are too many to stamp on every check.
        let current = loaded.filter(|loaded| loaded.stamp == stamp && !workspace.has_session());
        let settings = current.map_or_else(|| Settings::load(workspace), |loaded| loaded.settings);
        let mut guard = Guard::with_settings(self.door, workspace, settings);
        let result = work(&mut guard);
        LOADED.set(Some(Loaded { stamp, settings: guard.settings }));
        result
    }

    /// An error says what is wrong with the request.
    pub fn check(&self, check: Check) -> Result<Checked, String> {
        let event = check.event(&self.here.cwd)?;
        let session = Some(event.session.as_str()).filter(|id| !id.is_empty());
        let workspace = self.here.workspace(&event.cwd, session);
        let unreadable = check.unreadable();
        let Check { messages, arguments, mask, .. } = check;
        let subject = Subject::of(&event.kind).filter(|subject| mask && !subject.is_call());
        Ok(self.with_guard(&workspace, |guard| {
            guard.conversation = Conversation {
                messages,
                arguments,
                can_mask: subject.is_some(),
                ..Conversation::default()
            };
            let mut verdict = if session.is_some() {
                guard.handle(&event, &Channel { can_ask: true, ..Channel::default() })
            } else {
                guard.examine(&event)
            };
            verdict.findings.extend(unreadable);
            // A hook mentions a failure once in a session, but here each reply has to stand alone.
            let repeated = verdict
                .findings
                .iter_mut()
                .filter(|it| it.rule == FAILED && it.action == Action::Pass);
            repeated.for_each(|finding| finding.action = Action::Warn);
            let Settings { policy, errors, .. } = &guard.settings;
            let failed =
                verdict.findings.iter().filter(|it| it.rule == FAILED).map(|it| it.message.clone());
            let untrusted = policy
                .panel
                .lacks_trust
                .then(|| "The project's reviewers wait for `checkrail trust`.".to_owned());
            let masked = subject.as_ref().and_then(|subject| {
                Some(screens::masked(&policy.screens, subject).into_owned())
                    .filter(|it| *it != subject.text)
            });
            Checked {
                verdict: verdict.action(),
                fail: verdict.action().stops(),
                reasoning: verdict.text(Action::Note..).unwrap_or_default(),
                unchecked: failed
                    .chain(errors.clone())
                    .chain(untrusted)
                    .chain(policy.panel.mistakes())
                    .collect(),
                text: masked,
                findings: verdict.findings,
            }
        }))
    }

    /// Whether `query` is off topic, and why. The `topic` reviewer need not be active.
    pub fn check_topic(&self, query: &str) -> Result<(bool, String), String> {
        let workspace = self.workspace();
        let review = self.with_guard(&workspace, |guard| {
            let policy = &guard.settings.policy;
            let material = Material {
                subject: Subject::plain("prompt", query),
                messages: Vec::new(),
                journal: None,
            };
            let reviewer = policy.panel.named("topic").unwrap_or_default();
            Reviewing::new(policy, &workspace.store).one(&reviewer, &material)
        });
        let is_off_topic = review.has_violation();
        match review {
            Review::Clean { summary } => Ok((false, summary)),
            Review::Flagged { remarks } => {
                let reasons: Vec<_> =
                    remarks.into_iter().map(|remark| remark.explanation).collect();
                Ok((is_off_topic, reasons.join(" ")))
            }
            Review::Failed { cause } => {
                Err(format!("Reviewer `topic` could not check this: {cause}."))
            }
        }
    }
}
