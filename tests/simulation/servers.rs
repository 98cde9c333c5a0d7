//! Connections to the world's servers. They inject its faults, and check that nothing shows before it is durable.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use msgexchange::mailbox::{Limit, Mailbox, Page, Survey, Visibility};
use msgexchange::store::{Cell, Cells, Database, Sqlite, Store, Write};
use msgexchange::targets::{FlightChanges, Projection, Refusal, Sink, Written};
use msgx_domain::intake::IdSet;
use msgx_domain::intake::Waiting;
use msgx_domain::outcome::Flag;
use msgx_domain::record::{Mark, Record, Target};
use msgx_domain::row::Row;
use msgx_domain::time::Micros;
use twox_hash::XxHash3_64;

use crate::aodb::Insert;
use crate::history;
use crate::world::{Server, Shared, World};

pub struct MailboxConnection(pub Shared);

impl MailboxConnection {
    fn call<T>(&self, work: impl FnOnce(&mut World) -> T) -> Result<T> {
        let world = &mut *self.0.lock();
        world.reach(Server::Mailbox)?;
        let answer = work(world);
        world.reply().map(|()| answer)
    }
}

impl Mailbox for MailboxConnection {
    fn read(&mut self, after: u64, limit: Limit) -> Result<Page> {
        self.call(|World { aodb, now, .. }| Page {
            rows: aodb
                .committed(*now)
                .filter(|(id, _)| *id > after)
                .take(limit.rows)
                .map(|(id, row)| row.row(id))
                .collect(),
            ages: Vec::new(),
            highest: aodb.committed(*now).next_back().map_or(0, |(id, _)| id),
            anchor: aodb.committed(*now).rfind(|(id, _)| *id <= after).map(|(id, row)| (id, row.row(id).fingerprint)),
        })
    }

    fn read_ids(&mut self, ids: &IdSet, limit: Limit) -> Result<Vec<Row>> {
        self.call(|World { aodb, now, .. }| {
            aodb.committed(*now)
                .filter(|(id, _)| ids.contains(id))
                .take(limit.rows)
                .map(|(id, row)| row.row(id))
                .collect()
        })
    }

    fn ids(&mut self, within: &IdSet, visibility: Visibility, limit: usize) -> Result<Vec<u64>> {
        self.call(|World { aodb, now, .. }| {
            let rows = aodb.rows.iter().filter(|(_, row)| {
                row.is_committed(*now) || (visibility == Visibility::Uncommitted && row.is_pending(*now))
            });
            rows.map(|(id, _)| *id).filter(|id| within.contains(id)).take(limit).collect()
        })
    }

    fn is_idle(&mut self) -> Result<bool> {
        // Other statements often have the table open, too.
        self.call(|World { aodb, now, rng, .. }| {
            rng.bool() && aodb.rows.values().all(|row| row.began + row.insert.unseen <= *now)
        })
    }

    fn next_id(&mut self) -> Result<u64> {
        self.call(|world| world.aodb.last_id + 1)
    }

    fn survey(&mut self) -> Result<Survey> {
        self.call(|World { aodb, now, .. }| {
            let ids = || aodb.committed(*now).map(|(id, _)| id);
            Survey { ids: ids().next().zip(ids().next_back()), any_marked: aodb.rows.values().any(|row| row.marked) }
        })
    }

    fn mark(&mut self, marks: &[Mark]) -> Result<u64> {
        self.call(|world| {
            world.refused_marks += u64::from(world.refuses_marks);
            ensure!(!world.refuses_marks, "UPDATE is denied");
            let mut missing = 0;
            for Mark { row, fingerprint } in marks {
                // A dead letter may have been requeued, and be failing again, by the time that its mark is sent.
                let sql = "SELECT status FROM proc_state WHERE generation = $1 AND id = $2";
                let outcome = world.database.query(sql, &[row.generation.into(), row.id.into()]).unwrap().pop();
                let is_final = outcome.is_some_and(|mut outcome| outcome.text().unwrap() != "FAILED");
                let mut is_requeued = || {
                    let queue = world.database.query("SELECT value FROM engine_state WHERE kind = 'queue'", &[]);
                    queue.unwrap().into_iter().any(|mut entry| {
                        let waiting: Waiting = postcard::from_bytes(&entry.bytes().unwrap()).unwrap();
                        waiting.row.id == *row && waiting.flag == Some(Flag::Requeued)
                    })
                };
                assert!(is_final || is_requeued(), "durable first: row {row} is marked before it has an outcome");
                match world.aodb.rows.get_mut(&row.id).filter(|stored| stored.row(row.id).fingerprint == *fingerprint) {
                    Some(stored) => stored.marked = true,
                    None => missing += 1,
                }
            }
            Ok(missing)
        })?
    }

    fn insert(&mut self, _: &[&str]) -> Result<u64> {
        bail!("only the AODB inserts")
    }

    fn send_request(&mut self, _: &str, xml: &str) -> Result<()> {
        self.call(|world| {
            world.aodb.requests.push(xml.to_owned());
            if world.rng.bool() {
                let answer = history::stands(&mut world.rng, 900_000 + world.aodb.requests.len(), "RESP");
                world.aodb.plan(world.now + Duration::from_millis(100), Insert::at_once(answer));
            }
        })
    }

    fn archive(&mut self, _: Duration, _: u64, _: usize) -> Result<u64> {
        bail!("the archive is off")
    }
}

