//! The record of the jobs' runs.

use anyhow::{Context, Result};
use msgx_domain::time::Micros;

use super::database::cells;
use super::{Cells, Store};
use crate::jobs::{JobName, JobRun, LatestRuns};

const RUN: &str = "id, name, on_demand, requested_at, status, attempts, started_at, heartbeat_at, counts, error";

fn run_of(mut row: Cells) -> Result<JobRun> {
    Ok(JobRun {
        id: row.number()?,
        name: row.name()?,
        on_demand: row.number()? != 0,
        requested_at: row.time()?,
        status: row.name()?,
        attempts: row.number()?.try_into()?,
        started_at: row.maybe_number().map(Micros),
        heartbeat_at: row.maybe_number().map(Micros),
        counts: serde_json::from_str(&row.text()?)?,
        error: row.maybe_text(),
    })
}

impl Store {
    /// Records a pending run. If the job has one already, that is returned instead.
    pub fn request_job_run(&mut self, name: JobName, on_demand: bool, now: Micros) -> Result<JobRun> {
        let sql = format!(
            "INSERT INTO pump_job (name, on_demand, requested_at) VALUES ($1, $2, $3) \
             ON CONFLICT (name) WHERE status = 'PENDING' DO UPDATE SET name = excluded.name RETURNING {RUN}"
        );
        let row = self.database.query(&sql, &cells![name.name(), u32::from(on_demand), now])?.pop();
        run_of(row.context("the store did not record the run")?)
    }

    /// Records how far a run has come.
    pub fn save_job_run(&mut self, run: &JobRun) -> Result<()> {
        let sql = "UPDATE pump_job SET status = $2, attempts = $3, started_at = $4, heartbeat_at = $5, counts = $6, \
            error = $7 WHERE id = $1";
        let counts = serde_json::to_string(&run.counts)?;
        // An error may quote a server's answer, and PostgreSQL refuses a NUL.
        let error = run.error.as_ref().map(|error| error.replace('\0', ""));
        let cells = cells![run.id, run.status.name(), run.attempts, run.started_at, run.heartbeat_at, counts, error];
        self.database.execute(sql, &cells).map(drop)
    }

    /// Records that no run is under way, whatever the last heartbeats said.
    pub fn interrupt_job_runs(&mut self) -> Result<()> {
        self.database.execute("UPDATE pump_job SET status = 'INTERRUPTED' WHERE status = 'RUNNING'", &[]).map(drop)
    }

    /// Runs, newest first, from the one that follows the run with the id `after` in that order.
    pub fn job_runs(&mut self, after: Option<u64>, limit: usize) -> Result<Vec<JobRun>> {
        let sql = format!("SELECT {RUN} FROM pump_job WHERE id < $1 ORDER BY id DESC LIMIT $2");
        let below = after.unwrap_or(u64::MAX).min(i64::MAX as u64);
        self.database.query(&sql, &cells![below, limit])?.into_iter().map(run_of).collect()
    }

    /// The newest run of each job that has had one.
    pub fn latest_job_runs(&mut self) -> Result<LatestRuns> {
        let sql = format!("SELECT {RUN} FROM pump_job WHERE id IN (SELECT MAX(id) FROM pump_job GROUP BY name)");
        self.database.query(&sql, &[])?.into_iter().map(|row| run_of(row).map(|run| (run.name, run))).collect()
    }
}
