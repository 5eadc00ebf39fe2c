//! Formatters and fixers, which edit the files and folders that they are given.

use super::Process;
use crate::data::Data;
use crate::effect::Change;
use crate::text::among;
use crate::tracer::Tracer;

const VALUED: &str = "--config -c --line-length -l --select --ignore --exclude --edition --ext \
                      --ignore-path --plugin --style --profile --target-version";

pub(super) fn format(t: &mut Tracer, p: &Process) -> Option<Data> {
    let options = p.options(if among(p.name, "gofmt goimports shfmt") { "-i" } else { VALUED });
    let has_verb = among(p.name, "ruff biome");
    let writes = match p.name {
        "black" | "isort" | "rustfmt" | "stylua" => !options.has("--check --check-only --diff"),
        "ruff" if options.first() == "format" => !options.has("--check --diff"),
        "clang-format" | "autopep8" | "yapf" | "autoflake" => options.has("-i --in-place"),
        _ => options.has("-w --write --fix --autocorrect"),
    };
    for name in options.from(usize::from(has_verb)).iter().filter(|_| writes) {
        t.write(p.state, name, Change::Edit, &Data::unknown());
    }
    None
}
