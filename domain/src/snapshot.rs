//! The one form of state that serves a restart, a checkpoint and a replay.

use serde::{Deserialize, Serialize};

use crate::change::Commit;
use crate::outcome::{Binding, Outcome};
use crate::rules::Rules;
use crate::state::State;
use crate::time::Micros;

/// Everything that any operator remembers, once all work before `frontier` is done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// No input before this time is to come, and no timer before it is unfired.
    pub frontier: Micros,
    /// The rules in force.
    pub rules: Rules,
    /// The tables.
    pub state: State,
    /// The identity window.
    pub identities: Vec<Binding>,
}

impl Snapshot {
    /// The state before any input.
    pub fn new(rules: Rules) -> Self {
        Self { rules, ..Self::default() }
    }

    /// Moves past the next commit.
    pub fn advance(&mut self, commit: &Commit) {
        self.frontier = commit.frontier;
        self.state.merge(&commit.delta);
        // Bindings are about in the order in which they expire, and a pass is paid for once half of them have.
        if self.identities.get(self.identities.len() / 2).is_some_and(|middle| middle.expires <= commit.frontier) {
            self.identities.retain(|binding| binding.expires > commit.frontier);
        }
        self.identities.extend(commit.outcomes.iter().filter_map(Outcome::binding));
    }
}
