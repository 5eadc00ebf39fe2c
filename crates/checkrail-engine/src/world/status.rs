//! What differs from the last commit, including what `git status` by itself leaves out.

use checkrail_effects::repo::{Answer, Overlooked, Staged, Standing, Unsaved};
use checkrail_effects::text::from_bytes;
use checkrail_effects::{Disk, FileKind, Obstacle, path};

use super::Workspace;
use super::repo::with_pathspecs;

const SUBMODULE_MODE: u32 = 0o160_000;
/// How many names go on one command line.
const HASHED_AT_ONCE: usize = 500;

pub(crate) struct IndexEntry {
    pub path: String,
    mode: u32,
    pub object: String,
    overlooked: Option<Overlooked>,
}

impl IndexEntry {
    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE
    }

    /// One record of `git ls-files -v --stage`: `TAG MODE OBJECT STAGE\tNAME`.
    fn parse(record: &str, tree: &str) -> Option<Self> {
        let (fields, name) = record.split_once('\t')?;
        let [tag, mode, object, _] = fields.split(' ').collect::<Vec<_>>()[..] else { return None };
        let overlooked = match tag {
            "h" => Some(Overlooked::AssumedUnchanged),
            "S" | "s" => Some(Overlooked::Skipped),
            _ => None,
        };
        let mode = u32::from_str_radix(mode, 8).ok()?;
        Some(Self { path: path::join(tree, name), mode, object: object.to_owned(), overlooked })
    }
}

impl Workspace {
    /// The work tree that holds `folder`, unless git would refuse one of the pathspecs and do nothing.
    pub(super) fn tree_for(&self, folder: &str, pathspecs: &[String]) -> Option<String> {
        let tree = self.work_tree(folder)?;
        let is_refused = |pathspec: &String| {
            let named = path::normalise(&path::join(folder, pathspec));
            let is_outside =
                !path::contains(&tree, &named) && !path::contains(&tree, &self.resolve(&named));
            pathspec.is_empty() || !pathspec.starts_with(':') && is_outside
        };
        if pathspecs.iter().any(is_refused) { None } else { Some(tree) }
    }

    /// The id that git would give the content of each file.
    pub(super) fn hashes(&self, tree: &str, files: &[&str]) -> Answer<Vec<String>> {
        let mut hashes = Vec::new();
        for some in files.chunks(HASHED_AT_ONCE) {
            let printed = self.git(tree, &[&["hash-object", "--"], some].concat())?;
            hashes.extend(printed.lines().map(str::to_owned));
        }
        Ok(hashes)
    }

    pub(super) fn index_entries(
        &self,
        folder: &str,
        pathspecs: &[String],
    ) -> Answer<Vec<IndexEntry>> {
        let Some(tree) = self.tree_for(folder, pathspecs) else { return Ok(Vec::new()) };
        let folder = if pathspecs.is_empty() { &tree } else { folder };
        let args = with_pathspecs(&["ls-files", "-z", "-v", "--stage", "--full-name"], pathspecs);
        let listing = self.git(folder, &args)?;
        let records = listing.split_terminator('\0');
        let entries: Option<Vec<_>> =
            records.map(|record| IndexEntry::parse(record, &tree)).collect();
        entries.ok_or_else(|| self.misunderstood(folder))
    }

    pub(super) fn changes(
        &self,
        folder: &str,
        pathspecs: &[String],
        ignored: bool,
    ) -> Answer<Vec<Unsaved>> {
        Ok(self.changes_and_index(folder, pathspecs, ignored)?.0)
    }

