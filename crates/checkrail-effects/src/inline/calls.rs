//! The calls that print, run, fetch, send or query something, and the values that name the world.

use super::reader::{Arguments, Reader};
use super::value::Value;
use crate::data::Data;
use crate::effect::{Database, Op};
use crate::text::among;
use crate::{Language, programs, shell};

const ENVIRONMENT: &str = "os.environ environ process.env ENV $ENV Deno.env Bun.env";
const HTTP_MODULES: &str = "requests httpx urllib urllib2 axios http https Net LWP URI aiohttp";

impl Arguments {
    pub fn get(&self, position: usize, names: &str) -> Option<&Value> {
        let given = self.named.iter().find(|(name, _)| among(name, names));
        given.map(|(_, value)| value).or(self.positional.get(position))
    }

    pub fn first(&self) -> Value {
        self.get(0, "path file args").cloned().unwrap_or_else(Value::unknown)
    }

    /// The sources of every argument, as unknown text.
    fn blurred(&self) -> Data {
        let all = self.positional.iter().chain(self.named.iter().map(|(_, value)| value));
        Data::join(&all.map(|value| value.data().with_text("")).collect::<Vec<_>>(), "").blurred()
    }
}

impl Reader<'_, '_> {
    /// `owner.name`, without a call. An empty owner stands for the global scope.
    pub(super) fn member(&mut self, owner: Value, name: &str) -> Value {
        let Value::Name(owner) = owner else { return Value::unknown() };
        if among(&owner, ENVIRONMENT) && name.bytes().all(|byte| !byte.is_ascii_lowercase()) {
            return self.variable(name);
        }
        let full = if owner.is_empty() { name.to_owned() } else { format!("{owner}.{name}") };
        match full.as_str() {
            "Dir.home" => self.variable("HOME"),
            "Dir.pwd" | "__dirname" => Value::text(&*self.state.cwd),
            "sys.stdin" | "STDIN" | "$stdin" => {
                Value::Input(self.setting.stdin.cloned().unwrap_or_else(Data::unknown))
            }
            _ if full.len() > 256 => Value::unknown(),
            _ => Value::Name(full),
        }
    }

    fn variable(&mut self, name: &str) -> Value {
        let value = self.state.get(name).cloned().or_else(|| self.t.inherited(&self.state, name));
        Value::Text(value.unwrap_or_else(Data::unknown))
    }

    pub(super) fn index(&mut self, owner: &Value, index: &[Value]) -> Value {
        let key = match index {
            [Value::Name(word)] => word.clone(),
            [key] => key.data().text,
            _ => return Value::Text(owner.data().illegible()),
        };
        match owner {
            Value::Name(name) if among(name, ENVIRONMENT) => self.variable(&key),
            Value::Name(name) if among(name, "sys.argv argv process.argv ARGV $ARGV") => {
                let first = usize::from(!name.ends_with("ARGV"));
                let position = key.parse::<usize>().ok().and_then(|at| at.checked_sub(first));
                position
                    .and_then(|at| self.setting.arguments.get(at))
                    .map_or_else(Value::unknown, |it| Value::Text(it.clone()))
            }
            Value::List(_) => owner.clone(),
            _ => Value::Text(owner.data().illegible()),
        }
    }

    /// Calls a function, or a method of `receiver`.
    pub(super) fn call(
        &mut self,
        callee: &Value,
        receiver: Option<&Value>,
        arguments: &Arguments,
    ) -> Value {
        let Value::Name(full) = callee else { return Value::Text(arguments.blurred()) };
        let (owner, name) = full.rsplit_once('.').unwrap_or(("", full));
        let known = match receiver {
            Some(receiver) => self.file_method(receiver, name, arguments),
            None => self.file_function(owner, name, arguments),
        };
        known.or_else(|| self.other_call(owner, name, receiver.is_some(), arguments)).unwrap_or_else(|| {
            self.fill_outputs(arguments);
            let mut data = arguments.blurred();
            data.absorb(&receiver.map(Value::data).unwrap_or_default());
            let repeats = among(name, "read readlines text decode toString strip trim encode str repr dumps \
                stringify load loads parse json items dict list splitlines split join b64encode format");
            Value::Text(if repeats { data } else { data.illegible() })
        })
    }

