//! The calls that name, read, write and delete files.

use super::Language;
use super::reader::{Arguments, Reader};
use super::value::Value;
use crate::data::Data;
use crate::effect::{Change, Op};
use crate::overlay::Made;
use crate::text::{UNKNOWN, among};
use crate::{path, programs, shell};

const FILE_MODULES: &str = "os shutil fs fse fs-extra fsp File FileUtils Dir IO Deno Bun pathlib \
                            Path Pathname path glob tempfile io codecs";

impl Reader<'_, '_> {
    pub(super) fn file_function(
        &mut self,
        owner: &str,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let module = owner.split('.').next().unwrap_or_default();
        // Only these names are unmistakable wherever they come from.
        if name == "unlink" && arguments.positional.is_empty() && !owner.is_empty() {
            self.delete(&Value::unknown(), false);
        }
        let is_distinctive = name.ends_with("Sync") || among(name, "rmtree rm_rf dotenv_values");
        if !owner.is_empty() && !among(module, FILE_MODULES) && !is_distinctive {
            return None;
        }
        let first = arguments.first();
        let second = arguments.get(1, "dst").map_or_else(Data::unknown, Value::data);
        Some(match name.strip_suffix("Sync").unwrap_or(name) {
            "rmtree"
            | "remove_tree"
            | "rm_rf"
            | "rm_r"
            | "remove_dir"
            | "remove_entry"
            | "remove_entry_secure"
            | "rimraf"
            | "rm"
            | "rmdir"
            | "emptyDir"
            | "remove"
            | "delete"
            | "rm_f"
            | "unlink" => {
                // Python's and Ruby's `rmdir` only remove an empty folder; Node's can recurse.
                let is_node = self.language == Language::JavaScript;
                let recursive = is_node && name != "unlink"
                    || name.contains("tree")
                    || name.starts_with("rm_r")
                    || name.starts_with("remove_");
                let all = if self.language == Language::Perl {
                    Value::List(arguments.positional.clone())
                } else {
                    first
                };
                if (is_node || name != "rmdir")
                    && (!owner.is_empty() || !among(name, "remove delete"))
                {
                    self.delete(&all, recursive);
                }
                Value::unknown()
            }
            "open" | "createWriteStream" | "fopen" => self.open(name, arguments)?,
            "dotenv_values" => {
                self.read(arguments.positional.first().unwrap_or(&Value::text(".env")))
            }
            "write" | "writeFile" | "writeTextFile" | "file_put_contents" | "outputFile"
                if !owner.is_empty() || name != "write" =>
            {
                self.write(&first, Change::Rewrite, &second)
            }
            "appendFile" => self.write(&first, Change::Append, &second),
            "truncate" => self.write(&first, Change::Truncate, &Data::default()),
            "read" | "readFile" | "readTextFile" | "readlines" | "file_get_contents" => {
                self.read(&first)
            }
            "rename" | "replace" | "move" | "mv" => {
                self.transfer(&first, &second, programs::rename)
            }
            "copy" | "copy2" | "copyfile" | "copyFile" | "cp" | "copytree" => {
                self.transfer(&first, &second, programs::copy_path)
            }
            "chdir" => {
                self.state.cwd = path::join(&self.state.cwd, &first.data()).into();
                Value::unknown()
            }
            "chmod" => {
                let file = if self.language == Language::Python || owner == "fs" {
                    first.data()
                } else {
                    second
                };
                let target = self.t.target(&self.state, &file, true)?;
                self.t.emit(
                    &self.state,
                    Op::Permissions { target, recursive: false, mode: String::new() },
                );
                Value::unknown()
            }
            name => return self.path_function(name, arguments),
        })
    }

