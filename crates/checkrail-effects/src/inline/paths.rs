//! The calls that only work out a path or list a folder.

use super::arguments::Arguments;
use super::reader::Reader;
use super::value::Value;
use crate::data::Data;
use crate::effect::Target;
use crate::shell;

impl Reader<'_, '_> {
    pub(super) fn path_function(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let first = arguments.first();
        Some(match name {
            "mkdtemp" | "mktemp" | "mkstemp" | "mktmpdir" | "TemporaryDirectory"
            | "NamedTemporaryFile" | "tempdir" => {
                Value::text(self.tracer.new_temporary(&self.state, "/tmp", true))
            }
            "gettempdir" | "tmpdir" => Value::text("/tmp"),
            "home" | "homedir" => self.expand_home(&Value::text("~")),
            "cwd" | "getcwd" => Value::text(&*self.state.cwd),
            "expanduser" | "expand_path" | "expandvars" => self.expand_home(&first),
            "Path" | "PurePath" | "Pathname" | "join" | "resolve" | "abspath" | "realpath"
            | "normpath" => {
                let parts = arguments.positional.iter().cloned();
                let joined = parts.reduce(|left, right| left.join_path(&right));
                joined.unwrap_or_else(|| Value::text("."))
            }
            "dirname" => parent(&first),
            "glob" | "iglob" => {
                let pattern = self.expand_home(&first).data();
                self.glob(&pattern)
            }
            "listdir" | "readdir" | "children" | "entries" => {
                self.names_in(&arguments.get(0, "path").map_or(Data::new("."), Value::data))
            }
            "walk" => first.join_path(&Value::unknown()),
            _ => return None,
        })
    }

    pub(super) fn path_method(
        &mut self,
        receiver: &Value,
        name: &str,
        first: &Value,
    ) -> Option<Value> {
        Some(match name {
            "expanduser" => self.expand_home(receiver),
            "resolve" | "absolute" | "as_posix" | "name" | "cleanup" | "filter" | "sort" => {
                receiver.clone()
            }
            "joinpath" => receiver.join_path(first),
            "parent" => parent(receiver),
            "glob" => self.glob(&receiver.join_path(first).data()),
            "rglob" => self.glob(&receiver.join_path(&Value::text("**")).join_path(first).data()),
            "iterdir" => receiver.join_path(&self.names_in(&receiver.data())),
            _ => return None,
        })
    }

    fn expand_home(&mut self, name: &Value) -> Value {
        let home =
            self.tracer.inherited(&self.state, "HOME").unwrap_or_else(|| Data::new("/home/user"));
        name.combine(&Value::Text(home), |name, home| {
            match name.strip_prefix('~').or(name.strip_prefix("$HOME")) {
                Some(rest) => Data::new(format!("{}{rest}", home.text)),
                None => name.clone(),
            }
        })
    }

    fn glob(&mut self, pattern: &Data) -> Value {
        let matches = shell::glob(self.tracer, &self.state, pattern);
        if matches.is_empty() {
            // The pattern stands in, so that its folder is still judged.
            return Value::of([pattern.clone()]);
        }
        Value::of(matches.into_iter().map(Data::new))
    }

    fn names_in(&mut self, folder: &Data) -> Value {
        let target = self.tracer.local_target(&self.state, folder).filter(Target::is_exact);
        match target.and_then(|target| self.tracer.list(&target.path)) {
            Some(entries) if entries.is_empty() => Value::of([Data::new("*")]),
            Some(entries) => Value::of(entries.into_iter().map(|(name, _)| Data::new(name))),
            None => Value::unknown(),
        }
    }
}

fn parent(name: &Value) -> Value {
    name.join_path(&Value::text(".."))
}