    fn other_call(
        &mut self,
        owner: &str,
        name: &str,
        is_method: bool,
        arguments: &Arguments,
    ) -> Option<Value> {
        let first = arguments.first();
        let module = owner.split('.').next().unwrap_or_default();
        let is_global = owner.is_empty() && !is_method;
        Some(match name {
            "require" | "__import__" | "import" | "import_module" => {
                Value::Name(first.data().trim_start_matches("node:").replace('/', "."))
            }
            "print" | "puts" | "p" | "pp" | "pprint" | "say" | "echo" | "log" | "error"
            | "write"
                if is_global || among(module, "console sys process pprint STDOUT $stdout") =>
            {
                self.fill_outputs(arguments);
                let shown = self.with_environment(arguments);
                self.output.absorb(&shown);
                Value::unknown()
            }
            "then" if matches!(&first, Value::Name(callback) if callback == "eval") => {
                self.t.execute(&self.reply.clone()?);
                Value::unknown()
            }
            "sub" if module == "re" => {
                let (new, text) = (
                    arguments.get(1, "repl")?.data(),
                    arguments.get(2, "string")?.data().blurred(),
                );
                Value::Text(Data::join([&text, &new, &text], ""))
            }
            "getenv" => self.variable(&first.data()),
            "get" | "fetch" if among(owner, ENVIRONMENT) => self.variable(&first.data()),
            "items" | "copy" | "to_h" if among(owner, ENVIRONMENT) => {
                Value::Text(self.environment())
            }
            "dict" | "dumps" | "stringify" | "str" => Value::Text(self.with_environment(arguments)),
            "exec" | "eval" | "Function" | "runInThisContext" | "instance_eval" | "compile"
                if (is_global || module == "vm")
                    && (name != "exec" || self.language == Language::Python) =>
            {
                let code = first.data();
                self.t.execute(&code);
                self.t
                    .execute(&self.reply.clone().filter(|_| !code.is_exact()).unwrap_or_default());
                if name == "compile" { first } else { self.evaluate(&code) }
            }
            "system" | "popen" | "exec" | "execSync" | "getoutput" | "shell_exec" | "passthru"
            | "run" | "call" | "check_call" | "check_output" | "Popen" | "spawn" | "spawnSync"
            | "execFile" | "execFileSync" | "execvp" | "capture2" | "capture3"
                if is_global
                    || among(
                        module,
                        "os subprocess child_process cp pty Kernel Open3 IO Process Bun",
                    ) =>
            {
                self.subprocess(arguments)
            }
            "b64decode" | "decode64" | "decode_base64" | "base64_decode" | "atob" | "fromhex"
            | "decompress" | "unhexlify" => self.decoded(arguments),
            "from"
                if arguments
                    .positional
                    .get(1)
                    .is_some_and(|it| among(&it.data(), "base64 hex")) =>
            {
                self.decoded(arguments)
            }
            "socket" | "create_connection" | "connect" | "Socket" | "open" | "new"
            | "fsockopen"
                if is_global && name != "connect" && name != "open"
                    || among(module, "socket net TCPSocket IO") =>
            {
                let stream = self.t.produce(&self.state, Op::Socket);
                self.socket = Some(stream.clone());
                Value::Input(stream)
            }
            "urlopen" | "urlretrieve" | "Request" | "fetch" | "get" | "post" | "put" | "patch"
            | "request" | "open" | "post_form"
                if among(module, HTTP_MODULES)
                    || among(name, "urlopen urlretrieve")
                    || is_global && among(name, "fetch get") =>
            {
                self.request(name, arguments)
            }
            "connect" | "Database" | "DatabaseSync"
                if owner.contains("sqlite") || module == "duckdb" =>
            {
                self.databases.push(first.data().text);
                Value::unknown()
            }
            "execute" | "executescript" | "query" | "exec" => self.query(&first.data())?,
            _ => return None,
        })
    }

