//! Copies what a call would destroy, and afterwards keeps only what it really took.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::time::{Duration, Instant};

use checkrail_core::event::{Call, Event};
use checkrail_core::judge::{Staged, Stakes};
use checkrail_core::{Action, Facts, Finding, Verdict};
use checkrail_effects::text::to_path;

use super::{Guard, excerpt};
use crate::last_resort;
use crate::store::Save;
use crate::workspace::changed_at;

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
            || !destroys && stakes.edited.is_empty() && stakes.recoveries.is_empty()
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
        let mut files: BTreeMap<&str, Option<&Staged>> =
            stakes.edited.iter().map(|path| (path.as_str(), None)).collect();
        for file in &stakes.destroyed {
            let staged = files.entry(&file.path).or_default();
            *staged = staged.or(file.staged.as_ref());
        }
        let megabytes = limits.call_megabytes.min(limits.total_megabytes);
        if stakes.incomplete {
            return Err(io::Error::other("there are too many files"));
        } else if files.keys().map(|path| size(path)).sum::<u64>() > u64::from(megabytes) << 20 {
            return Err(io::Error::other(format!("it is more than {megabytes} MB")));
        }
        if stakes.companions.iter().map(|path| size(path)).sum::<u64>() <= MAX_COMPANION_BYTES {
            stakes.companions.iter().for_each(|path| _ = files.entry(path).or_default());
        }
        last_resort::allow(limits.call_seconds + 2);
        let deadline = Instant::now() + Duration::from_secs(limits.call_seconds.into());
        let mut saver = self.workspace.store.begin_save(save)?;
        for (path, staged) in files {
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
            saver.add(path, staged).map_err(|error| {
                io::Error::other(format!("{}: {error}", self.workspace.places().show(path)))
            })?;
        }
        let save = saver.finish()?;
        drop(saver);
        // The copy is made. A sweep that fails is tried again by the next call.
        self.workspace.store.expire(limits).ok();
        Ok(save)
    }

    pub(super) fn discard(&self, save: Save) -> io::Result<()> {
        self.workspace.store.write_save(&Save { files: Vec::new(), recoveries: Vec::new(), ..save })
    }

    /// Drops the files that the call left alone. `ran` is false if it never reported a result.
    pub(super) fn settle(&self, name: &str, ran: bool) -> io::Result<()> {
        let Some(mut save) =
            self.workspace.store.save_named(&self.workspace.places().project, name)
        else {
            return Ok(());
        };
        // After a question with no result, a changed file is more likely someone's later edit.
        let was_refused = save.asked && !ran;
        save.files.retain(|file| match fs::symlink_metadata(to_path(&file.path)) {
            Ok(metadata) => changed_at(&metadata) != file.changed && !was_refused,
            Err(_) => file.content.is_some() || !was_refused,
        });
        save.recoveries.retain(|_| !was_refused);
        save.settled = true;
        self.workspace.store.write_save(&save)
    }

    /// At the end of a turn, a call that has not reported back never will.
    pub(super) fn settle_abandoned(&self) -> io::Result<()> {
        let abandoned = self.session.abandon_calls();
        abandoned
            .iter()
            .filter_map(|pending| pending.save.as_ref())
            .try_for_each(|name| self.settle(name, false))
    }
}
