//! A message, decoded.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Value;
use crate::flight::FlightId;
use crate::outcome::Failure;
use crate::time::Day;
use crate::{Few, Text};

/// A 128-bit digest, in two halves so that it packs tightly in tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(pub [u64; 2]);

impl From<u128> for Digest {
    fn from(digest: u128) -> Self {
        Self([(digest >> 64) as u64, digest as u64])
    }
}

impl From<Digest> for u128 {
    fn from(Digest([high, low]): Digest) -> Self {
        u128::from(high) << 64 | u128::from(low)
    }
}

/// A message's `TYPE` and `STYP`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Kind {
    /// `TYPE`.
    pub message_type: Text,
    /// `STYP`.
    pub subtype: Text,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.message_type, self.subtype)
    }
}

/// A message's `META`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// `SNDR`.
    pub sender: Text,
    /// `SEQN`.
    pub sequence: Text,
    /// `DTTM`, in UTC.
    pub sent_at: Text,
    /// `TYPE` and `STYP`.
    pub kind: Kind,
}

/// What the decoder made of a row. A failure is a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Decoded {
    /// A message to apply.
    Message(Message),
    /// Not applicable, with its type and subtype if they could be read.
    Failed(Failure, Option<Kind>),
    /// Not for us, for this reason.
    Withheld(String),
}

/// A message that can be applied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// Its `META`.
    pub header: Header,
    /// Covers the header and the decoded body, so spelling does not count.
    pub digest: Digest,
    /// The JSON body of each of its `msg` records.
    pub parts: Few<Bytes>,
    /// Whether an optional value was left out because it could not be read.
    pub unreadable_value: bool,
    /// What it does.
    pub content: Content,
}

/// What a message does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// `FLOP`, or `SCHD` `DEL`: changes part of each flight.
    Updates(Few<Update>),
    /// `SCHD`: each record stands for a whole flight.
    Schedule(Vec<ScheduleRecord>),
    /// Reference data or a season: records by key.
    Reference(ReferenceAction, Vec<(Text, Value)>),
}

/// A change to part of a flight.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Update {
    /// The flight.
    pub flight: FlightId,
    /// Each field that it sets, merges into or, with `None`, clears.
    pub writes: Few<(Text, Option<Value>)>,
    /// Whether it deletes the flight.
    pub deletes: bool,
}

/// A whole flight.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScheduleRecord {
    /// The flight.
    pub flight: FlightId,
    /// The operation day of its `SODT`.
    pub day: Day,
    /// Its SIS data, without empty values.
    pub fields: Value,
}

/// What a reference message does with its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReferenceAction {
    /// They are the type's whole set.
    Replace,
    /// They are added or replaced.
    Upsert,
    /// They are deleted.
    Delete,
}
