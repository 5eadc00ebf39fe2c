//! The validators that are about behaviour. They run on the tool call, where they can see it.

use checkrail_effects::text::{among, clip};
use checkrail_effects::{Change, Effect, GitAction, Input, Op, Spelled, path, spelling};

use super::Kind;
use crate::config::{Validator, list};
use crate::facts::Facts;
use crate::finding::{Action, Finding};
use crate::rules::{PathPatterns, only_pretends};

const FILE_PROGRAMS: &str =
    "cd pushd rm rmdir cp mv ln cat ls mkdir touch source . chmod chown head tail tee";

struct Call<'a> {
    input: &'a Input,
    effects: &'a [Effect],
    /// The simple commands as they are written, quotes and all.
    commands: Vec<Spelled>,
    cwd: &'a str,
    facts: &'a dyn Facts,
}

pub fn check(
    validators: &[Validator],
    input: &Input,
    effects: &[Effect],
    cwd: &str,
    facts: &dyn Facts,
) -> Vec<Finding> {
    let commands = match input {
        Input::Shell { command } if !validators.is_empty() => spelling(command),
        _ => Vec::new(),
    };
    let call = Call { input, effects, commands, cwd, facts };
    let judge = |validator: &Validator| {
        let kind = validator.kind?;
        let message = match kind {
            Kind::Python3 => call.bare_python(),
            Kind::Quoting => call.unquoted_variable().or_else(|| call.unquoted_space()),
            Kind::WorkingDirectory => call.unchecked_script(),
            Kind::AbsolutePaths => call.relative_write(list(validator.files.as_ref())),
            Kind::Staging => call.staging(),
            _ => None,
        }?;
        let action = validator.action.unwrap_or(Action::Deny);
        let safer = validator.safer.clone().unwrap_or_else(|| kind.safer().to_owned());
        Some(Finding {
            safer: Some(safer),
            ..Finding::new(
                &validator.rule(),
                action,
                validator.message.as_ref().unwrap_or(&message),
            )
        })
    };
    validators.iter().filter_map(judge).collect()
}

fn unquoted(word: &str) -> &str {
    word.trim_start_matches(['"', '\''])
}

fn program(command: &Spelled) -> &str {
    command.words.first().map_or("", |word| word)
}

/// Each `$NAME` and `$(…)` of a word that is outside quotes.
fn bare_expansions(word: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut is_escaped) = (None, false);
    word.char_indices().filter_map(move |(at, character)| {
        match (std::mem::take(&mut is_escaped), character, quote) {
            (true, ..) => {}
            (_, '\\', None | Some('"')) => is_escaped = true,
            (_, '"' | '\'', None) => quote = Some(character),
            (_, _, Some(open)) if open == character => quote = None,
            (_, '$', None) => return Some(word[at + 1..].trim_start_matches('{')),
            _ => {}
        }
        None
    })
}

