//! Which files a project may have checkrail read. One outside it may be a link to credentials.

use std::path::Path;

use checkrail_core::Facts;
use checkrail_core::config::Policy;
use checkrail_effects::text::from_os;
use checkrail_effects::{Disk, path};

use crate::files::writing::is_in_git_folder;
use crate::world::Workspace;

/// The real path of `file`, if it may be used as `what`. One that needs trust is noted in the policy.
pub fn admit(
    workspace: &Workspace,
    policy: &mut Policy,
    file: &Path,
    what: &str,
) -> Option<String> {
    let places = workspace.places();
    let real = workspace.resolve(&from_os(file));
    let is_projects_own = path::contains(&places.project, &real)
        && !is_in_git_folder(&places.project, &real)
        && !policy.builtin.is_credentials_file(&real, places);
    if is_projects_own {
        return Some(real);
    }
    let trusted = workspace.store.trusted(&workspace.project());
    policy.admit(format!("{what} from {real}"), &trusted).then_some(real)
}

/// The same question, with nothing noted.
pub fn is_admitted(workspace: &Workspace, file: &Path, what: &str) -> bool {
    admit(workspace, &mut Policy::default(), file, what).is_some()
}
