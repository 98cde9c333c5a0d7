//! The exchange as a timely dataflow. Start with `wiring.rs`, which is the whole picture.
//!
//! Batch, streaming, replay and simulation all run this one graph through [`Engine`]. Nothing here does I/O, and no
//! output depends on a clock, on the number of workers, on paging or on how commits are grouped.

mod announce;
mod busy;
mod commit;
mod decide;
mod decode;
mod engine;
mod lane;
mod link;
mod outbox;
mod schd;
mod sequence;
mod timed;
mod topology;
mod views;
mod wiring;

pub use decode::Fed;
pub use engine::{Engine, Progress};
pub use lane::{Backoff, LaneEvent, LaneRules, Order};
pub use topology::{Broken, Topology};

/// Items in the order of their stamps.
type Batch<T> = Vec<msgx_domain::time::Stamped<T>>;

/// A stream timed by the engine clock. Items carry their own stamps, and never one before the stream's time.
type Flow<'scope, T> = timely::dataflow::StreamVec<'scope, u64, T>;
