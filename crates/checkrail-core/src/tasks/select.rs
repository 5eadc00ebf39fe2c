//! Puts the work in order: by tier, then by priority as the guards bend it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use super::balance::{Balance, Guard, Signal};
use super::board::{Board, Situation};
use super::ideas::Idea;
use super::lanes::Lane;
use super::{State, Task};

const URGENT: u8 = 4;

#[derive(Debug, Clone, Default)]
pub struct Candidate {
    pub id: String,
    pub title: String,
    pub tier: u8,
    pub category: String,
    /// Its place on the board, unless it is an idea or a lane.
    pub task: Option<usize>,
    pub reasons: Vec<String>,
    /// What checkrail knows that a lane could start from.
    pub leads: Vec<String>,
    /// A lane that is past its daily cap, or that somebody else is in. It is the last resort.
    pub is_spent: bool,
    priority: u8,
    dependents: usize,
    /// In halves of a step of priority.
    nudge: i32,
    /// Below zero it is forced, above it is vetoed.
    demotion: i8,
    /// Decides between equals.
    place: usize,
}

/// A task that cannot be chosen.
#[derive(Debug, Clone)]
pub struct Blocked {
    pub task: usize,
    pub reasons: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Selection {
    /// The choice first.
    pub ranked: Vec<Candidate>,
    pub blocked: Vec<Blocked>,
    pub signals: Vec<Signal>,
    /// The guards without which the choice would have been another.
    pub fired: Vec<Guard>,
}

/// What tier 3 has to go on.
#[derive(Default)]
pub struct Feed {
    /// The best first.
    pub ideas: Vec<Idea>,
    pub leads: HashMap<Lane, Vec<String>>,
}

pub struct Selector<'a> {
    pub board: &'a Board,
    pub situation: &'a Situation<'a>,
    pub balance: &'a Balance<'a>,
    /// The states to choose from. With these there is no tier 3.
    pub states: Option<&'a [State]>,
}

pub fn tier_of(task: &Task) -> Option<u8> {
    match task.state {
        State::Active => Some(1),
        State::Backlog | State::Todo => Some(2),
        _ => None,
    }
}

/// Why a task that nothing blocks is still not offered for one session.
pub fn misfit(task: &Task) -> Option<String> {
    let size = task.text("size").filter(|_| task.is_large && task.state != State::Active)?;
    Some(format!("its size, `{size}`, does not fit one session; split it, or make it active"))
}

impl Selector<'_> {
    /// `feed` is only called when the choice may come from tier 3.
    pub fn select(&self, feed: &dyn Fn() -> Feed) -> Selection {
        let (mut ranked, blocked) = self.tasks();
        let mut signals = self.balance.streaks();
        if self.states.is_none() && (ranked.is_empty() || signals.iter().any(|it| !it.softened)) {
            ranked.extend(self.lanes(feed()));
            signals.extend(self.balance.friction());
        }
        let tier = ranked.iter().map(|it| it.tier).min();
        let rivals = ranked.iter().filter(|it| Some(it.tier) == tier && !it.is_spent);
        let categories: BTreeSet<&str> = rivals.map(|it| it.category.as_str()).collect();
        signals.extend(self.balance.plateaus(&Vec::from_iter(categories)));
        let unguarded = ranked.iter().min_by_key(|it| it.rank()).map(|it| it.id.clone());
        for signal in &signals {
            self.apply(signal, &mut ranked);
        }
        ranked.sort_by_key(Candidate::rank);
        let decided = |signal: &&Signal| {
            let [winner, loser] =
                [ranked.first(), ranked.iter().find(|it| Some(&it.id) == unguarded.as_ref())]
                    .map(|it| it.map(|it| it.category.as_str()).unwrap_or_default());
            let favours = |name: &str| signal.favours.iter().any(|it| it == name);
            winner != loser && (signal.favours.is_empty() || favours(winner) && !favours(loser))
        };
        let fired = signals.iter().filter(decided).map(|it| it.guard).collect();
        Selection { ranked, blocked, signals, fired }
    }

    fn tasks(&self) -> (Vec<Candidate>, Vec<Blocked>) {
        let (tasks, mut ready, mut blocked) = (&self.board.tasks, Vec::new(), Vec::new());
        for (at, task) in tasks.iter().enumerate().filter(|(_, it)| it.state.is_open()) {
            let mut reasons = match self.states {
                Some(states) if !states.contains(&task.state) => continue,
                Some(_) => self.board.blockers(at, self.situation),
                None => self.board.obstacles(at, self.situation),
            };
            reasons.extend(misfit(task));
            if reasons.is_empty() {
                ready.push(at)
            } else {
                blocked.push(Blocked { task: at, reasons })
            }
        }
        blocked.sort_by_key(|it| {
            (tier_of(&tasks[it.task]).unwrap_or(3), Reverse(tasks[it.task].priority))
        });
        ready.sort_by_key(|&at| tasks[at].created);
        let counted = ready.iter().zip(self.board.dependents(&ready)).enumerate();
        let candidates = counted.map(|(place, (&at, dependents))| Candidate {
            place,
            ..Candidate::of_task(self.board, at, dependents)
        });
        (candidates.collect(), blocked)
    }

    fn lanes(&self, mut feed: Feed) -> Vec<Candidate> {
        let (settings, taken) = (self.balance.settings, self.situation.taken);
        let names: Vec<&str> = settings.lanes.iter().map(|lane| lane.name()).collect();
        let draws = self.balance.draws(&names);
        let mut lanes = settings.lanes.clone();
        lanes.sort_by(|left, right| draws[right.name()].total_cmp(&draws[left.name()]));
        lanes.sort_by_key(|lane| {
            self.balance.history.iter().rposition(|it| it.category == lane.name())
        });
        let candidate = |(place, lane): (usize, Lane)| {
            let (leads, uses) =
                (feed.leads.remove(&lane).unwrap_or_default(), self.balance.uses_today(lane));
            let mut candidate = Candidate {
                id: lane.id(),
                title: lane.brief().to_owned(),
                tier: 3,
                category: lane.name().to_owned(),
                priority: u8::from(!leads.is_empty()) * 2,
                reasons: vec![format!("the {} lane is always open", lane.name())],
                leads,
                place,
                ..Candidate::default()
            };
            let mut free = feed.ideas.iter().filter(|it| it.is_open && !taken.contains_key(&it.id));
            if let Some(idea) = free.next().filter(|_| lane == Lane::Ideas) {
                (candidate.id, candidate.title, candidate.priority) =
                    (idea.id.clone(), idea.title.clone(), 3);
                candidate.reasons =
                    vec![format!("it is the best free idea, with a score of {}", idea.score)];
            }
            let is_capped = (1..=uses).contains(&settings.lane_sessions_per_day);
            let spent = is_capped.then(|| format!("its lane has had {uses} sessions in a day"));
            if let Some(why) = spent.or_else(|| taken.get(&candidate.id).cloned()) {
                (candidate.is_spent, candidate.priority) = (true, 0);
                candidate.reasons.push(why);
            }
            candidate
        };
        lanes.into_iter().enumerate().map(candidate).collect()
    }

    fn apply(&self, signal: &Signal, all: &mut [Candidate]) {
        let (guard, balance) = (signal.guard, self.balance);
        let is_rut = |it: &Candidate| balance.is_rut(guard, &it.category);
        let others =
            all.iter().filter(|it| !is_rut(it) && !it.is_spent).map(|it| it.category.as_str());
        let counts: HashMap<String, usize> = others
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|it| (it.to_owned(), balance.recent_sessions(it)))
            .collect();
        let fewest = counts.values().min();
        for candidate in all.iter_mut().filter(|it| !it.is_spent) {
            let is_neglected = || {
                counts.get(&candidate.category) == fewest
                    || balance.is_neglected(&candidate.category)
            };
            let is_favoured = signal.favours.contains(&candidate.category);
            let (demotion, nudge, effect) = match (guard, signal.softened) {
                // No guard comes before an emergency.
                (Guard::AntiMonotony | Guard::AntiStarvation, false)
                    if candidate.priority == URGENT =>
                {
                    (-2, 0, "yields to its urgency")
                }
                (_, true) if is_rut(candidate) => (0, -2, "nudges it down"),
                (_, false) if is_rut(candidate) => (1, 0, "holds it back"),
                (Guard::AntiMonotony, false) if candidate.tier == 1 || is_neglected() => {
                    (-1, 0, "forces it")
                }
                (Guard::AntiStarvation, false) if candidate.id.starts_with("idea:") => {
                    (-1, 0, "forces it")
                }
                _ if !is_favoured => continue,
                (Guard::TsConvergence, softened) => (0, if softened { 1 } else { 3 }, "favours it"),
                (_, softened) => (0, if softened { 2 } else { 6 }, "favours it"),
            };
            candidate.demotion += demotion;
            candidate.nudge += nudge;
            candidate.reasons.push(format!("{} {effect}: {}", guard.name(), signal.reason));
        }
    }
}

