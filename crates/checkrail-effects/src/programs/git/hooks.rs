//! The ways to make git skip its hooks.

use super::Process;
use super::records::COMMIT_VALUED;
use crate::effect::Op;
use crate::options::{Options, Placement};
use crate::tracer::Tracer;

/// Which values of a variable turn hooks off.
enum Off {
    AnyValue,
    OneOf(&'static [&'static str]),
}

/// Variables that hook managers obey.
const SWITCHES: [(&str, Off); 8] = [
    ("HUSKY", Off::OneOf(&["0"])),
    ("HUSKY_SKIP_HOOKS", Off::OneOf(&["1", "true"])),
    ("LEFTHOOK", Off::OneOf(&["0", "false"])),
    ("LEFTHOOK_EXCLUDE", Off::AnyValue),
    ("SKIP", Off::AnyValue),
    ("PREK_SKIP", Off::AnyValue),
    ("OVERCOMMIT_DISABLE", Off::OneOf(&["1"])),
    ("SKIP_SIMPLE_GIT_HOOKS", Off::OneOf(&["1"])),
];

pub(super) fn check(tracer: &mut Tracer, process: &Process, global: &Options) {
    let how = match process.name {
        "config" => reconfigures(process),
        "commit" | "push" | "merge" | "rebase" | "am" | "pull" | "cherry-pick" | "revert" => {
            skips(process, global)
        }
        _ => None,
    };
    if let Some(how) = how {
        tracer.emit(process.state, Op::SkipHooks { how });
    }
}

fn is_hooks_path(text: &str) -> bool {
    text.to_lowercase().contains("core.hookspath")
}

/// How this one command skips the hooks, if it does.
fn skips(process: &Process, global: &Options) -> Option<String> {
    let options = Options::with_lists(
        process.args,
        &[COMMIT_VALUED, &["-u", "-S", "-o"]],
        Placement::Anywhere,
    );
    if options.has(&["--dry-run"]) {
        return None;
    }
    let has_short_form = matches!(process.name, "commit" | "am") && options.has(&["-n"]);
    if options.has(&["--no-verify"]) || has_short_form {
        return Some("--no-verify".to_owned());
    }
    let settings =
        process.state.variables.iter().filter(|(name, _)| name.starts_with("GIT_CONFIG_"));
    let from_environment = settings.flat_map(|(_, variable)| &variable.values);
    if global
        .values(&["-c", "--config-env"])
        .chain(from_environment)
        .any(|setting| is_hooks_path(setting))
    {
        return Some("core.hooksPath".to_owned());
    }
    for (name, off) in &SWITCHES {
        let Some(value) = process.state.get(name) else { continue };
        let turns_off = match off {
            Off::AnyValue => !value.is_empty(),
            Off::OneOf(values) => values.contains(&value.as_str()),
        };
        if turns_off {
            return Some(format!("{name}={}", value.text));
        }
    }
    None
}

/// The setting by which this `git config` turns the hooks off for good, if it does.
fn reconfigures(process: &Process) -> Option<String> {
    let options = process.options(&["-f", "--file"]);
    let key = options.operands.iter().position(|operand| is_hooks_path(operand))?;
    let unsets = options.has(&["--unset", "--unset-all"]) || options.first_operand() == "unset";
    let sets = options.operands.len() > key + 1 && !options.has(&["--get", "--get-all"]);
    if unsets || sets { Some("core.hooksPath".to_owned()) } else { None }
}
