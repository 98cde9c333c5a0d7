//! When released holes are looked at again: the recent ones soon, and all of them once a period.

use std::time::Duration;

use msgx_domain::time::Micros;

use super::Core;
use crate::config::Pipeline;

const FIRST_WAIT: Duration = Duration::from_millis(250);
/// Between the steps of a round, so that a long one leaves the mailbox to others.
const STEP_PAUSE: Duration = Duration::from_millis(5);

pub(super) struct Rechecks {
    /// Zero if rechecks are off.
    period: Duration,
    lifetime: Duration,
    /// The round under way: the release that it has come to, and when its next step is due.
    round: Option<(Micros, Micros)>,
    full_round_at: Micros,
    recent: Option<Recent>,
    /// Whether the full round that a drain ends with has been asked for.
    finishing: bool,
}

/// The releases since the last full round began.
struct Recent {
    first: Micros,
    last: Micros,
    due: Micros,
}

impl Rechecks {
    pub fn new(pipeline: &Pipeline, now: Micros) -> Self {
        let (period, lifetime) = (pipeline.late_detect_period, pipeline.overdue_backfill);
        Self { period, lifetime, round: None, full_round_at: now, recent: None, finishing: false }
    }

    pub fn released(&mut self, at: Micros, now: Micros) {
        let recent = self.recent.get_or_insert(Recent { first: at, last: at, due: Micros(u64::MAX) });
        (recent.last, recent.due) = (at, recent.due.min(now + FIRST_WAIT));
    }

    /// The release from which to look now, if a step is due.
    pub fn due(&mut self, core: &mut Core) -> Option<Micros> {
        let now = core.now;
        if self.period.is_zero() {
            return None;
        }
        if self.round.is_none() && core.has_come(self.full_round_at) {
            (self.round, self.full_round_at) = (Some((now - self.lifetime, now)), now + self.period);
            // What was released just before the round still deserves its early looks.
            self.recent =
                self.recent.take().map(|recent| Recent { first: recent.first.max(now - self.period), ..recent });
            self.recent.take_if(|recent| recent.last < recent.first);
        }
        if let Some(recent) = self.recent.as_mut().filter(|recent| self.round.is_none() && core.has_come(recent.due)) {
            (self.round, recent.due) = (Some((recent.first, now)), now + FIRST_WAIT.max(now - recent.last));
        }
        self.round.filter(|(_, step_at)| core.has_come(*step_at)).map(|(from, _)| from)
    }

    pub fn went_on(&mut self, next: Option<Micros>, now: Micros) {
        self.round = next.map(|from| (from, now + STEP_PAUSE));
    }

    /// Asks for one last full round. Returns whether that is over.
    pub fn finish(&mut self) -> bool {
        if !std::mem::replace(&mut self.finishing, true) {
            self.full_round_at = Micros(0);
        }
        self.period.is_zero() || (self.round.is_none() && self.full_round_at > Micros(0))
    }
}
