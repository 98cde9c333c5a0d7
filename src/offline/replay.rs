//! `replay`: a capture's inputs again, with each record checked against the digest that was recorded for it.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use anyhow::{Result, ensure};
use msgx_domain::change::Commit;
use msgx_domain::record::{PerTarget, Record, Target};
use msgx_domain::rules::Rules;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::time::Micros;
use parking_lot::Mutex;

use super::{Consumer, Execution, Feed, run};
use crate::capture::Frame;
use crate::telemetry::latency::Histograms;

/// A live job commits a few inputs at a time. They are fed in larger pages, which changes no output.
const FEED_INPUTS: usize = 512;

/// The first record of a replay that is not the one that was recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// Its target.
    pub target: Target,
    /// Its place among that target's records in this replay, from 1.
    pub line: u64,
    /// What the replay made. `None` if it made nothing where a record was recorded.
    pub record: Option<Record>,
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { target, line, record } = self;
        match record {
            Some(Record { at, value, .. }) => {
                write!(
                    formatter,
                    "record {line} of {target}, decided at {at}, is not the one recorded: {:.600}",
                    String::from_utf8_lossy(value)
                )
            }
            None => write!(formatter, "record {line} of {target} was recorded, but the replay did not make it"),
        }
    }
}

/// The recorded digests that no record has been checked against yet.
type Expected = Arc<Mutex<PerTarget<VecDeque<u32>>>>;

/// Replays frames from their checkpoint, through `until`. Returns the consumer, the final state and any difference.
pub fn replay<C: Consumer>(
    execution: &Execution,
    checkpoint: Snapshot,
    frames: impl Iterator<Item = Result<Frame>> + Send + 'static,
    until: Option<Micros>,
    consumer: C,
) -> Result<(C, Snapshot, Option<Difference>)> {
    let (expected, end) = (Expected::default(), until.map_or(Micros(u64::MAX), Micros::next));
    let feeds = Feeds { frames: frames.peekable(), expected: expected.clone(), frontier: checkpoint.frontier, end };
    let checker = Checker { consumer, expected, lines: Default::default(), first: None };
    let (checker, snapshot) = run(execution, checkpoint, true, feeds, checker)?;
    // The frame in which `until` falls also holds the digests of what came after.
    let unmade =
        Target::ALL.into_iter().find(|target| until.is_none() && !checker.expected.lock()[*target as usize].is_empty());
    let missing = unmade.map(|target| Difference { target, line: checker.lines[target as usize] + 1, record: None });
    Ok((checker.consumer, snapshot, checker.first.or(missing)))
}

struct Feeds<I: Iterator> {
    frames: std::iter::Peekable<I>,
    expected: Expected,
    frontier: Micros,
    end: Micros,
}

impl<I: Iterator<Item = Result<Frame>>> Feeds<I> {
    fn next_feed(&mut self) -> Result<Option<Feed>> {
        let (mut inputs, start) = (Vec::new(), self.frontier);
        while inputs.len() < FEED_INPUTS && self.frontier < self.end {
            if let Some(Ok(Frame { rules: rules @ Some(_), .. })) = self.frames.peek_mut() {
                if self.frontier == start {
                    return Ok(rules.take().map(|rules| Feed::Rules(Box::new(rules))));
                }
                break;
            }
            let Some(frame) = self.frames.next().transpose()? else { break };
            let times = frame.inputs.iter().map(|(at, _)| *at).chain([frame.frontier]);
            let is_ordered =
                times.clone().is_sorted_by(|earlier, later| earlier < later) && times.min() >= Some(self.frontier);
            ensure!(
                is_ordered && frame.frontier > self.frontier,
                "the capture's times are out of order after {}",
                self.frontier
            );
            self.expected.lock().iter_mut().zip(frame.digests).for_each(|(expected, digests)| expected.extend(digests));
            inputs.extend(
                frame.inputs.into_iter().take_while(|(at, _)| *at < self.end).map(|(at, input)| (at, input.into())),
            );
            self.frontier = frame.frontier.min(self.end);
        }
        Ok((self.frontier > start).then_some(Feed::Inputs(inputs, self.frontier)))
    }
}

impl<I: Iterator<Item = Result<Frame>>> Iterator for Feeds<I> {
    type Item = Result<Feed>;

    fn next(&mut self) -> Option<Result<Feed>> {
        self.next_feed().transpose()
    }
}

struct Checker<C> {
    consumer: C,
    expected: Expected,
    lines: PerTarget<u64>,
    first: Option<Difference>,
}

impl<C: Consumer> Consumer for Checker<C> {
    fn commit(&mut self, commit: &Commit, new_rules: Option<&Rules>) -> Result<()> {
        let mut differences = Vec::new();
        for (target, segment) in commit.records() {
            let (expected, lines) = (&mut self.expected.lock()[target as usize], &mut self.lines[target as usize]);
            let digests = &commit.digests[target as usize];
            let differing = (0..digests.len()).find(|place| expected.get(*place) != Some(&digests[*place]));
            differences.extend(differing.map(|place| Difference {
                target,
                line: *lines + place as u64 + 1,
                record: Some(segment.records[place].clone()),
            }));
            expected.drain(..digests.len().min(expected.len()));
            *lines += digests.len() as u64;
        }
        self.first = self
            .first
            .take()
            .or(differences.into_iter().min_by_key(|difference| difference.record.as_ref().map(|record| record.at)));
        self.consumer.commit(commit, new_rules)
    }

    fn interval(&mut self, latencies: &Histograms, start: Micros, end: Micros) -> Result<()> {
        self.consumer.interval(latencies, start, end)
    }
}
