//! The ways in which a command can end, with the shell's state for each.

use crate::state::State;

/// More possibilities than this are merged into one that knows less.
const MAX_STATES: usize = 8;

/// The states a command can end in.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    pub succeeded: Vec<State>,
    pub failed: Vec<State>,
    pub jumps: Vec<(Jump, State)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Jump {
    /// `break` or `continue`.
    Loop,
    Return,
    Exit,
}

impl Outcome {
    pub fn success(state: State) -> Self {
        Self { succeeded: vec![state], ..Self::default() }
    }

    pub fn failure(state: State) -> Self {
        Self { failed: vec![state], ..Self::default() }
    }

    pub fn jump(jump: Jump, state: State) -> Self {
        Self { jumps: vec![(jump, state)], ..Self::default() }
    }

    /// For a command that may succeed or fail.
    pub fn either(state: State) -> Self {
        Self { failed: vec![state.clone()], ..Self::success(state) }
    }

    /// For a test whose answer may be known.
    pub fn of_test(answer: Option<bool>, state: State) -> Self {
        match answer {
            Some(true) => Self::success(state),
            Some(false) => Self::failure(state),
            None => Self::either(state),
        }
    }

    pub fn add(&mut self, other: Self) {
        add_states(&mut self.succeeded, other.succeeded);
        add_states(&mut self.failed, other.failed);
        for (jump, state) in other.jumps {
            let crowded = self.jumps.len() >= MAX_STATES;
            let mut same_kind = self.jumps.iter_mut().filter(|(kind, _)| *kind == jump);
            match same_kind.find(|(_, known)| crowded || *known == state) {
                Some((_, known)) => known.merge(&state),
                None => self.jumps.push((jump, state)),
            }
        }
    }

    /// Takes the states in which the next command starts, leaving the jumps.
    pub fn take_states(&mut self) -> Vec<State> {
        let mut states = std::mem::take(&mut self.succeeded);
        add_states(&mut states, std::mem::take(&mut self.failed));
        states
    }

    /// Carries on from here after each jump of this kind, as the end of a loop does after `break`.
    pub fn land(mut self, kind: Jump) -> Self {
        let landed: Vec<_> = self.jumps.extract_if(.., |(jump, _)| *jump == kind).collect();
        for (_, state) in landed {
            self.add(Self::either(state));
        }
        self
    }

    pub fn into_every_state(self) -> Vec<State> {
        self.land(Jump::Loop).land(Jump::Return).land(Jump::Exit).take_states()
    }

    pub fn states_mut(&mut self) -> impl Iterator<Item = &mut State> {
        let jumped = self.jumps.iter_mut().map(|(_, state)| state);
        self.succeeded.iter_mut().chain(&mut self.failed).chain(jumped)
    }
}

fn add_states(states: &mut Vec<State>, more: Vec<State>) {
    for state in more {
        if !states.contains(&state) {
            states.push(state);
        }
    }
    if states.len() > MAX_STATES {
        for other in states.split_off(1) {
            states[0].merge(&other);
        }
    }
}
