//! One attempt at a run: what a job works with, and its record.

use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::{JobRun, LatestRuns, RunStatus, Running};
use crate::store::Store;

/// Heartbeats are written to the store no more often than this.
const SAVE_PERIOD: Duration = Duration::from_secs(1);

pub(super) struct Attempt<'a, R> {
    pub running: &'a mut R,
    pub store: &'a mut Store,
    latest: &'a Mutex<LatestRuns>,
    run: JobRun,
}

impl<'a, R: Running> Attempt<'a, R> {
    pub fn begin(run: JobRun, running: &'a mut R, store: &'a mut Store, latest: &'a Mutex<LatestRuns>) -> Result<Self> {
        let (started_at, attempts) = (Some(running.now()), run.attempts.saturating_add(1));
        let run = JobRun { status: RunStatus::Running, attempts, started_at, ..run };
        let mut attempt = Self { running, store, latest, run };
        attempt.save()?;
        Ok(attempt)
    }

    /// Adds to one of the run's counts.
    pub fn count(&mut self, what: &str, more: u64) {
        *self.run.counts.entry(what.to_owned()).or_default() += more;
    }

    /// Ends a step. It fails if the job has to stop.
    pub fn heartbeat(&mut self) -> Result<()> {
        ensure!(self.running.heartbeat(), "the process is stopping");
        if self.run.heartbeat_at.is_none_or(|saved| self.running.now() - saved >= SAVE_PERIOD) {
            self.save()?;
        }
        Ok(())
    }

    pub fn end(mut self, result: Result<()>) -> Result<()> {
        (self.run.status, self.run.error) = match result {
            Ok(()) => (RunStatus::Succeeded, None),
            Err(_) if !self.running.heartbeat() => (RunStatus::Interrupted, None),
            Err(error) => (RunStatus::Failed, Some(format!("{error:#}"))),
        };
        let JobRun { name, status, attempts, counts, error, .. } = &self.run;
        match error {
            Some(error) => tracing::warn!(job = %name, attempts, error, "a job failed, and will be tried again"),
            None => tracing::info!(job = %name, %status, ?counts, "a job ended"),
        }
        self.save()
    }

    fn save(&mut self) -> Result<()> {
        self.run.heartbeat_at = Some(self.running.now());
        self.store.save_job_run(&self.run)?;
        self.latest.lock().insert(self.run.name, self.run.clone());
        Ok(())
    }
}
