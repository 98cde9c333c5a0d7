//! Every record of a synthetic week fits its schema, and its events fold to the state.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use boon::{Compiler, SchemaIndex, Schemas};
use msgexchange::generate::{Feed, Plan};
use msgexchange::offline::{self, Consumer, Execution};
use msgx_dataflows::Topology;
use msgx_domain::change::Commit;
use msgx_domain::flight::Fact;
use msgx_domain::input::{Command, Signature};
use msgx_domain::row::Row;
use msgx_domain::rules::Rules;
use msgx_domain::snapshot::Snapshot;
use serde_json::{Value, json};

use crate::{Fold, Stepper};

/// A release build is fast enough for a large airport.
const FLIGHTS_PER_DAY: u32 = if cfg!(debug_assertions) { 30 } else { 1200 };

struct Validator {
    schemas: Schemas,
    indexes: BTreeMap<&'static str, SchemaIndex>,
    fold: Fold,
}

impl Validator {
    fn new() -> Self {
        let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
        compiler.enable_format_assertions();
        let indexes = msgx_domain::schema::all().into_iter().map(|(name, schema)| {
            let place = format!("urn:msgx:{name}");
            compiler.add_resource(&place, schema.to_value()).unwrap();
            (name, compiler.compile(&place, &mut schemas).unwrap())
        });
        Self { indexes: indexes.collect(), schemas, fold: Fold::default() }
    }

    fn check(&self, name: &str, record: &Value) {
        if let Err(error) = self.schemas.validate(record, self.indexes[name]) {
            panic!("{record} is no {name}: {error:#}");
        }
    }
}

impl Consumer for Validator {
    fn commit(&mut self, commit: &Commit, _: Option<&Rules>) -> Result<()> {
        for (target, record) in
            commit.records().flat_map(|(target, segment)| segment.records.iter().map(move |record| (target, record)))
        {
            let value: Value = serde_json::from_slice(&record.value)?;
            self.check(value["event_type"].as_str().unwrap_or(target.name()), &value);
            value.get("event_type").into_iter().for_each(|_| self.fold.hear(&value));
        }
        commit.outcomes.iter().for_each(|outcome| self.check("outcome", &json!(outcome)));
        Ok(())
    }
}

#[test]
fn a_week_gives_every_event_type_in_its_shape_and_folds_to_the_state() {
    let (rules, plan) = (
        Rules::default().for_batch(),
        Plan { flights_per_day: FLIGHTS_PER_DAY, days: Some(7), faults: true, ..Plan::default() },
    );
    let rows =
        (1..).zip(Feed::new(plan, &rules.calendar)).map(|(id, (sent, xml))| Ok((sent, Row::new(id, xml.into()))));
    let (mut validator, end) =
        offline::batch(&Execution::on(Topology::local(1)), Snapshot::new(rules), rows, Validator::new()).unwrap();

    // What the AODB alone does not bring about: an operator's decisions, and the sweep.
    let (mut stepper, at) = (Stepper::new(end.clone()), end.frontier);
    let by = Signature { operator: "duty".into(), reason: "the tower confirms it".into() };
    let (review, linked) = (end.state.reviews.values().next().unwrap(), end.state.links.keys().next().unwrap().0);
    let commands = [
        Command::SettleReview {
            review: review.review_task_id.clone(),
            value: review.previous_value.clone(),
            by: by.clone(),
        },
        Command::Override { flight: linked, fact: Fact::Stnd, value: None, by },
        Command::Sweep(
            end.state.flights.values().skip(1).step_by(2).map(|flight| (flight.id, flight.changed_at)).collect(),
        ),
    ];
    let inputs = std::iter::successors(Some(at), |at| Some(at.next())).zip(commands.map(Into::into)).collect();
    validator.commit(&stepper.run(inputs, at + std::time::Duration::from_secs(10)), None).unwrap();

    let (state, fold) = (&stepper.snapshot.state, &validator.fold);
    state.live_flights().for_each(|flight| validator.check("flight", &json!(flight.record())));
    state
        .reference
        .iter()
        .filter_map(|(key, held)| held.record(key, false))
        .for_each(|record| validator.check("reference", &json!(record)));
    let event_types: BTreeSet<_> = validator
        .indexes
        .keys()
        .filter(|name| name.starts_with(char::is_uppercase))
        .map(|name| name.to_string())
        .collect();
    assert_eq!((&fold.types, event_types.len()), (&event_types, 14));

    let facts: BTreeMap<_, _> =
        state.live_flights().map(|flight| (flight.id.to_string(), json!(flight.facts()))).collect();
    assert!(json!(fold.facts) == json!(facts), "the facts differ");
    assert_eq!(fold.links, state.links.values().map(|link| (link.turnaround_id.to_string(), json!(link))).collect());
    assert_eq!(
        fold.conflicts,
        state.conflicts.values().map(|open| (open.conflict.alert_id.to_string(), json!(open.conflict))).collect()
    );
    assert_eq!(fold.alerts, state.open_alerts().map(|open| open.alert.alert_id.to_string()).collect());
}

#[test]
fn a_schema_refuses_a_record_of_another_shape() {
    let validator = Validator::new();
    let record = json!({ "event_id": "0a0a0a0a-0a0a-8a0a-8a0a-0a0a0a0a0a0a", "window_end": "2026-04-13T00:00:03Z", "flights": [{ "flight_id": 7 }] });
    assert!(validator.indexes.values().all(|schema| validator.schemas.validate(&record, *schema).is_err()));
}
