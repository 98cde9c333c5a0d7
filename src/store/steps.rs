//! Each flight's story, for `explain`.

use anyhow::Result;
use msgx_domain::change::Commit;
use msgx_domain::flight::{FlightId, Step};

use super::database::cells;
use super::{Operation, Store, Table, Write};
use crate::capture::{pack, unpack};

const FLIGHT_STEP: Table = Table {
    name: "flight_step",
    columns: &[("flight", "int8"), ("committed_at", "int8"), ("steps", "bytea")],
    key_columns: 2,
};

pub(super) fn write(commit: &Commit) -> Result<Write<'_>> {
    let rows = commit.steps.iter().map(|(flight, steps)| Ok(cells![flight.0, commit.frontier, pack(steps)?]));
    Ok(Write::new(FLIGHT_STEP, Operation::Insert, rows.collect::<Result<Vec<_>>>()?))
}

impl Store {
    /// The steps of a flight that are still kept, oldest first.
    pub fn steps(&mut self, flight: FlightId) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for mut row in self
            .database
            .query("SELECT steps FROM flight_step WHERE flight = $1 ORDER BY committed_at", &cells![flight.0])?
        {
            steps.extend(unpack::<Vec<Step>>(&row.bytes()?)?);
        }
        Ok(steps)
    }
}
