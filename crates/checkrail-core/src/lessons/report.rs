//! Each lesson's record over a project's sessions, and what should be done about it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Lesson;
use super::evidence::{Belief, Curator, Direction, Trial};
use super::sessions::Match;

const SECONDS_A_DAY: i64 = 86_400;
/// No trigger is called poor on fewer sessions or matches than this.
const ENOUGH: u32 = 20;
/// From this share on, a trigger does something "most of the time".
const MOST: f64 = 0.8;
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

pub struct Scorecard {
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

impl Scorecard {
    /// `sessions` are oldest first. A lesson's record starts afresh at the time in `restored`.
    pub fn new(lessons: &[Lesson], sessions: &[&Graded], restored: &HashMap<String, i64>) -> Self {
        let index: HashMap<&str, usize> =
            lessons.iter().map(|lesson| lesson.name.as_str()).zip(0..).collect();
        let mut standings = vec![Standing::default(); lessons.len()];
        let mut curator = Curator::new(lessons.len());
        let mut day = 0;
        let mut trials = Vec::new();
        let total = u32::try_from(sessions.len()).unwrap_or(u32::MAX);
        for (session, earlier) in sessions.iter().zip(0..) {
            let session_day = session.started / SECONDS_A_DAY;
            if session_day != day {
                day = session_day;
                curator.review();
            }
            trials.clear();
            for Match(draw, sequel) in &session.matches {
                let Some(&lesson) = index.get(draw.name.as_str()) else { continue };
                let is_before_restoring =
                    restored.get(&draw.name).is_some_and(|&since| session.started <= since);
                if lessons[lesson].version != draw.version || is_before_restoring {
                    continue;
                }
                let standing = &mut standings[lesson];
                standing.chances = standing.chances.max(total - earlier);
                standing.matches += 1;
                if draw.shown {
                    standing.shown += 1;
                    standing.ignored += sequel.mistakes;
                }
                if sequel.late {
                    standing.late += 1;
                }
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
            |part: u32, whole: u32| whole >= ENOUGH && f64::from(part) >= MOST * f64::from(whole);
        let tally = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
        let failed = tally(lesson.failed_examples().len());
        let tries = self.matches
            + tally(lesson.extras.should_match.len() + lesson.extras.should_not_match.len());
        self.trigger_accuracy =
            (tries > 0).then(|| 1.0 - f64::from(self.late + failed) / f64::from(tries));
        let is_meant_for_all = lesson.extras.always || !lesson.extras.tools.is_empty();
        self.flaw = if is_most(self.matches, self.chances) && !is_meant_for_all {
            Some(Flaw::FiresEverywhere)
        } else if is_most(self.late, self.matches) {
            Some(Flaw::FiresTooLate)
        } else if failed > 0 {
            Some(Flaw::FailsItsExamples)
        } else if self.matches == 0 && sessions >= ENOUGH && lesson.is_active() {
            Some(Flaw::NeverFires)
        } else {
            None
        };
    }

    fn judge_effect(&mut self, lesson: &Lesson, curator: &Curator, index: usize) {
        self.name.clone_from(&lesson.name);
        self.path.clone_from(&lesson.path);
        self.status.clone_from(&lesson.status);
        self.tokens = u64::from(self.shown) * lesson.tokens as u64;
        self.draws = curator.draws(index);
        self.belief = curator.belief(index);
        self.verdict = curator.verdict(index);
        self.correlation = curator.correlation(index).map(|(difference, _)| difference);
        if let Some((effect, margin)) = curator.effect(index) {
            self.effect = Some(effect);
            self.interval = Some([(effect - margin).max(-1.0), (effect + margin).min(1.0)]);
        }
        if self.verdict.is_none() {
            self.leaning = curator.leaning(index);
            let needed = curator.draws_needed(index, lesson.extras.mistake.is_named());
            if needed > 0.0 && !lesson.extras.pinned {
                // Rounded up to tens, because the estimate is rough.
                self.more_matches = Some((needed / 10.0).ceil() * 10.0);
            }
        }
    }

    /// Why it should be archived, if it should.
    pub fn reason_to_archive(&self, lesson: &Lesson) -> Option<String> {
        if lesson.extras.pinned || !lesson.is_active() {
            return None;
        }
        match self.verdict {
            Some(Direction::Helpful) => None,
            Some(Direction::Harmful) => Some(format!(
                "Shown harmful: an effect of {:+.2} over {} randomised matches",
                self.effect?, self.draws
            )),
            None => self.poor_trigger(lesson),
        }
    }

    fn poor_trigger(&self, lesson: &Lesson) -> Option<String> {
        let flaw = self.flaw?;
        if self.matches < MATCHES_TO_RETIRE {
            return None;
        }
        // One failed example among good ones is more likely a slip in the example.
        let examples = lesson.extras.should_match.len() + lesson.extras.should_not_match.len();
        if flaw == Flaw::FailsItsExamples && lesson.failed_examples().len() * 2 < examples {
            return None;
        }
        Some(format!(
            "Poor trigger: it {} ({} matches), and is not shown helpful",
            flaw.describe(),
            self.matches
        ))
    }
}
