//! Which of its costly checks a run makes. Events and answers are compared at every command.

use super::Dice;

#[derive(Clone, Copy)]
pub(super) enum Checks {
    All,
    /// Each by its chance. What these find, all of them find too.
    Sampled(Dice),
}

/// Each has the number of occasions in which a sampled run makes it once.
#[derive(Clone, Copy)]
pub(super) enum Check {
    /// The states are compared after a command, and not only at the end.
    State = 16,
    /// The log is replayed at the end.
    Replay = 4,
    /// What is replayed or imported goes through JSON.
    Json = 12,
    /// The last state is compared as text, and trimmed, and it and the log are damaged.
    Damage = 24,
}

impl Checks {
    /// Those of a campaign's case.
    pub fn sampled(seed: u64, number: u64) -> Self {
        Self::Sampled(Dice::new(seed).fork("checks").nth(number))
    }

    pub fn include(&mut self, check: Check) -> bool {
        match self {
            Self::All => true,
            Self::Sampled(dice) => dice.below(check as usize) == 0,
        }
    }
}
