//! Decides what a rewind does with each file. It changes nothing.

use std::collections::BTreeMap;

use checkrail_core::checkpoints::history::Stretch;
use checkrail_core::checkpoints::{Bytes, Version, database_partner};
use checkrail_engine::guardrails::checkpoints::Contents;
use checkrail_engine::store::State;

/// Larger files are not merged.
const MAX_MERGED: u64 = 8 << 20;

#[derive(Debug, Clone)]
pub enum Remedy {
    Restore(Version),
    /// The user's later edits, without the call's.
    Merge {
        text: Vec<u8>,
        mode: u32,
    },
    Remove,
    /// The user has changed the file since, so the old version goes beside it.
    PutBeside(Version),
    /// The user has changed a file that the call made.
    Keep,
    NoCopy,
}

pub struct Planner<'a> {
    pub contents: &'a Contents<'a>,
    pub state: &'a State,
    /// The user has named both the call and the files, so those are put in place whatever is there.
    pub is_insisting: bool,
}

impl<'a> Planner<'a> {
    pub fn plan(&self, stretches: &BTreeMap<&'a str, Vec<Stretch>>) -> BTreeMap<&'a str, Remedy> {
        let mut plan = BTreeMap::new();
        for (&path, stretches) in stretches {
            plan.extend(self.remedy(path, stretches).map(|remedy| (path, remedy)));
        }
        for (&log, of_log) in stretches {
            if let Some((&database, of_database)) =
                log.strip_suffix("-wal").and_then(|name| stretches.get_key_value(name))
            {
                self.plan_database((database, of_database), (log, of_log), &mut plan);
            }
        }
        // Half of a database with the other half from another time would be a damaged one.
        for (log, entry) in self.state.entries.iter().filter(|(log, _)| log.ends_with("-wal")) {
            let is_foreign = entry.version.size() > 0 && !stretches.contains_key(log.as_str());
            if is_foreign
                && matches!(plan.get(database_partner(log).as_str()), Some(Remedy::Restore(_)))
            {
                plan.insert(log, if self.is_insisting { Remedy::Remove } else { Remedy::Keep });
            }
        }
        for (&path, stretches) in stretches {
            if matches!(
                plan.get(database_partner(path).as_str()),
                Some(Remedy::PutBeside(_) | Remedy::Keep)
            ) {
                match stretches[0].before {
                    Some(before) => plan.insert(path, Remedy::PutBeside(before.clone())),
                    None => plan.remove(path),
                };
            }
        }
        plan
    }

    /// Closing a database moves its log into it. That changes both files and no row, so it is no edit.
    fn plan_database(
        &self,
        (database, of_database): (&'a str, &[Stretch]),
        (log, of_log): (&'a str, &[Stretch]),
        plan: &mut BTreeMap<&'a str, Remedy>,
    ) {
        let present = |path: &str| self.state.entries.get(path).map(|entry| &entry.version);
        let rows = |main: Option<&Version>, log| self.contents.database(database, main?, log);
        let (Some(main), Some(logged)) = (of_database.last(), of_log.last()) else { return };
        let Some(oldest) = of_database[0].before.filter(|_| of_log[0].before != logged.after)
        else {
            return;
        };
        let now = rows(present(database), present(log));
        if now.is_some() && now == rows(Some(oldest), of_log[0].before) {
            plan.remove(database);
            plan.remove(log);
        } else if of_database.len() == 1 && now.is_some() && now == rows(main.after, logged.after) {
            plan.insert(database, self.if_held(oldest, Remedy::Restore));
            match (of_log[0].before, present(log)) {
                (Some(before), _) => plan.insert(log, self.if_held(before, Remedy::Restore)),
                (None, Some(_)) => plan.insert(log, Remedy::Remove),
                (None, None) => plan.remove(log),
            };
        } else if !plan.contains_key(database) && present(database) != Some(oldest) {
            plan.insert(database, self.if_held(oldest, Remedy::PutBeside));
        }
    }

    /// Takes the stretches back one by one, from the newest. `None` if there is nothing to do.
    fn remedy(&self, path: &str, stretches: &[Stretch]) -> Option<Remedy> {
        let present = self.state.entries.get(path).map(|entry| &entry.version);
        let oldest = stretches.first()?.before;
        if self.contents.are_same(path, present, oldest) {
            return None;
        }
        let mut version = present;
        let mut merged: Option<Vec<u8>> = None;
        for stretch in stretches.iter().rev() {
            let is_as_left = merged.is_none() && self.is_same(path, version, stretch.after);
            let is_folder = version.is_some_and(Version::is_folder)
                && stretch.before.is_some_and(Version::is_folder);
            if is_as_left || self.is_insisting {
                version = stretch.before;
            } else if is_folder || self.contents.are_same(path, stretch.before, stretch.after) {
                // Nothing of this stretch is left to take back.
            } else if let Some(text) = self.merge(path, stretch, version, merged.as_deref()) {
                merged = Some(text);
            } else if !stretch.is_followed_by_user || version.is_none() && stretch.has_loss {
                version = stretch.before;
                merged = None;
            } else if version.is_some() {
                return Some(
                    oldest.map_or(Remedy::Keep, |oldest| self.if_held(oldest, Remedy::PutBeside)),
                );
            }
        }
        match (merged, version) {
            (Some(text), Some(Version::File { mode, .. })) => {
                Some(Remedy::Merge { text, mode: *mode })
            }
            _ if version == present && version.is_none_or(Version::can_be_restored) => None,
            (_, Some(version)) => Some(self.if_held(version, Remedy::Restore)),
            (_, None) => Some(Remedy::Remove),
        }
    }

    /// Files too large to copy are told apart only by their sizes. Neither is ever overwritten.
    fn is_same(&self, path: &str, left: Option<&Version>, right: Option<&Version>) -> bool {
        left == right || self.contents.are_same(path, left, right)
    }

    fn if_held(&self, version: &Version, remedy: fn(Version) -> Remedy) -> Remedy {
        if self.contents.has(version) { remedy(version.clone()) } else { Remedy::NoCopy }
    }

    /// The present text without what `stretch` did to it. `None` if the two collide, or are not text.
    fn merge(
        &self,
        path: &str,
        stretch: &Stretch,
        present: Option<&Version>,
        merged: Option<&[u8]>,
    ) -> Option<Vec<u8>> {
        let text = |version: Option<&Version>| match version? {
            file @ Version::File {
                bytes: Bytes::Copy(_) | Bytes::Blob(_),
                size: ..=MAX_MERGED,
                ..
            } => self.contents.read(path, file).ok().filter(|bytes| !bytes.contains(&0)),
            _ => None,
        };
        let present = merged.map(<[u8]>::to_vec).or_else(|| text(present))?;
        diffy::merge_bytes(&text(stretch.after)?, &present, &text(stretch.before)?).ok()
    }
}
