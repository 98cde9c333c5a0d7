//! Runs the dataflow with no server: `batch` over files, and `replay` over a capture.
//!
//! Three threads overlap: one reads and decodes, the home worker decides, and one takes the commits.

mod batch;
mod outcomes;
mod output;
mod queue;
mod replay;
mod uncached;

use std::thread::JoinHandle;

use anyhow::{Context, Result};
use msgx_dataflows::{Engine, Fed, Topology};
use msgx_domain::change::Commit;
use msgx_domain::rules::Rules;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::state::Delta;
use msgx_domain::time::Micros;

pub use batch::batch;
pub use output::{Output, Tally};
pub use replay::{Difference, replay};

use queue::{Inlet, queue};

use crate::clock::Clock;
use crate::feeder::{Feeder, Load, Paging};
use crate::telemetry::latency::{self, Histograms, Latency};
use crate::threads::spawn;

/// Reading stops while this much payload has not been handed on.
const CREDIT_BYTES: usize = 32 << 20;

/// How an offline run uses the machine. No output depends on it.
#[derive(Clone, Debug)]
pub struct Execution {
    /// The workers.
    pub topology: Topology,
    /// The pages.
    pub paging: Paging,
    /// Whether commits hold each flight's steps and the changes of state, which an output folder does not need.
    pub with_steps: bool,
}

impl Execution {
    /// The paging that suits these workers, and no steps.
    pub fn on(topology: Topology) -> Self {
        Self { paging: Paging::for_workers(topology.all_workers()), topology, with_steps: false }
    }
}

/// Takes what a run produces, on a thread of its own.
pub trait Consumer: Send + 'static {
    /// Takes the next commit, and the rules if they changed just before it.
    fn commit(&mut self, commit: &Commit, new_rules: Option<&Rules>) -> Result<()>;

    /// Takes the latencies of an interval of real time.
    fn interval(&mut self, _latencies: &Histograms, _start: Micros, _end: Micros) -> Result<()> {
        Ok(())
    }
}

/// What the reading thread passes on.
enum Feed {
    /// Inputs with their clock readings, and then the time that has passed.
    Inputs(Vec<(Micros, Fed)>, Micros),
    /// The dataflow starts again from where it is, under these rules.
    Rules(Box<Rules>),
    /// Time runs on until no row awaits a retry and the open window is published.
    RunOn,
}

enum Product {
    Commit(Box<Commit>, Option<Box<Rules>>),
    Interval(Histograms, Micros, Micros),
}

/// Runs feeds from a snapshot. Returns the consumer, and the state at the end.
fn run<C: Consumer>(
    execution: &Execution,
    snapshot: Snapshot,
    keeps_identities: bool,
    feeds: impl Iterator<Item = Result<Feed>> + Send + 'static,
    mut consumer: C,
) -> Result<(C, Snapshot)> {
    let ((to_driver, from_reader), (to_writer, from_driver)) = (queue(), queue());
    // Other workers would do the decoding.
    let rules = (execution.topology.all_workers() == 1).then(|| snapshot.rules.clone());
    let reader = spawn("reader", move || read(feeds, rules, &to_driver));
    let writer = spawn("writer", move || -> Result<C> {
        for product in from_driver {
            match product {
                Product::Commit(commit, rules) => consumer.commit(&commit, rules.as_deref())?,
                Product::Interval(latencies, start, end) => consumer.interval(&latencies, start, end)?,
            }
        }
        Ok(consumer)
    });
    let clock = Clock::start(Micros(0));
    let (latency, interval_start) = (Latency::default(), clock.now());
    let mut driver = OfflineDriver {
        snapshot,
        keeps_identities,
        new_rules: None,
        execution: execution.clone(),
        from_reader: Box::new(from_reader),
        to_writer,
        clock,
        latency,
        interval_start,
    };
    let ended = loop {
        let start = driver.snapshot.clone();
        let ran =
            Engine::run(&execution.topology, start, execution.with_steps, move |engine| (driver.drive(engine), driver));
        let (result, returned) = ran?;
        driver = returned;
        match result {
            Ok(Some(rules)) => (driver.snapshot.rules, driver.new_rules) = ((*rules).clone(), Some(rules)),
            other => break other.and_then(|_| driver.close_interval()),
        }
    };
    let snapshot = driver.into_snapshot();
    joined(reader);
    // When the writer fails, the driver's own error only says that it has gone.
    let consumer = joined(writer)?;
    ended.map(|()| (consumer, snapshot))
}

