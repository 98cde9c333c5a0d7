//! Things that stay open until someone or something ends them: alerts and review tasks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Text;
use crate::flight::{Fact, FlightId};
use crate::outcome::{DeadLetter, ErrorClass};
use crate::record::Target;
use crate::sis::Kind;
use crate::textual::named;
use crate::time::Micros;

named! {
    /// What an alert is about.
    AlertType {
        /// Two occupations overlap on an exclusive resource.
        ResourceConflict = "resource_conflict",
        /// Messages died.
        DeadLetter = "dead_letter",
        /// A target rejected records.
        DeadDelivery = "dead_delivery",
        /// The AODB did not answer a request.
        RequestTimedOut = "request_timed_out",
        /// The oldest row has waited past `head-deadline`.
        HeadBlocked = "head_blocked",
        /// Rows cannot be marked.
        MarksFailing = "marks_failing",
        /// A row had been marked before it was read.
        ForeignMark = "foreign_mark",
    }
}

named! {
    /// How urgent an alert is.
    Severity {
        /// Look at it today.
        Medium = "medium",
        /// Look at it now.
        High = "high",
    }
}

/// What an alert concerns. At most one alert is open for each.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Concern {
    /// Dead letters with this first cause, type and subtype.
    DeadLetters(ErrorClass, Option<Kind>),
    /// Dead records of this target.
    DeadDeliveries(Target),
    /// An unanswered request for this message type.
    Request(Text),
    /// A row that keeps failing.
    FailedHead,
    /// A hole that holds rows back.
    HeldHead,
    /// The marks.
    Marks,
    /// Another consumer's marks.
    ForeignMark,
}

impl Concern {
    /// The concern that counts this dead letter.
    pub fn of(letter: &DeadLetter) -> Self {
        Self::DeadLetters(letter.cause.class, letter.kind.clone())
    }

    /// Whether an operator may close its alert. The others close when their cause is gone.
    pub fn is_dismissible(&self) -> bool {
        matches!(self, Self::Request(_) | Self::ForeignMark)
    }

    /// The alert's type and severity, and the type of the thing that it points at.
    pub(crate) fn describe(&self) -> (AlertType, Severity, &'static str) {
        match self {
            Self::DeadLetters(..) => (AlertType::DeadLetter, Severity::High, "Message"),
            Self::DeadDeliveries(_) => (AlertType::DeadDelivery, Severity::High, "Target"),
            Self::Request(_) => (AlertType::RequestTimedOut, Severity::Medium, "Request"),
            Self::FailedHead | Self::HeldHead => (AlertType::HeadBlocked, Severity::High, "Message"),
            Self::Marks => (AlertType::MarksFailing, Severity::Medium, "Target"),
            Self::ForeignMark => (AlertType::ForeignMark, Severity::Medium, "Message"),
        }
    }
}

/// An alert, as `AlertRaised` reports it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Alert {
    /// New each time an alert opens.
    pub alert_id: Text,
    /// What it is about.
    pub alert_type: AlertType,
    /// How urgent it is.
    pub severity: Severity,
    /// The type of the thing that it points at.
    pub related_aggregate_type: Text,
    /// That thing's id.
    pub related_aggregate_id: Text,
    /// One sentence for the operator.
    pub summary: String,
}

/// An alert that has not been cleared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OpenAlert {
    /// What was reported.
    pub alert: Alert,
    /// When.
    pub raised_at: Micros,
    /// How many things, such as dead letters, keep it open.
    pub count: u64,
}

named! {
    /// Why a fact needs a person.
    ReviewType {
        /// An actual time was replaced by a very different one.
        MilestoneConflict = "milestone_conflict",
        /// The AODB contradicts an override.
        OverrideConflict = "override_conflict",
    }
}

/// An open review task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// New each time a task opens.
    pub review_task_id: Text,
    /// Why it opened.
    pub review_type: ReviewType,
    /// Always `FlightOperation`.
    pub target_aggregate_type: Text,
    /// The flight.
    pub target_aggregate_id: FlightId,
    /// One sentence for the operator.
    pub reason: String,
    /// The fact in question.
    pub field_name: Fact,
    /// The value that was published before the observation.
    pub previous_value: Option<Text>,
    /// The value that the AODB gave.
    pub observed_value: Text,
    /// When the task opened.
    pub opened_at: Micros,
}
