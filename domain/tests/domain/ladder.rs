//! Retries, dead letters, and what an operator does with them.

use msgx_domain::decide::Ordered;
use msgx_domain::input::Command;
use msgx_domain::outcome::DeadDelivery;
use msgx_domain::record::{Target, schd_records};
use msgx_domain::rules::{Ladder, Rules};
use msgx_domain::sis::SiteSubtype;
use serde_json::json;

use crate::exchange::{Exchange, seconds};
use crate::messages::*;

fn learn_deicing(exchange: &mut Exchange) {
    exchange.snapshot.rules.subtypes.insert("DEIC".into(), SiteSubtype::Text);
    exchange.restart();
}

#[test]
fn the_ladder_holds_the_head_across_restarts_and_then_lets_go() {
    let mut exchange = Exchange::after(&[ad_hoc(1, ""), set(1, "DEIC", "a"), set(1, "STND", "12")]);
    for (attempts, wait) in [(1, 1), (2, 2), (3, 4), (4, 8)] {
        assert_eq!([2, 3].map(|id| exchange.fate(id)), ["FAILED UNSUPPORTED", "PENDING"]);
        assert_eq!((exchange.outcomes[&2].attempts, exchange.records.len()), (attempts, 0));
        exchange.restart();
        exchange.wait(seconds(wait));
    }
    assert_eq!([2, 3].map(|id| exchange.fate(id)), ["DEAD EXHAUSTED UNSUPPORTED", "SUCCEEDED"]);
    assert_eq!(exchange.outcomes[&2].decided_at - exchange.outcomes[&2].read_at, seconds(15));
    assert_eq!(exchange.sent(Target::Marks).iter().map(|mark| &mark["row"]).collect::<Vec<_>>(), ["2", "3"]);
    assert_eq!(exchange.snapshot.state.waiting().count(), 0);
}

#[test]
fn a_known_unsupported_kind_dies_at_once_under_one_alert() {
    let mut exchange = Exchange::after(&[set(1, "DEIC", "a")]);
    exchange.wait(seconds(15));
    let alert = exchange.payload("AlertRaised");
    assert_eq!((&alert["alert_type"], &alert["related_aggregate_id"]), (&json!("dead_letter"), &json!("msg_1")));
    assert_eq!((exchange.send(&set(1, "DEIC", "b")).as_str(), exchange.events().len()), ("DEAD UNSUPPORTED", 0));

    for expected in ["", "AlertCleared"] {
        exchange.command(Command::Dismiss(exchange.letters()[..1].to_vec()));
        assert_eq!(exchange.event_types(), expected);
    }
    assert_eq!(exchange.payload("AlertCleared")["alert_id"], alert["alert_id"]);
    assert_eq!(exchange.send(&set(1, "DEIC", "c")), "FAILED UNSUPPORTED");
}

#[test]
fn a_requeued_row_fills_in_and_overwrites_nothing() {
    let mut exchange =
        Exchange::after(&[listing("DNLD", &[1, 2]), set(1, "DEIC", "old"), set(2, "DEIC", "old"), "<".into()]);
    exchange.wait(seconds(15));
    learn_deicing(&mut exchange);
    exchange.send(&set(1, "DEIC", "new"));
    exchange.command(Command::Requeue(exchange.letters()));
    assert_eq!([2, 3, 4].map(|id| exchange.fate(id)), ["SUCCEEDED", "SUCCEEDED", "DEAD MALFORMED"]);
    assert_eq!([1, 2].map(|id| exchange.fields(id)), [json!({"DEIC": "new"}), json!({"DEIC": "old"})]);
    assert_eq!((exchange.outcomes[&2].attempts, &exchange.sent(Target::Msg)[0]["flags"]), (1, &json!(["requeued"])));
    assert_eq!((exchange.dead.len(), exchange.open_alerts()), (1, vec!["dead_letter"]));
}

#[test]
fn a_row_that_dies_again_raises_a_new_alert() {
    let mut exchange = Exchange::after(&[set(1, "DEIC", "a")]);
    exchange.wait(seconds(15));
    let first = exchange.events().remove(0);
    exchange.command(Command::Requeue(exchange.letters()));
    assert_eq!((exchange.fate(1).as_str(), exchange.dead.len()), ("FAILED UNSUPPORTED", 0));
    exchange.wait(seconds(15));
    let second = exchange.events().remove(0);
    assert!(first["event_id"] != second["event_id"] && first["aggregate_id"] != second["aggregate_id"]);
    assert_eq!(exchange.dead.len(), 1);
}

#[test]
fn a_head_past_its_deadline_is_reported_until_it_moves() {
    let ladder = Ladder { backoff: vec![seconds(9000); 2], cap: seconds(3600) };
    let mut exchange = Exchange::with(Rules { ladder, ..Rules::default() });
    exchange.send(&set(1, "DEIC", "a"));
    exchange.wait(seconds(3600));
    assert_eq!((exchange.outcomes[&1].attempts, exchange.open_alerts()), (2, vec!["head_blocked"]));
    learn_deicing(&mut exchange);
    exchange.command(Command::RetryHead);
    exchange.wait(seconds(0));
    assert_eq!((exchange.fate(1).as_str(), exchange.outcomes[&1].attempts), ("SUCCEEDED", 1));
    assert_eq!(exchange.event_types(), "AlertCleared");
}

#[test]
fn holes_and_marks_raise_alerts_that_clear_themselves() {
    let marks = |error: Option<&str>| Ordered::Command(Box::new(Command::MarksFailing(error.map(String::from))));
    let cases = [
        (Ordered::HeadHeld(Some(7)), Ordered::HeadHeld(None), "head_blocked"),
        (marks(Some("denied")), marks(None), "marks_failing"),
    ];
    for (begins, ends, alert_type) in cases {
        let mut exchange = Exchange::after(&[]);
        exchange.admit(begins);
        let id = exchange.payload("AlertRaised")["alert_id"].take();
        exchange.command(Command::DismissAlert(id.as_str().unwrap().into()));
        exchange.admit(ends);
        assert_eq!(exchange.payload("AlertCleared"), json!({"alert_id": id, "alert_type": alert_type}));
    }
}

#[test]
fn a_dead_delivery_is_resent_as_it_was_except_on_schd() {
    let mut exchange = Exchange::after(&[listing("DNLD", &[1, 2])]);
    let msg = exchange.records.iter().find(|record| record.0 == Target::Msg).unwrap().1.clone();
    let first_flight = exchange.snapshot.state.live_flights().take(1);
    let schd = schd_records(first_flight, exchange.now, exchange.now, &Rules::default()).remove(0);
    for (target, record, resent, shown) in [(Target::Msg, msg, 1, vec![]), (Target::Schd, schd, 0, vec![1])] {
        let delivery = DeadDelivery { target, number: 0, record: record.clone(), error: "too large".into() };
        exchange.command(Command::DeliveryDied(delivery.clone()));
        assert_eq!(exchange.open_alerts(), ["dead_delivery"]);
        exchange.command(Command::RequeueDelivery(delivery));
        assert_eq!(
            exchange.records.iter().filter(|sent| sent.0 == target && sent.1.value == record.value).count(),
            resent
        );
        assert_eq!((&exchange.shown, exchange.open_alerts().len()), (&shown, 0));
    }
}
