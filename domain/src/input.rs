//! Everything from outside that can change an output. The capture is a sequence of these.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Text;
use crate::flight::{Fact, FlightId};
use crate::intake::{Position, Scan};
use crate::outcome::{DeadDelivery, DeadLetter};
use crate::request::Subject;
use crate::row::Row;
use crate::time::Micros;

/// One input of the dataflow.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    /// A row above all that were read before, or one that fills a hole.
    Row(Row),
    /// A row that turned up in a hole that had been released.
    Late(Row),
    /// The highest id that the mailbox has committed.
    Highest(u64),
    /// What a look at the open holes found.
    Scan(Box<Scan>),
    /// A leader started. Open holes get their full time again, because the clock may have jumped.
    Start,
    /// Intake continues after this position, and waits for no earlier hole.
    Seed(Position),
    /// Something for the single writer to decide.
    Command(Box<Command>),
}

impl From<Command> for Input {
    fn from(command: Command) -> Self {
        Self::Command(Box::new(command))
    }
}

/// What an operator, a job or a lane asks for. One that no longer applies changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    /// Decide these dead letters again.
    Requeue(Vec<DeadLetter>),
    /// Forget these dead letters.
    Dismiss(Vec<DeadLetter>),
    /// Try the failed head now, with its attempts reset.
    RetryHead,
    /// A lane gave up on a record.
    DeliveryDied(DeadDelivery),
    /// Send a dead record again; for `schd`, publish its flights' current state.
    RequeueDelivery(DeadDelivery),
    /// Forget a dead record.
    DismissDelivery(DeadDelivery),
    /// Close the alert with this id, if nothing else would close it.
    DismissAlert(Text),
    /// Publish this value for a fact, whatever the AODB says.
    Override {
        /// The flight.
        flight: FlightId,
        /// The fact.
        fact: Fact,
        /// The value, in UTC if it is a time. `None` hides the fact.
        value: Option<Text>,
        /// Who and why.
        by: Signature,
    },
    /// Publish the AODB's value for a fact again.
    LiftOverride {
        /// The flight.
        flight: FlightId,
        /// The fact.
        fact: Fact,
        /// Who and why.
        by: Signature,
    },
    /// Close a review task.
    SettleReview {
        /// The task's id.
        review: Text,
        /// The value to publish. `None` keeps the one that is published.
        value: Option<Text>,
        /// Who and why.
        by: Signature,
    },
    /// Ask the AODB for data.
    Request(Subject),
    /// The request with this id is in `COUTMSGS`.
    RequestSent(u64),
    /// Marking has failed too often with this error, or works again.
    MarksFailing(Option<String>),
    /// These flights are in the history as they were at these times. Remove those unchanged since.
    Sweep(Vec<(FlightId, Micros)>),
    /// Publish every live flight on `schd`.
    Republish,
    /// Publish the open `schd` window now.
    Flush,
}

/// Who made a manual decision, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Signature {
    /// The operator's name.
    pub operator: String,
    /// The reason given.
    pub reason: String,
}
