//! The store: PostgreSQL in production, and SQLite as the embedded default.
//!
//! Both run the same SQL through the narrow [`Database`] trait, and neither holds any business logic.

mod captures;
mod database;
mod deliveries;
mod history;
mod holes;
mod inspection;
mod job_runs;
mod leader;
mod messages;
mod postgres;
mod pruning;
mod schema;
mod snapshot;
mod sqlite;
mod steps;

pub use database::{Cell, Cells, Database, Operation, Table, Write};
pub use deliveries::{Cursor, Cursors};
pub use inspection::PostgresAccess;
pub use leader::{Deployment, Leader, Lost};
pub use messages::DeadFilter;
pub use postgres::Postgres;
pub use pruning::{Expired, Pruning};
pub use sqlite::Sqlite;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::config::Settings;

/// One connection to the store. It connects on first use, and again after any error.
pub struct Store {
    database: Box<dyn Database>,
}

impl Store {
    /// A store on this database.
    pub fn new(database: impl Database + 'static) -> Self {
        Self { database: Box::new(database) }
    }

    /// The store that the settings name.
    pub fn open(settings: &Settings) -> Self {
        match settings.datasources.default.url {
            Some(_) => Self::new(Postgres::new(settings.datasources.default.clone())),
            None => Self::new(Sqlite::at(Self::embedded_path(settings))),
        }
    }

    /// The store that the settings name, if a job has set it up. It creates nothing.
    pub fn open_used(settings: &Settings) -> Result<Self> {
        let file = Self::embedded_path(settings);
        let is_named = settings.datasources.default.url.is_some() || file.exists();
        ensure!(is_named, "there is no store at {}; give the job's settings with --config", file.display());
        let mut store = Self::open(settings);
        store.check_schema()?;
        Ok(store)
    }

    /// The file of the embedded store.
    pub fn embedded_path(settings: &Settings) -> PathBuf {
        settings.msgx.data_dir.join(sqlite::FILE_NAME)
    }

    /// Which store the settings name, with no secret.
    pub fn describe(settings: &Settings) -> String {
        match &settings.datasources.default.url {
            Some(url) => url.to_string(),
            None => format!("embedded, {}", Self::embedded_path(settings).display()),
        }
    }
}
