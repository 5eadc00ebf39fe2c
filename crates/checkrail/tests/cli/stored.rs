//! What earlier versions stored, in `tests/stored/`. Every later version has to open all of it.

use sha2::{Digest, Sha256};

use crate::support::{Sandbox, repository_file};

/// The fixtures name this home, and files are filed under a digest of their project's path.
const HOME: &str = "/home/dev";

fn unpack(version: &str) -> Sandbox {
    let (sandbox, top) = (Sandbox::new(), repository_file(&format!("tests/stored/{version}")));
    let digest = |path: &str| hex::encode(&Sha256::digest(path)[..16]);
    let (old, new) =
        (digest(&format!("{HOME}/project")), digest(sandbox.project.to_str().unwrap()));
    for file in
        walkdir::WalkDir::new(&top).into_iter().flatten().filter(|it| it.file_type().is_file())
    {
        let name = file.path().strip_prefix(&top).unwrap().to_str().unwrap().replace(&old, &new);
        let bytes = match String::from_utf8(std::fs::read(file.path()).unwrap()) {
            Ok(text) => text.replace(HOME, sandbox.home.to_str().unwrap()).into_bytes(),
            Err(binary) => binary.into_bytes(),
        };
        sandbox.write(&format!("../.local/state/checkrail/{name}"), bytes);
    }
    sandbox.write("../.config/checkrail/config.toml", "[undo]\nkeep_days = 100000\n");
    sandbox
}

#[test]
fn version_1_opens_whole() {
    let sandbox = unpack("v1");
    let stored = sandbox.sh("cat ../.local/state/checkrail/journal/*");
    let read = sandbox.checkrail(&["log", "--events", "--json"]).ok().json();
    assert_eq!(read.as_array().unwrap().len(), stored.lines().count());
    for line in stored.lines() {
        assert!(read.as_array().unwrap().contains(&serde_json::from_str(line).unwrap()), "{line}");
    }
    let total = &sandbox.checkrail(&["report", "--json"]).ok().json()["total"];
    assert_eq!(
        serde_json::json!([total["calls"], total["errors"], total["categories"]]),
        serde_json::json!([4, 1, {"docs": 1}])
    );
    assert_eq!(sandbox.checkrail(&["grade", "one", "--json"]).json()["grade"], 0.75);
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(
        sandbox.sh("cat notes/ideas.md; stat -c %a notes/run.sh; readlink notes/latest"),
        "The only copy.\n755\nideas.md\n"
    );
    sandbox.write("checkrail.toml", "[override.\"git.force-push\"]\naction = \"pass\"\n");
    sandbox.expect(&[("git push --force origin main", "pass")]);
}

/// Format 2 adds checkpoints and chunks. One call has removed the files, and the next the repository.
#[test]
fn version_2_opens_whole() {
    let sandbox = unpack("v2");
    assert_eq!(sandbox.checkrail(&["log", "--json"]).ok().json().as_array().unwrap().len(), 4);
    assert!(sandbox.checkrail(&["diff"]).ok().stdout.contains("-The only copy."));
    sandbox.checkrail(&["undo", "--session"]).ok();
    assert_eq!(
        sandbox.sh(
            "cat README.md notes/latest; stat -c %a notes/run.sh; git log --format=%s; git fsck"
        ),
        "Committed.\nThe only copy.\n755\nStart\n"
    );
}
