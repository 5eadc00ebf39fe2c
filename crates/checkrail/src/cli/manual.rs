//! `completions` and `man`, both made from the same definitions as `--help`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use checkrail_engine::files::writing;
use checkrail_engine::world::Workspace;
use clap_complete::Shell;

use super::{Output, Status, definition};

#[derive(clap::Args)]
pub struct Completions {
    /// The shell to complete in
    #[arg(value_enum, ignore_case = true)]
    shell: Shell,
}

#[derive(clap::Args)]
pub struct Man {
    /// Write a page for every command into this folder, in place of printing the main one
    #[arg(long, value_name = "FOLDER")]
    into: Option<PathBuf>,
}

pub fn completions(arguments: &Completions) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut definition(), "checkrail", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Status::Clean)
}

pub fn man(arguments: &Man, out: &mut Output) -> Result<Status> {
    match &arguments.into {
        Some(folder) => {
            let scratch = tempfile::tempdir()?;
            let project = Workspace::here()?.project();
            clap_mangen::generate_to(definition(), &scratch)?;
            for page in std::fs::read_dir(&scratch)? {
                let page = page?;
                let text = std::fs::read_to_string(page.path())?;
                writing::write(&project, &folder.join(page.file_name()), &text)?;
            }
            out.line(format!("Wrote the pages to {}.", folder.display()))?;
        }
        None => clap_mangen::Man::new(definition().disable_help_subcommand(true))
            .render(&mut io::stdout())?,
    }
    Ok(Status::Clean)
}
