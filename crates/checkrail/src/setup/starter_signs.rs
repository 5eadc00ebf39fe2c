//! The starter Signs file, and the line that points an agent to it.

use std::io::{self};

use anyhow::{Context, Result};
use checkrail_core::Facts;
use checkrail_core::config::Policy;
use checkrail_core::signs::{Sign, starter};
use checkrail_engine::environment;
use checkrail_engine::files::text::{self, LARGE};
use checkrail_engine::files::writing;
use checkrail_engine::settings::{Settings, sign_files};
use checkrail_engine::world::Workspace;

pub struct Starter<'a> {
    workspace: &'a Workspace,
    policy: Policy,
    has_signs: bool,
    /// Empty if the project has Signs already.
    pub signs: Vec<Sign>,
    /// The files of instructions that the project's agents read.
    pub guides: Vec<&'static str>,
}

impl<'a> Starter<'a> {
    pub fn new(workspace: &'a Workspace, only_gemini: bool) -> Self {
        let policy = Settings::load(workspace).policy;
        let has_signs = policy.documents.iter().any(|document| !document.is_empty());
        let signs = if has_signs {
            Vec::new()
        } else {
            starter::for_project(&workspace.places().project, workspace)
        };
        let needed = if only_gemini { "GEMINI.md" } else { "AGENTS.md" };
        let mut guides = vec!["AGENTS.md", "GEMINI.md"];
        guides.retain(|name| *name == needed || workspace.project().join(name).exists());
        Self { workspace, policy, has_signs, signs, guides }
    }

    pub fn is_worth_offering(&self) -> bool {
        !self.has_signs && self.policy.signs.enabled != Some(false)
    }

    /// `added` is told of each addition: the file's name, and what went into it.
    pub fn write(&self, added: &mut dyn FnMut(&str, &str) -> io::Result<()>) -> Result<()> {
        let project = self.workspace.project();
        // Nothing is written if one of them leads out of the project.
        for name in &self.guides {
            writing::destination(&project, &project.join(name))?;
        }
        let file = sign_files::destination(self.workspace, &self.policy)?;
        let shown = self.workspace.show(&file);
        for sign in &self.signs {
            let provenance = Some(format!("Starter set, {}", environment::today()));
            sign_files::add(&file, &Sign { provenance, ..sign.clone() }, &[])?;
            added(&shown, &sign.name())?;
        }
        let line = starter::AGENT_LINE.replace(sign_files::DEFAULT_NAME, &shown);
        for name in &self.guides {
            let guide = project.join(name);
            let text = text::read_if_there(&guide, LARGE);
            let text = text.with_context(|| format!("cannot read {name}"))?.unwrap_or_default();
            if !text.contains(&line) {
                writing::write(&project, &guide, &with_paragraph(text, &line))?;
                added(name, &line)?;
            }
        }
        Ok(())
    }
}

fn with_paragraph(mut text: String, line: &str) -> String {
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if !text.is_empty() {
        if !text.ends_with('\n') {
            text.push_str(line_end);
        }
        text.push_str(line_end);
    }
    text + line + line_end
}
