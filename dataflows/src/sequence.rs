//! `sequence`: captures each input, restores id order, and holds the rows behind a hole.
//!
//! Ids are handed out before commit, so a missing one may still arrive. Time alone never releases a hole: its window
//! only says when to ask for a scan, and a captured scan releases it. When scans are asked for changes no output, so
//! that pacing is not part of the state.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use msgx_domain::change::Change;
use msgx_domain::decide::Ordered;
use msgx_domain::input::Input;
use msgx_domain::intake::{Hole, IdSet, Position, Released, Scan, Waiting};
use msgx_domain::rules::HoleRules;
use msgx_domain::sis::{Decoded, decode};
use msgx_domain::snapshot::Snapshot;
use msgx_domain::state::{Entry, State};
use msgx_domain::time::{Micros, Stamp, room_like};
use serde::{Deserialize, Serialize};

use crate::link::DriverLink;
use crate::timed::{self, Machine, Shared};
use crate::{Batch, Flow};

/// A later sighting only makes holes look younger, so there need be few.
const MAX_SIGHTINGS: usize = 16;
/// Most holes are transactions that commit within a millisecond or two.
const FIRST_PAUSE: Duration = Duration::from_millis(1);

/// An input, decoded if it is a row.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Arrival {
    Row(Box<(Waiting, Decoded)>),
    Other(Input),
}

impl Arrival {
    fn input(&self) -> Input {
        match self {
            Self::Row(late) if late.0.flag.is_some() => Input::Late(late.0.row.clone()),
            Self::Row(row) => Input::Row(row.0.row.clone()),
            Self::Other(input) => input.clone(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Sequenced {
    pub ordered: Batch<Ordered>,
    pub changes: Batch<Change>,
}

pub(crate) trait Sequence<'scope> {
    fn sequence(self, home: Option<&Snapshot>, driver: &DriverLink) -> Flow<'scope, Shared<Sequenced>>;
}

impl<'scope> Sequence<'scope> for Flow<'scope, Batch<Arrival>> {
    fn sequence(self, home: Option<&Snapshot>, driver: &DriverLink) -> Flow<'scope, Shared<Sequenced>> {
        timed::run::<Sequencer>(self, "Sequence", home, driver)
    }
}

struct Sequencer {
    rules: Option<HoleRules>,
    head_deadline: Duration,
    state: State,
    /// The decoded form of each held row.
    decoded: BTreeMap<u64, Decoded>,
    now: Micros,
    pacing: Pacing,
    wanted_scan: Rc<RefCell<Option<IdSet>>>,
    output: Sequenced,
}

#[derive(Default)]
struct Pacing {
    /// The last scan's answer, unless one is still awaited.
    answered: Option<Micros>,
    /// Doubles while scans change nothing.
    pause: Duration,
}

impl Machine for Sequencer {
    type Input = Arrival;
    type Output = Sequenced;

    fn resume(snapshot: &Snapshot, driver: &DriverLink) -> Self {
        let Snapshot { rules, state, frontier, .. } = snapshot;
        let State { position, sightings, holes, held, overdue, .. } = state.clone();
        Self {
            rules: rules.holes,
            head_deadline: rules.head_deadline,
            decoded: held.iter().map(|(id, waiting)| (*id, decode(&waiting.row.payload, rules))).collect(),
            state: State { position, sightings, holes, held, overdue, ..State::default() },
            now: *frontier,
            pacing: Pacing { answered: Some(*frontier), pause: Duration::ZERO },
            wanted_scan: driver.wanted_scan.clone(),
            output: Sequenced::default(),
        }
    }

    fn on_input(&mut self, stamp: Stamp, arrival: Arrival) {
        self.now = stamp.at;
        self.output.changes.push((stamp, Change::Input(arrival.input())));
        match arrival {
            Arrival::Row(late) if late.0.flag.is_some() => self.pass(Ordered::Row(late)),
            Arrival::Row(row) => self.row(row),
            Arrival::Other(Input::Command(command)) => self.pass(Ordered::Command(command)),
            Arrival::Other(Input::Highest(id)) => self.sight(id),
            Arrival::Other(Input::Scan(scan)) => self.scanned(&scan),
            Arrival::Other(Input::Start) => self.restart_ages(),
            Arrival::Other(Input::Seed(position)) => self.seed(position),
            Arrival::Other(Input::Row(_) | Input::Late(_)) => unreachable!("decode makes arrivals of rows"),
        }
        self.report_head();
    }

    fn deadline(&self) -> Option<Micros> {
        let overdue = self.head_overdue().filter(|_| self.state.overdue.is_empty());
        self.scan_due().into_iter().chain(overdue).min()
    }

    fn on_timer(&mut self, at: Micros) {
        self.now = at;
        if self.scan_due().is_some_and(|due| due <= at) {
            self.pacing.answered = None;
            *self.wanted_scan.borrow_mut() =
                Some(self.state.holes.values().map(|hole| hole.first..=hole.last).collect());
        }
        // Only the deadline itself may report, since the times of scans differ from run to run.
        if self.state.overdue.is_empty() {
            self.report_head();
        }
    }

    fn take_output(&mut self) -> Sequenced {
        let next = Sequenced { ordered: room_like(&self.output.ordered), changes: room_like(&self.output.changes) };
        std::mem::replace(&mut self.output, next)
    }
}

impl Sequencer {
    fn put(&mut self, entry: Entry) {
        self.output.changes.push((self.now.into(), Change::Entry(entry.clone())));
        self.state.apply(entry);
    }

