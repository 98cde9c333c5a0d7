//! Drives a plain state machine from a stream: inputs and timers, merged in time order below the frontier.
//!
//! A timer fires at its own deadline, and before an input of the same time, so the machine cannot tell how its
//! inputs were paged or when the frontier moved. A closed input fires no timers. Holding a deadline wakes nobody:
//! it is reported, and the driver moves the frontier when it is due.

use std::cell::RefCell;
use std::mem::take;
use std::rc::Rc;
use std::vec::Drain;

use msgx_domain::change::Change;
use msgx_domain::record::{Record, Target};
use msgx_domain::snapshot::Snapshot;
use msgx_domain::state::Entry;
use msgx_domain::time::{Micros, Stamp, Stamped};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;
use timely::dataflow::operators::vec::Map;

use crate::link::DriverLink;
use crate::{Batch, Flow};

/// What a machine fetches for this many inputs is still in the cache when their turn comes.
const RUN_INPUTS: usize = 32;

/// An operator's logic, with no timely in it.
pub(crate) trait Machine: 'static {
    type Input: Clone;
    type Output;

    /// Continues from what was durable.
    fn resume(snapshot: &Snapshot, driver: &DriverLink) -> Self;

    /// Sees each of a run of inputs before the first of them is taken. No output may depend on it.
    fn prefetch(&mut self, _input: &Self::Input) {}

    fn on_input(&mut self, stamp: Stamp, input: Self::Input);

    /// The next time at which [`Self::on_timer`] has work. It must follow from the state, so that it survives a restart.
    fn deadline(&self) -> Option<Micros> {
        None
    }

    /// Does all that is due at `at`, and so moves the deadline past it.
    fn on_timer(&mut self, _at: Micros) {}

    /// What it has produced since the last call.
    fn take_output(&mut self) -> Self::Output;
}

/// A machine's output, from which each reader takes its own part without a copy.
pub(crate) type Shared<Output> = Rc<RefCell<Output>>;

/// The output of a machine that publishes records and remembers state.
#[derive(Default)]
pub(crate) struct Published {
    pub records: Batch<(Target, Record)>,
    pub changes: Batch<Change>,
}

impl Published {
    pub fn keep(&mut self, stamp: Stamp, entry: Entry) {
        self.changes.push((stamp, Change::Entry(entry)));
    }
}

/// Runs `M` on the home worker, which is the one with a snapshot.
pub(crate) fn run<'scope, M: Machine>(
    stream: Flow<'scope, Batch<M::Input>>,
    name: &str,
    home: Option<&Snapshot>,
    driver: &DriverLink,
) -> Flow<'scope, Shared<M::Output>> {
    let timeline = home.map(|snapshot| Timeline { machine: M::resume(snapshot, driver), now: snapshot.frontier });
    let reported = driver.new_deadline();
    stream.unary_frontier::<CapacityContainerBuilder<_>, _, _, _>(Pipeline, name, |capability, _| {
        let mut held = timeline.map(|timeline| (timeline, capability));
        let (mut pending, mut has_output) = (Batch::new(), true);
        move |(input, frontier), output| {
            input.for_each(|_, batches| {
                batches.drain(..).for_each(|mut batch| {
                    if pending.is_empty() { pending = batch } else { pending.append(&mut batch) }
                });
            });
            let (Some((timeline, capability)), Some(&frontier)) = (&mut held, frontier.frontier().first()) else {
                held = None;
                return;
            };
            // Stable, so each sender's items of one stamp stay in its order.
            pending.sort_by_key(|(stamp, _)| *stamp);
            let ready = pending.partition_point(|(stamp, _)| stamp.at.0 < frontier);
            timeline.take(pending.drain(..ready));
            if timeline.fire_before(Micros(frontier)) | take(&mut has_output) || ready > 0 {
                output.session(capability).give(Rc::new(RefCell::new(timeline.machine.take_output())));
            }
            reported.set(timeline.deadline());
            capability.downgrade(&frontier);
        }
    })
}

struct Timeline<M> {
    machine: M,
    now: Micros,
}

impl<M: Machine> Timeline<M> {
    /// A deadline can lie in the past when the rules have changed. It is then due at once.
    fn deadline(&self) -> Option<Micros> {
        self.machine.deadline().map(|deadline| deadline.max(self.now))
    }

    fn take(&mut self, mut inputs: Drain<'_, Stamped<M::Input>>) {
        while inputs.len() > 0 {
            inputs.as_slice().iter().take(RUN_INPUTS).for_each(|(_, input)| self.machine.prefetch(input));
            for (stamp, input) in inputs.by_ref().take(RUN_INPUTS) {
                self.fire_before(stamp.at.next());
                self.now = stamp.at;
                self.machine.on_input(stamp, input);
            }
        }
    }

    /// Returns whether any timer fired.
    fn fire_before(&mut self, limit: Micros) -> bool {
        let mut fired = false;
        while let Some(due) = self.deadline().filter(|due| *due < limit) {
            (self.now, fired) = (due, true);
            self.machine.on_timer(due);
        }
        fired
    }
}

pub(crate) trait Parts<'scope, Output> {
    /// One field of a machine's output, as a stream of its own.
    fn part<T: Clone + 'static>(&self, field: fn(&mut Output) -> &mut Batch<T>) -> Flow<'scope, Batch<T>>;
}

impl<'scope, Output: 'static> Parts<'scope, Output> for Flow<'scope, Shared<Output>> {
    fn part<T: Clone + 'static>(&self, field: fn(&mut Output) -> &mut Batch<T>) -> Flow<'scope, Batch<T>> {
        self.clone()
            .flat_map(move |output| Some(take(field(&mut output.borrow_mut()))).filter(|batch| !batch.is_empty()))
    }
}
