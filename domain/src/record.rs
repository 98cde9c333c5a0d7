//! What leaves the exchange: targets, their records, and the two record shapes that are not events.

use std::cell::RefCell;
use std::sync::Arc;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twox_hash::{XxHash3_64, XxHash3_128};
use uuid::Uuid;

use crate::Text;
use crate::blocks::Blocks;
use crate::flight::Flight;
use crate::outcome::Flag;
use crate::row::RowId;
use crate::rules::Rules;
use crate::textual::named;
use crate::time::Micros;

named! {
    /// A destination with an order of its own. Stored formats know each by its place, so a new one goes last.
    Target {
        /// Each succeeded message.
        Msg = "msg",
        /// The latest state of changed flights.
        Schd = "schd",
        /// Events about flights and their facts.
        FlightEvents = "aodb.flight.events",
        /// Events about allocations and conflicts.
        ResourceEvents = "aodb.resource.events",
        /// Alerts.
        AlertEvents = "aodb.alert.events",
        /// Reviews and manual decisions.
        ReviewEvents = "aodb.review.events",
        /// The marks on the mailbox's rows.
        Marks = "marks",
        /// Requests to the AODB.
        Requests = "requests",
    }
}

impl Target {
    /// Whether it is a Kafka topic, or the file that stands for one.
    pub fn is_topic(self) -> bool {
        !matches!(self, Self::Marks | Self::Requests)
    }

    /// The targets that are topics.
    pub fn topics() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|target| target.is_topic())
    }
}

/// One value for each target, indexed by `target as usize`.
pub type PerTarget<T> = [T; Target::ALL.len()];

/// The bytes that a target receives. They never change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// When it was decided.
    pub at: Micros,
    /// When its cause was read.
    pub since: Micros,
    /// The partition key; for a request, the routing id.
    pub key: Text,
    /// One line of JSON.
    pub value: Bytes,
}

/// How far a target's records have come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// The number of records so far, which is the number that the next one gets.
    pub count: u64,
    /// Rolls over every record so far.
    pub digest: u64,
}

impl Head {
    /// The head after one more record.
    pub fn after(self, record: &Record) -> Self {
        // Hashing the value without a seed spares XXH3 from deriving a secret for each record.
        let digest = XxHash3_64::oneshot_with_seed(
            self.digest.rotate_left(1) ^ XxHash3_64::oneshot(&record.value),
            record.key.as_bytes(),
        );
        Self { count: self.count + 1, digest }
    }
}

/// Consecutive records of one target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment {
    /// The number of the first.
    pub first: u64,
    /// The records.
    pub records: Vec<Record>,
}

impl Segment {
    /// The number after the last record's.
    pub fn end(&self) -> u64 {
        self.first + self.records.len() as u64
    }
}

/// The value of a record for [`Target::Marks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The row to mark.
    pub row: RowId,
    /// It is marked only if it still has this checksum.
    pub fingerprint: u32,
}

/// The value of a record for [`Target::Requests`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outbound {
    /// The request that it belongs to.
    pub request: u64,
    /// The document for `COUTMSGS`.
    pub xml: String,
}

/// A `msg` record without its body.
#[derive(Serialize, JsonSchema)]
pub(crate) struct MsgHeader<'a> {
    /// The same on every resend; consumers drop repeats by it.
    pub event_id: Uuid,
    /// The mailbox id.
    pub id: u64,
    /// `SNDR`.
    pub sender: &'a str,
    /// `SEQN`.
    pub sequence: &'a str,
    /// `DTTM`, in UTC.
    pub sent_at: &'a str,
    /// `TYPE`.
    #[serde(rename = "type")]
    pub message_type: &'a str,
    /// `STYP`.
    pub subtype: &'a str,
    /// What a consumer must know about the message.
    pub flags: &'a [Flag],
    /// Which part of the message this is, from 1.
    pub part: usize,
    /// How many parts there are.
    pub parts: usize,
}

