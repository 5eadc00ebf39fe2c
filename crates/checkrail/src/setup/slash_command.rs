//! The `/create-guardrail` command, for clients that read commands from files.

use std::path::Path;

use super::{Change, PLUGIN_MARK};

const TEXT: &str = include_str!("../../plugins/create-guardrail.md");
const DESCRIPTION: &str = "Add a checkrail reviewer";

/// `hooks` is the file that the hook is registered in. A command of the user's own is left alone.
pub(super) fn change(client: &str, hooks: &Path, installs: bool) -> Option<Change> {
    let markdown = |head: String| head + &TEXT.replace("@ARGUMENTS@", "$ARGUMENTS");
    let (levels_up, extension, text) = match client {
        "claude" | "opencode" => (
            if client == "claude" { 1 } else { 2 },
            "md",
            markdown(format!("---\n# {PLUGIN_MARK}\ndescription: {DESCRIPTION}\n---\n")),
        ),
        "cursor" => {
            let text = TEXT.replace("@ARGUMENTS@", "see the rest of my message.");
            (1, "md", format!("{text}\n<!-- {PLUGIN_MARK} -->\n"))
        }
        "gemini" => {
            let prompt = TEXT.replace("@ARGUMENTS@", "{{args}}");
            (
                1,
                "toml",
                format!(
                    "# {PLUGIN_MARK}\ndescription = \"{DESCRIPTION}\"\nprompt = '''\n{prompt}'''\n"
                ),
            )
        }
        _ => return None,
    };
    let file =
        hooks.ancestors().nth(levels_up)?.join(format!("commands/create-guardrail.{extension}"));
    let is_ours = super::read(&file).ok()?.is_none_or(|current| current.contains(PLUGIN_MARK));
    if !is_ours {
        return None;
    }
    Some((file, if installs { Some(text) } else { None }))
}
