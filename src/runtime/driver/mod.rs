//! The streaming job's logic between the dataflow and the outside. It does no I/O and reads no clock.
//!
//! The caller passes the time in, carries each [`Call`] to its port and brings the [`Reply`] back: on threads in
//! production, and on virtual time in the simulator.

mod committing;
mod delivery;
mod intake;
mod projecting;
mod recheck;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use msgx_dataflows::{Backoff, Engine};
use msgx_domain::change::Commit;
use msgx_domain::input::{Command, Input};
use msgx_domain::outcome::Status as RowStatus;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::state::State;
use msgx_domain::time::Micros;
use parking_lot::RwLock;

use super::calls::{Answer, Call, Reply, Wish};
use super::status::Status;
use crate::config::Settings;
use crate::feeder::{Feeder, Paging};
use crate::store::Cursors;
use crate::targets;
use crate::telemetry::latency::{Latency, Stage};
use committing::Committing;
use delivery::Delivery;
use intake::Intake;
use projecting::Projecting;

/// How long a stopping job waits for its servers.
const STOP_PATIENCE: Duration = Duration::from_secs(5);

/// The waits between tries at a server that is away. They stay short, since screens are stale until the next one.
fn outage_backoff(settings: &Settings) -> Backoff {
    Backoff { first: Duration::from_millis(50), cap: settings.msgx.pipeline.backoff_cap.min(Duration::from_secs(2)) }
}

/// What a leader starts with.
pub struct Start {
    /// The stored state.
    pub snapshot: Snapshot,
    /// The stored cursors.
    pub cursors: Cursors,
    /// The leader's term.
    pub term: u64,
    /// Whether the topics have other readers than before, who need the current state.
    pub republish: bool,
}

/// What the driver's parts share.
struct Core {
    now: Micros,
    feeder: Feeder,
    status: Status,
    committed: Arc<RwLock<State>>,
    calls: Vec<Call>,
    /// Who waits for which input to be durable.
    answers: VecDeque<(Micros, Answer)>,
    /// The earliest time at which some part wants another turn.
    wake_at: Micros,
}

impl Core {
    fn feed(&mut self, input: impl Into<Input>) -> Micros {
        self.feeder.push(self.now, input.into().into())
    }