pub struct StoreConnection {
    world: Shared,
    /// The process that it belongs to. The checks' own connection has none, and meets no fault.
    process: Option<u64>,
    id: u64,
}

impl StoreConnection {
    pub fn open(world: &Shared, process: Option<u64>) -> Store {
        static CONNECTIONS: AtomicU64 = AtomicU64::new(0);
        Store::new(Self { world: world.clone(), process, id: CONNECTIONS.fetch_add(1, Ordering::Relaxed) })
    }

    fn call<T>(&mut self, work: impl FnOnce(&mut Sqlite) -> Result<T>) -> Result<T> {
        let world = &mut *self.world.lock();
        if self.process.is_none() {
            return work(&mut world.database);
        }
        let answer = world
            .reach(Server::Store)
            .and_then(|()| work(&mut world.database))
            .and_then(|answer| world.reply().map(|()| answer));
        if answer.is_err() {
            // As when a session ends.
            drop(world.database.run_script("ROLLBACK"));
            world.lock.take_if(|(connection, _)| *connection == self.id);
        }
        answer
    }
}

impl Drop for StoreConnection {
    fn drop(&mut self) {
        self.world.lock().lock.take_if(|(connection, _)| *connection == self.id);
    }
}

impl Database for StoreConnection {
    fn query(&mut self, sql: &str, parameters: &[Cell<'_>]) -> Result<Vec<Cells>> {
        self.call(|database| database.query(sql, parameters))
    }

    fn execute(&mut self, sql: &str, parameters: &[Cell<'_>]) -> Result<u64> {
        self.call(|database| database.execute(sql, parameters))
    }

    fn run_script(&mut self, sql: &str) -> Result<()> {
        self.call(|database| database.run_script(sql))
    }

    fn begin_snapshot(&mut self) -> Result<()> {
        self.call(Sqlite::begin_snapshot)
    }

    fn transact(&mut self, guard: (&str, &[Cell<'_>]), writes: &[Write<'_>]) -> Result<bool> {
        self.call(|database| Ok(database.transact(guard, writes).expect("the store refuses nothing that it is given")))
    }

    fn try_lock(&mut self) -> Result<bool> {
        let (id, process) = (self.id, self.process.expect("the checks take no lock"));
        if self.world.lock().lock.is_none_or(|(holder, _)| holder != id) {
            self.call(|_| Ok(()))?;
        }
        Ok(self.world.lock().lock.get_or_insert((id, process)).0 == id)
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        self.call(|database| database.has_table(name))
    }

    fn migrations(&self) -> &'static [&'static str] {
        self.world.lock().database.migrations()
    }
}

pub struct Producer(pub Shared, pub Target);

impl Sink for Producer {
    fn send(&mut self, records: &[Record]) -> Result<(), Refusal> {
        let (world, target) = (&mut *self.0.lock(), self.1);
        let durable = world
            .database
            .query("SELECT frontier FROM commit_log ORDER BY since DESC LIMIT 1", &[])
            .unwrap()
            .remove(0)
            .time()
            .unwrap();
        for (acknowledged, record) in records.iter().enumerate() {
            let unavailable = |error| Refusal { acknowledged, ..Refusal::unavailable(error) };
            assert!(record.at < durable, "durable first: a record of {target} is sent before its commit");
            world.reach(Server::Topic(target)).map_err(unavailable)?;
            if world.hazards.poison > 0 && XxHash3_64::oneshot(&record.value).is_multiple_of(world.hazards.poison) {
                return Err(Refusal { acknowledged, rejected: true, error: "the record is invalid".into() });
            }
            if world.phase_a && target == Target::FlightEvents && !world.redis.was_flushed {
                check_redis_is_ahead(world, record);
            }
            world.topics[target as usize].push(record.clone());
            world.reply().map_err(unavailable)?;
        }
        Ok(())
    }
}

fn check_redis_is_ahead(world: &World, record: &Record) {
    let event: serde_json::Value = serde_json::from_slice(&record.value).unwrap();
    let Some(version) = event["payload"]["published_state_version"].as_u64() else { return };
    // A flight that was swept starts again at version 1, so its time of change is what shows that Redis is ahead.
    let produced_at: Micros = event["produced_at"].as_str().unwrap().parse().unwrap();
    let held = world.redis.flights.get(&record.key.parse().unwrap());
    assert!(
        held.is_none_or(|flight| flight.version >= version || flight.changed_at > produced_at),
        "phase A: Kafka is ahead of Redis"
    );
}

pub struct RedisConnection(pub Shared);

impl Projection for RedisConnection {
    fn term(&mut self) -> Result<u64> {
        let world = &mut *self.0.lock();
        world.reach(Server::Redis).map(|()| world.redis.term.unwrap_or(0))
    }

    fn write(&mut self, term: u64, changes: &FlightChanges, whole: bool) -> Result<Written> {
        let world = &mut *self.0.lock();
        world.reach(Server::Redis)?;
        match world.redis.term {
            Some(higher) if higher > term => return Ok(Written::Fenced(higher)),
            held if held != Some(term) && !whole => return Ok(Written::Stale),
            _ => world.redis.term = Some(term),
        }
        world.redis.flights.retain(|id, _| !whole && !changes.contains_key(id));
        world.redis.flights.extend(changes.iter().filter_map(|(id, flight)| Some((*id, flight.clone()?))));
        world.reply().map(|()| Written::Done)
    }
}
