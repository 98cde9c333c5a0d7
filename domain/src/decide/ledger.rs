//! The decider's state and the effects of its decisions.

use std::sync::Arc;

use super::indexes::Indexes;
use crate::change::Change;
use crate::events::{Cause, Event};
use crate::flight::{Flight, FlightId};
use crate::panics::contain;
use crate::record::{Record, Target};
use crate::rules::Rules;
use crate::state::{Entry, State};
use crate::time::{Micros, Stamp, Stamped, room_like};
use crate::view::ViewInput;

/// What the `schd` window is told.
#[derive(Clone, Debug)]
pub enum Shown {
    /// A flight changed.
    Flight(Arc<Flight>),
    /// A flight left the table of flights. It matters only if the window holds the flight.
    Swept(FlightId),
    /// Close the window now.
    Flush,
}

/// What decisions produced, sorted by the operator that reads it.
#[derive(Debug, Default)]
pub struct Effects {
    /// For the commit.
    pub changes: Vec<Stamped<Change>>,
    /// For the outbox.
    pub records: Vec<Stamped<(Target, Record)>>,
    /// For the `schd` window.
    pub shown: Vec<Stamped<Shown>>,
    /// For the views: an input comes (1) or goes (-1).
    pub view_inputs: Vec<Stamped<(ViewInput, isize)>>,
    /// For `announce`: the cause of each decision that touched the views, one step after that decision.
    pub causes: Vec<Stamped<Cause>>,
}

impl Effects {
    fn lengths(&self) -> [usize; 4] {
        [self.changes.len(), self.records.len(), self.shown.len(), self.view_inputs.len()]
    }

    fn truncate(&mut self, [changes, records, shown, view_inputs]: [usize; 4]) {
        self.changes.truncate(changes);
        self.records.truncate(records);
        self.shown.truncate(shown);
        self.view_inputs.truncate(view_inputs);
    }
}

/// The state, and the decision in progress.
pub(super) struct Ledger {
    pub rules: Arc<Rules>,
    /// Read freely, and changed only by [`Self::put`].
    pub state: State,
    pub indexes: Indexes,
    pub cause: Cause,
    pub with_steps: bool,
    stamp: Stamp,
    effects: Effects,
    undo: Vec<Entry>,
    touched_views: bool,
}

impl Ledger {
    pub fn new(state: State, rules: Arc<Rules>, with_steps: bool) -> Self {
        let indexes = Indexes::of(&state);
        let (cause, stamp, effects) = (Cause::timed("start", Micros(0)), Stamp::default(), Effects::default());
        Self { rules, state, indexes, cause, with_steps, stamp, effects, undo: Vec::new(), touched_views: false }
    }

    /// Starts a decision.
    pub fn begin(&mut self, cause: Cause) {
        self.stamp = Stamp { at: cause.at, step: if cause.at == self.stamp.at { self.stamp.step + 1 } else { 0 } };
        self.cause = cause;
    }

    /// Ends a decision, and lets `announce` go on numbering its events.
    pub fn end(&mut self) {
        self.undo.clear();
        if std::mem::take(&mut self.touched_views) {
            self.stamp.step += 1;
            self.effects.causes.push((self.stamp, self.cause.clone()));
        }
    }

    /// Runs `decide`. If it panics, state and effects are as they were, and the answer is `None`.
    pub fn guarded<T>(&mut self, decide: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let (lengths, entries) = (self.effects.lengths(), self.undo.len());
        let answer = contain(|| decide(self));
        if answer.is_none() {
            self.effects.truncate(lengths);
            for entry in self.undo.split_off(entries).into_iter().rev() {
                self.apply(entry);
            }
        }
        answer
    }

    pub fn now(&self) -> Micros {
        self.stamp.at
    }

    pub fn put(&mut self, entry: Entry) {
        self.change(Change::Entry(entry.clone()));
        let undo = self.apply(entry);
        self.undo.push(undo);
    }

    fn apply(&mut self, entry: Entry) -> Entry {
        let undo = self.state.apply(entry.clone());
        self.indexes.follow(&undo, &entry);
        undo
    }

    pub fn change(&mut self, change: Change) {
        self.effects.changes.push((self.stamp, change));
    }

    pub fn send(&mut self, target: Target, record: Record) {
        self.effects.records.push((self.stamp, (target, record)));
    }

    pub fn emit(&mut self, event: &impl Event) {
        let (target, record) = self.cause.event(event, &self.rules.source);
        self.send(target, record);
    }

    pub fn show(&mut self, shown: Shown) {
        self.effects.shown.push((self.stamp, shown));
    }

    pub fn feed_views(&mut self, input: ViewInput, difference: isize) {
        self.effects.view_inputs.push((self.stamp, (input, difference)));
        self.touched_views = true;
    }

    pub fn load_views(&mut self) {
        let flights = self.state.flights.values();
        let view_inputs: Vec<_> = flights.flat_map(|flight| flight.view_inputs(&self.rules.exclusive)).collect();
        view_inputs.into_iter().for_each(|input| self.feed_views(input, 1));
    }

    pub fn take_effects(&mut self) -> Effects {
        let Effects { changes, records, shown, .. } = &self.effects;
        let (changes, records, shown) = (room_like(changes), room_like(records), room_like(shown));
        std::mem::replace(&mut self.effects, Effects { changes, records, shown, ..Effects::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decision_that_panics_leaves_no_trace() {
        let mut ledger = Ledger::new(State::default(), Arc::default(), true);
        let answer: Option<()> = ledger.guarded(|ledger| {
            ledger.put(Entry::Flight(FlightId(1), Some(Arc::new(Flight::new(FlightId(1))))));
            assert_eq!(ledger.indexes.unknown.len(), 1);
            panic!("half way");
        });
        assert_eq!(answer, None);
        assert_eq!(ledger.state, State::default());
        assert!(ledger.indexes.unknown.is_empty());
        assert_eq!(ledger.take_effects().lengths(), [0; 4]);
    }
}
