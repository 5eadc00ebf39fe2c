//! The validators in force, applied to files, to the change as a whole, and to commits.

use checkrail_effects::path;
use checkrail_effects::text::{among, wildcard};
use jiff::ZonedDateTime;
use regex_lite::Regex;

use super::formats::Schema;
use super::manifests::{self, Importable};
use super::remarks::{remarks_in, remarks_of};
use super::{Baseline, Change, Hit, Kind, Remark, Status, Text, Tree, formats, records, weakened};
use crate::config::{Policy, Validator, list};
use crate::facts::Places;
use crate::finding::Action;
use crate::json_schema;
use crate::rules::{PathPatterns, Rule, content_pattern};
use crate::signs::Document;

pub struct Context<'a> {
    pub tree: &'a dyn Tree,
    pub now: ZonedDateTime,
    pub is_merging: bool,
}

struct Check {
    validator: Validator,
    kind: Kind,
    files: Vec<String>,
    forbid: Vec<Regex>,
    require: Vec<Regex>,
    schema: Option<Schema>,
}

pub struct Suite {
    checks: Vec<Check>,
    excluded: Vec<String>,
    places: Places,
    /// The rules of Signs, with their content patterns.
    signs: Vec<(Rule, Vec<Regex>)>,
    sign_files: Vec<String>,
}

fn compile(patterns: &[String]) -> Result<Vec<Regex>, String> {
    patterns.iter().map(|pattern| content_pattern(pattern)).collect()
}

impl Check {
    fn new(validator: Validator, compile_schema: json_schema::Compile) -> Result<Self, String> {
        let name = &validator.name;
        let kind = validator.kind.ok_or_else(|| format!("validator `{name}` needs a `kind`"))?;
        validator.mistake().map_or(Ok(()), Err)?;
        let about = |why| format!("validator `{name}`: {why}");
        let schema = match &validator.schema {
            Some(setting) => Some(Schema::new(setting, compile_schema).map_err(about)?),
            None => None,
        };
        let usual = || kind.files().iter().map(|glob| (*glob).to_owned()).collect();
        Ok(Self {
            kind,
            files: validator.files.clone().map_or_else(usual, |it| it.0),
            forbid: compile(list(validator.forbid.as_ref())).map_err(about)?,
            require: compile(list(validator.require.as_ref())).map_err(about)?,
            schema,
            validator,
        })
    }
}

impl Suite {
    pub fn new(
        validators: Vec<Validator>,
        policy: &Policy,
        places: &Places,
        compile_schema: json_schema::Compile,
    ) -> Result<Self, String> {
        let of_signs = policy.rules.iter().filter(|rule| rule.id.starts_with("sign."));
        let signs = of_signs.map(|rule| {
            Ok((Rule { action: policy.action_of(rule), ..rule.clone() }, compile(&rule.content)?))
        });
        Ok(Self {
            checks: validators
                .into_iter()
                .map(|validator| Check::new(validator, compile_schema))
                .collect::<Result<_, _>>()?,
            excluded: policy
                .validation
                .iter()
                .flat_map(|layer| layer.settings.exclude.0.clone())
                .collect(),
            places: places.clone(),
            signs: signs.collect::<Result<_, String>>()?,
            sign_files: policy.documents.iter().map(|it| it.path.clone()).collect(),
        })
    }

