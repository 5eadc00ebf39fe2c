//! Fits a verdict to what a client can carry at this event.

use checkrail_core::{Action, Verdict};
use checkrail_effects::text::clip;

use crate::clients::{Client, Moment, Reply};
use crate::store::Session;

/// How often in a row an agent that wants to stop is made to go on. Some clients have no limit.
const MAX_CONTINUATIONS: usize = 3;

pub fn deliver(client: &dyn Client, moment: Moment, verdict: &Verdict, session: &Session) -> Reply {
    let mut reply =
        Reply { for_user: verdict.text(Action::Warn..=Action::Warn), ..Reply::default() };
    let mut strongest_told = Action::Warn;
    let continuation = |number| format!("continuation {number}");
    match (moment, verdict.text(Action::Ask..)) {
        (Moment::Call, Some(reason)) => {
            // The reason for a question is shown to the user alone.
            if verdict.action() == Action::Ask {
                strongest_told = Action::Ask;
            }
            reply.stop = Some((verdict.action(), clip(&reason, client.profile().context_limit)));
        }
        (Moment::Answer, Some(reason))
            if (0..MAX_CONTINUATIONS).any(|it| session.is_first(&continuation(it))) =>
        {
            reply.carry_on = Some(reason);
        }
        (Moment::Answer, reason) => {
            (0..MAX_CONTINUATIONS).for_each(|it| session.forget(&continuation(it)));
            reply.for_user = reason.or(reply.for_user);
        }
        (Moment::Prompt, Some(reason)) if client.blocks_prompts() => {
            return Reply { carry_on: Some(reason), ..reply };
        }
        // It cannot be stopped, so both are told.
        (Moment::Prompt | Moment::Result, Some(_)) => {
            (reply.for_user, strongest_told) = (verdict.text(Action::Warn..), Action::Deny);
        }
        _ => {}
    }
    let mut waiting = if client.profile().context_at.contains(&moment) {
        session.take_deferred()
    } else {
        Vec::new()
    };
    waiting.extend(
        verdict
            .lines(Action::Note..=strongest_told)
            .iter()
            .map(|it| clip(it, client.profile().context_limit - 8)),
    );
    let (mut context, mut is_full) =
        (String::new(), !client.profile().context_at.contains(&moment));
    for line in waiting {
        is_full |= context.len() + line.len() >= client.profile().context_limit;
        if is_full {
            // Losing a note is better than failing the event; a bad store is reported elsewhere.
            session.defer(&line).ok();
        } else {
            context.extend([if context.is_empty() { "" } else { "\n" }, &line]);
        }
    }
    reply.for_agent = Some(context).filter(|context| !context.is_empty());
    reply
}

#[cfg(test)]
mod tests {
    use checkrail_core::Finding;

    use super::*;
    use crate::clients::named;
    use crate::store::Store;

    fn session() -> (tempfile::TempDir, Session) {
        let folder = tempfile::tempdir().unwrap();
        let session = Store { root: folder.path().to_owned(), is_frozen: false }.session("s");
        (folder, session)
    }

    #[test]
    fn context_waits_for_an_event_that_can_carry_it() {
        let (gemini, (_folder, session)) = (named("gemini").unwrap(), session());
        let note = Verdict::of(Finding::new("r", Action::Note, "Mind the gap."));
        assert_eq!(deliver(gemini, Moment::Call, &note, &session).for_agent, None);
        let next = || deliver(gemini, Moment::Result, &Verdict::default(), &session).for_agent;
        assert_eq!(next().as_deref(), Some("checkrail [r] Mind the gap."));
        assert_eq!(next(), None);
    }

    #[test]
    fn context_past_the_cap_comes_whole_at_the_next_event() {
        let (codex, (_folder, session)) = (named("codex").unwrap(), session());
        let notes = Verdict {
            findings: vec![Finding::new("r", Action::Note, &"word ".repeat(300)); 10],
            undo: None,
        };
        let first = deliver(codex, Moment::Call, &notes, &session).for_agent.unwrap();
        let second =
            deliver(codex, Moment::Result, &Verdict::default(), &session).for_agent.unwrap();
        assert!(first.len() <= codex.profile().context_limit);
        assert_eq!(format!("{first}\n{second}"), notes.text(..).unwrap());
    }

    #[test]
    fn forced_continuations_have_a_ceiling() {
        let (codex, (_folder, session)) = (named("codex").unwrap(), session());
        let again = Verdict::of(Finding::new("r", Action::Deny, "Not done."));
        let goes_on =
            [(); 5].map(|()| deliver(codex, Moment::Answer, &again, &session).carry_on.is_some());
        assert_eq!(goes_on, [true, true, true, false, true]);
    }
}
