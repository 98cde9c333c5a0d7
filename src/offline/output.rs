//! The output folder of `batch` and `replay`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::mem::take;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use msgx_domain::change::Commit;
use msgx_domain::outcome::Status;
use msgx_domain::record::{Target, write_json};
use msgx_domain::rules::Rules;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::time::Micros;
use serde::Serialize;

use super::Consumer;
use super::outcomes::OutcomeFile;
use super::uncached::Uncached;
use crate::capture::{CaptureWriter, Frame, pack};
use crate::telemetry::latency::{self, Histograms};

/// What a run came to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many rows ended with each status.
    pub rows: BTreeMap<Status, u64>,
    /// How many records the topics got.
    pub records: u64,
    /// How many flights are live.
    pub flights: u64,
}

/// A file of lines, whose errors name it.
pub(super) struct Lines {
    path: PathBuf,
    file: BufWriter<Uncached>,
    rendered: Vec<u8>,
}

impl Lines {
    pub fn create(path: PathBuf) -> Result<Self> {
        let file = File::create(&path).with_context(|| cannot_write(&path))?;
        Ok(Self { path, file: BufWriter::with_capacity(256 << 10, Uncached::new(file)), rendered: Vec::new() })
    }

    pub fn add(&mut self, line: &[u8]) -> Result<()> {
        self.file.write_all(line).and_then(|()| self.file.write_all(b"\n")).with_context(|| cannot_write(&self.path))
    }

    pub fn add_json(&mut self, value: &impl Serialize) -> Result<()> {
        self.add_with(|line| write_json(line, value))
    }

    fn add_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let mut line = take(&mut self.rendered);
        line.clear();
        write(&mut line);
        self.add(&line)?;
        self.rendered = line;
        Ok(())
    }

    pub fn finish(mut self) -> Result<PathBuf> {
        self.file.flush().with_context(|| cannot_write(&self.path))?;
        Ok(self.path)
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// An output folder that is being written.
pub struct Output {
    folder: PathBuf,
    topics: Vec<(Target, Lines)>,
    outcomes: OutcomeFile,
    capture: CaptureWriter<BufWriter<File>>,
    latency: Lines,
    records: u64,
}

impl Output {
    /// The capture's name in the folder.
    pub const CAPTURE: &str = "capture.msgx";
    /// The name of the file of live flights.
    pub const FLIGHTS: &str = "flights.jsonl";
    /// The name of the file of outcomes.
    pub const MESSAGES: &str = "messages.jsonl";
    const REFERENCE: &str = "reference.jsonl";

    /// Every file that a run writes.
    pub fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
        let names = [Self::CAPTURE, Self::FLIGHTS, Self::MESSAGES, Self::REFERENCE, latency::FILE_NAME];
        names
            .into_iter()
            .map(|name| folder.join(name))
            .chain(Target::topics().map(|target| Self::topic(folder, target)))
    }

    /// The capture that a path means: that of an output folder, or the file itself.
    pub fn capture_at(path: &Path) -> PathBuf {
        if path.is_dir() { path.join(Self::CAPTURE) } else { path.to_owned() }
    }

    /// The file of a topic.
    pub fn topic(folder: &Path, target: Target) -> PathBuf {
        folder.join(format!("topics/{target}.jsonl"))
    }

    /// Creates the files, in place of any of the same names, for a run from this snapshot.
    pub fn create(folder: &Path, start: &Snapshot) -> Result<Self> {
        let topics = folder.join("topics");
        fs::create_dir_all(&topics).with_context(|| cannot_write(&topics))?;
        // A run that fails must not leave an earlier run's results looking like its own.
        [Self::FLIGHTS, Self::REFERENCE].into_iter().for_each(|name| drop(fs::remove_file(folder.join(name))));
        let topics = Target::topics().map(|target| Ok((target, Lines::create(Self::topic(folder, target))?)));
        Ok(Self {
            folder: folder.to_owned(),
            topics: topics.collect::<Result<_>>()?,
            outcomes: OutcomeFile::create(folder.join(Self::MESSAGES))?,
            capture: CaptureWriter::create(&folder.join(Self::CAPTURE), &pack(start)?)?,
            latency: Lines::create(folder.join(latency::FILE_NAME))?,
            records: 0,
        })
    }

    /// Writes the final state, and ends every file.
    pub fn finish(self, end: &Snapshot) -> Result<Tally> {
        let (mut flights, mut reference) =
            (Lines::create(self.folder.join(Self::FLIGHTS))?, Lines::create(self.folder.join(Self::REFERENCE))?);
        end.state.live_flights().try_for_each(|flight| flights.add_with(|line| flight.record().write(line)))?;
        let mut records =
            end.state.reference.iter().filter_map(|(key, held)| held.record(key, end.rules.publish_personal_data));
        records.try_for_each(|record| reference.add_json(&record))?;
        for file in self.topics.into_iter().map(|(_, file)| file).chain([flights, reference, self.latency]) {
            file.finish()?;
        }
        let rows = self.outcomes.finish(&end.state)?;
        self.capture.finish().with_context(|| cannot_write(&self.folder.join(Self::CAPTURE)))?;
        Ok(Tally { rows, records: self.records, flights: end.state.live_flights().count() as u64 })
    }
}

impl Consumer for Output {
    fn commit(&mut self, commit: &Commit, new_rules: Option<&Rules>) -> Result<()> {
        self.capture
            .add(&Frame::pack(commit, new_rules)?)
            .with_context(|| cannot_write(&self.folder.join(Self::CAPTURE)))?;
        for (target, file) in &mut self.topics {
            let records = &commit.segments[*target as usize].records;
            records.iter().try_for_each(|record| file.add(&record.value))?;
            self.records += records.len() as u64;
        }
        commit.outcomes.iter().try_for_each(|outcome| self.outcomes.add(outcome))
    }

    fn interval(&mut self, latencies: &Histograms, start: Micros, end: Micros) -> Result<()> {
        latency::write_interval(&mut self.latency.file, latencies, start, end)
    }
}
