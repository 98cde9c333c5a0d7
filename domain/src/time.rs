//! The engine clock, and the airport's calendar.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::{Date, DateTime};
use jiff::fmt::StdFmtWrite;
use jiff::fmt::temporal::DateTimePrinter;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Text;
use crate::textual::textual;

/// A reading of the engine clock: microseconds since the Unix epoch. RFC 3339 in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Micros(pub u64);
textual!(Micros, { "type": "string", "format": "date-time" });

impl Micros {
    /// The earliest later reading.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// The first multiple of `period` after this reading.
    pub fn next_multiple_of(self, period: Duration) -> Self {
        Self(self.next().0.next_multiple_of(micros_in(period).max(1)))
    }

    /// The same instant, for calendar arithmetic.
    pub fn timestamp(self) -> Timestamp {
        i64::try_from(self.0).ok().and_then(|micros| Timestamp::from_microsecond(micros).ok()).unwrap_or(Timestamp::MAX)
    }
}

fn micros_in(duration: Duration) -> u64 {
    duration.as_micros().try_into().unwrap_or(u64::MAX)
}

impl From<Timestamp> for Micros {
    /// An instant before 1970 becomes the epoch.
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_microsecond().try_into().unwrap_or(0))
    }
}

impl Add<Duration> for Micros {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(micros_in(duration)))
    }
}

impl Sub<Duration> for Micros {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(micros_in(duration)))
    }
}

impl Sub for Micros {
    type Output = Duration;

    /// Zero if `earlier` is not earlier.
    fn sub(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

impl From<Micros> for Text {
    fn from(time: Micros) -> Self {
        utc_text(time.timestamp())
    }
}

impl FromStr for Micros {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, jiff::Error> {
        text.parse::<Timestamp>().map(Self::from)
    }
}

/// A place in the total order of work: a clock reading, and the step among those taken at that reading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    /// The clock reading.
    pub at: Micros,
    /// Orders work at one reading. It never reaches an output.
    pub step: u64,
}

impl From<Micros> for Stamp {
    fn from(at: Micros) -> Self {
        Self { at, step: 0 }
    }
}

/// A value with its place in the order of work.
pub type Stamped<T> = (Stamp, T);

/// An empty list with room for the next page, which will be much like the one that filled `last`.
pub fn room_like<T>(last: &[Stamped<T>]) -> Vec<Stamped<T>> {
    Vec::with_capacity(last.len().min(4096) * 5 / 4)
}

/// An operation day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(inline, extend("format" = "date"))]
pub struct Day(#[schemars(with = "String")] pub Date);

impl Day {
    /// How many days lie between the two, whichever is earlier.
    pub fn distance(self, other: Self) -> u64 {
        self.0.duration_until(other.0).as_hours().unsigned_abs() / 24
    }
}

impl fmt::Display for Day {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// An IANA time zone from the database built into the binary, so that every machine reads times alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Zone(pub TimeZone);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let zone = TimeZoneDatabase::bundled().get(&name);
        zone.map(Self).map_err(|_| format!("{name:?} is not an IANA time zone such as Asia/Shanghai"))
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.0.iana_name().unwrap_or("UTC").to_owned()
    }
}

/// The airport's zone, and the hour at which its operation day begins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calendar {
    /// The zone of every time on the wire.
    pub zone: Zone,
    /// The local hour at which a day begins.
    pub cutoff_hour: u8,
}

impl Calendar {
    /// The instant of a local time. One that a clock change repeats or skips is read with the offset before the change.
    pub fn instant(&self, local: DateTime) -> Option<Timestamp> {
        self.zone.0.to_timestamp(local).ok()
    }

    /// The local time of an instant.
    pub fn local(&self, instant: Timestamp) -> DateTime {
        self.zone.0.to_datetime(instant)
    }

    /// The operation day that holds an instant.
    pub fn day_of(&self, instant: Timestamp) -> Day {
        Day(self.local(instant).saturating_sub(SignedDuration::from_hours(self.cutoff_hour.into())).date())
    }
}

/// The RFC 3339 form in which state holds a time. Whole seconds in this form sort as text.
pub fn utc_text(instant: Timestamp) -> Text {
    let mut text = Text::default();
    DateTimePrinter::new().print_timestamp(&instant, StdFmtWrite(&mut text)).expect("memory takes any write");
    text
}
