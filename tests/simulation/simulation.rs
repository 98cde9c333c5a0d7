//! Moves virtual time from one event to the next, and keeps a leader running as a supervisor would.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use fastrand::Rng;
use msgexchange::config::Settings;
use msgexchange::feeder::Paging;
use msgexchange::runtime::calls::Wish;
use msgexchange::store::{Database, Store};
use msgx_domain::time::Micros;
use parking_lot::Mutex;

use crate::aodb::Aodb;
use crate::checks::Seen;
use crate::process::Process;
use crate::servers::StoreConnection;
use crate::world::{Shared, World};

const RESTART_DELAY: Duration = Duration::from_millis(100);
const MOST_STEPS: usize = 20_000;

pub struct Simulation {
    pub world: Shared,
    /// What the next process starts with.
    pub settings: Settings,
    pub paging: Paging,
    /// The longest that a call or a reply travels.
    pub slowest: Duration,
    /// How far the next process's wall clock is ahead of true time, and how far behind.
    pub clock_error: (Duration, Duration),
    /// The newest process last. Any before it were frozen, and do not know yet that they are deposed.
    pub processes: Vec<Process>,
    pub seen: Seen,
    starts: u64,
    start_at: Option<Micros>,
}

impl Simulation {
    pub fn new(world: World, settings: Settings, paging: Paging, slowest: Duration) -> Self {
        let (start_at, world) = (Some(world.now), Arc::new(Mutex::new(world)));
        Self {
            world,
            settings,
            paging,
            slowest,
            clock_error: Default::default(),
            processes: Vec::new(),
            seen: Seen::new(),
            starts: 0,
            start_at,
        }
    }

    /// With these `key=value` settings, an empty mailbox and no faults.
    pub fn calm(sets: &[&str]) -> Self {
        let sets: Vec<_> = sets.iter().chain(&["redis.uri=redis://simulated"]).map(|set| set.to_string()).collect();
        let world = World::new(Rng::with_seed(1), Aodb::default());
        Self::new(world, Settings::load(None, &sets).unwrap(), Paging::for_workers(1), Duration::from_millis(1))
    }

    pub fn now(&self) -> Micros {
        self.world.lock().now
    }

    /// A connection to the store that meets no faults.
    pub fn store(&self) -> Store {
        StoreConnection::open(&self.world, None)
    }

    pub fn leader(&mut self) -> Option<&mut Process> {
        self.processes.last_mut().filter(|_| self.start_at.is_none())
    }

    pub fn count(&mut self, what: &'static str, count: usize) {
        *self.seen.entry(what).or_default() += count;
    }

    /// Has a new process start soon.
    pub fn replace_leader(&mut self) {
        self.start_at = Some(self.now() + RESTART_DELAY);
    }

    pub fn run_until(&mut self, time: Micros) {
        while self.now() < time {
            self.step(time);
        }
    }

    /// Runs while `goes_on`. A job that needs minutes for it, or very many steps, has stalled.
    pub fn run_while(&mut self, what: &str, mut goes_on: impl FnMut(&mut Self) -> bool) {
        let limit = self.now() + Duration::from_secs(600);
        for _ in 0..MOST_STEPS {
            if !goes_on(self) {
                return;
            }
            self.step(limit);
        }
        panic!("stalled, waiting for {what}: {:#?}", self.leader().map(|leader| leader.driver.status()));
    }

    /// Gives the leader a wish and runs until it is durable. It fails if that leader is gone first.
    pub fn wish(&mut self, wish: Wish) -> Result<Micros> {
        let answer = Arc::new(Mutex::new(None));
        let Some(leader) = self.leader() else { bail!("nobody leads") };
        let (id, answered) = (leader.id, answer.clone());
        leader.driver.wish(leader.now(), wish, Box::new(move |result| *answered.lock() = Some(result)));
        self.run_while("a wish", |simulation| {
            answer.lock().is_none() && simulation.leader().is_some_and(|leader| leader.id == id)
        });
        answer.lock().take().unwrap_or(Err("the leader is gone".into())).map_err(|problem| anyhow!(problem))
    }

    fn step(&mut self, limit: Micros) {
        let actions = self.processes.iter().map(Process::next_action);
        let next = actions.chain(self.start_at).fold(limit, Micros::min);
        self.world.lock().move_to(next);
        let now = self.now();
        if self.start_at.is_some_and(|at| at <= now) {
            self.start();
        }
        let Some(place) = self.processes.iter().position(|process| process.next_action() <= now) else { return };
        let (result, process) = (self.processes[place].act(self.slowest), &self.processes[place]);
        let waiting = process.committed.read().waiting().filter(|waiting| waiting.flag.is_none()).count();
        assert!(waiting <= 20 * self.settings.msgx.pipeline.claim_batch, "bounded: {waiting} rows wait in memory");
        if result.is_ok() && !process.driver.is_finished() {
            return;
        }
        let term = self.processes.remove(place).driver.status().term;
        if let Err(error) = result {
            let newest =
                self.world.lock().database.query("SELECT term FROM leader", &[]).unwrap().remove(0).maybe_number();
            assert!(term < newest, "the job failed, though it still led: {error:#}");
            self.count("deposed leaders that stopped", 1);
        }
        if place == self.processes.len() && self.start_at.is_none() {
            self.replace_leader();
        }
    }

    fn start(&mut self) {
        self.starts += 1;
        let wall = self.now() + self.clock_error.0 - self.clock_error.1;
        match Process::start(self.starts, &self.world, &self.settings, self.paging, wall) {
            Ok(process) => {
                self.processes.push(process);
                self.start_at = None;
            }
            Err(_) => {
                // A frozen leader that thaws before its successor starts takes its lock again, and goes on.
                let holder = self.world.lock().lock.map(|(_, process)| process);
                self.processes.sort_by_key(|process| Some(process.id) == holder);
                self.start_at = holder.is_none().then(|| self.now() + RESTART_DELAY);
            }
        }
    }
}
