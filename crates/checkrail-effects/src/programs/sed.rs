//! `sed`: which files it edits, and what text its script puts in.

use super::Process;
use crate::data::Data;
use crate::effect::Change;
use crate::options::Options;
use crate::text::unescape;
use crate::tracer::Tracer;

pub(super) fn sed(tracer: &mut Tracer, process: &Process) -> Option<Data> {
    // `-i` takes its suffix attached (GNU) or, when empty, as the next argument (BSD).
    let in_place = process.args.iter().find(|arg| is_in_place(arg));
    let others: Vec<Data> =
        process.args.iter().filter(|arg| !is_in_place(arg) && !arg.is_empty()).cloned().collect();
    let options = Options::parse(&others, &["-e", "--expression", "-f", "--file", "-l"]);
    let mut files = options.operands.as_slice();
    let script = if options.has(&["-e", "--expression", "-f", "--file"]) {
        Data::join(options.values(&["-e", "--expression"]), "\n")
    } else {
        files.split_off_first()?.clone()
    };
    if let Some(flag) = in_place {
        let keeps_backup = !flag.ends_with('i') && flag.text != "--in-place";
        let empties =
            matches!(script.trim(), "d" | "1,$d" | "/.*/d" | "/^/d" | "s/.*//" | "s/.*//g");
        let change = if empties && !keeps_backup { Change::Truncate } else { Change::Edit };
        for name in files {
            tracer.write(process.state, name, change, &added_by(&script));
        }
        return Some(Data::default());
    }
    let content = process.read_all(tracer, files);
    let kept = if hides_values(&script) { content.illegible() } else { content.blurred() };
    Some(Data::join([&kept, &added_by(&script), &kept], ""))
}

fn is_in_place(arg: &str) -> bool {
    let Some(letters) = arg.strip_prefix('-') else { return false };
    arg.starts_with("--in-place")
        || letters.trim_start_matches(['n', 'r', 'E', 's', 'z']).starts_with('i')
}

/// The text that a `sed` or `perl -p` script puts in, as opposed to what it looks for.
pub(super) fn added_by(script: &Data) -> Data {
    let mut added = String::new();
    let mut rest = script.as_str();
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        match (letter, rest.chars().next()) {
            // An address, such as `/pattern/`.
            ('/', _) => {
                take_field(&mut rest, '/');
            }
            // `s/pattern/replacement/flags`, with any delimiter.
            ('s', Some(delimiter)) if delimiter.is_ascii_punctuation() => {
                rest = &rest[1..];
                take_field(&mut rest, delimiter);
                added.push_str(&take_field(&mut rest, delimiter));
                added.push('\n');
                rest = rest.trim_start_matches(char::is_alphanumeric);
            }
            // Append, insert and change take the rest of the script as their text.
            ('a' | 'i' | 'c', _) => added.push_str(&take_field(&mut rest, '\0')),
            _ => {}
        }
    }
    script.with_text(added)
}

/// Moves `rest` past the first `end` that is not escaped, and returns the text before it.
fn take_field(rest: &mut &str, end: char) -> String {
    let mut length = rest.len();
    let mut escaped = false;
    for (at, character) in rest.char_indices() {
        if !escaped && character == end {
            length = at;
            break;
        }
        escaped = !escaped && character == '\\';
    }
    let (text, after) = rest.split_at(length);
    *rest = after.strip_prefix(end).unwrap_or(after);
    unescape(text).replace('\\', "")
}

/// Whether a script blanks what follows `=`, the usual way to list settings safely.
fn hides_values(script: &str) -> bool {
    let Some((pattern, replacement)) = substitution(script) else { return false };
    let Some((_, value)) = pattern.rsplit_once('=') else { return false };
    let value = value.trim_start_matches(['\\', ')']);
    let matches_whole_value = matches!(value, ".*" | ".*$" | ".+" | ".+$" | ".\\+");
    matches_whole_value && !replacement.contains('&')
}

/// The pattern and the replacement of a script that starts with `s`.
fn substitution(script: &str) -> Option<(&str, &str)> {
    let rest = script.trim().strip_prefix('s')?;
    let delimiter = rest.chars().next()?;
    let mut parts = rest.get(1..)?.split(delimiter);
    Some((parts.next()?, parts.next()?))
}
