//! One leading instance of the job. Its calls take virtual time to reach their ports, and so do the replies.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use msgexchange::config::Settings;
use msgexchange::feeder::Paging;
use msgexchange::runtime::calls::{Call, Reply};
use msgexchange::runtime::driver::Driver;
use msgexchange::runtime::election;
use msgexchange::runtime::ports::{self, Destination, Reader, Sender};
use msgexchange::store::Leader;
use msgexchange::targets::Projection;
use msgexchange::telemetry::latency::Latency;
use msgx_dataflows::Engine;
use msgx_domain::record::{PerTarget, Target};
use msgx_domain::state::State;
use msgx_domain::time::Micros;
use parking_lot::RwLock;

use crate::servers::{MailboxConnection, Producer, RedisConnection, StoreConnection};
use crate::world::Shared;

enum Traffic {
    Call(Call),
    Reply(Reply),
}

pub struct Process {
    pub id: u64,
    pub driver: Driver,
    pub engine: Engine,
    pub committed: Arc<RwLock<State>>,
    /// It does nothing before this time.
    pub frozen_until: Micros,
    world: Shared,
    /// The world's time at the start, and the engine clock's.
    started: (Micros, Micros),
    leader: Leader,
    reader: Reader,
    senders: PerTarget<Sender>,
    latency: Latency,
    traffic: BTreeMap<(Micros, u64), Traffic>,
    sent: u64,
}

impl Process {
    /// Tries once to lead, on a machine whose wall clock reads `wall`.
    pub fn start(id: u64, world: &Shared, settings: &Settings, paging: Paging, wall: Micros) -> Result<Self> {
        let store = || StoreConnection::open(world, Some(id));
        let mailbox = || Box::new(MailboxConnection(world.clone()));
        let mut connection = store();
        connection.migrate()?.context("another instance leads")?;
        let (leader, start) = election::lead(connection, settings, RedisConnection(world.clone()).term().unwrap_or(0))?;
        let (committed, started) =
            (Arc::<RwLock<State>>::default(), (world.lock().now, wall.max(start.snapshot.frontier)));
        let senders = Target::ALL.map(|target| {
            let destination = match target.is_topic() {
                true => Destination::Topic(Box::new(Producer(world.clone(), target))),
                false => Destination::Mailbox(mailbox()),
            };
            Sender { target, destination, store: store() }
        });
        Ok(Self {
            id,
            driver: Driver::new(settings, &start, committed.clone(), paging, started.1),
            engine: Engine::alone(start.snapshot, true),
            committed,
            frozen_until: Micros(0),
            world: world.clone(),
            started,
            leader,
            reader: Reader::new(mailbox(), store(), &settings.msgx.pipeline),
            senders,
            latency: Latency::default(),
            traffic: BTreeMap::new(),
            sent: 0,
        })
    }

    /// Its engine clock.
    pub fn now(&self) -> Micros {
        self.started.1 + (self.world.lock().now - self.started.0)
    }

    /// The world's time at a reading of its engine clock.
    pub fn world_time(&self, reading: Micros) -> Micros {
        self.started.0 + (reading - self.started.1)
    }

    /// When it next has something to do, by the world's time.
    pub fn next_action(&self) -> Micros {
        let traffic = self.traffic.keys().next().map_or(Micros(u64::MAX), |(due, _)| *due);
        traffic.min(self.world_time(self.driver.wake_at())).max(self.frozen_until)
    }

    /// Handles one call or reply if one is due, and lets the driver and the dataflow do all that they can.
    pub fn act(&mut self, slowest: Duration) -> Result<()> {
        let now = self.world.lock().now;
        match self.traffic.first_entry().filter(|entry| entry.key().0 <= now).map(|entry| entry.remove()) {
            Some(Traffic::Call(call)) => {
                let reply = self.serve(call);
                self.post(Traffic::Reply(reply), slowest);
            }
            Some(Traffic::Reply(reply)) => self.driver.hear(self.now(), reply, &mut self.engine, &mut self.latency)?,
            None => {}
        }
        loop {
            for call in self.driver.turn(self.now(), &mut self.engine, &mut self.latency)? {
                self.post(Traffic::Call(call), slowest);
            }
            if !self.engine.is_busy() {
                return Ok(());
            }
            self.engine.step(Some(Duration::ZERO));
        }
    }

    /// Dies. Some calls that were on their way still arrive.
    pub fn crash(mut self) {
        for traffic in std::mem::take(&mut self.traffic).into_values() {
            let arrives = self.world.lock().rng.bool();
            if let (Traffic::Call(call), true) = (traffic, arrives) {
                self.serve(call);
            }
        }
    }

    fn post(&mut self, traffic: Traffic, slowest: Duration) {
        let world = &mut *self.world.lock();
        self.sent += 1;
        self.traffic.insert((world.now + world.some_time(slowest), self.sent), traffic);
    }

    fn serve(&mut self, call: Call) -> Reply {
        match call {
            Call::Intake(call) => self.reader.serve(call),
            Call::Store(call) => ports::write(&mut self.leader, call),
            Call::Send(target, call) => self.senders[target as usize].serve(call),
            Call::Project(call) => ports::project(&mut RedisConnection(self.world.clone()), self.leader.term(), &call),
        }
    }
}
