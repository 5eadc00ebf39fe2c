//! `sign`: list, add, remove, lint and suggest Signs.

use anyhow::{Context, Result, anyhow, ensure};
use checkrail_core::rules::content_pattern;
use checkrail_core::signs::{Document, Order, Sign, briefing, parse_enforcement};
use clap::Subcommand;

use super::{Output, Status, sign_enforce, sign_plan};
use crate::guarded::Guarded;
use checkrail_effects::text::count;
use checkrail_engine::settings::sign_files;
use checkrail_engine::world::Workspace;

#[derive(Subcommand)]
pub enum Command {
    /// Show the project's Signs
    List,
    /// Append a Sign, in the style of the file
    Add(New),
    /// Remove a Sign
    Remove {
        /// Its number in `sign list`, or its title
        sign: String,
    },
    /// Show which lines are enforced, and which are not understood
    Lint,
    /// Make a Sign a hard rule, after showing which past calls that would have stopped
    Enforce(sign_enforce::Arguments),
    /// File a plan for commands that a Sign allows only under one
    Plan(sign_plan::Arguments),
    /// Show Signs drafted from failures that keep coming back
    Suggest {
        /// Append the drafts with these numbers
        #[arg(long, value_name = "N", num_args = 1..)]
        add: Vec<usize>,
    },
}

#[derive(clap::Args)]
pub struct New {
    /// What to do
    #[arg(long, allow_hyphen_values = true)]
    instruction: String,
    /// When it applies
    #[arg(long, allow_hyphen_values = true)]
    trigger: Option<String>,
    /// Why
    #[arg(long, allow_hyphen_values = true)]
    reason: Option<String>,
    /// A few words to know it by
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// Where it came from; today's date is added
    #[arg(long, allow_hyphen_values = true)]
    provenance: Option<String>,
    /// A hard rule, such as: deny command `npm install`
    #[arg(long, value_name = "RULE")]
    enforce: Vec<String>,
}

pub fn run(command: &Command, workspace: &Workspace, out: &mut Output) -> Result<Status> {
    let guarded = Guarded::new(workspace);
    let documents = &guarded.settings.policy.documents;
    if !matches!(command, Command::Lint) {
        guarded.settings.warnings().iter().for_each(|warning| Output::warn(&warning.message));
    }
    match command {
        Command::List => list(documents, out)?,
        Command::Add(new) => {
            new.enforce.iter().try_for_each(|rule| order_of(rule).map(drop))?;
            let provenance = format!(
                "{} {}",
                new.provenance.as_ref().map_or("Added".to_owned(), |it| format!("{it},")),
                checkrail_engine::environment::today()
            );
            let given = |text: &Option<String>| text.clone().filter(|it| !it.trim().is_empty());
            let (title, trigger, reason) =
                (given(&new.title), given(&new.trigger), given(&new.reason));
            let sign = Sign {
                title,
                trigger,
                instruction: new.instruction.clone(),
                reason,
                provenance: Some(provenance),
                ..Sign::default()
            };
            add(&sign, &new.enforce, &guarded, workspace, out)?;
            out.data(&sign)?;
        }
        Command::Remove { sign } => {
            let (document, sign) = choose(documents, sign)?;
            sign_files::change(
                workspace,
                &guarded.settings.policy,
                document,
                sign,
                Document::without,
            )?;
            out.line(format!("Removed from {}:", document.name))?;
            document.source[sign.span.clone()]
                .lines()
                .try_for_each(|line| out.line(format!("  {line}")))?;
            out.data(sign)?;
        }
        Command::Lint => return lint(&guarded, out),
        Command::Enforce(arguments) => sign_enforce::run(arguments, &guarded, workspace, out)?,
        Command::Plan(arguments) => sign_plan::run(arguments, &guarded, workspace, out)?,
        Command::Suggest { add: chosen } => suggest(chosen, &guarded, workspace, out)?,
    }
    Ok(Status::Clean)
}

pub(super) fn order_of(rule: &str) -> Result<Order> {
    let order =
        parse_enforcement(rule).and_then(|order| invalid_pattern(&order).map_or(Ok(order), Err));
    order.map_err(|why| {
        anyhow!("`{rule}` is not understood: {why}. In a shell, put it in single quotes")
    })
}

fn invalid_pattern(order: &Order) -> Option<String> {
    let Order::Rule(rule) = order else { return None };
    rule.content.iter().find_map(|pattern| content_pattern(pattern).err())
}

fn numbered(documents: &[Document]) -> impl Iterator<Item = (usize, (&Document, &Sign))> {
    (1..).zip(
        documents
            .iter()
            .flat_map(|document| document.signs.iter().map(move |sign| (document, sign))),
    )
}

pub(super) fn choose<'a>(
    documents: &'a [Document],
    which: &str,
) -> Result<(&'a Document, &'a Sign)> {
    let number = which.trim_start_matches('#').parse::<usize>().ok();
    let is_named = |sign: &Sign| {
        [&sign.title, &sign.trigger]
            .into_iter()
            .flatten()
            .any(|it| it.eq_ignore_ascii_case(which.trim()))
    };
    let mut found = numbered(documents)
        .filter(|(at, (_, sign))| number.map_or_else(|| is_named(sign), |it| it == *at));
    let (_, first) = found
        .next()
        .with_context(|| format!("there is no Sign `{which}`; `checkrail sign list` shows them"))?;
    ensure!(
        found.next().is_none(),
        "several Signs are called `{which}`; give its number from `checkrail sign list`"
    );
    Ok(first)
}

