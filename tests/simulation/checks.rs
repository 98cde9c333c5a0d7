//! The invariants, checked once the job has drained. *Durable first* and *bounded* are checked as it runs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use msgexchange::capture::unpack;
use msgexchange::offline::{self, Consumer, Execution};
use msgexchange::store::Store;
use msgx_dataflows::Topology;
use msgx_domain::change::Commit;
use msgx_domain::flight::FlightId;
use msgx_domain::input::{Command, Input};
use msgx_domain::outcome::{Outcome, Status};
use msgx_domain::record::{PerTarget, Record, Target};
use msgx_domain::rules::Rules;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::state::State;
use msgx_domain::time::Micros;
use serde_json::{Value, json};

use crate::simulation::Simulation;
use crate::world::World;

/// How often each thing worth provoking happened.
pub type Seen = BTreeMap<&'static str, usize>;

/// What a run of the dataflow produced.
#[derive(Default)]
struct Produced {
    records: PerTarget<Vec<Record>>,
    buried: BTreeSet<(Target, usize)>,
    swept: BTreeSet<FlightId>,
    rule_changes: usize,
}

impl Consumer for Produced {
    fn commit(&mut self, commit: &Commit, new_rules: Option<&Rules>) -> Result<()> {
        commit
            .records()
            .for_each(|(target, segment)| self.records[target as usize].extend(segment.records.iter().cloned()));
        self.rule_changes += usize::from(new_rules.is_some());
        for (_, input) in &commit.inputs {
            let Input::Command(command) = input else { continue };
            match &**command {
                Command::DeliveryDied(dead) => {
                    assert!(self.buried.insert((dead.target, dead.number as usize)), "a record died twice")
                }
                Command::Sweep(flights) => self.swept.extend(flights.iter().map(|(flight, _)| *flight)),
                _ => {}
            }
        }
        Ok(())
    }
}

pub fn all(mut simulation: Simulation) -> Seen {
    let mut store = simulation.store();
    let (stored, outcomes) = (store.load().unwrap(), store.outcomes(0, 0..=u64::MAX).unwrap());
    let produced = replays_alike(&mut store, Micros(0), &stored);
    let from_checkpoint = replays_alike(&mut store, Micros(u64::MAX), &stored);
    let shared = simulation.world.clone();
    let world = shared.lock();

    nothing_is_lost(&world, &outcomes, &stored.state);
    each_target_has_its_records_in_order(&world, &produced);
    let messages = values(&produced.records[Target::Msg as usize]);
    let late = messages_are_in_order(&world, &messages, &outcomes, &stored.rules);
    each_message_applied_once(&world, &outcomes, &stored, &produced.swept);
    consumers_end_with_the_state(&world, &produced, &stored.state);

    let count = |status| outcomes.iter().filter(|outcome| outcome.status == status).count();
    let alerts = values(&produced.records[Target::AlertEvents as usize]);
    let raised = |kind| {
        alerts
            .iter()
            .filter(|event| event["event_type"] == "AlertRaised" && event["payload"]["alert_type"] == kind)
            .count()
    };
    for (what, count) in [
        ("succeeded rows", count(Status::Succeeded)),
        ("skipped rows", count(Status::Skipped)),
        ("dead rows", count(Status::Dead)),
        ("late rows", late),
        ("lost replies", world.lost_replies as usize),
        ("buried records", produced.buried.len()),
        ("swept flights", produced.swept.len()),
        ("changes of rules", produced.rule_changes),
        ("replays from a later checkpoint", usize::from(from_checkpoint.records != produced.records)),
        ("requests sent", world.aodb.requests.len()),
        ("conflicts", raised("resource_conflict")),
        ("blocked heads", raised("head_blocked")),
    ] {
        simulation.count(what, count);
    }
    simulation.seen
}

fn values(records: &[Record]) -> Vec<Value> {
    records.iter().map(|record| serde_json::from_slice(&record.value).unwrap()).collect()
}

