//! The guards that keep an agent out of a rut, judged from the categories of its past sessions.

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Beta, Distribution};
use serde::{Deserialize, Serialize};

use super::category;
use super::lanes::Lane;
use crate::config::Next;

pub const DAY: i64 = 86_400;
/// The bandit forgets sessions before these, because what pays off changes.
const REMEMBERED: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guard {
    AntiMonotony,
    AntiStarvation,
    CategoryMonotony,
    TsConvergence,
    Friction,
}

/// One past session that had a category.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// In seconds since 1970.
    pub started: i64,
    pub category: String,
    /// The task, idea or lane that was claimed for it, if one was.
    pub work: Option<String>,
    pub grade: Option<f64>,
    /// The guards that changed what was chosen for it.
    pub fired: Vec<Guard>,
    /// It fell to tier 3 past blocked active tasks.
    pub blocked: bool,
    /// It changed nothing.
    pub idle: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Signal {
    pub guard: Guard,
    /// It has fired too often, so it only nudges.
    pub softened: bool,
    pub reason: String,
    /// The categories that it favours.
    pub favours: Vec<String>,
}

pub struct Balance<'a> {
    pub settings: &'a Next,
    /// Oldest first.
    pub history: &'a [Turn],
    pub now: i64,
}

impl Guard {
    pub fn name(self) -> &'static str {
        ["anti_monotony", "anti_starvation", "category_monotony", "ts_convergence", "friction"]
            [self as usize]
    }
}

