//! What a job needs of the streaming job beside which it runs.

use std::time::Duration;

use anyhow::Result;
use msgx_domain::state::State;
use msgx_domain::time::Micros;

use crate::runtime::Handle;
use crate::runtime::calls::Wish;

/// The embedded store has one write lock, which a waiting commit gets only if a job leaves it alone for a moment.
const STEP_PAUSE: Duration = Duration::from_millis(5);

/// The streaming job: a [`Handle`] in production, and a stand-in on virtual time in tests.
pub trait Running {
    /// The engine clock.
    fn now(&self) -> Micros;

    /// The time up to which the mailbox's rows have been read. `None` while intake is paused, halted or starting.
    fn read_through(&self) -> Option<Micros> {
        Some(self.now())
    }

    /// Reads the committed state.
    fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T;

    /// Returns once the wish is durable, and [`Self::read`] shows it.
    fn wish(&mut self, wish: Wish) -> Result<()>;

    /// Called between a job's steps. Returns whether the job may go on.
    fn heartbeat(&mut self) -> bool;
}

impl Running for Handle {
    fn now(&self) -> Micros {
        Handle::now(self)
    }

    fn read_through(&self) -> Option<Micros> {
        let intake = self.status().intake;
        let is_reading = intake.highest.is_some() && !intake.paused && intake.halted.is_none();
        let behind_since = intake.backlog_since.or(intake.outage.map(|outage| outage.since));
        is_reading.then(|| behind_since.unwrap_or_else(|| Handle::now(self)))
    }

    fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        Handle::read(self, read)
    }

    fn wish(&mut self, wish: Wish) -> Result<()> {
        Ok(Handle::wish(self, wish).map(drop)?)
    }

    fn heartbeat(&mut self) -> bool {
        std::thread::sleep(STEP_PAUSE);
        !self.is_stopping()
    }
}
