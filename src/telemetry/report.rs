//! Reads latency logs back, as percentiles by stage.

mod plot;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hdrhistogram::Histogram;
use hdrhistogram::serialization::Deserializer;
use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};
use msgx_domain::record::Target;
use serde::Serialize;

pub use plot::plot;

use super::latency::{self, Stage};

/// All the intervals of one log together.
#[derive(Clone, Debug)]
pub struct LatencyLog {
    /// The path by which it was named.
    pub name: String,
    /// Nanoseconds, by stage.
    pub stages: BTreeMap<String, Histogram<u64>>,
}

/// One stage of one log, exact to two digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Percentiles<'a> {
    /// The stage.
    pub stage: &'a str,
    /// How many values it has.
    pub count: u64,
    /// The median.
    pub p50_ns: u64,
    /// The 90th percentile.
    pub p90_ns: u64,
    /// The 99th.
    pub p99_ns: u64,
    /// The 99.9th.
    pub p99_9_ns: u64,
    /// The 99.99th.
    pub p99_99_ns: u64,
    /// The highest value.
    pub max_ns: u64,
}

impl LatencyLog {
    /// Reads a log, or the one in a folder.
    pub fn read(path: &Path) -> Result<Self> {
        let file = if path.is_dir() { path.join(latency::FILE_NAME) } else { path.to_owned() };
        let stages = std::fs::read(&file).map_err(Into::into).and_then(|text| parse(&text));
        let stages = stages.with_context(|| format!("cannot read the latency log {}", file.display()))?;
        Ok(Self { name: path.display().to_string(), stages })
    }

    /// Each stage, in the order of a message's way.
    pub fn percentiles(&self) -> impl Iterator<Item = Percentiles<'_>> {
        stages(std::slice::from_ref(self)).into_iter().map(|stage| {
            let values = &self.stages[stage];
            let [p50_ns, p90_ns, p99_ns, p99_9_ns, p99_99_ns] =
                [0.5, 0.9, 0.99, 0.999, 0.9999].map(|quantile| values.value_at_quantile(quantile));
            Percentiles {
                stage,
                count: values.len(),
                p50_ns,
                p90_ns,
                p99_ns,
                p99_9_ns,
                p99_99_ns,
                max_ns: values.max(),
            }
        })
    }
}

fn parse(text: &[u8]) -> Result<BTreeMap<String, Histogram<u64>>> {
    let mut stages = BTreeMap::new();
    // A running job may be in the middle of the last line.
    let lines = text.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
    for (number, line) in (1..).zip(lines).filter(|(_, line)| !line.trim_ascii().is_empty()) {
        add_line(&mut stages, line).with_context(|| format!("line {number} is not an HdrHistogram interval"))?;
    }
    stages.retain(|_, values| !values.is_empty());
    ensure!(!stages.is_empty(), "it holds no latencies");
    Ok(stages)
}

fn add_line(stages: &mut BTreeMap<String, Histogram<u64>>, line: &[u8]) -> Result<()> {
    for entry in IntervalLogIterator::new(line) {
        if let LogEntry::Interval(interval) = entry.map_err(|_| anyhow!("its fields cannot be read"))? {
            let encoded = BASE64_STANDARD.decode(interval.encoded_histogram())?;
            let values: Histogram<u64> = Deserializer::new().deserialize(&mut &encoded[..])?;
            let stage = interval.tag().map_or("untagged", |tag| tag.as_str());
            stages.entry(stage.to_owned()).or_insert_with(latency::histogram).add(values)?;
        }
    }
    Ok(())
}

/// The stages that any of these logs has, in the order of a message's way. Those of another program come last.
pub fn stages(logs: &[LatencyLog]) -> Vec<&str> {
    let early = [Stage::Mailbox, Stage::HoleWait, Stage::Decode, Stage::Decide, Stage::Commit];
    let way = early.into_iter().chain(Target::ALL.map(Stage::Acknowledged)).chain([Stage::Projected, Stage::EndToEnd]);
    let way: Vec<_> = way.map(|stage| stage.to_string()).collect();
    let place = |stage: &String| way.iter().position(|known| known == stage).unwrap_or(way.len());
    let found: BTreeSet<_> = logs.iter().flat_map(|log| log.stages.keys()).map(|stage| (place(stage), stage)).collect();
    found.into_iter().map(|(_, stage)| stage.as_str()).collect()
}

/// Nanoseconds to three digits, in the unit that suits them.
pub fn duration(nanoseconds: u64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let Some((size, unit)) = units.into_iter().find(|(size, _)| nanoseconds as f64 >= size * 0.9995) else {
        return format!("{nanoseconds} ns");
    };
    let value = nanoseconds as f64 / size;
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {unit}")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use msgx_domain::time::Micros;

    use super::*;
    use crate::telemetry::latency::{Latency, write_interval};

    /// Two intervals, in which `commit` takes 1 ms 990 times and 1 s 10 times.
    fn log() -> Vec<u8> {
        let (mut latency, mut text) = (Latency::default(), Vec::new());
        for (second, milliseconds, count) in [(1, 1, 990), (2, 1000, 10)] {
            latency.record(Stage::Commit, [(Duration::from_millis(milliseconds), count)]);
            latency.record(Stage::Decode, [(Duration::ZERO, 1)]);
            let end = Micros(1_776_000_000_000_000) + Duration::from_secs(second);
            write_interval(&mut text, &latency.close_interval(end), end - latency::INTERVAL, end).unwrap();
        }
        text
    }

    #[test]
    fn a_log_gives_back_what_was_recorded_in_the_order_of_the_stages() {
        let log = LatencyLog { name: "a <b>".into(), stages: parse(&log()).unwrap() };
        let [decode, commit] = log.percentiles().collect::<Vec<_>>()[..] else { panic!("there are two stages") };
        assert_eq!((decode.stage, decode.count, decode.max_ns), ("decode", 2, 0));
        assert_eq!((commit.stage, commit.count), ("commit", 1000));
        assert_eq!([commit.p50_ns, commit.p99_ns, commit.p99_9_ns].map(duration), ["1.00 ms", "1.00 ms", "1.00 s"]);
        let svg = plot(&[log.clone(), log]).unwrap();
        assert!(svg.contains("commit") && svg.contains("a &lt;b&gt;") && !svg.contains("NaN"));
    }

    #[test]
    fn an_unfinished_last_line_is_left_out_and_a_damaged_one_is_named() {
        let log = log();
        assert_eq!(parse(&log[..log.len() - 5]).unwrap()["commit"].len(), 990);
        let damaged = [&log[..], b"Tag=commit,1.000,1.000,1.000,HISTF\n"].concat();
        assert_eq!(parse(&damaged).unwrap_err().to_string(), "line 5 is not an HdrHistogram interval");
        assert_eq!(parse(b"").unwrap_err().to_string(), "it holds no latencies");
    }
}
