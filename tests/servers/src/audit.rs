//! Holds the mailbox, the store, Kafka, Redis and a replay against each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use mysql::prelude::Queryable;
use serde_json::Value;

use crate::{Msg, Seen, Site, lines};

/// What the store says of a mailbox row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The mailbox's generation.
    pub generation: i64,
    /// The row's id.
    pub id: u64,
    /// `SUCCEEDED`, `SKIPPED`, `DEAD` or `FAILED`.
    pub status: String,
}

/// What an audit found, beyond that all is in order.
#[derive(Debug, Default)]
pub struct Audit {
    /// The rows on `msg`, in the order of their first appearance.
    pub published: Vec<u64>,
    /// Those of them that are flagged `late` or `requeued`.
    pub out_of_turn: Vec<u64>,
    /// The rows that were skipped.
    pub skipped: Vec<u64>,
    /// The rows that are dead.
    pub dead: Vec<u64>,
    /// How many different records all topics hold.
    pub records: u64,
    /// How many resends they hold besides.
    pub repeats: u64,
    /// The live flights' records, by `FLID`.
    pub flights: BTreeMap<u64, String>,
}

impl Site {
    /// Checks a site that has been drained:
    ///
    /// - Every row is marked and has a final outcome.
    /// - A consumer that drops repeated `event_id`s sees each succeeded message once, whole and in order, apart from
    ///   those flagged `late` or `requeued`. Resends are identical.
    /// - The capture replays to what that consumer saw on every topic, byte for byte.
    /// - Redis holds exactly the live flights.
    pub fn audit(&self) -> Result<Audit> {
        let (outcomes, out) = (self.outcomes()?, self.replay("")?);
        self.check_rows(&outcomes)?;
        let with = |status| outcomes.iter().filter(|row| row.status == status).map(|row| row.id).collect::<Vec<_>>();
        let mut audit =
            Audit { skipped: with("SKIPPED"), dead: with("DEAD"), flights: flights_in(&out)?, ..Audit::default() };
        let mut messages = Vec::new();
        for name in Self::TOPICS {
            let seen = Seen::read(&self.servers.kafka, &self.topic(name), |value| {
                messages.extend((name == "msg").then(|| Msg::of(&value)).transpose()?);
                Ok(())
            })?;
            let replayed = seen.check_ends_with(&out.join(format!("topics/{name}.jsonl")))?;
            ensure!(replayed == seen.count(), "{name} has {} records, and its replay {replayed}", seen.count());
            (audit.records, audit.repeats) = (audit.records + replayed, audit.repeats + seen.repeats);
        }
        for parts in messages.chunk_by(|_, next| next.part > 1) {
            let first = &parts[0];
            let numbers = parts.iter().map(|each| (each.id, each.part));
            ensure!(numbers.eq((1..=first.parts).map(|part| (first.id, part))), "row {} is not whole", first.id);
            audit.published.push(first.id);
            audit.out_of_turn.extend(first.is_out_of_turn().then_some(first.id));
        }
        audit.check_order(&with("SUCCEEDED"))?;
        ensure!(self.projection()? == audit.flights, "Redis differs from the flights of the replay");
        Ok(audit)
    }

    /// Every stored outcome, in mailbox order.
    pub fn outcomes(&self) -> Result<Vec<Outcome>> {
        let rows = self.store()?.query("SELECT generation, id, status FROM proc_state ORDER BY 1, 2", &[])?;
        let outcome = |row: &postgres::Row| {
            Ok(Outcome { generation: row.get(0), id: row.get::<_, i64>(1).try_into()?, status: row.get(2) })
        };
        rows.iter().map(outcome).collect()
    }

    /// The records of a topic, without repeats.
    pub fn records(&self, name: &str) -> Result<Vec<Value>> {
        let mut records = Vec::new();
        Seen::read(&self.servers.kafka, &self.topic(name), |value| {
            records.push(serde_json::from_str(&value)?);
            Ok(())
        })?;
        Ok(records)
    }

    fn check_rows(&self, outcomes: &[Outcome]) -> Result<()> {
        let generation = outcomes.last().context("no row has an outcome")?.generation;
        let decided = outcomes.iter().filter(|row| row.generation == generation && row.status != "FAILED");
        let rows: Vec<u64> = self.mailbox.connect()?.query("SELECT CMINMSGS_ID FROM CMINMSGS ORDER BY 1")?;
        check_same("the rows with a final outcome", &decided.map(|row| row.id).collect::<Vec<_>>(), &rows)?;
        let unmarked = self.mailbox.unmarked()?;
        ensure!(unmarked == 0, "{unmarked} rows are left unmarked");
        Ok(())
    }
}

impl Audit {
    fn check_order(&self, succeeded: &[u64]) -> Result<()> {
        let sorted = |ids: &[u64]| {
            let mut ids = ids.to_vec();
            ids.sort_unstable();
            ids
        };
        check_same("the rows on msg", &sorted(&self.published), &sorted(succeeded))?;
        let excused = BTreeSet::from_iter(&self.out_of_turn);
        let in_turn = |ids: &[u64]| ids.iter().filter(|id| !excused.contains(id)).copied().collect::<Vec<_>>();
        check_same("the order on msg", &in_turn(&self.published), &in_turn(succeeded))
    }

    /// A field of a live flight, or `null`.
    pub fn field(&self, flight: u64, name: &str) -> Value {
        let record = self.flights.get(&flight).and_then(|record| serde_json::from_str::<Value>(record).ok());
        record.unwrap_or_default()["fields"][name].take()
    }
}

/// Names the first difference, where printing both lists would bury it.
fn check_same(what: &str, found: &[u64], due: &[u64]) -> Result<()> {
    let place = found.iter().zip(due).take_while(|(found, due)| found == due).count();
    ensure!(found == due, "{what}: after {place} rows comes {:?}, not {:?}", found.get(place), due.get(place));
    Ok(())
}

/// The flight records of an output folder, by `FLID`.
pub fn flights_in(out: &Path) -> Result<BTreeMap<u64, String>> {
    let keyed = |line: String| {
        let id = line.strip_prefix("{\"flight_id\":\"").and_then(|rest| rest.split_once('"'));
        Ok((id.context("a flight record does not begin with its id")?.0.parse()?, line))
    };
    lines(&out.join("flights.jsonl"))?.map(|line| keyed(line?)).collect()
}
