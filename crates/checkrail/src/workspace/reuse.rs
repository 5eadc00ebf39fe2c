//! For a process that answers many checks in one project.

use std::cell::{OnceCell, RefCell};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use checkrail_core::Places;
use checkrail_effects::text::to_path;

use super::{CONFIG_NAME, Settings, Workspace, changed_at};
use crate::environment;
use crate::store::Store;

pub type Stamp = Vec<Option<(u64, u64)>>;

impl Workspace {
    /// Makes `file` the whole config. Whoever names it vouches for it, so it needs no trust.
    pub fn use_config(&mut self, file: Option<PathBuf>) {
        self.only_config = file;
    }

    /// The user's config and the project's.
    pub(crate) fn config_files(&self) -> [PathBuf; 2] {
        match &self.only_config {
            Some(file) => [file.clone(), PathBuf::new()],
            None => [environment::user_config(), self.project().join(CONFIG_NAME)],
        }
    }

    /// Differs whenever the settings may have. `known` says which Signs files there were.
    pub(crate) fn settings_stamp(&self, known: Option<&Settings>) -> Stamp {
        let project = self.project();
        let documents = known.iter().flat_map(|settings| &settings.policy.documents);
        let configured = known.and_then(|settings| settings.policy.signs.path.as_ref());
        // A new Signs file shows as a change to its folder.
        let signs = [project.clone(), project.join(".ralph")]
            .into_iter()
            .chain(configured.map(|name| project.join(name)))
            .chain(documents.map(|document| to_path(&document.path)));
        let files = self.config_files().into_iter().chain(signs).map(fs::metadata);
        let all = files.chain([self.store.trust_metadata(&project)]);
        all.map(|file| file.ok().map(|it| (changed_at(&it), it.len()))).collect()
    }

    pub(crate) fn site(self) -> Site {
        let Self { cwd, places, store, only_config, timeout, .. } = self;
        Site { cwd, places, store, only_config, timeout }
    }
}

/// The lasting part of a workspace, which threads can share.
#[derive(Debug, Clone)]
pub struct Site {
    pub cwd: String,
    places: Places,
    store: Store,
    only_config: Option<PathBuf>,
    timeout: Duration,
}

impl Site {
    pub(crate) fn frozen(mut self) -> Self {
        self.store.is_frozen = true;
        self
    }

    /// The project around `folder`, whichever that is.
    pub(crate) fn project_at(&self, folder: &str) -> Workspace {
        let mut workspace = self.workspace(folder, None);
        workspace.places.project = workspace.find_project(folder);
        workspace
    }

    /// Whatever `cwd` is, the project, and so the policy, stays the same.
    pub fn workspace(&self, cwd: &str, session: Option<&str>) -> Workspace {
        let Self { places, store, only_config, timeout, .. } = self.clone();
        let (cwd, session_id) = (cwd.to_owned(), session.map(str::to_owned));
        Workspace {
            cwd,
            places,
            store,
            session_id,
            history: OnceCell::new(),
            timeout,
            only_config,
            unchecked: RefCell::default(),
            filter_settings: RefCell::default(),
        }
    }
}
