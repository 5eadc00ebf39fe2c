//! Read-only subcommands whose output names the files or branches that a later command acts on.

use super::{Process, ask};
use crate::data::Data;
use crate::text::among;
use crate::tracer::Tracer;

/// Options that only choose what is listed. With any other, git is not asked.
const SELECTING: &str = "-z -o --others -m --modified -d --deleted -c --cached -i --ignored \
    --exclude-standard --directory --name-only --staged --merged --no-merged --list --abbrev-ref \
    --show-current --";

pub(super) fn answer(t: &mut Tracer, p: &Process) -> Option<Data> {
    let words: Vec<&str> = p.args.iter().map(|arg| &**arg).collect();
    match (p.name, &words[..]) {
        ("rev-parse", [flag @ ("--show-toplevel" | "--git-dir" | "--git-common-dir")]) => {
            let here = t.target(p.state, ".", true).filter(|it| !it.remote && it.is_exact())?;
            let suffix = if *flag == "--show-toplevel" { "" } else { "/.git" };
            return Some(Data::new(format!("{}{suffix}\n", t.files.disk.work_tree(&here.path)?)));
        }
        ("show", _) => {
            let (_, file) = words.iter().find(|word| !word.starts_with('-'))?.split_once(':')?;
            return Some(t.read(p.state, file, false).blurred());
        }
        ("diff", _) if words.contains(&"--no-index") => {
            return Some(p.read_all(t, &p.options("").operands).blurred());
        }
        ("diff", _) if !words.contains(&"--name-only") => return None,
        _ => {}
    }
    let only_selects = words.iter().all(|word| {
        !word.starts_with('-') || among(word, SELECTING) || word.starts_with("--diff-filter=")
    });
    let changes_branches = p.name == "branch" && words.iter().any(|word| among(word, "-d -m -c"));
    if !only_selects || changes_branches || p.name == "update-ref" || !t.looks_closely() {
        return None;
    }
    let format = (p.name == "branch" && !words.contains(&"--show-current"))
        .then_some("--format=%(refname:short)");
    let args: Vec<&str> = [p.name].into_iter().chain(format).chain(words).collect();
    let output = ask(t, p, |repo, folder| repo.listing(folder, &args))??;
    t.budget.note_read(output.len());
    Some(Data::new(output))
}