impl Balance<'_> {
    fn since(&self, days: i64) -> &[Turn] {
        &self.history[self.history.partition_point(|turn| turn.started <= self.now - days * DAY)..]
    }

    fn last(&self, count: usize) -> &[Turn] {
        &self.history[self.history.len().saturating_sub(count)..]
    }

    /// Whether `name` is one of the categories whose streak `guard` breaks.
    pub fn is_rut(&self, guard: Guard, name: &str) -> bool {
        self.streak_of(guard).1.iter().any(|it| category(it) == name)
    }

    fn streak_of(&self, guard: Guard) -> (usize, &[String]) {
        match guard {
            Guard::AntiMonotony => (self.settings.monotony_sessions, &self.settings.monotonous),
            Guard::AntiStarvation => (self.settings.starvation_sessions, &self.settings.reactive),
            _ => (0, &[]),
        }
    }

    fn ends_in_streak(&self, guard: Guard, turns: &[Turn]) -> bool {
        let (length, _) = self.streak_of(guard);
        let streak = turns.iter().rev().take(length).filter(|it| self.is_rut(guard, &it.category));
        length > 0 && streak.count() == length
    }

    fn is_saturated(&self, guard: Guard) -> bool {
        let Next { saturation_percent: percent, saturation_sessions: windows, .. } = *self.settings;
        let recent = self.history.len().saturating_sub(windows)..self.history.len();
        let fired = recent.filter(|&at| {
            self.history[at].fired.contains(&guard)
                || self.ends_in_streak(guard, &self.history[..at])
        });
        percent > 0 && fired.count() * 100 > percent.saturating_mul(windows)
    }

    /// How many of the recent sessions had this category.
    pub fn recent_sessions(&self, name: &str) -> usize {
        self.since(self.settings.neglect_days.into())
            .iter()
            .filter(|it| it.category == name)
            .count()
    }

    pub fn is_neglected(&self, name: &str) -> bool {
        let all = self.since(self.settings.neglect_days.into()).len();
        self.recent_sessions(name) * 100 < self.settings.neglect_percent * all
    }

    /// How often a lane was taken in the last 24 hours.
    pub fn uses_today(&self, lane: Lane) -> usize {
        self.since(1).iter().filter(|turn| turn.category == lane.name()).count()
    }

    /// For each category, the sum of its grades and their number.
    fn arms<'b>(&'b self, categories: &[&'b str]) -> BTreeMap<&'b str, (f64, f64)> {
        let mut arms: BTreeMap<_, _> = categories.iter().map(|name| (*name, (0.0, 0.0))).collect();
        for turn in self.last(REMEMBERED) {
            if let Some(grade) = turn.grade {
                let arm = arms.entry(&turn.category).or_default();
                *arm = (arm.0 + grade.clamp(0.0, 1.0), arm.1 + 1.0);
            }
        }
        arms
    }

    /// One draw from each category's posterior. The same history gives the same draws, so that
    /// `next` shows what `next --claim` would take.
    pub fn draws<'b>(&'b self, categories: &[&'b str]) -> BTreeMap<&'b str, f64> {
        let last = self.history.last().map_or(0, |turn| turn.started.unsigned_abs());
        let mut random = Xoshiro256PlusPlus::seed_from_u64(last + self.history.len() as u64);
        let mut draw = |(sum, count): (f64, f64)| {
            Beta::new(1.0 + sum, 1.0 + count - sum).map_or(0.5, |it| it.sample(&mut random))
        };
        self.arms(categories).into_iter().map(|(name, arm)| (name, draw(arm))).collect()
    }

    fn signal(&self, guard: Guard, reason: String, favours: &[&str]) -> Signal {
        let favours = favours.iter().map(|it| (*it).to_owned()).collect();
        Signal { guard, softened: self.is_saturated(guard), reason, favours }
    }

    pub fn streaks(&self) -> Vec<Signal> {
        let guards = [Guard::AntiMonotony, Guard::AntiStarvation].into_iter();
        let signal = |guard| {
            let (length, categories) = self.streak_of(guard);
            self.signal(
                guard,
                format!("the last {length} sessions were all {}", categories.join(" or ")),
                &[],
            )
        };
        guards.filter(|&guard| self.ends_in_streak(guard, self.history)).map(signal).collect()
    }

    /// The signals about `categories`, which are those that there is work in.
    pub fn plateaus(&self, categories: &[&str]) -> Vec<Signal> {
        if self.settings.plateau_sessions == 0 || categories.len() < 2 {
            return Vec::new();
        }
        [self.category_monotony(categories), self.ts_convergence(categories)]
            .into_iter()
            .flatten()
            .collect()
    }

    fn category_monotony(&self, categories: &[&str]) -> Option<Signal> {
        let Next { neglect_percent, neglect_days, plateau_sessions, .. } = *self.settings;
        let neglected: Vec<&str> =
            categories.iter().copied().filter(|it| self.is_neglected(it)).collect();
        let reason = format!(
            "{} had under {neglect_percent}% of the last {neglect_days} days' sessions",
            neglected.join(", ")
        );
        (self.since(neglect_days.into()).len() >= plateau_sessions && !neglected.is_empty())
            .then(|| self.signal(Guard::CategoryMonotony, reason, &neglected))
    }

    fn ts_convergence(&self, categories: &[&str]) -> Option<Signal> {
        let float = |count: usize| f64::from(u32::try_from(count).unwrap_or(u32::MAX));
        let arms = self.arms(categories);
        let trials: f64 = arms.values().map(|(_, count)| count).sum();
        let mean = |(sum, count): &(f64, f64)| (1.0 + sum) / (2.0 + count);
        let (leader, best) =
            arms.iter().max_by(|left, right| mean(left.1).total_cmp(&mean(right.1)))?;
        let variance = mean(best) * (1.0 - mean(best)) / (3.0 + best.1);
        let is_rare =
            |name: &&str| arms[name].1 * 100.0 < float(self.settings.neglect_percent) * trials;
        let has_settled =
            variance < self.settings.converged_variance || categories.iter().any(is_rare);
        let draws = self.draws(categories);
        // Of the arms with under half an even share, the bandit's own draw says which is most worth a try.
        let neglected =
            categories.iter().filter(|name| arms[*name].1 * 2.0 * float(arms.len()) < trials);
        let tried = neglected.max_by(|left, right| draws[*left].total_cmp(&draws[*right]))?;
        let reason =
            format!("the grades have settled on {leader}, and {tried} has hardly been tried");
        (has_settled
            && self.settings.converged_variance > 0.0
            && trials >= float(self.settings.plateau_sessions))
        .then(|| self.signal(Guard::TsConvergence, reason, &[tried]))
    }

    pub fn friction(&self) -> Option<Signal> {
        let turns = self.since(self.settings.neglect_days.into());
        let count = |holds: fn(&Turn) -> bool| turns.iter().filter(|it| holds(it)).count();
        let (blocked, idle) = (count(|it| it.blocked), count(|it| it.idle));
        let reason = format!(
            "of the last {} sessions, {blocked} were blocked and {idle} changed nothing",
            turns.len()
        );
        let has_enough = (1..=turns.len()).contains(&self.settings.plateau_sessions);
        (has_enough && (blocked * 100 > 30 * turns.len() || idle * 100 > 15 * turns.len()))
            .then(|| self.signal(Guard::Friction, reason, &[Lane::FrictionAnalysis.name()]))
    }
}
