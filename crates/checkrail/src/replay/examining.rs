//! Works out what each step of a transcript shows by itself, on every core.

use std::path::Path;
use std::sync::Arc;

use checkrail_core::event::Outcome;
use checkrail_core::loops::signature::hash;
use checkrail_core::secrets;
use checkrail_effects::path;
use checkrail_engine::clients::transcripts::{Entry, Step};
use jiff::Timestamp;
use rayon::prelude::*;

use super::Replay;
use super::judging::{Judged, Loaded};

/// What the transcript has told of its session so far.
#[derive(Clone, Default)]
pub struct Origin {
    pub client: Option<&'static str>,
    pub project: Option<String>,
}

pub struct Examined {
    pub step: Step,
    pub time: Option<Timestamp>,
    pub judged: Option<Judged>,
    /// The kind of each secret, and a hash that tells it from others.
    pub secrets: Vec<(&'static str, u32)>,
}

/// A step with where and when it was taken.
struct Placed {
    step: Step,
    cwd: Arc<str>,
    branch: Option<Arc<str>>,
    time: Option<Timestamp>,
}

pub struct Examiner<'a> {
    replay: &'a Replay<'a>,
    origin: Origin,
    cwd: Arc<str>,
    branch: Option<Arc<str>>,
}

impl<'a> Examiner<'a> {
    pub fn new(replay: &'a Replay, file: &Path) -> Self {
        // Gemini keeps the project's path beside its transcripts, not in them.
        let root = file
            .ancestors()
            .skip(2)
            .take(2)
            .find_map(|folder| std::fs::read_to_string(folder.join(".project_root")).ok());
        let cwd = root.as_deref().map_or(replay.policies.here.cwd.as_str(), str::trim).into();
        Self { replay, origin: Origin::default(), cwd, branch: None }
    }

    pub fn examine(&mut self, entries: Vec<Entry>) -> (Origin, Vec<Examined>) {
        let placed = self.place(entries);
        let policies = self.replay.policies;
        if self.origin.project.is_none() {
            let first_call = placed.iter().find(|taken| matches!(taken.step, Step::Call(..)));
            self.origin.project =
                first_call.or(placed.first()).map(|taken| policies.project_of(&taken.cwd));
        }
        let examined =
            match self.origin.project.as_ref().filter(|project| self.replay.wants(project)) {
                Some(project) => {
                    let steps = placed.into_par_iter();
                    steps
                        .map_init(|| policies.of(project), |loaded, placed| placed.examined(loaded))
                        .collect()
                }
                None => Vec::new(),
            };
        (self.origin.clone(), examined)
    }

    fn place(&mut self, entries: Vec<Entry>) -> Vec<Placed> {
        let mut placed = Vec::new();
        for Entry { client, time, steps } in entries {
            self.origin.client = self.origin.client.or(client);
            for step in steps {
                let cwd = match &step {
                    Step::Folder(folder) => {
                        if folder.starts_with('/') && **folder != *self.cwd {
                            self.cwd = folder.as_str().into();
                        }
                        continue;
                    }
                    Step::Branch(name) => {
                        self.branch =
                            if name.is_empty() { None } else { Some(name.as_str().into()) };
                        continue;
                    }
                    Step::Call(_, Some(own)) => path::join(&self.cwd, own).into(),
                    _ => self.cwd.clone(),
                };
                if self.replay.since.zip(time).is_none_or(|(since, time)| time >= since) {
                    placed.push(Placed { step, cwd, branch: self.branch.clone(), time });
                }
            }
        }
        placed
    }
}

impl Placed {
    fn examined(self, loaded: &Loaded) -> Examined {
        let Self { step, cwd, branch, time } = self;
        let (judged, text) = match &step {
            Step::Call(call, _) => {
                (Some(loaded.judge(call, &cwd, branch.as_deref())), call.subject())
            }
            Step::Prompt(text)
            | Step::Answer(text)
            | Step::Result(_, Outcome { output: text, .. }) => (None, text.as_str()),
            _ => (None, ""),
        };
        let found = secrets::find(text).into_iter();
        let mut secrets: Vec<_> =
            found.map(|secret| (secret.kind, hash(&text[secret.span]))).collect();
        secrets.sort_by_key(|(_, mark)| *mark);
        secrets.dedup_by_key(|(_, mark)| *mark);
        Examined { step, time, judged, secrets }
    }
}
