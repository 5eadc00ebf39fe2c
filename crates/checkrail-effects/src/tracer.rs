//! Collects the effects of one call, and turns names into targets.

use std::rc::Rc;

use crate::budget::{self, Budget};
use crate::data::Data;
use crate::disk::{Disk, FileKind};
use crate::effect::{Change, Effect, Flow, Op, Target};
use crate::overlay::{Made, Overlay};
use crate::path;
use crate::state::{Site, State};
use crate::text::{UNKNOWN, UNKNOWN_TEXT, among, is_exact};

/// Scripts, lists and SQL files are read up to this size.
pub(crate) const MAX_FILE: usize = 4 << 20;
/// No system takes a longer path, so nothing is known of what a longer name refers to.
const MAX_NAME: usize = 16 << 10;
const MAX_STEPS: usize = 400_000;
/// Expanded text counts as one step for each this many bytes.
const BYTES_PER_STEP: usize = 1024;
/// Commands within commands: substitutions, wrappers, scripts and function calls.
const MAX_DEPTH: usize = 64;

/// How closely a pass looks. Listing folders and reading files is slow and rarely matters, so a
/// second, close pass happens only when the first could not tell what would be destroyed or run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Look {
    Quick,
    Close,
}

pub(crate) struct Tracer<'a> {
    pub files: Overlay<'a>,
    pub project: &'a str,
    pub effects: Vec<Effect>,
    /// Functions and scripts that are running, innermost last.
    pub running: Vec<String>,
    /// Functions that have been called at least once.
    pub called: Vec<String>,
    pub loop_depth: usize,
    pub budget: Budget,
    /// No file can be read, which shows what the call spells out by itself.
    pub is_blind: bool,
    pub has_read_a_file: bool,
    masked: bool,
    look: Look,
    skipped_detail: bool,
    needs_detail: bool,
    steps: usize,
    /// Time or memory is spent, and the last effect says so.
    pub has_given_up: bool,
    entries_left: usize,
    depth: usize,
}

impl<'a> Tracer<'a> {
    pub fn new(disk: &'a dyn Disk, project: &'a str, look: Look, budget: Budget) -> Self {
        Self {
            files: Overlay::new(disk),
            project,
            effects: Vec::new(),
            running: Vec::new(),
            called: Vec::new(),
            loop_depth: 0,
            budget,
            is_blind: false,
            has_read_a_file: false,
            masked: false,
            look,
            skipped_detail: false,
            needs_detail: false,
            steps: 0,
            has_given_up: false,
            entries_left: if look == Look::Quick { 5_000 } else { 500_000 },
            depth: 0,
        }
    }

    /// Whether slow facts may be fetched now. If not, the caller leaves them unknown.
    pub fn looks_closely(&mut self) -> bool {
        self.skipped_detail = true;
        self.look == Look::Close
    }

    /// Notes that something unknown matters.
    pub fn needs(&mut self, text: &str) {
        self.needs_detail |= self.skipped_detail && !is_exact(text);
    }

    pub fn wants_close_look(&self) -> bool {
        self.needs_detail
    }

    /// Lists a folder, unless it cannot be read or too many entries have been listed already.
    pub fn list(&mut self, folder: &str) -> Option<Vec<(String, FileKind)>> {
        if self.entries_left == 0 {
            self.skipped_detail = true;
            return None;
        }
        let entries = self.files.list(folder)?;
        self.entries_left = self.entries_left.saturating_sub(entries.len() + 1);
        self.budget.note_read(entries.iter().map(|(name, _)| folder.len() + name.len()).sum());
        Some(entries)
    }

    /// The start of a file. Text that can end up in an effect must come through here.
    pub fn content(&mut self, file: &str, limit: usize) -> Option<String> {
        if self.is_blind {
            return None;
        }
        let text = self.files.disk.read(file, limit)?;
        self.has_read_a_file = true;
        self.budget.note_read(text.len());
        Some(text)
    }

    /// Accounts for one step that makes `bytes` of text. False once time or memory is spent.
    pub fn step(&mut self, bytes: usize) -> bool {
        self.work(bytes) && self.hold(bytes)
    }

    /// The same for a step that goes over `bytes` of text and keeps none of it.
    pub fn work(&mut self, bytes: usize) -> bool {
        self.steps += 1 + bytes / BYTES_PER_STEP;
        if self.steps > MAX_STEPS {
            self.give_up("it takes too many steps to follow");
        }
        !self.has_given_up
    }

