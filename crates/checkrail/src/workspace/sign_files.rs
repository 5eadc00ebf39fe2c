//! Finds, reads and changes a project's Signs files.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use checkrail_core::config::Policy;
use checkrail_core::signs::{Document, Sign};
use checkrail_effects::text::to_path;

use super::Workspace;
use super::text_files::{admit, read};
use crate::wiring::write_in_place;

pub const DEFAULT_NAME: &str = "GUARDRAILS.md";

/// The Signs files that exist, the configured one first.
fn find(workspace: &Workspace, policy: &Policy) -> Vec<PathBuf> {
    let named = |folder: &Path, names: &[&str]| {
        let entries =
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut found: Vec<_> = entries
            .filter(|it| names.iter().any(|name| it.eq_ignore_ascii_case(name)))
            .map(|it| folder.join(it))
            .collect();
        found.sort_by_key(|file| (file.extension().is_none(), file.clone()));
        found
    };
    let in_ralph = |entry: PathBuf| {
        if entry.extension().is_none() { named(&entry, &[DEFAULT_NAME]) } else { vec![entry] }
    };
    let usual =
        named(&workspace.project(), &[DEFAULT_NAME, ".ralph"]).into_iter().flat_map(in_ralph);
    configured(workspace, policy).filter(|file| file.exists()).into_iter().chain(usual).collect()
}

fn configured(workspace: &Workspace, policy: &Policy) -> Option<PathBuf> {
    Some(workspace.configured_path(policy.signs.path.as_ref()?))
}

/// Adds the project's Signs to the policy. What is wrong with them goes to `errors`.
pub(super) fn load(workspace: &Workspace, policy: &mut Policy, errors: &mut Vec<String>) {
    for file in
        if policy.signs.enabled == Some(false) { Vec::new() } else { find(workspace, policy) }
    {
        let Some(real) = admit(workspace, policy, &file, "Signs") else { continue };
        if policy.documents.iter().any(|known| known.path == real) {
            continue;
        }
        let name = workspace.show(&file);
        let parse = |source: &str| Document {
            name: name.clone(),
            path: real.clone(),
            ..Document::parse(source)
        };
        let known = errors.len();
        let document = parse(&read(&file).unwrap_or_else(|error| {
            errors.push(format!("{name}:1: {error}"));
            String::new()
        }));
        for directive in document.directives.iter().filter(|it| it.is_explicit) {
            errors.extend(
                directive
                    .orders
                    .as_ref()
                    .err()
                    .map(|why| format!("{name}:{}: {why}", directive.line)),
            );
        }
        if errors.len() > known {
            workspace
                .store
                .last_good_config(&file)
                .iter()
                .for_each(|source| policy.enforce(&parse(source)));
        } else if !document.directives.is_empty() {
            workspace.store.keep_good_config(&file, &document.source);
        }
        policy.enforce(&document);
        policy.documents.push(document);
    }
}

/// The file that new Signs go to: the configured one, else the first that has Signs.
pub fn destination(workspace: &Workspace, policy: &Policy) -> io::Result<PathBuf> {
    let with_signs =
        policy.documents.iter().find(|it| !it.signs.is_empty()).map(|it| to_path(&it.path));
    let existing = || find(workspace, policy).into_iter().next();
    let file = configured(workspace, policy)
        .or(with_signs)
        .or_else(existing)
        .unwrap_or_else(|| workspace.project().join(DEFAULT_NAME));
    let real = admit(workspace, &mut Policy::default(), &file, "Signs");
    real.map(|real| to_path(&real)).ok_or_else(|| {
        io::Error::other(format!(
            "{} is outside the project; run `checkrail trust` first",
            file.display()
        ))
    })
}

/// The folder is what is locked, because an edit replaces the file.
fn lock(file: &Path) -> io::Result<File> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let folder = File::open(folder)?;
    folder.lock()?;
    Ok(folder)
}

/// Refuses a Sign that should not be written.
pub fn vet(sign: &Sign) -> anyhow::Result<()> {
    anyhow::ensure!(!sign.instruction.trim().is_empty(), "the instruction is empty");
    if let Some(secret) = checkrail_core::secrets::find(&serde_json::to_string(sign)?).first() {
        anyhow::bail!(
            "the Sign holds what looks like a live {}, and its file gets committed",
            secret.kind
        );
    }
    Ok(())
}

/// Appends a Sign, safely when several do so at once. False if the file has it already.
pub fn add(file: &Path, sign: &Sign, enforce: &[String]) -> io::Result<bool> {
    let _lock = lock(file)?;
    let document = Document::parse(&if file.exists() { read(file)? } else { String::new() });
    let addition = document.addition(sign, enforce);
    let after = Document::parse(&format!("{}{addition}", document.source));
    let Some([new]) = after.signs.get(document.signs.len()..) else {
        return Err(io::Error::other("that text would be read as a placeholder, not as a Sign"));
    };
    if document.signs.iter().any(|known| known.says(new)) {
        return Ok(false);
    }
    OpenOptions::new().append(true).create(true).open(file)?.write_all(addition.as_bytes())?;
    Ok(true)
}

/// Rewrites the file that holds `sign`, as that file is once we have the lock.
pub fn change(
    document: &Document,
    sign: &Sign,
    rewrite: impl Fn(&Document, &Sign) -> String,
) -> io::Result<()> {
    let file = to_path(&document.path);
    let _lock = lock(&file)?;
    let current = Document::parse(&read(&file)?);
    let same = current
        .signs
        .iter()
        .find(|it| *it == sign)
        .or_else(|| current.signs.iter().find(|it| it.says(sign)));
    write_in_place(
        &file,
        &rewrite(&current, same.ok_or_else(|| io::Error::other("the Sign has just been changed"))?),
    )
}
