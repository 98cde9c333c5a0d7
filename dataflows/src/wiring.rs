//! The whole dataflow.
//!
//! ```text
//!  inputs ─► decode ─► sequence ─► decide ─┬──────────────────────┬─► outbox ─► commit ─► lanes
//!                         │          │     ├─► views ─► announce ─┤               │         │
//!                   hole windows   retry   └─► schd window ───────┘             store    targets
//!                                  timers
//! ```
//!
//! `decode` and `views` spread over the workers, the lanes over the home process's, and the rest run on the home worker.
//! There is no cycle: what the outside answers comes back as an input.

use msgx_domain::record::Target;
use msgx_domain::snapshot::Snapshot;
use timely::dataflow::operators::{Concat, Concatenate, Probe};

use crate::Flow;
use crate::announce::Announce;
use crate::commit::GroupCommit;
use crate::decide::Decide;
use crate::decode::{Decode, Page};
use crate::lane::{LaneEvent, Lanes};
use crate::link::DriverLink;
use crate::outbox::Outbox;
use crate::schd::SchdWindow;
use crate::sequence::Sequence;
use crate::timed::Parts;
use crate::topology::Placement;
use crate::views::Views;

/// Builds the graph on one worker. Only the home worker has a snapshot.
pub(crate) fn wire<'scope>(
    inputs: Flow<'scope, Page>,
    answers: Flow<'scope, (Target, LaneEvent)>,
    snapshot: Option<Snapshot>,
    placement: Placement,
    driver: &DriverLink,
) {
    let (scope, home) = (inputs.scope(), snapshot.as_ref());

    let decoded = inputs.decode(placement).probe_with(&driver.decoded);
    let sequenced = decoded.sequence(home, driver);
    let decided = sequenced.part(|out| &mut out.ordered).decide(home, driver);

    let findings = decided.part(|out| &mut out.view_inputs).views(placement);
    let announced = findings.announce(decided.part(|out| &mut out.causes), home, driver);
    let windows = decided.part(|out| &mut out.shown).schd_window(home, driver);

    let records = [
        decided.part(|out| &mut out.records),
        announced.part(|out| &mut out.records),
        windows.part(|out| &mut out.records),
    ];
    let changes = [
        sequenced.part(|out| &mut out.changes),
        decided.part(|out| &mut out.changes),
        announced.part(|out| &mut out.changes),
        windows.part(|out| &mut out.changes),
        scope.concatenate(records).outbox(home, driver),
    ];
    let durable = scope
        .concatenate(changes)
        .probe_with(&driver.decided)
        .group_commit(home.is_some(), driver)
        .probe_with(&driver.durable);

    durable.concat(answers).lanes(placement, driver);
}
