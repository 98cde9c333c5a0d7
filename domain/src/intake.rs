//! How far the mailbox has been read, which ids are missing, and what releases them.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::outcome::{Failure, Flag};
use crate::row::{Row, RowId};
use crate::rules::HoleRules;
use crate::time::Micros;

/// Mailbox ids, kept as ranges.
pub type IdSet = rangemap::RangeInclusiveSet<u64>;

/// The highest id that has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The id, in the current generation.
    pub row: RowId,
    /// That row's checksum, unless intake was seeded at an id that has no row.
    pub fingerprint: Option<u32>,
}

/// Ids that are missing below a committed row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hole {
    /// The first missing id.
    pub first: u64,
    /// The last missing id.
    pub last: u64,
    /// When a higher id was first seen committed.
    pub since: Micros,
}

/// What the mailbox held, in the holes that were open when the scan was asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scan {
    /// No query of the scan ran before this time.
    pub began: Micros,
    /// The ids that were looked at.
    pub covered: IdSet,
    /// Whether no statement had the table open, just before `uncommitted` was read.
    pub table_idle: bool,
    /// The ids that a READ UNCOMMITTED read returned. `None` where such reads are turned off.
    pub uncommitted: Option<IdSet>,
    /// The ids that a later, ordinary read returned.
    pub committed: IdSet,
}

impl Scan {
    /// The ids of `hole` that this scan releases.
    pub fn releases(&self, hole: &Hole, rules: &HoleRules) -> IdSet {
        let age = self.began - hole.since;
        let pending = match &self.uncommitted {
            _ if age >= rules.max_commit_delay => None,
            Some(pending) if self.table_idle || age >= rules.grace => Some(pending),
            _ => return IdSet::new(),
        };
        let ids = hole.first..=hole.last;
        let clipped = |range: &RangeInclusive<u64>| hole.first.max(*range.start())..=hole.last.min(*range.end());
        let mut released: IdSet = self.covered.overlapping(&ids).map(clipped).collect();
        for present in pending.into_iter().chain([&self.committed]).flat_map(|set| set.overlapping(&ids)) {
            released.remove(present.clone());
        }
        released
    }
}

/// Ids that intake has passed without a row. They are rechecked until they expire.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Released {
    /// When they were released. No two releases share a time.
    pub at: Micros,
    /// The generation of the ids.
    pub generation: u32,
    /// The ids.
    pub ids: IdSet,
}

/// A row that has been read and has no final outcome yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiting {
    /// The row.
    pub row: Row,
    /// When it was read.
    pub read_at: Micros,
    /// `late` or `requeued`, if it comes after its successors.
    pub flag: Option<Flag>,
}

/// The retries of the row at the head.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retry {
    /// Failed attempts so far.
    pub attempts: u32,
    /// The first failure.
    pub cause: Failure,
    /// When the next attempt is due.
    pub due: Micros,
}
