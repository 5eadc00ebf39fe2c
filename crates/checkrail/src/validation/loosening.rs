//! Warns when the validators' own config or baseline is loosened, so that it does not slip by.

use checkrail_core::config::Config;
use checkrail_core::validate::{Baseline, Change, Remark, Status, Tree};
use checkrail_core::{Action, Finding};
use checkrail_effects::text::{from_os, to_path};

use super::Plan;
use super::scope::Subject;
use crate::workspace::{CONFIG_NAME, text_files};

fn config(source: Option<String>) -> Config {
    Config::parse(&source.unwrap_or_default()).unwrap_or_default()
}

fn warning(file: &str, message: &str, safer: Option<&str>) -> Remark {
    let finding = Finding {
        file: Some(file.to_owned()),
        safer: safer.map(str::to_owned),
        ..Finding::new("validate.settings", Action::Warn, message)
    };
    Remark { finding, fingerprint: String::new(), waiver: None }
}

impl Plan {
    pub(super) fn loosening_changes(&self, subject: &Subject) -> Vec<Remark> {
        let loosens = |change: &&Change| match change.status {
            Status::Present => false,
            _ if change.path == CONFIG_NAME => config(subject.snapshot.read(&change.path))
                .may_validate_less_than(&config(subject.snapshot.before(change))),
            Status::Deleted => false,
            Status::Changed => self.git.top.join(to_path(&change.path)) == self.baseline_file,
        };
        let changes = subject.changes.iter().filter(loosens);
        changes.map(|it| warning(&it.path, "This may loosen what is validated.", None)).collect()
    }

    /// The settings come from the disk, where a change leaves nothing in the history.
    pub(super) fn unstaged_loosening(&self) -> Vec<Remark> {
        let staged = |file: &str| self.git.ask(&["cat-file", "blob", &format!(":0:./{file}")]).ok();
        let on_disk = config(text_files::read(&self.git.top.join(CONFIG_NAME)).ok());
        let is_looser = on_disk.may_validate_less_than(&config(staged(CONFIG_NAME)));
        let has_grown = |file: &String| {
            let parse = |text: String| {
                crate::clients::parse(text.as_bytes()).and_then(serde_json::from_value).ok()
            };
            self.baseline.has_more_than(&Baseline::default())
                && self.baseline.has_more_than(&staged(file).and_then(parse).unwrap_or_default())
        };
        let baseline =
            self.baseline_file.strip_prefix(&self.git.top).ok().map(from_os).filter(has_grown);
        let files = is_looser.then_some(CONFIG_NAME).into_iter().chain(baseline.as_deref());
        let message = "This loosens what is validated, in a way that is not staged or committed.";
        files.map(|file| warning(file, message, Some("Commit it, or take it back."))).collect()
    }
}