/// A `schd` record without its flights.
#[derive(Serialize, JsonSchema)]
pub(crate) struct SchdHeader {
    /// The same on every resend; consumers drop repeats by it.
    pub event_id: Uuid,
    /// The end of the window in which the flights changed.
    pub window_end: Micros,
}

/// Room that a record's header may take beside its body.
pub(crate) const HEADER_BYTES: usize = 2048;

/// The room for a body in a record of this size.
pub(crate) fn body_room(record_bytes: usize) -> usize {
    record_bytes.saturating_sub(HEADER_BYTES)
}

/// Appends a value that cannot fail to serialize.
pub fn write_json(bytes: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    sonic_rs::to_writer(bytes, value).expect("records have only text keys");
}

/// Renders a value into a buffer of about the size that it needs.
pub(crate) fn json(value: &impl Serialize, expected_bytes: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(expected_bytes);
    write_json(&mut bytes, value);
    bytes
}

/// Begins one more member of the object that `bytes` ends with, for JSON that is already rendered.
pub(crate) fn reopen_json(bytes: &mut Vec<u8>, name: &str) {
    bytes.pop();
    [b",\"", name.as_bytes(), b"\":"].into_iter().for_each(|piece| bytes.extend_from_slice(piece));
}

/// The value that `write` renders for a record of `target`.
///
/// Each target has its own blocks, so that one that is behind keeps no other's records in memory.
pub(crate) fn rendered(target: Target, write: impl FnOnce(&mut Vec<u8>)) -> Bytes {
    thread_local!(static BLOCKS: RefCell<PerTarget<Blocks>> = RefCell::default());
    BLOCKS.with_borrow_mut(|blocks| blocks[target as usize].render(write))
}

/// The value of a `msg` record.
pub(crate) fn msg_value(header: &MsgHeader<'_>, body: &[u8]) -> Bytes {
    rendered(Target::Msg, |bytes| {
        write_json(bytes, header);
        reopen_json(bytes, "body");
        bytes.extend_from_slice(body);
        bytes.push(b'}');
    })
}

/// A version 8 UUID that depends on nothing but `seed` and `position`.
pub(crate) fn derived_id(seed: u128, position: u64) -> Uuid {
    let mut bytes = [0; 24];
    bytes[..16].copy_from_slice(&seed.to_le_bytes());
    bytes[16..].copy_from_slice(&position.to_le_bytes());
    uuid::Builder::from_custom_bytes(XxHash3_128::oneshot(&bytes).to_le_bytes()).into_uuid()
}

/// The `schd` records of a window that opened at `since` and closes at `end`, split by count and by bytes.
pub fn schd_records<'a>(
    flights: impl Iterator<Item = &'a Arc<Flight>>,
    since: Micros,
    end: Micros,
    rules: &Rules,
) -> Vec<Record> {
    let (mut flights, mut records) = (flights.peekable(), Vec::new());
    while let Some(first) = flights.peek() {
        let seed = u128::from(first.id.0) << 64 | u128::from(first.version);
        let header = SchdHeader { event_id: derived_id(seed, end.0), window_end: end };
        let value = rendered(Target::Schd, |bytes| {
            write_json(bytes, &header);
            reopen_json(bytes, "flights");
            for count in 0..rules.flush_limit {
                let (Some(flight), before) = (flights.peek(), bytes.len()) else { break };
                bytes.push(if count == 0 { b'[' } else { b',' });
                flight.record().write(bytes);
                // A flight that is too large even alone goes alone, for the broker to judge.
                if count > 0 && bytes.len() + 2 > rules.max_record_bytes {
                    bytes.truncate(before);
                    break;
                }
                flights.next();
            }
            bytes.extend_from_slice(b"]}");
        });
        records.push(Record { at: end, since, key: Target::Schd.name().into(), value });
    }
    records
}
