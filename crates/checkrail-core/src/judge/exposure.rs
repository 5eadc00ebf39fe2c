//! Credentials on their way into the conversation, the network, a file or a commit.

use checkrail_effects::repo::{Staged, Standing, Unsaved};
use checkrail_effects::text::among;
use checkrail_effects::{Effect, FileKind, Op, Target, path};

use super::Judge;
use crate::secrets::{self, is_secret_name};

impl Judge<'_> {
    pub(super) fn check_exposure(&mut self, effect: &Effect) {
        let exposed = effect.flow.shown || effect.flow.sent;
        match &effect.op {
            Op::Variable { name } if exposed && is_secret_name(name) => {
                self.fire("secret.variable", &format!("${name}"));
            }
            Op::Environment { filter: None } if effect.flow.sent => {
                self.fire("secret.variable", "the whole environment");
            }
            Op::Environment { filter } if exposed => self.list_environment(filter.as_deref()),
            Op::Write { target, content, .. } => {
                let found = secrets::find(content);
                if !found.is_empty() && !self.is_place_for_secrets(target) {
                    self.fire_for_tokens(&found, Some(&target.path));
                }
            }
            Op::Send { text, .. } => self.fire_for_tokens(&secrets::find(text), None),
            _ => {}
        }
    }

    fn fire_for_tokens(&mut self, found: &[secrets::Secret], file: Option<&str>) {
        for secret in found {
            let place =
                file.map(|file| format!(" in {}", self.places.show(file))).unwrap_or_default();
            self.report.add_builtin(
                "secret.token",
                self.current,
                file,
                &format!("{}{place}", secret.kind),
            );
        }
    }

    /// A listing matters when it would include a secret that is set, or is searched for one.
    fn list_environment(&mut self, filter: Option<&str>) {
        let filter = filter.map(str::to_uppercase);
        let is_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
        let words: Vec<&str> = filter
            .iter()
            .flat_map(|it| it.split(|c| !is_word(c)))
            .filter(|it| it.len() > 1)
            .collect();
        let seeks = |word: &&&str| {
            is_secret_name(word)
                || among(word.trim_matches('_'), "KEY PASS API AWS CREDENTIAL AUTH")
        };
        if let Some(word) = words.iter().find(seeks) {
            return self.fire("secret.variable", &format!("*{word}*"));
        }
        for name in self.facts.variable_names() {
            if is_secret_name(&name)
                && (words.is_empty() || words.iter().any(|word| name.contains(word)))
            {
                self.fire("secret.variable", &format!("${name}"));
            }
        }
    }

    /// A credentials file that git does not track is where a token belongs.
    fn is_place_for_secrets(&mut self, target: &Target) -> bool {
        self.policy.builtin.is_credentials_file(&target.path, self.places)
            && self.survey.is_untracked(&target.path)
    }

    /// False where the disk shows that a file only has the name of one.
    pub(super) fn may_hold_credentials(&mut self, file: &str) -> bool {
        match self.facts.kind(file) {
            // A Python environment is often called `.env`.
            Some(FileKind::Directory) => !file.ends_with("env"),
            Some(_)
                if among(file.rsplit('.').next().unwrap_or_default(), "pem key")
                    && !self.looks_like_key(file) =>
            {
                false
            }
            Some(_) => {
                !path::contains(&self.places.project, file) || !self.survey.is_committed(file)
            }
            None => true,
        }
    }

    fn looks_like_key(&self, file: &str) -> bool {
        self.facts
            .read(file, 1 << 16)
            .is_none_or(|text| !text.contains("-----BEGIN") || text.contains("PRIVATE KEY"))
    }

    /// Checks a file that `git add` or `git commit` is about to record. `staged` is the version
    /// that goes in, if that is not the one on disk.
    pub(super) fn check_recorded(&mut self, file: &Unsaved, staged: Option<&Staged>) {
        if file.standing != Standing::Edited {
            self.match_read(&Target::local(&file.path), false, true);
        }
        // What cannot be read is on record, and becomes a finding.
        let text = match staged {
            Some(staged) => self.facts.repo().staged_text(staged).ok(),
            None => self.facts.text_of(&file.path),
        };
        let Some(text) = text else { return };
        let mut found = secrets::find(&text);
        // A token that is already in the history is not this commit's doing.
        if !found.is_empty()
            && file.standing == Standing::Edited
            && let Ok(Some(before)) = self.facts.repo().committed_text(&file.path)
        {
            found.retain(|secret| !before.contains(&text[secret.span.clone()]));
        }
        self.fire_for_tokens(&found, Some(&file.path));
    }
}
