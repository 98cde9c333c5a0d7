//! Latency by stage, in HdrHistograms of nanoseconds, and the interval log that holds them.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use hdrhistogram::Histogram;
use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{IntervalLogWriterBuilder, Tag};
use msgx_domain::record::Target;
use msgx_domain::time::Micros;

/// The name of the interval log, in an output folder and in `msgx.data-dir`.
pub const FILE_NAME: &str = "latency.hlog";
/// How long one interval of the log lasts.
pub const INTERVAL: Duration = Duration::from_secs(1);
const RECENT_INTERVALS: usize = 600;

/// A stretch of a message's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// From `DATE_RECEIVED` to our read, by the mailbox's clock. That column has whole seconds.
    Mailbox,
    /// From the read to its turn: the wait behind a hole or a failed row.
    HoleWait,
    /// From entering the dataflow to being decoded.
    Decode,
    /// From there to its records being numbered.
    Decide,
    /// From there to being durable.
    Commit,
    /// From a record's decision to its target's acknowledgement.
    Acknowledged(Target),
    /// From a decision to Redis holding it.
    Projected,
    /// From the read to the acknowledgement on `msg`.
    EndToEnd,
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mailbox => formatter.pad("mailbox"),
            Self::HoleWait => formatter.pad("hole_wait"),
            Self::Decode => formatter.pad("decode"),
            Self::Decide => formatter.pad("decide"),
            Self::Commit => formatter.pad("commit"),
            Self::Acknowledged(Target::Marks) => formatter.pad("mark"),
            Self::Acknowledged(target) => write!(formatter, "ack.{target}"),
            Self::Projected => formatter.pad("ack.redis"),
            Self::EndToEnd => formatter.pad("end_to_end"),
        }
    }
}

/// A histogram for each stage that has had a value.
pub type Histograms = BTreeMap<Stage, Histogram<u64>>;

/// An empty histogram that grows as needed, and is exact to two digits.
pub fn histogram() -> Histogram<u64> {
    Histogram::new(2).expect("two digits are supported")
}

/// What one interval held of one stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    /// How many values.
    pub count: u64,
    /// The median.
    pub p50: Duration,
    /// The 99th percentile.
    pub p99: Duration,
}

impl From<&Histogram<u64>> for Summary {
    fn from(histogram: &Histogram<u64>) -> Self {
        let at = |quantile| Duration::from_nanos(histogram.value_at_quantile(quantile));
        Self { count: histogram.len(), p50: at(0.5), p99: at(0.99) }
    }
}

/// The latencies of one run.
#[derive(Clone, Debug, Default)]
pub struct Latency {
    open: Histograms,
    /// All closed intervals together.
    pub total: Histograms,
    /// The last intervals that had any value, each with its end.
    pub recent: VecDeque<(Micros, BTreeMap<Stage, Summary>)>,
}

impl Latency {
    /// Counts latencies of one stage, each with how many messages had it.
    pub fn record(&mut self, stage: Stage, values: impl IntoIterator<Item = (Duration, u64)>) {
        let mut values = values.into_iter().filter(|(_, count)| *count > 0).peekable();
        if values.peek().is_some() {
            let histogram = self.open.entry(stage).or_insert_with(histogram);
            for (latency, count) in values {
                let nanoseconds = latency.as_nanos().min(u128::from(u64::MAX / 4)) as u64;
                histogram.record_n(nanoseconds, count).expect("the histogram grows to a quarter of the range");
            }
        }
    }

    /// Ends the open interval, and returns it for [`write_interval`].
    pub fn close_interval(&mut self, end: Micros) -> Histograms {
        let closed = std::mem::take(&mut self.open);
        for (stage, values) in &closed {
            self.total.entry(*stage).or_insert_with(histogram).add(values).expect("the histogram grows");
        }
        if !closed.is_empty() {
            self.recent.drain(..self.recent.len().saturating_sub(RECENT_INTERVALS - 1));
            self.recent.push_back((end, closed.iter().map(|(stage, values)| (*stage, values.into())).collect()));
        }
        closed
    }
}

/// Appends an interval to a log, tagged by stage. Times are absolute, so one log can span restarts.
pub fn write_interval(log: &mut impl Write, interval: &Histograms, start: Micros, end: Micros) -> Result<()> {
    let (mut lines, mut serializer) = (Vec::new(), V2DeflateSerializer::new());
    let mut writer =
        IntervalLogWriterBuilder::new().with_max_value_divisor(1e6).begin_log_with(&mut lines, &mut serializer)?;
    for (stage, values) in interval {
        writer.write_histogram(values, start - Micros(0), end - start, Tag::new(&stage.to_string()))?;
    }
    // The writer opens with a comment on the divisor, which once would do.
    let mut intervals = lines.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"#"));
    intervals.try_for_each(|line| log.write_all(line)).context("cannot write the latency log")
}
