//! The demo: plays the AODB for a job that runs on files alone.
//!
//! It only writes to the mailbox. Whatever the console shows of it, the job found by its ordinary means.

mod incidents;

use std::collections::VecDeque;
use std::iter::Peekable;
use std::net::TcpListener;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::civil::DateTime;
use msgx_domain::time::Micros;

use crate::config::Settings;
use crate::generate::{Feed, Plan};
use crate::mailbox::{EmbeddedMailbox, Mailbox};
use crate::runtime::Handle;
use incidents::Incident;

const TICK: Duration = Duration::from_millis(100);
const ROWS_PER_INSERT: usize = 1000;
/// The first hole waits until the boards have been seen to move.
const FIRST_HOLE: Duration = Duration::from_secs(20);
const HOLE_LASTS: Duration = Duration::from_secs(20);
const HOLE_PERIOD: Duration = Duration::from_secs(180);

/// The demo's settings: the defaults, with only those of `given` that name no other server.
pub fn settings(given: &Settings, scratch: &Path) -> Settings {
    let mut settings = Settings::default();
    let (ours, given) = (&mut settings.msgx, &given.msgx);
    let default_address = ours.http.listen;
    ours.data_dir = if given.data_dir == ours.data_dir { scratch.to_owned() } else { given.data_dir.clone() };
    ours.operation_day = given.operation_day.clone();
    // Alerts would scroll the console's address out of sight.
    ours.log.level = if given.log.level == ours.log.level { "error".into() } else { given.log.level.clone() };
    ours.http = given.http.clone();
    // A probe would find no open transaction in SQLite, and release the hole before anyone saw it.
    ours.pipeline.hole_probe = false;

    if ours.http.listen == default_address && TcpListener::bind(default_address).is_err() {
        ours.http.listen.set_port(0);
    }
    settings
}

/// A day's feed, and what goes wrong during it.
pub struct Show {
    mailbox: EmbeddedMailbox,
    feed: Peekable<Feed>,
    incidents: VecDeque<Incident>,
    start: Micros,
    speed: u32,
    next_hole: Duration,
    /// A message that has its id and is not committed yet, and when it will be.
    withheld: Option<(u64, String, Duration)>,
}

impl Show {
    /// A show that begins at this local time, in the embedded mailbox.
    pub fn new(settings: &Settings, plan: Plan, start: DateTime, speed: u32) -> Result<Self> {
        let calendar = settings.rules().calendar;
        Ok(Self {
            mailbox: EmbeddedMailbox::new(settings),
            feed: Feed::new(plan, &calendar).peekable(),
            incidents: incidents::around(start).into(),
            start: calendar.instant(start).with_context(|| format!("{start} is out of range"))?.into(),
            speed,
            next_hole: FIRST_HOLE,
            withheld: None,
        })
    }

    /// Plays until the day is over or the job stops.
    pub fn play(mut self, job: &Handle) -> Result<()> {
        self.send_feed(Duration::ZERO, job)?;
        // The show's clock starts once the job has caught up, however large the morning was.
        let backlog = self.mailbox.next_id()? - 1;
        while !job.is_stopping() && job.read(|state| state.position.get(&()).map_or(0, |read| read.row.id)) < backlog {
            std::thread::sleep(TICK);
        }
        let began = Instant::now();
        while !job.is_stopping() {
            let elapsed = began.elapsed();
            while let Some(incident) = self.incidents.pop_front_if(|incident| incident.after <= elapsed) {
                self.mailbox.insert(&[&incident.xml])?;
            }
            self.tend_hole(elapsed)?;
            self.send_feed(elapsed, job)?;
            if self.feed.peek().is_none() && self.withheld.is_none() && self.incidents.is_empty() {
                break;
            }
            std::thread::sleep(TICK);
        }
        Ok(())
    }

    /// Sends all that is due this long after the start.
    fn send_feed(&mut self, elapsed: Duration, job: &Handle) -> Result<()> {
        let now = self.start + elapsed * self.speed;
        while !job.is_stopping() && self.feed.peek().is_some_and(|(sent, _)| *sent <= now) {
            let due = std::iter::from_fn(|| self.feed.next_if(|(sent, _)| *sent <= now));
            let due: Vec<_> = due.take(ROWS_PER_INSERT).collect();
            self.mailbox.insert(&due.iter().map(|(_, xml)| xml.as_str()).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// Now and then the next message takes its id and commits long afterwards, as a slow transaction does.
    fn tend_hole(&mut self, elapsed: Duration) -> Result<()> {
        if let Some((id, xml, _)) = self.withheld.take_if(|(.., until)| *until <= elapsed) {
            self.mailbox.insert_reserved(id, &xml)?;
        }
        if elapsed >= self.next_hole
            && let Some((_, xml)) = self.feed.next()
        {
            self.next_hole = elapsed + HOLE_PERIOD;
            self.withheld = Some((self.mailbox.reserve_id()?, xml, elapsed + HOLE_LASTS));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_server_is_taken_from_the_given_settings() {
        let servers = [
            "mailbox.shared-mysql.enabled=true",
            "mailbox.shared-mysql.url=mysql://aodb.invalid/aodb",
            "datasources.default.url=postgres://store.invalid/msgx",
            "kafka.bootstrap.servers=kafka.invalid:9092",
            "redis.uri=redis://redis.invalid",
            "eureka.url=http://eureka.invalid/eureka",
            "msgx.history.url=http://history.invalid",
            "msgx.log.logstash=logs.invalid:5000",
            "msgx.http.listen=127.0.0.1:0",
        ];
        let given = Settings::load(None, &servers.map(String::from)).unwrap();
        let ours = settings(&given, Path::new("scratch"));
        assert_eq!(ours.listing().into_iter().find(|(_, value)| value.contains(".invalid")), None);
        assert!(!ours.mailbox.shared_mysql.enabled);
        assert_eq!(ours.msgx.data_dir, Path::new("scratch"));
        assert_eq!(ours.msgx.http.listen, given.msgx.http.listen);
    }
}
