//! The whole dataflow.
//!
//! ```text
//!  inputs ─► decode ─► sequence ─► decide ─┬──────────────────────┬─► outbox ─► commit ─► lanes
//!                         │          │     ├─► views ─► announce ─┤               │         │
//!                   hole windows   retry   └─► schd window ───────┘             store    targets
//!                                  timers
//! ```
//!
//! `decode` and `views` run on every worker, the lanes on the home process's workers, and the rest on the home worker.
//! There is no cycle: what the outside answers comes back as an input.

use msgx_domain::record::Target;
use msgx_domain::snapshot::Snapshot;
use timely::dataflow::operators::{Concat, Concatenate, Probe};

use crate::Flow;
use crate::announce::Announce;
use crate::commit::GroupCommit;
use crate::decide::Decide;
use crate::decode::{Decode, Page};
use crate::engine::{Desk, Placement};
use crate::lane::{LaneEvent, Lanes};
use crate::outbox::Outbox;
use crate::schd::SchdWindow;
use crate::sequence::Sequence;
use crate::timed::Parts;
use crate::views::Views;

/// Builds the graph on one worker. Only the home worker has a snapshot.
pub(crate) fn wire<'scope>(
    inputs: Flow<'scope, Page>,
    answers: Flow<'scope, (Target, LaneEvent)>,
    snapshot: Option<Snapshot>,
    placement: Placement,
    desk: &Desk,
) {
    let (scope, home) = (inputs.scope(), snapshot.as_ref());

    let captured = inputs.clone().capture_inputs();
    let decoded = inputs.decode(placement).probe_with(&desk.decoded);
    let sequenced = decoded.sequence(home, desk);
    let decided = sequenced.part(|out| &mut out.ordered).decide(home, desk);

    let findings = decided.part(|out| &mut out.projections).views(placement);
    let announced = findings.announce(decided.part(|out| &mut out.causes), home, desk);
    let windows = decided.part(|out| &mut out.shown).schd_window(home, desk);

    let records = [
        decided.part(|out| &mut out.records),
        announced.part(|out| &mut out.records),
        windows.part(|out| &mut out.records),
    ];
    let changes = [
        captured,
        sequenced.part(|out| &mut out.changes),
        decided.part(|out| &mut out.changes),
        announced.part(|out| &mut out.changes),
        windows.part(|out| &mut out.changes),
        scope.concatenate(records).outbox(home, desk),
    ];
    let durable = scope
        .concatenate(changes)
        .probe_with(&desk.decided)
        .group_commit(home.is_some(), desk)
        .probe_with(&desk.durable);

    durable.concat(answers).lanes(placement, desk);
}
