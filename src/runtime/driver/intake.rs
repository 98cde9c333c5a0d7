//! Decides what to ask of the mailbox next, within the reader's credit.

use std::time::Duration;

use anyhow::Result;
use msgx_dataflows::{Backoff, Engine};
use msgx_domain::change::Commit;
use msgx_domain::input::Input;
use msgx_domain::intake::{IdSet, Position};
use msgx_domain::outcome::Flag;
use msgx_domain::state::State;
use msgx_domain::time::Micros;

use super::recheck::Rechecks;
use super::{Core, outage_backoff};
use crate::config::{Cutover, Settings, SettingsError};
use crate::feeder::Load;
use crate::mailbox::Page;
use crate::runtime::calls::{Answer, Call, IntakeCall, IntakeReply};
use crate::runtime::ports::PAGE_BYTES;
use crate::runtime::status::Outage;
use crate::telemetry::latency::{Latency, Stage};

/// Reading stops while this many pages lack a durable outcome.
const CREDIT_PAGES: usize = 4;
const THOROUGH_PERIOD: Duration = Duration::from_secs(1);
const AMBIGUOUS: &str = "some of the mailbox's rows are marked, so where to start cannot be guessed; \
    choose zero, min, max or the last id that was processed";

pub(super) struct Intake {
    page_rows: usize,
    poll_interval: Duration,
    backoff: Backoff,
    cutover: Option<Cutover>,
    /// The highest row fed. `None` until the store is seeded.
    position: Option<Position>,
    reseed: Option<(Option<Cutover>, Answer)>,
    wanted_scan: Option<IdSet>,
    rechecks: Rechecks,
    /// The rows that are durably waiting, and whether one is late.
    waiting: (Load, bool),
    /// When the last late row was fed.
    late_at: Option<Micros>,
    busy: bool,
    call_at: Micros,
    read_at: Micros,
    thorough_at: Micros,
    /// Whether the last read found nothing.
    caught_up: bool,
    /// Scans and reads take turns, so that neither starves the other.
    scanned_last: bool,
}

impl Intake {
    pub fn new(settings: &Settings, state: &State, core: &mut Core) -> Self {
        let pipeline = &settings.msgx.pipeline;
        core.status.intake.paused = !pipeline.autostart;
        Self {
            page_rows: pipeline.claim_batch,
            poll_interval: pipeline.poll_interval,
            backoff: outage_backoff(settings),
            cutover: pipeline.cutover_watermark,
            position: state.position.get(&()).copied(),
            reseed: None,
            wanted_scan: None,
            rechecks: Rechecks::new(pipeline, core.now),
            waiting: waiting_in(state),
            late_at: None,
            busy: false,
            call_at: core.now,
            read_at: core.now,
            thorough_at: core.now,
            caught_up: false,
            scanned_last: false,
        }
    }

    pub fn reseed(&mut self, start: Option<Cutover>, answer: Answer) {
        match self.reseed {
            Some(_) => answer(Err("a reseed is already under way".into())),
            None => self.reseed = Some((start, answer)),
        }
    }

    pub fn absorb(&mut self, commit: &Commit, core: &Core) {
        if !commit.delta.held.is_empty() || !commit.delta.queue.is_empty() {
            self.waiting = waiting_in(&core.committed.read());
        }
        commit.released.iter().for_each(|released| self.rechecks.released(released.at, core.now));
    }

    /// Whether the mailbox is consumed, given that all that was fed is durable.
    pub fn is_drained(&mut self) -> bool {
        self.caught_up && self.waiting.0.rows == 0 && self.rechecks.finish()
    }

    pub fn turn(&mut self, engine: &mut Engine, core: &mut Core) {
        self.wanted_scan = engine.take_wanted_scan().or(self.wanted_scan.take());
        if !self.busy
            && core.has_come(self.call_at)
            && let Some(call) = self.next_call(core)
        {
            (self.busy, self.scanned_last) = (true, !matches!(call, IntakeCall::Read { .. }));
            core.calls.push(Call::Intake(call));
        }
    }