/// *Deterministic*: one run with no restart gives what all those processes gave.
fn replays_alike(store: &mut Store, from: Micros, stored: &Snapshot) -> Produced {
    let ((start, checkpoint), mut frames) = (store.checkpoint_for(from).unwrap(), Vec::new());
    store.export_frames(start, Micros(u64::MAX), |frame| unpack(frame).map(|frame| frames.push(Ok(frame)))).unwrap();
    let execution = Execution::on(Topology::local(1));
    let (produced, end, difference) =
        offline::replay(&execution, unpack(&checkpoint).unwrap(), frames.into_iter(), None, Produced::default())
            .unwrap();
    assert_eq!(difference.map(|difference| difference.to_string()), None, "deterministic: the replay differs");
    assert!(end.state == stored.state, "deterministic: the replay ends in another state");
    produced
}

fn nothing_is_lost(world: &World, outcomes: &[Outcome], state: &State) {
    let rows: Vec<_> = world.aodb.committed(world.now).collect();
    let ids = |status: fn(Status) -> bool| {
        outcomes.iter().filter(|outcome| status(outcome.status)).map(|outcome| outcome.id).collect::<Vec<_>>()
    };
    assert_eq!(
        ids(|status| status != Status::Failed),
        rows.iter().map(|(id, _)| *id).collect::<Vec<_>>(),
        "nothing lost: rows and outcomes"
    );
    for ((id, row), outcome) in rows.iter().zip(outcomes) {
        assert!(row.marked, "nothing lost: row {id} is not marked");
        assert!(
            outcome.status != Status::Dead || row.insert.xml.contains("BAD"),
            "the good row {id} died: {outcome:?}"
        );
    }
    let counted: u64 =
        state.alerts.values().filter(|open| open.alert.alert_type.name() == "dead_letter").map(|open| open.count).sum();
    assert_eq!(counted as usize, ids(|status| status == Status::Dead).len(), "the alerts count the dead letters");
}

/// *Order*, for deliveries: the first appearances are the outbox, less what was buried.
fn each_target_has_its_records_in_order(world: &World, produced: &Produced) {
    for target in Target::topics() {
        let (outbox, received) = (&produced.records[target as usize], &world.topics[target as usize]);
        // A deposed leader may get a record through that its successor has buried, so those are left out on both sides.
        let buried: BTreeSet<_> = produced
            .buried
            .iter()
            .filter(|(dead, _)| *dead == target)
            .map(|(_, number)| &outbox[*number].value)
            .collect();
        let mut seen = buried.clone();
        let first: Vec<_> = received.iter().map(|record| &record.value).filter(|value| seen.insert(value)).collect();
        let expected: Vec<_> =
            outbox.iter().map(|record| &record.value).filter(|value| !buried.contains(value)).collect();
        assert!(
            first == expected,
            "order: {target} got {} records of {}, or not in their order",
            first.len(),
            expected.len()
        );
        let is_resent = |value| received.iter().any(|record| record.value == value);
        assert!(
            target == Target::Schd || buried.into_iter().all(is_resent),
            "nothing lost: a requeued record of {target} never came"
        );
        let ids: BTreeMap<_, _> = values(outbox)
            .iter()
            .zip(outbox)
            .map(|(value, record)| (value["event_id"].to_string(), &record.value))
            .collect();
        assert_eq!(
            ids.len(),
            outbox.iter().map(|record| &record.value).collect::<BTreeSet<_>>().len(),
            "two records of {target} share an id"
        );
    }
}