    /// Whether `time` has come. If not, there will be a turn when it does.
    fn has_come(&mut self, time: Micros) -> bool {
        if time > self.now {
            self.wake_at = self.wake_at.min(time);
        }
        time <= self.now
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Course {
    Running,
    /// Stops once all is consumed, delivered and marked.
    Draining,
    /// Finishes the calls in flight, until this time at the latest.
    Stopping(Micros),
}

/// The streaming job.
pub struct Driver {
    core: Core,
    course: Course,
    intake: Intake,
    committing: Committing,
    delivery: Delivery,
    projecting: Option<Projecting>,
    finished: bool,
}

impl Driver {
    /// Starts leading. `committed` is kept equal to the store's state, for others to read.
    pub fn new(settings: &Settings, start: &Start, committed: Arc<RwLock<State>>, paging: Paging, now: Micros) -> Self {
        let Start { snapshot: Snapshot { frontier, state, .. }, cursors, term, republish } = start;
        *committed.write() = state.clone();
        let status = Status { term: Some(*term), durable: *frontier, ..Status::default() };
        let feeder = Feeder::new(*frontier, paging);
        let mut core =
            Core { now, feeder, status, committed, calls: Vec::new(), answers: VecDeque::new(), wake_at: now };
        core.feed(Input::Start);
        if *republish {
            core.feed(Command::Republish);
        }
        Self {
            intake: Intake::new(settings, state, &mut core),
            committing: Committing::new(settings, now),
            delivery: Delivery::new(settings, state, cursors, &mut core),
            projecting: targets::projector(settings).map(|_| Projecting::new(settings, &mut core)),
            core,
            course: Course::Running,
            finished: false,
        }
    }

    /// Makes the job stop once the mailbox is consumed, delivered and marked.
    pub fn drain(&mut self) {
        (self.course, self.core.status.intake.paused) = (Course::Draining, false);
    }

    /// Makes the job stop once the calls in flight have ended.
    pub fn stop(&mut self, now: Micros) {
        if !matches!(self.course, Course::Stopping(_)) {
            self.course = Course::Stopping(now + STOP_PATIENCE);
        }
    }

    /// Whether the job has stopped as it was told to.
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// How the job is doing.
    pub fn status(&self) -> &Status {
        &self.core.status
    }

    /// When the next turn is due, if nothing happens before.
    pub fn wake_at(&self) -> Micros {
        self.core.wake_at
    }

    /// Takes a wish.
    pub fn wish(&mut self, now: Micros, wish: Wish, answer: Answer) {
        let core = &mut self.core;
        core.now = now;
        let command = match wish {
            Wish::Command(command) => command,
            Wish::Reseed(start) => return self.intake.reseed(start, answer),
            Wish::Pause(paused) => {
                core.status.intake.paused = paused;
                return answer(Ok(now));
            }
            Wish::Rebuild => {
                self.projecting.iter_mut().for_each(|projecting| projecting.rebuild(core));
                Command::Republish
            }
        };
        let at = core.feed(command);
        core.answers.push_back((at, answer));
    }

    /// Takes a port's reply. An error means that the job cannot go on.
    pub fn hear(&mut self, now: Micros, reply: Reply, engine: &mut Engine, latency: &mut Latency) -> Result<()> {
        let core = &mut self.core;
        core.now = now;
        match reply {
            Reply::Intake(reply) => self.intake.hear(reply, core, latency)?,
            Reply::Store(call, result) => {
                if let Some(commit) = self.committing.hear(call, result, core)? {
                    engine.committed();
                    self.absorb(commit, latency);
                }
            }
            Reply::Sent(target, sent) => self.delivery.hear(target, sent, core, engine, latency),
            Reply::Projected(result) => {
                self.projecting.iter_mut().try_for_each(|projecting| projecting.hear(&result, core, latency))?;
            }
        }
        Ok(())
    }

    /// Does what is due, and returns the calls to make. Take a turn after every step of the engine.
    pub fn turn(&mut self, now: Micros, engine: &mut Engine, latency: &mut Latency) -> Result<Vec<Call>> {
        let core = &mut self.core;
        (core.now, core.wake_at) = (now, Micros(u64::MAX));
        if let Course::Stopping(deadline) = self.course {
            let settled = !self.delivery.is_sending() && self.committing.finish(&mut self.delivery, core);
            self.finished = core.has_come(deadline) || settled;
            return Ok(std::mem::take(&mut core.calls));
        }
        if engine.deadline().is_some_and(|deadline| core.has_come(deadline)) {
            core.feeder.pass(now.next());
        }
        if self.course == Course::Draining {
            self.finish_drain(engine)?;
        }
        let core = &mut self.core;
        self.delivery.turn(engine, self.projecting.as_ref().and_then(Projecting::gate), core);
        core.feeder.pump(engine, now, latency);
        let durable = engine.progress().durable;
        while let Some((at, answer)) = core.answers.pop_front_if(|(at, _)| *at < durable) {
            answer(Ok(at));
        }
        self.intake.turn(engine, core);
        self.committing.turn(engine, &mut self.delivery, core);
        self.projecting.iter_mut().for_each(|projecting| projecting.turn(core));
        Ok(std::mem::take(&mut core.calls))
    }

    /// Makes a durable commit known.
    fn absorb(&mut self, mut commit: Box<Commit>, latency: &mut Latency) {
        let core = &mut self.core;
        let alerts = commit.delta.alerts.values().flatten().map(Arc::as_ref);
        let conflicts = commit.delta.conflicts.values().flatten().map(|open| &open.alert);
        for open in alerts.chain(conflicts).filter(|open| open.raised_at >= core.status.durable) {
            tracing::warn!(id = %open.alert.alert_id, kind = %open.alert.alert_type, summary = open.alert.summary, "alert");
        }
        core.committed.write().merge(&commit.delta);
        core.status.durable = commit.frontier;
        let totals = &mut core.status.totals;
        totals.commits += 1;
        totals.holes_released += commit.released.iter().map(|released| released.ids.len() as u64).sum::<u64>();
        commit.outcomes.iter().for_each(|outcome| *totals.outcomes.entry(outcome.status).or_default() += 1);
        commit.counts.iter().for_each(|(counter, count)| *totals.counters.entry(*counter).or_default() += count);
        let decided = commit.outcomes.iter().filter(|outcome| outcome.status != RowStatus::Failed);
        latency.record(Stage::HoleWait, decided.map(|outcome| (outcome.decided_at - outcome.read_at, 1)));
        self.intake.absorb(&commit, core);
        self.delivery.absorb(&mut commit, core);
        self.projecting.iter_mut().for_each(|projecting| projecting.absorb(&commit, core));
    }

    fn finish_drain(&mut self, engine: &Engine) -> Result<()> {
        let core = &mut self.core;
        if let Some(evidence) = &core.status.intake.halted {
            bail!(
                "the mailbox's ids have run backwards: {evidence}. Start the job without --drain and run `msgx reseed`"
            );
        }
        if engine.progress().durable < core.feeder.horizon() || !self.intake.is_drained() {
            return Ok(());
        }
        if !core.committed.read().unpublished.is_empty() {
            core.feed(Command::Flush);
        } else if self.delivery.is_drained(core)
            && core.status.projection.as_ref().is_none_or(|copy| copy.behind_since.is_none())
        {
            (self.course, core.wake_at) = (Course::Stopping(core.now + STOP_PATIENCE), core.now);
        }
        Ok(())
    }
}
