//! `undo` and `diff` over whole turns and sessions, with the user working in between.

use serde_json::json;

use crate::support::{Agent, Sandbox, live_token};
use crate::undo::snapshot;

const POEM: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

fn with_poem() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.write("poem.txt", POEM);
    sandbox
}

#[test]
fn bare_undo_goes_to_the_loss_and_then_back_through_the_calls() {
    let sandbox = with_poem();
    let agent = Agent::start(&sandbox);
    agent.edit("poem.txt", "one", "ONE");
    agent.unseen("rm notes.md");
    agent.edit("poem.txt", "seven", "SEVEN");
    sandbox.checkrail(&["undo"]).ok();
    assert!(sandbox.exists("notes.md") && sandbox.read("poem.txt").contains("SEVEN"));
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(sandbox.read("poem.txt"), POEM.replace("one", "ONE"));
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(sandbox.read("poem.txt"), POEM);
    assert_eq!(sandbox.checkrail(&["undo"]).code, 1);
}

#[test]
fn a_turn_a_session_and_a_span_of_time_are_taken_back() {
    for rest in [&["--session"][..], &["--session", "sess"], &["--since", "1h"], &["--turn"]] {
        let sandbox = with_poem();
        let at_start = snapshot(&sandbox.project);
        let agent = Agent::start(&sandbox);
        agent.edit("README.md", "Project", "First turn");
        agent.run("mkdir -p new/deep && echo x > new/deep/file");
        agent.prompt();
        let after_first = snapshot(&sandbox.project);
        agent.edit("poem.txt", "two", "2");
        agent.unseen("rm -r new; chmod +x poem.txt; echo y > other");
        sandbox.checkrail(&["undo", "--turn"]).ok();
        assert_eq!(snapshot(&sandbox.project), after_first);
        sandbox.checkrail(&[&["undo"], rest].concat()).ok();
        assert_eq!(snapshot(&sandbox.project), at_start, "{rest:?}");
    }
}

#[test]
fn the_users_later_edits_are_merged_or_left_in_place() {
    let sandbox = with_poem();
    let agent = Agent::start(&sandbox);
    agent.edit("poem.txt", "one", "agent");
    agent.edit("notes.md", "Untracked", "Agent's");
    agent.write("made.txt", "by the agent\n");
    sandbox.sh("sed -i s/seven/user/ poem.txt; echo 'User notes.' > notes.md; echo more >> made.txt; echo new > own.txt");
    let edited = snapshot(&sandbox.project);

    let undo = sandbox.checkrail(&["undo", "--session", "--json"]).ok().json();

    assert_eq!(sandbox.read("poem.txt"), POEM.replace("seven", "user"));
    assert_eq!(
        sandbox.sh("cat notes.md notes.restored.md made.txt own.txt"),
        "User notes.\nUntracked notes.\nby the agent\nmore\nnew\n"
    );
    sandbox.checkrail(&["undo", undo["replaced"].as_str().unwrap()]).ok();
    assert_eq!(snapshot(&sandbox.project), edited);
}

#[test]
fn a_path_is_taken_back_alone() {
    let sandbox = with_poem();
    let agent = Agent::start(&sandbox);
    agent.unseen("rm notes.md poem.txt");
    sandbox.checkrail(&["undo", "poem.txt"]).ok();
    assert!(sandbox.read("poem.txt") == POEM && !sandbox.exists("notes.md"));
    assert_eq!(sandbox.checkrail(&["undo", "poem.txt"]).code, 1);
    assert_eq!(
        sandbox.checkrail(&["status", "--json"]).json()["losses"].as_array().unwrap().len(),
        1
    );
    sandbox.checkrail(&["undo"]).ok();
    assert!(sandbox.exists("notes.md"));
    assert_eq!(sandbox.checkrail(&["status", "--json"]).json()["losses"], json!([]));
}

#[test]
fn nothing_is_written_through_a_link_that_has_replaced_a_folder() {
    let sandbox = Sandbox::repository();
    sandbox.write("docs/thesis.md", "In the project.\n");
    sandbox.sh("mkdir -m 700 docs/taxes");
    let outside = snapshot(&sandbox.path("../Documents"));
    Agent::start(&sandbox).unseen("rm -r docs");
    sandbox.sh("ln -s ../Documents docs");
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(snapshot(&sandbox.path("../Documents")), outside);
    assert_eq!(
        sandbox.sh("cat ../Documents/thesis.md docs.restored/thesis.md"),
        "The only copy.\nIn the project.\n"
    );
}