    fn environment(&mut self) -> Data {
        self.t.produce(&self.state, Op::Environment { filter: None })
    }

    fn with_environment(&mut self, arguments: &Arguments) -> Data {
        let mut data = arguments.blurred();
        let values =
            arguments.positional.iter().chain(arguments.named.iter().map(|(_, value)| value));
        if values.into_iter().any(|it| matches!(it, Value::Name(name) if among(name, ENVIRONMENT)))
        {
            data.absorb(&self.environment());
        }
        data
    }

    fn decoded(&mut self, arguments: &Arguments) -> Value {
        let mut data = arguments.blurred();
        data.absorb(&self.t.produce(&self.state, Op::Decode));
        Value::Text(data)
    }

    pub(super) fn shell(&mut self, code: &Value) -> Value {
        let mut output = Data::unknown();
        for code in code
            .each()
            .iter()
            .filter(|code| code.is_exact() || !self.setting.skips_unknown_targets)
            .collect::<Vec<_>>()
        {
            output.absorb(&shell::run(self.t, code, self.state.clone(), self.socket.as_ref()));
        }
        Value::Text(output)
    }

    fn subprocess(&mut self, arguments: &Arguments) -> Value {
        let outer = self.state.cwd.clone();
        if let Some(folder) = arguments.get(usize::MAX, "cwd") {
            self.state.cwd = crate::path::join(&outer, &folder.data()).into();
        }
        let first = arguments.first();
        let is_command_line = matches!(&first, Value::Text(text) if text.contains(' '));
        let output = if is_command_line || arguments.get(usize::MAX, "shell").is_some() {
            self.shell(&first).data()
        } else {
            let mut words: Vec<Data> = arguments.positional.iter().flat_map(Value::each).collect();
            words.retain(|word| word.is_exact() || !self.setting.skips_unknown_targets);
            programs::spawn(self.t, &self.state, &words, self.socket.as_ref())
        };
        self.state.cwd = outer;
        if self.language != Language::JavaScript && arguments.named.is_empty() {
            self.output.absorb(&output);
        }
        Value::Text(output.blurred())
    }

    fn request(&mut self, name: &str, arguments: &Arguments) -> Value {
        let sent = Arguments {
            positional: arguments.positional.iter().skip(1).cloned().collect(),
            named: arguments
                .named
                .iter()
                .filter(|(key, _)| !among(key, "headers auth cert verify"))
                .cloned()
                .collect(),
        };
        let mut body = self.with_environment(&sent);
        // In JavaScript the headers are part of one options object, and a key there is in use.
        if self.language == Language::JavaScript {
            body.sources.retain(|it| !matches!(self.t.effects[it.effect].op, Op::Variable { .. }));
        }
        let reply = self.t.request(&self.state, &[arguments.first().data()], &body);
        if let ("urlretrieve", Some(file)) = (name, arguments.get(1, "filename")) {
            self.t.put(&self.state, &file.data(), &reply);
        }
        // A callback gets the reply under a name that we cannot follow.
        if self.language == Language::JavaScript {
            self.reply = Some(reply.clone());
        }
        Value::Input(reply)
    }

    fn query(&mut self, statements: &Data) -> Option<Value> {
        let database = match self.databases.last() {
            Some(name) if name == ":memory:" || !crate::text::is_exact(name) => return None,
            Some(name) => Database::File(self.t.target(&self.state, name, true)?),
            // A whole program that talks to a server is most often a test with its own database.
            None if self.setting.skips_unknown_targets => return None,
            None => Database::Server,
        };
        self.t.emit(&self.state, Op::Query { database, statements: statements.text.clone() });
        Some(Value::unknown())
    }
}
