//! The two validators that use the network: dead links, and submodule commits that are not pushed.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result, bail};
use checkrail_core::config::Validator;
use checkrail_core::validators::{Change, Hit, Text, Tree};
use checkrail_effects::text::to_path;
use rayon::prelude::*;

use super::commands::timeout;
use super::git::Git;
use super::snapshot::Snapshot;
use crate::web;

/// Why a link is bad, and whether the server may only be turning programs away.
fn fault_of(url: &str, validator: &Validator) -> Option<(String, bool)> {
    let request =
        web::AGENT.get(url).config().max_redirects(5).timeout_global(Some(timeout(validator)));
    match request.build().call().map(|response| response.status().as_u16()) {
        Ok(..400) => None,
        Ok(status) => Some((format!("answers {status}"), !matches!(status, 404 | 410))),
        Err(error) => {
            Some((format!("cannot be reached ({error})"), matches!(error, ureq::Error::Timeout(_))))
        }
    }
}

pub fn dead_links(
    validator: &Validator,
    changes: &[&Change],
    tree: &dyn Tree,
) -> Vec<(String, Hit)> {
    let mut links = Vec::new();
    for change in changes {
        let text = Text::new(&change.path, tree.read(&change.path).unwrap_or_default());
        let before = tree.before(change);
        let new = text
            .web_addresses()
            .into_iter()
            .filter(|(_, url)| !before.as_ref().is_some_and(|old| old.contains(url)));
        links.extend(new.map(|(line, url)| (&change.path, line, url.to_owned())));
    }
    let distinct: BTreeSet<&str> = links.iter().map(|(.., url)| url.as_str()).collect();
    let faults: HashMap<_, _> =
        distinct.into_par_iter().filter_map(|url| Some((url, fault_of(url, validator)?))).collect();
    let hit = |(file, line, url): &(&String, usize, String)| {
        let (why, is_mild) = faults.get(url.as_str())?;
        Some(((*file).clone(), Hit::at(*line, format!("{url} {why}.")).mild_if(*is_mild)))
    };
    links.iter().filter_map(hit).collect()
}

fn address_of(submodule: &str, snapshot: &Snapshot) -> Result<Option<String>> {
    let git = &snapshot.git;
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, snapshot.read(".gitmodules").unwrap_or_default())?;
    let settings =
        git.list(&["config", "-z", "--list", "--file", &file.path().to_string_lossy()])?;
    let settings: HashMap<&str, &str> =
        settings.iter().filter_map(|setting| setting.split_once('\n')).collect();
    let name = settings
        .iter()
        .filter(|(_, value)| **value == submodule)
        .find_map(|(key, _)| key.strip_suffix(".path"));
    let Some(mut url) = name.and_then(|name| settings.get(&*format!("{name}.url")).copied()) else {
        return Ok(None);
    };
    if !url.starts_with("./") && !url.starts_with("../") {
        return Ok(Some(url.to_owned()));
    }
    let origin = git
        .line(&["config", "remote.origin.url"])?
        .unwrap_or_else(|| git.top.to_string_lossy().into_owned());
    let mut base = format!("{}/", origin.trim_end_matches('/'));
    while let Some(rest) = url.strip_prefix("../") {
        base.truncate(
            base[..base.len().saturating_sub(1)].rfind(['/', ':']).map_or(0, |at| at + 1),
        );
        url = rest;
    }
    Ok(Some(base + url.trim_start_matches("./")))
}

pub fn unpushed_submodule(
    validator: &Validator,
    change: &Change,
    snapshot: &Snapshot,
) -> Result<Option<Hit>> {
    let Some(id) = &change.id else { return Ok(None) };
    let Some(url) = address_of(&change.path, snapshot)? else {
        return Ok(Some(Hit::whole(
            "This is a nested repository that .gitmodules has no address for.",
        )));
    };
    let ask = |folder: &Path, args: &[&str]| Git::ask_elsewhere(folder, args, timeout(validator));
    // Its own record of the remote's branches saves going to the network.
    let checkout = snapshot.git.top.join(to_path(&change.path));
    let is_same_remote = || {
        ask(&checkout, &["config", "remote.origin.url"]).is_some_and(|origin| origin.trim() == url)
    };
    let holders = || ask(&checkout, &["for-each-ref", "--contains", id, "refs/remotes/origin"]);
    if checkout.join(".git").exists()
        && is_same_remote()
        && holders().is_some_and(|refs| !refs.is_empty())
    {
        return Ok(None);
    }
    let scratch = tempfile::tempdir()?;
    ask(scratch.path(), &["init", "-q", "--bare"])
        .context("git cannot make a scratch repository")?;
    if ask(scratch.path(), &["fetch", "-q", "--depth=1", "--", &url, id]).is_some() {
        return Ok(None);
    } else if ask(scratch.path(), &["ls-remote", "--", &url, "HEAD"]).is_none() {
        bail!("the remote of {} cannot be reached", change.path);
    }
    Ok(Some(Hit::whole(format!("Its commit {} cannot be fetched from {url}.", &id[..12]))))
}