#[test]
fn diff_shows_the_agents_work_without_the_users_or_any_secret() {
    let sandbox = with_poem();
    let agent = Agent::start(&sandbox);
    agent.edit("poem.txt", "one", "agent");
    sandbox.sh("sed -i s/seven/user/ poem.txt; echo mine > own.txt");
    agent.edit("README.md", "Project", "Title");
    let call = agent.unseen(&format!("rm .env; echo 'token = {}' > settings.txt", live_token()));

    let diff = sandbox.checkrail(&["diff"]).ok().stdout;
    assert!(diff.contains("-one\n+agent\n") && diff.contains("-# Project\n+# Title\n"), "{diff}");
    assert!(
        ["user", "own.txt", "placeholder", &live_token()]
            .iter()
            .all(|hidden| !diff.contains(hidden)),
        "{diff}"
    );
    let stat = sandbox.checkrail(&["diff", call.undo_id(), "--stat"]).ok().stdout;
    assert_eq!(
        stat,
        ".env          deleted  +0 -1\nsettings.txt  added    +1 -0\n2 files, +1 -1\n"
    );
    assert_eq!(sandbox.checkrail(&["diff", "nobody"]).code, 2);
}

#[test]
fn a_project_is_itself_after_a_rename() {
    let mut sandbox = Sandbox::repository();
    sandbox.configure("[override.\"git.force-push\"]\naction = \"pass\"\n");
    Agent::start(&sandbox).unseen("rm notes.md");
    sandbox.sh("mv ../project ../renamed");
    sandbox.project = sandbox.home.join("renamed");
    sandbox.expect(&[("git push --force origin main", "pass")]);
    assert!(sandbox.checkrail(&["log"]).ok().stdout.contains("checkpoint.loss"));
    assert_eq!(sandbox.checkrail(&["report", "--json"]).ok().json()["total"]["calls"], 1);
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(sandbox.read("notes.md"), "Untracked notes.\n");
}

#[test]
fn a_linked_work_tree_is_the_same_project_even_once_it_is_removed() {
    let mut sandbox = Sandbox::repository();
    sandbox.configure("[override.\"git.force-push\"]\naction = \"pass\"\n");
    sandbox.sh("git add checkrail.toml; git commit -qm Config; git worktree add -q ../linked; echo draft > ../linked/draft.md");
    let main = std::mem::replace(&mut sandbox.project, sandbox.home.join("linked"));
    sandbox.expect(&[("git push --force origin main", "pass")]);
    Agent::start(&sandbox).unseen("rm draft.md");
    sandbox.project = main;
    sandbox.sh("git worktree remove --force ../linked");
    assert!(sandbox.checkrail(&["log"]).ok().stdout.contains("checkpoint.loss"));
    sandbox.checkrail(&["undo"]).ok();
    assert_eq!(sandbox.read("../linked/draft.md"), "draft\n");
}

#[test]
fn a_file_that_was_there_before_the_call_is_never_removed() {
    for (command, kept) in [
        ("mv ../Documents/thesis.md .", "thesis.md"),
        ("mv dist keep", "keep/bundle.js"),
        ("sed -i /dist/d .gitignore; git add -f dist", "dist/bundle.js"),
    ] {
        let sandbox = Sandbox::repository();
        let agent = Agent::start(&sandbox);
        agent.unseen(&format!("{command}; touch made"));
        sandbox.checkrail(&["undo"]).ok();
        assert!(sandbox.exists(kept) && !sandbox.exists("made"), "{command}");
    }
}

#[test]
fn a_call_that_never_reported_does_not_claim_the_users_work() {
    for next_session in ["session", "another"] {
        let sandbox = Sandbox::repository();
        Agent::start(&sandbox).attempt("make deploy");
        sandbox.write("essay.md", "Mine.\n");
        let next = Agent::midway(&sandbox, next_session);
        next.prompt();
        assert_eq!(next.attempt("rm essay.md").action, "ask");
        assert_eq!(sandbox.checkrail(&["undo", "--since", "1h"]).code, 1);
    }
}

#[test]
fn a_stash_that_was_applied_and_then_dropped_is_no_loss() {
    let sandbox = Sandbox::repository();
    let agent = Agent::start(&sandbox);
    for command in ["git stash -q", "git stash apply -q", "git stash drop -q"] {
        agent.run(command);
    }
    assert_eq!(sandbox.checkrail(&["status", "--json"]).json()["losses"], json!([]));
}

#[test]
fn a_new_folder_under_a_renamed_projects_old_name_is_another_project() {
    let mut sandbox = Sandbox::repository();
    Agent::start(&sandbox).unseen("rm notes.md");
    sandbox.sh("cd ..; mv project old; mkdir project");
    assert_eq!(sandbox.checkrail(&["undo"]).code, 1);
    sandbox.project = sandbox.home.join("old");
    sandbox.checkrail(&["undo"]).ok();
    assert!(sandbox.exists("notes.md"));
}
