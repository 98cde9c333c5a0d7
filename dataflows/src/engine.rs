//! The running dataflow, as its driver sees it from the home worker's thread.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use msgx_domain::change::Commit;
use msgx_domain::intake::IdSet;
use msgx_domain::record::Target;
use msgx_domain::rules::Rules;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::time::Micros;
use timely::WorkerConfig;
use timely::communication::Allocator;
use timely::dataflow::operators::Input as _;
use timely::dataflow::{InputHandleVec, ProbeHandle};
use timely::worker::Worker;

use crate::decode::{Fed, Page};
use crate::lane::{LaneEvent, Order};
use crate::link::DriverLink;
use crate::topology::{Broken, Placement, Topology};
use crate::wiring::wire;

/// Small enough that a page's messages stay in cache, and large enough that passing it on costs nothing.
const PAGE_INPUTS: usize = 128;

/// The frontiers along the dataflow: all work before each time has passed that stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Decoded.
    pub decoded: Micros,
    /// Decided, with its records numbered.
    pub decided: Micros,
    /// Committed.
    pub durable: Micros,
}

struct Inlets {
    pages: InputHandleVec<u64, Page>,
    answers: InputHandleVec<u64, (Target, LaneEvent)>,
}

fn build(
    allocator: Allocator,
    snapshot: Option<Snapshot>,
    placement: Placement,
    driver: &DriverLink,
) -> (Worker, Inlets) {
    // Timely needs an epoch in order to park; no operator sees it. Spinning would take a core from the servers.
    let mut worker = Worker::new(WorkerConfig::default().idle_spin(Duration::ZERO), allocator, Some(Instant::now()));
    crate::busy::watch(&worker);
    let inlets = worker.dataflow(|scope| {
        let ((pages, inputs), (answers, lane_events)) = (scope.new_input(), scope.new_input());
        wire(inputs, lane_events, snapshot, placement, driver);
        Inlets { pages, answers }
    });
    (worker, inlets)
}

/// Runs a worker other than the home worker. It has no inputs, so it closes them at once.
pub(crate) fn follow(allocator: Allocator, placement: Placement) {
    let (mut worker, _) = build(allocator, None, placement, &DriverLink::default());
    while worker.step_or_park(None) {}
}

/// The dataflow. Its home worker runs whenever the driver calls [`Self::step`].
///
/// ```
/// use msgx_dataflows::Engine;
/// use msgx_domain::{input::Input, outcome::Status, row::Row, snapshot::Snapshot, time::Micros};
///
/// let mut engine = Engine::alone(Snapshot::default(), false);
/// engine.feed(vec![(Micros(1), Input::Row(Row::new(1, "not XML".to_owned().into())))]);
/// engine.advance(Micros(2));
/// engine.settle();
/// assert_eq!(engine.take_commit().unwrap().outcomes[0].status, Status::Dead);
/// ```
pub struct Engine {
    worker: Worker,
    inlets: Option<Inlets>,
    driver: DriverLink,
    rules: Arc<Rules>,
    turn: u64,
    channel_events: Rc<RefCell<Vec<usize>>>,
}

