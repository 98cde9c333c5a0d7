//! What every comparison is given: feeds, the binary, and a way to run contenders in turns.

use std::cell::OnceCell;
use std::fs;
use std::num::NonZero;
use std::thread::available_parallelism;

use anyhow::{Result, bail, ensure};

use crate::check::Expected;
use crate::feed::{Feed, Size};
use crate::figure::{Entry, Figure};
use crate::msgx::Msgx;
use crate::options::Options;

/// One side of a comparison. A run gives one value for each of the comparison's `N` figures.
pub struct Contender<'a, const N: usize> {
    name: &'static str,
    run: Box<dyn Fn() -> Result<[f64; N]> + 'a>,
}

/// Names a way of doing a comparison's work.
pub fn contender<'a, const N: usize>(name: &'static str, run: impl Fn() -> Result<[f64; N]> + 'a) -> Contender<'a, N> {
    Contender { name, run: Box::new(run) }
}

/// A feed, with what a correct run over it must publish.
pub struct Work<'a> {
    pub feed: Feed,
    msgx: &'a Msgx,
    expected: OnceCell<Expected>,
}

impl Work<'_> {
    /// Found by one untimed `msgx batch`, the first time it is needed.
    pub fn expected(&self) -> Result<&Expected> {
        if let Some(expected) = self.expected.get() {
            return Ok(expected);
        }
        let out = tempfile::tempdir()?;
        self.msgx.batch(&self.feed.path, out.path(), None)?;
        let expected = Expected::from_batch(out.path(), self.feed.messages)?;
        Ok(self.expected.get_or_init(|| expected))
    }
}

/// One run of the benchmarks.
pub struct Bench<'a> {
    pub options: &'a Options,
    pub msgx: Msgx,
}

impl<'a> Bench<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        Ok(Self { options, msgx: Msgx::new(&options.msgx, &options.settings)? })
    }

    /// The machine and the options, which belong beside any figure.
    pub fn conditions(&self) -> String {
        let processors = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = processors.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1));
        let cores = available_parallelism().map_or(1, NonZero::get);
        let Options { seed, flights, rounds, settings, .. } = self.options;
        let feed = match &self.options.feed {
            Some(path) => format!("Feed {}", path.display()),
            None => format!("Synthetic feed, seed {seed}, {flights} flights a day"),
        };
        let settings = if settings.is_empty() { "Default settings".to_owned() } else { settings.join(", ") };
        format!(
            "{cores} cores of {}, shared with the servers. {feed}. {settings}. Rounds: {rounds}.",
            model.unwrap_or("an unknown processor")
        )
    }

    /// The size asked for on the command line, or else the comparison's own.
    pub fn messages_or(&self, usual: u64) -> u64 {
        self.options.messages.unwrap_or(usual)
    }

    /// Makes a feed of this size.
    pub fn work(&self, size: Size) -> Result<Work<'_>> {
        let feed = match (&self.options.feed, size) {
            (None, _) => Feed::generate(&self.msgx, self.options, size)?,
            (Some(path), Size::Messages(count) | Size::SameFlights(count)) => Feed::head_of(path, count)?,
            (Some(_), Size::Days { .. } | Size::OneDay { .. }) => {
                bail!("it needs a generated feed, so leave out --feed")
            }
        };
        ensure!(feed.messages > 0, "the feed is empty");
        Ok(Work { feed, msgx: &self.msgx, expected: OnceCell::new() })
    }

    /// Runs the contenders in turns, so that a drift in the machine's speed touches all of them alike.
    pub fn measure<const N: usize>(&self, mut figures: [Figure; N], contenders: &[Contender<N>]) -> [Figure; N] {
        let only = &self.options.only;
        let is_chosen = |name: &str| only.is_empty() || only.iter().any(|text| name.contains(text));
        let mut runs: Vec<(_, Result<Vec<[f64; N]>>)> =
            contenders.iter().filter(|each| is_chosen(each.name)).map(|each| (each, Ok(Vec::new()))).collect();
        for round in 1..=self.options.rounds {
            for (contender, outcome) in &mut runs {
                let Ok(samples) = outcome else { continue };
                match (contender.run)() {
                    Ok(sample) => {
                        eprintln!("round {round}: {}: {sample:.2?}", contender.name);
                        samples.push(sample);
                    }
                    Err(error) => {
                        eprintln!("round {round}: {} failed: {error:#}", contender.name);
                        *outcome = Err(error);
                    }
                }
            }
        }
        for (index, figure) in figures.iter_mut().enumerate() {
            figure.entries.extend(runs.iter().map(|(contender, outcome)| match outcome {
                Ok(samples) => Entry::measured(contender.name, samples.iter().map(|sample| sample[index]).collect()),
                Err(error) => Entry::failed(contender.name, error),
            }));
        }
        figures
    }
}