fn print(number: usize, sign: &Sign, place: &str, out: &mut Output) -> Result<()> {
    out.line(format!("{number}. {}{place}", sign.title.as_deref().unwrap_or("(no title)")))?;
    Ok(briefing::render(sign)
        .lines()
        .skip(1)
        .try_for_each(|line| out.line(format!("   {line}")))?)
}

fn list(documents: &[Document], out: &mut Output) -> Result<()> {
    for (number, (document, sign)) in numbered(documents) {
        print(
            number,
            sign,
            &format!("  ({}:{})", document.name, document.line_of(sign.span.start)),
            out,
        )?;
        let own = document
            .directives
            .iter()
            .filter(|it| it.sign.is_some_and(|at| document.signs[at] == *sign));
        own.flat_map(|it| it.orders.iter().flatten())
            .try_for_each(|order| out.line(format!("   Enforced: {order}")))?;
    }
    for document in documents.iter().filter(|it| it.signs.is_empty() && !it.is_empty()) {
        out.line(format!(
            "{} has plain rules, which the agent is given as they are.",
            document.name
        ))?;
    }
    if documents.iter().all(Document::is_empty) {
        out.line("There are no Signs. Add one with `checkrail sign add`, or a starter set with `checkrail init --signs`.")?;
    }
    Ok(out.data(&numbered(documents).map(|(_, (_, sign))| sign).collect::<Vec<_>>())?)
}

pub(super) fn add(
    sign: &Sign,
    enforce: &[String],
    guarded: &Guarded,
    workspace: &Workspace,
    out: &mut Output,
) -> Result<()> {
    sign_files::vet(sign)?;
    let file = sign_files::destination(workspace, &guarded.settings.policy)?;
    let added = sign_files::add(&file, sign, enforce)
        .with_context(|| format!("cannot add to {}", workspace.show(&file)))?;
    Ok(out.line(format!(
        "{} {}: {}",
        if added { "Added to" } else { "Already in" },
        workspace.show(&file),
        sign.name()
    ))?)
}

fn suggest(
    chosen: &[usize],
    guarded: &Guarded,
    workspace: &Workspace,
    out: &mut Output,
) -> Result<()> {
    let drafts = guarded.drafts();
    ensure!(
        chosen.iter().all(|number| (1..=drafts.len()).contains(number)),
        "there are {}",
        count(drafts.len(), "draft")
    );
    for (number, draft) in (1..).zip(&drafts) {
        if chosen.contains(&number) {
            add(&draft.sign, &[], guarded, workspace, out)?;
        } else if chosen.is_empty() {
            print(number, &draft.sign, "", out)?;
        }
    }
    if chosen.is_empty() {
        out.line(if drafts.is_empty() {
            "No failure has come often enough for a Sign."
        } else {
            "Append one with `checkrail sign suggest --add N`."
        })?;
    }
    Ok(out.data(&drafts.iter().map(|draft| &draft.sign).collect::<Vec<_>>())?)
}

fn lint(guarded: &Guarded, out: &mut Output) -> Result<Status> {
    let mut rows: Vec<(&str, String)> = Vec::new();
    for document in &guarded.settings.policy.documents {
        rows.push(("read", format!("{}: {}", document.name, count(document.signs.len(), "Sign"))));
        let at = |line: usize, text: &str| format!("{}:{line}: {text}", document.name);
        rows.extend(
            document
                .incomplete
                .iter()
                .map(|line| ("error", at(*line, "this Sign has no instruction"))),
        );
        for (index, sign) in document.signs.iter().enumerate() {
            let repeats = document.signs[..index].iter().any(|earlier| earlier.says(sign));
            rows.extend(repeats.then(|| {
                (
                    "ignored",
                    at(document.line_of(sign.span.start), "this Sign repeats an earlier one"),
                )
            }));
        }
        for directive in &document.directives {
            let row =
                |outcome: &str| at(directive.line, &format!("{} => {outcome}", directive.text));
            match directive.orders.as_deref() {
                Err(why) => rows.push((
                    if directive.is_explicit { "error" } else { "ignored" },
                    row(&format!("not understood: {why}")),
                )),
                Ok([]) => rows.push((
                    "ignored",
                    row("allowing changes nothing, because these lines only tighten"),
                )),
                Ok(orders) => {
                    rows.extend(orders.iter().map(|order| match invalid_pattern(order) {
                        Some(why) => ("error", row(&why)),
                        None => ("enforced", row(&order.to_string())),
                    }))
                }
            }
        }
    }
    let is_listed = |error: &String| {
        rows.iter().any(|(_, row)| {
            error.split_once(": ").is_some_and(|(place, _)| row.starts_with(&format!("{place}: ")))
        })
    };
    let others: Vec<String> =
        guarded.settings.errors.iter().filter(|error| !is_listed(error)).cloned().collect();
    let untrusted = guarded
        .settings
        .policy
        .untrusted
        .iter()
        .filter(|it| it.to_lowercase().starts_with("signs"));
    rows.extend(
        others
            .into_iter()
            .chain(untrusted.map(|it| format!("{it}: needs `checkrail trust`")))
            .map(|error| ("error", error)),
    );
    if rows.is_empty() {
        out.line("There is no Signs file.")?;
    }
    Ok(out.lint(&rows)?)
}