    fn pass(&mut self, ordered: Ordered) {
        self.output.ordered.push((self.now.into(), ordered));
    }

    fn position(&self) -> Position {
        self.state.position.get(&()).copied().unwrap_or_default()
    }

    fn row(&mut self, arrival: Box<(Waiting, Decoded)>) {
        let (row, read) = (&arrival.0.row, self.position().row.id);
        let id = row.id.id;
        if id > read || self.rules.is_none() {
            self.put(Entry::Position((), Some(Position { row: row.id, fingerprint: Some(row.fingerprint) })));
            if self.rules.is_some() && id > read + 1 {
                let since = self.state.sightings.range(id..).next().map_or(self.now, |(_, seen)| *seen);
                self.open_holes(IdSet::from_iter([read + 1..=id - 1]), since);
            }
            self.forget_sightings(id);
        } else {
            // A row in no open hole was passed already, or lies in a released one, where a recheck finds it.
            let Some((_, &hole)) = self.state.holes.range(..=id).next_back().filter(|(_, hole)| hole.last >= id) else {
                return;
            };
            self.shrink(hole, &IdSet::from_iter([id..=id]));
        }
        if self.is_behind_a_hole(id) {
            let (waiting, decoded) = *arrival;
            self.decoded.insert(id, decoded);
            self.put(Entry::Held(id, Some(Arc::new(waiting))));
        } else {
            self.pass(Ordered::Row(arrival));
            self.release_rows();
        }
    }

    fn is_behind_a_hole(&self, id: u64) -> bool {
        self.state.holes.keys().next().is_some_and(|first| *first < id)
    }

    fn release_rows(&mut self) {
        while let Some((&id, waiting)) =
            self.state.held.first_key_value().filter(|(id, _)| !self.is_behind_a_hole(**id))
        {
            let arrival = (Waiting::clone(waiting), self.decoded.remove(&id).expect("one for each held row"));
            self.pass(Ordered::Row(Box::new(arrival)));
            self.put(Entry::Held(id, None));
        }
    }

    fn open_holes(&mut self, ids: IdSet, since: Micros) {
        for range in ids {
            let (first, last) = range.into_inner();
            self.put(Entry::Hole(first, Some(Hole { first, last, since })));
        }
        self.pacing.pause = Duration::ZERO;
    }

    fn shrink(&mut self, hole: Hole, gone: &IdSet) {
        self.put(Entry::Hole(hole.first, None));
        self.open_holes(gone.gaps(&(hole.first..=hole.last)).collect(), hole.since);
    }

    fn holes(&self) -> Vec<Hole> {
        self.state.holes.values().copied().collect()
    }

    fn sight(&mut self, id: u64) {
        let known = self.state.sightings.keys().next_back().copied().unwrap_or(self.position().row.id);
        if id > known && self.state.sightings.len() < MAX_SIGHTINGS {
            self.put(Entry::Sighting(id, Some(self.now)));
        }
    }

    fn forget_sightings(&mut self, through: u64) {
        while let Some(&id) = self.state.sightings.keys().next().filter(|id| **id <= through) {
            self.put(Entry::Sighting(id, None));
        }
    }

    fn scanned(&mut self, scan: &Scan) {
        let Some(rules) = self.rules else { return };
        let mut ids = IdSet::new();
        for hole in self.holes() {
            let released = scan.releases(&hole, &rules);
            if !released.is_empty() {
                self.shrink(hole, &released);
                ids.extend(released);
            }
        }
        self.pacing =
            Pacing { answered: Some(self.now), pause: (2 * self.pacing.pause).min(rules.grace).max(FIRST_PAUSE) };
        if !ids.is_empty() {
            let released = Released { at: self.now, generation: self.position().row.generation, ids };
            self.output.changes.push((self.now.into(), Change::Released(released)));
            self.release_rows();
        }
    }

    fn restart_ages(&mut self) {
        self.forget_sightings(u64::MAX);
        for hole in self.holes() {
            self.put(Entry::Hole(hole.first, Some(Hole { since: self.now, ..hole })));
        }
    }

    fn seed(&mut self, position: Position) {
        self.forget_sightings(u64::MAX);
        self.holes().into_iter().for_each(|hole| self.put(Entry::Hole(hole.first, None)));
        self.release_rows();
        self.put(Entry::Position((), Some(position)));
        self.pacing.answered = Some(self.now);
    }

    /// After the pause, or as soon as the first hole reaches an age at which a scan can release more.
    fn scan_due(&self) -> Option<Micros> {
        let (hole, rules, answered) = (self.state.holes.values().next()?, self.rules?, self.pacing.answered?);
        let ages = [rules.grace, rules.max_commit_delay].map(|age| hole.since + age);
        ages.into_iter().filter(|reached| *reached > answered).chain([answered + self.pacing.pause]).min()
    }

    fn head_overdue(&self) -> Option<Micros> {
        self.state.holes.values().next().map(|hole| hole.since + self.head_deadline)
    }

    fn report_head(&mut self) {
        let overdue = self.head_overdue().filter(|due| *due <= self.now);
        if overdue.is_some() == self.state.overdue.is_empty() {
            self.put(Entry::Overdue((), overdue));
            self.pass(Ordered::HeadHeld(overdue.and(self.state.holes.keys().next().copied())));
        }
    }
}
