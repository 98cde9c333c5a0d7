//! Runs the Flink job of `bench/peers/flink`, which says what it does and leaves out.

use std::collections::HashSet;
use std::fs;
use std::hash::Hash;
use std::num::NonZero;
use std::path::Path;
use std::thread::available_parallelism;

use anyhow::{Context, Result, ensure};
use msgx_servers::{java, lines};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::bench::Work;
use crate::check::Flight;
use crate::feed::{json_lines, write_lines};
use crate::msgx::Job;

#[derive(Deserialize)]
struct Published {
    id: u64,
}

/// Messages a second, from the first row read to the last one written.
pub fn rate(work: &Work) -> Result<f64> {
    // Flink passes over a folder whose name begins with a dot, as the default name does.
    let (input, out) = (TempDir::with_prefix("msgx-flink-")?, TempDir::new()?);
    // Flink cannot split a text file between readers, so that is done for it, untimed.
    let cores = available_parallelism().map_or(1, NonZero::get);
    let (mut rows, share) = (lines(&work.feed.path)?, (work.feed.messages as usize).div_ceil(cores));
    for part in 0..cores {
        write_lines(&input.path().join(format!("{part}.jsonl")), rows.by_ref().take(share))?;
    }

    let mut flink = java("flink")?;
    flink.args(["-Xms4g", "-Xmx4g", "-XX:+UseParallelGC", "msgx.FlightJob"]).args([input.path(), out.path()]);
    let mut job = Job::start(&mut flink)?;
    job.finish()?;
    let log = job.process.log();
    let seconds: f64 =
        log.lines().find_map(|line| line.strip_prefix("seconds=")).context("it gave no time")?.parse()?;

    check(work, out.path())?;
    Ok(work.feed.messages as f64 / seconds)
}

/// It validates nothing, so it may publish more than msgx does, but never less, and no message twice.
fn check(work: &Work, out: &Path) -> Result<()> {
    let ids: HashSet<u64> = topic(out, "msg", |record: Published| record.id)?;
    let mut published = HashSet::new();
    for row in work.feed.rows()? {
        let row = row?;
        ensure!(!ids.contains(&row.id) || published.insert(row.xml), "it published the repeat in row {}", row.id);
    }
    let expected = work.expected()?;
    let (got, want) = (published.len(), expected.published.len());
    ensure!(got >= want, "it published {got} of {want} messages");
    let flights = topic(out, "schd", |flight: Flight| flight.flight_id)?;
    ensure!(expected.flights.keys().all(|id| flights.contains(id)), "schd lacks a flight");
    Ok(())
}

/// The keys of a topic's records, from the files of all subtasks.
fn topic<T: DeserializeOwned, K: Eq + Hash>(out: &Path, name: &str, key: fn(T) -> K) -> Result<HashSet<K>> {
    let mut keys = HashSet::new();
    for file in fs::read_dir(out)? {
        let file = file?;
        if file.file_name().to_string_lossy().starts_with(name) {
            for record in json_lines(&file.path())? {
                keys.insert(key(record?));
            }
        }
    }
    Ok(keys)
}