impl Candidate {
    pub fn of_task(board: &Board, at: usize, dependents: usize) -> Self {
        let task = &board.tasks[at];
        let mut reasons = vec![match task.state {
            State::Active => "it is active, and waits for nothing".to_owned(),
            state if task.is_large => {
                format!("its state is {}, and it waits for nothing", state.name())
            }
            state => format!(
                "its state is {}, it waits for nothing, and it fits one session",
                state.name()
            ),
        }];
        let slips = task
            .problems
            .iter()
            .filter(|it| it.is_error && !it.blocks && !it.message.ends_with("is missing"));
        reasons.extend(slips.map(|it| format!("its file has a mistake ({})", it.message)));
        reasons.extend(task.priority_name().map(|name| format!("its priority is {name}")));
        reasons.extend((dependents > 0).then(|| {
            format!("it holds up {}", checkrail_effects::text::count(dependents, "task"))
        }));
        Self {
            id: task.id.clone(),
            title: task.title.clone(),
            tier: tier_of(task).unwrap_or(2),
            category: task.category.clone(),
            task: Some(at),
            reasons,
            priority: task.priority,
            dependents,
            ..Self::default()
        }
    }

    fn score(&self) -> i32 {
        if self.priority == URGENT { i32::MAX } else { i32::from(self.priority) * 2 + self.nudge }
    }

    fn rank(&self) -> impl Ord + use<> {
        (
            self.is_spent,
            self.demotion,
            self.tier,
            Reverse((self.score(), self.dependents)),
            self.place,
        )
    }

    /// The first thing that put it behind `winner`.
    pub fn lost_to(&self, winner: &Self) -> String {
        let last_reason = || self.reasons.last().cloned().unwrap_or_default();
        if self.is_spent && !winner.is_spent || self.demotion > winner.demotion.max(0) {
            last_reason()
        } else if self.demotion > winner.demotion {
            "a guard forces other work".to_owned()
        } else if self.tier > winner.tier {
            format!("it is in tier {}", self.tier)
        } else if self.score() < winner.score() && self.priority >= winner.priority {
            "a guard favours other work".to_owned()
        } else if self.score() < winner.score() {
            if self.task.is_some() {
                "its priority is lower"
            } else {
                "there is less to go on in it"
            }
            .to_owned()
        } else if self.dependents < winner.dependents {
            "fewer tasks wait for it".to_owned()
        } else {
            if self.task.is_some() { "it is no older" } else { "it is not its turn" }.to_owned()
        }
    }
}
