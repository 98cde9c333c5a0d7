//! The jobs, and the record of their runs.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, bail};
use msgexchange::jobs::{History, JobName, RunStatus, Schedule};
use msgexchange::mailbox::{self, Limit};
use msgexchange::store::Store;
use msgx_domain::flight::{Flight, FlightId};
use msgx_domain::record::{Mark, Target};
use msgx_domain::time::Micros;

use super::connection::Connection;
use super::leading::{DAY, update};
use super::{Leading, Place};

/// A history that gives this verdict on each flight.
struct Verdicts(fn(&Flight) -> Result<bool>);

impl History for Verdicts {
    fn write(&mut self, flights: &[Arc<Flight>]) -> Result<Vec<bool>> {
        flights.iter().map(|flight| self.0(flight)).collect()
    }
}

/// A leader whose flights are all long past.
fn with_finished_flights(place: &impl Place, sets: &str) -> Result<(Leading, Vec<Arc<Flight>>)> {
    let mut leading = Leading::start(place, sets)?;
    leading.apply_rows(200)?;
    leading.pass(10 * DAY)?;
    let flights: Vec<_> = leading.expected.state.flights.values().cloned().collect();
    assert!(flights.len() > 30);
    Ok((leading, flights))
}

fn ids(leading: &Leading) -> Vec<FlightId> {
    leading.expected.state.flights.keys().copied().collect()
}

pub fn missed_days_are_made_up_once(place: &impl Place) -> Result<()> {
    let mut leading = Leading::start(place, "")?;
    let runs_after_restart = |leading: &mut Leading| {
        let next = leading.run_due(&mut leading.runner(place.store(), None))?;
        anyhow::Ok((place.count("pump_job WHERE status = 'SUCCEEDED'")?, next.to_string()))
    };
    assert_eq!(runs_after_restart(&mut leading)?, (0, "2026-04-13T19:30:00Z".into()));
    leading.now = leading.now + 3 * DAY;
    for _ in 0..2 {
        assert_eq!(runs_after_restart(&mut leading)?, (3, "2026-04-16T19:30:00Z".into()));
    }
    leading.now = "2026-04-16T19:30:00Z".parse()?;
    assert_eq!(runs_after_restart(&mut leading)?, (6, "2026-04-17T19:30:00Z".into()));
    Ok(())
}

pub fn a_sweep_removes_only_what_was_written_and_has_not_changed(place: &impl Place) -> Result<()> {
    let (mut leading, flights) = with_finished_flights(place, "")?;
    let changing = flights.iter().find(|flight| flight.is_live() && flight.id.0 % 2 == 0).expect("one is even").id;
    let racing = leading.row(&update(changing.0, "RENO", "B0000"));
    leading.racing.push(racing);
    let takes_even_ids = Verdicts(|flight| Ok(flight.id.0 % 2 == 0));
    leading.run_due(&mut leading.runner(place.store(), Some(Box::new(takes_even_ids))))?;
    let staying = flights.iter().map(|flight| flight.id).filter(|id| id.0 % 2 == 1 || *id == changing);
    assert_eq!(ids(&leading), staying.collect::<Vec<_>>());
    let run = &place.store().latest_job_runs()?[&JobName::HistorySweep];
    assert_eq!((run.status, run.counts["written"] - run.counts["removed"]), (RunStatus::Failed, 1));

    leading.pass(Duration::from_secs(5))?;
    assert_eq!(leading.run_jobs(place, JobName::HistorySweep)?.status, RunStatus::Succeeded);
    assert_eq!(ids(&leading), [changing]);
    for flight in flights.iter().filter(|flight| flight.id.0 % 2 == 1) {
        assert_eq!(place.store().history(flight.id)?, [serde_json::to_value(flight.record())?]);
    }
    leading.check_load(place)
}

pub fn a_failing_job_backs_off_and_the_others_run(place: &impl Place) -> Result<()> {
    let (mut leading, flights) = with_finished_flights(place, "")?;
    let mut runner = leading.runner(place.store(), Some(Box::new(Verdicts(|_| bail!("no \0answer")))));
    for seconds in [1, 2, 4, 8] {
        let next = leading.run_due(&mut runner)?;
        assert_eq!(next - std::mem::replace(&mut leading.now, next), Duration::from_secs(seconds));
    }
    let runs = place.store().job_runs(None, 9)?;
    let found: Vec<_> = runs.iter().map(|run| (run.name, run.attempts, run.error.as_deref())).collect();
    let sweep = (JobName::HistorySweep, 4, Some("no answer"));
    assert_eq!(found, [(JobName::Retention, 1, None), (JobName::Checkpoint, 1, None), sweep]);
    assert_eq!(ids(&leading).len(), flights.len());
    Ok(())
}

