use checkrail_effects::text::wildcard;

use super::{
    Config, Layer, Limit, Loops, Next, Override, Planned, Requirement, Rotation, Signs, Undo,
    Validator,
};
use crate::finding::Action;
use crate::judge::Exception;
use crate::review::Panel;
use crate::rules::builtin::{self, Builtin};
use crate::rules::{List, Rule};
use crate::sandbox::Sandbox;
use crate::screens::Screen;
use crate::signs::Document;

/// The rules and settings in force.
#[derive(Default)]
pub struct Policy {
    pub builtin: Builtin,
    /// The user's and the project's rules.
    pub rules: Vec<Rule>,
    pub screens: Vec<Screen>,
    /// A call has to keep to all of them.
    pub sandboxes: Vec<Sandbox>,
    pub panel: Panel,
    /// Later ones win.
    overrides: Vec<(String, Override)>,
    pub undo: Undo,
    pub signs: Signs,
    pub lessons: super::Lessons,
    /// The Signs files, whose enforced lines are among the rules and limits.
    pub documents: Vec<Document>,
    pub requirements: Vec<Requirement>,
    pub planned: Vec<Planned>,
    pub limits: Vec<Limit>,
    pub loops: Loops,
    pub rotation: Rotation,
    pub next: Next,
    /// The user's validator settings, then the project's.
    pub validation: [Layer; 2],
    /// The validators that are on and judge tool calls.
    pub call_validators: Vec<Validator>,
    /// Every setting of the project's that needs trust, in the words that `trust` pins.
    pub loosening: Vec<String>,
    /// Those of them that are not trusted, and so not in force.
    pub untrusted: Vec<String>,
}

impl Policy {
    /// A project's config may tighten at once. What loosens counts only if it is in `trusted`.
    pub fn assemble(user: &Config, project: &Config, trusted: &[String]) -> Self {
        let mut policy = Self { undo: user.undo.unwrap_or_default(), ..Self::default() };
        for config in [user, project] {
            policy.rules.extend(path_rule("paths.forbid", Action::Deny, &config.paths.forbid));
            policy.rules.extend(path_rule("paths.ask", Action::Ask, &config.paths.ask));
            policy.rules.extend(config.rules.iter().cloned());
            policy
                .limits
                .extend(config.command_limits.iter().cloned().chain([Limit::from(&config.limits)]));
            policy.screens.extend(config.screens.iter().cloned());
            policy.sandboxes.extend(config.sandbox.clone());
        }
        policy.panel = Panel::assemble(user, project, |setting| policy.admit(setting, trusted));
        policy.overrides.extend(user.overrides.clone());
        for (id, change) in &project.overrides {
            let mut change = change.clone();
            change.action = change.action.filter(|&action| {
                !policy.would_weaken(id, action)
                    || policy.admit(format!("{id}: action = {action}"), trusted)
            });
            for (key, list) in [
                ("except_commands", &mut change.except_commands),
                ("except_paths", &mut change.except_paths),
            ] {
                let exception = |pattern: &String| Exception {
                    rule: id.clone(),
                    key: key.to_owned(),
                    pattern: pattern.clone(),
                };
                list.0.retain(|pattern| policy.admit(exception(pattern).setting(), trusted));
            }
            policy.overrides.push((id.clone(), change));
        }
        if let Some(undo) = project.undo.filter(|undo| *undo != policy.undo)
            && policy.admit(format!("undo = {}", serde_json::json!(undo)), trusted)
        {
            policy.undo = undo;
        }
        policy.lessons = project.lessons.or(&user.lessons);
        policy.adopt_pacing(user, project, trusted);
        policy.next = project.next.clone().or_else(|| user.next.clone()).unwrap_or_default();
        policy.adopt_validators(user, project);
        policy
    }

    fn adopt_validators(&mut self, user: &Config, project: &Config) {
        self.validation = [user, project]
            .map(|it| Layer { settings: it.validate.clone(), validators: it.validators.clone() });
        self.call_validators = super::validate::call_validators(&self.validation);
        let sequence = |validator: &Validator| {
            Some(Requirement {
                id: validator.rule(),
                first: validator.first.clone()?.0,
                before: validator.before.clone()?,
                since_edit: validator.since_edit == Some(true),
                action: validator.action.unwrap_or(Action::Deny),
                source: validator.message.clone().unwrap_or_default(),
            })
        };
        self.requirements.extend(self.call_validators.iter().filter_map(sequence));
    }

