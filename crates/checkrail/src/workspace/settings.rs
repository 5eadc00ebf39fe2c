//! Loads the user's and the project's config into a policy.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use checkrail_core::config::{Config, Policy};
use checkrail_core::{Action, Finding};

use super::Workspace;

pub const CONFIG_NAME: &str = "checkrail.toml";
const MAX_CONFIG: u64 = 4 << 20;

pub struct Settings {
    pub policy: Policy,
    pub library: super::Library,
    /// Config files that are broken, each as "<file:line>: what is wrong".
    pub errors: Vec<String>,
}

impl Settings {
    /// Also keeps each config that parses, to fall back on if it later breaks.
    pub fn load(workspace: &Workspace) -> Self {
        Self::load_with(workspace, None)
    }

    /// `stand_in` takes the place of the project's config, as if all of it were trusted.
    pub fn load_with(workspace: &Workspace, stand_in: Option<&Config>) -> Self {
        let mut errors = Vec::new();
        let files = workspace.config_files();
        let [user, project] = files.each_ref().map(|file| {
            load_one(workspace, file).unwrap_or_else(|error| {
                errors.push(format!("{}:{error}", workspace.show(file)));
                let last_good = workspace.store.last_good_config(file);
                last_good.and_then(|source| Config::parse(&source).ok()).unwrap_or_default()
            })
        });
        let project = stand_in.cloned().unwrap_or(project);
        let trusted = match stand_in {
            Some(_) => Policy::assemble(&user, &project, &[]).loosening,
            None if project == Config::default() => Vec::new(),
            None => workspace.store.trusted(&workspace.project()),
        };
        let mut policy = Policy::assemble(&user, &project, &trusted);
        let is_current = errors.is_empty();
        super::sign_files::load(workspace, &mut policy, &mut errors);
        // The user's overrides may be meant for the rules of another project.
        for id in project.stray_overrides(&policy).filter(|_| is_current) {
            let source = fs::read_to_string(&files[1]).unwrap_or_default();
            let line = source.lines().position(|line| line.contains(id.as_str())).unwrap_or(0) + 1;
            errors.push(format!("{CONFIG_NAME}:{line}: there is no rule `{id}` to override"));
        }
        let library = super::lesson_files::load(workspace, &mut policy, &user);
        Self { policy, library, errors }
    }

    pub fn warnings(&self) -> Vec<Finding> {
        let broken = self.errors.iter().map(|error| {
            let message =
                format!("{error}. The built-in rules and the last policy that loaded still apply.");
            Finding::new("config.broken", Action::Warn, &message)
        });
        let broken = broken.chain(self.library.errors.first().map(|error| {
            let more = match self.library.errors.len() - 1 {
                0 => String::new(),
                count => format!(" `checkrail lessons lint` shows {count} more."),
            };
            Finding::new(
                "lesson.broken",
                Action::Warn,
                &format!("{error}. The rest still applies.{more}"),
            )
        }));
        let untrusted = (!self.policy.untrusted.is_empty()).then(|| {
            let message = format!(
                "This project loosens the policy, which is ignored until the user runs `checkrail trust`: {}.",
                self.policy.untrusted.join("; ")
            );
            Finding::new("config.untrusted", Action::Warn, &message)
        });
        let unknown = self.policy.panel.mistakes();
        let unknown = unknown.map(|message| Finding::new("config.broken", Action::Warn, &message));
        broken.chain(unknown).chain(untrusted).collect()
    }
}

fn load_one(workspace: &Workspace, file: &Path) -> Result<Config, String> {
    match fs::metadata(file) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Config::default());
        }
        Ok(metadata) if !metadata.is_file() || metadata.len() > MAX_CONFIG => {
            return Err(format!("1: not a text file of at most {} MB", MAX_CONFIG >> 20));
        }
        _ => {}
    }
    let source = fs::read_to_string(file).map_err(|error| format!("1: {error}"))?;
    let config = Config::parse(&source).map_err(|error| error.to_string())?;
    workspace.store.keep_good_config(file, &source);
    Ok(config)
}
