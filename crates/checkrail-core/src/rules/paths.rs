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
        let inside = path::below(root, file).or((root == "/").then_some(file))?;
        Some((glob, lowered(inside)))
    }

    fn glob_matches(self, glob: &str, file: &str) -> bool {
        self.align(glob, file).is_some_and(|(glob, file)| {
            // Trying one name at every depth is slow, and only the last can match.
            let is_name =
                |rest: &&str| !rest.contains('/') && !rest.contains("**") && !rest.starts_with('!');
            if let Some(name) = glob.strip_prefix("**/").filter(is_name) {
                return fast_glob::glob_match(name, path::file_name(&file));
            }
            fast_glob::glob_match(&*glob, &*file)
                || glob
                    .strip_suffix("/**")
                    .is_some_and(|folder| fast_glob::glob_match(folder, &*file))
        })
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
        path::ancestors(file).any(|it| self.matches(it))
            && !excluded.any(|glob| self.glob_matches(glob, file))
    }

    /// Whether something inside `folder` could match. Globs that fit any folder count if `anywhere`.
    pub fn reaches_into(self, folder: &str, anywhere: bool) -> bool {
        self.globs.iter().filter(|glob| !glob.starts_with('!')).any(|glob| {
            let Some((glob, inside)) = self.align(glob, folder) else {
                let root =
                    if glob.starts_with('~') { &self.places.home } else { &self.places.project };
                return anywhere && path::contains(folder, root);
            };
            let mut parts = glob.split('/');
            (anywhere || !glob.starts_with("**"))
                && inside.split('/').filter(|name| !name.is_empty()).all(|name| {
                    match parts.clone().next() {
                        Some(part)
                            if part.contains("**") || part.contains('{') && !part.contains('}') =>
                        {
                            true
                        }
                        _ => parts.next().is_some_and(|part| fast_glob::glob_match(part, name)),
                    }
                })
        })
    }
}

fn lowered(text: &str) -> Cow<'_, str> {
    let is_lower = text.is_ascii() && !text.bytes().any(|byte| byte.is_ascii_uppercase());
    if is_lower { text.into() } else { text.to_lowercase().into() }
}

/// Why a pattern could never match, if it could not.
pub fn mistake(glob: &str) -> Option<String> {
    if let Some(why) = super::undecoded(glob) {
        return Some(why);
    }
    if let Err(error) = fast_glob::validate(glob) {
        return Some(format!("`{glob}` is not a valid path pattern: {error}"));
    }
    let mut escaped = glob.split('\\').skip(1);
    (escaped.any(|rest| !rest.starts_with(['*', '?', '[', ']', '{', '}', '!'])))
        .then(|| format!("write `{glob}` with forward slashes"))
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
