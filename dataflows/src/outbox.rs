//! `outbox`: puts records in their final order, and numbers them for each target.

use msgx_domain::change::Change;
use msgx_domain::record::{Head, PerTarget, Record, Target};
use msgx_domain::snapshot::Snapshot;
use msgx_domain::time::{Stamp, room_like};

use crate::link::DriverLink;
use crate::timed::{self, Machine, Parts};
use crate::{Batch, Flow};

pub(crate) trait Outbox<'scope> {
    fn outbox(self, home: Option<&Snapshot>, driver: &DriverLink) -> Flow<'scope, Batch<Change>>;
}

impl<'scope> Outbox<'scope> for Flow<'scope, Batch<(Target, Record)>> {
    fn outbox(self, home: Option<&Snapshot>, driver: &DriverLink) -> Flow<'scope, Batch<Change>> {
        timed::run::<Numbering>(self, "Outbox", home, driver).part(|changes| changes)
    }
}

struct Numbering {
    heads: PerTarget<Head>,
    changes: Batch<Change>,
}

impl Machine for Numbering {
    type Input = (Target, Record);
    type Output = Batch<Change>;

    fn resume(snapshot: &Snapshot, _: &DriverLink) -> Self {
        Self { heads: Target::ALL.map(|target| snapshot.state.head(target)), changes: Vec::new() }
    }

    fn on_input(&mut self, stamp: Stamp, (target, record): (Target, Record)) {
        let head = &mut self.heads[target as usize];
        *head = head.after(&record);
        self.changes.push((stamp, Change::Record(target, record, *head)));
    }

    fn take_output(&mut self) -> Batch<Change> {
        let next = room_like(&self.changes);
        std::mem::replace(&mut self.changes, next)
    }
}
