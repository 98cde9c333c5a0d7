//! Requests to the AODB.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Text;
use crate::textual::named;
use crate::time::Micros;

/// What a request asks for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// `RQFD`: the flights scheduled in a range, both ends included.
    Schedule {
        /// The earliest scheduled time.
        from: Micros,
        /// The latest scheduled time.
        to: Micros,
    },
    /// `RQRD`: all records of this reference type.
    Reference(Text),
}

impl Subject {
    /// The `TYPE` of the message that answers it.
    pub fn answer_type(&self) -> &str {
        match self {
            Self::Schedule { .. } => "SCHD",
            Self::Reference(kind) => kind,
        }
    }

    /// Whether it asks for flights scheduled at this time.
    pub fn covers(&self, scheduled: Timestamp) -> bool {
        matches!(self, Self::Schedule { from, to } if (*from..=*to).contains(&scheduled.into()))
    }
}

named! {
    /// Where a request stands.
    RequestStatus {
        /// Not yet in `COUTMSGS`.
        Pending = "PENDING",
        /// In `COUTMSGS`, and unanswered.
        Sent = "SENT",
        /// Answered.
        Done = "DONE",
        /// Never answered.
        TimedOut = "TIMED_OUT",
    }
}

/// A request and its progress.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// Counts from 1.
    pub id: u64,
    /// What it asks for.
    pub subject: Subject,
    /// Where it stands.
    pub status: RequestStatus,
    /// How often it has been handed to the mailbox.
    pub sends: u32,
    /// When it was made.
    pub created_at: Micros,
    /// When its status last changed.
    pub updated_at: Micros,
}

impl Request {
    /// Whether an answer is still expected.
    pub fn is_open(&self) -> bool {
        matches!(self.status, RequestStatus::Pending | RequestStatus::Sent)
    }
}
