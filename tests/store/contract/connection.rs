//! A connection that can be cut at a chosen call.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};
use msgexchange::store::{Cell, Cells, Database, Write};

pub struct Connection {
    database: Box<dyn Database>,
    /// How many more calls reach the database. The reply to the last of them is lost.
    pub calls_left: Arc<AtomicU64>,
    /// Whether it believes in a lock that the server has taken away.
    pub imagines_lock: bool,
}

impl Connection {
    pub fn to(database: Box<dyn Database>) -> Self {
        Self { database, calls_left: Arc::new(u64::MAX.into()), imagines_lock: false }
    }

    fn call<T>(&mut self, work: impl FnOnce(&mut dyn Database) -> Result<T>) -> Result<T> {
        ensure!(self.calls_left.load(Ordering::Relaxed) > 0, "the connection is cut");
        let answer = work(self.database.as_mut());
        ensure!(self.calls_left.fetch_sub(1, Ordering::Relaxed) > 1, "the reply was lost");
        answer
    }
}

impl Database for Connection {
    fn query(&mut self, sql: &str, parameters: &[Cell<'_>]) -> Result<Vec<Cells>> {
        self.call(|database| database.query(sql, parameters))
    }

    fn execute(&mut self, sql: &str, parameters: &[Cell<'_>]) -> Result<u64> {
        self.call(|database| database.execute(sql, parameters))
    }

    fn run_script(&mut self, sql: &str) -> Result<()> {
        self.call(|database| database.run_script(sql))
    }

    fn begin_snapshot(&mut self) -> Result<()> {
        self.call(|database| database.begin_snapshot())
    }

    fn transact(&mut self, guard: (&str, &[Cell<'_>]), writes: &[Write<'_>]) -> Result<bool> {
        self.call(|database| database.transact(guard, writes))
    }

    fn try_lock(&mut self) -> Result<bool> {
        Ok(self.imagines_lock || self.database.try_lock()?)
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        self.call(|database| database.has_table(name))
    }

    fn migrations(&self) -> &'static [&'static str] {
        self.database.migrations()
    }
}
