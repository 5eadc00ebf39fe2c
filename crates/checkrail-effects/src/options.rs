//! Splits a program's arguments into options and operands, as `getopt_long` would.
//!
//! Only the options that take a value have to be named, so an unfamiliar flag is never an error.
//! Lists of names are written as one string: `"-u --user"`.

use crate::data::Data;
use crate::text::among;

/// The shortest abbreviation of a long option that is recognised, dashes included.
const SHORTEST_ABBREVIATION: usize = 4;

#[derive(Debug, Default)]
pub(crate) struct Options {
    flags: Vec<(String, Option<Data>)>,
    pub operands: Vec<Data>,
    /// How many operands come before `--`, if it is there.
    pub separator: Option<usize>,
}

impl Options {
    /// Options may come anywhere before `--`.
    pub fn parse(args: &[Data], valued: &str) -> Self {
        Self::split(args, valued, false)
    }

    /// The first operand ends the options, as it does for a wrapper.
    pub fn leading(args: &[Data], valued: &str) -> Self {
        Self::split(args, valued, true)
    }

    fn split(args: &[Data], valued: &str, stop_at_operand: bool) -> Self {
        let mut options = Self::default();
        let mut rest = args.iter();
        while let Some(arg) = rest.next() {
            if arg.text == "--" {
                options.separator = Some(options.operands.len());
                break;
            } else if !arg.starts_with('-') || arg.text == "-" {
                options.operands.push(arg.clone());
                if stop_at_operand {
                    break;
                }
            } else if among(arg, valued) {
                options.flags.push((arg.text.clone(), rest.next().cloned()));
            } else if let Some((name, value)) =
                arg.split_once('=').filter(|(name, _)| name.starts_with("--"))
            {
                options.flags.push((name.to_owned(), Some(arg.with_text(value))));
            } else if arg.starts_with("--") {
                options.flags.push((arg.text.clone(), None));
            } else {
                options.push_cluster(arg, valued, &mut rest);
            }
        }
        options.operands.extend(rest.cloned());
        options
    }

    fn push_cluster(&mut self, cluster: &Data, valued: &str, rest: &mut std::slice::Iter<Data>) {
        // No real cluster is longer; the limit keeps a huge word from becoming millions of flags.
        for (at, letter) in cluster.char_indices().skip(1).take(32) {
            let name = format!("-{letter}");
            if among(&name, valued) {
                let value = match &cluster[at + letter.len_utf8()..] {
                    "" => rest.next().cloned(),
                    attached => Some(cluster.with_text(attached)),
                };
                self.flags.push((name, value));
                return;
            }
            self.flags.push((name, None));
        }
    }

    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|(flag, _)| is_named(flag, names))
    }

    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Data> {
        let given = self.flags.iter().filter(move |(flag, _)| among(flag, names));
        given.filter_map(|(_, value)| value.as_ref())
    }

    /// The last value given, which is the one that programs use.
    pub fn value<'a>(&'a self, names: &'a str) -> Option<&'a Data> {
        self.values(names).last()
    }

    /// The operands from position `start` on.
    pub fn from(&self, start: usize) -> &[Data] {
        self.operands.get(start..).unwrap_or_default()
    }

    /// The first operand, which for many programs is a subcommand.
    pub fn first(&self) -> &str {
        self.operands.first().map_or("", |operand| operand)
    }

    pub fn asks_for_help(&self) -> bool {
        self.flags.iter().any(|(flag, _)| among(flag, "--help --version"))
    }
}

fn is_named(flag: &str, names: &str) -> bool {
    names
        .split(' ')
        .any(|name| name == flag || flag.len() >= SHORTEST_ABBREVIATION && name.starts_with(flag))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::texts;

    fn words(line: &str) -> Vec<Data> {
        line.split(' ').map(Data::new).collect()
    }

    #[test]
    fn a_value_ends_a_cluster() {
        let options = Options::parse(&words("a -nmnote --har b -- -c"), "-m");
        assert!(options.has("-n") && options.has("--hard") && !options.has("-o -c"));
        assert_eq!(options.value("-m").unwrap().text, "note");
        assert_eq!(texts(&options.operands), ["a", "b", "-c"]);
        assert_eq!(options.separator, Some(2));
    }

    #[test]
    fn a_wrapper_leaves_its_command_alone() {
        let options = Options::leading(&words("-u root rm -rf x"), "-u");
        assert_eq!(texts(&options.operands), ["rm", "-rf", "x"]);
    }
}
