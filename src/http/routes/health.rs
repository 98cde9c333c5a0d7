//! Probes, health, status and recent latency.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use msgx_domain::time::Micros;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::http::backlog::Backlog;
use crate::http::fault::Answer;
use crate::http::input::List;
use crate::http::page::Page;
use crate::http::route::{Call, Output, json_response};
use crate::http::status::{Condition, JobStatus, Lane, Problem, Role};

/// An answer whose HTTP status tells a load balancer the same.
pub struct Checked<T>(Condition, T);

impl<T: Serialize + JsonSchema> Output for Checked<T> {
    fn respond(self) -> Response {
        let status = if self.0 == Condition::Down { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK };
        (status, Json(self.1)).into_response()
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        json!({ "200": json_response::<T>("Not down.", schemas), "503": json_response::<T>("Down.", schemas) })
    }
}

/// What anyone may know.
#[derive(Serialize, JsonSchema)]
pub struct Probe {
    status: Condition,
}

pub async fn live(_: Call, (): ()) -> Answer<Probe> {
    Ok(Probe { status: Condition::Up })
}

pub async fn ready(call: Call, (): ()) -> Answer<Checked<Probe>> {
    let job = call.api.job.status();
    let is_ready = job.term.is_some() && job.store_outage.is_none() && !call.api.job.is_stopping();
    let status = if is_ready { Condition::Up } else { Condition::Down };
    Ok(Checked(status, Probe { status }))
}

/// What is wrong, if anything.
#[derive(Serialize, JsonSchema)]
pub struct Health {
    status: Condition,
    role: Role,
    problems: Vec<Problem>,
    backlog: Backlog,
    lanes: Vec<Lane>,
    /// How far the engine clock is ahead of the wall clock.
    clock_skew_seconds: f64,
}

pub async fn health(call: Call, (): ()) -> Answer<Checked<Health>> {
    let backlog = call.api.backlog.get(&call.api).await;
    let JobStatus { health, role, problems, lanes, clock_skew_seconds, .. } = JobStatus::of(&call.api, call.access);
    Ok(Checked(health, Health { status: health, role, problems, backlog, lanes, clock_skew_seconds }))
}

pub async fn status(call: Call, (): ()) -> Answer<JobStatus> {
    Ok(JobStatus::of(&call.api, call.access))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Recent {
    /// Only the intervals that ended within this many seconds. The last 600 that had any message are kept.
    seconds: Option<u64>,
}

/// About one second in which some stage had a message.
#[derive(Serialize, JsonSchema)]
pub struct Interval {
    /// When it ended. This is also its cursor.
    end: Micros,
    /// By stage, such as `commit`, `ack.msg` or `end_to_end`.
    stages: BTreeMap<String, StageLatency>,
}

/// What an interval held of one stage.
#[derive(Serialize, JsonSchema)]
pub struct StageLatency {
    count: u64,
    p50_ms: f64,
    p99_ms: f64,
}

pub async fn latency(call: Call, List(paging, Recent { seconds }): List<Recent>) -> Answer<Page<Interval>> {
    let job = &call.api.job;
    let after = paging.after()?.max(seconds.map(|seconds| job.now() - Duration::from_secs(seconds)));
    let intervals = job.latency(|latency| {
        paging.cut(latency.recent.iter().filter(|(end, _)| Some(*end) > after).cloned(), |(end, _)| *end)
    });
    let milliseconds = |latency: Duration| latency.as_micros() as f64 / 1000.0;
    Ok(intervals.map(|(end, stages)| {
        let stages = stages.into_iter().map(|(stage, it)| {
            (
                stage.to_string(),
                StageLatency { count: it.count, p50_ms: milliseconds(it.p50), p99_ms: milliseconds(it.p99) },
            )
        });
        Interval { end, stages: stages.collect() }
    }))
}
