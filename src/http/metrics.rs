//! `/metrics`, in Prometheus's text format. Each scrape describes the job anew, so nothing is registered process-wide.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use axum::http::header;
use axum::response::{IntoResponse, Response};
use hdrhistogram::Histogram;
use msgx_domain::time::Micros;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use schemars::SchemaGenerator;
use serde_json::{Value, json};

use super::backlog::{Backlog, age};
use super::fault::{Answer, Fault};
use super::route::{Call, Output};
use super::status::{JobStatus, Lane, Role};
use crate::jobs::JobName;
use crate::telemetry::latency::Histograms;

const BUCKET_SECONDS: [f64; 14] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 30.0, 300.0, f64::INFINITY];

pub struct Exposition(String);

impl Output for Exposition {
    fn respond(self) -> Response {
        ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], self.0).into_response()
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        json!({ "200": { "description": "Done.", "content": { "text/plain": { "schema": { "type": "string" } } } } })
    }
}

pub async fn get(Call { api, access, .. }: Call, (): ()) -> Answer<Exposition> {
    let backlog = api.backlog.get(&api).await;
    let latency = api.job.latency(|latency| latency.total.clone());
    let (mut registry, mut exposition) = (Registry::with_prefix("msgx"), String::new());
    registry.register_collector(Box::new(Scrape {
        status: JobStatus::of(&api, access),
        backlog,
        latency,
        heartbeats: api.jobs.heartbeats(),
    }));
    text::encode_registry(&mut exposition, &registry).map_err(Fault::unavailable)?;
    Ok(Exposition(exposition))
}

#[derive(Debug)]
struct Scrape {
    status: JobStatus,
    backlog: Backlog,
    latency: Histograms,
    heartbeats: BTreeMap<JobName, Micros>,
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let sheet = &mut Sheet(encoder);
        self.pipeline(sheet)?;
        self.job(sheet)?;
        self.lanes(sheet)?;
        self.housekeeping(sheet)?;
        self.latency(sheet)
    }
}

fn flag(holds: bool) -> f64 {
    u8::from(holds).into()
}

#[rustfmt::skip]
impl Scrape {
    fn pipeline(&self, sheet: &mut Sheet) -> fmt::Result {
        let (backlog, totals) = (&self.backlog, &self.status.totals);
        [
            ("pipeline_backlog_unfinished", backlog.unfinished, "Rows with no final outcome."),
            ("pipeline_backlog_oldest_unprocessed_seconds", backlog.oldest_unprocessed_seconds, "Age of the oldest such row, or -1."),
            ("pipeline_backfill_unmarked_terminal", backlog.unmarked_terminal, "Rows with an outcome and no mark."),
            ("pipeline_backfill_abandoned", backlog.abandoned, "Rows that were given up unmarked."),
            ("pipeline_backfill_oldest_unmarked_seconds", backlog.oldest_unmarked_seconds, "Wait of the oldest mark, or -1."),
            ("pipeline_watermark_lag", backlog.watermark_lag, "Ids from the watermark to the highest, or -1."),
            ("pipeline_hole_aged_out_total", Some(totals.holes_released as f64), "Holes released without a row."),
            ("pipeline_late_arrival_detected_total", Some(totals.late_rows as f64), "Rows found in released holes."),
        ].into_iter().try_for_each(|(name, value, help)| sheet.one(name, value, help))
    }

    fn job(&self, sheet: &mut Sheet) -> fmt::Result {
        let JobStatus { role, intake, counts, totals, version, .. } = &self.status;
        let led = |value: f64| (*role == Role::Leader).then_some(value);
        [
            ("leader", Some(flag(*role == Role::Leader)), "1 on the leader, 0 on a standby."),
            ("store_up", Some(flag(self.status.store_outage.is_none())), "Whether the store answers."),
            ("mailbox_up", led(flag(intake.outage.is_none())), "Whether the mailbox answers."),
            ("intake_paused", led(flag(intake.paused)), "Whether intake is paused."),
            ("intake_halted", led(flag(intake.halted.is_some())), "Whether the mailbox's ids ran backwards."),
            ("clock_skew_seconds", Some(self.status.clock_skew_seconds), "Engine clock less wall clock."),
            ("flights", led(counts.flights as f64), "Live flights."),
            ("dead_letters", led(counts.dead_letters as f64), "Messages that are dead letters."),
            ("dead_deliveries", led(counts.dead_deliveries as f64), "Records that a target rejected for good."),
            ("reviews_open", led(counts.reviews as f64), "Open review tasks."),
            ("commits_total", Some(totals.commits as f64), "Commits."),
            ("sequence_gaps_total", Some(totals.sequence_gaps as f64), "Times that a sender's SEQN skipped ahead."),
            ("sequence_resets_total", Some(totals.sequence_resets as f64), "Times that a sender's SEQN went back."),
        ].into_iter().try_for_each(|(name, value, help)| sheet.one(name, value, help))?;
        let alerts = counts.alerts_by_type.iter().filter_map(|(kind, count)| Some((kind, led(*count as f64)?)));
        sheet.by("type", "alerts_open", alerts, "Open alerts.")?;
        sheet.by("status", "messages_total", totals.outcomes.iter().map(|(status, count)| (status, *count as f64)), "Outcomes.")?;
        sheet.by("version", "build_info", [(version, 1.0)], "The running version.")
    }

