//! The real disk and git, as the facts that the pure crates ask for.

pub mod lesson_files;
mod programs;
mod reuse;
mod settings;
pub mod sign_files;
pub mod text_files;

use std::cell::OnceCell;
use std::fs::{self, File, FileType};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use checkrail_core::event::{Event, Kind};
use checkrail_core::history::History;
use checkrail_core::secrets::is_secret_name;
use checkrail_core::{Facts, Places, Times};
use checkrail_effects::text::{from_bytes, from_os, to_path};
use checkrail_effects::{Disk, FileKind, GitError, path};
pub use lesson_files::Library;
pub use programs::quiet_git;
pub use reuse::{Site, Stamp};
pub use settings::{CONFIG_NAME, Settings};

use crate::environment;
use crate::store::{Session, Store};

pub struct Workspace {
    pub cwd: String,
    places: Places,
    pub(crate) store: Store,
    session_id: Option<String>,
    history: OnceCell<History>,
    timeout: Duration,
    only_config: Option<PathBuf>,
}

impl Workspace {
    /// The project around the current folder, outside any agent session.
    pub fn here() -> std::io::Result<Self> {
        let cwd = from_os(std::env::current_dir()?);
        Ok(Self::new(&cwd, &cwd, None))
    }

    pub fn for_event(event: &Event) -> Self {
        let own_folder = || from_os(std::env::current_dir().unwrap_or_default());
        let cwd = if event.cwd.starts_with('/') {
            event.cwd.clone()
        } else {
            path::join(&own_folder(), &event.cwd)
        };
        // An agent that changes to another folder does not make that folder its project.
        let remembered = Store::open().session(&event.session).project();
        let start = remembered.or(environment::launch_folder().map(from_os));
        let mut workspace = Self::new(&cwd, start.as_ref().unwrap_or(&cwd), Some(&event.session));
        if matches!(event.kind, Kind::Call(_)) {
            workspace.timeout = Duration::from_secs(6);
        }
        workspace
    }

    fn new(cwd: &str, start: &str, session: Option<&str>) -> Self {
        let real = |folder: PathBuf| resolve(&from_os(folder));
        let store = Store::open();
        let mut temporary = ["/tmp", "/var/tmp", "/dev/shm"].map(str::to_owned).to_vec();
        if cfg!(target_os = "macos") {
            temporary.extend(
                ["/private/tmp", "/private/var/tmp", "/private/var/folders"].map(str::to_owned),
            );
        }
        temporary.extend(environment::temporary().map(real).filter(|folder| folder != "/"));
        let places = Places {
            project: String::new(),
            home: real(environment::home()),
            temporary,
            own: [real(store.root.clone())]
                .into_iter()
                .chain(std::env::current_exe().map(from_os))
                .collect(),
            config: real(environment::config_home().join("checkrail")),
        };
        let mut workspace = Self {
            cwd: cwd.to_owned(),
            places,
            store,
            session_id: session.map(str::to_owned),
            history: OnceCell::new(),
            timeout: Duration::from_secs(20),
            only_config: None,
        };
        workspace.places.project = workspace.find_project(&resolve(start));
        workspace
    }

    /// The git work tree, or else the nearest folder with a config, or else `start` itself. A
    /// repository of dotfiles does not make the whole home folder one project.
    fn find_project(&self, start: &str) -> String {
        let is_home = |folder: &str| path::contains(folder, &self.places.home);
        let configured = || {
            let mut folders = path::ancestors(start).take_while(|folder| !is_home(folder));
            folders
                .find(|folder| self.kind(&path::join(folder, CONFIG_NAME)).is_some())
                .map(str::to_owned)
        };
        self.work_tree(start)
            .filter(|tree| !is_home(tree))
            .or_else(configured)
            .unwrap_or_else(|| start.to_owned())
    }

    pub fn project(&self) -> PathBuf {
        to_path(&self.places.project)
    }

    pub(crate) fn has_session(&self) -> bool {
        self.session_id.is_some()
    }

    pub(crate) fn session(&self) -> Session {
        self.store.session(self.session_id.as_deref().unwrap_or_default())
    }

