//! What in a status needs a person, said in a sentence each.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{JobStatus, Outage};
use crate::jobs::{JobRun, RunStatus};

/// Holes come and go all day. One that stays this long is holding screens back.
const LASTING_HOLE: Duration = Duration::from_secs(5);
/// The two clocks run at one rate, so a difference of this size comes from a step, and lasts until a restart.
const LASTING_SKEW_SECONDS: f64 = 5.0;

/// How a job is, in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Condition {
    /// Nothing is held up.
    Up,
    /// Something is held up, and the rest goes on.
    Degraded,
    /// Nothing can be committed.
    Down,
}

impl Condition {
    pub(super) fn of(problems: &[Problem]) -> Self {
        match problems {
            [] => Self::Up,
            _ if problems.iter().any(|problem| problem.kind == ProblemKind::StoreUnavailable) => Self::Down,
            _ => Self::Degraded,
        }
    }
}

/// Something that is wrong now.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// Its kind.
    pub kind: ProblemKind,
    /// One sentence for the operator.
    pub detail: String,
}

/// A kind of problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// The store cannot be reached.
    StoreUnavailable,
    /// The mailbox cannot be read.
    MailboxUnavailable,
    /// The mailbox's ids ran backwards.
    IntakeHalted,
    /// Intake is paused.
    IntakePaused,
    /// A failed row holds the others back.
    HeadFailed,
    /// A hole has held rows back for seconds.
    HeadHeld,
    /// A target is unavailable.
    LanePaused,
    /// Redis cannot be written.
    RedisUnavailable,
    /// The engine clock differs from the wall clock.
    ClockSkew,
    /// The last attempt of a housekeeping job failed.
    JobFailed,
}

impl JobStatus {
    /// The newest runs that failed, of jobs that are still on.
    pub(in crate::http) fn failed_runs(&self) -> impl Iterator<Item = &JobRun> {
        let runs = self.jobs.iter().filter(|job| job.off.is_none()).filter_map(|job| job.latest.as_ref());
        runs.filter(|run| run.status == RunStatus::Failed)
    }

    pub(super) fn find_problems(&self) -> Vec<Problem> {
        use ProblemKind::*;
        let (intake, skew) = (&self.intake, self.clock_skew_seconds);
        let away = |what: &str, outage: &Option<Outage>| {
            outage.as_ref().map(|it| {
                format!("{what} has been unavailable for {} s: {}", (self.now - it.since).as_secs(), it.error)
            })
        };
        let halted = intake
            .halted
            .as_ref()
            .map(|why| format!("The mailbox's ids ran backwards: {why}. See `msgx reseed --help`"));
        let failed = intake.head.as_ref().map(|head| {
            format!(
                "Message {} holds the head after {} attempts: {}: {}",
                head.id, head.attempts, head.error_class, head.error
            )
        });
        let held = intake.holes.first().filter(|hole| self.now - hole.since >= LASTING_HOLE).map(|hole| {
            let (first, seconds) = (hole.first, (self.now - hole.since).as_secs());
            format!("Id {first} has been missing for {seconds} s; look for an open transaction in the AODB")
        });
        let skewed = (skew.abs() >= LASTING_SKEW_SECONDS).then(|| {
            format!("The engine clock is {skew:+.0} s from the wall clock; check the system's time, then restart")
        });
        let found = [
            (StoreUnavailable, away("The store", &self.store_outage)),
            (MailboxUnavailable, away("The mailbox", &intake.outage)),
            (IntakeHalted, halted),
            (IntakePaused, intake.paused.then(|| "Intake is paused; `msgx resume` starts it".to_owned())),
            (HeadFailed, failed),
            (HeadHeld, held),
            (RedisUnavailable, self.redis.as_ref().and_then(|redis| away("Redis", &redis.outage))),
            (ClockSkew, skewed),
        ];
        let lanes = self.lanes.iter().map(|lane| (LanePaused, away(&format!("Target {}", lane.target), &lane.outage)));
        let jobs = self
            .failed_runs()
            .map(|run| (JobFailed, run.error.as_ref().map(|error| format!("{} failed: {error}", run.name))));
        found
            .into_iter()
            .chain(lanes)
            .chain(jobs)
            .filter_map(|(kind, detail)| Some(Problem { kind, detail: detail? }))
            .collect()
    }
}