    /// The functions that only work out a path.
    fn path_function(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let first = arguments.first();
        Some(match name {
            "mkdtemp" | "mktemp" | "mkstemp" | "mktmpdir" | "TemporaryDirectory"
            | "NamedTemporaryFile" | "tempdir" => {
                Value::text(self.t.new_temporary(&self.state, "/tmp", true))
            }
            "gettempdir" | "tmpdir" => Value::text("/tmp"),
            "home" | "homedir" => self.expand_home(&Value::text("~")),
            "cwd" | "getcwd" => Value::text(&*self.state.cwd),
            "expanduser" | "expand_path" | "expandvars" => self.expand_home(&first),
            "Path" | "PurePath" | "Pathname" | "join" | "resolve" | "abspath" | "realpath"
            | "normpath" => {
                let joined = arguments
                    .positional
                    .iter()
                    .cloned()
                    .reduce(|left, right| left.join_path(&right));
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

    pub(super) fn file_method(
        &mut self,
        receiver: &Value,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let first = arguments.first();
        if let Value::Output { .. } = receiver {
            if name != "close" && name != "truncate" {
                self.fill(receiver, &first.data());
            }
            return Some(Value::unknown());
        }
        if let ("replace" | "replaceAll" | "gsub" | "sub", [_, new, ..]) =
            (name, &arguments.positional[..])
        {
            let changed = receiver.data().blurred();
            return Some(Value::Text(Data::join([&changed, &new.data(), &changed], "")));
        }
        if matches!(receiver, Value::Input(_)) {
            return None;
        }
        Some(match name {
            "unlink" | "rmtree" => {
                self.delete(receiver, name == "rmtree");
                Value::unknown()
            }
            "write_text" | "write_bytes" => self.write(receiver, Change::Rewrite, &first.data()),
            "read_text" | "read_bytes" => self.read(receiver),
            "open" => {
                let positional =
                    [receiver].into_iter().chain(&arguments.positional).cloned().collect();
                self.open(name, &Arguments { positional, named: arguments.named.clone() })?
            }
            "rename" => self.transfer(receiver, &first.data(), programs::rename),
            "expanduser" => self.expand_home(receiver),
            "resolve" | "absolute" | "as_posix" | "name" | "cleanup" | "filter" | "sort" => {
                receiver.clone()
            }
            "joinpath" => receiver.join_path(&first),
            "parent" => parent(receiver),
            "glob" => self.glob(&receiver.join_path(&first).data()),
            "rglob" => self.glob(&receiver.join_path(&Value::text("**")).join_path(&first).data()),
            "iterdir" => receiver.join_path(&self.names_in(&receiver.data())),
            _ => return None,
        })
    }

    fn delete(&mut self, names: &Value, recursive: bool) {
        for name in names.each() {
            if !name.starts_with(UNKNOWN) || !self.setting.skips_unknown_targets {
                self.t.delete(&self.state, &name, recursive);
            }
        }
    }

    fn read(&mut self, names: &Value) -> Value {
        let mut content = Data::unknown();
        for name in names.each() {
            content.absorb(&match name.starts_with("http://") || name.starts_with("https://") {
                true => self.t.request(&self.state, &[name], &Data::default()),
                false => self.t.read(&self.state, &name, false),
            });
        }
        Value::Input(content)
    }

    fn write(&mut self, names: &Value, change: Change, content: &Data) -> Value {
        for name in names.each() {
            let change = self.refine(&name, change, content);
            self.t.write(&self.state, &name, change, content);
        }
        Value::unknown()
    }

    fn refine(&self, name: &str, change: Change, content: &Data) -> Change {
        let Some(file) = self.t.target(&self.state, name, true) else { return change };
        let mut recent = self.t.effects.iter().rev().take(64);
        match change {
            Change::Rewrite if content.trim().is_empty() => Change::Truncate,
            Change::Rewrite
                if recent
                    .any(|it| matches!(&it.op, Op::Read { target, .. } if *target == file)) =>
            {
                Change::Edit
            }
            other => other,
        }
    }

    fn transfer(
        &mut self,
        from: &Value,
        to: &str,
        how: fn(&mut crate::tracer::Tracer, &crate::state::State, &str, &str),
    ) -> Value {
        from.each().iter().for_each(|from| how(self.t, &self.state, from, to));
        Value::unknown()
    }

    fn open(&mut self, function: &str, arguments: &Arguments) -> Option<Value> {
        let (mut file, mut mode) =
            (arguments.first(), arguments.get(1, "mode").map(Value::data).unwrap_or_default().text);
        let mut handle = None;
        if self.language == Language::Perl && function == "open" {
            // `open(HANDLE, ">", $name)` or `open(HANDLE, ">name")`.
            let inline = mode.trim_start_matches(['<', '>', '+', ' ']).to_owned();
            handle = Some(std::mem::replace(
                &mut file,
                arguments.get(2, "").cloned().unwrap_or(Value::text(inline)),
            ));
            mode = mode.replace(">>", "a").replace('>', "w").chars().take(1).collect();
        }
        let change = match mode.chars().find(|letter| "wax+".contains(*letter)) {
            Some('w') => Change::Truncate,
            Some('a') => Change::Append,
            Some('x') => Change::Create,
            Some(_) => Change::Edit,
            None if function == "createWriteStream" => Change::Rewrite,
            None => {
                let content = self.read(&file);
                self.bind_handle(handle, &content);
                return Some(content);
            }
        };
        let mut outputs = Vec::new();
        for name in file.each() {
            let effect = self.t.effects.len();
            self.t.write(&self.state, &name, change, &Data::unknown());
            outputs.push(Value::Output { name: name.text, effect });
        }
        // Of a loop's files only one stays in view, so the others must not count as emptied.
        let output = outputs.pop()?;
        outputs.iter().for_each(|other| self.fill(other, &Data::unknown()));
        self.bind_handle(handle, &output);
        if self.language == Language::Ruby {
            self.iterate(output.clone());
        }
        Some(output)
    }

    fn bind_handle(&mut self, handle: Option<Value>, file: &Value) {
        if let Some(Value::Name(name)) = handle {
            self.bind(&name, file.clone());
        }
    }

    /// Opening a file to write empties it, until something turns out to be written there.
    fn fill(&mut self, output: &Value, written: &Data) {
        let Value::Output { name, effect } = output else { return };
        let filled = self.refine(name, Change::Rewrite, written);
        if let Some(Op::Write { change, content, target, .. }) =
            self.t.effects.get_mut(*effect).map(|it| &mut it.op)
        {
            content.push_str(written);
            if *change == Change::Truncate {
                *change = filled;
            }
            self.t.files.make(&target.path, Made::File(written.clone()));
        }
    }

    /// A file handed to some other function, such as `json.dump`, is taken to be written.
    pub(super) fn fill_outputs(&mut self, arguments: &Arguments) {
        for value in
            arguments.positional.iter().chain(arguments.named.iter().map(|(_, value)| value))
        {
            self.fill(value, &Data::unknown());
        }
    }

    fn expand_home(&mut self, name: &Value) -> Value {
        let home = Value::Text(
            self.t.inherited(&self.state, "HOME").unwrap_or_else(|| Data::new("/home/user")),
        );
        name.combine(&home, |name, home| {
            match name.strip_prefix('~').or(name.strip_prefix("$HOME")) {
                Some(rest) => Data::new(format!("{}{rest}", home.text)),
                None => name.clone(),
            }
        })
    }

    fn glob(&mut self, pattern: &Data) -> Value {
        let matches = shell::glob(self.t, &self.state, pattern);
        // The pattern stands in when nothing matches, so that its folder is still judged.
        Value::of(if matches.is_empty() {
            vec![pattern.clone()]
        } else {
            matches.into_iter().map(Data::new).collect()
        })
    }

    fn names_in(&mut self, folder: &Data) -> Value {
        let target =
            self.t.target(&self.state, folder, true).filter(|it| !it.remote && it.is_exact());
        match target.and_then(|target| self.t.list(&target.path)) {
            Some(entries) if !entries.is_empty() => {
                Value::of(entries.into_iter().map(|(name, _)| Data::new(name)))
            }
            Some(_) => Value::of([Data::new("*")]),
            None => Value::unknown(),
        }
    }
}

fn parent(name: &Value) -> Value {
    name.join_path(&Value::text(".."))
}
