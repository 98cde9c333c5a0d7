//! What the driver asks of the outside, and what it hears back.
//!
//! Each kind of call has one port, and each port has at most one call at a time. A port may fail any call, and the
//! driver decides when to try again.

use std::ops::Range;
use std::sync::Arc;

use msgx_domain::change::Commit;
use msgx_domain::input::Command;
use msgx_domain::intake::{IdSet, Position, Scan};
use msgx_domain::record::{Record, Segment, Target};
use msgx_domain::row::Row;
use msgx_domain::time::Micros;

use crate::config::Cutover;
use crate::mailbox::Page;
use crate::store::Cursors;
use crate::targets::{FlightChanges, Refusal, Written};

/// Work for a port.
#[derive(Debug)]
pub enum Call {
    /// For the mailbox's reader.
    Intake(IntakeCall),
    /// For the store's writer.
    Store(StoreCall),
    /// For a target's sender.
    Send(Target, SendCall),
    /// For the projection.
    Project(ProjectCall),
}

/// What a port answered.
#[derive(Debug)]
pub enum Reply {
    /// From the mailbox's reader.
    Intake(anyhow::Result<IntakeReply>),
    /// From the store's writer, with its call.
    Store(StoreCall, anyhow::Result<()>),
    /// From a target's sender.
    Sent(Target, Sent),
    /// From the projection.
    Projected(anyhow::Result<Written>),
}

/// Work for the mailbox's reader.
#[derive(Debug)]
pub enum IntakeCall {
    /// Find where a generation starts.
    Seed {
        /// The generation.
        generation: u32,
        /// Where. Unset, at zero if no row is marked.
        start: Option<Cutover>,
    },
    /// Read the rows after a position.
    Read {
        /// The position.
        position: Position,
        /// Whether to look for a reset even where that costs more queries.
        thorough: bool,
    },
    /// Look at the open holes.
    Scan {
        /// The position, by which a reset is noticed.
        position: Position,
        /// The ids to look at.
        holes: IdSet,
        /// The ids whose rows there is room for.
        fill: IdSet,
        /// The clock's reading.
        began: Micros,
    },
    /// Look for late rows in the next few released holes.
    Recheck {
        /// The position, by which a reset is noticed.
        position: Position,
        /// The earliest release to look at.
        from: Micros,
    },
}

/// What the mailbox's reader found.
#[derive(Debug)]
pub enum IntakeReply {
    /// Where the generation starts.
    Seeded(Position),
    /// Some rows are marked, so the start cannot be guessed.
    Ambiguous,
    /// The rows after the position.
    Page(Page),
    /// Rows that fill holes, and what else the scan saw.
    Scanned(Vec<Row>, Scan),
    /// Late rows, and where the round goes on, unless it is over.
    Rechecked(Vec<Row>, Option<Micros>),
    /// The mailbox's ids have run backwards, as this shows.
    Reset(String),
}

/// Work for the store's writer. With no commit it only keeps the lock alive.
#[derive(Debug)]
pub struct StoreCall {
    /// The commit.
    pub commit: Option<Box<Commit>>,
    /// The cursors to save with it.
    pub cursors: Cursors,
}

/// Work for a target's sender.
#[derive(Debug)]
pub struct SendCall {
    /// The records to send, or as many of the first as fit.
    pub records: Range<u64>,
    /// The segments that hold them, or none if they have to be read from the store.
    pub cached: Vec<Arc<Segment>>,
    /// Marks decided before this time are given up if this try fails.
    pub overdue: Micros,
}

/// What a target's sender did.
#[derive(Debug, Default)]
pub struct Sent {
    /// The records that it tried, from the first that it was asked for.
    pub records: Vec<Record>,
    /// Why not all were acknowledged.
    pub refusal: Option<Refusal>,
    /// How many of those acknowledged were marks that were given up.
    pub abandoned: u64,
}

/// Work for the projection.
#[derive(Debug)]
pub struct ProjectCall {
    /// The flights to write and remove.
    pub changes: FlightChanges,
    /// Whether they replace all that it holds.
    pub whole: bool,
}

/// What an operator or a job wants of the running job.
#[derive(Debug)]
pub enum Wish {
    /// Decide this.
    Command(Command),
    /// Start a new generation of the mailbox.
    Reseed(Option<Cutover>),
    /// Pause or resume intake.
    Pause(bool),
    /// Rewrite the projection, and publish every live flight again.
    Rebuild,
}

/// Hears how a wish ended: when it was decided, once that is durable, or why it was refused.
pub type Answer = Box<dyn FnOnce(Result<Micros, String>) + Send>;
