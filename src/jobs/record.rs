//! The jobs' names, and what is recorded of a run.

use std::collections::BTreeMap;

use msgx_domain::named;
use msgx_domain::time::Micros;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Settings;

named! {
    /// A job. Those that are due together run in this order.
    JobName {
        /// Rewrites Redis, and publishes every live flight again. It runs only on demand.
        ProjectionRebuild = "PROJECTION_REBUILD",
        /// Moves finished flights into the history.
        HistorySweep = "HISTORY_SWEEP",
        /// Saves a snapshot from which a replay can start.
        Checkpoint = "CHECKPOINT",
        /// Removes from the store what is past its retention.
        Retention = "RETENTION",
        /// Moves old marked rows to the mailbox's history table.
        Archive = "ARCHIVE",
    }
}

impl JobName {
    /// The setting that turns this job off, if one does.
    pub fn why_off(self, settings: &Settings) -> Option<&'static str> {
        let msgx = &settings.msgx;
        match self {
            Self::HistorySweep if !msgx.history.history_store_enabled => {
                Some("msgx.history.history-store-enabled is false")
            }
            Self::Archive if !msgx.archive.enabled => Some("msgx.archive.enabled is false"),
            Self::Archive if msgx.shadow => Some("msgx.shadow is true"),
            _ => None,
        }
    }
}

named! {
    /// How far a run has come.
    RunStatus {
        /// It waits for its turn.
        Pending = "PENDING",
        /// It is under way.
        Running = "RUNNING",
        /// It did all its work.
        Succeeded = "SUCCEEDED",
        /// Its last attempt failed. It is tried again, unless the job has a newer run.
        Failed = "FAILED",
        /// The process ended during its last attempt. It is tried again, unless the job has a newer run.
        Interrupted = "INTERRUPTED",
    }
}

/// One run of a job, with all its attempts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct JobRun {
    /// Its number. A later run has a higher one.
    pub id: u64,
    /// The job.
    pub name: JobName,
    /// Whether an operator asked for it, and not the schedule.
    pub on_demand: bool,
    /// When it was asked for.
    pub requested_at: Micros,
    /// How far it has come.
    pub status: RunStatus,
    /// How often it has been started.
    pub attempts: u32,
    /// When its last attempt began.
    pub started_at: Option<Micros>,
    /// When it last finished a step. Once it has succeeded or failed, that is when it ended.
    pub heartbeat_at: Option<Micros>,
    /// What it has done, such as the rows removed from each table.
    pub counts: BTreeMap<String, u64>,
    /// Why its last attempt failed.
    pub error: Option<String>,
}

/// The newest run of each job that has had one.
pub type LatestRuns = BTreeMap<JobName, JobRun>;