    /// A path as a person would write it.
    pub fn show(&self, file: &Path) -> String {
        self.places.show(&from_os(file))
    }
}

fn resolve(file: &str) -> String {
    if let Ok(real) = fs::canonicalize(to_path(file)) {
        return from_os(real);
    }
    // Resolve as much as exists, following even a link whose target is missing.
    let (mut done, mut links) = ("/".to_owned(), 0);
    let mut waiting: Vec<String> = file.rsplit('/').map(str::to_owned).collect();
    while let Some(name) = waiting.pop() {
        if done.len() > libc::PATH_MAX as usize {
            return path::normalise(file);
        }
        let next = path::normalise(&path::join(&done, &name));
        match fs::read_link(to_path(&next)).map(from_os) {
            Ok(target) if links < 40 => {
                links += 1;
                waiting.extend(target.rsplit('/').map(str::to_owned));
                done = if target.starts_with('/') { "/".to_owned() } else { done };
            }
            _ => done = next,
        }
    }
    done
}

fn kind_of(file_type: FileType) -> FileKind {
    match file_type {
        it if it.is_dir() => FileKind::Directory,
        it if it.is_symlink() => FileKind::Symlink,
        it if it.is_file() => FileKind::File,
        _ => FileKind::Special,
    }
}

/// When a file last changed, in nanoseconds since 1970.
pub(crate) fn changed_at(metadata: &fs::Metadata) -> u64 {
    u64::try_from(i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec()))
        .unwrap_or(0)
}

impl Disk for Workspace {
    fn variable(&self, name: &str) -> Option<String> {
        let is_name = !name.is_empty() && !name.contains(['=', '\0']) && !is_secret_name(name);
        is_name.then(|| std::env::var_os(name)).flatten().map(from_os)
    }

    fn kind(&self, file: &str) -> Option<FileKind> {
        fs::symlink_metadata(to_path(file)).ok().map(|metadata| kind_of(metadata.file_type()))
    }

    fn resolve(&self, file: &str) -> String {
        // These name our own descriptors, not those of the command.
        if ["/dev/fd/", "/dev/std", "/proc/self/"].iter().any(|start| file.starts_with(start)) {
            return path::normalise(file);
        }
        resolve(file)
    }

    fn list(&self, folder: &str) -> Vec<(String, FileKind)> {
        let entries = fs::read_dir(to_path(folder)).into_iter().flatten().flatten();
        let mut entries: Vec<_> = entries
            .filter_map(|it| Some((from_os(it.file_name()), kind_of(it.file_type().ok()?))))
            .collect();
        entries.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        entries
    }

    fn read(&self, file: &str, limit: usize) -> Option<String> {
        // Opening a pipe or a device could block for ever.
        let file = Some(to_path(file)).filter(|file| file.is_file())?;
        let mut bytes = Vec::new();
        File::open(file).ok()?.take(limit as u64).read_to_end(&mut bytes).ok()?;
        Some(from_bytes(&bytes))
    }

    fn members(&self, archive: &str) -> Option<Vec<String>> {
        self.archive_members(archive)
    }

    fn git(&self, folder: &str, args: &[&str]) -> Result<String, GitError> {
        self.git_bytes(folder, args).map(|bytes| from_bytes(&bytes))
    }
}

impl Facts for Workspace {
    fn places(&self) -> &Places {
        &self.places
    }

    fn variable_names(&self) -> Vec<String> {
        std::env::vars_os()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, _)| from_os(name))
            .collect()
    }

    fn times(&self, file: &str) -> Option<Times> {
        let metadata = fs::symlink_metadata(to_path(file)).ok()?;
        let born = metadata
            .created()
            .or_else(|_| metadata.modified())
            .ok()?
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        Some(Times {
            born: u64::try_from(born.as_nanos()).unwrap_or(0),
            changed: changed_at(&metadata),
        })
    }

    fn history(&self) -> &History {
        self.history.get_or_init(|| {
            self.session_id.as_ref().map(|_| self.session().history()).unwrap_or_default()
        })
    }
}
