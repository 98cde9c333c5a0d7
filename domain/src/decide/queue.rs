//! A row's way to its outcome: its identity, and its turn at the head of the line.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::identity::identity;
use super::{Decider, Ledger};
use crate::alert::Concern;
use crate::change::{Change, Counter};
use crate::events::Cause;
use crate::intake::{Retry, Waiting};
use crate::outcome::{ErrorClass, Failure, Flag, Outcome, Status};
use crate::record::{Mark, MsgHeader, Target, msg_value, rendered, write_json};
use crate::sis::{Content, Decoded, Header, Message, decode};
use crate::state::Entry;
use crate::time::Micros;
use crate::{Few, Text};

/// The last `SEQN` of each sender. It feeds only counters, so it need not outlive the process.
#[derive(Default)]
pub(super) struct Sequences(BTreeMap<Text, u64>);

impl Sequences {
    const MAX_SENDERS: usize = 64;
    /// Six-digit counters wrap from here, which is no reset.
    const LAST: u64 = 999_999;

    fn observe(&mut self, header: &Header) -> Option<Counter> {
        let sequence = header.sequence.parse().ok()?;
        let Some(last) = self.0.get_mut(&header.sender) else {
            if self.0.len() < Self::MAX_SENDERS {
                self.0.insert(header.sender.clone(), sequence);
            }
            return None;
        };
        match (std::mem::replace(last, sequence), sequence) {
            (Self::LAST, 0 | 1) => None,
            (last, _) if sequence <= last => Some(Counter::SequenceReset),
            (last, _) => (sequence - last > 1).then_some(Counter::SequenceGap),
        }
    }
}

impl Decider {
    /// Decides a row now, or puts it behind the failed head.
    pub(super) fn arrive(&mut self, at: Micros, waiting: Waiting, decoded: Decoded) {
        let last = self.ledger.state.queue.keys().next_back().copied();
        let decoded = match last {
            Some(_) => decoded,
            None if self.attempt(at, &waiting, decoded) => return,
            None => decode(&waiting.row.payload, &self.rules),
        };
        self.queue.push_back(decoded);
        let entry = Entry::Queued(last.map_or(0, |place| place + 1), Some(Arc::new(waiting)));
        self.decision(Cause::timed("queue", at), |ledger| ledger.put(entry));
    }

    /// Tries the head, and goes on until the queue is empty or a row fails.
    pub(super) fn work_queue(&mut self, at: Micros) {
        while let Some((&place, waiting)) = self.ledger.state.queue.first_key_value() {
            let (waiting, decoded) = (waiting.clone(), self.queue.pop_front().expect("one for each queued row"));
            if !self.attempt(at, &waiting, decoded) {
                return self.queue.push_front(decode(&waiting.row.payload, &self.rules));
            }
            self.ledger.put(Entry::Queued(place, None));
        }
    }

    pub(super) fn retry_due(&self) -> Option<Micros> {
        self.ledger.state.retry.get(&()).map(|retry| retry.due)
    }

    /// When the failed head will have waited too long, unless that has been reported.
    pub(super) fn head_overdue(&self) -> Option<Micros> {
        let state = &self.ledger.state;
        let head = state.queue.values().next().filter(|_| !state.alerts.contains_key(&Concern::FailedHead))?;
        Some(head.read_at + self.rules.head_deadline)
    }

    /// One try at the row at the head. Returns whether its outcome is final.
    fn attempt(&mut self, at: Micros, waiting: &Waiting, decoded: Decoded) -> bool {
        let retry = self.ledger.state.retry.get(&()).cloned();
        let mut outcome = first_outcome(at, waiting, retry.as_deref(), &decoded);
        let (content, sent_at) = match &decoded {
            Decoded::Message(message) => (message.digest.into(), Some(message.header.sent_at.clone())),
            _ => (0, None),
        };
        let mut cause = Cause::row(waiting.row.id, content, sent_at, at, waiting.read_at);
        cause.flags.extend(waiting.flag);
        self.ledger.begin(cause);

        let for_us = !matches!(decoded, Decoded::Withheld(_));
        match decoded {
            Decoded::Withheld(reason) => (outcome.status, outcome.error) = (Status::Skipped, Some(reason)),
            Decoded::Failed(failure, kind) => self.ledger.fail(waiting, failure, kind, retry.as_deref(), &mut outcome),
            Decoded::Message(message) => {
                let kind = message.header.kind.clone();
                if let Err(failure) = self.apply(waiting, message, &mut outcome) {
                    self.ledger.fail(waiting, failure, Some(kind), retry.as_deref(), &mut outcome);
                }
            }
        }
        let is_final = outcome.status != Status::Failed;
        if is_final && retry.is_some() {
            self.ledger.put(Entry::Retry((), None));
            self.ledger.clear(&Concern::FailedHead);
        }
        if is_final && for_us && self.rules.marks {
            self.ledger.mark(waiting);
        }
        self.ledger.change(Change::Outcome(Box::new(outcome)));
        self.ledger.end();
        is_final
    }

