//! Turns what a scan has found into steps: who changed each file, whose work it now is, and whether
//! anything was lost.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, UNIX_EPOCH};

use checkrail_core::checkpoints::attribution::{OpenCall, Sighting, attribute};
use checkrail_core::checkpoints::{
    Actor, Author, Change, Step, Worth, ancestors, database_partner, is_users_record, is_within,
    join, parent,
};

use super::authors::{author_after, author_of, authors_by_inode, set_aside, takes_in_users_work};
use super::git_view::absolute;
use super::losses::LossJudge;
use super::refs::InGit;
use super::scan::Scan;
use crate::store::{Entry, Role, new_id};

/// How far the clock that stamps files may lag, in nanoseconds.
const CLOCK_TICK: u64 = 20_000_000;
const MAX_AGENTS_COMMITS: usize = 2000;

/// Who a step is put down to.
pub struct Cause {
    pub id: String,
    pub actor: Actor,
}

impl Cause {
    pub fn new(actor: Actor) -> Self {
        Self { id: new_id(), actor }
    }

    fn of_call(call: &OpenCall) -> Self {
        let actor = Actor::Call {
            session: call.session.clone(),
            turn: call.turn,
            label: call.label.clone(),
        };
        Self { id: call.id.clone(), actor }
    }

    pub fn into_step(self) -> Step {
        let Self { id, actor } = self;
        Step {
            id,
            time: jiff::Timestamp::now(),
            actor,
            changes: Vec::new(),
            refs: Vec::new(),
            broken: Vec::new(),
        }
    }
}

/// A path whose version has changed.
pub struct Difference {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Difference {
    /// Whether what was there is deleted, emptied, or put back to git's version.
    pub fn is_destructive(&self) -> bool {
        match (&self.old, &self.new) {
            (None, _) => false,
            (Some(_), None) => true,
            (Some(old), Some(new)) => {
                let is_emptied = old.version.size() > 0 && new.version.size() == 0;
                is_emptied || old.role != Role::Committed && new.role == Role::Committed
            }
        }
    }

    pub fn worth(&self) -> Worth {
        let Some(old) = &self.old else { return Worth::Nothing };
        match (old.role, &old.author) {
            (Role::Records | Role::Objects, _) => Worth::Records,
            (Role::Committed, _) => Worth::Nothing,
            _ if old.version.is_folder() => Worth::Nothing,
            (_, Author::Agent { .. }) => Worth::Agents,
            _ if old.is_as_user_left_it => Worth::UsersOwn,
            _ => Worth::Users,
        }
    }

    pub fn is_record(&self) -> bool {
        self.old
            .iter()
            .chain(&self.new)
            .any(|entry| matches!(entry.role, Role::Records | Role::Objects))
    }

