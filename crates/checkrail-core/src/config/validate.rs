//! The settings for validators, and how presets and configs add up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Config;
use super::validator_kind::Kind;
use crate::finding::Action;
use crate::invalid::{Invalid, validate_list, validate_strings};
use crate::rules::{self, List};

const DEFAULT: &str = include_str!("../../validators/default.toml");
const GPTME: &str = include_str!("../../validators/gptme.toml");
const GPTME_CALLS: &str = include_str!("../../validators/gptme-calls.toml");
/// The validators of the preset that run in place of a default one.
const STAND_INS: [&str; 2] = ["detect-secrets", "scan-doc-injection"];

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Validate {
    /// A set of validators to run beside the default ones.
    pub preset: Option<Preset>,
    /// Built-in validators to run although they are off, or not in the preset.
    pub enable: List,
    /// Validators not to run.
    pub skip: List,
    /// Paths that no validator looks at.
    pub exclude: List,
    /// The file of findings that are put up with. `.checkrail-baseline.json` by default.
    pub baseline: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    #[serde(alias = "GPTME", alias = "Gptme")]
    Gptme,
}

/// One check. With the name of a built-in one, it changes only the keys that it has.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Validator {
    /// Its findings have the rule `validate.NAME`.
    pub name: String,
    /// What it checks. A built-in name has one already.
    pub kind: Option<Kind>,
    /// True by default.
    pub enabled: Option<bool>,
    /// A validator that this one runs in place of.
    pub replaces: Option<String>,
    /// The paths that it looks at. Each kind has a default.
    pub files: Option<List>,
    /// Paths that it leaves out.
    pub exclude: Option<List>,
    /// `deny`, the default, fails. `warn` and `note` only tell.
    pub action: Option<Action>,
    /// What is wrong, in your own words.
    pub message: Option<String>,
    /// How to fix it.
    pub safer: Option<String>,
    /// A shell command, which is given the files as arguments.
    pub command: Option<String>,
    /// Whether the command is given the files. True by default.
    pub pass_files: Option<bool>,
    /// For one run or request. 60 by default.
    pub timeout_seconds: Option<u32>,
    /// Regular expressions that must not match.
    pub forbid: Option<List>,
    /// Regular expressions that have to match.
    pub require: Option<List>,
    /// The JSON Schema that the front matter has to fit.
    pub schema: Option<Value>,
    /// The most that the text after the front matter may have.
    pub max_characters: Option<usize>,
    /// How many lines one change may take away. 0 by default.
    pub max_removed_lines: Option<usize>,
    /// Also report random-looking strings of no known format.
    pub entropy: Option<bool>,
    /// Also warn of text of medium severity.
    pub warn_medium: Option<bool>,
    /// Also request web addresses, which uses the network.
    pub remote: Option<bool>,
    /// The addresses that may commit, with `*`.
    pub emails: Option<List>,
    /// Command patterns, of which one has to have succeeded.
    pub first: Option<List>,
    /// The command pattern that waits for them.
    pub before: Option<String>,
    /// Only a success since the last edit counts.
    pub since_edit: Option<bool>,
}

/// One config's part.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Layer {
    pub settings: Validate,
    pub validators: Vec<Validator>,
}

#[derive(Deserialize)]
struct Catalogue {
    validator: Vec<Validator>,
}

fn built_in(source: &str) -> Vec<Validator> {
    toml::from_str::<Catalogue>(source).expect("a test loads every built-in validator").validator
}

/// Searches the text of a catalogue, because parsing it would slow every hook call.
fn defines(source: &str, name: &str) -> bool {
    source.contains(&format!("\nname = \"{name}\"\n"))
}

fn is_built_in(name: &str) -> bool {
    checks_commits(name) || defines(GPTME_CALLS, name)
}

/// Whether it is a built-in validator of files or commits, and not of tool calls.
pub(super) fn checks_commits(name: &str) -> bool {
    defines(DEFAULT, name) || defines(GPTME, name)
}

/// Whether this validator may be on without the project's config, so that the user relies on it.
pub(super) fn is_users(name: &str, user: &Config) -> bool {
    defines(DEFAULT, name)
        || STAND_INS.contains(&name)
        || (user.validate.preset.is_some() && is_built_in(name))
        || user.validate.enable.iter().any(|own| own == name)
        || user.validators.iter().any(|own| own.name == name)
}

/// Whether the user has changed a default validator. A preset could replace it and lose that.
pub(super) fn changes_a_default(user: &Config) -> bool {
    user.validators.iter().any(|own| defines(DEFAULT, &own.name))
}

pub fn list(setting: Option<&List>) -> &[String] {
    setting.map_or(&[], |list| list)
}

impl Validator {
    pub fn rule(&self) -> String {
        format!("validate.{}", self.name)
    }

    pub fn is_on(&self) -> bool {
        self.enabled != Some(false) && self.action != Some(Action::Pass)
    }

    /// What it does apart from reading the project's files, in the words that `checkrail trust` stores.
    pub fn reach(&self) -> Option<String> {
        if let Some(command) = &self.command {
            return Some(format!("validator {} runs: {command}", self.name));
        }
        let uses_network = self.remote == Some(true) || self.kind == Some(Kind::Submodules);
        uses_network.then(|| format!("validator {} uses the network", self.name))
    }

    fn keys(&self) -> serde_json::Map<String, Value> {
        let Value::Object(mut keys) = serde_json::json!(self) else {
            return serde_json::Map::new();
        };
        keys.retain(|_, value| !value.is_null());
        keys
    }

    /// Naming a built-in validator turns it on.
    fn overlay(&mut self, change: &Self) {
        let mut keys = Self { enabled: None, ..self.clone() }.keys();
        keys.extend(change.keys());
        *self = serde_json::from_value(keys.into()).expect("both sets of keys are a validator's");
    }

