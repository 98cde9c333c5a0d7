//! When a flight is finished, and what its removal publishes.

use msgx_domain::flight::{Finished, FlightId};
use msgx_domain::input::Command;
use serde_json::{Value, json};

use crate::exchange::{Exchange, seconds};
use crate::messages::*;

fn sweep_of_all(exchange: &Exchange) -> Command {
    Command::Sweep(exchange.snapshot.state.flights.values().map(|flight| (flight.id, flight.changed_at)).collect())
}

#[test]
fn each_kind_of_finished_flight_has_its_own_wait() {
    let hours = |count: u64| seconds(count * 3600);
    let after = Finished { cancelled: hours(3), terminal: hours(4), deleted: hours(2), idle: hours(5) };
    let tomorrow = schedule("ADFT", &[record_at(1, "14APR261600", &elements("CNCL=13APR261400"))]);
    // The flight is scheduled one hour after these are sent.
    let cases = [
        (set(1, "CNCL", "13APR261400"), 3),
        (set(1, "ACTT", "13APR261455"), 4),
        (flop(1, "FDEL", ""), 2),
        (set(1, "REMC", "no news"), 6),
        (tomorrow, 25),
    ];
    for (xml, expected) in cases {
        let exchange = Exchange::after(&[ad_hoc(1, ""), xml.clone()]);
        let flight = &exchange.snapshot.state.flights[&FlightId(1)];
        let due = (0..99).find(|passed| flight.is_due_for_history(exchange.now + hours(*passed), &after));
        assert_eq!(due, Some(expected), "{xml}");
    }
}

#[test]
fn a_swept_flight_is_removed_as_archived_and_is_not_shown() {
    let mut exchange = Exchange::after(&[schedule("DNLD", &[record(1, &entries("PSDT", &["PSST=12"]))])]);
    exchange.command(sweep_of_all(&exchange));
    assert_eq!(exchange.event_types(), "ResourceReleased FlightRemoved");
    assert_eq!(exchange.payload("FlightRemoved"), json!({"flight_id": "1", "reason": "archived"}));
    assert_eq!((exchange.flight(1), &exchange.shown[..]), (Value::Null, &[][..]));
    assert!(exchange.snapshot.state.downloads.is_empty());
}

#[test]
fn a_flight_that_changed_since_it_was_written_stays_and_a_deleted_one_goes_quietly() {
    let mut exchange = Exchange::after(&[listing("DNLD", &[1, 2]), flop(2, "FDEL", "")]);
    let sweep = sweep_of_all(&exchange);
    exchange.send(&set(1, "REMC", "still here"));
    exchange.command(sweep);
    assert_eq!((exchange.live(), exchange.flight(2), exchange.records.len()), (vec![1], Value::Null, 0));
}

#[test]
fn republishing_shows_every_live_flight_and_changes_nothing() {
    let mut exchange = Exchange::after(&[listing("DNLD", &[1, 2, 3]), flop(2, "FDEL", ""), set(9, "STND", "1")]);
    let before = exchange.snapshot.state.clone();
    exchange.command(Command::Republish);
    assert_eq!((&exchange.shown[..], &exchange.snapshot.state), (&[1, 3][..], &before));
}
