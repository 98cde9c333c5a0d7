//! Disputed times, overrides and review tasks.

use msgx_domain::flight::{Fact, FlightId};
use msgx_domain::input::Command;
use serde_json::{Value, json};

use crate::exchange::{Exchange, signature};
use crate::messages::*;

fn landed() -> Exchange {
    Exchange::after(&[ad_hoc(1, &elements("ACTT=13APR261600 ESTT=13APR261600 STND=12"))])
}

fn overriding(fact: Fact, value: Option<&str>) -> Command {
    Command::Override { flight: FlightId(1), fact, value: value.map(Into::into), by: signature() }
}

fn lifting(fact: Fact) -> Command {
    Command::LiftOverride { flight: FlightId(1), fact, by: signature() }
}

fn fact(exchange: &Exchange, name: &str) -> Value {
    exchange.flight(1)["facts"][name].take()
}

#[test]
fn an_actual_time_that_moves_past_the_tolerance_is_disputed() {
    let cases = [
        (set(1, "ACTT", "13APR261605"), false),
        (set(1, "ACTT", "13APR261606"), true),
        (set(1, "ACTT", "13APR261554"), true),
        (ad_hoc(1, &elements("ACTT=13APR261700 ESTT=13APR261600 STND=12")), true),
        (set(1, "ACTT", ""), false),
        (set(1, "ESTT", "13APR261700"), false),
    ];
    for (xml, disputed) in cases {
        let mut exchange = landed();
        exchange.send(&xml);
        let update = exchange.events().into_iter().find(|event| event["event_type"] == "PublishedFactUpdated").unwrap();
        assert_eq!(update["quality"]["flags"], if disputed { json!(["disputed"]) } else { json!([]) }, "{xml}");
        assert_eq!(exchange.payloads("ReviewTaskOpened").len(), usize::from(disputed), "{xml}");
    }
}

#[test]
fn one_task_stays_open_until_it_is_settled() {
    for (chosen, published, later) in
        [(None, "08:20", "08:21"), (Some("08:20"), "08:20", "08:21"), (Some("08:00"), "08:00", "08:00")]
    {
        let mut exchange = landed();
        exchange.send(&set(1, "ACTT", "13APR261610"));
        let task = exchange.payload("ReviewTaskOpened");
        assert_eq!((&task["review_type"], &task["target_aggregate_id"]), (&json!("milestone_conflict"), &json!("1")));
        exchange.send(&set(1, "ACTT", "13APR261620"));
        assert_eq!(exchange.event_types(), "MilestoneObserved PublishedFactUpdated");

        exchange.restart();
        let (review, value) = (task["review_task_id"].as_str().unwrap().into(), chosen.map(|time| utc(time).into()));
        let settle = Command::SettleReview { review, value, by: signature() };
        exchange.command(settle.clone());
        assert_eq!(exchange.payload("ManualDecisionRecorded")["selected_value"], utc(published));
        assert_eq!(exchange.payload("ReviewTaskClosed")["review_task_id"], task["review_task_id"]);
        exchange.command(settle);
        assert_eq!(exchange.event_types(), "");
        exchange.send(&set(1, "ACTT", "13APR261621"));
        assert_eq!(fact(&exchange, "ALDT"), utc(later));
    }
}

#[test]
fn an_override_holds_until_it_is_lifted() {
    let mut exchange = landed();
    exchange.command(overriding(Fact::Stnd, Some("99")));
    let (decision, update) = (exchange.payload("ManualDecisionRecorded"), exchange.payload("PublishedFactUpdated"));
    let expected = json!({
        "decision_id": update["decision_ref"], "decision_type": "field_override", "field_name": "STND",
        "target_aggregate_type": "FlightOperation", "target_aggregate_id": "1", "selected_value": "99",
        "operator": "apron_desk", "reason": "the tower says so",
    });
    assert_eq!((decision, &update["published_state_version"], &exchange.shown[..]), (expected, &json!(2), &[1][..]));

    exchange.send(&set(1, "STND", "99"));
    assert_eq!(exchange.event_types(), "");
    exchange.send(&set(1, "STND", "14"));
    assert_eq!(exchange.payload("ReviewTaskOpened")["review_type"], "override_conflict");
    exchange.send(&ad_hoc(1, &elements("STND=15")));
    assert_eq!((fact(&exchange, "STND"), exchange.fields(1)), (json!("99"), json!({"STND": "15"})));

    exchange.command(lifting(Fact::Stnd));
    assert_eq!(exchange.event_types(), "ManualDecisionRecorded ReviewTaskClosed PublishedFactUpdated");
    assert_eq!(fact(&exchange, "STND"), "15");
    exchange.command(lifting(Fact::Stnd));
    assert_eq!(exchange.event_types(), "");
}

#[test]
fn an_override_can_hide_a_fact() {
    let mut exchange = landed();
    exchange.command(overriding(Fact::Aldt, None));
    assert_eq!(exchange.payload("PublishedFactUpdated")["previous_value"], utc("08:00"));
    assert_eq!(exchange.flight(1)["facts"].get("ALDT"), None);
}

#[test]
fn deletion_closes_a_flights_tasks_and_ends_decisions_on_it() {
    let mut exchange = landed();
    exchange.send(&set(1, "ACTT", "13APR261610"));
    exchange.send(&flop(1, "FDEL", ""));
    assert_eq!(exchange.event_types(), "ReviewTaskClosed FlightRemoved");
    exchange.command(overriding(Fact::Stnd, Some("99")));
    assert_eq!(exchange.event_types(), "");
}
