//! Formatters and fixers, which edit the files and folders that they are given.

use super::Process;
use crate::data::Data;
use crate::effect::Change;
use crate::tracer::Tracer;

const VALUED: &[&str] = &[
    "--config", "-c", "--line-length", "-l", "--select", "--ignore", "--exclude", "--edition",
    "--ext", "--ignore-path", "--plugin", "--style", "--profile", "--target-version",
];

pub(super) fn format(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    let options = process.options(if matches!(process.name, "gofmt" | "goimports" | "shfmt") {
        &["-i"]
    } else {
        VALUED
    });
    let writes = match process.name {
        "black" | "isort" | "rustfmt" | "stylua" => {
            !options.has(&["--check", "--check-only", "--diff"])
        }
        "ruff" if options.first_operand() == "format" => !options.has(&["--check", "--diff"]),
        "clang-format" | "autopep8" | "yapf" | "autoflake" => options.has(&["-i", "--in-place"]),
        _ => options.has(&["-w", "--write", "--fix", "--autocorrect"]),
    };
    if !writes {
        return None;
    }
    let has_subcommand = matches!(process.name, "ruff" | "biome");
    let names = if has_subcommand { options.operands_from(1) } else { options.operands_from(0) };
    for name in names {
        tracer.write(process.state, name, Change::Edit, &Data::unknown());
    }
    None
}
