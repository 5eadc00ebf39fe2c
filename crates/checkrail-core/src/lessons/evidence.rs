//! What showing each lesson does to a session's grade. `docs/curation.md` has the method.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// How many imagined sessions pull each running mean towards its starting value.
const SHRINKAGE: f64 = 5.0;
const GRADE_VARIANCE: f64 = 0.04;
const PRIOR_MEAN: f64 = 0.02;
const PRIOR_VARIANCE: f64 = 0.05 * 0.05;
/// The stakes of the bets that a lesson helps. Their negatives bet that it harms.
const STAKES: [f64; 4] = [0.125, 0.25, 0.5, 1.0];
const FALSE_DISCOVERY_RATE: f64 = 0.1;
/// The e-value from which the evidence is said to lean one way.
const LEANING: f64 = 20.0;
/// An undecided lesson is shown with a probability between these, so that both sides get trials.
const LOWEST_CHANCE: f64 = 0.2;
const HIGHEST_CHANCE: f64 = 0.8;
const CHANCE_IF_HELPFUL: f64 = 0.95;
/// The share of intervals that may miss the true effect.
const INTERVAL_ERROR: f64 = 0.05;
/// The variance of a fair coin, which is assumed for whether a mistake is made.
const COIN_VARIANCE: f64 = 0.25;
/// The smallest effects worth having: on the grade, and on the share of sessions with the mistake.
const WORTHWHILE_GRADE_EFFECT: f64 = 0.1;
const WORTHWHILE_MISTAKE_EFFECT: f64 = 0.3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Helpful,
    Harmful,
}

const DIRECTIONS: [Direction; 2] = [Direction::Helpful, Direction::Harmful];

/// One lesson that matched in a session.
#[derive(Debug, Clone, Copy)]
pub struct Trial {
    pub lesson: usize,
    /// The probability with which it was shown. At 1 there was no draw.
    pub chance: f64,
    pub shown: bool,
    /// Whether its own mistake stayed away, if it names one. That then replaces the grade.
    pub avoided: Option<bool>,
}

/// What the hook needs in order to choose among lessons and to draw.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Belief {
    pub mean: f64,
    pub deviation: f64,
    pub chance: f64,
}

#[derive(Debug, Clone, Copy, Default)]
struct Moments {
    count: f64,
    sum: f64,
    squares: f64,
}

/// The running sums of a randomised comparison.
#[derive(Debug, Clone, Default)]
struct Sums {
    weighted: f64,
    weight: f64,
    squares: f64,
    /// For each stake, the logarithm of what betting on that direction has won.
    helpful_wealth: [f64; STAKES.len()],
    harmful_wealth: [f64; STAKES.len()],
}

#[derive(Debug, Clone, Default)]
struct Evidence {
    sums: Sums,
    /// How far its sessions were from what was expected, shown or not.
    surprises: Moments,
    /// The grades of the sessions that saw it.
    seen: Moments,
    draws: u32,
    judged_by_mistake: bool,
    /// With the e-value that it had then.
    verdict: Option<(Direction, f64)>,
}

#[derive(Debug, Default)]
pub struct Curator {
    lessons: Vec<Evidence>,
    grades: Moments,
    categories: HashMap<String, Moments>,
    surprises: Moments,
    all_lessons: Sums,
}

fn normal_below(x: f64) -> f64 {
    libm::erfc(-x / std::f64::consts::SQRT_2) / 2.0
}

impl Moments {
    fn add(&mut self, value: f64) {
        self.count += 1.0;
        self.sum += value;
        self.squares += value * value;
    }

    fn mean_from(&self, start: f64) -> f64 {
        (self.sum + SHRINKAGE * start) / (self.count + SHRINKAGE)
    }

    fn square_from(&self, start: f64) -> f64 {
        (self.squares + SHRINKAGE * start) / (self.count + SHRINKAGE)
    }

    /// The mean, and the variance of that mean.
    fn estimate(&self) -> Option<(f64, f64)> {
        if self.count < 2.0 {
            return None;
        }
        let mean = self.sum / self.count;
        let variance = (self.squares / self.count - mean * mean).max(1e-12) / (self.count - 1.0);
        Some((mean, variance))
    }
}

