//! The AODB's side: a writer that keeps its pace, and sometimes rolls back or is slow to commit.

use std::sync::Mutex;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use msgexchange::generate::Feed;
use msgx_servers::{Mailbox, insert_messages};
use mysql::Conn;
use mysql::prelude::Queryable;

use crate::{CATCH_UP, Night};

const PAUSE: Duration = Duration::from_millis(10);
/// The most rows in a transaction, which only a writer that is behind comes to.
const MOST_ROWS: u64 = 200;
/// Longer than the job is set to wait for a pending row.
const VERY_SLOW: Duration = Duration::from_secs(4);

pub struct Writer<'a> {
    pub mailbox: &'a Mailbox,
    pub feed: &'a Mutex<Feed>,
    pub night: &'a Night,
    /// How many it writes, evenly over the night.
    pub messages: u64,
    pub rng: Rng,
}

impl Writer<'_> {
    /// Writes each message until its commit is confirmed, so a lost reply makes a repeat, as a real sender's would.
    pub fn run(mut self) -> Result<()> {
        let (night, mut connection) = (self.night, None);
        let (mut written, mut unconfirmed) = (0, Vec::new());
        while written < self.messages && !night.is_over() {
            ensure!(Instant::now() < night.end + CATCH_UP, "the mailbox cannot take messages at this rate");
            sleep(PAUSE);
            if unconfirmed.is_empty() {
                let share = night.start.elapsed().div_duration_f64(night.end - night.start).min(1.0);
                let due = ((share * self.messages as f64) as u64 - written).min(MOST_ROWS);
                unconfirmed.extend(self.feed.lock().unwrap().by_ref().take(due as usize).map(|(_, xml)| xml));
                if due == 0 {
                    continue;
                }
            }
            let Ok(mut open) = connection.take().map_or_else(|| self.mailbox.connect(), Ok) else { continue };
            let Ok(is_committed) = self.transact(&mut open, &unconfirmed) else { continue };
            if is_committed {
                written += std::mem::take(&mut unconfirmed).len() as u64;
            }
            connection = Some(open);
        }
        Ok(())
    }

    fn transact(&mut self, connection: &mut Conn, messages: &[String]) -> Result<bool> {
        connection.query_drop("START TRANSACTION")?;
        insert_messages(connection, messages)?;
        let delay = match self.rng.u32(..10_000) {
            0 => Some(("commits delayed past max-commit-delay", VERY_SLOW)),
            1..100 => Some(("commits delayed by up to 200 ms", Duration::from_millis(self.rng.u64(1..=200)))),
            100..200 => {
                self.night.count("rollbacks");
                connection.query_drop("ROLLBACK")?;
                return Ok(false);
            }
            _ => None,
        };
        if let Some((what, delay)) = delay {
            self.night.count(what);
            sleep(delay);
        }
        connection.query_drop("COMMIT")?;
        Ok(true)
    }
}
