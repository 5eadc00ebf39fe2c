//! Path patterns. `docs/policy.md` describes the language.

use std::borrow::Cow;

use checkrail_effects::path;

use crate::facts::Places;

/// Globs, of which those that start with `!` take back what the others match.
#[derive(Clone, Copy)]
pub struct PathPatterns<'a> {
    pub globs: &'a [String],
    pub places: &'a Places,
}

impl PathPatterns<'_> {
    /// The glob without its anchor, and the part of `file` below that anchor. Both are in lower
    /// case, because on many disks `.ENV` is `.env`.
    fn align<'t>(self, glob: &'t str, file: &'t str) -> Option<(Cow<'t, str>, Cow<'t, str>)> {
        let glob = glob.trim().trim_end_matches('/');
        let (root, glob) = if let Some(rest) = glob.strip_prefix("~/") {
            (self.places.home.as_str(), lowered(rest))
        } else if let Some(rest) = glob.strip_prefix('/') {
            ("/", lowered(rest))
        } else if glob.contains('/') {
            (self.places.project.as_str(), lowered(glob.trim_start_matches("./")))
        } else {
            (self.places.project.as_str(), format!("**/{}", lowered(glob)).into())
        };
        // A path with an unknown start can still match a glob that fits any folder.
        let inside = match path::below(root, file) {
            Some(inside) => inside,
            None if root == "/" => file,
            None => return None,
        };
        Some((glob, lowered(inside)))
    }

    fn glob_matches(self, glob: &str, file: &str) -> bool {
        let Some((glob, file)) = self.align(glob, file) else { return false };
        // Trying one name at every depth is slow, and only the last can match.
        if let Some(name) = glob.strip_prefix("**/")
            && !name.contains('/')
            && !name.contains("**")
            && !name.starts_with('!')
        {
            return fast_glob::glob_match(name, path::file_name(&file));
        }
        if fast_glob::glob_match(&*glob, &*file) {
            return true;
        }
        // `docs/**` also stands for `docs` itself.
        glob.strip_suffix("/**").is_some_and(|folder| fast_glob::glob_match(folder, &*file))
    }

    pub fn matches(self, file: &str) -> bool {
        let mut included = self.globs.iter().filter(|glob| !glob.starts_with('!'));
        let mut excluded = self.globs.iter().filter_map(|glob| glob.strip_prefix('!'));
        included.any(|glob| self.glob_matches(glob, file))
            && !excluded.any(|glob| self.glob_matches(glob, file))
    }

    /// Whether `file`, or a folder that it is in, matches.
    pub fn covers(self, file: &str) -> bool {
        let mut excluded = self.globs.iter().filter_map(|glob| glob.strip_prefix('!'));
        path::ancestors(file).any(|above| self.matches(above))
            && !excluded.any(|glob| self.glob_matches(glob, file))
    }

    /// Whether something inside `folder` could match. With `anywhere`, `**/…` globs count.
    pub fn reaches_into(self, folder: &str, anywhere: bool) -> bool {
        self.globs.iter().filter(|glob| !glob.starts_with('!')).any(|glob| {
            let Some((glob, inside)) = self.align(glob, folder) else {
                let root =
                    if glob.starts_with('~') { &self.places.home } else { &self.places.project };
                return anywhere && path::contains(folder, root);
            };
            (anywhere || !glob.starts_with("**")) && start_matches(&glob, &inside)
        })
    }
}

fn lowered(text: &str) -> Cow<'_, str> {
    let is_lower = text.is_ascii() && !text.bytes().any(|byte| byte.is_ascii_uppercase());
    if is_lower { text.into() } else { text.to_lowercase().into() }
}

/// Refuses a pattern that could never match.
pub fn validate(glob: &str) -> Result<(), String> {
    super::validate_encoding(glob)?;
    if let Err(error) = fast_glob::validate(glob) {
        return Err(format!("`{glob}` is not a valid path pattern: {error}"));
    }
    for after_backslash in glob.split('\\').skip(1) {
        if !after_backslash.starts_with(['*', '?', '[', ']', '{', '}', '!']) {
            return Err(format!("write `{glob}` with forward slashes"));
        }
    }
    Ok(())
}

/// Whether each name in `folder` matches the part of `glob` at the same depth.
fn start_matches(glob: &str, folder: &str) -> bool {
    let mut parts = glob.split('/');
    for name in folder.split('/').filter(|name| !name.is_empty()) {
        let Some(part) = parts.next() else { return false };
        let spans_folders = part.contains("**") || (part.contains('{') && !part.contains('}'));
        if spans_folders {
            return true;
        }
        if !fast_glob::glob_match(part, name) {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(glob: &str, file: &str) -> bool {
        let places = Places { project: "/p[1]".into(), home: "/h".into(), ..Places::default() };
        PathPatterns { globs: &[glob.to_owned()], places: &places }.covers(file)
    }

    #[test]
    fn a_bare_name_matches_at_any_depth_and_only_whole() {
        for file in ["/p[1]/É.env", "/p[1]/a/b/é.ENV"] {
            for glob in ["é.env", "*.env", "?*.{env,key}", "**/É.*", "/**/*.env"] {
                assert!(covers(glob, file), "{glob} {file}");
            }
            for glob in ["env", "b*.env", "**/!x", "*.en"] {
                assert!(!covers(glob, file), "{glob} {file}");
            }
        }
    }

    #[test]
    fn globs_are_anchored_like_gitignore() {
        for glob in ["vendor/**", "vendor/", "vendor", "./vendor", "*.RS", "/**/a.rs"] {
            assert!(covers(glob, "/p[1]/vendor/x/a.rs"), "{glob}");
        }
        assert!(covers("vendor/**", "/p[1]/vendor") && covers("~/.ssh/*", "/h/.ssh/key"));
        assert!(!covers("vendor/**", "/p[1]/src/vendor/a") && !covers("*.rs", "/elsewhere/a.rs"));
    }
}
