//! Splits a program's arguments into options and operands, as `getopt_long` would.
//!
//! Only the options that take a value have to be named, so an unfamiliar flag is never an error.

use crate::data::Data;

/// The shortest abbreviation of a long option that is recognised, dashes included.
const SHORTEST_ABBREVIATION: usize = 4;

/// No real cluster such as `-rf` is longer. The limit keeps a huge word from becoming millions of
/// flags.
const LONGEST_CLUSTER: usize = 32;

#[derive(Debug)]
struct Flag {
    name: String,
    value: Option<Data>,
}

/// Where options may stand among the arguments.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Placement {
    /// Anywhere before `--`.
    Anywhere,
    /// Only before the first operand, as for a wrapper.
    Leading,
}

#[derive(Debug, Default)]
pub(crate) struct Options {
    flags: Vec<Flag>,
    pub operands: Vec<Data>,
    /// How many operands come before `--`, if it is there.
    pub separator: Option<usize>,
}

impl Options {
    /// Options may come anywhere before `--`. Those named in `valued` take a value.
    pub fn parse(args: &[Data], valued: &[&str]) -> Self {
        Self::with_lists(args, &[valued], Placement::Anywhere)
    }

    /// The first operand ends the options, as it does for a wrapper.
    pub fn leading(args: &[Data], valued: &[&str]) -> Self {
        Self::with_lists(args, &[valued], Placement::Leading)
    }

    /// For a program whose options that take a value are named in several lists.
    pub fn with_lists(args: &[Data], valued: &[&[&str]], placement: Placement) -> Self {
        let mut options = Self::default();
        let mut rest = args.iter();
        while let Some(arg) = rest.next() {
            if arg.text == "--" {
                options.separator = Some(options.operands.len());
                break;
            } else if !arg.starts_with('-') || arg.text == "-" {
                options.operands.push(arg.clone());
                if placement == Placement::Leading {
                    break;
                }
            } else if takes_value(arg, valued) {
                options.push_flag(arg.as_str(), rest.next().cloned());
            } else if arg.starts_with("--") {
                match arg.split_once('=') {
                    Some((name, value)) => options.push_flag(name, Some(arg.with_text(value))),
                    None => options.push_flag(arg.as_str(), None),
                }
            } else {
                options.push_cluster(arg, valued, &mut rest);
            }
        }
        options.operands.extend(rest.cloned());
        options
    }

    fn push_flag(&mut self, name: impl Into<String>, value: Option<Data>) {
        self.flags.push(Flag { name: name.into(), value });
    }

    /// Splits `-abc` into flags. A letter that takes a value gets the rest, or else the next
    /// argument.
    fn push_cluster(
        &mut self,
        cluster: &Data,
        valued: &[&[&str]],
        rest: &mut std::slice::Iter<Data>,
    ) {
        for (at, letter) in cluster.char_indices().skip(1).take(LONGEST_CLUSTER) {
            let name = format!("-{letter}");
            if takes_value(&name, valued) {
                let value = match &cluster[at + letter.len_utf8()..] {
                    "" => rest.next().cloned(),
                    attached => Some(cluster.with_text(attached)),
                };
                self.push_flag(name, value);
                return;
            }
            self.push_flag(name, None);
        }
    }

    /// Whether any of `names` was given, in full or abbreviated.
    pub fn has(&self, names: &[&str]) -> bool {
        self.flags.iter().any(|flag| names.iter().any(|name| flag.stands_for(name)))
    }

    /// The values given to any of `names`, in order.
    pub fn values<'a>(&'a self, names: &'a [&'a str]) -> impl Iterator<Item = &'a Data> {
        let given = self.flags.iter().filter(move |flag| names.contains(&flag.name.as_str()));
        given.filter_map(|flag| flag.value.as_ref())
    }

    /// The last value given, which is the one that programs use.
    pub fn value<'a>(&'a self, names: &'a [&'a str]) -> Option<&'a Data> {
        self.values(names).last()
    }

    pub fn value_or<'a>(&'a self, names: &'a [&'a str], default: &'a str) -> &'a str {
        self.value(names).map_or(default, Data::as_str)
    }

    /// The operands from position `start` on.
    pub fn operands_from(&self, start: usize) -> &[Data] {
        self.operands.get(start..).unwrap_or_default()
    }

    /// For many programs this is a subcommand. It is empty if there are no operands.
    pub fn first_operand(&self) -> &str {
        self.operands.first().map_or("", Data::as_str)
    }

    pub fn asks_for_help(&self) -> bool {
        self.flags.iter().any(|flag| matches!(flag.name.as_str(), "--help" | "--version"))
    }
}

impl Flag {
    fn stands_for(&self, name: &str) -> bool {
        let abbreviates = self.name.len() >= SHORTEST_ABBREVIATION && name.starts_with(&self.name);
        self.name == name || abbreviates
    }
}

fn takes_value(name: &str, valued: &[&[&str]]) -> bool {
    valued.iter().any(|list| list.contains(&name))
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
        let options = Options::parse(&words("a -nmnote --har b -- -c"), &["-m"]);
        assert!(options.has(&["-n"]) && options.has(&["--hard"]) && !options.has(&["-o", "-c"]));
        assert_eq!(options.value(&["-m"]).unwrap().text, "note");
        assert_eq!(texts(&options.operands), ["a", "b", "-c"]);
        assert_eq!(options.separator, Some(2));
    }

    #[test]
    fn a_wrapper_leaves_its_command_alone() {
        let options = Options::leading(&words("-u root rm -rf x"), &["-u"]);
        assert_eq!(texts(&options.operands), ["rm", "-rf", "x"]);
    }
}
