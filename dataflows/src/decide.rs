//! `decide`: the single writer. The order is total, so this is one thread, and it never reads a view.

use msgx_domain::decide::{Decider, Effects, Ordered};
use msgx_domain::snapshot::Snapshot;
use msgx_domain::time::{Micros, Stamp};

use crate::link::DriverLink;
use crate::timed::{self, Machine, Shared};
use crate::{Batch, Flow};

pub(crate) trait Decide<'scope> {
    fn decide(self, home: Option<&Snapshot>, driver: &DriverLink) -> Flow<'scope, Shared<Effects>>;
}

impl<'scope> Decide<'scope> for Flow<'scope, Batch<Ordered>> {
    fn decide(self, home: Option<&Snapshot>, driver: &DriverLink) -> Flow<'scope, Shared<Effects>> {
        timed::run::<Decider>(self, "Decide", home, driver)
    }
}

impl Machine for Decider {
    type Input = Ordered;
    type Output = Effects;

    fn resume(snapshot: &Snapshot, driver: &DriverLink) -> Self {
        Decider::new(snapshot, driver.with_steps)
    }

    fn prefetch(&mut self, ordered: &Ordered) {
        Decider::prefetch(self, ordered);
    }

    fn on_input(&mut self, stamp: Stamp, ordered: Ordered) {
        self.admit(stamp.at, ordered);
    }

    fn deadline(&self) -> Option<Micros> {
        Decider::deadline(self)
    }

    fn on_timer(&mut self, at: Micros) {
        self.wake(at);
    }

    fn take_output(&mut self) -> Effects {
        self.take_effects()
    }
}