    /// Whether a suite can be made with this validator in it.
    pub fn accepts(validator: &Validator, compile_schema: json_schema::Compile) -> bool {
        Check::new(validator.clone(), compile_schema).is_ok()
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Validator> {
        self.checks.iter().filter(move |it| it.kind == kind).map(|it| &it.validator)
    }

    fn covers(&self, globs: &[String], file: &str) -> bool {
        !globs.is_empty()
            && PathPatterns { globs, places: &self.places }
                .covers(&path::join(&self.places.project, file))
    }

    fn is_left_out(&self, check: &Check, file: &str) -> bool {
        self.covers(&self.excluded, file)
            || self.covers(list(check.validator.exclude.as_ref()), file)
    }

    fn looks_at(&self, check: &Check, file: &str) -> bool {
        (check.files.is_empty() || self.covers(&check.files, file))
            && !self.is_left_out(check, file)
    }

    pub fn applies(&self, validator: &Validator, file: &str) -> bool {
        self.checks.iter().any(|it| it.validator.name == validator.name && self.looks_at(it, file))
    }

    /// Only what the change brings is reported: what the file had before is not its doing.
    pub fn check_file(&self, change: &Change, context: &Context) -> Vec<Remark> {
        let checks: Vec<&Check> =
            self.checks.iter().filter(|it| self.looks_at(it, &change.path)).collect();
        let is_there = change.status != Status::Deleted && !checks.is_empty();
        let source = is_there.then(|| context.tree.read(&change.path)).flatten();
        let (is_text, text) =
            (source.is_some(), Text::new(&change.path, source.unwrap_or_default()));
        let before = std::cell::LazyCell::new(|| {
            context.tree.before(change).map(|it| Text::new(&change.path, it))
        });
        let mut remarks = Vec::new();
        for check in checks.iter().filter(|_| is_text) {
            let judge =
                |text: &Text| remarks_of(&check.validator, text, self.read(check, text, context));
            let mut found = judge(&text);
            let was_covered =
                || change.old_path.as_ref().is_some_and(|it| self.looks_at(check, it));
            if !found.is_empty()
                && was_covered()
                && let Some(before) = &*before
            {
                // Taking a waiver away brings its finding back.
                let (waived, open): (Vec<_>, Vec<_>) =
                    judge(before).into_iter().partition(|it| it.waiver.is_some());
                Baseline::of(open.iter()).subtract_from(&mut found);
                let (mut still, mut rest): (Vec<_>, Vec<_>) =
                    found.into_iter().partition(|it| it.waiver.is_some());
                Baseline::of(waived.iter()).subtract_from(&mut still);
                rest.extend(still);
                found = rest;
            }
            remarks.extend(found);
        }
        for check in &self.checks {
            let hits = self.compare(check, change, &text, &|| before.as_ref(), context);
            remarks.extend(remarks_of(&check.validator, &text, hits));
        }
        remarks
    }

    /// The checks of one version of a file.
    fn read(&self, check: &Check, text: &Text, context: &Context) -> Vec<Hit> {
        let validator = &check.validator;
        match check.kind {
            Kind::Secrets => text.secrets(validator.entropy == Some(true)),
            Kind::ConflictMarkers => text.conflict_markers(context.is_merging),
            Kind::Injection => text.injection(validator.warn_medium == Some(true)),
            Kind::Signs => self.forbidden_content(text),
            Kind::CodeFences => text.code_fences(),
            Kind::Truncation => text.truncation(),
            Kind::FrontMatter => text.front_matter(validator, check.schema.as_ref()),
            Kind::Lessons => text.lesson(context.tree),
            Kind::Ideas => text.ideas(),
            Kind::Links => text.local_links(context.tree),
            Kind::Pattern => text.patterns(&check.forbid, &check.require),
            _ => Vec::new(),
        }
    }

    /// The checks of a path, and of what has happened to it.
    fn compare<'a>(
        &self,
        check: &Check,
        change: &Change,
        text: &Text,
        before: &dyn Fn() -> Option<&'a Text<'a>>,
        context: &Context,
    ) -> Vec<Hit> {
        let was_in = || change.old_path.as_ref().is_some_and(|it| self.looks_at(check, it));
        let is_in = || change.status != Status::Deleted && self.looks_at(check, &change.path);
        let found = match check.kind {
            Kind::NoDelete if was_in() && !is_in() => Some(Hit::whole(match &change.old_path {
                Some(old) if *old != change.path => {
                    format!("This moves `{old}` out of its folder.")
                }
                _ => "This file may not be deleted.".to_owned(),
            })),
            // Where deleting has a validator of its own, that one says so.
            Kind::AppendOnly
                if was_in()
                    && (is_in()
                        || !self.checks.iter().any(|it| {
                            it.kind == Kind::NoDelete && self.looks_at(it, &change.path)
                        })) =>
            {
                before().and_then(|it| {
                    records::removed_lines(it, text, check.validator.max_removed_lines.unwrap_or(0))
                })
            }
            Kind::Dated if is_in() => records::future_date(&change.path, context.now.date()),
            Kind::Signs
                if change.status != Status::Present && !self.is_left_out(check, &change.path) =>
            {
                return self.forbidden_change(change, text, before);
            }
            _ => None,
        };
        found.into_iter().collect()
    }

