//! Questions about a project's steps, which are in order from the oldest.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Actor, Change, Step, Version, is_within};

pub struct History<'a> {
    pub steps: &'a [Step],
    /// For each id that undos have taken back: the paths that those were limited to.
    undone: HashMap<&'a str, Vec<&'a [String]>>,
}

/// What the chosen steps did to one path, in one stretch that nobody else's change interrupts.
#[derive(Debug)]
pub struct Stretch<'a> {
    pub before: Option<&'a Version>,
    pub after: Option<&'a Version>,
    pub has_loss: bool,
    pub is_followed_by_user: bool,
    pub is_followed_by_call: bool,
}

impl<'a> History<'a> {
    pub fn new(steps: &'a [Step]) -> Self {
        let mut undone: HashMap<&str, Vec<&[String]>> = HashMap::new();
        for step in steps.iter().rev() {
            // An undo that was itself undone has taken nothing back.
            if let Actor::Undo { of, paths } = &step.actor
                && !undone.contains_key(step.id.as_str())
            {
                for id in of {
                    undone.entry(id).or_default().push(paths);
                }
            }
        }
        Self { steps, undone }
    }

    /// Whether what a step did at `path` has been taken back. The empty path asks about all of it.
    fn is_undone_at(&self, step: &Step, path: &str) -> bool {
        let covers = |paths: &&[String]| {
            paths.is_empty() || paths.iter().any(|folder| is_within(folder, path))
        };
        self.undone.get(step.id.as_str()).is_some_and(|undos| undos.iter().any(covers))
    }

    /// The changes of a step that no undo has taken back.
    pub fn standing(&self, step: &'a Step) -> impl Iterator<Item = &'a Change> {
        step.changes.iter().filter(|change| !self.is_undone_at(step, &change.path))
    }

    pub fn is_undone(&self, step: &'a Step) -> bool {
        let has_only_files = step.refs.is_empty() && step.broken.is_empty();
        self.is_undone_at(step, "")
            || has_only_files
                && self.undone.contains_key(step.id.as_str())
                && self.standing(step).next().is_none()
    }

    /// What a call has lost and nothing has brought back. `present` gives what is at a path now.
    pub fn open_losses<'v>(
        &self,
        step: &'a Step,
        present: impl Fn(&str) -> Option<&'v Version>,
    ) -> Vec<String> {
        if step.session().is_none() || self.is_undone(step) {
            return Vec::new();
        }
        let mut lost: Vec<String> =
            step.broken.iter().map(|tree| super::join(tree, ".git")).collect();
        for change in self.standing(step).filter(|change| change.is_loss) {
            let can_be_restored = change.before.as_ref().is_some_and(Version::can_be_restored);
            if can_be_restored && present(&change.path) != change.before.as_ref() {
                lost.push(change.path.clone());
            }
        }
        lost.extend(step.refs.iter().filter(|lost| lost.is_loss).map(|lost| lost.name.clone()));
        lost
    }

    /// `ids`, and the undos that have taken back only those. Together they tell what is left to undo.
    pub fn with_undos_of(&self, ids: &[String]) -> HashSet<String> {
        let mut chosen: HashSet<String> = ids.iter().cloned().collect();
        for step in self.steps {
            if let Actor::Undo { of, .. } = &step.actor
                && of.iter().any(|id| chosen.contains(id))
                && of.iter().all(|id| chosen.contains(id))
            {
                chosen.insert(step.id.clone());
            }
        }
        chosen
    }

    /// What the `chosen` steps did to each path, oldest first.
    pub fn stretches(&self, chosen: &HashSet<String>) -> BTreeMap<&'a str, Vec<Stretch<'a>>> {
        let mut by_path: BTreeMap<&str, Vec<Stretch>> = BTreeMap::new();
        for step in self.steps {
            let is_chosen = chosen.contains(&step.id);
            for change in &step.changes {
                if is_chosen {
                    extend(by_path.entry(&change.path).or_default(), change);
                } else if change.before != change.after {
                    for stretch in by_path.get_mut(change.path.as_str()).into_iter().flatten() {
                        // What an undo wrote may hold the user's edits, merged in.
                        let is_call = step.session().is_some();
                        stretch.is_followed_by_call |= is_call;
                        stretch.is_followed_by_user |= !is_call;
                    }
                }
            }
        }
        by_path
    }
}

fn extend<'a>(stretches: &mut Vec<Stretch<'a>>, change: &'a Change) {
    match stretches.last_mut() {
        Some(last) if !last.is_followed_by_user && !last.is_followed_by_call => {
            last.after = change.after.as_ref();
            last.has_loss |= change.is_loss;
        }
        _ => stretches.push(Stretch {
            before: change.before.as_ref(),
            after: change.after.as_ref(),
            has_loss: change.is_loss,
            is_followed_by_user: false,
            is_followed_by_call: false,
        }),
    }
}