impl Call<'_> {
    /// The commands before the first `cd` to an absolute path, which settles where they run.
    fn adrift(&self) -> impl Iterator<Item = &Spelled> {
        let anchors = |it: &Spelled| {
            program(it) == "cd"
                && it.words.get(1).is_some_and(|to| unquoted(to).starts_with(['/', '~']))
        };
        self.commands.iter().take_while(move |it| !anchors(it))
    }

    fn runs(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.effects.iter().filter(|it| it.script.is_none()).filter_map(|effect| match &effect.op {
            Op::Run { program, args } if !only_pretends(args) => {
                Some((program.as_str(), args.as_slice()))
            }
            _ => None,
        })
    }

    /// In a virtual environment, or a container, `python` is the right name.
    fn bare_python(&self) -> Option<String> {
        let words = || self.commands.iter().flat_map(|it| &it.words);
        let is_managed = words()
            .any(|it| it.ends_with("/activate") || it.ends_with("/python") || it == "activate")
            || self.runs().any(|(it, _)| {
                among(
                    it,
                    "uv uvx poetry pipenv pdm hatch conda mamba pixi docker podman kubectl ssh",
                )
            });
        (!is_managed && self.runs().any(|(it, _)| it == "python"))
            .then(|| "`python` is missing on many systems, and is Python 2 on others.".to_owned())
    }

    fn unquoted_variable(&self) -> Option<String> {
        let is_unsafe = |command: &Spelled, word: &str| {
            bare_expansions(word).any(|rest| {
                let name = rest
                    .split(|it: char| !it.is_alphanumeric() && it != '_')
                    .next()
                    .unwrap_or_default()
                    .to_uppercase();
                let names_path = ["DIR", "PATH", "FILE", "HOME", "PWD", "ROOT", "FOLDER"]
                    .iter()
                    .any(|it| name.ends_with(it));
                let is_variable = name.starts_with(|it: char| it.is_alphabetic() || it == '_')
                    && !among(&name, "RANDOM UID PPID USER");
                let gives_path = ["(pwd", "(dirname", "(realpath", "(git rev-parse --show"]
                    .iter()
                    .any(|it| rest.starts_with(it));
                let takes_paths = among(program(command), FILE_PROGRAMS);
                (gives_path
                    || is_variable
                        && (names_path
                            || takes_paths
                            || rest[name.len().min(rest.len())..]
                                .trim_start_matches('}')
                                .starts_with('/')))
                    && !word.contains("://")
            })
        };
        let splits =
            |it: &Spelled| !among(program(it), "[[ echo printf export local declare readonly");
        let mut words = self.commands.iter().flat_map(|it| {
            it.words.iter().filter(|_| splits(it)).chain(&it.files).map(move |word| (it, word))
        });
        let (_, word) = words.find(|(command, word)| is_unsafe(command, word))?;
        Some(format!("`{}` is not quoted, so a space in it would split the path.", clip(word, 120)))
    }

    /// Words that are one file's name once the spaces between them are put back.
    fn unquoted_space(&self) -> Option<String> {
        let exists = |name: &str| self.facts.kind(&path::join(self.cwd, name)).is_some();
        let commands = self
            .commands
            .iter()
            .filter(|it| among(program(it), FILE_PROGRAMS) && it.words.len() <= 16);
        let runs = commands.flat_map(|it| (2..=4).flat_map(|length| it.words[1..].windows(length)));
        let name = runs
            .map(|words| words.join(" "))
            .find(|name| !name.contains(['"', '\'', '\\']) && exists(name))?;
        Some(format!("`{name}` is one path, but without quotes it is several."))
    }

    fn unchecked_script(&self) -> Option<String> {
        let mut checked = Vec::new();
        for command in self.adrift() {
            let name = program(command);
            if (name.starts_with("./") || name.starts_with("../"))
                && !checked.contains(&path::file_name(name))
            {
                return Some(format!("`{}` is only found from one folder.", clip(name, 120)));
            }
            if among(name, "test [ [[ ls stat chmod") {
                checked.extend(
                    command
                        .words
                        .iter()
                        .map(|word| path::file_name(word.trim_end_matches(['"', '\'']))),
                );
            }
        }
        None
    }

    /// After a `cd`, a relative path puts the file in another repository's folder of that name.
    fn relative_write(&self, globs: &[String]) -> Option<String> {
        let places = self.facts.places();
        let is_kept = |name: &str| {
            PathPatterns { globs, places }
                .covers(&path::normalise(&path::join(&places.project, name)))
        };
        let written: Vec<&str> = (self.effects.iter().filter(|it| it.script.is_none()))
            .filter_map(|effect| match &effect.op {
                Op::Write { target, change, .. }
                    if !target.remote && *change != Change::MakeFolder =>
                {
                    Some(target.named.as_str())
                }
                _ => None,
            })
            .collect();
        let from_git_root = self
            .commands
            .iter()
            .flat_map(|it| it.words.iter().chain(&it.files).chain(&it.assignments))
            .any(|it| it.contains("--show-toplevel"));
        let is_loose = |word: &&str| {
            let plain = word.replace(['"', '\''], "");
            let relative = match plain.split_once('/') {
                Some((root, rest)) if root.starts_with('$') && from_git_root => rest,
                _ if plain.starts_with(['/', '~', '$']) => return false,
                _ => plain.trim_start_matches("./"),
            };
            let known = relative.split(['$', '`', '*']).next().unwrap_or_default();
            is_kept(relative) && written.iter().any(|file| file.contains(&format!("/{known}")))
        };
        let found = match self.input {
            Input::Write { path, .. } | Input::Append { path, .. } | Input::Edit { path, .. } => {
                Some(path.as_str()).filter(is_loose)
            }
            _ => {
                let commands = self.commands.iter().take(if from_git_root {
                    usize::MAX
                } else {
                    self.adrift().count()
                });
                commands
                    .flat_map(|it| it.files.iter().chain(&it.words))
                    .map(String::as_str)
                    .find(is_loose)
            }
        };
        Some(format!(
            "Where `{}` lands depends on the folder that the shell happens to be in.",
            clip(found?, 120)
        ))
    }

    fn staging(&self) -> Option<String> {
        let is_empty = |folder: &str| {
            let changed = self.facts.repo().listing(folder, &["diff", "--cached", "--name-only"]);
            matches!(changed, Ok(Some(names)) if names.is_empty())
        };
        let has = |wanted: &str| {
            self.runs().any(|(_, args)| {
                args.iter().any(|arg| among(arg.split('=').next().unwrap_or_default(), wanted))
            })
        };
        let may_have_staged = || {
            has(
                "add rm mv apply reset merge revert cherry-pick restore checkout --amend --allow-empty --no-edit",
            )
        };
        for effect in self.effects.iter().filter(|it| it.script.is_none()) {
            let message = match &effect.op {
                Op::Git(git) => match &git.action {
                    GitAction::Add { paths, untracked: true, .. }
                        if paths.is_empty() || paths.iter().any(|it| among(it, ". ./ :/ *")) =>
                    {
                        "This stages everything, also files that are not part of the work."
                    }
                    GitAction::Commit { all: true, .. } => {
                        "This commits every changed file, and leaves the new ones out."
                    }
                    GitAction::Commit { paths, .. }
                        if paths.is_empty() && !may_have_staged() && is_empty(&git.folder.path) =>
                    {
                        "Nothing is staged, so there is nothing to commit."
                    }
                    _ => continue,
                },
                Op::Run { program, args }
                    if among(program, "pre-commit prek")
                        && args.first().is_some_and(|it| it == "run")
                        && !has("-a --all-files --files --from-ref --help")
                        && !may_have_staged()
                        && is_empty(self.cwd) =>
                {
                    "Nothing is staged, so the hooks would check nothing."
                }
                _ => continue,
            };
            return Some(message.to_owned());
        }
        None
    }
}