    fn lanes(&self, sheet: &mut Sheet) -> fmt::Result {
        let JobStatus { lanes, redis, now, .. } = &self.status;
        let mut each = |name, value: &dyn Fn(&Lane) -> f64, help| {
            sheet.by("target", name, lanes.iter().map(|lane| (lane.target, value(lane))), help)
        };
        each("lane_up", &|lane| flag(lane.outage.is_none()), "0 while the target is unavailable.")?;
        each("lane_lag_records", &|lane| lane.lag as f64, "Durable records that the target lacks.")?;
        each("lane_lag_seconds", &|lane| age(lane.behind_since, *now), "Age of the oldest of them, or -1.")?;
        each("lane_heartbeat_age_seconds", &|lane| age(lane.heartbeat, *now), "Time since the last send, or -1.")?;
        each("lane_delivered_total", &|lane| lane.delivered as f64, "Records that the target has taken.")?;
        let Some(redis) = redis else { return Ok(()) };
        sheet.one("redis_up", Some(flag(redis.outage.is_none())), "Whether Redis can be written.")?;
        sheet.one("redis_lag_seconds", Some(age(redis.behind_since, *now)), "How long Redis has been behind, or -1.")?;
        sheet.one("redis_rebuilds_total", Some(redis.rebuilds as f64), "Times that Redis was rewritten whole.")
    }

    fn housekeeping(&self, sheet: &mut Sheet) -> fmt::Result {
        let on = || self.status.jobs.iter().filter(|job| job.off.is_none() && self.status.role == Role::Leader);
        let ages = on().map(|job| (job.name, age(self.heartbeats.get(&job.name).copied(), self.status.now)));
        sheet.by("name", "job_heartbeat_age_seconds", ages, "Time since the job's last sign of life, or -1.")?;
        let failures = on().map(|job| (job.name, flag(self.status.failed_runs().any(|run| run.name == job.name))));
        sheet.by("name", "job_failed", failures, "Whether the job's last attempt failed.")
    }

    fn latency(&self, sheet: &mut Sheet) -> fmt::Result {
        let mut family = sheet.0.encode_descriptor("latency_seconds", "Latency by stage.", None, MetricType::Histogram)?;
        self.latency.iter().try_for_each(|(stage, values)| {
            let (sum, buckets) = bucketed(values);
            family.encode_family(&[("stage", stage.to_string())])?.encode_histogram::<NoLabelSet>(sum, values.len(), &buckets, None)
        })
    }
}

/// The sum in seconds, and how many values each bucket has.
fn bucketed(nanoseconds: &Histogram<u64>) -> (f64, [(f64, u64); BUCKET_SECONDS.len()]) {
    let (mut sum, mut buckets) = (0.0, BUCKET_SECONDS.map(|bound| (bound, 0)));
    for step in nanoseconds.iter_recorded() {
        let (seconds, count) = (step.value_iterated_to() as f64 / 1e9, step.count_at_value());
        sum += seconds * count as f64;
        buckets[BUCKET_SECONDS.partition_point(|bound| *bound < seconds)].1 += count;
    }
    (sum, buckets)
}

/// Writes counters, whose names end in `_total`, and gauges.
///
/// A counter's sample is written as a gauge's is. The crate would otherwise leave the suffix out of `HELP` and
/// `TYPE`, as OpenMetrics has it, and `promtool` would take the counter for an undescribed metric.
struct Sheet<'a>(DescriptorEncoder<'a>);

fn type_of(name: &str) -> MetricType {
    if name.ends_with("_total") { MetricType::Counter } else { MetricType::Gauge }
}

impl Sheet<'_> {
    /// A value that cannot be read is `NaN`, and never zero.
    fn one(&mut self, name: &str, value: Option<f64>, help: &str) -> fmt::Result {
        self.0.encode_descriptor(name, help, None, type_of(name))?.encode_gauge(&value.unwrap_or(f64::NAN))
    }

    fn by(
        &mut self,
        label: &str,
        name: &str,
        values: impl IntoIterator<Item = (impl Display, f64)>,
        help: &str,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, type_of(name))?;
        values
            .into_iter()
            .try_for_each(|(of, value)| family.encode_family(&[(label, of.to_string())])?.encode_gauge(&value))
    }
}
