//! Names our plugin in gptme's TOML config, or takes it out again.

use std::path::Path;

use anyhow::{Context, Result};
use checkrail_engine::clients::wiring::{GPTME_PLUGIN, read_settings};
use toml_edit::{Array, DocumentMut, Item, Table};

pub(super) fn rewrite(
    current: Option<String>,
    package: &Path,
    wanted: bool,
    user_config: &Path,
) -> Result<Option<String>> {
    let text = current.as_deref().unwrap_or_default();
    if !wanted && !text.contains(GPTME_PLUGIN) {
        return Ok(current);
    }
    let mut config: DocumentMut = text.parse()?;
    let plugins = config.entry("plugins").or_insert(Item::Table(Table::new()));
    let plugins = plugins.as_table_like_mut().context("`plugins` is not a table")?;
    // A list of enabled plugins, here or in the user's config, shuts out every other.
    let lists_some = |list: Option<usize>| list.is_some_and(|length| length > 0);
    let has_allowlist = lists_some(plugins.get("enabled").and_then(Item::as_array).map(Array::len))
        || lists_some(read_settings(user_config)["plugins"]["enabled"].as_array().map(Vec::len));
    for (key, entry, wanted) in [
        ("paths", &*package.to_string_lossy(), wanted),
        ("enabled", GPTME_PLUGIN, wanted && has_allowlist),
    ] {
        let list = plugins.entry(key).or_insert(toml_edit::value(Array::new()));
        let list = list.as_array_mut().with_context(|| format!("`plugins.{key}` is not a list"))?;
        let listed = list.iter().position(|item| item.as_str() == Some(entry));
        match listed {
            None if wanted => list.push(entry),
            Some(at) if !wanted => {
                list.remove(at);
            }
            _ => {}
        }
        if list.is_empty() {
            plugins.remove(key);
        }
    }
    if plugins.is_empty() {
        config.remove("plugins");
    }
    let rewritten = super::with_style_of(text, &config.to_string());
    Ok(if rewritten.trim().is_empty() { None } else { Some(rewritten) })
}