    fn apply(&mut self, waiting: &Waiting, message: Message, outcome: &mut Outcome) -> Result<(), Failure> {
        let (now, row) = (outcome.decided_at, waiting.row.id);
        let identity = identity(message.digest, waiting.read_at, &self.rules);
        if let Some(holder) = self.identities.holder(identity, now) {
            (outcome.status, outcome.duplicate_of) = (Status::Skipped, Some(holder));
            return Ok(());
        }
        if let Some(counter) = waiting.flag.is_none().then(|| self.sequences.observe(&message.header)).flatten() {
            self.ledger.change(Change::Count(counter));
        }
        let applied = self.ledger.guarded(|ledger| ledger.apply_message(waiting, message));
        applied.unwrap_or_else(|| Err(Failure::new(ErrorClass::Infra, "deciding it panicked; see the log")))?;
        let expires = now + self.rules.identity_window;
        self.identities.bind(identity, row, expires, now);
        outcome.identity = Some((identity, expires));
        Ok(())
    }
}

/// The outcome of a row if all goes well.
fn first_outcome(at: Micros, waiting: &Waiting, retry: Option<&Retry>, decoded: &Decoded) -> Outcome {
    let (kind, flight_id) = match decoded {
        Decoded::Message(Message { header, content: Content::Updates(updates), .. }) => {
            (Some(&header.kind), updates.first().map(|update| update.flight))
        }
        Decoded::Message(message) => (Some(&message.header.kind), None),
        Decoded::Failed(_, kind) => (kind.as_ref(), None),
        Decoded::Withheld(_) => (None, None),
    };
    Outcome {
        status: Status::Succeeded,
        attempts: retry.map_or(0, |retry| retry.attempts) + 1,
        message_type: kind.map(|kind| kind.message_type.clone()),
        subtype: kind.map(|kind| kind.subtype.clone()),
        flight_id,
        decided_at: at,
        replaces: retry.is_some() || waiting.flag == Some(Flag::Requeued),
        ..Outcome::pending(waiting)
    }
}

impl Ledger {
    /// Applies a message whole, or fails before anything has changed.
    fn apply_message(&mut self, waiting: &Waiting, message: Message) -> Result<(), Failure> {
        let Message { header, parts, unreadable_value, content, .. } = message;
        let row = waiting.row.id;
        self.cause.flags.extend(unreadable_value.then_some(Flag::UnreadableValue));
        let mut flags = self.cause.flags.clone();
        // Drawn first, so that they depend on nothing but the row.
        let ids: Few<_> = parts.iter().map(|_| self.cause.next_id()).collect();
        match content {
            Content::Updates(updates) => {
                let are_named = self.apply_updates(row, &header, updates)?;
                flags.extend((!are_named).then_some(Flag::UnknownFlight));
            }
            Content::Schedule(records) => self.apply_schedule(row, &header, records)?,
            Content::Reference(action, records) => self.apply_reference(row, &header.kind, action, records),
        }
        for (index, (body, event_id)) in parts.iter().zip(ids).enumerate() {
            let head = MsgHeader {
                event_id,
                id: row.id,
                sender: &header.sender,
                sequence: &header.sequence,
                sent_at: &header.sent_at,
                message_type: &header.kind.message_type,
                subtype: &header.kind.subtype,
                flags: &flags,
                part: index + 1,
                parts: parts.len(),
            };
            self.send(Target::Msg, self.cause.record(Target::Msg.name().into(), msg_value(&head, body)));
        }
        Ok(())
    }

    fn mark(&mut self, Waiting { row, .. }: &Waiting) {
        if row.marked && !self.state.alerts.contains_key(&Concern::ForeignMark) {
            let summary = format!("Row {} was already marked when it was read; is another consumer running?", row.id);
            self.raise(Concern::ForeignMark, self.cause.name.clone(), summary);
        }
        let mark =
            rendered(Target::Marks, |bytes| write_json(bytes, &Mark { row: row.id, fingerprint: row.fingerprint }));
        self.send(Target::Marks, self.cause.record(Text::default(), mark));
    }

    pub(super) fn report_failed_head(&mut self) {
        if let Some(row) = self.state.queue.values().next().map(|head| head.row.id) {
            self.raise(Concern::FailedHead, Cause::name_of(row), format!("Row {row} has waited past its deadline"));
        }
    }
}
