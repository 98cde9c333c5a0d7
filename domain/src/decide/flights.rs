//! What updates, schedules and the sweep do to flights.

use std::collections::BTreeMap;
use std::sync::Arc;

use compact_str::ToCompactString;

use super::publish::{Edit, Origin};
use super::{Ledger, Shown};
use crate::alert::Concern;
use crate::change::{Change, Download};
use crate::events::Removal;
use crate::flight::{Fact, Flight, FlightId};
use crate::outcome::{ErrorClass, Failure};
use crate::record::body_room;
use crate::request::Subject;
use crate::row::RowId;
use crate::sis::{Header, ScheduleRecord, Update};
use crate::state::Entry;
use crate::time::{Day, Micros};
use crate::{Few, Text};

/// The flights that one message touches, in the order in which it names them.
#[derive(Default)]
struct Edits {
    list: Few<Edit>,
    /// The place of each but the first, so that a message about one flight needs no map.
    places: BTreeMap<FlightId, usize>,
}

impl Edits {
    fn place_of(&self, id: FlightId) -> Option<usize> {
        if self.list.first()?.after.id == id { Some(0) } else { self.places.get(&id).copied() }
    }

    fn of(&mut self, id: FlightId, ledger: &Ledger) -> &mut Edit {
        let place = self.place_of(id).unwrap_or_else(|| {
            self.places.extend((!self.list.is_empty()).then_some((id, self.list.len())));
            self.list.push(ledger.edit(id));
            self.list.len() - 1
        });
        &mut self.list[place]
    }
}

impl Ledger {
    /// Returns whether a schedule record had named every flight.
    pub(super) fn apply_updates(&mut self, row: RowId, header: &Header, updates: Few<Update>) -> Result<bool, Failure> {
        let mut edits = Edits::default();
        for update in updates {
            let edit = edits.of(update.flight, self);
            let given = update.writes.iter().filter_map(|(name, value)| {
                let (fact, value) = (Fact::fed_by(name)?[edit.after.direction()? as usize], value.as_ref()?);
                Some((fact, fact.read(value.as_text(), value.entries())?.into()))
            });
            edit.given.extend(given);
            edit.written.extend(update.writes.iter().map(|(name, _)| name.clone()));
            edit.after.update(update, row)?;
            if edit.after.json_bytes() > body_room(self.rules.max_record_bytes).max(edit.before.json_bytes()) {
                let problem = format!("flight {} would not fit in msgx.pipeline.max-record-bytes", edit.after.id);
                return Err(Failure::new(ErrorClass::Malformed, problem));
            }
        }
        let are_named = edits.list.iter().all(|edit| edit.before.is_named());
        self.publish(edits.list, &Origin::Update(header));
        Ok(are_named)
    }

    pub(super) fn apply_schedule(
        &mut self,
        row: RowId,
        header: &Header,
        records: Vec<ScheduleRecord>,
    ) -> Result<(), Failure> {
        let asked = if header.kind.subtype == "RESP" { self.answered_schedule_request(&records) } else { None };
        match &asked {
            Some(_) => self.complete_request("SCHD"),
            None => records.iter().try_for_each(|record| self.check_day(record))?,
        }
        if header.kind.subtype == "RESP" {
            // An answer that comes after its request has timed out still shows that the AODB answers.
            self.clear(&Concern::Request("SCHD".into()));
        }
        let download = main_day(&records).filter(|_| header.kind.subtype == "DNLD" || asked.is_some());
        let (mut edits, listed) = (Edits::default(), records.len() as u64);
        for record in records {
            let flight = &mut edits.of(record.flight, self).after;
            flight.schedule(record, row);
            if download.is_some() {
                flight.list_in_download(row);
            }
        }
        for Edit { before, after, written, .. } in &mut edits.list {
            written.extend(before.names().chain(after.names()).map(Text::from));
        }
        if let Some(day) = download {
            let deleted = self.delete_omitted(row, day, asked.as_ref(), &mut edits);
            let (at, subtype) = (self.now(), header.kind.subtype.clone());
            self.change(Change::Download(Download { row, at, subtype, day, listed, deleted }));
        }
        self.publish(edits.list, &Origin::Schedule(header));
        Ok(())
    }

    /// A `FLID` that jumps days is more likely reused than rescheduled, and must not overwrite the live flight.
    fn check_day(&self, record: &ScheduleRecord) -> Result<(), Failure> {
        match self.state.flights.get(&record.flight).filter(|flight| flight.is_live()).and_then(|flight| flight.day) {
            Some(day) if day.distance(record.day) > 1 => Err(Failure::new(
                ErrorClass::Protocol,
                format_args!("flight {} is live on {day}, but its SODT puts it on {}", record.flight, record.day),
            )),
            _ => Ok(()),
        }
    }

