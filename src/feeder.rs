//! Stamps inputs, hands them to the dataflow a page at a time, and times each page through the stages.

use std::collections::VecDeque;

use msgx_dataflows::{Engine, Fed};
use msgx_domain::input::Input;
use msgx_domain::time::Micros;

use crate::telemetry::latency::{Latency, Stage};

/// An amount of rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// How many.
    pub rows: usize,
    /// Their payloads' size.
    pub bytes: usize,
}

impl Load {
    /// Counts an input, if it is a row.
    pub fn add(&mut self, input: &Input) {
        if let Input::Row(row) | Input::Late(row) = input {
            (self.rows, self.bytes) = (self.rows + 1, self.bytes + row.payload.bytes().len());
        }
    }
}

/// How inputs are paged. No output depends on it.
#[derive(Clone, Copy, Debug)]
pub struct Paging {
    /// The most inputs under one capability.
    pub inputs: usize,
    /// The most pages that are fed and not yet decided.
    pub in_flight: usize,
}

impl Paging {
    /// One worker does best with one page, which stays in its cache. More workers need pages to overlap.
    pub fn for_workers(workers: usize) -> Self {
        Self { inputs: 256 * workers, in_flight: if workers == 1 { 1 } else { 4 } }
    }
}

struct Page {
    end: Micros,
    load: Load,
    /// When it entered its current stage, by the caller's clock.
    entered: Micros,
}

/// The dataflow's one source of inputs and of time.
pub struct Feeder {
    paging: Paging,
    /// The earliest time that the next input can have.
    next: Micros,
    frontier: Micros,
    queue: VecDeque<(Micros, Fed)>,
    /// The pages being decoded, decided and committed.
    stages: [VecDeque<Page>; 3],
    undurable: Load,
}

impl Feeder {
    /// Continues from a snapshot's frontier.
    pub fn new(frontier: Micros, paging: Paging) -> Self {
        Self {
            paging,
            next: frontier,
            frontier,
            queue: VecDeque::new(),
            stages: Default::default(),
            undurable: Load::default(),
        }
    }

    /// Queues an input, and returns its time: the clock's reading, or just after the previous input.
    pub fn push(&mut self, reading: Micros, fed: Fed) -> Micros {
        let at = self.next.max(reading);
        self.next = at.next();
        self.undurable.add(&fed.input);
        self.queue.push_back((at, fed));
        at
    }

    /// Lets time pass with no input, so that the timers before `time` fire.
    pub fn pass(&mut self, time: Micros) {
        self.next = self.next.max(time);
    }

    /// The frontier that the dataflow reaches once it has taken all that it has been given.
    pub fn horizon(&self) -> Micros {
        self.next
    }

    /// The rows that were pushed and are not yet durable.
    pub fn undurable(&self) -> Load {
        self.undurable
    }

    /// How many inputs wait to be fed.
    pub fn queued(&self) -> usize {
        self.queue.len()
    }

    /// Notes how far the pages have come, and feeds more if there is room. `now` is only for the timings.
    pub fn pump(&mut self, engine: &mut Engine, now: Micros, latency: &mut Latency) {
        let progress = engine.progress();
        let passed =
            [(Stage::Decode, progress.decoded), (Stage::Decide, progress.decided), (Stage::Commit, progress.durable)];
        for (index, (stage, frontier)) in passed.into_iter().enumerate() {
            while let Some(page) = self.stages[index].pop_front_if(|page| page.end <= frontier) {
                latency.record(stage, [(now - page.entered, page.load.rows as u64)]);
                match self.stages.get_mut(index + 1) {
                    Some(following) => following.push_back(Page { entered: now, ..page }),
                    None => {
                        self.undurable = Load {
                            rows: self.undurable.rows - page.load.rows,
                            bytes: self.undurable.bytes - page.load.bytes,
                        }
                    }
                }
            }
        }
        while self.frontier < self.next && self.stages[0].len() + self.stages[1].len() < self.paging.in_flight {
            let mut load = Load::default();
            let inputs = self.queue.drain(..self.paging.inputs.min(self.queue.len()));
            engine.feed(inputs.inspect(|(_, fed)| load.add(&fed.input)));
            self.frontier = self.queue.front().map_or(self.next, |(at, _)| *at);
            self.stages[0].push_back(Page { end: self.frontier, load, entered: now });
            engine.advance(self.frontier);
        }
    }
}
