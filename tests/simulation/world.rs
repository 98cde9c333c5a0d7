//! All that is outside the job: virtual time, the servers' contents, and which faults are on.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;
use msgexchange::store::Sqlite;
use msgx_domain::flight::{Flight, FlightId};
use msgx_domain::record::{PerTarget, Record, Target};
use msgx_domain::time::Micros;
use parking_lot::Mutex;

use crate::aodb::Aodb;

/// 2026-04-13T00:00:00Z.
pub const START: Micros = Micros(1_776_038_400_000_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Server {
    Mailbox,
    Store,
    Topic(Target),
    Redis,
}

#[derive(Default)]
pub struct Redis {
    pub flights: BTreeMap<FlightId, Arc<Flight>>,
    /// The term that last wrote it. A flush forgets it.
    pub term: Option<u64>,
    pub was_flushed: bool,
}

/// The chances of the faults that strike single calls.
#[derive(Clone, Copy, Default)]
pub struct Hazards {
    pub error: f64,
    pub lost_reply: f64,
    /// One record in this many is rejected whenever it is sent. Zero for none.
    pub poison: u64,
}

pub struct World {
    pub now: Micros,
    pub rng: Rng,
    pub aodb: Aodb,
    pub database: Sqlite,
    /// The connection that holds the leader's lock, and its process.
    pub lock: Option<(u64, u64)>,
    pub topics: PerTarget<Vec<Record>>,
    pub redis: Redis,
    /// Whether a Kafka record must wait for Redis.
    pub phase_a: bool,
    pub away_until: BTreeMap<Server, Micros>,
    pub hazards: Hazards,
    pub lost_replies: u64,
    /// Whether the mailbox can be read but not marked, as when a grant is missing.
    pub refuses_marks: bool,
    pub refused_marks: u64,
}

pub type Shared = Arc<Mutex<World>>;

impl World {
    pub fn new(rng: Rng, aodb: Aodb) -> Self {
        Self {
            now: START,
            rng,
            aodb,
            database: Sqlite::in_memory(),
            lock: None,
            topics: Default::default(),
            redis: Redis::default(),
            phase_a: false,
            away_until: BTreeMap::new(),
            hazards: Hazards::default(),
            lost_replies: 0,
            refuses_marks: false,
            refused_marks: 0,
        }
    }

    pub fn move_to(&mut self, time: Micros) {
        self.now = self.now.max(time);
        self.aodb.catch_up(self.now);
    }

    /// A time from a microsecond up to `most`, short ones being as likely as long ones.
    pub fn some_time(&mut self, most: Duration) -> Duration {
        some_time(&mut self.rng, most)
    }

    /// Begins a call. Time passes, so the AODB can commit between any two queries.
    pub fn reach(&mut self, server: Server) -> Result<()> {
        let way = self.some_time(Duration::from_micros(300));
        self.move_to(self.now + way);
        ensure!(self.away_until.get(&server).is_none_or(|until| *until <= self.now), "{server:?} is away");
        ensure!(self.rng.f64() >= self.hazards.error, "the connection to {server:?} broke");
        Ok(())
    }

    /// Ends a call whose work is done.
    pub fn reply(&mut self) -> Result<()> {
        let is_lost = self.rng.f64() < self.hazards.lost_reply;
        self.lost_replies += u64::from(is_lost);
        ensure!(!is_lost, "the reply was lost");
        Ok(())
    }
}

pub fn some_time(rng: &mut Rng, most: Duration) -> Duration {
    Duration::from_micros((most.as_micros() as f64).powf(rng.f64()) as u64)
}
