//! A flight's state, and the rules by which messages in any order give the state of messages in order.
//!
//! Every write carries its row's id, and loses to a write with a higher one. A schedule record that is not the
//! flight's first is a *floor*: whatever was written below it is gone.

mod allocation;
mod facts;
mod field;
mod fields;
mod history;

use std::str::FromStr;
use std::sync::Arc;

use compact_str::ToCompactString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

pub use allocation::{Allocation, RESOURCE_LISTS, Resource, ResourceType, Use, Window};
pub use facts::{Fact, Facts};
pub use history::{Finished, Step, Steps};

use crate::Text;
use crate::outcome::Failure;
use crate::record::{HEADER_BYTES, reopen_json, write_json};
use crate::row::RowId;
use crate::sis::{ScheduleRecord, Update, Value, limits};
use crate::textual::textual;
use crate::time::{Day, Micros};
use fields::Fields;

/// A `FLID`: the AODB's number for one arrival or one departure. A string in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct FlightId(pub u64);
textual!(FlightId, { "type": "string", "pattern": "^[0-9]+$" });

impl From<FlightId> for Text {
    fn from(id: FlightId) -> Self {
        id.0.to_compact_string()
    }
}

impl FromStr for FlightId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

/// `MVIN`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Direction {
    /// `A`.
    Arrival,
    /// `D`.
    Departure,
}

impl Direction {
    /// Reads an `MVIN`.
    pub fn from_code(code: &str) -> Option<Self> {
        match code {
            "A" => Some(Self::Arrival),
            "D" => Some(Self::Departure),
            _ => None,
        }
    }
}

/// The carrier, number and day that a flight's legs share.
pub type Service = (Day, Text, Text);

/// All that is remembered of one `FLID`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flight {
    /// The `FLID`.
    pub id: FlightId,
    /// Its operation day. `None` until a schedule record names it.
    pub day: Option<Day>,
    /// Rises by one with each message or decision that changes what is published.
    pub version: u64,
    /// Whether it has been deleted.
    pub deleted: bool,
    /// When it last changed.
    pub changed_at: Micros,
    /// The service under which it was first imported, and its leg number there.
    pub leg: Option<Arc<(Service, u32)>>,
    /// Facts that an operator has set or, with `None`, hidden.
    pub overrides: Vec<(Fact, Option<Text>)>,
    fields: Fields,
    /// The last row that deleted it or named it in a schedule record.
    presence_writer: RowId,
    /// The lowest row with a schedule record for it.
    first_record: Option<RowId>,
    /// The highest row with a schedule record for it that is not the lowest.
    floor: RowId,
    /// The lowest download that listed it.
    first_download: Option<RowId>,
}

/// A flight as `schd`, Redis, `flights.jsonl` and the API show it.
#[derive(JsonSchema)]
pub struct FlightRecord<'a> {
    #[serde(flatten)]
    header: RecordHeader,
    /// Its SIS data.
    #[schemars(with = "std::collections::BTreeMap<String, Value>")]
    fields: &'a Fields,
    /// The published facts. One that is unset is absent.
    #[schemars(rename = "facts", with = "std::collections::BTreeMap<Fact, String>")]
    flight: &'a Flight,
}

impl FlightRecord<'_> {
    /// Appends its JSON, in which the fields are already rendered.
    pub fn write(&self, bytes: &mut Vec<u8>) {
        write_json(bytes, &self.header);
        reopen_json(bytes, "fields");
        self.fields.write_json(bytes);
        bytes.extend_from_slice(b",\"facts\":");
        write_json(bytes, &self.flight.facts());
        bytes.push(b'}');
    }
}

/// For serde_json alone, which takes JSON as it is.
impl Serialize for FlightRecord<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut json = Vec::with_capacity(self.fields.json_bytes() + HEADER_BYTES);
        self.write(&mut json);
        serde_json::from_slice::<&RawValue>(&json).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

#[derive(Serialize, JsonSchema)]
struct RecordHeader {
    /// The `FLID`.
    flight_id: FlightId,
    /// The operation day.
    op_date: Option<Day>,
    /// Rises by one with each change.
    version: u64,
    /// Whether the flight has been deleted.
    deleted: bool,
}

