//! Each lesson's record over a project's sessions, and what should be done about it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Lesson;
use super::evidence::{Belief, Curator, Direction, Trial};
use super::sessions::Match;

const SECONDS_A_DAY: i64 = 86_400;
/// No trigger is called poor on fewer sessions or matches than this.
const ENOUGH: u32 = 20;
const MATCHES_TO_RETIRE: u32 = 50;

/// A finished session.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Graded {
    /// In seconds since 1970.
    pub started: i64,
    pub category: String,
    pub grade: f64,
    pub matches: Vec<Match>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    NeverFires,
    FiresEverywhere,
    FiresTooLate,
    FailsItsExamples,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Standing {
    pub name: String,
    pub path: String,
    pub status: String,
    /// Sessions in which it matched, as it is written now.
    pub matches: u32,
    pub shown: u32,
    /// Matches at which it was shown or withheld by chance.
    pub draws: u32,
    pub tokens: u64,
    /// On the grade or, if it names its mistake, on the share of sessions without that.
    pub effect: Option<f64>,
    pub interval: Option<[f64; 2]>,
    pub verdict: Option<Direction>,
    pub leaning: Option<Direction>,
    pub more_matches: Option<f64>,
    /// Leave-one-out. Nothing is decided by it.
    pub correlation: Option<f64>,
    /// The share of its matches that came in time, and of its examples that hold.
    pub trigger_accuracy: Option<f64>,
    pub flaw: Option<Flaw>,
    /// How often its mistake was made although it had been shown.
    pub ignored: usize,
    #[serde(skip)]
    pub belief: Belief,
    #[serde(skip)]
    late: u32,
    /// Sessions since its first match, that one included.
    #[serde(skip)]
    chances: u32,
}

pub struct Report {
    pub sessions: u32,
    pub whole_set: Option<Direction>,
    /// In the order of the lessons.
    pub standings: Vec<Standing>,
}

impl Flaw {
    pub fn describe(self) -> &'static str {
        match self {
            Self::NeverFires => "never fires",
            Self::FiresEverywhere => "fires everywhere",
            Self::FiresTooLate => "fires too late",
            Self::FailsItsExamples => "fails its examples",
        }
    }
}

impl Report {
    /// `sessions` are oldest first. A lesson's record starts afresh at the time in `restored`.
    pub fn new(lessons: &[Lesson], sessions: &[&Graded], restored: &HashMap<String, i64>) -> Self {
        let index: HashMap<&str, usize> =
            lessons.iter().map(|it| it.name.as_str()).zip(0..).collect();
        let mut standings = vec![Standing::default(); lessons.len()];
        let (mut curator, mut day, mut trials) = (Curator::new(lessons.len()), 0, Vec::new());
        let total = u32::try_from(sessions.len()).unwrap_or(u32::MAX);
        for (session, earlier) in sessions.iter().zip(0..) {
            if std::mem::replace(&mut day, session.started / SECONDS_A_DAY) != day {
                curator.review();
            }
            trials.clear();
            for Match(draw, sequel) in &session.matches {
                let is_current = |at: &&usize| {
                    lessons[**at].version == draw.version
                        && restored.get(&draw.name).is_none_or(|since| session.started > *since)
                };
                let Some(&lesson) = index.get(draw.name.as_str()).filter(is_current) else {
                    continue;
                };
                let standing = &mut standings[lesson];
                standing.chances = standing.chances.max(total - earlier);
                standing.matches += 1;
                standing.shown += u32::from(draw.shown);
                standing.late += u32::from(sequel.late);
                standing.ignored += if draw.shown { sequel.mistakes } else { 0 };
                let avoided =
                    lessons[lesson].extras.mistake.is_named().then_some(sequel.mistakes == 0);
                trials.push(Trial { lesson, chance: draw.chance, shown: draw.shown, avoided });
            }
            curator.observe(&session.category, session.grade, &trials);
        }
        curator.review();
        for (at, (standing, lesson)) in standings.iter_mut().zip(lessons).enumerate() {
            standing.judge_trigger(lesson, total);
            standing.judge_effect(lesson, &curator, at);
        }
        Self { sessions: total, whole_set: curator.whole_set(), standings }
    }
}

impl Standing {
    fn judge_trigger(&mut self, lesson: &Lesson, sessions: u32) {
        let is_most =
            |part: u32, whole: u32| whole >= ENOUGH && f64::from(part) >= 0.8 * f64::from(whole);
        let tally = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
        let failed = tally(lesson.failed_examples().len());
        let tries = self.matches
            + tally(lesson.extras.should_match.len() + lesson.extras.should_not_match.len());
        self.trigger_accuracy =
            (tries > 0).then(|| 1.0 - f64::from(self.late + failed) / f64::from(tries));
        let is_meant_for_all = lesson.extras.always || !lesson.extras.tools.is_empty();
        let flaws = [
            (is_most(self.matches, self.chances) && !is_meant_for_all, Flaw::FiresEverywhere),
            (is_most(self.late, self.matches), Flaw::FiresTooLate),
            (failed > 0, Flaw::FailsItsExamples),
            (self.matches == 0 && sessions >= ENOUGH && lesson.is_active(), Flaw::NeverFires),
        ];
        self.flaw = flaws.into_iter().find_map(|(holds, flaw)| holds.then_some(flaw));
    }

    fn judge_effect(&mut self, lesson: &Lesson, curator: &Curator, at: usize) {
        (self.name, self.path, self.status) =
            (lesson.name.clone(), lesson.path.clone(), lesson.status.clone());
        self.tokens = u64::from(self.shown) * lesson.tokens as u64;
        (self.draws, self.belief, self.verdict) =
            (curator.draws(at), curator.belief(at), curator.verdict(at));
        self.leaning = curator.leaning(at).filter(|_| self.verdict.is_none());
        self.effect = curator.effect(at).map(|(effect, _)| effect);
        self.interval = curator
            .effect(at)
            .map(|(effect, margin)| [(effect - margin).max(-1.0), (effect + margin).min(1.0)]);
        self.correlation = curator.correlation(at).map(|(difference, _)| difference);
        let needed = curator.draws_needed(at, lesson.extras.mistake.is_named());
        self.more_matches = (needed > 0.0 && self.verdict.is_none() && !lesson.extras.pinned)
            .then(|| (needed / 10.0).ceil() * 10.0);
    }

    /// Why it should be archived, if it should.
    pub fn reason_to_archive(&self, lesson: &Lesson) -> Option<String> {
        match (self.verdict, self.flaw, self.effect) {
            _ if lesson.extras.pinned || !lesson.is_active() => None,
            (Some(Direction::Harmful), _, Some(effect)) => Some(format!(
                "Shown harmful: an effect of {effect:+.2} over {} randomised matches",
                self.draws
            )),
            // One failed example among good ones is more likely a slip in the example.
            (None, Some(Flaw::FailsItsExamples), _)
                if lesson.failed_examples().len() * 2
                    < lesson.extras.should_match.len() + lesson.extras.should_not_match.len() =>
            {
                None
            }
            (None, Some(flaw), _) if self.matches >= MATCHES_TO_RETIRE => Some(format!(
                "Poor trigger: it {} ({} matches), and is not shown helpful",
                flaw.describe(),
                self.matches
            )),
            _ => None,
        }
    }
}
