//! The fourteen event types: their payloads, topics and keys.

use schemars::JsonSchema;
use serde::Serialize;

use super::Event;
use crate::Text;
use crate::alert::{Alert, AlertType, Review};
use crate::flight::{Fact, FlightId, ResourceType, Window};
use crate::record::Target;
use crate::textual::named;
use crate::time::Day;
use crate::view::{Conflict, Link};

macro_rules! events {
    ($($name:literal: $payload:ty, $topic:ident, $aggregate:literal, |$it:ident| ($key:expr, $id:expr);)*) => {
        $(impl Event for $payload {
            const TYPE: &'static str = $name;
            const TOPIC: Target = Target::$topic;
            const AGGREGATE: &'static str = $aggregate;

            fn ids(&self) -> (Text, Text) {
                let $it = self;
                (Clone::clone(&$key).into(), Clone::clone(&$id).into())
            }
        })*

        /// The schema of each event type, by name.
        pub(crate) fn schemas() -> Vec<(&'static str, schemars::Schema)> {
            vec![$(($name, crate::schema::event::<$payload>())),*]
        }
    };
}

events! {
    "FlightImported": FlightImported<'_>, FlightEvents, "FlightOperation", |it| (it.flight_id, it.flight_id);
    "FlightRemoved": FlightRemoved, FlightEvents, "FlightOperation", |it| (it.flight_id, it.flight_id);
    "MilestoneObserved": MilestoneObserved<'_>, FlightEvents, "FlightOperation", |it| (it.flight_id, it.flight_id);
    "PublishedFactUpdated": PublishedFactUpdated<'_>, FlightEvents, "FlightOperation", |it| (it.flight_id, it.flight_id);
    "TurnaroundLinked": Link, FlightEvents, "Turnaround", |it| (it.arrival_flight_id, it.turnaround_id);
    "TurnaroundUnlinked": TurnaroundUnlinked<'_>, FlightEvents, "Turnaround", |it| (it.arrival_flight_id, it.turnaround_id);
    "ResourceAssigned": ResourceAssigned<'_>, ResourceEvents, "ResourceAllocation", |it| (it.flight_id, it.allocation_id);
    "ResourceReleased": ResourceReleased<'_>, ResourceEvents, "ResourceAllocation", |it| (it.flight_id, it.allocation_id);
    "ResourceConflictDetected": Conflict, ResourceEvents, "Resource", |it| (it.affected_flights[0], it.resource_id);
    "AlertRaised": Alert, AlertEvents, "Alert", |it| (it.alert_id, it.alert_id);
    "AlertCleared": AlertCleared<'_>, AlertEvents, "Alert", |it| (it.alert_id, it.alert_id);
    "ReviewTaskOpened": Review, ReviewEvents, "ReviewTask", |it| (it.target_aggregate_id, it.review_task_id);
    "ReviewTaskClosed": ReviewTaskClosed<'_>, ReviewEvents, "ReviewTask", |it| (it.target_aggregate_id, it.review_task_id);
    "ManualDecisionRecorded": ManualDecisionRecorded<'_>, ReviewEvents, "ManualDecision", |it| (it.target_aggregate_id, it.decision_id);
}

/// A schedule record first named a flight, or revived it. Its facts start empty.
#[derive(Serialize, JsonSchema)]
pub(crate) struct FlightImported<'a> {
    /// The `FLID`.
    pub flight_id: FlightId,
    /// Carrier, number, day and leg, such as `MU-1234-2026-04-13-1`.
    pub flight_key: &'a str,
    /// The operation day.
    pub op_date: Day,
    /// `ALCD`.
    pub carrier: &'a str,
    /// `FLNO` without the carrier.
    pub flight_number: &'a str,
    /// One more than the flights already imported with this carrier, number and day.
    pub leg_no: &'a str,
    /// The mailbox row.
    pub batch_id: &'a str,
}

named! {
    /// Why a flight is no longer live.
    Removal {
        /// A message deleted it, or a download left it out.
        Deleted = "deleted",
        /// It was finished, and went to the history.
        Archived = "archived",
    }
}

/// A flight is no longer live.
#[derive(Serialize, JsonSchema)]
pub(crate) struct FlightRemoved {
    /// The `FLID`.
    pub flight_id: FlightId,
    /// Why.
    pub reason: Removal,
}

