//! Runs the real jobs beside the simulated leader.

use anyhow::Result;
use fastrand::Rng;
use msgexchange::jobs::{JobName, Runner, Running};
use msgexchange::runtime::calls::Wish;
use msgx_domain::state::State;
use msgx_domain::time::Micros;

use crate::servers::{MailboxConnection, StoreConnection};
use crate::simulation::Simulation;

/// The jobs' thread, which lives and dies with one process.
struct Beside<'a> {
    simulation: &'a mut Simulation,
    process: u64,
}

impl Running for Beside<'_> {
    fn now(&self) -> Micros {
        self.simulation.processes.last().map_or(Micros(0), |leader| leader.now())
    }

    fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.simulation.processes.last().map(|leader| leader.committed.read().clone()).unwrap_or_default())
    }

    fn wish(&mut self, wish: Wish) -> Result<()> {
        self.simulation.wish(wish).map(drop)
    }

    /// Traffic flows between a job's steps, and may change what it has just read.
    fn heartbeat(&mut self) -> bool {
        self.simulation.run_until(self.simulation.now() + 10 * self.simulation.slowest);
        self.simulation.leader().is_some_and(|leader| leader.id == self.process)
    }
}

/// Runs what is due. Returns when the next job will be, by the engine clock.
pub fn run_due(simulation: &mut Simulation) -> Option<Micros> {
    let process = simulation.leader()?.id;
    let (store, mailbox) =
        (StoreConnection::open(&simulation.world, Some(process)), MailboxConnection(simulation.world.clone()));
    let (mut runner, mut beside) =
        (Runner::new(&simulation.settings, store, None, Box::new(mailbox)), Beside { simulation, process });
    loop {
        let next = runner.turn(&mut beside).ok()?;
        if next > beside.now() || !beside.heartbeat() {
            return Some(next);
        }
    }
}

/// Asks for a job, as an operator would.
pub fn run_any(simulation: &mut Simulation, rng: &mut Rng) {
    let name = rng
        .choice([JobName::HistorySweep, JobName::Checkpoint, JobName::ProjectionRebuild, JobName::Retention])
        .unwrap();
    if let Some(now) = simulation.leader().map(|leader| leader.now()) {
        simulation.store().request_job_run(name, true, now).unwrap();
        run_due(simulation);
    }
}
