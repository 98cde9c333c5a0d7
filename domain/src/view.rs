//! What the incremental views read of a flight, and what they find.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Text;
use crate::alert::OpenAlert;
use crate::flight::{Direction, FlightId, Resource, Use};
use crate::textual::named;

/// One fact about a live flight that a view reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ViewInput {
    /// What links it to other flights.
    Movement(Movement),
    /// A resource that it occupies.
    Claim(Claim),
}

/// What links a live flight to other flights.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Movement {
    /// The flight.
    pub flight: FlightId,
    /// Its master if it is a code-share, and otherwise itself.
    pub master: FlightId,
    /// Arrival or departure.
    pub direction: Direction,
    /// The flight that its `TAID` names.
    pub partner: Option<FlightId>,
    /// Its `RENO`.
    pub registration: Option<Text>,
    /// Its scheduled time in seconds, if an aircraft really moves: not for a code-share or a cancelled flight.
    pub moves_at: Option<i64>,
}

/// A flight's hold on an exclusive resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Claim {
    /// When, and by whom.
    pub stay: Stay,
    /// The resource.
    pub resource: Resource,
}

/// A use of a resource for a half-open window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stay {
    /// The window's start, in seconds.
    pub start: i64,
    /// The window's end, in seconds.
    pub end: i64,
    /// Whose it is.
    pub used: Use,
    /// The flight's master if it is a code-share, and otherwise the flight.
    pub master: FlightId,
}

/// A resource, and the two occupations that overlap on it, each named by its lowest flight.
pub type ConflictKey = (Resource, FlightId, FlightId);

/// The arrival and the departure of a turnaround.
pub type LinkKey = (FlightId, FlightId);

named! {
    /// How a turnaround is known.
    Confidence {
        /// From the aircraft's next movement.
        Estimated = "estimated",
        /// From a `TAID`.
        Confirmed = "confirmed",
    }
}

/// One piece of evidence from the views. A conflict or a link is open while any remains.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Finding {
    /// Two uses of a resource overlap.
    Overlap(ConflictKey, [Use; 2]),
    /// Two flights form a turnaround.
    Link(LinkKey, Confidence, Option<Text>),
}

/// A conflict, as `ResourceConflictDetected` reports it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Conflict {
    /// Such as `stand_012`.
    pub resource_id: Text,
    /// Such as `Stand`.
    pub resource_type: crate::flight::ResourceType,
    /// Always `time_overlap`.
    pub conflict_type: Text,
    /// The allocations that overlapped when the conflict began.
    pub affected_allocations: Vec<Text>,
    /// Their flights, lowest id first.
    pub affected_flights: Vec<FlightId>,
    /// The rule that found it.
    pub rule_ref: Text,
    /// The alert that stays open as long as the conflict does.
    pub alert_id: Text,
}

/// A conflict that has been announced and has not ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OpenConflict {
    /// What was reported.
    pub conflict: Conflict,
    /// Its alert.
    pub alert: OpenAlert,
}

/// A turnaround, as `TurnaroundLinked` reports it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    /// Made of the two flights' ids.
    pub turnaround_id: Text,
    /// The arrival.
    pub arrival_flight_id: FlightId,
    /// The departure.
    pub departure_flight_id: FlightId,
    /// The arrival's registration, or else the departure's.
    pub tail_number: Option<Text>,
    /// How the link is known.
    pub link_confidence: Confidence,
}

/// The id of the turnaround of these two flights.
pub fn turnaround_id((arrival, departure): LinkKey) -> Text {
    compact_str::format_compact!("ta_{arrival}_{departure}")
}

/// The seconds of a time as state holds it.
pub(crate) fn seconds(text: &str) -> Option<i64> {
    text.parse::<Timestamp>().ok().map(Timestamp::as_second)
}
