//! The validators that are about behaviour. They run on the tool call, where they can see it.

use checkrail_effects::text::clip;
use checkrail_effects::{Change, Effect, GitAction, Input, Op, Spelled, path, spelling};

use super::Kind;
use crate::config::{Validator, list};
use crate::facts::Facts;
use crate::finding::{Action, Finding};
use crate::rules::{PathPatterns, only_pretends};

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
    let mut findings = Vec::new();
    for validator in validators {
        let Some(kind) = validator.kind else { continue };
        let fault = match kind {
            Kind::Python3 => call.bare_python(),
            Kind::Quoting => call.unquoted_variable().or_else(|| call.unquoted_space()),
            Kind::WorkingDirectory => call.unchecked_script(),
            Kind::AbsolutePaths => call.relative_write(list(validator.files.as_ref())),
            Kind::Staging => call.staging(),
            _ => None,
        };
        let Some(fault) = fault else { continue };
        let message = validator.message.as_ref().unwrap_or(&fault);
        let action = validator.action.unwrap_or(Action::Deny);
        let safer = validator.safer.clone().unwrap_or_else(|| kind.safer().to_owned());
        findings.push(Finding {
            safer: Some(safer),
            ..Finding::new(&validator.rule(), action, message)
        });
    }
    findings
}

fn unquoted(word: &str) -> &str {
    word.trim_start_matches(['"', '\''])
}

fn program(command: &Spelled) -> &str {
    command.words.first().map_or("", |word| word)
}

/// What follows each `$` of a word that is outside quotes.
fn bare_expansions(word: &str) -> Vec<&str> {
    let mut expansions = Vec::new();
    let mut quote = None;
    let mut characters = word.char_indices();
    while let Some((offset, character)) = characters.next() {
        match (character, quote) {
            ('\\', None | Some('"')) => {
                characters.next();
            }
            ('"' | '\'', None) => quote = Some(character),
            (_, Some(open)) if open == character => quote = None,
            ('$', None) => expansions.push(word[offset + 1..].trim_start_matches('{')),
            _ => {}
        }
    }
    expansions
}

/// Whether the `expansion` after a `$` is likely to give a path, in an argument of `program`.
fn expands_to_path(expansion: &str, program: &str) -> bool {
    let path_commands = ["(pwd", "(dirname", "(realpath", "(git rev-parse --show"];
    if path_commands.iter().any(|start| expansion.starts_with(start)) {
        return true;
    }
    let length = expansion.find(|character: char| !character.is_alphanumeric() && character != '_');
    let (name, after) = expansion.split_at(length.unwrap_or(expansion.len()));
    let name = name.to_uppercase();
    let is_variable =
        name.starts_with(|character: char| character.is_alphabetic() || character == '_');
    if !is_variable || matches!(name.as_str(), "RANDOM" | "UID" | "PPID" | "USER") {
        return false;
    }
    let path_endings = ["DIR", "PATH", "FILE", "HOME", "PWD", "ROOT", "FOLDER"];
    path_endings.iter().any(|ending| name.ends_with(ending))
        || takes_paths(program)
        || after.trim_start_matches('}').starts_with('/')
}

