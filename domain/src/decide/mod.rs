//! The single writer: takes rows and commands in order, and says what changes and what is published.
//!
//! Each file here adds one concern to [`Decider`]. All state goes through `Ledger::put`, so that the store
//! receives exactly what memory holds, and a decision that panics can be undone.

mod alerts;
mod commands;
mod dead_letters;
mod flights;
mod identity;
mod indexes;
mod ledger;
mod publish;
mod queue;
mod reference;
mod requests;
mod reviews;

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use ledger::{Effects, Shown};

use crate::alert::Concern;
use crate::events::Cause;
use crate::input::Command;
use crate::intake::Waiting;
use crate::rules::Rules;
use crate::sis::{Decoded, decode};
use crate::snapshot::Snapshot;
use crate::time::Micros;
use identity::{Identities, identity};
use ledger::Ledger;

/// What `sequence` passes on, in its final order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ordered {
    /// A row whose turn has come.
    Row(Box<(Waiting, Decoded)>),
    /// A command.
    Command(Box<Command>),
    /// The hole at this id has held the head past its deadline, or with `None`, no longer does.
    HeadHeld(Option<u64>),
}

/// Decides rows and commands, one at a time.
pub struct Decider {
    rules: Arc<Rules>,
    ledger: Ledger,
    identities: Identities,
    /// The decoded form of each row in the state's queue.
    queue: VecDeque<Decoded>,
    sequences: queue::Sequences,
}

impl Decider {
    /// Continues from a snapshot. The first effects load the views. Flights' steps are kept only if `with_steps`.
    pub fn new(snapshot: &Snapshot, with_steps: bool) -> Self {
        let Snapshot { frontier, rules, state, identities } = snapshot;
        let queue = state.queue.values().map(|waiting| decode(&waiting.row.payload, rules)).collect();
        let rules = Arc::new(rules.clone());
        let mut ledger = Ledger::new(state.clone(), rules.clone(), with_steps);
        ledger.begin(Cause::timed("start", *frontier));
        ledger.load_views();
        ledger.end();
        Self { rules, ledger, identities: Identities::new(identities), queue, sequences: Default::default() }
    }

    /// Fetches the memory that a row to come will need. Fetches made together overlap, and no output depends on them.
    pub fn prefetch(&mut self, ordered: &Ordered) {
        if let Ordered::Row(arrival) = ordered
            && let (waiting, Decoded::Message(message)) = &**arrival
        {
            self.identities.place_of(identity(message.digest, waiting.read_at, &self.rules), self.ledger.now());
        }
    }

    /// Takes the next row or command.
    pub fn admit(&mut self, at: Micros, ordered: Ordered) {
        match ordered {
            Ordered::Row(arrival) => self.arrive(at, arrival.0, arrival.1),
            Ordered::Command(command) => self.command(at, *command),
            Ordered::HeadHeld(hole) => self.decision(Cause::timed("hole", at), |ledger| match hole {
                Some(id) => ledger.raise(
                    Concern::HeldHead,
                    Cause::name_of(id.into()),
                    format!("Rows are waiting for the missing id {id}"),
                ),
                None => ledger.clear(&Concern::HeldHead),
            }),
        }
    }

    /// When [`Self::wake`] next has work.
    pub fn deadline(&self) -> Option<Micros> {
        let ledger = &self.ledger;
        let deadlines = [self.retry_due(), self.head_overdue(), ledger.request_due(), ledger.unknown_flight_due()];
        deadlines.into_iter().flatten().min()
    }

    /// Does all that is due at `at`.
    pub fn wake(&mut self, at: Micros) {
        if self.retry_due().is_some_and(|due| due <= at) {
            self.work_queue(at);
        }
        let overdue = self.head_overdue().is_some_and(|due| due <= at);
        self.decision(Cause::timed("timer", at), |ledger| {
            if overdue {
                ledger.report_failed_head();
            }
            ledger.time_out_requests();
            ledger.forget_unknown_flights();
        });
    }

    /// The effects since the last call.
    pub fn take_effects(&mut self) -> Effects {
        self.ledger.take_effects()
    }

    fn decision(&mut self, cause: Cause, decide: impl FnOnce(&mut Ledger)) {
        self.ledger.begin(cause);
        decide(&mut self.ledger);
        self.ledger.end();
    }
}