/// The AODB gave a milestone a value, which need not become the published one.
#[derive(Serialize, JsonSchema)]
pub(crate) struct MilestoneObserved<'a> {
    /// Made of the row, the flight and the milestone.
    pub observation_id: &'a str,
    /// The `FLID`.
    pub flight_id: FlightId,
    /// The A-CDM name.
    pub milestone_type: Fact,
    /// The time.
    pub observed_value: &'a str,
    /// `SNDR` and `SEQN`.
    pub source_sequence: &'a str,
    /// The mailbox row.
    pub raw_message_ref: &'a str,
}

/// A published fact changed or cleared.
#[derive(Serialize, JsonSchema)]
pub(crate) struct PublishedFactUpdated<'a> {
    /// The `FLID`.
    pub flight_id: FlightId,
    /// The fact.
    pub field_name: Fact,
    /// Its value before.
    pub previous_value: Option<&'a str>,
    /// Its value now.
    pub current_value: Option<&'a str>,
    /// The mailbox row or manual decision.
    pub decision_ref: &'a str,
    /// The flight's version that holds the change.
    pub published_state_version: u64,
}

/// Two flights are no longer a turnaround.
#[derive(Serialize, JsonSchema)]
pub struct TurnaroundUnlinked<'a> {
    /// As `TurnaroundLinked` gave it.
    pub turnaround_id: &'a str,
    /// The arrival.
    pub arrival_flight_id: FlightId,
    /// The departure.
    pub departure_flight_id: FlightId,
}

/// An allocation is new, or its planned window changed.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ResourceAssigned<'a> {
    /// Stays the same while the flight keeps the resource.
    pub allocation_id: &'a str,
    /// Such as `stand_012`.
    pub resource_id: &'a str,
    /// Such as `Stand`.
    pub resource_type: ResourceType,
    /// The `FLID`.
    pub flight_id: FlightId,
    /// The turnaround that the flight's own `TAID` confirms at this moment.
    pub turnaround_id: Option<&'a str>,
    /// `hard` for an exclusive resource, and otherwise `soft`.
    pub lock_type: &'static str,
    /// Always `aodb`.
    pub assignment_source: &'static str,
    /// When it is planned for.
    pub validity_window: Window<'a>,
}

/// An allocation is gone.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ResourceReleased<'a> {
    /// As `ResourceAssigned` gave it.
    pub allocation_id: &'a str,
    /// Such as `stand_012`.
    pub resource_id: &'a str,
    /// Such as `Stand`.
    pub resource_type: ResourceType,
    /// The `FLID`.
    pub flight_id: FlightId,
}

/// An alert's cause is gone. For a conflict's alert, the conflict has ended.
#[derive(Serialize, JsonSchema)]
pub struct AlertCleared<'a> {
    /// As `AlertRaised` gave it.
    alert_id: &'a str,
    /// What it was about.
    alert_type: AlertType,
}

impl<'a> From<&'a Alert> for AlertCleared<'a> {
    fn from(alert: &'a Alert) -> Self {
        Self { alert_id: &alert.alert_id, alert_type: alert.alert_type }
    }
}

/// A review task has ended.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ReviewTaskClosed<'a> {
    /// As `ReviewTaskOpened` gave it.
    pub review_task_id: &'a str,
    /// The flight.
    pub target_aggregate_id: FlightId,
    /// The fact that was in question.
    pub field_name: Fact,
    /// The manual decision that ended it, or the row or job that removed the flight.
    pub decision_ref: &'a str,
}

named! {
    /// What an operator decided.
    DecisionType {
        /// A fact has the operator's value until that is lifted.
        FieldOverride = "field_override",
        /// A fact has the AODB's value again.
        OverrideLifted = "override_lifted",
        /// A review task is settled.
        ReviewSettled = "review_settled",
    }
}

/// An operator overrode a fact, lifted an override or settled a review.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ManualDecisionRecorded<'a> {
    /// Also the `decision_ref` of the facts that it changes.
    pub decision_id: &'a str,
    /// What was decided.
    pub decision_type: DecisionType,
    /// Always `FlightOperation`.
    pub target_aggregate_type: &'static str,
    /// The flight.
    pub target_aggregate_id: FlightId,
    /// The fact.
    pub field_name: Fact,
    /// The value that is published from now on.
    pub selected_value: Option<&'a str>,
    /// The reason given.
    pub reason: &'a str,
    /// The operator's name.
    pub operator: &'a str,
}
