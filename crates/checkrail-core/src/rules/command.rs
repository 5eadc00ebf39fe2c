//! Command patterns. `docs/policy.md` describes the language.

use checkrail_effects::text::{UNKNOWN_TEXT, wildcard};

pub fn matches(pattern: &str, program: &str, args: &[String]) -> bool {
    if let Some(exact) = pattern.strip_prefix("= ") {
        let words = shlex::split(exact).unwrap_or_default();
        return words.split_first().is_some_and(|(name, rest)| name == program && rest == args);
    }
    let mut words = pattern.split_whitespace();
    let names = words.next().unwrap_or_default();
    if !names.split('|').any(|name| wildcard(checkrail_effects::path::file_name(name), program)) {
        return false;
    }
    let (flags, operands): (Vec<&str>, Vec<&str>) = words.partition(|word| word.starts_with('-'));
    if !flags.iter().all(|flag| has_flag(flag, args)) {
        return false;
    }
    if has_operands(&operands, args) {
        return true;
    }
    if args.iter().all(|arg| spelled_out(program, arg) == arg) {
        return false;
    }
    let in_full: Vec<String> =
        args.iter().map(|arg| spelled_out(program, arg).to_owned()).collect();
    has_operands(&operands, &in_full)
}

/// Refuses a pattern that could never match.
pub fn validate(pattern: &str) -> Result<(), String> {
    super::validate_encoding(pattern)?;
    if pattern.starts_with("= ") {
        return Ok(());
    }
    for word in pattern.split_whitespace() {
        if matches!(word, "&&" | "||" | "|" | ";" | ">" | ">>" | "<" | "&") {
            return Err(format!(
                "a command pattern is one program and its arguments, so it cannot hold `{word}`"
            ));
        }
    }
    Ok(())
}

/// The full name of a package manager's short verb.
fn spelled_out<'a>(program: &str, verb: &'a str) -> &'a str {
    match (program, verb) {
        ("npm", "i" | "in" | "add") | ("pnpm" | "bun" | "bundle", "i") => "install",
        ("npm", "un" | "rm" | "r" | "remove") => "uninstall",
        ("npm" | "pnpm" | "cargo", "t") => "test",
        ("cargo", "b") => "build",
        ("cargo", "r") => "run",
        _ => verb,
    }
}

/// Whether any argument matches one word of a pattern.
pub(super) fn mentions(word: &str, args: &[String]) -> bool {
    if word.starts_with('-') {
        has_flag(word, args)
    } else {
        args.iter().any(|arg| is_one_of(word, arg))
    }
}

/// A request for help, or a dry run.
pub(crate) fn only_pretends(args: &[String]) -> bool {
    let pretends = |arg: &String| {
        let (flag, value) = arg.split_once('=').unwrap_or((arg, ""));
        matches!(
            flag,
            "--help" | "-help" | "--dry-run" | "--dryrun" | "--what-if" | "-WhatIf" | "-whatif"
        ) && !matches!(value, "none" | "false")
    };
    let asks_for_help = |word: Option<&String>| word.is_some_and(|word| word == "help");
    args.iter().take_while(|arg| *arg != "--").any(pretends)
        || asks_for_help(args.first())
        || asks_for_help(args.last())
}

fn is_one_of(word: &str, arg: &str) -> bool {
    word.split('|').any(|choice| match choice {
        "?" => arg == UNKNOWN_TEXT,
        _ => wildcard(choice.trim_start_matches('\\'), arg),
    })
}

fn has_flag(word: &str, args: &[String]) -> bool {
    for choice in word.split('|') {
        let (name, wanted) = match choice.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (choice, None),
        };
        for (index, arg) in args.iter().enumerate() {
            let Some(attached) = after_flag(name, arg, wanted.is_some()) else { continue };
            let next_arg = args.get(index + 1).map_or("", String::as_str);
            let fits = match wanted {
                None => attached != "false",
                Some(wanted) if attached.is_empty() => wildcard(wanted, next_arg),
                Some(wanted) => wildcard(wanted, attached),
            };
            if fits {
                return true;
            }
        }
    }
    false
}

/// What follows the flag `name` inside `arg`, if it is there.
fn after_flag<'a>(name: &str, arg: &'a str, takes_value: bool) -> Option<&'a str> {
    let (flag, value) = arg.split_once('=').unwrap_or((arg, ""));
    if wildcard(name, flag) {
        return Some(value);
    }
    let letter = name.strip_prefix('-').filter(|letter| letter.len() == 1)?;
    let (before, after) = arg.strip_prefix('-')?.split_once(letter)?;
    // Longer runs of letters are single-dash words, such as `-chdir`, rather than clusters.
    let is_cluster = |letters: &str| {
        letters.len() <= 3 && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    let is_in_cluster =
        is_cluster(before) && (takes_value || is_cluster(&format!("{before}{after}")));
    is_in_cluster.then_some(after)
}

/// Runs the pattern's operands over the arguments, keeping every position it could have reached.
fn has_operands(words: &[&str], args: &[String]) -> bool {
    let is_anchored = words.ends_with(&["$"]);
    let words = words.strip_suffix(&["$"]).unwrap_or(words);
    // `reached[n]` says that the arguments so far can match the first `n` words.
    let mut reached = vec![false; words.len() + 1];
    reached[0] = true;
    let mut previous = "";
    for arg in args {
        let follows_flag = previous.starts_with('-') && !previous.contains('=');
        let is_negative_number = !previous.is_empty() && arg.parse::<i64>().is_ok();
        let is_operand = !arg.starts_with('-') || arg == "-" || is_negative_number;
        // We do not know which flags take a value, so what follows one may be either.
        let may_be_value = follows_flag && previous != "--";
        previous = arg;
        if !is_operand {
            continue;
        }
        pass_over_gaps(words, &mut reached);
        if reached[words.len()] && !is_anchored {
            return true;
        }
        for index in (0..=words.len()).rev() {
            let stays = reached[index] && (may_be_value || words.get(index) == Some(&"**"));
            let advances = index > 0 && reached[index - 1] && is_one_of(words[index - 1], arg);
            reached[index] = stays || advances;
        }
    }
    pass_over_gaps(words, &mut reached);
    reached[words.len()]
}

/// `**` may stand for no operand at all.
fn pass_over_gaps(words: &[&str], reached: &mut [bool]) {
    for (index, word) in words.iter().enumerate() {
        reached[index + 1] |= reached[index] && *word == "**";
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fires(pattern: &str, command: &str) -> bool {
        let words: Vec<String> = command.split(' ').map(str::to_owned).collect();
        matches(pattern, &words[0], &words[1..])
    }

    #[test]
    fn flags_may_stand_anywhere() {
        assert!(fires("aws s3 rb --force", "aws --profile prod --force s3 rb s3://x"));
        assert!(fires("tool -f", "tool -af") && !fires("tool -h", "tool -chdir=x"));
        assert!(
            fires("curl -X=DELETE", "curl -sXDELETE") && fires("curl -X=DELETE", "curl -sX DELETE")
        );
        assert!(!fires("tool --force", "tool --force=false"));
    }

    #[test]
    fn operands_match_from_the_first() {
        assert!(!fires("kubectl delete", "kubectl auth can-i delete ns"));
        assert!(!fires("npm install", "npm run install") && fires("npm install", "npm i x"));
        assert!(fires("gcloud ** delete", "gcloud sql instances delete db"));
        assert!(fires("npm install $", "npm install") && !fires("npm install $", "npm install x"));
    }
}
