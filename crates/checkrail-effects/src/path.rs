//! Absolute paths as text. See [`crate::text`] for how they carry unknown parts and raw bytes.

use crate::text::UNKNOWN;

/// `path` as seen from `folder`. Nothing is normalised, because `..` may follow a symlink.
pub fn join(folder: &str, path: &str) -> String {
    if path.starts_with('/') {
        path.to_owned()
    } else {
        format!("{}/{path}", folder.trim_end_matches('/'))
    }
}

/// Removes `.`, `..` and doubled slashes without looking at the disk.
pub fn normalise(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            // After an unknown part, `..` could lead anywhere, so it is kept.
            ".." if parts.last().is_none_or(|last| !last.contains(UNKNOWN)) => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

pub fn parent(path: &str) -> Option<&str> {
    match path.rsplit_once('/')? {
        ("", "") => None,
        ("", _) => Some("/"),
        (folder, _) => Some(folder),
    }
}

/// `path`, then each folder above it.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| parent(path))
}

/// The part of `path` below `folder`: empty for the folder itself, `None` for a path elsewhere.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    match path.strip_prefix(folder.trim_end_matches('/'))? {
        "" => Some(""),
        rest => rest.strip_prefix('/'),
    }
}

pub fn contains(folder: &str, path: &str) -> bool {
    below(folder, path).is_some()
}

/// Where `path` is once the folder `from` has become `to`.
pub fn rebase(path: &str, from: &str, to: &str) -> Option<String> {
    match below(from, path)? {
        "" => Some(to.to_owned()),
        rest => Some(join(to, rest)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn containment_respects_component_boundaries() {
        assert_eq!(below("/a/b", "/a/b/c"), Some("c"));
        assert_eq!(below("/", "/a"), Some("a"));
        assert_eq!(below("/a/b", "/a/bc"), None);
    }

    #[test]
    fn normalising_stops_at_the_root() {
        assert_eq!(normalise("/a/./b//../../../c/"), "/c");
        assert_eq!(ancestors("/a/b").collect::<Vec<_>>(), ["/a/b", "/a", "/"]);
    }
}