    fn adopt_pacing(&mut self, user: &Config, project: &Config, trusted: &[String]) {
        let (own, theirs) = (&user.signs, &project.signs);
        let enabled = theirs
            .enabled
            .filter(|&on| on || self.admit("signs.enabled = false".to_owned(), trusted));
        self.signs = Signs {
            enabled: enabled.or(own.enabled),
            path: theirs.path.clone().or(own.path.clone()),
            auto_append: theirs.auto_append.or(own.auto_append),
            trigger_threshold: theirs.trigger_threshold.or(own.trigger_threshold),
        };
        (self.loops, self.rotation) =
            (user.loops.unwrap_or_default(), user.rotation.unwrap_or_default());
        if let Some(new) = project.loops {
            let old = self.loops;
            let tightens = new.enabled
                && new.note <= old.note
                && new.ask <= old.ask
                && new.rotate <= old.rotate;
            if tightens || self.admit(format!("loops = {}", serde_json::json!(new)), trusted) {
                self.loops = new;
            }
        }
        if let Some(new) = project.rotation {
            let old = self.rotation;
            let tightens = (1..=old.context_percent).contains(&new.context_percent)
                && (1..=old.errors_in_a_row).contains(&new.errors_in_a_row);
            if tightens || self.admit(format!("rotation = {}", serde_json::json!(new)), trusted) {
                self.rotation =
                    Rotation { context_window: new.context_window.or(old.context_window), ..new };
            }
        }
    }

    /// Whether a setting of the project's that needs trust has it.
    pub fn admit(&mut self, setting: String, trusted: &[String]) -> bool {
        let admitted = trusted.contains(&setting);
        if !admitted {
            self.untrusted.push(setting.clone());
        }
        self.loosening.push(setting);
        admitted
    }

    pub fn has_text_checks(&self) -> bool {
        !self.screens.is_empty() || !self.panel.is_empty()
    }

    fn would_weaken(&self, pattern: &str, action: Action) -> bool {
        let built_in =
            builtin::ids().filter(|id| wildcard(pattern, id)).filter_map(|id| self.builtin.get(id));
        let own = self.rules.iter().filter(|rule| wildcard(pattern, &rule.id));
        // The rules of Signs are not known yet.
        let may_name_sign = pattern.starts_with("sign") || pattern.starts_with('*');
        may_name_sign && action < Action::Deny
            || built_in.chain(own).any(|rule| action < self.action_of(rule))
    }

    pub fn overrides_of<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Override> {
        self.overrides
            .iter()
            .filter(move |(pattern, _)| wildcard(pattern, id))
            .map(|(_, change)| change)
    }

    pub fn action_of(&self, rule: &Rule) -> Action {
        self.overrides_of(&rule.id).filter_map(|change| change.action).last().unwrap_or(rule.action)
    }
}

fn path_rule(id: &str, action: Action, globs: &List) -> Option<Rule> {
    let (message, safer) = match action {
        Action::Deny => ("The policy forbids changing {}.", "Make the change somewhere else."),
        _ => (
            "The policy wants the user's approval for changing {}.",
            "Say why the change is needed.",
        ),
    };
    (!globs.is_empty()).then(|| Rule {
        id: id.to_owned(),
        write: globs.clone(),
        action,
        message: message.to_owned(),
        safer: Some(safer.to_owned()),
        ..Rule::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn action(user: &str, project: &str, trust: bool) -> Action {
        let (user, project) = (Config::parse(user).unwrap(), Config::parse(project).unwrap());
        let trusted = Policy::assemble(&user, &project, &[]).loosening;
        let policy = Policy::assemble(&user, &project, if trust { &trusted } else { &[] });
        policy.action_of(policy.builtin.get("git.force-push").unwrap())
    }

    #[test]
    fn a_project_tightens_at_once_and_loosens_only_with_trust() {
        let set = |action| format!("[override.\"git.*\"]\naction = \"{action}\"");
        assert_eq!(action("", &set("deny"), false), Action::Deny);
        assert_eq!(action("", &set("pass"), false), Action::Ask);
        assert_eq!(action("", &set("pass"), true), Action::Pass);
        assert_eq!(action(&set("deny"), &set("ask"), false), Action::Deny);
        assert_eq!(action(&set("warn"), "", false), Action::Warn);
    }
}
