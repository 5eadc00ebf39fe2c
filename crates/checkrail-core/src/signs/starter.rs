//! A first few Signs, chosen by what the project has.

use checkrail_effects::{Disk, path};

use super::Sign;

const MANIFESTS: [&str; 7] = [
    "package.json", "pyproject.toml", "requirements.txt", "Cargo.toml", "go.mod", "Gemfile",
    "composer.json",
];
const MIGRATIONS: [&str; 6] = [
    "db/migrations", "db/migrate", "prisma/migrations", "migrations", "alembic",
    "supabase/migrations",
];

/// For `AGENTS.md` or `GEMINI.md`.
pub const AGENT_LINE: &str =
    "Read GUARDRAILS.md before you start. Break none of its Signs without a person's approval.";

/// Three to five Signs. None is enforced: that is for the user to choose.
pub fn for_project(project: &str, disk: &dyn Disk) -> Vec<Sign> {
    let has = |name: &&str| disk.kind(&path::join(project, name)).is_some();
    let manifests: String = MANIFESTS
        .iter()
        .filter_map(|name| disk.read(&path::join(project, name), 1 << 20))
        .collect();
    let mut signs = Vec::new();
    let mut add = |title: &str, trigger: &str, instruction: &str, reason: &str| {
        signs.push(Sign {
            title: Some(title.to_owned()),
            trigger: Some(trigger.to_owned()),
            instruction: instruction.to_owned(),
            reason: Some(reason.to_owned()),
            ..Sign::default()
        });
    };
    if let Some(folder) = MIGRATIONS.into_iter().find(has) {
        let instruction = format!(
            "Add a new migration under `{folder}/`. Never edit one that has been applied, or a live table."
        );
        add(
            "Change the schema only by migration",
            "Changing a table or a column",
            &instruction,
            "Databases that were changed by hand drift apart.",
        );
    }
    let lower = manifests.to_lowercase();
    let mut words = lower.split(|character: char| !character.is_alphanumeric());
    if let Some(service) = words
        .find(|&word| matches!(word, "stripe" | "openai" | "anthropic" | "twilio" | "sendgrid"))
    {
        let instruction = "Use test keys or a mock. Make at most 10 real calls for one task, and stop after 3 failures.";
        add(
            "Cap calls to a paid API",
            &format!("Calling `{service}`"),
            instruction,
            "A retry loop costs money and can get the account suspended.",
        );
    }
    let checks = [
        ("Cargo.toml", "cargo test"),
        ("go.mod", "go test ./..."),
        ("pnpm-lock.yaml", "pnpm test"),
        ("yarn.lock", "yarn test"),
        ("package.json", "npm test"),
        ("pyproject.toml", "pytest"),
    ];
    let tests = checks
        .iter()
        .find(|(file, _)| has(file))
        .map_or("the tests".to_owned(), |(_, command)| format!("`{command}`"));
    add(
        "Test before committing",
        "Before `git commit`",
        &format!("Run {tests}, and commit only once they pass."),
        "A broken commit costs whoever comes next.",
    );
    add(
        "Never log a credential",
        "Adding logging or an error message",
        "Never print a token, key or password, whole or in part.",
        "Logs are kept, copied and shared.",
    );
    add(
        "Fix the code, not the check",
        "A test or a linter fails",
        "Find the cause. Do not skip, delete or weaken the check to get a pass.",
        "A silenced check hides the next fault too.",
    );
    signs
}
