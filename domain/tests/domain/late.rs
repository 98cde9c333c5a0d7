//! Messages that arrive after their successors give the state that arrival in order gives.

use std::collections::BTreeMap;

use msgx_domain::record::Target;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::exchange::Exchange;
use crate::messages::*;

/// Few flights, fields and values, so that writes meet often. Flights 1 and 2 are on the 13th, 3 and 4 on the 14th.
const FLIGHTS: [u64; 4] = [1, 2, 3, 4];

/// A subtype and its payload, which may be empty.
fn write() -> impl Strategy<Value = (&'static str, String)> {
    let single = |name: &'static str, values: &'static [&str]| {
        select(values).prop_map(move |value| (name, format!("<{name}>{value}</{name}>")))
    };
    let list = |name: &'static str, all: &'static [&str]| {
        vec(select(all), 0..3).prop_map(move |chosen| (name, entries(name, &chosen)))
    };
    prop_oneof![
        single("STND", &["", "1", "2"]),
        single("ACTT", &["", "13APR261600", "13APR261700"]),
        subsequence(&["FHAG=1 ", "PHAG=2 "], 0..=2).prop_map(|pairs| ("HNAG", elements(&pairs.concat()))),
        list("CHOT", &["CHID=ON CHTM=13APR261610", "CHID=ON CHTM=13APR261620", "CHID=OFF CHTM=13APR261630"]),
        list("SRVT", &["SRTC=A SRQT=1", "SRTC=A SRQT=2", "SRTC=B SRQT=1", "SRTC=C"]),
        list("SRVT", &["SRTC=A", "SRTC=B"]),
    ]
}

fn flight_message() -> impl Strategy<Value = String> {
    let record = (select(&FLIGHTS[..]), vec(write(), 0..3)).prop_map(|(flight, writes)| {
        let fields: String = writes.into_iter().map(|(_, payload)| payload).collect();
        record_at(flight, if flight < 3 { "13APR261600" } else { "14APR261600" }, &fields)
    });
    prop_oneof![
        8 => (select(&FLIGHTS[..]), write()).prop_map(|(flight, (subtype, payload))| flop(flight, subtype, &payload)),
        1 => select(&FLIGHTS[..]).prop_map(|flight| flop(flight, "FDEL", "")),
        5 => (select(&["DNLD", "DNLD", "DNLD", "ADFT", "RESP", "DEL"][..]), vec(record, 0..4))
            .prop_map(|(subtype, records)| schedule(subtype, &records)),
    ]
}

fn reference_message() -> impl Strategy<Value = String> {
    let records = vec(select(&["SCOD=1 V=a", "SCOD=1 V=b", "SCOD=2 V=a", "SCOD=2", "SCOD=3"][..]), 0..3);
    (select(&["DNLD", "RESP", "ADD", "UPD", "DEL"][..]), records)
        .prop_map(|(subtype, records)| reference("SLST", subtype, &records))
}

/// Messages, each with the number of places by which it is late.
fn history(message: impl Strategy<Value = String>) -> impl Strategy<Value = Vec<(String, u64)>> {
    vec((message, prop_oneof![Just(0), 1..20_u64]), 1..20)
}

/// The exchange after a history in order, and after it with its delays and a restart. With the second come its events.
fn both_ways(history: &[(String, u64)]) -> (Exchange, Exchange, Vec<Value>) {
    let in_order = Exchange::after(&history.iter().map(|(xml, _)| xml.clone()).collect::<Vec<_>>());
    let mut arrivals: Vec<_> = (1..).zip(history).collect();
    arrivals.sort_by_key(|(id, (_, delay))| id + delay);
    let (mut delayed, mut events) = (Exchange::after(&[]), Vec::new());
    for (place, (id, (xml, _))) in arrivals.into_iter().enumerate() {
        if place == history.len() / 2 {
            delayed.restart();
        }
        assert_eq!(delayed.send_as(id, xml), "SUCCEEDED");
        events.extend(delayed.sent(Target::FlightEvents));
    }
    (in_order, delayed, events)
}

fn part_of_live_flights(exchange: &Exchange, part: &str) -> BTreeMap<String, Value> {
    exchange.live().into_iter().map(|id| (id.to_string(), exchange.flight(id)[part].take())).collect()
}

/// The facts that a consumer holds after these events. Each update must follow from the one before it.
fn folded(events: &[Value]) -> BTreeMap<String, Value> {
    let mut flights = BTreeMap::new();
    for event in events {
        let (id, payload) = (event["aggregate_id"].as_str().unwrap().to_owned(), &event["payload"]);
        match event["event_type"].as_str().unwrap() {
            "FlightImported" => assert_eq!(flights.insert(id, json!({})), None),
            "FlightRemoved" => assert!(flights.remove(&id).is_some()),
            "PublishedFactUpdated" => {
                let facts = flights.get_mut(&id).unwrap().as_object_mut().unwrap();
                let name = payload["field_name"].as_str().unwrap();
                assert_eq!(facts.remove(name).unwrap_or_default(), payload["previous_value"]);
                facts.extend(payload["current_value"].as_str().map(|value| (name.to_owned(), value.into())));
            }
            _ => assert!(flights.contains_key(&id)),
        }
    }
    flights
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn flights_do_not_depend_on_the_order_of_arrival(history in history(flight_message())) {
        let (in_order, delayed, events) = both_ways(&history);
        prop_assert_eq!(part_of_live_flights(&delayed, "fields"), part_of_live_flights(&in_order, "fields"));
        prop_assert_eq!(part_of_live_flights(&delayed, "facts"), part_of_live_flights(&in_order, "facts"));
        prop_assert_eq!(folded(&events), part_of_live_flights(&in_order, "facts"));
    }

    #[test]
    fn reference_data_does_not_depend_on_the_order_of_arrival(history in history(reference_message())) {
        let (in_order, delayed, _) = both_ways(&history);
        prop_assert_eq!(delayed.reference(), in_order.reference());
    }
}

#[test]
fn a_late_row_is_flagged_and_observed_even_when_it_loses() {
    let mut exchange = Exchange::after(&[ad_hoc(1, "")]);
    exchange.send_as(3, &set(1, "ESTT", "13APR261630"));
    exchange.send_as(2, &set(1, "ESTT", "13APR261620"));
    assert_eq!(exchange.fields(1), json!({"ESTT": utc("08:30")}));
    assert_eq!(exchange.payload("MilestoneObserved")["observed_value"], utc("08:20"));
    assert_eq!(
        [&exchange.sent(Target::Msg)[0]["flags"], &exchange.events()[0]["quality"]["flags"]],
        [&json!(["late"]); 2]
    );
}

#[test]
fn a_late_download_does_not_bring_back_what_a_newer_one_omits() {
    let tomorrow = |id| record_at(id, "14APR261600", "");
    let mut exchange = Exchange::after(&[]);
    exchange.send_as(2, &listing("DNLD", &[1]));
    exchange.send_as(3, &schedule("DNLD", &[tomorrow(3)]));
    exchange.send_as(1, &schedule("DNLD", &[record(1, ""), record(2, ""), tomorrow(4)]));
    assert_eq!((exchange.live(), exchange.events().len()), (vec![1, 3], 0));
}
