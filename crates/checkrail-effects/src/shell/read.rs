//! The `read` builtin, which splits its input into records and those into variables.

use crate::data::Data;
use crate::options::Options;
use crate::state::State;
use crate::syntax::Command;
use crate::text::UNKNOWN_TEXT;
use crate::tracer::Tracer;

pub(super) struct Read {
    /// The variables that get the fields of a record.
    names: Vec<Data>,
    delimiter: char,
}

impl Read {
    pub fn new(args: &[Data]) -> Self {
        let options = Options::parse(args, &["-d", "-p", "-t", "-n", "-N", "-u", "-i"]);
        let delimiter = if options.has(&["-d"]) { '\0' } else { '\n' };
        let mut names = options.operands;
        if names.is_empty() {
            names.push(Data::new("REPLY"));
        }
        Self { names, delimiter }
    }

    /// The `read` of `while read line` or `while read line || [ -n "$line" ]`.
    pub fn in_condition(condition: &Command) -> Option<Self> {
        match condition {
            Command::Or(first, _) => Self::in_condition(first),
            Command::Sequence(commands) if commands.len() == 1 => Self::in_condition(&commands[0]),
            Command::Simple { words, .. } if words.first()? == "read" => {
                let runs_commands =
                    words.iter().any(|word| word.contains("$(") || word.contains('`'));
                if runs_commands {
                    return None;
                }
                let args: Vec<Data> = words[1..].iter().map(Data::new).collect();
                Some(Self::new(&args))
            }
            _ => None,
        }
    }

    pub fn records<'a>(&self, input: &'a Data) -> impl Iterator<Item = Data> + use<'a> {
        input.split_terminator(self.delimiter).map(|record| input.with_text(record))
    }

    /// Every record, or one unknown record if there are too many to keep.
    pub fn all_records(&self, tracer: &mut Tracer, input: &Data) -> Vec<Data> {
        if !tracer.try_spend_on_pieces(input, |character| character == self.delimiter) {
            return vec![input.blurred()];
        }
        self.records(input).collect()
    }

    pub fn assign(&self, state: &mut State, record: &Data) {
        let mut fields = record.trim_start().splitn(self.names.len(), [' ', '\t']);
        let missing = if record.is_exact() { "" } else { UNKNOWN_TEXT };
        for name in &self.names {
            state.set(name, record.with_text(fields.next().unwrap_or(missing)));
        }
    }
}
