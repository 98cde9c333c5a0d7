//! Finished flights, where no search cluster is configured.

use std::sync::Arc;

use anyhow::{Result, ensure};
use msgx_domain::flight::{Flight, FlightId};
use serde_json::Value;

use super::database::cells;
use super::{Operation, Store, Table, Write};

const FLIGHT_HISTORY: Table = Table {
    name: "flight_history",
    columns: &[("flight", "int8"), ("op_date", "text"), ("record", "text")],
    key_columns: 2,
};

impl Store {
    /// Keeps the records of all these flights or of none, each in place of any for the same `FLID` and day.
    pub fn save_history(&mut self, flights: &[Arc<Flight>]) -> Result<()> {
        const IS_OUR_SCHEMA: &str = "UPDATE schema_version SET version = version \
            WHERE version = $1 AND version = (SELECT MAX(version) FROM schema_version)";
        let rows = flights.iter().map(|flight| {
            let day = flight.day.map(|day| day.to_string()).unwrap_or_default();
            Ok(cells![flight.id.0, day, serde_json::to_string(&flight.record())?])
        });
        let write = Write::new(FLIGHT_HISTORY, Operation::Upsert, rows.collect::<Result<Vec<_>>>()?);
        let version = cells![self.database.migrations().len()];
        ensure!(self.database.transact((IS_OUR_SCHEMA, &version), &[write])?, "another msgx has migrated the store");
        Ok(())
    }

    /// The records of the finished flights that had this `FLID`, oldest day first.
    pub fn history(&mut self, flight: FlightId) -> Result<Vec<Value>> {
        let sql = "SELECT record FROM flight_history WHERE flight = $1 ORDER BY op_date";
        let rows = self.database.query(sql, &cells![flight.0])?.into_iter();
        rows.map(|mut row| Ok(serde_json::from_str(&row.text()?)?)).collect()
    }
}
