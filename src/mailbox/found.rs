//! Turns a table's columns into rows, and rows into a bounded page.

use std::time::Duration;

use msgx_domain::row::{Payload, Row, is_for_us};

use super::{Anchor, Limit, Page};
use crate::config::Settings;

/// The settings that say how a row is read and marked.
#[derive(Clone)]
pub struct Conventions {
    pub processed_value: String,
    pub max_message_bytes: usize,
}

impl Conventions {
    pub fn new(settings: &Settings) -> Self {
        Self {
            processed_value: settings.mailbox.processed_value.clone(),
            max_message_bytes: settings.msgx.pipeline.max_message_bytes,
        }
    }

    /// What a row holds, given its `STATUS`, the size of its message, and the message if it was fetched.
    pub fn payload(&self, status: &[u8], bytes: u64, message: Payload) -> Payload {
        let status = status.trim_ascii();
        if !is_for_us(status, &self.processed_value) {
            Payload::withheld(status)
        } else if bytes > self.max_message_bytes as u64 {
            Payload::Oversized(bytes)
        } else {
            message
        }
    }
}

/// A row, and how long ago it was received.
pub struct Found {
    pub row: Row,
    pub age: Option<Duration>,
}

impl Found {
    pub fn id(&self) -> u64 {
        self.row.id.id
    }
}

/// An age that a server computed. A time in its future has no age yet.
pub fn age(micros: Option<i64>) -> Option<Duration> {
    micros.map(|micros| Duration::from_micros(micros.try_into().unwrap_or(0)))
}

/// Rows in id order, within a limit.
pub struct Batch {
    pub found: Vec<Found>,
    pub bytes: usize,
    pub limit: Limit,
}

impl Batch {
    pub fn new(limit: Limit) -> Self {
        Self { found: Vec::new(), bytes: 0, limit: Limit { rows: limit.rows.max(1), bytes: limit.bytes.max(1) } }
    }

    pub fn is_full(&self) -> bool {
        self.room() == 0 || self.bytes >= self.limit.bytes
    }

    /// How many more rows it may take.
    pub fn room(&self) -> usize {
        self.limit.rows - self.found.len()
    }

    pub fn last_id(&self) -> Option<u64> {
        self.found.last().map(Found::id)
    }

    pub fn push(&mut self, found: Found) {
        self.bytes += found.row.payload.bytes().len();
        self.found.push(found);
    }

    pub fn into_rows(self) -> Vec<Row> {
        self.found.into_iter().map(|found| found.row).collect()
    }

    pub fn into_page(self, highest: u64, anchor: Option<Anchor>) -> Page {
        let ages = self.found.iter().filter_map(|found| found.age).collect();
        Page { highest: highest.max(self.last_id().unwrap_or(0)), ages, rows: self.into_rows(), anchor }
    }
}