    pub(crate) fn changes_and_index(
        &self,
        folder: &str,
        pathspecs: &[String],
        ignored: bool,
    ) -> Answer<(Vec<Unsaved>, Vec<IndexEntry>)> {
        let Some(tree) = self.tree_for(folder, pathspecs) else {
            return Ok((Vec::new(), Vec::new()));
        };
        let options = [
            "status",
            "--porcelain=v2",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            // Git would run each submodule's own filters. They are looked into below instead.
            "--ignore-submodules=dirty",
            if ignored { "--ignored=matching" } else { "--ignored=no" },
        ];
        let output = self.git_output(folder, &with_pathspecs(&options, pathspecs))?;
        let mut changes = Vec::new();
        for record in from_bytes(&output.stdout).split_terminator('\0') {
            match parse_status(record, &tree) {
                Some(Status::Changed(entry)) => changes.push(entry),
                Some(Status::Nothing) => {}
                None => return Err(self.misunderstood(folder)),
            }
        }
        for closed in from_bytes(&output.stderr).lines().filter_map(closed_folder) {
            changes.push(Unsaved::new(&path::join(&tree, closed), Standing::Untracked));
        }
        let index = self.index_entries(folder, pathspecs)?;
        for submodule in index.iter().filter(|entry| entry.is_submodule()) {
            let is_checked_out = self.kind(&path::join(&submodule.path, ".git")).is_some();
            if is_checked_out && !changes.iter().any(|entry| entry.path == submodule.path) {
                changes.push(Unsaved::new(&submodule.path, Standing::Edited));
            }
        }
        changes.extend(self.overlooked_edits(&tree, &index)?);
        Ok((changes, index))
    }

    /// Edits to files marked `assume-unchanged` or `skip-worktree`.
    fn overlooked_edits(&self, tree: &str, index: &[IndexEntry]) -> Answer<Vec<Unsaved>> {
        let marked = index.iter().filter(|entry| entry.overlooked.is_some());
        let present: Vec<&IndexEntry> =
            marked.filter(|entry| self.kind(&entry.path) == Some(FileKind::File)).collect();
        let mut edited = Vec::new();
        let files: Vec<&str> = present.iter().map(|entry| entry.path.as_str()).collect();
        for (entry, object) in present.iter().zip(self.hashes(tree, &files)?) {
            if object != entry.object {
                let file = Unsaved::new(&entry.path, Standing::Edited);
                edited.push(Unsaved { overlooked: entry.overlooked, ..file });
            }
        }
        Ok(edited)
    }

    pub(super) fn misunderstood(&self, folder: &str) -> checkrail_effects::Unchecked {
        self.unanswered(Obstacle::Git, folder, "its answer was not understood".to_owned())
    }
}

/// Git succeeds without such a folder's files, and says so only in a warning.
fn closed_folder(warning: &str) -> Option<&str> {
    let (folder, _) =
        warning.strip_prefix("warning: could not open directory '")?.rsplit_once("':")?;
    Some(folder.trim_end_matches('/'))
}

enum Status {
    Changed(Unsaved),
    /// A deleted file has nothing more to lose.
    Nothing,
}

/// One record of `git status --porcelain=v2 -z`.
fn parse_status(record: &str, tree: &str) -> Option<Status> {
    let entry = |name: &str, standing| {
        Unsaved::new(&path::join(tree, name.trim_end_matches('/')), standing)
    };
    let (kind, rest) = record.split_once(' ')?;
    match kind {
        "?" => return Some(Status::Changed(entry(rest, Standing::Untracked))),
        "!" => return Some(Status::Changed(entry(rest, Standing::Ignored))),
        "u" => {
            let file = entry(rest.splitn(10, ' ').last()?, Standing::Edited);
            return Some(Status::Changed(Unsaved { is_conflicted: true, ..file }));
        }
        // A header, such as the count of stashes that `status.showStash` adds.
        "#" => return Some(Status::Nothing),
        _ => {}
    }
    let [states, _, _, mode, _, _, object, name] = rest.splitn(8, ' ').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let (in_index, in_tree) = states.split_at_checked(1)?;
    let has_content = |state: &str| matches!(state, "M" | "A" | "T");
    if !has_content(in_index) && !has_content(in_tree) {
        return Some(Status::Nothing);
    }
    let mut file =
        entry(name, if states.contains('A') { Standing::Added } else { Standing::Edited });
    file.fully_staged = in_tree == ".";
    let mode = u32::from_str_radix(mode, 8).ok()?;
    if has_content(in_index) && !file.fully_staged && mode != SUBMODULE_MODE {
        file.staged = Some(Staged { work_tree: tree.to_owned(), object: object.to_owned(), mode });
    }
    Some(Status::Changed(file))
}
