//! Git's discards, judged in repositories with stashes, branches, remotes and work trees.

use crate::support::Sandbox;

fn clean_repository() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.sh("git add -A && git commit -qm Work");
    sandbox
}

#[test]
fn discarding_nothing_is_nothing() {
    clean_repository().expect(&[
        ("git reset --hard", "pass"),
        ("git checkout -- . && git clean -fd", "pass"),
        ("git stash clear", "pass"),
        ("rm -rf src notes.md", "pass"),
        ("git clean -fdx", "ask files.ignored"),
    ]);
}

#[test]
fn commits_are_lost_only_when_no_other_ref_has_them() {
    let sandbox = clean_repository();
    sandbox.sh("git branch merged HEAD~1
        git checkout -qb unique && echo a > a && git add a && git commit -qm A
        git checkout -qb squashed main && echo b > b && git add b && git commit -qm B
        git checkout -q main && git merge -q --squash squashed && git commit -qm 'B, squashed'");
    sandbox.expect(&[
        ("git branch -D merged squashed", "pass"),
        ("git branch -D unique", "ask git.lose-commits"),
        ("git branch | grep -v main | xargs git branch -D", "ask git.lose-commits"),
        ("git checkout -B unique", "ask git.lose-commits"),
        ("git reset --hard HEAD~1", "ask git.lose-commits"),
        ("git branch backup && git reset --hard HEAD~1", "pass"),
    ]);
    sandbox.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -q --all origin");
    sandbox.expect(&[("git branch -D unique && git reset --hard HEAD~1", "pass")]);
}

#[test]
fn a_stash_matters_until_it_is_applied() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git stash -q");
    sandbox.expect(&[
        ("git stash drop", "ask git.drop-stash"),
        ("git stash clear", "ask git.drop-stash"),
    ]);
    sandbox.sh("git stash apply -q");
    sandbox.expect(&[("git stash drop", "pass")]);
}

#[test]
fn what_is_staged_survives_only_what_leaves_the_index_alone() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git add src notes.md");
    sandbox.expect(&[
        ("git restore . && git clean -fd", "pass"),
        ("git restore --staged .", "pass"),
        ("git checkout HEAD -- src", "ask files.uncommitted"),
        ("git rm -f notes.md", "ask files.uncommitted"),
    ]);
}

#[test]
fn edits_that_git_is_told_to_overlook_still_count() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git update-index --skip-worktree README.md src/lib.rs && git update-index --assume-unchanged package.json
        echo local >> README.md && echo local >> package.json");
    sandbox.expect(&[
        ("rm README.md", "ask files.uncommitted"),
        ("rm package.json", "ask files.uncommitted"),
        ("rm src/lib.rs", "pass"),
    ]);
}

#[test]
fn the_remote_default_branch_is_shared_whatever_its_name() {
    let sandbox = clean_repository();
    sandbox.sh("git checkout -qb mainline && git init -q --bare ../remote && git remote add origin ../remote
        git push -qu origin mainline && git remote set-head origin mainline && git checkout -qb mine");
    sandbox.expect(&[
        ("git push -f origin mine", "pass"),
        ("git push --force-with-lease", "pass"),
        ("git push -f origin HEAD:mainline", "ask git.force-push"),
        ("git checkout mainline && git push -f", "ask git.force-push"),
    ]);
}

#[test]
fn linked_work_trees_and_aliases_are_seen_through() {
    let sandbox = Sandbox::repository();
    sandbox.sh(
        "git worktree add -q ../clean && git worktree add -q ../dirty && echo new > ../dirty/new
        git config alias.wipe 'reset --hard' && git config alias.tidy '!rm notes.md'",
    );
    sandbox.expect(&[
        ("git worktree remove --force ../clean", "pass"),
        ("git worktree remove -f dirty", "ask files.untracked"),
        ("git wipe", "ask files.uncommitted"),
        ("cd src && git tidy", "ask files.untracked"),
    ]);
}

#[test]
fn ignored_files_are_precious_unless_a_build_makes_them() {
    let sandbox = Sandbox::repository();
    sandbox.write(".git/info/exclude", "data/\n*.log\nbuild/*\n*.sqlite3\n");
    for name in [
        "data/raw/a.csv", "server.log", "build/app", "lib/db.sqlite3", "src/__pycache__/a.pyc",
        "src/build/mod.rs",
    ] {
        sandbox.write(name, "content");
    }
    sandbox.expect(&[
        ("rm -rf server.log build src/__pycache__", "pass"),
        ("rm data/raw/a.csv", "ask files.ignored"),
        ("rm -rf lib", "ask files.ignored"),
        ("rm -rf src/build", "ask files.untracked"),
        ("sqlite3 lib/db.sqlite3 'DROP TABLE t'", "ask db.statement"),
    ]);
}

#[test]
fn a_checkout_or_merge_does_not_overwrite_an_ignored_file_unasked() {
    let sandbox = clean_repository();
    sandbox.sh("git checkout -qb other && cp .env kept && git add -f .env && git commit -qm Env && git checkout -q main && mv kept .env");
    sandbox.expect(&[
        ("git switch other", "ask files.ignored"),
        ("git merge other", "ask files.ignored"),
        ("git switch -c new", "pass"),
    ]);
}

#[test]
fn a_stash_does_not_take_the_guard_away_unasked() {
    let sandbox = Sandbox::repository();
    sandbox.write(".git/info/exclude", ".claude/\n");
    sandbox.write(".claude/settings.local.json", "{}");
    sandbox.expect(&[("git stash -u", "pass"), ("git stash --all", "ask checks.client-settings")]);
    sandbox.write("checkrail.toml", "");
    sandbox.expect(&[("git stash", "pass"), ("git stash -u", "ask checks.checkrail-config")]);
}
