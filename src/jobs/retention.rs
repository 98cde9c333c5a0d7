//! `RETENTION`: removes from the store what is past its time, in an order that is safe to stop anywhere.

use std::time::Duration;

use anyhow::Result;
use msgx_domain::time::Micros;

use super::Running;
use super::attempt::Attempt;
use crate::config::Msgx;
use crate::store::{Expired, Pruning};

const STEP_ROWS: usize = 1000;
const JOB_RUN_RETENTION: Duration = Duration::from_hours(30 * 24);

pub(super) fn run(attempt: &mut Attempt<impl Running>, settings: &Msgx) -> Result<()> {
    let now = attempt.running.now();
    let Some((_, last_commit)) = attempt.store.commit_span()? else { return Ok(()) };
    let (overdue, uncaptured) = (now - settings.pipeline.overdue_backfill, now - settings.capture.retention);

    prune(attempt, Expired::Segments(now - settings.pipeline.event_retention))?;
    if let Some(oldest_needed) = attempt.store.checkpoint_before(uncaptured)? {
        // Checkpoints go first, so that none is ever left without the commits that follow it.
        prune(attempt, Expired::Checkpoints(oldest_needed))?;
        prune(attempt, Expired::Commits(oldest_needed))?;
    }
    prune(attempt, Expired::Steps(uncaptured))?;
    // Holes go first: a late row that a released hole still names would be applied again once its outcome had gone.
    expire_holes(attempt, overdue)?;
    // A restart resumes at the last commit, with the identities that were bound then.
    prune(attempt, Expired::Outcomes { decided_before: overdue, unbound_by: last_commit })?;
    prune(attempt, Expired::Downloads(now - settings.history.snap_log_retention))?;
    prune(attempt, Expired::JobRuns(now - JOB_RUN_RETENTION))
}

fn prune(attempt: &mut Attempt<impl Running>, expired: Expired) -> Result<()> {
    let mut pruning = Pruning::of(expired);
    while let Some(removed) = attempt.store.prune(&mut pruning, STEP_ROWS)? {
        attempt.count(pruning.table(), removed);
        attempt.heartbeat()?;
    }
    Ok(())
}

fn expire_holes(attempt: &mut Attempt<impl Running>, before: Micros) -> Result<()> {
    loop {
        let holes = attempt.store.expire_released(before, STEP_ROWS)?;
        attempt.count("expired_holes", holes.iter().sum());
        if holes.len() < STEP_ROWS {
            return Ok(());
        }
        attempt.heartbeat()?;
    }
}
