//! Where records and flights go. Each kind of target is one folder.

mod file;
mod kafka;
mod redis;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use msgx_domain::flight::{Flight, FlightId};
use msgx_domain::record::{Record, Target};

pub use self::redis::denied_commands;
pub use kafka::{Cluster, TopicState};

use crate::config::Settings;

/// The Kafka topic of a target, or with no brokers set, its file. Nothing is connected or created until the first send.
pub fn open_topic(settings: &Settings, target: Target) -> Box<dyn Sink> {
    match &settings.kafka.bootstrap.servers {
        Some(servers) => Box::new(kafka::Topic::new(settings, servers, target)),
        None => Box::new(file::TopicFile::new(settings, target)),
    }
}

/// The Redis hash of live flights, if `redis.uri` is set. Nothing is connected until its first call.
pub fn open_projection(settings: &Settings) -> Option<Box<dyn Projection>> {
    Some(Box::new(redis::FlightHash::new(&settings.redis, settings.redis.uri.as_ref()?)))
}

/// Where topics and the projection go, with no password.
pub fn describe(settings: &Settings) -> String {
    let topics = match (&settings.kafka.bootstrap.servers, settings.kafka.topic_prefix.as_str()) {
        (Some(servers), "") => format!("Kafka at {servers}"),
        (Some(servers), prefix) => format!("Kafka at {servers}, topics {prefix}*"),
        (None, _) => format!("files in {}", file::folder(settings).display()),
    };
    match &settings.redis.uri {
        Some(uri) => format!("{topics}; Redis at {uri}, key {}", settings.redis.key),
        None => topics,
    }
}

/// A destination for the records of one target.
pub trait Sink: Send {
    /// Sends records in order, and returns once all are durable there. Every call ends within a timeout.
    ///
    /// No record may become visible before all earlier ones of its partition have, whatever fails and however it is
    /// resent. A send of no records only checks that the target is there.
    fn send(&mut self, records: &[Record]) -> Result<(), Refusal>;
}

/// Why a send stopped early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// How many of the first records were acknowledged.
    pub acknowledged: usize,
    /// True if the target will not take the next record, and false if the target is unavailable.
    pub rejected: bool,
    /// What it said.
    pub error: String,
}

impl Refusal {
    /// The target is unavailable, and acknowledged nothing.
    pub fn unavailable(error: impl Into<anyhow::Error>) -> Self {
        Self { acknowledged: 0, rejected: false, error: format!("{:#}", error.into()) }
    }
}

/// Flights to write, and with `None`, to remove.
pub type FlightChanges = BTreeMap<FlightId, Option<Arc<Flight>>>;

/// A copy of the live flights that readers query.
pub trait Projection: Send {
    /// The highest leader term that has written it, or 0.
    fn term(&mut self) -> Result<u64>;

    /// Applies changes so that a reader sees all or none. With `whole`, they replace all that it holds.
    /// With no changes it only checks that the copy is still ours.
    fn write(&mut self, term: u64, changes: &FlightChanges, whole: bool) -> Result<Written>;
}

/// How a write to the projection ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    /// It is applied.
    Done,
    /// Nothing is applied: the copy was flushed, replaced or rolled back since our last write, and needs a whole one.
    Stale,
    /// Nothing is applied: a leader with this higher term has written.
    Fenced(u64),
}
