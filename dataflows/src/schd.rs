//! `schd`: the latest state of each flight that changed in a window, published when the window ends.
//!
//! Windows end at multiples of `flush-period`. Only the ids of an open window are stored, since the flights are
//! in the store already.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::mem::take;
use std::sync::Arc;

use msgx_domain::decide::Shown;
use msgx_domain::flight::{Flight, FlightId};
use msgx_domain::record::{Target, schd_records};
use msgx_domain::rules::Rules;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::state::{Entry, Unpublished};
use msgx_domain::time::{Micros, Stamp};

use crate::engine::Desk;
use crate::timed::{self, Machine, Published, Shared};
use crate::{Batch, Flow};

pub(crate) trait SchdWindow<'scope> {
    fn schd_window(self, home: Option<&Snapshot>, desk: &Desk) -> Flow<'scope, Shared<Published>>;
}

impl<'scope> SchdWindow<'scope> for Flow<'scope, Batch<Shown>> {
    fn schd_window(self, home: Option<&Snapshot>, desk: &Desk) -> Flow<'scope, Shared<Published>> {
        timed::run::<Window>(self, "Schd", home, desk)
    }
}

struct Window {
    rules: Rules,
    flights: BTreeMap<FlightId, Arc<Flight>>,
    /// When its first flight changed, if it has any.
    opened: Option<Micros>,
    output: Published,
}

impl Machine for Window {
    type Input = Shown;
    type Output = Published;

    fn resume(Snapshot { rules, state, .. }: &Snapshot, _: &Desk) -> Self {
        let latest =
            |(id, held): (&FlightId, &Unpublished)| Some((*id, held.swept.as_ref().or(state.flights.get(id))?.clone()));
        let (flights, opened) = (
            state.unpublished.iter().filter_map(latest).collect(),
            state.unpublished.values().map(|held| held.since).min(),
        );
        Self { rules: rules.clone(), flights, opened, output: Published::default() }
    }

    fn on_input(&mut self, stamp: Stamp, shown: Shown) {
        let (flight, is_swept) = match shown {
            Shown::Flush => return self.on_timer(stamp.at),
            Shown::Swept(flight) if !self.flights.contains_key(&flight.id) => return,
            Shown::Swept(flight) => (flight, true),
            Shown::Flight(flight) => (flight, false),
        };
        let (id, since) = (flight.id, *self.opened.get_or_insert(stamp.at));
        let slot = self.flights.entry(id);
        // The store may hold a swept state of a deleted flight, which a revival must replace.
        if is_swept || !matches!(&slot, Slot::Occupied(held) if !held.get().deleted) {
            self.output.keep(
                stamp,
                Entry::Unpublished(id, Some(Unpublished { since, swept: is_swept.then(|| flight.clone()) })),
            );
        }
        slot.insert_entry(flight);
    }

    fn deadline(&self) -> Option<Micros> {
        self.opened.map(|opened| opened.next_multiple_of(self.rules.flush_period))
    }

    fn on_timer(&mut self, at: Micros) {
        let Some(opened) = self.opened.take() else { return };
        let flights = take(&mut self.flights);
        let records = schd_records(flights.values(), opened, at, &self.rules);
        self.output.records.extend(records.into_iter().map(|record| (at.into(), (Target::Schd, record))));
        flights.into_keys().for_each(|id| self.output.keep(at.into(), Entry::Unpublished(id, None)));
    }

    fn take_output(&mut self) -> Published {
        take(&mut self.output)
    }
}