impl Sums {
    /// Without an effect, each bet's factor averages 1 over the draw, whatever the grades are like.
    fn add(&mut self, trial: &Trial, residual: f64, scale: f64) {
        let shown = if trial.shown { 1.0 } else { 0.0 };
        let chance = trial.chance;
        self.weighted += (shown - chance) * residual;
        self.squares += ((shown - chance) * residual).powi(2);
        self.weight += chance * (1.0 - chance);
        let log_winnings = |bet: f64| {
            let stake = bet * residual / scale;
            shown * stake - (chance * stake.exp_m1()).ln_1p()
        };
        for (index, bet) in STAKES.into_iter().enumerate() {
            self.helpful_wealth[index] += log_winnings(bet);
            self.harmful_wealth[index] += log_winnings(-bet);
        }
    }

    fn e_value(&self, direction: Direction) -> f64 {
        let bets = match direction {
            Direction::Helpful => self.helpful_wealth,
            Direction::Harmful => self.harmful_wealth,
        };
        bets.iter().map(|wealth| wealth.exp()).sum::<f64>() / 4.0
    }

    fn leaning(&self) -> Option<Direction> {
        DIRECTIONS.into_iter().find(|&direction| self.e_value(direction) >= LEANING)
    }
}

impl Default for Belief {
    fn default() -> Self {
        Self::from(&Sums::default(), GRADE_VARIANCE)
    }
}

impl Belief {
    fn from(sums: &Sums, variance: f64) -> Self {
        let precision = 1.0 / PRIOR_VARIANCE + sums.weight / variance;
        let mean = (PRIOR_MEAN / PRIOR_VARIANCE + sums.weighted / variance) / precision;
        let deviation = precision.sqrt().recip();
        Self {
            mean,
            deviation,
            chance: normal_below(mean / deviation).clamp(LOWEST_CHANCE, HIGHEST_CHANCE),
        }
    }

    /// A Thompson sample of the effect, from two uniform numbers in [0, 1).
    pub fn sample(&self, first: f64, second: f64) -> f64 {
        // The Box-Muller transform.
        // The hook draws here, and the system's maths library would slow each of its starts.
        let normal =
            (-2.0 * libm::log1p(-first)).sqrt() * libm::cos(std::f64::consts::TAU * second);
        self.mean + self.deviation * normal
    }
}

impl Curator {
    pub fn new(lessons: usize) -> Self {
        Self { lessons: vec![Evidence::default(); lessons], ..Self::default() }
    }

    /// Takes in sessions oldest first. Each is measured against the earlier ones only.
    pub fn observe(&mut self, category: &str, grade: f64, trials: &[Trial]) {
        let overall = self.grades.mean_from(0.5);
        if !self.categories.contains_key(category) {
            self.categories.insert(category.to_owned(), Moments::default());
        }
        let surprise = grade - self.categories[category].mean_from(overall);
        for trial in trials {
            self.lessons[trial.lesson].judged_by_mistake = trial.avoided.is_some();
            let scale = self.variance(trial.lesson).sqrt();
            let evidence = &mut self.lessons[trial.lesson];
            let surprise = match trial.avoided {
                Some(true) => 0.5,
                Some(false) => -0.5,
                None => surprise,
            };
            if trial.chance < 1.0 {
                let residual = surprise - evidence.surprises.mean_from(0.0);
                evidence.sums.add(trial, residual, scale);
                evidence.draws += 1;
                self.all_lessons.add(trial, residual, scale * 4.0);
            }
            evidence.surprises.add(surprise);
            if trial.shown {
                evidence.seen.add(grade);
            }
        }
        if let Some(grades) = self.categories.get_mut(category) {
            grades.add(grade);
        }
        self.grades.add(grade);
        self.surprises.add(surprise);
    }

    fn variance(&self, lesson: usize) -> f64 {
        let Evidence { surprises, judged_by_mistake, .. } = &self.lessons[lesson];
        if *judged_by_mistake {
            (surprises.square_from(COIN_VARIANCE) - surprises.mean_from(0.0).powi(2)).max(0.01)
        } else {
            self.surprises.square_from(GRADE_VARIANCE)
        }
    }

