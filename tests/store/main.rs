//! The store's contract on SQLite. `tests/real_servers/store.rs` runs the same on PostgreSQL.

mod contract;

use anyhow::Result;
use msgexchange::store::{Database, Sqlite};
use tempfile::TempDir;

impl contract::Place for TempDir {
    fn connect(&self) -> Box<dyn Database> {
        Box::new(Sqlite::at(self.path().join("store.db")))
    }
}

fn empty_place() -> Result<TempDir> {
    Ok(TempDir::new()?)
}

contract::tests!(empty_place);
