//! Puts files, commits and other programs before the validators.

use std::collections::HashSet;
use std::fs;
use std::sync::LazyLock;

use anyhow::{Context as _, Result, anyhow, bail};
use checkrail_core::config::Validator;
use checkrail_core::validators::{Change, Context, Kind, Remark, Status, Text, Tree, remarks_in};
use checkrail_effects::text::to_path;
use checkrail_engine::files::text;
use rayon::prelude::*;

use super::commands::{self, Checkout};
use super::scope::Subject;
use super::{Plan, Scope, remote};

impl Plan {
    fn changes_for<'a>(&self, validator: &Validator, subject: &'a Subject) -> Vec<&'a Change> {
        subject
            .changes
            .iter()
            .filter(|change| self.suite.applies(validator, &change.path))
            .collect()
    }

    pub(super) fn check_files(&self, subject: &Subject) -> Vec<Remark> {
        let suite = &self.suite;
        let snapshot = &subject.snapshot;
        let context = Context {
            tree: snapshot,
            now: jiff::ZonedDateTime::now(),
            is_merging: subject.is_merging,
        };
        let files = subject
            .changes
            .par_iter()
            .filter(|change| self.git.top.join(to_path(&change.path)) != self.baseline_file);
        let mut remarks: Vec<Remark> =
            files.flat_map_iter(|change| suite.check_file(change, &context)).collect();
        remarks.extend(suite.check_together(&subject.changes, &context));
        let superseded = |(commit, change): &(String, Change)| {
            let text = |source| Text::new(&change.path, source);
            let found = suite.check_superseded(
                &text(snapshot.object(&change.path, change.id.as_ref()?)?),
                &|| snapshot.before(change).map(text),
                commit,
            );
            Some(found)
        };
        let older: Vec<Remark> =
            subject.superseded.par_iter().filter_map(superseded).flatten().collect();
        let mut seen: HashSet<_> = remarks
            .iter()
            .map(|remark| (remark.finding.file.clone(), remark.fingerprint.clone()))
            .collect();
        for remark in older {
            if seen.insert((remark.finding.file.clone(), remark.fingerprint.clone())) {
                remarks.push(remark);
            }
        }
        remarks
    }

    pub(super) fn check_commits(&self, subject: &Subject, scope: &Scope) -> Result<Vec<Remark>> {
        let suite = &self.suite;
        let git = &self.git;
        let mut remarks = Vec::new();
        for commit in &subject.commits {
            let place = format!("commit {}", commit.id);
            remarks.extend(suite.check_message(&place, &commit.message, ""));
            remarks.extend(suite.check_identity(&place, Some(&commit.author)));
        }
        if let Scope::Commits { tip, remotes: Some(_), .. } = scope
            && git.ask(&["cat-file", "-t", tip])?.trim_end() == "tag"
        {
            let tag = git.ask(&["cat-file", "tag", tip])?;
            remarks.extend(suite.check_message("the tag's message", "", &tag));
        }
        if let Scope::Message(file) = scope {
            let bytes =
                fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            let text = text::decode(&bytes);
            let comment = git
                .line(&["config", "core.commentChar"])?
                .filter(|setting| setting != "auto" && !setting.is_empty())
                .unwrap_or_else(|| "#".to_owned());
            let lines =
                text.lines().take_while(|line| !line.contains("------------------------ >8 ---"));
            // With `-m`, git keeps the lines that look like comments, so they may not hold a secret
            // either.
            let (comments, message): (Vec<&str>, Vec<&str>) =
                lines.partition(|line| line.starts_with(&comment));
            remarks.extend(suite.check_message(
                "the commit message",
                &message.join("\n"),
                &comments.join("\n"),
            ));
        } else if matches!(scope, Scope::Staged) && suite.of_kind(Kind::Identity).next().is_some() {
            // Git fails if no address is set, and no address is itself a finding.
            let author =
                git.ask(&["-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"]).ok();
            let email = author.as_ref().and_then(|ident| ident.split(['<', '>']).nth(1));
            remarks.extend(suite.check_identity("", email));
        }
        Ok(remarks)
    }

    /// The validators that run a program or use the network, all at once.
    pub(super) fn check_outside(&self, subject: &Subject) -> Vec<Result<Vec<Remark>, String>> {
        let suite = &self.suite;
        let snapshot = &subject.snapshot;
        let checkout = LazyLock::new(|| Checkout::of(snapshot));
        let check = |validator: &Validator| {
            let mut changes = self.changes_for(validator, subject);
            let is_whole = validator.pass_files == Some(false);
            changes.retain(|change| {
                (is_whole || change.status != Status::Deleted)
                    && change.is_submodule == (validator.kind == Some(Kind::Submodules))
            });
            let hits = match validator.kind {
                _ if changes.is_empty() => Vec::new(),
                _ if self.untrusted.contains(&validator.name) => {
                    bail!("it is not trusted; run `checkrail trust` or, in CI, pass `--trust`")
                }
                Some(Kind::Links) => remote::dead_links(validator, &changes, snapshot),
                Some(Kind::Submodules) => {
                    let mut hits = Vec::new();
                    for change in &changes {
                        if let Some(hit) = remote::unpushed_submodule(validator, change, snapshot)?
                        {
                            hits.push((change.path.clone(), hit));
                        }
                    }
                    hits
                }
                _ => {
                    let folder = &checkout.as_ref().map_err(|error| anyhow!("{error:#}"))?.folder;
                    commands::run(
                        validator,
                        &changes.iter().map(|change| change.path.as_str()).collect::<Vec<_>>(),
                        folder,
                        snapshot,
                    )?
                }
            };
            Ok(remarks_in(validator, &hits, snapshot))
        };
        let links = suite.of_kind(Kind::Links).filter(|validator| validator.remote == Some(true));
        let all = suite.of_kind(Kind::Command).chain(suite.of_kind(Kind::Submodules)).chain(links);
        std::thread::scope(|scope| {
            let mut threads = Vec::new();
            for validator in all {
                threads.push((&validator.name, scope.spawn(|| check(validator))));
            }
            let mut results = Vec::new();
            for (name, thread) in threads {
                let result =
                    thread.join().unwrap_or_else(|_| Err(anyhow!("checkrail crashed on it")));
                results.push(result.map_err(|error| format!("{name} did not run: {error:#}")));
            }
            results
        })
    }
}
