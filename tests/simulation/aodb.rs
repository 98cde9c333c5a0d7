//! The AODB's side of the mailbox: transactions that take ids, show their rows, and commit or roll back.

use std::collections::BTreeMap;
use std::time::Duration;

use msgx_domain::row::Row;
use msgx_domain::time::Micros;
use twox_hash::XxHash3_64;

/// One insert, as it will happen.
#[derive(Clone)]
pub struct Insert {
    pub xml: String,
    /// How many ids are skipped before it.
    pub gap: u64,
    /// How long it has an id that even an uncommitted read cannot see, as in a stalled insert of many rows.
    pub unseen: Duration,
    /// How long its transaction stays open after that.
    pub open: Duration,
    pub commits: bool,
}

impl Insert {
    pub fn at_once(xml: String) -> Self {
        Self { xml, gap: 0, unseen: Duration::ZERO, open: Duration::ZERO, commits: true }
    }
}

pub struct Stored {
    pub insert: Insert,
    pub began: Micros,
    pub marked: bool,
}

impl Stored {
    pub fn ends(&self) -> Micros {
        self.began + self.insert.unseen + self.insert.open
    }

    pub fn is_committed(&self, now: Micros) -> bool {
        self.insert.commits && self.ends() <= now
    }

    pub fn is_pending(&self, now: Micros) -> bool {
        (self.began + self.insert.unseen..self.ends()).contains(&now)
    }

    pub fn row(&self, id: u64) -> Row {
        let fingerprint = XxHash3_64::oneshot_with_seed(self.began.0, self.insert.xml.as_bytes()) as u32;
        Row { fingerprint, marked: self.marked, ..Row::new(id, self.insert.xml.clone().into()) }
    }
}

#[derive(Default)]
pub struct Aodb {
    /// Inserts to come, by time and then in the order planned.
    planned: BTreeMap<(Micros, usize), Insert>,
    plans: usize,
    pub rows: BTreeMap<u64, Stored>,
    pub last_id: u64,
    pub requests: Vec<String>,
}

impl Aodb {
    pub fn plan(&mut self, at: Micros, insert: Insert) {
        self.plans += 1;
        self.planned.insert((at, self.plans), insert);
    }

    pub fn next_insert(&self) -> Option<Micros> {
        self.planned.keys().next().map(|(at, _)| *at)
    }

    /// When the last planned transaction will have ended.
    pub fn quiet_from(&self) -> Micros {
        let planned = self.planned.iter().map(|((at, _), insert)| *at + insert.unseen + insert.open);
        planned.chain(self.rows.values().map(Stored::ends)).max().unwrap_or_default()
    }

    pub fn catch_up(&mut self, now: Micros) {
        while let Some(entry) = self.planned.first_entry().filter(|entry| entry.key().0 <= now) {
            let ((began, _), insert) = entry.remove_entry();
            self.last_id += 1 + insert.gap;
            self.rows.insert(self.last_id, Stored { insert, began, marked: false });
        }
    }

    pub fn committed(&self, now: Micros) -> impl DoubleEndedIterator<Item = (u64, &Stored)> {
        self.rows.iter().filter(move |(_, row)| row.is_committed(now)).map(|(id, row)| (*id, row))
    }
}