    /// Gives the verdicts that the evidence supports, by the e-BH procedure. A verdict is final.
    pub fn review(&mut self) {
        let bar = self.bar();
        for direction in DIRECTIONS {
            let e_value = |evidence: &Evidence| match evidence.verdict {
                Some((given, frozen)) if given == direction => frozen,
                Some(_) => 0.0,
                None => evidence.sums.e_value(direction),
            };
            let mut ranked: Vec<(f64, usize)> = self.lessons.iter().map(e_value).zip(0..).collect();
            ranked.sort_by(|(left, _), (right, _)| right.total_cmp(left));
            // All pass down to the last rank whose e-value, times that rank, reaches the bar.
            let mut found = 0;
            for ((e_value, _), rank) in ranked.iter().zip(1_u32..) {
                if e_value * f64::from(rank) >= bar {
                    found = rank as usize;
                }
            }
            for &(e_value, lesson) in &ranked[..found] {
                self.lessons[lesson].verdict.get_or_insert((direction, e_value));
            }
        }
    }

    /// The e-value that a lesson needs if it is the only one with a verdict.
    fn bar(&self) -> f64 {
        f64::from(u32::try_from(self.lessons.len()).unwrap_or(u32::MAX)) / FALSE_DISCOVERY_RATE
    }

    pub fn verdict(&self, lesson: usize) -> Option<Direction> {
        self.lessons[lesson].verdict.map(|(direction, _)| direction)
    }

    pub fn leaning(&self, lesson: usize) -> Option<Direction> {
        self.lessons[lesson].sums.leaning()
    }

    /// What the lessons do as a whole.
    pub fn whole_set(&self) -> Option<Direction> {
        self.all_lessons.leaning()
    }

    pub fn draws(&self, lesson: usize) -> u32 {
        self.lessons[lesson].draws
    }

    pub fn belief(&self, lesson: usize) -> Belief {
        let belief = Belief::from(&self.lessons[lesson].sums, self.variance(lesson));
        let is_helpful = self.verdict(lesson) == Some(Direction::Helpful);
        Belief { chance: if is_helpful { CHANCE_IF_HELPFUL } else { belief.chance }, ..belief }
    }

    /// The effect, and half the width of a 95% interval that is valid at every look.
    pub fn effect(&self, lesson: usize) -> Option<(f64, f64)> {
        let sums = &self.lessons[lesson].sums;
        let variance = self.variance(lesson);
        let mixing = SHRINKAGE * variance;
        let spread = sums.squares.max(variance * sums.weight) + mixing;
        let margin = (spread * (spread / (INTERVAL_ERROR * INTERVAL_ERROR * mixing)).ln()).sqrt();
        (sums.weight > 0.0).then(|| (sums.weighted / sums.weight, margin / sums.weight))
    }

    /// Roughly how many more draws an effect worth having would need for a verdict.
    pub fn draws_needed(&self, lesson: usize, by_mistake: bool) -> f64 {
        let size = if by_mistake { WORTHWHILE_MISTAKE_EFFECT } else { WORTHWHILE_GRADE_EFFECT };
        let is_unmeasured = by_mistake && !self.lessons[lesson].judged_by_mistake;
        let variance = if is_unmeasured { COIN_VARIANCE } else { self.variance(lesson) };
        8.0 * variance * self.bar().max(LEANING).ln() / (size * size)
            - f64::from(self.draws(lesson))
    }

    /// Leave-one-out: the mean grade of the sessions that saw it minus that of the rest, and its
    /// p-value. Lessons fire in hard sessions, so this is no measure of cause.
    pub fn correlation(&self, lesson: usize) -> Option<(f64, f64)> {
        let all = self.grades;
        let seen = self.lessons[lesson].seen;
        let rest = Moments {
            count: all.count - seen.count,
            sum: all.sum - seen.sum,
            squares: all.squares - seen.squares,
        };
        let (mean_with, variance_with) = seen.estimate()?;
        let (mean_without, variance_without) = rest.estimate()?;
        let difference = mean_with - mean_without;
        let p_value =
            2.0 * normal_below(-difference.abs() / (variance_with + variance_without).sqrt());
        Some((difference, p_value))
    }
}
