//! Picks the job that is due, and runs it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use msgx_domain::time::Micros;
use parking_lot::Mutex;

use super::attempt::Attempt;
use super::{History, JobName, LatestRuns, RunStatus, Running, Schedule, archive, checkpoint, retention, sweep};
use crate::config::Settings;
use crate::mailbox::Mailbox;
use crate::runtime::calls::Wish;
use crate::store::Store;

/// How often a job that needs the mailbox to be read asks whether it is.
const INTAKE_POLL: Duration = Duration::from_secs(1);

/// Runs the leader's jobs. All that it knows of earlier runs is in the store, so a new one goes on where another died.
pub struct Runner {
    settings: Settings,
    schedule: Schedule,
    store: Store,
    history: Option<Box<dyn History>>,
    mailbox: Box<dyn Mailbox>,
    latest: Arc<Mutex<LatestRuns>>,
}

impl Runner {
    /// With no `history`, finished flights go to the store's own table.
    pub fn new(
        settings: &Settings,
        store: Store,
        history: Option<Box<dyn History>>,
        mailbox: Box<dyn Mailbox>,
    ) -> Self {
        let schedule = Schedule::new(settings);
        Self { settings: settings.clone(), schedule, store, history, mailbox, latest: Arc::default() }
    }

    pub(super) fn latest(&self) -> Arc<Mutex<LatestRuns>> {
        self.latest.clone()
    }

    /// Makes one attempt at the first job that is due, if any is. Returns when to take the next turn.
    /// Take one also after [`Store::request_job_run`].
    ///
    /// A job's failure is recorded in its run. An error means that the store could not record it.
    pub fn turn(&mut self, running: &mut impl Running) -> Result<Micros> {
        self.store.interrupt_job_runs()?;
        let (mut latest, now) = (self.store.latest_job_runs()?, running.now());
        self.latest.lock().clone_from(&latest);
        let in_use_since = self.store.commit_span()?.map_or(now, |(first, _)| first);
        let is_reading = running.read_through().is_some();
        let jobs = JobName::ALL.into_iter().filter(|name| name.why_off(&self.settings).is_none());
        let times = jobs.filter_map(|name| {
            let may_start = is_reading || !matches!(name, JobName::HistorySweep | JobName::Archive);
            let due = self.schedule.due(name, latest.get(&name), in_use_since)?;
            Some((due.max(if may_start { now } else { now + INTAKE_POLL }), name))
        });
        let name = match times.min() {
            Some((due, name)) if due <= now => name,
            next => return Ok(next.map_or(Micros(u64::MAX), |(due, _)| due)),
        };
        let run = match latest.remove(&name).filter(|run| run.status != RunStatus::Succeeded) {
            Some(unfinished) => unfinished,
            None => self.store.request_job_run(name, false, now)?,
        };

        let (msgx, mut attempt) = (&self.settings.msgx, Attempt::begin(run, running, &mut self.store, &self.latest)?);
        let result = match name {
            JobName::ProjectionRebuild => attempt.running.wish(Wish::Rebuild),
            JobName::HistorySweep => sweep::run(&mut attempt, self.history.as_deref_mut(), &msgx.history.finished()),
            JobName::Checkpoint => checkpoint::run(&mut attempt),
            JobName::Retention => retention::run(&mut attempt, msgx),
            JobName::Archive => archive::run(&mut attempt, self.mailbox.as_mut(), msgx.pipeline.overdue_backfill),
        };
        attempt.end(result)?;
        Ok(now)
    }
}