/// Passes the feeds on, and decodes them first if it is given the rules with which they begin.
fn read(feeds: impl Iterator<Item = Result<Feed>>, mut rules: Option<Rules>, to_driver: &Inlet<Result<Feed>>) {
    for mut feed in feeds {
        let mut load = Load::default();
        match &mut feed {
            Ok(Feed::Inputs(inputs, _)) => inputs.iter_mut().for_each(|(_, fed)| {
                load.add(&fed.input);
                rules.iter().for_each(|rules| fed.decode_ahead(rules));
            }),
            Ok(Feed::Rules(new)) => rules.iter_mut().for_each(|rules| rules.clone_from(new)),
            Ok(Feed::RunOn) | Err(_) => {}
        }
        if to_driver.send(feed, load.bytes).is_none() {
            return;
        }
    }
}

fn joined<T>(thread: JoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

struct OfflineDriver {
    /// The state after the last commit.
    snapshot: Snapshot,
    /// Only a restart under new rules needs the identities a second time.
    keeps_identities: bool,
    new_rules: Option<Box<Rules>>,
    execution: Execution,
    from_reader: Box<dyn Iterator<Item = Result<Feed>> + Send>,
    to_writer: Inlet<Product>,
    clock: Clock,
    latency: Latency,
    interval_start: Micros,
}

impl OfflineDriver {
    fn into_snapshot(self) -> Snapshot {
        self.snapshot
    }

    /// Runs until the feeds end, or until they bring new rules, which it returns.
    fn drive(&mut self, engine: &mut Engine) -> Result<Option<Box<Rules>>> {
        let mut feeder = Feeder::new(self.snapshot.frontier, self.execution.paging);
        let is_durable = |feeder: &Feeder, engine: &Engine| engine.progress().durable >= feeder.horizon();
        loop {
            let room = self.execution.paging.inputs;
            self.work(&mut feeder, engine, |feeder, _| {
                feeder.queued() < room && feeder.undurable().bytes < CREDIT_BYTES
            })?;
            let feed = self.from_reader.next().transpose()?;
            if let Some(Feed::Inputs(inputs, passed)) = feed {
                inputs.into_iter().for_each(|(reading, input)| _ = feeder.push(reading, input));
                feeder.pass(passed);
                continue;
            }
            self.work(&mut feeder, engine, is_durable)?;
            match feed {
                Some(Feed::Rules(rules)) => {
                    self.snapshot.frontier = feeder.horizon();
                    return Ok(Some(rules));
                }
                Some(_) => {
                    let is_open = |snapshot: &Snapshot| {
                        !snapshot.state.retry.is_empty() || !snapshot.state.unpublished.is_empty()
                    };
                    while let Some(deadline) = engine.deadline().filter(|_| is_open(&self.snapshot)) {
                        feeder.pass(deadline.next());
                        self.work(&mut feeder, engine, is_durable)?;
                    }
                }
                None => return Ok(None),
            }
        }
    }

    fn work(
        &mut self,
        feeder: &mut Feeder,
        engine: &mut Engine,
        is_done: impl Fn(&Feeder, &Engine) -> bool,
    ) -> Result<()> {
        loop {
            if let Some(commit) = engine.take_commit() {
                self.hand_on(commit)?;
                engine.committed();
            }
            feeder.pump(engine, self.clock.now(), &mut self.latency);
            if is_done(feeder, engine) {
                return Ok(());
            }
            engine.step(None);
        }
    }

    fn hand_on(&mut self, mut commit: Commit) -> Result<()> {
        if self.keeps_identities {
            self.snapshot.advance(&commit);
        } else {
            self.snapshot.state.merge(&commit.delta);
            self.snapshot.frontier = commit.frontier;
        }
        if !self.execution.with_steps {
            // The allocator is slow to take back from another thread the flights that this one will replace.
            commit.delta = Delta::default();
        }
        let mut load = Load::default();
        commit.inputs.iter().for_each(|(_, input)| load.add(input));
        let records = commit.segments.iter().flat_map(|segment| &segment.records);
        let bytes = load.bytes + records.map(|record| record.value.len()).sum::<usize>();
        let product = Product::Commit(Box::new(commit), self.new_rules.take());
        self.send(product, bytes)?;
        if self.clock.now() - self.interval_start >= latency::INTERVAL {
            self.close_interval()?;
        }
        Ok(())
    }

    fn close_interval(&mut self) -> Result<()> {
        let end = self.clock.now();
        let product =
            Product::Interval(self.latency.close_interval(end), std::mem::replace(&mut self.interval_start, end), end);
        self.send(product, 0)
    }

    fn send(&self, product: Product, bytes: usize) -> Result<()> {
        self.to_writer.send(product, bytes).context("the writer has stopped")
    }
}