    /// Accounts for memory that is about to be taken. False if it must not be.
    pub fn hold(&mut self, bytes: usize) -> bool {
        if !self.budget.spend(bytes) {
            self.give_up("it takes too much memory to follow");
        }
        !self.has_given_up
    }

    fn give_up(&mut self, cause: &str) {
        if !self.has_given_up {
            self.unreadable(cause);
            self.has_given_up = true;
        }
    }

    /// The same for splitting `text` at each `separator`, into values of their own.
    pub fn hold_pieces(&mut self, text: &str, separator: impl Fn(char) -> bool) -> bool {
        self.hold(text.matches(separator).count() * budget::PER_PIECE)
    }

    /// Runs `inner` one level deeper, unless that is past the limit.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            self.unreadable(format!("commands are wrapped more than {MAX_DEPTH} deep"));
            return None;
        }
        self.depth += 1;
        let result = self.step(0).then(|| inner(self));
        self.depth -= 1;
        result
    }

    /// Runs `inner`, whose failure does not make the call fail if `masks`.
    pub fn masking<T>(&mut self, masks: bool, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.masked;
        self.masked |= masks;
        let result = inner(self);
        self.masked = outer;
        result
    }

    pub fn unreadable(&mut self, cause: impl Into<String>) {
        let op = Op::Unreadable { cause: cause.into() };
        if self.effects.last().is_none_or(|last| last.op != op) {
            let flow = Flow::default();
            self.effects.push(Effect {
                op,
                flow,
                masked: false,
                script: None,
                from_file: false,
                after: Rc::default(),
            });
        }
    }

    pub fn emit(&mut self, state: &State, op: Op) -> usize {
        self.steps += 1;
        // Otherwise the last effect is the one that says why this one is missing.
        if self.hold(budget::cost_of(&op)) {
            self.effects.push(Effect {
                op,
                flow: Flow::default(),
                masked: self.masked,
                script: state.script.clone(),
                from_file: false,
                after: state.after.clone(),
            });
        }
        self.effects.len() - 1
    }

    /// Records an effect that produces data, and returns that data.
    pub fn produce(&mut self, state: &State, op: Op) -> Data {
        Data::from_effect(self.emit(state, op))
    }

    pub fn show(&mut self, data: &Data) {
        for source in data.sources.iter().filter(|source| source.legible) {
            self.effects[source.effect].flow.shown = true;
        }
    }

    pub fn send(&mut self, state: &State, to: &str, data: &Data) {
        for source in &data.sources {
            self.effects[source.effect].flow.sent = true;
        }
        self.emit(state, Op::Send { to: to.to_owned(), text: data.text.clone() });
    }

    pub fn execute(&mut self, code: &Data) {
        for source in &code.sources {
            self.effects[source.effect].flow.executed = true;
        }
    }

    /// An environment variable that the call did not set itself.
    pub fn inherited(&mut self, state: &State, name: &str) -> Option<Data> {
        let value = state.is_local().then(|| self.files.disk.variable(name)).flatten();
        if value.is_some() || among(name, "HOME USER TMPDIR") {
            return value.map(Data::new);
        }
        Some(self.produce(state, Op::Variable { name: name.to_owned() }))
    }

    /// What `name` refers to. `None` for a file that vanishes with its container.
    ///
    /// A symlink at the end is followed if `follow` is set or the name ends in a slash.
    pub fn target(&self, state: &State, name: &str, follow: bool) -> Option<Target> {
        let name = if name.len() > MAX_NAME { UNKNOWN_TEXT } else { name };
        let full =
            if name.starts_with(UNKNOWN) { name.to_owned() } else { path::join(&state.cwd, name) };
        let named = path::normalise(&full);
        let remote = |path: String| Some(Target { remote: true, ..Target::local(path) });
        match &state.site {
            Site::Local => Some(Target { path: self.locate(&full, follow), named, remote: false }),
            Site::Remote => remote(named),
            Site::Container(mounts) => {
                let mount = mounts.iter().find(|mount| {
                    path::contains(&mount.inside, &named) || path::contains(&named, &mount.inside)
                })?;
                let Some(host) = &mount.host else { return remote(named) };
                let on_host = path::rebase(&named, &mount.inside, host);
                Some(Target::local(self.locate(on_host.as_ref().unwrap_or(host), follow)))
            }
        }
    }

    fn locate(&self, full: &str, follow: bool) -> String {
        let split = match full.find(UNKNOWN) {
            Some(unknown) => full[..unknown].rfind('/'),
            None if follow || among(full.rsplit('/').next().unwrap_or(""), " . ..") => {
                return self.files.resolve(full);
            }
            None => full.rfind('/'),
        };
        let Some(split) = split else { return path::normalise(full) };
        let folder = self.files.resolve(&full[..=split]);
        path::normalise(&format!("{folder}{}", &full[split..]))
    }

    pub fn kind(&self, target: &Target) -> Option<FileKind> {
        if target.remote { None } else { self.files.kind(&target.path) }
    }

    pub fn is_folder(&self, state: &State, name: &str) -> bool {
        self.target(state, name, true).and_then(|target| self.kind(&target))
            == Some(FileKind::Directory)
    }

    pub fn read(&mut self, state: &State, name: &str, recursive: bool) -> Data {
        if name == "/dev/null" {
            return Data::default();
        }
        if is_socket(name) {
            return self.produce(state, Op::Socket);
        }
        let Some(mut target) = self.target(state, name, true) else { return Data::unknown() };
        if let Some(Made::File(content)) = self.files.made(&target.path) {
            return content.clone();
        }
        let mut content = None;
        if !target.remote {
            target.path = self.files.origin(&target.path);
            if self.looks_closely() {
                content = self.content(&target.path, MAX_FILE);
            }
        }
        let data = self.produce(state, Op::Read { target, recursive });
        match content {
            Some(text) if text.len() < MAX_FILE && self.step(text.len()) => data.with_text(text),
            _ => data,
        }
    }

    pub fn write(&mut self, state: &State, name: &str, change: Change, content: &Data) {
        if is_socket(name) {
            return self.send(state, name, content);
        }
        if among(name, "/dev/stdout /dev/stderr /dev/tty") || name.starts_with("/dev/fd/") {
            return self.show(content);
        }
        let Some(target) = self.target(state, name, true).filter(|_| !name.is_empty()) else {
            return;
        };
        if !among(&target.path, "/dev/null /dev/zero") {
            self.write_to(state, target, change, content);
        }
    }

    pub fn write_to(&mut self, state: &State, target: Target, change: Change, content: &Data) {
        self.needs(&target.path);
        if !matches!(change, Change::Create | Change::MakeFolder) {
            let mut whole = match (change, self.files.made(&target.path)) {
                (Change::Append, Some(Made::File(before))) => Some(before.clone()),
                (Change::Append, None) if self.kind(&target).is_some() => {
                    Some(Data::new(format!("{UNKNOWN}\n")))
                }
                (Change::Edit, _) => None,
                _ => Some(Data::default()),
            };
            if let Some(whole) = whole.as_mut().filter(|whole| self.work(whole.len())) {
                whole.push(content);
                self.files.make(&target.path, Made::File(std::mem::take(whole)));
            }
        }
        self.emit(
            state,
            Op::Write { target, change, content: content.text.clone(), replacements: Vec::new() },
        );
    }

    /// An edit that puts each second text in the place of its first.
    pub fn edit(&mut self, state: &State, name: &str, added: &str, pairs: &[(String, String)]) {
        let index = self.effects.len();
        self.write(state, name, Change::Edit, &Data::new(added));
        if let Some(Op::Write { replacements, .. }) =
            self.effects.get_mut(index).map(|it| &mut it.op)
        {
            *replacements = pairs.to_vec();
        }
    }

    /// Output that lands on a path: a loss only where something is there already.
    pub fn put(&mut self, state: &State, name: &str, content: &Data) {
        let Some(target) = self.target(state, name, true) else { return };
        if self.kind(&target).is_some() || name.starts_with("/dev/") {
            self.write(state, name, Change::Replace, content);
        } else {
            self.files.make(&target.path, Made::File(content.clone()));
            self.write_to(state, target, Change::Create, content);
        }
    }

    pub fn make_folder(&mut self, state: &State, name: &str) {
        let Some(target) = self.target(state, name, true).filter(|target| !target.remote) else {
            return;
        };
        let absent = |folder: &&str| self.files.kind(folder).is_none();
        let new: Vec<&str> = path::ancestors(&target.path).take_while(absent).collect();
        for folder in &new {
            self.files.make(folder, Made::Folder);
        }
        if !new.is_empty() {
            self.write_to(state, target, Change::MakeFolder, &Data::default());
        }
    }

    pub fn delete(&mut self, state: &State, name: &str, recursive: bool) {
        if let Some(target) = self.target(state, name, false).filter(|_| !name.is_empty()) {
            self.needs(&target.path);
            self.emit(state, Op::Delete { target, recursive });
        }
    }
}

fn is_socket(name: &str) -> bool {
    name.starts_with("/dev/tcp/") || name.starts_with("/dev/udp/")
}
