//! The settings that affect decisions. They are captured with the inputs, and change only at a start.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Text;
use crate::flight::ResourceType;
use crate::sis::SiteSubtype;
use crate::time::{Calendar, Zone};

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 3600);

/// Every setting that can change an output. The default is that of a streaming job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    /// How times are read and days are cut.
    pub calendar: Calendar,
    /// The site's own `FLOP` subtypes.
    pub subtypes: BTreeMap<Text, SiteSubtype>,
    /// The largest message that is decoded.
    pub max_message_bytes: usize,
    /// The size at which `msg` and `schd` records are split.
    pub max_record_bytes: usize,
    /// Whether more than the key of a `VIPL` record is published.
    pub publish_personal_data: bool,
    /// How missing ids are waited for. `None` in a batch, which waits for nothing.
    pub holes: Option<HoleRules>,
    /// Whether rows are marked in the mailbox. False in a batch and in shadow mode.
    pub marks: bool,
    /// How failed messages and rejected records are retried.
    pub ladder: Ladder,
    /// How long the head may wait before an alert says so.
    pub head_deadline: Duration,
    /// How long a message's identity stays bound.
    pub identity_window: Duration,
    /// Whether the operation day of receipt is part of the identity.
    pub identity_includes_day: bool,
    /// The length of a `schd` window.
    pub flush_period: Duration,
    /// The most flights in one `schd` record.
    pub flush_limit: usize,
    /// How far an actual time may move before it is disputed.
    pub tolerance: Duration,
    /// The resource types that one occupation holds alone.
    pub exclusive: BTreeSet<ResourceType>,
    /// How long updates for an unknown flight are kept.
    pub unknown_flight_lifetime: Duration,
    /// The `source` of every event.
    pub source: Source,
    /// How requests to the AODB are sent.
    pub requests: RequestRules,
}

/// When a missing id stops holding the rows behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HoleRules {
    /// The age from which a hole with no pending row is released.
    pub grace: Duration,
    /// The age from which a hole is released even though a row is pending.
    pub max_commit_delay: Duration,
}

/// The one retry policy, for messages and deliveries alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ladder {
    /// The wait after each failed attempt but the last.
    pub backoff: Vec<Duration>,
    /// No wait is longer.
    pub cap: Duration,
}

impl Ladder {
    /// The wait after this many failed attempts, or `None` if the ladder has run out.
    pub fn wait_after(&self, attempts: u32) -> Option<Duration> {
        self.backoff.get(attempts.saturating_sub(1) as usize).map(|wait| self.cap.min(*wait))
    }
}

/// Who produced an event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    /// The producing system.
    pub system: Text,
    /// The organisation that runs it.
    pub organization: Text,
    /// The channel by which its data came.
    pub channel: Text,
}

/// How requests to the AODB are sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestRules {
    /// Our `SNDR`. The routing id is this and the request's type.
    pub sender: Text,
    /// How long an answer is awaited after each send.
    pub timeout: Duration,
    /// How often a request is sent before it times out.
    pub max_sends: u32,
}

impl Default for Rules {
    fn default() -> Self {
        let zone = Zone::try_from("Asia/Shanghai".to_owned()).expect("the zone database is built in");
        Self {
            calendar: Calendar { zone, cutoff_hour: 0 },
            subtypes: BTreeMap::new(),
            max_message_bytes: 32 << 20,
            max_record_bytes: 900_000,
            publish_personal_data: false,
            holes: Some(HoleRules { grace: Duration::from_millis(500), max_commit_delay: 5 * MINUTE }),
            marks: true,
            ladder: Ladder { backoff: [1, 2, 4, 8].map(Duration::from_secs).into(), cap: MINUTE },
            head_deadline: 10 * MINUTE,
            identity_window: 7 * DAY,
            identity_includes_day: false,
            flush_period: Duration::from_secs(3),
            flush_limit: 500,
            tolerance: 5 * MINUTE,
            exclusive: [ResourceType::Stand, ResourceType::Gate].into(),
            unknown_flight_lifetime: 7 * DAY,
            source: Source { system: "msgexchange".into(), organization: "airport-ops".into(), channel: "aodb".into() },
            requests: RequestRules { sender: "MSGX".into(), timeout: 2 * MINUTE, max_sends: 3 },
        }
    }
}

impl Rules {
    /// The same rules for files, where there is no mailbox to wait for or to mark.
    pub fn for_batch(self) -> Self {
        Self { holes: None, marks: false, ..self }
    }
}
