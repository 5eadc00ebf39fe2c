//! Tells whether a comment or code fence is ever closed.
//!
//! Markdown lets an unclosed one run on, which would turn off every Sign below it. Here it covers
//! only its own line.

/// Deeper nesting is taken for a row of unclosed openers. This also keeps the search short.
const MAX_DEPTH: usize = 4;

/// Where a comment starts in `line`, outside backticks.
pub(super) fn comment_start(line: &str) -> Option<usize> {
    let start = line.find("<!--")?;
    let is_in_backticks = line[..start].matches('`').count() % 2 == 1;
    if is_in_backticks { None } else { Some(start) }
}

/// The run of three or more backticks or tildes that `line` starts with.
pub(super) fn fence_marker(line: &str) -> Option<&str> {
    if !line.starts_with("```") && !line.starts_with("~~~") {
        return None;
    }
    let rest = line.trim_start_matches(&line[..1]);
    // On one line, the backticks enclose a code span.
    if rest.contains("```") {
        return None;
    }
    Some(&line[..line.len() - rest.len()])
}

pub(super) fn closes_fence(line: &str, opener: &str) -> bool {
    line.starts_with(opener) && fence_marker(line) == Some(line)
}

/// Whether the lines after a `<!--` close it. The `-->` of a later comment does not.
pub(super) fn is_comment_closed(later_lines: &[&str]) -> bool {
    let mut depth = 1;
    for line in later_lines {
        let (before, comment) = line.split_at(comment_start(line).unwrap_or(line.len()));
        if before.contains("-->") {
            depth -= 1;
        }
        if depth == 0 {
            return true;
        }
        if !comment.is_empty() && !comment.contains("-->") {
            depth += 1;
        }
        if depth > MAX_DEPTH {
            break;
        }
    }
    false
}

/// Whether the lines after a fence close it. The end of a later block with a language does not.
pub(super) fn is_fence_closed(opener: &str, later_lines: &[&str]) -> bool {
    let mut depth = 1;
    for line in later_lines {
        let line = line.trim();
        if closes_fence(line, opener) {
            depth -= 1;
        } else if line.starts_with(opener) && fence_marker(line).is_some() {
            depth += 1;
        }
        if depth == 0 {
            return true;
        }
        if depth > MAX_DEPTH {
            break;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use crate::signs::{Document, Sign};

    const FIRST: &str = "## SIGN #1: One\n**Instruction:** Be brief.\n\n";
    const SECOND: &str =
        "## SIGN #2: Two\n**Instruction:** Use pnpm.\n**Enforce:** deny command `npm`\n\n";

    fn enforces_second(source: &str) -> bool {
        let document = Document::parse(source);
        let has_sign = document.signs.iter().any(|sign| sign.instruction == "Use pnpm.");
        has_sign && document.directives.iter().any(|directive| directive.orders.is_ok())
    }

    #[test]
    fn signs_after_an_unclosed_opener_stay_in_force() {
        for opener in ["<!--", "<!-- to do", "Text <!-- to do", "```", "```sh\nls", "~~~"] {
            for end in ["", "<!-- note -->\n", "<!--\nnote\n-->\n", "```sh\nls\n```\n"] {
                let source = format!("{FIRST}{opener}\n\n{SECOND}{end}");
                assert!(enforces_second(&source), "{source}");
                assert!(enforces_second(&source.replace('\n', "\r\n")), "{source}");
            }
        }
    }

    #[test]
    fn signs_inside_a_closed_comment_or_fence_are_off() {
        for (opener, closer) in [("<!--", "-->"), ("```md", "```"), ("~~~", "~~~~")] {
            let document = Document::parse(&format!("{FIRST}{opener}\n{SECOND}{closer}\n"));
            assert!(document.directives.is_empty(), "{opener}");
            assert_eq!(document.signs.len(), 1, "{opener}");
        }
    }

    #[test]
    fn adding_a_sign_does_not_close_an_opener() {
        let sign = Sign { instruction: "Read the --> line.".to_owned(), ..Sign::default() };
        for opener in ["<!--", "```"] {
            let source = format!("{FIRST}{opener}\n\n{SECOND}");
            let longer = source.clone() + &Document::parse(&source).addition(&sign, &[]);
            assert!(enforces_second(&longer), "{longer}");
            assert_eq!(Document::parse(&longer).signs.len(), 3, "{longer}");
        }
    }
}
