//! When released holes are looked at again: the recent ones soon, and all of them after each period.

use std::time::Duration;

use msgx_domain::time::Micros;

use super::Core;
use crate::config::Pipeline;

const FIRST_WAIT: Duration = Duration::from_millis(250);
/// Between the steps of a round, so that a long one leaves the mailbox to others.
const STEP_PAUSE: Duration = Duration::from_millis(5);

pub(super) struct Rechecks {
    /// The rest between full rounds. Zero if rechecks are off.
    period: Duration,
    lifetime: Duration,
    full: Round,
    /// Looks at the last period's releases, at waits that double from the last one. It goes before a full round's step.
    recent: Round,
    last_release: Micros,
    /// Whether the step under way is the recent round's.
    is_recent: bool,
    /// Whether the full round that a drain ends with is over, once it has been asked for.
    finished: Option<bool>,
}

struct Round {
    /// The release that it has come to, while it is under way.
    from: Option<Micros>,
    due: Micros,
}

const NEVER: Micros = Micros(u64::MAX);

impl Rechecks {
    pub fn new(pipeline: &Pipeline, now: Micros) -> Self {
        let (period, lifetime) = (pipeline.late_detect_period, pipeline.overdue_backfill);
        let (full, recent) = (Round { from: None, due: now }, Round { from: None, due: NEVER });
        Self { period, lifetime, full, recent, last_release: Micros(0), is_recent: false, finished: None }
    }

    pub fn released(&mut self, at: Micros, now: Micros) {
        (self.last_release, self.recent.due) = (at, self.recent.due.min(now + FIRST_WAIT));
    }

    /// The release from which to look now, if a step is due.
    pub fn due(&mut self, core: &mut Core) -> Option<Micros> {
        if self.period.is_zero() {
            return None;
        }
        self.is_recent = core.has_come(self.recent.due);
        let (round, reach) =
            if self.is_recent { (&mut self.recent, self.period) } else { (&mut self.full, self.lifetime) };
        core.has_come(round.due).then(|| *round.from.get_or_insert(core.now - reach))
    }

    pub fn went_on(&mut self, next: Option<Micros>, now: Micros) {
        let quiet = now - self.last_release;
        let due = match next {
            Some(_) => now + STEP_PAUSE,
            None if !self.is_recent => now + self.period,
            None if quiet < self.period => now + FIRST_WAIT.max(quiet),
            None => NEVER,
        };
        *(if self.is_recent { &mut self.recent } else { &mut self.full }) = Round { from: next, due };
        if !self.is_recent && next.is_none() {
            self.finished = self.finished.and(Some(true));
        }
    }

    /// Asks for one last full round. Returns whether that is over.
    pub fn finish(&mut self) -> bool {
        if self.finished.is_none() {
            (self.full.due, self.finished) = (Micros(0), Some(self.period.is_zero()));
        }
        self.finished == Some(true)
    }
}
