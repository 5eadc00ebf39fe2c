//! The ways to make git skip its hooks.

use super::Process;
use super::records::COMMIT_VALUED;
use crate::effect::Op;
use crate::options::Options;
use crate::text::among;
use crate::tracer::Tracer;

/// Variables that hook managers obey, each with the values that turn hooks off (`*` for any).
const SWITCHES: [(&str, &str); 8] = [
    ("HUSKY", "0"),
    ("HUSKY_SKIP_HOOKS", "1 true"),
    ("LEFTHOOK", "0 false"),
    ("LEFTHOOK_EXCLUDE", "*"),
    ("SKIP", "*"),
    ("PREK_SKIP", "*"),
    ("OVERCOMMIT_DISABLE", "1"),
    ("SKIP_SIMPLE_GIT_HOOKS", "1"),
];

pub(super) fn check(t: &mut Tracer, p: &Process, global: &Options) {
    let how = match p.name {
        "config" => reconfigures(p),
        "commit" | "push" | "merge" | "rebase" | "am" | "pull" | "cherry-pick" | "revert" => {
            skips(p, global)
        }
        _ => None,
    };
    if let Some(how) = how {
        t.emit(p.state, Op::SkipHooks { how });
    }
}

fn is_hooks_path(text: &str) -> bool {
    text.to_lowercase().contains("core.hookspath")
}

fn skips(p: &Process, global: &Options) -> Option<String> {
    let options = p.options(&format!("{COMMIT_VALUED} -u -S -o"));
    if options.has("--dry-run") {
        return None;
    }
    if options.has("--no-verify") || among(p.name, "commit am") && options.has("-n") {
        return Some("--no-verify".to_owned());
    }
    let settings = p.state.variables.iter().filter(|(name, _)| name.starts_with("GIT_CONFIG_"));
    let from_environment = settings.flat_map(|(_, variable)| &variable.values);
    if global.values("-c --config-env").chain(from_environment).any(|it| is_hooks_path(it)) {
        return Some("core.hooksPath".to_owned());
    }
    SWITCHES.iter().find_map(|(name, values)| {
        let value = p.state.get(name).filter(|value| !value.is_empty())?;
        (*values == "*" || among(value, values)).then(|| format!("{name}={}", value.text))
    })
}

fn reconfigures(p: &Process) -> Option<String> {
    let options = p.options("-f --file");
    let key = options.operands.iter().position(|operand| is_hooks_path(operand))?;
    let unsets = options.has("--unset --unset-all") || options.first() == "unset";
    let sets = options.operands.len() > key + 1 && !options.has("--get --get-all");
    (unsets || sets).then(|| "core.hooksPath".to_owned())
}
