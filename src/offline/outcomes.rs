//! `messages.jsonl`: one line for each row, in id order, however the outcomes arrive.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use anyhow::Result;
use msgx_domain::outcome::{Outcome, Status};
use msgx_domain::row::RowId;
use msgx_domain::state::State;

use super::output::Lines;

/// Writes outcomes as they come. The few that come out of turn are merged in at the end.
pub(super) struct OutcomeFile {
    lines: Lines,
    last: Option<RowId>,
    /// Those of late and requeued rows, and of a row that still awaits a retry.
    aside: BTreeMap<RowId, Outcome>,
    counts: BTreeMap<Status, u64>,
}

impl OutcomeFile {
    pub fn create(path: PathBuf) -> Result<Self> {
        Ok(Self { lines: Lines::create(path)?, last: None, aside: BTreeMap::new(), counts: BTreeMap::new() })
    }

    pub fn add(&mut self, outcome: &Outcome) -> Result<()> {
        let row = outcome.row();
        if Some(row) <= self.last || outcome.status == Status::Failed {
            self.aside.insert(row, outcome.clone());
            return Ok(());
        }
        self.aside.remove(&row);
        self.last = Some(row);
        *self.counts.entry(outcome.status).or_default() += 1;
        self.lines.add_json(outcome)
    }

    /// Adds the rows that are still waiting, and returns how many rows have each status.
    pub fn finish(mut self, end: &State) -> Result<BTreeMap<Status, u64>> {
        for waiting in end.waiting() {
            self.aside.entry(waiting.row.id).or_insert_with(|| Outcome::pending(waiting));
        }
        let path = self.lines.finish()?;
        if self.aside.is_empty() {
            return Ok(self.counts);
        }
        self.aside.values().for_each(|outcome| *self.counts.entry(outcome.status).or_default() += 1);
        let mut merged = Lines::create(path.with_extension("merging"))?;
        for line in BufReader::new(File::open(&path)?).split(b'\n') {
            let (line, mut is_replaced) = (line?, false);
            let written: Outcome = serde_json::from_slice(&line)?;
            while let Some(earlier) = self.aside.first_entry().filter(|entry| *entry.key() <= written.row()) {
                is_replaced = *earlier.key() == written.row();
                merged.add_json(&earlier.remove())?;
            }
            match is_replaced {
                true => *self.counts.entry(written.status).or_insert(1) -= 1,
                false => merged.add(&line)?,
            }
        }
        self.aside.values().try_for_each(|outcome| merged.add_json(outcome))?;
        fs::rename(merged.finish()?, path)?;
        Ok(self.counts)
    }
}