pub fn with_the_history_off_no_flight_is_removed(place: &impl Place) -> Result<()> {
    let (mut leading, flights) = with_finished_flights(place, "msgx.history.history-store-enabled=false")?;
    place.store().request_job_run(JobName::HistorySweep, true, leading.now)?;
    assert_eq!(leading.run_jobs(place, JobName::HistorySweep)?.status, RunStatus::Pending);
    assert_eq!((ids(&leading).len(), place.count("flight_history")?), (flights.len(), 0));
    Ok(())
}

pub fn an_archive_stops_before_a_row_with_no_outcome(place: &impl Place) -> Result<()> {
    let mut leading = Leading::start(place, "msgx.archive.enabled=true")?;
    // The mailbox ages rows by its own clock, so all of them count as old here.
    leading.settings.msgx.pipeline.overdue_backfill = Duration::ZERO;
    let mut mailbox = mailbox::open(&leading.settings);
    mailbox.insert(&["marked by another system"; 1300])?;
    let rows = mailbox.read(0, Limit { rows: 1300, bytes: 1 << 20 })?.rows;
    mailbox.mark(&rows.iter().map(|row| Mark { row: row.id, fingerprint: row.fingerprint }).collect::<Vec<_>>())?;
    let messages = (1..=1200).map(|id| if id == 1100 { update(1, "ZZZZ", "?") } else { update(id, "RENO", "B0000") });
    let inputs: Vec<_> = messages.map(|xml| leading.row(&xml)).collect();
    leading.apply(inputs)?;

    // Row 1100 fails and holds the head for a while. Rows above 1200 have not been read.
    for lowest in [1100, 1201] {
        place.store().request_job_run(JobName::Archive, true, leading.now)?;
        assert_eq!(leading.run_jobs(place, JobName::Archive)?.status, RunStatus::Succeeded);
        assert_eq!(mailbox.survey()?.ids, Some((lowest, 1300)));
        leading.pass(Duration::from_mins(1))?;
    }
    Ok(())
}

pub fn jobs_killed_at_any_call_lose_nothing(place: &impl Place) -> Result<()> {
    let (mut leading, flights) = with_finished_flights(place, "")?;
    let mut store = place.store();
    let snapshot = store.load()?;
    store.save_checkpoint(&snapshot)?;
    leading.release_hole()?;
    leading.pass(35 * DAY)?;
    leading.deliver(&Target::ALL)?;
    // Each job's first attempt gets one call, its second two, and so on until it succeeds.
    let (schedule, mut calls, mut succeeded) = (Schedule::new(&leading.settings), 0, 0);
    while succeeded < 3 {
        calls += 1;
        let connection = Connection::to(place.connect());
        connection.calls_left.store(calls, Ordering::Relaxed);
        leading.runner(Store::new(connection), None).turn(&mut leading).ok();
        for flight in flights.iter().filter(|flight| !leading.expected.state.flights.contains_key(&flight.id)) {
            assert_eq!(store.history(flight.id)?.len(), 1, "killed at call {calls}");
        }
        let outcomes_have_gone = store.outcomes(0, 1..=1)?.is_empty();
        assert!(!outcomes_have_gone || store.released(0, Micros(0), 1)?.is_empty(), "killed at call {calls}");
        let (oldest, _) = store.checkpoint_for(Micros(0))?;
        assert_eq!(store.export_frames(oldest, Micros(u64::MAX), |_| Ok(()))?, leading.expected.frontier);
        let (done, unfinished): (Vec<_>, Vec<_>) =
            store.job_runs(None, 9)?.into_iter().partition(|run| run.status == RunStatus::Succeeded);
        let retry = unfinished.first().and_then(|run| schedule.due(run.name, Some(run), Micros(0)));
        leading.now = leading.now.max(retry.unwrap_or_default());
        if done.len() > succeeded {
            (calls, succeeded) = (0, done.len());
        }
    }
    assert!(store.job_runs(None, 9)?.iter().all(|run| run.attempts > 1));
    assert_eq!((ids(&leading), place.count("proc_state")?), (vec![], place.count("dead_letter")?));
    assert_eq!(leading.check_export(place, Micros(0))?, snapshot.frontier);
    leading.check_load(place)
}

pub fn runs_are_requested_once_and_listed_newest_first(place: &impl Place) -> Result<()> {
    let (mut leading, mut store) = (Leading::start(place, "")?, place.store());
    let pending = store.request_job_run(JobName::Checkpoint, true, leading.now)?;
    assert_eq!(store.request_job_run(JobName::Checkpoint, true, leading.now.next())?, pending);
    let done = leading.run_jobs(place, JobName::Checkpoint)?;
    assert_eq!((done.id, done.status, done.on_demand), (pending.id, RunStatus::Succeeded, true));
    let again = store.request_job_run(JobName::Checkpoint, true, leading.now)?;
    assert_eq!(store.job_runs(None, 1)?, std::slice::from_ref(&again));
    assert_eq!((store.job_runs(Some(again.id), 9)?, store.job_runs(Some(done.id), 9)?), (vec![done], vec![]));
    Ok(())
}
