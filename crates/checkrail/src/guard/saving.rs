//! Copies what a call would destroy, and afterwards notes what it had changed by its end.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::time::{Duration, Instant};

use checkrail_core::event::{Call, Event};
use checkrail_core::judge::{Fate, Stakes};
use checkrail_core::{Action, Facts, Finding, Verdict};
use checkrail_effects::repo::Staged;
use checkrail_effects::text::to_path;

use super::{Guard, excerpt};
use crate::last_resort;
use crate::store::Save;

/// Committed files are copied along with the rest only while that is cheap.
const MAX_COMPANION_BYTES: u64 = 16 << 20;

impl Guard<'_> {
    /// Makes the copies, and adds to the verdict whether the call can be undone.
    pub(super) fn save(
        &self,
        event: &Event,
        call: &Call,
        stakes: &Stakes,
        verdict: &mut Verdict,
    ) -> Option<Save> {
        let destroys = !stakes.destroyed.is_empty();
        if verdict.action() == Action::Deny
            || !destroys
                && stakes.edited.is_empty()
                && stakes.companions.is_empty()
                && stakes.recoveries.is_empty()
        {
            return None;
        }
        let mut save = Save::new(
            &self.workspace.places().project,
            &event.session,
            excerpt(call.subject(), 500),
        );
        if !matches!(call.input, checkrail_effects::Input::Shell { .. }) {
            save.command =
                format!("{} {}", call.tool, save.command.lines().next().unwrap_or_default());
        }
        save.asked = verdict.action() == Action::Ask;
        save.recoveries.clone_from(&stakes.recoveries);
        match self.copy(save, stakes) {
            Ok(save) => {
                if destroys && !stakes.uncertain {
                    verdict.undo = Some(save.id.clone());
                }
                Some(save)
            }
            Err(error) => {
                let (action, what) = if destroys {
                    (Action::Ask, "This cannot be undone")
                } else {
                    (Action::Warn, "This edit cannot be undone")
                };
                if destroys || self.session.is_first("edit not saved") {
                    let message = format!("{what}, because no copy could be made: {error}.");
                    verdict.findings.push(Finding::new("undo.unavailable", action, &message));
                }
                None
            }
        }
    }

    fn copy(&self, save: Save, stakes: &Stakes) -> io::Result<Save> {
        let limits = self.settings.policy.undo;
        let size = |path: &str| fs::symlink_metadata(to_path(path)).map_or(0, |it| it.len());
        let mut files: BTreeMap<&str, (Option<&Staged>, Fate)> = BTreeMap::new();
        for file in &stakes.destroyed {
            let (staged, fate) = files.entry(&file.path).or_insert((None, file.fate));
            *staged = staged.or(file.staged.as_ref());
            // After two different changes, nothing is known of what will be there.
            if *fate != file.fate {
                *fate = Fate::Overwritten;
            }
        }
        for path in &stakes.edited {
            files.entry(path).or_insert((None, Fate::Edited));
        }
        let megabytes = limits.call_megabytes.min(limits.total_megabytes);
        if stakes.incomplete {
            return Err(io::Error::other("there are too many files"));
        } else if files.keys().map(|path| size(path)).sum::<u64>() > u64::from(megabytes) << 20 {
            return Err(io::Error::other(format!("it is more than {megabytes} MB")));
        }
        if stakes.companions.iter().map(|path| size(path)).sum::<u64>() <= MAX_COMPANION_BYTES {
            for path in &stakes.companions {
                files.entry(path).or_insert((None, Fate::Edited));
            }
        }
        last_resort::allow(limits.call_seconds + 2);
        let deadline = Instant::now() + Duration::from_secs(limits.call_seconds.into());
        let mut saver = self.workspace.store.begin_save(save)?;
        for (path, (staged, fate)) in files {
            if Instant::now() >= deadline {
                return Err(io::Error::other(format!(
                    "it takes more than {} seconds",
                    limits.call_seconds
                )));
            }
            let read = |it: &Staged| {
                self.workspace
                    .git_bytes(&it.work_tree, &["cat-file", "blob", &it.object])
                    .map(|bytes| (bytes, it.mode))
            };
            let staged = staged.map(read).transpose().map_err(io::Error::other)?;
            saver.add(path, staged, fate).map_err(|error| {
                io::Error::other(format!("{}: {error}", self.workspace.places().show(path)))
            })?;
        }
        let save = saver.finish()?;
        drop(saver);
        // The copy is made. A sweep that fails is tried again by the next call.
        self.workspace.store.expire(&save.project, limits).ok();
        Ok(save)
    }

    /// Notes which of a save's files are still as they were. No copy is dropped: the call may yet
    /// take them, from the background or after a late yes.
    pub(super) fn note_spared(&self, name: &str, has_result: bool) -> io::Result<()> {
        let store = &self.workspace.store;
        let Some(mut save) = store.save_named(&self.workspace.places().project, name)? else {
            return Ok(());
        };
        for file in &mut save.files {
            file.was_spared = file.is_unchanged();
        }
        save.settled |= has_result;
        store.write_save(&save)
    }

    pub(super) fn end_turn(&self) -> io::Result<()> {
        for pending in self.session.end_turn()? {
            if let Some(name) = &pending.save {
                self.note_spared(name, false)?;
            }
        }
        Ok(())
    }
}