impl Call<'_> {
    /// The commands before the first `cd` to an absolute path, which settles where they run.
    fn before_absolute_cd(&self) -> impl Iterator<Item = &Spelled> {
        let anchors = |command: &Spelled| {
            program(command) == "cd"
                && command.words.get(1).is_some_and(|to| unquoted(to).starts_with(['/', '~']))
        };
        self.commands.iter().take_while(move |command| !anchors(command))
    }

    fn runs(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.effects.iter().filter(|effect| effect.script.is_none()).filter_map(|effect| {
            match &effect.op {
                Op::Run { program, args } if !only_pretends(args) => {
                    Some((program.as_str(), args.as_slice()))
                }
                _ => None,
            }
        })
    }

    /// In a virtual environment, or a container, `python` is the right name.
    fn bare_python(&self) -> Option<String> {
        let mut words = self.commands.iter().flat_map(|command| &command.words);
        let enters_environment = words.any(|word| {
            word.ends_with("/activate") || word.ends_with("/python") || word == "activate"
        });
        let uses_manager = self.runs().any(|(program, _)| {
            matches!(
                program,
                "uv" | "uvx"
                    | "poetry"
                    | "pipenv"
                    | "pdm"
                    | "hatch"
                    | "conda"
                    | "mamba"
                    | "pixi"
                    | "docker"
                    | "podman"
                    | "kubectl"
                    | "ssh"
            )
        });
        if enters_environment
            || uses_manager
            || !self.runs().any(|(program, _)| program == "python")
        {
            return None;
        }
        Some("`python` is missing on many systems, and is Python 2 on others.".to_owned())
    }

    fn unquoted_variable(&self) -> Option<String> {
        for command in &self.commands {
            let program = program(command);
            let splitting_is_harmless = matches!(
                program,
                "[[" | "echo" | "printf" | "export" | "local" | "declare" | "readonly"
            );
            let words: &[String] = if splitting_is_harmless { &[] } else { &command.words };
            for word in words.iter().chain(&command.files).filter(|word| !word.contains("://")) {
                if bare_expansions(word).iter().any(|expansion| expands_to_path(expansion, program))
                {
                    let word = clip(word, 120);
                    return Some(format!(
                        "`{word}` is not quoted, so a space in it would split the path."
                    ));
                }
            }
        }
        None
    }

    /// Words that are one file's name once the spaces between them are put back.
    fn unquoted_space(&self) -> Option<String> {
        // Each candidate costs a look at the disk.
        const MAX_WORDS: usize = 16;
        const MAX_WORDS_IN_NAME: usize = 4;
        let exists = |name: &str| self.facts.kind(&path::join(self.cwd, name)).is_some();
        for command in &self.commands {
            if !takes_paths(program(command)) || command.words.len() > MAX_WORDS {
                continue;
            }
            for words in
                (2..=MAX_WORDS_IN_NAME).flat_map(|length| command.words[1..].windows(length))
            {
                let name = words.join(" ");
                if !name.contains(['"', '\'', '\\']) && exists(&name) {
                    return Some(format!(
                        "`{name}` is one path, but without quotes it is several."
                    ));
                }
            }
        }
        None
    }

    fn unchecked_script(&self) -> Option<String> {
        let mut checked = Vec::new();
        for command in self.before_absolute_cd() {
            let name = program(command);
            if (name.starts_with("./") || name.starts_with("../"))
                && !checked.contains(&path::file_name(name))
            {
                return Some(format!("`{}` is only found from one folder.", clip(name, 120)));
            }
            if matches!(name, "test" | "[" | "[[" | "ls" | "stat" | "chmod") {
                for word in &command.words {
                    checked.push(path::file_name(word.trim_end_matches(['"', '\''])));
                }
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
        let written = self.written_paths();
        let from_git_root = self
            .commands
            .iter()
            .flat_map(|command| {
                command.words.iter().chain(&command.files).chain(&command.assignments)
            })
            .any(|word| word.contains("--show-toplevel"));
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
                let checked = if from_git_root {
                    self.commands.len()
                } else {
                    self.before_absolute_cd().count()
                };
                let commands = self.commands[..checked].iter();
                commands
                    .flat_map(|command| command.files.iter().chain(&command.words))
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
        let mut own_effects = self.effects.iter().filter(|effect| effect.script.is_none());
        own_effects.find_map(|effect| self.staging_fault(&effect.op)).map(str::to_owned)
    }

    fn staging_fault(&self, op: &Op) -> Option<&'static str> {
        match op {
            Op::Git(git) => match &git.action {
                GitAction::Add { paths, untracked: true, .. } if is_everything(paths) => {
                    Some("This stages everything, also files that are not part of the work.")
                }
                GitAction::Commit { all: true, .. } => {
                    Some("This commits every changed file, and leaves the new ones out.")
                }
                GitAction::Commit { paths, .. }
                    if paths.is_empty() && self.has_nothing_staged(&git.folder.path) =>
                {
                    Some("Nothing is staged, so there is nothing to commit.")
                }
                _ => None,
            },
            Op::Run { program, args }
                if self.checks_staged_files(program, args) && self.has_nothing_staged(self.cwd) =>
            {
                Some("Nothing is staged, so the hooks would check nothing.")
            }
            _ => None,
        }
    }

    fn checks_staged_files(&self, program: &str, args: &[String]) -> bool {
        let runs_hooks = matches!(program, "pre-commit" | "prek")
            && args.first().is_some_and(|verb| verb == "run");
        runs_hooks
            && !self.argument_names().any(|name| {
                matches!(name, "-a" | "--all-files" | "--files" | "--from-ref" | "--help")
            })
    }

    /// Whether nothing is staged now, and the call neither stages anything nor does without.
    fn has_nothing_staged(&self, folder: &str) -> bool {
        let may_stage = |name: &str| {
            matches!(
                name,
                "add"
                    | "rm"
                    | "mv"
                    | "apply"
                    | "reset"
                    | "merge"
                    | "revert"
                    | "cherry-pick"
                    | "restore"
                    | "checkout"
            )
        };
        let needs_nothing = |name: &str| matches!(name, "--amend" | "--allow-empty" | "--no-edit");
        if self.argument_names().any(|name| may_stage(name) || needs_nothing(name)) {
            return false;
        }
        let staged = self.facts.repo().listing(folder, &["diff", "--cached", "--name-only"]);
        matches!(staged, Ok(Some(names)) if names.is_empty())
    }

    /// Every argument in the call, without any `=value`.
    fn argument_names(&self) -> impl Iterator<Item = &str> {
        self.runs().flat_map(|(_, args)| args).filter_map(|arg| arg.split('=').next())
    }

    /// The local files that the call itself writes.
    fn written_paths(&self) -> Vec<&str> {
        let mut written = Vec::new();
        for effect in self.effects.iter().filter(|effect| effect.script.is_none()) {
            if let Op::Write { target, change, .. } = &effect.op
                && !target.remote
                && *change != Change::MakeFolder
            {
                written.push(target.named.as_str());
            }
        }
        written
    }
}

fn is_everything(pathspecs: &[String]) -> bool {
    pathspecs.is_empty()
        || pathspecs.iter().any(|spec| matches!(spec.as_str(), "." | "./" | ":/" | "*"))
}

fn takes_paths(program: &str) -> bool {
    matches!(
        program,
        "cd" | "pushd"
            | "rm"
            | "rmdir"
            | "cp"
            | "mv"
            | "ln"
            | "cat"
            | "ls"
            | "mkdir"
            | "touch"
            | "source"
            | "."
            | "chmod"
            | "chown"
            | "head"
            | "tail"
            | "tee"
    )
}
