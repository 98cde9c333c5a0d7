//! The outbox, each target's cursor in it, and the records that died.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use msgx_domain::change::Commit;
use msgx_domain::outcome::DeadDelivery;
use msgx_domain::record::{Segment, Target};
use msgx_domain::time::Micros;

use super::database::cells;
use super::{Operation, Store, Table, Write};
use crate::capture::{pack, unpack};

const MSG_EVENT: Table = Table {
    name: "msg_event",
    columns: &[
        ("target", "text"),
        ("end_record", "int8"),
        ("first_record", "int8"),
        ("committed_at", "int8"),
        ("segment", "bytea"),
    ],
    key_columns: 2,
};
const LANE_CURSOR: Table = Table {
    name: "lane_cursor",
    columns: &[("target", "text"), ("delivered", "int8"), ("through", "int8"), ("abandoned", "int8")],
    key_columns: 1,
};
const DEAD_DELIVERY: Table = Table {
    name: "dead_delivery",
    columns: &[("target", "text"), ("number", "int8"), ("delivery", "bytea")],
    key_columns: 2,
};

/// How far a target has taken its records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// All records below this number are acknowledged, buried or abandoned.
    pub delivered: u64,
    /// When the last of them was decided.
    pub through: Micros,
    /// How many marks were given up.
    pub abandoned: u64,
}

/// Cursors by target. One that is absent has not moved.
pub type Cursors = BTreeMap<Target, Cursor>;

pub(super) fn writes(commit: &Commit) -> Result<[Write<'_>; 3]> {
    let segments = commit.records().map(|(target, segment)| {
        Ok(cells![target.name(), segment.end(), segment.first, commit.frontier, pack(segment)?])
    });
    let gone = commit
        .dead_deliveries
        .iter()
        .filter(|(_, dead)| dead.is_none())
        .map(|((target, number), _)| cells![target.name(), *number]);
    let dead =
        commit.dead_deliveries.values().flatten().map(|dead| Ok(cells![dead.target.name(), dead.number, pack(dead)?]));
    Ok([
        Write::new(MSG_EVENT, Operation::Insert, segments.collect::<Result<Vec<_>>>()?),
        Write::new(DEAD_DELIVERY, Operation::Delete, gone),
        Write::new(DEAD_DELIVERY, Operation::Upsert, dead.collect::<Result<Vec<_>>>()?),
    ])
}

pub(super) fn cursor_write(cursors: &Cursors) -> Write<'_> {
    let rows = cursors
        .iter()
        .map(|(target, cursor)| cells![target.name(), cursor.delivered, cursor.through, cursor.abandoned]);
    Write::new(LANE_CURSOR, Operation::Upsert, rows)
}

impl Store {
    /// The saved cursors. They may lag behind what the targets have.
    pub fn cursors(&mut self) -> Result<Cursors> {
        let rows =
            self.database.query("SELECT target, delivered, through, abandoned FROM lane_cursor", &[])?.into_iter();
        rows.map(|mut row| {
            Ok((row.name()?, Cursor { delivered: row.number()?, through: row.time()?, abandoned: row.number()? }))
        })
        .collect()
    }

    /// The first segments that hold any of these records, each unpacked when it is reached.
    pub fn segments(
        &mut self,
        target: Target,
        records: Range<u64>,
    ) -> Result<impl Iterator<Item = Result<Segment>> + use<>> {
        // A megabyte unpacks to about what one send takes.
        const SEGMENTS: &str = "SELECT segment FROM (\
                SELECT end_record, segment, SUM(length(segment)) OVER (ORDER BY end_record) - length(segment) AS bytes_before \
                FROM msg_event WHERE target = $1 AND end_record > $2 \
                AND end_record <= (SELECT MIN(end_record) FROM msg_event WHERE target = $1 AND end_record >= $3) \
                ORDER BY end_record LIMIT 512\
            ) AS wanted WHERE bytes_before < 1000000 ORDER BY end_record";
        let rows = self.database.query(SEGMENTS, &cells![target.name(), records.start, records.end])?;
        Ok(rows.into_iter().map(|mut row| unpack(&row.bytes()?)))
    }

    /// Dead records by target name and number, from the one after `after`.
    pub fn dead_deliveries(&mut self, after: Option<(Target, u64)>, limit: usize) -> Result<Vec<DeadDelivery>> {
        let sql =
            "SELECT delivery FROM dead_delivery WHERE (target, number) > ($1, $2) ORDER BY target, number LIMIT $3";
        let (target, number) = after.map_or(("", 0), |(target, number)| (target.name(), number));
        self.database
            .query(sql, &cells![target, number, limit])?
            .into_iter()
            .map(|mut row| unpack(&row.bytes()?))
            .collect()
    }

    /// One dead record.
    pub fn dead_delivery(&mut self, target: Target, number: u64) -> Result<Option<DeadDelivery>> {
        let rows = self.database.query(
            "SELECT delivery FROM dead_delivery WHERE target = $1 AND number = $2",
            &cells![target.name(), number],
        )?;
        rows.into_iter().next().map(|mut row| unpack(&row.bytes()?)).transpose()
    }
}
