//! The event stream: the envelope, and the cause from which each event takes its id.

mod payloads;

use compact_str::format_compact;
use schemars::JsonSchema;
use serde::Serialize;
use twox_hash::XxHash3_128;
use uuid::Uuid;

pub use payloads::*;

use crate::Text;
use crate::outcome::Flag;
use crate::record::{Record, Target, derived_id, rendered, write_json};
use crate::row::RowId;
use crate::rules::Source;
use crate::time::Micros;

/// Raised only by a change that breaks consumers.
pub const SCHEMA_VERSION: u32 = 1;

const ROW_PREFIX: &str = "msg_";

/// The payload of one event type.
pub trait Event: Serialize + JsonSchema {
    /// The `event_type`.
    const TYPE: &'static str;
    /// Its topic.
    const TOPIC: Target;
    /// The `aggregate_type`.
    const AGGREGATE: &'static str;

    /// The partition key, and the `aggregate_id`.
    fn ids(&self) -> (Text, Text);
}

/// What every event has.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Envelope<'a, Payload> {
    /// The same on every resend and replay; consumers drop repeats by it.
    event_id: &'a str,
    /// Names the payload's shape.
    event_type: &'static str,
    /// Raised only by a change that breaks consumers.
    schema_version: u32,
    /// The message's `DTTM`, or the time of the command or timer.
    occurred_at: &'a str,
    /// When the exchange decided it.
    produced_at: &'a str,
    /// Who produced it.
    source: &'a Source,
    /// Equals `event_id`.
    idempotency_key: &'a str,
    /// The mailbox row, command or timer behind it.
    correlation_id: &'a str,
    /// The type of the thing that it is about.
    aggregate_type: &'static str,
    /// That thing's id.
    aggregate_id: &'a str,
    /// How far to trust it.
    quality: Quality<'a>,
    /// What happened.
    payload: &'a Payload,
}

/// How far to trust an event.
#[derive(Serialize, JsonSchema)]
struct Quality<'a> {
    /// `disputed` if that flag is set, and otherwise `confirmed`.
    confidence: &'static str,
    /// Each changes the event's meaning.
    flags: &'a [Flag],
}

/// The row, command or timer behind one decision. It numbers that decision's records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    /// Such as `msg_7`.
    pub name: Text,
    /// When it is decided.
    pub at: Micros,
    /// When it was read.
    pub since: Micros,
    /// The flags of all its records.
    pub flags: Vec<Flag>,
    /// A message's `DTTM`.
    sent_at: Option<Text>,
    /// `at` as text, once an event has needed it.
    produced_at: Text,
    seed: u128,
    position: u64,
}

impl Cause {
    /// A command or timer, named by what it is and its time.
    pub fn timed(what: &str, at: Micros) -> Self {
        let name = format_compact!("{what}_{}", at.0);
        let seed = XxHash3_128::oneshot(name.as_bytes());
        Self { name, at, since: at, flags: Vec::new(), sent_at: None, produced_at: Text::default(), seed, position: 0 }
    }

    /// A row. `content` tells it from any other row with its id.
    pub(crate) fn row(row: RowId, content: u128, sent_at: Option<Text>, at: Micros, since: Micros) -> Self {
        let seed = content ^ (u128::from(row.generation) << 64 | u128::from(row.id));
        let name = Self::name_of(row);
        Self { name, at, since, flags: Vec::new(), sent_at, produced_at: Text::default(), seed, position: 0 }
    }

    /// The name of a row as a cause.
    pub fn name_of(row: RowId) -> Text {
        Text::from(ROW_PREFIX) + &Text::from(row)
    }

    /// The row in a cause's name, unless the cause is a command or a timer.
    pub fn row_in(name: &str) -> Option<&str> {
        name.strip_prefix(ROW_PREFIX)
    }

    /// Makes the ids to come unlike those that the same row gives at any other time.
    pub(crate) fn reseed(&mut self, at: Micros) {
        self.seed ^= u128::from(at.0) << 64;
    }

    /// The next id of this decision.
    pub fn next_id(&mut self) -> Uuid {
        self.position += 1;
        derived_id(self.seed, self.position)
    }

    /// A new id for something that opens now, such as `alert_…`.
    pub fn next_name(&mut self, prefix: &str) -> Text {
        format_compact!("{prefix}_{:016x}", self.next_id().as_u64_pair().0)
    }

    /// A record of this decision.
    pub(crate) fn record(&self, key: Text, value: impl Into<bytes::Bytes>) -> Record {
        Record { at: self.at, since: self.since, key, value: value.into() }
    }

    /// The next event of this decision.
    pub fn event<E: Event>(&mut self, payload: &E, source: &Source) -> (Target, Record) {
        if self.produced_at.is_empty() {
            self.produced_at = self.at.into();
        }
        let mut id = Uuid::encode_buffer();
        let event_id = &*self.next_id().hyphenated().encode_lower(&mut id);
        let (key, aggregate_id) = payload.ids();
        let confidence = if self.flags.contains(&Flag::Disputed) { "disputed" } else { "confirmed" };
        let envelope = Envelope {
            event_id,
            event_type: E::TYPE,
            schema_version: SCHEMA_VERSION,
            occurred_at: self.sent_at.as_deref().unwrap_or(&self.produced_at),
            produced_at: &self.produced_at,
            source,
            idempotency_key: event_id,
            correlation_id: &self.name,
            aggregate_type: E::AGGREGATE,
            aggregate_id: &aggregate_id,
            quality: Quality { confidence, flags: &self.flags },
            payload,
        };
        (E::TOPIC, self.record(key, rendered(E::TOPIC, |bytes| write_json(bytes, &envelope))))
    }
}
