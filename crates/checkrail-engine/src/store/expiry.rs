//! Removes old copies and idle sessions. A project's limits apply to its own copies alone.
//!
//! When room is short, the last copy of the user's work outlives the agent's intermediate versions.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use checkrail_core::checkpoints::{Change, Worth};
use checkrail_core::config::Undo;
use checkrail_effects::text::to_path;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Save, Store, Timeline, age, load_json, read_lines, replace, try_entries, write_json};

const SWEEP_INTERVAL: Duration = Duration::from_hours(6);
const DAY: Duration = Duration::from_hours(24);
const IDLE_SESSION_DAYS: u32 = 30;

/// A project's limits, stored so that a sweep from another project can honour them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Limits {
    keep_days: u32,
    total_megabytes: u32,
}

impl Limits {
    fn bytes(self) -> u64 {
        u64::from(self.total_megabytes) << 20
    }

    fn lifetime(self) -> Duration {
        (DAY * self.keep_days).max(Duration::from_secs(1))
    }

    fn has_expired(self, time: Timestamp) -> bool {
        Timestamp::now().duration_since(time).unsigned_abs() > self.lifetime()
    }
}

/// The order in which copies are given room.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// What is in a project now. It is always kept, being what the next call could destroy.
    Present,
    /// What a call destroyed.
    Lost,
    /// The user's work from before an agent first changed it.
    UsersOwn,
    Intermediate,
}

impl Need {
    fn of(change: &Change) -> Self {
        match change.worth {
            Worth::Users | Worth::UsersOwn | Worth::Records if change.is_loss => Self::Lost,
            Worth::UsersOwn | Worth::Records => Self::UsersOwn,
            _ => Self::Intermediate,
        }
    }
}

/// Objects that are kept or dropped together.
struct Claim {
    need: Need,
    time: Timestamp,
    project: String,
    objects: Vec<String>,
    /// The list of a save, which goes with its objects.
    list: Option<PathBuf>,
}

/// The files of the objects kept so far.
#[derive(Default)]
struct Shelf {
    files: HashSet<String>,
    size: u64,
}

impl Shelf {
    fn size_with(&self, files: &HashMap<String, u64>) -> u64 {
        let new = files.iter().filter(|(name, _)| !self.files.contains(*name));
        self.size + new.map(|(_, size)| size).sum::<u64>()
    }

    fn add(&mut self, files: &HashMap<String, u64>) {
        self.size = self.size_with(files);
        self.files.extend(files.keys().cloned());
    }
}

impl Store {
    fn limits_file(&self, project: &str) -> PathBuf {
        self.file_for("saved/limits", &to_path(project))
    }

    /// Nothing expires by age in a project that has not stated its limits.
    fn limits_of(&self, project: &str) -> io::Result<Limits> {
        let unknown =
            Limits { keep_days: u32::MAX, total_megabytes: Undo::default().total_megabytes };
        Ok(load_json(&self.limits_file(project))?.unwrap_or(unknown))
    }

    /// How many bytes the copies of all projects take.
    pub fn space_used(&self) -> u64 {
        read_lines::<u64>(&self.usage_file()).iter().sum()
    }

    /// Notes a project's limits, and sweeps if they may be passed or it has been a while.
    pub fn expire(&self, project: &str, undo: Undo) -> io::Result<()> {
        let limits = Limits { keep_days: undo.keep_days, total_megabytes: undo.total_megabytes };
        let limits_file = self.limits_file(project);
        if !matches!(load_json::<Limits>(&limits_file), Ok(Some(stored)) if stored == limits) {
            write_json(&limits_file, &limits)?;
        }
        let is_recent =
            age(&self.swept_file()).is_some_and(|age| age < SWEEP_INTERVAL.min(limits.lifetime()));
        // A store that a sweep has left full is not swept again until it has grown by a tenth.
        let left_by_sweep: u64 = super::read_json(&self.swept_file()).unwrap_or(0);
        let most = limits.bytes().max(left_by_sweep + limits.bytes() / 10);
        if is_recent && self.space_used() <= most {
            return Ok(());
        }
        // If copies are being made or restored just now, a later call sweeps.
        let lock = self.saves_lock()?;
        if lock.try_lock().is_ok() { self.sweep() } else { Ok(()) }
    }

