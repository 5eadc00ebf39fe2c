//! Read-only subcommands whose output names the files or branches that a later command acts on.

use super::{Process, ask};
use crate::data::Data;
use crate::effect::Target;
use crate::tracer::Tracer;

/// Whether an option only chooses what is listed. With any other, git is not asked.
fn only_selects(option: &str) -> bool {
    option.starts_with("--diff-filter=")
        || matches!(
            option,
            "-z" | "-o"
                | "--others"
                | "-m"
                | "--modified"
                | "-d"
                | "--deleted"
                | "-c"
                | "--cached"
                | "-i"
                | "--ignored"
                | "--exclude-standard"
                | "--directory"
                | "--name-only"
                | "--staged"
                | "--merged"
                | "--no-merged"
                | "--list"
                | "--abbrev-ref"
                | "--show-current"
                | "--"
        )
}

pub(super) fn answer(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let words: Vec<&str> = process.args.iter().map(Data::as_str).collect();
    match (process.name, &words[..]) {
        ("rev-parse", [flag @ ("--show-toplevel" | "--git-dir" | "--git-common-dir")]) => {
            let here = tracer.local_target(process.state, ".").filter(Target::is_exact)?;
            let suffix = if *flag == "--show-toplevel" { "" } else { "/.git" };
            return Some(Data::new(format!(
                "{}{suffix}\n",
                tracer.files.disk.work_tree(&here.path)?
            )));
        }
        ("show", _) => {
            let (_, file) = words.iter().find(|word| !word.starts_with('-'))?.split_once(':')?;
            return Some(tracer.read(process.state, file).blurred());
        }
        ("diff", _) if words.contains(&"--no-index") => {
            return Some(process.read_all(tracer, &process.options(&[]).operands).blurred());
        }
        ("diff", _) if !words.contains(&"--name-only") => return None,
        _ => {}
    }
    let only_lists = words.iter().all(|word| !word.starts_with('-') || only_selects(word));
    let changes_branches =
        process.name == "branch" && words.iter().any(|word| matches!(*word, "-d" | "-m" | "-c"));
    if !only_lists
        || changes_branches
        || process.name == "update-ref"
        || !tracer.request_close_look()
    {
        return None;
    }
    let mut args = vec![process.name];
    if process.name == "branch" && !words.contains(&"--show-current") {
        args.push("--format=%(refname:short)");
    }
    args.extend(words);
    let output = ask(tracer, process, |repo, folder| repo.listing(folder, &args))??;
    tracer.budget.note_read(output.len());
    Some(Data::new(output))
}