impl Engine {
    /// Starts this process's workers from a snapshot, and runs `drive` on the home worker's thread.
    /// Flights' steps are kept only if `with_steps`.
    pub fn run<R: Send + 'static>(
        topology: &Topology,
        snapshot: Snapshot,
        with_steps: bool,
        drive: impl FnOnce(&mut Self) -> R + Send + 'static,
    ) -> Result<R, Broken> {
        let placement = topology.placement();
        let result =
            topology.spawn(move |allocator| drive(&mut Self::on(allocator, placement, snapshot, with_steps)))?;
        result.ok_or_else(|| Broken("only process 0 has the home worker".into()))
    }

    /// A dataflow with one worker, on the calling thread.
    pub fn alone(snapshot: Snapshot, with_steps: bool) -> Self {
        Self::on(Allocator::Thread(Default::default()), Topology::local(1).placement(), snapshot, with_steps)
    }

    fn on(allocator: Allocator, placement: Placement, snapshot: Snapshot, with_steps: bool) -> Self {
        let (rules, frontier) = (Arc::new(snapshot.rules.clone()), snapshot.frontier);
        let (channel_events, driver) = (allocator.events().clone(), DriverLink::new(with_steps));
        let (worker, mut inlets) = build(allocator, Some(snapshot), placement, &driver);
        inlets.pages.advance_to(frontier.0);
        Self { worker, inlets: Some(inlets), driver, rules, turn: 0, channel_events }
    }

    fn inlets(&mut self) -> &mut Inlets {
        self.inlets.as_mut().expect("they close only when the engine is dropped")
    }

    /// Adds inputs. Their times rise strictly, from the frontier on.
    pub fn feed(&mut self, inputs: impl IntoIterator<Item = (Micros, impl Into<Fed>), IntoIter: ExactSizeIterator>) {
        let mut inputs = inputs.into_iter().map(|(at, input)| (at, input.into()));
        // The home worker has the ordered stages to run, but decodes a few inputs sooner than it could wake another.
        let others = if inputs.len() > PAGE_INPUTS / 4 { self.worker.peers() as u64 - 1 } else { 0 };
        while inputs.len() > 0 {
            self.turn += 1;
            let (turn, rules) = (self.turn.checked_rem(others).map_or(0, |other| other + 1), self.rules.clone());
            self.inlets().pages.send(Page { turn, rules, inputs: inputs.by_ref().take(PAGE_INPUTS).collect() });
        }
    }

    /// Promises that no input before `frontier` is to come, which lets all work and all timers before it run.
    pub fn advance(&mut self, frontier: Micros) {
        self.inlets().pages.advance_to(frontier.0);
    }

    /// Does some work. With none to do, parks the thread until it is unparked or `patience` has passed.
    pub fn step(&mut self, patience: Option<Duration>) {
        self.worker.step_or_park(patience);
    }

    /// Whether the home worker has work that it could do right now.
    pub fn is_busy(&self) -> bool {
        !self.channel_events.borrow().is_empty()
            || self.worker.activations().borrow().empty_for() == Some(Duration::ZERO)
    }

    /// Works until all before the frontier is decided, and the home worker has nothing left to do.
    pub fn settle(&mut self) {
        let frontier = *self.inlets().pages.time();
        while self.is_busy() || self.driver.decided.less_than(&frontier) {
            self.step(self.is_busy().then_some(Duration::ZERO));
        }
    }

    /// The next commit for the store. No other follows until [`Self::committed`].
    pub fn take_commit(&mut self) -> Option<Commit> {
        self.driver.handover.borrow_mut().ready.take()
    }

    /// Says that the commit last taken is durable.
    pub fn committed(&mut self) {
        let mut handover = self.driver.handover.borrow_mut();
        handover.answered = true;
        handover.activator.iter().for_each(|activator| activator.activate());
    }

    /// How far each stage has come.
    pub fn progress(&self) -> Progress {
        let time =
            |probe: &ProbeHandle<u64>| Micros(probe.with_frontier(|frontier| frontier.first().copied().unwrap_or(0)));
        Progress {
            decoded: time(&self.driver.decoded),
            decided: time(&self.driver.decided),
            durable: time(&self.driver.durable),
        }
    }

    /// The earliest timer. It fires once the frontier has passed it.
    pub fn deadline(&self) -> Option<Micros> {
        self.driver.deadline()
    }

    /// The holes to scan. No more are asked for until a scan or a seed is fed.
    pub fn take_wanted_scan(&mut self) -> Option<IdSet> {
        self.driver.wanted_scan.take()
    }

    /// Tells a lane something.
    pub fn tell_lane(&mut self, target: Target, event: LaneEvent) {
        let answers = &mut self.inlets().answers;
        answers.send((target, event));
        // Only a step in time makes timely pass on what it has buffered; the lanes ignore the time itself.
        answers.advance_to(answers.time() + 1);
    }

    /// What the lanes want done.
    pub fn take_orders(&mut self) -> Vec<(Target, Order)> {
        self.driver.orders.take()
    }
}

impl Drop for Engine {
    /// Lets the other workers finish. Work that was not committed is dropped, and no timer fires.
    fn drop(&mut self) {
        if thread::panicking() {
            return;
        }
        self.inlets = None;
        while self.worker.step_or_park(None) {}
    }
}
