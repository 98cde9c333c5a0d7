//! When a job is due: a pure function of the time of day and its newest run.

use std::time::Duration;

use jiff::civil::Time;
use msgx_dataflows::Backoff;
use msgx_domain::time::{Calendar, Micros};

use super::{JobName, JobRun, RunStatus};
use crate::config::Settings;

/// A run that was killed waits too, in case it was the run that killed the process.
const RETRY: Backoff = Backoff { first: Duration::from_secs(1), cap: Duration::from_secs(3600) };

/// The daily time of the jobs, in the airport's zone.
#[derive(Clone, Debug)]
pub struct Schedule {
    calendar: Calendar,
    time: Time,
}

impl Schedule {
    /// The schedule that the settings give.
    pub fn new(settings: &Settings) -> Self {
        Self { calendar: settings.rules().calendar, time: settings.msgx.jobs.time }
    }

    /// When a job should next start, given its newest run and since when the store has been in use.
    ///
    /// A time that has passed means now, so any number of missed days is made up by one run.
    pub fn due(&self, name: JobName, newest: Option<&JobRun>, in_use_since: Micros) -> Option<Micros> {
        let daily_after = |time| self.next_after(time).filter(|_| name != JobName::ProjectionRebuild);
        let Some(run) = newest else { return daily_after(in_use_since) };
        match run.status {
            RunStatus::Pending => Some(Micros(0)),
            RunStatus::Succeeded => daily_after(run.started_at.unwrap_or(run.requested_at)),
            RunStatus::Running | RunStatus::Failed | RunStatus::Interrupted => {
                Some(run.heartbeat_at.unwrap_or(run.requested_at) + RETRY.after(run.attempts))
            }
        }
    }

    /// The first daily time after `time`. Each local date has exactly one, whatever the clocks do.
    fn next_after(&self, time: Micros) -> Option<Micros> {
        let today = self.calendar.local(time.timestamp()).date();
        let dates = std::iter::successors(today.yesterday().ok(), |date| date.tomorrow().ok());
        let times = dates.map_while(|date| self.calendar.instant(date.to_datetime(self.time)));
        times.map(Micros::from).find(|daily| *daily > time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Micros {
        text.parse().unwrap()
    }

    fn schedule(zone: &str, time: &str) -> Schedule {
        let calendar = Calendar { zone: zone.to_owned().try_into().unwrap(), cutoff_hour: 0 };
        Schedule { calendar, time: time.parse().unwrap() }
    }

    #[test]
    fn each_local_date_has_one_daily_time() {
        for (zone, time, after, next) in [
            ("Asia/Shanghai", "03:30", "2026-04-13T19:29:59Z", "2026-04-13T19:30:00Z"),
            ("Asia/Shanghai", "03:30", "2026-04-13T19:30:00Z", "2026-04-14T19:30:00Z"),
            // The clocks skip 02:30 in March, and show it twice in October.
            ("Europe/Berlin", "02:30", "2026-03-28T01:30:00Z", "2026-03-29T01:30:00Z"),
            ("Europe/Berlin", "02:30", "2026-10-24T00:30:00Z", "2026-10-25T00:30:00Z"),
            ("Europe/Berlin", "02:30", "2026-10-25T00:30:00Z", "2026-10-26T01:30:00Z"),
        ] {
            assert_eq!(schedule(zone, time).next_after(at(after)), Some(at(next)), "{zone} after {after}");
        }
    }

    #[test]
    fn the_newest_run_decides_when_a_job_is_due() {
        let (schedule, began) = (schedule("UTC", "03:30"), at("2026-04-01T12:00:00Z"));
        let due = |name, status, attempts| {
            let run = JobRun {
                id: 1,
                name,
                on_demand: false,
                requested_at: at("2026-04-10T03:30:00Z"),
                status,
                attempts,
                started_at: Some(at("2026-04-13T04:00:00Z")),
                heartbeat_at: Some(at("2026-04-13T04:10:00Z")),
                counts: Default::default(),
                error: None,
            };
            schedule.due(name, Some(&run), began)
        };
        assert_eq!(schedule.due(JobName::Retention, None, began), Some(at("2026-04-02T03:30:00Z")));
        assert_eq!(due(JobName::Retention, RunStatus::Succeeded, 1), Some(at("2026-04-14T03:30:00Z")));
        assert_eq!(due(JobName::Retention, RunStatus::Running, 1), Some(at("2026-04-13T04:10:01Z")));
        assert_eq!(due(JobName::Retention, RunStatus::Failed, 4), Some(at("2026-04-13T04:10:08Z")));
        assert_eq!(due(JobName::Retention, RunStatus::Failed, 400), Some(at("2026-04-13T05:10:00Z")));
        assert_eq!(schedule.due(JobName::ProjectionRebuild, None, began), None);
        assert_eq!(due(JobName::ProjectionRebuild, RunStatus::Succeeded, 1), None);
        assert_eq!(due(JobName::ProjectionRebuild, RunStatus::Pending, 0), Some(Micros(0)));
    }
}