impl Flight {
    /// A flight of which nothing is known yet.
    pub fn new(id: FlightId) -> Self {
        Self { id, ..Self::default() }
    }

    /// Whether a schedule record has named it and it has not been deleted since.
    pub fn is_live(&self) -> bool {
        self.is_named() && !self.deleted
    }

    /// Whether a schedule record has named it. Until then it is known only from updates.
    pub fn is_named(&self) -> bool {
        self.day.is_some()
    }

    /// A copy of the value of a field.
    pub fn value(&self, name: &str) -> Option<Value> {
        self.fields.value(name)
    }

    /// The text of a field.
    #[inline]
    pub fn text(&self, name: &str) -> Option<&str> {
        self.fields.text(name)
    }

    /// The entries of a list.
    pub fn entries(&self, name: &str) -> &[Value] {
        self.fields.entries(name)
    }

    /// The bytes that its fields take in a record.
    pub(crate) fn json_bytes(&self) -> usize {
        self.fields.json_bytes()
    }

    /// Arrival or departure, once a schedule record has said.
    pub fn direction(&self) -> Option<Direction> {
        self.fields.direction
    }

    /// The flight that a field such as `TAID` names.
    pub fn reference(&self, name: &str) -> Option<FlightId> {
        self.text(name)?.parse().ok()
    }

    /// The flight as users see it.
    pub fn record(&self) -> FlightRecord<'_> {
        let Self { id, day, version, deleted, .. } = *self;
        let header = RecordHeader { flight_id: id, op_date: day, version, deleted };
        FlightRecord { header, fields: &self.fields, flight: self }
    }

    /// Whether a field's value differs from that in `before`.
    pub(crate) fn differs_in(&self, name: &str, before: &Self) -> bool {
        self.fields.json_of(name) != before.fields.json_of(name)
    }

    /// The names of its fields, and of those that were cleared.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.names()
    }

    /// Applies the update in row `writer`. After a failure the flight must be dropped.
    pub(crate) fn update(&mut self, update: Update, writer: RowId) -> Result<(), Failure> {
        if update.deletes {
            self.set_deleted(true, writer);
        }
        for (name, value) in update.writes.into_iter().filter(|_| writer >= self.floor) {
            // A late schedule record can have left more than the limit, and those may still be updated.
            let mut grown_to = 0;
            self.fields.write(name.clone(), |field| {
                let next = field.after_update(value, writer)?;
                if next.entry_writers.len() > field.entry_writers.len() {
                    grown_to = next.entry_writers.len();
                }
                Some(next)
            });
            limits::check_entries(self.id, &name, grown_to)?;
        }
        Ok(())
    }

    /// Applies the schedule record in row `writer`.
    pub(crate) fn schedule(&mut self, record: ScheduleRecord, writer: RowId) {
        self.set_deleted(false, writer);
        if let Some(first) = self.first_record {
            self.floor = self.floor.max(first.max(writer));
            self.fields = self.fields.iter().filter_map(|field| field.above(self.floor, writer)).collect();
        }
        self.first_record = Some(self.first_record.map_or(writer, |first| first.min(writer)));
        if writer >= self.floor {
            self.day = Some(record.day);
            let mut members = record.fields.into_members();
            // In this order each is added at the end.
            members.sort_unstable_by(|one, other| one.0.cmp(&other.0));
            for (name, value) in members {
                self.fields.write(name, |field| field.after_replacement(Some(value), writer));
            }
        }
    }

    pub(crate) fn set_deleted(&mut self, deleted: bool, writer: RowId) {
        if writer >= self.presence_writer {
            (self.deleted, self.presence_writer) = (deleted, writer);
        }
    }

    /// Notes that the download in row `writer` lists it.
    pub(crate) fn list_in_download(&mut self, writer: RowId) {
        self.first_download = Some(self.first_download.map_or(writer, |first| first.min(writer)));
    }

    /// Whether the download in row `writer` deletes it, if the flight is in that download's scope.
    pub(crate) fn is_omitted_by(&self, writer: RowId) -> bool {
        self.first_download.is_some_and(|first| first < writer) && self.presence_writer < writer
    }
}
