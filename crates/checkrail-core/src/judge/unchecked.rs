//! Turns the questions that git or the disk left unanswered into findings.

use checkrail_effects::{Change, Effect, Obstacle, Op, Unchecked};

use super::Judge;

const UNCHECKED: &str = "files.unchecked";
/// It holds for every edit until the cause is mended, so a session is told only once.
pub const UNCHECKED_EDIT: &str = "files.unchecked-edit";

impl Judge<'_> {
    /// For what went unanswered while the call's effects were worked out.
    pub(super) fn report_unchecked_reading(&mut self) {
        for unchecked in self.facts.take_unchecked() {
            // What a closed folder holds has become an unknown path in the effects, and is judged
            // there. So `sudo ls /root/*` passes, while `sudo rm /root/*` does not.
            if unchecked.obstacle != Obstacle::ClosedFolder {
                self.fire_unchecked(UNCHECKED, &unchecked);
            }
        }
    }

    pub(super) fn report_unchecked(&mut self) {
        for unchecked in self.facts.take_unchecked() {
            self.fire_unchecked(UNCHECKED, &unchecked);
        }
    }

    /// An edit or a move loses nothing, whatever the answer would have been.
    pub(super) fn report_unchecked_harm(&mut self, effect: &Effect) {
        let is_harmless = matches!(
            effect.op,
            Op::Write { change: Change::Edit | Change::Append, .. } | Op::Move { .. }
        );
        for unchecked in self.facts.take_unchecked() {
            self.fire_unchecked(if is_harmless { UNCHECKED_EDIT } else { UNCHECKED }, &unchecked);
        }
    }

    pub(super) fn report_unchecked_edits_except(&mut self, harmless: Obstacle) {
        for unchecked in self.facts.take_unchecked() {
            if unchecked.obstacle != harmless {
                self.fire_unchecked(UNCHECKED_EDIT, &unchecked);
            }
        }
    }

    /// For a search of the judge's own that stops at a limit.
    pub(super) fn report_cut_short(&mut self, path: &str, cause: String) {
        let unchecked = Unchecked { obstacle: Obstacle::Disk, path: path.to_owned(), cause };
        self.fire_unchecked(UNCHECKED, &unchecked);
    }

    fn fire_unchecked(&mut self, rule: &str, unchecked: &Unchecked) {
        let place = self.places.show(&unchecked.path);
        let evidence = match unchecked.obstacle {
            Obstacle::Git => format!("git could not be asked in `{place}` ({unchecked})"),
            Obstacle::ClosedFolder | Obstacle::Disk => {
                format!("`{place}` could not be read ({unchecked})")
            }
        };
        self.report.add_builtin(rule, self.current, Some(&unchecked.path), &evidence);
    }
}