    /// Sweeps at once, after waiting for whatever is making copies.
    pub fn sweep_now(&self) -> io::Result<()> {
        let lock = self.saves_lock()?;
        lock.lock()?;
        self.sweep()
    }

    fn swept_file(&self) -> PathBuf {
        self.root.join("saved/swept")
    }

    /// Anything that cannot be read ends the sweep, since nothing then tells which objects it needs.
    fn sweep(&self) -> io::Result<()> {
        let mut claims = self.claims_of_saves()?;
        let mut mirrored = 0;
        for folder in try_entries(&self.projects_folder())? {
            let Some(project) = load_json(&folder.join("project.json"))? else { continue };
            let timeline = self.timeline(project);
            let limits = self.limits_of(&timeline.project.path)?;
            claims.extend(claims_of(&timeline, limits)?);
            mirrored += sweep_mirrors(&timeline, limits)?;
        }
        let kept = self.shelve(claims)?;
        let mut doomed = try_entries(&self.objects())?;
        doomed.retain(|file| {
            !file.file_name().is_some_and(|name| kept.files.contains(&*name.to_string_lossy()))
        });
        // Lists of chunks go first, so that a kill leaves none that names a missing chunk.
        doomed.sort_by_key(|file| file.extension().is_none());
        for file in doomed {
            fs::remove_file(file)?;
        }
        self.sweep_sessions()?;
        let size = format!("{}\n", kept.size + mirrored);
        replace(&self.usage_file(), size.as_bytes())?;
        replace(&self.swept_file(), size.as_bytes())
    }

    fn claims_of_saves(&self) -> io::Result<Vec<Claim>> {
        let mut claims = Vec::new();
        for list in self.lists()? {
            let Some(save) = load_json::<Save>(&list)? else { continue };
            if self.limits_of(&save.project)?.has_expired(save.time) {
                fs::remove_file(list)?;
                continue;
            }
            let need = if save.destroys() { Need::Lost } else { Need::Intermediate };
            let objects = save.objects().cloned().collect();
            claims.push(Claim {
                need,
                time: save.time,
                project: save.project,
                objects,
                list: Some(list),
            });
        }
        Ok(claims)
    }

    /// Gives each claim room, the most needed and then the newest first.
    fn shelve(&self, mut claims: Vec<Claim>) -> io::Result<Shelf> {
        claims.sort_by_key(|claim| (claim.need, Reverse(claim.time)));
        let mut projects: HashMap<&str, (u64, Shelf)> = HashMap::new();
        for claim in &claims {
            if !projects.contains_key(&*claim.project) {
                projects.insert(
                    &claim.project,
                    (self.limits_of(&claim.project)?.bytes(), Shelf::default()),
                );
            }
        }
        // The past of all projects together stays within the most generous limit.
        let mut total_room = projects.values().map(|(room, _)| *room).max().unwrap_or(0);
        let mut all = Shelf::default();
        for claim in &claims {
            let Some((room, own)) = projects.get_mut(&*claim.project) else { continue };
            let files = self.files_with_sizes(&claim.objects)?;
            let fits = own.size_with(&files) <= *room && all.size_with(&files) <= total_room;
            if claim.need == Need::Present {
                // Many projects' present files must not crowd out what was lost.
                total_room = total_room.max(all.size_with(&files) + *room / 2);
            } else if !fits {
                claim.list.as_ref().map(fs::remove_file).transpose()?;
                continue;
            }
            own.add(&files);
            all.add(&files);
        }
        Ok(all)
    }