/// *Order*, for messages. Returns how many were late.
fn messages_are_in_order(world: &World, messages: &[Value], outcomes: &[Outcome], rules: &Rules) -> usize {
    let mut seen = BTreeSet::new();
    let first: Vec<_> = messages.iter().filter(|message| seen.insert(message["event_id"].to_string())).collect();
    let ids = |flags: Value| {
        first
            .iter()
            .filter(|message| {
                message["flags"].as_array().unwrap().iter().all(|flag| !flags.as_array().unwrap().contains(flag))
            })
            .map(|message| message["id"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert!(ids(json!(["late", "requeued"])).is_sorted(), "order: a row overtook another");
    let (mut all, on_time) = (ids(json!([])), ids(json!(["late"])));
    let late: Vec<_> = all.iter().copied().filter(|id| !on_time.contains(id)).collect();
    for id in &late {
        let (insert, holes) = (&world.aodb.rows[id].insert, rules.holes.unwrap());
        let had_its_time = insert.unseen >= holes.grace || insert.unseen + insert.open >= holes.max_commit_delay;
        assert!(had_its_time, "order: the hole of row {id} was released early");
    }
    all.sort();
    let succeeded: Vec<_> =
        outcomes.iter().filter(|outcome| outcome.status == Status::Succeeded).map(|outcome| outcome.id).collect();
    assert_eq!(all, succeeded, "once: one msg record for each succeeded row");
    late.len()
}

/// *Once*: the state is what the succeeded rows give in id order, and no two of them are the same message.
fn each_message_applied_once(world: &World, outcomes: &[Outcome], stored: &Snapshot, swept: &BTreeSet<FlightId>) {
    let rows = |status| {
        outcomes
            .iter()
            .filter(move |outcome| outcome.status == status)
            .map(|outcome| world.aodb.rows[&outcome.id].row(outcome.id))
    };
    let texts: BTreeSet<_> = rows(Status::Succeeded).map(|row| row.payload.bytes().to_vec()).collect();
    assert_eq!(texts.len(), rows(Status::Succeeded).count(), "once: a resend was applied");
    assert!(
        rows(Status::Skipped).all(|row| texts.contains(row.payload.bytes())),
        "nothing lost: a new message was skipped"
    );

    let in_order: Vec<_> = rows(Status::Succeeded).map(|row| Ok((Micros(1), row))).collect();
    let start = Snapshot::new(stored.rules.clone().for_batch());
    let (_, expected) =
        offline::batch(&Execution::on(Topology::local(1)), start, in_order.into_iter(), Produced::default()).unwrap();
    let fields = |state: &State| -> Vec<_> {
        let flights = state.live_flights().filter(|flight| !swept.contains(&flight.id));
        flights.map(|flight| json!([flight.id, json!(flight.record())["fields"]])).collect()
    };
    assert_eq!(
        fields(&stored.state),
        fields(&expected.state),
        "once: the flights differ from those of in-order arrival"
    );
    let reference =
        |state: &State| -> Vec<_> { state.reference.iter().filter_map(|(key, held)| held.record(key, true)).collect() };
    assert_eq!(reference(&stored.state), reference(&expected.state), "once: the reference data differs");
}

fn consumers_end_with_the_state(world: &World, produced: &Produced, state: &State) {
    let records: BTreeMap<_, _> =
        state.live_flights().map(|flight| (flight.id.to_string(), json!(flight.record()))).collect();
    let in_redis = world.redis.flights.values().map(|flight| (flight.id.to_string(), json!(flight.record())));
    assert_eq!(in_redis.collect::<BTreeMap<_, _>>(), records, "Redis differs from the store");

    let (mut shown, mut seen) = (BTreeMap::new(), BTreeSet::new());
    let buried = |value: &Value| {
        produced.buried.iter().any(|(target, number)| {
            *target == Target::Schd && values(&produced.records[Target::Schd as usize][*number..=*number])[0] == *value
        })
    };
    for window in values(&world.topics[Target::Schd as usize])
        .iter()
        .filter(|window| seen.insert(window["event_id"].to_string()) && !buried(window))
    {
        shown.extend(
            window["flights"]
                .as_array()
                .unwrap()
                .iter()
                .map(|flight| (flight["flight_id"].as_str().unwrap().to_owned(), flight.clone())),
        );
    }
    shown.retain(|id, flight| {
        flight["deleted"] == false && (records.contains_key(id) || !produced.swept.contains(&id.parse().unwrap()))
    });
    assert_eq!(shown, records, "the fold of schd differs from the store");

    let (mut open, mut seen) = (BTreeSet::new(), BTreeSet::new());
    for event in values(&produced.records[Target::AlertEvents as usize])
        .iter()
        .filter(|event| seen.insert(event["event_id"].to_string()))
    {
        let id = event["payload"]["alert_id"].as_str().unwrap().to_owned();
        assert!(
            if event["event_type"] == "AlertRaised" { open.insert(id) } else { open.remove(&id) },
            "an alert is told twice: {event}"
        );
    }
    assert_eq!(
        open,
        state.open_alerts().map(|open| open.alert.alert_id.to_string()).collect(),
        "the fold of the alerts differs"
    );
}
