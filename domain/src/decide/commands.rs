//! Routes each command to the concern that decides it.

use std::sync::Arc;

use serde::Deserialize;

use super::{Decider, Ledger, Shown};
use crate::alert::Concern;
use crate::change::Change;
use crate::events::Cause;
use crate::flight::FlightId;
use crate::input::Command;
use crate::intake::{Retry, Waiting};
use crate::outcome::{DeadDelivery, DeadLetter, Flag};
use crate::record::{Record, Target};
use crate::sis::decode;
use crate::state::Entry;
use crate::time::Micros;

impl Decider {
    pub(super) fn command(&mut self, at: Micros, command: Command) {
        let mut requeued = Vec::new();
        self.decision(Cause::timed("decision", at), |ledger| match command {
            Command::Requeue(letters) => {
                requeued = letters.into_iter().filter(|letter| letter.class.is_retriable()).collect();
                ledger.forget_letters(&requeued);
            }
            Command::Dismiss(letters) => ledger.forget_letters(&letters),
            Command::RetryHead => ledger.reset_head(),
            Command::DeliveryDied(delivery) => ledger.bury(delivery),
            Command::RequeueDelivery(delivery) => ledger.resend(delivery),
            Command::DismissDelivery(delivery) => ledger.forget_delivery(&delivery),
            Command::DismissAlert(id) => ledger.dismiss_alert(&id),
            Command::Override { flight, fact, value, by } => ledger.override_fact(flight, fact, value, &by),
            Command::LiftOverride { flight, fact, by } => ledger.lift_override(flight, fact, &by),
            Command::SettleReview { review, value, by } => ledger.settle_review(&review, value, &by),
            Command::Request(subject) => ledger.request(subject),
            Command::RequestSent(id) => ledger.request_sent(id),
            Command::MarksFailing(None) => ledger.clear(&Concern::Marks),
            Command::MarksFailing(Some(error)) => {
                ledger.raise(Concern::Marks, Target::Marks.name(), format!("Rows cannot be marked: {error}"));
            }
            Command::Sweep(flights) => ledger.sweep(&flights),
            Command::Republish => ledger.republish(ledger.state.live_flights().map(|flight| flight.id).collect()),
            Command::Flush => ledger.show(Shown::Flush),
        });
        for DeadLetter { row, .. } in requeued {
            let decoded = decode(&row.payload, &self.rules);
            self.arrive(at, Waiting { row, read_at: at, flag: Some(Flag::Requeued) }, decoded);
        }
    }
}

impl Ledger {
    fn forget_letters(&mut self, letters: &[DeadLetter]) {
        for letter in letters {
            self.lower(&Concern::of(letter));
            self.change(Change::DeadLetter(letter.row.id, None));
        }
    }

    fn reset_head(&mut self) {
        if let Some(retry) = self.state.retry.get(&()) {
            let retry = Retry { attempts: 0, cause: retry.cause.clone(), due: self.now() };
            self.put(Entry::Retry((), Some(Arc::new(retry))));
        }
    }

    fn bury(&mut self, delivery: DeadDelivery) {
        let target = delivery.target;
        // An alert about an alert that cannot be delivered would never end.
        if target != Target::AlertEvents {
            let summary = format!("{target} rejected record {}: {}", delivery.number, delivery.error);
            self.raise(Concern::DeadDeliveries(target), target.name(), summary);
        }
        self.change(Change::DeadDelivery((target, delivery.number), Some(Arc::new(delivery))));
    }

    fn forget_delivery(&mut self, delivery: &DeadDelivery) {
        self.lower(&Concern::DeadDeliveries(delivery.target));
        self.change(Change::DeadDelivery((delivery.target, delivery.number), None));
    }

    fn resend(&mut self, delivery: DeadDelivery) {
        #[derive(Deserialize)]
        struct Listed {
            flight_id: FlightId,
        }
        #[derive(Deserialize)]
        struct Window {
            flights: Vec<Listed>,
        }
        self.forget_delivery(&delivery);
        if delivery.target != Target::Schd {
            return self.send(delivery.target, Record { at: self.now(), since: self.now(), ..delivery.record });
        }
        // The old bytes would put old state over new.
        let listed = serde_json::from_slice::<Window>(&delivery.record.value).map(|window| window.flights);
        self.republish(listed.into_iter().flatten().map(|listed| listed.flight_id).collect());
    }

    fn republish(&mut self, ids: Vec<FlightId>) {
        for id in ids {
            if let Some(flight) = self.state.flights.get(&id).filter(|flight| flight.day.is_some()) {
                self.show(Shown::Flight(flight.clone()));
            }
        }
    }
}