    fn files_with_sizes(&self, objects: &[String]) -> io::Result<HashMap<String, u64>> {
        let mut files = HashMap::new();
        for object in objects {
            for name in self.files_of_object(object)? {
                let size = self.objects().join(&name).metadata().map_or(0, |file| file.len());
                files.insert(name, size);
            }
        }
        Ok(files)
    }

    fn sweep_sessions(&self) -> io::Result<()> {
        let is_idle = |path: &Path| age(path).is_none_or(|age| age > DAY * IDLE_SESSION_DAYS);
        for session in try_entries(&self.root.join("sessions"))? {
            if is_idle(&session) && is_idle(&session.join("progress.json")) {
                fs::remove_dir_all(session)?;
            }
        }
        Ok(())
    }
}

/// Also removes the steps that have expired, and all of a project that has not been seen for as long.
fn claims_of(timeline: &Timeline, limits: Limits) -> io::Result<Vec<Claim>> {
    let claim = |need, time, objects| Claim {
        need,
        time,
        project: timeline.project.path.clone(),
        objects,
        list: None,
    };
    let mut claims = Vec::new();
    for (number, steps) in timeline.checkpoints()? {
        if steps.iter().all(|step| limits.has_expired(step.time)) {
            timeline.remove_steps(number)?;
            continue;
        }
        for step in &steps {
            for change in &step.changes {
                // What is there afterwards is the next change's `before`, or is present.
                if let Some(object) = change.before.as_ref().and_then(|before| before.copy()) {
                    claims.push(claim(Need::of(change), step.time, vec![object.to_owned()]));
                }
            }
        }
    }
    let is_idle = age(&timeline.state_file()).is_some_and(|age| age > limits.lifetime());
    if is_idle
        && claims.is_empty()
        && timeline.open_calls()?.iter().all(|call| {
            Timestamp::from_nanosecond(call.began.into())
                .is_ok_and(|began| limits.has_expired(began))
        })
    {
        timeline.clear()?;
    } else if let Some(state) = timeline.state()? {
        let present = state.entries.values().filter_map(|entry| entry.version.copy());
        claims.push(claim(Need::Present, Timestamp::now(), present.map(str::to_owned).collect()));
    }
    Ok(claims)
}

/// Removes the mirrored objects that git itself dropped long ago. Returns the size of those that
/// take room of their own.
fn sweep_mirrors(timeline: &Timeline, limits: Limits) -> io::Result<u64> {
    let Some(state) = timeline.state()? else { return Ok(0) };
    let root = to_path(&timeline.project.path);
    let live: HashMap<PathBuf, PathBuf> = state
        .repositories
        .values()
        .map(|repository| {
            (timeline.mirror_of(&repository.objects), root.join(to_path(&repository.objects)))
        })
        .collect();
    let is_old = |file: &Metadata| {
        Timestamp::from_second(file.ctime()).is_ok_and(|changed| limits.has_expired(changed))
    };
    // A recent step may need any of them, such as one that deleted the repository.
    let mut checkpoints = timeline.checkpoints()?.into_iter().flat_map(|(_, steps)| steps);
    let is_needed = checkpoints
        .any(|step| !step.broken.is_empty() || step.refs.iter().any(|lost| lost.is_loss));
    let mut size = 0;
    for mirror in try_entries(&timeline.mirrors_folder())? {
        for folder in try_entries(&mirror)? {
            for file in try_entries(&folder)? {
                let metadata = file.metadata()?;
                let inside = file.strip_prefix(&mirror).map_err(io::Error::other)?;
                let is_live =
                    live.get(&mirror).is_some_and(|objects| objects.join(inside).exists());
                if metadata.nlink() > 1 {
                    continue;
                }
                if is_live {
                    // A copy on another file system. Its age counts from when git last had it too.
                    fs::set_permissions(&file, metadata.permissions())?;
                } else if !is_needed && is_old(&metadata) {
                    fs::remove_file(file)?;
                    continue;
                }
                size += metadata.len();
            }
        }
    }
    Ok(size)
}
