//! Released holes, which are kept so that a late row is still found.

use anyhow::Result;
use msgx_domain::change::Commit;
use msgx_domain::intake::{IdSet, Released};
use msgx_domain::time::Micros;

use super::database::cells;
use super::{Operation, Store, Table, Write};

const RELEASED_HOLE: Table = Table {
    name: "released_hole",
    columns: &[("released_at", "int8"), ("generation", "int8"), ("ids", "text")],
    key_columns: 1,
};

pub(super) fn write(commit: &Commit) -> Result<Write<'_>> {
    let rows = commit
        .released
        .iter()
        .map(|released| Ok(cells![released.at, released.generation, serde_json::to_string(&released.ids)?]));
    Ok(Write::new(RELEASED_HOLE, Operation::Insert, rows.collect::<Result<Vec<_>>>()?))
}

impl Store {
    /// The holes of a generation that were released from `from` on, oldest first.
    pub fn released(&mut self, generation: u32, from: Micros, limit: usize) -> Result<Vec<Released>> {
        let sql = "SELECT released_at, ids FROM released_hole WHERE released_at >= $1 AND generation = $2 ORDER BY released_at LIMIT $3";
        let rows = self.database.query(sql, &cells![from, generation, limit])?.into_iter();
        rows.map(|mut row| Ok(Released { at: row.time()?, generation, ids: serde_json::from_str(&row.text()?)? }))
            .collect()
    }

    /// Forgets up to `limit` releases from before `before`. Returns how many holes each still had.
    pub fn expire_released(&mut self, before: Micros, limit: usize) -> Result<Vec<u64>> {
        let sql = "DELETE FROM released_hole WHERE released_at IN \
            (SELECT released_at FROM released_hole WHERE released_at < $1 ORDER BY released_at LIMIT $2) RETURNING ids";
        let rows = self.database.query(sql, &cells![before, limit])?.into_iter();
        rows.map(|mut row| Ok(serde_json::from_str::<IdSet>(&row.text()?)?.len() as u64)).collect()
    }

    /// Keeps only the ids that a release is still missing.
    pub fn narrow_released(&mut self, released: &Released) -> Result<()> {
        if released.ids.is_empty() {
            self.database.execute("DELETE FROM released_hole WHERE released_at = $1", &cells![released.at])?;
        } else {
            let ids = serde_json::to_string(&released.ids)?;
            self.database
                .execute("UPDATE released_hole SET ids = $2 WHERE released_at = $1", &cells![released.at, ids])?;
        }
        Ok(())
    }
}