    fn into_change(self, is_loss: bool) -> Change {
        let worth = self.worth();
        let version = |entry: Entry| entry.version;
        Change {
            path: self.path,
            before: self.old.map(version),
            after: self.new.map(version),
            worth,
            is_loss,
        }
    }
}

fn has_changed(old: Option<&Entry>, new: Option<&Entry>) -> bool {
    let (Some(old), Some(new)) = (old, new) else { return old.is_some() || new.is_some() };
    let are_both_copies = old.version.copy().is_some() && new.version.copy().is_some();
    if old.stamp == new.stamp && !are_both_copies && old.role != Role::Committed {
        // It has only been copied at last, or given up on.
        return false;
    }
    let is_uncommitted_in_place = old.stamp == new.stamp && !old.look_again && !are_both_copies;
    !is_uncommitted_in_place && (old.version != new.version || !old.version.can_be_restored())
}

fn differences(scan: &Scan) -> Vec<Difference> {
    let mut differences = Vec::new();
    for (path, old) in &scan.before {
        let new = scan.state.entries.get(path);
        let is_output = old.iter().chain(new).any(|entry| entry.role == Role::Output);
        if !is_output && has_changed(old.as_ref(), new) {
            differences.push(Difference {
                path: path.clone(),
                old: old.clone(),
                new: new.cloned(),
            });
        }
    }
    differences
}

/// Whether the state now names a copy that it did not name before.
pub fn has_new_content(scan: &Scan) -> bool {
    scan.before.iter().any(|(path, old)| {
        let now = scan.state.entries.get(path).and_then(|entry| entry.version.copy());
        now.is_some() && now != old.as_ref().and_then(|entry| entry.version.copy())
    })
}

/// Whether some file has ceased to be committed without being touched.
pub fn has_uncommitted_in_place(scan: &Scan) -> bool {
    scan.before.iter().any(|(path, old)| match (old, scan.state.entries.get(path)) {
        (Some(old), Some(new)) => {
            old.role == Role::Committed && new.role == Role::Unsaved && old.stamp == new.stamp
        }
        _ => false,
    })
}

/// Whether unsaved work has appeared, as when a stash is applied.
pub fn has_new_unsaved_work(scan: &Scan) -> bool {
    let is_unsaved_file = |entry: &Entry| entry.role == Role::Unsaved && !entry.version.is_folder();
    differences(scan).iter().any(|difference| difference.new.as_ref().is_some_and(is_unsaved_file))
}

/// One step for each call that has changed something, and one for the user. With `undo`, all is its doing.
pub fn of(
    scan: &mut Scan,
    calls: &[OpenCall],
    undo: Option<Cause>,
    mut in_git: InGit,
) -> Vec<Step> {
    let differences = differences(scan);
    let is_undo = undo.is_some();
    let calls = if is_undo { &[] } else { calls };
    let root = scan.root().to_owned();
    let now = scan.began;
    let caller_of = |path: &str, changed, is_destructive| {
        attribute(calls, &Sighting { path: &absolute(&root, path), changed, is_destructive }, now)
    };
    let mut steps: BTreeMap<Option<usize>, Step> = BTreeMap::new();
    if let Some(undo) = undo {
        steps.insert(None, undo.into_step());
    }
    let users_commit = takes_in_users_work(scan, &in_git);
    set_aside(scan, &differences);
    let mut judge = LossJudge::new(scan, &differences, &in_git);
    let renamed = authors_by_inode(&differences);
    let old_inodes: HashSet<u64> = differences
        .iter()
        .filter_map(|difference| Some(difference.old.as_ref()?.stamp.inode))
        .collect();
    let mut authors = Vec::new();
    for difference in differences {
        let changed = difference.new.as_ref().map(|new| new.stamp.changed);
        // Work that went into a new commit only looks as if it had been put back to git's version.
        let is_destructive =
            difference.is_destructive() && !in_git.new.files.contains(&difference.path);
        let caller = caller_of(&difference.path, changed, is_destructive);
        let call = caller.map(|index| &calls[index]);
        // A call that moves a file in, or stops git ignoring it, has not made it. No undo removes it.
        if let (None, Some(new), Some(call)) = (&difference.old, &difference.new, call)
            && !old_inodes.contains(&new.stamp.inode)
            && is_older_than(scan, &difference.path, call)
        {
            let is_touched = new.stamp.changed + CLOCK_TICK >= call.began;
            let author = author_after(
                scan,
                &difference,
                Some(call).filter(|_| is_touched),
                is_undo,
                &renamed,
            );
            authors.push((difference.path, author));
            continue;
        }
        authors.push((
            difference.path.clone(),
            author_after(scan, &difference, call, is_undo, &renamed),
        ));
        if difference.is_record() && !is_worth_recording(scan, &difference, &in_git) {
            continue;
        }
        let is_loss = call.is_some_and(|call| judge.is_loss(scan, &difference, call));
        step_for(&mut steps, calls, caller).changes.push(difference.into_change(is_loss));
    }
    for (path, staged) in std::mem::take(&mut in_git.unstaged) {
        if !in_git.new.files.contains(&path) {
            let is_superseded =
                scan.state.entries.get(&path).is_some_and(|now| now.role != Role::Committed);
            let caller = caller_of(&path, None, !is_superseded);
            let old = scan.before.get(&path).and_then(Option::as_ref);
            let is_users = old.is_none_or(|old| old.author == Author::User);
            let is_loss = caller.is_some() && is_users && !is_superseded;
            let path = format!("{path}.staged");
            let change =
                Change { path, before: Some(staged), after: None, worth: Worth::Users, is_loss };
            step_for(&mut steps, calls, caller).changes.push(change);
        }
    }
    for step in steps.values_mut() {
        add_database_partners(scan, step);
    }
    for (path, author) in authors {
        if let Some(entry) = scan.state.entries.get_mut(&path) {
            (entry.author, entry.is_as_user_left_it) = author;
        }
    }
    for tree in in_git.broken {
        let caller = caller_of(&join(&tree, ".git"), None, true);
        // The `.git` of a linked work tree or a submodule is only a pointer.
        let old = scan.before.get(&join(&tree, ".git")).and_then(Option::as_ref);
        let is_no_loss =
            old.is_some_and(|old| old.author != Author::User || !old.version.is_folder());
        let step = step_for(&mut steps, calls, caller);
        if !is_no_loss {
            step.broken.push(tree);
        }
    }
    for mut lost in in_git.lost {
        lost.is_loss &= !scan.state.agents_commits.iter().any(|(id, _)| *id == lost.commit);
        let caller = caller_of(&join(&lost.tree, ".git"), None, true);
        step_for(&mut steps, calls, caller).refs.push(lost);
    }
    if !users_commit && let Some(index) = caller_of(".git", None, false) {
        let own = in_git.new.ids.into_iter().filter(|(_, is_original)| *is_original);
        let commits = &mut scan.state.agents_commits;
        commits.extend(own.map(|(id, _)| (id, author_of(&calls[index]))));
        commits.drain(..commits.len().saturating_sub(MAX_AGENTS_COMMITS));
    }
    let is_empty =
        |step: &Step| step.changes.is_empty() && step.refs.is_empty() && step.broken.is_empty();
    steps.into_values().filter(|step| is_undo || !is_empty(step)).collect()
}

fn is_older_than(scan: &Scan, path: &str, call: &OpenCall) -> bool {
    let born = scan.on_disk(path).symlink_metadata().and_then(|metadata| metadata.created());
    born.is_ok_and(|born| {
        born < UNIX_EPOCH + Duration::from_nanos(call.began.saturating_sub(CLOCK_TICK))
    })
}

/// Most of git's own files change all the time, and are only of use for mending a repository.
fn is_worth_recording(scan: &Scan, difference: &Difference, in_git: &InGit) -> bool {
    let path = difference.path.as_str();
    let is_of_removed_tree = |folder: &str| {
        parent(folder).is_some_and(|above| above.ends_with(".git/worktrees"))
            && !scan.state.entries.contains_key(folder)
    };
    is_users_record(path)
        || ancestors(path).any(is_of_removed_tree)
        || in_git.broken.iter().any(|tree| is_within(&join(tree, ".git"), path))
}

fn step_for<'a>(
    steps: &'a mut BTreeMap<Option<usize>, Step>,
    calls: &[OpenCall],
    caller: Option<usize>,
) -> &'a mut Step {
    steps.entry(caller).or_insert_with(|| match caller {
        Some(index) => Cause::of_call(&calls[index]).into_step(),
        None => Cause::new(Actor::User).into_step(),
    })
}

/// A database is restored together with its log, so a step that has one of them names both.
fn add_database_partners(scan: &Scan, step: &mut Step) {
    let changed: HashSet<&String> = step.changes.iter().map(|change| &change.path).collect();
    let mut partners = Vec::new();
    for change in &step.changes {
        let path = database_partner(&change.path);
        if !changed.contains(&path)
            && let Some(entry) = scan.state.entries.get(&path)
        {
            let version = Some(entry.version.clone());
            partners.push(Change {
                path,
                before: version.clone(),
                after: version,
                worth: change.worth,
                is_loss: false,
            });
        }
    }
    step.changes.extend(partners);
}
