//! Puts files, commits and other programs before the validators.

use std::collections::HashSet;
use std::fs;

use anyhow::{Context as _, Result, anyhow, bail};
use checkrail_core::config::Validator;
use checkrail_core::validators::{Change, Context, Kind, Remark, Status, Text, Tree, remarks_in};
use checkrail_effects::text::to_path;
use checkrail_engine::files::text;
use rayon::prelude::*;

use super::commands::{self, Stage};
use super::scope::Subject;
use super::{Plan, Scope, remote};

impl Plan {
    fn changes_for<'a>(&self, validator: &Validator, subject: &'a Subject) -> Vec<&'a Change> {
        subject.changes.iter().filter(|it| self.suite.applies(validator, &it.path)).collect()
    }

    pub(super) fn check_files(&self, subject: &Subject) -> Vec<Remark> {
        let (suite, snapshot) = (&self.suite, &subject.snapshot);
        let context = Context {
            tree: snapshot,
            now: jiff::ZonedDateTime::now(),
            is_merging: subject.is_merging,
        };
        let files = subject
            .changes
            .par_iter()
            .filter(|it| self.git.top.join(to_path(&it.path)) != self.baseline_file);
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
        let mut seen: HashSet<_> =
            remarks.iter().map(|it| (it.finding.file.clone(), it.fingerprint.clone())).collect();
        remarks.extend(
            older
                .into_iter()
                .filter(|it| seen.insert((it.finding.file.clone(), it.fingerprint.clone()))),
        );
        remarks
    }

    pub(super) fn check_commits(&self, subject: &Subject, scope: &Scope) -> Result<Vec<Remark>> {
        let (suite, git, mut remarks) = (&self.suite, &self.git, Vec::new());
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
                .filter(|it| it != "auto" && !it.is_empty())
                .unwrap_or_else(|| "#".to_owned());
            let lines =
                text.lines().take_while(|line| !line.contains("------------------------ >8 ---"));
            // With `-m`, git keeps the lines that look like comments, so they may not hold a secret either.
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
            let email = author.as_ref().and_then(|it| it.split(['<', '>']).nth(1));
            remarks.extend(suite.check_identity("", email));
        }
        Ok(remarks)
    }

    /// The validators that run a program or use the network, all at once.
    pub(super) fn check_outside(&self, subject: &Subject) -> Vec<Result<Vec<Remark>, String>> {
        let (suite, snapshot) = (&self.suite, &subject.snapshot);
        let stage = std::sync::LazyLock::new(|| Stage::of(snapshot));
        let check = |validator: &Validator| {
            let mut changes = self.changes_for(validator, subject);
            let is_whole = validator.pass_files == Some(false);
            changes.retain(|it| {
                (is_whole || it.status != Status::Deleted)
                    && it.is_submodule == (validator.kind == Some(Kind::Submodules))
            });
            let hits = match validator.kind {
                _ if changes.is_empty() => Vec::new(),
                _ if self.untrusted.contains(&validator.name) => {
                    bail!("it is not trusted; run `checkrail trust` or, in CI, pass `--trust`")
                }
                Some(Kind::Links) => remote::dead_links(validator, &changes, snapshot),
                Some(Kind::Submodules) => {
                    let each = changes.iter().map(|it| {
                        Ok(remote::unpushed_submodule(validator, it, snapshot)?
                            .map(|hit| (it.path.clone(), hit)))
                    });
                    each.filter_map(Result::transpose).collect::<Result<_>>()?
                }
                _ => {
                    let folder = &stage.as_ref().map_err(|error| anyhow!("{error:#}"))?.folder;
                    commands::run(
                        validator,
                        &changes.iter().map(|it| it.path.as_str()).collect::<Vec<_>>(),
                        folder,
                        snapshot,
                    )?
                }
            };
            Ok(remarks_in(validator, &hits, snapshot))
        };
        let links = suite.of_kind(Kind::Links).filter(|it| it.remote == Some(true));
        let all = suite.of_kind(Kind::Command).chain(suite.of_kind(Kind::Submodules)).chain(links);
        std::thread::scope(|scope| {
            let started: Vec<_> = all.map(|it| (it, scope.spawn(|| check(it)))).collect();
            let finished = started.into_iter().map(|(it, thread)| {
                (it, thread.join().unwrap_or_else(|_| Err(anyhow!("checkrail crashed on it"))))
            });
            finished
                .map(|(it, result)| {
                    result.map_err(|error| format!("{} did not run: {error:#}", it.name))
                })
                .collect()
        })
    }
}