    fn is_sign_file(&self, file: &str) -> bool {
        self.sign_files.contains(&path::join(&self.places.project, file))
            || path::file_name(file).eq_ignore_ascii_case("guardrails.md")
    }

    /// A Sign that asks, or only tells, does not reject a commit.
    fn forbidden_content(&self, text: &Text) -> Vec<Hit> {
        let applies = |rule: &Rule| {
            if rule.write.is_empty() {
                !self.is_sign_file(text.path)
            } else {
                self.covers(&rule.write, text.path)
            }
        };
        let rules = self.signs.iter().filter(|(rule, patterns)| {
            !patterns.is_empty() && rule.action > Action::Pass && applies(rule)
        });
        let hits = rules.flat_map(|(rule, patterns)| {
            let broken = |hit| Hit {
                message: format!("This line breaks a Sign. {}", rule.message),
                is_mild: rule.action < Action::Deny,
                ..hit
            };
            text.patterns(patterns, &[]).into_iter().map(broken)
        });
        hits.collect()
    }

    fn forbidden_change<'a>(
        &self,
        change: &Change,
        text: &Text,
        before: &dyn Fn() -> Option<&'a Text<'a>>,
    ) -> Vec<Hit> {
        let touches = |rule: &Rule| {
            [&change.path]
                .into_iter()
                .chain(&change.old_path)
                .any(|it| self.covers(&rule.write, it))
        };
        let rules = self
            .signs
            .iter()
            .map(|(rule, _)| rule)
            .filter(|it| it.content.is_empty() && it.action > Action::Pass && touches(it));
        let mut hits: Vec<Hit> = rules
            .map(|rule| {
                Hit::whole(format!("Changing this file breaks a Sign. {}", rule.message))
                    .mild_if(rule.action < Action::Deny)
            })
            .collect();
        let old = self.is_sign_file(&change.path).then(before).flatten();
        let lost = old.and_then(|old| Document::parse(&old.source).first_lost_in(&text.source));
        hits.extend(lost.map(|sign| {
            Hit::whole(format!("This removes or weakens a Sign: {sign}")).mild_if(true)
        }));
        hits
    }

    /// The checks that need several files at once.
    pub fn check_together(&self, changes: &[Change], context: &Context) -> Vec<Remark> {
        let (tree, mut remarks) = (context.tree, Vec::new());
        for check in &self.checks {
            let concerns = |it: &&Change| {
                [&it.path].into_iter().chain(&it.old_path).any(|file| self.looks_at(check, file))
            };
            let own = || changes.iter().filter(concerns).collect::<Vec<_>>();
            let has_manifest = || changes.iter().any(|it| manifests::is_manifest(&it.path));
            let mut hits = match check.kind {
                Kind::WeakenedTests if changes.iter().any(|it| it.old_path.is_some()) => {
                    weakened::check(&own(), tree)
                }
                Kind::Tasks => formats::tasks(&own(), tree, &context.now),
                Kind::Workspace if has_manifest() || !own().is_empty() => {
                    let globs = PathPatterns { globs: &check.files, places: &self.places };
                    manifests::workspace(tree, &|folder| {
                        globs.matches(&path::join(&self.places.project, folder))
                    })
                }
                Kind::Imports if has_manifest() => self.imports(check, tree.paths().iter(), tree),
                Kind::Imports => self.imports(check, own().into_iter().map(|it| &it.path), tree),
                _ => continue,
            };
            hits.retain(|(file, _)| {
                !self.is_left_out(check, file)
                    && (check.kind != Kind::Tasks || self.looks_at(check, file))
            });
            remarks.extend(remarks_in(&check.validator, &hits, tree));
        }
        remarks
    }

    fn imports<'a>(
        &self,
        check: &Check,
        files: impl Iterator<Item = &'a String>,
        tree: &dyn Tree,
    ) -> Vec<(String, Hit)> {
        let importable = std::cell::LazyCell::new(|| Importable::of(tree));
        let undeclared = |file: &String| {
            Some(importable.as_ref()?.undeclared(&Text::new(file, tree.read(file)?)))
        };
        let scripts = files.filter(|file| self.looks_at(check, file));
        scripts
            .flat_map(|file| undeclared(file).into_iter().flatten().map(|hit| (file.clone(), hit)))
            .collect()
    }

    /// A version of a file that a later commit has replaced. Its secrets would still be published.
    pub fn check_superseded<'a>(
        &self,
        text: &Text,
        before: &dyn Fn() -> Option<Text<'a>>,
        commit: &str,
    ) -> Vec<Remark> {
        let checks = self
            .checks
            .iter()
            .filter(|it| it.kind == Kind::Secrets && self.looks_at(it, text.path));
        let each = checks.flat_map(|Check { validator, .. }| {
            let judge = |text: &Text| {
                remarks_of(validator, text, text.secrets(validator.entropy == Some(true)))
            };
            let mut found = judge(text);
            found.retain(|it| it.waiver.is_none());
            let known = (!found.is_empty()).then(before).flatten().map(|it| judge(&it));
            Baseline::of(known.iter().flatten()).subtract_from(&mut found);
            found
        });
        let mut remarks: Vec<Remark> = each.collect();
        for Remark { finding, .. } in &mut remarks {
            finding.message = format!("In commit {commit}: {}", finding.message);
            finding.safer = Some(
                "A later commit does not take it out of the history. Rewrite that commit."
                    .to_owned(),
            );
        }
        remarks
    }

    /// `place` names the commit, or the file that holds the message.
    pub fn check_message(&self, place: &str, message: &str, comments: &str) -> Vec<Remark> {
        let text = Text::new(place, message.trim().to_owned());
        let is_gits_own = ["Merge ", "Revert \"", "Reapply \"", "fixup! ", "squash! ", "amend! "]
            .iter()
            .any(|it| text.source.starts_with(it));
        let each = self.checks.iter().flat_map(|check| {
            let hits = match check.kind {
                Kind::Secrets => {
                    let whole = Text::new(place, format!("{}\n{comments}", text.source));
                    let validator = Validator {
                        safer: Some("Take it out of the message.".to_owned()),
                        ..check.validator.clone()
                    };
                    return remarks_of(&validator, &whole, whole.secrets(false));
                }
                Kind::CommitMessage if !is_gits_own && !text.source.is_empty() => {
                    text.patterns(&check.forbid, &check.require)
                }
                _ => Vec::new(),
            };
            remarks_of(&check.validator, &text, hits)
        });
        each.collect()
    }

    /// `email` is `None` where git would have to guess it.
    pub fn check_identity(&self, place: &str, email: Option<&str>) -> Vec<Remark> {
        let each = self.of_kind(Kind::Identity).flat_map(|validator| {
            let (allowed, address) =
                (list(validator.emails.as_ref()), email.unwrap_or_default().to_lowercase());
            let domain = address.rsplit('@').next().unwrap_or_default();
            let is_made_up = domain.starts_with("example.")
                || among(domain, "test test.com localhost")
                || domain.ends_with("(none)");
            let hit = if address.is_empty() {
                Some(Hit::whole("`user.email` is not set."))
            } else if allowed.is_empty() {
                is_made_up.then(|| {
                    Hit::whole(format!("The author is {address}, which looks like a test's."))
                        .mild_if(true)
                })
            } else {
                let is_allowed = allowed.iter().any(|it| wildcard(&it.to_lowercase(), &address));
                (!is_allowed).then(|| {
                    Hit::whole(format!(
                        "The author is {address}, who is not among {}.",
                        allowed.join(", ")
                    ))
                })
            };
            remarks_of(validator, &Text::new(place, String::new()), hit.into_iter().collect())
        });
        each.collect()
    }
}
