//! The life of a request: `PENDING`, `SENT`, resends, and then `DONE` or `TIMED_OUT`.

use std::sync::Arc;

use super::Ledger;
use crate::alert::Concern;
use crate::record::{Outbound, Target, json};
use crate::request::{Request, RequestStatus, Subject};
use crate::sis::{ScheduleRecord, request_document};
use crate::state::Entry;
use crate::time::Micros;

/// How many requests are remembered, open ones apart.
const KEPT_REQUESTS: usize = 200;

impl Ledger {
    /// An answer names no request, so only one for each type may be open.
    pub(super) fn request(&mut self, subject: Subject) {
        if self.state.open_request(subject.answer_type()).is_some() {
            return;
        }
        let id = self.state.requests.keys().next_back().map_or(1, |last| last + 1);
        let oldest_ended = self.state.requests.values().find(|request| !request.is_open()).map(|request| request.id);
        if let Some(oldest) = oldest_ended.filter(|_| self.state.requests.len() >= KEPT_REQUESTS) {
            self.put(Entry::Request(oldest, None));
        }
        let now = self.now();
        self.send_request(Request {
            id,
            subject,
            status: RequestStatus::Pending,
            sends: 0,
            created_at: now,
            updated_at: now,
        });
    }

    fn send_request(&mut self, mut request: Request) {
        let count = self.state.requests_sent.get(&()).map_or(1, |sent| sent + 1);
        self.put(Entry::RequestsSent((), Some(count)));
        let (routing_id, xml) = request_document(&request.subject, count, self.now(), &self.rules);
        self.send(Target::Requests, self.cause.record(routing_id, json(&Outbound { request: request.id, xml }, 512)));
        request.sends += 1;
        self.move_request(request, RequestStatus::Pending);
    }

    fn move_request(&mut self, request: Request, status: RequestStatus) {
        self.put(Entry::Request(request.id, Some(Arc::new(Request { status, updated_at: self.now(), ..request }))));
    }

    pub(super) fn request_sent(&mut self, id: u64) {
        if let Some(request) = self.state.requests.get(&id).filter(|request| request.status == RequestStatus::Pending) {
            self.move_request(Request::clone(request), RequestStatus::Sent);
        }
    }

    /// The open request that these records answer. A resent request can be answered twice, and the second answer
    /// must not empty the range of the next request, so most records have to lie in the range.
    pub(super) fn answered_schedule_request(&self, records: &[ScheduleRecord]) -> Option<Subject> {
        let subject = &self.state.open_request("SCHD")?.subject;
        let scheduled = records.iter().filter_map(|record| record.fields.text("SODT")?.parse().ok());
        (2 * scheduled.filter(|scheduled| subject.covers(*scheduled)).count() >= records.len()).then(|| subject.clone())
    }

    pub(super) fn complete_request(&mut self, answer_type: &str) {
        self.clear(&Concern::Request(answer_type.into()));
        if let Some(request) = self.state.open_request(answer_type) {
            self.move_request(request.clone(), RequestStatus::Done);
        }
    }

    pub(super) fn request_due(&self) -> Option<Micros> {
        self.indexes.sent_requests.first().map(|(sent, _)| *sent + self.rules.requests.timeout)
    }

    pub(super) fn time_out_requests(&mut self) {
        while self.request_due().is_some_and(|due| due <= self.now()) {
            let (_, id) = self.indexes.sent_requests.first().expect("one is due");
            let request = Request::clone(&self.state.requests[id]);
            if request.sends < self.rules.requests.max_sends {
                self.send_request(request);
                continue;
            }
            let kind = request.subject.answer_type();
            let summary =
                format!("The AODB did not answer request {} for {kind}, sent {} times", request.id, request.sends);
            self.raise(Concern::Request(kind.into()), format!("request_{}", request.id), summary);
            self.move_request(request, RequestStatus::TimedOut);
        }
    }
}
