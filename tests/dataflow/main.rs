//! The dataflow as a whole, with no server: its views, its determinism and the shapes of its records.

mod determinism;
mod schemas;
mod views;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use msgexchange::offline::Consumer;
use msgx_dataflows::Engine;
use msgx_domain::change::Commit;
use msgx_domain::input::Input;
use msgx_domain::record::{PerTarget, Record, Target};
use msgx_domain::rules::Rules;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::time::Micros;
use serde_json::Value;

/// Each target's records.
#[derive(Default, PartialEq)]
struct Records(PerTarget<Vec<Record>>);

impl Consumer for Records {
    fn commit(&mut self, commit: &Commit, _: Option<&Rules>) -> Result<()> {
        commit.records().for_each(|(target, segment)| self.0[target as usize].extend(segment.records.iter().cloned()));
        Ok(())
    }
}

/// A dataflow that commits after each input, and the snapshot that a store would hold.
struct Stepper {
    engine: Engine,
    snapshot: Snapshot,
}

impl Stepper {
    fn new(snapshot: Snapshot) -> Self {
        Self { engine: Engine::alone(snapshot.clone(), false), snapshot }
    }

    fn restart(&mut self) {
        *self = Self::new(self.snapshot.clone());
    }

    /// Feeds inputs, lets time pass up to `frontier`, and returns the commit.
    fn run(&mut self, inputs: Vec<(Micros, Input)>, frontier: Micros) -> Commit {
        self.engine.feed(inputs);
        self.engine.advance(frontier);
        self.engine.settle();
        let Some(commit) = self.engine.take_commit() else { return Commit::default() };
        self.engine.committed();
        self.snapshot.advance(&commit);
        commit
    }
}

fn events(commit: &Commit) -> impl Iterator<Item = Value> {
    let topics = commit.records().filter(|(target, _)| target.name().ends_with(".events"));
    topics.flat_map(|(_, segment)| &segment.records).map(|record| serde_json::from_slice(&record.value).unwrap())
}

/// What a consumer knows from the events alone.
#[derive(Default)]
struct Fold {
    facts: BTreeMap<String, BTreeMap<String, Value>>,
    /// By `turnaround_id`.
    links: BTreeMap<String, Value>,
    /// By `alert_id`.
    conflicts: BTreeMap<String, Value>,
    alerts: BTreeSet<String>,
    types: BTreeSet<String>,
}

impl Fold {
    fn hear(&mut self, event: &Value) {
        let (kind, payload) = (event["event_type"].as_str().unwrap(), &event["payload"]);
        let text = |name: &str| payload[name].as_str().unwrap().to_owned();
        self.types.insert(kind.to_owned());
        let is_consistent = match kind {
            "FlightImported" => self.facts.insert(text("flight_id"), BTreeMap::new()).is_none(),
            "FlightRemoved" => self.facts.remove(&text("flight_id")).is_some(),
            "PublishedFactUpdated" => {
                let facts = self.facts.get_mut(&text("flight_id")).unwrap();
                let previous = facts.remove(&text("field_name")).unwrap_or_default();
                facts.extend(
                    Some((text("field_name"), payload["current_value"].clone())).filter(|(_, value)| !value.is_null()),
                );
                previous == payload["previous_value"]
            }
            "TurnaroundLinked" => self.links.insert(text("turnaround_id"), payload.clone()).as_ref() != Some(payload),
            "TurnaroundUnlinked" => self.links.remove(&text("turnaround_id")).is_some(),
            "ResourceConflictDetected" => self.conflicts.insert(text("alert_id"), payload.clone()).is_none(),
            "AlertRaised" => self.alerts.insert(text("alert_id")),
            "AlertCleared" => {
                self.conflicts.remove(&text("alert_id")).is_some() == (payload["alert_type"] == "resource_conflict")
                    && self.alerts.remove(&text("alert_id"))
            }
            _ => true,
        };
        assert!(is_consistent, "this does not follow from the events before it: {event}");
    }
}

fn topic_of(event: &Value, commit: &Commit) -> Option<(Target, String)> {
    let holds = |record: &&Record| serde_json::from_slice::<Value>(&record.value).unwrap() == *event;
    commit.records().find_map(|(target, segment)| Some((target, segment.records.iter().find(holds)?.key.to_string())))
}
