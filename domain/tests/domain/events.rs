//! The envelope, and the events of flights and allocations. Alerts and reviews are tested beside their causes.

use std::collections::BTreeSet;

use msgx_domain::record::Target;
use serde_json::{Value, json};

use crate::exchange::{Exchange, seconds};
use crate::messages::*;

fn stand(code: &str, until: &str) -> String {
    entries("PSDT", &[&format!("PSST={code} STST=13APR261600 STET=13APR26{until}")])
}

#[test]
fn an_observation_has_the_whole_envelope() {
    let exchange = Exchange::after(&[ad_hoc(1, ""), set(1, "ACTT", "13APR261522")]);
    let [observed, updated] = &exchange.sent(Target::FlightEvents)[..] else { panic!("two events") };
    let expected = json!({
        "event_id": observed["event_id"], "event_type": "MilestoneObserved", "schema_version": 1,
        "occurred_at": utc("07:00"), "produced_at": "2026-04-13T07:00:01.000002Z",
        "source": {"system": "msgexchange", "organization": "airport-ops", "channel": "aodb"},
        "idempotency_key": observed["event_id"], "correlation_id": "msg_2",
        "aggregate_type": "FlightOperation", "aggregate_id": "1",
        "quality": {"confidence": "confirmed", "flags": []},
        "payload": {
            "observation_id": "obs_2_1_ALDT", "flight_id": "1", "milestone_type": "ALDT",
            "observed_value": utc("07:22"), "source_sequence": "AODB-2", "raw_message_ref": "msg_2",
        },
    });
    assert_eq!(observed, &expected);
    let expected = json!({
        "flight_id": "1", "field_name": "ALDT", "previous_value": null, "current_value": utc("07:22"),
        "decision_ref": "msg_2", "published_state_version": 2,
    });
    assert_eq!(updated["payload"], expected);
}

#[test]
fn each_message_gives_these_events() {
    let planned = elements("ESTT=13APR261600 STND=12") + &stand("12", "1700");
    let steps = [
        (ad_hoc(1, ""), "FlightImported MilestoneObserved PublishedFactUpdated"),
        (set(1, "ESTT", "13APR261600"), "MilestoneObserved PublishedFactUpdated"),
        (set(1, "ESTT", "13APR261600"), "MilestoneObserved"),
        (set(1, "STND", "12"), "PublishedFactUpdated"),
        (set(1, "PEDT", "13APR261300"), ""),
        (flop(1, "PSDT", &stand("12", "1630")), "ResourceAssigned"),
        (flop(1, "PSDT", &stand("12", "1630").replace("</PSDT>", "<NOTE>x</NOTE></PSDT>")), ""),
        (flop(1, "PSDT", &stand("12", "1700")), "ResourceAssigned"),
        (ad_hoc(1, &planned), ""),
        (flop(1, "PSDT", &stand("14", "1700")), "ResourceReleased ResourceAssigned"),
        (set(1, "ESTT", ""), "PublishedFactUpdated"),
        (flop(1, "FDEL", ""), "ResourceReleased FlightRemoved"),
        (flop(1, "FDEL", ""), ""),
        (ad_hoc(1, ""), "FlightImported MilestoneObserved PublishedFactUpdated"),
    ];
    let mut exchange = Exchange::after(&[]);
    for (xml, expected) in steps {
        exchange.send(&xml);
        assert_eq!(exchange.event_types(), expected, "{xml}");
        let mut keyed =
            exchange.records.iter().filter(|record| [Target::FlightEvents, Target::ResourceEvents].contains(&record.0));
        assert!(keyed.all(|record| record.1.key == "1"));
    }
}

#[test]
fn a_leg_number_counts_earlier_imports_and_then_stays() {
    let service = elements("ALCD=MU FLNO=MU0123");
    let mut exchange = Exchange::after(&[ad_hoc(1, &service), flop(1, "FDEL", "")]);
    exchange.restart();
    exchange.send(&ad_hoc(2, &service));
    let expected = json!({
        "flight_id": "2", "flight_key": "MU-0123-2026-04-13-2", "op_date": "2026-04-13", "carrier": "MU",
        "flight_number": "0123", "leg_no": "2", "batch_id": "msg_3",
    });
    assert_eq!(exchange.payload("FlightImported"), expected);
    exchange.send(&schedule("ADFT", &[record(1, &service), record_at(3, "14APR261600", &service)]));
    assert_eq!(
        exchange.payloads("FlightImported").iter().map(|payload| &payload["leg_no"]).collect::<Vec<_>>(),
        ["1", "1"]
    );
}

#[test]
fn an_allocation_names_its_resource_window_and_turnaround() {
    let lists = [
        ("PSDT", "PSST=012 STST=@ STET=@", "stand_012", "Stand", "hard"),
        ("GTDT", "GATE=G28 PGOT=@ PGCT=@", "gate_G28", "Gate", "hard"),
        ("CLDT", "BELT=3 PCOT=@ PCCT=@", "carousel_3", "Carousel", "soft"),
        ("CKDT", "CHKC=01 PCOT=@ PCCT=@", "desk_01", "Desk", "soft"),
        ("CHDT", "CHUT=C1 PCBT=@ PCET=@", "chute_C1", "Chute", "soft"),
        ("ABTM", "ABDG=A1", "airbridge_A1", "Airbridge", "soft"),
    ];
    for (list, pairs, resource_id, resource_type, lock_type) in lists {
        let entry = entries(list, &[&pairs.replacen('@', "13APR261600", 1).replace('@', "13APR261700")]);
        let mut exchange =
            Exchange::after(&[schedule("DNLD", &[record(2, &(entry + "<TAID>1</TAID>")), record(1, "")])]);
        let (assigned, planned) = (exchange.payload("ResourceAssigned"), pairs.contains('@'));
        let expected = json!({
            "allocation_id": assigned["allocation_id"], "resource_id": resource_id, "resource_type": resource_type,
            "flight_id": "2", "turnaround_id": "ta_1_2", "lock_type": lock_type, "assignment_source": "aodb",
            "validity_window": {"start_at": planned.then(|| utc("08:00")), "end_at": planned.then(|| utc("09:00"))},
        });
        assert_eq!(assigned, expected);
        exchange.send(&flop(2, list, ""));
        assert_eq!(exchange.payload("ResourceReleased")["allocation_id"], assigned["allocation_id"]);
    }
}

#[test]
fn event_ids_depend_on_the_row_and_its_content_but_not_on_the_clock() {
    let ids = |wait, id, stand: &str| {
        let mut exchange = Exchange::after(&[]);
        exchange.wait(seconds(wait));
        exchange.send_as(id, &ad_hoc(1, &elements(stand)).replace('#', "7"));
        let records = exchange.events().into_iter().chain(exchange.sent(Target::Msg));
        records.map(|record: Value| record["event_id"].to_string()).collect::<BTreeSet<_>>()
    };
    let first = ids(0, 1, "STND=1");
    assert_eq!((first.len(), &first), (5, &ids(60, 1, "STND=1")));
    assert!(first.is_disjoint(&ids(0, 2, "STND=1")) && first.is_disjoint(&ids(0, 1, "STND=2")));
}