    /// Deletes the flights in a download's scope that an earlier one listed and it omits. Returns how many.
    fn delete_omitted(&mut self, row: RowId, day: Day, asked: Option<&Subject>, edits: &mut Edits) -> u64 {
        let day_of = |time: &Micros| self.rules.calendar.day_of(time.timestamp());
        let (first, last) = match asked {
            Some(Subject::Schedule { from, to }) => (day_of(from), day_of(to).max(day_of(from))),
            _ => (day, day),
        };
        let is_asked = |flight: &Flight| {
            let scheduled = || flight.text("SODT").and_then(|text| text.parse().ok());
            asked.is_none_or(|subject| scheduled().is_some_and(|scheduled| subject.covers(scheduled)))
        };
        let mut deleted = 0;
        for (_, id) in self.indexes.by_day.range((first, FlightId(0))..=(last, FlightId(u64::MAX))) {
            let flight = &self.state.flights[id];
            if flight.is_omitted_by(row) && is_asked(flight) && edits.place_of(*id).is_none() {
                deleted += u64::from(!flight.deleted);
                edits.of(*id, self).after.set_deleted(true, row);
            }
        }
        // If this download is late, a newer one for a flight's day would have deleted what only this one lists.
        for Edit { after: flight, .. } in &mut edits.list {
            let newer = flight.day.and_then(|day| self.state.downloads.get(&day)).filter(|newer| **newer > row);
            if let Some(&newer) = newer.filter(|newer| flight.is_omitted_by(**newer)) {
                flight.set_deleted(true, newer);
            }
        }
        if asked.is_none() && self.state.downloads.get(&day).is_none_or(|last| *last < row) {
            self.put(Entry::Download(day, Some(row)));
        }
        deleted
    }

    /// Removes the flights that are as they were when the history took them.
    pub(super) fn sweep(&mut self, written: &[(FlightId, Micros)]) {
        for (id, changed_at) in written {
            let Some(flight) = self.state.flights.get(id).filter(|flight| flight.changed_at == *changed_at) else {
                continue;
            };
            let Some(day) = flight.day else { continue };
            let mut edit = self.edit(*id);
            edit.after.deleted = true;
            self.publish([edit], &Origin::Decision("swept into the history".into(), Removal::Archived));
            self.put(Entry::Flight(*id, None));
            self.show(Shown::Swept(*id));
            if self.indexes.by_day.range((day, FlightId(0))..=(day, FlightId(u64::MAX))).next().is_none() {
                self.put(Entry::Download(day, None));
            }
        }
    }

    /// Puts flights in the `schd` window as they are.
    pub(super) fn republish(&mut self, ids: Vec<FlightId>) {
        for id in ids {
            if let Some(flight) = self.state.flights.get(&id).filter(|flight| flight.is_named()) {
                self.show(Shown::Flight(flight.clone()));
            }
        }
    }

    pub(super) fn unknown_flight_due(&self) -> Option<Micros> {
        self.indexes.unknown.first().map(|(updated, _)| *updated + self.rules.unknown_flight_lifetime)
    }

    pub(super) fn forget_unknown_flights(&mut self) {
        while self.unknown_flight_due().is_some_and(|due| due <= self.now()) {
            let (_, id) = *self.indexes.unknown.first().expect("one is due");
            self.put(Entry::Flight(id, None));
        }
    }

    /// Gives a flight its leg number when it is first imported.
    pub(super) fn number_leg(&self, flight: &mut Flight) {
        let (Some(day), None) = (flight.day, &flight.leg) else { return };
        let (carrier, number) = (flight.text("ALCD").unwrap_or_default(), flight.text("FLNO").unwrap_or_default());
        let service = (day, carrier.into(), number.strip_prefix(carrier).unwrap_or(number).to_compact_string());
        let last = self.indexes.legs.range((service.clone(), 0)..=(service.clone(), u32::MAX)).next_back();
        flight.leg = Some(Arc::new((service, last.map_or(1, |leg| leg.1 + 1))));
    }
}

/// The operation day of most records, and the earliest on a tie.
fn main_day(records: &[ScheduleRecord]) -> Option<Day> {
    let mut counts = BTreeMap::new();
    records.iter().for_each(|record| *counts.entry(record.day).or_insert(0) += 1);
    counts.into_iter().min_by_key(|(day, count)| (-*count, *day)).map(|(day, _)| day)
}
