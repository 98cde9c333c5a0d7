//! A topic as a consumer sees it who drops repeated `event_id`s.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use twox_hash::XxHash3_64;

use crate::Kafka;

/// The head of a `msg` record.
#[derive(Clone, Debug, Deserialize)]
pub struct Msg {
    /// The mailbox id.
    pub id: u64,
    /// Which part of the message it is, from 1.
    pub part: u32,
    /// How many parts there are.
    pub parts: u32,
    /// Its flags.
    pub flags: Vec<String>,
}

impl Msg {
    /// Reads a record as far as its body, which is most of its bytes.
    pub fn of(value: &str) -> Result<Self> {
        let (head, _) = value.split_once(",\"body\":").context("a msg record has no body")?;
        Ok(serde_json::from_str(&format!("{head}}}"))?)
    }

    /// Whether it may come after its successors.
    pub fn is_out_of_turn(&self) -> bool {
        self.flags.iter().any(|flag| flag == "late" || flag == "requeued")
    }
}

/// The first appearance of each record in a topic. It keeps digests, so a topic need not fit in memory.
#[derive(Default)]
pub struct Seen {
    places: HashMap<u128, Place>,
    /// How many records first appeared in each partition.
    lengths: BTreeMap<i32, u64>,
    /// How many records were resends.
    pub repeats: u64,
}

struct Place {
    partition: i32,
    index: u64,
    digest: u64,
}

impl Seen {
    /// Reads all that a topic holds now, and hands over each first appearance. A resend must be identical.
    pub fn read(kafka: &Kafka, topic: &str, mut take: impl FnMut(String) -> Result<()>) -> Result<Self> {
        let (count, mut seen) = (kafka.count(topic)?, Self::default());
        if count == 0 {
            return Ok(seen);
        }
        let consumer = kafka.consumer(topic)?;
        for _ in 0..count {
            let record = consumer.next_record()?;
            let (partition, digest) = (record.partition, XxHash3_64::oneshot(record.value.as_bytes()));
            match seen.places.entry(event_id(&record.value)?) {
                Entry::Occupied(first) => {
                    let is_identical = (first.get().partition, first.get().digest) == (partition, digest);
                    ensure!(is_identical, "a resend on {topic} differs: {:.300}", record.value);
                    seen.repeats += 1;
                }
                Entry::Vacant(first) => {
                    let length = seen.lengths.entry(partition).or_default();
                    first.insert(Place { partition, index: *length, digest });
                    *length += 1;
                    take(record.value)?;
                }
            }
        }
        Ok(seen)
    }

    /// How many different records there are.
    pub fn count(&self) -> u64 {
        self.places.len() as u64
    }

    /// Checks that a file's lines are the last records of the partitions that they lie in, byte for byte and in
    /// order. Returns their number.
    pub fn check_ends_with(&self, file: &Path) -> Result<u64> {
        let (mut next, mut count) = (BTreeMap::new(), 0);
        for line in lines(file)? {
            let line = line?;
            count += 1;
            let fault = |what| format!("line {count} of {} {what}: {line:.300}", file.display());
            let place = self.places.get(&event_id(&line)?).with_context(|| fault("never reached Kafka"))?;
            ensure!(place.digest == XxHash3_64::oneshot(line.as_bytes()), fault("has other bytes in Kafka"));
            let due = next.insert(place.partition, place.index + 1);
            ensure!(due.is_none_or(|due| due == place.index), fault("has another place in Kafka"));
        }
        let reaches_the_end = next.iter().all(|(partition, end)| self.lengths[partition] == *end);
        ensure!(reaches_the_end, "Kafka has records after the end of {}", file.display());
        Ok(count)
    }
}

/// Every record begins with its `event_id`, so the rest need not be parsed.
fn event_id(value: &str) -> Result<u128> {
    let id = value.strip_prefix("{\"event_id\":\"").and_then(|rest| rest.get(..36));
    let id = id.with_context(|| format!("a record does not begin with its event_id: {value:.300}"))?;
    Ok(u128::from_str_radix(&id.replace('-', ""), 16)?)
}

/// The lines of a file.
pub fn lines(path: &Path) -> Result<impl Iterator<Item = Result<String>> + use<>> {
    let file = File::open(path).with_context(|| format!("opening {}", path.display()))?;
    Ok(BufReader::new(file).lines().map(|line| Ok(line?)))
}