    /// Refuses a key that is missing, or that would silently do nothing.
    pub fn validate(&self) -> Result<(), String> {
        let Some(kind) = self.kind else { return Ok(()) };
        let name = &self.name;
        let keys = self.keys();
        if let Some(key) = keys.keys().find(|key| !kind.takes_key(key)) {
            return Err(format!("validator `{name}` is of a kind that has no `{key}`"));
        }
        for choices in kind.needed_keys() {
            if !choices.iter().any(|key| keys.contains_key(*key)) {
                return Err(format!("validator `{name}` needs `{}`", choices.join("` or `")));
            }
        }
        for glob in list(self.files.as_ref()).iter().chain(list(self.exclude.as_ref())) {
            rules::validate_glob(glob)?;
        }
        for command in list(self.first.as_ref()).iter().chain(&self.before) {
            rules::validate_command(command)?;
        }
        Ok(())
    }
}

/// Validates the `[[validator]]` list, as far as that can be done without loading the built-ins.
pub(super) fn validate_definitions(validators: &[Validator]) -> Result<(), Invalid> {
    for (index, validator) in validators.iter().enumerate() {
        validate_definition(validator, &validators[..index])
            .map_err(|why| Invalid::at("name", why).in_list("validator", index))?;
    }
    Ok(())
}

fn validate_definition(validator: &Validator, earlier: &[Validator]) -> Result<(), String> {
    let name = validator.name.as_str();
    if !rules::is_id(name) {
        return Err("a validator's name takes only letters, digits, `-`, `_` and `.`".to_owned());
    }
    if earlier.iter().any(|other| other.name == name) {
        return Err(format!("there is already a validator `{name}`"));
    }
    if is_built_in(name) {
        return Ok(());
    }
    if validator.kind.is_none() {
        return Err(format!("validator `{name}` is not built in, so it needs a `kind`"));
    }
    validator.validate()
}

/// Refuses a mention of a validator that does not exist.
pub(super) fn validate_references(config: &Config) -> Result<(), Invalid> {
    let validate_name = |name: &str| {
        if is_built_in(name) || config.validators.iter().any(|own| own.name == name) {
            return Ok(());
        }
        Err(format!("there is no validator `{name}`; `checkrail validate --list` shows them"))
    };
    for (key, names) in [("enable", &config.validate.enable), ("skip", &config.validate.skip)] {
        validate_strings(key, names, validate_name).map_err(|invalid| invalid.under("validate"))?;
    }
    validate_list("validator", &config.validators, |validator| {
        validate_strings("replaces", validator.replaces.as_slice(), validate_name)
    })
}

/// Every validator, those that are off too. Later layers win.
pub fn all_validators(layers: &[Layer]) -> Vec<Validator> {
    resolve(built_in(DEFAULT), [built_in(GPTME), built_in(GPTME_CALLS)].concat(), layers)
}

/// Those that are on and judge tool calls.
pub(super) fn call_validators(layers: &[Layer]) -> Vec<Validator> {
    let is_plain = |layer: &Layer| {
        layer.settings.preset.is_none()
            && layer.settings.enable.is_empty()
            && layer.validators.is_empty()
    };
    if layers.iter().all(is_plain) {
        return Vec::new();
    }
    let mut all = resolve(Vec::new(), built_in(GPTME_CALLS), layers);
    all.retain(|validator| validator.is_on() && validator.kind.is_some_and(Kind::judges_calls));
    all
}

/// Applies each layer's changes to `all` and to the `preset`, which is off unless it is chosen.
fn resolve(mut all: Vec<Validator>, preset: Vec<Validator>, layers: &[Layer]) -> Vec<Validator> {
    let is_chosen = layers.iter().any(|layer| layer.settings.preset.is_some());
    for mut validator in preset {
        if !is_chosen {
            validator.enabled = Some(false);
        }
        all.push(validator);
    }
    for Layer { settings, validators } in layers {
        for change in validators {
            match all.iter_mut().find(|known| known.name == change.name) {
                Some(known) => known.overlay(change),
                None => all.push(change.clone()),
            }
        }
        for validator in &mut all {
            if settings.skip.contains(&validator.name) {
                validator.enabled = Some(false);
            } else if settings.enable.contains(&validator.name) {
                validator.enabled = None;
            }
        }
    }
    let replaced: Vec<String> = all
        .iter()
        .filter(|validator| validator.is_on())
        .filter_map(|validator| validator.replaces.clone())
        .collect();
    for validator in &mut all {
        if replaced.contains(&validator.name) {
            validator.enabled = Some(false);
        }
    }
    all
}

impl Config {
    /// Whether this may let through a commit that `old` would have rejected.
    pub fn may_validate_less_than(&self, old: &Self) -> bool {
        let has_more =
            |new: &[String], old: &[String]| new.iter().any(|entry| !old.contains(entry));
        let now = &self.validate;
        let then = &old.validate;
        let changes_built_in =
            |validator: &Validator| validator.kind.is_none() && !old.validators.contains(validator);
        has_more(&now.skip, &then.skip)
            || has_more(&now.exclude, &then.exclude)
            || has_more(&then.enable, &now.enable)
            || (then.preset.is_some() && now.preset.is_none())
            || then.baseline != now.baseline
            || old.validators.iter().any(|validator| !self.validators.contains(validator))
            || self.validators.iter().any(changes_built_in)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_validator_is_sound() {
        for validator in all_validators(&[]) {
            assert!(is_built_in(&validator.name) && validator.kind.is_some());
            assert_eq!(validator.validate(), Ok(()));
            assert_eq!(validator.replaces.is_some(), STAND_INS.contains(&&*validator.name));
        }
    }
}