    fn next_call(&mut self, core: &mut Core) -> Option<IntakeCall> {
        if let Some((start, _)) = self.reseed {
            return Some(IntakeCall::Seed { generation: self.position.map_or(0, |old| old.row.generation + 1), start });
        }
        let Some(position) = self.position else {
            return Some(IntakeCall::Seed { generation: 0, start: self.cutover });
        };
        if core.status.intake.paused || core.status.intake.halted.is_some() {
            return None;
        }
        let (undurable, (waiting, late_is_waiting)) = (core.feeder.undurable(), self.waiting);
        let is_under = |pages: usize| {
            undurable.rows + waiting.rows < pages * self.page_rows
                && undurable.bytes + waiting.bytes < pages * PAGE_BYTES
        };
        let may_read = is_under(CREDIT_PAGES) && core.has_come(self.read_at);
        if !(may_read && self.scanned_last) {
            if let Some(holes) = self.wanted_scan.clone() {
                // Fills have credit of their own, and beyond that the first hole's rows can still free the head.
                let fill = match is_under(2 * CREDIT_PAGES) {
                    true => holes.clone(),
                    false => holes
                        .first()
                        .filter(|_| {
                            is_under(4 * CREDIT_PAGES)
                                || (undurable.rows == 0 && core.committed.read().retry.is_empty())
                        })
                        .cloned()
                        .into_iter()
                        .collect(),
                };
                return Some(IntakeCall::Scan { position, holes, fill, began: core.now });
            }
            // A recheck knows a row by its outcome, so it must not run while a late row still lacks one.
            let is_settled = !late_is_waiting && self.late_at.is_none_or(|at| at < core.status.durable);
            if let Some(from) = is_settled.then(|| self.rechecks.due(core)).flatten() {
                return Some(IntakeCall::Recheck { position, from });
            }
        }
        let thorough = core.now >= self.thorough_at;
        if may_read && thorough {
            self.thorough_at = core.now + THOROUGH_PERIOD;
        }
        may_read.then_some(IntakeCall::Read { position, thorough })
    }

    pub fn hear(&mut self, reply: Result<IntakeReply>, core: &mut Core, latency: &mut Latency) -> Result<()> {
        self.busy = false;
        let error = reply.as_ref().err().map(|error| format!("{error:#}"));
        let failures = Outage::note(&mut core.status.intake.outage, "mailbox", core.now, error);
        match reply {
            Err(_) => (self.call_at, self.caught_up) = (core.now + self.backoff.after(failures), false),
            Ok(IntakeReply::Page(page)) => self.page(page, core, latency),
            Ok(IntakeReply::Scanned(rows, scan)) => {
                self.wanted_scan = None;
                rows.into_iter()
                    .map(Input::Row)
                    .chain([Input::Scan(Box::new(scan))])
                    .for_each(|input| _ = core.feed(input));
            }
            Ok(IntakeReply::Rechecked(rows, next)) => {
                self.rechecks.went_on(next, core.now);
                core.status.totals.late_rows += rows.len() as u64;
                self.late_at = rows.into_iter().map(|row| core.feed(Input::Late(row))).last();
            }
            Ok(IntakeReply::Reset(evidence)) => {
                tracing::error!(
                    evidence,
                    "the mailbox's ids have run backwards, so intake stops; see `msgx reseed --help`"
                );
                core.status.intake.halted = Some(evidence);
            }
            Ok(IntakeReply::Seeded(position)) => self.seeded(position, core),
            Ok(IntakeReply::Ambiguous) => match self.reseed.take() {
                Some((_, answer)) => answer(Err(AMBIGUOUS.into())),
                None => {
                    Err(SettingsError { key: "msgx.pipeline.cutover-watermark".into(), problem: AMBIGUOUS.into() })?
                }
            },
        }
        Ok(())
    }

    fn page(&mut self, page: Page, core: &mut Core, latency: &mut Latency) {
        latency.record(Stage::Mailbox, page.ages.iter().map(|age| (*age, 1)));
        self.caught_up = page.rows.is_empty();
        self.read_at = if self.caught_up { core.now + self.poll_interval } else { core.now };
        let last = page.rows.last().map(|row| Position { row: row.id, fingerprint: Some(row.fingerprint) });
        let has_more = last.is_some_and(|last| last.row.id < page.highest);
        core.status.intake.highest = Some(page.highest);
        core.status.intake.backlog_since = has_more.then(|| core.now - page.ages.last().copied().unwrap_or_default());
        if has_more {
            core.feed(Input::Highest(page.highest));
        }
        self.position = last.or(self.position);
        page.rows.into_iter().for_each(|row| _ = core.feed(Input::Row(row)));
    }

    fn seeded(&mut self, position: Position, core: &mut Core) {
        tracing::info!(
            after = position.row.id,
            generation = position.row.generation,
            "reading the mailbox from its seed"
        );
        let at = core.feed(Input::Seed(position));
        (self.position, self.wanted_scan, self.caught_up, core.status.intake.halted) =
            (Some(position), None, false, None);
        core.answers.extend(self.reseed.take().map(|(_, answer)| (at, answer)));
    }
}

fn waiting_in(state: &State) -> (Load, bool) {
    let bytes = state.waiting().map(|waiting| waiting.row.payload.bytes().len()).sum();
    (Load { rows: state.waiting().count(), bytes }, state.waiting().any(|waiting| waiting.flag == Some(Flag::Late)))
}
