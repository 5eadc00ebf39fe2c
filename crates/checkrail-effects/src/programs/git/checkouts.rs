//! Submodules and linked work trees, which are checkouts of their own.

use super::discards::{discard_all, remove_checkout, submodules};
use super::{Process, ask};
use crate::data::{Data, texts};
use crate::options::Options;
use crate::shell;
use crate::tracer::Tracer;

pub(super) fn worktree(tracer: &mut Tracer, process: &Process) {
    let options = process.options(&["-b", "-B", "--reason"]);
    let Some(name) = options.operands.get(1) else { return };
    match options.first_operand() {
        "add" => tracer.make_folder(process.state, name),
        "remove" => {
            // Git also accepts the last part of a work tree's path.
            let trees = ask(tracer, process, |repo, folder| repo.work_trees(folder));
            let suffix = format!("/{}", name.text);
            let by_suffix = trees.iter().flatten().find(|tree| tree.ends_with(&suffix));
            let folder = match by_suffix {
                Some(tree) if !tracer.is_folder(process.state, name) => tree,
                _ => &name.text,
            };
            remove_checkout(tracer, process, folder, options.has(&["-f", "--force"]));
        }
        _ => {}
    }
}

pub(super) fn submodule(tracer: &mut Tracer, process: &Process) {
    let outer = process.leading_options(&[]);
    let verb = outer.first_operand();
    let forced = process.options(&[]).has(&["-f", "--force"]);
    let chosen = match verb {
        "foreach" => Vec::new(),
        "deinit" | "update" if forced => {
            texts(&Options::parse(outer.operands_from(1), &[]).operands)
        }
        _ => return,
    };
    let command = Options::leading(outer.operands_from(1), &[]).operands;
    for folder in &submodules(tracer, process, &chosen) {
        let mut state = process.state.child();
        state.enter(folder);
        match verb {
            "foreach" => {
                shell::run(tracer, &Data::join(&command, " "), state, None);
            }
            "deinit" => tracer.delete_tree(process.state, folder),
            _ => discard_all(tracer, &Process { state: &state, ..*process }, "HEAD"),
        }
    }
}
