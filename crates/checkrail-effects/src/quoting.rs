//! Tells what a call spells out from what was read out of a file, which nothing may quote.
//!
//! Following a file's text through every cut, case change and substitution would miss a route
//! sooner or later. So the call is traced again with every file withheld: an effect that comes out
//! the same holds nothing of any file, and every other is marked.

use std::collections::HashSet;

use crate::disk::{Disk, FileKind};
use crate::effect::{Effect, Op};
use crate::path;
use crate::text::{UNKNOWN_TEXT, is_exact};

/// `blind` are the effects of the same call with every file withheld.
pub(crate) fn mark(effects: &mut [Effect], blind: &[Effect]) {
    let spelled_out: HashSet<&Op> = blind.iter().map(|effect| &effect.op).collect();
    for effect in effects {
        effect.from_file = !spelled_out.contains(&effect.op);
    }
}

impl Effect {
    /// As much of one of this effect's paths as may be shown. The name of something that is on the
    /// disk is no secret of the file that mentions it, and it is what a person needs to know.
    pub fn quotable_path(&self, file: &str, disk: &dyn Disk) -> String {
        if !self.from_file {
            return file.to_owned();
        }
        if !file.is_empty() && !file.starts_with('/') {
            return UNKNOWN_TEXT.to_owned();
        }
        // From the top down, so that nothing is looked up below what is not there.
        let exists = |start: &str| disk.kind(start).is_some_and(|kind| kind != FileKind::Unknown);
        let mut existing = String::new();
        let ends = file.match_indices('/').map(|(at, _)| at).chain([file.len()]);
        for end in ends.filter(|end| *end > 0) {
            let start = &file[..end];
            if !is_exact(start) || !exists(start) {
                return path::join(&format!("{existing}/"), UNKNOWN_TEXT);
            }
            start.clone_into(&mut existing);
        }
        existing
    }
}
