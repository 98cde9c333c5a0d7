//! Sends one target's records, from the cache or from the store.

use std::borrow::Borrow;
use std::ops::Range;

use anyhow::{Result, ensure};
use msgx_domain::record::{Mark, Outbound, Record, Segment, Target};
use msgx_domain::time::Micros;

use super::PAGE_BYTES;
use crate::mailbox::Mailbox;
use crate::runtime::calls::{Reply, SendCall, Sent};
use crate::store::Store;
use crate::targets::{Refusal, Sink};

/// Where a target's records go.
pub enum Destination {
    /// Kafka, or a file.
    Topic(Box<dyn Sink>),
    /// The mailbox, for marks and requests.
    Mailbox(Box<dyn Mailbox>),
}

/// The port for one target's [`SendCall`]s.
pub struct Sender {
    /// The target.
    pub target: Target,
    /// Where its records go.
    pub destination: Destination,
    /// Where records that are no longer cached come from.
    pub store: Store,
}

impl Sender {
    /// Serves one call.
    pub fn serve(&mut self, call: SendCall) -> Reply {
        let records = match call.cached.is_empty() {
            true => self
                .store
                .segments(self.target, call.records.clone())
                .and_then(|segments| first_of(call.records, segments)),
            false => first_of(call.records, call.cached.into_iter().map(Ok)),
        };
        let sent = records.map(|records| self.send(records, call.overdue));
        Reply::Sent(
            self.target,
            sent.unwrap_or_else(|error| Sent { refusal: Some(Refusal::unavailable(error)), ..Sent::default() }),
        )
    }

    fn send(&mut self, mut records: Vec<Record>, overdue: Micros) -> Sent {
        let result = match &mut self.destination {
            Destination::Topic(sink) => sink.send(&records).map(|()| 0),
            Destination::Mailbox(mailbox) if self.target == Target::Marks => {
                mark(mailbox.as_mut(), &mut records, overdue)
            }
            Destination::Mailbox(mailbox) => {
                request(mailbox.as_mut(), &records).map(|()| 0).map_err(Refusal::unavailable)
            }
        };
        Sent { records, abandoned: *result.as_ref().unwrap_or(&0), refusal: result.err() }
    }
}

/// The first of the wanted records that fit in one send.
fn first_of(wanted: Range<u64>, segments: impl Iterator<Item = Result<impl Borrow<Segment>>>) -> Result<Vec<Record>> {
    let (mut records, mut bytes) = (Vec::new(), 0);
    for segment in segments {
        let (segment, next) = (segment?, wanted.start + records.len() as u64);
        let segment = segment.borrow();
        ensure!(segment.first <= next, "the outbox lacks record {next}");
        for record in segment.records.iter().skip((next - segment.first) as usize) {
            records.push(record.clone());
            bytes += record.value.len();
            if bytes >= PAGE_BYTES || records.len() as u64 == wanted.end - wanted.start {
                return Ok(records);
            }
        }
    }
    ensure!(!records.is_empty(), "the outbox lacks record {}", wanted.start);
    Ok(records)
}

/// Returns how many marks were given up. If that is for their age, `records` is cut down to those.
fn mark(mailbox: &mut dyn Mailbox, records: &mut Vec<Record>, overdue: Micros) -> Result<u64, Refusal> {
    let marks: Result<Vec<Mark>, _> = records.iter().map(|record| serde_json::from_slice(&record.value)).collect();
    let (abandoned, reason) = match mailbox.mark(&marks.map_err(Refusal::unavailable)?) {
        Ok(missing) => (missing, "MISSING_ROW"),
        Err(_) if records[0].at < overdue => {
            records.retain(|record| record.at < overdue);
            (records.len() as u64, "TRANSIENT_DEADLINE")
        }
        Err(error) => return Err(Refusal::unavailable(error)),
    };
    if abandoned > 0 {
        tracing::warn!(rows = abandoned, reason, first = %String::from_utf8_lossy(&records[0].value), "gave up marking");
    }
    Ok(abandoned)
}

fn request(mailbox: &mut dyn Mailbox, records: &[Record]) -> Result<()> {
    records.iter().try_for_each(|record| {
        mailbox.send_request(&record.key, &serde_json::from_slice::<Outbound>(&record.value)?.xml)
    })
}
